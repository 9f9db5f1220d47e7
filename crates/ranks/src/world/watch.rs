//! Ends the process when a rank falls silent. A launcher notices a rank that dies, but not one whose node hangs
//! or is cut off, and MPI would wait for that for ever.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{process, thread};

/// Silence is counted in ticks, and not by the clock, so that a job may be suspended as a whole.
const TICKS: u32 = 20;

/// A rank that has nothing to say gives a sign of life so many times within the patience.
const SIGNS: u32 = 5;

/// It keeps watch until it is dropped.
pub(super) struct Watch {
    /// By rank, the ticks since it was last heard.
    silences: Arc<BTreeMap<usize, AtomicU32>>,
    pub(super) between_signs: Duration,
}

impl Watch {
    pub(super) fn start(peers: impl Iterator<Item = usize>, patience: Duration) -> Self {
        let silences = Arc::new(peers.map(|rank| (rank, AtomicU32::new(0))).collect());
        let watched = Arc::downgrade(&silences);
        thread::spawn(move || keep(&watched, patience));
        Self { silences, between_signs: patience / SIGNS }
    }

    pub(super) fn peers(&self) -> impl Iterator<Item = usize> {
        self.silences.keys().copied()
    }

    pub(super) fn has_heard(&self, rank: usize) {
        self.silences[&rank].store(0, Ordering::Relaxed);
    }
}

fn keep(silences: &Weak<BTreeMap<usize, AtomicU32>>, patience: Duration) {
    while let Some(silences) = silences.upgrade() {
        // A transfer from a lost rank holds up the rest, so it is the one that has been silent the longest.
        let ticks = silences.iter().map(|(rank, ticks)| (ticks.fetch_add(1, Ordering::Relaxed), rank));
        if let Some((_, rank)) = ticks.max().filter(|&(ticks, _)| ticks >= TICKS) {
            eprintln!("error: rank {rank} has been silent for {patience:?}, so the job ends.");
            process::exit(1);
        }
        drop(silences);
        thread::sleep(patience / TICKS);
    }
}
