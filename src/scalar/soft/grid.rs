//! Rounding the result of an operation in `f64` to a narrower format, as if it had been exact.
//!
//! While `f64` has 2p + 2 bits, products are exact in it and rounding to nearest twice is harmless,
//! which makes narrow formats quick. Otherwise the first rounding's error is recovered, and says which
//! neighbour is the right one.

use super::doubles::{Alone, Doubles};
use super::format::{RoundingMode, SoftFormat, two_to_the};
use crate::scalar::{Arithmetic, Rational};

const SIGN: u64 = 1 << 63;
const EXPONENT: u64 = f64::INFINITY.to_bits();

/// The widths up to which a format is narrow: its products are exact in `f64`, and far from its ends.
const NARROW_BITS: u32 = 25;
const NARROW_EXPONENT_BITS: u32 = 9;

/// Numbers within this power of two of 1 have products and errors that `f64` holds.
const ORDINARY: i32 = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Operation {
    #[inline(always)]
    pub(crate) fn is_sum(self) -> bool {
        matches!(self, Self::Add | Self::Subtract)
    }

    #[inline(always)]
    pub(crate) fn of<X>(self, a: X, b: X) -> X
    where
        X: std::ops::Add<Output = X>
            + std::ops::Sub<Output = X>
            + std::ops::Mul<Output = X>
            + std::ops::Div<Output = X>,
    {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
        }
    }

    /// The result in `f64`, and what that lacks: exactly, or for a quotient to a roundoff of itself.
    #[inline(always)]
    fn split<S, F: Doubles<S>>(self, a: F, b: F) -> Split<F> {
        let near = self.of(a, b);
        let rest = match self {
            Self::Add | Self::Subtract => {
                let part = near - a;
                (a - (near - part)) + (if self == Self::Add { b } else { -b } - part)
            }
            Self::Multiply => a.fused(b, -near),
            Self::Divide => (-near).fused(b, a) / b,
        };
        Split { near, rest }
    }
}

/// The quickest way to round that serves a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    /// [`Grid::round_nearest`], for narrow formats with subnormals.
    Nearest,
    /// [`Grid::round_either_side`], for the same in another mode.
    EitherSide,
    /// [`Grid::carefully`].
    Careful,
}

impl Way {
    #[inline(always)]
    pub(crate) fn of(format: SoftFormat) -> Self {
        if format.bits() > NARROW_BITS
            || format.exponent_bits() > NARROW_EXPONENT_BITS
            || format.flushes()
        {
            Self::Careful
        } else if format.mode() == RoundingMode::Nearest {
            Self::Nearest
        } else {
            Self::EitherSide
        }
    }
}

/// A number as the nearest `f64`, and the rest.
#[derive(Clone, Copy)]
struct Split<F> {
    near: F,
    rest: F,
}

/// A rounded result.
pub(crate) struct Rounded<F> {
    pub(crate) value: F,
    /// Positive if that is not the exact one.
    pub(crate) error: F,
}

/// The numbers of a format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    mode: RoundingMode,
    least_normal: f64,
    /// The step between numbers below that, and for each unit of a normal number's binade.
    least_step: f64,
    step: f64,
    /// Adding this many binades leaves only whole steps in the last bits of an `f64`.
    shifter: f64,
    largest: f64,
    /// The last `f64` whose nearest number is that.
    last_finite: f64,
    /// A direction is that of this zero, turned round by whichever of these bits a result has.
    heading: f64,
    follows_sign: u64,
}

impl Grid {
    #[inline(always)]
    pub(crate) fn of(format: SoftFormat) -> Self {
        let (least_normal, step) =
            (two_to_the(format.min_exponent()), two_to_the(1 - format.bits() as i32));
        let (largest, last_bit) =
            (format.largest().to_bits(), f64::MANTISSA_DIGITS - format.bits());
        let half_step = 1 << last_bit >> 1;
        Self {
            mode: format.mode(),
            least_normal,
            least_step: least_normal * if format.flushes() { 1.0 } else { step },
            step,
            shifter: step * (1.5 / f64::EPSILON),
            largest: f64::from_bits(largest),
            last_finite: f64::from_bits(largest + half_step - (largest >> last_bit & 1)),
            heading: if format.mode() == RoundingMode::Up { 0.0 } else { -0.0 },
            follows_sign: if format.mode() == RoundingMode::Zero { SIGN } else { 0 },
        }
    }

