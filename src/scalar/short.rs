//! Fractions of a machine word over another, rounded to `f64` without big integers.

use super::Scalar;

/// An `f64`, and a bound on its distance from the number that it is nearest to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Near {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

impl Near {
    /// Whether rounding this to `T` is sure to give what rounding the number itself would.
    #[inline(always)]
    pub(super) fn rounds_once<T: Scalar>(self, precision: T::Precision) -> bool {
        let narrow = |x| T::from_f64(x, precision);
        self.error == 0.0 || narrow(self.value.next_down()) == narrow(self.value.next_up())
    }

    /// The number's nearest in a narrower type, if this shows which that is and it is finite.
    #[inline(always)]
    pub(super) fn narrowed<T: Scalar>(self, precision: T::Precision) -> Option<Self> {
        let value = T::from_f64(self.value, precision).to_f64();
        let error = match (self.value - value).abs() {
            narrowing if narrowing == 0.0 || self.error == 0.0 => narrowing + self.error,
            narrowing => (narrowing + self.error).next_up(),
        };
        (value.is_finite() && self.rounds_once::<T>(precision)).then_some(Self { value, error })
    }

    /// A decimal that is no `f64` counts as half a step off, so that its bounds do not depend on
    /// how it was spelled.
    #[inline(always)]
    pub(super) fn of_decimal(value: f64, is_exact: bool) -> Self {
        let size = value.abs();
        Self {
            value,
            error: if is_exact { 0.0 } else { (f64::from_bits(size.to_bits() + 1) - size) / 2.0 },
        }
    }
}

/// `numerator / (odd * 2^twos)`, with a sign. The result is normal, since `twos` is at most 128.
#[inline(always)]
pub(super) fn quotient(negative: bool, numerator: u64, odd: u64, twos: u32) -> Near {
    /// Enough bits to round from, and few enough for an `i64`.
    const SCALE: u32 = 61;
    let two_to_the = |power: i32| {
        f64::from_bits(((f64::MAX_EXP - 1 + power) as u64) << (f64::MANTISSA_DIGITS - 1))
    };
    let sign = if negative { -1.0 } else { 1.0 };
    if numerator == 0 || (odd == 1 && numerator >> f64::MANTISSA_DIGITS == 0) {
        return Near {
            value: sign * (numerator as i64 as f64) * two_to_the(-(twos as i32)),
            error: 0.0,
        };
    }
    // The quotient gets 61 or 62 bits, and its last is set if anything is left, which settles ties.
    let (top, bottom) = (numerator.leading_zeros(), odd.leading_zeros());
    let (dividend, divisor) = (u128::from(numerator << top) << SCALE, odd << bottom);
    let whole = (dividend / u128::from(divisor)) as u64;
    let inexact = u128::from(whole) * u128::from(divisor) != dividend;
    let marked = (whole | u64::from(inexact)) as i64;
    let (rounded, unit) = (marked as f64, two_to_the(bottom as i32 - (twos + top + SCALE) as i32));
    let steps_off = (rounded as i64 - marked).abs() + i64::from(inexact);
    Near { value: sign * rounded * unit, error: steps_off as f64 * unit }
}
