//! Compiles equations and Runge-Kutta schemes to SIMD machine code.
//!
//! A [`System`](paratime_equations::System) and a [`Tableau`] are lowered together to one
//! straight-line IR, which a back end turns into a loop for an [`Isa`]. The order of operations is
//! fixed before a back end sees it, so every instruction set, lane and thread count gives the same
//! bits. A [`Stepper`] runs the loops, and knows nothing of Parareal.

mod backend;
mod drive;
mod footprint;
mod grid;
mod ir;
mod ode;
mod schedule;
mod scheme;
mod stability;
mod stage;
mod stepper;

pub use backend::Isa;
pub use footprint::Footprint;
pub use schedule::{Schedule, Steps};
pub use scheme::Tableau;
pub use stability::Effort;
pub use stepper::{BlowUp, Stepper};

/// Why a kernel could not be made.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The processor lacks the instruction set.
    #[error("this processor does not run {0} code")]
    Unsupported(Isa),
    /// The data is beyond the reach of a kernel's 32-bit offsets.
    #[error("one slice needs more than 2 GiB of working memory")]
    TooLarge,
    /// The operating system gave no executable memory.
    #[error("no executable memory: {0}")]
    Memory(std::io::Error),
    /// Cranelift failed.
    #[error("the portable back end failed: {0}")]
    Backend(String),
}
