//! Finishing the derivatives of dual numbers.
//!
//! The span test sees only values, which may settle long before their derivatives do: a warm start
//! passes it at once. With the decisions fixed, an error in the derivatives fades as any vector
//! does under the chosen rows. So a plain vector shows how many more sweeps they need.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::solution::Solution;
use crate::model::ModelView;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sweep::Sweep;

/// Gives a converged solution's bias its derivatives, and returns the increment with its own,
/// unless that takes more than `cap` sweeps.
#[cold]
pub(super) fn settle<T: Scalar>(
    model: &ModelView<'_, T>,
    sweep: &mut Sweep<T>,
    tolerance: Magnitude,
    cap: u64,
    solution: &mut Solution<T>,
) -> Option<T> {
    let discount = sweep.operator.gamma().map_or(1.0, T::to_f64);
    for _ in 0..sweeps_to_fade(model, solution, discount, tolerance, cap)? {
        sweep.advance_derivatives();
        sweep.apply(model);
    }
    solution.bias.as_mut_slice().clone_from_slice(sweep.bias());
    Some(sweep.extremes().low.plus(sweep.lift()) + &model.summary().greatest_reward)
}

/// How many half-steps under the solution's rows flatten a random vector to the tolerance.
fn sweeps_to_fade<T: Scalar>(
    model: &ModelView<'_, T>,
    solution: &Solution<T>,
    discount: f64,
    tolerance: Magnitude,
    cap: u64,
) -> Option<u64> {
    let (rows, states, u) =
        (solution.rows(model).ok()?, model.state_count(), model.format().roundoff());
    // A random vector has only a share of its size in the slowest direction.
    let goal = tolerance.min(u.sqrt()).max(u).to_f64() / states as f64;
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
