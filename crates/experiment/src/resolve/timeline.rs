//! The times of slice boundaries, of breaks and of output.

use paratime_equations::System;
use paratime_kernels::{Breaks, Hazards};
use paratime_uncertainty::STATISTICS;

use super::{Constants, count_in};
use crate::SpecError;
use crate::error::{pointer_to, require};
use crate::limits::{MAX_BREAKPOINTS, MAX_OUTPUT_TIMES, MAX_OUTPUT_VALUES, MAX_SLICES};
use crate::spec::{Output, Real, Slices, Spec};

const SLICES: &str = "/slices";

/// By the number of axes.
const DEFAULT_SAMPLES: [usize; 4] = [201, 101, 11, 11];

/// A default never asks for more values than this.
const DEFAULT_OUTPUT_VALUES: usize = 20_000_000;

/// Where steps must stop.
#[derive(Debug, Clone)]
pub(crate) struct Interruptions {
    /// The spec's breakpoints, and the jumps of the equations.
    pub(crate) breaks: Breaks,
    /// Those, and whatever else an adaptive step could grow past.
    pub(crate) for_adaptive: Hazards,
    /// Whether a condition was left out, because it changes too often.
    pub(crate) is_partial: bool,
}

/// The boundaries that the spec lists, or else the ends of the span.
pub(super) fn listed_boundaries(
    spec: &Spec,
    span: [f64; 2],
    system: &mut System,
) -> Result<Vec<f64>, SpecError> {
    let Some(Slices::Boundaries(list)) = &spec.slices else { return Ok(span.into()) };
    require(list.len() <= MAX_SLICES + 1, SLICES, || format!("There may be at most {MAX_SLICES} slices."))?;
    let times = listed(list, span, SLICES, system)?;
    require(times.first() == Some(&span[0]) && times.last() == Some(&span[1]), SLICES, || {
        format!("The list must start at {} and end at {}, as `problem.time` does.", span[0], span[1])
    })?;
    Ok(times)
}

pub(super) fn equal_slices(span: [f64; 2], count: usize) -> Result<Vec<f64>, SpecError> {
    equally_spaced(span, count_in(count, 1..=MAX_SLICES, SLICES)?, SLICES)
}

/// A breakpoint outside the span is of no account, so that a patch may shorten the span.
pub(super) fn interruptions(
    given: &[Real],
    span: [f64; 2],
    system: &mut System,
) -> Result<Interruptions, SpecError> {
    const POINTER: &str = "/problem/breakpoints";
    require(given.len() <= MAX_BREAKPOINTS, POINTER, || {
        format!("There may be at most {MAX_BREAKPOINTS} breakpoints.")
    })?;
    let mut jumps = system.jumps(span);
    for (index, real) in given.iter().enumerate() {
        jumps.times.push([system.real(real, POINTER, index)?; 2]);
    }
    let (hazards, markers) = (system.hazard_times(span), system.hazard_markers().into());
    Ok(Interruptions {
        breaks: Breaks::new(jumps.times.iter().copied()),
        for_adaptive: Hazards { breaks: Breaks::new(jumps.times.into_iter().chain(hazards.times)), markers },
        is_partial: jumps.is_partial || hazards.is_partial,
    })
}

pub(super) fn sample_times(
    spec: &mut Spec,
    span: [f64; 2],
    system: &mut System,
) -> Result<Vec<f64>, SpecError> {
    let values_per_time = system.unknowns() * spec.uncertainty.as_ref().map_or(1, |_| 1 + STATISTICS.len());
    let Output { times, samples } = spec.output.get_or_insert_default();
    let (pointer, count) = match (&*times, *samples) {
        (Some(_), Some(_)) => return Err(SpecError::new("/output", "Give either `times` or `samples`.")),
        (Some(times), None) => ("/output/times", times.len()),
        (None, _) => {
            let default =
                (DEFAULT_OUTPUT_VALUES / values_per_time).clamp(2, DEFAULT_SAMPLES[system.grid().axes.len()]);
            ("/output/samples", *samples.get_or_insert(default))
        }
    };
    let most = MAX_OUTPUT_TIMES.min(MAX_OUTPUT_VALUES / values_per_time);
    require((1..=most).contains(&count), pointer, || {
        format!("A problem of this size may have 1 to {most} output times, but this asks for {count}.")
    })?;
    match times {
        Some(times) => listed(times, span, pointer, system),
        None if count == 1 => Ok(vec![span[1]]),
        None => equally_spaced(span, count - 1, pointer),
    }
}

fn equally_spaced([start, end]: [f64; 2], intervals: usize, pointer: &str) -> Result<Vec<f64>, SpecError> {
    let time = |index: usize| start + (end - start) * index as f64 / intervals as f64;
    let times: Vec<f64> = (0..intervals).map(time).chain([end]).collect();
    require(times.is_sorted_by(|a, b| (b - a) * (end - start).signum() > 0.0), pointer, || {
        "So many times cannot be told apart in this span. Shift `problem.time` nearer to zero.".into()
    })?;
    Ok(times)
}

/// Times inside the span, in the order of travel. One that is within rounding of an end is that end.
fn listed(list: &[Real], span: [f64; 2], pointer: &str, system: &mut System) -> Result<Vec<f64>, SpecError> {
    let [start, end] = span;
    let (direction, rounding) = ((end - start).signum(), 1e-12 * (end - start).abs());
    let mut times: Vec<f64> = Vec::with_capacity(list.len());
    for (index, real) in list.iter().enumerate() {
        let time = system.real(real, pointer, index)?;
        let past_start = (start - time) * direction;
        let time = match time {
            _ if (0.0..=rounding).contains(&past_start) => start,
            _ if (end - time).abs() <= rounding => end,
            _ => time,
        };
        let fault = |detail: String| Err(SpecError::new(pointer_to(pointer, index), detail));
        if past_start > rounding || (time - end) * direction > 0.0 {
            return fault(format!("{time} lies outside the span from {start} to {end}."));
        }
        if let Some(last) = times.last().filter(|&last| (time - last) * direction <= 0.0) {
            return fault(format!(
                "Times must run in order from the start to the end, but {time} follows {last}."
            ));
        }
        times.push(time);
    }
    Ok(times)
}
