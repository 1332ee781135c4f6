//! The transfer routine in closed form.

use crate::model::{Pair, budget};
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{Ranking, add_mass};

/// The first batch of sources is this many, and this multiple of what a uniform row would need.
const LEAST_BATCH: usize = 8;
const SPARE_SHARE: f64 = 1.5;

/// A state that may give up mass.
struct Source<'a, T> {
    value: &'a T,
    state: usize,
    /// Its place in the row.
    at: usize,
}

/// Moves the budget, or all the mass that is valued below the receiver if that is less, from the
/// lowest states to the receiver. In exact arithmetic this is the specification's routine; in
/// floats it cannot leak a residue to a second receiver, as that one does.
pub(super) fn transfer<T: Scalar>(
    pair: &Pair<'_, T>,
    ranking: &Ranking<'_, T>,
    receiver: usize,
    row: &mut Vec<(usize, T)>,
) {
    let (values, zero, one) = (ranking.values(), pair.zero, pair.zero.constant(1.0));
    row.extend(pair.transitions().map(|(state, p)| (state, p.clone())));
    let budget = budget(pair.radius);
    if budget == *zero {
        return;
    }
    let mut sources = Vec::with_capacity(row.len());
    let entries =
        row.iter().enumerate().map(|(at, &(state, _))| Source { value: &values[state], state, at });
    sources.extend(entries.filter(|source| *source.value < values[receiver]));
    let lowest_first = |a: &Source<'_, T>, b: &Source<'_, T>| match a.value.partial_cmp(b.value) {
        Some(order) if order.is_ne() => order,
        _ => ranking.compare(a.state, b.state),
    };

    // The budget usually ends among the first few sources, so they are sorted a batch at a time.
    let (mut moved, mut rest) = (zero.clone(), &mut sources[..]);
    let mut batch = LEAST_BATCH + (SPARE_SHARE * budget.to_f64() * rest.len() as f64) as usize;
    'spend: while !rest.is_empty() {
        batch = batch.min(rest.len());
        if batch < rest.len() {
            rest.select_nth_unstable_by(batch, lowest_first);
        }
        let lowest;
        (lowest, rest) = rest.split_at_mut(batch);
        lowest.sort_unstable_by(lowest_first);
        for &mut Source { at, .. } in lowest {
            let (mass, left) = (&mut row[at].1, budget.minus(&moved));
            if *mass > left && budget < one {
                *mass -= left.greater(zero);
                moved = budget;
                break 'spend;
            }
            moved += &std::mem::replace(mass, zero.clone());
        }
        batch *= 2;
    }
    add_mass(row, receiver, moved);
    row.retain(|(_, mass)| mass > zero);
    if let [(_, only)] = &mut row[..] {
        *only = one;
    }
}
