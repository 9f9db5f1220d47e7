//! Runs a program one operation at a time.

use super::{Code, Shape};
use crate::ir::{Op, Program};

/// One pass over one lane. `values` has room for every operation's result.
pub(super) fn pass(
    program: &Program,
    values: &mut [f64],
    uniform: impl Fn(usize) -> f64,
    load: impl Fn(isize) -> f64,
    mut store: impl FnMut(isize, f64),
) {
    for (index, op) in program.ops.iter().enumerate() {
        values[index] = match *op {
            Op::Constant(bits) => f64::from_bits(bits),
            Op::Uniform(slot) => uniform(slot as usize),
            Op::Load(offset) => load(offset),
            Op::Apply(operator, arguments) => {
                operator.apply(arguments.map(|argument| values[argument.index()]))
            }
            Op::Store(offset, value) => {
                store(offset, values[value.index()]);
                continue;
            }
        };
    }
}

/// The back end of [`super::Isa::Interpreter`], whose width is 1.
pub(super) struct Interpreter {
    pub(super) body: Program,
    pub(super) shape: Shape,
    pub(super) slots: usize,
}

impl Code for Interpreter {
    fn scratch_slots(&self) -> usize {
        self.body.ops.len()
    }

    unsafe fn run(&self, data: *mut f64, frame: *mut f64, passes: usize) {
        // SAFETY: the caller provides a frame of this size.
        let frame = unsafe { std::slice::from_raw_parts_mut(frame, self.slots + self.scratch_slots()) };
        let (uniforms, values) = frame.split_at_mut(self.slots);
        for origin in (0..passes).map(|pass| data.wrapping_add(pass * self.shape.stride)) {
            // SAFETY: the caller vouches for every lane that the body touches.
            let load = |offset| unsafe { origin.offset(offset).read() };
            // SAFETY: as for the loads.
            let store = |offset, value| unsafe { origin.offset(offset).write(value) };
            pass(&self.body, values, |slot| uniforms[slot], load, store);
        }
    }
}
