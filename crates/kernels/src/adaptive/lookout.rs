//! Sees that a step has gone past a place where the equations may change, such as a barrier, which none of its stages
//! need have met. The step is then taken again, to end there.

use std::f64::consts::GOLDEN_RATIO;

use super::vectors::Vectors;
use crate::breaks::ROUNDING;
use crate::functions::Function;

/// A step ends at such a place if that is within this share of it.
const AT_AN_END: f64 = 1e-6;

/// Or within so many times what the tolerances leave in doubt. So noise about zero marks nothing.
const DOUBT: f64 = 30.0;

#[derive(Clone)]
pub(super) struct Lookout {
    markers: Function,
    /// Their values at the start of the step, and at its end.
    before: Vec<f64>,
    after: Vec<f64>,
}

impl Lookout {
    pub(super) fn new(markers: Function) -> Self {
        Self { markers, before: Vec::new(), after: Vec::new() }
    }

    pub(super) fn start(&mut self, time: f64, Vectors { unknowns, state, .. }: &Vectors) {
        self.markers.call(time, &state.as_flattened()[..*unknowns]).clone_into(&mut self.before);
    }

    /// The share of a step that comes before the first such place, if there is one. If not, the next step starts here.
    pub(super) fn first_passed(
        &mut self,
        [start, end]: [f64; 2],
        Vectors { unknowns, next, weights, .. }: &Vectors,
    ) -> Option<f64> {
        let (next, Self { markers, before, after }) = (&next.as_flattened()[..*unknowns], self);
        markers.call(end, next).clone_into(after);
        let at_an_end = AT_AN_END.max(16.0 * ROUNDING * start.abs().max(end.abs()) / (end - start).abs());
        let share = before.iter().zip(&*after).any(|(before, after)| before * after < 0.0).then(|| {
            // Uneven shifts, which a difference of two variables does not cancel.
            let shift = |index: usize| (0.5 + (index as f64 * GOLDEN_RATIO).fract()) * [1.0, -1.0][index % 2];
            let shifted = next.iter().zip(weights.as_flattened()).enumerate();
            let shifted: Vec<f64> =
                shifted.map(|(index, (value, weight))| value + shift(index) / weight).collect();
            let passed = |((&before, &after), shifted): ((&f64, &f64), &mut f64)| {
                let is_clear =
                    before * after < 0.0 && before.abs().min(after.abs()) > DOUBT * (*shifted - after).abs();
                Some(before / (before - after))
                    .filter(|share| is_clear && (at_an_end..1.0 - at_an_end).contains(share))
            };
            before.iter().zip(&*after).zip(markers.call(end, &shifted)).filter_map(passed).reduce(f64::min)
        });
        share.flatten().or_else(|| {
            std::mem::swap(before, after);
            None
        })
    }
}
