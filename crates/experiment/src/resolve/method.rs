//! The method and its two solvers.

use paratime_equations::System;
use paratime_kernels::{Footprint, Noise, Recipe, Schedule, Scheme, Tableau};
use paratime_parareal::{Problem, Settings};

use super::{model, positive};
use crate::SpecError;
use crate::error::{pointer_to, require};
use crate::limits::{MAX_KERNEL_OPERATIONS, MAX_STEPS};
use crate::spec::{self, Method, Solver, Spec, Stop};

const DEFAULT_TOLERANCE: f64 = 5e-7;

/// A solver, ready to compile.
#[derive(Debug, Clone)]
pub(crate) struct Integrator {
    pub(crate) recipe: Recipe,
    pub(crate) footprint: Footprint,
    /// The step that was asked for, before any rounding.
    pub(crate) longest_step: f64,
    pub(crate) schedule: Schedule,
}

/// Replaces `auto` by a method.
pub(super) fn choose(spec: &mut Spec) {
    if spec.method.is_none_or(|method| method == Method::Auto) {
        spec.method = Some(if spec.coarse.is_some() { Method::Secant } else { Method::Serial });
    }
}

pub(super) fn integrators(
    spec: &mut Spec,
    system: &System,
    boundaries: &[f64],
    noise: Option<Noise>,
) -> Result<(Option<Integrator>, Integrator), SpecError> {
    let fine = integrator("fine", spec.fine.as_mut(), system, boundaries, noise)?;
    let is_serial = spec.method == Some(Method::Serial);
    let coarse = (!is_serial).then(|| integrator("coarse", spec.coarse.as_mut(), system, boundaries, None));
    Ok((coarse.transpose()?, fine))
}

fn integrator(
    role: &str,
    solver: Option<&mut Solver>,
    system: &System,
    boundaries: &[f64],
    noise: Option<Noise>,
) -> Result<Integrator, SpecError> {
    let pointer = pointer_to("", role);
    let solver = solver.ok_or_else(|| {
        SpecError::new(
            &pointer,
            format!("Give a `{role}` solver, such as {{\"scheme\": \"rk4\", \"steps\": 1000}}."),
        )
    })?;
    let scheme = match solver.scheme.get_or_insert(spec::Scheme::Rk4) {
        spec::Scheme::Rk1 => Scheme::RungeKutta(Tableau::EULER),
        spec::Scheme::Rk2 => Scheme::RungeKutta(Tableau::MIDPOINT),
        spec::Scheme::Heun => Scheme::RungeKutta(Tableau::HEUN),
        spec::Scheme::Rk4 => Scheme::RungeKutta(Tableau::RK4),
        spec::Scheme::Rk8 => Scheme::RungeKutta(Tableau::COOPER_VERNER),
        spec::Scheme::Ab1 => Scheme::Bashforth(1),
        spec::Scheme::Ab2 => Scheme::Bashforth(2),
        spec::Scheme::Ab3 => Scheme::Bashforth(3),
        spec::Scheme::Ab4 => Scheme::Bashforth(4),
        spec::Scheme::Ab5 => Scheme::Bashforth(5),
        spec::Scheme::Am0 => Scheme::Moulton(0),
        spec::Scheme::Am1 => Scheme::Moulton(1),
        spec::Scheme::Am2 => Scheme::Moulton(2),
        spec::Scheme::Am3 => Scheme::Moulton(3),
    };
    let recipe = Recipe { scheme, noise };
    let footprint = Footprint::of(system, recipe).ok_or_else(|| {
        SpecError::new(
            pointer_to(&pointer, "scheme"),
            "This problem's Jacobian is too large for an implicit scheme: use fewer points, or an explicit scheme.",
        )
    })?;
    require(footprint.operations <= MAX_KERNEL_OPERATIONS, "/problem/equations", || {
        format!(
            "A step of the {role} scheme takes about {} operations, and the limit is {MAX_KERNEL_OPERATIONS}.",
            footprint.operations
        )
    })?;
    require(footprint.is_addressable(), "/problem/grid", || {
        format!("This grid is too large for memory: the {role} scheme's stages pass 2 GiB for one slice.")
    })?;

    let length = (boundaries[boundaries.len() - 1] - boundaries[0]).abs();
    let (pointer, longest) = match (solver.steps, solver.dt) {
        (Some(steps), None) => (pointer_to(&pointer, "steps"), length / steps as f64),
        (None, Some(dt)) => (pointer_to(&pointer, "dt"), dt),
        _ => return Err(SpecError::new(pointer, "Give either `steps` or `dt`.")),
    };
    require(solver.steps != Some(0), &pointer, || "This must be at least 1.".into())?;
    require(length / positive(longest, &pointer)? <= MAX_STEPS as f64, &pointer, || {
        format!("A solver may take at most {MAX_STEPS:e} steps.")
    })?;
    Ok(Integrator { recipe, footprint, longest_step: longest, schedule: Schedule::new(boundaries, longest) })
}

pub(super) fn settings(spec: &mut Spec, problem: &Problem, seed: u64) -> Result<Settings, SpecError> {
    let slices = problem.slices();
    let tolerance = positive(*spec.tolerance.get_or_insert(DEFAULT_TOLERANCE), "/tolerance")?;
    let stop = match spec.stop.get_or_insert(Stop::Defect) {
        Stop::Defect => paratime_parareal::Stop::Defect,
        Stop::Increment => paratime_parareal::Stop::Increment,
    };
    let given_iterations = *spec.max_iterations.get_or_insert(slices);
    require(given_iterations > 0, "/max_iterations", || "This must be at least 1.".into())?;
    let max_iterations = if spec.method == Some(Method::Serial) { slices } else { given_iterations };

    let (correction, max_samples, probes) = model::resolve(spec, problem)?;
    Ok(Settings { correction, tolerance, stop, max_iterations, max_samples, probes, seed })
}
