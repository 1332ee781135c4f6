//! Totals, goals and minimising, on models that are worked by hand.

use evi::{
    Model, ModelBuilder, Outcome, Rational, Scalar, Set, Settings, Solution, SolveError, Solver,
    Total, evaluate_policy, policy_iteration, solve, standard,
};

use crate::policy_families::any_problem;
use crate::support::{TIE_HEAVY, dense_rows, exact, last, model, q, seeded};

const EPSILON: f64 = 1e-8;

fn total() -> Settings {
    Settings::new(EPSILON).total()
}

/// Checks a converged solution against the totals, in which `inf` may stand.
#[track_caller]
fn assert_totals<T: Scalar>(solution: &Solution<T>, totals: &str) {
    assert_eq!(solution.outcome(), Outcome::Converged, "{solution}");
    for (state, expected) in totals.split(' ').enumerate() {
        match (solution.total(state).unwrap(), expected) {
            (Total::PlusInfinity, "inf") | (Total::MinusInfinity, "-inf") => {}
            (Total::Finite { bounds: Some((low, high)), .. }, _) => {
                let (low, high) = (exact(low), exact(high));
                assert!(
                    low <= q(expected)
                        && q(expected) <= high
                        && (high - low).to_f64() < 2.0 * EPSILON,
                    "{solution}"
                );
            }
            _ => panic!("state {state}: {solution}"),
        }
    }
}

/// Both methods in `f64`, and policy iteration in fractions. Gives the policy, on which they must agree.
#[track_caller]
fn assert_all(lines: &str, settings: &Settings, totals: &str) -> Vec<usize> {
    let (double, exactly) =
        (model::<f64>(lines), policy_iteration(&model::<Rational>(lines), settings).unwrap());
    assert_totals(&exactly, totals);
    for solution in
        [solve(&double, settings), policy_iteration(&double, settings)].map(Result::unwrap)
    {
        assert_totals(&solution, totals);
        assert_eq!(solution.policy(), exactly.policy());
    }
    exactly.policy().to_vec()
}

#[test]
fn a_small_step_is_not_taken_for_the_end() {
    // A step costs 1, and one in 1,000 is the last.
    assert_all("0,0,0,0.999,-1,0 0,0,1,0.001,-1,0 1,0,1,1,0,0", &total(), "-1000 0");
    // The first sweep sees 5e-7 where the total is 1, beside an action that pays 9e-7.
    let rare = model::<f64>(
        "0,0,0,0.9999995,0,0 0,0,1,0.0000005,1,0 0,1,2,1,0.0000009,0 1,0,1,1,0,0 2,0,2,1,0,0",
    );
    let solution = policy_iteration(&rare, &total()).unwrap();
    assert_totals(&solution, "1 0 0");
    let swept = last(&rare, &total().epsilon(1e-6).max_iterations(100));
    let (low, high) = swept.value_bounds().unwrap();
    assert!(swept.outcome() == Outcome::IterationLimit && low[0] < 1e-3 && high[0] >= 1.0);
    assert_eq!((solution.policy()[0], swept.policy()[0]), (0, 0));
}

#[test]
fn no_policy_idles_on_a_tie() {
    let lines =
        "0,0,0,1,0,0 0,1,1,1,0,0 1,0,0,1,0,0 1,1,2,0.75,1,0 1,1,3,0.25,0,0 2,0,2,1,0,0 3,0,3,1,0,0";
    assert_eq!(assert_all(lines, &total(), "3/4 3/4 0 0")[..2], [1, 1]);
    assert_eq!(assert_all(lines, &total().reach().goal([2]), "3/4 3/4 1 0")[..2], [1, 1]);
    // For one who minimises, idling is the best there is.
    assert_all(lines, &total().minimize(), "0 0 0 0");
}

