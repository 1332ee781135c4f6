//! The best row in a box.

use crate::model::Pair;
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{Allowed, Ranking, Room};

/// Starts every state at its lower bound and hands out the rest from the top state down.
pub(super) fn fill<T: Scalar>(
    pair: &Pair<'_, T>,
    ranking: &Ranking<'_, T>,
    row: &mut Vec<(usize, T)>,
) {
    let (zero, one, radius) = (pair.zero, pair.zero.constant(1.0), pair.radius);
    let mut left = if pair.row.is_bounded() { one.clone() } else { zero.clone() };
    let mut room = Vec::new();
    for entry in pair.entries() {
        let (lower, spare) = if let Some((lower, upper)) = entry.bounds {
            left -= lower;
            (lower.clone(), upper.minus(lower))
        } else {
            let freed = entry.probability.lesser(radius);
            left += freed;
            (entry.probability.minus(freed), freed.plus(radius))
        };
        row.push((entry.next, lower));
        room.push(spare);
    }

    let listed = row.len();
    let mut listed_states = Vec::new();
    if radius == zero {
        listed_states.extend(row.iter().map(|entry| entry.0));
        listed_states.sort_unstable_by(|&a, &b| ranking.compare(b, a));
    }
    let all_states = (radius > zero).then(|| ranking.descending());
    for state in all_states.into_iter().flatten().chain(listed_states) {
        if left <= *zero {
            break;
        }
        let found = row[..listed].binary_search_by_key(&state, |entry| entry.0);
        let given = found.map_or(radius, |at| &room[at]).lesser(&left).clone();
        left -= &given;
        match found {
            Ok(at) => row[at].1 += &given,
            Err(_) => row.push((state, given)),
        }
    }
    row.retain(|(_, mass)| mass > zero);
    row.sort_unstable_by_key(|entry| entry.0);
    if let [(_, only)] = &mut row[..] {
        *only = one;
    }
}

/// A box keeps to some states if it can empty each of the others, and has room for their mass.
pub(super) fn room<T: Scalar>(pair: &Pair<'_, T>, allowed: Allowed<'_>) -> Room<T> {
    let (zero, radius) = (pair.zero, pair.radius);
    let room_of = |states: usize| zero.constant(states as f64) * radius;
    if !pair.row.is_bounded() {
        let shut = || pair.transitions().filter(|(next, _)| !(allowed.has)(*next)).map(|(_, p)| p);
        let Some(largest) = shut().reduce(T::greater) else { return Room::Enough };
        let left = shut().fold(room_of(allowed.count), |left, p| left - p);
        return Room::Spare(left.lesser(&radius.minus(largest)).clone());
    }
    let (mut spare, mut unlisted) = (-zero.one_like(), allowed.count);
    for (next, lower, upper) in pair.bounds() {
        if (allowed.has)(next) {
            spare += upper;
            unlisted -= 1;
        } else if lower > zero {
            return Room::Lacking;
        }
    }
    Room::Spare(spare + room_of(unlisted))
}

/// Whether a pair's bounds hold its centre and no other row.
pub(super) fn holds_only_centre<T: Scalar>(pair: &Pair<'_, T>, states: usize) -> bool {
    let (mut listed, mut givers, mut takers, mut both) = (0, 0, 0, 0);
    for entry in pair.entries() {
        let (p, Some((lower, upper))) = (entry.probability, entry.bounds) else { return false };
        if p < lower || p > upper {
            return false;
        }
        listed += 1;
        givers += usize::from(lower < p);
        takers += usize::from(p < upper);
        both += usize::from(lower < p && p < upper);
    }
    takers += if pair.radius > pair.zero { states - listed } else { 0 };
    // Mass moves only from one state to another.
    givers == 0 || takers == 0 || [givers, takers, both] == [1; 3]
}
