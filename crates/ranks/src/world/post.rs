//! Carries a [`Link`](crate::Link)'s letters over MPI.
//!
//! MPI's own waits spin, which would take a core from the solver. So this polls, and sleeps in between: for
//! long while the solver works, and briefly while it waits.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use mpi::Tag;
use mpi::point_to_point::MatchedReceiveVec;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

use super::watch::Watch;
use crate::link::{Bell, Letter};

/// A message is a piece of a letter with more to come, its last piece, a sign of life, or its sender's last word.
const MORE: Tag = 0;
const LAST: Tag = 1;
const ALIVE: Tag = 2;
const FAREWELL: Tag = 3;

/// MPI counts in 32 bits, and each piece is also a sign of life.
const PIECE_BYTES: usize = 4 << 20;

/// A nap is this fraction of the time since anything last happened, within these bounds. So a letter is never late by
/// more than about that share of the work before it.
const NAP_DIVISOR: u32 = 64;
const NAPS: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(10)];

pub(super) struct Post<'a> {
    world: &'a SimpleCommunicator,
    watch: &'a Watch,
    /// `None` once every peer has said farewell.
    incoming: Option<Sender<Letter>>,
    /// For each peer that has not, what has come of its next letter.
    pieces: BTreeMap<usize, Vec<u8>>,
    last_event: Instant,
}

impl<'a> Post<'a> {
    pub(super) fn new(world: &'a SimpleCommunicator, watch: &'a Watch, incoming: Sender<Letter>) -> Self {
        let pieces = watch.peers().map(|rank| (rank, Vec::new())).collect();
        Self { world, watch, incoming: Some(incoming), pieces, last_event: Instant::now() }
    }

    /// Returns once `outgoing` is closed and each peer has said farewell, so that no message is left under way.
    pub(super) fn carry(mut self, outgoing: &Receiver<Letter>, bell: &Bell) {
        let mut last_sign = Instant::now();
        loop {
            self.receive();
            match outgoing.try_recv() {
                Ok(letter) => self
                    .send(&[letter].into_iter().chain(outgoing.try_iter()).flat_map(cut).collect::<Vec<_>>()),
                Err(TryRecvError::Empty) if bell.is_awaiting.load(Ordering::Relaxed) => {
                    thread::park_timeout(self.nap())
                }
                Err(TryRecvError::Empty) => {
                    thread::park_timeout(NAPS[1]);
                    self.last_event = Instant::now();
                }
                Err(TryRecvError::Disconnected) => break,
            }
            if last_sign.elapsed() >= self.watch.between_signs {
                self.tell_all(ALIVE);
                last_sign = Instant::now();
            }
        }
        self.tell_all(FAREWELL);
        while !self.pieces.is_empty() {
            thread::sleep(self.nap());
            self.receive();
        }
    }

    fn nap(&self) -> Duration {
        (self.last_event.elapsed() / NAP_DIVISOR).clamp(NAPS[0], NAPS[1])
    }

    fn tell_all(&mut self, tag: Tag) {
        self.send(&self.watch.peers().map(|rank| (rank, tag, Bytes::new())).collect::<Vec<_>>());
    }

    /// It receives meanwhile, since the other side may be sending too.
    fn send(&mut self, messages: &[(usize, Tag, Bytes)]) {
        self.last_event = Instant::now();
        mpi::request::multiple_scope(messages.len(), |scope, requests| {
            for (rank, tag, bytes) in messages {
                let peer = self.world.process_at_rank(*rank as i32);
                requests.add(peer.immediate_send_with_tag(scope, &bytes[..], *tag));
            }
            let mut sent = Vec::new();
            // A large message moves only while its sender calls MPI, so this does not sleep.
            while !requests.test_all(&mut sent) {
                self.receive();
                thread::yield_now();
            }
        });
    }

    /// Takes in each message that has come.
    fn receive(&mut self) {
        let anyone = self.world.any_process();
        // Open MPI looks for a match before it reads the network, so a message is found at the second look.
        while let Some(found) = anyone.immediate_matched_probe().or_else(|| anyone.immediate_matched_probe())
        {
            let (piece, status) = found.matched_receive_vec::<u8>();
            let from = status.source_rank() as usize;
            self.watch.has_heard(from);
            let letter = self.pieces.get_mut(&from).expect("a farewell is its sender's last word");
            letter.extend(piece);
            match status.tag() {
                LAST => {
                    let (to, bytes) = (self.world.rank() as usize, std::mem::take(letter).into());
                    self.incoming.as_ref().map(|incoming| incoming.send(Letter { from, to, bytes }));
                }
                FAREWELL => {
                    self.pieces.remove(&from);
                    self.incoming.take_if(|_| self.pieces.is_empty());
                }
                _ => {}
            }
            if status.tag() != ALIVE {
                self.last_event = Instant::now();
            }
        }
    }
}

fn cut(Letter { to, bytes, .. }: Letter) -> impl Iterator<Item = (usize, Tag, Bytes)> {
    (0..bytes.len()).step_by(PIECE_BYTES).map(move |start| match start + PIECE_BYTES {
        end if end < bytes.len() => (to, MORE, bytes.slice(start..end)),
        _ => (to, LAST, bytes.slice(start..)),
    })
}
