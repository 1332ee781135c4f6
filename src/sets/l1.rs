//! The transfer routine in closed form.

use super::{Ranking, add_mass};
use crate::model::{Pair, budget};
use crate::scalar::{Arithmetic, Scalar};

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
    let mut sources: Vec<(&T, usize, usize)> = Vec::with_capacity(row.len());
    let entries = row.iter().enumerate().map(|(at, &(state, _))| (&values[state], state, at));
    sources.extend(entries.filter(|source| *source.0 < values[receiver]));
    let lowest_first = |a: &(&T, usize, usize), b: &(&T, usize, usize)| match a.0.partial_cmp(b.0) {
        Some(order) if order.is_ne() => order,
        _ => ranking.compare(a.1, b.1),
    };

    // The budget usually ends among the first few sources, so they are sorted a batch at a time.
    let (mut moved, mut rest) = (zero.clone(), &mut sources[..]);
    let mut batch = 8 + (1.5 * budget.to_f64() * rest.len() as f64) as usize;
    'spend: while !rest.is_empty() {
        batch = batch.min(rest.len());
        if batch < rest.len() {
            rest.select_nth_unstable_by(batch, lowest_first);
        }
        let lowest;
        (lowest, rest) = rest.split_at_mut(batch);
        lowest.sort_unstable_by(lowest_first);
        for &mut (_, _, at) in lowest {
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
