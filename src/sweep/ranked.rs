//! The states in order of value, kept from sweep to sweep for the kernels that need them.

use std::cmp::Ordering;

use crate::model::Model;
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::Set;

#[derive(Clone, Debug)]
pub(super) struct Ranked<T> {
    pub(super) value: T,
    pub(super) state: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Order<T> {
    /// Lowest first for L1 balls and top first for boxes, with ties by state number.
    pub(super) states: Vec<Ranked<T>>,
    /// How many of them are in order.
    pub(super) depth: usize,
    /// For L1 balls, how many states are below the top value.
    pub(super) below_top: usize,
    descending: bool,
    /// For boxes, at each rank: the value, how many states reach it, and the sum of what they
    /// exceed it by. The last rank repeats up to a power of two.
    pub(super) level: Vec<T>,
    pub(super) count: Vec<T>,
    pub(super) excess: Vec<T>,
    /// The power of two that `excess` is counted in: 1, unless the sums would then overflow.
    pub(super) unit: T,
    /// The numbers 1, 2, 3, ... in the scalar type.
    naturals: Vec<T>,
}

/// How many of the top states a box in a short or sparse row can give mass to.
pub(super) fn box_depth<T: Scalar>(model: &Model<T>) -> usize {
    let summary = &model.summary;
    let widest = summary.widest_short.max(summary.widest_sparse);
    let depth =
        if summary.widest_sparse == 0 && (widest == 0 || summary.greatest_radius == summary.zero) {
            0
        } else if summary.bounded {
            ((1.0 / summary.least_radius.to_f64()) as usize).saturating_add(widest + 2)
        } else {
            // Each entry frees at most the radius, and each state can take at least that.
            widest
        };
    depth.min(model.state_count())
}

impl<T: Scalar> Order<T> {
    pub(super) fn new(zero: &T) -> Self {
        let [level, count, excess, naturals] = [(); 4].map(|()| Vec::new());
        Self {
            states: Vec::new(),
            depth: 0,
            below_top: 0,
            descending: false,
            level,
            count,
            excess,
            unit: zero.constant(1.0),
            naturals,
        }
    }

    pub(super) fn reset(&mut self, model: &Model<T>, set: Option<Set>) {
        let (zero, dense) = (model.zero(), model.summary.widest_dense > 0);
        self.descending = set == Some(Set::Box);
        let levels = if self.descending { box_depth(model) } else { 0 };
        self.depth = if dense && set.is_some_and(|set| set != Set::Kl) {
            model.state_count()
        } else {
            levels
        };
        let states = if self.depth > 0 { model.state_count() as u32 } else { 0 };
        self.states.clear();
        self.states.extend((0..states).map(|state| Ranked { value: zero.clone(), state }));
        self.naturals.clear();
        self.naturals.extend((1..=levels).map(|count| zero.constant(count as f64)));
        for table in [&mut self.level, &mut self.count, &mut self.excess] {
            super::refill(table, if levels > 0 { levels.next_power_of_two() } else { 0 }, zero);
        }
    }

    pub(super) fn update(&mut self, values: &[T]) {
        for ranked in &mut self.states {
            ranked.value.clone_from(&values[ranked.state as usize]);
        }
        if self.descending {
            sort(&mut self.states, self.depth, |a, b| a > b);
            self.tabulate();
        } else {
            sort(&mut self.states, self.depth, |a, b| a < b);
            self.below_top = tied_from(&self.states, self.states.len() - 1);
        }
    }

    fn tabulate(&mut self) {
        let Some(last) = self.naturals.len().checked_sub(1) else { return };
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
                *excess += above;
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
pub(super) fn tied_from<T: Scalar>(order: &[Ranked<T>], rank: usize) -> usize {
    let lower = |ranked: &Ranked<T>| ranked.value < order[rank].value;
    if order[..rank].last().is_none_or(lower) { rank } else { order[..rank].partition_point(lower) }
}

/// The first rank that has a greater value.
#[inline]
pub(super) fn tied_until<T: Scalar>(order: &[Ranked<T>], rank: usize) -> usize {
    let tied = |ranked: &Ranked<T>| ranked.value <= order[rank].value;
    rank + if order.get(rank + 1).is_some_and(tied) {
        order[rank..].partition_point(tied)
    } else {
        1
    }
}

/// Puts the first `depth` states in order.
#[inline]
fn sort<T: Scalar>(states: &mut [Ranked<T>], depth: usize, before: impl Fn(&T, &T) -> bool) {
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
        if next >= depth {
            if !precedes(&states[next], &states[depth - 1]) {
                continue;
            }
            at = depth - 1;
            states.swap(next, at);
        }
        let start = at;
        while at > 0 && precedes(&states[at], &states[at - 1]) {
            states.swap(at, at - 1);
            at -= 1;
        }
        moves += start - at;
        if moves > 4 * next + 32 {
            if depth < states.len() {
                states.select_nth_unstable_by(depth, compare);
            }
            return states[..depth].sort_unstable_by(compare);
        }
    }
}
