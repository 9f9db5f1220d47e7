//! How a spec becomes a job.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::Queue;
use crate::job::JobId;
use crate::problem::refusal;
use crate::store::{Idempotency, NewJob, Submission};
use crate::worker::{Order, Reply, Worker};
use crate::{Problem, ProblemKind};

/// How many workers may be checking specs.
pub(super) const CHECKS_AT_ONCE: usize = 4;

const CHECK_PATIENCE: Duration = Duration::from_secs(60);

/// About the most memory that a byte of JSON takes while it is checked.
const PARSED_BYTES: u64 = 100;

impl Queue {
    /// Gives the job's id once the job is on disk.
    pub(crate) async fn submit(self: &Arc<Self>, spec: Bytes, key: Option<String>) -> Result<JobId, Problem> {
        let mut idempotency = None;
        if let Some(key) = key {
            let spec = spec.clone();
            let hashed = tokio::task::spawn_blocking(move || Sha256::digest(spec).to_vec()).await;
            let request = Idempotency { key, request_hash: hashed.expect("hashing does not panic") };
            if let Some(earlier) = self.store.earlier_job(&request).await? {
                return Ok(earlier);
            }
            idempotency = Some(request);
        }
        // The turn lasts until the job is stored, since a sweep's specs can be large.
        let _turn = self.checks.acquire().await.expect("it is never closed");
        let submission = self.check(&spec).await?;
        self.see_through(self.clone().accept(submission, idempotency)).await
    }

    async fn check(&self, spec: &[u8]) -> Result<Submission, Problem> {
        let failed = |cause: String| {
            tracing::error!(cause, "a spec could not be checked");
            ProblemKind::Internal.because(format!("The process that checks the spec failed ({cause})."))
        };
        let mut worker = self.pool.take().map_err(|error| failed(error.to_string()))?;
        let jobs = match tokio::time::timeout(CHECK_PATIENCE, ask(&mut worker, spec)).await {
            Ok(Ok(answer)) => answer?,
            Ok(Err(_)) => return Err(failed(worker.kill().await)),
            Err(_) => {
                let detail = format!("Checking this spec takes more than {} s.", CHECK_PATIENCE.as_secs());
                return Err(refusal("", detail).into());
            }
        };
        let memory = jobs.iter().map(|job| job.plan.memory).fold(PARSED_BYTES * spec.len() as u64, u64::max);
        self.pool.give_back(worker, memory).await;
        let mut jobs = jobs.into_iter();
        Ok(Submission { job: jobs.next().expect("a valid spec makes a job"), cases: jobs.collect() })
    }

    async fn accept(
        self: Arc<Self>,
        submission: Submission,
        idempotency: Option<Idempotency>,
    ) -> Result<JobId, Problem> {
        submission.jobs().for_each(|job| self.live.add(job.id));
        let stored = self.store.insert(&submission, idempotency.as_ref()).await;
        match stored {
            Ok(id) if id == submission.job.id => {
                tracing::info!(job = %id, cases = submission.cases.len(), "accepted");
                self.launch(submission.tickets().collect());
            }
            _ => submission.jobs().for_each(|job| self.live.end(job.id)),
        }
        Ok(stored?)
    }
}

async fn ask(worker: &mut Worker, spec: &[u8]) -> io::Result<Result<Vec<NewJob>, Problem>> {
    worker.orders.send(&Order::Check, spec).await?;
    let mut jobs = Vec::new();
    loop {
        match worker.replies.receive().await? {
            (Reply::Planned(plan), spec) => jobs.push(NewJob { id: JobId::new(), plan, spec }),
            (Reply::Checked(verdict), _) => return Ok(verdict.map(|()| jobs)),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}
