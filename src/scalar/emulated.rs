//! Floats of any width in pure Rust.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{AddAssign, DivAssign, MulAssign, Neg, RemAssign, SubAssign};

use super::operators::number_traits;
use super::{Format, Rational, Scalar, text};

/// A binary float whose significant bits are chosen at run time, with no C library: each operation
/// is exact and then rounded. It gives MPFR's bits at a fraction of its speed, and has no logarithm.
///
/// A result has the precision of its left operand. The numbers that num-traits makes, such as
/// `zero()`, are exact and have a precision of 0, and take the other operand's. A model refuses
/// them: use [`zero_at`](Scalar::zero_at) and [`from_f64`](Self::from_f64) for its entries.
///
/// There is no infinity or NaN, so division by zero panics, as it does for [`Rational`]. The
/// default tolerance of `approx` is that of `f64`.
///
/// ```
/// use evi::{Emulated, Scalar};
///
/// assert_eq!(Emulated::from_text("0.1", 24)?.to_f64(), f64::from(0.1_f32));
/// # Ok::<(), evi::NumberError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Emulated {
    value: Rational,
    bits: u32,
}

/// The precision of a number that has none yet.
const UNSET: u32 = 0;

impl Scalar for Emulated {
    type Precision = u32;

    fn precision(&self) -> u32 {
        self.bits
    }

    fn format(bits: u32) -> Format {
        Format::unbounded(bits)
    }

    fn from_rational(value: &Rational, bits: u32) -> Self {
        // There is no infinity: past any size that input may have, numbers stay unrounded.
        let rounded = (bits != UNSET).then(|| Self::format(bits).round(value)).flatten();
        Self { value: rounded.unwrap_or_else(|| value.clone()), bits }
    }

    fn to_rational(&self) -> Option<Rational> {
        Some(self.value.clone())
    }

    fn is_finite(&self) -> bool {
        true
    }

    fn size_in_bits(&self) -> u64 {
        self.value.size_in_bits()
    }

    fn to_text(&self) -> String {
        if self.bits == UNSET { self.value.to_text() } else { text::write(self) }
    }
}

macro_rules! rounded {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator<&Self> for Emulated {
            fn $method(&mut self, other: &Self) {
                self.value.$method(&other.value);
                let bits = if self.bits == UNSET { other.bits } else { self.bits };
                *self = Self::from_rational(&self.value, bits);
            }
        }
    )*};
}

rounded!(
    AddAssign::add_assign,
    SubAssign::sub_assign,
    MulAssign::mul_assign,
    DivAssign::div_assign,
    RemAssign::rem_assign
);

number_traits!([] Emulated, UNSET, Self::from_f64(f64::EPSILON, UNSET));

impl fmt::Display for Emulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::display(f, &self.value, || self.to_text())
    }
}

impl Neg for Emulated {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: -self.value, bits: self.bits }
    }
}

impl PartialEq for Emulated {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Emulated {}

impl Hash for Emulated {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.value.hash(hasher);
    }
}

impl PartialOrd for Emulated {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}
