//! A pair's rewards and radius on their way into a model.

use super::Pair;
use super::draft::{AT_ZERO, Draft, Repair};
use super::repeats::agree;
use super::rounding::{Slip, round};
use crate::error::{Fault, check_number, shown};
use crate::limits;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

pub(super) struct Rewards<T> {
    pub(super) mean: T,
    pub(super) mean_slip: Slip,
    /// The reward of each listed state, in order; empty if the pair has one reward.
    pub(super) by_next: Vec<(u32, T)>,
    pub(super) by_next_slip: Slip,
}

impl<T: Scalar> Rewards<T> {
    /// One reward, as it was given.
    pub(super) fn one(mean: T) -> Self {
        Self {
            mean,
            mean_slip: Slip::default(),
            by_next: Vec::new(),
            by_next_slip: Slip::default(),
        }
    }

    /// Those of another model's pair.
    #[inline]
    pub(super) fn of<S: Scalar>(
        pair: &Pair<'_, S>,
        precision: T::Precision,
    ) -> Result<Self, Fault> {
        let mut mean_slip = Slip::default();
        let mean = round("the reward", pair.reward, precision, &mut mean_slip)?;
        Self { mean_slip, ..Self::one(mean) }.with_listed(pair.rewards)
    }

    /// Adds the reward of each listed state.
    #[inline]
    pub(super) fn with_listed<S: Scalar>(mut self, listed: &[(u32, S)]) -> Result<Self, Fault> {
        for (next, reward) in listed {
            self.by_next.push((
                *next,
                round("a reward", reward, self.mean.precision(), &mut self.by_next_slip)?,
            ));
        }
        Ok(self)
    }

    /// The greatest less the least, unless there is only the mean.
    #[inline]
    pub(super) fn range(&self) -> Option<T> {
        let listed = || self.by_next.iter().map(|listed| &listed.1);
        self.by_next.first().map(|_| {
            listed().fold(&self.mean, T::greater).minus(listed().fold(&self.mean, T::lesser))
        })
    }

    /// Makes them those of a row that has been fitted, and had this defect as it was given.
    #[inline]
    pub(super) fn follow(&mut self, row: &Draft<T>, given_defect: Magnitude) {
        self.simplify();
        if !self.by_next.is_empty() {
            self.follow_repair(row);
            self.allow_for_repair(row.defect + given_defect);
        }
    }

    /// Lets the mass that a repair added pay the mean, so that the centre still earns just that. No reward
    /// changes its sign by that, since a free cycle would then have an infinite total.
    fn follow_repair(&mut self, row: &Draft<T>) {
        /// Those of the added mass, the two rewards, the probability and three operations.
        const SHIFT_ROUNDINGS: f64 = 8.0;
        /// Those of two sums, and the share of the rewards' own that the shift passes on.
        const REWARD_ROUNDINGS: f64 = 3.0;
        let Some(Repair { at, added }) = &row.repair else { return };
        let next = row.entries.next.get(*at).map_or(*at as u32, |&next| next);
        let Ok(listed) = self.by_next.binary_search_by_key(&next, |listed| listed.0) else {
            return;
        };
        let (zero, mut slip) = (added.zero_like(), Slip::default());
        let unit = T::format(zero.precision()).roundoff() * f64::from(*added != zero);
        let mut raise = |reward: &mut T, shift: T| {
            let size =
                Magnitude::of(reward) * REWARD_ROUNDINGS + Magnitude::of(&shift) * SHIFT_ROUNDINGS;
            *reward += shift;
            slip.record(reward, unit * size);
        };
        let (own, share) = (&mut self.by_next[listed].1, added.over(&row.entries.probability[*at]));
        let shift = self.mean.times(&share) - own.times(&share);
        let is_paid_nothing = *own == zero && self.mean != zero && *added != zero;
        if !is_paid_nothing && own.plus(&shift).partial_cmp(&zero) == (*own).partial_cmp(&zero) {
            raise(own, shift);
        } else {
            // Each transition keeps its part of the mean instead.
            let lost = -own.times(&share);
            raise(own, lost);
            let growth = added.over(&zero.one_like().minus(added));
            for (_, reward) in &mut self.by_next {
                let shift = reward.times(&growth);
                raise(reward, shift);
            }
        }
        self.by_next_slip = slip.after(self.by_next_slip);
    }

    /// Records how far the repair of a `defect` that was too small to see would have moved a reward.
    fn allow_for_repair(&mut self, defect: Magnitude) {
        let from_mean =
            self.by_next.iter().map(|(_, reward)| Magnitude::of(&reward.minus(&self.mean)));
        // The largest entry has at least the average mass. Rewards are scaled only if one is next to 0, so
        // that none is over twice as far from 0 as some reward is from the mean.
        let shift =
            defect * from_mean.fold(Magnitude::ZERO, Magnitude::max) * self.by_next.len() as f64;
        if !shift.is_zero() {
            self.by_next_slip =
                Slip { absolute: shift, relative: Magnitude::INFINITE, vanished: false }
                    .after(self.by_next_slip);
        }
    }

    /// Keeps one reward where all have come out the same.
    fn simplify(&mut self) {
        if self.by_next.first().is_some_and(|first| first.1 == self.mean) && agree(&self.by_next) {
            self.by_next.clear();
            self.mean_slip = self.mean_slip.max(std::mem::take(&mut self.by_next_slip));
        }
    }
}

/// A checked radius.
#[derive(Clone)]
pub(crate) struct Radius<T> {
    pub(crate) value: T,
    pub(super) slip: Slip,
    /// The relative error of a radius past [`limits::RADIUS`], which no built-in set notices. It
    /// is infinite if that number stands in for the radius.
    pub(crate) large_error: Magnitude,
}

impl<T: Scalar> Radius<T> {
    /// A radius that a caller gives in the model's own scalar.
    #[inline(always)]
    pub(crate) fn given(radius: &T, precision: T::Precision) -> Result<Self, Fault> {
        if radius.precision() != precision {
            check_number("the radius", radius, precision)?;
        }
        if T::format(precision).fits_f64() && radius.to_f64().is_normal() && radius.to_f64() > 0.0 {
            return Ok(Self::with_error(radius.clone(), Magnitude::ZERO, false));
        }
        Self::rounded(radius, precision)
    }

    /// A radius of any scalar.
    #[inline]
    pub(super) fn rounded<S: Scalar>(radius: &S, precision: T::Precision) -> Result<Self, Fault> {
        let (zero, large) = (radius.zero_like(), radius.to_f64() > limits::RADIUS);
        if !large || radius.is_finite() {
            check_number("the radius", radius, radius.precision())?;
        }
        if *radius < zero {
            return Err(Fault::value("the radius", shown(radius), "at least 0"));
        } else if *radius == zero && !radius.is_constant() {
            return Err(Fault::Derivative { what: "a radius of 0", reason: AT_ZERO });
        }
        // Adding zero turns -0 into 0.
        Ok(match (zero + radius).round_to(precision) {
            Some((value, error)) => Self::with_error(value, error, large),
            None => Self {
                value: T::from_f64(T::format(precision).largest_radius(), precision),
                slip: Slip::default(),
                large_error: Magnitude::INFINITE,
            },
        })
    }

    #[inline]
    pub(super) fn with_error(mut value: T, error: Magnitude, large: bool) -> Self {
        value.forget_history();
        let mut slip = Slip::default();
        slip.record(&value, error);
        let large_error = if large { std::mem::take(&mut slip).relative } else { Magnitude::ZERO };
        Self { value, slip, large_error }
    }
}
