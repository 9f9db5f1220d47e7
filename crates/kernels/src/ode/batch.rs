//! The lanes of one compiled step, with their data.

use paratime_propagator::Leg;

use super::program::row;
use crate::backend::{Aligned, Kernel, Shape};
use crate::drive::{CHUNK_CYCLES, Lanes};
use crate::ir::{Cost, Hoisted};
use crate::{CompileError, Isa, Steps};

#[derive(Clone)]
pub(super) struct Batch {
    kernel: Kernel,
    lanes: usize,
    /// Rows of one value for each lane.
    data: Aligned,
    /// A batch of one lane, for detours.
    aside: Option<Box<Batch>>,
}

impl Batch {
    pub(super) fn compile(
        isa: Isa,
        program: &Hoisted,
        unknowns: usize,
        vectors: usize,
        width: usize,
    ) -> Result<Self, CompileError> {
        let body = program.body.interleave(vectors, width);
        let program = Hoisted { body, setup: program.setup.clone(), slots: program.slots };
        let lanes = vectors * width;
        Ok(Self {
            kernel: Kernel::from_hoisted(isa, program, Shape { width, stride: 0 })?,
            lanes,
            // An idle lane holds NaN, which is never slow, as a subnormal number can be.
            data: Aligned::filled((row::FIRST_UNKNOWN + unknowns) * lanes, f64::NAN),
            aside: None,
        })
    }

    pub(super) fn cost(&self) -> Cost {
        self.kernel.cost()
    }

    /// Equips a wide batch to reach the samples of `legs`.
    pub(super) fn take_detours_on(&mut self, single: &Self, legs: &[&mut Leg]) {
        if legs.iter().any(|leg| leg.next_sample_time().is_some()) {
            self.aside = Some(Box::new(single.clone()));
        }
    }
}

impl Lanes for Batch {
    fn load(&mut self, lane: usize, state: &[f64], steps: Steps, done: u64) {
        let mut header = [0.0; row::FIRST_UNKNOWN];
        header[row::STEPS_DONE] = done as f64;
        header[row::START_TIME] = steps.start;
        header[row::STEP_SIZE] = steps.size;
        let cells = self.data[lane..].iter_mut().step_by(self.lanes);
        cells.zip(header.iter().chain(state)).for_each(|(cell, &value)| *cell = value);
        self.kernel.bind(&[steps.size]);
    }

    fn step(&mut self, count: u64) {
        self.kernel.run(&mut self.data, 0, count as usize);
    }

    fn read(&self, lane: usize, state: &mut [f64]) {
        let cells = self.data[row::FIRST_UNKNOWN * self.lanes + lane..].iter().step_by(self.lanes);
        state.iter_mut().zip(cells).for_each(|(value, &cell)| *value = cell);
    }

    fn chunk(&self) -> u64 {
        let Cost { latency, throughput } = self.cost();
        (CHUNK_CYCLES / latency.max(throughput).max(1.0)).ceil() as u64
    }

    fn aside(&mut self) -> &mut dyn Lanes {
        if self.lanes == 1 {
            self
        } else {
            self.aside.as_deref_mut().expect("a batch with samples is equipped")
        }
    }
}
