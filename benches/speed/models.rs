//! The models that are timed.

use evi::learn::{Confidence, Counts, Rule, Simulator};
use evi::{Model, ModelBuilder, Rational, Result, standard};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub(crate) const EPSILON: f64 = 1e-6;

/// The seed of every random model: 1, or `EVI_SEED` if that is set.
pub(crate) fn seed() -> u64 {
    std::env::var("EVI_SEED").ok().and_then(|seed| seed.parse().ok()).unwrap_or(1)
}

pub(crate) fn dense(states: usize, actions: usize) -> Result<Model<f64>> {
    sparse(states, actions, states)
}

pub(crate) fn sparse(states: usize, actions: usize, successors: usize) -> Result<Model<f64>> {
    standard::garnet(states, actions, successors, 0.02..=0.2, seed())
}

fn with_hundredth(model: Model<Rational>) -> Result<Model<Rational>> {
    model.with_radius(Rational::from(1) / &100.into())
}

pub(crate) fn river(states: usize) -> Result<Model<Rational>> {
    with_hundredth(standard::river_swim(states)?)
}

pub(crate) fn grid(side: usize) -> Result<Model<Rational>> {
    with_hundredth(standard::grid(side, side)?)
}

/// Rows whose lengths are spread evenly, on a log scale, from 1 to 256.
pub(crate) fn mixed(states: usize) -> Result<Model<f64>> {
    let (mut random, mut builder) =
        (Xoshiro256PlusPlus::seed_from_u64(seed()), ModelBuilder::new(states)?);
    for (state, action) in (0..states).flat_map(|state| (0..4).map(move |action| (state, action))) {
        let length = 256_f64.powf(random.random()) as usize;
        let mut successors: Vec<usize> =
            (0..length).map(|_| random.random_range(0..states)).collect();
        successors.sort_unstable();
        successors.dedup();
        let weights: Vec<f64> = successors.iter().map(|_| 1.0 - random.random::<f64>()).collect();
        let total: f64 = weights.iter().sum();
        let row = successors.into_iter().zip(weights.iter().map(|weight| weight / total));
        builder.pair(state, action, random.random(), random.random_range(0.02..0.2), row)?;
    }
    builder.build()
}

/// What UCRL2, with widths scaled by 0.01, makes of 200 draws from each pair of a sparse model,
/// when one pair in ten has never been visited.
pub(crate) fn count_data(states: usize) -> Result<Model<Rational>> {
    let (mut world, mut counts) =
        (Simulator::new(&sparse(states, 4, 8)?, seed()), Counts::new(states, 4, 0.0..=1.0)?);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed());
    for pair in (0..4 * states).filter(|_| random.random_bool(0.9)) {
        for _ in 0..200 {
            let (reward, next) = world.step(pair / 4, pair % 4)?;
            counts.record(pair / 4, pair % 4, reward, next)?;
        }
    }
    Confidence::new(Rule::Ucrl2, 0.05)?.scale(0.01)?.model(&counts)
}
