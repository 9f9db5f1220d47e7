//! The times at which the equations change abruptly, whatever the state is.
//!
//! Each is where some expression of the time alone, which is constant in pieces, changes its value.
//! Halving the span, and dropping each part on which bounds show it constant, misses none of them
//! however short a pulse is.

use std::f64::consts::GOLDEN_RATIO;

use crate::interval::Interval;
use crate::{Binary, Comparison, Evaluator, Graph, Leaf, MAX_EVENTS, Node, NodeId, System, Unary};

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

/// An expression of the time and the position which is constant in pieces, and a place to follow it at.
#[derive(PartialEq)]
pub(crate) struct Switch {
    pub(crate) id: NodeId,
    pub(crate) place: Vec<f64>,
}

impl System {
    /// The jumps and kinks in `span`, from conditions, `floor`, `sign`, `abs`, `min` and `max`: up to
    /// [`MAX_EVENTS`] of them.
    pub fn jumps(&mut self, span: [f64; 2]) -> Events {
        let roots = self.roots();
        let graph = self.graph_mut();
        let timed = graph.walk(&roots, |id| !graph.dependence(id).time);
        let switch = |id| {
            let id = match graph[id] {
                _ if !graph.dependence(id).time => return None,
                Node::Unary(Unary::Floor | Unary::Sign, _) | Node::Binary(Binary::Compare(_), ..) => id,
                Node::Unary(Unary::Abs, a) => graph.unary(Unary::Sign, a),
                Node::Binary(Binary::Min | Binary::Max, a, b) => graph.less(a, b),
                Node::If(condition, ..)
                    if !matches!(graph[condition], Node::Binary(Binary::Compare(_), ..)) =>
                {
                    let zero = graph.constant(0.0);
                    graph.binary(Binary::Compare(Comparison::NotEqual), condition, zero)
                }
                _ => return None,
            };
            graph.dependence(id).is_time_alone().then_some(Switch { id, place: Vec::new() })
        };
        let switches = timed.into_iter().filter_map(switch).collect();
        Events::of(graph, switches, span, MAX_EVENTS)
    }
}

impl Events {
    /// Up to `most` changes of some switches.
    pub(crate) fn of(graph: &Graph, mut switches: Vec<Switch>, span: [f64; 2], most: usize) -> Self {
        switches.sort_by_key(|switch| switch.id);
        switches.dedup();
        let (mut events, mut budget) = (Self::default(), most * OPERATIONS_PER_EVENT);
        let span = [span[0].min(span[1]), span[0].max(span[1])];
        for Switch { id, place } in switches {
            let found = (budget > 0).then(|| {
                let search = Search {
                    switch: Evaluator::new(graph, id),
                    place,
                    scratch: Vec::new(),
                    budget: &mut budget,
                };
                changes(search, span, most - events.times.len())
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
    place: Vec<f64>,
    scratch: Vec<Interval>,
    /// The operations that are left. Each method gives `None` once they have run out.
    budget: &'a mut usize,
}

impl Search<'_> {
    fn spend(&mut self) -> Option<()> {
        *self.budget = self.budget.checked_sub(self.switch.operations())?;
        Some(())
    }

    fn is_in_doubt(&mut self, times: Interval) -> Option<bool> {
        self.spend()?;
        let [low, high] =
            self.switch.bounds(|leaf| times.map(|time| input(leaf, time, &self.place)), &mut self.scratch);
        Some(low < high)
    }

    fn value(&mut self, time: f64) -> Option<u64> {
        self.spend().map(|()| (self.switch.evaluate(|leaf| input(leaf, time, &self.place)) + 0.0).to_bits())
    }

    /// If the ends differ, a short part with a change in its midst. Values cost far less than bounds, and the
    /// parts on either side are then mostly cleared at once.
    fn close_in(&mut self, [from, to]: Interval) -> Option<Option<Interval>> {
        let margin = MARGIN * from.abs().max(to.abs());
        if to - from <= 8.0 * margin {
            return Some(None);
        }
        let first = self.value(from)?;
        if self.value(to)? == first {
            return Some(None);
        }
        let [mut low, mut high] = [from, to];
        while high - low > margin {
            let middle = low / 2.0 + high / 2.0;
            if self.value(middle)? == first { low = middle } else { high = middle }
        }
        Some(Some([from.max(low - margin), to.min(high + margin)]))
    }
}

fn input(leaf: Leaf, time: f64, place: &[f64]) -> f64 {
    if let Leaf::Position(axis, _) = leaf { place[axis] } else { time }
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
