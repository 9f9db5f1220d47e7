//! The solve, and its serial comparison.

use std::time::Instant;

use paratime_kernels::{Cursor, Inputs, Stepper, Steps};
use paratime_parareal::{self as parareal, Correction, Problem, Settings, largest_difference};
use paratime_propagator::{Propagator, State};

use super::{Phase, Relay, internal};
use crate::resolve::Integrator;
use crate::{Experiment, Failure, Resources, SerialComparison};

/// An experiment with its solvers compiled.
pub(super) struct Run<'a, 'r> {
    pub(super) experiment: &'a Experiment,
    pub(super) resources: &'a Resources,
    pub(super) relay: &'a mut Relay<'r>,
    pub(super) problem: Problem,
    pub(super) settings: Settings,
    pub(super) coarse: Option<Stepper>,
    pub(super) fine: Stepper,
    pub(super) compile_seconds: f64,
}

impl<'a, 'r> Run<'a, 'r> {
    pub(super) fn compile(
        experiment: &'a Experiment,
        resources: &'a Resources,
        relay: &'a mut Relay<'r>,
    ) -> Result<Self, Failure> {
        relay.enter(Phase::Solving);
        let (started, mut problem, mut settings) =
            (Instant::now(), experiment.problem.clone(), experiment.settings.clone());
        let compile = |Integrator { recipe, schedule, .. }: &Integrator, most_legs| {
            Stepper::new(&experiment.system, *recipe, schedule.clone(), resources.isa, most_legs)
                .map_err(internal)
        };
        let sweep = if experiment.coarse.is_some() { problem.slices() * (1 + settings.probes) } else { 1 };
        let mut fine = compile(&experiment.fine, sweep)?;
        if experiment.spec.model.as_ref().is_some_and(|model| model.probes.is_none()) {
            // A resumed run keeps the probes that it began with, whatever lanes it has now.
            let idle = (fine.concurrency() / problem.slices()).saturating_sub(1);
            settings.probes = *relay.settled.probes.get_or_insert(idle.min(settings.probes));
        }
        let coarse_legs = match &experiment.bands {
            Some(bands) if bands.noise.is_none() => bands.paths + 1,
            _ if settings.probes > 0 => sweep,
            _ => 1,
        };
        let coarse = experiment.coarse.as_ref().map(|coarse| compile(coarse, coarse_legs)).transpose()?;
        let compile_seconds = started.elapsed().as_secs_f64();

        let scales = relay.settled.scales.clone().unwrap_or_default();
        fine.set_inputs(Inputs { scales, parameters: Vec::new() }, experiment.noise_key());
        // No step at all still sets the nodes that boundary conditions hold.
        let steps = Steps { start: problem.boundaries[0], ..Steps::default() };
        fine.carry(State::make_mut(&mut problem.initial), Cursor { steps, ..Cursor::default() });
        Ok(Self { experiment, resources, relay, problem, settings, coarse, fine, compile_seconds })
    }

    pub(super) fn solve(&mut self) -> Result<(), Failure> {
        if self.relay.settled.solution.is_some() {
            return Ok(());
        }
        let resume = self.relay.take_resumed();
        if resume.is_none() {
            self.check_start()?;
        }
        let coarse = self.coarse.as_mut().map(|coarse| coarse as &mut dyn Propagator);
        let solved =
            parareal::solve(&self.problem, &self.settings, coarse, &mut self.fine, self.relay, resume);
        let solution = solved.map_err(|error| self.explain(error))?;
        self.check_end(&solution)?;
        self.relay.settled.solution = Some(solution);
        Ok(())
    }

    pub(super) fn solution(&self) -> &parareal::Solution {
        self.relay.settled.solution.as_ref().expect("the solve comes first")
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
        if self.coarse.is_some() {
            let problem = Problem { sample_times: Vec::new(), ..self.problem.clone() };
            let (correction, max_iterations) = (Correction::LastDiscrepancy, problem.slices());
            let settings = Settings { correction, max_iterations, probes: 0, ..self.settings };
            let resume = self.relay.take_resumed();
            let solved = parareal::solve(&problem, &settings, None, &mut self.fine, self.relay, resume);
            let serial = solved.map_err(|error| self.explain(error))?;
            comparison.seconds = serial.history.iter().map(|iteration| iteration.fine_seconds).sum();
            comparison.max_difference =
                largest_difference(&problem, self.solution(), &serial.boundaries).min(f64::MAX);
        }
        self.relay.settled.serial = Some(comparison);
        Ok(())
    }
}