#[test]
fn infinite_totals_are_named_and_spoil_nothing() {
    // State 1 costs 1 for ever. State 0 may pay 5 to end, or 1 and risk it.
    let lines = "0,0,1,0.1,1,0.4 0,0,2,0.9,1,0.4 0,1,2,1,5,0 1,0,1,1,1,0 2,0,2,1,0,0";
    let least = total().minimize().set(Set::L1Support);
    assert_eq!(assert_all(lines, &least, "1 inf 0")[0], 0);
    assert_eq!(assert_all(lines, &least.clone().pessimistic(), "5 inf 0")[0], 1);
    assert_eq!(assert_all(lines, &least.clone().set(Set::L1).pessimistic(), "5 inf 0")[0], 1);
    assert_eq!(assert_all(lines, &total().set(Set::L1Support), "inf inf 0")[0], 0);
    // No row of a KL ball empties an entry.
    assert_totals(&solve(&model::<f64>(lines), &least.clone().set(Set::Kl)).unwrap(), "5 inf 0");

    let (double, exactly) = (
        solve(&model::<f64>(lines), &least).unwrap(),
        solve(&model::<Rational>(lines), &least).unwrap(),
    );
    assert!(
        double.values().unwrap()[1] == f64::INFINITY
            && double.value_bounds().unwrap().0[1] == f64::INFINITY
    );
    assert!(exactly.values().is_none() && exactly.infinite_states().eq([1]));
    assert_eq!(exactly.convert::<f32>().unwrap().values().unwrap()[1], f32::INFINITY);
}

#[test]
fn rewards_of_both_signs_need_cycles_that_lose() {
    // Going round earns 1 and costs 2, and each state may leave instead.
    let round =
        |back: &str| format!("0,0,1,1,1,0 0,1,2,1,0,0 1,0,0,1,{back},0 1,1,2,1,-0.5,0 2,0,2,1,0,0");
    assert_all(&round("-2"), &total(), "1/2 -1/2 0");
    for back in ["-1", "-0.5"] {
        for error in [
            solve(&model::<f64>(&round(back)), &total()).unwrap_err().to_string(),
            policy_iteration(&model::<Rational>(&round(back)), &total()).unwrap_err().to_string(),
        ] {
            assert!(error.contains("both signs"), "{error}");
        }
    }
    // Sweeps from 0 would idle in state 0 and take the 1 at the last moment, for ever.
    assert_all("0,0,0,1,0,0 0,1,1,1,1,0 1,0,2,1,-0.75,0 2,0,2,1,0,0", &total(), "1/4 -3/4 0");
}

#[test]
fn nature_cannot_move_an_end() {
    // A hostile nature moves 0.1 from the end back to the start, so a step ends with probability 0.4.
    let lines = "0,0,0,0.5,-1,0.2 0,0,1,0.5,-1,0.2 1,0,1,1,0,0.2";
    assert_all(lines, &total().pessimistic(), "-5/2 0");
    assert_all(lines, &total().goal([1]), "-5/3 0");
    let discounted = policy_iteration(
        &model::<Rational>(lines),
        &Settings::new(EPSILON).goal([1]).pessimistic().discount(0.5),
    );
    assert_eq!(discounted.unwrap().values().unwrap().as_slice(), [q("-10/7"), q("0")]);
}

#[test]
fn a_budget_that_just_closes_a_way_does_so_in_floats() {
    let lines = |radius: &str| {
        format!(
            "0,0,0,0.7,0,{radius} 0,0,1,0.1,0,{radius} 0,0,2,0.2,0,{radius} 1,0,1,1,0,0 2,0,2,1,0,0"
        )
    };
    let worst = total().reach().goal([1, 2]).set(Set::L1Support).pessimistic();
    assert_all(&lines("0.6"), &worst, "0 1 1");
    assert_all(&lines("0.599999999999"), &worst, "1 1 1");
    assert_totals(
        &solve(&model::<Rational>(&lines("0.6")).convert::<f32>().unwrap(), &worst).unwrap(),
        "0 1 1",
    );
    // These two radii are one `f64`, so neither answer may be claimed.
    for radius in ["0.60000000000000000001", "0.59999999999999999999"] {
        let unsure = last(&model::<f64>(&lines(radius)), &worst);
        let (low, high) = unsure.value_bounds().unwrap();
        assert!(
            unsure.explanation().unwrap().contains("rounding hides")
                && (low[0], high[0]) == (0.0, 1.0)
        );
    }
}

