use paratime_propagator::{Leg, State};
use serde::{Deserialize, Serialize};

use crate::Problem;
use crate::training::{Point, TrainingSet};
use crate::yardstick::Yardstick;

/// What one iteration did. Changes are in scaled units, over the boundaries that were open.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    /// Its number, from 1.
    pub number: usize,
    /// The slices accepted by its end.
    pub converged_slices: usize,
    /// The largest change of a boundary.
    pub increment: f64,
    /// The largest jump between F's value and the boundary that it arrived at. It is infinite if F
    /// failed from some guess.
    pub defect: f64,
    /// The jump at the end of each slice of the sweep or, if those are many, the largest of each of 256
    /// equal shares of them. A serial solve has none.
    pub defects: Vec<f64>,
    /// The first slice that its fine sweep solved.
    pub first_slice: usize,
    /// How many it solved.
    pub slices: usize,
    /// The fine solves from scattered starts, beside those.
    pub probes: usize,
    /// Time in the fine solver.
    pub fine_seconds: f64,
    /// Time in the coarse solver. The first iteration includes the first guess.
    pub coarse_seconds: f64,
    /// Time spent fitting the model and predicting with it.
    pub model_seconds: f64,
}

impl Iteration {
    pub(crate) fn note_changes(&mut self, slice: usize, increment: f64, defect: f64) {
        const MOST_SHARES: usize = 256;
        let shares = self.slices.min(MOST_SHARES);
        self.defects.resize(shares, 0.0);
        let share = &mut self.defects[(slice - self.first_slice) * shares / self.slices];
        *share = share.max(defect);
        (self.increment, self.defect) = (self.increment.max(increment), self.defect.max(defect));
    }
}

/// All that a solve needs to go on, and to end with the same bits as if it had never stopped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The state at each boundary that has one.
    pub(crate) iterate: Vec<State>,
    /// The index of the last accepted boundary.
    pub(crate) accepted: usize,
    /// G from each open boundary, where it is finite.
    pub(crate) coarse: Vec<Option<State>>,
    /// The fine sweep under way, from the last accepted boundary on.
    pub(crate) legs: Vec<Leg>,
    /// G from the start of each probe. The probes' fine solves end the list of legs.
    pub(crate) probes: Vec<(Point, Option<State>)>,
    /// How far each boundary last moved, in the model's units. Probes are scattered by it.
    pub(crate) moves: Vec<f64>,
    /// The samples inside each slice, from its latest fine solve.
    pub(crate) samples: Vec<Vec<f64>>,
    pub(crate) training: TrainingSet,
    pub(crate) yardstick: Yardstick,
    pub(crate) history: Vec<Iteration>,
    pub(crate) current: Iteration,
    pub(crate) largest_jump: f64,
}

impl Checkpoint {
    pub(crate) fn new(problem: &Problem) -> Self {
        Self {
            iterate: vec![problem.initial.clone()],
            accepted: 0,
            coarse: vec![None; problem.slices()],
            legs: Vec::new(),
            probes: Vec::new(),
            moves: Vec::new(),
            samples: vec![Vec::new(); problem.slices()],
            training: TrainingSet::default(),
            yardstick: Yardstick::new(problem),
            history: Vec::new(),
            current: Iteration::default(),
            largest_jump: 0.0,
        }
    }

    /// The iterations that are complete.
    pub fn history(&self) -> &[Iteration] {
        &self.history
    }
}
