//! How much memory a run needs, known before it starts.

use paratime_parareal::{Correction, Settings};
use paratime_uncertainty::STATISTICS;

use crate::error::require;
use crate::{Experiment, Resources, SpecError};

/// The process, its threads' stacks and small allocations.
const BASE_BYTES: f64 = 16e6;

/// The bookkeeping of one state or one leg, beside its values.
const OVERHEAD_BYTES: f64 = 128.0;

/// The text of one number in the result.
const JSON_BYTES: f64 = 26.0;

/// A part of the estimate, with the key that sets its size and the way to shrink it.
struct Part {
    bytes: f64,
    pointer: &'static str,
    advice: &'static str,
}

impl Experiment {
    /// An upper estimate of the bytes that a run needs.
    pub fn memory(&self, resources: &Resources) -> u64 {
        (BASE_BYTES + self.memory_parts(resources).iter().map(|part| part.bytes).sum::<f64>()) as u64
    }

    /// Refuses a job that could not fit in the memory of `resources`, and names the largest cause.
    pub fn check_fits(&self, resources: &Resources) -> Result<(), SpecError> {
        let (needed, parts) = (self.memory(resources), self.memory_parts(resources));
        let largest =
            parts.iter().fold(&parts[0], |most, part| if part.bytes > most.bytes { part } else { most });
        require(needed <= resources.memory, largest.pointer, || {
            let [needed, limit] = [needed, resources.memory].map(|bytes| bytes as f64 / 1e9);
            format!(
                "This job needs about {needed:.2} GB of memory, and {limit:.2} GB is allowed. {}",
                largest.advice
            )
        })
    }

    fn memory_parts(&self, resources: &Resources) -> [Part; 6] {
        let (unknowns, slices) = (self.system.unknowns() as f64, self.problem.slices() as f64);
        let state = 8.0 * unknowns + OVERHEAD_BYTES;
        let on_grid = !self.system.grid().axes.is_empty();
        let solvers = self.coarse.iter().chain([&self.fine]);
        let footprints = solvers.map(|solver| solver.footprint);
        let threads = self.threads(resources) as f64;
        let kernels: f64 = footprints
            .map(|f| f.shared_bytes as f64 + threads * (f.thread_bytes + f.factor_bytes) as f64)
            .sum();

        // The iterate and, under Parareal, F and G from it. A comparison reuses the room of the last two.
        let states_per_slice =
            if self.coarse.is_some() { 3.0 * (1 + self.settings.probes) as f64 } else { 1.0 };
        let iterates = (states_per_slice * slices + 4.0 + 2.0 * threads) * state;
        // The samples are held twice while they are gathered or sent.
        let columns = self.bands.as_ref().map_or(1, |_| 1 + STATISTICS.len()) as f64;
        let output = self.problem.sample_times.len() as f64 * 8.0 * (2.0 * columns * unknowns + 6.0);

        // Paths are copied to reach a time between steps, and a calibration keeps two tables of 400 states.
        let path = 8.0 * unknowns * (1 + self.fine.recipe.scheme.history()) as f64;
        let paths = self.bands.as_ref().map_or(0.0, |bands| {
            let each = if bands.noise.is_some() { 2.0 * path + 8.0 * threads } else { 4.0 * state };
            bands.paths as f64 * each + if on_grid { 150.0 } else { 2500.0 } * path
        });
        let chains = self.inference().map_or(0.0, |inference| {
            let drawn = inference.chains * inference.iterations * inference.priors.len();
            let data = inference.times.len() * (inference.columns.len() + 4);
            40.0 * drawn as f64
                + (threads + 3.0) * (16.0 * data as f64 + 2.0 * path * inference.most_particles as f64)
        });

        let Settings { correction, max_samples, probes, .. } = self.settings;
        let sweeps = if probes == 0 { (slices + 1.0) / 2.0 } else { slices * (1 + probes) as f64 };
        let model = correction.memory(max_samples.min((slices * sweeps) as usize), self.system.unknowns());
        let (model_pointer, model_advice) = match correction {
            Correction::Gaussian => (
                "/method",
                "GParareal's memory grows with the square of its stored states: use `secant` or `nngparareal`.",
            ),
            _ => {
                ("/model/max_samples", "Store fewer states, or use the method `parareal`, which stores none.")
            }
        };
        [
            Part {
                bytes: kernels + unknowns * JSON_BYTES,
                pointer: if on_grid { "/problem/grid" } else { "/problem/equations" },
                advice: "Make the problem smaller, or use fewer threads.",
            },
            Part {
                bytes: iterates,
                pointer: if on_grid { "/problem/grid" } else { "/slices" },
                advice: "Each slice holds whole states: use fewer slices, or fewer unknowns.",
            },
            Part { bytes: output, pointer: "/output", advice: "Ask for fewer output times." },
            Part { bytes: paths, pointer: "/uncertainty/paths", advice: "Ask for fewer paths." },
            Part { bytes: chains, pointer: "/inference", advice: "Ask for fewer particles or iterations." },
            Part { bytes: model, pointer: model_pointer, advice: model_advice },
        ]
    }
}
