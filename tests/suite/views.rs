//! Borrowed arrays, and the results that embedders take from a solution.

use evi::nalgebra::DMatrix;
use evi::{
    ConfidenceSet, Model, ModelBuilder, ModelView, Rational, Scalar, Set, Settings, standard,
};
use rand::RngExt;

use crate::support::{TIE_HEAVY, assert_same_bits, float_row, last, pick, seeded};

fn every_form_has_the_same_bits<T: Scalar<Precision = ()>>(seeds: std::ops::Range<u64>) {
    let mut refilled = standard::river_swim(3).unwrap().convert::<T>().unwrap();
    for seed in seeds {
        let mut random = seeded(seed);
        let (states, actions) =
            (pick(&mut random, &[1, 5, 17, 23, 64, 67, 90]), random.random_range(1..=3));
        let lengths = pick(&mut random, &[&[90][..], &[2, 18, 40, 90], &[3]]);
        let mut numbers =
            || (0..states * actions).map(|_| T::from_f64(random.random(), ())).collect::<Vec<_>>();
        let (rewards, radii) = (numbers(), numbers());
        // Some zeros are negative.
        let (mut rows, mut builder) = (
            vec![T::from_f64(pick(&mut random, &[0.0, -0.0]), ()); states * actions * states],
            ModelBuilder::new(states).unwrap(),
        );
        for (pair, dense) in rows.chunks_mut(states).enumerate() {
            let length = pick(&mut random, lengths);
            let row = float_row::<T>(&mut random, states, length, ());
            row.iter().for_each(|(next, p)| dense[*next] = p.clone());
            builder
                .pair(
                    pair / actions,
                    pair % actions,
                    rewards[pair].clone(),
                    radii[pair].clone(),
                    row.into_iter().rev(),
                )
                .unwrap();
        }
        let (built, case) = (builder.build().unwrap(), format!("seed {seed}"));
        assert_same_bits(
            &ModelView::from_slices(states, actions, &rows, &rewards, &radii).unwrap(),
            &built,
            &case,
        );
        assert_same_bits(
            &Model::from_slices(states, actions, &rows, &rewards, &radii).unwrap(),
            &built,
            &case,
        );
        refilled.refill(states, actions, &rows, &rewards, &radii).unwrap();
        assert_same_bits(&refilled, &built, &case);

        let matrix = |action: usize| {
            DMatrix::from_fn(states, states, |state, next| {
                rows[(state * actions + action) * states + next].clone()
            })
        };
        let [rewards, radii] =
            [&rewards, &radii].map(|numbers| DMatrix::from_row_slice(states, actions, numbers));
        assert_same_bits(
            &Model::from_matrices(&(0..actions).map(matrix).collect::<Vec<_>>(), &rewards, &radii)
                .unwrap(),
            &built,
            &case,
        );
    }
}

#[test]
fn views_copies_and_built_models_have_the_same_bits() {
    every_form_has_the_same_bits::<f64>(0..30);
    every_form_has_the_same_bits::<f32>(30..45);
    every_form_has_the_same_bits::<evi::f16>(45..48);
}

