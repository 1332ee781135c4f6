//! What a scalar type can hold, and rounding to it.

use dashu_int::UBig;
use dashu_int::ops::{BitTest, DivRem, PowerOfTwo, UnsignedAbs};

use super::{Magnitude, Rational};
use crate::limits;

/// The set of numbers that a [`Scalar`](super::Scalar) holds.
///
/// ```
/// use evi::{Format, Rational, Scalar};
///
/// assert_eq!(f32::format(()), Format::ieee(24, 127));
/// let tenth = Rational::new(1, 10).unwrap();
/// assert_eq!(Format::unbounded(4).round(&tenth), Rational::new(13, 128));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub enum Format {
    /// Every rational number.
    Exact,
    /// Binary floating point with gradual underflow.
    Float {
        /// Significant bits, the leading one included.
        bits: u32,
        /// The least normal number is 2 to this power.
        min_exponent: i32,
        /// Finite numbers are below twice 2 to this power.
        max_exponent: i32,
    },
}

impl Format {
    /// What a fixed-point type declares, so as to be refused by name.
    pub(crate) const FIXED_POINT: Self = Self::Float { bits: 2, min_exponent: 0, max_exponent: 0 };

    /// A format laid out as IEEE 754's are.
    #[must_use]
    pub const fn ieee(bits: u32, max_exponent: i32) -> Self {
        Self::Float { bits, min_exponent: 1_i32.saturating_sub(max_exponent), max_exponent }
    }

    /// A format whose exponent is too wide to matter, as MPFR's is.
    #[must_use]
    pub const fn unbounded(bits: u32) -> Self {
        Self::ieee(bits, 1 << 24)
    }

    /// Significant bits, or `None` if exact.
    #[must_use]
    #[inline]
    pub const fn bits(self) -> Option<u32> {
        match self {
            Self::Exact => None,
            Self::Float { bits, .. } => Some(bits),
        }
    }

    /// The nearest number of this format, ties to even, or `None` if that overflows.
    #[must_use]
    pub fn round(self, value: &Rational) -> Option<Rational> {
        if self == Self::Exact {
            return Some(value.clone());
        }
        let (significand, exponent) = self.split(value)?;
        Some(Rational::dyadic(value.numer().sign() * significand, exponent))
    }

    /// The rounded magnitude as an integer times a power of two.
    pub(super) fn split(self, value: &Rational) -> Option<(UBig, i64)> {
        let Self::Float { bits, min_exponent, max_exponent } = self else { return None };
        let (numer, denom) = (value.numer().unsigned_abs(), value.denom());
        if numer.is_zero() {
            return Some((numer, 0));
        }
        // Divide to two or three bits more than are kept; the remainder breaks ties.
        let bits = i64::from(bits);
        let scale = numer.bit_len() as i64 - denom.bit_len() as i64 - bits - 2;
        let (quotient, inexact, scale) = if denom.is_power_of_two() {
            (numer << 2, false, -1 - denom.bit_len() as i64)
        } else {
            let (quotient, remainder) = match usize::try_from(scale) {
                Ok(shift) => numer.div_rem(denom << shift),
                Err(_) => (numer << -scale as usize).div_rem(denom),
            };
            (quotient, !remainder.is_zero(), scale)
        };
        let leading = scale + quotient.bit_len() as i64 - 1;
        let exponent = (leading.max(min_exponent.into()) + 1 - bits).max(scale + 2);
        let dropped = (exponent - scale) as usize;
        let beyond_half = inexact || quotient.trailing_zeros() < Some(dropped - 1);
        let mut significand = &quotient >> dropped;
        if quotient.bit(dropped - 1) && (beyond_half || significand.bit(0)) {
            significand += 1_u8;
        }
        let fits = exponent + significand.bit_len() as i64 <= i64::from(max_exponent) + 1;
        fits.then_some((significand, exponent))
    }

    /// Whether this is a float of at most `most` significant bits.
    #[inline]
    pub(crate) fn at_most(self, most: u32) -> bool {
        self.bits().is_some_and(|bits| bits <= most)
    }

    /// Whether `f64` has all this format's bits, if not its range.
    #[inline]
    pub(crate) fn is_within_double(self) -> bool {
        self.at_most(f64::MANTISSA_DIGITS)
    }

    /// Whether every number of this format is an `f64`.
    #[inline]
    pub(crate) fn fits_f64(self) -> bool {
        matches!(self, Self::Float { bits: ..=53, min_exponent: -1022.., max_exponent: ..=1023 })
    }

    /// What is stored in place of a radius that overflows: [`limits::RADIUS`], or the last power of two.
    #[inline]
    pub(crate) fn largest_radius(self) -> f64 {
        match self {
            Self::Float { max_exponent: last @ ..15, .. } => libm::exp2(last.into()),
            _ => limits::RADIUS,
        }
    }

    /// The unit roundoff u: the largest relative error of one rounding, underflow apart.
    #[inline]
    pub(crate) fn roundoff(self) -> Magnitude {
        self.bits().map_or(Magnitude::ZERO, |bits| Magnitude::power_of_two(-i64::from(bits)))
    }

    /// The largest relative error of `count` roundings in a row: nu / (1 - nu).
    #[inline]
    pub(crate) fn compounded(self, count: f64) -> Magnitude {
        let first_order = self.roundoff() * count;
        let room = 1.0 - first_order.to_f64();
        if room > 0.5 { first_order * (1.001 / room) } else { Magnitude::INFINITE }
    }

    /// The least positive number, which bounds the error of one underflow.
    #[inline]
    pub(crate) fn underflow(self) -> Magnitude {
        match self {
            Self::Exact => Magnitude::ZERO,
            Self::Float { bits, min_exponent, .. } => {
                Magnitude::power_of_two(i64::from(min_exponent) + 1 - i64::from(bits))
            }
        }
    }
}
