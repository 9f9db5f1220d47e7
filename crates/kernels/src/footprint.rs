//! What a stepper will take, known without compiling it.

use paratime_equations::{Binary, Linearised, Node, System, Unary};

use crate::backend::REACH;
use crate::grid::workspace_len;
use crate::{Recipe, Scheme, Tableau};

/// The peak memory of compiling, for each operation.
const COMPILE_BYTES: usize = 250;

/// The size of a [`Stepper`](crate::Stepper).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// About how many machine operations one step takes at one point.
    pub operations: usize,
    /// Memory for compiling, and for what the threads share.
    pub shared_bytes: usize,
    /// Working memory for each thread's kernels.
    pub thread_bytes: usize,
    /// Memory for each thread's factors of an implicit scheme's matrix.
    pub factor_bytes: usize,
}

impl Footprint {
    /// The footprint of `recipe` on `system`; `None` if an implicit scheme's Jacobian is too large.
    pub fn of(system: &System, recipe: Recipe) -> Option<Self> {
        let Scheme::Moulton(_) = recipe.scheme else { return Some(Self::explicit(system, recipe)) };
        let Linearised { system: unrolled, jacobian, .. } = system.linearised()?;
        // The factors fill in with the unknowns in a cross-section. Without a grid, a cube's is assumed.
        let size = system.unknowns() as f64;
        let longest_axis = system.grid().shape().into_iter().max();
        let section = size / longest_axis.map_or(size.cbrt(), |points| points as f64);
        let filled = (size * size).min(jacobian.len() as f64 * 2.0 * section);
        Some(Self { factor_bytes: 16 * filled as usize, ..Self::explicit(&unrolled, Tableau::RK4.into()) })
    }

    fn explicit(system: &System, recipe: Recipe) -> Self {
        let graph = system.graph();
        let stages = if let Scheme::RungeKutta(tableau) = recipe.scheme { tableau.stages() } else { 5 };
        let of_node = |id| match graph[id] {
            Node::Unary(Unary::Neg | Unary::Abs | Unary::Sign | Unary::Floor | Unary::Sqrt, _) => 1,
            Node::Binary(Binary::Pow, ..) => 70,
            Node::Unary(..) | Node::Binary(Binary::Atan2, ..) => 30,
            _ => 1,
        };
        let slope: usize = graph.walk(system.derivatives(), |_| false).into_iter().map(of_node).sum();
        let updates = stages * (stages + 1) / 2 + recipe.noise.map_or(0, |_| 100);
        let operations = slope * stages + updates * system.variables().len();
        let compile_bytes = operations * COMPILE_BYTES;
        if system.grid().axes.is_empty() {
            // Values that wait in memory, a vector each.
            let thread_bytes = 64 * (slope + system.unknowns() * stages);
            return Self { operations, shared_bytes: compile_bytes, thread_bytes, factor_bytes: 0 };
        }
        // The coefficients that threads copy are a part of a workspace.
        let thread_bytes = workspace_len(system, recipe) * size_of::<f64>();
        Self { operations, shared_bytes: compile_bytes + thread_bytes, thread_bytes, factor_bytes: 0 }
    }

    /// Whether kernels can reach all of a thread's working memory.
    pub fn is_addressable(&self) -> bool {
        self.thread_bytes / size_of::<f64>() < REACH
    }
}
