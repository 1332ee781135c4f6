//! How far apart a model's states are.
//!
//! Each target is a shortest-path problem. Any policy that reaches it bounds the longest journey
//! there, so most targets are ruled out by one linear solve in `f64`, and few are solved in full.

use std::collections::HashSet;
use std::ops::ControlFlow;

use rayon::prelude::*;

use super::driver::Wanted;
use super::game::Game;
use super::search::{Budget, search};
use super::start::shared_graph;
use super::verified::{Failure, Inquiry, relative_tolerance};
use crate::chain::Allowance;
use crate::error::{Fault, Result, check_index};
use crate::kernel::Direction;
use crate::limits;
use crate::model::{AsView, Model, ModelBuilder, ModelView, Slip, is_communicating};
use crate::scalar::{Arithmetic, Magnitude, Scalar, slices};
use crate::sweep::{Operator, Sweep};

/// A first guess at the diameter goes from a target to the state that is furthest from it, this often.
const GUESSES: usize = 3;

/// The targets that are solved in full at one time. It is fixed, so that threads change no bit.
const BATCH: usize = 4;

/// A search for one target has done well enough at this relative error.
const SCREENING_TOLERANCE: f64 = 1e-10;

/// The diameter of the nominal model: the longest, over pairs of states, of the least expected
/// time to travel from one to the other. `None` if the model is not communicating. It is right to
/// half the digits of the scalar, as the gains of [`evaluate`](crate::evaluate) are.
///
/// ```
/// let diameter = evi::diameter(&evi::standard::river_swim(6)?)?;
/// assert_eq!(diameter.unwrap().to_string(), "106045/7203");
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the model is past the [limit](limits::DIAMETER_SIZE), has no probabilities, or was rounded
/// too coarsely for that; or if the scalar cannot hold the times.
pub fn diameter<T: Scalar>(model: &impl AsView<T>) -> Result<Option<T>> {
    let model = model.as_view();
    let mut size = Size::default();
    (0..model.state_count()).try_for_each(|state| size.add(model, state))?;
    among(model, &(0..model.state_count()).collect::<Vec<_>>())
}

/// The [`diameter`] over only the states that can be reached from a start. `None` if some of those
/// have no way back.
///
/// ```
/// // Nothing leads to state 0, and the others swap with probability 1/4.
/// let rows = [0.0, 1.0, 0.0, 0.0, 0.75, 0.25, 0.0, 0.25, 0.75];
/// let model = evi::Model::from_slices(3, 1, &rows, &[0.0; 3], &[0.0; 3])?;
/// assert_eq!((evi::diameter(&model)?, evi::diameter_from(&model, 1)?), (None, Some(4.0)));
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If there is no such state, and as for the diameter.
pub fn diameter_from<T: Scalar>(model: &impl AsView<T>, start: usize) -> Result<Option<T>> {
    let model = model.as_view();
    check_index("the start", start, model.state_count())?;
    let (mut reached, mut seen, mut size) = (vec![start], HashSet::from([start]), Size::default());
    while let Some(&state) = reached.get(size.states as usize) {
        size.add(model, state)?;
        let successors = model.pairs(state).flat_map(|pair| pair.transitions());
        reached.extend(successors.map(|(next, _)| next).filter(|&next| seen.insert(next)));
    }
    reached.sort_unstable();
    match reached.len() < model.state_count() && model.rounding().support_lost {
        true => Err(Failure::Input.into_error()),
        false => among(model, &reached),
    }
}

/// What the limit counts, of the states so far.
#[derive(Default)]
struct Size {
    states: u64,
    transitions: u64,
}

impl Size {
    fn add<T: Scalar>(&mut self, model: &ModelView<'_, T>, state: usize) -> Result<(), Fault> {
        self.states += 1;
        self.transitions +=
            model.pairs(state).map(|pair| pair.transitions().count() as u64).sum::<u64>();
        let (found, limit) = (self.states * self.transitions, limits::DIAMETER_SIZE);
        let what = "states times transitions in a diameter";
        if found > limit { Err(Fault::Limit { what, found, limit }) } else { Ok(()) }
    }
}

