//! How a caller follows a run, and stops it.

use std::ops::ControlFlow;
use std::time::Instant;

use paratime_parareal as parareal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::checkpoint::{Checkpoint, Finished, Snapshot};
use crate::{Experiment, Failure, FailureKind, IterationRecord};

/// Follows a run. All calls come from one thread, and the run waits for them.
pub trait Observer: Send {
    /// Called about twenty times a second. Breaking ends the run with [`FailureKind::Stopped`].
    fn progress(&mut self, _progress: &Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Called after each iteration. A resumed run first repeats those before its checkpoint.
    fn iteration(&mut self, _record: &IterationRecord) {}

    /// Called wherever the run could later be resumed from, many times a second. The offer is free;
    /// only writing the snapshot takes time.
    fn checkpoint(&mut self, _snapshot: &Snapshot) {}
}

impl Observer for () {}

/// How far a run has come.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// Which solve is running.
    pub phase: Phase,
    /// The iterations that are complete.
    pub iterations: usize,
    /// The slices that are accepted.
    pub converged_slices: usize,
    /// The number of slices.
    pub slices: usize,
    /// The share of the current fine sweep that is done, from 0 to 1.
    pub sweep_done: f64,
    /// Time spent running so far.
    pub elapsed_seconds: f64,
    /// The time left in this phase if slices go on being accepted at the latest rate. Convergence
    /// tends to speed up, so it errs on the long side. It is null until there is a basis for it.
    pub seconds_left: Option<f64>,
}

/// The solves of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The one that the spec describes.
    Solving,
    /// The serial one that `compare_serial` asks for.
    Comparing,
}

/// Stands between the iteration and the caller's observer, and keeps the clock.
pub(super) struct Relay<'a> {
    observer: &'a mut dyn Observer,
    slices: usize,
    time_limit: Option<f64>,
    started: Instant,
    /// The time that the run had taken when it was resumed.
    earlier_seconds: f64,
    /// The probes for each slice, once they are chosen.
    pub(super) probes: Option<usize>,
    /// The main solve, while the comparison runs.
    pub(super) finished: Option<Finished>,
}

impl<'a> Relay<'a> {
    pub(super) fn new(observer: &'a mut dyn Observer, experiment: &Experiment, started: Instant) -> Self {
        Self {
            observer,
            slices: experiment.problem.slices(),
            time_limit: experiment.spec.time_limit,
            started,
            earlier_seconds: 0.0,
            probes: experiment
                .spec
                .model
                .as_ref()
                .and_then(|model| model.probes)
                .map(|_| experiment.settings.probes),
            finished: None,
        }
    }

    /// Takes over from a checkpoint, and returns the part of it that the iteration resumes from.
    pub(super) fn resume(&mut self, checkpoint: Checkpoint) -> parareal::Checkpoint {
        let Checkpoint { seconds, probes, finished, current } = checkpoint;
        let history = finished.as_ref().map_or(current.history(), |finished| &finished.solution.history);
        history.iter().for_each(|iteration| self.observer.iteration(&iteration.into()));
        (self.earlier_seconds, self.probes, self.finished) = (seconds, probes, finished);
        current
    }

    pub(super) fn elapsed(&self) -> f64 {
        self.earlier_seconds + self.started.elapsed().as_secs_f64()
    }

    fn passed_limit(&self) -> Option<f64> {
        self.time_limit.filter(|&limit| self.elapsed() > limit)
    }

    /// Why the iteration was told to stop.
    pub(super) fn stop_reason(&self) -> Failure {
        match self.passed_limit() {
            Some(limit) => {
                Failure::new(FailureKind::TimeLimit, format!("The time limit of {limit} s has passed."))
            }
            None => Failure::new(FailureKind::Stopped, "The job was stopped."),
        }
    }
}

impl parareal::Observer for Relay<'_> {
    fn progress(&mut self, progress: &parareal::Progress) -> ControlFlow<()> {
        let &parareal::Progress { iterations, converged_slices, sweep_done, seconds_left } = progress;
        self.observer.progress(&Progress {
            phase: if self.finished.is_some() { Phase::Comparing } else { Phase::Solving },
            iterations,
            converged_slices,
            slices: self.slices,
            sweep_done: sweep_done.clamp(0.0, 1.0),
            elapsed_seconds: self.elapsed(),
            seconds_left,
        })?;
        if self.passed_limit().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn iteration(&mut self, iteration: &parareal::Iteration) {
        if self.finished.is_none() {
            self.observer.iteration(&iteration.into());
        }
    }

    fn checkpoint(&mut self, current: &parareal::Checkpoint) {
        let seconds = self.elapsed();
        self.observer.checkpoint(&Snapshot {
            seconds,
            probes: self.probes,
            finished: self.finished.as_ref(),
            current,
        });
    }
}
