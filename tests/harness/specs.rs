//! Specs of known length and outcome.

use serde_json::{Value, json};

/// Chaotic, so that a difference in the last bit shows at the end. A second takes about 2e8 steps.
pub(crate) fn lorenz(steps: f64) -> Value {
    json!({"preset": "lorenz", "method": "rwparareal", "fine": {"steps": steps}})
}

pub(crate) fn tiny() -> Value {
    json!({"preset": "lorenz"})
}

/// It would take months, all in one slice and on one thread.
pub(crate) fn endless() -> Value {
    json!({"preset": "lorenz", "method": "serial", "slices": 1, "fine": {"steps": 1e15}})
}

/// Chaos lets each iteration settle only a few of its slices, so there are thousands, of about 0.1 s each.
pub(crate) fn unending_iteration() -> Value {
    with(tiny(), json!({"problem": {"time": [0, 7200]}, "slices": 20_000, "fine": {"steps": 1e8}}))
}

/// Its solution has 24 bytes for each sample.
pub(crate) fn sampled(samples: usize) -> Value {
    with(tiny(), json!({"output": {"samples": samples}}))
}

pub(crate) fn unconverged() -> Value {
    with(tiny(), json!({"max_iterations": 2}))
}

/// Its solution, 1/(1 - t), ends at t = 1.
pub(crate) fn blow_up() -> Value {
    let problem = json!({"equations": {"y": "y^2"}, "initial": {"y": 1}, "time": [0, 2]});
    json!({"problem": problem, "method": "serial", "fine": {"scheme": "rk4", "steps": 2000}})
}

/// Sets some of a spec's top-level keys.
pub(crate) fn with(mut spec: Value, keys: Value) -> Value {
    spec.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    spec
}
