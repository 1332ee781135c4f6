use serde_json::{Value, json};

use super::progress::{Mark, advice};
use super::*;

/// The JSON for a stored case, without the time.
fn solved(case: &str, options: &str) -> Result<Value> {
    let path = format!("tests/cases/exact/{case}.csv");
    let arguments = Arguments::try_parse_from(
        ["solve", &path, "--json"].into_iter().chain(options.split(' ')),
    )?;
    let mut object = serde_json::to_value(run(&arguments)?)?;
    assert!(object.as_object_mut().unwrap().shift_remove("solve_seconds").unwrap().is_f64());
    Ok(object)
}

#[test]
fn the_object_has_the_documented_form() {
    let expected = json!({
        "outcome": "converged", "iterations": 5, "first_state": 0, "policy": [1, 0, 0],
        "values": ["41/32", "133/64", "133/64"], "bias": ["-51/64", "0", "0"],
        "rows": [{"0": "1/2", "1": "1/2"}, {"0": "3/4", "1": "1/4"}, {"0": "3/4", "1": "1/4"}],
        "gain": ["51/128", "103/256"],
    });
    let in_scalar = |scalar| {
        solved("custom-orders", &format!("--epsilon 0.01 --state-order 2,0,1 --action-order 2,1,0 --repeat 2 --scalar {scalar}")).unwrap()
    };
    assert_eq!(in_scalar("exact").to_string(), expected.to_string());
    assert_eq!(in_scalar("certified")["rows"], expected["rows"]);
    for scalar in ["f64", "f32", "f16", "mp100"] {
        assert_eq!(in_scalar(scalar)["values"][0], "1.28125");
    }
}

#[test]
fn outcomes_are_named_and_what_overflows_is_left_out() {
    let large = solved("overflow-f32", "--epsilon 1e35 --scalar f32").unwrap();
    assert!(large["outcome"] == "converged" && large.get("values").is_none());
    for (case, options, outcome) in [
        ("overflow-hidden-by-max", "--epsilon 1 --scalar f32", "overflow"),
        ("periodic-zero-radius", "--scalar certified", "cycle"),
        ("periodic-zero-radius", "--radius 1/2", "converged"),
        ("periodic-zero-radius", "--aperiodicity 0.5", "converged"),
        ("growth-false-stop", "--scalar bf16", "precision_limit"),
        ("growth-false-stop", "--max-iterations 3 --threads 2", "iteration_limit"),
    ] {
        assert_eq!(solved(case, options).unwrap()["outcome"], outcome);
    }
}

#[test]
fn methods_and_criteria_reach_the_library() {
    let cycle = |options: &str| {
        solved("periodic-zero-radius", &format!("--scalar exact {options}")).unwrap()
    };
    assert_eq!(cycle("--method policy-iteration")["gain"], json!(["1/2", "1/2"]));
    assert_eq!(cycle("--horizon 3")["values"], json!(["2", "1"]));
    assert_eq!(
        cycle("--discount 0.5 --set box --radius 1 --pessimistic")["values"],
        json!(["1", "0"])
    );
}

#[test]
fn policy_iteration_prints_each_gain_and_can_pick_its_precision() {
    let several = solved("multichain-zero-radius", "--method policy-iteration").unwrap();
    assert!(several["outcome"] == "converged" && several["gain_bounds"][1].is_array());
    assert_eq!(several["gains"], json!(["1", "1.0009765625"]));

    let precise =
        solved("periodic-zero-radius", "--method policy-iteration --scalar auto --epsilon 1e-60")
            .unwrap();
    let [low, high] =
        [0, 1].map(|end| precise["gain"][end].as_str().unwrap().parse::<Rational>().unwrap());
    assert!(
        precise.get("gains").is_none() && (high - &low).to_f64() < 1e-60 && low.to_f64() == 0.5
    );
    assert!(solved("periodic-zero-radius", "--scalar auto").is_err());
}

