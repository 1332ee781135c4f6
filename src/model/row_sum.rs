//! How far a row's sum is from 1, measured far more finely than its type rounds.

use fearless_simd::Level;

use crate::scalar::{Arithmetic, Format, Magnitude, Rational, Scalar};

/// What to do with a row whose sum is further from 1 than both 1e-5 and its type's rounding.
///
/// ```
/// use evi::{ModelBuilder, RowSums};
///
/// let mut builder = ModelBuilder::new(1)?.row_sums(RowSums::Rescale);
/// builder.pair(0, 0, 1.0, 0.0, [(0, 4.0)])?;
/// assert!(builder.build()?.pair(0, 0).unwrap().transitions().eq([(0, &1.0)]));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub enum RowSums {
    /// Refuse it.
    #[default]
    Check,
    /// Divide it by its sum. A row of zeros is still refused.
    Rescale,
}

/// The largest defect that is repaired without being asked. The last digits admit a decimal row
/// that is off by exactly 1e-5.
pub(crate) const REPAIRABLE: f64 = 1.000_000_001e-5;

/// Outweighs the few roundings that turn a sum's parts into a shortfall.
const LAST_ROUNDINGS: f64 = 1.000_000_000_001;

/// Adding this to a number below 2 leaves that number's multiple of `COARSE_STEP` in the last bits.
const COARSE: f64 = 2.0;
const COARSE_STEP: f64 = COARSE * f64::EPSILON;

/// The same for what is left of the number, which is at most half of that step either way.
const FINE: f64 = 3.0 * COARSE_STEP;
const FINE_STEP: f64 = 2.0 * COARSE_STEP * f64::EPSILON;
const FINE_IN_COARSE: i64 = (COARSE_STEP / FINE_STEP) as i64;

/// This many multiples add up within 63 bits.
const BATCH: usize = 1 << 10;

/// A row of up to this many entries is not worth a call to the processor's wider vectors.
const FEW: usize = 16;

/// The sum of a row of floats as two whole numbers of steps. Whole numbers add up alike in any
/// order, so the compiler may use any vectors.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    /// It saturates at a sum of 4096.
    coarse: i64,
    /// Less than one coarse step.
    fine: i64,
    pub(super) positive: usize,
}

impl Total {
    /// `None` unless every number is at least 0 and below 2.
    #[inline(always)]
    pub(super) fn of<T: Scalar>(row: &[T], level: Level) -> Option<Self> {
        if row.len() <= FEW {
            return Self::default().add(row);
        }
        at_level!(level, _ => {
            let mut total = Self::default();
            for batch in row.chunks(BATCH) {
                total = total.add(batch)?;
            }
            Some(total)
        })
    }

    #[inline(always)]
    fn add<T: Scalar>(self, batch: &[T]) -> Option<Self> {
        let (mut coarse, mut fine, mut positive, mut any_bits) = (0_u64, 0_u64, 0, 0);
        for p in batch {
            // Adding zero turns -0 into 0.
            let p = p.to_f64() + 0.0;
            let shifted = p + COARSE;
            coarse = coarse.wrapping_add(shifted.to_bits());
            fine = fine.wrapping_add((p - (shifted - COARSE) + FINE).to_bits());
            positive += usize::from(p.to_bits() != 0);
            any_bits |= p.to_bits();
        }
        let steps = |sum: u64, each: f64| {
            sum.wrapping_sub(each.to_bits().wrapping_mul(batch.len() as u64)) as i64
        };
        let fine = self.fine + steps(fine, FINE);
        // The sign, and the exponent of anything from 2 up, are the two leading bits.
        (any_bits < COARSE.to_bits()).then(|| Self {
            coarse: self
                .coarse
                .saturating_add(steps(coarse, COARSE) + fine.div_euclid(FINE_IN_COARSE)),
            fine: fine.rem_euclid(FINE_IN_COARSE),
            positive: self.positive + positive,
        })
    }

    #[inline]
    pub(super) fn shortfall(self) -> Shortfall {
        let near = self.lacking();
        Shortfall { near, size: Magnitude::new(self.defect()) }
    }

    #[inline]
    fn lacking(self) -> f64 {
        ((1.0 / COARSE_STEP) as i64 - self.coarse) as f64 * COARSE_STEP
            - self.fine as f64 * FINE_STEP
    }

    /// A bound on the distance from the sum to 1.
    #[inline]
    pub(super) fn defect(self) -> f64 {
        self.lacking().abs() * LAST_ROUNDINGS + self.positive as u32 as f64 * FINE_STEP
    }
}

/// One minus the sum of some nonnegative numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shortfall {
    /// The value, to the precision of `f64`.
    pub(super) near: f64,
    /// A bound on its size, tight while the sum is below 2.
    pub(crate) size: Magnitude,
}

impl Shortfall {
    /// It depends on the positive numbers alone, so a dense row fares as the same row given sparsely.
    pub(crate) fn of<T: Scalar>(row: &[T], zero: &T) -> Self {
        let format = T::format(zero.precision());
        if format == Format::Exact {
            let shortfall = row.iter().fold(zero.constant(1.0), |rest, p| rest.minus(p));
            Self { near: shortfall.to_f64(), size: Magnitude::of(&shortfall) }
        } else if !format.at_most(f64::MANTISSA_DIGITS) {
            Self::of_wide(row, zero)
        } else if let Some(total) = Total::of(row, Level::new()) {
            total.shortfall()
        } else {
            let near = 1.0 - row.iter().map(T::to_f64).sum::<f64>();
            Self { near, size: Magnitude::of_sum(near) }
        }
    }

    /// Adding and subtracting 2 cuts each term into a coarse part, whose sum is exact, and a rest
    /// of at most 2u, whose sum is right to second order.
    fn of_wide<T: Scalar>(row: &[T], zero: &T) -> Self {
        let (two, mut shortfall, mut fine, mut terms) =
            (zero.constant(2.0), zero.one_like(), zero.clone(), 0);
        for term in row.iter().filter(|&term| term > zero) {
            let coarse = term.plus(&two) - &two;
            fine += term.minus(&coarse);
            shortfall -= coarse;
            terms += 1;
        }
        shortfall -= fine;
        let second_order = T::format(zero.precision()).roundoff() * f64::from(2 * terms + 8);
        Self {
            near: shortfall.to_f64(),
            size: Magnitude::of(&shortfall) * LAST_ROUNDINGS + second_order * second_order,
        }
    }

    /// Whether rounding `terms` numbers to the format, or summing them in it, explains the defect.
    #[inline]
    pub(crate) fn is_rounding(self, terms: usize, format: Format) -> bool {
        let u = format.roundoff();
        if self.size <= u {
            return true;
        }
        let summed = (u * (terms as f64 + 1.0)).min(Magnitude::new(REPAIRABLE));
        let underflow = (format.underflow() * (terms as f64 / 2.0)).min(Magnitude::new(0.01));
        self.size <= summed.max(u * 2.0) + underflow
    }
}

pub(super) fn exact_sum<T: Scalar>(row: &[T]) -> Rational {
    row.iter().fold(Rational::default(), |sum, p| sum + &p.exact())
}
