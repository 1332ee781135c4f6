//! The greatest expected value over a box, without building the row.
//!
//! Every state has room for the radius h above its lower bound, and a listed one for some extra
//! room d_j, which may be negative. The threshold t is the value at which the room, counted from
//! the top state down, holds the free mass B that the lower bounds leave. The maximum is then
//! Σ lower_j w_j + B t + Σ (h + d_j) max(w_j - t, 0), over all states; the part in h is tabulated.

use crate::kernel::{
    Context, Kernel, Lanes, LongRow, Ranks, ShortRows, Single, Spare, registers, strand_sums, walk,
    window,
};
use crate::model::Entries;
use crate::model::layout::{BLOCK, SHORT};
use crate::scalar::Scalar;

/// Boxes of the radius round the centre or, with `BOUNDED`, the model's own bounds.
#[derive(Clone, Copy, Default)]
pub(super) struct Interval<const BOUNDED: bool>;

/// The boxes of the rows in some lanes.
struct Boxes<'a, T, L, const W: usize, const BOUNDED: bool> {
    l: L,
    entries: &'a Entries<T>,
    radius: &'a [T; W],
    zero: &'a [T; W],
}

impl<T: Scalar, L: Lanes<T, W>, const W: usize, const BOUNDED: bool> Boxes<'_, T, L, W, BOUNDED> {
    /// The extra room of the entries at a position, whose probabilities are `p`.
    #[inline(always)]
    fn extra(&self, p: &[T; W], at: usize, to: &mut [T; W]) {
        let l = self.l;
        if BOUNDED {
            l.set(to, window(&self.entries.upper, at));
            l.set_where(l.lt(to, self.zero), to, self.radius);
            l.sub(to, window(&self.entries.lower, at));
            l.sub(to, self.radius);
        } else {
            l.set(to, p);
            l.min(to, self.radius);
        }
    }

    /// Their lower bounds, given their extra room.
    #[inline(always)]
    fn lower(&self, p: &[T; W], at: usize, extra: &[T; W], to: &mut [T; W]) {
        if BOUNDED {
            self.l.set(to, window(&self.entries.lower, at));
        } else {
            self.l.set(to, p);
            self.l.sub(to, extra);
        }
    }

    /// Adds their share of the free mass, which with bounds lacks a leading 1.
    #[inline(always)]
    fn free(&self, at: usize, extra: &[T; W], sum: &mut [T; W]) {
        if BOUNDED {
            self.l.sub(sum, window(&self.entries.lower, at))
        } else {
            self.l.add(sum, extra)
        }
    }
}

/// Finds each lane's threshold by halving the ranks, and adds the tabulated part to `out`.
/// `add_extra` adds the extra room of the states that reach a level.
#[inline(always)]
fn search_ranks<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    order: &Ranks<T>,
    radius: &[T; W],
    free: &[T; W],
    [threshold, out]: [&mut [T; W]; 2],
    mut spare: Spare<'_, T>,
    mut add_extra: impl FnMut(&[T; W], &mut [T; W], Spare<'_, T>),
) {
    registers!(spare, W: room, unit);
    let mut ranks = [0; W];
    for bit in (0..order.level.len().trailing_zeros()).rev() {
        let probes = ranks.map(|rank| rank + (1 << bit) - 1);
        l.gather(threshold, &order.level, &probes);
        l.gather(room, &order.count, &probes);
        l.mul(room, radius);
        add_extra(threshold, room, spare.lend());
        let too_small = l.bits(l.lt(room, free)) as u32;
        ranks = std::array::from_fn(|lane| ranks[lane] + ((too_small >> lane & 1) << bit));
    }
    l.gather(threshold, &order.level, &ranks);
    l.gather(room, &order.excess, &ranks);
    l.mul(room, radius);
    l.splat(unit, &order.unit);
    l.mul(room, unit);
    l.add(out, room);
}

/// Adds the extra room of the entries of short rows that reach a level.
#[inline(always)]
fn add_reaching<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    values: &[[T; W]],
    extras: &[[T; W]],
    level: &[T; W],
    room: &mut [T; W],
) {
    for (value, extra) in values.iter().zip(extras) {
        l.add_where(l.le(level, value), room, extra);
    }
}

impl<const BOUNDED: bool> Interval<BOUNDED> {
    #[inline(always)]
    fn side_by_side<T: Scalar, L: Lanes<T, W>, const W: usize, const MOST: usize>(
        l: L,
        context: &Context<'_, T>,
        rows: ShortRows<'_, T>,
        out: &mut [T; W],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: radius, free, threshold, term);
        let (zero, one) = (window(&context.constants.zero, 0), window(&context.constants.one, 0));
        l.set(radius, window(rows.radius, 0));
        l.min(radius, one);
        let boxes = Boxes::<T, L, W, BOUNDED> { l, entries: rows.entries, radius, zero };
        let (mut values, mut extras) = (spare.take::<W, MOST>(), spare.take::<W, MOST>());
        let (values, extras) = (&mut values[..rows.width], &mut extras[..rows.width]);
        rows.gather(l, context.values, values);

