//! Exact fractions in pure Rust.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{AddAssign, DivAssign, MulAssign, Neg, RemAssign, SubAssign};

use dashu_int::ops::{BitTest, Gcd, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig, Word};

use super::operators::number_traits;
use super::{Format, Magnitude, Near, Scalar, short, text};

/// An exact fraction: the library's exact scalar, and the form in which other scalars meet.
///
/// Sums are kept over the least common denominator but not reduced, which spares the greatest
/// common divisors that dominate exact value iteration. That is invisible: comparisons are by
/// value and text is in lowest terms. Division by zero panics, as it does for integers.
///
/// ```
/// use evi::Rational;
///
/// let sum = "0.1".parse::<Rational>()? + "1/15".parse::<Rational>()?;
/// assert_eq!(format!("{sum} or {sum:.3}"), "1/6 or 0.167");
/// assert_eq!(Some(sum), Rational::new(2, 12));
/// # Ok::<(), evi::NumberError>(())
/// ```
pub struct Rational {
    numer: IBig,
    denom: UBig,
}

impl Rational {
    /// `numerator / denominator`, or `None` if the denominator is zero.
    #[must_use]
    pub fn new(numerator: i64, denominator: u64) -> Option<Self> {
        (denominator != 0).then(|| Self::from_parts(numerator.into(), denominator.into()))
    }

    /// The denominator must be positive.
    pub(crate) fn from_parts(numer: IBig, denom: UBig) -> Self {
        Self { numer, denom }
    }

    /// `significand * 2^exponent`, in lowest terms.
    pub(super) fn dyadic(significand: IBig, exponent: i64) -> Self {
        let Some(zeros) = significand.trailing_zeros() else { return Self::default() };
        let (odd, exponent) = (significand >> zeros, exponent + zeros as i64);
        match usize::try_from(exponent) {
            Ok(shift) => Self::from_parts(odd << shift, UBig::ONE),
            Err(_) => Self::from_parts(odd, UBig::ONE << -exponent as usize),
        }
    }

    pub(crate) fn power_of_two(exponent: i64) -> Self {
        Self::dyadic(IBig::ONE, exponent)
    }

    /// The same number over a multiple of its denominator.
    pub(super) fn over_multiple(self, denom: &UBig) -> Self {
        Self::from_parts(self.numer * (denom / self.denom), denom.clone())
    }

    pub(super) fn numer(&self) -> &IBig {
        &self.numer
    }

    pub(super) fn denom(&self) -> &UBig {
        &self.denom
    }

    /// The denominator as it stands, if it fits a word.
    pub(crate) fn short_denominator(&self) -> Option<u64> {
        self.denom().try_into().ok()
    }

    /// For a number that is not negative.
    pub(crate) fn nearest_whole(self) -> Self {
        Self::from_parts((self + Self::power_of_two(-1)).whole_part(), UBig::ONE)
    }

    pub(super) fn in_lowest_terms(&self) -> Self {
        let mut lowest = self.clone();
        lowest.simplify();
        lowest
    }

    /// The nearest integer towards zero.
    pub(super) fn whole_part(&self) -> IBig {
        &self.numer / &self.denom
    }

    /// The sizes of the numerator and the denominator, if their products cannot overflow.
    #[inline]
    fn in_words(&self) -> Option<(u128, u128)> {
        match (self.numer.as_sign_words().1, self.denom.as_words()) {
            (&[numer], &[denom]) => Some((numer.into(), denom.into())),
            _ => None,
        }
    }

    /// The nearest `f64`, if the fraction is short enough to get that quickly.
    #[inline(always)]
    pub(super) fn near(&self) -> Option<Near> {
        let short = |words: &[Word]| {
            let joined =
                || words.iter().rev().fold(0, |high, &low| high << Word::BITS | u128::from(low));
            (size_of_val(words) <= size_of::<u128>()).then(joined)
        };
        let ((sign, numer), denom) = (self.numer.as_sign_words(), short(self.denom.as_words())?);
        let twos = denom.trailing_zeros();
        Some(short::quotient(
            sign == Sign::Negative,
            short(numer)?.try_into().ok()?,
            (denom >> twos).try_into().ok()?,
            twos,
        ))
    }

    /// A tight bound on the absolute value, from leading digits alone.
    pub(super) fn magnitude(&self) -> Magnitude {
        ratio_magnitude(&self.numer, &self.denom)
    }

    /// A tight bound on the distance to another number.
    pub(crate) fn distance(&self, other: &Self) -> Magnitude {
        let numer = &self.numer * &other.denom - &other.numer * &self.denom;
        ratio_magnitude(&numer, &(&self.denom * &other.denom))
    }

    fn add_signed(&mut self, other: &Self, add: impl Fn(&mut IBig, &IBig)) {
        if other.numer.is_zero() {
            return;
        }
        if self.numer.is_zero() {
            self.denom.clone_from(&other.denom);
        }
        if self.denom == other.denom {
            return add(&mut self.numer, &other.numer);
        }
        // Denominators in an iteration differ by small factors, so this gcd ends in a few steps.
        let common = (&self.denom).gcd(&other.denom);
        let (mine, theirs) = (&self.denom / &common, &other.denom / &common);
        if !theirs.is_one() {
            self.numer *= &theirs;
            self.denom *= theirs;
        }
        add(&mut self.numer, &(&other.numer * mine));
    }
}

