//! The numbers that the algorithms run on.

mod adapters;
mod arithmetic;
mod big_rational;
mod emulated;
mod format;
mod fractions;
#[cfg(feature = "rug")]
mod gmp;
mod hardware;
mod magnitude;
mod numeral;
mod operators;
mod rational;
mod short;
pub(crate) mod slices;
pub(crate) mod soft;
pub(crate) mod text;

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

pub use adapters::{NumFloat, Simba, Unwrap};
pub(crate) use arithmetic::Arithmetic;
pub use emulated::Emulated;
pub use format::Format;
pub(crate) use fractions::fractions_near;
pub(crate) use magnitude::{Magnitude, SAFETY};
pub(crate) use numeral::{Decimal, Numeral};
pub use rational::Rational;
pub(crate) use short::Near;
pub use soft::{RoundingMode, SoftFloat, SoftFormat};
pub use text::NumberError;

/// Floats of any width. The two give the same bits, and MPFR is faster.
#[cfg(feature = "rug")]
pub(crate) type Wide = rug::Float;
#[cfg(not(feature = "rug"))]
pub(crate) type Wide = Emulated;

/// A fraction of fewer bits than this is not worth reducing.
pub(crate) const SHORT_FRACTION: u64 = 512;

/// Which vector kernels a scalar has. Other crates cannot name this type, so theirs have none.
#[derive(Clone, Copy, Debug)]
pub enum Vectors {
    /// None: the kernels take one number at a time.
    None,
    /// Those that are compiled into this crate, for `f64` and `f32`.
    Compiled,
    /// The same for narrower floats, which are rounded after each operation.
    Rounded,
    /// Those of `f64` and `f32`, compiled where they are used, if the adapter holds `f64` or `f32`.
    Adapted,
}

/// An ordered field, exact or correctly rounded: all that the algorithms ask of a number.
///
/// The library's own arithmetic is in place and by reference, so big numbers allocate nothing in
/// a sweep; [`operators!`](crate::operators) derives the other forms from that. Each operation
/// must round to nearest in the declared [`Format`]; the gain interval and the guard against false
/// convergence rest on that.
///
/// ```
/// use evi::{Rational, Scalar};
///
/// let third = Rational::new(1, 3).unwrap();
/// assert_eq!(f32::from_rational(&third, ()), 1.0 / 3.0);
/// assert_eq!(0.375_f32.to_rational(), Rational::new(3, 8));
///
/// fn blend<T: Scalar>(a: T, b: T, share: &T) -> T {
///     a * share + b * (share.one_like() - share)
/// }
/// assert_eq!(blend(3.into(), 6.into(), &third), Rational::from(5));
/// ```
pub trait Scalar:
    Clone
    + Debug
    + PartialOrd
    + Send
    + Sync
    + 'static
    + Neg<Output = Self>
    + Add<Output = Self>
    + AddAssign
    + for<'a> Add<&'a Self, Output = Self>
    + for<'a> AddAssign<&'a Self>
    + Sub<Output = Self>
    + SubAssign
    + for<'a> Sub<&'a Self, Output = Self>
    + for<'a> SubAssign<&'a Self>
    + Mul<Output = Self>
    + MulAssign
    + for<'a> Mul<&'a Self, Output = Self>
    + for<'a> MulAssign<&'a Self>
    + Div<Output = Self>
    + DivAssign
    + for<'a> Div<&'a Self, Output = Self>
    + for<'a> DivAssign<&'a Self>
{
    /// What must be chosen at run time to make a number: `()` for most types, bits for MPFR.
    type Precision: Copy + Debug + PartialEq + Send + Sync + 'static;

    /// Whether the library has vector kernels for the type.
    #[doc(hidden)]
    const VECTORS: Vectors = Vectors::None;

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

    /// Zero at a precision, which is `()` for most types.
    fn zero_at(precision: Self::Precision) -> Self {
        Self::from_f64(0.0, precision)
    }

    /// One at a precision.
    fn one_at(precision: Self::Precision) -> Self {
        Self::from_f64(1.0, precision)
    }

    /// Zero at this number's precision.
    #[must_use]
    fn zero_like(&self) -> Self {
        Self::zero_at(self.precision())
    }

    /// One at this number's precision.
    #[must_use]
    fn one_like(&self) -> Self {
        Self::one_at(self.precision())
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
        Numeral::Text(text).read(precision).map(|(value, _)| value)
    }

    /// Text that [`from_text`](Self::from_text) reads back to the same value: a decimal for a
    /// float, `p/q` for a rational.
    fn to_text(&self) -> String {
        text::write(self)
    }
}
