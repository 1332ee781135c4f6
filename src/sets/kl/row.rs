//! The best row in a Kullback-Leibler ball.

use super::search::{Found, Level, Moments, Sums, excess, movable};
use crate::kernel::{Constants, Single, Spare, registers};
use crate::model::Pair;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::{Ranking, add_mass};

/// Newton's method is trusted to be converging if it changes the level by less than this share.
const SHORT_STEP: f64 = 0.25;

/// Mass is negligible if it is within this many roundoffs.
const ROUNDOFFS: f64 = 4.0;

/// Tilts the centre towards the top. Mass that the support cannot use goes to the top state.
pub(super) fn tilt<T: Scalar>(
    pair: &Pair<'_, T>,
    ranking: &Ranking<'_, T>,
    row: &mut Vec<(usize, T)>,
) {
    let (zero, values, top) = (pair.zero, ranking.values(), &ranking.values()[ranking.top()]);
    let (constants, mut pool) = (Constants::new(zero), vec![zero.clone(); Spare::<T>::POOL]);
    let mut spare = Spare::new(zero, &mut pool);
    registers!(spare, 1: nu, divergence, slope, size);
    pair.list_transitions(row);
    let lowest =
        row.iter().fold(top, |lowest, (state, _)| lowest.lesser(&values[*state])).minus(top);
    let mut radius = [pair.radius.clone()];
    if !movable(Single, &constants, std::array::from_ref(&lowest), &mut radius, spare.lend()) {
        return;
    }

    let falls: Vec<[T; 1]> =
        row.iter().map(|(state, _)| [values[*state].minus(top) / &lowest]).collect();
    let entries = || row.iter().map(|entry| std::array::from_ref(&entry.1)).zip(&falls);
    let moment =
        |term: fn(&T, &T) -> T| [entries().fold(zero.clone(), |sum, ([p], [y])| sum + term(p, y))];
    let (mean, square) = (&moment(|p, y| p.times(y)), &moment(|p, y| p.times(y) * y));
    let mut sum = |level: Level<'_, T, 1>, sums: &mut Sums<T, 1>, mut spare: Spare<'_, T>| {
        entries().for_each(|(p, fall)| level.add(Single, &constants, sums, p, fall, spare.lend()));
    };
    let mut found = Found { nu, sums: &mut [(); 3].map(|()| [zero.clone()]), divergence, slope };
    found.search(Single, &constants, &radius, Moments { mean, square }, 1, spare.lend(), &mut sum);

    // The level of a dual number gets the derivatives of one more of Newton's steps.
    let miss = found.divergence[0].minus(&radius[0]);
    if zero.has_dual_type()
        && Magnitude::of(&miss).is_below(Magnitude::of(&found.slope[0]) * SHORT_STEP)
    {
        let stepped = (miss / &found.slope[0] + zero.one_like()) * &found.nu[0];
        found.nu[0] = found.nu[0].clone().with_derivatives_of(|| stepped);
        found.evaluate(Single, &constants, size, spare.lend(), &mut sum);
    }
    let kept = exp_of_negative(found.divergence[0].minus(&radius[0]).lesser(zero));
    let scale = kept.over(&found.sums[1][0].plus(&constants.one[0]));
    for ((_, mass), fall) in row.iter_mut().zip(&falls) {
        excess(Single, &constants, found.nu, fall, size, spare.lend());
        *mass *= size[0].plus(&constants.one[0]) * &scale;
    }
    let unused = constants.one[0].minus(&kept);
    if Magnitude::of(&unused) > T::format(zero.precision()).roundoff() * ROUNDOFFS {
        add_mass(row, ranking.top(), unused);
    }
    row.retain(|(_, mass)| mass > zero);
}

/// The constraint's multiplier λ, from the best row q: each p/q is (ν - v)/λ for one level ν, which is
/// the top value if the support leaves mass over. `None` if it is infinite, as it is at radius 0.
pub(super) fn multiplier<T: Scalar>(
    pair: &Pair<'_, T>,
    ranking: &Ranking<'_, T>,
    row: &[(usize, T)],
) -> Option<T> {
    let (values, top) = (ranking.values(), ranking.top());
    let mass = |state: usize| {
        row.binary_search_by_key(&state, |entry| entry.0).map_or(pair.zero, |at| &row[at].1)
    };
    let by_value = |a: &(usize, &T), b: &(usize, &T)| ranking.compare(a.0, b.0);
    let ((low, low_centre), (high, high_centre)) =
        (pair.transitions().min_by(by_value)?, pair.transitions().max_by(by_value)?);
    let leaves_support = high != top && mass(top) > pair.zero;
    if leaves_support || values[high] == values[low] {
        return Some(values[top].minus(&values[low]) * mass(low) / low_centre);
    }
    let gap = low_centre.times(mass(high)) - high_centre.times(mass(low));
    (gap > *pair.zero).then(|| values[high].minus(&values[low]) * mass(low) * mass(high) / gap)
}

/// Right to its last digits even when tiny, as 1 + expm1(x) is not.
fn exp_of_negative<T: Scalar>(x: &T) -> T {
    let one = x.one_like();
    (-x.clone()).exp_m1().map_or_else(|| one.clone(), |grown| one.over(&(grown + &one)))
}
