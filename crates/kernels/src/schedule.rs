//! The fixed steps that cross each slice.

use std::sync::Arc;

/// A count this near a whole number is that number.
const COUNT_SLACK: f64 = 1e-9;

/// Equal steps from a start time.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Steps {
    /// The time before the first step.
    pub start: f64,
    /// The length of a step, negative if time runs backwards.
    pub size: f64,
    /// How many there are.
    pub count: u64,
    /// The number of the first, counted over all slices. Noise is drawn by it.
    pub number: u64,
}

impl Steps {
    /// The time after `done` steps. It is never a running sum, so it does not drift.
    pub fn time(&self, done: f64) -> f64 {
        done.mul_add(self.size, self.start)
    }

    /// How many whole steps lie before `time`, and what then remains to reach it.
    pub fn split_at(&self, time: f64) -> (u64, f64) {
        let done = ((time - self.start) / self.size + COUNT_SLACK).floor().clamp(0.0, self.count as f64);
        (done as u64, time - self.time(done))
    }
}

/// The steps of every slice.
#[derive(Debug, Clone)]
pub struct Schedule(Arc<[Steps]>);

impl Schedule {
    /// Crosses the slices between `boundaries` in steps no longer than `longest`. Slices of equal
    /// length, up to rounding, get the very same step size.
    pub fn new(boundaries: &[f64], longest: f64) -> Self {
        let (first, last) = (boundaries[0], boundaries[boundaries.len() - 1]);
        let mean = (last - first) / (boundaries.len() - 1) as f64;
        let rounding = 4.0 * f64::EPSILON * first.abs().max(last.abs());
        let even = boundaries.windows(2).all(|ends| (ends[1] - ends[0] - mean).abs() <= rounding);
        let mut taken = 0;
        let steps = |ends: &[f64]| {
            let length = if even { mean } else { ends[1] - ends[0] };
            let exact = length.abs() / longest;
            let count = (exact - COUNT_SLACK.max(4.0 * f64::EPSILON * exact).min(0.5)).ceil().max(1.0);
            let number = taken;
            taken += count as u64;
            Steps { start: ends[0], size: length / count, count: count as u64, number }
        };
        Self(boundaries.windows(2).map(steps).collect())
    }

    /// The same slices, with each step cut in two.
    pub fn halved(&self) -> Self {
        let halved = |s: &Steps| Steps { size: s.size / 2.0, count: 2 * s.count, number: 2 * s.number, ..*s };
        Self(self.0.iter().map(halved).collect())
    }

    /// The steps of each slice.
    pub fn slices(&self) -> &[Steps] {
        &self.0
    }

    /// The number of steps over all slices.
    pub fn total(&self) -> u64 {
        self.0.iter().fold(0, |total, steps| total.saturating_add(steps.count))
    }

    /// The size of the longest step.
    pub fn longest(&self) -> f64 {
        self.0.iter().fold(
            0.0,
            |longest: f64, steps| if steps.size.abs() > longest.abs() { steps.size } else { longest },
        )
    }

    /// Whether every slice has the same steps.
    pub fn is_even(&self) -> bool {
        self.0.iter().all(|steps| (steps.size, steps.count) == (self.0[0].size, self.0[0].count))
    }
}
