//! Upper bounds on errors, at any scale.

use std::cmp::Ordering;
use std::ops::{Add, Mul};

use super::{Rational, Scalar};

/// An upper bound on a nonnegative number, `fraction * 2^exponent`. Its arithmetic rounds up, and
/// unlike an `f64` it can hold the roundoff of a thousand-bit float.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Magnitude {
    fraction: f64,
    /// Zero for numbers of ordinary size, which keeps their arithmetic to one `f64` operation.
    exponent: i64,
}

/// Fractions stay within this power of two of 1, so that no product leaves the range of `f64`.
const ORDINARY: i64 = 400;

/// Outweighs the rounding of one `f64` operation and of the multiplication by it.
const UP: f64 = 1.0 + 2.0 * f64::EPSILON;

/// Outweighs the rounding of up to 10^9 operations in `f64`, in a bound that is computed plainly.
pub(crate) const SAFETY: f64 = 1.000_001;

/// Outweighs the slack in a tight bound: a few thousand of the steps that `UP` allows for.
const TIGHT: f64 = 1.0 + 1e-12;

impl Magnitude {
    pub(crate) const ZERO: Self = Self { fraction: 0.0, exponent: 0 };
    pub(crate) const INFINITE: Self = Self { fraction: f64::INFINITY, exponent: 0 };

    /// The absolute value; NaN counts as infinite.
    #[inline]
    pub(crate) fn new(value: f64) -> Self {
        Self::scaled(value.abs(), 0)
    }

    /// A bound on a sum of sizes that was taken in `f64`.
    #[inline]
    pub(crate) fn of_sum(sum: f64) -> Self {
        Self::new(sum) * SAFETY
    }

    #[inline]
    pub(crate) fn power_of_two(exponent: i64) -> Self {
        if exponent.abs() < ORDINARY {
            Self { fraction: f64::from_bits(((1023 + exponent) as u64) << 52), exponent: 0 }
        } else {
            Self { fraction: 1.0, exponent }
        }
    }

    /// The absolute value of any scalar.
    #[inline]
    pub(crate) fn of<T: Scalar>(value: &T) -> Self {
        let near = value.to_f64();
        if near.is_normal() || T::format(value.precision()).fits_f64() {
            return Self::new(near * UP);
        }
        value.to_rational().map_or(Self::INFINITE, |exact| exact.magnitude())
    }

    #[inline]
    pub(super) fn scaled(fraction: f64, exponent: i64) -> Self {
        if exponent == 0 && (fraction == 0.0 || (1e-120..1e120).contains(&fraction)) {
            Self { fraction, exponent }
        } else {
            Self::rescaled(fraction, exponent)
        }
    }

    fn rescaled(fraction: f64, exponent: i64) -> Self {
        if fraction == 0.0 {
            return Self::ZERO;
        } else if !fraction.is_finite() {
            return Self::INFINITE;
        }
        let (fraction, shift) = libm::frexp(fraction);
        let power = Self::power_of_two(exponent + i64::from(shift));
        Self { fraction: fraction * power.fraction, exponent: power.exponent }
    }

    /// Both fractions at the scale of the larger number, and that scale.
    #[inline]
    fn aligned(self, other: Self) -> (f64, f64, i64) {
        if self.exponent == other.exponent || other.is_zero() || !self.is_finite() {
            return (self.fraction, other.fraction, self.exponent);
        } else if self.is_zero() || !other.is_finite() {
            return (self.fraction, other.fraction, other.exponent);
        }
        let exponent = self.exponent.max(other.exponent);
        // A number that is smaller still is overstated, harmlessly: subnormals are slow.
        let shrink = |x: Self| libm::scalbn(x.fraction, (x.exponent - exponent).max(-900) as i32);
        (shrink(self), shrink(other), exponent)
    }

    #[inline]
    pub(crate) fn is_zero(self) -> bool {
        self.fraction == 0.0
    }

    #[inline]
    pub(crate) fn is_finite(self) -> bool {
        self.fraction.is_finite()
    }

    #[inline]
    pub(crate) fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    #[inline]
    pub(crate) fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    /// Whether this is below the number that `other` is a tight bound on.
    #[inline]
    pub(crate) fn is_below(self, other: Self) -> bool {
        self * TIGHT < other
    }

    /// The quotient by the number that `other` is a tight bound on. Zero stays zero.
    #[inline]
    pub(crate) fn relative_to(self, other: Self) -> Self {
        self * Self::scaled(TIGHT / other.fraction, -other.exponent)
    }

