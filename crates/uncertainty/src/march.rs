//! Takes paths through a schedule together, from one time of interest to the next. Only the present
//! is held, so memory does not grow with the steps.

use std::borrow::Cow;
use std::time::Instant;

use paratime_kernels::{Cursor, Paths, Schedule, Swarm};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct March {
    paths: Paths,
    run: usize,
    done: u64,
    key: u64,
}

impl March {
    pub(crate) fn new(paths: Paths, key: u64) -> Self {
        Self { paths, run: 0, done: 0, key }
    }

    /// The paths at `time`, which must not lie behind them, or `None` if the deadline came first.
    pub(crate) fn reach(
        &mut self,
        swarm: &mut Swarm,
        schedule: &Schedule,
        time: f64,
        deadline: Instant,
    ) -> Option<Cow<'_, Paths>> {
        let threads = rayon::current_num_threads();
        loop {
            let at = Cursor { steps: schedule.runs()[self.run], done: self.done, key: self.key };
            let lies_beyond = schedule
                .runs()
                .get(self.run + 1)
                .is_some_and(|next| (time - next.start) * next.size.signum() >= 0.0);
            let (target, rest) = if lies_beyond { (at.steps.count, 0.0) } else { at.steps.split_at(time) };
            if self.done < target {
                let count = (target - self.done).min(swarm.chunk(&self.paths));
                swarm.advance(&mut self.paths, at, count, threads);
                self.done += count;
                if Instant::now() >= deadline {
                    return None;
                }
            } else if lies_beyond {
                (self.run, self.done) = (self.run + 1, 0);
            } else if rest.abs() <= 1e-9 * at.steps.size.abs() {
                return Some(Cow::Borrowed(&self.paths));
            } else {
                let mut aside = self.paths.clone();
                swarm.advance(&mut aside, at.aside(rest), 1, threads);
                return Some(Cow::Owned(aside));
            }
        }
    }

    pub(crate) fn share_done(&self, schedule: &Schedule) -> f64 {
        (schedule.runs()[self.run].number + self.done) as f64 / schedule.total() as f64
    }
}
