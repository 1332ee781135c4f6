//! How far apart a model's states are.

use rayon::prelude::*;

use super::verified::{Failure, Verified, optimal};
use crate::error::{Result, check_limit};
use crate::limits;
use crate::model::{AsView, ModelBuilder, ModelView, Rounding, is_communicating};
use crate::scalar::{Arithmetic, Scalar};

/// The diameter of the nominal model: the longest, over pairs of states, of the least expected
/// time to travel from one to the other. `None` if the model is not communicating. It is checked
/// as the gains of [`evaluate`](crate::evaluate) are, and right to half the digits of the scalar.
///
/// ```
/// let diameter = evi::diameter(&evi::standard::river_swim(6)?)?;
/// assert_eq!(diameter.unwrap().to_string(), "106045/7203");
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the model is past the [limit](limits::COSTLY_LINEAR_STATES), has no probabilities, or was
/// rounded too coarsely for that; or if the scalar cannot hold the times.
pub fn diameter<T: Scalar>(model: &impl AsView<T>) -> Result<Option<T>> {
    let model = model.as_view();
    check_limit("states in a diameter", model.state_count(), limits::COSTLY_LINEAR_STATES)?;
    model.require_centres("the diameter")?;
    if !is_communicating(model) {
        return if model.rounding().support_lost {
            Err(Failure::Input.into_error())
        } else {
            Ok(None)
        };
    }
    let times: Vec<T> = (0..model.state_count())
        .into_par_iter()
        .map(|target| longest_journey(model, target))
        .collect::<Result<_>>()?;
    Ok(times.into_iter().reduce(|a, b| if b > a { b } else { a }))
}

/// When every step costs 1 until the target absorbs the chain, the bias is minus the travel time.
fn longest_journey<T: Scalar>(model: &ModelView<'_, T>, target: usize) -> Result<T> {
    let (zero, one) = (model.zero(), model.zero().constant(1.0));
    let mut builder = ModelBuilder::new(model.state_count())?;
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
    let journey = builder.build()?;
    let exact = Rounding::default();
    let journey = journey.inheriting(Rounding {
        reward: exact.reward,
        radius: exact.radius,
        ..*model.rounding()
    });
    let Verified { gain, bias } = optimal(&journey)?;
    if gain.iter().any(|gain| gain != zero) {
        return Err(Failure::Input.into_error());
    }
    Ok(bias[target].minus(bias.iter().fold(zero, |least, h| least.lesser(h))))
}
