//! New models from old: another scalar, other radii, fewer pairs.

use std::any::TypeId;

use super::intake::{Head, Intake, Radius, Rewards};
use super::ragged::Ragged;
use super::rounding::{Rounding, Slip};
use super::staging::Staging;
use super::{Draft, Model, Pair, Summary};
use crate::error::{Fault, Result, check_format};
use crate::scalar::{Arithmetic, Scalar};

impl<T: Scalar> Model<T> {
    /// The same model in another scalar, each number correctly rounded. The new model remembers
    /// the errors that this caused, so gain intervals and convergence still speak of the original.
    ///
    /// ```
    /// let model = evi::standard::river_swim(6)?.convert::<f32>()?;
    /// assert_eq!(model.pair(0, 0).unwrap().reward(), &0.005);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a reward overflows the new type.
    pub fn convert<U: Scalar<Precision = ()>>(&self) -> Result<Model<U>> {
        self.convert_at(())
    }

    /// [`convert`](Self::convert) for a scalar whose precision is chosen at run time.
    ///
    /// ```
    /// let model = evi::standard::river_swim(6)?.convert_at::<evi::Emulated>(100)?;
    /// assert_eq!(model.precision(), 100);
    /// # Ok::<(), evi::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a reward overflows the new type or the precision is outside the [limits](crate::limits).
    pub fn convert_at<U: Scalar>(&self, precision: U::Precision) -> Result<Model<U>> {
        self.rebuild(precision, None, self.all_pairs())
    }

    /// Replaces every radius with one number of any scalar, rounded once.
    /// [Terminal](Self::is_terminal) states keep their radius of 0.
    ///
    /// ```
    /// let radius: evi::Rational = "0.01".parse()?;
    /// let model = evi::standard::river_swim(6)?.with_radius(radius)?;
    /// assert_eq!(model.eta().to_string(), "1/200");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the radius is negative or NaN, or leaves a box empty.
    pub fn with_radius<R: Scalar>(mut self, radius: R) -> Result<Self> {
        check_format(R::format(radius.precision()))?;
        if !radius.is_constant() {
            check_derivatives::<_, T>(&radius, self.precision())?;
        }
        let Radius { value: radius, slip, large_error } =
            Radius::<T>::rounded(&radius, self.precision())?;
        if self.has_bounds() {
            self = self.rebuild(self.precision(), Some(&radius), self.all_pairs())?;
        } else {
            self.layout.radius.fill(radius.clone());
            (self.summary.least_radius, self.summary.greatest_radius) = (radius.clone(), radius);
            let (layout, summary) = (&mut self.layout, &mut self.summary);
            for &state in &self.meaning.terminal {
                for choice in layout.choices(state as usize).to_vec() {
                    layout.radius[choice.slot as usize].clone_from(&summary.zero);
                }
                summary.least_radius.clone_from(&summary.zero);
            }
        }
        (self.rounding.radius, self.rounding.large_radius) = (slip, large_error);
        Ok(self)
    }

    /// Gives each pair one reward, its nominal mean, wherever nature then moves the row.
    /// [`has_transition_rewards`](Self::has_transition_rewards) has an example.
    ///
    /// # Errors
    /// If rewards depend on the next state but the model has no probabilities to weigh them by.
    pub fn with_mean_rewards(mut self) -> Result<Self> {
        if self.has_transition_rewards() {
            self.require_centres("averaging the rewards")?;
        }
        self.layout.transition_rewards = Ragged::default();
        self.rounding.transition_reward = Slip::default();
        Ok(self)
    }

    /// Forgets what converting or reading this model rounded: its stored numbers become the ones
    /// that the user gave.
    ///
    /// ```
    /// // Exact arithmetic on the numbers that f32 really holds.
    /// let rounded = evi::standard::river_swim(6)?.convert::<f32>()?.forget_rounding();
    /// evi::solve(&rounded.convert::<evi::Rational>()?, &evi::Settings::new(1e-12))?;
    /// # Ok::<(), evi::Error>(())
    /// ```
    #[must_use]
    pub fn forget_rounding(mut self) -> Self {
        let defect = self.rounding.defect;
        self.rounding = Rounding { row: defect, defect, ..Rounding::default() };
        self
    }

    /// Adds to each positive radius, as far down as zero.
    pub(crate) fn with_radii_moved(mut self, change: &T) -> Self {
        let Summary { zero, least_radius, greatest_radius, .. } = &mut self.summary;
        for radius in self.layout.radius.iter_mut().chain([least_radius, greatest_radius]) {
            if radius > zero {
                *radius = radius.plus(change).greater(zero).clone();
            }
        }
        self
    }

    /// A model in any scalar, made of pairs of this one that come in state order.
    pub(crate) fn rebuild<'a, U: Scalar>(
        &'a self,
        precision: U::Precision,
        radius: Option<&T>,
        pairs: impl Iterator<Item = Pair<'a, T>>,
    ) -> Result<Model<U>> {
        check_format(U::format(precision))?;
        check_derivatives::<_, U>(self.zero(), precision)?;
        let (mut intake, mut row) =
            (Intake::new(Staging::in_state_order(self.state_count())?), Draft::default());
        for pair in pairs {
            let Pair { state, action, .. } = pair;
            let new_radius = radius.filter(|_| !self.is_terminal(state));
            row.copy(&pair);
            let mut convert = || {
                let rewards = Rewards::of(&pair, precision)?;
                let radius = Radius::<U>::rounded(new_radius.unwrap_or(pair.radius), precision)?;
                let fitted =
                    intake.fit_stored(&row, &radius.value, &self.rounding, new_radius.is_none())?;
                Ok((Head { state, action, rewards, radius }, fitted))
            };
            let (head, fitted) = convert().map_err(|fault: Fault| fault.at(state, action))?;
            intake.admit(head, fitted)?;
        }
        let mut model = intake.staging.finish()?.shrunk();
        model.rounding = model.rounding.after(self.rounding);
        model.meaning = self.meaning.clone();
        model.copy_orders(self);
        Ok(model)
    }
}

/// Refuses a conversion that would leave dual numbers with derivatives of zero.
fn check_derivatives<S: Scalar, T: Scalar>(from: &S, to: T::Precision) -> Result<(), Fault> {
    if from.has_dual_type()
        && T::from_f64(0.0, to).has_dual_type()
        && TypeId::of::<S>() != TypeId::of::<T>()
    {
        let reason = "those do not pass from one dual type to another";
        return Err(Fault::Derivative { what: "the scalar", reason });
    }
    Ok(())
}
