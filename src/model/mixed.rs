//! Mixed precision: rows that are stored in a narrow format, and summed in a wider scalar.

use std::borrow::Borrow;

use half::bf16;

use super::{Model, ModelView};
use crate::error::{Error, Fault, Result};
use crate::scalar::{Arithmetic, Scalar, SoftFormat, Vectors};

/// What a probability of the scalar `T` is kept as.
pub(crate) trait Kept<T>: Clone {
    fn widened<const W: usize>(kept: &[Self; W], zero: &T) -> impl Borrow<[T; W]>;
}

impl<T: Scalar> Kept<T> for T {
    #[inline(always)]
    fn widened<const W: usize>(kept: &[T; W], _: &T) -> impl Borrow<[T; W]> {
        kept
    }
}

/// One that is kept in a narrower float.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Narrow<N>(N);

impl<T: Scalar> Kept<T> for Narrow<f32> {
    #[inline(always)]
    fn widened<const W: usize>(kept: &[Self; W], zero: &T) -> impl Borrow<[T; W]> {
        std::array::from_fn(
            #[inline(always)]
            |lane| zero.constant(kept[lane].0.into()),
        )
    }
}

impl<T: Scalar> Kept<T> for Narrow<bf16> {
    #[inline(always)]
    fn widened<const W: usize>(kept: &[Self; W], zero: &T) -> impl Borrow<[T; W]> {
        // It is the upper half of an `f32`. The conversion in `half` has a branch for NaN.
        let single = |lane: usize| f32::from_bits(u32::from(kept[lane].0.to_bits()) << u16::BITS);
        std::array::from_fn(
            #[inline(always)]
            |lane| zero.constant(single(lane).into()),
        )
    }
}

/// A model's dense rows once more, in fewer bytes, for sweeps that wait on memory.
#[derive(Clone, Debug)]
pub(crate) enum Packed {
    Singles(Vec<Narrow<f32>>),
    Brains(Vec<Narrow<bf16>>),
}

impl Packed {
    /// Whether a scalar's rows are ever packed in `N`.
    pub(crate) const fn suits<T: Scalar, N>() -> bool {
        matches!(T::VECTORS, Vectors::Compiled) && size_of::<N>() < size_of::<T>()
    }

    /// In the smallest type that holds all the numbers.
    fn of<T: Scalar>(numbers: &[T]) -> Option<Self> {
        fn each<T: Scalar, N: Scalar<Precision = ()>>(numbers: &[T]) -> Option<Vec<Narrow<N>>> {
            let narrow = |p: &T| N::from_f64(p.to_f64(), ());
            let are_held =
                Packed::suits::<T, N>() && numbers.iter().all(|p| narrow(p).to_f64() == p.to_f64());
            are_held.then(|| numbers.iter().map(narrow).map(Narrow).collect())
        }
        each(numbers).map(Self::Brains).or_else(|| each(numbers).map(Self::Singles))
    }
}

impl<T: Scalar> ModelView<'_, T> {
    /// [`convert_at`](Self::convert_at), but with the probabilities and their bounds rounded to a
    /// narrower format. The new scalar computes on exactly those numbers, although their sums are
    /// off by that format's rounding. Rewards and radii keep all the scalar's digits.
    ///
    /// In `f32` and `f64`, the model keeps its dense rows a second time as `f32` or `bf16`, if one of
    /// those holds them, and sweeps over L1 balls read that copy until a row is edited.
    /// As after any conversion, bounds speak of the original model.
    ///
    /// ```
    /// let model = evi::standard::river_swim(6)?.convert_mixed::<f64>(evi::SoftFormat::BF16, ())?;
    /// assert!(model.pair(0, 1).unwrap().transitions().eq([(0, &0.400390625), (1, &0.6015625)]));
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `convert_at`; if the scalar cannot hold what the format stores; or for dual numbers.
    pub fn convert_mixed<U: Scalar>(
        &self,
        storage: SoftFormat,
        precision: U::Precision,
    ) -> Result<Model<U>> {
        let last_below_one = 1.0 - libm::exp2(-f64::from(storage.bits()));
        if self.zero().has_dual_type() {
            return Err(Error::Unsupported { method: "mixed precision", what: "dual numbers" });
        } else if U::from_f64(last_below_one, precision).to_f64() != last_below_one {
            return Err(too_wide(storage).into());
        }
        let mut model = self.rebuild_stored(precision, None, Some(storage), self.all_pairs())?;
        model.view.layout.packed = Packed::of(&model.layout.dense.probability);
        Ok(model)
    }
}

pub(super) fn too_wide(storage: SoftFormat) -> Fault {
    Fault::value("the storage", storage, "a format whose numbers the scalar holds")
}
