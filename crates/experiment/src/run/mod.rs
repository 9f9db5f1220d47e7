//! Runs an experiment. Its phases are calibration, inference, the solve, the serial comparison and the
//! ensemble; most specs ask only for the solve.

mod bands;
mod checkpoint;
mod diagnose;
mod inference;
mod observer;
mod relay;
mod solve;
mod summary;

pub use checkpoint::{Checkpoint, Snapshot};
pub use observer::{Observer, Phase, Progress};

use self::relay::Relay;
use self::solve::Run;
use crate::{Experiment, Failure, FailureKind, Report, Resources, Samples, Solution};

/// What a run gives.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The result.
    pub report: Report,
    /// The solution, or else why the iteration did not converge to one.
    pub solution: Result<Solution, Failure>,
    /// The draws of an inference.
    pub samples: Option<Samples>,
}

impl Experiment {
    /// Solves the problem on a pool of threads of its own, or goes on from a checkpoint of it.
    pub fn run(
        &self,
        resources: &Resources,
        observer: &mut dyn Observer,
        resume: Option<Checkpoint>,
    ) -> Result<Outcome, Failure> {
        let relay = &mut Relay::new(observer, self, resume);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.threads(resources)).build().map_err(internal)?;
        pool.install(|| {
            self.settle_scales(resources, relay)?;
            let fitted = self.infer(resources, relay)?;
            let mut run = Run::compile(fitted.as_ref().unwrap_or(self), resources, relay)?;
            run.solve()?;
            run.compare()?;
            let bands = run.bands()?;
            Ok(run.outcome(self, bands))
        })
    }
}

fn internal(error: impl std::error::Error) -> Failure {
    Failure::new(FailureKind::Internal, format!("The job could not start: {error}."))
}
