//! The compiled [`Propagator`].

use std::time::Instant;

use paratime_equations::System;
use paratime_propagator::{Leg, Propagator, is_finite};

use crate::drive::Lanes;
use crate::grid::GridStepper;
use crate::ode::OdeStepper;
use crate::{CompileError, Isa, Schedule, Steps, Tableau};

/// A fixed-step scheme compiled for one system. It runs on the current rayon pool.
pub struct Stepper {
    engine: Engine,
    schedule: Schedule,
}

enum Engine {
    Ode(Box<OdeStepper>),
    Grid(GridStepper),
}

/// Where a solution stopped being finite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BlowUp {
    /// The index in the state of an unknown that went first.
    pub unknown: usize,
    /// The end of the step in which it went.
    pub time: f64,
}

impl Stepper {
    /// Compiles the kernels that batches of up to `most_legs` legs need.
    pub fn new(
        system: &System,
        tableau: &Tableau,
        schedule: Schedule,
        isa: Isa,
        most_legs: usize,
    ) -> Result<Self, CompileError> {
        let engine = if system.grid().axes.is_empty() {
            Engine::Ode(Box::new(OdeStepper::new(system, tableau, &schedule, isa, most_legs)?))
        } else {
            Engine::Grid(GridStepper::new(system, tableau, isa)?)
        };
        Ok(Self { engine, schedule })
    }

    /// The steps that it takes across each slice.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Takes `state` through all the `steps`, whatever the schedule says.
    pub fn carry(&mut self, state: &mut [f64], steps: Steps) {
        self.one_lane().carry(state, steps, 0, steps.count);
    }

    /// Finds the step at which a failed leg stopped being finite, by running it again.
    pub fn locate(&mut self, leg: &Leg) -> BlowUp {
        let steps = self.schedule.slices()[leg.slice];
        let (mut state, mut done, mut stride, mut growing) = (leg.state.to_vec(), leg.steps, 1, true);
        loop {
            let (mut trial, count) = (state.clone(), stride.min(steps.count - done));
            self.one_lane().carry(&mut trial, steps, done, count);
            let finite = is_finite(&trial);
            if count <= 1 && !finite || count == 0 {
                // With no step left, only the short step to a sample failed: name the largest unknown.
                let size = |&unknown: &usize| trial[unknown].abs().min(f64::INFINITY).to_bits();
                let unknown = (0..trial.len()).rev().max_by_key(size).unwrap_or(0);
                return BlowUp { unknown, time: steps.time((done + count) as f64) };
            }
            if finite {
                (state, done) = (trial, done + count);
            }
            growing &= finite;
            stride = if growing { 2 * count } else { count.div_ceil(2) };
        }
    }

    fn one_lane(&mut self) -> &mut dyn Lanes {
        match &mut self.engine {
            Engine::Ode(ode) => ode.one_lane(),
            Engine::Grid(grid) => grid.one_lane(),
        }
    }
}

impl Propagator for Stepper {
    fn advance(&mut self, legs: &mut [Leg], deadline: Instant) {
        let mut open: Vec<&mut Leg> = legs.iter_mut().filter(|leg| leg.is_open()).collect();
        match &mut self.engine {
            _ if open.is_empty() => {}
            Engine::Ode(ode) => ode.advance(&mut open, &self.schedule, deadline),
            Engine::Grid(grid) => grid.advance(&mut open, &self.schedule, deadline),
        }
    }

    fn concurrency(&self) -> usize {
        match &self.engine {
            Engine::Ode(ode) => ode.concurrency(),
            Engine::Grid(_) => rayon::current_num_threads(),
        }
    }
}
