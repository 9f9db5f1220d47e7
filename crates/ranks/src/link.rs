//! One rank's way to the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Carries letters between rank 0 and each other rank, in the order that they were sent. Dropping rank 0's
/// dismisses the others.
#[derive(Debug)]
pub struct Link {
    pub(crate) rank: usize,
    /// By the rank that they lead to.
    pub(crate) outboxes: Vec<Option<Sender<Letter>>>,
    pub(crate) inbox: Receiver<Letter>,
    pub(crate) bell: Arc<Bell>,
}

/// Tells a thread that carries the letters when it is needed. Otherwise it can leave the core to the solver.
#[derive(Debug, Default)]
pub(crate) struct Bell {
    pub(crate) carrier: Option<Thread>,
    pub(crate) is_awaiting: AtomicBool,
}

impl Bell {
    pub(crate) fn ring(&self) {
        self.carrier.iter().for_each(Thread::unpark);
    }
}

#[derive(Debug)]
pub(crate) struct Letter {
    pub(crate) from: usize,
    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "a channel needs no address"))]
    pub(crate) to: usize,
    pub(crate) bytes: Bytes,
}

impl Link {
    /// The links of so many ranks that are threads of this process, from rank 0 on.
    pub fn among_threads(ranks: usize) -> Vec<Self> {
        let (senders, inboxes): (Vec<_>, Vec<_>) = (0..ranks).map(|_| mpsc::channel()).unzip();
        let link = |(rank, inbox)| Self::new(rank, ranks, inbox, |to| senders[to].clone());
        inboxes.into_iter().enumerate().map(link).collect()
    }

    pub(crate) fn new(
        rank: usize,
        ranks: usize,
        inbox: Receiver<Letter>,
        outbox: impl Fn(usize) -> Sender<Letter>,
    ) -> Self {
        Self {
            rank,
            outboxes: (0..ranks).map(|to| are_peers(rank, to).then(|| outbox(to))).collect(),
            inbox,
            bell: Arc::default(),
        }
    }

    /// Its own rank.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The ranks that it leads to.
    pub(crate) fn peers(&self) -> impl Iterator<Item = usize> {
        self.outboxes.iter().enumerate().filter_map(|(rank, outbox)| outbox.as_ref().map(|_| rank))
    }

    /// It never waits. A rank that has left needs no more letters.
    pub(crate) fn send(&self, ranks: impl IntoIterator<Item = usize>, message: &impl Serialize) {
        let bytes = Bytes::from(postcard::to_stdvec(message).expect("a message has a binary form"));
        for to in ranks {
            let outbox = self.outboxes[to].as_ref().expect("it is a peer");
            outbox.send(Letter { from: self.rank, to, bytes: bytes.clone() }).ok();
        }
        self.bell.ring();
    }

    /// The next message with its sender, waiting for it `until` then, or for ever.
    pub(crate) fn receive<M: DeserializeOwned>(
        &self,
        until: Option<Instant>,
    ) -> Result<(usize, M), RecvTimeoutError> {
        let patience = until.map_or(Duration::MAX, |until| until.saturating_duration_since(Instant::now()));
        if !patience.is_zero() {
            self.bell.is_awaiting.store(true, Ordering::Relaxed);
            self.bell.ring();
        }
        let letter = self.inbox.recv_timeout(patience);
        self.bell.is_awaiting.store(false, Ordering::Relaxed);
        let letter = letter?;
        Ok((letter.from, postcard::from_bytes(&letter.bytes).expect("all ranks have one version")))
    }
}

pub(crate) fn are_peers(rank: usize, other: usize) -> bool {
    (rank == 0) != (other == 0)
}
