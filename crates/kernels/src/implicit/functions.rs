//! The compiled equations, Jacobian and held values of a system, one point in time at a time.

use paratime_equations::{Leaf, Linearised, Node, NodeId, System};

use crate::backend::{Kernel, Shape};
use crate::ir::{Builder, Lowering};
use crate::uniforms::Uniforms;
use crate::{CompileError, Inputs, Isa};

/// Some expressions. Their data is the time, the state, and then their values.
#[derive(Clone)]
struct Function {
    kernel: Kernel,
    data: Vec<f64>,
}

impl Function {
    fn compile(system: &System, roots: &[NodeId], isa: Isa) -> Result<Self, CompileError> {
        let (graph, first_output, mut builder) = (system.graph(), 1 + system.unknowns(), Builder::default());
        Lowering::new(graph, roots, |_| false).emit(
            &mut builder,
            |builder, id| match graph[id] {
                Node::Leaf(Leaf::Variable(unknown, _)) => builder.load(1 + unknown as isize),
                Node::Leaf(parameter @ Leaf::Parameter(_)) => builder.uniform_leaf(system, parameter),
                _ => builder.load(0),
            },
            |builder, index, value| {
                let value = value.multiply_out(builder);
                builder.store((first_output + index) as isize, value);
            },
        );
        let kernel = Kernel::compile(isa, &builder.finish(), Shape { width: 1, stride: 0 })?;
        Ok(Self { kernel, data: vec![0.0; first_output + roots.len()] })
    }

    fn call(&mut self, time: f64, state: &[f64], uniforms: &Uniforms) -> &mut [f64] {
        self.data[0] = time;
        self.data[1..=state.len()].copy_from_slice(state);
        self.kernel.bind(&uniforms.values);
        self.kernel.run(&mut self.data, 0, 1);
        &mut self.data[1 + state.len()..]
    }
}

#[derive(Clone)]
pub(super) struct Functions {
    slopes: Function,
    jacobian: Function,
    held_values: Function,
    held: Vec<usize>,
    unknowns: usize,
    uniforms: Uniforms,
}

impl Functions {
    pub(super) fn compile(
        Linearised { system, jacobian, held }: &Linearised,
        isa: Isa,
    ) -> Result<Self, CompileError> {
        let entries: Vec<NodeId> = jacobian.iter().map(|&(.., entry)| entry).collect();
        let (held, held_values): (Vec<usize>, Vec<NodeId>) = held.iter().copied().unzip();
        Ok(Self {
            slopes: Function::compile(system, system.derivatives(), isa)?,
            jacobian: Function::compile(system, &entries, isa)?,
            held_values: Function::compile(system, &held_values, isa)?,
            held,
            unknowns: system.unknowns(),
            uniforms: Uniforms::new(system.unknowns()),
        })
    }

    pub(super) fn unknowns(&self) -> usize {
        self.unknowns
    }

    pub(super) fn set_inputs(&mut self, inputs: &Inputs) {
        self.uniforms.set(inputs);
    }

    pub(super) fn slopes(&mut self, time: f64, state: &[f64]) -> &[f64] {
        self.slopes.call(time, state, &self.uniforms)
    }

    /// An infinite slope, such as a square root's at zero, counts as none: Newton's method can start
    /// from that.
    pub(super) fn jacobian(&mut self, time: f64, state: &[f64]) -> &[f64] {
        let entries = self.jacobian.call(time, state, &self.uniforms);
        entries.iter_mut().filter(|entry| !entry.is_finite()).for_each(|entry| *entry = 0.0);
        entries
    }

    /// Sets the unknowns that boundary conditions hold.
    pub(super) fn hold(&mut self, time: f64, state: &mut [f64]) {
        if !self.held.is_empty() {
            let values = self.held_values.call(time, &state[..self.unknowns], &self.uniforms);
            self.held.iter().zip(values).for_each(|(&unknown, value)| state[unknown] = *value);
        }
    }
}
