//! Shares a fine sweep among processes.
//!
//! Rank 0 runs the one Parareal loop. It has a [`Crew`], whose [`Fleet`] is a `Propagator` like any other. Each other
//! rank is a [`Hand`], with a solver of its own. A leg is sent once and stays with its rank, which reports at the end of
//! its share, and before that only now and then, for progress and checkpoints.
//!
//! They speak over a [`Link`], which is a pair of channels. Only the module `world`, behind the feature `mpi`, knows
//! MPI. It also ends the process if a rank is lost, so nothing else here can fail midway.

mod crew;
mod fleet;
mod hand;
mod link;
mod message;
#[cfg(test)]
mod tests;
#[cfg(feature = "mpi")]
pub mod world;

pub use crew::{Crew, Stranger};
pub use fleet::Fleet;
pub use hand::Hand;
pub use link::Link;
