//! The greatest expected value over an L1 ball, without building the row.
//!
//! The values w are at most 0, which the top state has. The threshold t is the value at which the
//! row's mass, counted from the lowest state up, reaches the budget α, or 0 if it never does. The
//! maximum is then Σ p_j max(w_j, t) - α t.

use std::borrow::Borrow;

use super::aim::Aim;
use crate::kernel::{
    Columns, Constants, Context, Kernel, Lanes, LongRow, Reach, STRIDE, ShortRows, Single, Spare,
    registers, strand_sums, tied_from, tied_until, walk, window,
};
use crate::model::layout::SHORT;
use crate::model::{Kept, Packed};
use crate::scalar::{Arithmetic, Scalar};

/// The lowest rank at which a dense row guesses its threshold.
pub(super) const LEAST_GUESS: usize = 24;

/// Dense rows of more entries than this in all outgrow the caches, even if most are skipped.
const CACHED_DENSE: usize = 1 << 23;

/// With `OWN_TOP`, each row first centres the values on the best state that it can reach. That
/// makes the same problem of a ball within the support, and of one with transition rewards.
#[derive(Clone, Copy, Default)]
pub(super) struct L1<const OWN_TOP: bool>;

impl<const OWN_TOP: bool> Kernel for L1<OWN_TOP> {
    #[inline(always)]
    fn short<T: Scalar, L: Lanes<T, W>, const W: usize>(
        self,
        l: L,
        context: &Context<'_, T>,
        rows: ShortRows<'_, T>,
        out: &mut [T; W],
        spare: Spare<'_, T>,
    ) {
        // A constant width lets the compiler unroll the loops and keep the values in registers.
        macro_rules! unrolled {
            ($($width:literal),*) => {
                match rows.width {
                    $($width if const { L::UNROLLS } => {
                        let rows = ShortRows { width: $width, ..rows };
                        Self::side_by_side::<T, L, W, $width>(l, context, rows, out, spare);
                    })*
                    _ => Self::side_by_side::<T, L, W, SHORT>(l, context, rows, out, spare),
                }
            };
        }
        unrolled!(1, 2, 3, 4, 8);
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
        registers!(spare, 1: budget);
        let whole_simplex =
            read_budget(Single, context, window(&context.model.layout.radius, row.slot), budget);
        if whole_simplex && !OWN_TOP {
            out[0].clone_from(context.model.zero());
        } else if row.is_dense() && !(OWN_TOP && row.is_rewarded(context)) {
            let is_far = context.model.summary().dense.entries > CACHED_DENSE;
            macro_rules! from_packed {
                ($($kind:ident: $narrow:ty),*) => {$(
                    if const { Packed::suits::<T, $narrow>() }
                        && let Some(Packed::$kind(all)) = &context.model.layout.packed
                    {
                        let (probabilities, values) = (&all[row.long.start..], context.values);
                        let columns = Columns { probabilities, values, len: row.len, is_far };
                        return Self::dense(l, context, columns, budget, out, spare);
                    }
                )*};
            }
            from_packed!(Singles: f32, Brains: half::bf16);
            Self::dense(
                l,
                context,
                Columns { is_far, ..row.beside(context.values) },
                budget,
                out,
                spare,
            );
        } else {
            l.apart(
                #[inline(always)]
                || {
                    registers!(spare, 1: top);
                    let values = if OWN_TOP {
                        row.outlook(l, context, gathered, top, spare.lend())
                    } else {
                        row.gather(l, context.values, gathered)
                    };
                    Self::unranked(l, context, row.beside(values), budget, out, spare);
                    if OWN_TOP {
                        Single.add(out, top);
                    }
                },
            );
        }
    }
}

/// Reads the budgets, and says which are the whole simplex. Those become 2, which no rounded mass
/// reaches, so their threshold is 0 and their maximum exactly 0.
#[inline(always)]
fn read_budget<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    context: &Context<'_, T>,
    radius: &[T; W],
    budget: &mut [T; W],
) -> L::Mask {
    let constants = context.constants;
    l.set(budget, radius);
    l.mul(budget, window(&constants.half, 0));
    let whole_simplex = l.le(window(&constants.one, 0), budget);
    l.set_where(whole_simplex, budget, window(&constants.two, 0));
    whole_simplex
}

