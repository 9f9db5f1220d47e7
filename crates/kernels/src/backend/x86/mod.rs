//! The x86-64 back end: `emit` walks the body, `registers` decides where values live, and
//! `assembler` encodes the instructions for the width in use.

mod assembler;
mod emit;
mod registers;

use memmap2::{Mmap, MmapMut};

use super::{Code, Shape};
use crate::CompileError;
use crate::ir::Program;

/// One convention on every operating system. In it no vector register needs saving.
type Entry = unsafe extern "sysv64" fn(data: *mut f64, frame: *mut f64, passes: usize);

pub(super) struct Function {
    code: Mmap,
    spill_slots: usize,
}

pub(super) fn compile(body: &Program, shape: Shape, uniform_slots: usize) -> Result<Function, CompileError> {
    let (bytes, spill_slots) = emit::function(body, shape, uniform_slots);
    let map = || {
        let mut memory = MmapMut::map_anon(bytes.len())?;
        memory.copy_from_slice(&bytes);
        memory.make_exec()
    };
    Ok(Function { code: map().map_err(CompileError::Memory)?, spill_slots })
}

impl Code for Function {
    fn scratch_slots(&self) -> usize {
        self.spill_slots
    }

    unsafe fn run(&self, data: *mut f64, frame: *mut f64, passes: usize) {
        // SAFETY: the mapping holds a whole function of this signature, for an instruction set that
        // the processor has, and it touches only what the caller vouches for.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.code.as_ptr())(data, frame, passes) }
    }
}
