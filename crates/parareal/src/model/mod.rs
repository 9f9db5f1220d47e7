//! Models of F - G.

mod gaussian;
mod local;
mod nearest_gaussian;
mod random_weights;
mod secant;
mod tuning;

use self::gaussian::{CONCURRENT_MATRICES, Gaussian};
use self::nearest_gaussian::NearestGaussian;
use self::random_weights::RandomWeights;
use self::secant::Secant;
use crate::Error;
use crate::observer::Pulse;
use crate::training::{Point, TrainingSet};
use crate::vector::add_scaled;

/// The model of F - G, which is all that the methods differ in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Correction {
    /// Plain Parareal: the slice's own F - G from the last iteration.
    LastDiscrepancy,
    /// GParareal: a Gaussian process on all the samples.
    Gaussian,
    /// nnGParareal: a Gaussian process on the nearest samples.
    NearestGaussian {
        /// How many samples each prediction is fitted to.
        neighbours: usize,
    },
    /// A local polynomial through the nearest samples, which also learns how far to trust G.
    Secant {
        /// How many samples each prediction is fitted to.
        neighbours: usize,
    },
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

    /// An upper estimate of the bytes that it takes, with `samples` states of `unknowns` values stored.
    pub fn memory(self, samples: usize, unknowns: usize) -> f64 {
        // A state, with its header and its share of the index.
        let (samples, state) = (samples as f64, 8.0 * unknowns as f64 + 128.0);
        match self {
            Self::LastDiscrepancy => 0.0,
            Self::Gaussian => samples * (3.0 * state + 8.0 * samples * (0.5 + CONCURRENT_MATRICES as f64)),
            Self::NearestGaussian { .. } => samples * 2.0 * state,
            Self::Secant { .. } => samples * 3.0 * state,
            Self::RandomWeights { neurons, .. } => {
                samples * (2.0 * state + 8.0 * neurons as f64) + neurons as f64 * state
            }
        }
    }

    /// Whether it can say how wrong its predictions may be.
    pub(crate) fn has_doubts(self) -> bool {
        matches!(self, Self::Gaussian | Self::NearestGaussian { .. })
    }

    /// Whether its samples hold G as well as F - G.
    pub(crate) fn keeps_coarse(self) -> bool {
        matches!(self, Self::Secant { .. })
    }

    /// The published methods see states as their authors did. Ours goes by the range that each variable
    /// really has, since bounds that are far off would skew its distances and scatter probes too widely.
    pub(crate) fn scales_by_bounds(self) -> bool {
        !matches!(self, Self::Secant { .. })
    }

    pub(crate) fn model(self, seed: u64) -> Box<dyn Model> {
        match self {
            Self::LastDiscrepancy => Box::new(LastDiscrepancy),
            Self::Gaussian => Box::new(Gaussian::default()),
            Self::NearestGaussian { neighbours } => Box::new(NearestGaussian::new(neighbours)),
            Self::Secant { neighbours } => Box::new(Secant::new(neighbours)),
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

    /// For each query, the standard deviation of each variable's prediction; empty if it has none.
    fn doubts(&mut self, _queries: &[Point], _data: &TrainingSet) -> Vec<Vec<f64>> {
        Vec::new()
    }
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

/// Adds the nearest neighbour's values, and the others' differences from them by `weights`. In this
/// form large weights multiply only small numbers.
fn add_interpolant<'a>(
    sum: &mut [f64],
    nearest: &[f64],
    others: impl Iterator<Item = &'a [f64]>,
    weights: &[f64],
) {
    add_scaled(sum, 1.0, nearest);
    for (other, weight) in others.zip(weights) {
        let differences = other.iter().zip(nearest).map(|(other, nearest)| other - nearest);
        sum.iter_mut().zip(differences).for_each(|(sum, difference)| *sum += weight * difference);
    }
}
