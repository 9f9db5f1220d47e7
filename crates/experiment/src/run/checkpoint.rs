//! A run's state as bytes. It is a cache of work, and never the only copy of anything: a checkpoint
//! that this version cannot read is dropped, and the job starts again.

use std::io::{self, Read, Write};

use paratime_parareal as parareal;
use serde::{Deserialize, Serialize};

/// Leads every checkpoint. Change the number whenever a stored type or the arithmetic changes.
const HEADER: &[u8] = concat!("paratime ", env!("CARGO_PKG_VERSION"), " checkpoint 1\n").as_bytes();

/// The main solve, once it is done.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Finished {
    pub(super) solution: parareal::Solution,
    pub(super) seconds: f64,
}

/// A view of a running job, from which it can be resumed.
#[derive(Debug, Serialize)]
pub struct Snapshot<'a> {
    pub(super) seconds: f64,
    pub(super) probes: Option<usize>,
    pub(super) finished: Option<&'a Finished>,
    pub(super) current: &'a parareal::Checkpoint,
}

impl Snapshot<'_> {
    /// Writes it in small pieces, so `writer` should be buffered.
    pub fn write(&self, mut writer: impl Write) -> io::Result<()> {
        writer.write_all(HEADER)?;
        postcard::to_io(self, writer).map_err(io::Error::other)?.flush()
    }
}

/// A [`Snapshot`] that has been read back. It resumes the experiment that it came from.
#[derive(Debug, Deserialize)]
pub struct Checkpoint {
    pub(super) seconds: f64,
    pub(super) probes: Option<usize>,
    pub(super) finished: Option<Finished>,
    pub(super) current: parareal::Checkpoint,
}

impl Checkpoint {
    /// Reads in small pieces, so `reader` should be buffered. `None` if it is cut short, or comes
    /// from another version.
    pub fn read(mut reader: impl Read) -> Option<Self> {
        let mut header = [0; HEADER.len()];
        reader.read_exact(&mut header).ok().filter(|()| header == HEADER)?;
        postcard::from_io((reader, &mut [0; 16])).ok().map(|(checkpoint, _)| checkpoint)
    }
}