impl<const OWN_TOP: bool> L1<OWN_TOP> {
    /// Short rows, one in each lane: every value is tried as the threshold, with no sort.
    #[inline(always)]
    fn side_by_side<T: Scalar, L: Lanes<T, W>, const W: usize, const MOST: usize>(
        l: L,
        context: &Context<'_, T>,
        rows: ShortRows<'_, T>,
        out: &mut [T; W],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: budget, threshold, mass, top);
        let zero = window(&context.constants.zero, 0);
        let whole_simplex = read_budget(l, context, window(rows.radius, 0), budget);
        if W == 1 && !OWN_TOP && l.all(whole_simplex) {
            return l.set(out, zero);
        }
        let mut values = spare.take::<W, MOST>();
        let values = &mut values[..rows.width];
        if OWN_TOP {
            rows.outlook(l, context, values, top, spare)
        } else {
            rows.gather(l, context.values, values)
        }
        let probabilities = rows.column(rows.probability);
        l.set(threshold, zero);
        let mut too_low = None;
        for (index, candidate) in values.iter().enumerate() {
            // A single lane can rule a candidate out by the ones before it.
            if W == 1
                && (l.all(l.le(threshold, candidate))
                    || too_low.is_some_and(|low| l.all(l.le(candidate, low))))
            {
                continue;
            }
            l.set(mass, zero);
            for (other, (p, value)) in probabilities.iter().zip(&*values).enumerate() {
                let p = window(p, rows.lane);
                match (other == 0, other == index && (W == 1 || MOST < SHORT)) {
                    (true, true) => l.set(mass, p),
                    (false, true) => l.add(mass, p),
                    (_, false) => l.add_where(l.le(value, candidate), mass, p),
                }
            }
            let reached = l.le(budget, mass);
            l.min_where(reached, threshold, candidate);
            if W == 1 && !l.all(reached) {
                too_low = Some(candidate);
            }
        }

