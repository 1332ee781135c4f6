//! Policy iteration, against value iteration to the same epsilon.

use evi::{Model, Rational, Result, Scalar, Set, Settings, policy_iteration, solve, standard};

use crate::models::{EPSILON, dense, river, seed, sparse};
use crate::slow_models::{clusters, shuffled, tandem};
use crate::timing::{heading, keep, must, race, shown, time};

#[cfg(feature = "rug")]
type Wide = evi::rug::Float;
#[cfg(not(feature = "rug"))]
type Wide = evi::Emulated;

const FIRST_SWEEPS: u64 = 1000;

const COLUMNS: [&str; 6] =
    ["Model", "Sweeps", "Value iteration", "Policies", "Policy iteration", "Ratio"];

fn grid(side: usize) -> Result<Model<f64>> {
    standard::grid(side, side)?.convert()
}

/// Prints the start of a row, and gives the time of value iteration.
fn compare<T: Scalar>(name: &str, model: &Model<T>, settings: &Settings) -> f64 {
    let (mut sweeps, mut policies) = (0, 0);
    let by_values = time(|| sweeps = solve(model, settings).expect("it converges").iterations());
    let by_policies =
        time(|| policies = policy_iteration(model, settings).expect("it converges").iterations());
    print!(
        "| {name} | {sweeps} | {} | {policies} | {} | {} |",
        shown(by_values),
        shown(by_policies),
        ratio(by_values / by_policies)
    );
    by_values
}

fn ratio(ratio: f64) -> String {
    format!("{ratio:.*}", if ratio < 10.0 { 2 } else { 0 })
}

pub(crate) fn slow_mixing() -> Result<()> {
    heading(
        "Policy iteration on models that mix slowly",
        &[&COLUMNS[..], &["States shuffled", "Ratio"]].concat(),
    );
    let plain = Settings::new(EPSILON);
    let robust = plain.clone().pessimistic().discount(0.9999);
    let cases = [
        ("RiverSwim-20000", standard::river_swim(20_000)?.convert()?, plain.clone()),
        ("Grid 100x100", grid(100)?, plain.clone()),
        (
            "The same, l1-support 0.05, pessimistic, 0.9999",
            grid(100)?.with_radius(0.05)?,
            robust.clone().set(Set::L1Support),
        ),
        ("Grid 300x300", grid(300)?, plain.clone()),
        ("Tandem queue 100x100", tandem(100)?, plain.clone()),
        (
            "Tandem queue 40x40, KL 1e-5, pessimistic, 0.9999",
            tandem(40)?.with_radius(1e-5)?,
            robust.set(Set::Kl),
        ),
        ("20 clusters of 1,000", clusters(20)?, plain),
    ];
    for (name, model, settings) in &cases {
        let (by_values, shuffled) = (compare(name, model, settings), shuffled(model)?);
        let by_policies = time(|| must(policy_iteration(&shuffled, settings)));
        // The sweeps are as many in any order, so the first few show how much slower they are.
        let first = settings.clone().max_iterations(FIRST_SWEEPS);
        let [in_order, in_disorder] =
            race([&mut || keep(solve(model, &first)), &mut || keep(solve(&shuffled, &first))]);
        println!(
            " {} | {} |",
            shown(by_policies),
            ratio(by_values * in_disorder / in_order / by_policies)
        );
    }
    Ok(())
}

pub(crate) fn quick_mixing() -> Result<()> {
    heading("Policy iteration on models that mix quickly", &COLUMNS);
    let nominal = |states, successors| standard::garnet(states, 4, successors, 0.0..=0.0, seed());
    let models = [
        ("Dense 10x2", dense(10, 2)?),
        ("Dense 100x4", dense(100, 4)?),
        ("Dense 1000x4", dense(1000, 4)?),
        ("3,100 x 5 x 7", sparse(3100, 5, 7)?),
        ("100,000 x 4 x 8", sparse(100_000, 4, 8)?),
        ("10,000 x 4 x 3, radius 0", nominal(10_000, 3)?),
        ("10,000 x 4 x 2, radius 0", nominal(10_000, 2)?),
    ];
    for (name, model) in &models {
        compare(name, model, &Settings::new(EPSILON));
        println!();
    }
    Ok(())
}

pub(crate) fn many_digits() -> Result<()> {
    heading("Policy iteration in 384 bits, to 1e-100", &COLUMNS);
    let settings = Settings::new(Rational::from_text("1e-100", ()).expect("it is a number"));
    for (name, model) in [
        ("RiverSwim-1000", standard::river_swim(1000)?),
        ("Grid 12x12", standard::grid(12, 12)?),
        ("1,000 x 4 x 8", sparse(1000, 4, 8)?.convert()?),
    ] {
        compare(name, &model.convert_at::<Wide>(384)?, &settings);
        println!();
    }
    Ok(())
}

pub(crate) fn exact_gain() -> Result<()> {
    heading("The exact gain", &["States", "RiverSwim", "Grid", "Random, 4 x 3, 52-bit entries"]);
    for (states, width) in [(10, 5), (50, 10), (200, 20), (800, 40)] {
        let grid = standard::grid(width, states / width)?.with_radius(0.015_625)?;
        let models = [river(states)?, grid, sparse(states, 4, 3)?.convert()?];
        let times = models
            .map(|model| shown(time(|| must(policy_iteration(&model, &Settings::new(EPSILON))))));
        println!("| {states} | {} |", times.join(" | "));
    }
    Ok(())
}

pub(crate) fn diameters() -> Result<()> {
    heading("The diameter", &["Model", "Time"]);
    for (name, model) in [
        ("RiverSwim-500", standard::river_swim(500)?.convert()?),
        ("RiverSwim-5000", standard::river_swim(5000)?.convert()?),
        ("Grid 20x20", grid(20)?),
        ("Grid 50x50", grid(50)?),
        ("2,000 x 4 x 8", sparse(2000, 4, 8)?),
        ("Dense 200x4", dense(200, 4)?),
    ] {
        println!("| {name} | {} |", shown(time(|| must(evi::diameter(&model)))));
    }
    Ok(())
}
