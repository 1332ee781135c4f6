//! Finding fractions from their leading binary digits, by continued fractions.

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::Rational;

/// A fraction is taken only if chance would give one as near and as short once in 2 to this power.
const UNLIKELY_BITS: usize = 16;

/// Fractions over one denominator, each within 2^`error` / 2^`shift` of a whole number over 2^`shift`.
/// `None` if the digits are too few to single any out.
pub(crate) fn fractions_near(
    wholes: &[Rational],
    shift: usize,
    error: usize,
) -> Option<Vec<Rational>> {
    let (wholes, half) = (wholes.iter().map(Rational::whole_part), (UBig::ONE << shift) >> 1);
    let mut denominator = UBig::ONE;
    let mut fractions = Vec::new();
    for whole in wholes {
        // What the denominator so far leaves of a number needs far fewer digits than the first did.
        let mut scaled = (&whole).unsigned_abs() * &denominator;
        let (rest, _) = scaled.clone().split_bits(shift);
        let factor = least_denominator(rest, shift, denominator.bit_len() + error)?;
        if !factor.is_one() {
            scaled *= &factor;
            denominator *= factor;
        }
        let numerator: IBig = whole.sign() * ((scaled + &half) >> shift);
        fractions.push(Rational::from_parts(numerator, denominator.clone()));
    }
    Some(fractions.into_iter().map(|fraction| fraction.over_multiple(&denominator)).collect())
}

/// The least q for which q times `numerator` / 2^`shift` is within q 2^`error` / 2^`shift` of a whole
/// number, by Euclid's algorithm: each remainder is that distance for a convergent's denominator.
fn least_denominator(numerator: UBig, shift: usize, error: usize) -> Option<UBig> {
    let (mut earlier_distance, mut distance) = (UBig::ONE << shift, numerator);
    let (mut earlier, mut denominator) = (UBig::ZERO, UBig::ONE);
    while 2 * denominator.bit_len() + error + UNLIKELY_BITS <= shift {
        if distance.bit_len() <= denominator.bit_len() + error {
            return Some(denominator);
        }
        let (quotient, remainder) = earlier_distance.div_rem(&distance);
        earlier_distance = std::mem::replace(&mut distance, remainder);
        earlier += quotient * &denominator;
        std::mem::swap(&mut earlier, &mut denominator);
    }
    None
}