        for (index, (p, value)) in probabilities.iter().zip(values).enumerate() {
            l.max(value, threshold);
            l.mul(value, window(p, rows.lane));
            if index == 0 { l.set(out, value) } else { l.add(out, value) }
        }
        l.mul(threshold, budget);
        l.sub(out, threshold);
        if OWN_TOP {
            l.add(out, top);
        }
    }

    /// A long row whose values are in no known order. The threshold is the least value at which the
    /// mass reaches the budget, and each pass narrows the range of values that may be it.
    #[inline(always)]
    fn unranked<T: Scalar, L: Lanes<T, W>, const W: usize>(
        l: L,
        context: &Context<'_, T>,
        columns: Columns<'_, T>,
        budget: &[T; 1],
        out: &mut [T; 1],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: pivot, below, above, term);
        registers!(spare, 1: low, high, middle);
        let constants = l.constants(context.constants);
        let constants: &Constants<T> = constants.borrow();
        let zero = window(&constants.zero, 0);
        l.set(below, zero);
        for value in columns.values.as_chunks().0 {
            l.min(below, value);
        }
        l.least(&mut low[0], below);
        Single.set(high, window(&constants.zero, 0));

        let mut aim = Aim::new(budget[0].to_f64());
        while Single.lt(low, high) {
            Single.set(middle, high);
            Single.sub(middle, low);
            middle[0] *= &budget[0].constant(aim.share());
            Single.add(middle, low);
            l.splat(pivot, if Single.lt(middle, high) { &middle[0] } else { &low[0] });
            l.splat(below, &low[0]);
            l.splat(above, &high[0]);
            strand_sums(
                l,
                columns,
                zero,
                [out],
                spare.lend(),
                #[inline(always)]
                |[mass], p, value, _| {
                    let under = l.le(value, pivot);
                    l.add_where(under, mass, p);
                    if W > 1 || l.all(under) {
                        l.splat(term, &low[0]);
                        l.set_where(under, term, value);
                        l.max(below, term);
                    }
                    l.min_where(l.lt(pivot, value), above, value);
                },
            );
            let reached = Single.le(budget, out);
            aim.note(out[0].to_f64(), reached);
            if reached { l.greatest(&mut high[0], below) } else { l.least(&mut low[0], above) }
        }

        l.splat(pivot, &high[0]);
        strand_sums(
            l,
            columns,
            zero,
            [out],
            spare,
            #[inline(always)]
            |[sum], p, value, _| {
                l.set(term, value);
                l.max(term, pivot);
                l.mul(term, p);
                l.add(sum, term);
            },
        );
        Single.mul(high, budget);
        Single.sub(out, high);
    }

    /// A dense row. One pass sums the mass up to a guess at the threshold, and the expectation
    /// above it. A walk from there, through the states in order of value, corrects the guess.
    #[inline(always)]
    fn dense<T: Scalar, L: Lanes<T, W>, const W: usize>(
        l: L,
        context: &Context<'_, T>,
        columns: Columns<'_, T, impl Kept<T>>,
        budget: &[T; 1],
        out: &mut [T; 1],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: term, guess);
        registers!(spare, 1: left, mass, moment);
        let (zeros, order) = (&context.constants.zero, &context.ranks.states[..]);
        let weigh = |state: usize, weight: &mut [T; 1]| columns.read(state, &zeros[0], weight);
        let on_support = OWN_TOP && context.reach == Reach::Support;
        let (top, sources) = match on_support {
            true => {
                let highest = order
                    .iter()
                    .rposition(|ranked| {
                        weigh(ranked.state as usize, mass);
                        mass[0] > zeros[0]
                    })
                    .unwrap_or(0);
                (&order[highest].value, &order[..tied_from(order, highest)])
            }
            false => (&zeros[0], &order[..context.ranks.below_top]),
        };
        let rank = (budget[0].to_f64() * f64::from(order.len() as u32)) as u32 as usize;
        if budget[0] >= context.constants.one[0] || sources.is_empty() {
            return Single.splat(out, top);
        }

        // The guess is a little low for a uniform row, so that the walk mostly goes one way. One
        // near the bottom is not worth the comparisons.
        Single.set(left, budget);
        let passed = if rank < LEAST_GUESS {
            strand_sums(
                l,
                columns,
                window(zeros, 0),
                [out],
                spare.lend(),
                #[inline(always)]
                |[sum], p, value, _| {
                    l.set(term, p);
                    l.mul(term, value);
                    l.add(sum, term);
                },
            );
            0
        } else {
            let rank = (rank - STRIDE).min(sources.len() - 1);
            l.splat(guess, &sources[rank].value);
            strand_sums(
                l,
                columns,
                window(zeros, 0),
                [out, mass],
                spare.lend(),
                #[inline(always)]
                |[sum, mass], p, value, _| {
                    let under = l.le(value, guess);
                    l.add_where(under, mass, p);
                    if W > 1 || !l.all(under) {
                        l.set(term, p);
                        l.mul(term, value);
                        l.add_unless(under, sum, term);
                    }
                },
            );
            Single.sub(left, mass);
            tied_until(sources, rank)
        };

        let (zero, (below, above)) = (window(zeros, 0), sources.split_at(passed));
        if Single.le(zero, left) {
            if !walk::<T, false>(above, left, moment, zero, spare, weigh) {
                // The budget takes all the mass below the top.
                return Single.splat(out, top);
            }
            Single.sub(out, moment);
        } else {
            // Too much was taken: give some back, from the guess down.
            Single.sub(mass, budget);
            walk::<T, true>(below, mass, moment, zero, spare, weigh);
            Single.add(out, moment);
        }
        if on_support {
            Single.splat(mass, top);
            Single.mul(mass, budget);
            Single.add(out, mass);
        }
    }
}
