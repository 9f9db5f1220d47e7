//! An expression with the orders of the derivatives that it takes.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{Leaf, NodeId};

/// A variable or a fixed field, by its index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Field {
    Variable(usize),
    Fixed(usize),
}

impl Field {
    pub(crate) fn at(self, offset: [i8; 3]) -> Leaf {
        match self {
            Self::Variable(index) => Leaf::Variable(index, offset),
            Self::Fixed(index) => Leaf::Fixed(index, offset),
        }
    }
}

/// The highest derivative along each axis of each field in an expression. Boundary conditions are
/// counted by this, and not by the stencil's width: `dx(dx(u))` is as wide as `dxxxx(u)`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Orders(pub(crate) BTreeMap<Field, [u8; 3]>);

impl Orders {
    pub(crate) fn include(&mut self, other: &Self) {
        for (&field, orders) in &other.0 {
            let own = self.0.entry(field).or_default();
            *own = std::array::from_fn(|axis| own[axis].max(orders[axis]));
        }
    }

    pub(crate) fn raise(&mut self, axes: Range<usize>, by: u8) {
        for order in self.0.values_mut().flat_map(|orders| &mut orders[axes.clone()]) {
            // The limit on a stencil's reach does not bound the order of a field that has been folded away.
            *order = order.saturating_add(by);
        }
    }
}

/// A resolved expression.
#[derive(Debug, Clone)]
pub(crate) struct Term {
    pub(crate) node: NodeId,
    pub(crate) orders: Orders,
}

impl From<NodeId> for Term {
    fn from(node: NodeId) -> Self {
        Self { node, orders: Orders::default() }
    }
}
