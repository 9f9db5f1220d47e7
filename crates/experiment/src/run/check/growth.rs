//! How fast small errors grow along the solution, by Benettin's method: a neighbouring solution is followed,
//! and drawn back towards the first whenever it has strayed.

use paratime_parareal::Tally;
use paratime_propagator::{Leg, State};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::gauge::Gauge;
use crate::Failure;
use crate::run::engine::Setting;

/// Growth, as a logarithm, from which it counts as chaos if it keeps up; and past which it stops looking.
const CHAOTIC: f64 = 7.0;
const ENOUGH: f64 = 45.0;

/// A reserve is drawn on while, at the rate so far, it would come to this over the span.
const SUSPECT: f64 = 10.0;

/// Growth keeps up if this share of it comes in the second half. A power of the time falls short of that.
const LATE_SHARE: f64 = 0.2;

/// The first stretch and the longest, as shares of the span.
const STRETCHES: [f64; 2] = [1e-6, 1.0 / 16.0];

/// A variable below this share of the largest may be only its round-off.
const NEGLIGIBLE: f64 = 1e-11;

impl Gauge<'_, '_, '_> {
    /// If errors grow exponentially, the rate at which they do. `setting` gives the steps across a stretch,
    /// and `shortest` is the least that one can be. `distance` is the neighbour's, relative to each variable's largest size.
    /// `reserve` is a budget beside its own.
    pub(super) fn growth_rate(
        &mut self,
        [shortest, distance, mut reserve]: [f64; 3],
        setting: impl Fn([f64; 2]) -> Setting,
    ) -> Result<Option<f64>, Failure> {
        let ([start, end], points) = (self.experiment.span(), self.experiment.system.grid().points());
        let (whole, mut random) = ((end - start).abs(), Pcg64Mcg::seed_from_u64(0));
        let (mut time, mut state, mut length) =
            (start, self.problem.initial.clone(), (STRETCHES[0] * whole).max(shortest));
        let (mut direction, mut peaks) = (vec![0.0; state.len()], vec![0.0; self.problem.bounds.len()]);
        let (mut growth, mut record, usual) = (0.0, vec![(0.0, 0.0)], self.budget);
        // Against the variables' present sizes. A solution that itself grows takes its errors with it.
        let (mut own_growth, mut earlier) = (0.0, state.clone());
        while time != end && growth < ENOUGH && self.affords(2) {
            if direction.iter().all(|&part| part == 0.0) {
                direction =
                    state.iter().map(|value| distance * value * random.random_range(-1.0..1.0)).collect();
            }
            let span = [
                time,
                if 1.5 * length > (end - time).abs() { end } else { time + length.copysign(end - start) },
            ];
            let neighbour: State = state.iter().zip(&direction).map(|(value, part)| value + part).collect();
            let Some(own) = self.cross(setting(span), Leg::new(0, span, state.clone()))? else { break };
            let Some(other) = self.cross(setting(span), Leg::new(0, span, neighbour))? else { break };

            let before = scaled_size(&direction, &state, &mut peaks, points);
            let own_before = relative_size(&direction, [&earlier, &state], points);
            direction
                .iter_mut()
                .zip(other.state.iter().zip(&*own.state))
                .for_each(|(part, (a, b))| *part = a - b);
            let after = scaled_size(&direction, &own.state, &mut peaks, points);
            let own_factor = relative_size(&direction, [&state, &own.state], points) / own_before;
            own_growth = (own_growth + libm::log(own_factor)).max(0.0);
            let factor = Some(after / before).filter(|factor| factor.is_normal()).unwrap_or(0.0);
            direction
                .iter_mut()
                .for_each(|part| *part = if after.is_normal() { *part * (distance / after) } else { 0.0 });
            // Errors arise all along, so those that have died away are of no account.
            growth = (growth + libm::log(factor)).max(0.0);
            (time, earlier, state) = (span[1], state, own.state.clone());
            record.push(((time - start).abs(), growth));

            if self.budget < usual && growth * whole > SUSPECT * (time - start).abs() {
                let more = reserve.min(usual.max(reserve / 8.0));
                (self.budget, reserve) = (self.budget + more, reserve - more);
            }
            let affordable = length * self.budget / (3.0 * self.engine.cost(Tally::of(&own)));
            let wanted = length
                * if factor > 1e3 {
                    0.5
                } else if factor < 10.0 {
                    3.0
                } else {
                    1.0
                };
            length = wanted.min(STRETCHES[1] * whole).min(affordable).max(shortest).max(1e-3 * length);
        }
        let covered = (time - start).abs();
        // The largest so far, since an orbit's errors swell and shrink on each turn.
        let most_by =
            |end: f64| record.iter().take_while(|at| at.0 <= end).fold(0.0, |most, at| at.1.max(most));
        let keeps_up = most_by(covered) - most_by(covered / 2.0) > LATE_SHARE * growth;
        Ok((growth > CHAOTIC && own_growth > 0.5 * CHAOTIC && keeps_up).then_some(growth / covered))
    }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// The largest part of a difference, relative to its variable's size in two states.
fn relative_size(difference: &[f64], states: [&[f64]; 2], points: usize) -> f64 {
    let [a, b] = states.map(|state| state.chunks_exact(points).map(largest));
    let parts =
        difference.chunks_exact(points).zip(a.zip(b)).map(|(parts, (a, b))| largest(parts) / a.max(b));
    parts.filter(|part| part.is_finite()).fold(0.0, f64::max)
}

/// The largest part of a difference, relative to its variable's largest size up to `state`.
fn scaled_size(difference: &[f64], state: &[f64], peaks: &mut [f64], points: usize) -> f64 {
    peaks
        .iter_mut()
        .zip(state.chunks_exact(points))
        .for_each(|(peak, values)| *peak = peak.max(largest(values)));
    let floor = NEGLIGIBLE * largest(peaks);
    let parts = difference.chunks_exact(points).zip(&*peaks).filter(|&(_, &peak)| peak > floor);
    parts.map(|(parts, peak)| largest(parts) / peak).fold(0.0, f64::max)
}
