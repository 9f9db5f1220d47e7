//! The memory in which one slice of a grid is stepped, by one thread or by all.
#![expect(unsafe_code, reason = "threads run kernels on slabs of one block of memory")]

use std::sync::{Arc, Mutex};

use super::Compiled;
use super::barrier::Barrier;
use super::choice::Choice;
use super::sweep::{Stint, Sweeper};
use crate::Steps;
use crate::backend::{Aligned, Shared};
use crate::drive::{CHUNK_CYCLES, Lanes};

/// Estimated cycles that a thread needs in each stage to outweigh the wait at its end.
const SLAB_CYCLES: f64 = 8_000.0;

/// Estimated cycles that a run of steps needs to outweigh waking the team.
const TEAM_CYCLES: f64 = 200_000.0;

/// A pause copies the whole state, so even the largest grid takes this many steps between two.
const FEWEST_STEPS: u64 = 8;

pub(super) struct Workspace {
    compiled: Arc<Compiled>,
    memory: Aligned,
    sweeper: Sweeper,
    /// The kernels of each thread of a team.
    crew: Vec<Mutex<Sweeper>>,
    /// How many threads may share the work.
    pub(super) threads: usize,
    choice: Choice,
    steps: Steps,
    loaded_at: u64,
    done: u64,
}

impl Workspace {
    pub(super) fn new(compiled: Arc<Compiled>) -> Self {
        // Padding that starts as NaN stays so, and never decays into slow subnormal numbers.
        let mut memory = Aligned::filled(compiled.plan.len(), f64::NAN);
        memory[compiled.plan.coefficient(0)..].copy_from_slice(&compiled.coefficients);
        Self {
            memory,
            sweeper: compiled.sweeper.clone(),
            compiled,
            crew: Vec::new(),
            threads: 1,
            choice: Choice::new(),
            steps: Steps { start: 0.0, size: 0.0, count: 0 },
            loaded_at: 0,
            done: 0,
        }
    }

    fn team_size(&self) -> usize {
        self.compiled.useful_threads().min(self.threads)
    }

    /// The place in the plan's cycle of the next stage.
    fn position(&self) -> usize {
        let plan = &self.compiled.plan;
        ((self.done - self.loaded_at) * plan.stages_per_step as u64 % plan.cycle.len() as u64) as usize
    }

    fn step_alone(&mut self, stint: &Stint) {
        // SAFETY: the memory is borrowed exclusively.
        unsafe { self.sweeper.run(Shared::new(&mut self.memory), stint, None) }
    }

    fn step_as_team(&mut self, stint: &Stint) {
        let layout = &self.compiled.plan.layout;
        let slabs = layout.slabs(self.team_size());
        if self.crew.len() != slabs.len() {
            self.crew =
                slabs.into_iter().map(|slab| self.sweeper.clone().for_planes(layout, slab).into()).collect();
        }
        let (memory, crew, barrier) =
            (Shared::new(&mut self.memory), &self.crew, Barrier::new(self.crew.len()));
        rayon::broadcast(|thread| {
            let Some(sweeper) = crew.get(thread.index()) else { return };
            let _membership = barrier.join();
            // SAFETY: there are no more slabs than threads, and each thread takes its own.
            unsafe { sweeper.lock().expect("a panic ends the solve").run(memory, stint, Some(&barrier)) }
        });
    }

    /// The place in memory of each row of the state in `buffer`.
    fn rows(compiled: &Compiled, buffer: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
        let Compiled { plan, row_starts, variables, .. } = compiled;
        let starts =
            (0..*variables).flat_map(move |v| row_starts.iter().map(move |row| plan.field(buffer, v) + row));
        starts.map(|start| start..start + plan.layout.row_len())
    }
}

impl Compiled {
    /// How many threads one slice can keep busy.
    pub(super) fn useful_threads(&self) -> usize {
        ((self.stage_cycles / SLAB_CYCLES) as usize).max(1)
    }
}

impl Lanes for Workspace {
    fn load(&mut self, _: usize, state: &[f64], steps: Steps, done: u64) {
        for (row, values) in
            Self::rows(&self.compiled, 0).zip(state.chunks_exact(self.compiled.plan.layout.row_len()))
        {
            self.memory[row].copy_from_slice(values);
        }
        self.sweeper.prepare(&mut self.memory, steps.size, steps.time(done as f64));
        (self.steps, self.loaded_at, self.done) = (steps, done, done);
    }

    fn step(&mut self, count: u64) {
        let stint =
            Stint { steps: self.steps, numbers: self.done..self.done + count, position: self.position() };
        let cycles = self.compiled.step_cycles() * count as f64;
        if self.team_size() > 1 && cycles > TEAM_CYCLES {
            let mut choice = self.choice;
            choice.time(count, |team| if team { self.step_as_team(&stint) } else { self.step_alone(&stint) });
            self.choice = choice;
        } else {
            self.step_alone(&stint);
        }
        self.done += count;
    }

    fn read(&self, _: usize, state: &mut [f64]) {
        let plan = &self.compiled.plan;
        let rows = Self::rows(&self.compiled, plan.cycle[self.position()].input());
        for (row, values) in rows.zip(state.chunks_exact_mut(plan.layout.row_len())) {
            values.copy_from_slice(&self.memory[row]);
        }
    }

    fn chunk(&self) -> u64 {
        let cycles = if self.team_size() > 1 { 25.0 * TEAM_CYCLES } else { CHUNK_CYCLES };
        ((cycles / self.compiled.step_cycles()) as u64).max(FEWEST_STEPS)
    }

    fn aside(&mut self) -> &mut dyn Lanes {
        self
    }
}
