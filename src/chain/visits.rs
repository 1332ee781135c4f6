//! How often a chain is in each state.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::classes::Classes;
use super::linear::Linear;
use super::system::Question;
use super::{ChainSolver, Rows};
use crate::ending::Ending;
use crate::scalar::{Arithmetic, Magnitude, Rational, Scalar};

/// A residual of rounding moves the visits by that times the chain's time to mix. Krylov steps keep
/// half the digits of `f64` up to the first of these times. Factors keep nearly all, up to the second.
const STEPS_MIXING: f64 = 1e6;
const FACTORS_MIXING: f64 = 1e100;

impl ChainSolver {
    /// From a first distribution: the long-run share of the time in each state or, under a discount,
    /// the discounted number of visits.
    pub(crate) fn visits<T: Scalar>(
        &mut self,
        rows: &Rows<T>,
        discount: Option<&Rational>,
        start: &[T],
    ) -> Result<Vec<T>, Ending> {
        let (mut linear, zero) = (Linear::new(self, rows, discount)?, start[0].zero_like());
        if T::format(zero.precision()).fits_f64() && !linear.has_own_factors() {
            check_mixing(&mut linear, start.len())?;
        }
        let totals = match linear.classes.pins.len() {
            1 if discount.is_some() => vec![zero.one_like() / &linear.fading.lost],
            1 => vec![zero.one_like()],
            _ => chances(&mut linear, rows, start)?,
        };
        let sides = |classes: &Classes| {
            let mut sides =
                if discount.is_some() { start.to_vec() } else { vec![zero.clone(); start.len()] };
            classes.pins.iter().zip(&totals).for_each(|(&pin, total)| sides[pin] = total.clone());
            sides
        };
        let visits = linear.solve(Question::Visits, &sides, None)?;
        match linear.double.fell_short {
            true => Err(Ending::Unfactored),
            false => Ok(visits.iter().map(|count| count.greater(&zero).clone()).collect()),
        }
    }
}

/// Turns to factors, or fails, if the chain mixes too slowly. The bias of random rewards is about as
/// large as the time that it takes.
fn check_mixing<T: Scalar>(linear: &mut Linear<'_, T>, states: usize) -> Result<(), Ending> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let rewards: Vec<f64> = (0..states).map(|_| random.random()).collect();
    let is_slow = |linear: &mut Linear<'_, T>, most: f64| -> Result<bool, Ending> {
        let time = Magnitude::largest(&linear.solve_in_f64(&rewards)?);
        Ok(std::mem::take(&mut linear.double.fell_short) || time > Magnitude::new(most))
    };
    if linear.double.direct.is_none() && is_slow(linear, STEPS_MIXING)? {
        linear.factor_in_f64()?;
    }
    if linear.double.direct.is_some() && is_slow(linear, FACTORS_MIXING)? {
        Err(Ending::Rounding)
    } else {
        Ok(())
    }
}

/// The chance of ending in each of several classes.
fn chances<T: Scalar>(
    linear: &mut Linear<'_, T>,
    rows: &Rows<T>,
    start: &[T],
) -> Result<Vec<T>, Ending> {
    let zero = start[0].zero_like();
    let if_transient = |classes: &Classes| {
        let side =
            |(state, chance): (usize, &T)| classes.owner(state).map_or(chance, |_| &zero).clone();
        start.iter().enumerate().map(side).collect()
    };
    let visits = linear.solve(Question::Visits, &if_transient, None)?;
    let classes = &linear.classes;
    let mut chances = vec![zero.clone(); classes.pins.len()];
    for (state, (chance, visits)) in start.iter().zip(&visits).enumerate() {
        match classes.owner(state) {
            Some(class) => chances[class] += chance,
            None => rows.row(state).for_each(|(next, mass)| {
                classes.owner(next).inspect(|&class| chances[class] += visits.times(mass));
            }),
        }
    }
    Ok(chances)
}