fn ratio_magnitude(numer: &IBig, denom: &UBig) -> Magnitude {
    let leading = |words: &[Word]| {
        let word_bits = Word::BITS;
        let dropped = words.len().saturating_sub(3);
        let base = (1_u128 << word_bits) as f64;
        let value = words[dropped..].iter().rev().fold(0.0, |sum, &word| sum * base + word as f64);
        (value, dropped as i64 * i64::from(word_bits))
    };
    let ((a, a_scale), (b, b_scale)) =
        (leading(numer.as_sign_words().1), leading(denom.as_words()));
    Magnitude::scaled(a / b * (1.0 + 16.0 * f64::EPSILON), a_scale - b_scale)
}

impl Scalar for Rational {
    type Precision = ();

    fn precision(&self) {}

    #[inline]
    fn format((): ()) -> Format {
        Format::Exact
    }

    fn from_rational(value: &Rational, (): ()) -> Self {
        value.clone()
    }

    fn to_rational(&self) -> Option<Rational> {
        Some(self.clone())
    }

    #[inline]
    fn zero_at((): ()) -> Self {
        Self::from_parts(IBig::ZERO, UBig::ONE)
    }

    fn to_f64(&self) -> f64 {
        if let Some(near) = self.near() {
            return near.value;
        }
        let size = f64::format(()).split(self).map_or(f64::INFINITY, |(significand, exponent)| {
            libm::scalbn(significand.to_f64().value(), exponent as i32)
        });
        if self.numer.sign() == Sign::Negative { -size } else { size }
    }

    fn is_finite(&self) -> bool {
        true
    }

    fn size_in_bits(&self) -> u64 {
        self.numer.bit_len().max(self.denom.bit_len()) as u64
    }

    fn simplify(&mut self) {
        let common = (&self.numer).gcd(&self.denom);
        if !common.is_one() {
            self.numer /= &common;
            self.denom /= common;
        }
    }
}

impl AddAssign<&Self> for Rational {
    fn add_assign(&mut self, other: &Self) {
        self.add_signed(other, |sum, term| *sum += term);
    }
}

impl SubAssign<&Self> for Rational {
    fn sub_assign(&mut self, other: &Self) {
        self.add_signed(other, |sum, term| *sum -= term);
    }
}

impl MulAssign<&Self> for Rational {
    fn mul_assign(&mut self, other: &Self) {
        self.numer *= &other.numer;
        if self.numer.is_zero() {
            self.denom = UBig::ONE;
        } else {
            self.denom *= &other.denom;
        }
    }
}

impl DivAssign<&Self> for Rational {
    fn div_assign(&mut self, other: &Self) {
        assert!(!other.numer.is_zero(), "attempt to divide by zero");
        self.numer *= other.numer.sign() * other.denom.clone();
        self.denom *= (&other.numer).unsigned_abs();
        self.simplify();
    }
}

/// The remainder has the sign of the dividend, as it does for integers and floats.
impl RemAssign<&Self> for Rational {
    fn rem_assign(&mut self, other: &Self) {
        *self -= Self::from_parts((&*self / other).whole_part(), UBig::ONE) * other;
    }
}

number_traits!([] Rational, (), Self::default());

impl Neg for Rational {
    type Output = Self;

    fn neg(self) -> Self {
        Self::from_parts(-self.numer, self.denom)
    }
}

impl Ord for Rational {
    fn cmp(&self, other: &Self) -> Ordering {
        let signs_decide = self.numer.is_zero()
            || other.numer.is_zero()
            || self.numer.sign() != other.numer.sign();
        if signs_decide || self.denom == other.denom {
            return self.numer.cmp(&other.numer);
        }
        if let (Some(mine), Some(theirs)) = (self.in_words(), other.in_words()) {
            let by_size = (mine.0 * theirs.1).cmp(&(theirs.0 * mine.1));
            return if self.numer.sign() == Sign::Positive { by_size } else { by_size.reverse() };
        }
        let (mine, theirs) = (self.magnitude(), other.magnitude());
        let positive = self.numer.sign() == Sign::Positive;
        match (mine.is_below(theirs), theirs.is_below(mine)) {
            (false, false) => (self.clone() - other).numer.cmp(&IBig::ZERO),
            (smaller, _) if smaller == positive => Ordering::Less,
            _ => Ordering::Greater,
        }
    }
}

impl PartialOrd for Rational {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rational {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rational {}

impl Hash for Rational {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let lowest = self.in_lowest_terms();
        (lowest.numer, lowest.denom).hash(hasher);
    }
}

impl Clone for Rational {
    fn clone(&self) -> Self {
        Self::from_parts(self.numer.clone(), self.denom.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.numer.clone_from(&source.numer);
        self.denom.clone_from(&source.denom);
    }
}

impl Default for Rational {
    fn default() -> Self {
        0.into()
    }
}

impl From<i64> for Rational {
    fn from(integer: i64) -> Self {
        Self::from_parts(integer.into(), UBig::ONE)
    }
}

impl fmt::Display for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        text::display(f, self, || match self.in_lowest_terms() {
            Self { numer, denom } if denom.is_one() => numer.to_string(),
            Self { numer, denom } => format!("{numer}/{denom}"),
        })
    }
}

impl fmt::Debug for Rational {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
