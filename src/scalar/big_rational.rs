//! The bridge to num-rational and num-bigint.

use dashu_int::IBig;
use num_bigint::BigInt;
use num_rational::BigRational;

use super::{Format, Rational, Scalar};

fn to_big(integer: &IBig) -> BigInt {
    BigInt::from_signed_bytes_le(&integer.to_le_bytes())
}

impl Rational {
    /// The numerator in lowest terms, which has the sign.
    ///
    /// ```
    /// let fraction = evi::Rational::new(-6, 4).unwrap();
    /// assert_eq!((fraction.numerator(), fraction.denominator()), ((-3).into(), 2.into()));
    /// ```
    #[must_use]
    pub fn numerator(&self) -> BigInt {
        to_big(self.in_lowest_terms().numer())
    }

    /// The denominator in lowest terms, which is positive.
    #[must_use]
    pub fn denominator(&self) -> BigInt {
        to_big(self.in_lowest_terms().denom().as_ibig())
    }
}

/// `num-rational`'s fractions. [`Rational`] gives the same answers far sooner.
impl Scalar for BigRational {
    type Precision = ();

    fn precision(&self) {}

    fn format((): ()) -> Format {
        Format::Exact
    }

    fn from_rational(value: &Rational, (): ()) -> Self {
        let lowest = value.in_lowest_terms();
        Self::new_raw(to_big(lowest.numer()), to_big(lowest.denom().as_ibig()))
    }

    fn to_rational(&self) -> Option<Rational> {
        let integer = |x: &BigInt| IBig::from_le_bytes(&x.to_signed_bytes_le());
        let (sign, denom) = integer(self.denom()).into_parts();
        self.is_finite().then(|| Rational::from_parts(sign * integer(self.numer()), denom))
    }

    fn is_finite(&self) -> bool {
        !num_traits::Zero::is_zero(self.denom())
    }

    fn size_in_bits(&self) -> u64 {
        self.numer().bits().max(self.denom().bits())
    }
}
