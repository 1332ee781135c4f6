//! Any number of digits from a solver that gives about ten.
//!
//! Each round solves for the residual in `f64`, rounds that to whole multiples of a power of two,
//! and takes their effect off the residual in the wide scalar. The residual is scaled up as it
//! shrinks, so a round's work does not grow with the digits that are done. In exact arithmetic the
//! digits come to determine the fractions (Wan, 2006).

use super::ChainSolver;
use super::double::{Double, Interruption};
use super::system::{Question, System};
use crate::ending::Ending;
use crate::scalar::{Arithmetic, Format, Magnitude, Rational, Scalar, fractions_near};

/// The bits of the whole numbers that a round gives.
const DIGIT_BITS: i64 = 52;

/// A round that gains fewer bits than this shows that `f64` is too narrow for the chain.
const LEAST_GAIN: i64 = 4;

/// What is still missing after a round is below the next round's numbers, give or take this.
const SPARE_BITS: i64 = 2;

/// Fractions are looked for whenever the bits have grown by this factor.
const GROWTH: f64 = 1.4;

/// The bits, beyond twice a fraction's, that are enough to find it.
const FRACTION_ROOM: u64 = 256;

/// The solution to the precision of the scalar, or exactly. `None` if `f64` is too rough for that.
pub(super) fn refine<T: Scalar>(
    system: &System<'_, T>,
    question: Question,
    sides: &[T],
    double: &mut Double<'_>,
    solver: &mut ChainSolver,
) -> Result<Option<Vec<T>>, Interruption> {
    let zero = sides[0].zero_like();
    let (format, mut digits) = (T::format(zero.precision()), vec![zero.clone(); sides.len()]);
    let largest = Magnitude::largest(sides);
    if largest.is_zero() || !largest.is_finite() {
        return Ok(largest.is_zero().then_some(digits));
    }
    // The solution is the digits, plus the solution for the residual, over 2 to this power.
    let mut shift = -largest.log2();
    let mut residual = scaled(sides, shift);
    let (mut gained, mut next_attempt) = (0, DIGIT_BITS);
    for round in 0.. {
        let rough: Vec<f64> = residual.iter().map(T::to_f64).collect();
        let rough = double.solve(system.classes, question, &rough, None, solver)?;
        let allowance = &mut solver.allowance;
        let size = Magnitude::largest(&rough);
        if size.is_zero() || !size.is_finite() || std::mem::take(&mut double.fell_short) {
            return Ok(None);
        }
        let gain = DIGIT_BITS - size.log2();
        if round > 0 && gain < LEAST_GAIN {
            return Ok(None);
        }
        let whole = |&x: &f64| zero.constant(libm::scalbn(x, gain as i32).round());
        let mut new: Vec<T> = rough.iter().map(whole).collect();
        let factor: T = power_of_two(gain, &zero);
        for (entry, made) in residual.iter_mut().zip(system.apply(question, &mut new)) {
            *entry *= &factor;
            *entry -= made;
        }
        for (entry, new) in digits.iter_mut().zip(new) {
            if round > 0 {
                *entry *= &factor;
            }
            *entry += new;
        }
        shift += gain;
        gained += if round > 0 { gain } else { 0 };
        allowance.spend_on_round(&zero, system.masses.len(), sides.len(), gained as u64)?;

        let is_enough = format.bits().is_some_and(|bits| gained >= i64::from(bits));
        if is_enough || residual.iter().all(|entry| *entry == zero) {
            break;
        }
        let is_last =
            gained as u64 > allowance.max_bits.saturating_mul(2).saturating_add(FRACTION_ROOM);
        if format == Format::Exact && (gained >= next_attempt || is_last) {
            next_attempt = (GROWTH * gained as f64) as i64;
            if let Some(solution) = as_fractions(system, question, sides, &digits, shift) {
                return Ok(Some(solution));
            } else if is_last {
                return Err(Ending::Outgrown(allowance.max_bits).into());
            }
        }
    }
    Ok(Some(scaled(&digits, -shift)))
}

/// The simplest fractions near the digits, if they solve the system.
fn as_fractions<T: Scalar>(
    system: &System<'_, T>,
    question: Question,
    sides: &[T],
    digits: &[T],
    shift: i64,
) -> Option<Vec<T>> {
    let digits: Vec<Rational> = digits.iter().map(T::exact).collect();
    let fractions =
        fractions_near(&digits, shift.try_into().ok()?, (DIGIT_BITS + SPARE_BITS) as usize)?;
    let precision = sides[0].precision();
    let mut x: Vec<T> =
        fractions.iter().map(|fraction| T::from_rational(fraction, precision)).collect();
    (system.apply(question, &mut x) == sides).then_some(x)
}

fn power_of_two<T: Scalar>(exponent: i64, like: &T) -> T {
    T::from_rational(&Rational::power_of_two(exponent), like.precision())
}

fn scaled<T: Scalar>(vector: &[T], exponent: i64) -> Vec<T> {
    let factor = power_of_two(exponent, &vector[0]);
    vector.iter().map(|entry| entry.times(&factor)).collect()
}
