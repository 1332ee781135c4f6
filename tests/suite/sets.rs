//! The polytopes against enumeration, and the sweep against each built-in set.

use evi::{ConfidenceSet, Model, ModelBuilder, Optimum, Pair, Rational, Scalar, Set, Settings};
use rand::RngExt;

use crate::support::{
    EVERY_LAYOUT, NARROW, Random, TIE_HEAVY, distribution, pick, q, ratio, seeded, with_boxes,
};

const GRAIN: i64 = 10;

/// Every distribution in tenths. The sets below have all their vertices among these.
pub(crate) fn lattice(states: usize) -> Vec<Vec<Rational>> {
    let digits = |code: i64| {
        (0..states as u32)
            .map(|place| code / (GRAIN + 1).pow(place) % (GRAIN + 1))
            .collect::<Vec<_>>()
    };
    let rows = (0..(GRAIN + 1).pow(states as u32))
        .map(digits)
        .filter(|row| row.iter().sum::<i64>() == GRAIN);
    rows.map(|row| row.into_iter().map(|count| ratio(count, GRAIN)).collect()).collect()
}

pub(crate) fn dot(a: &[Rational], b: &[Rational]) -> Rational {
    a.iter().zip(b).fold(q("0"), |sum, (a, b)| sum + &(a.clone() * b))
}

pub(crate) fn values(random: &mut Random, states: usize) -> Vec<Rational> {
    (0..states).map(|_| ratio(random.random_range(-5..=5), 2)).collect()
}

fn assert_optimal(
    lattice: &[Vec<Rational>],
    values: &[Rational],
    [best, worst]: [Optimum<Rational>; 2],
    inside: impl Fn(&[Rational]) -> bool,
) {
    let attained: Vec<_> =
        lattice.iter().filter(|row| inside(row)).map(|row| dot(row, values)).collect();
    assert_eq!(
        (Some(&best.value), Some(&worst.value)),
        (attained.iter().max(), attained.iter().min())
    );
    for Optimum { row, value } in [best, worst] {
        assert!(
            lattice.iter().any(|point| point == row.as_slice())
                && inside(row.as_slice())
                && dot(row.as_slice(), values) == value
        );
    }
}

#[test]
fn polytopes_agree_with_enumeration() {
    let (mut random, lattices) = (seeded(15), [1, 2, 3, 4].map(lattice));
    for round in 0..600 {
        let (states, lattice) = (round % 4 + 1, &lattices[round % 4]);
        let (centre, values) =
            (distribution(&mut random, states, 1 + round % 3, GRAIN), values(&mut random, states));
        let radius = ratio(2 * pick(&mut random, &[0, 1, 1, 2, 3, 7, 11]), GRAIN);
        let gaps = |row: &[Rational]| {
            row.iter().zip(&centre).map(|(a, b)| a.max(b).clone() - a.min(b)).collect::<Vec<_>>()
        };
        let near = |row: &[Rational]| gaps(row).iter().fold(q("0"), |sum, gap| sum + gap) <= radius;
        let both = |set: Set| {
            [
                set.maximize(&centre, &radius, &values).unwrap(),
                set.minimize(&centre, &radius, &values).unwrap(),
            ]
        };
        assert_optimal(lattice, &values, both(Set::L1), near);
        assert_optimal(lattice, &values, both(Set::L1Support), |row| {
            near(row) && row.iter().zip(&centre).all(|(a, b)| *b > q("0") || a == b)
        });
        assert_optimal(lattice, &values, both(Set::Box), |row| {
            gaps(row).iter().all(|gap| *gap <= radius)
        });

        let mut moved = |sign: i64| {
            centre
                .iter()
                .map(|p| (ratio(sign * random.random_range(0..4), GRAIN) + p).clamp(q("0"), q("1")))
                .collect::<Vec<_>>()
        };
        let (lower, upper) = (moved(-1), moved(1));
        let both = [evi::maximize_box, evi::minimize_box]
            .map(|optimize| optimize(&lower, &upper, &values).unwrap());
        assert_optimal(lattice, &values, both, |row| {
            (0..states).all(|at| lower[at] <= row[at] && row[at] <= upper[at])
        });
    }
}

/// A backup made of each pair's set alone.
fn pair_by_pair<T: Scalar<Precision = ()>>(
    model: &Model<T>,
    set: Set,
    pessimistic: bool,
    values: &[T],
) -> Vec<T> {
    let zeros = vec![T::from_f64(0.0, ()); values.len()];
    let worth = |pair: Pair<'_, T>| {
        let (mut centre, mut lower) = (zeros.clone(), zeros.clone());
        let mut upper = vec![pair.radius().clone(); values.len()];
        pair.transitions().for_each(|(next, p)| centre[next] = p.clone());
        pair.bounds()
            .for_each(|(next, low, high)| (lower[next], upper[next]) = (low.clone(), high.clone()));
        let optimum = match (set == Set::Box && model.has_bounds(), pessimistic) {
            (true, false) => evi::maximize_box(&lower, &upper, values),
            (true, true) => evi::minimize_box(&lower, &upper, values),
            (false, false) => set.maximize(&centre, pair.radius(), values),
            (false, true) => set.minimize(&centre, pair.radius(), values),
        };
        let mut value = optimum.unwrap().value;
        value += pair.reward();
        value
    };
    (0..values.len())
        .map(|state| {
            model.pairs(state).map(worth).reduce(|a, b| if b > a { b } else { a }).unwrap()
        })
        .collect()
}

