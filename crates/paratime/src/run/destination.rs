use std::fs::{File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use paratime_exports::Format;
use paratime_service::{Problem, ProblemKind};

/// The file that a flag names. An earlier file there stays until the new one is whole.
pub(super) struct Destination<'a> {
    path: &'a Path,
    folder: &'a Path,
    format: Format,
}

impl<'a> Destination<'a> {
    /// Finds out now, and not after a long solve, whether the file can be written.
    pub(super) fn new(path: &'a Path) -> Result<Self, Problem> {
        let refuse = |reason: String| ProblemKind::BadRequest.because(cannot_write(path, reason));
        let extension = path.extension().unwrap_or_default();
        let format =
            Format::ALL.into_iter().find(|format| extension.eq_ignore_ascii_case(format.extension()));
        let format = format.ok_or_else(|| {
            refuse(format!("its name must end in .{}", Format::ALL.map(Format::extension).join(" or .")))
        })?;
        if path.is_dir() {
            return Err(refuse("it is a folder".into()));
        }
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        tempfile::tempfile_in(folder).map_err(|error| refuse(error.kind().to_string()))?;
        Ok(Self { path, folder, format })
    }

    pub(super) fn write(
        self,
        write: impl FnOnce(Format, BufWriter<&File>) -> io::Result<()>,
    ) -> Result<(), Problem> {
        let draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(self.folder);
        let written = draft.and_then(|draft| {
            write(self.format, BufWriter::with_capacity(1 << 16, draft.as_file()))?;
            Ok(draft.persist(self.path)?)
        });
        written.map(drop).map_err(|error| ProblemKind::Internal.because(cannot_write(self.path, error)))
    }
}

fn cannot_write(path: &Path, reason: impl std::fmt::Display) -> String {
    format!("Cannot write {}: {reason}.", path.display())
}
