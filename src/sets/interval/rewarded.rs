//! Short rows of boxes that have transition rewards.
//!
//! A listed state is then worth w_j to its row, and v_j in the table, so its room of h moves from
//! one to the other. The threshold may be a w_j between two levels of the table.

use super::room::{Boxes, add_reaching, add_tabulated, first_with_room};
use crate::kernel::{Context, Lanes, ShortRows, Spare, registers, window};
use crate::model::layout::SHORT;
use crate::scalar::Scalar;

/// The entries of the rows in some lanes.
struct Listed<'a, T, const W: usize> {
    /// v_j and w_j.
    tabulated: &'a [[T; W]],
    values: &'a [[T; W]],
    extras: &'a [[T; W]],
    radius: &'a [T; W],
    zero: &'a [T; W],
}

impl<T: Scalar, const W: usize> Listed<'_, T, W> {
    /// Adds what the table lacks of the room at a level.
    #[inline(always)]
    fn add_room(
        &self,
        l: impl Lanes<T, W>,
        level: &[T; W],
        room: &mut [T; W],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: gained, lost);
        add_reaching(l, self.values, self.extras, level, room);
        for (value, tabulated) in self.values.iter().zip(self.tabulated) {
            // The difference is exact, so padding adds nothing.
            l.set(gained, self.zero);
            l.set(lost, self.zero);
            l.set_where(l.le(level, value), gained, self.radius);
            l.set_where(l.le(level, tabulated), lost, self.radius);
            l.sub(gained, lost);
            l.add(room, gained);
        }
    }

    /// Adds what the table lacks of the room above a threshold, times what it exceeds that by.
    #[inline(always)]
    fn add_excess(
        &self,
        l: impl Lanes<T, W>,
        threshold: &[T; W],
        out: &mut [T; W],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: above, moved);
        for ((value, tabulated), extra) in self.values.iter().zip(self.tabulated).zip(self.extras) {
            l.set(above, value);
            l.max(above, threshold);
            l.set(moved, tabulated);
            l.max(moved, threshold);
            l.sub(moved, above);
            l.mul(moved, self.radius);
            l.sub(above, threshold);
            l.mul(above, extra);
            l.sub(above, moved);
            l.add(out, above);
        }
    }
}

#[inline(always)]
pub(super) fn side_by_side<T: Scalar, L: Lanes<T, W>, const W: usize, const BOUNDED: bool>(
    l: L,
    context: &Context<'_, T>,
    rows: ShortRows<'_, T>,
    out: &mut [T; W],
    mut spare: Spare<'_, T>,
) {
    registers!(spare, W: radius, free, threshold, ceiling, tabulated_room, room, term);
    let (zero, one, order) =
        (window(&context.constants.zero, 0), window(&context.constants.one, 0), context.ranks);
    l.set(radius, window(rows.radius, 0));
    l.min(radius, one);
    let (mut tabulated, mut values, mut extras) =
        (spare.take::<W, SHORT>(), spare.take::<W, SHORT>(), spare.take::<W, SHORT>());
    let [tabulated, values, extras] =
        [&mut tabulated, &mut values, &mut extras].map(|all| &mut all[..rows.width]);
    rows.gather(l, context.values, tabulated);
    values.iter_mut().zip(&*tabulated).for_each(
        #[inline(always)]
        |(value, plain)| l.set(value, plain),
    );
    rows.add_rewards(l, context, values, term);
    l.set(out, zero);
    l.set(free, if BOUNDED { one } else { zero });
    Boxes::<T, L, W, BOUNDED> { l, entries: rows.entries, radius, zero }.start_short(
        &rows,
        values,
        extras,
        [out, free, term],
    );
    let listed = Listed { tabulated, values, extras, radius, zero };

    // The threshold is at least the lowest value that has room. Up to the ceiling, the table has one amount of room.
    l.set(threshold, zero);
    l.set(ceiling, zero);
    for (value, extra) in listed.values.iter().zip(listed.extras) {
        l.set(room, extra);
        l.add(room, radius);
        l.min_where(l.lt(zero, room), threshold, value);
        l.max(ceiling, value);
    }
    l.set(tabulated_room, zero);
    if !order.level.is_empty() {
        let ranks = first_with_room(
            l,
            order,
            radius,
            free,
            spare.lend(),
            #[inline(always)]
            |level, room, spare| listed.add_room(l, level, room, spare),
        );
        l.gather(term, &order.level, &ranks);
        l.gather(room, &order.count, &ranks);
        l.mul(room, radius);
        listed.add_room(l, term, room, spare.lend());
        let (has_room, lacks_room) = (l.le(free, room), l.lt(room, free));
        l.min(threshold, term);
        l.set_where(has_room, threshold, term);

        // The ceiling is the last level that lacks room, unless even the top has it.
        let enough = l.bits(has_room) as u32;
        let lacking: [u32; W] =
            std::array::from_fn(|lane| ranks[lane].saturating_sub(enough >> lane & 1));
        l.set(room, zero);
        add_tabulated(l, order, &lacking, radius, [term, room], spare.lend());
        l.add(out, room);
        l.gather(room, &order.count, &lacking);
        l.mul(room, radius);
        for is_lacking in [l.lt(threshold, term), lacks_room] {
            l.set_where(is_lacking, ceiling, term);
            l.set_where(is_lacking, tabulated_room, room);
        }
    }

    for value in listed.values {
        l.set(term, value);
        l.min(term, ceiling);
        l.max(term, threshold);
        l.set(room, tabulated_room);
        listed.add_room(l, term, room, spare.lend());
        l.set_where(l.le(free, room), threshold, term);
    }
    l.set_where(l.le(free, zero), threshold, ceiling);
    l.sub(ceiling, threshold);
    l.mul(ceiling, tabulated_room);
    l.add(out, ceiling);
    listed.add_excess(l, threshold, out, spare);
    l.mul(threshold, free);
    l.add(out, threshold);
}
