//! The loops over states: the sweep itself, and the two passes between sweeps.

use std::ops::Range;

use super::kernel::{Buffers, Context, Kernel, LongRow, ShortRows};
use super::lanes::{Lanes, Single, Spare, registers, window, window_mut};
use crate::model::layout::BLOCK;
use crate::scalar::Scalar;

/// Work that runs at any number of lanes.
pub(super) trait Pass<T: Scalar> {
    fn run<L: Lanes<T, W>, const W: usize>(self, l: L);
}

/// The least and greatest increment, and the least and greatest new value.
#[derive(Clone, Debug)]
pub(crate) struct Extremes<T> {
    pub(crate) low: T,
    pub(crate) high: T,
    pub(crate) bottom: T,
    pub(crate) top: T,
}

/// What is known of each action's new value before its row is read.
#[derive(Clone, Debug)]
pub(super) struct Drift<T> {
    /// Whether `rise` holds and `fall` is a change. If not, `fall` is below every value.
    pub(super) known: bool,
    /// No value has risen by more than this since the last sweep, rounding included.
    pub(super) rise: T,
    pub(super) fall: T,
}

/// What the parts of one sweep share.
pub(super) struct Shared<'a, T: Scalar> {
    pub(super) context: Context<'a, T>,
    pub(super) bias: &'a [T],
    pub(super) drift: &'a Drift<T>,
    pub(super) pessimistic: bool,
}

/// One thread's share of the states, and its memory.
#[derive(Clone, Debug)]
pub(super) struct Part<T> {
    pub(super) blocks: Range<usize>,
    pub(super) extremes: Extremes<T>,
    pub(super) buffers: Buffers<T>,
    pub(super) pool: Vec<T>,
}

/// The sweep over one part. `best` and `bounds` begin at its first state and slot.
pub(super) struct Job<'a, T: Scalar> {
    pub(super) shared: &'a Shared<'a, T>,
    pub(super) part: &'a mut Part<T>,
    /// The value of each state's best action.
    pub(super) best: &'a mut [T],
    /// The value of each action if it is computed; if it is skipped, a bound on that, below `best`.
    pub(super) bounds: &'a mut [T],
}

impl<T: Scalar, K: Kernel<T>> Pass<T> for (Job<'_, T>, K) {
    #[inline(always)]
    fn run<L: Lanes<T, W>, const W: usize>(self, l: L) {
        let (Job { shared, part, best, bounds }, kernel) = self;
        let (context, drift) = (&shared.context, shared.drift);
        let (model, layout) = (context.model, &context.model.layout);
        let (states, shift) = (model.state_count(), &model.summary.greatest_reward);
        let mut spare = Spare::new(model.zero(), &mut part.pool);
        registers!(spare, W: rise, fall, shifts, leader, expected, value);
        registers!(spare, 1: long_expected);
        l.splat(rise, &drift.rise);
        l.splat(fall, &drift.fall);
        l.splat(shifts, shift);
        let (known, pessimistic) = (drift.known, shared.pessimistic);

        let blocks = &layout.blocks[part.blocks.start..=part.blocks.end];
        let first_slot = blocks[0].slot as usize;
        let mut first_state = part.blocks.start * BLOCK;
        for (block, best) in blocks.windows(2).zip(best.as_chunks_mut::<BLOCK>().0) {
            let panels = &layout.panels[block[0].panel as usize..block[1].panel as usize];
            for lane in (0..BLOCK / W).map(|group| group * W) {
                let (state, best) = (first_state + lane, window_mut(best, lane));
                if state >= states {
                    break;
                }
                l.set(leader, fall);
                if known {
                    l.add(leader, best);
                }
                for (depth, panel) in panels.iter().enumerate() {
                    if (u32::from(panel.live) >> lane) & ((1 << W) - 1) == 0 {
                        break;
                    }
                    let slot = block[0].slot as usize + depth * BLOCK + lane;
                    let bound = window_mut(bounds, slot - first_slot);
                    if known && cannot_win(l, bound, rise, leader) {
                        continue;
                    }
                    let (start, width, consecutive) =
                        (panel.start, panel.width.into(), panel.consecutive);
                    let rows = ShortRows {
                        entries: &layout.short,
                        start,
                        lane,
                        width,
                        consecutive,
                        state,
                        slot,
                    };
                    kernel.short(l, context, rows, expected, &mut part.buffers, spare.lend());
                    enter(
                        l,
                        (window(&layout.reward, slot), shifts),
                        (expected, pessimistic),
                        value,
                        leader,
                    );
                    l.set(bound, value);
                }
                l.set(best, leader);
            }

            let longs = &layout.longs[block[0].long as usize..block[1].long as usize];
            for (&long, slot) in longs.iter().zip(block[0].slot as usize + panels.len() * BLOCK..) {
                let (bound, leader) =
                    (window_mut(bounds, slot - first_slot), window_mut(best, long.lane.into()));
                if known && cannot_win(Single, bound, std::array::from_ref(&drift.rise), leader) {
                    continue;
                }
                let entries = if long.dense { &layout.dense } else { &layout.sparse };
                let row =
                    LongRow { entries, long, state: first_state + usize::from(long.lane), slot };
                kernel.long(l, context, row, long_expected, &mut part.buffers, spare.lend());
                let reward = (window(&layout.reward, slot), std::array::from_ref(shift));
                enter(Single, reward, (long_expected, pessimistic), bound, leader);
            }
            first_state += BLOCK;
        }

        let first_state = part.blocks.start * BLOCK;
        let (old, count) = (&shared.bias[first_state..], best.len().min(states - first_state));
        Measure { new: best, old, count, out: &mut part.extremes, spare }.run(l);
    }
}

