//! The loop, and its fine sweep.

use std::time::Instant;

use paratime_propagator::{Leg, Propagator, State, Status};
use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::observer::Pulse;
use crate::training::TrainingSet;
use crate::{Checkpoint, Iteration, Observer, Problem, Settings};

/// What a solve found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Solution {
    /// Whether every slice was accepted.
    pub converged: bool,
    /// The state at each boundary.
    pub boundaries: Vec<State>,
    /// The states at the problem's sample times, one after another. It is empty unless `converged`.
    pub samples: Vec<f64>,
    /// What each iteration did.
    pub history: Vec<Iteration>,
    /// The largest jump at an accepted boundary, in scaled units.
    pub largest_jump: f64,
    pub(crate) floors: Vec<f64>,
    /// What a Gaussian process has learned, from which a band can be drawn.
    pub(crate) training: TrainingSet,
}

/// Why a solve has no solution.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The fine solver failed from an accepted boundary.
    #[error("the solution is not finite after t = {}", .leg.time)]
    NotFinite {
        /// The state at that boundary.
        start: State,
        /// How far the fine solver came.
        leg: Box<Leg>,
    },
    /// The observer asked to stop.
    #[error("the solve was stopped")]
    Stopped,
}

pub(crate) struct Solver<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) settings: &'a Settings,
    pub(crate) coarse: Option<&'a mut dyn Propagator>,
    pub(crate) model: Box<dyn Model>,
    pub(crate) pulse: Pulse<'a>,
    pub(crate) state: Checkpoint,
    fine: &'a mut dyn Propagator,
}

/// Solves a problem with Parareal or, if there is no coarse solver, serially.
///
/// `resume` must come from a solve of the same problem, with the same settings and solvers.
pub fn solve<'a>(
    problem: &'a Problem,
    settings: &'a Settings,
    coarse: Option<&'a mut dyn Propagator>,
    fine: &'a mut dyn Propagator,
    observer: &'a mut dyn Observer,
    resume: Option<Checkpoint>,
) -> Result<Solution, Error> {
    let needs_guess = resume.is_none() && coarse.is_some();
    let state = resume.unwrap_or_else(|| Checkpoint::new(problem));
    let model = settings.correction.model(settings.seed);
    let mut solver = Solver { problem, settings, coarse, model, pulse: Pulse::new(observer), state, fine };
    if needs_guess {
        solver.first_guess()?;
    }
    while solver.state.accepted < problem.slices() && solver.state.history.len() < settings.max_iterations {
        if solver.state.legs.is_empty() {
            solver.plan_sweep();
            solver.add_probes()?;
        }
        solver.fine_sweep()?;
        let before = (settings.probes > 0).then(|| solver.state.iterate.clone());
        solver.correct()?;
        before.inspect(|before| solver.note_moves(before));
        solver.finish_iteration();
    }
    Ok(solver.into_solution())
}

impl Solver<'_> {
    fn plan_sweep(&mut self) {
        let (problem, state) = (self.problem, &mut self.state);
        let leg = |slice: usize| Leg {
            sample_times: problem.samples_inside(slice).to_vec(),
            ..Leg::new(slice, problem.span(slice), state.iterate[slice].clone())
        };
        state.legs = (state.accepted..state.iterate.len().min(problem.slices())).map(leg).collect();
        (state.current.first_slice, state.current.slices) = (state.accepted, state.legs.len());
    }

    fn fine_sweep(&mut self) -> Result<(), Error> {
        while self.state.legs.iter().any(Leg::is_open) {
            self.pulse.observer.checkpoint(&self.state);
            let started = Instant::now();
            self.fine.advance(&mut self.state.legs, self.pulse.due());
            self.state.current.fine_seconds += started.elapsed().as_secs_f64();
            if self.state.legs[0].status == Status::Failed {
                let start = self.state.iterate[self.state.accepted].clone();
                return Err(Error::NotFinite { start, leg: Box::new(self.state.legs.swap_remove(0)) });
            }
            self.update_progress();
            self.pulse.beat()?;
        }
        Ok(())
    }

    fn update_progress(&mut self) {
        let Checkpoint { legs, history, accepted, current, .. } = &self.state;
        let done = legs.iter().map(Leg::share_done).sum::<f64>() / legs.len() as f64;
        let later_sweeps = self.sweeps_left().saturating_sub(1);
        // Sweeps shrink as slices are accepted, once there are more slices than run at once.
        let shrinking = if legs.len() > self.fine.concurrency() { 0.5 } else { 1.0 };
        let sweeps_left = 1.0 - done + shrinking * later_sweeps as f64;
        let has_basis = done > 0.0 && (self.coarse.is_none() || history.len() > 1);
        let progress = &mut self.pulse.progress;
        (progress.iterations, progress.converged_slices, progress.sweep_done) =
            (history.len(), *accepted, done);
        progress.seconds_left = has_basis.then(|| current.fine_seconds / done * sweeps_left);
    }

    /// By the pace of the front or by the fall of the defect, whichever is sooner.
    fn sweeps_left(&self) -> usize {
        let open = self.problem.slices() - self.state.accepted;
        let [.., before, latest] = &self.state.history[..] else { return open };
        let by_front = open.div_ceil(latest.converged_slices - before.converged_slices);
        let by_defect = (latest.defect / self.settings.tolerance).ln() / (before.defect / latest.defect).ln();
        if by_defect > 0.0 { by_front.min(by_defect.ceil() as usize) } else { by_front }
    }

    fn finish_iteration(&mut self) {
        let state = &mut self.state;
        let (number, converged_slices) = (state.history.len() + 1, state.accepted);
        let iteration = Iteration { number, converged_slices, ..std::mem::take(&mut state.current) };
        self.pulse.observer.iteration(&iteration);
        state.history.push(iteration);
    }

    fn into_solution(self) -> Solution {
        let Checkpoint {
            iterate, accepted, samples: inside, history, largest_jump, yardstick, training, ..
        } = self.state;
        let converged = accepted == self.problem.slices();
        let training = if self.settings.correction.has_doubts() { training } else { TrainingSet::default() };
        let mut samples = Vec::new();
        if converged {
            samples.reserve_exact(self.problem.sample_times.len() * self.problem.initial.len());
            for (boundary, inside) in inside.into_iter().chain([Vec::new()]).enumerate() {
                if self.problem.samples_from(boundary).1 {
                    samples.extend_from_slice(&iterate[boundary]);
                }
                samples.extend(inside);
            }
        }
        Solution {
            converged,
            boundaries: iterate,
            samples,
            history,
            largest_jump,
            floors: yardstick.floors,
            training,
        }
    }
}
