//! Optimal gains that have been checked, and redone with more bits where the check fails.

use super::improve::{Budget, Optimised, optimise};
use crate::error::{Error, Outcome, Result};
use crate::model::{Model, ModelView};
use crate::scalar::{Arithmetic, Magnitude, Scalar, Wide};
use crate::solve::Ending;
use crate::sweep::{Operator, Sweep};

/// The widths that are tried after the model's own and `f64`, as far as they are wider.
const WIDER: [u32; 4] = [192, 768, 3072, 12_288];

/// The optimal gain from each state, and a bias.
pub(super) struct Verified<T> {
    pub(super) gain: Vec<T>,
    pub(super) bias: Vec<T>,
}

/// Solves a model over L1 balls, with the gains right to half the digits of its scalar.
pub(super) fn optimal<T: Scalar>(model: &ModelView<'_, T>) -> Result<Verified<T>> {
    let bits = model.format().bits().unwrap_or(u32::MAX);
    let mut attempt = attempt_in::<T, T>(model, model.precision());
    let unclear = |attempt: &Result<Verified<T>, Failure>| {
        // Another type would lose the derivatives of dual numbers.
        matches!(attempt, Err(Failure::Run(Ending::Rounding | Ending::Overflow)))
            && !model.zero().has_dual_type()
    };
    if unclear(&attempt) && bits < f64::MANTISSA_DIGITS {
        attempt = attempt_in::<T, f64>(model, ());
    }
    for wider in WIDER.into_iter().filter(|&wider| wider > bits) {
        if unclear(&attempt) {
            attempt = attempt_in::<T, Wide>(model, wider);
        }
    }
    attempt.map_err(Failure::into_error)
}

pub(super) enum Failure {
    Run(Ending),
    /// Rounding the model's rows or radii may have changed the answer.
    Input,
    /// The answer is too large for the model's scalar.
    Range,
}

impl Failure {
    pub(super) fn into_error(self) -> Error {
        let (outcome, explanation) = match self {
            Self::Input => (
                Outcome::PrecisionLimit,
                "rounding the model may have changed the answer; give its original numbers more bits",
            ),
            Self::Range | Self::Run(Ending::Overflow) => {
                (Outcome::Overflow, "the answer overflows the scalar type; use a wider one")
            }
            Self::Run(ending @ (Ending::Outgrown(_) | Ending::Capped)) => {
                (ending.outcome(), "it takes too long in this scalar; use `f64`")
            }
            Self::Run(_) => {
                (Outcome::PrecisionLimit, "rounding hides the answer; use a scalar with more bits")
            }
        };
        Error::Unconverged { outcome, iterations: 0, explanation: explanation.into() }
    }
}

fn attempt_in<T: Scalar, W: Scalar>(
    model: &ModelView<'_, T>,
    precision: W::Precision,
) -> Result<Verified<T>, Failure> {
    let stored = model.convert_at::<W>(precision).or(Err(Failure::Range))?.forget_rounding();
    let (answer, tolerance) = solve_stored(&stored, model)?;

    // Either the rounding of the rows is small beside the bias, or each probability's is small
    // beside itself. A chain's gains and times are ratios of products of up to S probabilities.
    let moved = Sweep::new(model, Operator::specification()).roundoff.input * answer.sensitivity();
    let one_gain = answer.gain.iter().all(|gain| *gain == answer.gain[0]);
    let small = moved <= tolerance && (one_gain || !model.rounding().lost_a_way());
    let small_entrywise = || {
        relative_row_error(model) * (2 * model.state_count()) as f64 <= relative_tolerance(model)
    };
    let proved = small && one_gain;
    if !(proved || ((small || small_entrywise()) && survives_radii(&stored, &answer, model)?)) {
        return Err(Failure::Input);
    }

    let narrow =
        |x: W| x.round_to::<T>(model.precision()).map(|rounded| rounded.0).ok_or(Failure::Range);
    let gain = answer.gain.iter().map(|gain| narrow(gain.plus(&stored.summary().greatest_reward)));
    Ok(Verified {
        gain: gain.collect::<Result<_, _>>()?,
        bias: answer.bias.into_iter().map(narrow).collect::<Result<_, _>>()?,
    })
}

/// The answer for the stored numbers, and the tolerance that its gains are within.
fn solve_stored<T: Scalar, W: Scalar>(
    stored: &ModelView<'_, W>,
    model: &ModelView<'_, T>,
) -> Result<(Optimised<W>, Magnitude), Failure> {
    let answer = optimise(stored, Budget::DEFAULT);
    if answer.ending.outcome() != Outcome::Converged {
        return Err(Failure::Run(answer.ending));
    }
    // Gains are measured against the largest of them, or the least reward if they cancel.
    let gains =
        answer.gain.iter().map(|gain| Magnitude::of(&gain.plus(&stored.summary().greatest_reward)));
    let rewards =
        stored.all_pairs().map(|pair| Magnitude::of(pair.reward)).filter(|size| !size.is_zero());
    let scale =
        gains.fold(rewards.reduce(Magnitude::min).unwrap_or(Magnitude::ZERO), Magnitude::max);
    let tolerance = relative_tolerance(model) * scale;
    if answer.gain_error(stored) <= tolerance {
        Ok((answer, tolerance))
    } else {
        Err(Failure::Run(Ending::Rounding))
    }
}

/// The square root of the coarsest roundoff that a model's numbers have met.
fn relative_tolerance<T: Scalar>(model: &ModelView<'_, T>) -> Magnitude {
    let rounding = model.rounding();
    model
        .format()
        .roundoff()
        .max(rounding.grain.relative * 0.5)
        .max(rounding.radius.absolute.min(rounding.radius.relative))
        .max(rounding.row * 0.25)
        .sqrt()
}

/// The greatest error of a probability, relative to itself.
fn relative_row_error<T: Scalar>(model: &ModelView<'_, T>) -> Magnitude {
    let rounding = model.rounding();
    if rounding.lost_a_way() {
        return Magnitude::INFINITE;
    } else if !rounding.rows_rounded {
        return Magnitude::ZERO;
    }
    let probabilities =
        model.all_pairs().flat_map(|pair| pair.transitions()).map(|(_, p)| Magnitude::of(p));
    let least = probabilities.fold(Magnitude::INFINITE, Magnitude::min);
    // A row's defect goes to an entry of at least its mean size.
    rounding.grain.relative
        + rounding.grain.absolute.relative_to(least)
        + rounding.row * model.summary().widest() as f64
}

/// Whether balls just inside and just outside the true ones give the same gains. They need not,
/// where a budget only just empties an entry.
fn survives_radii<T: Scalar, W: Scalar>(
    stored: &Model<W>,
    answer: &Optimised<W>,
    model: &ModelView<'_, T>,
) -> Result<bool, Failure> {
    let rounding = model.rounding();
    let doubt = if rounding.rows_rounded { rounding.row } else { Magnitude::ZERO }
        + rounding.radius.absolute.min(rounding.radius.relative * 2.0);
    if doubt.is_zero() || stored.summary().greatest_radius == *stored.zero() {
        return Ok(true);
    }
    let doubt: W = doubt.to_scalar(stored.precision()).ok_or(Failure::Input)?;
    for change in [-doubt.clone(), doubt] {
        let (other, tolerance) = solve_stored(&stored.clone().with_radii_moved(&change), model)?;
        if other
            .gain
            .iter()
            .zip(&answer.gain)
            .any(|(a, b)| Magnitude::of(&a.minus(b)) > tolerance * 2.0)
        {
            return Ok(false);
        }
    }
    Ok(true)
}
