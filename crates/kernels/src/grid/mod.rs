//! Grids: points go across SIMD lanes, with one fused kernel for each stage of the scheme.
//!
//! In a sweep each thread takes whole slices. A slice that is alone, as in the coarse sweep and the
//! serial solve, is shared among the threads in slabs.

mod barrier;
mod choice;
mod coefficients;
mod layout;
mod plan;
mod program;
mod sweep;
mod workspace;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use paratime_equations::System;
use paratime_propagator::Leg;
use rayon::prelude::*;

use self::plan::Plan;
use self::sweep::Sweeper;
use self::workspace::Workspace;
use crate::drive::{Lanes, drive};
use crate::{CompileError, Isa, Schedule, Tableau};

/// What every workspace of one stepper shares.
struct Compiled {
    plan: Plan,
    sweeper: Sweeper,
    coefficients: Vec<f64>,
    row_starts: Vec<usize>,
    variables: usize,
    stage_cycles: f64,
}

impl Compiled {
    fn step_cycles(&self) -> f64 {
        self.stage_cycles * self.plan.stages_per_step as f64
    }
}

pub(crate) struct GridStepper {
    compiled: Arc<Compiled>,
    /// Made when a thread first needs one.
    workspaces: Vec<Workspace>,
}

/// The doubles in one thread's working memory.
pub(crate) fn workspace_len(system: &System, tableau: &Tableau) -> usize {
    Plan::new(system, tableau).len()
}

impl GridStepper {
    pub(crate) fn new(system: &System, tableau: &Tableau, isa: Isa) -> Result<Self, CompileError> {
        let plan = Plan::new(system, tableau);
        let sweeper = Sweeper::compile(system, &plan, isa)?;
        let compiled = Arc::new(Compiled {
            coefficients: coefficients::precompute(system, &plan),
            row_starts: plan.layout.row_starts(),
            variables: system.variables().len(),
            stage_cycles: sweeper.stage_cycles(),
            plan,
            sweeper,
        });
        Ok(Self { workspaces: vec![Workspace::new(compiled.clone())], compiled })
    }

    pub(crate) fn one_lane(&mut self) -> &mut impl Lanes {
        self.workspaces[0].threads = rayon::current_num_threads();
        &mut self.workspaces[0]
    }

    pub(crate) fn advance(&mut self, legs: &mut [&mut Leg], schedule: &Schedule, deadline: Instant) {
        let threads = rayon::current_num_threads();
        let side_by_side = threads.min(legs.len());
        // A team loses some time at each stage, so it must bring clearly more threads to bear.
        if side_by_side == 1 || self.compiled.useful_threads().min(threads) >= 2 * side_by_side {
            return work_through(self.one_lane(), &Mutex::new(legs.iter_mut()), schedule, deadline);
        }
        let count = self.workspaces.len().max(side_by_side);
        self.workspaces.resize_with(count, || Workspace::new(self.compiled.clone()));
        let queue = Mutex::new(legs.iter_mut());
        self.workspaces[..side_by_side].par_iter_mut().for_each(|workspace| {
            workspace.threads = 1;
            work_through(workspace, &queue, schedule, deadline);
        });
    }
}

/// Takes legs from the queue in order, at least one, until the deadline.
fn work_through(
    lanes: &mut impl Lanes,
    queue: &Mutex<std::slice::IterMut<&mut Leg>>,
    schedule: &Schedule,
    deadline: Instant,
) {
    let next = || queue.lock().expect("a panic ends the solve").next();
    while let Some(leg) = next() {
        drive(lanes, std::slice::from_mut(leg), schedule, deadline);
        if Instant::now() >= deadline {
            break;
        }
    }
}
