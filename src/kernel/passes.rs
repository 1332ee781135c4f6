//! The loop over states and their actions, which skips those that cannot win.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::Range;

use super::direction::Direction;
use super::dispatch::{PassKind, Recipe};
use super::lanes::{Lanes, Single, window, window_mut};
use super::rows::{Context, Kernel, LongRow, ShortRows};
use super::spare::{Spare, registers};
use super::vectors::{Extremes, Measure, Measuring};
use crate::model::layout::{BLOCK, Block, Kind, Layout, Panel};
use crate::scalar::Scalar;

/// Panels of more entries than this come from far memory, and skipping leaves gaps in them that
/// defeat the processor's prefetcher. They are asked for [`AHEAD`] blocks early.
const CACHED: usize = 1 << 19;
const AHEAD: usize = 3;

/// What is known of each action's new value before its row is read.
#[derive(Clone, Debug)]
pub(crate) struct Drift<T> {
    /// Whether `rise` holds and `fall` is a change. If not, `fall` is below every value.
    pub(crate) known: bool,
    /// No value has risen by more than this since the last sweep, rounding included.
    pub(crate) rise: T,
    pub(crate) fall: T,
}

/// What the parts of one sweep share.
pub(crate) struct Shared<'a, T: Scalar> {
    pub(crate) context: Context<'a, T>,
    pub(crate) bias: &'a [T],
    pub(crate) drift: &'a Drift<T>,
    pub(crate) direction: Direction,
}

/// Computes the pairs that the kernel does not, by building their rows.
pub(crate) trait BuiltRows<T> {
    fn covers(&self, slot: usize) -> bool;

    /// Replaces the maxima of those that it covers, among neighbouring states and slots.
    fn replace(&mut self, state: usize, slot: usize, maxima: &mut [T]);
}

/// One thread's share of the states, and its memory.
#[derive(Clone, Debug)]
pub(crate) struct Part<T> {
    pub(crate) blocks: Range<usize>,
    pub(crate) extremes: Extremes<T>,
    /// Room for the values at a long sparse row's successors.
    pub(crate) gathered: Vec<T>,
    pub(crate) pool: Vec<T>,
}

/// The sweep over one part. `best` and `bounds` begin at its first state and slot.
pub(crate) struct Job<'a, T: Scalar> {
    pub(crate) shared: &'a Shared<'a, T>,
    pub(crate) part: &'a mut Part<T>,
    /// The value of each state's best action.
    pub(crate) best: &'a mut [T],
    /// The value of each action if it is computed; if it is skipped, a bound on that, below `best`.
    pub(crate) bounds: &'a mut [T],
    pub(crate) built_rows: Option<&'a mut dyn BuiltRows<T>>,
}

/// Does a job with the kernel `K`.
pub(crate) struct SweepWith<K>(PhantomData<K>);

pub(crate) struct Sweeping;

impl PassKind for Sweeping {
    type Work<'a, T: Scalar> = Job<'a, T>;
}

impl<K: Kernel> Recipe<Sweeping> for SweepWith<K> {
    #[inline(always)]
    fn run<T: Scalar, L: Lanes<T, W>, const W: usize>(l: L, job: &mut Job<'_, T>) {
        let (model, kernel) = (job.shared.context.model, K::default());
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
        Measuring::run(
            l,
            &mut Measure { new: job.best, old, count, out: &mut job.part.extremes, spare },
        );
    }
}

impl<T: Scalar> Job<'_, T> {
    /// Starts each state's best value at a lower bound, and raises it to those of its short rows.
    #[inline(always)]
    fn short_rows<L: Lanes<T, W>, const W: usize>(&mut self, l: L, kernel: impl Kernel) {
        let Shared { drift, direction, .. } = *self.shared;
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
        let far = known && layout.short.len() > CACHED;
        let (all_panels, entries) = (&layout.panels[..], &layout.short);
        let (next, probability) = (&entries.next[..], &entries.probability[..entries.next.len()]);
        let states = (self.part.blocks.start * BLOCK..).step_by(BLOCK);
        for ((block, best), first_state) in
            blocks.windows(2).zip(self.best.as_chunks_mut::<BLOCK>().0).zip(states)
        {
            let panels = &all_panels[block[0].panel as usize..block[1].panel as usize];
            if far {
                prefetch_block(l, layout, first_state / BLOCK + AHEAD);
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
                        if W > 1
                            || !self.built_rows.as_ref().is_some_and(|built| built.covers(slot))
                        {
                            kernel.short(l, context, rows, expected, spare.lend());
                        }
                        if let Some(built) = &mut self.built_rows {
                            // The call takes a copy, so that `expected` can stay in a register.
                            l.set(copy, expected);
                            replace(&mut **built, state, slot, copy);
                            l.set(expected, copy);
                        }
                        l.set(value, window(rewards, at));
                        l.sub(value, shift);
                        direction.add(l, value, expected);
                        l.max(leader, value);
                        l.set(bound, value);
                    }
                    at += BLOCK;
                }
                l.set(best, leader);
            }
        }
    }

    #[inline(always)]
    fn long_rows<L: Lanes<T, W>, const W: usize>(&mut self, l: L, kernel: impl Kernel) {
        let Shared { drift, direction, .. } = *self.shared;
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
                if let Some(built) = self.built_rows.as_mut().filter(|built| built.covers(slot)) {
                    built.replace(first_state + usize::from(long.lane), slot, expected);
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
                    let row = LongRow { entries, long, slot };
                    kernel.long(l, context, row, expected, &mut self.part.gathered, spare.lend());
                }
                Single.set(bound, window(&layout.reward, slot));
                Single.sub(bound, shift);
                direction.add(Single, bound, expected);
                Single.max(leader, bound);
            }
        }
    }
}

/// Asks for a block's two panels with the best rewards, which are nearly always read.
#[inline(always)]
fn prefetch_block<T, const W: usize>(l: impl Lanes<T, W>, layout: &Layout<T>, block: usize) {
    let Some([Block { panel: first, .. }, Block { panel: end, .. }]) =
        layout.blocks.get(block..block + 2)
    else {
        return;
    };
    for panel in layout.panels[*first as usize..*end as usize].iter().take(2) {
        let entries = panel.start..panel.start + BLOCK * usize::from(panel.width);
        l.prefetch(&layout.short.next[entries.clone()]);
        l.prefetch(&layout.short.probability[entries]);
    }
}

/// Marked cold, so that the loop keeps its registers for the kernel.
#[cold]
#[inline(never)]
fn replace<T>(built: &mut dyn BuiltRows<T>, state: usize, slot: usize, maxima: &mut [T]) {
    built.replace(state, slot, maxima);
}

/// Out of line, so that these rare rows do not crowd the loop over long ones.
#[inline(never)]
fn packed_row<T: Scalar>(
    kernel: impl Kernel,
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