#[test]
fn a_kl_ball_leaks_as_its_formula_says() {
    // From the centre (1, 0), the ball of radius b can move 1 - exp(-b).
    let stuck = model::<f64>("0,0,0,1,-1,0.1 1,0,1,1,0,0");
    for solution in
        [solve(&stuck, &total().set(Set::Kl)), policy_iteration(&stuck, &total().set(Set::Kl))]
    {
        assert!(
            (solution.unwrap().values().unwrap()[0] - 1.0 / (-0.1_f64).exp_m1()).abs() < EPSILON
        );
    }
    assert_totals(&solve(&stuck, &total().set(Set::Kl).pessimistic()).unwrap(), "-inf 0");
}

/// A walk between ruin at 0 and the goal, which may also stand still.
fn gambler(goal: usize, up: f64) -> Model<f64> {
    let mut builder = ModelBuilder::new(goal + 1).unwrap();
    for state in 0..=goal {
        builder.pair(state, 0, 0.0, 0.0, [(state, 1.0)]).unwrap();
        if 0 < state && state < goal {
            builder.pair(state, 1, 0.0, 0.0, [(state - 1, 1.0 - up), (state + 1, up)]).unwrap();
        }
    }
    builder.build().unwrap()
}

#[test]
fn long_walks_have_the_gamblers_chances() {
    let reach = |goal| Settings::new(1e-6).reach().goal([goal]);
    let (fair, favoured) = (
        policy_iteration(&gambler(20_000, 0.5), &reach(20_000)).unwrap(),
        solve(&gambler(2000, 0.75), &reach(2000)).unwrap(),
    );
    let chances: [(_, &dyn Fn(f64) -> f64); 2] =
        [(fair, &|state| state / 20_000.0), (favoured, &|state| 1.0 - 3_f64.powf(-state))];
    for (solution, chance) in chances {
        let (low, high) = solution.value_bounds().unwrap();
        assert!((0..low.len()).all(|state| {
            (low[state] - 1e-15..=high[state] + 1e-15).contains(&chance(state as f64))
        }));
        assert!(solution.policy()[1..low.len() - 1].iter().all(|&action| action == 1));
    }
}

/// A slippery square with holes, and a goal in the last corner.
#[cfg(feature = "rug")]
fn lake(side: usize, seed: u64, radius: &str, cost: &str) -> Model<Rational> {
    use rand::RngExt;

    let (mut builder, mut random) = (ModelBuilder::new(side * side).unwrap(), seeded(seed));
    for (state, x, y) in (0..side * side).map(|state| (state, state % side, state / side)) {
        let around = [(x + 1, y), (x, y + 1), (x.max(1) - 1, y), (x, y.max(1) - 1)]
            .map(|(x, y)| x.min(side - 1) + side * y.min(side - 1));
        if state + 1 == side * side || random.random_bool(0.12) {
            builder.pair(state, 0, q("0"), q("0"), [(state, q("1"))]).unwrap();
            continue;
        }
        for way in 0..4 {
            let row = [(0, "0.8"), (1, "0.1"), (3, "0.1")]
                .map(|(turn, p)| (around[(way + turn) % 4], q(p)));
            builder.pair(state, way, q(cost), q(radius), row).unwrap();
        }
    }
    builder.build().unwrap()
}

/// These are large enough to be solved under a toll, and plays on them may last for ages.
/// The emulated wide float would take many minutes.
#[cfg(feature = "rug")]
#[test]
fn the_bounds_on_lakes_hold_what_wide_floats_find() {
    for seed in 0..8 {
        let lake = lake(17, seed, ["0", "0.05", "0.2", "0.3"][seed as usize % 4], "1");
        let base = Settings::new(1e-6).set(Set::L1Support);
        let base = if seed < 4 { base.pessimistic() } else { base };
        for settings in [
            base.clone().reach().goal([288]),
            base.clone().reach().goal([288]).minimize(),
            base.total().minimize(),
        ] {
            let double = lake.convert::<f64>().unwrap();
            let found = policy_iteration(&double, &settings)
                .unwrap_or_else(|error| panic!("{seed} {settings:?}: {error}"));
            let wide = lake.convert_at::<crate::support::Wide>(200).unwrap();
            let finer = settings.epsilon(1e-12);
            let (low, high) = found.value_bounds().unwrap();
            for truth in
                [policy_iteration(&wide, &finer), evaluate_policy(&wide, found.policy(), &finer)]
            {
                let truth = truth
                    .unwrap_or_else(|error| panic!("{seed} {finer:?}: {error}"))
                    .convert::<f64>()
                    .unwrap();
                let (least, most) = truth.value_bounds().unwrap();
                assert!(
                    (0..low.len())
                        .all(|state| low[state] <= most[state] && least[state] <= high[state]),
                    "{seed} {finer:?}"
                );
            }
        }
    }
}

