//! PRISM's explicit files.

use evi::{Model, Prism, Rational, RowSums, Scalar, Settings, policy_iteration};

use crate::support::{model, mutated, q, seeded};

/// The extension of each file, and its text.
type Files<'a> = &'a [(&'a str, &'a str)];

type Change<'a> = &'a dyn Fn(&str) -> Vec<u8>;

const DOOR: Files<'_> = &[
    (
        ".tra",
        "# Transitions (MDP)\n4 3 5\n0 0 0 1/4 push\n0 0 1 0.75 push\n0 1 2 1 walk\n2 0 1 0.5\n2 0 3 0.5\n",
    ),
    (".lab", "# Labels\n0=\"init\" 1=\"deadlock\" 2=\"out\"\n2: 0\n1: 1 2\n3: 1\n"),
    ("1.srew", "# Reward structure \"time\"\n# State rewards\n4 2\n0 1\n3 2\n"),
    ("1.trew", "# Reward structure \"time\"\n# Transition rewards\n4 3 2\n0 0 0 0.5\n0 0 1 0.5\n"),
    ("2.trew", "# Reward structure \"fuel\"\n4 3 1\n0 1 2 7\n"),
];

fn read_bytes<T: Scalar<Precision = ()>>(
    files: &[(&str, Vec<u8>)],
    rewards: Option<&str>,
) -> evi::Result<Prism<T>> {
    let folder = tempfile::tempdir().unwrap();
    let path = |ending: &str| folder.path().join(format!("model{ending}"));
    files.iter().for_each(|(ending, bytes)| std::fs::write(path(ending), bytes).unwrap());
    Prism::read_with(path(files[0].0), rewards, (), RowSums::Check)
}

fn bytes<'a>(files: Files<'a>, change: impl Fn(&str) -> Vec<u8>) -> Vec<(&'a str, Vec<u8>)> {
    files.iter().map(|(ending, text)| (*ending, change(text))).collect()
}

fn read(files: Files<'_>, rewards: Option<&str>) -> evi::Result<Prism<Rational>> {
    read_bytes(&bytes(files, |text| text.into()), rewards)
}

fn door_with_time() -> Model<Rational> {
    model(
        "0,0,0,1/4,1.5,0 0,0,1,3/4,1.5,0 0,1,2,1,1,0 1,0,1,1,0,0 2,0,1,1/2,0,0 2,0,3,1/2,0,0 3,0,3,1,2,0",
    )
}

#[test]
fn an_mdp_has_its_names_its_rewards_and_a_loop_at_each_deadlock() {
    let Prism { model, names, .. } = read(DOOR, None).unwrap();
    assert_eq!(model, door_with_time());
    assert_eq!(
        (names.label("out"), names.initial_states(), names.reward_structure()),
        (Some(&[1][..]), &[2][..], Some("time"))
    );
    assert_eq!(
        [names.action(0, 0), names.action(0, 1), names.action(2, 0)],
        [Some("push"), Some("walk"), None]
    );
    for name in ["fuel", "2"] {
        let fuel = read(DOOR, Some(name)).unwrap().model;
        assert!(fuel.pairs(0).map(|pair| pair.reward().clone()).eq([q("0"), q("7")]));
    }
    assert!(read(DOOR, Some("money")).unwrap_err().to_string().contains("one of time, fuel"));
}

