//! Turns a finished run into its report.

use std::time::{Duration, Instant};

use paratime_parareal::Iteration;
use paratime_propagator::{Leg, Propagator};

use super::checkpoint::Finished;
use super::{Outcome, Run};
use crate::spec::Backend;
use crate::{Failure, FailureKind, Final, Machine, Report, SerialComparison, Solution, Speedup, Timings};

/// Timing one slice for the projected speed-up takes at most this share of the run, and this long.
const TRIAL_SHARE: f64 = 0.005;
const LONGEST_TRIAL: Duration = Duration::from_millis(50);

impl Run<'_> {
    pub(super) fn outcome(
        mut self,
        Finished { solution, seconds }: Finished,
        serial: Option<SerialComparison>,
    ) -> Outcome {
        let Self { experiment, resources, .. } = self;
        let history = &solution.history;
        let total = |part: fn(&Iteration) -> f64| history.iter().map(part).sum();
        let timings = Timings {
            total_seconds: seconds,
            compile_seconds: self.compile_seconds,
            fine_seconds: total(|iteration| iteration.fine_seconds),
            coarse_seconds: total(|iteration| iteration.coarse_seconds),
            model_seconds: total(|iteration| iteration.model_seconds),
        };
        let mut spec = experiment.spec.clone();
        if let Some(model) = spec.model.as_mut().filter(|_| self.settings.correction.learns()) {
            model.probes = Some(self.settings.probes);
        }
        let report = Report {
            converged: solution.converged,
            iterations: history.len(),
            fine_solves: history.iter().map(|iteration| iteration.slices + iteration.probes).sum(),
            probe_solves: history.iter().map(|iteration| iteration.probes).sum(),
            final_state: Final {
                variables: experiment.system.variables().to_vec(),
                shape: experiment.system.grid().shape(),
                state: solution.boundaries[self.problem.slices()].clone(),
            },
            defect: solution.largest_jump.min(f64::MAX),
            timings,
            serial,
            speedup: self.speedup(history.len(), &timings, serial),
            history: history.iter().map(Into::into).collect(),
            spec,
            machine: Machine {
                version: env!("CARGO_PKG_VERSION").into(),
                backend: Backend::Cpu,
                instruction_set: resources.isa.name().into(),
                vector_width: resources.isa.width(),
                threads: experiment.threads(resources),
            },
        };
        let solution = if solution.converged {
            Ok(Solution { layout: experiment.layout(), values: solution.samples })
        } else {
            let accepted = history.last().map_or(0, |iteration| iteration.converged_slices);
            let detail = format!(
                "The iteration did not converge: {accepted} of {} slices were accepted in {} iterations. Raise \
                 `max_iterations`, or use a more accurate coarse solver.",
                self.problem.slices(),
                history.len()
            );
            Err(Failure::new(FailureKind::NotConverged, detail))
        };
        Outcome { report, solution }
    }

    fn speedup(&mut self, iterations: usize, timings: &Timings, serial: Option<SerialComparison>) -> Speedup {
        let measured = serial.map(|serial| serial.seconds / timings.total_seconds);
        if self.coarse.is_none() {
            return Speedup { measured, projected: 1.0, bound: 1.0 };
        }
        let schedule = self.fine.schedule();
        let longest = schedule.slices().iter().map(|steps| steps.count).max().unwrap_or(1);
        let longest_share = longest as f64 / schedule.total() as f64;
        let serial_seconds =
            serial.map_or_else(|| self.estimate_serial_seconds(timings), |serial| serial.seconds);
        let parallel_seconds = iterations as f64 * longest_share * serial_seconds
            + timings.coarse_seconds
            + timings.model_seconds;
        let bound = self.problem.slices() as f64 / iterations as f64;
        Speedup { measured, projected: serial_seconds / parallel_seconds, bound }
    }

    /// Times the start of the first slice on its own, since a sweep hides a slice's cost in its lanes.
    fn estimate_serial_seconds(&mut self, timings: &Timings) -> f64 {
        let span = [self.problem.boundaries[0], self.problem.boundaries[1]];
        let mut legs = [Leg::new(0, span, self.problem.initial.clone())];
        let started = Instant::now();
        self.fine.advance(
            &mut legs,
            started + Duration::from_secs_f64(TRIAL_SHARE * timings.total_seconds).min(LONGEST_TRIAL),
        );
        started.elapsed().as_secs_f64() / legs[0].steps.max(1) as f64 * self.fine.schedule().total() as f64
    }
}
