//! Rewards that depend on the next state, against brute force.

use evi::learn::Simulator;
use evi::{
    ConfidenceSet, Model, ModelBuilder, Nature, Pair, Rational, Scalar, Set, Settings, reference,
};

use crate::kl_optimum::kl_dual;
use crate::own_sets::Wrapped;
use crate::sets::{dot, lattice, values};
use crate::support::{
    EVERY_LAYOUT, Family, TIE_HEAVY, dense_rows, exacts, last, model, pick, q, seeded, with_boxes,
    with_transition_rewards,
};

/// Every vertex of these models' sets is a distribution in tenths.
const TENTHS: Family<'_> =
    Family { states: 1..=4, grain: &[10], radii: &["0", "0.2", "0.4", "1.2", "2"], ..TIE_HEAVY };

/// A pair's centre, and its reward for each state, by the definition.
fn spelled_out(pair: &Pair<'_, Rational>, states: usize) -> [Vec<Rational>; 2] {
    let (mut centre, mut rewards) = (vec![q("0"); states], vec![pair.reward().clone(); states]);
    pair.transitions().for_each(|(next, p)| centre[next] = p.clone());
    pair.transition_rewards().for_each(|(next, reward)| rewards[next] = reward.clone());
    assert_eq!(dot(&centre, &rewards), *pair.reward());
    [centre, rewards]
}

fn allows(set: Set, pair: &Pair<'_, Rational>, centre: &[Rational], row: &[Rational]) -> bool {
    let gaps = || row.iter().zip(centre).map(|(a, b)| a.max(b).clone() - a.min(b));
    match set {
        Set::Box if pair.bounds().next().is_some() => (0..row.len()).all(|next| {
            let listed = pair.bounds().find(|bounds| bounds.0 == next);
            listed.map_or(row[next] <= *pair.radius(), |(_, low, high)| {
                (low..=high).contains(&&row[next])
            })
        }),
        Set::Box => gaps().all(|gap| gap <= *pair.radius()),
        Set::L1Support if row.iter().zip(centre).any(|(a, b)| *b == q("0") && a != b) => false,
        _ => gaps().fold(q("0"), |sum, gap| sum + &gap) <= *pair.radius(),
    }
}

#[test]
fn polytopes_agree_with_enumeration() {
    let lattices = [1, 2, 3, 4].map(lattice);
    for seed in 0..240 {
        let mut random = seeded(seed);
        let (set, pessimistic) =
            ([Set::L1, Set::L1Support, Set::Box, Set::Box][seed as usize % 4], seed % 8 < 4);
        let mut model = TENTHS.draw(&mut random);
        if seed % 4 == 3 {
            model = with_boxes(&model, &mut random, &["0", "0.1"], &["0", "0.1", "0.3"]);
        }
        let model = with_transition_rewards(&model, &mut random, &["-3", "0", "1", "1", "2.5"]);
        let (states, discount) = (model.state_count(), q("3/4"));
        let (values, settings) =
            (values(&mut random, states), Settings::new(1.0).set(set).discount(discount.clone()));
        let settings = if pessimistic { settings.pessimistic() } else { settings };

        let targets = |pair: &Pair<'_, Rational>| -> Vec<Rational> {
            let rewards = spelled_out(pair, states).into_iter().nth(1).unwrap();
            rewards.into_iter().zip(&values).map(|(r, v)| r + &(v.clone() * &discount)).collect()
        };
        let worth = |pair: Pair<'_, Rational>| {
            let ([centre, _], targets) = (spelled_out(&pair, states), targets(&pair));
            let rows = lattices[states - 1].iter().filter(|row| allows(set, &pair, &centre, row));
            let attained = rows.map(|row| dot(row, &targets));
            if pessimistic { attained.min() } else { attained.max() }.unwrap()
        };
        let expected: Vec<_> =
            (0..states).map(|state| model.pairs(state).map(worth).max().unwrap()).collect();
        assert_eq!(
            evi::backup(&model, &settings, &values).unwrap().values.as_slice(),
            expected,
            "seed {seed}"
        );

        // The rows lie in their sets and attain those values.
        let mut solver = evi::Solver::new(&settings.horizon(1));
        let solution = solver.start_from(&model, &values).unwrap().finish().unwrap();
        for (state, row) in dense_rows(&solution.rows(&model).unwrap()).iter().enumerate() {
            let pair = model.pair(state, solution.policy()[state]).unwrap();
            assert!(allows(set, &pair, &spelled_out(&pair, states)[0], row), "seed {seed}");
            assert_eq!(dot(row, &targets(&pair)), expected[state], "seed {seed}");
        }
    }
}

