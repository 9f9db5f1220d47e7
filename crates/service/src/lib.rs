//! Paratime's job service.

mod problem;

pub use problem::{Problem, ProblemKind};
