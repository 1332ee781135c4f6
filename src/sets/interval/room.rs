//! How much room a box has above each level of value.

use crate::kernel::{Lanes, Ranks, ShortRows, Spare, registers, window};
use crate::model::Entries;
use crate::model::layout::BLOCK;
use crate::scalar::Scalar;

/// The boxes of the rows in some lanes.
pub(super) struct Boxes<'a, T, L, const W: usize, const BOUNDED: bool> {
    pub(super) l: L,
    pub(super) entries: &'a Entries<T>,
    pub(super) radius: &'a [T; W],
    pub(super) zero: &'a [T; W],
}

impl<T: Scalar, L: Lanes<T, W>, const W: usize, const BOUNDED: bool> Boxes<'_, T, L, W, BOUNDED> {
    /// The extra room of the entries at a position, whose probabilities are `p`.
    #[inline(always)]
    pub(super) fn extra(&self, p: &[T; W], at: usize, to: &mut [T; W]) {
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
    pub(super) fn lower(&self, p: &[T; W], at: usize, extra: &[T; W], to: &mut [T; W]) {
        if BOUNDED {
            self.l.set(to, window(&self.entries.lower, at));
        } else {
            self.l.set(to, p);
            self.l.sub(to, extra);
        }
    }

    /// Sets the `extras` of short rows. It adds their lower bounds times the `values` to `out`, and
    /// their share of the free mass to `free`.
    #[inline(always)]
    pub(super) fn start_short(
        &self,
        rows: &ShortRows<'_, T>,
        values: &[[T; W]],
        extras: &mut [[T; W]],
        [out, free, term]: [&mut [T; W]; 3],
    ) {
        for (index, p) in rows.column(rows.probability).iter().enumerate() {
            let (p, at) = (window(p, rows.lane), rows.start + index * BLOCK + rows.lane);
            self.extra(p, at, &mut extras[index]);
            self.free(at, &extras[index], free);
            self.lower(p, at, &extras[index], term);
            self.l.mul(term, &values[index]);
            self.l.add(out, term);
        }
    }

    /// Adds their share of the free mass, which with bounds lacks a leading 1.
    #[inline(always)]
    pub(super) fn free(&self, at: usize, extra: &[T; W], sum: &mut [T; W]) {
        if BOUNDED {
            self.l.sub(sum, window(&self.entries.lower, at))
        } else {
            self.l.add(sum, extra)
        }
    }
}

/// Finds in each lane the first rank whose level has room for the free mass, or else the last.
/// `add_extra` adds the extra room of the states that reach a level.
#[inline(always)]
pub(super) fn first_with_room<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    order: &Ranks<T>,
    radius: &[T; W],
    free: &[T; W],
    mut spare: Spare<'_, T>,
    mut add_extra: impl FnMut(&[T; W], &mut [T; W], Spare<'_, T>),
) -> [u32; W] {
    registers!(spare, W: level, room);
    let mut ranks = [0; W];
    for bit in (0..order.level.len().trailing_zeros()).rev() {
        let probes = ranks.map(|rank| rank + (1 << bit) - 1);
        l.gather(level, &order.level, &probes);
        l.gather(room, &order.count, &probes);
        l.mul(room, radius);
        add_extra(level, room, spare.lend());
        let too_small = l.bits(l.lt(room, free)) as u32;
        ranks = std::array::from_fn(|lane| ranks[lane] + ((too_small >> lane & 1) << bit));
    }
    ranks
}

/// Sets the level of some ranks, and adds to `out` the radius times all that exceeds it.
#[inline(always)]
pub(super) fn add_tabulated<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    order: &Ranks<T>,
    ranks: &[u32; W],
    radius: &[T; W],
    [level, out]: [&mut [T; W]; 2],
    mut spare: Spare<'_, T>,
) {
    registers!(spare, W: excess, unit);
    l.gather(level, &order.level, ranks);
    l.gather(excess, &order.excess, ranks);
    l.mul(excess, radius);
    l.splat(unit, &order.unit);
    l.mul(excess, unit);
    l.add(out, excess);
}

/// Adds the extra room of the entries of short rows that reach a level.
#[inline(always)]
pub(super) fn add_reaching<T: Scalar, L: Lanes<T, W>, const W: usize>(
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
