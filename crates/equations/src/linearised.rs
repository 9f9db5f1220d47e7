//! A system with its Jacobian, for implicit schemes.
//!
//! A PDE is first written out point by point. Its Jacobian then comes from the same differentiation as
//! an ODE's, boundaries and all.

use crate::derivative::TIME;
use crate::lines::Lines;
use crate::{MAX_OPERATIONS, NodeId, System};

/// An ODE system in every unknown, with those of its partial derivatives that are not plainly zero.
#[derive(Debug)]
pub struct Linearised {
    /// The system. It has no grid: each of its variables is one unknown.
    pub system: System,
    /// The row, the column and the value of each entry, in order of rows and then columns.
    pub jacobian: Vec<(usize, usize, NodeId)>,
    /// The row and the value of each derivative by the time.
    pub drifts: Vec<(usize, NodeId)>,
}

impl System {
    /// The system with its Jacobian, which is found once. `None` if that takes more than a few times [`MAX_OPERATIONS`].
    pub fn linearised(&self) -> Option<&Linearised> {
        self.linearised.get_or_init(|| self.linearise().map(Box::new)).as_deref()
    }

    fn linearise(&self) -> Option<Linearised> {
        let (mut lines, mut derivatives) = (Lines::new(self), Vec::new());
        if self.grid().axes.is_empty() {
            (lines.graph, derivatives) = (self.graph().clone(), self.derivatives().to_vec());
        }
        for unknown in derivatives.len()..self.unknowns() {
            derivatives.push(lines.derivative(unknown));
            if lines.graph.len() > 2 * MAX_OPERATIONS {
                return None;
            }
        }
        let (mut jacobian, mut drifts) = (Vec::new(), Vec::new());
        for (row, mut gradient) in lines.graph.gradients(&derivatives)?.into_iter().enumerate() {
            drifts.extend(gradient.remove(&TIME).map(|drift| (row, drift)));
            jacobian.extend(gradient.into_iter().map(|(column, entry)| (row, column, entry)));
        }
        Some(Linearised { jacobian, drifts, system: System::of_unknowns(lines.graph, derivatives) })
    }
}
