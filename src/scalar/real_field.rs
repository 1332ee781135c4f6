//! The adapter for simba's `RealField`.

use std::ops::{AddAssign, DivAssign, MulAssign, Neg, SubAssign};

use simba::scalar::RealField;

use super::{Arithmetic, Format, Rational, Scalar};

/// Makes a [`Scalar`] of any binary floating-point `RealField` from simba or nalgebra.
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

impl<R: RealField> Scalar for Simba<R> {
    type Precision = ();

    fn precision(&self) {}

    fn format((): ()) -> Format {
        let exponent = |x: R| libm::ilogb(x.to_subset_unchecked()).clamp(-1022, 1023);
        let bits = (1 - exponent(R::default_epsilon())).max(0).unsigned_abs();
        Format::ieee(bits, R::max_value().map_or(1023, exponent))
    }

    fn from_rational(value: &Rational, (): ()) -> Self {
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
            if !piece.is_normal() {
                return Some(sum);
            }
            rest -= R::from_subset(&piece);
        }
    }

    fn is_finite(&self) -> bool {
        self.0.is_finite()
    }

    fn ln_1p(&self) -> Option<Self> {
        Some(Self(self.0.clone().ln_1p()))
    }

    fn exp_m1(&self) -> Option<Self> {
        Some(Self(self.0.clone().exp_m1()))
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
