//! Files as other tools write them: CRAAM's, Gymnasium's, R's, and interval models.

use evi::{Model, ModelBuilder, Nature, Rational, Set, Settings};

use crate::support::{exacts, holds, model, q};

const OURS: &str = "state,action,next,probability,reward";
const CRAAM: &str = "idstatefrom,idaction,idstateto,probability,reward";

fn read(header: &str, lines: &str) -> evi::Result<Model<Rational>> {
    let model = Model::read_csv(format!("{header}\n{}", lines.replace(' ', "\n")).as_bytes())?;
    // Whatever is read must come back from a file as it was.
    let mut file = Vec::new();
    model.write_csv(&mut file)?;
    let back = Model::<Rational>::read_csv(file.as_slice())?;
    let facts = |model: &Model<Rational>| {
        let ends: Vec<_> = (0..model.state_count()).map(|state| model.is_terminal(state)).collect();
        (model.first_state(), model.has_centres(), ends)
    };
    assert!(back == model && facts(&back) == facts(&model), "{}", String::from_utf8_lossy(&file));
    Ok(model)
}

/// Checks the leading values, at a discount of one half.
fn assert_values(model: &Model<Rational>, settings: Settings, expected: &[&str]) {
    let solution = evi::solve(model, &settings.discount(0.5)).unwrap();
    let (low, high) = solution.value_bounds().unwrap();
    for (state, value) in expected.iter().enumerate() {
        assert!(low[state] <= q(value) && q(value) <= high[state], "{solution:?}");
    }
}

fn plain() -> Settings {
    Settings::new(1e-9)
}

#[test]
fn a_repeated_transition_adds_up() {
    let file = read(OURS, "0,0,0,1/4,0 0,0,1,1/2,1 0,0,0,1/4,2 1,0,0,1/2,0 1,0,1,1/2,0").unwrap();
    let expected = "0,0,0,.5,1,0 0,0,1,.5,1,0 1,0,0,.5,0,0 1,0,1,.5,0,0";
    assert_eq!(file, model(expected));
    let mut builder = ModelBuilder::new(2).unwrap();
    builder.pair_with_rewards(0, 0, 0.0, [(0, 0.25, 0.0), (1, 0.5, 1.0), (0, 0.25, 2.0)]).unwrap();
    builder.pair(1, 0, 0.0, 0.0, [(1, 0.125), (0, 0.5), (1, 0.375)]).unwrap();
    assert_eq!(builder.build().unwrap(), model(expected));
    let boxes =
        read(&format!("{OURS},lower,upper"), "0,0,0,.5,0,.25,.75 0,0,0,.5,0,.5,.5").unwrap();
    assert!(boxes.pair(0, 0).unwrap().bounds().eq([(0, &q("0.75"), &q("1"))]));
}

