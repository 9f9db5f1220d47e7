//! Where chains start: a peak of the posterior, and the Gaussian that fits it there.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, State};
use argmin::solver::neldermead::NelderMead;
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::Likelihood;

/// The edge of the first simplex, in the priors' coordinates.
const FIRST_STEP: f64 = 0.3;

const ITERATIONS_PER_UNKNOWN: u64 = 300;

/// A peak is found when the simplex's log densities agree to this.
const FLAT: f64 = 1e-4;

/// No posterior is wider than about its prior.
const WIDEST: f64 = 1.5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Peak {
    pub(super) coordinates: Vec<f64>,
    pub(super) log_density: f64,
}

struct Depth<'a, 'b>(RefCell<&'a mut Likelihood<'b>>);

impl CostFunction for Depth<'_, '_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, coordinates: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        Ok(-self.0.borrow_mut().log_posterior(coordinates, 0))
    }
}

/// Climbs from `start`. The likelihood must not be random.
pub(super) fn climb(likelihood: &mut Likelihood, start: Vec<f64>) -> Peak {
    let corner = |axis| {
        start
            .iter()
            .enumerate()
            .map(|(index, at)| at + if index == axis { FIRST_STEP } else { 0.0 })
            .collect()
    };
    let climbed =
        NelderMead::new((0..=start.len()).map(corner).collect()).with_sd_tolerance(FLAT).and_then(|solver| {
            let most = ITERATIONS_PER_UNKNOWN * start.len() as u64;
            Executor::new(Depth(RefCell::new(&mut *likelihood)), solver)
                .configure(|state| state.max_iters(most))
                .run()
        });
    let coordinates = climbed.ok().and_then(|result| result.state.get_best_param().cloned()).unwrap_or(start);
    Peak { log_density: likelihood.log_posterior(&coordinates, 0), coordinates }
}

/// The covariance of the Laplace approximation, or only its diagonal where the peak is not rounded.
pub(super) fn covariance(likelihood: &mut Likelihood, peak: &Peak) -> DMatrix<f64> {
    let count = peak.coordinates.len();
    // Twice the mean fall of the log density, a step either way. It is step' H step for a Gaussian.
    let mut fall = |step: &DVector<f64>| {
        let mut at = |sign: f64| {
            let moved: Vec<f64> =
                peak.coordinates.iter().zip(step).map(|(at, step)| at + sign * step).collect();
            likelihood.log_posterior(&moved, 0)
        };
        2.0 * peak.log_density - at(1.0) - at(-1.0)
    };
    let along =
        |axis: usize, size: f64| DVector::from_fn(count, |index, _| if index == axis { size } else { 0.0 });
    let widths = DVector::from_fn(count, |axis, _| {
        let resize = |width: f64, _| (width / fall(&along(axis, width)).clamp(1e-2, 1e2).sqrt()).min(WIDEST);
        (0..8).fold(0.01, resize)
    });

    let mut curvature =
        DMatrix::from_diagonal(&DVector::from_fn(count, |axis, _| fall(&along(axis, widths[axis]))));
    for (i, j) in (0..count).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let both = fall(&(along(i, widths[i]) + along(j, widths[j])));
        curvature[(i, j)] = (both - curvature[(i, i)] - curvature[(j, j)]) / 2.0;
    }
    let is_sane = |covariance: &DMatrix<f64>| {
        covariance.diagonal().iter().all(|&variance| variance < 4.0 * WIDEST * WIDEST)
    };
    let outer = &widths * widths.transpose();
    let full = curvature.cholesky().map(|factor| factor.inverse().component_mul(&outer)).filter(is_sane);
    full.unwrap_or_else(|| DMatrix::from_diagonal(&outer.diagonal()))
}
