//! Turns a [`Program`] into something that runs, and checks every run against its memory.
#![expect(unsafe_code, reason = "calls generated machine code")]

mod cranelift;
mod interpreter;
mod isa;
mod memory;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;
use std::sync::Arc;

pub use isa::Isa;
pub(crate) use memory::{Aligned, Shared};

use crate::CompileError;
use crate::ir::{Cost, Hoisted, Op, Program, Value, hoist};

/// How many doubles a kernel can address, with displacements of 32 bits.
pub(crate) const REACH: usize = 1 << 28;

/// The loop that a back end wraps around a body.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shape {
    /// Lanes in a vector: 1, or the full width of the instruction set.
    pub(crate) width: usize,
    /// How far the data pointer moves after each pass. At 0 the body is iterated in place.
    pub(crate) stride: usize,
}

/// A compiled loop.
trait Code: Send + Sync {
    /// Vectors of frame memory that it needs after the uniforms.
    fn scratch_slots(&self) -> usize;

    /// Runs `passes` passes, at least one.
    ///
    /// # Safety
    /// `frame` must hold the uniforms, each filling a vector, and then the scratch slots. Every lane
    /// that the passes load or store must be in bounds, and not be raced by another thread.
    unsafe fn run(&self, data: *mut f64, frame: *mut f64, passes: usize);
}

/// A program that is ready to run. Clones share the code, and each has a frame of its own.
#[derive(Clone)]
pub(crate) struct Kernel {
    compiled: Arc<Compiled>,
    frame: Aligned,
    /// The uniforms that the frame was last filled for.
    uniforms: Vec<f64>,
    setup_values: Vec<f64>,
}

struct Compiled {
    setup: Program,
    /// Which of the caller's uniforms the setup reads.
    inputs: Vec<usize>,
    code: Box<dyn Code>,
    shape: Shape,
    /// The lanes that one pass touches, from the data pointer.
    footprint: Range<isize>,
    cost: Cost,
}

impl Kernel {
    pub(crate) fn compile(isa: Isa, program: &Program, shape: Shape) -> Result<Self, CompileError> {
        Self::from_hoisted(isa, hoist(program), shape)
    }

    pub(crate) fn from_hoisted(isa: Isa, hoisted: Hoisted, shape: Shape) -> Result<Self, CompileError> {
        let Hoisted { setup, body, slots } = hoisted;
        if !isa.is_supported() {
            return Err(CompileError::Unsupported(isa));
        }
        let footprint =
            body.offsets().min().unwrap_or(0)..body.offsets().max().unwrap_or(0) + shape.width as isize;
        if footprint.start.unsigned_abs().max(footprint.end.unsigned_abs()) >= REACH {
            return Err(CompileError::TooLarge);
        }
        let cost = body.cost();
        let code: Box<dyn Code> = match isa {
            Isa::Interpreter => Box::new(interpreter::Interpreter { body, shape, slots }),
            Isa::Portable => Box::new(cranelift::compile(&body, shape)?),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 | Isa::Avx2 | Isa::Scalar => Box::new(x86::compile(&body, shape, slots)?),
            #[cfg(not(target_arch = "x86_64"))]
            Isa::Avx512 | Isa::Avx2 | Isa::Scalar => return Err(CompileError::Unsupported(isa)),
        };
        let input = |op: &Op| if let Op::Uniform(index) = *op { Some(index as usize) } else { None };
        let inputs = setup.ops.iter().filter_map(input).collect();
        Ok(Self {
            frame: Aligned::filled((slots + code.scratch_slots()) * shape.width, 0.0),
            uniforms: Vec::new(),
            setup_values: vec![0.0; setup.ops.len()],
            compiled: Arc::new(Compiled { setup, inputs, code, shape, footprint, cost }),
        })
    }

    /// The estimated cost of one pass.
    pub(crate) fn cost(&self) -> Cost {
        self.compiled.cost
    }

    /// Sets the uniforms. It costs next to nothing if none that the program reads has changed.
    #[inline]
    pub(crate) fn bind(&mut self, uniforms: &[f64]) {
        let same = |&input: &usize| self.uniforms[input].to_bits() == uniforms[input].to_bits();
        if self.uniforms.is_empty() || !self.compiled.inputs.iter().all(same) {
            self.fill_frame(uniforms);
        }
    }

    fn fill_frame(&mut self, uniforms: &[f64]) {
        uniforms.clone_into(&mut self.uniforms);
        let width = self.compiled.shape.width;
        let store = |slot: isize, value| self.frame[slot as usize * width..][..width].fill(value);
        let load = |_| unreachable!("a setup loads nothing");
        interpreter::pass(&self.compiled.setup, &mut self.setup_values, |index| uniforms[index], load, store);
    }

    /// Runs `passes` passes with the data pointer starting at `origin`.
    pub(crate) fn run(&mut self, data: &mut [f64], origin: usize, passes: usize) {
        // SAFETY: the borrow is exclusive, so no other thread touches the data.
        unsafe { self.run_shared(Shared::new(data), origin, passes) }
    }

    /// As [`Self::run`], on data that several threads work on.
    ///
    /// # Safety
    /// No other thread may store what these passes touch, or touch what they store.
    #[inline]
    pub(crate) unsafe fn run_shared(&mut self, data: Shared, origin: usize, passes: usize) {
        let Some(moves) = passes.checked_sub(1) else { return };
        let Compiled { code, shape, footprint, .. } = &*self.compiled;
        let last_origin = origin.saturating_add(moves.saturating_mul(shape.stride));
        assert!(
            origin.checked_add_signed(footprint.start).is_some()
                && last_origin.saturating_add_signed(footprint.end) <= data.len()
                && last_origin < data.len(),
            "a kernel would reach outside its data"
        );
        // SAFETY: the bounds were just checked, the frame was sized for this code, and the caller
        // rules out races.
        unsafe { code.run(data.pointer().add(origin), self.frame.as_mut_ptr(), passes) }
    }
}

/// The offsets that a loop in place both loads and stores, with the value loaded and the value
/// stored. A back end may keep these in registers from pass to pass.
fn carried(body: &Program, shape: Shape) -> Vec<Carried> {
    if shape.stride != 0 {
        return Vec::new();
    }
    let mut loads = rustc_hash::FxHashMap::default();
    let carried = body.values().filter_map(|(value, op)| match op {
        Op::Load(offset) => loads.insert(offset, value).and(None),
        Op::Store(offset, next) => loads.get(&offset).map(|&current| Carried { offset, current, next }),
        _ => None,
    });
    carried.collect()
}

#[derive(Debug, Clone, Copy)]
struct Carried {
    offset: isize,
    current: Value,
    next: Value,
}
