//! The certified solver and policy iteration, against plain value iteration.

use evi::{Certifier, Model, Rational, Result, Settings, Solver, solve};

use crate::models::{EPSILON, count_data, dense, grid, river, sparse};
use crate::timing::{heading, must, race, shown, time};

pub(crate) fn certified() -> Result<()> {
    heading(
        "The certified solver",
        &["Model", "Settled by", "f64", "`certify`", "Ratio", "Once prepared", "Ratio", "From f64"],
    );
    let models = [
        ("Dense 230x7", dense(230, 7)?.convert::<Rational>()?),
        ("3,100 x 5 x 7", sparse(3100, 5, 7)?.convert()?),
        ("RiverSwim-500", river(500)?),
        ("Counts, 500 x 4 x 8, a tenth unvisited", count_data(500)?),
        ("Grid 4x4", grid(4)?),
        ("Grid 6x6", grid(6)?),
        ("Grid 8x8", grid(8)?),
        ("Grid 10x10", grid(10)?),
    ];
    let settings = Settings::new(EPSILON);
    for (name, model) in &models {
        let (double, mut solver, mut certifier) =
            (model.convert::<f64>()?, Solver::new(&settings), Certifier::new(model));
        let settlement = certifier.solve(&settings)?.settlement();
        let [plain, sure] =
            race([&mut || must(solver.solve(&double)), &mut || must(certifier.solve(&settings))]);
        let whole = time(|| must(evi::certify(model, &settings)));
        println!(
            "| {name} | {settlement} | {} | {} | {:.1} | {} | {:.1} | {} |",
            shown(plain),
            shown(whole),
            whole / plain,
            shown(sure),
            sure / plain,
            shown(time(|| must(evi::certify(&double, &settings))))
        );
    }
    Ok(())
}

pub(crate) fn policy_iteration() -> Result<()> {
    heading(
        "Policy iteration in f64",
        &["Model", "Sweeps", "Value iteration", "Policies", "Policy iteration", "Ratio"],
    );
    let two_cycle =
        Model::from_slices(2, 1, &[0.0, 1.0, 1.0, 0.0], &[1.0, 0.0], &[2_f64.powi(-26); 2])?;
    let models = [
        ("Two-cycle, radius 2^-26, epsilon 0.01", two_cycle, 0.01),
        ("RiverSwim-50", river(50)?.convert()?, EPSILON),
        ("RiverSwim-1000", river(1000)?.convert()?, EPSILON),
        ("Grid 10x10", grid(10)?.convert()?, EPSILON),
        ("Grid 31x31", grid(31)?.convert()?, EPSILON),
        ("Dense 100x4", dense(100, 4)?, EPSILON),
        ("Dense 1000x4", dense(1000, 4)?, EPSILON),
    ];
    for (name, model, epsilon) in &models {
        let (settings, mut sweeps, mut policies) = (Settings::new(*epsilon), 0, 0);
        let by_values =
            time(|| sweeps = solve(model, &settings).expect("it converges").iterations());
        let by_policies = time(|| {
            policies = evi::policy_iteration(model, &settings).expect("it converges").iterations()
        });
        let ratio = by_values / by_policies;
        let digits = if ratio < 10.0 { 3 } else { 0 };
        println!(
            "| {name} | {sweeps} | {} | {policies} | {} | {ratio:.digits$} |",
            shown(by_values),
            shown(by_policies)
        );
    }
    Ok(())
}

pub(crate) fn exact_gain() -> Result<()> {
    heading("The exact gain", &["States", "RiverSwim", "Grid", "Random, 4 x 3, 52-bit entries"]);
    for (states, width) in [(10, 5), (50, 10), (200, 20)] {
        let grid = evi::standard::grid(width, states / width)?.with_radius(0.015_625)?;
        let models = [river(states)?, grid, sparse(states, 4, 3)?.convert()?];
        let times = models.map(|model| {
            shown(time(|| must(evi::policy_iteration(&model, &Settings::new(EPSILON)))))
        });
        println!("| {states} | {} |", times.join(" | "));
    }
    Ok(())
}
