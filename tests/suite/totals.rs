//! Totals and goals, on models that are worked by hand.

use evi::{
    Model, Outcome, Rational, Scalar, Set, Settings, Solution, Total, policy_iteration, solve,
    standard,
};

use crate::support::{exact, last, model, q};

pub(crate) const EPSILON: f64 = 1e-8;

pub(crate) fn total() -> Settings {
    Settings::new(EPSILON).total()
}

/// Checks a converged solution against the totals, in which `inf` may stand.
#[track_caller]
pub(crate) fn assert_totals<T: Scalar>(solution: &Solution<T>, totals: &str) {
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
