//! Takes legs through their steps, samples and pauses, for small systems and grids alike.

use std::time::Instant;

use paratime_propagator::{Leg, State, Status, is_finite};

use crate::{Schedule, Steps};

/// Estimated cycles between looks at the clock: some tens of microseconds.
pub(crate) const CHUNK_CYCLES: f64 = 200_000.0;

/// Holds the states of some lanes, and steps them all together.
pub(crate) trait Lanes {
    /// Puts `state` in a lane, as it is after `done` of the `steps`.
    fn load(&mut self, lane: usize, state: &[f64], steps: Steps, done: u64);

    fn step(&mut self, count: u64);

    fn read(&self, lane: usize, state: &mut [f64]);

    /// How many steps to take between looks at the clock.
    fn chunk(&self) -> u64;

    /// A single lane for work on the side. It is this one, if this has only one.
    fn aside(&mut self) -> &mut dyn Lanes;

    /// Takes one state through `count` steps, in the first lane.
    fn carry(&mut self, state: &mut [f64], steps: Steps, done: u64, count: u64) {
        self.load(0, state, steps, done);
        self.step(count);
        self.read(0, state);
    }
}

/// Advances open legs, one in each lane, until all are closed or `deadline` has passed.
pub(crate) fn drive(lanes: &mut impl Lanes, legs: &mut [&mut Leg], schedule: &Schedule, deadline: Instant) {
    let steps_of = |leg: &Leg| schedule.slices()[leg.slice];
    for (lane, leg) in legs.iter().enumerate() {
        lanes.load(lane, &leg.state, steps_of(leg), leg.steps);
    }
    // For each open leg: the steps that its lane has taken, and the step at which it next stops.
    let mut cursors: Vec<_> =
        legs.iter().map(|leg| Some((leg.steps, next_stop(leg, steps_of(leg))))).collect();
    while let Some(nearest) = cursors.iter().flatten().map(|(done, stop)| stop - done).min() {
        let count = nearest.min(lanes.chunk());
        lanes.step(count);
        let pausing = Instant::now() >= deadline;
        for (lane, (leg, cursor)) in legs.iter_mut().zip(&mut cursors).enumerate() {
            let Some((done, stop)) = cursor else { continue };
            *done += count;
            if pausing || done == stop {
                let steps = steps_of(leg);
                settle(lanes, lane, leg, steps, *done);
                *cursor = (leg.is_open() && !pausing).then(|| (leg.steps, next_stop(leg, steps)));
            }
        }
    }
}

fn next_stop(leg: &Leg, steps: Steps) -> u64 {
    leg.next_sample_time().map_or(steps.count, |time| steps.split_at(time).0)
}

/// Brings a leg up to date with its lane, which has taken `done` steps.
fn settle(lanes: &mut impl Lanes, lane: usize, leg: &mut Leg, steps: Steps, done: u64) {
    let mut state: State = std::iter::repeat_n(0.0, leg.state.len()).collect();
    lanes.read(lane, State::make_mut(&mut state));
    if !is_finite(&state) {
        leg.status = Status::Failed;
        return;
    }
    let time = steps.time(done as f64);
    let mut sampled = false;
    while let Some((_, rest)) = leg.next_sample_time().map(|at| steps.split_at(at)).filter(|at| at.0 == done)
    {
        // A short step of the same scheme reaches the sample, and leaves the solution's own steps alone.
        let start = leg.samples.len();
        leg.samples.reserve_exact(leg.sample_times.len() * state.len() - start);
        leg.samples.extend_from_slice(&state);
        lanes.aside().carry(&mut leg.samples[start..], Steps { start: time, size: rest, count: 1 }, 0, 1);
        sampled = true;
        if !is_finite(&leg.samples[start..]) {
            leg.samples.truncate(start);
            leg.status = Status::Failed;
            return;
        }
    }
    if sampled {
        lanes.load(lane, &state, steps, done);
    }
    (leg.state, leg.steps, leg.time) = (state, done, time);
    if done == steps.count {
        (leg.status, leg.time) = (Status::Finished, leg.span[1]);
    }
}
