//! Which jobs run. This is the policy alone, with no clock and no tasks.
//!
//! The regular places go to jobs strictly by priority and then by age, so a job that needs much memory
//! is not passed for ever by small ones. One more place, the express one, goes to the waiting job that
//! has run least. It must give way once it has run about twice as long as another that waits. So a job
//! waits in proportion to its own length, and a long one is paused by its peers only a few times.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use crate::job::JobId;

/// The express place is held for at least this long.
const SHORTEST_TURN: Duration = Duration::from_secs(1);

/// A job that wants to run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    pub(super) id: JobId,
    pub(super) priority: i32,
    pub(super) memory: u64,
    /// The length of its earlier turns.
    pub(super) has_run: Duration,
}

type Rank = (Reverse<i32>, JobId);

impl Candidate {
    fn rank(&self) -> Rank {
        (Reverse(self.priority), self.id)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Decision {
    Start(JobId),
    Pause(JobId),
}

struct Express {
    job: Candidate,
    since: Instant,
    is_pausing: bool,
}

pub(super) struct Schedule {
    places: usize,
    memory: u64,
    waiting: BTreeMap<Rank, Candidate>,
    regular: HashMap<JobId, Candidate>,
    express: Option<Express>,
}

impl Schedule {
    pub(super) fn new(places: usize, memory: u64) -> Self {
        Self { places, memory, waiting: BTreeMap::new(), regular: HashMap::new(), express: None }
    }

    pub(super) fn join(&mut self, job: Candidate) {
        // One that was accepted when there was more memory gets a turn, in which it fails and says why.
        self.waiting.insert(job.rank(), Candidate { memory: job.memory.min(self.memory), ..job });
    }

    pub(super) fn leave(&mut self, job: &Candidate) {
        self.waiting.remove(&job.rank());
        self.regular.remove(&job.id);
        self.express.take_if(|express| express.job.id == job.id);
    }

    pub(super) fn reserved_memory(&self) -> u64 {
        self.regular
            .values()
            .chain(self.express.as_ref().map(|express| &express.job))
            .map(|job| job.memory)
            .sum()
    }

    /// Gives the next decision, until there is none to make.
    pub(super) fn decide(&mut self, now: Instant) -> Option<Decision> {
        self.promote();
        let free = self.memory - self.reserved_memory();
        if let Some(job) = self.next_regular(free) {
            self.waiting.remove(&job.rank());
            self.regular.insert(job.id, job);
            return Some(Decision::Start(job.id));
        }
        let Some(express) = &self.express else {
            let job = self.next_express(free)?;
            self.waiting.remove(&job.rank());
            self.express = Some(Express { job, since: now, is_pausing: false });
            return Some(Decision::Start(job.id));
        };
        let (turn, free) = (now - express.since, free + express.job.memory);
        let has_run_far_less = |job: Candidate| 2 * job.has_run + SHORTEST_TURN <= express.job.has_run + turn;
        let must_give_way = !express.is_pausing
            && turn >= SHORTEST_TURN
            && (self.next_regular(free).is_some() || self.next_express(free).is_some_and(has_run_far_less));
        let express = self.express.as_mut().filter(|_| must_give_way)?;
        express.is_pausing = true;
        Some(Decision::Pause(express.job.id))
    }

    /// Moves the job in the express place to a free regular one, if it is the next in line.
    fn promote(&mut self) {
        let (has_room, first) = (self.regular.len() < self.places, self.waiting.keys().next());
        let is_next = |express: &mut Express| {
            has_room && !express.is_pausing && first.is_none_or(|first| express.job.rank() < *first)
        };
        self.regular.extend(self.express.take_if(is_next).map(|Express { job, .. }| (job.id, job)));
    }

    fn next_regular(&self, free: u64) -> Option<Candidate> {
        self.waiting
            .values()
            .next()
            .filter(|job| self.regular.len() < self.places && job.memory <= free)
            .copied()
    }

    fn next_express(&self, free: u64) -> Option<Candidate> {
        self.waiting.values().filter(|job| job.memory <= free).min_by_key(|job| job.has_run).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Pause, Start};
    use super::*;

    /// A schedule of 100 bytes, with a clock that the test sets.
    struct Rig {
        schedule: Schedule,
        epoch: Instant,
    }

    impl Rig {
        fn new(places: usize) -> Self {
            Self { schedule: Schedule::new(places, 100), epoch: Instant::now() }
        }

        fn join(&mut self, priority: i32, memory: u64, has_run: u64) -> Candidate {
            let job = Candidate { id: JobId::new(), priority, memory, has_run: Duration::from_secs(has_run) };
            self.schedule.join(job);
            job
        }

        fn at(&mut self, seconds: f64) -> Vec<Decision> {
            std::iter::from_fn(|| self.schedule.decide(self.epoch + Duration::from_secs_f64(seconds)))
                .collect()
        }
    }

    #[test]
    fn jobs_start_by_priority_and_then_by_age() {
        let mut rig = Rig::new(1);
        let [old, young, urgent] = [0, 0, 5].map(|priority| rig.join(priority, 1, 0));
        assert_eq!(rig.at(0.0), [Start(urgent.id), Start(old.id)]);
        rig.schedule.leave(&urgent);
        assert_eq!(rig.at(0.1), [Start(young.id)]);
    }

    #[test]
    fn a_new_job_takes_the_express_place_from_a_long_one() {
        let mut rig = Rig::new(1);
        let [first, second] = [(); 2].map(|()| rig.join(0, 1, 0));
        assert_eq!(rig.at(0.0), [Start(first.id), Start(second.id)]);
        assert_eq!(rig.at(0.5), []);
        let new = rig.join(-9, 1, 0);
        assert_eq!(rig.at(0.9), []);
        assert_eq!(rig.at(1.0), [Pause(second.id)]);
        assert_eq!(rig.at(1.1), []);
        rig.schedule.leave(&second);
        rig.schedule.join(Candidate { has_run: Duration::from_secs(1), ..second });
        assert_eq!(rig.at(1.2), [Start(new.id)]);
    }

    #[test]
    fn long_jobs_take_turns_that_double() {
        let mut rig = Rig::new(1);
        let [first, second, _] = [0, 100, 100].map(|has_run| rig.join(0, 1, has_run));
        assert_eq!(rig.at(0.0), [Start(first.id), Start(second.id)]);
        assert_eq!(rig.at(100.0), []);
        assert_eq!(rig.at(101.0), [Pause(second.id)]);
    }

    #[test]
    fn a_job_in_a_regular_place_is_never_paused() {
        let mut rig = Rig::new(1);
        let [first, second] = [(); 2].map(|()| rig.join(0, 1, 0));
        rig.at(0.0);
        rig.schedule.leave(&first);
        let third = rig.join(0, 1, 0);
        assert_eq!(rig.at(50.0), [Start(third.id)]);
        rig.join(9, 1, 0);
        assert_eq!(rig.at(51.0), [Pause(third.id)], "{second:?} has moved to the regular place");
    }

    #[test]
    fn a_large_job_waits_for_its_memory_and_is_not_starved() {
        let mut rig = Rig::new(4);
        let [holder, large, small, _] = [50, 90, 20, 20].map(|memory| rig.join(0, memory, 9));
        assert_eq!(rig.at(0.0), [Start(holder.id), Start(small.id)]);
        assert_eq!(rig.schedule.reserved_memory(), 70);
        assert_eq!(rig.at(2.0), [], "a pause would not yet make room");
        rig.schedule.leave(&holder);
        assert_eq!(rig.at(3.0), [Pause(small.id)]);
        rig.schedule.leave(&small);
        assert_eq!(rig.at(3.1), [Start(large.id)]);
    }

    #[test]
    fn a_job_that_can_never_fit_does_not_block_the_queue() {
        let mut rig = Rig::new(1);
        let huge = rig.join(0, 1000, 0);
        assert_eq!(rig.at(0.0), [Start(huge.id)]);
    }
}
