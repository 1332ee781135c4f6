//! Kullback-Leibler balls at their extremes.

use evi::{ConfidenceSet, Model, Scalar, Set, Settings};

/// With next to no mass on the top state, nature keeps e^-b on the other and moves the rest.
fn a_negligible_top_gets_what_an_unlisted_one_would<T: Scalar<Precision = ()>>(roundoff: f64) {
    for (size, radius) in
        (0..80).flat_map(|size| (1..40).map(move |radius| (size, f64::from(radius) / 20.0)))
    {
        let tiny = roundoff * 0.01 * 1.1_f64.powi(size);
        let [tiny, rest, b, zero, one] =
            [tiny, 1.0 - tiny, radius, 0.0, 1.0].map(|x| T::from_f64(x, ()));
        let (centre, values) = ([tiny, rest], [one, zero.clone()]);
        let model = Model::from_slices(
            2,
            1,
            &[centre.clone(), centre.clone()].concat(),
            &[zero.clone(), zero],
            &[b.clone(), b.clone()],
        )
        .unwrap();
        let in_kernel =
            evi::backup(&model, &Settings::new(1.0).set(Set::Kl), &values).unwrap().values[0]
                .to_f64();
        for value in [in_kernel, Set::Kl.maximize(&centre, &b, &values).unwrap().value.to_f64()] {
            // The top's own mass, up to 20 roundoffs, adds that times a logarithm.
            assert!(
                (value + (-b.to_f64()).exp_m1()).abs() < 1000.0 * roundoff,
                "{centre:?}, {radius}: {value}"
            );
        }
    }
}

#[test]
fn a_top_state_of_almost_no_mass_leaves_the_row_in_the_ball() {
    a_negligible_top_gets_what_an_unlisted_one_would::<f64>(f64::EPSILON / 2.0);
    a_negligible_top_gets_what_an_unlisted_one_would::<f32>(f64::from(f32::EPSILON) / 2.0);
}
