//! What a stepper will take, known without compiling it.

use paratime_equations::System;

use crate::adaptive::{Pair, vectors};
use crate::backend::REACH;
use crate::grid::{step_workspace_len, workspace_len};
use crate::imex::KEPT_FACTORS;
use crate::stage::Step;
use crate::{AdaptiveScheme, Costs, Recipe, Scheme, Tableau};

/// The peak memory of compiling, for each operation.
const COMPILE_BYTES: usize = 250;

/// The peak memory of factorising, for each entry of the factors.
const FILL_BYTES: f64 = 32.0;

/// The size of a [`Stepper`](crate::Stepper) or an [`Adaptive`](crate::Adaptive) solver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// About how many machine operations one step takes at one point.
    pub operations: usize,
    /// Memory for compiling, and for what the threads share.
    pub shared_bytes: usize,
    /// Working memory for each thread's kernels.
    pub thread_bytes: usize,
    /// Memory for each thread's vectors and factors, which kernels need not reach.
    pub other_bytes: usize,
}

impl Footprint {
    /// The footprint of `recipe` on `system`; `None` if an implicit scheme's Jacobian is too large.
    pub fn of(system: &System, recipe: Recipe) -> Option<Self> {
        let costs = Costs::of(system);
        Some(match recipe.scheme {
            Scheme::Moulton(_) => {
                Self::explicit(system, costs, Tableau::RK4.into()).with_jacobian(counted(system, costs)?)
            }
            Scheme::Imex(order) => {
                let factors = (KEPT_FACTORS * order as usize) * (FILL_BYTES * costs.fill()) as usize;
                Self { other_bytes: factors, ..Self::explicit(system, costs, Tableau::EULER.into()) }
            }
            _ => Self::explicit(system, costs, recipe),
        })
    }

    /// The same for an adaptive scheme.
    pub fn of_adaptive(system: &System, scheme: AdaptiveScheme) -> Option<Self> {
        let (costs, other_bytes) =
            (Costs::of(system), vectors(system) * system.unknowns() * size_of::<f64>());
        let mut explicit = Self { other_bytes, ..Self::explicit(system, costs, Tableau::EULER.into()) };
        if !system.grid().axes.is_empty() && scheme != AdaptiveScheme::Rodas5p {
            explicit.operations *= 1 + Pair::DOP853.last;
            explicit.shared_bytes += explicit.operations * COMPILE_BYTES;
            explicit.thread_bytes +=
                step_workspace_len(system, Step::embedded(&Pair::DOP853)) * size_of::<f64>();
        }
        Some(match scheme {
            AdaptiveScheme::Rodas5p => explicit.with_jacobian(counted(system, costs)?),
            AdaptiveScheme::Switching if costs.can_factorise() => explicit.with_jacobian(costs),
            _ => explicit,
        })
    }

    fn explicit(system: &System, costs: Costs, recipe: Recipe) -> Self {
        let stages = if let Scheme::RungeKutta(tableau) = recipe.scheme { tableau.stages() } else { 5 };
        let updates = stages * (stages + 1) / 2 + recipe.noise.map_or(0, |_| 100);
        let operations = costs.operations * stages + updates * system.variables().len();
        let compile_bytes = operations * COMPILE_BYTES;
        if system.grid().axes.is_empty() {
            // Values that wait in memory, a vector each.
            let thread_bytes = 64 * (costs.operations + system.unknowns() * stages);
            return Self { operations, shared_bytes: compile_bytes, thread_bytes, other_bytes: 0 };
        }
        // The coefficients that threads copy are a part of a workspace.
        let thread_bytes = workspace_len(system, recipe) * size_of::<f64>();
        Self { operations, shared_bytes: compile_bytes + thread_bytes, thread_bytes, other_bytes: 0 }
    }

    fn with_jacobian(self, costs: Costs) -> Self {
        Self {
            shared_bytes: self.shared_bytes + costs.jacobian_operations() as usize * COMPILE_BYTES,
            other_bytes: self.other_bytes + (FILL_BYTES * costs.fill()) as usize,
            ..self
        }
    }

    /// Whether kernels can reach all of a thread's working memory.
    pub fn is_addressable(&self) -> bool {
        self.thread_bytes / size_of::<f64>() < REACH
    }
}

/// The costs with the Jacobian's true size; `None` if it is too large.
fn counted(system: &System, costs: Costs) -> Option<Costs> {
    system.linearised().map(|linearised| costs.with_entries(linearised.jacobian.len()))
}
