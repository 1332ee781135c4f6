//! The states in order of value, kept from sweep to sweep for the kernels that need them.

use std::cmp::Ordering;

use crate::model::ModelView;
use crate::scalar::{Arithmetic, Scalar};

/// What a kernel needs to know of the order of the states.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sorting {
    pub(crate) top_first: bool,
    /// How many states must be in order.
    pub(crate) sorted: usize,
    /// With the top first, how many ranks get a row in the tables.
    pub(crate) tabulated: usize,
}

impl Sorting {
    /// What a kernel needs in order to find the best state that a row with transition rewards does
    /// not list. It needs nothing if there are none.
    pub(crate) fn for_rewards<T: Scalar>(model: &ModelView<'_, T>) -> Self {
        let summary = model.summary();
        let sorted =
            if summary.has_rewards { model.state_count().min(summary.widest() + 1) } else { 0 };
        Self { top_first: true, sorted, tabulated: 0 }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Ranked<T> {
    pub(crate) value: T,
    pub(crate) state: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Ranks<T> {
    /// Ties go by state number.
    pub(crate) states: Vec<Ranked<T>>,
    pub(crate) sorting: Sorting,
    /// With the lowest first, how many states are below the top value.
    pub(crate) below_top: usize,
    /// The tables. At each rank: the value, how many states reach it, and the sum of what they
    /// exceed it by. The last rank repeats up to a power of two.
    pub(crate) level: Vec<T>,
    pub(crate) count: Vec<T>,
    pub(crate) excess: Vec<T>,
    /// The power of two that `excess` is counted in: 1, unless the sums would then overflow.
    pub(crate) unit: T,
    /// The numbers 1, 2, 3, ... in the scalar type.
    naturals: Vec<T>,
}

impl<T: Scalar> Ranks<T> {
    pub(crate) fn new(zero: &T) -> Self {
        let [level, count, excess, naturals] = [(); 4].map(|()| Vec::new());
        Self {
            states: Vec::new(),
            sorting: Sorting::default(),
            below_top: 0,
            level,
            count,
            excess,
            unit: zero.constant(1.0),
            naturals,
        }
    }

    pub(crate) fn reset(&mut self, states: usize, sorting: Sorting, zero: &T) {
        let (states, levels) =
            (if sorting.sorted > 0 { states as u32 } else { 0 }, sorting.tabulated);
        self.sorting = sorting;
        self.states.clear();
        self.states.extend((0..states).map(|state| Ranked { value: zero.clone(), state }));
        self.naturals.clear();
        self.naturals.extend((1..=levels).map(|count| zero.constant(count as f64)));
        for table in [&mut self.level, &mut self.count, &mut self.excess] {
            super::aligned::refill(
                table,
                if levels > 0 { levels.next_power_of_two() } else { 0 },
                zero,
            );
        }
    }

    pub(crate) fn update(&mut self, values: &[T]) {
        for ranked in &mut self.states {
            ranked.value.clone_from(&values[ranked.state as usize]);
        }
        if self.sorting.top_first {
            sort(&mut self.states, self.sorting.sorted, |a, b| a > b);
            self.tabulate();
        } else {
            sort(&mut self.states, self.sorting.sorted, |a, b| a < b);
            self.below_top = tied_from(&self.states, self.states.len() - 1);
        }
    }

    /// The states from the top down, as far as they are in order.
    #[inline]
    pub(crate) fn descending(&self) -> impl Iterator<Item = &Ranked<T>> {
        let last = self.states.len().saturating_sub(1);
        (0..self.sorting.sorted)
            .map(move |rank| &self.states[if self.sorting.top_first { rank } else { last - rank }])
    }

    fn tabulate(&mut self) {
        let Some(last) = self.naturals.len().checked_sub(1) else { return };
        // No sum in the table exceeds the lowest value times the ranks, even with its rounding doubled.
        self.unit.clone_from(&self.states[last].value);
        self.unit *= &self.naturals[last];
        self.unit += &self.states[last].value;
        self.unit *= &self.naturals[last.min(1)];
        let large = !self.unit.is_finite();
        self.unit.clone_from(&self.naturals[0]);
        if large {
            self.unit = self.unit.constant(self.level.len() as f64);
        }
        for rank in 0..self.level.len() {
            self.level[rank].clone_from(&self.states[rank.min(last)].value);
            if let [.., above, excess] = &mut self.excess[..=rank] {
                excess.clone_from(&self.level[rank - 1]);
                *excess -= &self.level[rank];
                if large {
                    *excess /= &self.unit;
                }
                *excess *= &self.naturals[(rank - 1).min(last)];
                *excess += &*above;
            }
        }
        let mut reached = last;
        for rank in (0..self.level.len()).rev() {
            if rank < last && self.level[rank] > self.level[rank + 1] {
                reached = rank;
            }
            self.count[rank].clone_from(&self.naturals[reached]);
        }
    }
}

/// The first rank of an ascending order that has the value of this one.
#[inline]
pub(crate) fn tied_from<T: Scalar>(order: &[Ranked<T>], rank: usize) -> usize {
    let lower = |ranked: &Ranked<T>| ranked.value < order[rank].value;
    if order[..rank].last().is_none_or(lower) { rank } else { order[..rank].partition_point(lower) }
}

/// The first rank that has a greater value.
#[inline]
pub(crate) fn tied_until<T: Scalar>(order: &[Ranked<T>], rank: usize) -> usize {
    let tied = |ranked: &Ranked<T>| ranked.value <= order[rank].value;
    rank + if order.get(rank + 1).is_some_and(tied) {
        order[rank..].partition_point(tied)
    } else {
        1
    }
}

/// Insertion gives way to a full sort once it has made this many moves, and this many for each state.
const FREE_MOVES: usize = 32;
const MOVES_PER_STATE: usize = 4;

/// Puts the first `wanted` states in order.
#[inline]
fn sort<T: Scalar>(states: &mut [Ranked<T>], wanted: usize, before: impl Fn(&T, &T) -> bool) {
    let precedes = |a: &Ranked<T>, b: &Ranked<T>| {
        before(&a.value, &b.value) | (!before(&b.value, &a.value) & (a.state < b.state))
    };
    let compare = |a: &Ranked<T>, b: &Ranked<T>| match (precedes(a, b), precedes(b, a)) {
        (true, _) => Ordering::Less,
        (_, true) => Ordering::Greater,
        _ => Ordering::Equal,
    };
    // The order changes little between late sweeps, so insertion is tried first.
    let mut moves = 0;
    for next in 1..states.len() {
        let mut at = next;
        if next >= wanted {
            if !precedes(&states[next], &states[wanted - 1]) {
                continue;
            }
            at = wanted - 1;
            states.swap(next, at);
        }
        let start = at;
        while at > 0 && precedes(&states[at], &states[at - 1]) {
            states.swap(at, at - 1);
            at -= 1;
        }
        moves += start - at;
        if moves > MOVES_PER_STATE * next + FREE_MOVES {
            if wanted < states.len() {
                states.select_nth_unstable_by(wanted, compare);
            }
            return states[..wanted].sort_unstable_by(compare);
        }
    }
}
