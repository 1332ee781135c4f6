//! Floats of up to 64 bits whose format and rounding are chosen at run time.

mod doubles;
mod format;
mod grid;

use std::cmp::Ordering;
use std::fmt;
use std::ops::{AddAssign, DivAssign, MulAssign, Neg, SubAssign};

use bytemuck::{Pod, Zeroable};

pub(crate) use doubles::Doubles;
use format::PLACE;
pub use format::{RoundingMode, SoftFormat};
pub(crate) use grid::{Grid, Operation, Rounded, Way};

use super::{Format, Rational, Scalar, Vectors};

/// A float in any [`SoftFormat`], in pure Rust. Each operation on two numbers of one format is
/// correctly rounded in its mode, so `e5m10` has the bits of `f16`, and `e8m23` those of `f32`.
///
/// A result that would round to a number past the largest is infinite, in every mode and format,
/// so that no overflow goes unseen. The sign of a zero is not kept.
///
/// Stochastic rounding draws on the seed, the exact result, and a count of the roundings that led to
/// it. It has no hidden state: the same expression has the same value.
///
/// ```
/// use evi::{RoundingMode, SoftFloat, SoftFormat};
///
/// let sum_of_ones = |format| (0..4096).map(|_| SoftFloat::new(1.0, format)).reduce(|a, b| a + b).unwrap();
/// assert_eq!(sum_of_ones(SoftFormat::BF16).to_f64(), 256.0);
/// let stochastic = sum_of_ones(SoftFormat::BF16.rounding(RoundingMode::Stochastic { seed: 1 }));
/// assert!((stochastic.to_f64() - 4096.0).abs() < 800.0);
/// ```
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SoftFloat {
    value: f64,
    /// The format, and the place.
    tag: u64,
}

/// One place further on, as a difference of tags.
pub(crate) const NEXT_PLACE: u64 = 1 << PLACE.shift;

impl SoftFloat {
    /// The nearest number of a format, whatever its mode.
    #[must_use]
    #[inline(always)]
    pub fn new(value: f64, format: SoftFormat) -> Self {
        let nearest = format.nearest();
        let value = match Way::of(nearest) == Way::Nearest {
            true => Grid::of(nearest).nearest(value, Operation::Multiply),
            false => Grid::of(nearest).round_double(value),
        };
        Self { value, tag: format.0 }
    }

    /// The exact value.
    #[must_use]
    #[inline(always)]
    pub fn to_f64(&self) -> f64 {
        self.value
    }

    /// The format and the place, as the bits of a lane.
    #[inline(always)]
    pub(crate) fn tag(&self) -> f64 {
        f64::from_bits(self.tag)
    }

    /// Another number of this one's format, at the same place.
    #[inline(always)]
    pub(crate) fn with_value(self, value: f64) -> Self {
        Self { value, ..self }
    }

    /// This number at the place where a sweep begins, far from those of the sweeps around it.
    pub(crate) fn in_sweep(self, sweep: u64) -> Self {
        /// The number of places over the golden ratio, made odd.
        const STRIDE: u64 = 81_007;
        Self { tag: PLACE.set(self.tag, sweep.wrapping_mul(STRIDE)), ..self }
    }

    #[inline(always)]
    fn operate(&mut self, operation: Operation, other: &Self) {
        let format = self.precision();
        match Way::of(format) {
            Way::Nearest => {
                self.value = Grid::of(format).round_nearest(operation, self.value, other.value)
            }
            way => self.operate_in_any_mode(way, operation, other),
        }
    }

    fn operate_in_any_mode(&mut self, way: Way, operation: Operation, other: &Self) {
        // The place is in the leading bits. It moves on from the later of the two, unless nothing is rounded.
        let (format, later) = (self.precision(), self.tag.max(other.tag) >> PLACE.shift);
        self.tag = PLACE.set(self.tag, later);
        let Rounded { value, error } = match way {
            Way::Careful => Grid::of(format).anyhow(operation, self.value, other.value, self.tag()),
            _ => Grid::of(format).round_either_side(operation, self.value, other.value, self.tag()),
        };
        *self =
            Self { value, tag: self.tag.wrapping_add(if error > 0.0 { NEXT_PLACE } else { 0 }) };
    }

    /// A function that `f64` computes to within a unit of its own. There is none for a format whose
    /// range lacks the roundoff's square or its inverse, both of which a search over KL balls needs.
    fn through_double(&self, function: fn(f64) -> f64) -> Option<Self> {
        let format = self.precision().declared();
        let has_range = format.underflow() <= format.roundoff() * format.roundoff()
            && format.roundoff().to_f64() * self.precision().largest() >= LEVELS_ROOM;
        has_range.then(|| self.with_value(Self::new(function(self.value), self.precision()).value))
    }
}

/// The sums of that search may exceed the roundoff's inverse by this factor.
const LEVELS_ROOM: f64 = 16.0;

impl Scalar for SoftFloat {
    type Precision = SoftFormat;
    const VECTORS: Vectors = Vectors::Rounded;

    #[inline(always)]
    fn precision(&self) -> SoftFormat {
        SoftFormat(PLACE.set(self.tag, 0))
    }

    /// Unless it rounds to nearest, it declares one bit fewer than it stores.
    #[inline]
    fn format(format: SoftFormat) -> Format {
        format.declared()
    }

    fn from_rational(value: &Rational, format: SoftFormat) -> Self {
        let near = value.to_f64();
        let rounded = Self::new(near, format);
        // Rounding twice does harm only at a tie.
        if Self::new(near.next_down(), format) == Self::new(near.next_up(), format) {
            return rounded;
        }
        rounded.with_value(Grid::of(format.nearest()).round_exact(value, 0.0).value)
    }

    fn to_rational(&self) -> Option<Rational> {
        self.value.to_rational()
    }

    #[inline(always)]
    fn from_f64(value: f64, format: SoftFormat) -> Self {
        Self::new(value, format)
    }

    #[inline(always)]
    fn to_f64(&self) -> f64 {
        self.value
    }

    #[inline]
    fn is_finite(&self) -> bool {
        self.value.is_finite()
    }

    fn ln_1p(&self) -> Option<Self> {
        self.through_double(libm::log1p)
    }

    fn exp_m1(&self) -> Option<Self> {
        self.through_double(libm::expm1)
    }
}

macro_rules! rounded {
    ($($operator:ident::$method:ident = $operation:ident),*) => {$(
        impl $operator<&Self> for SoftFloat {
            #[inline]
            fn $method(&mut self, other: &Self) {
                self.operate(Operation::$operation, other);
            }
        }
    )*};
}

rounded!(
    AddAssign::add_assign = Add,
    SubAssign::sub_assign = Subtract,
    MulAssign::mul_assign = Multiply,
    DivAssign::div_assign = Divide
);
crate::operators!(SoftFloat);

impl Neg for SoftFloat {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self.with_value(-self.value)
    }
}

impl PartialEq for SoftFloat {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialOrd for SoftFloat {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

impl fmt::Display for SoftFloat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&(self.value + 0.0), f)
    }
}

impl fmt::Debug for SoftFloat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&(self.value + 0.0), f)
    }
}
