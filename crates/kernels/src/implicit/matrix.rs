//! Solves with `shift * I - J`, for a Jacobian of fixed pattern: densely if it is small.

use std::sync::Arc;

use faer::MatMut;
use faer::prelude::Solve;
use faer::sparse::linalg::solvers::{Lu, SymbolicLu};
use faer::sparse::{Argsort, Pair, SparseColMat, SymbolicSparseColMat};
use nalgebra::{DMatrix, DVectorViewMut, Dyn, LU};
use paratime_propagator::is_finite;

use crate::CompileError;

const MOST_DENSE_UNKNOWNS: usize = 32;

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
enum Factors {
    Dense(LU<f64, Dyn, Dyn>),
    Sparse(Box<Lu<usize, f64>>),
}

#[derive(Clone)]
pub(super) struct Matrix {
    pattern: Arc<Pattern>,
    factors: Option<Factors>,
}

impl Matrix {
    pub(super) fn new(size: usize, entries: Vec<(usize, usize)>) -> Result<Self, CompileError> {
        let analyse = || {
            let all = entries.iter().copied().chain((0..size).map(|index| (index, index)));
            let pairs: Vec<_> = all.map(|(row, col)| Pair { row, col }).collect();
            let (structure, order) = SymbolicSparseColMat::try_new_from_indices(size, size, &pairs).ok()?;
            Some(Sparse { analysis: SymbolicLu::try_new(structure.as_ref()).ok()?, structure, order })
        };
        let sparse =
            (size > MOST_DENSE_UNKNOWNS).then(|| analyse().ok_or(CompileError::TooLarge)).transpose()?;
        Ok(Self { pattern: Arc::new(Pattern { size, entries, sparse }), factors: None })
    }

    pub(super) fn entries(&self) -> usize {
        self.pattern.entries.len()
    }

    /// `J x`, for a Jacobian with these entries.
    pub(super) fn times(&self, jacobian: &[f64], x: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; x.len()];
        self.pattern
            .entries
            .iter()
            .zip(jacobian)
            .for_each(|(&(row, column), entry)| product[row] += entry * x[column]);
        product
    }

    pub(super) fn factorise(&mut self, shift: f64, jacobian: &[f64]) -> Option<()> {
        let Pattern { size, entries, sparse } = &*self.pattern;
        self.factors = Some(match sparse {
            None => {
                let mut matrix = DMatrix::from_diagonal_element(*size, *size, shift);
                entries.iter().zip(jacobian).for_each(|(&at, entry)| matrix[at] -= entry);
                Factors::Dense(matrix.lu())
            }
            Some(Sparse { structure, order, analysis }) => {
                let values: Vec<f64> =
                    jacobian.iter().map(|entry| -entry).chain(std::iter::repeat_n(shift, *size)).collect();
                let matrix = SparseColMat::new_from_argsort(structure.clone(), order, &values).ok()?;
                Factors::Sparse(Box::new(Lu::try_new_with_symbolic(analysis.clone(), matrix.as_ref()).ok()?))
            }
        });
        Some(())
    }

    /// Another matrix of the same pattern.
    pub(super) fn factorised(&self, shift: f64, jacobian: &[f64]) -> Option<Self> {
        let mut other = Self { pattern: self.pattern.clone(), factors: None };
        other.factorise(shift, jacobian).map(|()| other)
    }

    /// `None` if the matrix is singular.
    pub(super) fn solve(&self, values: &mut [f64]) -> Option<()> {
        let size = values.len();
        match self.factors.as_ref()? {
            Factors::Dense(factors) => {
                factors.solve_mut(&mut DVectorViewMut::from_slice(values, size)).then_some(())?
            }
            Factors::Sparse(factors) => {
                factors.solve_in_place(MatMut::from_column_major_slice_mut(values, size, 1))
            }
        }
        is_finite(values).then_some(())
    }
}
