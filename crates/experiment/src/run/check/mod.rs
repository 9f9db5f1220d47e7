//! The phase after the solve: how accurate the fine solver was, and whether chaos has undone that.

mod gauge;
mod growth;
mod ladder;
mod stretches;

pub(crate) use gauge::most_checkpoints;
pub(super) use gauge::{Gap, Gauge, Stretch};
use paratime_kernels::{Control, Inputs};
use paratime_parareal::{Solution, has_revival};
use serde::{Deserialize, Serialize};

use self::gauge::scaled;
use super::engine::Setting;
use super::{Phase, Run};
use crate::Failure;
use crate::resolve::Stepping;

/// Each of the check's parts may cost this share of the solve.
const SHARE: f64 = 0.015;

/// Or so many estimated nanoseconds: for other steps over the whole span, for other tolerances, for following
/// the growth of errors, and for stretches.
const ALLOWANCES: [f64; 4] = [4e6, 1e7, 3e6, 2e5];

/// While errors grow fast enough to be chaos, following them may cost so many solves more, up to so many nanoseconds.
const SUSPICION: [f64; 2] = [3.0, 5e8];

/// Under chaos the stretches cost no more than a solve in which errors grow by e so many times.
const GROWING_STRETCHES: f64 = 12.0;

/// Round-off is measured once it could pile up to this.
const NOTABLE_ROUND_OFF: f64 = 1e-9;

/// The tightest and the loosest tolerance with which the growth of errors is followed. The neighbour is so many
/// times further away, or the solver's own errors, as at a corner in the equations, would pass for growth.
const GROWTH_TOLERANCES: [f64; 2] = [1e-9, 1e-7];
const GROWTH_DISTANCE: f64 = 1e3;

/// The most states of the solution that the check looks at.
const LANDMARKS: usize = 16;

/// A scaled error from which an answer is in doubt, and one from which it may be that of an instability.
pub(super) const DOUBTFUL: f64 = 1e-3;
const SPOILT: f64 = 0.1;

/// What the check found. Errors are in scaled units.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Verdict {
    /// The fine solver's error, if other steps gave a solution to compare with.
    pub(super) error: Option<f64>,
    /// The variable that it is largest in.
    pub(super) variable: usize,
    /// Whether it was added up from a few stretches, and not measured over the whole span.
    pub(super) is_sampled: bool,
    /// The fixed step that would just give the accuracy that the tolerance stands for.
    pub(super) enough_step: Option<f64>,
    pub(super) chaos: Option<Chaos>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Chaos {
    /// Errors grow as the exponential of this times the time.
    pub(super) rate: f64,
    /// The error that the fine solver makes while they grow by a factor of e.
    pub(super) seed: f64,
}

impl Verdict {
    pub(super) fn of(gap: Gap) -> Self {
        Self { error: Some(gap.size), variable: gap.variable, ..Self::default() }
    }
}

impl<'a, 'r> Run<'a, 'r> {
    pub(super) fn check(&mut self) -> Result<(), Failure> {
        self.relay.enter(Phase::Checking);
        if self.relay.settled.verdict.is_some() || !self.solution().converged {
            return Ok(());
        }
        let (setting, solution) = (self.fine.setting(), self.solution_handle());
        self.fine.stepper().into_iter().for_each(|stepper| stepper.set_inputs(Inputs::default(), 0));
        let landmarks = self.landmarks(&solution);
        let verdict = self.judge(&solution, &landmarks)?;
        self.fine.set(setting);
        self.experiment.set_noise(&mut self.fine, self.relay.settled.scales.clone());

        // Bands are there to show a large error, and under chaos any error is large.
        if verdict.error.is_none_or(|error| error > SPOILT)
            && verdict.chaos.is_none()
            && self.experiment.bands.is_none()
        {
            self.check_along(&landmarks)?;
        }
        self.relay.settled.verdict = Some(verdict);
        Ok(())
    }

