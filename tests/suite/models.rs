//! Building, checking and converting models.

use evi::nalgebra::DMatrix;
use evi::nalgebra_sparse::CsrMatrix;
use evi::{Error, Model, ModelBuilder, Rational, RowSums, Scalar, standard};

use crate::support::{EVERY_LAYOUT, exact, model, q, seeded};

/// The row that a model stores for the given one.
fn stored<T: Scalar<Precision = ()>>(row: &[T], sums: RowSums) -> evi::Result<Vec<T>> {
    let (mut builder, zero) = (ModelBuilder::new(row.len())?.row_sums(sums), T::from_f64(0.0, ()));
    for state in (0..row.len()).rev() {
        builder.dense_pair(state, 4, zero.clone(), zero.clone(), row.to_vec())?;
    }
    Ok(builder.build()?.pair(0, 4).unwrap().transitions().map(|(_, p)| p.clone()).collect())
}

#[test]
fn rows_are_kept_repaired_or_refused() {
    for row in [vec![1.0 / 9.0; 9], vec![0.7, 0.2, 0.1], vec![0.001; 1000]] {
        assert_eq!(stored(&row, RowSums::Check).unwrap(), row);
    }
    let thirds = [evi::bf16::from_f32(1.0 / 3.0); 3];
    assert_eq!(stored(&thirds, RowSums::Check).unwrap(), thirds);
    // The defect goes to the first largest entry, and the result needs no second repair.
    assert_eq!(
        stored(&["0.2", "0.399995", "0.399995"].map(q), RowSums::Check).unwrap(),
        ["0.2", "0.400005", "0.399995"].map(q)
    );
    let repaired = stored(&[0.333_333; 3], RowSums::Check).unwrap();
    assert!((repaired[0] - 0.333_334_f64).abs() < 1e-16 && repaired[1..] == [0.333_333; 2]);
    assert_eq!(stored(&repaired, RowSums::Check).unwrap(), repaired);

    let message = stored(&[0.45, 0.9, 0.45], RowSums::Check).unwrap_err().to_string();
    assert_eq!(message, "state 2, action 4: the probabilities sum to 1.8, not 1");
    assert!(stored(&[0.5, 0.499_989], RowSums::Check).is_err());
    assert_eq!(stored(&[0.45, 0.9, 0.45], RowSums::Rescale).unwrap(), [0.25, 0.5, 0.25]);
    assert!(
        stored(&[0.0, 0.0], RowSums::Rescale).is_err()
            && stored(&[1.5, -0.5], RowSums::Rescale).is_err()
    );
}

#[test]
fn every_constructor_gives_the_same_model() {
    let expected = model::<f64>(
        "0,0,0,.5,1,.1 0,0,1,.5,1,.1 0,1,1,1,2,.2 1,0,0,.25,3,.3 1,0,1,.75,3,.3 1,1,0,1,4,.4",
    );
    let (rewards, radii) = ([1.0, 2.0, 3.0, 4.0], [0.1, 0.2, 0.3, 0.4]);
    assert_eq!(
        Model::from_slices(2, 2, &[0.5, 0.5, 0.0, 1.0, 0.25, 0.75, 1.0, 0.0], &rewards, &radii)
            .unwrap(),
        expected
    );
    let [rewards, radii, first, second] =
        [rewards, radii, [0.5, 0.5, 0.25, 0.75], [0.0, 1.0, 1.0, 0.0]]
            .map(|rows| DMatrix::from_row_slice(2, 2, &rows));
    assert_eq!(
        Model::from_sparse(&[CsrMatrix::from(&first), CsrMatrix::from(&second)], &rewards, &radii)
            .unwrap(),
        expected
    );
    assert_eq!(Model::from_matrices(&[first, second], &rewards, &radii).unwrap(), expected);

    let large = standard::dense(37, 2, 0.0..=1.0, 1).unwrap();
    let entry = |action, state, next| {
        *large.pair(state, action).unwrap().transitions().nth(next).unwrap().1
    };
    let matrices =
        [0, 1].map(|action| DMatrix::from_fn(37, 37, |state, next| entry(action, state, next)));
    let rewards =
        DMatrix::from_fn(37, 2, |state, action| *large.pair(state, action).unwrap().reward());
    let radii =
        DMatrix::from_fn(37, 2, |state, action| *large.pair(state, action).unwrap().radius());
    assert_eq!(Model::from_matrices(&matrices, &rewards, &radii).unwrap(), large);
}

