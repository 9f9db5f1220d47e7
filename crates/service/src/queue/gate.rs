//! Lets tasks wait on the schedule's decisions.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::schedule::{Candidate, Decision, Schedule};
use crate::job::JobId;
use crate::store::Ticket;

/// How often a running job asks whether the passing of time has changed anything.
const REVIEW_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Gate(Arc<Mutex<State>>);

struct State {
    schedule: Schedule,
    signals: HashMap<JobId, Signals>,
}

#[derive(Clone, Default)]
struct Signals {
    start: CancellationToken,
    pause: CancellationToken,
}

/// A job's place in the line, and later among those that run. Dropping it lets the next one in.
pub(super) struct Place {
    gate: Gate,
    job: Candidate,
    signals: Signals,
}

impl Gate {
    pub(super) fn new(places: usize, memory: u64) -> Self {
        Self(Arc::new(Mutex::new(State { schedule: Schedule::new(places, memory), signals: HashMap::new() })))
    }

    pub(super) fn join(&self, &Ticket { id, priority, memory, .. }: &Ticket, has_run: Duration) -> Place {
        let (job, signals) = (Candidate { id, priority, memory, has_run }, Signals::default());
        self.change(|state| {
            state.schedule.join(job);
            state.signals.insert(id, signals.clone());
        });
        Place { gate: self.clone(), job, signals }
    }

    pub(super) fn reserved_memory(&self) -> u64 {
        self.0.lock().unwrap().schedule.reserved_memory()
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock().unwrap();
        change(&mut state);
        while let Some(decision) = state.schedule.decide(Instant::now()) {
            match decision {
                Decision::Start(id) => state.signals[&id].start.cancel(),
                Decision::Pause(id) => state.signals[&id].pause.cancel(),
            }
        }
    }
}

impl Place {
    pub(super) async fn may_start(&self) {
        self.signals.start.cancelled().await;
    }

    pub(super) async fn must_pause(&self) {
        while tokio::time::timeout(REVIEW_INTERVAL, self.signals.pause.cancelled()).await.is_err() {
            self.gate.change(|_| {});
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.gate.change(|state| {
            state.schedule.leave(&self.job);
            state.signals.remove(&self.job.id);
        });
    }
}
