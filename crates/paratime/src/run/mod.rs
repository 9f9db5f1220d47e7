//! `paratime run`: solves a spec with no server.

mod destination;
mod diagnostic;
mod progress;
mod summary;

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use paratime_experiment::limits::MAX_SPEC_BYTES;
use paratime_experiment::{Case, Experiment, Outcome, Request, Resources, Sweep, SweepRow, SweepTable};
use paratime_service::{Problem, ProblemKind};
use serde::Serialize;

use self::destination::Destination;
use self::progress::Meter;
use crate::machine::Machine;

const SOLVE_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

/// Solve a spec here, with no server
///
/// The exit status is 0 if it was solved, 1 if the solve failed, and 2 for a bad spec.
#[derive(Debug, Args)]
pub(crate) struct Run {
    /// The spec, as a JSON file; `-` reads standard input
    spec: PathBuf,
    /// Print the result or the error as JSON
    #[arg(long)]
    json: bool,
    /// Write the solution, or a sweep's table, to a .json or .csv file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write an inference's draws to a .json or .csv file
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
}

/// The files that were asked for.
struct Files<'a> {
    out: Option<Destination<'a>>,
    samples: Option<Destination<'a>>,
}

/// How a solve fell short.
enum Fault {
    /// The problem stands in place of a result.
    NoResult(Problem),
    /// The result is printed, and so the problem goes to standard error alone.
    WithResult(Problem),
}

impl Run {
    pub(crate) fn execute(self) -> ExitCode {
        let (resources, mut text) = (self.machine.resources(), Vec::new());
        let (status, fault) = match self.prepare(&mut text, &resources) {
            Err(problem) => (BAD_INPUT, Fault::NoResult(problem)),
            Ok((request, files)) => match self.solve(request, files, &resources) {
                Ok(()) => return ExitCode::SUCCESS,
                Err(fault) => (SOLVE_FAILED, fault),
            },
        };
        match fault {
            Fault::NoResult(problem) if self.json && self.print(&problem, String::new).is_ok() => {}
            Fault::NoResult(problem) | Fault::WithResult(problem) => {
                eprint!("{}", diagnostic::describe(&problem, &text));
            }
        }
        ExitCode::from(status)
    }

    fn prepare(&self, text: &mut Vec<u8>, resources: &Resources) -> Result<(Request, Files<'_>), Problem> {
        let [out, samples] =
            [&self.out, &self.samples].map(|path| path.as_deref().map(Destination::new).transpose());
        let files = Files { out: out?, samples: samples? };
        read_spec(&self.spec, text).map_err(|error| {
            ProblemKind::BadRequest.because(format!("Cannot read {}: {error}.", self.spec.display()))
        })?;
        let request = Request::from_json(text, resources)?;
        if files.samples.is_some()
            && !matches!(&request, Request::Single(single) if single.inference().is_some())
        {
            return Err(
                ProblemKind::BadRequest.because("--samples needs a spec with `inference` and no `sweep`.")
            );
        }
        Ok((request, files))
    }

    fn solve(&self, request: Request, files: Files, resources: &Resources) -> Result<(), Fault> {
        match request {
            Request::Single(experiment) => {
                let outcome = experiment.run(resources, &mut Meter::new(String::new()), None);
                let outcome = outcome.map_err(|failure| Fault::NoResult(failure.into()))?;
                self.deliver_solution(outcome, files)
            }
            Request::Sweep(sweep) => self.deliver_table(&run_cases(sweep, resources), files.out),
        }
        .map_err(Fault::WithResult)
    }

    fn deliver_solution(&self, outcome: Outcome, files: Files) -> Result<(), Problem> {
        let Outcome { report, solution, samples } = outcome;
        let printed = self.print(&report, || summary::of_report(&report));
        if let Some((out, samples)) = files.samples.zip(samples) {
            out.write(|format, file| format.write_samples(&samples, file))?;
        }
        let solution = solution?;
        if let Some(out) = files.out {
            out.write(|format, file| format.write_solution(&solution.layout, [Ok(&solution.values)], file))?;
        }
        printed
    }

    fn deliver_table(&self, table: &SweepTable, out: Option<Destination>) -> Result<(), Problem> {
        let printed = self.print(table, || summary::of_table(table));
        if let Some(out) = out {
            out.write(|format, file| format.write_table(table, file))?;
        }
        if table.rows.iter().all(|row| row.error.is_some()) { Err(Problem::sweep_failed()) } else { printed }
    }

    fn print(&self, value: &impl Serialize, in_words: impl FnOnce() -> String) -> Result<(), Problem> {
        let mut out = BufWriter::new(io::stdout().lock());
        let written = if self.json {
            serde_json::to_writer(&mut out, value).map_err(io::Error::from)
        } else {
            out.write_all(in_words().as_bytes())
        };
        match written.and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(ProblemKind::Internal.because(format!("Cannot print the result: {error}.")))
            }
            _ => Ok(()),
        }
    }
}

/// Reads one byte past the limit, which is enough to have the spec refused.
fn read_spec(path: &Path, text: &mut Vec<u8>) -> io::Result<usize> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    source.take(MAX_SPEC_BYTES as u64 + 1).read_to_end(text)
}

fn run_cases(sweep: Sweep, resources: &Resources) -> SweepTable {
    let count = sweep.cases.len();
    let row = |(index, case): (usize, Case)| {
        let meter = Meter::new(format!("case {} of {count}: ", index + 1));
        let (result, error) = match run_case(&case, resources, meter) {
            Ok(Outcome { report, solution, .. }) => {
                (Some((&report).into()), solution.err().map(Problem::from))
            }
            Err(problem) => (None, Some(problem)),
        };
        SweepRow { values: case.values, job: None, result, error: error.map(|problem| problem.detail) }
    };
    SweepTable { rows: sweep.cases.into_iter().enumerate().map(row).collect() }
}

fn run_case(case: &Case, resources: &Resources, mut meter: Meter) -> Result<Outcome, Problem> {
    let text = serde_json::to_vec(&case.spec).expect("a spec is JSON");
    Ok(Experiment::from_json(&text)?.run(resources, &mut meter, None)?)
}
