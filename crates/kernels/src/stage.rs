//! The one lowering of a tableau: what each stage does with its slope.
//!
//! A small system keeps the quantities in registers across a whole step, and a grid keeps them in
//! arrays between stages. The newest slope is always added last, as it is the last to be ready.

use crate::Tableau;
use crate::ir::{Builder, Scaled, Value};

/// A quantity with one value for each unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Quantity {
    /// The state at which this stage evaluates the equations. Stage 0 takes the start of the step,
    /// and the stage after the last is the end of it.
    State(usize),
    Slope(usize),
    /// The weighted sum of the slopes that no stage after this one needs on their own.
    Sum(usize),
}

#[derive(Debug, Clone, Copy)]
enum Weight {
    /// Between slopes.
    Ratio(f64),
    /// From a slope to a state, to be multiplied by the step size.
    OfStep(f64),
}

#[derive(Debug, Clone)]
struct Update {
    target: Quantity,
    base: Quantity,
    terms: Vec<(Weight, Quantity)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Stage {
    pub(crate) index: usize,
    /// The stage's time, as a share of the step.
    pub(crate) time: f64,
    updates: Vec<Update>,
}

impl Stage {
    pub(crate) fn all(tableau: &Tableau) -> Vec<Self> {
        let last = tableau.stages() - 1;
        // The stage that forms the last state to which slope j contributes.
        let last_use = |j: usize| (j..last).rfind(|&stage| tableau.a[stage + 1][j] != 0.0).unwrap_or(j);
        // The sum so far, and the weight that it is counted in units of.
        let mut sum: Option<(f64, Quantity)> = None;
        let stage = |index: usize| {
            let weights = match tableau.a.get(index + 1) {
                Some(row) => row.iter().enumerate().map(|(j, &a)| (a, Quantity::Slope(j))).collect(),
                None => Vec::from_iter(sum.into_iter().chain([(tableau.b[last], Quantity::Slope(last))])),
            };
            let terms = weights.into_iter().filter(|&(a, _)| a != 0.0).map(|(a, k)| (Weight::OfStep(a), k));
            let mut updates = vec![Update {
                target: Quantity::State(index + 1),
                base: Quantity::State(0),
                terms: terms.collect(),
            }];

            let mut done = (0..last).filter(|&j| tableau.b[j] != 0.0 && last_use(j) == index);
            if let Some((unit, base)) =
                sum.or_else(|| done.next().map(|j| (tableau.b[j], Quantity::Slope(j))))
            {
                let terms: Vec<_> =
                    done.map(|j| (Weight::Ratio(tableau.b[j] / unit), Quantity::Slope(j))).collect();
                sum = Some((unit, if terms.is_empty() { base } else { Quantity::Sum(index) }));
                updates.extend((!terms.is_empty()).then_some(Update {
                    target: Quantity::Sum(index),
                    base,
                    terms,
                }));
            }
            Self { index, time: tableau.c[index], updates }
        };
        (0..=last).map(stage).collect()
    }

    /// What the stage reads, apart from the state that its slope is taken at.
    pub(crate) fn reads(&self) -> impl Iterator<Item = Quantity> {
        self.updates.iter().flat_map(|update| update.terms.iter().map(|&(_, k)| k).chain([update.base]))
    }

    /// Emits the updates of one unknown, and returns all that the stage gives: its slope, then the
    /// next state, then any sum. The slopes leave out the constant factor `scale`.
    pub(crate) fn emit(
        &self,
        builder: &mut Builder,
        step: Value,
        Scaled { scale, value: slope }: Scaled,
        mut earlier: impl FnMut(&mut Builder, Quantity) -> Value,
    ) -> Vec<(Quantity, Value)> {
        let own = Quantity::Slope(self.index);
        let mut read = |builder: &mut Builder, k| if k == own { slope } else { earlier(builder, k) };
        let mut results = vec![(own, slope)];
        for update in &self.updates {
            let mut sum = read(builder, update.base);
            for &(weight, quantity) in &update.terms {
                let term = read(builder, quantity);
                sum = match weight {
                    Weight::Ratio(1.0) => builder.add(term, sum),
                    Weight::Ratio(ratio) => builder.fma(ratio, term, sum),
                    Weight::OfStep(share) => {
                        let weight = builder.mul(step, share * scale);
                        builder.fma(weight, term, sum)
                    }
                };
            }
            results.push((update.target, sum));
        }
        results
    }

    /// The quantities that [`Self::emit`] returns.
    pub(crate) fn writes(&self) -> impl Iterator<Item = Quantity> {
        [Quantity::Slope(self.index)].into_iter().chain(self.updates.iter().map(|update| update.target))
    }
}
