//! The two orders in which long rows are summed. Neither depends on the vector width.

use super::lanes::{Lanes, Single, Spare, registers, window};
use super::ranked::Ranked;
use crate::scalar::Scalar;

/// Partial sums in a long sum: entry j goes to number j mod 16, and they are then added in a tree.
pub(super) const STRANDS: usize = 16;

/// States in one stride of a [`walk`].
pub(super) const STRIDE: usize = 8;

/// Sums over two slices of one length, a multiple of `W`. `add` is given a partial sum, the lanes
/// of both slices, and their position.
#[inline(always)]
pub(super) fn strand_sum<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    (a, b): (&[T], &[T]),
    zero: &[T; W],
    total: &mut [T; 1],
    mut spare: Spare<'_, T>,
    mut add: impl FnMut(&mut [T; W], &[T; W], &[T; W], usize),
) {
    let mut sums = spare.take::<W, STRANDS>();
    let sums = &mut sums[..STRANDS / W];
    for sum in &mut *sums {
        l.set(sum, zero);
    }
    let ((whole_a, tail_a), (whole_b, tail_b)) =
        (a.as_chunks::<STRANDS>(), b.as_chunks::<STRANDS>());
    for (index, (a, b)) in whole_a.iter().zip(whole_b).enumerate() {
        for (strand, sum) in sums.iter_mut().enumerate() {
            add(sum, window(a, strand * W), window(b, strand * W), index * STRANDS + strand * W);
        }
    }
    for (strand, sum) in sums.iter_mut().enumerate() {
        if strand * W < tail_a.len() {
            add(
                sum,
                window(tail_a, strand * W),
                window(tail_b, strand * W),
                whole_a.len() * STRANDS + strand * W,
            );
        }
    }

    for half in [8, 4, 2, 1] {
        if half >= W {
            let (low, high) = sums.split_at_mut(half / W);
            for (low, high) in low.iter_mut().zip(high) {
                l.add(low, high);
            }
        } else {
            let (low, high) = sums[0].split_at_mut(half);
            for (low, high) in low.iter_mut().zip(high) {
                *low += high;
            }
        }
    }
    total[0].clone_from(&sums[0][0]);
}

/// Takes the states in the given order until their weights reach `goal`, and returns the value at
/// which they do. `mass` and `moment` become the sums of the weights, and of the weights times the
/// values, before that state. Strides are summed apart, which spares a long chain of additions.
#[inline(always)]
pub(super) fn walk<'a, T: Scalar>(
    order: &'a [Ranked<T>],
    goal: &[T; 1],
    [mass, moment]: [&mut [T; 1]; 2],
    zero: &[T; 1],
    mut spare: Spare<'_, T>,
    mut weigh: impl FnMut(usize, &mut [T; 1]),
) -> Option<&'a T> {
    let mut weights = spare.take::<1, STRIDE>();
    registers!(spare, 1: part, reach, stride_moment);
    Single.set(mass, zero);
    Single.set(moment, zero);
    let (strides, tail) = order.as_chunks::<STRIDE>();
    let mut last = tail;
    for stride in strides {
        Single.set(part, zero);
        for (ranked, weight) in stride.iter().zip(&mut *weights) {
            weigh(ranked.state as usize, weight);
            Single.add(part, weight);
        }
        Single.add(part, mass);
        if Single.le(goal, part) {
            last = stride;
            break;
        }
        Single.set(mass, part);
        Single.set(stride_moment, zero);
        for (ranked, weight) in stride.iter().zip(&mut *weights) {
            weight[0] *= &ranked.value;
            Single.add(stride_moment, weight);
        }
        Single.add(moment, stride_moment);
    }

    let [weight, before, ..] = &mut *weights;
    Single.set(before, mass);
    Single.set(part, zero);
    for ranked in last {
        weigh(ranked.state as usize, weight);
        Single.add(part, weight);
        Single.set(reach, part);
        Single.add(reach, before);
        if Single.le(goal, reach) {
            return Some(&ranked.value);
        }
        Single.set(mass, reach);
        weight[0] *= &ranked.value;
        Single.add(moment, weight);
    }
    None
}
