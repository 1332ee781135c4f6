//! Models from matrices of the numbers that an adapter holds.

use std::fmt::Debug;

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};
use nalgebra_sparse::CsrMatrix;
use num_traits::Float;
use simba::scalar::RealField;

use super::Model;
use crate::error::Result;
use crate::scalar::{NumFloat, Scalar, Simba};

fn wrapped<X: Clone, A: Scalar + From<X>, R: Dim, C: Dim>(
    matrix: &Matrix<X, R, C, impl RawStorage<X, R, C>>,
) -> DMatrix<A> {
    DMatrix::from_iterator(matrix.nrows(), matrix.ncols(), matrix.iter().cloned().map(A::from))
}

macro_rules! constructors {
    ($name:ident: $($bound:tt)*) => {
        impl<X: $($bound)*> $name<X> {
            /// [`Model::from_matrices`] for plain numbers, in matrices of any storage.
            ///
            /// # Errors
            /// As for that.
            pub fn model<States: Dim, Actions: Dim>(
                transitions: &[Matrix<X, States, States, impl RawStorage<X, States, States>>],
                rewards: &Matrix<X, States, Actions, impl RawStorage<X, States, Actions>>,
                radii: &Matrix<X, States, Actions, impl RawStorage<X, States, Actions>>,
            ) -> Result<Model<Self>> {
                let transitions: Vec<_> = transitions.iter().map(wrapped).collect();
                Model::from_matrices(&transitions, &wrapped(rewards), &wrapped(radii))
            }

            /// [`Model::from_sparse`] for plain numbers.
            ///
            /// # Errors
            /// As for that.
            pub fn sparse_model(
                transitions: &[CsrMatrix<X>],
                rewards: &DMatrix<X>,
                radii: &DMatrix<X>,
            ) -> Result<Model<Self>> {
                Model::from_sparse_with(transitions, &wrapped(rewards), &wrapped(radii), Self)
            }

            /// Wraps a vector, such as a warm start or a row.
            #[must_use]
            pub fn vector(numbers: &[X]) -> Vec<Self> {
                numbers.iter().cloned().map(Self).collect()
            }
        }
    };
}

constructors!(Simba: RealField);
constructors!(NumFloat: Float + Debug + Send + Sync + 'static);
