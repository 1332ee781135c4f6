//! `f64`, `f32`, `f16` and `bf16`.

use half::{bf16, f16};

use super::{Format, Rational, Scalar, Vectors};

fn exact_value(value: f64) -> Option<Rational> {
    let (significand, exponent, sign) = num_traits::float::FloatCore::integer_decode(value);
    let signed = i64::from(sign) * significand as i64;
    value.is_finite().then(|| Rational::dyadic(signed.into(), exponent.into()))
}

/// Rounds to odd, after which a second rounding to 16 bits gives what a single one would.
/// `half`'s own conversions from `f64` round twice on some processors.
#[inline]
fn to_odd_f32(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || nearest.to_bits() % 2 == 1 {
        nearest
    } else if f64::from(nearest) < value {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}

macro_rules! hardware_scalar {
    ($type:ty, $format:expr, $vectors:ident, $narrow:expr) => {
        impl Scalar for $type {
            type Precision = ();
            const VECTORS: Vectors = Vectors::$vectors;

            #[inline]
            fn precision(&self) {}

            #[inline]
            fn format((): ()) -> Format {
                $format
            }

            fn from_rational(value: &Rational, (): ()) -> Self {
                // Rounding to `f64` first would round twice.
                let rounded = (!$format.at_most(52)).then(|| value.to_f64());
                let rounded = rounded.or_else(|| Some($format.round(value)?.to_f64()));
                $narrow(rounded.unwrap_or_else(|| f64::INFINITY.copysign(value.to_f64())))
            }

            fn to_rational(&self) -> Option<Rational> {
                exact_value((*self).into())
            }

            #[inline]
            fn from_f64(value: f64, (): ()) -> Self {
                $narrow(value)
            }

            #[inline]
            fn to_f64(&self) -> f64 {
                (*self).into()
            }

            #[inline]
            fn is_finite(&self) -> bool {
                <$type>::is_finite(*self)
            }

            #[inline]
            fn ln_1p(&self) -> Option<Self> {
                Some($narrow(libm::log1p((*self).into())))
            }

            #[inline]
            fn exp_m1(&self) -> Option<Self> {
                Some($narrow(libm::expm1((*self).into())))
            }
        }
    };
}

hardware_scalar!(f64, Format::ieee(53, 1023), Compiled, std::convert::identity);
hardware_scalar!(f32, Format::ieee(24, 127), Compiled, |x| x as f32);
hardware_scalar!(f16, Format::ieee(11, 15), Rounded, |x| f16::from_f32(to_odd_f32(x)));
hardware_scalar!(bf16, Format::ieee(8, 127), Rounded, |x| bf16::from_f32(to_odd_f32(x)));
