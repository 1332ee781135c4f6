//! The numbers that the algorithms run on.

mod emulated;
mod format;
#[cfg(feature = "rug")]
mod gmp;
mod hardware;
mod magnitude;
mod rational;
mod real_field;
pub(crate) mod text;

use std::any::Any;
use std::fmt::Debug;
use std::ops::{AddAssign, DivAssign, MulAssign, Neg, SubAssign};

pub use emulated::Emulated;
pub use format::Format;
pub(crate) use magnitude::Magnitude;
pub use rational::Rational;
pub use real_field::Simba;
pub use text::NumberError;

/// Floats of any width. The two give the same bits, and MPFR is faster.
#[cfg(feature = "rug")]
pub(crate) type Wide = rug::Float;
#[cfg(not(feature = "rug"))]
pub(crate) type Wide = Emulated;

/// An ordered field, exact or correctly rounded: all that the algorithms ask of a number.
///
/// Arithmetic is in place and by reference, so big numbers allocate nothing in a sweep. Each
/// operation must round to nearest in the declared [`Format`]; the gain interval and the guard
/// against false convergence rest on that.
///
/// ```
/// use evi::{Rational, Scalar};
///
/// let third = Rational::new(1, 3).unwrap();
/// assert_eq!(f32::from_rational(&third, ()), 1.0 / 3.0);
/// assert_eq!(0.375_f32.to_rational(), Rational::new(3, 8));
/// ```
pub trait Scalar:
    Clone
    + Debug
    + PartialOrd
    + Send
    + Sync
    + 'static
    + Neg<Output = Self>
    + for<'a> AddAssign<&'a Self>
    + for<'a> SubAssign<&'a Self>
    + for<'a> MulAssign<&'a Self>
    + for<'a> DivAssign<&'a Self>
{
    /// What must be chosen at run time to make a number: `()` for most types, bits for MPFR.
    type Precision: Copy + Debug + PartialEq + Send + Sync + 'static;

    /// The precision of this number.
    fn precision(&self) -> Self::Precision;

    /// The set of numbers that the type holds at this precision.
    fn format(precision: Self::Precision) -> Format;

    /// The nearest number, ties to even. [`Format::round`] does the rounding for any format.
    fn from_rational(value: &Rational, precision: Self::Precision) -> Self;

    /// The exact value, or `None` for NaN and the infinities.
    fn to_rational(&self) -> Option<Rational>;

    /// The nearest number, ties to even. A type with no infinity or NaN turns them into zero.
    fn from_f64(value: f64, precision: Self::Precision) -> Self {
        Self::from_rational(&value.to_rational().unwrap_or_default(), precision)
    }

    /// The nearest `f64`.
    fn to_f64(&self) -> f64 {
        self.to_rational().map_or(f64::NAN, |value| value.to_f64())
    }

    /// Whether the number is neither NaN nor infinite.
    fn is_finite(&self) -> bool {
        self.to_rational().is_some()
    }

    /// Roughly the bits in the longer part of the exact fraction, or 0 if the type bounds them.
    fn size_in_bits(&self) -> u64 {
        0
    }

    /// Shrinks the representation without changing the value.
    fn simplify(&mut self) {}

    /// ln(1 + x) within two units in the last place, if the type has a logarithm. Only
    /// Kullback-Leibler balls need it.
    fn ln_1p(&self) -> Option<Self> {
        None
    }

    /// exp(x) - 1, on the same terms as [`ln_1p`](Self::ln_1p).
    fn exp_m1(&self) -> Option<Self> {
        None
    }

    /// For a type that carries derivatives, such as a dual number: this number less its value.
    /// The library puts them back wherever it computes a value by other means.
    fn derivatives(&self) -> Option<Self> {
        None
    }

    /// Reads a decimal (`-1.5e-3`) or a fraction (`1/3`) exactly and rounds it once.
    ///
    /// # Errors
    /// If the text is no such number, passes the [limits](crate::limits) or overflows the type.
    fn from_text(text: &str, precision: Self::Precision) -> Result<Self, NumberError> {
        text::read(text, precision).map(|(value, _)| value)
    }

    /// Text that [`from_text`](Self::from_text) reads back to the same value: a decimal for a
    /// float, `p/q` for a rational.
    fn to_text(&self) -> String {
        text::write(self)
    }
}

/// Arithmetic that returns a new number, for code outside the sweep.
pub(crate) trait Arithmetic: Scalar {
    fn plus(&self, other: &Self) -> Self {
        self.changed(|x| *x += other)
    }

    fn minus(&self, other: &Self) -> Self {
        self.changed(|x| *x -= other)
    }

    fn times(&self, other: &Self) -> Self {
        self.changed(|x| *x *= other)
    }

    fn over(&self, other: &Self) -> Self {
        self.changed(|x| *x /= other)
    }

    fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut result = self.clone();
        change(&mut result);
        result
    }

    /// A constant at this number's precision.
    fn constant(&self, value: f64) -> Self {
        Self::from_f64(value, self.precision())
    }

    fn lesser<'a>(&'a self, other: &'a Self) -> &'a Self {
        if other < self { other } else { self }
    }

    fn greater<'a>(&'a self, other: &'a Self) -> &'a Self {
        if other > self { other } else { self }
    }

    fn absolute(&self) -> Self {
        self.greater(&-self.clone()).clone()
    }

    /// The exact value of a number that is known to be finite.
    fn exact(&self) -> Rational {
        self.to_rational().unwrap_or_default()
    }

    fn has_dual_type(&self) -> bool {
        self.derivatives().is_some()
    }

    /// Whether every derivative is zero. Dual numbers compare by value, so only their text tells.
    fn is_constant(&self) -> bool {
        self.derivatives().is_none_or(|derivatives| {
            let zero = derivatives.minus(&derivatives);
            // Adding zero turns -0 into 0.
            format!("{:?}", derivatives.plus(&zero)) == format!("{zero:?}")
        })
    }

    /// This value with the derivatives of another number, which only dual types compute.
    fn with_derivatives_of(mut self, other: impl FnOnce() -> Self) -> Self {
        if let Some(own) = self.derivatives() {
            self -= &own;
            other().derivatives().inspect(|derivatives| self += derivatives);
        }
        self
    }

    /// The nearest number of another type and the error of that rounding; `None` on overflow.
    fn round_to<U: Scalar>(&self, precision: U::Precision) -> Option<(U, Magnitude)> {
        if let Some(same) = (self as &dyn Any).downcast_ref::<U>()
            && same.precision() == precision
        {
            return same.is_finite().then(|| (same.clone(), Magnitude::ZERO));
        }
        if Self::format(self.precision()).fits_f64() && U::format(precision).fits_f64() {
            let value = self.to_f64();
            let rounded = U::from_f64(value, precision);
            let error = value - rounded.to_f64();
            return error.is_finite().then(|| (rounded, Magnitude::new(error)));
        }
        let exact = self.to_rational()?;
        let rounded = U::from_rational(&exact, precision);
        let error = match U::format(precision) {
            Format::Exact => Magnitude::ZERO,
            Format::Float { .. } => exact.distance(&rounded.to_rational()?),
        };
        Some((rounded, error))
    }
}

impl<T: Scalar> Arithmetic for T {}