#[test]
fn kl_balls_agree_with_the_dual() {
    let floats = |numbers: &[Rational]| numbers.iter().map(Rational::to_f64).collect::<Vec<_>>();
    for seed in 0..150 {
        let mut random = seeded(seed);
        let model = Family { radii: &["0.001", "0.3", "4"], ..TIE_HEAVY }.draw(&mut random);
        let model = with_transition_rewards(&model, &mut random, &["-3", "0", "1", "2.5"]);
        let (values, sign) =
            (floats(&values(&mut random, model.state_count())), [1.0, -1.0][seed as usize % 2]);
        let settings = Settings::new(1.0).set(Set::Kl);
        let settings = if sign < 0.0 { settings.pessimistic() } else { settings };
        let swept = evi::backup(&model.convert().unwrap(), &settings, &values).unwrap().values;
        for (state, found) in swept.iter().enumerate() {
            let worth = |pair: Pair<'_, Rational>| {
                let [centre, rewards] = spelled_out(&pair, values.len()).map(|row| floats(&row));
                let targets: Vec<f64> =
                    rewards.iter().zip(&values).map(|(r, v)| sign * (r + v)).collect();
                sign * kl_dual(&centre, pair.radius().to_f64(), &targets)
            };
            let expected = model.pairs(state).map(worth).fold(f64::MIN, f64::max);
            assert!((found - expected).abs() < 1e-11, "seed {seed}: {found} {expected}");
        }
    }
}

#[test]
fn long_rows_and_users_sets_give_what_each_set_does_alone() {
    for seed in 0..6 {
        let mut random = seeded(seed);
        let model = with_transition_rewards(
            &EVERY_LAYOUT.draw(&mut random),
            &mut random,
            &["-1", "0", "0.3"],
        );
        let (values, set) = (
            values(&mut random, model.state_count()),
            [Set::L1, Set::L1Support, Set::Box][seed as usize % 3],
        );
        let worth = |pair: Pair<'_, Rational>| {
            let [centre, rewards] = spelled_out(&pair, values.len());
            let targets: Vec<_> = rewards.into_iter().zip(&values).map(|(r, v)| r + v).collect();
            set.minimize(&centre, pair.radius(), &targets).unwrap().value
        };
        let expected: Vec<_> =
            (0..values.len()).map(|state| model.pairs(state).map(worth).max().unwrap()).collect();
        let settings = Settings::new(1.0).pessimistic();
        assert_eq!(
            exacts(&evi::backup(&model, &settings.clone().set(set), &values).unwrap().values),
            expected
        );
        if set == Set::L1 {
            let own = settings.set(Wrapped { broken: false });
            assert_eq!(exacts(&evi::backup(&model, &own, &values).unwrap().values), expected);
        }
    }
}

#[test]
fn nature_can_cut_the_chance_of_a_prize() {
    // Nature cuts the chance of the 10 to 0.3, so the sure 4.5 is better.
    let lines =
        "0,0,0,.5,10,.4 0,0,1,.5,0,.4 0,1,0,1,4.5,.4 1,0,0,.5,10,.4 1,0,1,.5,0,.4 1,1,0,1,4.5,.4";
    let (gamble, settings) = (
        model::<Rational>(lines),
        Settings::new(1e-9).discount(0.5).set(Set::L1Support).pessimistic(),
    );
    let answer = |model: &Model<Rational>| {
        let solution = evi::solve(model, &settings).unwrap();
        (exacts(solution.values().unwrap()), solution.policy().to_vec())
    };
    assert_eq!(answer(&gamble), (vec![q("9"); 2], vec![1; 2]));
    assert_eq!(
        answer(&gamble.clone().with_mean_rewards().unwrap()),
        (vec![q("10"); 2], vec![0; 2])
    );
    let mut world = Simulator::new(&gamble, 1);
    assert!(
        (0..50)
            .map(|_| world.step(0, 0).unwrap())
            .all(|step| step == (10.0, 0) || step == (0.0, 1))
    );
}

fn keeps_its_bits<T: Scalar>(
    precision: T::Precision,
    model: &Model<Rational>,
    settings: &Settings,
) {
    let kept = model.convert_at::<T>(precision).unwrap();
    assert_eq!(last(&kept, settings), last(&kept.clone().with_mean_rewards().unwrap(), settings));
}

#[test]
fn a_set_of_one_row_is_the_specification_s() {
    for seed in 0..40 {
        let mut random = seeded(seed);
        let nominal = Family { radii: &["0"], ..if seed < 2 { EVERY_LAYOUT } else { TIE_HEAVY } };
        let model =
            with_transition_rewards(&nominal.draw(&mut random), &mut random, &["-3", "0.1", "1"]);
        let settings = Settings::new(1e-3).max_iterations(30);
        in_each_float!(
            keeps_its_bits,
            &model,
            &settings.clone().set(pick(&mut random, &[Set::L1, Set::L1Support, Set::Box]))
        );
        let first = reference::backup(&model, &vec![q("0"); model.state_count()]).unwrap();
        assert_eq!(
            first.next,
            evi::backup(&model, &settings, first.values.as_slice()).unwrap().values
        );
    }
}

