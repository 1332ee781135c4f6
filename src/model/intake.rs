//! The one way into a model. The builder, conversions and readers all have the [`Intake`] fit each
//! row to the scalar, and then admit the pair, which records what that has changed.

use super::Pair;
use super::draft::{AT_ZERO, Draft, Repair};
use super::repeats::agree;
use super::rounding::{Grain, Rounding, Slip, round};
use super::row_sum::RowSums;
use super::staging::Staging;
use crate::error::{Fault, Result, check_number, shown};
use crate::limits;
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};

/// A pair's place and all its numbers but the row, in the model's scalar.
pub(super) struct Head<T> {
    pub(super) state: usize,
    pub(super) action: usize,
    pub(super) rewards: Rewards<T>,
    pub(super) radius: Radius<T>,
}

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

    /// Lets the mass that a repair added pay the mean, so that the centre still earns just that.
    fn follow_repair(&mut self, row: &Draft<T>) {
        /// Those of the added mass, the two rewards, the probability and three operations.
        const SHIFT_ROUNDINGS: f64 = 8.0;
        /// That of the sum, and the share of the rewards' own that the shift passes on.
        const REWARD_ROUNDINGS: f64 = 2.0;
        let Some(Repair { at, added }) = &row.repair else { return };
        let next = row.entries.next.get(*at).map_or(*at as u32, |&next| next);
        let Ok(listed) = self.by_next.binary_search_by_key(&next, |listed| listed.0) else {
            return;
        };
        let (reward, share) =
            (&mut self.by_next[listed].1, added.over(&row.entries.probability[*at]));
        let shift = self.mean.times(&share) - reward.times(&share);
        let size =
            Magnitude::of(reward) * REWARD_ROUNDINGS + Magnitude::of(&shift) * SHIFT_ROUNDINGS;
        let (mut slip, unit) = (Slip::default(), T::format(reward.precision()).roundoff());
        *reward += &shift;
        slip.record(reward, unit * size * f64::from(*added != added.zero_like()));
        self.by_next_slip = slip.after(self.by_next_slip);
    }

    /// Records how far the repair of a `defect` that was too small to see would have moved a reward.
    fn allow_for_repair(&mut self, defect: Magnitude) {
        let from_mean =
            self.by_next.iter().map(|(_, reward)| Magnitude::of(&reward.minus(&self.mean)));
        // The largest entry has at least the average mass.
        let shift =
            defect * from_mean.fold(Magnitude::ZERO, Magnitude::max) * self.by_next.len() as f64;
        if !shift.is_zero() {
            self.by_next_slip =
                Slip { absolute: shift, relative: Magnitude::INFINITE }.after(self.by_next_slip);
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
    #[inline]
    pub(crate) fn given(radius: &T, precision: T::Precision) -> Result<Self, Fault> {
        if radius.precision() != precision {
            check_number("the radius", radius, precision)?;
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
                value: T::from_f64(limits::RADIUS, precision),
                slip: Slip::default(),
                large_error: Magnitude::INFINITE,
            },
        })
    }

    #[inline]
    pub(super) fn with_error(value: T, error: Magnitude, large: bool) -> Self {
        let mut slip = Slip::default();
        slip.record(&value, error);
        let large_error = if large { std::mem::take(&mut slip).relative } else { Magnitude::ZERO };
        Self { value, slip, large_error }
    }
}

/// A row that has been made fit to store, and waits in the intake for the rest of its pair.
pub(super) struct Fitted {
    /// A bound on the distance from the numbers that it was rounded from to the true row.
    given_defect: Magnitude,
}

#[derive(Clone, Debug)]
pub(super) struct Intake<T> {
    pub(super) staging: Staging<T>,
    pub(super) sums: RowSums,
    /// The row as it will be stored.
    fitted: Draft<T>,
}

impl<T: Scalar> Intake<T> {
    pub(super) fn new(staging: Staging<T>) -> Self {
        Self { staging, sums: RowSums::Check, fitted: Draft::default() }
    }

