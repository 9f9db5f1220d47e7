//! What the benchmarks share. Nothing here is part of the product.

pub mod handwritten;

use paratime_experiment::{Experiment, Outcome, Resources};
use serde_json::Value;

/// Runs a spec that must be valid and must not fail.
pub fn solve(spec: &Value) -> Outcome {
    let mut resources = Resources::detect();
    if let Ok(name) = std::env::var("PARATIME_ISA") {
        resources.isa = name.parse().unwrap_or_else(|error| panic!("PARATIME_ISA: {error}"));
    }
    let experiment =
        Experiment::from_json(spec.to_string().as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    experiment.run(&resources, &mut (), None).unwrap_or_else(|failure| panic!("{failure}\n{spec:.300}"))
}

/// `base` with the keys of `patch` replaced.
pub fn with(base: &Value, patch: Value) -> Value {
    let mut merged = base.as_object().cloned().unwrap_or_default();
    merged.extend(patch.as_object().cloned().unwrap_or_default());
    merged.into()
}

/// Whether the command line asks for `name`: it has a part of it, or names nothing.
pub fn is_wanted(name: &str) -> bool {
    let filters: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}

/// Prints the head of a Markdown table.
pub fn print_head(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A figure with three significant digits.
pub fn figure(value: f64) -> String {
    let digits = 2 - value.abs().max(1e-9).log10().floor() as i32;
    let rounded = (value * 10f64.powi(digits)).round() / 10f64.powi(digits);
    format!("{rounded:.*}", digits.max(0) as usize)
}
