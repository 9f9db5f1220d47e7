//! The solve, and its serial comparison.

use std::sync::Arc;
use std::time::Instant;

use paratime_kernels::Inputs;
use paratime_parareal::{self as parareal, Problem, Settings, Solvers, largest_difference};

use super::engine::{Engine, Helpers};
use super::{Phase, Relay};
use crate::{Experiment, Failure, Resources, SerialComparison};

/// An experiment with its solvers compiled.
pub(super) struct Run<'a, 'r> {
    pub(super) experiment: &'a Experiment,
    pub(super) resources: &'a Resources,
    pub(super) relay: &'a mut Relay<'r>,
    pub(super) problem: Problem,
    pub(super) settings: Settings,
    pub(super) helpers: Helpers<'a>,
    pub(super) fine: Engine<'a>,
    pub(super) compile_seconds: f64,
}

impl<'a, 'r> Run<'a, 'r> {
    pub(super) fn compile(
        experiment: &'a Experiment,
        resources: &'a Resources,
        relay: &'a mut Relay<'r>,
    ) -> Result<Self, Failure> {
        relay.enter(Phase::Solving);
        let (started, setup) = (Instant::now(), &experiment.setup);
        let mut fine =
            experiment.engine(&setup.fine.stepping, resources.isa, experiment.sweep_size(&setup.settings))?;
        // A resumed run keeps the probes that it began with, whatever lanes it has now.
        let probes = *relay.settled.probes.get_or_insert(experiment.probes(&fine));
        let settings = Settings { probes, ..setup.settings };
        let helpers = experiment.helpers(&settings, resources.isa)?;
        let (compile_seconds, problem) = (started.elapsed().as_secs_f64(), fine.held(setup.problem.clone()));
        let mut run =
            Self { experiment, resources, relay, problem, settings, helpers, fine, compile_seconds };
        run.set_noise();
        Ok(run)
    }

    pub(super) fn set_noise(&mut self) {
        if let Some((stepper, scales)) = self.fine.stepper().zip(self.relay.settled.scales.clone()) {
            stepper.set_inputs(Inputs { scales, parameters: Vec::new() }, self.experiment.noise_key());
        }
    }

    pub(super) fn solve(&mut self) -> Result<(), Failure> {
        if self.relay.settled.solution.is_some() {
            return Ok(());
        }
        let resume = self.relay.take_resumed();
        if resume.is_none() {
            self.check_start()?;
        }
        let solved = parareal::solve(
            &self.problem,
            &self.settings,
            self.helpers.with(&mut self.fine),
            self.relay,
            resume,
        );
        let solution = solved.map_err(|error| self.explain(error))?;
        self.check_end(&solution)?;
        self.relay.settled.solution = Some(Arc::new(solution));
        Ok(())
    }

    pub(super) fn solution(&self) -> &parareal::Solution {
        self.relay.settled.solution.as_ref().expect("the solve comes first")
    }

    /// The solution, apart from the run that holds it.
    pub(super) fn solution_handle(&self) -> Arc<parareal::Solution> {
        self.relay.settled.solution.clone().expect("the solve comes first")
    }

    /// Runs the serial solve that `compare_serial` asks for.
    pub(super) fn compare(&mut self) -> Result<(), Failure> {
        self.relay.enter(Phase::Comparing);
        let is_wanted = self.experiment.spec.compare_serial == Some(true) && self.solution().converged;
        if !is_wanted || self.relay.settled.serial.is_some() {
            return Ok(());
        }
        let mut comparison =
            SerialComparison { seconds: self.relay.seconds(Phase::Solving), max_difference: 0.0 };
        if self.helpers.coarse.is_some() {
            let problem = Problem { sample_times: Vec::new(), ..self.problem.clone() };
            let (settings, resume) =
                (Settings::new(&problem, self.settings.tolerance), self.relay.take_resumed());
            let solvers = Solvers { fine: &mut self.fine, coarse: None, carrier: None };
            let solved = parareal::solve(&problem, &settings, solvers, self.relay, resume);
            let serial = solved.map_err(|error| self.explain(error))?;
            comparison.seconds = serial.history.iter().map(|iteration| iteration.fine_seconds).sum();
            comparison.max_difference =
                largest_difference(&problem, self.solution(), &serial.boundaries).min(f64::MAX);
        }
        self.relay.settled.serial = Some(comparison);
        Ok(())
    }
}
