//! A worker solves a spec.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use paratime_experiment::{
    Experiment, FailureKind, InvalidSpec, IterationRecord, Observer, Outcome, Progress, Resources, Snapshot,
};
use serde::Serialize;

use super::checkpoint::{CheckpointPolicy, Checkpoints};
use super::protocol::{Outbox, Reply};
use crate::job::{CHUNK_BYTES, Ending, Part};

pub(super) fn reply(
    spec: Vec<u8>,
    resources: &Resources,
    policy: CheckpointPolicy,
    pause: &AtomicBool,
    outbox: &Outbox,
) -> io::Result<()> {
    let last = match prepare(spec, resources) {
        Err(invalid) => Reply::Ended(Ending::failed(invalid)),
        Ok(experiment) => {
            let resume = policy.load();
            let mut reporter =
                Reporter { outbox, checkpoints: Checkpoints::new(policy), pause, is_paused: false };
            match experiment.run(resources, &mut reporter, resume) {
                Ok(outcome) => Reply::Ended(send_outcome(outcome, outbox)?),
                Err(failure) if failure.kind == FailureKind::Stopped => Reply::Paused,
                Err(failure) => Reply::Ended(Ending::failed(failure)),
            }
        }
    };
    outbox.send(&last, &[])
}

/// The spec passed these checks when it was submitted, but the server may have had more memory then.
fn prepare(spec: Vec<u8>, resources: &Resources) -> Result<Experiment, InvalidSpec> {
    let experiment = Experiment::from_json(&spec)?;
    experiment.check_fits(resources)?;
    Ok(experiment)
}

/// It ignores a failure to send: that means that the server is gone, which ends this process.
struct Reporter<'a> {
    outbox: &'a Outbox,
    checkpoints: Checkpoints,
    pause: &'a AtomicBool,
    is_paused: bool,
}

impl Observer for Reporter<'_> {
    fn progress(&mut self, progress: &Progress) -> ControlFlow<()> {
        self.outbox.send(&Reply::Progress(*progress), &[]).and_then(|()| self.outbox.flush()).ok();
        if self.is_paused { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn iteration(&mut self, record: &IterationRecord) {
        self.outbox.send(&Reply::Iteration(record.clone()), &[]).ok();
    }

    fn checkpoint(&mut self, snapshot: &Snapshot) {
        if self.is_paused {
            return;
        }
        self.is_paused = self.pause.load(Ordering::Relaxed);
        if let Some(cost) = self.checkpoints.offer(snapshot, self.is_paused) {
            self.outbox.send(&Reply::Checkpointed { seconds: cost.as_secs_f64() }, &[]).ok();
        }
    }
}

fn send_outcome(Outcome { report, solution, samples }: Outcome, outbox: &Outbox) -> io::Result<Ending> {
    send_json(Part::Result, &report, outbox)?;
    samples.iter().try_for_each(|samples| send_json(Part::Samples, samples, outbox))?;
    if let Ok(solution) = &solution {
        send_json(Part::Layout, &solution.layout, outbox)?;
        for (number, values) in (0..).zip(solution.values.chunks(CHUNK_BYTES / size_of::<f64>())) {
            let bytes: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
            outbox.send(&Reply::Chunk(Part::Solution, number), bytes.as_flattened())?;
        }
    }
    Ok(Ending { summary: Some(Box::new((&report).into())), error: solution.err().map(Into::into) })
}

fn send_json(part: Part, value: &impl Serialize, outbox: &Outbox) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(CHUNK_BYTES, ChunkWriter { outbox, part, sent: 0 });
    serde_json::to_writer(&mut writer, value)?;
    writer.flush()
}

/// Sends each write as a chunk.
struct ChunkWriter<'a> {
    outbox: &'a Outbox,
    part: Part,
    sent: u32,
}

impl Write for ChunkWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.outbox.send(&Reply::Chunk(self.part, self.sent), chunk)?;
        self.sent += 1;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
