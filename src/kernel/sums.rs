//! The two orders in which long rows are summed. Neither depends on the vector width.

use std::borrow::Borrow;

use super::lanes::{Lanes, Single, window};
use super::ranks::Ranked;
use super::spare::{Spare, registers};
use crate::model::Kept;
use crate::scalar::Scalar;

/// Partial sums in a long sum: entry j goes to number j mod 16, and they are then added in a tree.
const STRANDS: usize = 16;

/// A row from main memory is asked for this many bytes early. The processor's own prefetcher is slow to
/// start on each row, and stops at each page.
const AHEAD: usize = 4096;

/// The most sums that one pass takes.
const MOST_SUMS: usize = 3;

/// States in one stride of a [`walk`].
pub(crate) const STRIDE: usize = 8;

/// States in one leg of a [`walk`]. Adding strides into legs keeps its rounding error small.
const LEG: usize = 16 * STRIDE;

/// The most roundings that a term meets in a sum of strands: its strand's, and the tree's.
pub(crate) fn strand_depth(terms: usize) -> f64 {
    if terms == 0 { 0.0 } else { (terms.div_ceil(STRANDS) + STRANDS.ilog2() as usize) as f64 }
}

/// The same in a [`walk`]: between legs, between the strides of a leg, and twice within a stride.
pub(crate) fn walk_depth(states: usize) -> f64 {
    (states / LEG + states.min(LEG) / STRIDE + 2 * STRIDE) as f64
}

/// A long row's probabilities beside its successors' values. Only the first `len` probabilities are
/// the row's, and the values are padded to a whole number of lanes.
pub(crate) struct Columns<'a, T, P = T> {
    pub(crate) probabilities: &'a [P],
    pub(crate) values: &'a [T],
    pub(crate) len: usize,
    /// Whether the probabilities are likely to come from main memory.
    pub(crate) is_far: bool,
}

impl<T: Scalar, P: Kept<T>> Columns<'_, T, P> {
    /// Reads the probabilities from a position near the end, and zeros beyond that.
    #[inline(always)]
    fn last_lanes<L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        at: usize,
        zero: &[T; W],
        to: &mut [T; W],
    ) {
        let count = W.min(self.len - at);
        l.set(to, zero);
        match self.probabilities[at..].first_chunk() {
            Some(lanes) => l.set_where(l.first(count), to, P::widened(lanes, &zero[0]).borrow()),
            None => *to = padded(&self.probabilities[at..self.len], &zero[0]),
        }
    }

    /// Reads one probability.
    #[inline(always)]
    pub(crate) fn read(self, at: usize, zero: &T, to: &mut [T; 1]) {
        Single.set(to, P::widened(window(self.probabilities, at), zero).borrow());
    }
}

/// Only the last row of a caller's array has nothing after it.
#[cold]
#[inline(never)]
fn padded<T: Clone, P: Kept<T>, const W: usize>(items: &[P], zero: &T) -> [T; W] {
    let widened = |item| P::widened(std::array::from_ref(item), zero).borrow()[0].clone();
    std::array::from_fn(|lane| items.get(lane).map_or_else(|| zero.clone(), widened))
}

/// Visits both columns, `W` entries at a time.
#[inline(always)]
pub(crate) fn each_lanes<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    columns: Columns<'_, T>,
    zero: &[T; W],
    mut spare: Spare<'_, T>,
    mut visit: impl FnMut(&[T; W], &[T; W]),
) {
    registers!(spare, W: last);
    let (whole, rest) = columns.probabilities[..columns.len].as_chunks();
    for (p, value) in whole.iter().zip(columns.values.as_chunks().0) {
        visit(p, value);
    }
    if !rest.is_empty() {
        columns.last_lanes(l, whole.len() * W, zero, last);
        visit(last, window(columns.values, whole.len() * W));
    }
}

impl<T, P> Clone for Columns<'_, T, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, P> Copy for Columns<'_, T, P> {}

