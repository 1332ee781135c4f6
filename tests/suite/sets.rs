//! Each confidence set against an independent optimiser, and the sweep against each set.

use evi::{
    ConfidenceSet, Model, ModelBuilder, Optimum, Pair, Ranking, Rational, Scalar, Set, Settings,
    standard,
};
use rand::RngExt;

use crate::support::{
    EVERY_LAYOUT, NARROW, Random, TIE_HEAVY, dense_rows, distribution, last, pick, q, ratio,
    seeded, with_boxes,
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

/// The least value of the KL dual, by ternary search on the logarithm of its variable.
pub(crate) fn kl_dual(centre: &[f64], radius: f64, values: &[f64]) -> f64 {
    let top = values.iter().copied().fold(f64::MIN, f64::max);
    let dual = |log: f64| {
        let mean: f64 =
            centre.iter().zip(values).map(|(p, v)| p * ((top - v) / log.exp()).ln_1p()).sum();
        top - log.exp() * (mean - radius).exp_m1()
    };
    let (mut low, mut high) = (-45.0, 25.0);
    for _ in 0..150 {
        let (a, b) = (low + (high - low) / 3.0, high - (high - low) / 3.0);
        if dual(a) < dual(b) - 1e-15 || (dual(a) - dual(b)).abs() <= 1e-15 && a > 0.0 {
            high = b
        } else {
            low = a
        }
    }
    dual(low)
}

#[test]
fn kl_rows_are_feasible_and_close_the_duality_gap() {
    for (centre, expected) in [([0.5_f64, 0.5], 0.712_878_631_5), ([1.0, 0.0], 0.095_162_582_0)] {
        assert!(
            (Set::Kl.maximize(&centre, &0.1, &[0.0, 1.0]).unwrap().value - expected).abs() < 1e-10
        );
    }
    let mut random = seeded(16);
    for round in 0..3000 {
        let (states, support, grain) = (
            pick(&mut random, &[2, 3, 6, 30]),
            pick(&mut random, &[1, 2, 5, 30]),
            pick(&mut random, &[4, 64]),
        );
        let floats =
            |numbers: Vec<Rational>| numbers.iter().map(Rational::to_f64).collect::<Vec<_>>();
        let (centre, values) = (
            floats(distribution(&mut random, states, support, grain)),
            floats(values(&mut random, states)),
        );
        let (radius, sign) =
            (pick(&mut random, &[1e-12, 1e-6, 0.01, 0.3, 2.0, 20.0]), [1.0, -1.0][round % 2]);
        let Optimum { row, value } = if sign > 0.0 {
            Set::Kl.maximize(&centre, &radius, &values)
        } else {
            Set::Kl.minimize(&centre, &radius, &values)
        }
        .unwrap();
        let divergence: f64 =
            centre.iter().zip(&row).filter(|(p, _)| **p > 0.0).map(|(p, q)| p * (p / q).ln()).sum();
        assert!(
            row.min() >= 0.0 && (row.sum() - 1.0).abs() < 1e-13 && divergence <= radius + 1e-13,
            "{centre:?} {radius} {values:?}"
        );
        let dual =
            kl_dual(&centre, radius, &values.iter().map(|value| sign * value).collect::<Vec<_>>());
        assert!(
            (dual - sign * value).abs() < 1e-12,
            "{centre:?} {radius} {values:?}: {dual} {value}"
        );
    }
    assert_eq!(Set::Kl.maximize(&[0.25, 0.75], &0.0, &[0.0, 1.0]).unwrap().value, 0.75);
    assert!(
        Set::Kl
            .maximize(&[q("1")], &q("1"), &[q("0")])
            .unwrap_err()
            .to_string()
            .contains("logarithm")
    );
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

#[cfg(feature = "rug")]
#[test]
fn kl_gain_intervals_hold_the_increments_of_a_far_wider_backup() {
    use crate::support::{Family, Wide, exact, holds};
    fn check<T: Scalar>(precision: T::Precision, model: &Model<Rational>, settings: &Settings) {
        let solution = last(&model.convert_at::<T>(precision).unwrap(), settings);
        let bias: Vec<Wide> =
            solution.bias().iter().map(|h| Wide::from_rational(&exact(h), 300)).collect();
        let next =
            evi::backup(&model.convert_at::<Wide>(300).unwrap(), settings, &bias).unwrap().values;
        let tiny = q("1e-80");
        for increment in next.iter().zip(&bias).map(|(new, old)| exact(new) - &exact(old)) {
            assert!(
                [increment.clone() - &tiny, increment.clone() + &tiny, increment]
                    .iter()
                    .any(|near| holds(&solution, near)),
                "{solution:?}"
            );
        }
    }
    let (mut random, family) =
        (seeded(18), Family { radii: &["0", "1e-20", "1e-5", "0.1", "3", "100"], ..TIE_HEAVY });
    for round in 0..60 {
        let settings = Settings::new(1e-6).set(Set::Kl).max_iterations(12);
        in_each_float!(
            check,
            &family.draw(&mut random),
            &if round % 2 == 0 { settings.clone().pessimistic() } else { settings.clone() }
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

/// The L1 ball as a user would wrap it, with its row reversed; or a row that is no row.
#[derive(Clone, Debug)]
pub(crate) struct Wrapped {
    pub(crate) broken: bool,
}

impl ConfidenceSet for Wrapped {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        Set::L1.maximizer(pair, ranking, row);
        row.reverse();
        row[0].0 += if self.broken { 100 } else { 0 };
    }

    fn roundoff(&self, entries: usize) -> f64 {
        Set::L1.roundoff(entries)
    }
}

#[test]
fn a_user_s_set_runs_through_the_same_iteration() {
    let mut random = seeded(19);
    for round in 0..100 {
        let (model, settings) = (TIE_HEAVY.draw(&mut random), Settings::new(1e-3));
        let settings = if round % 2 == 0 { settings.pessimistic() } else { settings };
        let (own, built_in) = (
            last(&model, &settings.clone().set(Wrapped { broken: false })),
            last(&model, &settings),
        );
        assert!(
            own == built_in
                && dense_rows(&own.rows(&model).unwrap())
                    == dense_rows(&built_in.rows(&model).unwrap())
        );
    }
    let (river, settings) = (standard::river_swim(6).unwrap(), Settings::new(1e-4));
    let study =
        evi::Study::new(&river, &settings.clone().set(Wrapped { broken: false }), &[]).unwrap();
    assert_eq!(study.trial(evi::Precision::F64).unwrap().agreement, evi::Agreement::Same);
    let mut solver = evi::Solver::new(&settings.clone().set(Wrapped { broken: true }));
    let mut run = solver.start(&river).unwrap();
    assert_eq!([run.step(), run.step()], [None, Some(evi::Outcome::SetFailed)]);
    assert!(run.stop().gain().is_none());
    assert!(
        evi::solve(&river, &settings.set(Wrapped { broken: true }))
            .unwrap_err()
            .to_string()
            .contains("unknown states")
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

/// A user's set that passes its work on to a built-in one, and says nothing of itself.
#[derive(Clone, Debug)]
struct Silent(Set);

impl ConfidenceSet for Silent {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        self.0.maximizer(pair, ranking, row);
    }

    fn roundoff(&self, entries: usize) -> f64 {
        self.0.roundoff(entries)
    }
}

#[test]
fn a_set_that_wraps_kl_is_refused_without_a_logarithm() {
    let river = standard::river_swim(6).unwrap().with_radius(0.1).unwrap();
    let settings = Settings::new(1e-3).set(Silent(Set::Kl));
    let refusal = evi::solve(&river, &settings).unwrap_err();
    assert!(refusal.to_string().contains("logarithm"), "{refusal}");
    let refusal =
        Silent(Set::Kl).maximize(&[q("1/2"), q("1/2")], &q("0.1"), &[q("0"), q("1")]).unwrap_err();
    assert!(refusal.to_string().contains("logarithm"), "{refusal}");
    evi::solve(&river.convert::<f64>().unwrap(), &settings).unwrap();
}

#[test]
fn the_cap_on_radii_is_the_set_s() {
    let river = standard::river_swim(6).unwrap().convert::<f64>().unwrap();
    let large = river.clone().with_radius(1e9).unwrap();
    assert_eq!(*large.pair(0, 0).unwrap().radius(), 1e9);
    let (endless, settings) = (river.with_radius(f64::INFINITY).unwrap(), Settings::new(1e-3));
    assert_eq!(evi::solve(&endless, &settings).unwrap(), evi::solve(&large, &settings).unwrap());
    let refusal = evi::solve(&endless, &settings.set(Silent(Set::L1))).unwrap_err();
    assert!(refusal.to_string().contains("radius"), "{refusal}");
}
