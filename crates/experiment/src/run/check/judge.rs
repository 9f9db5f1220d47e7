//! Spends a small budget on the fine solver's error: over the whole span if that is cheap, and otherwise on a few
//! stretches, with the rate at which errors grow.

use paratime_kernels::Control;
use paratime_parareal::{Solution, has_revival};

use super::gauge::{Gauge, scaled};
use super::growth::Pursuit;
use super::{Chaos, DOUBTFUL, Verdict};
use crate::Failure;
use crate::resolve::Stepping;
use crate::run::Run;
use crate::run::engine::Setting;

/// Each of the check's parts may cost this share of the solve, or its allowance if that is more.
const SHARE: f64 = 0.015;
const ALLOWANCES: Budgets =
    Budgets { steps: 4e6, tolerances: 1e7, growth: 3e6, suspicion: 0.0, stretches: 2e5 };

/// While errors grow fast enough to be chaos, following them may cost so many solves more, up to so many nanoseconds.
const SUSPICIOUS_SOLVES: f64 = 3.0;
const MOST_FOR_SUSPICION: f64 = 5e8;

/// Under chaos the stretches cost no more than a solve in which errors grow by e so many times.
const GROWING_STRETCHES: f64 = 12.0;

/// Round-off is measured once it could pile up to this.
const NOTABLE_ROUND_OFF: f64 = 1e-9;

/// The tightest and the loosest tolerance with which the growth of errors is followed. The neighbour is so many
/// times further away, or the solver's own errors, as at a corner in the equations, would pass for growth.
const GROWTH_TOLERANCES: [f64; 2] = [1e-9, 1e-7];
const GROWTH_DISTANCE: f64 = 1e3;

