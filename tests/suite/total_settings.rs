//! What minimising and totals mean for the other calls: signs, refusals and saving.

use evi::{
    Model, Rational, Settings, SolveError, Solver, evaluate_policy, policy_iteration, solve,
    standard,
};

use crate::policy_families::any_problem;
use crate::support::{TIE_HEAVY, dense_rows, last, model, q, seeded};
use crate::totals::{EPSILON, assert_totals, total};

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
    let restored: evi::Solution<f64> =
        serde_json::from_str(&serde_json::to_string(&solution).unwrap()).unwrap();
    assert_totals(&restored, "5 inf 0");
    assert_eq!(restored, solution);
}
