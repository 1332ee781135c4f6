//! Mixed precision: rows that are stored in a narrow format, and summed in a wider scalar.

use half::bf16;

use super::{Model, ModelView};
use crate::error::{Error, Fault, Result};
use crate::scalar::{Arithmetic, Scalar, SoftFormat};

/// A model's dense rows once more, in fewer bytes, which is what a sweep reads from memory.
#[derive(Clone, Debug)]
pub(crate) enum Packed {
    Singles(Vec<f32>),
    Brains(Vec<bf16>),
}

impl Packed {
    /// In the smallest type that holds all the numbers, if that is smaller than theirs.
    fn of<T: Scalar>(numbers: &[T]) -> Option<Self> {
        fn each<T: Scalar, N: Scalar<Precision = ()>>(numbers: &[T]) -> Option<Vec<N>> {
            let exactly = |p: &T| {
                Some(N::from_f64(p.to_f64(), ())).filter(|near| near.to_f64() == p.to_f64())
            };
            (size_of::<N>() < size_of::<T>()).then(|| numbers.iter().map(exactly).collect())?
        }
        let is_plain =
            size_of::<T::Precision>() == 0 && T::format(numbers.first()?.precision()).fits_f64();
        is_plain
            .then(|| each(numbers).map(Self::Brains).or_else(|| each(numbers).map(Self::Singles)))?
    }

    /// Fills a buffer with the numbers from a position on.
    #[inline(always)]
    pub(crate) fn widen<T: Scalar>(&self, start: usize, to: &mut [T]) {
        let widen = |to: &mut T, from: f32| *to = to.constant(from.into());
        match self {
            Self::Singles(all) => {
                to.iter_mut().zip(&all[start..]).for_each(|(to, &from)| widen(to, from))
            }
            Self::Brains(all) => to
                .iter_mut()
                .zip(&all[start..])
                .for_each(|(to, from)| widen(to, f32::from_bits(u32::from(from.to_bits()) << 16))),
        }
    }
}

impl<T: Scalar> ModelView<'_, T> {
    /// [`convert_at`](Self::convert_at), but with the probabilities and their bounds rounded to a
    /// narrower format. The new scalar computes on exactly those numbers, although their sums are
    /// off by that format's rounding. Rewards and radii keep all the scalar's digits.
    ///
    /// Sweeps read dense rows as `f32` or `bf16` where one of those holds them, until a row is edited.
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
