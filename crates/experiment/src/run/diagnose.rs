//! Says why a solver cannot give an answer, in the user's terms.

use paratime_kernels::{Effort, Noise, Recipe, Scheme, Stepper};
use paratime_parareal as parareal;
use paratime_propagator::Leg;

use super::Run;
use crate::{Failure, FailureKind};

/// The most of a failed slice's samples that are searched for an instability.
const MOST_SUSPECTS: usize = 4;

impl Run<'_, '_> {
    /// Refuses to start with a step that is past its stability limit.
    ///
    /// An ODE's coarse solver is exempt: it is often unstable in places, and the iteration recovers.
    pub(super) fn check_start(&mut self) -> Result<(), Failure> {
        let (state, time) = (&self.problem.initial, self.problem.boundaries[0]);
        check("fine", &mut self.fine, state, time, Effort::Quick)?;
        match &mut self.coarse {
            Some(coarse) if !self.experiment.system.grid().axes.is_empty() => {
                check("coarse", coarse, state, time, Effort::Quick)
            }
            _ => Ok(()),
        }
    }

    /// Refuses an answer that an instability has spoilt without reaching infinity.
    pub(super) fn check_end(&mut self, solution: &parareal::Solution) -> Result<(), Failure> {
        let last = self.problem.slices();
        let (state, time) = (&solution.boundaries[last], self.problem.boundaries[last]);
        if solution.converged && self.fine.is_rough(state, time) {
            check(
                "fine",
                &mut self.fine,
                &self.problem.initial,
                self.problem.boundaries[0],
                Effort::Thorough,
            )?;
            check("fine", &mut self.fine, state, time, Effort::Thorough)?;
        }
        Ok(())
    }

    pub(super) fn explain(&mut self, error: parareal::Error) -> Failure {
        match error {
            parareal::Error::Stopped => self.relay.stop_reason(),
            parareal::Error::NotFinite { start, leg } => {
                let blow_up = self.blow_up(&leg);
                let samples = leg.samples.chunks_exact(start.len()).zip(leg.sample_times.iter().copied());
                let late = samples.len().saturating_sub(MOST_SUSPECTS);
                let first = (&*self.problem.initial, self.problem.boundaries[0]);
                let starts = (leg.slice > 0).then_some(first).into_iter().chain([(&*start, leg.span[0])]);
                let unstable = starts.chain(samples.skip(late)).find_map(|(state, time)| {
                    check("fine", &mut self.fine, state, time, Effort::Thorough).err()
                });
                let implicit = match self.experiment.fine.recipe {
                    Recipe {
                        scheme: Scheme::Moulton(_),
                        noise: Some(Noise { exact: true, isotropic: false, .. }),
                    } => " Or the Jacobian is singular, and `pcn` needs the covariance `identity`.",
                    Recipe { scheme: Scheme::Moulton(_), .. } => {
                        " Newton's method found no solution for that step."
                    }
                    _ => "",
                };
                match unstable {
                    Some(cause) => Failure { detail: format!("{blow_up} {cause}"), ..cause },
                    None => Failure::new(
                        FailureKind::NotFinite,
                        format!(
                            "{blow_up} The solution blows up there, leaves a function's domain, or needs shorter steps.{implicit}"
                        ),
                    ),
                }
            }
        }
    }

    fn blow_up(&mut self, leg: &Leg) -> String {
        let (system, at) = (&self.experiment.system, self.fine.locate(leg));
        let (grid, points) = (system.grid(), system.grid().points());
        let place = if grid.axes.is_empty() {
            String::new()
        } else {
            format!(", {}", grid.describe(at.unknown % points))
        };
        format!("`{}` is not finite at t = {}{place}.", system.variables()[at.unknown / points], at.time)
    }
}

fn check(role: &str, stepper: &mut Stepper, state: &[f64], time: f64, effort: Effort) -> Result<(), Failure> {
    let Some(stable) = stepper.stable_step(state, time, effort) else { return Ok(()) };
    let schedule = stepper.schedule();
    let span: f64 = schedule.slices().iter().map(|steps| steps.size.abs() * steps.count as f64).sum();
    let detail = format!(
        "The {role} solver is unstable at t = {time}: its step of {:.3e} is past the stability limit. A step that \
         works there is \"dt\": {stable:.2e}, or \"steps\": {:.0}.",
        schedule.longest().abs(),
        (span / stable).ceil()
    );
    Err(Failure::new(FailureKind::Unstable, detail))
}
