//! Finite differences of any expression. An operator shifts the expression's leaves, so a flux or a
//! variable coefficient needs nothing of its own.

use crate::{Binary, Graph, Grid, Leaf, NodeId};

pub(crate) struct Stencils<'a> {
    pub(crate) graph: &'a mut Graph,
    pub(crate) grid: &'a Grid,
}

impl Stencils<'_> {
    /// The second-order central difference for a derivative of order 1 to 4.
    pub(crate) fn derivative(&mut self, u: NodeId, axis: usize, order: u8) -> NodeId {
        let (sum, divisor) = match order {
            1 => (self.difference(u, axis, 1, -1), 2.0),
            2 => {
                let near = self.pair(u, axis, 1);
                (self.graph.combine([(1.0, near), (-2.0, u)]), 1.0)
            }
            3 => {
                let (far, near) = (self.difference(u, axis, 2, -2), self.difference(u, axis, 1, -1));
                (self.graph.combine([(1.0, far), (-2.0, near)]), 2.0)
            }
            _ => {
                let (far, near) = (self.pair(u, axis, 2), self.pair(u, axis, 1));
                (self.graph.combine([(1.0, far), (-4.0, near), (6.0, u)]), 1.0)
            }
        };
        self.graph.scale(self.per_spacing(axis, order) / divisor, sum)
    }

    pub(crate) fn laplace(&mut self, u: NodeId) -> NodeId {
        // Weights relative to the first axis are 1 on a square grid, and then cost nothing.
        let unit = self.per_spacing(0, 2);
        let mut terms: Vec<_> = (0..self.grid.axes.len())
            .map(|axis| (self.per_spacing(axis, 2) / unit, self.pair(u, axis, 1)))
            .collect();
        terms.push((-2.0 * terms.iter().map(|(weight, _)| weight).sum::<f64>(), u));
        let sum = self.graph.combine(terms);
        self.graph.scale(unit, sum)
    }

    /// div(k grad u), with k averaged onto the faces between points, which conserves u.
    pub(crate) fn diffuse(&mut self, k: NodeId, u: NodeId) -> NodeId {
        if self.graph.value(k).is_some() {
            let laplacian = self.laplace(u);
            return self.graph.binary(Binary::Mul, k, laplacian);
        }
        let mut terms = Vec::new();
        for axis in 0..self.grid.axes.len() {
            let [high, low] = [1, -1].map(|towards| {
                let neighbour = self.shift(k, axis, towards);
                let twice_k = self.graph.binary(Binary::Add, k, neighbour);
                let rise = self.difference(u, axis, towards, 0);
                self.graph.binary(Binary::Mul, twice_k, rise)
            });
            terms.push((self.per_spacing(axis, 2) / 2.0, self.graph.binary(Binary::Add, high, low)));
        }
        self.graph.combine(terms)
    }

    /// `speed` times the first-order difference on the side that the flow comes from.
    pub(crate) fn upwind(&mut self, speed: NodeId, u: NodeId, axis: usize) -> NodeId {
        let zero = self.graph.constant(0.0);
        let forwards = self.graph.less(zero, speed);
        let (behind, ahead) = (self.difference(u, axis, 0, -1), self.difference(u, axis, 1, 0));
        let rise = self.graph.choose(forwards, behind, ahead);
        let rate = self.graph.scale(self.per_spacing(axis, 1), speed);
        self.graph.binary(Binary::Mul, rate, rise)
    }

    /// The expression `u`, taken `points` further along `axis`.
    fn shift(&mut self, u: NodeId, axis: usize, points: i8) -> NodeId {
        let moved = |mut offset: [i8; 3]| {
            offset[axis] += points;
            offset
        };
        self.graph.map_leaves(u, |leaf| match leaf {
            Leaf::Variable(index, offset) => Leaf::Variable(index, moved(offset)),
            Leaf::Fixed(index, offset) => Leaf::Fixed(index, moved(offset)),
            Leaf::Position(along, halves) if along == axis => Leaf::Position(axis, halves + 2 * points),
            Leaf::Position(..) | Leaf::Time | Leaf::Parameter(_) => leaf,
        })
    }

    fn difference(&mut self, u: NodeId, axis: usize, to: i8, from: i8) -> NodeId {
        let (to, from) = (self.shift(u, axis, to), self.shift(u, axis, from));
        self.graph.binary(Binary::Sub, to, from)
    }

    fn pair(&mut self, u: NodeId, axis: usize, distance: i8) -> NodeId {
        let (low, high) = (self.shift(u, axis, -distance), self.shift(u, axis, distance));
        self.graph.binary(Binary::Add, low, high)
    }

    fn per_spacing(&self, axis: usize, order: u8) -> f64 {
        libm::pow(self.grid.axes[axis].spacing(), -f64::from(order))
    }
}