/// Raises the actions' bounds, and says whether all stay below their states' leaders.
#[inline(always)]
fn cannot_win<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    bound: &mut [T; W],
    rise: &[T; W],
    leader: &[T; W],
) -> bool {
    l.add(bound, rise);
    l.all(l.lt(bound, leader))
}

/// Computes the actions' values, and raises their states' leaders to them.
#[inline(always)]
fn enter<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    (reward, shift): (&[T; W], &[T; W]),
    (expected, negated): (&[T; W], bool),
    value: &mut [T; W],
    leader: &mut [T; W],
) {
    l.set(value, reward);
    l.sub(value, shift);
    if negated {
        l.sub(value, expected)
    } else {
        l.add(value, expected)
    }
    l.max(leader, value);
}

/// The extremes of the first `count` entries of two padded vectors.
pub(super) struct Measure<'a, T> {
    pub(super) new: &'a [T],
    pub(super) old: &'a [T],
    pub(super) count: usize,
    pub(super) out: &'a mut Extremes<T>,
    pub(super) spare: Spare<'a, T>,
}

impl<T: Scalar> Pass<T> for Measure<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<T, W>, const W: usize>(self, l: L) {
        let Self { new, old, count, out, mut spare } = self;
        registers!(spare, W: low, high, bottom, top, increment);
        // Start from the last lanes, with the first state standing in for the padding.
        let last = (count - 1) / W * W;
        let real = l.first(count - last);
        l.splat(top, &new[0]);
        l.splat(increment, &old[0]);
        l.set_where(real, top, window(new, last));
        l.set_where(real, increment, window(old, last));
        l.set(bottom, top);
        l.set(high, top);
        l.sub(high, increment);
        l.set(low, high);
        for (new, old) in new[..last].as_chunks().0.iter().zip(old.as_chunks().0) {
            l.min(bottom, new);
            l.max(top, new);
            l.set(increment, new);
            l.sub(increment, old);
            l.min(low, increment);
            l.max(high, increment);
        }
        l.greatest(&mut out.top, top);
        l.least(&mut out.bottom, bottom);
        l.least(&mut out.low, low);
        l.greatest(&mut out.high, high);
    }
}

/// Sets the first `count` entries of `to` to `(from - anchor) * scale`.
pub(super) struct Centre<'a, T> {
    pub(super) to: &'a mut [T],
    pub(super) from: &'a [T],
    pub(super) count: usize,
    pub(super) anchor: &'a T,
    pub(super) scale: Option<&'a T>,
    pub(super) spare: Spare<'a, T>,
}

impl<T: Scalar> Pass<T> for Centre<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<T, W>, const W: usize>(self, l: L) {
        let Self { to, from, count, anchor, scale, mut spare } = self;
        registers!(spare, W: anchors, scales, value);
        l.splat(anchors, anchor);
        l.splat(scales, scale.unwrap_or(anchor));
        let whole = count / W;
        let lanes =
            to[..count.next_multiple_of(W)].as_chunks_mut().0.iter_mut().zip(from.as_chunks().0);
        for (index, (to, from)) in lanes.enumerate() {
            l.set(value, from);
            l.sub(value, anchors);
            if scale.is_some() {
                l.mul(value, scales);
            }
            if index < whole {
                l.set(to, value)
            } else {
                l.set_where(l.first(count % W), to, value)
            }
        }
    }
}
