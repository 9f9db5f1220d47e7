//! Takes legs through their steps, samples and pauses, whatever steps them.

use std::sync::Mutex;
use std::time::Instant;

use paratime_propagator::{Leg, State, Status, is_finite};
use rayon::prelude::*;

use crate::Schedule;
use crate::lanes::{Cursor, Lanes};

/// What all the legs of one stepper follow.
pub(crate) struct Course {
    pub(crate) schedule: Schedule,
    /// The earlier slopes that the scheme keeps.
    pub(crate) history: usize,
    pub(crate) key: u64,
}

impl Course {
    pub(crate) fn cursor(&self, leg: &Leg) -> Cursor {
        Cursor { steps: self.schedule.slices()[leg.slice], done: leg.steps, key: self.key }
    }
}

/// The values that a leg goes on from.
pub(crate) fn values_of(leg: &Leg) -> &[f64] {
    if leg.memory.is_empty() { &leg.state } else { &leg.memory }
}

/// Advances open legs, one in each lane, until all are closed or `deadline` has passed. It never
/// pauses inside a start-up, so a leg is either fresh or past that.
pub(crate) fn drive(lanes: &mut dyn Lanes, legs: &mut [&mut Leg], course: &Course, deadline: Instant) {
    // For each open leg: where its lane is, and the step at which it next stops.
    let next_stop = |leg: &Leg| {
        let at = course.cursor(leg);
        Some((at, leg.next_sample_time().map_or(at.steps.count, |time| at.steps.split_at(time).0)))
    };
    let mut stops: Vec<_> = legs.iter().map(|leg| next_stop(leg)).collect();
    legs.iter().enumerate().for_each(|(lane, leg)| lanes.load(lane, values_of(leg), course.cursor(leg)));
    let mut taken = 0;
    while let Some(nearest) = stops.iter().flatten().map(|(at, stop)| stop - at.done).min() {
        let count = nearest.min(lanes.chunk());
        lanes.step(count);
        taken += count;
        let pausing = taken >= course.history as u64 && Instant::now() >= deadline;
        for (lane, (leg, next)) in legs.iter_mut().zip(&mut stops).enumerate() {
            let Some((at, stop)) = next else { continue };
            at.done += count;
            if pausing || at.done == *stop {
                settle(lanes, lane, leg, *at, course.history);
                *next = next_stop(leg).filter(|_| leg.is_open() && !pausing);
            }
        }
    }
}

/// Has each of `workers`, which have one lane each, take legs in order until the deadline. Each takes
/// at least one.
pub(crate) fn drive_in_turn(
    workers: &mut [Box<dyn Lanes>],
    legs: &mut [&mut Leg],
    course: &Course,
    deadline: Instant,
) {
    let queue = Mutex::new(legs.iter_mut());
    let next = || queue.lock().expect("a panic ends the solve").next();
    workers.par_iter_mut().for_each(|lanes| {
        while let Some(leg) = next() {
            drive(lanes.as_mut(), std::slice::from_mut(leg), course, deadline);
            if Instant::now() >= deadline {
                break;
            }
        }
    });
}

/// Brings a leg up to date with its lane.
fn settle(lanes: &mut dyn Lanes, lane: usize, leg: &mut Leg, at: Cursor, history: usize) {
    let mut state: State = std::iter::repeat_n(0.0, leg.state.len()).collect();
    lanes.read(lane, State::make_mut(&mut state));
    if !is_finite(&state) {
        leg.status = Status::Failed;
        return;
    }
    (leg.state, leg.steps, leg.time) = (state, at.done, at.time());
    if history > 0 {
        leg.memory.resize((1 + history) * leg.state.len(), 0.0);
        lanes.read(lane, &mut leg.memory);
    }

    let sampled = leg.samples.len();
    while let Some((_, rest)) =
        leg.next_sample_time().map(|t| at.steps.split_at(t)).filter(|t| t.0 == at.done)
    {
        // A short step reaches the sample, and leaves the solution's own steps alone.
        let start = leg.samples.len();
        leg.samples.reserve_exact(leg.sample_times.len() * leg.state.len() - start);
        leg.samples.extend_from_slice(&leg.state);
        lanes.aside().carry(&mut leg.samples[start..], at.aside(rest), 1);
        if !is_finite(&leg.samples[start..]) {
            leg.samples.truncate(start);
            leg.status = Status::Failed;
            return;
        }
    }
    if at.done == at.steps.count {
        (leg.status, leg.time, leg.memory) = (Status::Finished, leg.span[1], Vec::new());
    } else if leg.samples.len() > sampled {
        lanes.load(lane, values_of(leg), at);
    }
}
