//! The times at which the equations change abruptly, whatever the state is.
//!
//! Each is where some expression of the time alone, which is constant in pieces, changes its value.
//! Halving the span, and dropping each part on which bounds show it constant, misses none of them
//! however short a pulse is.

use std::f64::consts::GOLDEN_RATIO;

use crate::interval::Interval;
use crate::{Binary, Comparison, Dependence, Evaluator, Graph, MAX_EVENTS, Node, NodeId, System, Unary};

/// The operations that a search may take, for each event that it has room for.
const OPERATIONS_PER_EVENT: usize = 1000;

/// Near zero, where doubles are ever denser, times are told apart down to this share of the span.
const RESOLUTION: f64 = 1e-30;

/// Where the equations change abruptly.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Events {
    /// For each, in no order, a time just before it and a time just after it.
    pub times: Vec<[f64; 2]>,
    /// Whether a condition was left out, because there would be too many.
    pub is_partial: bool,
}

impl System {
    /// The jumps and kinks in `span`, from conditions, `floor`, `sign`, `abs`, `min` and `max`: up to
    /// [`MAX_EVENTS`] of them.
    pub fn jumps(&mut self, span: [f64; 2]) -> Events {
        self.events(span, MAX_EVENTS, |graph, id| match graph[id] {
            Node::Unary(Unary::Floor | Unary::Sign, _) | Node::Binary(Binary::Compare(_), ..) => Some(id),
            Node::Unary(Unary::Abs, a) => Some(graph.unary(Unary::Sign, a)),
            Node::Binary(Binary::Min | Binary::Max, a, b) => Some(graph.less(a, b)),
            Node::If(condition, ..) if !matches!(graph[condition], Node::Binary(Binary::Compare(_), ..)) => {
                let zero = graph.constant(0.0);
                Some(graph.binary(Binary::Compare(Comparison::NotEqual), condition, zero))
            }
            _ => None,
        })
    }

    /// The middles of what may be smooth pulses or ramps, such as `exp(-(t - 5)^2/w)`. An adaptive step
    /// that has grown long would otherwise pass over a narrow one unawares.
    pub fn pulses(&mut self, span: [f64; 2], most: usize) -> Events {
        self.events(span, most, |graph, id| match graph[id] {
            Node::Unary(Unary::Cosh | Unary::Tanh | Unary::Atan, a) => Some(graph.unary(Unary::Sign, a)),
            Node::Binary(Binary::Mul, a, b) if a == b => Some(graph.unary(Unary::Sign, a)),
            _ => None,
        })
    }

    /// `switch` gives the expression whose changes are a node's events, if it has any.
    fn events(
        &mut self,
        span: [f64; 2],
        most: usize,
        switch: fn(&mut Graph, NodeId) -> Option<NodeId>,
    ) -> Events {
        let roots = self.roots();
        let graph = self.graph_mut();
        let mut timed = graph.walk(&roots, |id| !graph.dependence(id).time);
        timed.retain(|&id| graph.dependence(id).time);
        let mut switches: Vec<NodeId> = timed.into_iter().filter_map(|id| switch(graph, id)).collect();
        switches.retain(|&id| graph.dependence(id) == Dependence { time: true, ..Dependence::default() });
        switches.sort_unstable();
        switches.dedup();

        let (mut events, mut budget) = (Events::default(), most * OPERATIONS_PER_EVENT);
        let span = [span[0].min(span[1]), span[0].max(span[1])];
        for id in switches {
            let room = most - events.times.len();
            let found = (budget > 0).then(|| changes(&Evaluator::new(graph, id), span, room, &mut budget));
            match found.flatten() {
                Some(times) => events.times.extend(times),
                None => events.is_partial = true,
            }
        }
        events
    }
}

/// `None` if there are more than `room`, or the budget runs out.
fn changes(switch: &Evaluator, span: Interval, room: usize, budget: &mut usize) -> Option<Vec<Interval>> {
    let (mut found, mut open, mut scratch) = (Vec::<Interval>::new(), vec![span], Vec::new());
    let mut is_in_doubt = |times: Interval| {
        *budget = budget.checked_sub(switch.operations())?;
        let [low, high] = switch.bounds(times, &mut scratch);
        Some(low < high)
    };
    while let Some(times @ [from, to]) = open.pop() {
        if !is_in_doubt(times)? {
            continue;
        }
        let (middle, uneven) = (from / 2.0 + to / 2.0, from + (to - from) / GOLDEN_RATIO);
        let is_least = middle <= from || middle >= to || to - from <= RESOLUTION * (span[1] - span[0]);
        // Where a function's last digits decide, halving would settle nothing.
        let is_final =
            is_least || is_in_doubt([from; 2])? && is_in_doubt([to; 2])? && is_in_doubt([uneven; 2])?;
        if !is_final {
            open.extend([[middle, to], [from, middle]]);
        } else if let Some(last) = found.last_mut().filter(|last| last[1] == from) {
            last[1] = to;
        } else if found.len() < room {
            found.push(times);
        } else {
            return None;
        }
    }
    Some(found)
}
