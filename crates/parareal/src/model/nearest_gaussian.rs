//! nnGParareal: a squared-exponential Gaussian process on the nearest samples, with each variable's
//! length and nugget chosen by maximum likelihood for each prediction.
//!
//! The amplitude has a closed-form optimum, so one factorisation for each candidate serves every
//! variable. The process is conditioned on the nearest sample by hand: that leaves `expm1` of inner
//! products, which keeps its digits when samples almost coincide.

use libm::{exp, expm1};
use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::local::{Neighbourhood, log_determinant, whiten};
use super::{Model, profile_costs};
use crate::Error;
use crate::observer::Pulse;
use crate::training::{Index, Point, Sample, TrainingSet};
use crate::vector::add_scaled;

/// Candidate lengths are 2 to these powers.
const OCTAVES: std::ops::RangeInclusive<i32> = -6..=10;

/// Candidate noise variances, relative to the amplitude.
const NUGGETS: [f64; 3] = [1e-20, 1e-16, 1e-12];

/// The share of its diagonal that rounding may take from a kernel matrix.
const ROUNDING: f64 = 1e-15;

pub(super) struct NearestGaussian {
    neighbours: usize,
    index: Index,
}

/// A variable's best candidate so far.
struct Choice {
    cost: f64,
    /// The weights of the others' differences from the nearest, and the extra weight of the nearest.
    weights: DVector<f64>,
    of_nearest: f64,
}

impl NearestGaussian {
    pub(super) fn new(neighbours: usize) -> Self {
        Self { neighbours, index: Index::default() }
    }
}

impl Model for NearestGaussian {
    fn fit(&mut self, data: &TrainingSet, _: &mut Pulse) -> Result<(), Error> {
        self.index.update(data);
        Ok(())
    }

    fn add_to(
        &mut self,
        sum: &mut [f64],
        query: &Point,
        _: Option<&[f64]>,
        data: &TrainingSet,
    ) -> Option<()> {
        let around = Neighbourhood::new(data, &self.index.nearest(data, query, self.neighbours), query)?;
        let (anchor, rises) = (around.anchor(Sample::discrepancy), around.rises(Sample::discrepancy));
        let (count, points) = (rises.ncols(), data.metric.points(sum));
        let mut choices: Vec<Option<Choice>> = (0..sum.len() / points).map(|_| None).collect();
        for octave in OCTAVES {
            let (kernel, falls) = conditioned_kernel(&around.products, 0.25f64.powi(octave));
            let residuals = &rises - &anchor * falls.rows(0, count).transpose();
            for factor in NUGGETS.into_iter().filter_map(|nugget| factorise(&kernel, nugget)) {
                let whitened = whiten(&factor, residuals.clone());
                let misfits = anchor.component_mul(&anchor) + whitened.component_mul(&whitened).column_sum();
                let costs =
                    profile_costs(misfits.as_slice(), choices.len(), count + 1, log_determinant(&factor));
                for (choice, cost) in choices.iter_mut().zip(costs) {
                    if choice.as_ref().is_none_or(|best| cost < best.cost) {
                        let weights = factor.solve(&kernel.column(count).rows(0, count));
                        let of_nearest = falls[count] - weights.dot(&falls.rows(0, count));
                        *choice = Some(Choice { cost, weights, of_nearest });
                    }
                }
            }
        }
        for (variable, choice) in choices.into_iter().enumerate() {
            let Choice { weights, of_nearest, .. } = choice?;
            let unknowns = variable * points..(variable + 1) * points;
            around.interpolate(sum, unknowns.clone(), &weights, Sample::discrepancy);
            add_scaled(&mut sum[unknowns.clone()], of_nearest, &around.nearest().discrepancy[unknowns]);
        }
        Some(())
    }
}

/// The covariances given the nearest sample, and how far each correlation with it falls short of 1.
fn conditioned_kernel(products: &DMatrix<f64>, per_squared_length: f64) -> (DMatrix<f64>, DVector<f64>) {
    let exponents = products.diagonal() * (-0.5 * per_squared_length);
    let correlations = exponents.map(exp);
    let mut kernel = DMatrix::from_fn(products.nrows(), products.ncols(), |i, j| {
        match products[(i, j)] * per_squared_length {
            _ if i < j => 0.0,
            product if product < 1.0 => correlations[i] * correlations[j] * expm1(product),
            product => exp(product + exponents[i] + exponents[j]) - correlations[i] * correlations[j],
        }
    });
    kernel.fill_upper_triangle_with_lower_triangle();
    (kernel, exponents.map(expm1))
}

/// Factorises the samples' part of the kernel, without the query's row and column.
fn factorise(kernel: &DMatrix<f64>, nugget: f64) -> Option<Cholesky<f64, Dyn>> {
    let count = kernel.nrows() - 1;
    let mut noisy = kernel.view((0, 0), (count, count)).into_owned();
    (0..count).for_each(|j| noisy[(j, j)] += nugget + ROUNDING * noisy[(j, j)]);
    noisy.cholesky()
}
