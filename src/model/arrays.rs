//! Models from ndarray's arrays.

use ndarray::{ArrayView2, ArrayView3};

use super::slices::Arrays;
use super::{Model, ModelView};
use crate::error::{Result, check_shape};
use crate::scalar::Scalar;

impl<'a, T: Scalar> ModelView<'a, T> {
    /// [`from_slices`](Self::from_slices) for ndarray's views, which are indexed in the same way:
    /// `transitions[[state, action, next]]`, `rewards[[state, action]]` and `radii[[state, action]]`.
    /// The rows are borrowed if the array is in one piece, with the next state as its innermost
    /// axis. Any other array is copied.
    ///
    /// ```
    /// use evi::ndarray::{Array2, array};
    ///
    /// let by_action = array![[[0.9, 0.1], [0.2, 0.8]]];
    /// let (rewards, radii) = (array![[1.0], [0.0]], Array2::from_elem((2, 1), 0.1));
    /// let transitions = by_action.view().permuted_axes([1, 0, 2]);
    /// let view = evi::ModelView::from_arrays(transitions, rewards.view(), radii.view())?;
    /// assert!(view.pair(1, 0).unwrap().transitions().eq([(0, &0.2), (1, &0.8)]));
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a shape is wrong, or as for `from_slices`.
    pub fn from_arrays(
        transitions: ArrayView3<'a, T>,
        rewards: ArrayView2<'_, T>,
        radii: ArrayView2<'_, T>,
    ) -> Result<Self> {
        let (states, actions) = rewards.dim();
        check_shape("rows of radii", states, radii.nrows())?;
        check_shape("columns of radii", actions, radii.ncols())?;
        let (from, by, to) = transitions.dim();
        check_shape("states on the first axis of the transitions", states, from)?;
        check_shape("actions on the second axis of the transitions", actions, by)?;
        check_shape("next states on the third axis of the transitions", states, to)?;
        let [rewards, radii]: [Vec<T>; 2] =
            [rewards.iter().cloned().collect(), radii.iter().cloned().collect()];

        match (transitions.to_slice_memory_order(), transitions.strides()) {
            (Some(numbers), &[state @ 0..=isize::MAX, action @ 0..=isize::MAX, 1]) => {
                let arrays = Arrays::row_major(states, actions, numbers, &rewards, &radii)?;
                Arrays { state_stride: state as usize, action_stride: action as usize, ..arrays }
                    .borrow()
            }
            _ => {
                let numbers: Vec<T> = transitions.iter().cloned().collect();
                Ok(Model::from_slices(states, actions, &numbers, &rewards, &radii)?.view)
            }
        }
    }
}
