//! How many sweeps a contraction is sure to be enough for.

use super::restated::Restatement;
use super::settings::{Problem, Settings};
use crate::criteria::{Quest, Stop};
use crate::error::Result;
use crate::model::AsView;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::ConfidenceSet;
use crate::sweep::Sweep;

/// Outweighs the relative error of a logarithm or a quotient in `f64`.
const ROUNDING: f64 = 1e-14;

/// The sweep by which a span that starts at `first` and shrinks by `rate` is below `tolerance`.
pub(super) fn sweeps_needed(first: Magnitude, tolerance: Magnitude, rate: f64) -> Option<u64> {
    if rate == 1.0 {
        return Some(2);
    }
    // A two-cycle attains the bound, so the quotient is rounded up.
    let (from, to) = (first.ln(), tolerance.ln());
    let fall = (from - to).max(0.0) + ROUNDING * (from.abs() + to.abs() + 1.0);
    (rate > 0.0).then(|| ((fall / -libm::log1p(-rate) * (1.0 + ROUNDING)) as u64).saturating_add(2))
}

/// The iteration by which exact arithmetic is sure to have stopped, from a cold start; `None` if
/// nothing guarantees that it will. For the specification's settings it is
/// floor(ln(epsilon / span u_1) / ln(1 - eta)) + 2. Floats may take a little longer.
///
/// ```
/// let two_cycle = evi::Model::from_slices(2, 1, &[0.0, 1.0, 1.0, 0.0], &[1.0, 0.0], &[0.002; 2])?;
/// assert_eq!(evi::iteration_bound(&two_cycle, &evi::Settings::new(1e-6))?, Some(13_810));
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the settings are not valid for the model.
pub fn iteration_bound<T: Scalar, S: ConfidenceSet>(
    model: &impl AsView<T>,
    settings: &Settings<S>,
) -> Result<Option<u64>> {
    let model = model.as_view();
    if settings.options.goal.is_total() {
        return settings.options.operator(model, settings.set_for(model)).map(|_| None);
    } else if let Some(restatement) = Restatement::new(&settings.options.goal, model)? {
        let mut plain = settings.clone();
        plain.options.goal.quest = Quest::default();
        return iteration_bound(&restatement.apply(model)?, &plain);
    }
    let Problem { operator, criterion } = settings.pose(model)?;
    let test = match criterion.stop() {
        Stop::After(sweeps) => return Ok(Some(sweeps)),
        Stop::WhenTold(_) => return Ok(None),
        Stop::WhenFlat(test) => test,
    };
    let summary = model.summary();
    let best = |state| {
        model.pairs(state).fold(&summary.least_reward, |best, pair| best.greater(pair.reward))
    };
    let worst = (0..model.state_count())
        .fold(&summary.greatest_reward, |worst, state| worst.lesser(best(state)));
    let mut first = summary.greatest_reward.exact() - &worst.exact();
    // Nature can move each state's first value by up to the range of a pair's rewards.
    if operator.set.any_goes_beyond(model)
        && let Some(spread) = Sweep::new(model, operator.clone()).reward_spread()
    {
        first += spread.exact() + spread.exact();
    }
    Ok(match test.threshold.to_rational() {
        Some(threshold) if first >= threshold => {
            sweeps_needed(Magnitude::of(&first), test.tolerance, operator.contraction(model))
        }
        _ => Some(1),
    })
}
