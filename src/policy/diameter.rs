//! How far apart a model's states are.

use rayon::prelude::*;

use super::optimal;
use crate::error::{Error, Outcome, Result, check_limit};
use crate::limits;
use crate::model::{Model, ModelBuilder};
use crate::scalar::{Arithmetic, Scalar};

/// Whether, on the nominal model, some policy leads from each state to each other one.
///
/// ```
/// assert!(evi::is_communicating(&evi::standard::river_swim(6)?));
/// # Ok::<(), evi::Error>(())
/// ```
#[must_use]
pub fn is_communicating<T: Scalar>(model: &Model<T>) -> bool {
    let states = model.state_count();
    let (mut forward, mut backward) = (vec![Vec::new(); states], vec![Vec::new(); states]);
    for pair in model.all_pairs() {
        for (next, _) in pair.transitions() {
            if backward[next].last() != Some(&(pair.state as u32)) {
                backward[next].push(pair.state as u32);
                forward[pair.state].push(next as u32);
            }
        }
    }
    [forward, backward].iter().all(|edges| {
        let (mut reached, mut frontier) = (vec![false; states], vec![0]);
        reached[0] = true;
        while let Some(state) = frontier.pop() {
            let fresh = edges[state as usize]
                .iter()
                .filter(|&&next| !std::mem::replace(&mut reached[next as usize], true));
            frontier.extend(fresh);
        }
        !reached.contains(&false)
    })
}

/// The diameter of the nominal model: the longest, over pairs of states, of the least expected
/// time to travel from one to the other. `None` if the model is not communicating.
///
/// ```
/// let diameter = evi::diameter(&evi::standard::river_swim(6)?)?;
/// assert_eq!(diameter.unwrap().to_string(), "106045/7203");
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the model is past the [limit](limits::COSTLY_LINEAR_STATES), or the scalar cannot hold the times.
pub fn diameter<T: Scalar>(model: &Model<T>) -> Result<Option<T>> {
    check_limit("states in a diameter", model.state_count(), limits::COSTLY_LINEAR_STATES)?;
    if !is_communicating(model) {
        return Ok(None);
    }
    let times: Vec<T> = (0..model.state_count())
        .into_par_iter()
        .map(|target| longest_journey(model, target))
        .collect::<Result<_>>()?;
    Ok(times.into_iter().reduce(|a, b| if b > a { b } else { a }))
}

/// When every step costs 1 until the target absorbs the chain, the bias is minus the travel time.
fn longest_journey<T: Scalar>(model: &Model<T>, target: usize) -> Result<T> {
    let (zero, one) = (model.zero(), model.zero().constant(1.0));
    let mut builder = ModelBuilder::streaming(model.state_count())?;
    for pair in model.all_pairs() {
        if pair.state == target {
            builder.pair(
                target,
                pair.action,
                zero.clone(),
                zero.clone(),
                [(target, one.clone())],
            )?;
        } else {
            let row = pair.transitions().map(|(next, p)| (next, p.clone()));
            builder.pair(pair.state, pair.action, -one.clone(), zero.clone(), row)?;
        }
    }
    let (gain, bias) = optimal(&builder.build()?)?;
    if gain.iter().any(|gain| gain != zero) {
        return Err(Error::Unconverged { outcome: Outcome::PrecisionLimit, iterations: 0 });
    }
    Ok(bias[target].minus(bias.iter().fold(zero, |least, h| least.lesser(h))))
}
