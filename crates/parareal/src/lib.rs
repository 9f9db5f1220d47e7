//! The Parareal iteration and its learned corrections.
//!
//! There is one loop, [`solve`]. With `I` the last accepted boundary, an iteration runs the fine
//! solver F on a window of slices from `I`, accepts boundary `I + 1` as F's value, fits a model of F - G,
//! sweeps `U[i+1] = G(U[i]) + model(U[i])` in order, and moves `I` past every boundary that passes
//! the test. Methods differ only in the [`Correction`], and back ends only in the
//! [`Propagator`](paratime_propagator::Propagator). A serial solve is the same loop with no G, one
//! slice at a time.

mod band;
mod checkpoint;
mod correct;
mod drift;
mod model;
mod observer;
mod probes;
mod problem;
mod solver;
mod training;
mod vector;
mod yardstick;

pub use band::sample_paths;
pub use checkpoint::{Checkpoint, Iteration, Tally, sweeps_left};
pub use drift::MEANINGLESS;
pub use model::Correction;
pub use observer::{Observer, Progress};
pub use problem::{Problem, Settings, Stop};
pub use solver::{Error, Solution, Solvers, solve};
pub use yardstick::{Yardstick, has_revival, largest_difference};
