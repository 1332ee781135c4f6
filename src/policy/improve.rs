//! Howard's policy iteration for chains with any number of classes, over pairs of an action and a
//! vertex of its L1 ball.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::chain::{Allowance, Chain, Row};
use crate::limits;
use crate::model::{ModelView, Pair, Set};
use crate::scalar::{Arithmetic, Format, Magnitude, Scalar};
use crate::sets::{ConfidenceSet, Ranking};
use crate::solve::DEFAULT_MAX_BITS;
use crate::solve::Ending;
use crate::solve::{Settings, Solver};
use crate::sweep::{Operator, Sweep};

/// How many times their likely size the rounding errors are taken to be. The tolerances that
/// use it only steer the search.
const ROOM: f64 = 4.0;

/// The first guess takes up to this many sweeps for each state.
const GUESS_SWEEPS: u64 = 4;

/// When to give up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub(super) evaluations: u64,
    pub(super) allowance: Allowance,
}

impl Budget {
    pub(super) const DEFAULT: Self = Self {
        evaluations: 10_000,
        allowance: Allowance { max_bits: DEFAULT_MAX_BITS, work: limits::WORK },
    };
}

/// The gain and bias of the last policy that was evaluated.
pub(super) struct Optimised<T> {
    /// Less the model's greatest reward. Gains that only rounding parts are made equal.
    pub(super) gain: Vec<T>,
    /// Its greatest entry is 0.
    pub(super) bias: Vec<T>,
    pub(super) evaluations: u64,
    /// `Converged` here means only that no policy is better by more than rounding.
    pub(super) ending: Ending,
    /// Whether the search ended because rounding brought a policy round again.
    revisited: bool,
    policy: Policy<T>,
    /// If there are several gains, the longest expected time to the root of a recurrent class.
    settling_time: Magnitude,
}

/// An action with a vertex.
struct Policy<T> {
    rewards: Vec<T>,
    rows: Vec<Row<T>>,
}

pub(super) fn optimise<T: Scalar>(model: &ModelView<'_, T>, mut budget: Budget) -> Optimised<T> {
    let (zero, states) = (model.zero(), model.state_count());
    let flat = vec![zero.clone(); states];
    let has_choice = model.pair_count() > states || model.summary().greatest_radius > *zero;
    let mut result = Optimised {
        gain: flat.clone(),
        bias: has_choice.then(|| first_guess(model)).flatten().unwrap_or_else(|| flat.clone()),
        evaluations: 0,
        ending: Ending::Converged,
        revisited: false,
        policy: Policy { rewards: flat, rows: vec![Vec::new(); states] },
        settling_time: Magnitude::ZERO,
    };
    let (mut sweep, mut seen) = (Sweep::new(model, Operator::specification()), HashSet::new());
    while result.policy.improve(model, &mut sweep, &result.gain, &result.bias) {
        // Exact arithmetic cannot revisit a policy. Rounding can, and then nothing is left to gain.
        if model.format() != Format::Exact && !seen.insert(result.policy.fingerprint()) {
            return Optimised { revisited: true, ..result };
        } else if result.evaluations == budget.evaluations {
            return Optimised { ending: Ending::Capped, ..result };
        }
        result.evaluations += 1;
        if let Err(ending) = result.evaluate(model, &mut budget.allowance) {
            return Optimised { ending, ..result };
        }
    }
    result
}

impl<T: Scalar> Optimised<T> {
    /// Finds the policy's gain and centred bias.
    fn evaluate(
        &mut self,
        model: &ModelView<'_, T>,
        allowance: &mut Allowance,
    ) -> Result<(), Ending> {
        let chain = Chain::new(&self.policy.rows, model.zero(), allowance)?;
        let gain = chain.gain(&self.policy.rewards);
        let bias = chain.bias(&self.policy.rewards, &gain);
        let top = bias.iter().fold(&bias[0], |top, h| top.greater(h));
        let bias: Vec<T> = bias.iter().map(|h| h.minus(top).changed(T::simplify)).collect();
        if !gain.iter().chain(&bias).all(|x| x.plus(x).is_finite()) {
            return Err(Ending::Overflow);
        }
        allowance.spend(
            model.zero(),
            bias.len(),
            bias.iter().map(T::size_in_bits).max().unwrap_or(0),
        )?;
        (self.gain, self.bias) = (merge_gains(model, gain), bias);
        self.settling_time =
            if self.has_one_gain() { Magnitude::ZERO } else { chain.longest_time() };
        Ok(())
    }

    fn has_one_gain(&self) -> bool {
        self.gain.iter().all(|gain| *gain == self.gain[0])
    }

