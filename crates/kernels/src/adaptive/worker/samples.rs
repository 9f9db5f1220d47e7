//! The states at the times that a leg wants, which change none of its steps.

use paratime_propagator::{Leg, is_finite};

use super::Worker;
use crate::adaptive::{Cause, Shared, Stall};

impl Worker {
    /// Gives the present state to the samples up to `time`, which lie in a break or at its edge.
    pub(super) fn sample_here(&mut self, leg: &mut Leg, time: f64) {
        while let Some(sample) = next_sample_by(leg, time) {
            self.vectors.stage.copy_from_slice(&self.vectors.state);
            self.record(leg, sample);
        }
    }

    /// The stiff scheme reaches a sample by a step on the side. An interpolant would be far less
    /// accurate than its steps, where a stiff variable follows a slow one.
    pub(super) fn sample_inside(
        &mut self,
        shared: &Shared,
        leg: &mut Leg,
        is_stiff: bool,
        span: [f64; 2],
    ) -> Result<(), Stall> {
        if !is_stiff && self.fused.is_none() && next_sample_by(leg, span[1]).is_some() {
            shared.pair().prepare_output(&mut self.slopes, &mut self.vectors, span);
        }
        while let Some(sample) = next_sample_by(leg, span[1]) {
            let mut reached = true;
            match &mut self.fused {
                _ if is_stiff => reached = self.stiff_step(shared, [span[0], sample]).is_some(),
                Some(fused) => fused.reach(&mut self.vectors, [span[0], sample]),
                None => shared.pair().interpolate(&mut self.vectors, span, sample),
            }
            if !reached || !is_finite(self.vectors.stage.as_flattened()) {
                return Err(self.stall(span[0], Cause::NotFinite));
            }
            self.record(leg, sample);
        }
        Ok(())
    }

    fn record(&mut self, leg: &mut Leg, time: f64) {
        let (unknowns, start) = (self.vectors.unknowns, leg.samples.len());
        leg.samples.reserve_exact(leg.sample_times.len() * unknowns - start);
        leg.samples.extend_from_slice(&self.vectors.stage.as_flattened()[..unknowns]);
        self.slopes.hold(time, &mut leg.samples[start..]);
    }
}

/// A leg's next sample time, unless that lies beyond `time`.
fn next_sample_by(leg: &Leg, time: f64) -> Option<f64> {
    leg.next_sample_time().filter(|sample| (time - sample) * (leg.span[1] - leg.span[0]).signum() >= 0.0)
}