#[test]
fn the_sweep_computes_what_each_set_does_alone() {
    let mut random = seeded(17);
    for round in 0..400 {
        let model = if round < 16 { EVERY_LAYOUT } else { TIE_HEAVY }.draw(&mut random);
        let unlisted = [&["0"][..], &["0", "0.03", "1"], &["0.3"]][round % 3];
        let model =
            if round % 4 < 2 { with_boxes(&model, &mut random, unlisted, NARROW) } else { model };
        let spread = pick(&mut random, &[1, 500]);
        let values: Vec<_> = (0..model.state_count())
            .map(|_| ratio(random.random_range(-spread..=spread), spread))
            .collect();
        let (pessimistic, plain) = (round % 2 == 1, Settings::new(1.0));
        let settings = if pessimistic { plain.pessimistic() } else { plain };
        for set in [Set::L1, Set::L1Support, Set::Box] {
            let swept = evi::backup(&model, &settings.clone().set(set), &values).unwrap().values;
            assert_eq!(
                swept.as_slice(),
                pair_by_pair(&model, set, pessimistic, &values),
                "{set:?} in round {round}"
            );
        }
        let (model, values) = (
            model.convert::<f64>().unwrap(),
            values.iter().map(Rational::to_f64).collect::<Vec<_>>(),
        );
        let swept = evi::backup(&model, &settings.set(Set::Kl), &values).unwrap().values;
        approx::assert_abs_diff_eq!(
            swept.as_slice(),
            &pair_by_pair(&model, Set::Kl, pessimistic, &values)[..],
            epsilon = 1e-13
        );
    }
}

#[test]
fn an_empty_box_is_refused_by_name() {
    let file = "state,action,next,probability,reward,lower,upper\n0,0,0,1,0,0,1\n1,0,0,.5,0,0,.4\n1,0,1,.5,0,0,.4\n";
    let error = Model::<f64>::read_csv(file.as_bytes()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 3: state 1, action 0: the box is empty: its upper bounds sum to 0.8"
    );
    assert!(
        evi::maximize_box(&[0.6, 0.6], &[1.0, 1.0], &[0.0, 1.0])
            .unwrap_err()
            .to_string()
            .contains("lower bounds sum to 1.2")
    );
    // An unlisted state supplies the room that is lacking, until its radius is taken away.
    let mut builder = ModelBuilder::new(2).unwrap();
    builder
        .box_pair(0, 0, 0.0, 0.5, [(0, [1.0, 0.0, 0.5])])
        .unwrap()
        .box_pair(1, 0, 0.0, 0.0, [(1, [1.0; 3])])
        .unwrap();
    assert!(builder.pair(1, 1, 0.0, 0.0, [(1, 1.0)]).is_err());
    assert!(
        builder
            .build()
            .unwrap()
            .with_radius(0.25)
            .unwrap_err()
            .to_string()
            .starts_with("state 0, action 0: the box is empty")
    );
}

#[test]
fn listed_states_of_no_probability_are_outside_the_support_and_keep_their_bounds() {
    let mut builder = ModelBuilder::new(80).unwrap();
    let row =
        (0..24).map(|next| (next, if next == 0 { [1.0, 0.0, 1.0] } else { [0.0, 0.0, 0.25] }));
    builder.box_pair(0, 0, 0.0, 0.5, row).unwrap();
    for state in 1..80 {
        builder.box_pair(state, 0, 1.0, 0.5, [(state, [1.0; 3])]).unwrap();
    }
    let values: Vec<f64> = (0..80).map(|state| f64::from(state > 0)).collect();
    assert_eq!(
        evi::backup(&builder.build().unwrap(), &Settings::new(1.0).set(Set::L1Support), &values)
            .unwrap()
            .values[0],
        0.0
    );

    let file = "state,action,next,probability,reward,lower,upper\n0,0,0,1,0,0,1\n0,0,1,0,0,0,0\n1,0,1,1,1,1,1";
    let walled = Model::<f64>::read_csv(file.as_bytes()).unwrap().with_radius(0.1).unwrap();
    assert_eq!(
        evi::backup(&walled, &Settings::new(1.0).set(Set::Box), &[0.0, 1.0]).unwrap().values[0],
        0.0
    );
}
