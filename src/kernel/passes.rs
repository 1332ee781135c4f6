//! The loop over states and their actions, which skips those that cannot win.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::Range;

use super::direction::Direction;
use super::dispatch::{PassKind, Recipe};
use super::forecast::{AHEAD, CACHED, Forecast};
use super::lanes::{Lanes, window, window_mut};
use super::rows::{Context, Kernel, LongRow, ShortRows};
use super::spare::{Spare, registers};
use super::vectors::{Extremes, Measure, Measuring};
use crate::model::layout::{BLOCK, Panel, lanes_of};
use crate::scalar::Scalar;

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
    /// By panel, a bit for each lane whose row is built; empty if none is.
    pub(crate) built: &'a [u8],
}

/// Computes the pairs that the kernel does not, by building their rows.
pub(crate) trait BuiltRows<T> {
    /// What nature can make of the row in a slot.
    fn maximum(&mut self, slot: usize) -> T;
}

/// One thread's share of the states, and its memory.
#[derive(Clone, Debug)]
pub(crate) struct Part<T> {
    pub(crate) blocks: Range<usize>,
    pub(crate) extremes: Extremes<T>,
    /// Room for the values at a long row's successors.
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
        let model = job.shared.context.model;
        job.back_up(l, K::default());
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
    /// Starts each state's best value at a lower bound, and raises it to those of its actions.
    #[inline(always)]
    fn back_up<K: Kernel, L: Lanes<T, W>, const W: usize>(&mut self, l: L, kernel: K) {
        let Shared { drift, direction, built, .. } = *self.shared;
        let constants = l.constants(self.shared.context.constants);
        let context = &Context { constants: constants.borrow(), ..self.shared.context.clone() };
        let (model, layout, known) = (context.model, &context.model.layout, drift.known);
        let mut spare = Spare::new(model.zero(), &mut self.part.pool);
        registers!(spare, W: rise, fall, shift, leader, expected, value);
        l.splat(rise, &drift.rise);
        l.splat(fall, &drift.fall);
        l.splat(shift, &model.summary().greatest_reward);

        let blocks = &layout.blocks[self.part.blocks.start..=self.part.blocks.end];
        let (first_slot, bounds) = (blocks[0].first as usize * BLOCK, &mut *self.bounds);
        let (all_panels, entries) = (&layout.panels[..], &layout.short);
        let (rewards, radii) = (&layout.reward[..], &layout.radius[..layout.reward.len()]);
        let (next, probability) = (&entries.next[..], &entries.probability[..entries.next.len()]);
        let far = known && entries.len() > CACHED;
        let mut lone = LoneRows {
            context: &self.shared.context,
            gathered: &mut self.part.gathered,
            built_rows: self.built_rows.as_mut().map(|built| &mut **built as _),
        };

        let states = (self.part.blocks.start * BLOCK..).step_by(BLOCK);
        let all_best = self.best.as_chunks_mut::<BLOCK>().0;
        for ((at, block), first_state) in blocks.windows(2).enumerate().zip(states) {
            if far
                && W > 1
                && let (Some(block), Some(best)) =
                    (blocks.get(at + AHEAD), all_best.get(at + AHEAD))
            {
                let forecast = Forecast {
                    block: *block,
                    best,
                    bounds: &bounds[block.first as usize * BLOCK - first_slot..],
                    rise,
                    fall,
                };
                forecast.prefetch(l, layout, spare.lend());
            }
            let best = &mut all_best[at];
            // First come the panels with a lane for each state, and then each that one state owns.
            let (mut run, mut owner) =
                (block[0].first as usize..block[0].first_owned as usize, None);
            loop {
                for lane in (0..BLOCK / W).map(|group| group * W) {
                    if let Some(owner) = owner {
                        l.splat(leader, &best[owner]);
                    } else {
                        l.set(leader, fall);
                        if known && (W > 1 || first_state + lane < model.state_count()) {
                            l.add(leader, window(best, lane));
                        }
                    }
                    let in_lanes = |bits: u8| u64::from(bits) >> lane & ((1 << W) - 1);
                    for (panel, index) in all_panels[run.clone()].iter().zip(run.clone()) {
                        let (slot, mut open) = (index * BLOCK + lane, in_lanes(panel.live));
                        if W < BLOCK && open == 0 {
                            break;
                        }
                        let bound = window_mut(bounds, slot - first_slot);
                        if known {
                            l.add(bound, rise);
                            open &= !l.bits(l.lt(bound, leader));
                            if open == 0 {
                                continue;
                            }
                        }
                        let built = in_lanes(built.get(index).copied().unwrap_or(0));
                        let alone = built | if K::READS_ROWS { in_lanes(panel.long) } else { 0 };
                        if open & !alone != 0 {
                            let Panel { start, consecutive, ref lengths, .. } = *panel;
                            let (next, probability, width) =
                                (&next[start..], &probability[start..], panel.width.into());
                            let radius = window::<_, W>(radii, slot);
                            let rows = ShortRows {
                                entries,
                                start,
                                lane,
                                next,
                                probability,
                                width,
                                lengths,
                                slot,
                                radius,
                                consecutive,
                            };
                            kernel.short(l, context, rows, expected, spare.lend());
                        }
                        if open & alone != 0 {
                            lone.compute(
                                l,
                                kernel,
                                slot,
                                Chosen { lanes: open & alone, built },
                                expected,
                                spare.lend(),
                            );
                        }
                        l.set(value, window(rewards, slot));
                        l.sub(value, shift);
                        direction.add(l, value, expected);
                        if known && alone != 0 {
                            l.set_where(l.lt(bound, leader), value, bound);
                        }
                        l.max(leader, value);
                        l.set(bound, value);
                    }
                    match owner {
                        Some(owner) => l.greatest(&mut best[owner], leader),
                        None => l.set(window_mut(best, lane), leader),
                    }
                }
                if run.end == block[1].first as usize {
                    break;
                }
                (owner, run) = (Some(usize::from(all_panels[run.end].owner)), run.end..run.end + 1);
            }
        }
    }
}

