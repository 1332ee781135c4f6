//! The transition rows of one Markov chain.

use nalgebra_sparse::CsrMatrix;

use super::classes::Classes;
use crate::model::Graph;
use crate::scalar::Scalar;

/// For each state, its successors in order, each with a positive probability.
#[derive(Clone, Debug)]
pub(crate) struct Rows<T> {
    pub(crate) graph: Graph,
    /// By edge.
    pub(crate) masses: Vec<T>,
}

impl<T: Scalar> Rows<T> {
    pub(crate) fn with_capacity(states: usize, entries: usize) -> Self {
        Self { graph: Graph::with_capacity(states, entries), masses: Vec::with_capacity(entries) }
    }

    /// Adds the next state's row, and empties it.
    #[inline]
    pub(crate) fn push(&mut self, row: &mut Vec<(usize, T)>) {
        self.graph.push(row.iter().map(|entry| entry.0 as u32));
        self.masses.extend(row.drain(..).map(|entry| entry.1));
    }

    /// Adds the row that the next state has in another chain.
    #[inline]
    pub(crate) fn push_from(&mut self, other: &Self) {
        let state = self.graph.node_count();
        self.graph.push(other.graph.neighbours(state).iter().copied());
        self.masses.extend_from_slice(&other.masses[other.graph.range(state)]);
    }

    #[inline]
    pub(crate) fn row(&self, state: usize) -> impl Iterator<Item = (usize, &T)> + Clone {
        self.graph.weighted(state, &self.masses)
    }

    /// Whether the chain has a single recurrent class.
    pub(crate) fn has_one_class(&self) -> bool {
        Classes::of(&self.graph, &[0]).pins.len() == 1
    }

    pub(crate) fn from_matrix(matrix: &CsrMatrix<T>) -> Self {
        let (mut rows, mut row) = (Self::with_capacity(matrix.nrows(), matrix.nnz()), Vec::new());
        for given in matrix.row_iter() {
            row.extend(given.col_indices().iter().copied().zip(given.values().iter().cloned()));
            row.retain(|(_, mass)| *mass > mass.zero_like());
            rows.push(&mut row);
        }
        rows
    }

    pub(crate) fn to_matrix(&self) -> CsrMatrix<T> {
        let states = self.graph.node_count();
        let (offsets, columns) = (self.graph.offsets().to_vec(), self.graph.columns());
        CsrMatrix::try_from_csr_data(states, states, offsets, columns, self.masses.clone())
            .unwrap_or_else(|_| unreachable!("rows are in state order"))
    }
}