#[test]
fn reaching_within_a_horizon_counts_each_play_once() {
    // The river's second state is reached with 0.6 at each try, and would be left again.
    let (river, settings) =
        (standard::river_swim(3).unwrap(), Settings::new(EPSILON).reach().goal([1]).horizon(3));
    assert_eq!(
        solve(&river, &settings).unwrap().values().unwrap().as_slice(),
        ["0.936", "1", "1"].map(q)
    );
    assert_eq!(
        solve(&river, &settings.minimize()).unwrap().values().unwrap().as_slice(),
        ["0", "1", "0.784"].map(q)
    );
}

#[test]
fn minimising_is_maximising_the_negated_rewards() {
    for seed in 0..150 {
        let (given, settings) = any_problem(&TIE_HEAVY, &mut seeded(seed));
        let (mut file, settings) = (Vec::new(), settings.max_iterations(300));
        given.write_csv(&mut file).unwrap();
        let file = String::from_utf8(file).unwrap();
        let negate = |line: &str| {
            let mut cells: Vec<String> = line.split(',').map(String::from).collect();
            cells.get_mut(4).into_iter().for_each(|cell| {
                _ = cell.parse::<Rational>().map(|reward| *cell = (-reward).to_string())
            });
            cells.join(",") + "\n"
        };
        let [costs, rewards] = [file.lines().map(negate).collect(), file.clone()]
            .map(|text: String| Model::<f64>::read_csv(text.as_bytes()).unwrap());
        let least = settings.clone().minimize();
        let by_policies = |model, settings| {
            policy_iteration(model, settings).or_else(SolveError::last_iterate).unwrap()
        };
        for (least, most) in [
            (last(&costs, &least), last(&rewards, &settings)),
            (by_policies(&costs, &least), by_policies(&rewards, &settings)),
        ] {
            assert_eq!(
                (least.outcome(), least.policy(), -least.bias()),
                (most.outcome(), most.policy(), most.bias().clone())
            );
            assert_eq!(
                least.gain().map(|(low, high)| (-high, -low)),
                most.gain().map(|(low, high)| (*low, *high))
            );
            assert_eq!(least.value_bounds().map(|(low, high)| (-high, -low)), most.value_bounds());
            assert_eq!(
                dense_rows(&least.rows(&costs).unwrap()),
                dense_rows(&most.rows(&rewards).unwrap())
            );
        }
    }
}

