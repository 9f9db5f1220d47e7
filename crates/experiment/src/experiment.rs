use paratime_equations::System;
use paratime_parareal::{Problem, Settings};
use paratime_uncertainty::Inference;
use serde_json::Value;

use crate::resolve::{self, Bands, Integrator, NamedInference};
use crate::spec::Spec;
use crate::{Coordinates, InvalidSpec, Layout, Resources, SpecError, json, presets};

/// A spec that has been checked, and is ready to run.
#[derive(Debug)]
pub struct Experiment {
    pub(crate) spec: Spec,
    pub(crate) system: System,
    pub(crate) problem: Problem,
    pub(crate) settings: Settings,
    /// `None` for a serial solve.
    pub(crate) coarse: Option<Integrator>,
    pub(crate) fine: Integrator,
    pub(crate) bands: Option<Bands>,
    pub(crate) inference: Option<NamedInference>,
}

impl Experiment {
    /// Reads and checks a spec that has no `sweep`.
    pub fn from_json(text: &[u8]) -> Result<Self, InvalidSpec> {
        Self::from_document(json::parse(text)?)
    }

    pub(crate) fn from_document(document: Value) -> Result<Self, InvalidSpec> {
        let spec: Spec = json::read(&presets::expand(document)?)?;
        if spec.sweep.is_some() {
            return Err(SpecError::new("/sweep", "A sweep cannot stand where one solve is expected.").into());
        }
        resolve::experiment(spec)
    }

    /// The spec with its preset applied and every default filled in. It reruns to the same bits.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// How many threads a run would use.
    pub fn threads(&self, resources: &Resources) -> usize {
        // One slice of a small system at a time has nothing to share out.
        let is_lone = self.coarse.is_none() && self.bands.is_none() && self.inference.is_none();
        let useful = if is_lone && self.system.grid().axes.is_empty() { 1 } else { resources.threads };
        self.spec.threads.map_or(useful, |threads| threads.min(useful))
    }

    /// The inference that the spec asks for, whose likelihood can be evaluated on its own.
    pub fn inference(&self) -> Option<&Inference> {
        self.inference.as_ref().map(|named| &named.inference)
    }

    pub(crate) fn layout(&self) -> Layout {
        let axes = self.system.grid().axes.iter();
        Layout {
            variables: self.system.variables().to_vec(),
            axes: axes
                .map(|axis| Coordinates { name: axis.name.into(), values: axis.coordinates() })
                .collect(),
            times: self.problem.sample_times.clone(),
        }
    }
}
