//! The pairs of a state and its F - G that learned models are fitted to.

mod metric;
mod neighbours;

pub(crate) use metric::Metric;
pub(crate) use neighbours::{Index, Neighbour};
use paratime_propagator::State;
use serde::{Deserialize, Serialize};

use crate::Problem;

/// What a model is asked about.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Point {
    pub(crate) state: State,
    /// The slice's start, scaled to weigh as much as one variable; 0 if F - G does not depend on it.
    pub(crate) time: f64,
}

impl Point {
    pub(crate) fn new(problem: &Problem, slice: usize, state: State) -> Self {
        let [first, start, last] = [0, slice, problem.slices()].map(|boundary| problem.boundaries[boundary]);
        let weight =
            if problem.depends_on_time { ((state.len() / problem.bounds.len()) as f64).sqrt() } else { 0.0 };
        Self { state, time: weight * (2.0 * (start - first) / (last - first) - 1.0) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub(crate) input: Point,
    /// F - G, in the user's units. It is finite.
    pub(crate) discrepancy: State,
    /// G, for a model that weighs it.
    pub(crate) coarse: Option<State>,
}

impl Sample {
    pub(crate) fn discrepancy(&self) -> &[f64] {
        &self.discrepancy
    }

    pub(crate) fn coarse(&self) -> &[f64] {
        self.coarse.as_deref().expect("the model that asks for G keeps it")
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct TrainingSet {
    /// Oldest first.
    pub(crate) samples: Vec<Sample>,
    pub(crate) metric: Metric,
    /// How many samples have been dropped from the front.
    dropped: usize,
}

impl TrainingSet {
    pub(crate) fn extend(&mut self, samples: Vec<Sample>, most: usize) {
        self.samples.extend(samples);
        let excess = self.samples.len().saturating_sub(most);
        self.samples.drain(..excess);
        self.dropped += excess;
    }
}

/// Something computed for each sample, and kept for as long as the sample and the metric last.
#[derive(Debug)]
pub(crate) struct PerSample<T> {
    pub(crate) values: Vec<T>,
    metric: Metric,
    dropped: usize,
}

impl<T> Default for PerSample<T> {
    fn default() -> Self {
        Self { values: Vec::new(), metric: Metric::default(), dropped: 0 }
    }
}

impl<T> PerSample<T> {
    /// Forgets what no longer holds, and returns the samples that have no value yet.
    pub(crate) fn missing<'a>(&mut self, data: &'a TrainingSet) -> &'a [Sample] {
        let gone = if self.metric == data.metric { data.dropped - self.dropped } else { usize::MAX };
        self.values.drain(..gone.min(self.values.len()));
        (self.metric, self.dropped) = (data.metric.clone(), data.dropped);
        &data.samples[self.values.len()..]
    }
}
