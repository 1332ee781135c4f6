//! The loop over states and their actions, which skips those that cannot win.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::Range;

use super::direction::Direction;
use super::dispatch::{PassKind, Recipe};
use super::forecast::{AHEAD, CACHED, Forecast};
use super::lanes::{Lanes, window, window_mut};
use super::panels::{BuiltRows, LoneRows, Panels, Stored};
use super::rows::{Context, Kernel};
use super::spare::{Spare, registers};
use super::vectors::{Extremes, Measure, Measuring};
use crate::model::layout::BLOCK;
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
        registers!(spare, W: rise, fall, shift, leader);
        l.splat(rise, &drift.rise);
        l.splat(fall, &drift.fall);
        l.splat(shift, &model.summary().greatest_reward);

        let blocks = &layout.blocks[self.part.blocks.start..=self.part.blocks.end];
        let (all_best, bounds) = (self.best.as_chunks_mut::<BLOCK>().0, &mut *self.bounds);
        let (first_slot, far) =
            (blocks[0].first as usize * BLOCK, W > 1 && known && layout.short.len() > CACHED);
        let panels = Panels {
            l,
            kernel,
            context,
            columns: Stored::of(layout),
            direction,
            built,
            rise: known.then_some(&*rise),
            shift,
        };
        let built_rows = self.built_rows.as_mut().map(|built| &mut **built as _);
        let mut lone = LoneRows {
            context: &self.shared.context,
            gathered: &mut self.part.gathered,
            built_rows,
        };

        for (at, block) in blocks.windows(2).enumerate() {
            if far
                && let Some((&block, best)) = blocks.get(at + AHEAD).zip(all_best.get(at + AHEAD))
            {
                let bounds = &bounds[block.first as usize * BLOCK - first_slot..];
                Forecast { block, best, bounds, rise, fall }.prefetch(l, layout, spare.lend());
            }
            let (best, first_state) = (&mut all_best[at], (self.part.blocks.start + at) * BLOCK);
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
                    for (panel, index) in layout.panels[run.clone()].iter().zip(run.clone()) {
                        let slot = index * BLOCK + lane;
                        panels.raise(
                            panel,
                            slot,
                            window_mut(bounds, slot - first_slot),
                            leader,
                            &mut lone,
                            spare.lend(),
                        );
                    }
                    match owner {
                        Some(owner) => l.greatest(&mut best[owner], leader),
                        None => l.set(window_mut(best, lane), leader),
                    }
                }
                if run.end == block[1].first as usize {
                    break;
                }
                (owner, run) =
                    (Some(usize::from(layout.panels[run.end].owner)), run.end..run.end + 1);
            }
        }
    }
}
