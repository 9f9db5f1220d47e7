//! The life of a worker process.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::{process, thread};

use paratime_experiment::Resources;

use super::protocol::{Order, Outbox, read_order};
use super::{check, solve};

/// Workers give way to the server, which must answer promptly while they keep every core busy.
const NICENESS: i32 = 10;

/// Serves the orders on standard input, and ends the process when that is closed.
pub fn work(resources: &Resources) -> io::Result<()> {
    rustix::process::nice(NICENESS).ok();
    // If memory runs out, Linux is to kill a worker and not the server.
    fs::write("/proc/self/oom_score_adj", "1000").ok();

    let mut outbox = Outbox(BufWriter::new(File::from(io::stdout().as_fd().try_clone_to_owned()?)));
    let pause = Arc::new(AtomicBool::new(false));
    for (order, spec) in listen(pause.clone()) {
        match order {
            Order::Check => check::reply(&spec, resources, &mut outbox)?,
            Order::Plan(options) => check::forecast(&spec, resources, &options, &mut outbox)?,
            Order::Solve(policy) => solve::reply(spec, resources, policy, &pause, &mut outbox)?,
            Order::Pause => {}
        }
        outbox.flush()?;
    }
    Ok(())
}

/// Reads on a thread of its own, so that a pause or the server's death is seen in the midst of a solve.
fn listen(pause: Arc<AtomicBool>) -> mpsc::Receiver<(Order, Vec<u8>)> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        while let Ok((order, attachment)) = read_order(&mut io::stdin()) {
            pause.store(matches!(order, Order::Pause), Ordering::Relaxed);
            sender.send((order, attachment)).ok();
        }
        process::exit(0);
    });
    receiver
}