    /// Adds a pair with the row that was fitted last. A pair that is refused changes nothing.
    #[inline]
    pub(super) fn admit(
        &mut self,
        mut head: Head<T>,
        Fitted { given_defect }: Fitted,
    ) -> Result<()> {
        head.rewards.simplify();
        if !head.rewards.by_next.is_empty() {
            head.rewards.follow_repair(&self.fitted);
            head.rewards.allow_for_repair(self.fitted.defect + given_defect);
        }
        let (fitted, format) = (&self.fitted, T::format(head.radius.value.precision()));
        let rows_rounded = !fitted.error.is_zero();
        let rounding = Rounding {
            reward: head.rewards.mean_slip,
            transition_reward: head.rewards.by_next_slip,
            radius: head.radius.slip,
            large_radius: head.radius.large_error,
            grain: if rows_rounded { Grain::of(format) } else { Grain::default() },
            row: fitted.error + given_defect,
            defect: fitted.defect,
            rows_rounded,
            support_lost: fitted.support_lost,
        };
        self.staging.push(head, &mut self.fitted)?;
        self.staging.rounding.include(&rounding);
        Ok(())
    }

    /// Fits a checked row of the model's own scalar, which is repaired where it lies.
    pub(super) fn fit_own(&mut self, row: &mut Draft<T>, radius: &T) -> Result<Fitted, Fault> {
        let zero = radius.zero_like();
        row.settle(&zero, Some(self.sums))?;
        row.check_box(self.staging.states, radius, &zero, false)?;
        // A repaired row is the one that the user gave, but for the rounding of the repair.
        row.defect = row.defect + row.error;
        std::mem::swap(row, &mut self.fitted);
        Ok(Fitted { given_defect: self.fitted.defect })
    }

    /// Fits a checked row of another scalar, if rounding it leaves no need for a repair.
    pub(super) fn fit_unaltered<S: Scalar>(
        &mut self,
        row: &Draft<S>,
        radius: &T,
    ) -> Result<Option<Fitted>, Fault> {
        let zero = radius.zero_like();
        if self.fitted.round_from(row, &zero).is_err() || !self.fitted.sums_to_one(&zero) {
            return Ok(None);
        }
        self.fitted.check_box(self.staging.states, radius, &zero, false)?;
        Ok(Some(Fitted { given_defect: row.shortfall().size + row.error }))
    }

    /// Fits a checked exact row. Any repair comes first, so that each number is rounded only once.
    pub(super) fn fit_exact(
        &mut self,
        row: &mut Draft<Rational>,
        radius: &T,
    ) -> Result<Fitted, Fault> {
        if let Some(fitted) = self.fit_unaltered(row, radius)? {
            return Ok(fitted);
        }
        let zero = radius.zero_like();
        row.settle(&Rational::default(), Some(self.sums))?;
        self.fitted.round_from(row, &zero)?;
        self.fitted.sums_to_one(&zero);
        self.fitted.check_box(self.staging.states, radius, &zero, false)?;
        Ok(Fitted { given_defect: Magnitude::ZERO })
    }

    /// Fits a row of a model that has the `earlier` rounding. It is repaired if this scalar sees a
    /// defect. With the `same_radius`, its box is known to hold a distribution.
    #[inline]
    pub(super) fn fit_stored<S: Scalar>(
        &mut self,
        row: &Draft<S>,
        radius: &T,
        earlier: &Rounding,
        same_radius: bool,
    ) -> Result<Fitted, Fault> {
        let (fitted, zero) = (&mut self.fitted, radius.zero_like());
        fitted.round_from(row, &zero)?;
        let as_given = fitted.error.is_zero() && !earlier.rows_rounded;
        fitted.settle(&zero, None)?;
        fitted.check_box(self.staging.states, radius, &zero, same_radius)?;
        let given_defect = if earlier.defect.is_zero() {
            Magnitude::ZERO
        } else if as_given {
            fitted.defect + fitted.error
        } else {
            row.shortfall().size + fitted.defect
        };
        Ok(Fitted { given_defect })
    }
}