#[test]
fn a_slow_run_is_told_of_policy_iteration_early() {
    // The span halves in 1,000 sweeps, which take half a second.
    let advice = |goal: f64, span: f64, seconds: f64| {
        let (earlier, now) = (Mark { sweeps: 1000, span: 1.0 }, Mark { sweeps: 2000, span });
        advice(earlier, now, goal, Duration::from_secs_f64(seconds))
    };
    let slow = advice(0.5_f64.powi(41), 0.5, 1.0).unwrap();
    assert!(slow.contains("another 20 s") && slow.contains("--method policy-iteration"), "{slow}");
    assert!(advice(1e-6, 1.0, 1.0).unwrap().contains("no end in sight"));
    assert_eq!([advice(0.5_f64.powi(5), 0.5, 1.0), advice(1e-6, 1.0, 0.1)], [None, None]);
}

#[test]
fn the_state_order_need_not_name_the_states_that_end_episodes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "state,action,next,probability,reward,done\n0,0,1,1,1,0\n1,0,0,.5,0,0\n1,0,1,.5,2,1",
    )
    .unwrap();
    let words =
        ["solve", file.path().to_str().unwrap(), "--state-order", "1,0", "--discount", "0.5"];
    assert!(run(&Arguments::try_parse_from(words).unwrap()).unwrap().converged());
}

#[test]
fn bad_input_is_an_error() {
    for options in [
        "--epsilon 0",
        "--epsilon 1e-60 --scalar f32",
        "--scalar mp1",
        "--scalar f128",
        "--radius -1",
        "--state-order 0",
        "--discount 1",
        "--set kl --scalar exact",
        "--repeat 0",
    ] {
        assert!(solved("periodic-zero-radius", options).is_err(), "{options}");
    }
    assert!(solved("absent", "--rescale").unwrap_err().to_string().contains("absent.csv"));
}

/// The report on some files, of which the first is the model.
fn reported(files: &[(&str, &str)], options: &str) -> Result<Report> {
    let folder = tempfile::tempdir()?;
    files.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
    let path = folder.path().join(files[0].0).display().to_string();
    run(&Arguments::try_parse_from(["solve", &path].into_iter().chain(options.split_whitespace()))?)
}

#[test]
fn goals_are_labels_or_numbers_and_reports_use_the_names() {
    let files = [
        ("m.tra", "3 2 3\n0 0 1 0.5 dash\n0 0 2 0.5 dash\n0 1 1 1 walk\n"),
        ("m.lab", "0=\"init\" 1=\"home\" 2=\"lost\"\n0: 0\n1: 1\n"),
        ("m.srew", "# Reward structure \"time\"\n3 2\n0 2\n2 1\n"),
    ];
    let object = |options: &str| {
        serde_json::to_value(reported(&files, &format!("--json {options}")).unwrap()).unwrap()
    };
    for scalar in ["f64", "exact", "auto"] {
        let least = object(&format!(
            "--total --minimize --goal home --rewards time --method policy-iteration --scalar {scalar}"
        ));
        assert_eq!(
            (&least["values"], &least["infinite_states"]),
            (&json!(["2", "0", "inf"]), &json!([2]))
        );
        assert_eq!(
            (&least["action_names"][0], &least["value_bounds"][1][2]),
            (&json!("walk"), &json!("inf"))
        );
    }
    assert_eq!(object("--reach --goal 2 --horizon 1")["values"], json!(["0.5", "0", "1"]));
    let text = reported(&files, "--reach --goal home,2").unwrap().to_string();
    assert!(text.contains("initial     state 0, probability 1"), "{text}");
    assert!(
        reported(&files, "--method policy-iteration")
            .unwrap()
            .to_string()
            .contains("--total and --reach")
    );

    for (options, words) in [
        ("--total --goal away", "one of init, home, lost"),
        ("--reach --goal lost", "no state has the label lost"),
        ("--layout sas", ".npz"),
        ("--rewards cash", "one of time"),
    ] {
        assert!(reported(&files, options).unwrap_err().to_string().contains(words));
    }
    assert!(reported(&[("m.jani", "{}")], "").unwrap_err().to_string().contains("not supported"));
}

#[test]
fn a_policy_that_never_ends_is_pointed_out() {
    let files =
        [("m.csv", "state,action,next,probability,reward\n1,0,1,1,0\n1,1,2,1,5\n2,0,2,1,0")];
    let text = reported(&files, "--total --minimize --goal 2").unwrap().to_string();
    assert!(text.contains("never ends  from state 1"), "{text}");
}
