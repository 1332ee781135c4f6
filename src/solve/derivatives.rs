//! Finishing the derivatives of dual numbers.
//!
//! The span test sees only values, which may settle long before their derivatives do: a warm start
//! passes it at once. With the decisions fixed, an error in the derivatives fades as any vector
//! does under the chosen rows. So a plain vector shows how many more sweeps they need.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::solution::Solution;
use super::terms::Terms;
use crate::model::Model;
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::sweep::Sweep;

/// Gives a converged solution its derivatives, unless that takes more than `cap` sweeps.
#[cold]
pub(super) fn settle<T: Scalar>(
    model: &Model<T>,
    sweep: &mut Sweep<T>,
    terms: &Terms<T>,
    cap: u64,
    solution: &mut Solution<T>,
) -> Option<()> {
    for _ in 0..sweeps_to_fade(model, terms, solution, cap)? {
        sweep.advance_derivatives();
        sweep.apply(model);
    }
    solution.bias.as_mut_slice().clone_from_slice(sweep.bias());
    let increment = sweep.extremes().low.plus(sweep.lift()).plus(&model.summary.greatest_reward);
    for end in solution.gain.iter_mut().flat_map(|(low, high)| [low, high]) {
        *end = end.clone().with_derivatives_of(|| increment.clone());
    }
    if let Some(discount) = &terms.discount {
        let remaining = T::from_rational(&Rational::from(1).minus(discount), model.precision());
        for (value, bias) in solution.values.iter_mut().zip(sweep.bias()) {
            *value = value.clone().with_derivatives_of(|| increment.over(&remaining).plus(bias));
        }
    }
    Some(())
}

/// How many half-steps under the solution's rows flatten a random vector to the tolerance.
fn sweeps_to_fade<T: Scalar>(
    model: &Model<T>,
    terms: &Terms<T>,
    solution: &Solution<T>,
    cap: u64,
) -> Option<u64> {
    let (rows, states, u) =
        (solution.rows(model).ok()?, model.state_count(), model.format().roundoff());
    let discount = terms.discount.as_ref().map_or(1.0, Rational::to_f64);
    // A random vector has only a share of its size in the slowest direction.
    let goal = terms.tolerance.min(u.sqrt()).max(u).to_f64() / states as f64;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut vector: Vec<f64> = (0..states).map(|_| random.random()).collect();
    (1..=cap).find(|_| {
        let step = rows.row_iter().zip(&vector).map(|(row, own)| {
            let terms = row.col_indices().iter().zip(row.values());
            (own + discount * terms.map(|(&next, q)| q.to_f64() * vector[next]).sum::<f64>()) / 2.0
        });
        let moved: Vec<f64> = step.collect();
        vector = moved.iter().map(|entry| entry - moved[0]).collect();
        vector.iter().all(|entry| entry.abs() <= goal)
    })
}
