//! Small systems: a slice in each SIMD lane, and the whole step fused in one loop.
//!
//! One step of a small system mostly waits for its own results, so a core takes several vectors of
//! slices through a step in the time of one slice.

mod batch;
mod program;

use std::time::Instant;

use paratime_equations::System;
use paratime_propagator::Leg;
use rayon::prelude::*;

use self::batch::Batch;
use self::program::step_program;
use crate::drive::{Lanes, drive};
use crate::ir::hoist;
use crate::{CompileError, Isa, Schedule, Tableau};

/// More vectors than this only spill.
const MOST_VECTORS: usize = 8;

/// Estimated cycles of work below which waking other threads does not pay.
const THREADED_CYCLES: f64 = 100_000.0;

pub(crate) struct OdeStepper {
    single: Batch,
    /// Batches of one vector, two vectors, and so on.
    wide: Vec<Batch>,
    width: usize,
    /// How many lanes a core steps in about the time of one.
    free_lanes: usize,
}

impl OdeStepper {
    pub(crate) fn new(
        system: &System,
        tableau: &Tableau,
        schedule: &Schedule,
        isa: Isa,
        most_legs: usize,
    ) -> Result<Self, CompileError> {
        let (width, unknowns) = (isa.width(), system.unknowns());
        let mut program = hoist(&step_program(system, tableau, false));
        let single = Batch::compile(isa, &program, unknowns, 1, 1)?;
        if most_legs > 1 && !schedule.is_even() {
            program = hoist(&step_program(system, tableau, true));
        }
        let cost = program.body.cost();
        let filling = cost.latency / cost.throughput;
        let free_lanes = (filling as usize).clamp(1, MOST_VECTORS) * width;
        // A core looks only so far ahead, so it takes about twice the vectors that would fill the waits.
        let full_vectors = ((2.0 * filling).ceil() as usize).clamp(1, MOST_VECTORS);
        let needed = if most_legs > 1 { most_legs.div_ceil(width).min(full_vectors) } else { 0 };
        let wide = (1..=needed).map(|vectors| Batch::compile(isa, &program, unknowns, vectors, width));
        Ok(Self { single, wide: wide.collect::<Result<_, _>>()?, width, free_lanes })
    }

    pub(crate) fn concurrency(&self) -> usize {
        self.free_lanes * rayon::current_num_threads()
    }

    pub(crate) fn one_lane(&mut self) -> &mut dyn Lanes {
        &mut self.single
    }

    pub(crate) fn advance(&mut self, legs: &mut [&mut Leg], schedule: &Schedule, deadline: Instant) {
        if legs.len() == 1 || self.wide.is_empty() {
            return legs.chunks_mut(1).for_each(|leg| drive(&mut self.single, leg, schedule, deadline));
        }
        let steps = legs.iter().map(|leg| schedule.slices()[leg.slice].count - leg.steps).max().unwrap_or(0);
        let vectors = legs.len().div_ceil(self.width);
        let cycles = self.wide[0].cost().throughput * vectors as f64 * steps as f64;
        let threads = if cycles < THREADED_CYCLES { 1 } else { rayon::current_num_threads().min(vectors) };

        // Equal batches, as many for each thread. Each gets an equal share of the time, so they stay
        // level, and the next call can form the same batches again.
        let rounds = vectors.div_ceil(self.wide.len() * threads);
        let share = deadline.saturating_duration_since(Instant::now()) / rounds as u32;
        let batches = deal(legs, vectors, (rounds * threads).min(vectors), self.width);
        let run = |legs: &mut [&mut Leg]| {
            let mut batch = self.wide[legs.len().div_ceil(self.width) - 1].clone();
            batch.take_detours_on(&self.single, legs);
            drive(&mut batch, legs, schedule, Instant::now() + share);
        };
        if threads == 1 { batches.into_iter().for_each(run) } else { batches.into_par_iter().for_each(run) }
    }
}

/// Splits `vectors` vectors of items into `parts` runs whose lengths differ by at most a vector.
fn deal<T>(mut items: &mut [T], vectors: usize, parts: usize, width: usize) -> Vec<&mut [T]> {
    let part = |part: usize| {
        let length = ((part + 1) * vectors / parts - part * vectors / parts) * width;
        items.split_off_mut(..length.min(items.len())).unwrap_or_default()
    };
    (0..parts).map(part).collect()
}
