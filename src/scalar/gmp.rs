//! MPFR floats and GMP rationals, through `rug`.

use dashu_int::{IBig, Sign, UBig};
use rug::integer::Order;
use rug::{Float, Integer};

use super::{Format, Rational, Scalar};

fn to_gmp(value: &IBig) -> Integer {
    let (sign, words) = value.as_sign_words();
    let size = Integer::from_digits(words, Order::Lsf);
    if sign == Sign::Negative { -size } else { size }
}

fn from_gmp(value: &Integer) -> IBig {
    let size = IBig::from(UBig::from_words(&value.to_digits(Order::Lsf)));
    if value.is_negative() { -size } else { size }
}

/// `rug` panics outside its range of precisions; the library refuses those by name elsewhere.
fn permitted(bits: u32) -> u32 {
    bits.clamp(rug::float::prec_min(), rug::float::prec_max())
}

/// The precision is the number of significant bits.
impl Scalar for Float {
    type Precision = u32;

    #[inline]
    fn precision(&self) -> u32 {
        self.prec()
    }

    #[inline]
    fn format(bits: u32) -> Format {
        Format::unbounded(bits)
    }

    fn from_rational(value: &Rational, bits: u32) -> Self {
        let Some((size, exponent)) = Self::format(permitted(bits)).split(value) else {
            return Self::from_f64(value.to_f64(), bits);
        };
        Self::with_val(permitted(bits), to_gmp(&(value.numer().sign() * size))) << exponent as i32
    }

    fn to_rational(&self) -> Option<Rational> {
        let (significand, exponent) = self.to_integer_exp()?;
        Some(Rational::dyadic(from_gmp(&significand), exponent.into()))
    }

    fn from_f64(value: f64, bits: u32) -> Self {
        Self::with_val(permitted(bits), value)
    }

    fn to_f64(&self) -> f64 {
        Self::to_f64(self)
    }

    #[inline]
    fn is_finite(&self) -> bool {
        Self::is_finite(self)
    }

    fn size_in_bits(&self) -> u64 {
        self.get_exp().map_or(0, |exponent| exponent.unsigned_abs().into())
    }

    fn ln_1p(&self) -> Option<Self> {
        Some(self.clone().ln_1p())
    }

    fn exp_m1(&self) -> Option<Self> {
        Some(self.clone().exp_m1())
    }
}

impl Scalar for rug::Rational {
    type Precision = ();

    fn precision(&self) {}

    fn format((): ()) -> Format {
        Format::Exact
    }

    fn from_rational(value: &Rational, (): ()) -> Self {
        Self::from((to_gmp(value.numer()), to_gmp(value.denom().as_ibig())))
    }

    fn to_rational(&self) -> Option<Rational> {
        Some(Rational::from_parts(from_gmp(self.numer()), from_gmp(self.denom()).into_parts().1))
    }

    fn is_finite(&self) -> bool {
        true
    }

    fn size_in_bits(&self) -> u64 {
        self.numer().significant_bits().max(self.denom().significant_bits()).into()
    }
}
