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
    let mut room = Vec::with_capacity(row.capacity());
    for entry in pair.entries() {
        let (lower, spare) = if let Some((lower, upper)) = entry.bounds {
            left -= lower;
            (lower.clone(), upper.minus(lower))
        } else {
            let freed = entry.probability.lesser(radius);
            left += freed;
            (entry.probability.minus(freed), freed.plus(radius))
        };
        room.push((row.len(), spare));
        row.push((entry.next, lower));
    }

    let (listed, mut give) = (row.len(), |most: &T| {
        let given = (left > *zero).then(|| most.lesser(&left).clone())?;
        left -= &given;
        Some(given)
    });
    if radius == zero {
        room.sort_unstable_by(|a, b| ranking.compare(row[b.0].0, row[a.0].0));
        for (at, given) in room.iter().map_while(|(at, spare)| Some((*at, give(spare)?))) {
            row[at].1 += &given;
        }
    } else {
        for state in ranking.descending() {
            let found = row[..listed].binary_search_by_key(&state, |entry| entry.0);
            match (give(found.map_or(radius, |at| &room[at].1)), found) {
                (None, _) => break,
                (Some(given), Ok(at)) => row[at].1 += &given,
                (Some(given), Err(_)) => row.push((state, given)),
            }
        }
        row.sort_unstable_by_key(|entry| entry.0);
    }
    row.retain(|(_, mass)| mass > zero);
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
