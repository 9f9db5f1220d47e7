//! `paratime watch`: follows a job's events, across a restart of the server too.

use std::io::{BufRead, BufReader};
use std::thread;
use std::time::{Duration, Instant};

use paratime_service::{Job, JobId, ProblemKind, Status};

use super::remote::Remote;
use crate::terminal::{Console, Fault, Meter, jobs};

/// How long a server that has answered may then be away.
const RESTART_PATIENCE: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub(super) fn follow(id: JobId, remote: &Remote, console: &mut Console) -> Result<(), Fault> {
    let job = await_end(id, remote)?;
    super::show(&job, remote, console)?;
    match job.status {
        Status::Succeeded => Ok(()),
        status => {
            Err(ProblemKind::NoOutput.because(format!("The job has ended as {}.", status.name())).into())
        }
    }
}

fn await_end(id: JobId, remote: &Remote) -> Result<Job, Fault> {
    let (mut meter, mut last_heard) = (Meter::new(String::new()), None::<Instant>);
    loop {
        match remote.open_changes(&format!("jobs/{id}/events")) {
            Ok(events) => {
                for line in BufReader::new(events).lines().map_while(Result::ok) {
                    let Some(data) = line.strip_prefix("data: ") else { continue };
                    let job: Job = remote.parse(data.as_bytes())?;
                    if job.status.is_final() {
                        return Ok(job);
                    }
                    show(&job, &mut meter);
                }
                last_heard = Some(Instant::now());
            }
            Err(Fault::Failed(problem))
                if problem.is(ProblemKind::Unreachable)
                    && last_heard.is_some_and(|at| at.elapsed() < RESTART_PATIENCE) =>
            {
                meter.announce(0.0, "waiting for the server".into());
            }
            Err(fault) => return Err(fault),
        }
        thread::sleep(RETRY_PAUSE);
    }
}

fn show(job: &Job, meter: &mut Meter) {
    match &job.progress {
        Some(progress) => meter.show(progress),
        None => {
            let cases = job.finished_cases.zip(job.cases);
            let done = cases.map_or(0.0, |(finished, cases)| f64::from(finished) / f64::from(cases));
            meter.announce(done, jobs::state(job).unwrap_or(job.status.name().into()));
        }
    }
}
