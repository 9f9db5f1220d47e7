//! A job's task: it waits for a place, gives the job turns until one ends it, and records each outcome.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::Instrument;

use super::Queue;
use super::gate::Place;
use super::live::Live;
use super::turn::Verdict;
use crate::ProblemKind;
use crate::job::Ending;
use crate::store::{Batch, Ticket, Turn};

/// A job fails when this many of its workers have died.
const MAX_CRASHES: u32 = 3;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

impl Queue {
    /// A sweep's cases run one after another, so that their timings can be compared. `place` is the first's.
    pub(super) async fn supervise(
        self: Arc<Self>,
        job: Ticket,
        solves: Vec<Ticket>,
        mut place: Option<Place>,
    ) {
        for ticket in &solves {
            let span = tracing::info_span!(parent: None, "job", job = %ticket.id);
            self.solve(ticket, place.take()).instrument(span).await;
            if self.stopping.is_cancelled() {
                return;
            }
            self.folder.remove_checkpoint(ticket.id).await;
            self.live.touch(ticket.parent);
        }
        if job.is_sweep
            && let Some(Some(status)) = self.persist(|| self.store.finish_sweep(job.id)).await
        {
            self.announce_end(job.id, status);
        }
    }

    /// Returns when the job has finished or the server is stopping.
    async fn solve(&self, ticket: &Ticket, mut first_place: Option<Place>) {
        let Some(live) = self.live.get(ticket.id) else { return };
        let mut has_run = Duration::ZERO;
        loop {
            let place = first_place.take().unwrap_or_else(|| self.gate.join(ticket, has_run));
            tokio::select! {
                biased;
                () = live.ended.cancelled() => return,
                () = self.stopping.cancelled() => return,
                () = place.may_start() => {}
            }
            // A machine that is out of processes or files is no fault of the job, so it costs no attempt.
            let Some(worker) = self.persist(|| async { self.pool.take(ticket.needs_ranks) }).await else {
                return;
            };
            let Some(Some(turn)) = self.persist(|| self.store.claim(ticket)).await else { return };
            live.progress.send_replace(None);
            self.live.touch(ticket.parent);

            let (started, mut batch) = (Instant::now(), Batch::default());
            let verdict = self.take_turn(worker, ticket, turn, &live, &place, &mut batch).await;
            has_run += started.elapsed();
            self.record(ticket, turn, &live, verdict, batch).await;
        }
    }

    async fn record(&self, ticket: &Ticket, turn: Turn, live: &Live, verdict: Verdict, batch: Batch) {
        let crashed = match verdict {
            Verdict::Cancelled => return,
            Verdict::Ended(ending) => return self.finish(ticket, turn, &batch, ending).await,
            // A service manager may send its signal to the workers too, which is no fault of their jobs.
            Verdict::Crashed(cause) if !self.stopping.is_cancelled() => {
                tracing::error!(cause, "the worker died");
                self.metrics.crashes.inc();
                if turn.crashes + 1 >= MAX_CRASHES {
                    let detail =
                        format!("The job's worker died {MAX_CRASHES} times (the last with {cause}).");
                    let ending = Ending::failed(ProblemKind::Crashed.because(detail));
                    return self.finish(ticket, turn, &Batch::default(), ending).await;
                }
                true
            }
            Verdict::Crashed(_) | Verdict::Paused => {
                tracing::info!("paused");
                self.metrics.pauses.inc();
                false
            }
        };
        self.persist(|| self.store.requeue(turn, crashed)).await;
        live.progress.send_replace(None);
        self.has_trash.notify_one();
    }

    /// If the ending cannot be stored with its output, the job fails for that reason.
    async fn finish(&self, ticket: &Ticket, turn: Turn, batch: &Batch, mut ending: Ending) {
        let is_stored = match self.store.finish(turn, batch, &ending).await {
            Ok(is_stored) => is_stored,
            Err(error) => {
                ending = Ending::failed(error);
                let nothing = Batch::default();
                self.persist(|| self.store.finish(turn, &nothing, &ending)).await == Some(true)
            }
        };
        if is_stored {
            self.announce_end(ticket.id, ending.status());
        }
    }

    /// Repeats a step that the job cannot go on without. `None` if the server stops first, which leaves
    /// the job to the next start.
    async fn persist<T, E: Display, Step>(&self, step: impl Fn() -> Step) -> Option<T>
    where
        Step: Future<Output = Result<T, E>>,
    {
        loop {
            match step().await {
                Ok(answer) => return Some(answer),
                Err(error) => tracing::error!(%error, "a job is held up, and will try again"),
            }
            self.stopping.run_until_cancelled(tokio::time::sleep(RETRY_INTERVAL)).await?;
        }
    }
}