/// Takes `N` sums in one pass over a row. `add` is given the partial sums, the lanes of both
/// columns, and their position.
#[inline(always)]
pub(crate) fn strand_sums<T: Scalar, L: Lanes<T, W>, const W: usize, const N: usize>(
    l: L,
    columns: Columns<'_, T, impl Kept<T>>,
    zero: &[T; W],
    totals: [&mut [T; 1]; N],
    mut spare: Spare<'_, T>,
    mut add: impl FnMut(&mut [[T; W]; N], &[T; W], &[T; W], usize),
) {
    const { assert!(N <= MOST_SUMS) };
    let mut sums = spare.take::<W, { MOST_SUMS * STRANDS }>();
    registers!(spare, W: last);
    let sums = &mut sums.as_chunks_mut::<N>().0[..STRANDS / W];
    for sum in sums.as_flattened_mut() {
        l.set(sum, zero);
    }
    let whole = columns.probabilities[..columns.len].as_chunks::<STRANDS>().0;
    let ahead = AHEAD / (STRANDS * size_of_val(&columns.probabilities[0])).max(1);
    if columns.is_far {
        l.prefetch(&whole[..ahead.min(whole.len())]);
    }
    for (index, (a, b)) in whole.iter().zip(columns.values.as_chunks::<STRANDS>().0).enumerate() {
        if columns.is_far
            && let Some(later) = whole.get(index + ahead)
        {
            l.prefetch(later);
        }
        for (strand, sums) in sums.iter_mut().enumerate() {
            add(
                sums,
                Kept::widened(window(a, strand * W), &zero[0]).borrow(),
                window(b, strand * W),
                index * STRANDS + strand * W,
            );
        }
    }
    for (strand, sums) in sums.iter_mut().enumerate() {
        let at = whole.len() * STRANDS + strand * W;
        if at < columns.len {
            columns.last_lanes(l, at, zero, last);
            add(sums, last, window(columns.values, at), at);
        }
    }

    fold::<T, L, W, N, 8>(l, sums);
    fold::<T, L, W, N, 4>(l, sums);
    fold::<T, L, W, N, 2>(l, sums);
    fold::<T, L, W, N, 1>(l, sums);
    for (total, sum) in totals.into_iter().zip(&sums[0]) {
        total[0].clone_from(&sum[0]);
    }
}

/// Adds strand j + `HALF` to strand j.
#[inline(always)]
fn fold<T: Scalar, L: Lanes<T, W>, const W: usize, const N: usize, const HALF: usize>(
    l: L,
    sums: &mut [[[T; W]; N]],
) {
    if HALF >= W {
        let (low, high) = sums.as_flattened_mut().split_at_mut(N * HALF / W);
        for at in 0..N * HALF / W {
            l.add(&mut low[at], &high[at]);
        }
    } else {
        for sum in &mut sums[0] {
            l.add_lanes_above::<HALF>(sum);
        }
    }
}

/// Takes weight from the states in order, or with `BACK` in reverse, until none is `left` to take,
/// and says whether that happened. `moment` becomes the sum of the weights taken times the values.
/// Each stride is summed apart and without a branch.
#[inline(always)]
pub(crate) fn walk<T: Scalar, const BACK: bool>(
    order: &[Ranked<T>],
    left: &mut [T; 1],
    moment: &mut [T; 1],
    zero: &[T; 1],
    mut spare: Spare<'_, T>,
    weigh: impl Fn(usize, &mut [T; 1]),
) -> bool {
    registers!(spare, 1: leg_left, leg_mass, leg_moment);
    Single.set(moment, zero);
    let mut order = order;
    loop {
        let leg;
        (leg, order) = take::<_, BACK>(order, LEG);
        Single.set(leg_left, left);
        Single.set(leg_mass, zero);
        Single.set(leg_moment, zero);
        let (mut rest, mut done) = (leg, false);
        while !done && rest.len() >= STRIDE {
            let states;
            (states, rest) = take::<_, BACK>(rest, STRIDE);
            done = stride::<T, BACK>(
                &states[..STRIDE],
                [leg_left, leg_mass, leg_moment],
                zero,
                spare.lend(),
                &weigh,
            );
        }
        done = done
            || stride::<T, BACK>(
                rest,
                [leg_left, leg_mass, leg_moment],
                zero,
                spare.lend(),
                &weigh,
            );
        Single.add(moment, leg_moment);
        if done {
            return true;
        }
        Single.sub(left, leg_mass);
        if order.is_empty() {
            return false;
        }
    }
}

/// Up to `count` items from the front, or with `BACK` from the back, and the rest.
#[inline(always)]
fn take<X, const BACK: bool>(items: &[X], count: usize) -> (&[X], &[X]) {
    let at = if BACK { items.len().saturating_sub(count) } else { items.len().min(count) };
    let (front, back) = items.split_at(at);
    if BACK { (back, front) } else { (front, back) }
}

#[inline(always)]
fn stride<T: Scalar, const BACK: bool>(
    states: &[Ranked<T>],
    [left, walked, moment]: [&mut [T; 1]; 3],
    zero: &[T; 1],
    mut spare: Spare<'_, T>,
    weigh: &impl Fn(usize, &mut [T; 1]),
) -> bool {
    registers!(spare, 1: weight, taken, mass, sum);
    Single.set(mass, zero);
    Single.set(sum, zero);
    for index in 0..states.len() {
        let ranked = &states[if BACK { states.len() - 1 - index } else { index }];
        // What follows would add zeros, which big numbers are better off without.
        if std::mem::needs_drop::<T>() && Single.le(left, mass) {
            break;
        }
        weigh(ranked.state as usize, weight);
        Single.set(taken, left);
        Single.sub(taken, mass);
        Single.max(taken, zero);
        Single.min(taken, weight);
        taken[0] *= &ranked.value;
        Single.add(sum, taken);
        Single.add(mass, weight);
    }
    Single.add(moment, sum);
    Single.add(walked, mass);
    Single.sub(left, mass);
    Single.le(left, zero)
}
