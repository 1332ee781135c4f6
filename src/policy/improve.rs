//! Howard's policy iteration for chains with any number of classes, over pairs of an action and a
//! vertex of its L1 ball.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::chain::{Chain, Row};
use crate::error::Outcome;
use crate::model::{Model, Pair};
use crate::scalar::{Arithmetic, Format, Magnitude, Scalar};
use crate::sets::{ConfidenceSet, Ranking, Set};
use crate::solve::{Settings, Solver};
use crate::sweep::{Rule, Sweep};

/// The most policies that are evaluated, by default.
pub(super) const EVALUATIONS: u64 = 10_000;

/// The gain and bias of the last policy that was evaluated.
pub(super) struct Optimised<T> {
    /// Less the model's greatest reward. Gains that only rounding parts are made equal.
    pub(super) gain: Vec<T>,
    /// Its greatest entry is 0.
    pub(super) bias: Vec<T>,
    pub(super) evaluations: u64,
    /// `Converged` here means only that no policy is better by more than rounding.
    pub(super) outcome: Outcome,
}

/// An action with a vertex.
struct Policy<T> {
    rewards: Vec<T>,
    rows: Vec<Row<T>>,
}

pub(super) fn optimise<T: Scalar>(model: &Model<T>, most: u64) -> Optimised<T> {
    let (zero, states) = (model.zero(), model.state_count());
    let flat = vec![zero.clone(); states];
    let bias = first_guess(model).unwrap_or_else(|| flat.clone());
    let mut result =
        Optimised { gain: flat.clone(), bias, evaluations: 0, outcome: Outcome::Converged };
    let mut policy = Policy { rewards: flat, rows: vec![Vec::new(); states] };
    let (mut sweep, mut seen) = (Sweep::new(model, Rule::OPTIMISTIC), HashSet::new());
    // Exact arithmetic cannot revisit a policy. Rounding can, and then nothing is left to gain.
    while policy.improve(model, &mut sweep, &result)
        && (model.format() == Format::Exact || seen.insert(policy.fingerprint()))
    {
        if result.evaluations == most {
            return Optimised { outcome: Outcome::IterationLimit, ..result };
        }
        result.evaluations += 1;
        let Some((gain, bias)) = gain_and_bias(&policy.rows, &policy.rewards, zero) else {
            return Optimised { outcome: Outcome::Overflow, ..result };
        };
        (result.gain, result.bias) = (merge_gains(model, gain), bias);
    }
    result
}

/// The gain and the centred bias of a chain, unless they overflow.
pub(super) fn gain_and_bias<T: Scalar>(
    rows: &[Row<T>],
    rewards: &[T],
    zero: &T,
) -> Option<(Vec<T>, Vec<T>)> {
    let chain = Chain::new(rows, zero);
    let gain = chain.gain(rewards);
    let bias = chain.bias(rewards, &gain);
    let top = bias.iter().fold(&bias[0], |top, h| top.greater(h));
    let bias: Vec<T> = bias.iter().map(|h| h.minus(top).changed(T::simplify)).collect();
    gain.iter().chain(&bias).all(|x| x.plus(x).is_finite()).then_some((gain, bias))
}

/// A bias whose greedy policy is optimal or nearly so, which spares most of the linear solves.
fn first_guess<T: Scalar>(model: &Model<T>) -> Option<Vec<T>> {
    if !model.format().at_most(53) {
        let bias = optimise(&model.convert::<f64>().ok()?, EVALUATIONS).bias;
        return Some(bias.iter().map(|&h| T::from_f64(h, model.precision())).collect());
    }
    // Enough sweeps for a reward to be felt at the far end of a chain cost about one linear solve.
    let range = model.summary.greatest_reward.minus(&model.summary.least_reward).to_f64();
    let settings = Settings::new(range * model.format().roundoff().sqrt().to_f64());
    let mut solver = Solver::new(&settings);
    let mut run = solver.start(model).ok()?;
    while run.step().is_none() && run.iterations() < 4 * model.state_count() as u64 {}
    Some(run.bias().to_vec())
}

/// What rounding may do to a sum of `terms` numbers of this size, with room to spare.
fn noise<T: Scalar>(model: &Model<T>, terms: usize, size: Magnitude) -> T {
    let per_unit =
        model.format().roundoff() * (4.0 * (terms as f64).sqrt() + 4.0) + model.rounding.defect;
    (per_unit * size).to_scalar(model.precision()).unwrap_or_else(|| model.zero().clone())
}

fn merge_gains<T: Scalar>(model: &Model<T>, mut gain: Vec<T>) -> Vec<T> {
    let size = gain.iter().map(Magnitude::of).fold(Magnitude::ZERO, Magnitude::max);
    // The rewards are shifted to be negative, so those that make up a gain average its size.
    let (reward, shift) = (model.rounding.reward, Magnitude::of(&model.summary.greatest_reward));
    let from_input = reward.absolute.min(reward.relative * (shift + size)) * 2.0
        + model.rounding.row * size * 4.0;
    let from_input =
        from_input.to_scalar(model.precision()).unwrap_or_else(|| model.zero().clone());
    let tolerance = noise(model, 4 * model.state_count(), size).plus(&from_input);
    let order = Ranking::new(&gain, &[]).ascending().to_vec();
    for neighbours in order.windows(2) {
        if gain[neighbours[1]].minus(&gain[neighbours[0]]) <= tolerance {
            gain[neighbours[1]] = gain[neighbours[0]].clone();
        }
    }
    gain
}

impl<T: Scalar> Policy<T> {
    /// Switches each state that can do better, first in expected gain and then in bias, and says
    /// whether any did.
    fn improve(
        &mut self,
        model: &Model<T>,
        sweep: &mut Sweep<T>,
        Optimised { gain, bias, .. }: &Optimised<T>,
    ) -> bool {
        let by_bias = Ranking::new(bias, &model.state_rank);
        let one_gain = gain.iter().all(|g| *g == gain[0]);
        let places = if one_gain { Vec::new() } else { lexicographic_places(gain, &by_bias) };
        let by_both = (!one_gain).then(|| Ranking::new(&places, &[]));
        sweep.load(bias);
        sweep.apply(model);

        let terms = model.summary.widest();
        let gain_noise = noise(model, terms, Magnitude::new(1.0));
        let bias_noise = noise(
            model,
            terms,
            Magnitude::of(sweep.floor()) + Magnitude::of(&sweep.extremes().bottom),
        );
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
                    pair.reward.minus(&model.summary.greatest_reward),
                    vertex(&pair, by_both.as_ref().unwrap_or(&by_bias)),
                );
                let offered = score(state, &offer.0, &offer.1);
                let better = held.as_ref().is_none_or(|held| {
                    beyond(&offered.0, &held.0, &gain_noise)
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

/// The expected change of gain under a row, as a share of its expected size, so that a rare step
/// to a better class shows through rounding.
fn climb<T: Scalar>(row: &Row<T>, gain: &[T], from: &T) -> T {
    let zero = from.constant(0.0);
    let changes = row.iter().map(|(next, mass)| gain[*next].minus(from).times(mass));
    let (net, size) = changes.fold((zero.clone(), zero.clone()), |(net, size), change| {
        (net.plus(&change), size.plus(&change.absolute()))
    });
    if size > zero { net.over(&size) } else { zero }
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