    /// This times a power of two, exactly.
    #[inline]
    pub(crate) fn doubled(self, times: u32) -> Self {
        let power = Self::power_of_two(times.into());
        Self::scaled(self.fraction * power.fraction, self.exponent + power.exponent)
    }

    pub(crate) fn sqrt(self) -> Self {
        let odd = self.exponent.rem_euclid(2);
        Self::scaled((self.fraction * (1 + odd) as f64).sqrt() * UP, (self.exponent - odd) / 2)
    }

    /// The exponent of the least power of two above a finite, positive number.
    pub(crate) fn log2(self) -> i64 {
        i64::from(libm::frexp(self.fraction).1) + self.exponent
    }

    /// The greatest absolute value of some numbers.
    pub(crate) fn largest<'a, T: Scalar>(numbers: impl IntoIterator<Item = &'a T>) -> Self {
        numbers.into_iter().map(Self::of).fold(Self::ZERO, Self::max)
    }

    pub(crate) fn ln(self) -> f64 {
        libm::log(self.fraction) + self.exponent as f64 * std::f64::consts::LN_2
    }

    /// The nearest `f64`, which may be zero or infinite.
    #[inline]
    pub(crate) fn to_f64(self) -> f64 {
        match self.exponent {
            0 => self.fraction,
            exponent => libm::scalbn(self.fraction, exponent.clamp(-4000, 4000) as i32),
        }
    }

    pub(crate) fn to_rational(self) -> Option<Rational> {
        Some(self.fraction.to_rational()? * &Rational::dyadic(1.into(), self.exponent))
    }

    /// A number of any type that is at least as large; `None` if the type has none.
    pub(crate) fn to_scalar<T: Scalar>(self, precision: T::Precision) -> Option<T> {
        let format = T::format(precision);
        let padded = match self.is_zero() {
            true => self,
            false => self + self * format.roundoff() * 2.0 + format.underflow(),
        };
        let value = match padded.exponent {
            0 if padded.is_finite() => T::from_f64(padded.fraction, precision),
            _ => T::from_rational(&padded.to_rational()?, precision),
        };
        value.is_finite().then_some(value)
    }
}

impl Add for Magnitude {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let (a, b, exponent) = self.aligned(other);
        Self::scaled((a + b) * UP, exponent)
    }
}

impl Mul for Magnitude {
    type Output = Self;

    /// Zero times an infinite bound is zero: the bound stands for a finite number.
    #[inline]
    fn mul(self, other: Self) -> Self {
        if self.is_zero() || other.is_zero() {
            return Self::ZERO;
        }
        Self::scaled(self.fraction * other.fraction * UP, self.exponent + other.exponent)
    }
}

impl Mul<f64> for Magnitude {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        self * Self::new(factor)
    }
}

impl PartialEq for Magnitude {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Magnitude {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let (a, b, _) = self.aligned(*other);
        a.partial_cmp(&b)
    }
}

/// Saved as the fraction in text, and the exponent.
#[cfg(feature = "serde")]
mod saved {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use super::Magnitude;

    /// Beyond the exponent of any error of any permitted number.
    const EXPONENT: u64 = 1 << 26;

    impl Serialize for Magnitude {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            (format!("{:e}", self.fraction), self.exponent).serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for Magnitude {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let (text, exponent) = <(String, i64)>::deserialize(deserializer)?;
            match text.parse() {
                Ok(fraction @ 0.0..) if exponent.unsigned_abs() <= EXPONENT => {
                    Ok(Self::scaled(fraction, exponent))
                }
                _ => Err(D::Error::custom(format_args!(
                    "{text:.40} times 2^{exponent} is no bound on an error"
                ))),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_and_products_are_tight_upper_bounds_at_every_scale() {
        let exponents = [-5000, -1080, -900, -401, -399, -60, 0, 399, 401, 1030, 5000];
        let number = |e| Rational::new(5, 7).unwrap() * &Rational::dyadic(1.into(), e);
        let slack = 1.000_000_000_001.to_rational().unwrap();
        for a in exponents.map(number) {
            for b in exponents.map(number) {
                let (x, y) = (Magnitude::of(&a), Magnitude::of(&b));
                assert_eq!(x.is_below(y), a < b);
                for (bound, exact) in [(x + y, a.clone() + &b), (x * y, a.clone() * &b)] {
                    let bound = bound.to_rational().unwrap();
                    assert!(exact <= bound && bound <= exact * &slack);
                }
            }
        }
    }
}