#[test]
fn a_view_refuses_any_bad_number_wherever_it_is() {
    const STATES: usize = 43;
    let (good, numbers) = (vec![1.0 / STATES as f64; STATES * STATES], [0.1; STATES]);
    for bad in [f64::NAN, f64::INFINITY, -1e-300, 0.5, 2.0, 1e300] {
        for at in (0..STATES).map(|next| 41 * STATES + next) {
            let mut rows = good.clone();
            // The sum stays 1 where the number is tiny.
            rows[41 * STATES + (at + 1) % STATES] += rows[at];
            rows[at] = bad;
            let error = ModelView::from_slices(STATES, 1, &rows, &numbers, &numbers).unwrap_err();
            assert!(error.to_string().starts_with("state 41, action 0: the probabilit"), "{error}");
        }
    }
    // These are 2^64 steps of the sum, and one more whole.
    assert!(ModelBuilder::new(8193).unwrap().dense_pair(0, 0, 0.0, 0.0, [1.0; 8193]).is_err());
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_s_views_mean_the_same_in_any_memory_order() {
    use evi::ndarray::{Array2, Array3, Axis, ShapeBuilder, Slice};

    let model = standard::dense(21, 3, 0.02..=0.2, 1).unwrap();
    let p = |state, action, next| {
        *model.pair(state, action).unwrap().transitions().nth(next).unwrap().1
    };
    let rewards = Array2::from_shape_fn((21, 3).f(), |(state, action)| {
        *model.pair(state, action).unwrap().reward()
    });
    let radii = Array2::from_shape_fn((21, 3), |(state, action)| {
        *model.pair(state, action).unwrap().radius()
    });
    let plain = Array3::from_shape_fn((21, 3, 21), |(s, a, n)| p(s, a, n));
    let by_action = Array3::from_shape_fn((3, 21, 21), |(a, s, n)| p(s, a, n));
    let by_column = Array3::from_shape_fn((21, 3, 21).f(), |(s, a, n)| p(s, a, n));
    let reversed = Array3::from_shape_fn((21, 3, 21), |(s, a, n)| p(20 - s, a, n));
    let spaced = Array3::from_shape_fn((21, 6, 21), |(s, a, n)| p(s, a / 2, n));
    for rows in [
        plain.view(),
        by_action.view().permuted_axes([1, 0, 2]),
        by_column.view(),
        reversed.slice_axis(Axis(0), Slice::new(0, None, -1)),
        spaced.slice_axis(Axis(1), Slice::new(0, None, 2)),
    ] {
        let view = ModelView::from_arrays(rows, rewards.view(), radii.view()).unwrap();
        assert_same_bits(&view, &model, &format!("{:?}", rows.strides()));
    }
    let error = ModelView::from_arrays(by_action.view(), rewards.view(), radii.view()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected 21 states on the first axis of the transitions, found 3"
    );
}

#[test]
fn action_values_are_each_pair_s_own_backup() {
    let half = Rational::new(1, 2).unwrap();
    for seed in 0..30 {
        let mut random = seeded(seed);
        let (model, set) =
            (TIE_HEAVY.draw(&mut random), pick(&mut random, &[Set::L1, Set::L1Support, Set::Box]));
        // Two steps are the best reward, and then a backup of that.
        let settings = Settings::new(1e-9).set(set).pessimistic().discount(half.clone());
        let (first, second) =
            (last(&model, &settings.clone().horizon(1)), last(&model, &settings.horizon(2)));
        let values = second.action_values(&model).unwrap();
        for pair in (0..model.state_count()).flat_map(|state| model.pairs(state)) {
            let mut centre = vec![Rational::default(); model.state_count()];
            pair.transitions().for_each(|(next, p)| centre[next] = p.clone());
            let later = set
                .minimize(&centre, pair.radius(), first.values().unwrap().as_slice())
                .unwrap()
                .value;
            assert_eq!(
                values.get(pair.state(), pair.action()),
                Some(&(later * &half + pair.reward())),
                "seed {seed}"
            );
        }
        assert_eq!(
            (values.as_slice().len(), values.get(0, 4), values.get(usize::MAX, 0)),
            (model.pair_count(), None, None)
        );
    }
}

#[test]
fn average_action_values_are_the_reward_less_the_gain_plus_the_expected_bias() {
    let river = standard::river_swim(4).unwrap();
    let solution = evi::policy_iteration(&river, &Settings::new(1e-9)).unwrap();
    let (values, gain) = (solution.action_values(&river).unwrap(), solution.gain().unwrap().0);
    let rounded =
        solution.convert::<f32>().unwrap().action_values(&river.convert::<f32>().unwrap()).unwrap();
    for pair in (0..4).flat_map(|state| river.pairs(state)) {
        let expected = pair.reward() - gain
            + pair.transitions().map(|(next, p)| p * &solution.bias()[next]).sum::<Rational>();
        assert_eq!(values.get(pair.state(), pair.action()), Some(&expected));
        assert!(
            (rounded.get(pair.state(), pair.action()).unwrap().to_f64() - expected.to_f64()).abs()
                < 1e-5
        );
    }
}

#[test]
fn certify_reads_floats_as_the_fractions_that_they_are() {
    let grid = standard::grid(4, 4).unwrap().with_radius(0.125).unwrap().convert::<f64>().unwrap();
    for double in [grid, standard::garnet(20, 3, 4, 0.02..=0.2, 1).unwrap()] {
        let (exact, settings) = (double.convert::<Rational>().unwrap(), Settings::new(1e-4));
        let (certified, truth) =
            (evi::certify(&double, &settings).unwrap(), evi::solve(&exact, &settings).unwrap());
        assert_eq!(
            (certified.iterations(), certified.policy()),
            (truth.iterations(), truth.policy())
        );
        assert_eq!(certified.rows(&double).unwrap(), truth.rows(&exact).unwrap());
    }
}
