//! One panel's part in a sweep: skipping its actions, or computing them side by side or alone.

use std::borrow::Borrow;

use super::direction::Direction;
use super::lanes::{Lanes, window, window_mut};
use super::rows::{Context, Kernel, LongRow, ShortRows};
use super::spare::{Spare, registers};
use crate::model::layout::{BLOCK, Layout, Panel, lanes_of};
use crate::scalar::Scalar;

/// Computes the pairs that the kernel does not, by building their rows.
pub(crate) trait BuiltRows<T> {
    /// What nature can make of the row in a slot.
    fn maximum(&mut self, slot: usize) -> T;
}

/// The columns that every panel reads. Equal lengths spare some checks of their bounds.
pub(super) struct Stored<'a, T> {
    rewards: &'a [T],
    radii: &'a [T],
    next: &'a [u32],
    probability: &'a [T],
}

impl<'a, T> Stored<'a, T> {
    #[inline(always)]
    pub(super) fn of(Layout { reward, radius, short, .. }: &'a Layout<T>) -> Self {
        Self {
            rewards: reward,
            radii: &radius[..reward.len()],
            next: &short.next,
            probability: &short.probability[..short.next.len()],
        }
    }
}

/// What all the panels of one sweep share.
pub(super) struct Panels<'a, T: Scalar, K, L, const W: usize> {
    pub(super) l: L,
    pub(super) kernel: K,
    pub(super) context: &'a Context<'a, T>,
    pub(super) columns: Stored<'a, T>,
    pub(super) direction: Direction,
    /// By panel, a bit for each lane whose row is built; empty if none is.
    pub(super) built: &'a [u8],
    /// How far an action's value may have risen since the last sweep, if that is known.
    pub(super) rise: Option<&'a [T; W]>,
    /// The greatest reward, which all values are kept less.
    pub(super) shift: &'a [T; W],
}

impl<T: Scalar, K: Kernel, L: Lanes<T, W>, const W: usize> Panels<'_, T, K, L, W> {
    /// Raises the leaders to the values of the `W` actions from a slot on. Each action's `bound`
    /// becomes its value or, if it cannot win, rises with the drift.
    #[inline(always)]
    pub(super) fn raise(
        &self,
        panel: &Panel,
        slot: usize,
        bound: &mut [T; W],
        leader: &mut [T; W],
        lone: &mut LoneRows<'_, T>,
        mut spare: Spare<'_, T>,
    ) {
        let (l, in_lanes) = (self.l, |bits: u8| u64::from(bits) >> (slot % BLOCK) & ((1 << W) - 1));
        let mut open = in_lanes(panel.live);
        if let Some(rise) = self.rise.filter(|_| W == BLOCK || open != 0) {
            l.add(bound, rise);
            open &= !l.bits(l.lt(bound, leader));
        }
        if open == 0 {
            return;
        }

        registers!(spare, W: expected, value);
        let built = in_lanes(self.built.get(slot / BLOCK).copied().unwrap_or(0));
        let alone = built | if K::READS_ROWS { in_lanes(panel.long) } else { 0 };
        if open & !alone != 0 {
            self.kernel.short(
                l,
                self.context,
                self.short_rows(panel, slot),
                expected,
                spare.lend(),
            );
        }
        if open & alone != 0 {
            lone.compute(
                l,
                self.kernel,
                slot,
                Chosen { lanes: open & alone, built },
                expected,
                spare,
            );
        }
        l.set(value, window(self.columns.rewards, slot));
        l.sub(value, self.shift);
        self.direction.add(l, value, expected);
        if self.rise.is_some() && alone != 0 {
            // Only the open lanes are sure to have been computed.
            l.set_where(l.lt(bound, leader), value, bound);
        }
        l.max(leader, value);
        l.set(bound, value);
    }

    #[inline(always)]
    fn short_rows<'r>(&'r self, panel: &'r Panel, slot: usize) -> ShortRows<'r, T> {
        ShortRows {
            entries: &self.context.model.layout.short,
            start: panel.start,
            lane: if W == BLOCK { 0 } else { slot % BLOCK },
            next: &self.columns.next[panel.start..],
            probability: &self.columns.probability[panel.start..],
            width: panel.width.into(),
            lengths: &panel.lengths,
            slot,
            radius: window::<_, W>(self.columns.radii, slot),
            consecutive: panel.consecutive,
        }
    }
}

/// What it takes to compute rows one at a time: those that are long, or must be built.
pub(super) struct LoneRows<'a, T: Scalar> {
    pub(super) context: &'a Context<'a, T>,
    pub(super) gathered: &'a mut [T],
    pub(super) built_rows: Option<&'a mut dyn BuiltRows<T>>,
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
