//! The greatest expected value over a box, without building the row.
//!
//! Every state has room for the radius h above its lower bound, and a listed one for some extra
//! room d_j, which may be negative. The threshold t is the value at which the room, counted from
//! the top state down, holds the free mass B that the lower bounds leave. The maximum is then
//! Σ lower_j w_j + B t + Σ (h + d_j) max(w_j - t, 0), over all states; the part in h is tabulated.

use super::rewarded;
use super::room::{Boxes, add_reaching, add_tabulated, first_with_room};
use crate::kernel::{
    Context, Kernel, Lanes, LongRow, ShortRows, Single, Spare, registers, strand_sums, walk, window,
};

use crate::model::layout::SHORT;
use crate::scalar::Scalar;

/// Boxes of the radius round the centre or, with `BOUNDED`, the model's own bounds.
#[derive(Clone, Copy, Default)]
pub(super) struct Interval<const BOUNDED: bool>;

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
        boxes.start_short(&rows, values, extras, [out, free, term]);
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
            let ranks = first_with_room(
                l,
                context.ranks,
                radius,
                free,
                spare.lend(),
                #[inline(always)]
                |level, room, _| add_reaching(l, values, extras, level, room),
            );
            add_tabulated(l, context.ranks, &ranks, radius, [threshold, out], spare);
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
            _ if context.rewards.is_some() => {
                rewarded::side_by_side::<T, L, W, BOUNDED>(l, context, rows, out, spare);
            }
            0..=4 if const { L::UNROLLS } => {
                Self::side_by_side::<T, L, W, 4>(l, context, rows, out, spare)
            }
            8 if const { L::UNROLLS } => Self::side_by_side::<T, L, W, 8>(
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
            let ranks = first_with_room(
                Single,
                context.ranks,
                radius,
                free,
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
            add_tabulated(Single, context.ranks, &ranks, radius, [threshold, out], spare.lend());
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