    /// Whether a format has finite numbers that are not [ordinary](Self::extremity).
    #[inline(always)]
    pub(crate) fn has_extremes(format: SoftFormat) -> bool {
        format.max_exponent() >= ORDINARY
    }

    /// Positive where an operand is too large or too small for [`carefully`](Self::carefully).
    #[inline(always)]
    pub(crate) fn extremity<S, F: Doubles<S>>(a: F, b: F) -> F {
        let (a, b, small) = (a.and(!SIGN), b.and(!SIGN), a.all(two_to_the(-ORDINARY)));
        let tiny = a.if_below(small, a, a.all(0.0)) + b.if_below(small, b, a.all(0.0));
        tiny.at_least(a.at_least(b) - a.all(two_to_the(ORDINARY)))
    }

    /// An operation, rounded to nearest.
    #[inline(always)]
    pub(crate) fn round_nearest<S, F: Doubles<S>>(&self, operation: Operation, a: F, b: F) -> F {
        self.nearest(operation.of(a, b), operation)
    }

    /// The nearest number to the result of an operation.
    #[inline(always)]
    pub(super) fn nearest<S, F: Doubles<S>>(&self, x: F, operation: Operation) -> F {
        // Overflow is seen from the result itself, so that a chain of sums need not wait for the test.
        let rounded = self.whole_steps(x, self.binade(x, operation));
        x.all(self.last_finite).if_below(x.and(!SIGN), x * x.all(f64::INFINITY), rounded)
    }

    /// The power of two that sets the steps near a result. A sum that is subnormal is exact, and needs no floor.
    #[inline(always)]
    fn binade<S, F: Doubles<S>>(&self, x: F, operation: Operation) -> F {
        let binade = x.and(EXPONENT);
        if operation.is_sum() { binade } else { binade.at_least(x.all(self.least_normal)) }
    }

    #[inline(always)]
    fn whole_steps<S, F: Doubles<S>>(&self, x: F, binade: F) -> F {
        binade.exact_product_plus(
            x.all(-self.shifter),
            binade.exact_product_plus(x.all(self.shifter), x),
        )
    }

    /// An operation, rounded in a direction or at random. The `tag` has the seed and the place.
    #[inline(always)]
    pub(crate) fn round_either_side<S, F: Doubles<S>>(
        &self,
        operation: Operation,
        a: F,
        b: F,
        tag: F,
    ) -> Rounded<F> {
        /// Far less than a step of a narrow format, and far more than one of `f64`.
        const NUDGE: f64 = 1.0 / (1_u64 << 40) as f64;
        let (near, zero) = (operation.of(a, b), a.all(0.0));
        let binade = self.binade(near, operation).at_most(a.all(two_to_the(2 * ORDINARY)));
        let nearest = self.whole_steps(near, binade);
        let gap = near - nearest;
        let value = if let RoundingMode::Stochastic { .. } = self.mode {
            // What `f64` has lost of a sum would change a chance by less than 2^-28.
            let step = binade * a.all(self.step);
            (step * uniform(near, tag)).if_below(
                gap.and(!SIGN),
                nearest + step.xor(gap.and(SIGN)),
                nearest,
            )
        } else {
            let beyond = if operation.is_sum() { gap + operation.split(a, b).rest } else { gap };
            let sign = near.and(self.follows_sign).xor(a.all(self.heading));
            // Inwards from a power of two, the step is that of the binade below.
            let step = self
                .binade(binade.xor(sign).exact_product_plus(a.all(NUDGE), near), operation)
                .xor(sign);
            zero.if_below(
                beyond.xor(sign),
                step.exact_product_plus(a.all(self.step), nearest),
                nearest,
            )
        };
        Rounded { value: self.or_infinity(value), error: gap.and(!SIGN) }
    }

    /// An operation on ordinary numbers, in any format and mode.
    #[inline(always)]
    pub(crate) fn carefully<S, F: Doubles<S>>(
        &self,
        operation: Operation,
        a: F,
        b: F,
        tag: F,
    ) -> Rounded<F> {
        self.round(operation.split(a, b), tag)
    }

    /// An operation on any two numbers.
    pub(crate) fn anyhow(&self, operation: Operation, a: f64, b: f64, tag: f64) -> Rounded<f64> {
        let is_plain =
            !(a.is_finite() && b.is_finite()) || (operation == Operation::Divide && b == 0.0);
        if is_plain {
            Rounded { value: operation.of(a, b), error: 0.0 }
        } else if Self::extremity(a, b) > 0.0 {
            self.round_exact(&operation.of(a.exact(), b.exact()), tag)
        } else {
            self.carefully(operation, a, b, tag)
        }
    }