/// What it takes to compute rows one at a time: those that are long, or must be built.
struct LoneRows<'a, T: Scalar> {
    context: &'a Context<'a, T>,
    gathered: &'a mut [T],
    built_rows: Option<&'a mut dyn BuiltRows<T>>,
}

/// Bits for the lanes that are to be computed, and for those whose rows are built.
#[derive(Clone, Copy)]
struct Chosen {
    lanes: u64,
    built: u64,
}

impl<T: Scalar> LoneRows<'_, T> {
    /// Replaces some lanes of `expected`, whose first is in `slot`. It works out of line and on a
    /// copy, so that the loop over panels keeps its registers.
    #[inline(always)]
    fn compute<K: Kernel, L: Lanes<T, W>, const W: usize>(
        &mut self,
        l: L,
        kernel: K,
        slot: usize,
        Chosen { lanes, built }: Chosen,
        expected: &mut [T; W],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: copy);
        l.set(copy, expected);
        let maxima = &mut *copy;
        l.apart(
            #[inline(always)]
            move || {
                let constants = l.constants(self.context.constants);
                let context = &Context { constants: constants.borrow(), ..self.context.clone() };
                for lane in lanes_of(lanes) {
                    let out = window_mut::<_, 1>(maxima, lane);
                    match self.built_rows.as_mut().filter(|_| built >> lane & 1 == 1) {
                        Some(rows) => out[0] = rows.maximum(slot + lane),
                        None => kernel.long(
                            l,
                            context,
                            LongRow::new(context.model, slot + lane),
                            out,
                            self.gathered,
                            spare.lend(),
                        ),
                    }
                }
            },
        );
        l.set(expected, copy);
    }
}
