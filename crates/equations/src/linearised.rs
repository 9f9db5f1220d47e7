//! A system with its Jacobian, for implicit schemes.
//!
//! A PDE is first written out point by point, with the formula of each ghost in its place. Its
//! Jacobian then comes from the same differentiation as an ODE's, boundaries and all.

use rustc_hash::FxHashMap;

use crate::builtin::Field;
use crate::{GhostRule, Graph, Leaf, MAX_OPERATIONS, Node, NodeId, System};

/// An ODE system in every unknown, with the entries of its Jacobian that are not plainly zero.
#[derive(Debug)]
pub struct Linearised {
    /// The system. It has no grid: each of its variables is one unknown.
    pub system: System,
    /// The row, the column and the value of each entry, in order of rows and then columns.
    pub jacobian: Vec<(usize, usize, NodeId)>,
    /// The unknowns that a boundary condition holds, with their values. Their derivatives are zero.
    pub held: Vec<(usize, NodeId)>,
}

impl System {
    /// `None` if that takes more than a few times [`MAX_OPERATIONS`].
    pub fn linearised(&self) -> Option<Linearised> {
        let mut lines = Lines { system: self, graph: Graph::default(), values: FxHashMap::default() };
        let (grid, mut derivatives, mut held) = (self.grid(), Vec::new(), Vec::new());
        if grid.axes.is_empty() {
            (lines.graph, derivatives) = (self.graph().clone(), self.derivatives().to_vec());
        }
        for unknown in derivatives.len()..self.unknowns() {
            let (variable, point) =
                (unknown / grid.points(), grid.indices(unknown % grid.points()).map(usize::cast_signed));
            derivatives.push(if lines.rule_for(Field::Variable(variable), point).is_some() {
                held.push((unknown, lines.value(Field::Variable(variable), point)));
                lines.graph.constant(0.0)
            } else {
                lines.at(self.derivatives()[variable], point)
            });
            if lines.graph.len() > 2 * MAX_OPERATIONS {
                return None;
            }
        }
        let rows = lines.graph.gradients(&derivatives)?.into_iter().enumerate();
        let jacobian = rows.flat_map(|(row, gradient)| {
            gradient.into_iter().map(move |(column, entry)| (row, column, entry))
        });
        Some(Linearised {
            jacobian: jacobian.collect(),
            held,
            system: System::of_unknowns(lines.graph, derivatives),
        })
    }
}

type Point = [isize; 3];

struct Lines<'a> {
    system: &'a System,
    graph: Graph,
    values: FxHashMap<(Field, Point), NodeId>,
}

impl Lines<'_> {
    /// An expression of the grid's graph, at one point.
    fn at(&mut self, root: NodeId, point: Point) -> NodeId {
        let (source, grid) = (self.system.graph(), self.system.grid());
        let mut copies = FxHashMap::default();
        for id in source.walk(&[root], |_| false) {
            let copy = match source[id].map_operands(|operand| copies[&operand]) {
                Node::Leaf(Leaf::Variable(index, offset)) => {
                    self.value(Field::Variable(index), grid.moved(point, offset))
                }
                Node::Leaf(Leaf::Fixed(index, offset)) => {
                    self.value(Field::Fixed(index), grid.moved(point, offset))
                }
                Node::Leaf(Leaf::Position(axis, halves)) => {
                    self.graph.constant(grid.axes[axis].position(point[axis], halves))
                }
                node => self.graph.insert(node),
            };
            copies.insert(id, copy);
        }
        copies[&root]
    }

    fn value(&mut self, field: Field, point: Point) -> NodeId {
        if let Some(&known) = self.values.get(&(field, point)) {
            return known;
        }
        let grid = self.system.grid();
        let stored =
            || grid.axes.iter().zip(point).fold(0, |index, (axis, at)| index * axis.points + at as usize);
        let value = match (self.rule_for(field, point), field) {
            (Some((rule, edge)), _) => self.at(rule.value, edge),
            (None, Field::Variable(index)) => {
                self.graph.leaf(Leaf::Variable(index * grid.points() + stored(), [0; 3]))
            }
            (None, Field::Fixed(index)) => self.graph.constant(self.system.fixed_field(index).0[stored()]),
        };
        self.values.insert((field, point), value);
        value
    }

    /// The rule that sets a point, and the point of the grid that it counts from. The first axis is
    /// filled last, so its rules come first.
    fn rule_for(&self, field: Field, point: Point) -> Option<(GhostRule, Point)> {
        let rules = match field {
            Field::Variable(index) => &self.system.ghost_rules()[index],
            Field::Fixed(index) => self.system.fixed_field(index).1,
        };
        rules.iter().find_map(|rule| {
            let ([edge, target], mut from) = (rule.edge_and_target(self.system.grid()), point);
            (std::mem::replace(&mut from[rule.side.axis], edge) == target).then_some((*rule, from))
        })
    }
}
