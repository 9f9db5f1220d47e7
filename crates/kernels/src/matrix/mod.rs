//! Solves with `shift * I - J`, for a Jacobian of fixed pattern: densely if it is small.

mod dense;

use std::sync::Arc;

use faer::MatMut;
use faer::prelude::Solve;
use faer::sparse::linalg::solvers::{Lu, SymbolicLu};
use faer::sparse::{Argsort, Pair, SparseColMat, SymbolicSparseColMat};
use paratime_propagator::is_finite;

use self::dense::Dense;
use crate::CompileError;

pub(crate) const MOST_DENSE_UNKNOWNS: usize = 32;

struct Pattern {
    size: usize,
    /// The row and column of each of the Jacobian's entries.
    entries: Vec<(usize, usize)>,
    sparse: Option<Sparse>,
}

struct Sparse {
    structure: SymbolicSparseColMat<usize>,
    /// Puts the entries, followed by the diagonal, in the structure's order.
    order: Argsort<usize>,
    analysis: SymbolicLu<usize>,
}

#[derive(Clone)]
pub(crate) struct Matrix {
    pattern: Arc<Pattern>,
    dense: Dense,
    sparse: Option<Arc<Lu<usize, f64>>>,
}

impl Matrix {
    pub(crate) fn new(size: usize, entries: Vec<(usize, usize)>) -> Result<Self, CompileError> {
        let analyse = || {
            let all = entries.iter().copied().chain((0..size).map(|index| (index, index)));
            let pairs: Vec<_> = all.map(|(row, col)| Pair { row, col }).collect();
            let (structure, order) = SymbolicSparseColMat::try_new_from_indices(size, size, &pairs).ok()?;
            Some(Sparse { analysis: SymbolicLu::try_new(structure.as_ref()).ok()?, structure, order })
        };
        let sparse =
            (size > MOST_DENSE_UNKNOWNS).then(|| analyse().ok_or(CompileError::TooLarge)).transpose()?;
        Ok(Self {
            pattern: Arc::new(Pattern { size, entries, sparse }),
            dense: Dense::default(),
            sparse: None,
        })
    }

    pub(crate) fn entries(&self) -> usize {
        self.pattern.entries.len()
    }

    /// `J x`, for a Jacobian with these entries.
    pub(crate) fn times(&self, jacobian: &[f64], x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        self.pattern
            .entries
            .iter()
            .zip(jacobian)
            .for_each(|(&(row, column), entry)| product[row] += entry * x[column]);
        product
    }

    pub(crate) fn factorise(&mut self, shift: f64, jacobian: &[f64]) -> Option<()> {
        let Pattern { size, entries, sparse } = &*self.pattern;
        let Some(Sparse { structure, order, analysis }) = sparse else {
            self.dense.factorise(*size, shift, entries, jacobian);
            return Some(());
        };
        self.sparse = None;
        let values: Vec<f64> =
            jacobian.iter().map(|entry| -entry).chain(std::iter::repeat_n(shift, *size)).collect();
        let matrix = SparseColMat::new_from_argsort(structure.clone(), order, &values).ok()?;
        self.sparse = Some(Arc::new(Lu::try_new_with_symbolic(analysis.clone(), matrix.as_ref()).ok()?));
        Some(())
    }

    /// Another matrix of the same pattern.
    pub(crate) fn factorised(&self, shift: f64, jacobian: &[f64]) -> Option<Self> {
        let mut other = self.clone();
        other.factorise(shift, jacobian).map(|()| other)
    }

    /// `None` if the matrix is singular.
    pub(crate) fn solve(&self, values: &mut [f64]) -> Option<()> {
        let size = values.len();
        match self.pattern.sparse {
            None => self.dense.solve(values),
            Some(_) => {
                self.sparse.as_ref()?.solve_in_place(MatMut::from_column_major_slice_mut(values, size, 1))
            }
        }
        is_finite(values).then_some(())
    }
}
