//! Times that no step may cross.
//!
//! A break is a gap a few units in the last place wide, which steps skip. So every stage of a step sees
//! one side of a jump, whether the condition is `t > 1` or `t >= 1`, and the scheme keeps its order.

use std::sync::Arc;

/// The relative rounding of a time that is computed.
pub(crate) const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// Gaps in time, in rising order.
#[derive(Debug, Clone, Default)]
pub struct Breaks(Arc<[[f64; 2]]>);

impl Breaks {
    /// Each of `events` is a time before a break and a time after it. If those are further apart than their
    /// rounding, the time between them is not skipped but has steps of its own.
    pub fn new(events: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let gap = |time: f64| [time - ROUNDING * time.abs(), time + ROUNDING * time.abs()];
        let mut gaps: Vec<_> = events.into_iter().flatten().map(gap).collect();
        gaps.sort_by(|a, b| a[0].total_cmp(&b[0]));
        gaps.dedup_by(|next, gap| {
            let touches = next[0] - gap[1] <= 4.0 * ROUNDING * gap[1].abs();
            gap[1] = if touches { gap[1].max(next[1]) } else { gap[1] };
            touches
        });
        Self(gaps.into())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first stretch of `span` that has no break in it; `None` if none is left.
    pub(crate) fn first_piece(&self, [from, to]: [f64; 2]) -> Option<[f64; 2]> {
        let piece = if from < to {
            let mut ahead = self.0[self.0.partition_point(|gap| gap[1] <= from)..].iter().peekable();
            let start = ahead.next_if(|gap| gap[0] <= from).map_or(from, |gap| gap[1]);
            [start, ahead.next().map_or(to, |gap| gap[0].min(to))]
        } else {
            let mut ahead = self.0[..self.0.partition_point(|gap| gap[0] < from)].iter().rev().peekable();
            let start = ahead.next_if(|gap| gap[1] >= from).map_or(from, |gap| gap[0]);
            [start, ahead.next().map_or(to, |gap| gap[1].max(to))]
        };
        (from != to && (piece[1] - piece[0]) * (to - from).signum() > 0.0).then_some(piece)
    }

    /// The stretches of `span` between its breaks, in the order of travel.
    pub(crate) fn pieces(&self, span: [f64; 2]) -> impl Iterator<Item = [f64; 2]> {
        std::iter::successors(self.first_piece(span), move |piece| self.first_piece([piece[1], span[1]]))
    }
}
