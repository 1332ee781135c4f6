//! The values as one row sees them: with its transition rewards added, and less the greatest that
//! its set can reach. A kernel can then treat the row as one with a single reward and a top of 0.

use super::lanes::{Lanes, Single, window};
use super::ranks::Ranks;
use super::rows::{Context, LongRow, Reach, ShortRows};
use super::spare::{Spare, registers};
use super::sums::each_lanes;
use crate::model::layout::{BLOCK, Kind};
use crate::scalar::Scalar;

/// Raises `top` to `value` in the lanes that have mass.
#[inline(always)]
fn raise_in_support<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    top: &mut [T; W],
    p: &[T; W],
    value: &[T; W],
    zero: &[T; W],
    higher: &mut [T; W],
) {
    l.set(higher, top);
    l.max(higher, value);
    l.set_where(l.lt(zero, p), top, higher);
}

/// Subtracts `top`. States that are out of reach may be above it, and have no mass.
#[inline(always)]
fn lower<T: Scalar, L: Lanes<T, W>, const W: usize>(
    l: L,
    values: &mut [[T; W]],
    top: &[T; W],
    zero: &[T; W],
) {
    for value in values {
        l.sub(value, top);
        l.min(value, zero);
    }
}

impl<T: Scalar> Context<'_, T> {
    /// Whether every row sees the values as they are.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.reach == Reach::Anywhere && self.rewards.is_none()
    }
}

/// Raises `top` to the value of the best state that a row does not list.
#[inline]
fn raise_outside<T: Scalar>(ranks: &Ranks<T>, top: &mut T, lists: impl Fn(u32) -> bool) {
    if let Some(best) = ranks.descending().find(|ranked| !lists(ranked.state))
        && best.value > *top
    {
        top.clone_from(&best.value);
    }
}

/// The same for the lanes of a panel from the `first` on. It takes little, so that its caller can
/// keep the rest in registers.
#[cold]
#[inline(never)]
fn raise_each_outside<T: Scalar>(
    ranks: &Ranks<T>,
    next: &[[u32; BLOCK]],
    lengths: &[u8; BLOCK],
    first: usize,
    tops: &mut [T],
) {
    for (top, lane) in tops.iter_mut().zip(first..) {
        raise_outside(ranks, top, |state| {
            next[..lengths[lane].into()].iter().any(|next| next[lane] == state)
        });
    }
}

impl<T: Scalar> ShortRows<'_, T> {
    /// Adds each entry's reward less the mean to its value, in the rows that have such rewards.
    #[inline(always)]
    pub(crate) fn add_rewards<L: Lanes<T, W>, const W: usize>(
        &self,
        l: L,
        context: &Context<'_, T>,
        values: &mut [[T; W]],
        term: &mut [T; W],
    ) {
        let Some(rewards) = context.rewards.as_ref().filter(|_| !self.entries.premium.is_empty())
        else {
            return;
        };
        let is_rewarded =
            l.lt(window(&context.constants.zero, 0), window(rewards.flags, self.slot));
        for (value, premium) in
            values.iter_mut().zip(self.column(&self.entries.premium[self.start..]))
        {
            l.set(term, value);
            rewards.direction.add(l, term, window(premium, self.lane));
            l.set_where(is_rewarded, value, term);
        }
    }

    /// Sets the value of each entry as its row sees it, and the `top` that was taken off.
    #[inline(always)]
    pub(crate) fn outlook<L: Lanes<T, W>, const W: usize>(
        &self,
        l: L,
        context: &Context<'_, T>,
        values: &mut [[T; W]],
        top: &mut [T; W],
        mut spare: Spare<'_, T>,
    ) {
        registers!(spare, W: term, outside);
        let zero = window(&context.constants.zero, 0);
        self.gather(l, context.values, values);
        if context.is_plain() {
            return l.set(top, zero);
        }
        self.add_rewards(l, context, values, term);
        l.set(top, &values[0]);
        if context.model.has_bounds() {
            // Only there may the first entry have no mass.
            values.iter().for_each(
                #[inline(always)]
                |value| l.min(top, value),
            );
        }
        for (p, value) in self.column(self.probability).iter().zip(&*values) {
            raise_in_support(l, top, window(p, self.lane), value, zero, term);
        }
        if context.reach == Reach::Anywhere {
            let best = context.ranks.descending().next().map_or(0, |ranked| ranked.state);
            let lists_best = |any: bool, next: &[u32; BLOCK]| {
                window::<_, W>(next, self.lane).iter().fold(any, |any, &next| any | (next == best))
            };
            if self.column(self.next).iter().fold(false, lists_best) {
                l.set(outside, top);
                raise_each_outside(
                    context.ranks,
                    self.column(self.next),
                    self.lengths,
                    self.lane,
                    outside,
                );
                l.set(top, outside);
            } else {
                l.max(top, zero);
            }
        }
        lower(l, values, top, zero);
    }
}

impl<T: Scalar> LongRow<'_, T> {
    /// Whether the row has transition rewards for the kernel to add.
    #[inline(always)]
    pub(crate) fn is_rewarded(&self, context: &Context<'_, T>) -> bool {
        context
            .rewards
            .as_ref()
            .is_some_and(|rewards| rewards.flags[self.slot] > *context.model.zero())
    }

    /// The value of each entry as the row sees it, in the buffer. It sets the `top` that was taken off.
    #[inline(always)]
    pub(crate) fn outlook<'b, L: Lanes<T, W>, const W: usize>(
        &self,
        l: L,
        context: &Context<'_, T>,
        buffer: &'b mut [T],
        top: &mut [T; 1],
        mut spare: Spare<'_, T>,
    ) -> &'b mut [T] {
        registers!(spare, W: tops, term);
        let (zero, values) =
            (window(&context.constants.zero, 0), self.gather(l, context.values, buffer));
        let direction = context
            .rewards
            .as_ref()
            .filter(|_| self.is_rewarded(context))
            .map(|rewards| rewards.direction);
        if direction.is_none() && context.reach == Reach::Anywhere {
            Single.splat(top, &zero[0]);
            return values;
        }
        if let Some(direction) = direction {
            let premiums = self.column::<_, W>(&self.entries.premium).as_chunks().0;
            for (value, premium) in values.as_chunks_mut().0.iter_mut().zip(premiums) {
                direction.add(l, value, premium);
            }
        }
        let listed = self.probabilities.iter().position(|p| *p > zero[0]).unwrap_or(0);
        l.splat(tops, &values[listed]);
        each_lanes(
            l,
            self.beside(values),
            zero,
            spare,
            #[inline(always)]
            |p, value| raise_in_support(l, tops, p, value, zero, term),
        );
        l.greatest(&mut top[0], tops);
        if context.reach == Reach::Anywhere
            && (self.long.listed as usize) < context.model.state_count()
        {
            raise_outside(context.ranks, &mut top[0], |state| match self.long.kind {
                Kind::Sparse => {
                    self.column::<_, 1>(&self.entries.next).binary_search(&state).is_ok()
                }
                _ => self.probabilities[state as usize] > zero[0],
            });
        }
        l.splat(tops, &top[0]);
        lower(l, values.as_chunks_mut().0, tops, zero);
        values
    }
}
