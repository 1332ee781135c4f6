//! The loops over states: the sweep itself, and the two passes between sweeps.

use std::borrow::Borrow;
use std::ops::Range;

use super::kernel::{Buffers, Context, Kernel, LongRow, ShortRows};
use super::lanes::{Lanes, Single, window, window_mut};
use super::singly::Singly;
use super::spare::{Spare, registers};
use crate::model::layout::{BLOCK, Kind, Panel};
use crate::scalar::Scalar;

/// Panels of more entries than this come from far memory, and skipping leaves gaps in them that
/// defeat the processor's prefetcher. They are asked for [`AHEAD`] blocks early.
const CACHED: usize = 1 << 19;
const AHEAD: usize = 3;

/// Work that runs at any number of lanes.
pub(super) trait Pass<T: Scalar> {
    fn run<L: Lanes<T, W>, const W: usize>(&mut self, l: L);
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
    pub(super) singly: Option<&'a Singly<'a, T>>,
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

/// A job with the kernel of a set, which takes no space.
pub(super) struct With<'j, 'a, T: Scalar, K>(pub(super) &'j mut Job<'a, T>, pub(super) K);

impl<T: Scalar, K: Kernel<T>> Pass<T> for With<'_, '_, T, K> {
    #[inline(always)]
    fn run<L: Lanes<T, W>, const W: usize>(&mut self, l: L) {
        let (job, kernel) = (&mut *self.0, self.1);
        let model = job.shared.context.model;
        job.short_rows(l, kernel);
        if !model.layout.longs.is_empty() {
            l.apart(
                #[inline(always)]
                || job.long_rows(l, kernel),
            );
        }
        let first = job.part.blocks.start * BLOCK;
        let (old, count) =
            (&job.shared.bias[first..], job.best.len().min(model.state_count() - first));
        let spare = Spare::new(model.zero(), &mut job.part.pool);
        Measure { new: job.best, old, count, out: &mut job.part.extremes, spare }.run(l);
    }
}

impl<T: Scalar> Job<'_, T> {
    /// Starts each state's best value at a lower bound, and raises it to those of its short rows.
    #[inline(always)]
    fn short_rows<L: Lanes<T, W>, const W: usize>(&mut self, l: L, kernel: impl Kernel<T>) {
        let Shared { drift, pessimistic, singly, .. } = *self.shared;
        let constants = l.constants(self.shared.context.constants);
        let context = &Context { constants: constants.borrow(), ..self.shared.context };
        let (model, layout, known) = (context.model, &context.model.layout, drift.known);
        let mut spare = Spare::new(model.zero(), &mut self.part.pool);
        registers!(spare, W: rise, fall, shift, leader, expected, value, copy);
        l.splat(rise, &drift.rise);
        l.splat(fall, &drift.fall);
        l.splat(shift, &model.summary.greatest_reward);

        let blocks = &layout.blocks[self.part.blocks.start..=self.part.blocks.end];
        let (first_slot, bounds) = (blocks[0].slot as usize, &mut *self.bounds);
        let (rewards, radii) = (
            &layout.reward[first_slot..][..bounds.len().min(layout.reward.len() - first_slot)],
            &layout.radius[first_slot..],
        );
        let (bounds, radii) = (&mut bounds[..rewards.len()], &radii[..rewards.len()]);
        let far = (known && layout.short.len() > CACHED).then_some(&layout.blocks[..]);
        let (all_panels, entries) = (&layout.panels[..], &layout.short);
        let (next, probability) = (&entries.next[..], &entries.probability[..entries.next.len()]);
        let states = (self.part.blocks.start * BLOCK..).step_by(BLOCK);
        for ((block, best), first_state) in
            blocks.windows(2).zip(self.best.as_chunks_mut::<BLOCK>().0).zip(states)
        {
            let panels = &all_panels[block[0].panel as usize..block[1].panel as usize];
            if let Some(soon) =
                far.and_then(|blocks| blocks.get(first_state / BLOCK + AHEAD..)?.first_chunk::<2>())
            {
                // The panels with the best rewards are nearly always read.
                for panel in
                    all_panels[soon[0].panel as usize..soon[1].panel as usize].iter().take(2)
                {
                    let entries = panel.start..panel.start + BLOCK * usize::from(panel.width);
                    l.prefetch(&next[entries.clone()]);
                    l.prefetch(&probability[entries]);
                }
            }
            for lane in (0..BLOCK / W).map(|group| group * W) {
                let (state, best) = (first_state + lane, window_mut(best, lane));
                l.set(leader, fall);
                if known && (W > 1 || state < model.state_count()) {
                    l.add(leader, best);
                }
                let mut at = block[0].slot as usize - first_slot + lane;
                for &Panel { start, width, live, consecutive } in panels {
                    if W < BLOCK && (u32::from(live) >> lane) & ((1 << W) - 1) == 0 {
                        break;
                    }
                    let bound = window_mut(bounds, at);
                    if !(known && cannot_win(l, bound, rise, leader)) {
                        let (next, probability, radius) =
                            (&next[start..], &probability[start..], window::<_, W>(radii, at));
                        let (width, slot) = (width.into(), first_slot + at);
                        let rows = ShortRows {
                            entries,
                            start,
                            lane,
                            next,
                            probability,
                            width,
                            radius,
                            consecutive,
                        };
                        if W > 1 || !singly.is_some_and(|singly| singly.covers(slot)) {
                            kernel.short(l, context, rows, expected, spare.lend());
                        }
                        if let Some(singly) = singly {
                            // The call takes a copy, so that `expected` can stay in a register.
                            l.set(copy, expected);
                            singly.replace(state, slot, copy, &mut self.part.buffers);
                            l.set(expected, copy);
                        }
                        enter(
                            l,
                            (window(rewards, at), shift),
                            (expected, pessimistic),
                            value,
                            leader,
                        );
                        l.set(bound, value);
                    }
                    at += BLOCK;
                }
                l.set(best, leader);
            }
        }
    }