#[test]
fn methods_that_cannot_honour_the_model_refuse_by_name() {
    let moved = model::<Rational>("0,0,0,.5,10,.4 0,0,1,.5,0,.4 1,0,0,1,0,0");
    let mut builder = ModelBuilder::new(1).unwrap();
    builder.box_pair(0, 0, q("1"), q("0"), [(0, ["1"; 3].map(q))]).unwrap();
    for (model, cause) in
        [(moved, "rewards that depend on the next state"), (builder.build().unwrap(), "bounds")]
    {
        let (settings, policy) = (Settings::new(1e-6), vec![0; model.state_count()]);
        for message in [
            evi::certify(&model, &settings).unwrap_err().to_string(),
            reference::solve(&model, &q("0.1"), 5).unwrap_err().to_string(),
        ] {
            assert!(message.contains(cause), "{message}");
        }
        assert!(evi::evaluate(&model, &policy, Nature::Nominal).is_ok());
    }
}

#[test]
fn a_repaired_row_still_earns_its_mean() {
    // The row lacks 1e-6, and its mean reward is 1,000. A ball of next to nothing changes nothing.
    let lines = "0,0,0,.333333,3000,1e-30 0,0,1,.333333,0,1e-30 0,0,2,.333333,0,1e-30 1,0,0,1,0,0 2,0,0,1,0,0";
    let settings = Settings::new(1e-9).pessimistic();
    let exact = evi::backup(&model::<Rational>(lines), &settings, &vec![q("0"); 3]).unwrap();
    assert!(q("999.999999999999") < exact.values[0] && exact.values[0] < q("1000"), "{exact:?}");
    let near = evi::backup(&model::<f64>(lines), &settings, &[0.0; 3]).unwrap();
    assert!((near.values[0] - 1000.0).abs() < 1e-11, "{near:?}");
}

/// The kernels never build a row, and the rows are built without them.
#[test]
fn kernels_give_the_value_of_the_row_that_is_built() {
    for seed in 0..240 {
        let mut random = seeded(seed);
        let (states, bounded) = (pick(&mut random, &[2, 5, 12, 40, 70]), seed % 2 == 0);
        let mut builder = ModelBuilder::new(states).unwrap();
        let radii =
            pick(&mut random, &[&["0"][..], &["0", "0.03", "0.4"], &["0.05", "0.3", "1", "3"]]);
        for state in 0..states {
            let (radius, count) =
                (q(pick(&mut random, radii)), pick(&mut random, &[1, 2, 4, 9, 16, 20, 70]));
            let listed: Vec<usize> =
                crate::support::shuffled(&mut random, states).into_iter().take(count).collect();
            // Where there are bounds, some listed states have no mass.
            let centre = crate::support::distribution(
                &mut random,
                listed.len(),
                states,
                if bounded { 12 } else { 400 },
            );
            let row = listed.into_iter().zip(centre).map(|(next, p)| {
                let [down, up, reward] =
                    [&["0", "0.1"][..], &["0", "0.05", "1"], &["0", "0", "1", "-3", "2.5"]]
                        .map(|choices| q(pick(&mut random, choices)));
                (next, [p.clone(), (&p - down).max(0.into()), (p + up).min(1.into())], reward)
            });
            match bounded {
                true => builder.box_pair_with_rewards(state, 0, radius, row),
                false => builder.pair_with_rewards(
                    state,
                    0,
                    radius,
                    row.map(|(next, [p, ..], reward)| (next, p, reward)),
                ),
            }
            .unwrap();
        }
        let (model, set) = (
            builder.build().unwrap(),
            pick(&mut random, &[Set::L1, Set::L1Support, Set::Box, Set::Box]),
        );
        let model = if seed % 8 == 0 { model.with_mean_rewards().unwrap() } else { model };
        let settings = Settings::new(1e-9).set(set).horizon(1);
        let settings = if seed % 3 == 0 { settings.pessimistic() } else { settings };
        let last: Vec<Rational> = (0..states)
            .map(|_| q(pick(&mut random, &["0", "0", "-1", "-2", "-2.5", "-7"])))
            .collect();
        let mut solver = evi::Solver::new(&settings);
        let solution = solver.start_from(&model, &last).unwrap().finish().unwrap();
        for (state, row) in
            crate::support::dense_rows(&solution.rows(&model).unwrap()).iter().enumerate()
        {
            let [_, rewards] = spelled_out(&model.pair(state, 0).unwrap(), states);
            let earned: Rational =
                (0..states).map(|next| (&rewards[next] + &last[next]) * &row[next]).sum();
            assert_eq!(
                solution.values().unwrap()[state],
                earned,
                "seed {seed}, {set:?}, state {state}"
            );
        }
        let near: Vec<f64> = last.iter().map(Rational::to_f64).collect();
        let double =
            evi::backup(&model.convert::<f64>().unwrap(), &settings, &near).unwrap().values;
        assert!(
            double
                .iter()
                .zip(solution.values().unwrap())
                .all(|(near, exact)| (near - exact.to_f64()).abs() < 1e-12),
            "seed {seed}"
        );
    }
}
