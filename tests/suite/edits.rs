//! An edited model is the one that building it again would give.

use evi::{Model, ModelBuilder, Rational, RowSums, Scalar, Settings, standard};
use rand::RngExt;

use crate::support::{Random, assert_same_bits, float_row, model, pick, seeded, shuffled};

/// A pair as a user holds it.
#[derive(Clone)]
struct Source<T> {
    state: usize,
    action: usize,
    reward: T,
    radius: T,
    row: Vec<(usize, T)>,
    transition_rewards: Option<Vec<T>>,
}

struct Sources<T> {
    states: usize,
    bounded: bool,

    pairs: Vec<Source<T>>,
}

/// Hands a pair to whichever of four methods takes its form.
macro_rules! give {
    ($to:expr, $pair:expr, $bounded:expr, $plain:ident, $rewarded:ident, $boxed:ident, $both:ident) => {{
        let Source { state, action, reward, radius, row, transition_rewards } = $pair.clone();
        let boxed = |p: T| [p.clone(), p.clone() * T::from_f64(0.5, p.precision()), p.one_like()];
        let row = row.into_iter();
        match (transition_rewards, $bounded) {
            (None, false) => $to.$plain(state, action, reward, radius, row),
            (None, true) => {
                $to.$boxed(state, action, reward, radius, row.map(|(next, p)| (next, boxed(p))))
            }
            (Some(rewards), false) => $to.$rewarded(
                state,
                action,
                radius,
                row.zip(rewards).map(|((next, p), r)| (next, p, r)),
            ),
            (Some(rewards), true) => $to.$both(
                state,
                action,
                radius,
                row.zip(rewards).map(|((next, p), r)| (next, boxed(p), r)),
            ),
        }
        .unwrap();
    }};
}

impl<T: Scalar<Precision = ()>> Sources<T> {
    fn number(&self, random: &mut Random) -> T {
        T::from_f64(random.random(), ())
    }

    fn radius(&self, random: &mut Random) -> T {
        T::from_f64(pick(random, &[0.0, 0.01, 0.1, 0.1, 0.7, 3.0, f64::INFINITY]), ())
    }

    fn pair(
        &self,
        random: &mut Random,
        state: usize,
        action: usize,
        lengths: &[usize],
    ) -> Source<T> {
        let length = pick(random, lengths);
        let row = float_row(random, self.states, length, ());
        let transition_rewards =
            random.random_bool(0.1).then(|| row.iter().map(|_| self.number(random)).collect());
        Source {
            state,
            action,
            reward: self.number(random),
            radius: self.radius(random),
            row,
            transition_rewards,
        }
    }

    /// One state has far more actions than the rest.
    fn new(random: &mut Random, lengths: &[usize]) -> Self {
        let mut sources = Self {
            states: random.random_range(60..=75),
            bounded: random.random_bool(0.3),

            pairs: Vec::new(),
        };
        for state in 0..sources.states {
            for action in
                (0..if state == 11 { 21 } else { random.random_range(1..=3) }).map(|at| 2 * at)
            {
                sources.pairs.push(sources.pair(random, state, action, lengths));
            }
        }
        sources
    }

    fn build(&self, order: impl IntoIterator<Item = usize>) -> Model<T> {
        let mut builder = ModelBuilder::new(self.states).unwrap();
        for at in order {
            give!(
                builder,
                self.pairs[at],
                self.bounded,
                pair,
                pair_with_rewards,
                box_pair,
                box_pair_with_rewards
            );
        }
        builder.build().unwrap()
    }

    fn edit(&mut self, random: &mut Random, model: &mut Model<T>, lengths: &[usize]) {
        let at = random.random_range(0..self.pairs.len());
        let (Source { state, action, .. }, reward, radius) =
            (self.pairs[at].clone(), self.number(random), self.radius(random));
        match random.random_range(0..100) {
            0 => {
                let rewards: Vec<T> = self.pairs.iter().map(|_| self.number(random)).collect();
                model.set_rewards(&rewards).unwrap();
                self.pairs.iter_mut().zip(rewards).for_each(|(pair, reward)| {
                    (pair.reward, pair.transition_rewards) = (reward, None)
                });
            }
            1 => {
                let radii: Vec<T> = self.pairs.iter().map(|_| self.radius(random)).collect();
                model.set_radii(&radii).unwrap();
                self.pairs.iter_mut().zip(radii).for_each(|(pair, radius)| pair.radius = radius);
            }
            2..12 => {
                model.set_reward(state, action, reward.clone()).unwrap();
                (self.pairs[at].reward, self.pairs[at].transition_rewards) = (reward, None);
            }
            12..22 => {
                model.set_radius(state, action, radius.clone()).unwrap();
                self.pairs[at].radius = radius;
            }
            _ => {
                self.pairs[at] = self.pair(random, state, action, lengths);
                give!(
                    model,
                    self.pairs[at],
                    self.bounded,
                    set_pair,
                    set_pair_with_rewards,
                    set_box_pair,
                    set_box_pair_with_rewards
                );
            }
        }
    }
}