/// The diameter over some states, in order, that no action leaves.
fn among<T: Scalar>(model: &ModelView<'_, T>, states: &[usize]) -> Result<Option<T>> {
    model.require_centres("the diameter")?;
    let steps = journeys(model, |state| states.binary_search(&state).ok(), None)?;
    if !is_communicating(&steps) {
        return if model.rounding().support_lost {
            Err(Failure::Input.into_error())
        } else {
            Ok(None)
        };
    }

    let bounds = Screen::new(&steps)?.bounds()?;
    let mut targets: Vec<usize> = (0..states.len()).collect();
    targets.sort_by(|&a, &b| bounds[b].total_cmp(&bounds[a]));
    let (mut longest, slack) =
        (model.zero().clone(), 1.0 + relative_tolerance(model).to_f64() / 2.0);
    for batch in std::iter::once(&targets[..1]).chain(targets[1..].chunks(BATCH)) {
        let beaten = (longest.to_f64() * slack).next_down();
        let contenders = batch
            .par_iter()
            .filter(|&&target| bounds[target] > beaten || !bounds[target].is_finite());
        for time in
            contenders.map(|&target| longest_journey(&steps, target)).collect::<Result<Vec<T>>>()?
        {
            longest = longest.greater(&time).clone();
        }
    }
    Ok(Some(longest))
}

/// The centres among the states that have a new `number`. Every step costs 1 until any `target`
/// absorbs the chain, so the bias is minus the travel time.
fn journeys<T: Scalar>(
    model: &ModelView<'_, T>,
    number: impl Fn(usize) -> Option<usize>,
    target: Option<usize>,
) -> Result<Model<T>> {
    let (zero, one) = (model.zero(), model.zero().one_like());
    let mut builder = ModelBuilder::new((0..model.state_count()).filter_map(&number).count())?;
    for (pair, state) in
        model.all_pairs().filter_map(|pair| number(pair.state).map(|state| (pair, state)))
    {
        if target == Some(state) {
            builder.pair(state, pair.action, zero.clone(), zero.clone(), [(state, one.clone())])?;
        } else {
            let row = pair.transitions().filter_map(|(next, p)| Some((number(next)?, p.clone())));
            builder.pair(state, pair.action, -one.clone(), zero.clone(), row)?;
        }
    }
    Ok(builder.build()?.rounded_as(model, Slip::default()))
}

fn longest_journey<T: Scalar>(steps: &ModelView<'_, T>, target: usize) -> Result<T> {
    let model = journeys(steps, Some, Some(target))?;
    let bias = Inquiry { model: &model, direction: Direction::Optimistic, wanted: Wanted::Bias }
        .answer()?
        .bias;
    Ok(bias[target].minus(slices::least(&bias)))
}

/// Searches in `f64`, for upper bounds on the longest journey to each target.
struct Screen {
    steps: Model<f64>,
    /// It holds the order of elimination, which serves every target.
    budget: Budget,
}

/// What one search has shown.
#[derive(Clone, Copy)]
struct Screened {
    bound: f64,
    furthest: usize,
}

impl Screen {
    fn new<T: Scalar>(steps: &ModelView<'_, T>) -> Result<Self> {
        let double = steps.convert::<f64>()?;
        // Whether a narrow model's own rounding matters is found when the longest journey is solved.
        let steps =
            if steps.format().is_within_double() { double.forget_rounding() } else { double };
        let mut budget = Budget::new(Allowance::DEFAULT, Magnitude::new(SCREENING_TOLERANCE));
        budget.chains.expect(shared_graph(&steps), 0);
        Ok(Self { steps, budget })
    }

    fn bounds(mut self) -> Result<Vec<f64>> {
        let (mut target, mut guess) = (0, 0.0_f64);
        for _ in 0..GUESSES {
            let Screened { bound, furthest } = screen(&self.steps, target, 0.0, &mut self.budget)?;
            (target, guess) = (furthest, if bound.is_finite() { guess.max(bound) } else { guess });
        }
        let bound =
            |target| Ok(screen(&self.steps, target, guess, &mut self.budget.clone())?.bound);
        (0..self.steps.state_count()).into_par_iter().map(bound).collect()
    }
}

/// Searches until the bound is under the `guess`, or no policy is better.
fn screen(
    steps: &ModelView<'_, f64>,
    target: usize,
    guess: f64,
    budget: &mut Budget,
) -> Result<Screened> {
    let (model, operator) = (journeys(steps, Some, Some(target))?, Operator::specification());
    let mut best = Screened { bound: f64::INFINITY, furthest: target };
    let mut watcher = |_, sweep: Option<&Sweep<f64>>| {
        if let Some(sweep) = sweep {
            // Each step of the greedy policy takes at least this much off the time that is left.
            let headway =
                1.0 + sweep.extremes().low - sweep.error(&model).total().to_f64() - f64::EPSILON;
            let bound = -sweep.floor() / headway * (1.0 + 4.0 * f64::EPSILON);
            let is_target_top = sweep.bias()[target] == 0.0;
            if headway > 0.0 && is_target_top && bound < best.bound {
                let furthest = sweep.bias().iter().position(|h| h == sweep.floor());
                best = Screened { bound, furthest: furthest.unwrap_or(target) };
            }
        }
        if best.bound < guess { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    search(Game { model: &model, operator: &operator }, budget, &mut watcher);
    Ok(best)
}