#[test]
fn a_file_without_state_0_counts_from_1() {
    let file = read(CRAAM, "1,1,1,1,1 1,2,2,1,0 2,1,1,.5,4 2,1,2,.5,4").unwrap();
    assert_eq!(file.first_state(), 1);
    assert_values(&file, plain(), &["3.2", "6.4"]);
    assert_eq!(read(CRAAM, "1,0,0,1,1").unwrap().first_state(), 0);
    for (lines, message) in [
        ("1,0,2,.5,0 2,0,2,1,0", "line 2: state 1, action 0: the probabilities sum to 0.5"),
        ("2,0,2,1,0", "line 2: state 1 has no action"),
    ] {
        let error = read(OURS, lines).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn craam_s_names_bring_its_rules() {
    // Nature moves 0.1 to the listed zero: v = 1 + 0.9 v / 2.
    let (lines, worst) =
        ("0,0,0,1,1 0,0,1,0,1 1,0,1,1,0", plain().set(Set::L1Support).pessimistic());
    let widened = |header| read(header, lines).unwrap().with_radius(q("0.2")).unwrap();
    assert_values(&widened(CRAAM), worst.clone(), &["20/11", "0"]);
    assert_values(&widened(OURS), worst, &["2", "0"]);

    // A state that is only a target is worth 0, even if nature may go anywhere from the others.
    let lines = "0,0,0,.5,1 0,0,1,.5,1";
    assert_values(
        &read(CRAAM, lines).unwrap().with_radius(q("0.5")).unwrap(),
        plain(),
        &["1.6", "0"],
    );
    assert_eq!(
        read(OURS, lines).unwrap_err().to_string(),
        "line 3: state 1 has no action; if nothing follows it, give it one that stays there and pays 0"
    );
    assert!(
        read(CRAAM, "0,0,99999999,1,0").unwrap_err().to_string().contains("state 1 has no action")
    );
}

#[test]
fn nothing_is_earned_after_a_done_line() {
    // State 0 ends the episode when it is reached from state 1, and not otherwise.
    let header = "state,action,next_state,probability,reward,done";
    let passing = read(header, "0,0,1,1,-1,False 1,0,0,1,5,True").unwrap();
    assert_values(&passing, plain(), &["1.5", "5", "0"]);
    // Gymnasium's holes and goals lead to themselves, and need no twin.
    let lake = read(
        &header.replace("done", "terminated"),
        "0,0,1,.5,1,1 0,0,2,.5,0,1 1,0,1,1,0,1 2,0,2,1,0,TRUE",
    )
    .unwrap();
    assert_eq!(lake.state_count(), 3);
    assert_values(
        &lake.with_radius(q("0.5")).unwrap(),
        plain().set(Set::L1Support),
        &["0.75", "0", "0"],
    );
    assert!(
        read(header, "0,0,0,1,0,maybe").unwrap_err().to_string().contains("expected true or false")
    );
    let saved_by_r =
        read(r#""","state","action","next.","probability","reward""#, r#""1",0,0,0,1,2"#);
    assert_eq!(saved_by_r.unwrap(), model("0,0,0,1,2,0"));
}

#[test]
fn intervals_need_no_centre_and_are_solved_as_boxes() {
    // State 0 pays 1 and is left with a probability from 0.3 to 0.6; state 1 is left with 0.5.
    let lines = "0,0,0,1,.2,.9 0,0,1,1,.3,.6 1,0,0,0,.5,.5 1,0,1,0,.5,.5";
    let intervals = read("state,action,next,reward,lower,upper", lines).unwrap();
    assert!(holds(&evi::solve(&intervals, &plain()).unwrap(), &q("5/8")));
    assert!(holds(&evi::solve(&intervals, &plain().pessimistic()).unwrap(), &q("5/11")));
    for error in [
        evi::solve(&intervals, &plain().set(Set::L1)).unwrap_err().into(),
        evi::evaluate(&intervals, &[0, 0], Nature::Nominal).unwrap_err(),
        evi::diameter(&intervals).unwrap_err(),
    ] {
        assert!(error.to_string().contains("bounds but no probabilities"), "{error}");
    }
    // The reward is paid on arriving in state 1.
    let lines = "0,0,1,.6,1,.3,.8 0,0,2,.4,0,.2,.7 1,0,1,1,0,1,1 2,0,2,1,0,1,1";
    let arrival = read(&format!("{OURS},lower,upper"), lines).unwrap();
    let first = |settings: Settings| {
        exacts(evi::solve(&arrival, &settings.horizon(1)).unwrap().values().unwrap()).remove(0)
    };
    assert_eq!([first(plain().pessimistic()), first(plain())], ["0.3", "0.8"].map(q));
}

#[test]
fn the_decimal_mark_is_decided_for_the_whole_file() {
    let header = OURS.replace(',', ";");
    for lines in
        ["0;0;0;0,5;0 0;0;1;0,5;0 1;0;0;1;10.000", "0;0;0;1;10.000", "0;0;0;1;1,234 0;1;0;1.0;0"]
    {
        let error = read(&header, lines).unwrap_err().to_string();
        assert!(error.contains("the mark could be for decimals or thousands"), "{lines}: {error}");
    }
    assert_eq!(
        read(&header, "0;0;0;1;1.234 0;1;0;1;0.5").unwrap(),
        model("0,0,0,1,1.234,0 0,1,0,1,.5,0")
    );
    assert_eq!(read(&header, "0;0;0;1;1,234").unwrap(), model("0,0,0,1,1.234,0"));
}

#[test]
fn a_forbidden_action_is_to_be_left_out() {
    let mut builder = ModelBuilder::new(1).unwrap();
    for error in [
        read(OURS, "0,0,0,1,1 0,1,0,1,-inf").unwrap_err(),
        read(OURS, "0,0,0,1,1 0,1,0,0,0").unwrap_err(),
        builder.pair(0, 0, f64::NEG_INFINITY, 0.0, [(0, 1.0)]).unwrap_err(),
        builder.dense_pair(0, 0, 0.0, 0.0, [0.0]).unwrap_err(),
    ] {
        assert!(error.to_string().ends_with("leave the pair out"), "{error}");
    }
}

#[test]
fn a_stray_quote_is_text_in_a_large_file_too() {
    let mut file = format!("{OURS},note\n0,0,0,1,0,5\" wide\n");
    file.extend((1..60_000).map(|action| format!("0,{action},0,1,0,\"two\nlines of it\"\n")));
    assert_eq!(Model::<f64>::read_csv(file.as_bytes()).unwrap().pair_count(), 60_000);
}

#[test]
fn a_later_version_is_refused() {
    let error = read(&format!("# evi model CSV 3\n{OURS}"), "0,0,0,1,0").unwrap_err();
    assert_eq!(error.to_string(), "line 1: the file has version 3, but this evi reads up to 2");
}