fn edits_match_a_rebuild<T: Scalar<Precision = ()>>(seeds: std::ops::Range<u64>) {
    // Rows pass between short, long sparse and dense, and in some rounds a kind dies out.
    const LENGTHS: [&[usize]; 4] =
        [&[1, 2, 3], &[1, 4, 9, 16, 17, 19, 30, 75], &[17, 18, 75], &[2, 16]];
    for seed in seeds {
        let mut random = seeded(seed);
        let mut sources = Sources::<T>::new(&mut random, LENGTHS[seed as usize % 4]);
        let mut model = sources.build(shuffled(&mut random, sources.pairs.len()));
        for (round, edits) in [1, 30, 1500, 1500].into_iter().enumerate() {
            let lengths = pick(&mut random, &LENGTHS);
            (0..edits).for_each(|_| sources.edit(&mut random, &mut model, lengths));
            assert_same_bits(
                &model,
                &sources.build(0..sources.pairs.len()),
                &format!("seed {seed}, round {round}"),
            );
        }
    }
}

#[test]
fn an_edited_model_has_the_bits_of_a_rebuilt_one() {
    edits_match_a_rebuild::<f64>(0..8);
    edits_match_a_rebuild::<f32>(8..12);
}

#[test]
fn slices_of_all_pairs_go_by_action_number_whatever_the_tie_order() {
    let mut river = standard::river_swim(2).unwrap().with_action_order(&[1, 0]).unwrap();
    river.set_rewards(&[1, 2, 3, 4].map(Rational::from)).unwrap();
    river.set_dense_pair(1, 1, 7.into(), 0.into(), [1, 0].map(Rational::from)).unwrap();
    let rewards =
        [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(s, a)| river.pair(s, a).unwrap().reward().to_f64());
    assert_eq!(rewards, [1.0, 2.0, 3.0, 7.0]);
    // The best cycle is 0, 1, 0: state 0 pays 2 for 1/0.6 steps, and state 1 pays 7 for one.
    let gain = evi::policy_iteration(&river, &Settings::new(1e-9)).unwrap();
    assert_eq!(gain.gain().unwrap().0.to_string(), "31/8");
}

#[test]
fn a_refused_edit_names_its_pair_and_changes_nothing() {
    let before = standard::garnet(40, 2, 20, 0.02..=0.2, 1).unwrap();
    let mut model = before.clone();
    let mut last_is = |bad: f64| {
        let numbers: Vec<f64> = (0..80).map(|at| if at == 79 { bad } else { 0.5 }).collect();
        [model.set_rewards(&numbers), model.set_radii(&numbers)]
    };
    let mut errors = Vec::from(last_is(f64::NAN));
    errors.extend([
        model.set_pair(39, 1, 0.0, 0.1, [(0, 0.5)]),
        model.set_pair(39, 1, 0.0, 0.1, [(40, 1.0)]),
        model.set_pair(39, 1, 0.0, -0.1, [(0, 1.0)]),
        model.set_pair(39, 1, 0.0, 0.1, [(0, 1.5), (1, -0.5)]),
        model.set_dense_pair(39, 1, 0.0, 0.1, [1.0]),
        model.set_box_pair(39, 1, 0.0, 0.1, [(0, [1.0; 3])]),
        model.set_reward(39, 1, f64::INFINITY),
        model.set_radius(39, 1, -1.0),
    ]);
    for error in errors {
        assert!(error.unwrap_err().to_string().starts_with("state 39, action 1: "));
    }
    assert!(model.set_reward(39, 2, 0.0).is_err() && model.set_radius(40, 0, 0.0).is_err());
    assert!(
        model.set_radii(&[0.1; 79]).is_err()
            && model.refill(1, 2, &[1.0, 0.5], &[0.0; 2], &[0.0; 2]).is_err()
    );
    assert_same_bits(&model, &before, "refusals");
}

#[test]
fn edits_keep_the_rules_of_the_model() {
    let mut builder = ModelBuilder::new(2).unwrap().row_sums(RowSums::Rescale);
    builder
        .box_pair(0, 0, 0.0, 0.5, [(0, [1.0, 0.0, 0.5])])
        .unwrap()
        .box_pair(1, 0, 0.0, 0.0, [(0, [1.0; 3])])
        .unwrap();
    let mut boxes = builder.build().unwrap().convert::<f64>().unwrap();
    assert!(boxes.set_radius(0, 0, 0.25).unwrap_err().to_string().contains("the box is empty"));
    boxes.set_box_pair(1, 0, 0.0, 0.0, [(0, [3.0, 0.0, 1.0]), (1, [1.0, 0.0, 1.0])]).unwrap();
    assert!(boxes.pair(1, 0).unwrap().transitions().eq([(0, &0.75), (1, &0.25)]));

    let file = "state,action,next,probability,reward,done\n0,0,1,1,1,true";
    let mut episodic = Model::<f64>::read_csv(file.as_bytes()).unwrap();
    assert!(episodic.set_reward(1, 0, 1.0).unwrap_err().to_string().contains("terminal"));
    episodic.set_radii(&[0.5; 2]).unwrap();
    assert_eq!([0, 1].map(|state| *episodic.pair(state, 0).unwrap().radius()), [0.5, 0.0]);

    // The other pair's reward was rounded, so the interval must still hold a tenth.
    let mut read = model::<f32>("0,0,0,1,0.1,0 0,1,0,1,0,0");
    read.set_reward(0, 1, -1.0).unwrap();
    assert!(f64::from(*evi::solve(&read, &Settings::new(1e-3)).unwrap().gain().unwrap().0) < 0.1);
}