#[test]
fn the_builder_names_what_is_wrong_and_carries_on() {
    let mut builder = ModelBuilder::new(2).unwrap();
    let mut refusal = |state, reward, radius, row: &[(usize, f64)]| {
        builder.pair(state, 1, reward, radius, row.to_vec()).unwrap_err().to_string()
    };
    assert_eq!(
        refusal(0, f64::NAN, 0.0, &[(0, 1.0)]),
        "state 0, action 1: the reward is NaN, but must be finite"
    );
    assert_eq!(
        refusal(0, 0.0, -1.0, &[(0, 1.0)]),
        "state 0, action 1: the radius is -1, but must be at least 0"
    );
    assert_eq!(
        refusal(0, 0.0, 0.0, &[(2, 1.0)]),
        "state 0, action 1: the next state is 2, but must be below 2"
    );
    assert_eq!(
        refusal(2, 0.0, 0.0, &[(0, 1.0)]),
        "state 2, action 1: the state is 2, but must be below 2"
    );
    assert!(
        refusal(0, 0.0, 0.0, &[])
            .starts_with("state 0, action 1: the probabilities sum to 0, not 1")
    );
    assert!(builder.pair(0, 0, 0.0, 0.0, std::iter::repeat((0, 0.5))).is_err());
    builder.pair(0, 0, 0.0, f64::INFINITY, [(1, 1.0)]).unwrap();
    assert!(matches!(builder.clone().build(), Err(Error::NoAction { state: 1 })));
    builder.pair(1, 0, 0.0, 0.0, [(1, 1.0)]).unwrap();
    assert_eq!(builder.clone().build().unwrap().pair_count(), 2);
    builder.pair(0, 0, 0.0, 0.0, [(0, 1.0)]).unwrap();
    assert_eq!(
        builder.build().unwrap_err().to_string(),
        "state 0, action 0: the pair is given twice"
    );
}

#[test]
fn orders_must_be_permutations() {
    let model = || model::<f64>("0,0,0,1,0,0 0,5,1,1,0,0 1,2,1,1,0,0");
    for (result, message) in [
        (model().with_state_order(&[1]), "the state order lacks state 0"),
        (model().with_state_order(&[1, 1]), "the state order repeats state 1"),
        (model().with_action_order(&[5, 0, 2, 1]), "the action order has the unknown action 1"),
        (model().with_action_order(&[5, 0]), "the action order lacks action 2"),
    ] {
        assert_eq!(result.unwrap_err().to_string(), message);
    }
}

fn rounds_each_number_once<T: Scalar>(precision: T::Precision, model: &Model<Rational>) {
    let (converted, round) =
        (model.convert_at::<T>(precision).unwrap(), |x| T::from_rational(x, precision));
    let back = converted.convert::<Rational>().unwrap();
    for state in 0..model.state_count() {
        for ((given, rounded), back) in
            model.pairs(state).zip(converted.pairs(state)).zip(back.pairs(state))
        {
            assert_eq!(
                (rounded.action(), rounded.reward(), rounded.radius()),
                (given.action(), &round(given.reward()), &round(given.radius()))
            );
            assert!(
                rounded
                    .transitions()
                    .map(|(next, p)| (next, p.clone()))
                    .eq(given.transitions().map(|(next, p)| (next, round(p))))
            );
            // Entering an exact type repairs one entry at most.
            assert_eq!(back.transitions().fold(q("0"), |sum, (_, p)| sum + p), q("1"));
            assert!(
                back.transitions()
                    .zip(rounded.transitions())
                    .filter(|(a, b)| *a.1 != exact(b.1))
                    .count()
                    <= 1
            );
        }
    }
}

#[test]
fn conversion_rounds_each_number_once() {
    in_each_float!(rounds_each_number_once, &EVERY_LAYOUT.draw(&mut seeded(12)));
    let error = model::<f64>("0,3,0,1,1e5,0").convert::<evi::f16>().unwrap_err();
    assert_eq!(
        error.to_string(),
        "state 0, action 3: the reward is 100000, but must be within the range of the scalar type"
    );
}

#[test]
fn standard_models_have_their_stated_shapes() {
    assert_eq!(
        standard::river_swim(6).unwrap().with_radius(q("0.01")).unwrap(),
        crate::support::case("bit-growth-riverswim").model(()).unwrap()
    );
    // Heading right from the corner of a 3x2 grid slips up into the wall, or down.
    let grid = standard::grid(3, 2).unwrap();
    assert!(grid.pair(0, 1).unwrap().transitions().eq([
        (0, &q("0.1")),
        (1, &q("0.8")),
        (3, &q("0.1"))
    ]));
    assert!((1..6).all(|side| evi::is_communicating(&standard::four_rooms(side).unwrap())));
    let garnet = |seed| standard::garnet(30, 2, 5, 0.1..=0.2, seed).unwrap();
    assert!(garnet(1) == garnet(1) && garnet(1) != garnet(2));
    assert!(
        garnet(1)
            .pairs(7)
            .all(|pair| pair.transitions().count() == 5 && (0.1..=0.2).contains(pair.radius()))
    );
}
