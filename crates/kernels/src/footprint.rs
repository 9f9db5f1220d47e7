//! What a stepper will take, known without compiling it.

use paratime_equations::{Binary, Node, System, Unary};

use crate::Tableau;
use crate::backend::REACH;
use crate::grid::workspace_len;

/// The peak memory of compiling, for each operation.
const COMPILE_BYTES: usize = 250;

/// The size of a [`Stepper`](crate::Stepper).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// About how many machine operations one step takes at one point.
    pub operations: usize,
    /// Memory for compiling, and for what the threads share.
    pub shared_bytes: usize,
    /// Working memory for each thread.
    pub thread_bytes: usize,
}

impl Footprint {
    /// The footprint of `tableau` on `system`.
    pub fn of(system: &System, tableau: &Tableau) -> Self {
        let graph = system.graph();
        let of_node = |id| match graph[id] {
            Node::Unary(Unary::Neg | Unary::Abs | Unary::Sign | Unary::Floor | Unary::Sqrt, _) => 1,
            Node::Binary(Binary::Pow, ..) => 70,
            Node::Unary(..) | Node::Binary(Binary::Atan2, ..) => 30,
            _ => 1,
        };
        let slope: usize = graph.walk(system.derivatives(), |_| false).into_iter().map(of_node).sum();
        let updates = tableau.a.iter().map(|row| row.len()).sum::<usize>() + tableau.stages();
        let operations = slope * tableau.stages() + updates * system.variables().len();
        let compile_bytes = operations * COMPILE_BYTES;
        if system.grid().axes.is_empty() {
            // Values that wait in memory, a vector each.
            let thread_bytes = 64 * (slope + system.unknowns() * tableau.stages());
            return Self { operations, shared_bytes: compile_bytes, thread_bytes };
        }
        // The coefficients that threads copy are a part of a workspace.
        let thread_bytes = workspace_len(system, tableau) * size_of::<f64>();
        Self { operations, shared_bytes: compile_bytes + thread_bytes, thread_bytes }
    }

    /// Whether kernels can reach all of a thread's working memory.
    pub fn is_addressable(&self) -> bool {
        self.thread_bytes / size_of::<f64>() < REACH
    }
}
