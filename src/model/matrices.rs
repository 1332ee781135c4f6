//! Models from nalgebra's matrices.

use nalgebra::DMatrix;
use nalgebra_sparse::CsrMatrix;

use super::layout::BLOCK;
use super::{Model, ModelBuilder};
use crate::error::{Result, check_count, check_shape};
use crate::limits;
use crate::scalar::Scalar;

impl<T: Scalar> Model<T> {
    /// A model from one square matrix for each action, whose rows sum to 1, and from matrices of
    /// rewards and radii with a row for each state and a column for each action.
    ///
    /// ```
    /// use evi::nalgebra::DMatrix;
    ///
    /// let transitions = [DMatrix::from_row_slice(2, 2, &[0.9, 0.1, 0.2, 0.8])];
    /// let rewards = DMatrix::from_column_slice(2, 1, &[1.0, 0.0]);
    /// let model = evi::Model::from_matrices(&transitions, &rewards, &DMatrix::repeat(2, 1, 0.1))?;
    /// assert!(model.pair(1, 0).unwrap().transitions().eq([(0, &0.2), (1, &0.8)]));
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a shape is wrong, or as for [`ModelBuilder::pair`].
    pub fn from_matrices(
        transitions: &[DMatrix<T>],
        rewards: &DMatrix<T>,
        radii: &DMatrix<T>,
    ) -> Result<Self> {
        check_shapes(transitions.iter().map(DMatrix::shape), rewards, radii)?;
        let states = rewards.nrows();
        // The matrices are column-major, so a block of rows is read at a time, a cache line deep.
        let mut blocks: Vec<Vec<T>> = transitions
            .iter()
            .map(|matrix| matrix.iter().take(BLOCK * states).cloned().collect())
            .collect();
        rectangular(states, rewards.ncols(), |builder, state, action| {
            let block = &mut blocks[action];
            if state % BLOCK == 0 {
                for (next, column) in
                    transitions[action].as_slice().chunks_exact(states).enumerate()
                {
                    let entries = column[state..].iter().take(BLOCK).enumerate();
                    entries.for_each(|(row, p)| block[row * states + next].clone_from(p));
                }
            }
            let (reward, radius) =
                (rewards[(state, action)].clone(), radii[(state, action)].clone());
            builder.dense_pair(
                state,
                action,
                reward,
                radius,
                block[state % BLOCK * states..][..states].iter().cloned(),
            )
        })
    }

    /// [`from_matrices`](Self::from_matrices) with sparse transition matrices.
    ///
    /// ```
    /// use evi::{nalgebra::DMatrix, nalgebra_sparse::CsrMatrix};
    ///
    /// let ones = DMatrix::repeat(100, 1, 1.0);
    /// let model = evi::Model::from_sparse(&[CsrMatrix::identity(100)], &ones, &ones)?;
    /// assert_eq!(model.transition_count(), 100);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a shape is wrong, or as for [`ModelBuilder::pair`].
    pub fn from_sparse(
        transitions: &[CsrMatrix<T>],
        rewards: &DMatrix<T>,
        radii: &DMatrix<T>,
    ) -> Result<Self> {
        Self::from_sparse_with(transitions, rewards, radii, std::convert::identity)
    }

    pub(super) fn from_sparse_with<X: Clone>(
        transitions: &[CsrMatrix<X>],
        rewards: &DMatrix<T>,
        radii: &DMatrix<T>,
        wrap: impl Fn(X) -> T,
    ) -> Result<Self> {
        check_shapes(
            transitions.iter().map(|matrix| (matrix.nrows(), matrix.ncols())),
            rewards,
            radii,
        )?;
        rectangular(rewards.nrows(), rewards.ncols(), |builder, state, action| {
            let row = transitions[action].row(state);
            let entries =
                row.col_indices().iter().copied().zip(row.values().iter().cloned().map(&wrap));
            builder.pair(
                state,
                action,
                rewards[(state, action)].clone(),
                radii[(state, action)].clone(),
                entries,
            )
        })
    }
}

fn check_shapes<T>(
    transitions: impl ExactSizeIterator<Item = (usize, usize)>,
    rewards: &DMatrix<T>,
    radii: &DMatrix<T>,
) -> Result<()> {
    let (states, actions) = rewards.shape();
    check_shape(
        "transition matrices, one for each column of the rewards",
        actions,
        transitions.len(),
    )?;
    check_shape("rows of radii", states, radii.nrows())?;
    check_shape("columns of radii", actions, radii.ncols())?;
    for (rows, columns) in transitions {
        check_shape("rows in each transition matrix", states, rows)?;
        check_shape("columns in each transition matrix", states, columns)?;
    }
    Ok(())
}

/// A model in which every state has the same actions, each added by `add`.
pub(super) fn rectangular<T: Scalar>(
    states: usize,
    actions: usize,
    mut add: impl FnMut(&mut ModelBuilder<T>, usize, usize) -> Result<&mut ModelBuilder<T>>,
) -> Result<Model<T>> {
    let mut builder = ModelBuilder::new(states)?;
    check_count("pairs", states.saturating_mul(actions), limits::PAIRS)?;
    builder.reserve(states * actions);
    for state in 0..states {
        for action in 0..actions {
            add(&mut builder, state, action)?;
        }
    }
    builder.build()
}
