//! Models that mix slowly.

use evi::{Model, ModelBuilder, Result};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::models::seed;

/// Two queues in series, each with room for `side` - 1 jobs. Jobs arrive with probability 0.3, and
/// each server works at 0.25 or, for a price, at 0.35. Every job that waits costs a little.
pub(crate) fn tandem(side: usize) -> Result<Model<f64>> {
    const ARRIVAL: f64 = 0.3;
    const RATES: [f64; 2] = [0.25, 0.35];
    const PRICE: f64 = 0.05;
    let mut builder = ModelBuilder::new(side * side)?;
    for (state, action) in
        (0..side * side).flat_map(|state| (0..4).map(move |action| (state, action)))
    {
        let (first, second, [fast, other_fast]) =
            (state / side, state % side, [action / 2, action % 2]);
        let to = |is_possible: bool, next: usize| if is_possible { next } else { state };
        let row = [
            (to(first + 1 < side, state + side), ARRIVAL),
            (to(first > 0 && second + 1 < side, (state + 1).wrapping_sub(side)), RATES[fast]),
            (to(second > 0, state.wrapping_sub(1)), RATES[other_fast]),
            (state, (1.0 - ARRIVAL - RATES[fast] - RATES[other_fast]).max(0.0)),
        ];
        let cost = (first + second) as f64 / (2 * side) as f64 + PRICE * (fast + other_fast) as f64;
        builder.pair(state, action, -cost, 0.0, row)?;
    }
    builder.build()
}

/// Random clusters of 1,000 states, with 4 actions and 8 successors. Each pair also leads to one
/// state anywhere, with probability 1e-4. Each cluster has its own level of rewards.
pub(crate) fn clusters(count: usize) -> Result<Model<f64>> {
    const SIZE: usize = 1000;
    const LEAK: f64 = 1e-4;
    let (mut random, mut builder) =
        (Xoshiro256PlusPlus::seed_from_u64(seed()), ModelBuilder::new(count * SIZE)?);
    for cluster in 0..count {
        let (states, level) = (cluster * SIZE..(cluster + 1) * SIZE, random.random::<f64>());
        for (state, action) in
            states.clone().flat_map(|state| (0..4).map(move |action| (state, action)))
        {
            let weights = [(); 8].map(|()| 1.0 - random.random::<f64>());
            let scale = (1.0 - LEAK) / weights.iter().sum::<f64>();
            let mut row = weights
                .map(|weight| (random.random_range(states.clone()), weight * scale))
                .to_vec();
            row.push((random.random_range(0..count * SIZE), LEAK));
            builder.pair(state, action, level * random.random::<f64>(), 0.0, row)?;
        }
    }
    builder.build()
}

/// The same model with its states numbered at random.
pub(crate) fn shuffled(model: &Model<f64>) -> Result<Model<f64>> {
    let mut numbers: Vec<usize> = (0..model.state_count()).collect();
    numbers.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed()));
    let mut builder = ModelBuilder::new(numbers.len())?;
    for pair in (0..numbers.len()).flat_map(|state| model.pairs(state)) {
        let row = pair.transitions().map(|(next, p)| (numbers[next], *p));
        builder.pair(numbers[pair.state()], pair.action(), *pair.reward(), *pair.radius(), row)?;
    }
    builder.build()
}
