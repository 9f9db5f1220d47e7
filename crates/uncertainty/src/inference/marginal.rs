//! What the draws say of one unknown, and whether to believe them.
//!
//! R-hat and the effective sample size are those of Gelman and others (2013), on split chains, with
//! Geyer's initial monotone sequence.

use serde::{Deserialize, Serialize};

use crate::band::{moments, quantiles};

/// Longer chains are thinned for the diagnostics, which can only lower the effective size.
const MOST_DRAWS: usize = 16_384;

const HIGHEST_RHAT: f64 = 1.05;
const LOWEST_ESS: f64 = 100.0;

/// The posterior of one unknown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Marginal {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The central 95% interval.
    pub interval: [f64; 2],
    /// How many independent draws the chains are worth.
    pub ess: f64,
    /// How much wider all draws are than those of half a chain. It is infinite if no chain has moved.
    pub rhat: f64,
}

impl Marginal {
    /// From equally long chains of at least four draws.
    pub(super) fn of(chains: &[Vec<f64>]) -> Self {
        let mut all = chains.concat();
        let (mean, variance) = moments(&all);
        let interval = quantiles(&mut all, [0.025, 0.975]);
        let (ess, rhat) = diagnose(chains);
        Self { mean, sd: variance.sqrt(), interval, ess, rhat }
    }

    /// Whether the chains agree, and hold enough independent draws to say so.
    pub fn has_mixed(&self) -> bool {
        self.rhat <= HIGHEST_RHAT && self.ess >= LOWEST_ESS
    }
}

fn diagnose(chains: &[Vec<f64>]) -> (f64, f64) {
    let half = chains[0].len() / 2;
    let thinned =
        |draws: &[f64]| draws.iter().step_by(half.div_ceil(MOST_DRAWS)).copied().collect::<Vec<f64>>();
    let mut halves: Vec<Vec<f64>> =
        chains.iter().flat_map(|chain| chain.chunks_exact(half).take(2)).map(thinned).collect();
    let (means, variances): (Vec<f64>, Vec<f64>) = halves.iter().map(|half| moments(half)).unzip();
    let (length, count, within) = (halves[0].len(), halves.len() as f64, moments(&variances).0);
    if within <= 0.0 {
        return (0.0, f64::INFINITY);
    }
    let overall = within * (length - 1) as f64 / length as f64 + moments(&means).1;

    halves.iter_mut().zip(&means).for_each(|(half, mean)| half.iter_mut().for_each(|draw| *draw -= mean));
    let correlation = |lag: usize| {
        let products = halves.iter().flat_map(|half| half.iter().zip(&half[lag..]).map(|(a, b)| a * b));
        1.0 - (within - products.sum::<f64>() / (count * length as f64)) / overall
    };
    let pairs = (0..length / 2).map(|pair| correlation(2 * pair) + correlation(2 * pair + 1));
    let monotone = pairs.take_while(|&pair| pair > 0.0).scan(f64::INFINITY, |least, pair| {
        *least = pair.min(*least);
        Some(*least)
    });
    (count * length as f64 / (2.0 * monotone.sum::<f64>() - 1.0).max(1.0), (overall / within).sqrt())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64Mcg;

    use super::*;

    /// Unit variance, and the correlation 0.9 from one draw to the next: 19 draws are worth one.
    fn autoregressive(seed: u64, centre: f64) -> Vec<f64> {
        let (mut random, mut value) = (Pcg64Mcg::seed_from_u64(seed), 0.0);
        let draw = |_| {
            value = 0.9 * value + 0.19f64.sqrt() * random.sample::<f64, _>(StandardNormal);
            centre + value
        };
        (0..19_000).map(draw).collect()
    }

    #[test]
    fn the_diagnostics_know_a_mixed_chain_from_those_that_are_not() {
        let mixed = Marginal::of(&[0, 1, 2, 3].map(|seed| autoregressive(seed, 5.0)));
        assert!(
            (mixed.ess / 4000.0 - 1.0).abs() < 0.15 && mixed.rhat < 1.005 && mixed.has_mixed(),
            "{mixed:?}"
        );
        assert!(
            (mixed.interval[0] - 3.04).abs() < 0.1 && (mixed.interval[1] - 6.96).abs() < 0.1,
            "{mixed:?}"
        );

        let apart = Marginal::of(&[autoregressive(0, 0.0), autoregressive(1, 2.0)]);
        assert!(apart.rhat > 1.4 && !apart.has_mixed(), "{apart:?}");
        let drifting = Marginal::of(&[[autoregressive(0, 0.0), autoregressive(1, 2.0)].concat()]);
        assert!(!drifting.has_mixed() && !Marginal::of(&[vec![1.0; 500]]).has_mixed());
    }
}
