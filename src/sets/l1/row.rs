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
    let (zero, budget) = (pair.zero, budget(pair.radius));
    pair.list_transitions(row);
    if budget == *zero {
        return;
    }
    let mut purse = Purse { moved: zero.clone(), budget, zero };
    match ranking.ascending_if_known().filter(|_| pair.row.as_dense().is_some()) {
        Some(order) => spend_in_order(&mut purse, order, ranking.values(), receiver, row),
        None => spend_in_batches(&mut purse, ranking, receiver, row),
    }
    add_mass(row, receiver, purse.moved);
    row.retain(|(_, mass)| mass > zero);
    if let [(_, only)] = &mut row[..] {
        *only = zero.one_like();
    }
}

struct Purse<'a, T> {
    budget: T,
    moved: T,
    zero: &'a T,
}

impl<T: Scalar> Purse<'_, T> {
    /// Takes what it may of a state's mass, and says whether the budget is then spent.
    #[inline]
    fn take(&mut self, mass: &mut T) -> bool {
        let left = self.budget.minus(&self.moved);
        let spent = *mass > left && self.budget < self.zero.one_like();
        if spent {
            *mass -= left.greater(self.zero);
            self.moved.clone_from(&self.budget);
        } else {
            self.moved += &std::mem::replace(mass, self.zero.clone());
        }
        spent
    }
}

fn spend_in_order<T: Scalar>(
    purse: &mut Purse<'_, T>,
    order: &[usize],
    values: &[T],
    receiver: usize,
    row: &mut [(usize, T)],
) {
    let is_full = row.len() == values.len();
    for &state in order.iter().take_while(|&&state| values[state] < values[receiver]) {
        let found =
            if is_full { Ok(state) } else { row.binary_search_by_key(&state, |entry| entry.0) };
        if found.is_ok_and(|at| purse.take(&mut row[at].1)) {
            return;
        }
    }
}

/// The budget usually ends among the first few sources, so they are sorted a batch at a time.
fn spend_in_batches<T: Scalar>(
    purse: &mut Purse<'_, T>,
    ranking: &Ranking<'_, T>,
    receiver: usize,
    row: &mut [(usize, T)],
) {
    let (values, mut sources) = (ranking.values(), Vec::with_capacity(row.len()));
    let entries =
        row.iter().enumerate().map(|(at, &(state, _))| Source { value: &values[state], state, at });
    sources.extend(entries.filter(|source| *source.value < values[receiver]));
    let lowest_first = |a: &Source<'_, T>, b: &Source<'_, T>| match a.value.partial_cmp(b.value) {
        Some(order) if order.is_ne() => order,
        _ => ranking.compare(a.state, b.state),
    };
    let mut rest = &mut sources[..];
    let mut batch =
        LEAST_BATCH + (SPARE_SHARE * purse.budget.to_f64() * rest.len() as f64) as usize;
    while !rest.is_empty() {
        batch = batch.min(rest.len());
        if batch < rest.len() {
            rest.select_nth_unstable_by(batch, lowest_first);
        }
        let lowest;
        (lowest, rest) = rest.split_at_mut(batch);
        lowest.sort_unstable_by(lowest_first);
        if lowest.iter().any(|source| purse.take(&mut row[source.at].1)) {
            return;
        }
        batch *= 2;
    }
}
