//! What is saved comes back bit for bit.

use evi::learn::{Agent, Confidence, Counts, Rule, Simulator};
use evi::{Model, Rational, Scalar, Set, Settings, Solution, standard};
use rand::RngExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::{
    EVERY_LAYOUT, NARROW, TIE_HEAVY, Wide, assert_same_bits, last, pick, seeded, with_boxes,
    with_transition_rewards,
};

/// Through a format that describes itself, and then one that does not.
fn restored<V: Serialize + DeserializeOwned>(value: &V) -> V {
    let from_text: V = serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap();
    postcard::from_bytes(&postcard::to_vec(&from_text).unwrap()).unwrap()
}

fn comes_back<T: Scalar<Precision: Serialize + DeserializeOwned>>(model: &Model<T>, case: &str) {
    assert_same_bits(&restored::<Model<T>>(model), model, case);
    for settings in [
        Settings::new(1e-6).max_iterations(5).aperiodicity(0.3),
        Settings::new(1e-3).set(Set::L1Support).pessimistic().discount(0.9).horizon(4),
    ] {
        let (solution, copy) =
            (last(model, &settings), restored(&last(model, &restored(&settings))));
        assert_eq!((&copy, copy.to_string()), (&solution, solution.to_string()), "{case}");
        assert_eq!(copy.rows(model).unwrap(), solution.rows(model).unwrap(), "{case}");
        assert_eq!(
            copy.action_values(model).unwrap(),
            solution.action_values(model).unwrap(),
            "{case}"
        );
    }
}

#[test]
fn models_settings_and_solutions_come_back() {
    let mut random = seeded(1);
    let (wide, tied) = (EVERY_LAYOUT.draw(&mut random), TIE_HEAVY.draw(&mut random));
    let boxes = with_boxes(&tied, &mut random, &["0", "0.02"], NARROW);
    let rewarded = with_transition_rewards(&tied, &mut random, &["0", "0.3", "2"]);
    let file = "idstatefrom,idaction,idstateto,probability,reward\n1,0,1,0,1\n1,0,2,1,1";
    for (case, model) in
        [wide, tied, boxes, rewarded, Model::read_csv(file.as_bytes()).unwrap()].iter().enumerate()
    {
        comes_back(&model.convert::<f32>().unwrap(), &format!("model {case}"));
        comes_back(&model.convert_at::<Wide>(70).unwrap(), &format!("model {case}"));
    }
    comes_back(&standard::garnet(30, 2, 20, 0.02..=0.2, 1).unwrap(), "garnet");
    comes_back(&standard::grid(3, 3).unwrap(), "grid");
}

type Run = (Agent<f64>, Simulator, usize);

fn play((agent, world, state): &mut Run, steps: usize) -> evi::Result<()> {
    for _ in 0..steps {
        let action = agent.act(*state)?;
        let (reward, next) = world.step(*state, action)?;
        agent.observe(*state, action, reward, next)?;
        *state = next;
    }
    Ok(())
}

fn new_run(states: usize, rule: Rule) -> Run {
    let model = standard::garnet(states, 2, states.min(6), 0.0..=0.0, 3).unwrap();
    let confidence = Confidence::new(rule, 0.05).unwrap().scale(0.1).unwrap();
    (
        Agent::new(Counts::like(&model, 0.0..=1.0).unwrap(), confidence).unwrap(),
        Simulator::new(&model, 4),
        0,
    )
}

#[test]
fn several_gains_come_back() {
    let fork = crate::support::model::<f64>("0,0,0,1,0,0 1,0,0,.3,0,0 1,0,2,.7,0,0 2,0,2,1,1,0");
    let solution = evi::policy_iteration(&fork, &Settings::new(1e-9)).unwrap();
    let again = restored(&solution);
    assert!(
        again == solution
            && again.gains().is_some()
            && again.gain_bounds() == solution.gain_bounds()
    );
}

#[test]
fn a_checkpointed_run_resumes_bit_for_bit() {
    for rule in [Rule::Ucrl2, Rule::Ucrl2L, Rule::Bernstein, Rule::Kl] {
        let (mut whole, mut broken) = (new_run(9, rule), new_run(9, rule));
        for steps in [0, 1, 37, 500, 3000] {
            broken = restored(&broken);
            play(&mut whole, steps).and(play(&mut broken, steps)).unwrap();
            assert_eq!(
                (whole.0.counts(), whole.0.episodes()),
                (broken.0.counts(), broken.0.episodes()),
                "{rule:?}"
            );
            let [one, other] = [&whole, &broken].map(|run| {
                run.0.episode().map(|episode| (episode.start, episode.model, episode.solution))
            });
            assert_eq!(one, other, "{rule:?}");
        }
    }
}

#[test]
fn another_version_or_scalar_is_refused() {
    let model = standard::river_swim(2).unwrap().convert::<f64>().unwrap();
    let text = serde_json::to_string(&model).unwrap();
    let narrow = serde_json::from_str::<Model<f32>>(&text).unwrap_err().to_string();
    assert!(
        narrow.contains("a float of 53 bits") && narrow.contains("a float of 24 bits"),
        "{narrow}"
    );
    let later = serde_json::from_str::<Model<f64>>(&text.replace("\"version\":1", "\"version\":2"));
    assert!(later.unwrap_err().to_string().contains("version 2"));
    let converted = restored(&last(&model, &Settings::new(1e-3)).convert::<Rational>().unwrap());
    assert!(
        converted
            .rows(&standard::river_swim(2).unwrap())
            .unwrap_err()
            .to_string()
            .contains("before you save")
    );
}

#[test]
fn the_first_saved_form_still_opens() {
    let (mut run, settings, solution): (Run, Settings, Solution<f64>) =
        serde_json::from_str(include_str!("../cases/saved-1.json")).unwrap();
    let mut again = new_run(3, Rule::Bernstein);
    play(&mut again, 50).unwrap();
    assert_eq!(run.0.counts(), again.0.counts());
    assert_eq!(solution.policy(), last(run.0.episode().unwrap().model, &settings).policy());
    assert_eq!(run.1.step(0, 0).unwrap(), again.1.step(0, 0).unwrap());
}

fn leaves<'v>(value: &'v mut Value, found: &mut Vec<&'v mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| leaves(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| leaves(field, found)),
        leaf => found.push(leaf),
    }
}

#[test]
fn a_damaged_checkpoint_is_refused_or_runs() {
    let (mut random, mut run) = (seeded(2), new_run(3, Rule::Bernstein));
    play(&mut run, 50).unwrap();
    let damage: Vec<Value> = serde_json::from_str(r#"[0, 1, 2, 7, 4294967295, 18446744073709551615, -1, "", "0", "1 1", "-1 2", "inf", "1e308 1e308", null, true]"#).unwrap();
    let (sound, mut refused) = (serde_json::to_value(&run).unwrap(), 0);
    for _ in 0..1500 {
        let (mut saved, mut found) = (sound.clone(), Vec::new());
        leaves(&mut saved, &mut found);
        *found.swap_remove(random.random_range(0..found.len())) = pick(&mut random, &damage);
        refused += usize::from(
            !serde_json::from_value(saved).is_ok_and(|mut run: Run| play(&mut run, 30).is_ok()),
        );
    }
    assert!((750..1500).contains(&refused), "{refused}");
}
