//! One whole step of a small system as a program that runs in place.

use paratime_equations::{Leaf, Node, System};
use rustc_hash::FxHashMap;

use crate::Tableau;
use crate::ir::{Builder, Lowering, Program};
use crate::stage::{Quantity, Stage};

/// The rows of a lane's data, before its unknowns.
pub(super) mod row {
    pub(crate) const STEPS_DONE: usize = 0;
    pub(crate) const START_TIME: usize = 1;
    pub(crate) const STEP_SIZE: usize = 2;
    pub(crate) const FIRST_UNKNOWN: usize = 3;
}

/// With `size_per_lane`, each lane has its own step size. Otherwise it is the one uniform, and its
/// products with the weights leave the loop.
pub(super) fn step_program(system: &System, tableau: &Tableau, size_per_lane: bool) -> Program {
    let (graph, mut builder) = (system.graph(), Builder::default());
    let offset = |variable: usize| (row::FIRST_UNKNOWN + variable) as isize;
    let step = if size_per_lane { builder.load(row::STEP_SIZE as isize) } else { builder.uniform(0) };
    let (done, start) = (builder.load(row::STEPS_DONE as isize), builder.load(row::START_TIME as isize));
    let variables = 0..system.unknowns();
    let mut states: Vec<_> = variables.clone().map(|variable| builder.load(offset(variable))).collect();
    let mut known: FxHashMap<_, _> = variables.map(|v| ((Quantity::State(0), v), states[v])).collect();

    let lowering = Lowering::new(graph, system.derivatives(), |_| false);
    for stage in Stage::all(tableau) {
        let mut next_states = Vec::with_capacity(states.len());
        lowering.emit(
            &mut builder,
            |builder, id| match graph[id] {
                Node::Leaf(Leaf::Variable(variable, _)) => states[variable],
                _ => {
                    let elapsed = if stage.time == 0.0 { done } else { builder.add(done, stage.time) };
                    builder.fma(elapsed, step, start)
                }
            },
            |builder, variable, slope| {
                let results = stage.emit(builder, step, slope, |_, quantity| known[&(quantity, variable)]);
                known.extend(results.into_iter().map(|(quantity, value)| ((quantity, variable), value)));
                let next = known[&(Quantity::State(stage.index + 1), variable)];
                next_states.push(next);
                if stage.index + 1 == tableau.stages() {
                    builder.store(offset(variable), next);
                }
            },
        );
        states = next_states;
    }
    if system.depends_on_time() {
        let next = builder.add(done, 1.0);
        builder.store(row::STEPS_DONE as isize, next);
    }
    builder.finish()
}