#[test]
fn the_other_calls_keep_the_users_sign() {
    let (costs, least) = (
        model::<f64>("0,0,1,1,3,0 0,1,0,0.5,1,0.5 0,1,1,0.5,1,0.5 1,0,1,1,0,0"),
        total().minimize(),
    );
    // Nature ends three steps in four.
    let solution = policy_iteration(&costs, &least).unwrap();
    approx::assert_abs_diff_eq!(
        solution.action_values(&costs).unwrap().as_slice(),
        &[3.0, 4.0 / 3.0, 0.0][..],
        epsilon = 1e-12
    );
    assert_totals(&evaluate_policy(&costs, &[0, 0], &least).unwrap(), "3 0");
    assert_totals(
        Solver::new(&least).start_from(&costs, &[7.0, 7.0]).unwrap().finish().unwrap(),
        "4/3 0",
    );
    assert_eq!(evi::backup(&costs, &least, &[4.0, 0.0]).unwrap().values.as_slice(), [2.0, 0.0]);
    // At a discount of 1/2 the cost is 1/(1 - (1 - b)/4), whose slope at b = 1/2 is -16/49.
    let discounted =
        policy_iteration(&costs, &Settings::new(1e-12).discount(0.5).minimize()).unwrap();
    let slopes = discounted.sensitivity(&costs, Some(&[1.0, 0.0])).unwrap();
    assert!(
        (slopes.radii[1] + 16.0 / 49.0).abs() < 1e-9
            && (slopes.rewards[1] - 8.0 / 7.0).abs() < 1e-9
    );

    let split = last(&model::<f64>("0,0,0,1,1,0 1,0,1,1,3,0"), &Settings::new(1e-6).minimize());
    assert!(
        split
            .explanation()
            .unwrap()
            .contains("at least 2.999 from state 1 but at most 1.001 from state 0"),
        "{split}"
    );
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let river = standard::river_swim(3).unwrap();
    let refusals = [
        (solve(&river, &total().discount(0.5)).map(drop).map_err(evi::Error::from), "a discount"),
        (solve(&river, &total().goal([3])).map(drop).map_err(Into::into), "a goal is 3"),
        (
            solve(&river, &Settings::new(EPSILON).discount(1.0)).map(drop).map_err(Into::into),
            "`total`",
        ),
        (
            evi::certify(&river, &Settings::new(EPSILON).minimize()).map(drop).map_err(Into::into),
            "minimising",
        ),
        (evi::Study::new(&river, &total(), &[]).map(drop), "totals"),
        (
            evi::evaluate_randomized(&river, &vec![q("1/2"); 6], &total())
                .map(drop)
                .map_err(Into::into),
            "randomised",
        ),
    ];
    for (result, words) in refusals {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
#[cfg(feature = "serde")]
fn totals_and_their_settings_are_saved_whole() {
    let (costs, least) =
        (model::<f64>("0,0,2,1,5,0 1,0,1,1,1,0 2,0,0,1,1,0"), total().minimize().goal([2]));
    let settings: Settings = serde_json::from_str(&serde_json::to_string(&least).unwrap()).unwrap();
    let solution = solve(&costs, &settings).unwrap();
    let restored: Solution<f64> =
        serde_json::from_str(&serde_json::to_string(&solution).unwrap()).unwrap();
    assert_totals(&restored, "5 inf 0");
    assert_eq!(restored, solution);
}

#[test]
fn no_repair_makes_a_free_step_pay() {
    // Nature can keep a play in state 0 for ever, and the one reward is for leaving it.
    let lines = |stay: &str, leave: &str| format!("0,0,0,{stay},0,1 0,0,1,{leave},1,1 1,0,1,1,0,0");
    let settings = total().set(Set::L1Support);
    // The mean is 1/3, and the mass that pays it is 0.333333.
    assert_all(&lines("0.666666", "0.333333"), &settings, "1000000/999999 0");
    // A narrow row's sum is off once it is widened.
    let single = model::<f32>(&lines("0.9", "0.1"));
    let narrow = policy_iteration(&single, &settings.clone().epsilon(1e-3)).unwrap();
    let wide =
        policy_iteration(&single.convert::<f64>().unwrap(), &settings.epsilon(1e-3)).unwrap();
    assert!((narrow.values().unwrap()[0] - 1.0).abs() < 1e-3);
    assert!((wide.values().unwrap()[0] - 1.0).abs() < 1e-3);
}

#[test]
fn a_goal_includes_its_terminal_twin() {
    // State 1 has an ordinary line, so the `done` line to it leads to a fourth state.
    let file =
        "state,action,next,probability,reward,done\n0,0,1,0.5,0,1\n0,0,2,0.5,0,1\n1,0,0,1,0,0\n";
    let model = Model::<f64>::read_csv(file.as_bytes()).unwrap();
    assert_totals(&solve(&model, &total().reach().goal([1])).unwrap(), "1/2 1 0 1");
}

#[test]
fn a_way_to_an_unlisted_state_is_no_free_cycle() {
    // Nature sends state 0 to state 1, which costs 2 and is returned to one time in 20.
    let lines = "0,0,0,0.5,2,1 0,0,2,0.5,2,1 0,1,2,1,0,2 1,0,2,1,2,0.1 2,0,2,1,0,0";
    assert_eq!(assert_all(lines, &total().minimize().pessimistic(), "40/19 40/19 0")[0], 1);
}

#[test]
fn idling_is_found_among_rewards_of_both_signs() {
    // State 0 may idle or pay 5 to end. The greater reward of state 1 has nothing to do with that.
    let lines = "0,0,0,1,0,0 0,1,0,0.3,0,0.2 0,1,2,0.7,-5,0.2 1,0,2,1,4,0 2,0,2,1,0,0";
    assert_eq!(assert_all(lines, &total().set(Set::L1Support).pessimistic(), "0 4 0")[0], 0);
}
