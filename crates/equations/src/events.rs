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

/// Bounds can tell that nothing changes from this share of a time away from a change.
const MARGIN: f64 = 64.0 * f64::EPSILON;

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
            let found = (budget > 0).then(|| {
                changes(
                    Search { switch: Evaluator::new(graph, id), scratch: Vec::new(), budget: &mut budget },
                    span,
                    room,
                )
            });
            match found.flatten() {
                Some(times) => events.times.extend(times),
                None => events.is_partial = true,
            }
        }
        events
    }
}

/// Finds the changes of one expression.
struct Search<'a> {
    switch: Evaluator,
    scratch: Vec<Interval>,
    /// The operations that are left. Each method gives `None` once they have run out.
    budget: &'a mut usize,
}

impl Search<'_> {
    fn spend(&mut self) -> Option<()> {
        self.budget.checked_sub(self.switch.operations()).map(|left| *self.budget = left)
    }

    fn is_in_doubt(&mut self, times: Interval) -> Option<bool> {
        self.spend()?;
        let [low, high] = self.switch.bounds(times, &mut self.scratch);
        Some(low < high)
    }

    fn value(&mut self, time: f64) -> Option<u64> {
        self.spend().map(|()| (self.switch.evaluate(|_| time) + 0.0).to_bits())
    }

    /// If the ends differ, a short part with a change in its midst. Values cost far less than bounds, and the
    /// parts on either side are then mostly cleared at once.
    fn close_in(&mut self, [from, to]: Interval) -> Option<Option<Interval>> {
        let margin = MARGIN * from.abs().max(to.abs());
        let first = if to - from > 8.0 * margin { self.value(from)? } else { return Some(None) };
        if self.value(to)? == first {
            return Some(None);
        }
        let [mut low, mut high] = [from, to];
        while high - low > margin {
            let middle = low / 2.0 + high / 2.0;
            *if self.value(middle)? == first { &mut low } else { &mut high } = middle;
        }
        Some(Some([from.max(low - margin), to.min(high + margin)]))
    }
}

/// `None` if there are more than `room`, or the budget runs out.
fn changes(mut search: Search, span: Interval, room: usize) -> Option<Vec<Interval>> {
    let (mut found, mut open) = (Vec::<Interval>::new(), vec![span]);
    while let Some(times @ [from, to]) = open.pop() {
        if !search.is_in_doubt(times)? {
            continue;
        }
        let (middle, uneven) = (from / 2.0 + to / 2.0, from + (to - from) / GOLDEN_RATIO);
        let is_least = middle <= from || middle >= to || to - from <= RESOLUTION * (span[1] - span[0]);
        // Where a function's last digits decide, halving would settle nothing.
        let is_final = is_least
            || search.is_in_doubt([from; 2])?
                && search.is_in_doubt([to; 2])?
                && search.is_in_doubt([uneven; 2])?;
        if !is_final {
            let [low, high] = search.close_in(times)?.unwrap_or([middle; 2]);
            open.extend([[high, to], [low, high], [from, low]].into_iter().filter(|[from, to]| from < to));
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
