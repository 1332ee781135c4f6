//! The adapter for simba's `RealField`.

use std::ops::{AddAssign, DivAssign, MulAssign, Neg, SubAssign};

use simba::scalar::RealField;

use super::{Arithmetic, Format, Rational, Scalar};

/// Makes a [`Scalar`] of any binary floating-point `RealField` from simba or nalgebra, dual
/// numbers included. Fixed-point types are refused.
///
/// The type declares its roundoff by `approx`'s `default_epsilon`, taken as the gap above 1, and
/// its range by `max_value`. Numbers pass in and out as sums of `f64`s, so the range is at most
/// that of `f64`.
///
/// ```
/// use evi::{Settings, Simba, standard};
///
/// let model = standard::river_swim(6)?.convert::<Simba<f32>>()?;
/// let solution = evi::solve(&model, &Settings::new(1e-3))?;
/// assert_eq!(solution.bias()[5], Simba(0.0));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Simba<R>(pub R);

/// The fewest bits that a float spends beside its significand: those of `f32`.
const SIGN_AND_EXPONENT: usize = 8;

impl<R: RealField> Simba<R> {
    /// The value as an `f64`, if it is one.
    fn narrow(&self) -> Option<f64> {
        Self::format(()).fits_f64().then(|| self.0.to_subset_unchecked())
    }
}

impl<R: RealField> Scalar for Simba<R> {
    type Precision = ();

    fn precision(&self) {}

    #[inline]
    fn format((): ()) -> Format {
        let epsilon = R::default_epsilon();
        // A float holds numbers far below its epsilon. In fixed point, that is the least.
        if epsilon.clone() * epsilon.clone() == R::zero() {
            return Format::FIXED_POINT;
        }
        let exponent = |x: R| libm::ilogb(x.to_subset_unchecked()).clamp(-1022, 1023);
        let bits = (1 - exponent(epsilon)).max(0).unsigned_abs();
        Format::ieee(bits, R::max_value().map_or(1023, exponent))
    }

    fn from_rational(value: &Rational, (): ()) -> Self {
        if Self::format(()) == Format::FIXED_POINT {
            return Self(R::zero());
        }
        let Some(mut rest) = Self::format(()).round(value) else {
            return Self(R::from_subset(&f64::INFINITY.copysign(value.to_f64())));
        };
        let mut sum = R::zero();
        loop {
            let piece = rest.to_f64();
            sum += R::from_subset(&piece);
            if !piece.is_normal() {
                return Self(sum);
            }
            rest -= &piece.exact();
        }
    }

    fn to_rational(&self) -> Option<Rational> {
        let (mut rest, mut sum) = (self.0.clone(), Rational::default());
        loop {
            let piece: f64 = rest.to_subset_unchecked();
            sum += &piece.to_rational()?;
            if !piece.is_normal() || Self::format(()).fits_f64() {
                return Some(sum);
            }
            rest -= R::from_subset(&piece);
        }
    }

    #[inline]
    fn from_f64(value: f64, (): ()) -> Self {
        let format = Self::format(());
        let native = format == f64::format(()) || format == f32::format(());
        if native || (!value.is_finite() && format != Format::FIXED_POINT) {
            Self(R::from_subset(&value))
        } else {
            Self::from_rational(&value.exact(), ())
        }
    }

    #[inline]
    fn to_f64(&self) -> f64 {
        self.narrow().unwrap_or_else(|| self.to_rational().map_or(f64::NAN, |x| x.to_f64()))
    }

    #[inline]
    fn is_finite(&self) -> bool {
        self.0.is_finite()
    }

    // The type's own logarithm may be the platform's, whose last bit varies. So the value comes
    // from `libm`, and the type's functions are called only at zero, for their derivatives.
    fn ln_1p(&self) -> Option<Self> {
        let Some(value) = self.narrow() else { return Some(Self(self.0.clone().ln_1p())) };
        Some(self.constant(libm::log1p(value)).with_derivatives_of(|| {
            let change = self.minus(&self.constant(value)).over(&self.constant(1.0 + value));
            Self(change.0.ln_1p())
        }))
    }

    fn exp_m1(&self) -> Option<Self> {
        let Some(value) = self.narrow() else { return Some(Self(self.0.clone().exp_m1())) };
        Some(self.constant(libm::expm1(value)).with_derivatives_of(|| {
            let change = self.minus(&self.constant(value));
            Self(change.0.exp_m1()).times(&self.constant(libm::exp(value)))
        }))
    }

    #[inline]
    fn derivatives(&self) -> Option<Self> {
        // `RealField` does not say whether a type is dual, but only one with room for two numbers can be.
        let one_number = Self::format(()).bits()? as usize + SIGN_AND_EXPONENT;
        (8 * size_of::<R>() >= 2 * one_number).then(|| match self.narrow() {
            Some(value) => self.minus(&self.constant(value)),
            None => self.minus(&Self::from_rational(&self.exact(), ())),
        })
    }
}

macro_rules! by_reference {
    ($($operator:ident::$method:ident),*) => {$(
        impl<R: RealField> $operator<&Self> for Simba<R> {
            #[inline]
            fn $method(&mut self, other: &Self) {
                self.0.$method(other.0.clone());
            }
        }
    )*};
}

by_reference!(
    AddAssign::add_assign,
    SubAssign::sub_assign,
    MulAssign::mul_assign,
    DivAssign::div_assign
);

impl<R: RealField> Neg for Simba<R> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}
