//! The server's hold on its workers.

use std::io;
use std::process::Stdio;
use std::sync::Mutex;

use tokio::io::BufReader;
use tokio::process::{Child, Command};

use super::{Orders, Replies};
use crate::WorkerCommand;

/// A worker that has needed more than this is not used again, since an allocator keeps what it had.
const REUSABLE_BYTES: u64 = 64 << 20;

/// Workers that wait for work. It starts one whenever none does, so its callers bound their number.
pub(crate) struct Pool {
    command: WorkerCommand,
    idle: Mutex<Vec<Worker>>,
}

/// Dropping it kills the process.
pub(crate) struct Worker {
    process: Child,
    pub(crate) orders: Orders,
    pub(crate) replies: Replies,
}

impl Pool {
    /// Starts the first worker, which shows that the command works.
    pub(crate) fn new(command: WorkerCommand) -> io::Result<Self> {
        Ok(Self { idle: Mutex::new(vec![Worker::start(&command)?]), command })
    }

    pub(crate) fn take(&self) -> io::Result<Worker> {
        while let Some(mut worker) = self.pop() {
            if worker.process.try_wait()?.is_none() {
                return Ok(worker);
            }
        }
        Worker::start(&self.command)
    }

    /// Takes back a worker that has answered its order in full, which took about `memory` bytes.
    pub(crate) async fn give_back(&self, worker: Worker, memory: u64) {
        if memory <= REUSABLE_BYTES {
            self.idle.lock().unwrap().push(worker);
        } else {
            worker.kill().await;
        }
    }

    fn pop(&self) -> Option<Worker> {
        self.idle.lock().unwrap().pop()
    }
}

impl Worker {
    fn start(command: &WorkerCommand) -> io::Result<Self> {
        let mut process = Command::new(&command.program)
            .args(&command.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Ctrl-C is for the server, which then has each worker take a checkpoint.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), format!("cannot start a worker: {error}")))?;
        let orders = Orders(process.stdin.take().expect("it is piped"));
        let replies = Replies(BufReader::with_capacity(1 << 16, process.stdout.take().expect("it is piped")));
        Ok(Self { process, orders, replies })
    }

    pub(crate) fn process_id(&self) -> Option<u32> {
        self.process.id()
    }

    /// Returns once its memory is free. Tells how it ended, which may have been before this call.
    pub(crate) async fn kill(mut self) -> String {
        self.process.start_kill().ok();
        self.process.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}