#[test]
fn the_same_model_may_be_saved_in_other_ways() {
    let utf16 = |text: &str| {
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    let changes: [Change<'_>; 4] = [
        &|text| format!("\u{feff}{}", text.replace('\n', " \r\n\r\n")).into(),
        &|text| text.trim_end().replace("0 0", "0\t 0").into(),
        &|text| {
            text.replace("0 1 2 1 walk\n", "")
                .replace("2 0 3 0.5\n", "2 0 3 5e-1\n0 1 2 1.0 walk\n")
                .into()
        },
        &utf16,
    ];
    for change in changes {
        assert_eq!(read_bytes(&bytes(DOOR, change), None).unwrap().model, door_with_time());
    }
    let whole = [DOOR[0].1, "# States\n(s)\n0:(0)\n", DOOR[1].1, DOOR[2].1, DOOR[3].1].join("\n");
    let together = read(&[(".pexp", &whole)], Some("time")).unwrap();
    assert!(together.model == door_with_time() && together.names.initial_states() == [2]);
}

#[test]
fn a_chain_may_pay_by_target_and_an_interval_model_has_no_centre() {
    let chain = read(
        &[(".tra", "2 2\n0 0 0.5\n0 1 0.5\n"), (".trew", "2 1\n0 1 4\n"), (".srew", "2 1\n0 1\n")],
        None,
    )
    .unwrap();
    assert_eq!(chain.model, model("0,0,0,0.5,1,0 0,0,1,0.5,5,0 1,0,1,1,0,0"));

    // The first state is left with a probability from 0.5 to 0.8.
    let files = [
        (".tra", "2 2 3\n0 0 0 [0.1, 0.5] go\n0 0 1 [0.4,0.8] go\n1 0 0 1\n"),
        (".srew", "2 1\n0 1\n"),
    ];
    let (intervals, time) =
        (read(&files, None).unwrap().model, Settings::new(1e-9).total().minimize().goal([1]));
    assert!(intervals.has_bounds() && !intervals.has_centres());
    for (settings, expected) in [(time.clone(), "5/4"), (time.pessimistic(), "2")] {
        assert_eq!(
            policy_iteration(&intervals, &settings).unwrap().values().unwrap()[0],
            q(expected)
        );
    }
}

#[test]
fn what_is_wrong_or_not_supported_is_named() {
    let tra = |text| [(".tra", text)];
    let cases: [(Files<'_>, &str); 16] = [
        (&tra("# Transitions (CTMC)\n2 1\n0 1 1\n"), "the kind CTMC"),
        (&tra("2 2\n0 1 3.5\n1 0 1\n"), "rates of a CTMC"),
        (&tra("2 2 2 1\n"), "POMDP"),
        (&tra("mdp\n0 0 0 1\n"), "Storm's"),
        (&tra("2 1 2\n0 0.5:0 0.5:1\n"), "a row on each line"),
        (&tra("2 1 1\n0 0 1\n"), "line 2: the probability is missing"),
        (&tra("2 2 3\n0 0 1 1\n1 0 1 1\n"), "line 1: 3 lines are announced, but 2 follow"),
        (&tra("2 3 2\n0 0 1 1\n1 0 1 1\n"), "3 choices are announced"),
        (&tra("2 1 1\n0 0 2 1\n"), "line 2: the next state is 2"),
        (
            &tra("2 1 2\n0 0 0 [0.6,0.7]\n0 0 1 [0.5,0.6]\n"),
            "line 2: state 0, action 0: the box is empty",
        ),
        (&tra("99999999 1 1\n0 0 0 1\n"), "far more than 1 lines can name"),
        (&tra("999999999999 1 1\n0 0 0 1\n"), "limit"),
        (
            &[DOOR[0], (".trew", "4 3 2\n0 0 0 1\n0 0 1 2\n")],
            "model.trew: line 3: an MDP's reward belongs to the choice",
        ),
        (&[DOOR[0], (".trew", "4 3 1\n0 0 1 1\n")], "some of this one's transitions have no line"),
        (&[DOOR[0], (".trew", "4 3 1\n0 0 3 1\n")], "no such transition"),
        (&[DOOR[0], (".srew", "5 0\n")], "not those of the model"),
    ];
    for (files, words) in cases {
        let error = read(files, None).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn mutated_files_give_a_model_that_can_be_solved_or_an_error_with_its_file() {
    let mut accepted = 0;
    for seed in 0..1500 {
        let (mut files, at) = (
            bytes(DOOR, |text| text.replace("1/4", ["1/4", "[0,0.5]"][seed % 2]).into()),
            seed / 2 % 4,
        );
        files[at].1 = mutated(&files[at].1, &mut seeded(seed as u64));
        match read_bytes::<f64>(&files, None) {
            Ok(Prism { model, .. }) => {
                accepted += u32::from(evi::solve(&model, &Settings::new(1e-3).horizon(2)).is_ok())
            }
            Err(error) => assert!(matches!(error, evi::Error::Part { .. }), "seed {seed}: {error}"),
        }
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}
