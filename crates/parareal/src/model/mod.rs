//! Models of F - G.

mod random_weights;

use self::random_weights::RandomWeights;
use crate::Error;
use crate::observer::Pulse;
use crate::training::{Neighbour, Point, TrainingSet};
use crate::vector::add_scaled;

/// The model of F - G, which is all that the methods differ in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Correction {
    /// Plain Parareal: the slice's own F - G from the last iteration.
    LastDiscrepancy,
    /// RWParareal: a network with one random, fixed layer, fitted to the nearest samples.
    RandomWeights {
        /// How many samples each prediction is fitted to.
        neighbours: usize,
        /// The width of the hidden layer.
        neurons: usize,
        /// The penalty on the output weights.
        ridge: f64,
    },
}

impl Correction {
    /// Whether it keeps training data.
    pub fn learns(self) -> bool {
        self != Self::LastDiscrepancy
    }

    pub(crate) fn model(self, seed: u64) -> Box<dyn Model> {
        match self {
            Self::LastDiscrepancy => Box::new(LastDiscrepancy),
            Self::RandomWeights { neighbours, neurons, ridge } => {
                Box::new(RandomWeights::new(neighbours, neurons, ridge, seed))
            }
        }
    }
}

/// A model's predictions depend on the training set and the seed alone. Whatever else it holds is a
/// cache, so a checkpoint need not store it.
pub(crate) trait Model {
    /// Takes in the samples of a new iteration. A long fit keeps the pulse going.
    fn fit(&mut self, data: &TrainingSet, pulse: &mut Pulse) -> Result<(), Error>;

    /// Adds its F - G at `query` to `sum`, unless it has no basis for one. `own` is the slice's
    /// F - G from the last iteration.
    fn add_to(
        &mut self,
        sum: &mut [f64],
        query: &Point,
        own: Option<&[f64]>,
        data: &TrainingSet,
    ) -> Option<()>;
}

struct LastDiscrepancy;

impl Model for LastDiscrepancy {
    fn fit(&mut self, _: &TrainingSet, _: &mut Pulse) -> Result<(), Error> {
        Ok(())
    }

    fn add_to(&mut self, sum: &mut [f64], _: &Point, own: Option<&[f64]>, _: &TrainingSet) -> Option<()> {
        own.map(|discrepancy| add_scaled(sum, 1.0, discrepancy))
    }
}

/// Adds the nearest neighbour's F - G, and the others' differences from it by `weights`. In this form
/// large weights multiply only small numbers.
fn add_interpolant(sum: &mut [f64], data: &TrainingSet, neighbours: &[Neighbour], weights: &[f64]) {
    let mut discrepancies = neighbours.iter().map(|neighbour| &data.samples[neighbour.index].discrepancy);
    let Some(nearest) = discrepancies.next() else { return };
    add_scaled(sum, 1.0, nearest);
    for (other, weight) in discrepancies.zip(weights) {
        let differences = other.iter().zip(nearest.iter()).map(|(other, nearest)| other - nearest);
        sum.iter_mut().zip(differences).for_each(|(sum, difference)| *sum += weight * difference);
    }
}
