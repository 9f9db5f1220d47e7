//! The bootstrap particle filter. With one particle and no noise it is the plain likelihood.

use paratime_kernels::{Cursor, Paths, derive_key};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::Likelihood;
use super::likelihood::{evaluate, log_normal};

pub(super) fn filter(
    likelihood: &mut Likelihood,
    initial: &[f64],
    parameters: &[f64],
    count: usize,
    key: u64,
) -> Option<f64> {
    let mut paths = likelihood.swarm.paths(count, initial);
    let mut random = Pcg64Mcg::seed_from_u64(derive_key(key, 0));
    let (mut total, mut weights, mut resampler) = (0.0, vec![0.0; count], Resampler::default());
    for (row, &time) in likelihood.inference.times.iter().enumerate() {
        for (at, steps) in likelihood.runs_to(row, likelihood.swarm.chunk(&paths)) {
            likelihood.swarm.advance(&mut paths, Cursor { key, ..at }, steps, 1);
        }
        weights.fill(0.0);
        for column in &mut likelihood.columns {
            let Some(datum) = column.values[row] else { continue };
            let sd = column.sd_at(time, parameters)?;
            total += log_normal(0.0, sd * sd);
            for (path, log_weight) in weights.iter_mut().enumerate() {
                let predicted =
                    evaluate(&mut column.observe, time, parameters, |variable| paths.get(path, variable));
                *log_weight -= 0.5 * ((datum - predicted) / sd).powi(2);
            }
        }
        // A path that is not finite has a NaN here, which `max` passes over: its weight is zero.
        let largest =
            Some(weights.iter().copied().fold(f64::NEG_INFINITY, f64::max)).filter(|log| log.is_finite())?;
        weights.iter_mut().for_each(|weight| *weight = libm::exp(*weight - largest).max(0.0));
        let sum: f64 = weights.iter().sum();
        total += largest + libm::log(sum / count as f64);
        if count > 1 {
            resampler.resample(&mut paths, &weights, sum / count as f64, random.random());
        }
    }
    Some(total)
}

#[derive(Default)]
struct Resampler {
    ancestors: Vec<usize>,
    old: Vec<f64>,
    new: Vec<f64>,
}

impl Resampler {
    /// Systematic resampling: marks one mean weight apart, from `offset` of that, pick the ancestors.
    fn resample(&mut self, paths: &mut Paths, weights: &[f64], mean: f64, offset: f64) {
        let (mut ancestor, mut covered) = (0, weights[0]);
        let last = weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
        self.ancestors.clear();
        for mark in (0..weights.len()).map(|index| (index as f64 + offset) * mean) {
            while covered <= mark && ancestor < last {
                ancestor += 1;
                covered += weights[ancestor];
            }
            self.ancestors.push(ancestor);
        }
        for row in 0..paths.rows() {
            paths.read_row(row, &mut self.old);
            self.new.clear();
            self.new.extend(self.ancestors.iter().map(|&ancestor| self.old[ancestor]));
            paths.write_row(row, &self.new);
        }
    }
}