    /// Rounds an `f64`.
    pub(super) fn round_double(&self, near: f64) -> f64 {
        self.round::<Alone, f64>(Split { near, rest: 0.0 }, 0.0).value
    }

    /// Rounds a number of any size, by scaling it and the grid to near 1.
    #[cold]
    pub(super) fn round_exact(&self, exact: &Rational, tag: f64) -> Rounded<f64> {
        let zero = Rational::default();
        if *exact == zero {
            return Rounded { value: 0.0, error: 0.0 };
        }
        let least = i64::from(libm::ilogb(self.least_normal));
        let power = exact.magnitude().log2().max(least);
        let scaled = exact * &Rational::power_of_two(-power);
        // However small a part is, it must keep its sign.
        let kept = |part: &Rational| match part.to_f64() {
            near if near.abs() > two_to_the(-ORDINARY) || *part == zero => near,
            _ => two_to_the(-ORDINARY) * if *part > zero { 1.0 } else { -1.0 },
        };
        let near = kept(&scaled);
        let rest = if near == scaled.to_f64() { kept(&(scaled - near.exact())) } else { 0.0 };
        let shift = (least - power).max((-ORDINARY).into()) as i32;
        let grid = Self {
            least_normal: two_to_the(shift),
            least_step: self.least_step / self.least_normal * two_to_the(shift),
            largest: f64::INFINITY,
            ..*self
        };
        let Rounded { value, error } = grid.round::<Alone, f64>(Split { near, rest }, tag);
        Rounded {
            value: self.or_infinity(libm::scalbn(value, power.min(i32::MAX.into()) as i32)),
            error,
        }
    }

    /// Takes the grid's nearest number to the `f64`, and moves it by a step if the mode says so.
    #[inline(always)]
    fn round<S, F: Doubles<S>>(&self, Split { near, rest }: Split<F>, tag: F) -> Rounded<F> {
        let (zero, far) = (near.all(0.0), near.all(f64::INFINITY));
        // A number just short of a power of two has the steps of the binade below.
        let outwards = rest.xor(near.and(SIGN));
        let binade =
            outwards.if_below(zero, near * near.all(1.0_f64.next_down()), near).and(EXPONENT);
        let normal_step = binade.at_most(near.all(f64::MAX)) * near.all(self.step);
        let step =
            binade.if_below(near.all(self.least_normal), near.all(self.least_step), normal_step);
        let nearest = (near / step).nearest_whole() * step;

        // How far the exact number may lie above that, and below it, before it moves.
        let (above, below) = match self.mode {
            RoundingMode::Nearest => (step * near.all(0.5), step * near.all(0.5)),
            RoundingMode::Up => (zero, far),
            RoundingMode::Down => (far, zero),
            RoundingMode::Zero => (near.if_below(zero, zero, far), near.if_below(zero, far, zero)),
            RoundingMode::Stochastic { .. } => {
                let distance = step * uniform(near, tag);
                (distance, distance)
            }
        };
        let gap = near - nearest;
        let raised = zero.if_below((gap - above) + rest, nearest + step, nearest);
        let value = ((gap + below) + rest).if_below(zero, nearest - step, raised);
        Rounded { value: self.or_infinity(value), error: (gap + rest).and(!SIGN) }
    }

    #[inline(always)]
    fn or_infinity<S, F: Doubles<S>>(&self, x: F) -> F {
        x.all(self.largest).if_below(x.and(!SIGN), x * x.all(f64::INFINITY), x)
    }
}

/// A number from 0 up to 1 that looks random, from the bits of a result and of its tag.
#[inline(always)]
fn uniform<S, F: Doubles<S>>(result: F, tag: F) -> F {
    /// Odd, with about half their bits set: the fractions of the golden ratio, of √2 and of √3.
    const MIXERS: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0x6a09_e667_f3bc_c909, 0xbb67_ae85_84ca_a73b];
    const HALF: u32 = u64::BITS / 2;
    // A product carries bits upwards, and a shift brings them down again.
    let mut word = tag.xor(tag.shifted_down(HALF)).wrapping_times(MIXERS[0]).xor(result);
    word = word.xor(word.shifted_down(HALF)).wrapping_times(MIXERS[1]);
    word = word.xor(word.shifted_down(HALF)).wrapping_times(MIXERS[2]);
    let one = result.all(1.0);
    word.shifted_down(u64::BITS + 1 - f64::MANTISSA_DIGITS).xor(one) - one
}
