//! Chooses the fine solver's tolerances or steps, so that its error is within the spec's `tolerance`.
//!
//! No timing has a say in this, so the choice is the same on every machine.

use paratime_kernels::{Control, Isa};

use crate::limits::MAX_STEPS;
use crate::resolve::Stepping;
use crate::run::check::{Gap, Gauge, Stretch, Verdict};
use crate::run::relay::Relay;
use crate::spec::Solver;
use crate::words::rounded_up;
use crate::{Experiment, Failure, FailureKind};

/// The `rtol` and `atol` that are tried in turn. The last follows a variable that all but dies out and
/// then comes back.
const TOLERANCES: [(f64, Option<f64>); 3] = [(1e-9, None), (1e-12, None), (1e-12, Some(1e-200))];

/// The estimated nanoseconds that the trial of one tolerance may take, and the search for a step.
const TOLERANCE_BUDGET: f64 = 5e7;
const STEP_BUDGET: f64 = 2e9;

/// A chosen step aims at this share of the tolerance, as an inference moves the parameters.
const MARGIN: f64 = 0.2;

impl Experiment {
    pub(super) fn choose_fine(&self, isa: Isa, relay: &mut Relay) -> Result<Solver, Failure> {
        let (given, tolerance) = (self.setup.choice.fine.clone(), self.setup.settings.tolerance);
        if let (Stepping::Adaptive(Control { relative, .. }), true) =
            (&self.setup.fine.stepping, self.is_on_grid())
        {
            relay.settled.reasons.push(format!(
                "The fine solver has \"rtol\": {relative:e}, as a grid's error in space is far larger than that."
            ));
            return Ok(Solver { rtol: Some(*relative), ..given });
        }
        let engine = &mut self.engine(&self.setup.fine.stepping, isa, 1)?;
        let problem = &engine.held(self.setup.problem.clone());
        let mut gauge = Gauge { experiment: self, problem, relay, engine, budget: STEP_BUDGET };
        let (solver, reason) = match &self.setup.fine.stepping {
            Stepping::Adaptive(control) => gauge.choose_tolerances(*control, tolerance, given)?,
            Stepping::Fixed(fixed) => gauge.choose_steps(fixed.recipe.scheme.order(), tolerance, given)?,
        };
        relay.settled.reasons.push(reason);
        Ok(solver)
    }
}

impl Gauge<'_, '_, '_> {
    fn choose_tolerances(
        &mut self,
        usual: Control,
        tolerance: f64,
        given: Solver,
    ) -> Result<(Solver, String), Failure> {
        let whole = Stretch { span: self.experiment.span(), past: &[&self.problem.initial] };
        let mut best = None;
        for (relative, absolute) in TOLERANCES {
            self.budget = TOLERANCE_BUDGET;
            match self.error_of_tolerances(Control { relative, absolute, ..usual }, whole)? {
                // Where chaos saturates every error, the tighter tolerance still holds for longer.
                Some(gap)
                    if best.is_none_or(|(_, _, best): (_, _, Gap)| {
                        absolute.is_none() || gap.size < 0.01 * best.size
                    }) =>
                {
                    best = Some((relative, absolute, gap));
                }
                // A solution may blow up only because a variable was lost below the usual floor.
                None if self.budget <= 0.0 => break,
                _ => {}
            }
            if best.is_some_and(|(.., gap)| gap.size <= tolerance) {
                break;
            }
        }
        let Some((rtol, atol, gap)) = best else {
            let reason = format!(
                "The fine solver has the usual \"rtol\": {:e}, as no short pilot run reached the end.",
                usual.relative
            );
            return Ok((Solver { rtol: Some(usual.relative), ..given }, reason));
        };
        self.relay.settled.pilot_verdict = Some(Verdict::of(gap));
        let reason = format!(
            "The fine solver has \"rtol\": {rtol:e}{}. A pilot run with that was {:.0e} from one with tighter tolerances.",
            atol.map(|atol| format!(" and \"atol\": {atol:e}")).unwrap_or_default(),
            gap.size
        );
        Ok((Solver { rtol: Some(rtol), atol, ..given }, reason))
    }

    fn choose_steps(
        &mut self,
        order: u32,
        tolerance: f64,
        given: Solver,
    ) -> Result<(Solver, String), Failure> {
        let [start, end] = self.experiment.span();
        let steps = self
            .climb(order, None, None)?
            .map(|found| rounded_up((end - start).abs() / found.step_for(MARGIN * tolerance)));
        let steps = steps.filter(|&steps| steps <= MAX_STEPS as f64).ok_or_else(|| {
            Failure::new(
                FailureKind::StepSize,
                "Pilot runs found no fixed step that is accurate: the problem may be stiff, chaotic or large, or its \
                 solution may blow up. Give `fine.steps` or `fine.dt`.",
            )
        })?;
        let reason = format!(
            "The fine solver has \"steps\": {steps}, with which pilot runs put its error within the tolerance."
        );
        Ok((Solver { steps: Some(steps as u64), ..given }, reason))
    }
}
