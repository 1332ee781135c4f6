//! The specification line for line, with no centring and no tuning.
//!
//! In exact arithmetic it is the oracle for everything else. It shares no step with the rest of
//! the library, only the checks on its input. In floats it is a subject for study,
//! not a solver: its values grow without bound, so its test can pass on rounding alone.

use std::cmp::Ordering;

use nalgebra::{DMatrix, DVector};

use crate::Settings;
use crate::error::{Fault, Result, check_limit, check_number, check_vector, shown};
use crate::model::AsView;
use crate::scalar::{Arithmetic, Scalar};
use crate::sets::{Optimum, checked_centre};

/// The rows are held as a dense matrix.
const MOST_STATES: usize = 10_000;

/// The transfer routine, with ties in the natural order of the states.
///
/// ```
/// let best = evi::reference::transfer(&[0.25, 0.5, 0.25], &1.0, &[1.0, 0.0, 4.0])?;
/// assert_eq!((best.row.as_slice(), best.value), (&[0.25, 0.0, 0.75][..], 3.25));
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// As for [`transfer`](crate::transfer).
pub fn transfer<T: Scalar>(centre: &[T], radius: &T, values: &[T]) -> Result<Optimum<T>> {
    let mut q = checked_centre(centre, values)?.entries.probability;
    check_number("the radius", radius, values[0].precision())?;
    if *radius < radius.zero_like() {
        return Err(Fault::value("the radius", shown(radius), "at least 0").into());
    }
    move_mass(&mut q, radius, values, &ordered(values, &[]));
    Ok(Optimum { value: dot(&q, values), row: q.into() })
}

/// The states by nondecreasing value, with the state order breaking ties. `places` has each
/// state's place in that order, or nothing for the natural one.
fn ordered<T: Scalar>(v: &[T], places: &[u32]) -> Vec<usize> {
    let mut x: Vec<usize> = (0..v.len()).collect();
    x.sort_by_key(|&state| places.get(state));
    x.sort_by(|&a, &b| v[a].partial_cmp(&v[b]).unwrap_or(Ordering::Equal));
    x
}

/// The greatest entry less the least; not finite if an entry is not.
fn span<T: Scalar>(v: &[T]) -> T {
    let (max, min) = (v.iter().fold(&v[0], T::greater), v.iter().fold(&v[0], T::lesser));
    if v.iter().all(T::is_finite) { max.minus(min) } else { v[0].constant(f64::INFINITY) }
}

/// `x` lists the states in order.
fn move_mass<T: Scalar>(q: &mut [T], radius: &T, v: &[T], x: &[usize]) {
    let (zero, one) = (radius.constant(0.0), radius.constant(1.0));
    let mut c = one.lesser(&radius.over(&radius.constant(2.0))).clone();
    let (mut j, mut l) = (0, x.len() - 1);
    while c > zero && j < l {
        while j < l && q[x[j]] == zero {
            j += 1;
        }
        // The specification tests for 1, which rounding can overshoot.
        while j < l && q[x[l]] >= one {
            l -= 1;
        }
        if j >= l || v[x[j]] >= v[x[l]] {
            break;
        }
        let d = c.lesser(&q[x[j]]).lesser(&one.minus(&q[x[l]])).clone();
        q[x[j]] -= &d;
        q[x[l]] += &d;
        c -= &d;
    }
}

fn dot<T: Scalar>(q: &[T], v: &[T]) -> T {
    let mut sum = v[0].constant(0.0);
    q.iter().zip(v).for_each(|(q, v)| sum += &q.times(v));
    sum
}

/// One iteration of the specification.
///
/// ```
/// let model = evi::standard::river_swim(6)?;
/// let first = evi::reference::backup(&model, &vec![0.into(); 6])?;
/// assert_eq!((first.policy, first.span), (vec![0, 0, 0, 0, 0, 1], 1.into()));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step<T: Scalar> {
    /// u_{i-1}, which was backed up.
    pub values: DVector<T>,
    /// u_i.
    pub next: DVector<T>,
    /// The first action in the action order that attains each maximum.
    pub policy: Vec<usize>,
    /// The row of each of those actions.
    pub rows: DMatrix<T>,
    /// The span of u_i - u_{i-1}; not finite if they have overflowed.
    pub span: T,
}

/// Computes u_i from u_{i-1}.
///
/// # Errors
/// Unless there is one finite value for each state, and the model has at most 10,000 states, L1
/// balls and one reward for each pair that nature can move.
pub fn backup<T: Scalar>(model: &impl AsView<T>, u: &[T]) -> Result<Step<T>> {
    let model = model.as_view();
    let (states, zero) = (model.state_count(), model.zero());
    check_limit("states in the reference", states, MOST_STATES)?;
    check_vector(u, states, model.precision())?;
    Settings::new(1.0).require_specification("the reference", model)?;
    let x = ordered(u, &model.state_rank);
    let (mut next, mut policy, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    for state in 0..states {
        let mut best: Option<(T, usize, Vec<T>)> = None;
        for pair in model.pairs(state) {
            let mut q = vec![zero.clone(); states];
            pair.transitions().for_each(|(next, p)| q[next].clone_from(p));
            move_mass(&mut q, pair.radius(), u, &x);
            let value = pair.reward().plus(&dot(&q, u));
            if best.as_ref().is_none_or(|best| value > best.0) {
                best = Some((value, pair.action(), q));
            }
        }
        if let Some((value, action, q)) = best {
            next.push(value);
            policy.push(action);
            rows.extend(q);
        }
    }
    let increments: Vec<T> = next.iter().zip(u).map(|(new, old)| new.minus(old)).collect();
    let span = span(&increments);
    let rows = DMatrix::from_row_iterator(states, states, rows);
    Ok(Step { values: u.to_vec().into(), next: next.into(), policy, rows, span })
}

/// Iterates from u_0 = 0 until the span is below `epsilon`, and returns the index i with that
/// iteration. `None` if that has not happened by `max_iterations`, or the values overflow.
///
/// ```
/// let model = evi::standard::river_swim(6)?.with_radius("0.01".parse::<evi::Rational>()?)?;
/// let (i, last) = evi::reference::solve(&model, &"1e-9".parse()?, 1000)?.unwrap();
/// assert_eq!((i, last.policy), (96, vec![1; 6]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Unless epsilon is positive and finite, and there are at most 10,000 states.
pub fn solve<T: Scalar>(
    model: &impl AsView<T>,
    epsilon: &T,
    max_iterations: u64,
) -> Result<Option<(u64, Step<T>)>> {
    let model = model.as_view();
    check_number("epsilon", epsilon, model.precision())?;
    if epsilon <= model.zero() {
        return Err(Fault::value("epsilon", shown(epsilon), "positive").into());
    }
    let mut u = DVector::from_element(model.state_count(), model.zero().clone());
    for i in 1..=max_iterations {
        let step = backup(model, u.as_slice())?;
        if step.span < *epsilon {
            return Ok(Some((i, step)));
        } else if !step.span.is_finite() {
            break;
        }
        u = step.next;
    }
    Ok(None)
}
