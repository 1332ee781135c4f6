//! The derivative of any set's maximum in its radius.

use super::{ConfidenceSet, Ranking};
use crate::model::Pair;
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};

/// A fraction's step is this many bits below all that its pair's numbers can tell apart.
const EXACT_BITS: u64 = 64;

/// A slope that grows by this factor when the step shrinks by the other is taken to be infinite. That
/// of a square root doubles.
const BLOW_UP: f64 = 1.5;
const SHRINK: f64 = 4.0;

/// The quotient for a short step up, if a shorter one bears it out.
pub(super) fn by_difference<T: Scalar>(
    set: &impl ConfidenceSet,
    pair: &Pair<'_, T>,
    ranking: &Ranking<'_, T>,
) -> Option<T> {
    let (zero, values) = (pair.zero, ranking.values());
    let step = match T::format(zero.precision()).bits() {
        Some(bits) => {
            T::from_rational(&Rational::power_of_two(-i64::from(bits / 2)), zero.precision())
                * pair.radius.greater(&zero.one_like())
        }
        None => {
            let numbers = pair.entries().flat_map(|entry| {
                entry.bounds.into_iter().flat_map(<[&T; 2]>::from).chain([entry.probability])
            });
            // A sum is kept over the least common denominator.
            let bits = numbers
                .fold(pair.radius.exact(), |sum, number| sum + number.exact())
                .size_in_bits();
            T::from_rational(
                &Rational::power_of_two(-((bits + EXACT_BITS) as i64)),
                zero.precision(),
            )
        }
    };
    // Values are measured from one in the row, so that their level does not round.
    let mut level = None;
    let mut maximum = |radius: &T| {
        let mut row = Vec::new();
        set.maximizer(&Pair { radius, ..pair.clone() }, ranking, &mut row);
        let level = *level.get_or_insert(values.get(row.first()?.0)?);
        row.iter().try_fold(zero.clone(), |sum, (next, mass)| {
            Some(sum + values.get(*next)?.minus(level) * mass)
        })
    };
    let here = maximum(pair.radius)?;
    let mut quotient = |step: T| {
        let radius = step + pair.radius;
        Some((maximum(&radius)? - &here) / radius.minus(pair.radius))
    };
    let (long, short) = (quotient(step.times(&zero.constant(SHRINK)))?, quotient(step)?);
    let blows_up = pair.radius == zero && Magnitude::of(&short) > Magnitude::of(&long) * BLOW_UP;
    (!blows_up).then_some(short)
}
