//! The greatest expected value over a Kullback-Leibler ball, without building the row.

use super::search::{Found, Level, Moments, least_fall, movable};
use crate::kernel::{
    Columns, Context, Kernel, Lanes, LongRow, ShortRows, Single, Spare, each_lanes, registers,
    strand_sums, window,
};
use crate::model::layout::SHORT;
use crate::scalar::Scalar;

#[derive(Clone, Copy, Default)]
pub(super) struct Kl;

/// Turns a value into its fall y, which is at most 1 in the support.
#[inline(always)]
fn as_fall<T: Scalar, L: Lanes<T, W>, const W: usize>(l: L, value: &mut [T; W], lowest: &[T; W]) {
    l.max(value, lowest);
    l.div(value, lowest);
}

/// Adds one entry's terms to the sums of p y and p y².
#[inline(always)]
fn add_moments<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    [mean, square]: &mut [[T; W]; 2],
    p: &[T; W],
    fall: &[T; W],
    term: &mut [T; W],
) {
    l.set(term, p);
    l.mul(term, fall);
    l.add(mean, term);
    l.mul(term, fall);
    l.add(square, term);
}

impl Kernel for Kl {
    #[inline(always)]
    fn short<T: Scalar, L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        rows: ShortRows<'_, T>,
        out: &mut [T; W],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: top, lowest, divisor, radius, term, nu, divergence, slope);
        let (constants, zero) = (context.constants, window(&context.constants.zero, 0));
        let (mut falls, mut moments, mut sums) =
            (spare.take::<W, SHORT>(), spare.take::<W, 2>(), spare.take::<W, 3>());
        let (falls, probabilities) = (&mut falls[..rows.width], rows.column(rows.probability));
        rows.outlook(l, context, falls, top, spare.lend());
        l.set(lowest, zero);
        for (p, value) in probabilities.iter().zip(&*falls) {
            l.min_where(l.lt(zero, window(p, rows.lane)), lowest, value);
        }
        l.set(divisor, lowest);
        l.set(term, zero);
        l.sub(term, window(&constants.one, 0));
        l.set_where(l.le(zero, lowest), divisor, term);
        moments.iter_mut().for_each(
            #[inline(always)]
            |sum| l.set(sum, zero),
        );
        for (p, value) in probabilities.iter().zip(&mut *falls) {
            as_fall(l, value, divisor);
            add_moments(l, &mut moments, window(p, rows.lane), value, term);
        }

        let [mean, square] = &*moments;
        l.set(out, mean);
        l.set(radius, window(rows.radius, 0));
        let moves = movable(l, constants, lowest, radius, spare.lend());
        if l.bits(moves) != 0 {
            let mut found = Found { nu, sums: &mut sums, divergence, slope };
            found.search(
                l,
                constants,
                radius,
                Moments { mean, square },
                l.bits(moves),
                spare,
                #[inline(always)]
                |level, sums, mut spare| {
                    for (p, fall) in probabilities.iter().zip(&*falls) {
                        level.add(l, constants, sums, window(p, rows.lane), fall, spare.lend());
                    }
                },
            );
            least_fall(l, constants, &mut found, radius, term);
            l.set_where(moves, out, term);
        }
        l.mul(out, lowest);
        l.add(out, top);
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
        registers!(spare, W: lows, term);
        registers!(spare, 1: top, lowest, radius, mean, square);
        let (constants, zero) = (context.constants, window(&context.constants.zero, 0));
        let falls = row.outlook(l, context, gathered, top, spare.lend());
        l.set(lows, zero);
        each_lanes(
            l,
            row.beside(falls),
            zero,
            spare.lend(),
            #[inline(always)]
            |p, value| l.min_where(l.lt(zero, p), lows, value),
        );
        l.least(&mut lowest[0], lows);
        if lowest[0] == zero[0] {
            return Single.set(out, top);
        }
        l.splat(lows, &lowest[0]);
        falls.as_chunks_mut().0.iter_mut().for_each(
            #[inline(always)]
            |value| as_fall(l, value, lows),
        );
        let columns = row.beside(falls);
        strand_sums(
            l,
            columns,
            zero,
            [mean, square],
            spare.lend(),
            #[inline(always)]
            |sums, p, fall, _| add_moments(l, sums, p, fall, term),
        );

        Single.set(out, mean);
        Single.splat(radius, &context.model.layout.radius[row.slot]);
        if movable(Single, constants, lowest, radius, spare.lend()) {
            Self::search_long(l, context, columns, radius, Moments { mean, square }, out, spare);
        }
        Single.mul(out, lowest);
        Single.add(out, top);
    }
}

impl Kl {
    /// Sets the least mean fall of one long row. Its search takes one lane, and its sums all of them.
    #[inline(always)]
    fn search_long<T: Scalar, L: Lanes<T, W>, const W: usize>(
        l: L,
        context: &Context<'_, T>,
        columns: Columns<'_, T>,
        radius: &[T; 1],
        moments: Moments<'_, T, 1>,
        out: &mut [T; 1],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, 1: nu, divergence, slope);
        let (constants, mut sums) = (context.constants, spare.take::<1, 3>());
        let mut found = Found { nu, sums: &mut sums, divergence, slope };
        found.search(
            Single,
            constants,
            radius,
            moments,
            1,
            spare,
            #[inline(always)]
            |level, sums, mut spare| {
                registers!(spare, W: nu, scale);
                l.splat(nu, &level.nu[0]);
                l.splat(scale, &level.scale[0]);
                let (level, mut for_terms) = (Level { nu, scale }, spare.split());
                strand_sums(
                    l,
                    columns,
                    window(&constants.zero, 0),
                    sums.each_mut(),
                    spare,
                    #[inline(always)]
                    |sums, p, fall, _| {
                        level.add(l, constants, sums, p, fall, for_terms.lend());
                    },
                );
            },
        );
        least_fall(Single, constants, &mut found, radius, out);
    }
}
