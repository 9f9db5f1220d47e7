//! What the server and a worker say to each other.
//!
//! A frame is two little-endian 32-bit lengths, a message in JSON, and an attachment of raw bytes.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use paratime_experiment::{IterationRecord, PlanOptions, Progress};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::CheckpointPolicy;
use crate::Problem;
use crate::job::{Ending, Part, Terms};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    /// Check the attached spec. The answer is an `Admitted` for the job and for each of its cases, and
    /// then `Checked`.
    Check,
    /// Plan the attached spec. The answer is `Forecast`.
    Plan(PlanOptions),
    /// Solve the attached spec, from its checkpoint if there is one. The answer ends with `Ended` or
    /// `Paused`.
    Solve(CheckpointPolicy),
    /// Take a checkpoint and stop. A worker that is not solving ignores this.
    Pause,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    /// The spec to store is attached.
    Admitted(Terms),
    Checked(Result<(), Problem>),
    /// The plan is attached, as JSON, unless there is a problem. Its pilot runs took at most this memory.
    Forecast(Result<u64, Problem>),
    Progress(Progress),
    Iteration(IterationRecord),
    Checkpointed {
        seconds: f64,
    },
    /// The chunk with this number is attached.
    Chunk(Part, u32),
    Paused,
    Ended(Ending),
}

/// The server's end of a worker's standard input.
pub(crate) struct Orders(pub(super) ChildStdin);

impl Orders {
    pub(crate) async fn send(&mut self, order: &Order, attachment: &[u8]) -> io::Result<()> {
        self.0.write_all(&frame(order, attachment)?).await
    }
}

/// The server's end of a worker's standard output.
pub(crate) struct Replies(pub(super) BufReader<ChildStdout>);

impl Replies {
    /// A worker is of no more use if this is cancelled, since half a frame may have been read.
    pub(crate) async fn receive(&mut self) -> io::Result<(Reply, Vec<u8>)> {
        let mut header = Header::default();
        self.0.read_exact(header.as_flattened_mut()).await?;
        let [mut message, mut attachment] = buffers(header);
        self.0.read_exact(&mut message).await?;
        self.0.read_exact(&mut attachment).await?;
        Ok((serde_json::from_slice(&message)?, attachment))
    }
}

pub(super) fn read_order(input: &mut impl Read) -> io::Result<(Order, Vec<u8>)> {
    let mut header = Header::default();
    input.read_exact(header.as_flattened_mut())?;
    let [mut message, mut attachment] = buffers(header);
    input.read_exact(&mut message)?;
    input.read_exact(&mut attachment)?;
    Ok((serde_json::from_slice(&message)?, attachment))
}

/// A worker's end of its standard output. Replies wait in a buffer until it is flushed.
pub(super) struct Outbox(pub(super) BufWriter<File>);

impl Outbox {
    pub(super) fn send(&mut self, reply: &Reply, attachment: &[u8]) -> io::Result<()> {
        self.0.write_all(&frame(reply, attachment)?)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

type Header = [[u8; 4]; 2];

fn frame(message: &impl Serialize, attachment: &[u8]) -> io::Result<Vec<u8>> {
    let message = serde_json::to_vec(message)?;
    let length = |bytes: &[u8]| u32::try_from(bytes.len()).map(u32::to_le_bytes).map_err(io::Error::other);
    Ok([&length(&message)?, &length(attachment)?, &*message, attachment].concat())
}

fn buffers(header: Header) -> [Vec<u8>; 2] {
    header.map(|length| vec![0; u32::from_le_bytes(length) as usize])
}
