//! Runs an experiment: compiles its solvers, iterates, compares and reports.

mod checkpoint;
mod diagnose;
mod observer;
mod summary;

use std::time::Instant;

pub use checkpoint::{Checkpoint, Snapshot};
pub use observer::{Observer, Phase, Progress};
use paratime_kernels::{Stepper, Steps};
use paratime_parareal::{self as parareal, Correction, Problem, Settings, largest_difference};
use paratime_propagator::{Propagator, State};

use self::checkpoint::Finished;
use self::observer::Relay;
use crate::resolve::Integrator;
use crate::{Experiment, Failure, FailureKind, Report, Resources, SerialComparison, Solution};

/// What a run gives.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The result.
    pub report: Report,
    /// The solution, or else why the iteration did not converge to one.
    pub solution: Result<Solution, Failure>,
}

impl Experiment {
    /// Solves the problem on a pool of threads of its own, or goes on from a checkpoint of it.
    pub fn run(
        &self,
        resources: &Resources,
        observer: &mut dyn Observer,
        resume: Option<Checkpoint>,
    ) -> Result<Outcome, Failure> {
        let started = Instant::now();
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.threads(resources)).build().map_err(internal)?;
        let mut relay = Relay::new(observer, self, started);
        let current = resume.map(|checkpoint| relay.resume(checkpoint));
        pool.install(|| Run::compile(self, resources, relay)?.complete(current))
    }
}

struct Run<'a> {
    experiment: &'a Experiment,
    resources: &'a Resources,
    problem: Problem,
    settings: Settings,
    coarse: Option<Stepper>,
    fine: Stepper,
    relay: Relay<'a>,
    compile_seconds: f64,
}

impl<'a> Run<'a> {
    fn compile(
        experiment: &'a Experiment,
        resources: &'a Resources,
        mut relay: Relay<'a>,
    ) -> Result<Self, Failure> {
        let (started, mut problem, mut settings) =
            (Instant::now(), experiment.problem.clone(), experiment.settings.clone());
        let compile = |Integrator { tableau, schedule }: &Integrator, most_legs| {
            Stepper::new(&experiment.system, tableau, schedule.clone(), resources.isa, most_legs)
                .map_err(internal)
        };
        let sweep = if experiment.coarse.is_some() { problem.slices() * (1 + settings.probes) } else { 1 };
        let mut fine = compile(&experiment.fine, sweep)?;
        // A resumed run keeps the probes that it began with, whatever lanes it has now.
        let idle = (fine.concurrency() / problem.slices()).saturating_sub(1);
        settings.probes = *relay.probes.get_or_insert(idle.min(settings.probes));
        let coarse_legs = if settings.probes > 0 { sweep } else { 1 };
        let coarse = experiment.coarse.as_ref().map(|coarse| compile(coarse, coarse_legs)).transpose()?;
        let compile_seconds = started.elapsed().as_secs_f64();

        // No step at all still sets the nodes that boundary conditions hold.
        fine.carry(
            State::make_mut(&mut problem.initial),
            Steps { start: problem.boundaries[0], size: 0.0, count: 0 },
        );
        Ok(Self { experiment, resources, problem, settings, coarse, fine, relay, compile_seconds })
    }

    fn complete(mut self, mut resume: Option<parareal::Checkpoint>) -> Result<Outcome, Failure> {
        if resume.is_none() {
            self.check_start()?;
        }
        if self.relay.finished.is_none() {
            let coarse = self.coarse.as_mut().map(|coarse| coarse as &mut dyn Propagator);
            let solved = parareal::solve(
                &self.problem,
                &self.settings,
                coarse,
                &mut self.fine,
                &mut self.relay,
                resume.take(),
            );
            let solution = solved.map_err(|error| self.explain(error))?;
            self.check_end(&solution)?;
            self.relay.finished = Some(Finished { solution, seconds: self.relay.elapsed() });
        }
        let serial = self.compare(resume)?;
        let finished = self.relay.finished.take().expect("the main solve is done");
        Ok(self.outcome(finished, serial))
    }

    /// Runs the serial solve that `compare_serial` asks for.
    fn compare(&mut self, resume: Option<parareal::Checkpoint>) -> Result<Option<SerialComparison>, Failure> {
        let Some(Finished { solution, seconds }) = &self.relay.finished else { return Ok(None) };
        if self.experiment.spec.compare_serial != Some(true) || !solution.converged {
            return Ok(None);
        }
        if self.coarse.is_none() {
            return Ok(Some(SerialComparison { seconds: *seconds, max_difference: 0.0 }));
        }
        let problem = Problem { sample_times: Vec::new(), ..self.problem.clone() };
        let (correction, max_iterations) = (Correction::LastDiscrepancy, problem.slices());
        let settings = Settings { correction, max_iterations, probes: 0, ..self.settings };
        let solved = parareal::solve(&problem, &settings, None, &mut self.fine, &mut self.relay, resume);
        let serial = solved.map_err(|error| self.explain(error))?;
        Ok(self.relay.finished.as_ref().map(|finished| SerialComparison {
            seconds: serial.history.iter().map(|iteration| iteration.fine_seconds).sum(),
            max_difference: largest_difference(&problem, &finished.solution, &serial.boundaries)
                .min(f64::MAX),
        }))
    }
}

fn internal(error: impl std::error::Error) -> Failure {
    Failure::new(FailureKind::Internal, format!("The job could not start: {error}."))
}