    /// Some states of the solution with their times, from the start to the end.
    fn landmarks<'s>(&self, solution: &'s Solution) -> Vec<(f64, &'s [f64])> {
        let (times, stride) = (&self.problem.boundaries, self.settings.boundary_stride);
        let at_boundary =
            |index: usize| (times[(index * stride).min(times.len() - 1)], &*solution.boundaries[index]);
        let unknowns = self.problem.initial.len();
        let sampled = |index: usize| {
            (self.problem.sample_times[index], &solution.samples[index * unknowns..][..unknowns])
        };
        let spread = |count: usize| (0..count).step_by(count.div_ceil(LANDMARKS));
        let later: Vec<_> = if self.problem.sample_times.len() > solution.boundaries.len() {
            spread(self.problem.sample_times.len()).map(sampled).collect()
        } else {
            spread(solution.boundaries.len()).map(at_boundary).collect()
        };
        let is_inside = |(time, _): &(f64, _)| !self.experiment.span().contains(time);
        let (first, last) = (at_boundary(0), at_boundary(solution.boundaries.len() - 1));
        [first].into_iter().chain(later.into_iter().filter(is_inside)).chain([last]).collect()
    }

    fn judge(&mut self, solution: &Solution, landmarks: &[(f64, &[f64])]) -> Result<Verdict, Failure> {
        let (experiment, [start, end], cost) =
            (self.experiment, self.experiment.span(), self.fine.cost(solution.tally));
        let gain = (self.problem.slices() as f64 / solution.history.len() as f64)
            .clamp(1.0, experiment.nominal_lanes());
        let [for_steps, for_tolerances, for_growth, for_stretches] =
            ALLOWANCES.map(|least| least.max(SHARE * cost / gain));
        let (length, steps, target) =
            ((end - start).abs(), solution.tally.steps as f64, self.settings.tolerance);
        // If the steps' round-off is random, and if it all goes one way.
        let round_off = [steps.sqrt() / 4.0, steps].map(|count| f64::EPSILON * count);

        let (mut verdict, stepping) =
            (self.relay.settled.pilot_verdict.unwrap_or_default(), &experiment.setup.fine.stepping);
        let (mut cheap_step, mut most) = (length / steps, 1.0);
        match stepping {
            Stepping::Adaptive(control)
                if verdict.error.is_none() && (cost < for_tolerances || self.relay.settled.chose_fine) =>
            {
                let whole = self
                    .gauge(2.0 * for_tolerances.max(cost))
                    .error_of_solution(*control, &landmarks[1..])?;
                verdict = whole.map(Verdict::of).unwrap_or_default();
            }
            Stepping::Adaptive(_) => {}
            Stepping::Fixed(fixed) => {
                let (step, order) = (fixed.schedule.longest().abs(), fixed.recipe.scheme.order());
                let end =
                    (landmarks[landmarks.len() - 1].1, 100.0 * (solution.error_estimate + round_off[1]));
                if let Some(found) = self.gauge(for_steps).climb(order, Some(step), Some(end))? {
                    (verdict.error, verdict.variable) = (Some(found.error_at(step)), found.variable);
                    (verdict.enough_step, cheap_step) = (Some(found.step_for(target)), found.step);
                    // That rung's round-off has had the same growth, and was no more than its error.
                    most = found.error * (found.step / step).sqrt();
                }
            }
        }
        // An error that was measured over the whole span has had all its growth, unless it is below round-off.
        let hides_round_off = round_off[usize::from(round_off[1] > NOTABLE_ROUND_OFF)];
        let whole = verdict.error.filter(|&error| error > hides_round_off);
        if whole.is_some_and(|error| error.max(solution.error_estimate) < DOUBTFUL) {
            return Ok(verdict);
        }
        // A variable that all but dies out is lost to the solver that follows the growth.
        let can_follow = !has_revival(&self.problem, landmarks.iter().map(|landmark| landmark.1));
        let rate = if can_follow {
            self.growth_rate([for_growth, (SUSPICION[0] * cost / gain).min(SUSPICION[1])], cheap_step)?
        } else {
            None
        };
        if rate.is_none() && (whole.is_some() || verdict.error.is_some() && round_off[1] <= NOTABLE_ROUND_OFF)
        {
            return Ok(Verdict { error: verdict.error.map(|error| error + round_off[0]), ..verdict });
        }

        // Errors must not grow within a stretch, as that is counted apart.
        let for_stretches =
            rate.map_or(for_stretches, |rate| for_stretches.min(GROWING_STRETCHES * cost / (rate * length)));
        let Some(added_up) =
            self.gauge(for_stretches).add_up_stretches(stepping, solution.tally, landmarks)?
        else {
            return Ok(verdict);
        };
        let made = added_up.size.max(round_off[0]);
        let chaos = rate.map(|rate| Chaos { rate, seed: made / (rate * length).max(1.0) });
        let grown = chaos.map_or(made, |Chaos { rate, seed }| {
            (seed * libm::exp(rate * length)).min(most.clamp(made.min(1.0), 1.0))
        });
        if whole.is_some() {
            return Ok(Verdict { chaos, ..verdict });
        }
        let order = experiment.setup.fine.fixed().map(|fixed| f64::from(fixed.recipe.scheme.order()));
        let finer = order
            .filter(|_| grown > target)
            .map(|order| length / steps * libm::pow(target / grown, order.recip()));
        let (variable, enough_step) = (added_up.variable, verdict.enough_step.or(finer));
        Ok(Verdict { error: Some(grown), variable, is_sampled: true, enough_step, chaos })
    }

    /// An adaptive solver is the cheapest way along an ODE's solution. A grid keeps to its own, with `step`.
    fn growth_rate(&mut self, [budget, reserve]: [f64; 2], step: f64) -> Result<Option<f64>, Failure> {
        let (experiment, [tightest, loosest]) = (self.experiment, GROWTH_TOLERANCES);
        let sizes = |tolerance: f64| [step, GROWTH_DISTANCE * tolerance, reserve];
        match experiment.setup.fine.stepping {
            Stepping::Adaptive(control) => {
                let control = scaled(control, control.relative.clamp(tightest, loosest) / control.relative);
                self.gauge(budget).growth_rate(sizes(control.relative), |_| Setting::Tolerances(control))
            }
            Stepping::Fixed(_) if experiment.is_on_grid() => self
                .gauge(budget)
                .growth_rate(sizes(tightest), |span| Setting::Steps(experiment.schedule(&span, step))),
            Stepping::Fixed(_) => {
                let usual = Control::new(tightest);
                let engine = &mut experiment.engine(&Stepping::Adaptive(usual), self.resources.isa, 1)?;
                Gauge { engine, ..self.gauge(budget) }
                    .growth_rate(sizes(tightest), |_| Setting::Tolerances(usual))
            }
        }
    }

    fn gauge(&mut self, budget: f64) -> Gauge<'_, 'a, 'r> {
        Gauge {
            experiment: self.experiment,
            problem: &self.problem,
            relay: self.relay,
            engine: &mut self.fine,
            budget,
        }
    }
}