    /// How far a gain may be from the optimal one of the stored model.
    ///
    /// One gain lies among the increments of any backup. With several, the residual of the gain
    /// equation counts once for each step until the chain settles, and the residuals of the other
    /// rows are below the noise that the last improvement ignored.
    pub(super) fn gain_error(&self, model: &ModelView<'_, T>) -> Magnitude {
        let mut sweep = Sweep::new(model, Operator::specification());
        sweep.load(&self.bias);
        sweep.apply(model);
        let rounding = sweep.error(model).total();
        let largest = |residuals: &mut dyn Iterator<Item = T>| {
            residuals.map(|residual| Magnitude::of(&residual)).fold(Magnitude::ZERO, Magnitude::max)
        };
        if self.has_one_gain() {
            let ends = [&sweep.extremes().low, &sweep.extremes().high];
            return largest(&mut ends.into_iter().map(|end| end.minus(&self.gain[0]))) + rounding;
        } else if self.revisited {
            return Magnitude::INFINITE;
        }
        let (by_gain, by_bias) = (Ranking::new(&self.gain, &[]), Ranking::new(&self.bias, &[]));
        let rows = || self.policy.rows.iter().enumerate();
        let of_gain =
            largest(&mut rows().map(|(state, row)| by_gain.expect(row).minus(&self.gain[state])));
        let of_bias = largest(&mut rows().map(|(state, row)| {
            let earned = self.policy.rewards[state].plus(&by_bias.expect(row));
            earned.minus(&self.bias[state]).minus(&self.gain[state])
        }));
        let of_gain = of_gain + Magnitude::of(&gain_noise(model, &self.gain));
        of_bias
            + Magnitude::of(&bias_noise(model, &sweep))
            + rounding
            + of_gain * self.settling_time
    }

    /// How far a gain may move if every row moves by 1 in the L1 norm, to first order.
    pub(super) fn sensitivity(&self) -> Magnitude {
        let size =
            |vector: &[T]| vector.iter().map(Magnitude::of).fold(Magnitude::ZERO, Magnitude::max);
        size(&self.bias) + size(&self.gain) * self.settling_time
    }
}

/// A bias whose greedy policy is optimal or nearly so, which spares most of the linear solves.
fn first_guess<T: Scalar>(model: &ModelView<'_, T>) -> Option<Vec<T>> {
    if !model.format().at_most(f64::MANTISSA_DIGITS) {
        let bias = optimise(&model.convert::<f64>().ok()?.view, Budget::DEFAULT).bias;
        return Some(bias.iter().map(|&h| T::from_f64(h, model.precision())).collect());
    }
    // Enough sweeps for a reward to be felt at the far end of a chain cost about one linear solve.
    let range = model.summary().greatest_reward.minus(&model.summary().least_reward).to_f64();
    let mut settings =
        Settings::new(range * model.format().roundoff().sqrt().to_f64()).set(Set::L1);
    settings.options.settle_derivatives = false;
    let mut solver = Solver::new(&settings);
    let mut run = solver.start(model).ok()?;
    while run.step().is_none() && run.iterations() < GUESS_SWEEPS * model.state_count() as u64 {}
    Some(run.bias().to_vec())
}

/// What rounding may do to a sum of `terms` numbers of this size, with room to spare.
fn noise<T: Scalar>(model: &ModelView<'_, T>, terms: usize, size: Magnitude) -> T {
    let per_unit =
        model.format().roundoff() * (ROOM * (terms as f64).sqrt() + ROOM) + model.rounding().defect;
    (per_unit * size).to_scalar(model.precision()).unwrap_or_else(|| model.zero().clone())
}

/// The least improvement in a backup that is not rounding.
fn bias_noise<T: Scalar>(model: &ModelView<'_, T>, sweep: &Sweep<T>) -> T {
    let size = Magnitude::of(sweep.floor()) + Magnitude::of(&sweep.extremes().bottom);
    noise(model, model.summary().widest(), size)
}

/// The least difference between gains that is not rounding.
fn gain_noise<T: Scalar>(model: &ModelView<'_, T>, gain: &[T]) -> T {
    let size = gain.iter().map(Magnitude::of).fold(Magnitude::ZERO, Magnitude::max);
    // The rewards are shifted to be negative, so those that make up a gain average its size.
    let (reward, shift) =
        (model.rounding().reward, Magnitude::of(&model.summary().greatest_reward));
    let from_input = reward.absolute.min(reward.relative * (shift + size)) * 2.0
        + model.rounding().row * size * ROOM;
    let from_input =
        from_input.to_scalar(model.precision()).unwrap_or_else(|| model.zero().clone());
    noise(model, 4 * model.state_count(), size).plus(&from_input)
}