        l.set(out, zero);
        l.set(free, if BOUNDED { one } else { zero });
        for (index, p) in rows.column(rows.probability).iter().enumerate() {
            let (p, at) = (window(p, rows.lane), rows.start + index * BLOCK + rows.lane);
            boxes.extra(p, at, &mut extras[index]);
            boxes.free(at, &extras[index], free);
            boxes.lower(p, at, &extras[index], term);
            l.mul(term, &values[index]);
            l.add(out, term);
        }
        if context.ranks.level.is_empty() {
            // Only listed states have room, so the threshold is the highest of their values that
            // holds the free mass, or else the lowest that has any room.
            registers!(spare, W: room);
            l.set(threshold, zero);
            for (value, extra) in values.iter().zip(&*extras) {
                l.min_where(l.lt(zero, extra), threshold, value);
            }
            for candidate in &*values {
                l.set(room, zero);
                add_reaching(l, values, extras, candidate, room);
                l.set(term, threshold);
                l.max(term, candidate);
                l.set_where(l.le(free, room), threshold, term);
            }
            l.set_where(l.le(free, zero), threshold, zero);
        } else {
            search_ranks(
                l,
                context.ranks,
                radius,
                free,
                [threshold, out],
                spare,
                #[inline(always)]
                |level, room, _| add_reaching(l, values, extras, level, room),
            );
        }
        for (value, extra) in values.iter_mut().zip(&*extras) {
            l.sub(value, threshold);
            l.max(value, zero);
            l.mul(value, extra);
            l.add(out, value);
        }
        l.mul(threshold, free);
        l.add(out, threshold);
    }
}

impl<const BOUNDED: bool> Kernel for Interval<BOUNDED> {
    #[inline(always)]
    fn short<T: Scalar, L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        rows: ShortRows<'_, T>,
        out: &mut [T; W],
        spare: Spare<'_, T>,
    ) {
        match rows.width {
            0..=4 if const { W > 1 } => {
                Self::side_by_side::<T, L, W, 4>(l, context, rows, out, spare)
            }
            8 if const { W > 1 } => Self::side_by_side::<T, L, W, 8>(
                l,
                context,
                ShortRows { width: 8, ..rows },
                out,
                spare,
            ),
            _ => Self::side_by_side::<T, L, W, SHORT>(l, context, rows, out, spare),
        }
    }

    #[inline(always)]
    fn long<T: Scalar, L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        row: LongRow<'_, T>,
        out: &mut [T; 1],
        gathered: &mut [T],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: radii, extra, term, levels);
        registers!(spare, 1: radius, free, threshold, part);
        let (constants, entries, start) = (context.constants, row.entries, row.long.start);
        let (zero, one) = (window(&constants.zero, 0), window(&constants.one, 0));
        Single.set(radius, window(&context.model.layout.radius, row.slot));
        Single.min(radius, one);
        l.splat(radii, &radius[0]);
        let boxes = Boxes::<T, L, W, BOUNDED> { l, entries, radius: radii, zero };
        let values = match row.is_dense() {
            true => context.values,
            false => row.gather(l, context.values, gathered),
        };
        let columns = row.beside(values);

        strand_sums(
            l,
            columns,
            zero,
            [out, free],
            spare.lend(),
            #[inline(always)]
            |[sum, freed], p, value, at| {
                if !BOUNDED {
                    boxes.extra(p, start + at, extra);
                }
                boxes.free(start + at, extra, freed);
                boxes.lower(p, start + at, extra, term);
                l.mul(term, value);
                l.add(sum, term);
            },
        );
        if BOUNDED {
            Single.add(free, one);
        }

        if row.is_dense() {
            let (order, single) = (
                &context.ranks.states,
                Boxes::<T, _, 1, BOUNDED> {
                    l: Single,
                    entries,
                    radius,
                    zero: window(&constants.zero, 0),
                },
            );
            let weigh = |state: usize, room: &mut [T; 1]| {
                single.extra(window(row.probabilities, state), start + state, room);
                Single.add(room, radius);
            };
            let placed =
                walk::<T, false>(order, free, part, window(&constants.zero, 0), spare, weigh);
            Single.add(out, part);
            if placed {
                return;
            }
            // Rounding has left some mass with no room.
            Single.splat(threshold, &order[order.len() - 1].value);
        } else {
            search_ranks(
                Single,
                context.ranks,
                radius,
                free,
                [threshold, out],
                spare.lend(),
                #[inline(always)]
                |level, room, spare| {
                    l.splat(levels, &level[0]);
                    strand_sums(
                        l,
                        columns,
                        zero,
                        [part],
                        spare,
                        #[inline(always)]
                        |[sum], p, value, at| {
                            boxes.extra(p, start + at, extra);
                            l.add_where(l.le(levels, value), sum, extra);
                        },
                    );
                    Single.add(room, part);
                },
            );
            l.splat(levels, &threshold[0]);
            strand_sums(
                l,
                columns,
                zero,
                [part],
                spare,
                #[inline(always)]
                |[sum], p, value, at| {
                    boxes.extra(p, start + at, extra);
                    l.set(term, value);
                    l.sub(term, levels);
                    l.max(term, zero);
                    l.mul(term, extra);
                    l.add(sum, term);
                },
            );
            Single.add(out, part);
        }
        Single.mul(threshold, free);
        Single.add(out, threshold);
    }
}
