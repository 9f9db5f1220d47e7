//! The value of one expression, or bounds on it, with no compiled code.

use rustc_hash::FxHashMap;

use crate::interval::{self, Interval};
use crate::{Graph, Leaf, Node, NodeId};

/// Evaluates one expression at many inputs, exactly as it is written. It gives the values that are
/// computed once, such as initial fields, and is the reference for compiled code.
#[derive(Debug, Clone)]
pub struct Evaluator {
    /// The expression's nodes, with operands renumbered as places in this list.
    nodes: Vec<Node>,
    values: Vec<f64>,
}

impl Evaluator {
    /// Prepares to evaluate `root`.
    pub fn new(graph: &Graph, root: NodeId) -> Self {
        let order = graph.walk(&[root], |_| false);
        let place: FxHashMap<_, _> = order.iter().zip(0..).map(|(&id, i)| (id, NodeId(i))).collect();
        let nodes: Vec<_> =
            order.iter().map(|&id| graph[id].map_operands(|operand| place[&operand])).collect();
        Self { values: vec![0.0; nodes.len()], nodes }
    }

    /// The expression that is just this input.
    pub fn of(leaf: Leaf) -> Self {
        Self { nodes: vec![Node::Leaf(leaf)], values: vec![0.0] }
    }

    /// How many operations one evaluation takes.
    pub fn operations(&self) -> usize {
        self.nodes.len()
    }

    /// The expression's value for the given inputs.
    pub fn evaluate(&mut self, input: impl Fn(Leaf) -> f64) -> f64 {
        for (i, &node) in self.nodes.iter().enumerate() {
            let value = |id: NodeId| self.values[id.0 as usize];
            self.values[i] = match node {
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Leaf(leaf) => input(leaf),
                Node::Unary(function, a) => function.apply(value(a)),
                Node::Binary(function, a, b) => function.apply(value(a), value(b)),
                Node::If(condition, a, b) => value(if value(condition) == 0.0 { b } else { a }),
            };
        }
        self.values[self.nodes.len() - 1]
    }

    /// Bounds on the expression, given those of its inputs.
    pub(crate) fn bounds(&self, input: impl Fn(Leaf) -> Interval, scratch: &mut Vec<Interval>) -> Interval {
        scratch.clear();
        for &node in &self.nodes {
            scratch.push(interval::bounds(node, &input, |id| scratch[id.0 as usize]));
        }
        scratch[self.nodes.len() - 1]
    }
}
