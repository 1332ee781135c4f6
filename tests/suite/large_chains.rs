//! Policy iteration on models large enough for sparse factors and Krylov steps.

use evi::{Model, ModelBuilder, Rational, Set, Settings, Solution, policy_iteration, standard};
use rand::RngExt;

use crate::support::{Wide, exacts, q, seeded};

/// Random clusters in which every pair leaves for a state anywhere with probability `leak`.
fn clusters(count: usize, size: usize, leak: f64) -> Model<f64> {
    let (mut random, mut builder) = (seeded(5), ModelBuilder::new(count * size).unwrap());
    for (state, action) in (0..count * size).flat_map(|state| [(state, 0), (state, 1)]) {
        let mut row = [(); 4]
            .map(|()| (state / size * size + random.random_range(0..size), (1.0 - leak) / 4.0))
            .to_vec();
        row.push((random.random_range(0..count * size), leak));
        builder
            .pair(state, action, random.random::<f64>() * (1 + state / size) as f64, 0.0, row)
            .unwrap();
    }
    builder.build().unwrap()
}

/// A ring in which a few states in a hundred can also jump anywhere: wide, and slow all the same.
fn small_world(states: usize) -> Model<f64> {
    let (mut random, mut builder) = (seeded(6), ModelBuilder::new(states).unwrap());
    for (state, action) in (0..states).flat_map(|state| [(state, 0), (state, 1)]) {
        let far = if state % 8 == 0 { random.random_range(0..states) } else { state };
        let row = [
            ((state + 1 + action) % states, 0.4375),
            ((state + states - 1) % states, 0.5),
            (far, 0.0625),
        ];
        builder.pair(state, action, random.random(), 0.0, row).unwrap();
    }
    builder.build().unwrap()
}

/// Checks that the rows leave the occupancy as it is, and that it earns the gain.
fn assert_stationary(model: &Model<f64>, solution: &Solution<f64>) {
    let (shares, rows) = (solution.occupancy(model, None).unwrap(), solution.rows(model).unwrap());
    approx::assert_abs_diff_eq!(rows.transpose() * &shares, shares, epsilon = 1e-13);
    let rewards = solution
        .policy()
        .iter()
        .enumerate()
        .map(|(state, &action)| model.pair(state, action).unwrap().reward());
    let earned: f64 = rewards.zip(&shares).map(|(reward, share)| reward * share).sum();
    approx::assert_abs_diff_eq!(earned, *solution.gain().unwrap().0, epsilon = 1e-7);
}

#[test]
fn every_kind_of_chain_converges_in_few_policies_and_threads_change_no_bit() {
    let double = |model: evi::Result<Model<Rational>>| model.unwrap().convert::<f64>().unwrap();
    let models = [
        double(standard::river_swim(30_000)),
        double(standard::grid(100, 60)),
        double(standard::four_rooms(20)).with_radius(1e-5).unwrap(),
        clusters(6, 800, 0.5_f64.powi(14)),
        clusters(300, 20, 0.5_f64.powi(10)),
        small_world(3000),
    ];
    for model in &models {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| policy_iteration(model, &Settings::new(1e-8)).unwrap())
        };
        let solution = on(1);
        assert!(
            solution.iterations() < 25 && solution == on(3),
            "{model:?}: {}",
            solution.iterations()
        );
        assert_stationary(model, &solution);
    }
}

#[test]
fn every_set_and_direction_converges_on_a_grid() {
    let grid =
        standard::grid(14, 14).unwrap().with_radius(0.002).unwrap().convert::<f64>().unwrap();
    for &set in Set::ALL {
        let hopeful = Settings::new(1e-7).set(set);
        for settings in [hopeful.clone(), hopeful.pessimistic()] {
            for settings in [settings.clone().discount(0.999), settings] {
                let (found, iterated) = (
                    policy_iteration(&grid, &settings).unwrap(),
                    evi::solve(&grid, &settings).unwrap(),
                );
                let [(low, high), (from, to)] = [&found, &iterated]
                    .map(|solution| solution.gain_bounds().or(solution.value_bounds()).unwrap());
                assert!(low <= to && from <= high && found.iterations() < 30, "{settings:?}");
            }
        }
    }
}

#[test]
fn krylov_steps_are_refined_to_a_hundred_digits() {
    let model = clusters(2, 600, 0.5_f64.powi(12)).convert_at::<Wide>(384).unwrap();
    assert!(policy_iteration(&model, &Settings::new(q("1e-100"))).unwrap().iterations() < 10);
}

#[test]
fn long_fractions_are_found_from_their_digits() {
    let model: Model<Rational> =
        standard::garnet(60, 3, 3, 0.0..=0.1, 2).unwrap().convert().unwrap();
    let solution = policy_iteration(&model, &Settings::new(1e-6)).unwrap();
    let (gain, step) = (
        solution.gain().unwrap().0,
        evi::reference::backup(&model, solution.bias().as_slice()).unwrap(),
    );
    assert!(
        gain.denominator().bits() > 1000
            && exacts(&step.next) == exacts(&solution.bias().map(|h| h + gain))
    );
}
