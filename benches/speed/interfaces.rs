//! Everything else that a user calls, at a usual size and at ten times that.

use evi::learn::{Confidence, Counts, Rule, Simulator};
use evi::nalgebra::DMatrix;
use evi::{ConfidenceSet, Model, Nature, Precision, Rational, Result, Set, Settings, Study};

use crate::models::{EPSILON, dense, river, sparse};
use crate::textbook::Table;
use crate::timing::{heading, keep, must, shown, time};

/// Names with times, for a dense model of `side` states and a sparse one of `states`.
fn model_operations(side: usize, states: usize) -> Result<Vec<(&'static str, f64)>> {
    let (full, thin, settings) = (dense(side, 4)?, sparse(states, 4, 8)?, Settings::new(EPSILON));
    let (table, exact) = (Table::new(&full), thin.convert::<Rational>()?);
    let (rewards, radii) = (DMatrix::repeat(side, 4, 0.5), DMatrix::repeat(side, 4, 0.1));
    let entry = |action: usize, state: usize, next: usize| {
        table.probability[(state * 4 + action) * side + next]
    };
    let matrices: Vec<_> = (0..4)
        .map(|action| DMatrix::from_fn(side, side, |state, next| entry(action, state, next)))
        .collect();
    let (of_full, of_thin) = (evi::solve(&full, &settings)?, evi::solve(&thin, &settings)?);
    let (mut world, mut counts) = (Simulator::new(&thin, 1), Counts::new(states, 4, 0.0..=1.0)?);
    for pair in (0..80 * states).map(|draw| draw % (4 * states)) {
        let (reward, next) = world.step(pair / 4, pair % 4)?;
        counts.record(pair / 4, pair % 4, reward, next)?;
    }
    let confidence = Confidence::new(Rule::Ucrl2, 0.05)?;
    let (centre, values) = (vec![1.0 / states as f64; states], of_thin.bias().as_slice());
    Ok(vec![
        (
            "`from_matrices`, dense",
            time(|| must(Model::from_matrices(&matrices, &rewards, &radii))),
        ),
        ("`convert` f64 to f32, dense", time(|| must(full.convert::<f32>()))),
        ("`rows`, dense", time(|| must(of_full.rows(&full)))),
        ("`solve` in f32 at 1e-6, dense", {
            let single = full.convert::<f32>()?;
            time(|| keep(evi::solve(&single, &settings)))
        }),
        ("`garnet`", time(|| must(sparse(states, 4, 8)))),
        ("`convert` f64 to f32", time(|| must(thin.convert::<f32>()))),
        ("`convert` f64 to exact", time(|| must(thin.convert::<Rational>()))),
        ("`convert` exact to f64", time(|| must(exact.convert::<f64>()))),
        ("`write_csv`", time(|| must(thin.write_csv(Vec::new())))),
        ("`solve`, new solver", time(|| must(evi::solve(&thin, &settings)))),
        (
            "`solve`, discount 0.99, pessimistic",
            time(|| must(evi::solve(&thin, &settings.clone().discount(0.99).pessimistic()))),
        ),
        ("`solve`, horizon 20", time(|| must(evi::solve(&thin, &settings.clone().horizon(20))))),
        ("`backup`", time(|| must(evi::backup(&thin, &settings, values)))),
        ("`rows`", time(|| must(of_thin.rows(&thin)))),
        ("`certify`", time(|| must(evi::certify(&exact, &settings)))),
        ("`is_communicating`", time(|| evi::is_communicating(&thin))),
        ("`Confidence::model`", time(|| must(confidence.model::<f64>(&counts)))),
        ("`transfer`, one full row", time(|| must(evi::transfer(&centre, &0.1, values)))),
        (
            "`maximize` over KL, one full row",
            time(|| must(Set::Kl.maximize(&centre, &0.1, values))),
        ),
    ])
}

fn river_operations(states: usize) -> Result<Vec<(&'static str, f64)>> {
    let (exact, settings) = (river(states)?, Settings::new(EPSILON));
    let (double, precisions) =
        (exact.convert::<f64>()?, [Precision::F32, Precision::F64, Precision::Bits(128)]);
    Ok(vec![
        (
            "`Study` of three precisions, RiverSwim",
            time(|| must(Study::new(&exact, &settings, &precisions).map(|study| study.trials()))),
        ),
        (
            "`evaluate`, RiverSwim",
            time(|| must(evi::evaluate(&double, &vec![1; states], Nature::Optimistic))),
        ),
        ("`diameter`, RiverSwim", time(|| must(evi::diameter(&double)))),
    ])
}

pub(crate) fn at_two_sizes() -> Result<()> {
    heading("Other operations", &["Operation", "Usual size", "Ten times that", "Growth"]);
    let usual = model_operations(316, 2000)?.into_iter().chain(river_operations(10)?);
    let large = model_operations(1000, 20_000)?.into_iter().chain(river_operations(100)?);
    for ((name, usual), (_, large)) in usual.zip(large) {
        println!("| {name} | {} | {} | {:.0} |", shown(usual), shown(large), large / usual);
    }
    Ok(())
}
