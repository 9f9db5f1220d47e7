//! A local polynomial through the nearest samples, anchored at the nearest.
//!
//! With `s = c² a.b` for offsets `a` and `b` from the anchor, the kernel is `a.b (1 + s/2 + s²/6)`:
//! a multi-secant model with quadratic and cubic terms. The quartic remainder counts as noise, so a
//! far sample fades out by itself. Two things are learned for each prediction, both in closed form:
//! which curvature `c` of a few is the most likely, and how much of G's variation to believe. Where G
//! is nearly unstable, F is far smoother than F - G, and the model then follows F instead.

use libm::log;
use nalgebra::{DMatrix, DVector};

use super::Model;
use super::local::{Neighbourhood, log_determinant, whiten};
use crate::Error;
use crate::observer::Pulse;
use crate::training::{Index, Point, Sample, TrainingSet};

/// The candidates for c², in scaled units.
const SQUARED_CURVATURES: [f64; 5] = [0.25, 1.0, 4.0, 16.0, 64.0];

/// The squared round-off of a scaled F - G.
const NOISE: f64 = 1e-28;

/// The share of its diagonal that rounding may take from a kernel matrix.
const ROUNDING: f64 = 1e-14;

/// G is doubted only if that leaves no more than this share of the misfit.
const DOUBT_THRESHOLD: f64 = 0.25;

pub(super) struct Secant {
    neighbours: usize,
    index: Index,
}

struct Fit {
    /// Twice the negative log likelihood at the best amplitude, less a constant.
    cost: f64,
    weights: DVector<f64>,
    /// From 0, which models F - G, to 1, which models F.
    doubt: f64,
}

impl Secant {
    pub(super) fn new(neighbours: usize) -> Self {
        Self { neighbours, index: Index::default() }
    }
}

impl Model for Secant {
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
        let rises = [Sample::discrepancy, Sample::coarse].map(|values| around.rises(values));
        let fits =
            SQUARED_CURVATURES.into_iter().filter_map(|curvature| fit(&around.products, curvature, &rises));
        let Fit { weights, doubt, .. } = fits.min_by(|a, b| a.cost.total_cmp(&b.cost))?;
        if doubt > 0.0 {
            // `sum` holds G. Move it towards what the neighbours would have made of G.
            let mut interpolated = vec![0.0; sum.len()];
            around.interpolate(&mut interpolated, 0..sum.len(), &weights, Sample::coarse);
            sum.iter_mut()
                .zip(interpolated)
                .for_each(|(sum, interpolated)| *sum += doubt * (interpolated - *sum));
        }
        around.interpolate(sum, 0..sum.len(), &weights, Sample::discrepancy);
        Some(())
    }
}

/// `rises` are those of F - G and of G.
fn fit(products: &DMatrix<f64>, squared_curvature: f64, rises: &[DMatrix<f64>; 2]) -> Option<Fit> {
    let count = products.nrows() - 1;
    let kernel = products.map(|product| {
        let s = squared_curvature * product;
        product * (1.0 + s / 2.0 + s * s / 6.0)
    });
    let mut noisy = kernel.view((0, 0), (count, count)).into_owned();
    for j in 0..count {
        let s = squared_curvature * products[(j, j)];
        noisy[(j, j)] += NOISE + ROUNDING * noisy[(j, j)] + products[(j, j)] * s * s * s / 24.0;
    }
    let factor = noisy.cholesky()?;
    let [of_discrepancy, of_coarse] = rises.each_ref().map(|rises| whiten(&factor, rises.clone()));

    let trusting = of_discrepancy.norm_squared();
    let doubt = (-of_discrepancy.dot(&of_coarse) / of_coarse.norm_squared()).clamp(0.0, 1.0);
    let doubting = (of_discrepancy + of_coarse * doubt).norm_squared();
    let (doubt, misfit) =
        if doubting < DOUBT_THRESHOLD * trusting { (doubt, doubting) } else { (0.0, trusting) };
    Some(Fit {
        cost: count as f64 * log(misfit.max(f64::MIN_POSITIVE)) + log_determinant(&factor),
        weights: factor.solve(&kernel.column(count).rows(0, count)),
        doubt,
    })
}
