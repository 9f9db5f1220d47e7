//! The jobs that have not finished, each with a task that sees it through.

mod admit;
mod gate;
mod janitor;
mod live;
mod schedule;
mod supervise;
mod turn;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::{Mutex, Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;
pub(crate) use turn::PAUSE_PATIENCE;

use self::gate::Gate;
use self::live::Registry;
use crate::folder::Folder;
use crate::job::{Job, JobId, Status};
use crate::metrics::Metrics;
use crate::store::{Filter, Store, Ticket};
use crate::worker::Pool;
use crate::{Config, Problem, ProblemKind};

pub(crate) struct Queue {
    pub(crate) store: Store,
    pub(crate) metrics: Metrics,
    pub(crate) live: Registry,
    config: Config,
    folder: Folder,
    pool: Pool,
    gate: Gate,
    checks: Semaphore,
    plans: Mutex<()>,
    /// Wakes the janitor.
    has_trash: Notify,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Queue {
    /// Takes up the jobs that the last server left unfinished.
    pub(crate) async fn start(config: &Config, folder: Folder, store: Store) -> anyhow::Result<Arc<Self>> {
        let tickets = store.recover().await.context("cannot requeue the unfinished jobs")?;
        folder.keep_only_checkpoints_of(tickets.iter().map(|ticket| ticket.id))?;
        let queue = Arc::new(Self {
            store,
            metrics: Metrics::new(),
            live: Registry::default(),
            config: config.clone(),
            folder,
            pool: Pool::new(config)?,
            gate: Gate::new(config.workers, config.memory),
            checks: Semaphore::new(admit::CHECKS_AT_ONCE),
            plans: Mutex::new(()),
            has_trash: Notify::new(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        tickets.iter().for_each(|ticket| queue.live.add(ticket.id));
        queue.launch(tickets);
        queue.tasks.spawn(queue.clone().keep_tidy());
        Ok(queue)
    }

    /// Fires when the server is told to stop. No job starts after that, and those that run are paused.
    pub(crate) fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }

    pub(crate) async fn stopped(&self) {
        self.tasks.close();
        self.tasks.wait().await;
        self.store.close().await;
    }

    pub(crate) async fn job(&self, id: JobId) -> Result<Job, Problem> {
        let job = self.store.job(id).await?;
        let job = job.ok_or_else(|| ProblemKind::NotFound.because(format!("There is no job {id}.")))?;
        Ok(self.with_progress(job))
    }

    pub(crate) async fn jobs(&self, filter: &Filter, limit: u32) -> Result<Vec<Job>, Problem> {
        Ok(self.store.jobs(filter, limit).await?.into_iter().map(|job| self.with_progress(job)).collect())
    }

    /// Returns when the job has finished or the server is stopping, and at the latest after `patience`.
    pub(crate) async fn wait_for(&self, id: JobId, patience: Duration) {
        if let Some(live) = self.live.get(id) {
            tokio::time::timeout(patience, self.stopping.run_until_cancelled(live.ended.cancelled()))
                .await
                .ok();
        }
    }

    /// Cancels a job with its cases. One that has finished stays as it is.
    pub(crate) async fn cancel(self: &Arc<Self>, id: JobId) -> Result<(), Problem> {
        let (queue, parent) = (self.clone(), self.job(id).await?.parent);
        self.see_through(async move {
            for cancelled in queue.store.cancel(id).await? {
                queue.announce_end(cancelled, Status::Cancelled);
            }
            queue.live.touch(parent);
            Ok(())
        })
        .await
    }

    pub(crate) async fn delete(self: &Arc<Self>, id: JobId) -> Result<(), Problem> {
        if let Some(parent) = self.job(id).await?.parent {
            return Err(
                ProblemKind::PartOfSweep.because(format!("This is a case of {parent}. Delete that job."))
            );
        }
        let queue = self.clone();
        self.see_through(async move {
            for cancelled in queue.store.delete(id).await? {
                queue.announce_end(cancelled, Status::Cancelled);
            }
            tracing::info!(job = %id, "deleted");
            queue.has_trash.notify_one();
            Ok(())
        })
        .await
    }

    pub(crate) async fn report_metrics(&self) -> Result<String, Problem> {
        for status in [Status::Queued, Status::Running] {
            let count = self.store.count(status).await?;
            self.metrics.jobs.get_or_create(&status.into()).set(count);
        }
        self.metrics.reserved_memory.set(self.gate.reserved_memory() as i64);
        Ok(self.metrics.encode())
    }

    /// Gives each job a task, and a place in the line. A sweep's task runs its cases.
    fn launch(self: &Arc<Self>, tickets: Vec<Ticket>) {
        let mut cases: HashMap<JobId, Vec<Ticket>> = HashMap::new();
        let mut jobs = Vec::new();
        for ticket in tickets {
            match ticket.parent {
                Some(parent) => cases.entry(parent).or_default().push(ticket),
                None => jobs.push(ticket),
            }
        }
        jobs.sort_by_key(|job| Reverse(job.priority));
        for job in jobs {
            let solves = if job.is_sweep { cases.remove(&job.id).unwrap_or_default() } else { vec![job] };
            let place = solves.first().map(|first| self.gate.join(first, Duration::ZERO));
            self.tasks.spawn(self.clone().supervise(job, solves, place));
        }
    }

    /// A client that hangs up drops its request, which must not part a write from what follows it.
    async fn see_through<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        self.tasks.spawn(work.in_current_span()).await.expect("the task does not panic")
    }

    fn announce_end(&self, id: JobId, status: Status) {
        tracing::info!(job = %id, status = status.name(), "finished");
        self.metrics.finished_jobs.get_or_create(&status.into()).inc();
        self.live.end(id);
        if status != Status::Succeeded {
            self.has_trash.notify_one();
        }
    }

    fn with_progress(&self, job: Job) -> Job {
        let live = self.live.get(job.id).filter(|_| job.status == Status::Running);
        Job { progress: live.and_then(|live| *live.progress.borrow()), ..job }
    }
}
