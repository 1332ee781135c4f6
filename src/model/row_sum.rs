//! How far a row's sum is from 1, measured far more finely than its type rounds.

use crate::scalar::{Arithmetic, Format, Magnitude, Rational, Scalar};

/// What to do with a row whose sum is further from 1 than both 1e-5 and its type's rounding.
///
/// ```
/// use evi::{ModelBuilder, RowSums};
///
/// let mut builder = ModelBuilder::new(1)?.row_sums(RowSums::Rescale);
/// builder.pair(0, 0, 1.0, 0.0, [(0, 4.0)])?;
/// assert!(builder.build()?.pair(0, 0).unwrap().transitions().eq([(0, &1.0)]));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RowSums {
    /// Refuse it.
    #[default]
    Check,
    /// Divide it by its sum. A row of zeros is still refused.
    Rescale,
}

/// The largest defect that is repaired without being asked. The last digits admit a decimal row
/// that is off by exactly 1e-5.
pub(super) const REPAIRABLE: f64 = 1.000_000_001e-5;

/// One minus the sum of some nonnegative numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shortfall {
    /// The value, to the precision of `f64`.
    pub(super) near: f64,
    /// A bound on its size, tight while the sum is below 2.
    pub(crate) size: Magnitude,
}

impl Shortfall {
    pub(crate) fn of<T: Scalar>(row: &[T], zero: &T) -> Self {
        let format = T::format(zero.precision());
        if format == Format::Exact {
            let shortfall = row.iter().fold(zero.constant(1.0), |rest, p| rest.minus(p));
            Self { near: shortfall.to_f64(), size: Magnitude::of(&shortfall) }
        } else if format.at_most(53) {
            Self::split_sum(row, &0.0, T::to_f64)
        } else {
            Self::split_sum(row, zero, T::clone)
        }
    }

    /// Adding and subtracting 2 cuts each term into a coarse part, whose sum is exact, and a rest
    /// of at most 2u, whose sum is right to second order.
    #[inline]
    fn split_sum<T, W: Scalar>(row: &[T], zero: &W, widen: impl Fn(&T) -> W) -> Self {
        let two = zero.constant(2.0);
        let mut coarse: [W; 4] = std::array::from_fn(|_| zero.clone());
        let mut fine = coarse.clone();
        let mut add = |terms: &[T]| {
            for ((coarse, fine), term) in coarse.iter_mut().zip(&mut fine).zip(terms) {
                let mut rest = widen(term);
                let mut part = rest.plus(&two);
                part -= &two;
                rest -= &part;
                *coarse += &part;
                *fine += &rest;
            }
        };
        let (chunks, tail) = row.as_chunks::<4>();
        chunks.iter().for_each(|chunk| add(chunk));
        add(tail);
        let shortfall =
            coarse.iter().chain(&fine).fold(zero.constant(1.0), |rest, x| rest.minus(x));
        let second_order = W::format(zero.precision()).roundoff() * (2 * row.len() + 8) as f64;
        let size = Magnitude::of(&shortfall) * 1.000_000_000_001 + second_order * second_order;
        Self { near: shortfall.to_f64(), size }
    }

    /// Whether rounding `terms` numbers to the format, or summing them in it, explains the defect.
    pub(crate) fn is_rounding(self, terms: usize, format: Format) -> bool {
        let u = format.roundoff();
        let summed = (u * (terms as f64 + 1.0)).min(Magnitude::new(REPAIRABLE));
        let underflow = (format.underflow() * (terms as f64 / 2.0)).min(Magnitude::new(0.01));
        self.size <= summed.max(u * 2.0) + underflow
    }
}

pub(super) fn exact_sum<T: Scalar>(row: &[T]) -> Rational {
    row.iter().fold(Rational::default(), |sum, p| sum + &p.exact())
}