    #[inline(always)]
    fn long_rows<L: Lanes<T, W>, const W: usize>(&mut self, l: L, kernel: impl Kernel<T>) {
        let Shared { drift, pessimistic, singly, .. } = *self.shared;
        let constants = l.constants(self.shared.context.constants);
        let context = &Context { constants: constants.borrow(), ..self.shared.context };
        let (model, layout) = (context.model, &context.model.layout);
        let (rise, shift) = (
            std::array::from_ref(&drift.rise),
            std::array::from_ref(&model.summary.greatest_reward),
        );
        let mut spare = Spare::new(model.zero(), &mut self.part.pool);
        registers!(spare, 1: expected);

        let blocks = &layout.blocks[self.part.blocks.start..=self.part.blocks.end];
        let states = (self.part.blocks.start * BLOCK..).step_by(BLOCK);
        for ((block, best), first_state) in
            blocks.windows(2).zip(self.best.as_chunks_mut::<BLOCK>().0).zip(states)
        {
            let longs = &layout.longs[block[0].long as usize..block[1].long as usize];
            let first_slot = block[1].slot as usize - longs.len();
            let bounds = &mut self.bounds[first_slot - blocks[0].slot as usize..];
            for (index, (&long, bound)) in longs.iter().zip(bounds).enumerate() {
                let (bound, leader) =
                    (std::array::from_mut(bound), window_mut(best, long.lane.into()));
                if drift.known && cannot_win(Single, bound, rise, leader) {
                    continue;
                }
                let (entries, slot) = (layout.store(long.kind), first_slot + index);
                let buffers = &mut self.part.buffers;
                if let Some(singly) = singly.filter(|singly| singly.covers(slot)) {
                    singly.replace(first_state + usize::from(long.lane), slot, expected, buffers);
                } else if let Kind::Packed { column } = long.kind {
                    let row = ShortRows {
                        entries,
                        start: long.start,
                        lane: column.into(),
                        next: &entries.next[long.start..],
                        probability: &entries.probability[long.start..],
                        width: long.len as usize,
                        radius: &layout.radius[slot..],
                        consecutive: false,
                    };
                    packed_row(kernel, context, row, expected, spare.lend());
                } else {
                    kernel.long(
                        l,
                        context,
                        LongRow { entries, long, slot },
                        expected,
                        buffers,
                        spare.lend(),
                    );
                }
                enter(
                    Single,
                    (window(&layout.reward, slot), shift),
                    (expected, pessimistic),
                    bound,
                    leader,
                );
            }
        }
    }
}

/// Out of line, so that these rare rows do not crowd the loop over long ones.
#[inline(never)]
fn packed_row<T: Scalar>(
    kernel: impl Kernel<T>,
    context: &Context<'_, T>,
    row: ShortRows<'_, T>,
    out: &mut [T; 1],
    spare: Spare<'_, T>,
) {
    kernel.short(Single, context, row, out, spare);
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
    fn run<L: Lanes<T, W>, const W: usize>(&mut self, l: L) {
        let (new, old, count, out, mut spare) =
            (self.new, self.old, self.count, &mut *self.out, self.spare.lend());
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

/// Sets the first `count` entries of `to` to `(from - anchor) * scale`, and keeps its padding zero.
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
    fn run<L: Lanes<T, W>, const W: usize>(&mut self, l: L) {
        let Self { from, count, anchor, scale, .. } = *self;
        let (to, mut spare) = (&mut *self.to, self.spare.lend());
        registers!(spare, W: anchors, scales, value);
        l.splat(anchors, anchor);
        l.splat(scales, scale.unwrap_or(anchor));
        let (whole, zero) = (count / W, spare.zero());
        let lanes =
            to[..count.next_multiple_of(W)].as_chunks_mut().0.iter_mut().zip(from.as_chunks().0);
        for (index, (to, from)) in lanes.enumerate() {
            l.set(value, from);
            l.sub(value, anchors);
            if scale.is_some() {
                l.mul(value, scales);
            }
            if index < whole {
                l.set(to, value);
            } else {
                l.splat(anchors, zero);
                l.set_where(l.first(count % W), anchors, value);
                l.set(to, anchors);
            }
        }
    }
}
