//! Ready-made specs. They are JSON like any user's, and take the same path to machine code.

use paratime_equations::did_you_mean;
use serde_json::Value;

use crate::{SpecError, json};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../presets/", $name, ".json")))),*]
    };
}

const PRESETS: &[(&str, &str)] = embed![
    "fhn",
    "fhn-uncertainty",
    "fhn-inference",
    "rossler",
    "hopf",
    "hopf-64",
    "hopf-128",
    "hopf-256",
    "hopf-512",
    "brusselator",
    "double-pendulum",
    "lorenz",
    "thomas",
    "thomas-64",
    "thomas-128",
    "thomas-256",
    "thomas-512",
    "burgers",
    "burgers-t5",
    "burgers-1128",
    "fhn-pde",
    "fhn-pde-12",
    "fhn-pde-14",
    "fhn-pde-16",
    "diffusion-reaction",
    "diffusion-reaction-28",
    "diffusion-reaction-41",
    "diffusion-reaction-77",
    "diffusion-reaction-113",
    "diffusion-reaction-164",
    "diffusion-reaction-235",
    "shallow-water",
    "shallow-water-144x72",
    "shallow-water-201x101",
    "shallow-water-264x133",
    "shallow-water-bathymetry",
    "heat",
    "brusselator-3d",
];

/// The names of the presets.
pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|&(name, _)| name)
}

/// The whole spec of a preset. Its name ignores case.
pub fn get(name: &str) -> Result<Value, SpecError> {
    let Some((_, text)) = PRESETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
        let detail = format!("Unknown preset `{name:.80}`.{}", did_you_mean(name, names()));
        return Err(SpecError::new("/preset", detail));
    };
    expand(json::parse(text.as_bytes())?)
}

/// Applies a spec to the preset that it names, if any. A `null` then stands for no value.
pub(crate) fn expand(mut patch: Value) -> Result<Value, SpecError> {
    let mut spec = match patch.as_object_mut().and_then(|entries| entries.shift_remove("preset")) {
        Some(Value::String(name)) => get(&name)?,
        None | Some(Value::Null) => Value::Null,
        Some(_) => return Err(SpecError::new("/preset", "Expected the name of a preset.")),
    };
    json::merge(&mut spec, patch);
    Ok(spec)
}