/// States of the solution with their times, from the start to the end.
type Landmarks<'a> = &'a [(f64, &'a [f64])];

/// Estimated nanoseconds for each part of the check.
struct Budgets {
    /// For other steps, or other tolerances, over the whole span.
    steps: f64,
    tolerances: f64,
    /// For following the growth of errors, and more for growth that looks like chaos.
    growth: f64,
    suspicion: f64,
    stretches: f64,
}

impl Budgets {
    fn after_solve(cost: f64) -> Self {
        let allowed = |least: f64| least.max(SHARE * cost);
        Self {
            steps: allowed(ALLOWANCES.steps),
            tolerances: allowed(ALLOWANCES.tolerances),
            growth: allowed(ALLOWANCES.growth),
            suspicion: (SUSPICIOUS_SOLVES * cost).min(MOST_FOR_SUSPICION),
            stretches: allowed(ALLOWANCES.stretches),
        }
    }
}

/// What the round-off of a solve's steps adds up to.
struct RoundOff {
    if_random: f64,
    if_one_way: f64,
}

impl RoundOff {
    fn of(solution: &Solution) -> Self {
        let steps = solution.tally.steps as f64;
        Self { if_random: f64::EPSILON * (steps.sqrt() / 4.0), if_one_way: f64::EPSILON * steps }
    }

    fn is_notable(&self) -> bool {
        self.if_one_way > NOTABLE_ROUND_OFF
    }
}

/// What other solves over the whole span have shown, if any could be afforded.
struct Comparison {
    verdict: Verdict,
    /// The longest fixed step that is known to follow the solution.
    cheap_step: f64,
    /// The most that round-off can have grown to.
    most_error: f64,
}

impl Run<'_, '_> {
    pub(super) fn judge(&mut self, solution: &Solution, landmarks: Landmarks) -> Result<Verdict, Failure> {
        let (experiment, length, cost) = (self.experiment, self.length(), self.fine.cost(solution.tally));
        let gain = (self.problem.slices() as f64 / solution.history.len() as f64)
            .clamp(1.0, experiment.nominal_lanes());
        let (budgets, round_off) = (Budgets::after_solve(cost / gain), RoundOff::of(solution));
        let Comparison { verdict, cheap_step, most_error } =
            self.compare_whole(solution, landmarks, &budgets)?;

        // An error that was measured over the whole span has had all its growth, unless it is below round-off.
        let hidden = if round_off.is_notable() { round_off.if_one_way } else { round_off.if_random };
        let whole = verdict.error.filter(|&error| error > hidden);
        if whole.is_some_and(|error| error.max(solution.error_estimate) < DOUBTFUL) {
            return Ok(verdict);
        }
        // A variable that all but dies out is lost to the solver that follows the growth.
        let can_follow = !has_revival(&self.problem, landmarks.iter().map(|landmark| landmark.1));
        let rate = if can_follow { self.growth_rate(&budgets, cheap_step)? } else { None };
        if rate.is_none() && (whole.is_some() || verdict.error.is_some() && !round_off.is_notable()) {
            return Ok(Verdict { error: verdict.error.map(|error| error + round_off.if_random), ..verdict });
        }

        // Errors must not grow within a stretch, as that is counted apart.
        let most_cost = rate.map_or(f64::INFINITY, |rate| GROWING_STRETCHES * cost / (rate * length));
        let mut gauge = self.gauge(budgets.stretches.min(most_cost));
        let Some(added_up) =
            gauge.add_up_stretches(&experiment.setup.fine.stepping, solution.tally, landmarks)?
        else {
            return Ok(verdict);
        };
        let made = added_up.size.max(round_off.if_random);
        let chaos = rate.map(|rate| Chaos { rate, seed: made / (rate * length).max(1.0) });
        if whole.is_some() {
            return Ok(Verdict { chaos, ..verdict });
        }
        let grown = chaos.map_or(made, |Chaos { rate, seed }| {
            (seed * libm::exp(rate * length)).min(most_error.clamp(made.min(1.0), 1.0))
        });
        let enough_step = verdict.enough_step.or(self.finer_step(solution, grown));
        Ok(Verdict { error: Some(grown), variable: added_up.variable, is_sampled: true, enough_step, chaos })
    }

    fn compare_whole(
        &mut self,
        solution: &Solution,
        landmarks: Landmarks,
        budgets: &Budgets,
    ) -> Result<Comparison, Failure> {
        let (verdict, cost) =
            (self.relay.settled.pilot_verdict.unwrap_or_default(), self.fine.cost(solution.tally));
        let known =
            Comparison { verdict, cheap_step: self.length() / solution.tally.steps as f64, most_error: 1.0 };
        match &self.experiment.setup.fine.stepping {
            Stepping::Adaptive(control)
                if verdict.error.is_none()
                    && (cost < budgets.tolerances || self.relay.settled.chose_fine) =>
            {
                let gap = self
                    .gauge(2.0 * budgets.tolerances.max(cost))
                    .error_of_solution(*control, &landmarks[1..])?;
                Ok(Comparison { verdict: gap.map(Verdict::of).unwrap_or_default(), ..known })
            }
            Stepping::Adaptive(_) => Ok(known),
            Stepping::Fixed(fixed) => {
                let (step, order) = (fixed.schedule.longest().abs(), fixed.recipe.scheme.order());
                let blur = 100.0 * (solution.error_estimate + RoundOff::of(solution).if_one_way);
                let end = Some((landmarks[landmarks.len() - 1].1, blur));
                let Some(rung) = self.gauge(budgets.steps).climb(order, Some(step), end)? else {
                    return Ok(known);
                };
                let (error, enough_step) =
                    (Some(rung.error_at(step)), Some(rung.step_for(self.settings.tolerance)));
                Ok(Comparison {
                    verdict: Verdict { error, variable: rung.variable, enough_step, ..verdict },
                    cheap_step: rung.step,
                    // That rung's round-off has had the same growth, and was no more than its error.
                    most_error: rung.error * (rung.step / step).sqrt(),
                })
            }
        }
    }

    /// The fixed step that would bring an `error` down to the tolerance, if it is above that.
    fn finer_step(&self, solution: &Solution, error: f64) -> Option<f64> {
        let (order, target) =
            (self.experiment.setup.fine.fixed()?.recipe.scheme.order(), self.settings.tolerance);
        let step = self.length() / solution.tally.steps as f64;
        (error > target).then(|| step * libm::pow(target / error, f64::from(order).recip()))
    }

    /// An adaptive solver is the cheapest way along an ODE's solution. A grid keeps to its own, with `step`.
    fn growth_rate(&mut self, budgets: &Budgets, step: f64) -> Result<Option<f64>, Failure> {
        let (experiment, [tightest, loosest]) = (self.experiment, GROWTH_TOLERANCES);
        let pursuit = |tolerance: f64| Pursuit {
            shortest: step,
            distance: GROWTH_DISTANCE * tolerance,
            reserve: budgets.suspicion,
        };
        let mut gauge = self.gauge(budgets.growth);
        match experiment.setup.fine.stepping {
            Stepping::Adaptive(control) => {
                let control = scaled(control, control.relative.clamp(tightest, loosest) / control.relative);
                gauge.growth_rate(pursuit(control.relative), |_| Setting::Tolerances(control))
            }
            Stepping::Fixed(_) if experiment.is_on_grid() => {
                gauge.growth_rate(pursuit(tightest), |span| Setting::Steps(experiment.schedule(&span, step)))
            }
            Stepping::Fixed(_) => {
                let usual = Control::new(tightest);
                let engine = &mut experiment.engine(&Stepping::Adaptive(usual), self.resources.isa, 1)?;
                Gauge { engine, ..self.gauge(budgets.growth) }
                    .growth_rate(pursuit(tightest), |_| Setting::Tolerances(usual))
            }
        }
    }

    fn length(&self) -> f64 {
        let [start, end] = self.experiment.span();
        (end - start).abs()
    }
}