fn merge_gains<T: Scalar>(model: &ModelView<'_, T>, mut gain: Vec<T>) -> Vec<T> {
    let tolerance = gain_noise(model, &gain);
    let order = Ranking::new(&gain, &[]).ascending().to_vec();
    for neighbours in order.windows(2) {
        if gain[neighbours[1]].minus(&gain[neighbours[0]]) <= tolerance {
            gain[neighbours[1]] =
                gain[neighbours[0]].clone().with_derivatives_of(|| gain[neighbours[1]].clone());
        }
    }
    gain
}

impl<T: Scalar> Policy<T> {
    /// Switches each state that can do better, first in expected gain and then in bias, and says
    /// whether any did.
    fn improve(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        gain: &[T],
        bias: &[T],
    ) -> bool {
        let by_bias = Ranking::new(bias, &model.state_rank);
        let one_gain = gain.iter().all(|g| *g == gain[0]);
        let places = if one_gain { Vec::new() } else { lexicographic_places(gain, &by_bias) };
        let by_both = (!one_gain).then(|| Ranking::new(&places, &[]));
        sweep.load(bias);
        sweep.apply(model);

        let climb_noise = gain_noise(model, gain);
        let bias_noise = bias_noise(model, sweep);
        let score = |state: usize, reward: &T, row: &Row<T>| {
            let climb =
                if one_gain { model.zero().clone() } else { climb(row, gain, &gain[state]) };
            (climb, reward.plus(&by_bias.expect(row)))
        };
        let mut changed = false;
        for (state, (reward, row)) in self.rewards.iter_mut().zip(&mut self.rows).enumerate() {
            // With one gain the sweep has found the best action already.
            let winner = sweep.winner(model, state).action as usize;
            let mut held =
                (!row.is_empty()).then(|| (model.zero().clone(), score(state, reward, row).1));
            for pair in model.pairs(state).filter(|pair| !one_gain || pair.action == winner) {
                let offer = (
                    pair.reward.minus(&model.summary().greatest_reward),
                    vertex(&pair, by_both.as_ref().unwrap_or(&by_bias)),
                );
                let offered = score(state, &offer.0, &offer.1);
                let better = held.as_ref().is_none_or(|held| {
                    beyond(&offered.0, &held.0, &climb_noise)
                        .then_with(|| beyond(&offered.1, &held.1, &bias_noise))
                        .is_gt()
                });
                if better {
                    ((*reward, *row), held, changed) = (offer, Some(offered), true);
                }
            }
        }
        changed
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (reward, row) in self.rewards.iter().zip(&self.rows) {
            (reward.to_f64().to_bits(), row.len()).hash(&mut hasher);
            row.iter().for_each(|(next, mass)| (next, mass.to_f64().to_bits()).hash(&mut hasher));
        }
        hasher.finish()
    }
}

/// The expected change of gain under a row, given that the gain changes, so that a rare step to a
/// better class shows through rounding.
fn climb<T: Scalar>(row: &Row<T>, gain: &[T], from: &T) -> T {
    let (mut change, mut mass) = (from.zero_like(), from.zero_like());
    for (next, p) in row.iter().filter(|(next, _)| gain[*next] != *from) {
        change += gain[*next].minus(from) * p;
        mass += p;
    }
    if mass > from.zero_like() { change / mass } else { change }
}

fn vertex<T: Scalar>(pair: &Pair<'_, T>, ranking: &Ranking<'_, T>) -> Row<T> {
    let mut row = Vec::new();
    Set::L1.maximizer(pair, ranking, &mut row);
    row
}

/// Compares two numbers, which count as equal within the noise.
fn beyond<T: Scalar>(a: &T, b: &T, noise: &T) -> Ordering {
    let gap = a.minus(b);
    (gap > *noise).cmp(&(-gap > *noise))
}

/// Each state's place by gain and then by bias, as a value for the transfer routine.
fn lexicographic_places<T: Scalar>(gain: &[T], by_bias: &Ranking<'_, T>) -> Vec<T> {
    let mut order = by_bias.ascending().to_vec();
    order.sort_by(|&a, &b| gain[a].partial_cmp(&gain[b]).unwrap_or(Ordering::Equal));
    let mut places = gain.to_vec();
    order
        .iter()
        .zip(0..)
        .for_each(|(&state, place)| places[state] = gain[0].constant(place.into()));
    places
}
