//! The specification's solve in `f64` and `f32`.

use evi::{Model, Result, Scalar, Settings, Solver, standard};
use fearless_simd::{Level, dispatch};

use crate::models::{EPSILON, dense, grid, mixed, river, seed, sparse};
use crate::textbook::{self, Table};
use crate::timing::{heading, keep, must, pool, race, shown};

pub(crate) fn against_textbook() -> Result<()> {
    heading("Against the textbook solver", &["Model", "Sweeps", "Textbook", "evi", "Ratio"]);
    type Make = fn() -> Result<Model<f64>>;
    let models: [(&str, Make); 17] = [
        ("Dense 50x4", || dense(50, 4)),
        ("Dense 200x8", || dense(200, 8)),
        ("Dense 1000x8", || dense(1000, 8)),
        ("Dense 997x7", || dense(997, 7)),
        ("Dense 1000x8, radii 0.5-1.5", || standard::dense(1000, 8, 0.5..=1.5, seed())),
        ("Dense 1000x1", || dense(1000, 1)),
        ("Dense 10x2", || dense(10, 2)),
        ("2,000 x 4 x 8", || sparse(2000, 4, 8)),
        ("2,003 x 4 x 7", || sparse(2003, 4, 7)),
        ("1,999 x 4 x 9", || sparse(1999, 4, 9)),
        ("200,000 x 4 x 8", || sparse(200_000, 4, 8)),
        ("2,000 x 4 x 64", || sparse(2000, 4, 64)),
        ("RiverSwim-6", || river(6)?.convert()),
        ("RiverSwim-50", || river(50)?.convert()),
        ("RiverSwim-500", || river(500)?.convert()),
        ("2,000 x 4, rows of 1 to 256", || mixed(2000)),
        ("Grid 30x30", || grid(30)?.convert()),
    ];
    for (name, model) in models {
        let model = model()?;
        let (table, mut solver) = (Table::new(&model), Solver::new(&Settings::new(EPSILON)));
        let (solution, (sweeps, gain)) = (solver.solve(&model)?, textbook::solve(&table, EPSILON));
        assert!(
            solution.iterations() == sweeps
                && solution.gain().is_some_and(|(low, high)| (*low..=*high).contains(&gain)),
            "{name}"
        );
        let [theirs, ours] = race([&mut || keep(textbook::solve(&table, EPSILON)), &mut || {
            must(solver.solve(&model))
        }]);
        println!(
            "| {name} | {sweeps} | {} | {} | {:.1} |",
            shown(theirs),
            shown(ours),
            theirs / ours
        );
    }
    Ok(())
}

/// Solves at a tolerance that `f32` reaches, and returns the sweeps that read rows.
fn reading_sweeps<T: Scalar>(solver: &mut Solver<T>, model: &Model<T>) -> f64 {
    solver.solve(model).expect("it converges").iterations() as f64 - 1.0
}

pub(crate) fn against_memory() -> Result<()> {
    heading(
        "Against memory",
        &["Model", "Streaming the rows", "A sweep in f64", "Ratio", "A sweep in f32", "f64 / f32"],
    );
    for (states, actions) in [(1000, 1), (4000, 1), (2000, 8)] {
        let double = dense(states, actions)?;
        // With several actions, about one row of each state is read.
        let (single, bytes) = (double.convert::<f32>()?, vec![1_u64; states * states]);
        let (mut in_double, mut in_single) =
            (Solver::new(&Settings::new(1e-4)), Solver::new(&Settings::new(1e-4)));
        let sweeps =
            [1.0, reading_sweeps(&mut in_double, &double), reading_sweeps(&mut in_single, &single)];
        let times = race([
            &mut || {
                keep(
                    dispatch!(Level::new(), _ => std::hint::black_box(&bytes).iter().fold(0, |sum, word| sum ^ word)),
                )
            },
            &mut || must(in_double.solve(&double)),
            &mut || must(in_single.solve(&single)),
        ]);
        let [stream, double, single] = std::array::from_fn(|at| times[at] / sweeps[at]);
        let [a, b, c] = [stream, double, single].map(shown);
        println!(
            "| Dense {states}x{actions} | {a} | {b} | {:.2} | {c} | {:.2} |",
            double / stream,
            double / single
        );
    }
    Ok(())
}

pub(crate) fn threads() -> Result<()> {
    heading("Two threads", &["Model", "One", "Two", "Ratio"]);
    let models = [
        ("RiverSwim-500", river(500)?.convert()?),
        ("Dense 200x8", dense(200, 8)?),
        ("2,000 x 4 x 8", sparse(2000, 4, 8)?),
        ("8,000 x 4 x 8", sparse(8000, 4, 8)?),
        ("Dense 1000x8", dense(1000, 8)?),
        ("2,000 x 4 x 64", sparse(2000, 4, 64)?),
        ("20,000 x 4 x 64", sparse(20_000, 4, 64)?),
        ("50,000 x 4 x 8", sparse(50_000, 4, 8)?),
        ("200,000 x 4 x 8", sparse(200_000, 4, 8)?),
    ];
    let pools = [pool(1), pool(2)];
    for (name, model) in &models {
        let mut best = [f64::INFINITY; 2];
        for turn in 0..4 {
            let mut solver = Solver::new(&Settings::new(EPSILON));
            let [time] = pools[turn % 2].install(|| race([&mut || must(solver.solve(model))]));
            best[turn % 2] = time.min(best[turn % 2]);
        }
        println!("| {name} | {} | {} | {:.2} |", shown(best[0]), shown(best[1]), best[0] / best[1]);
    }
    Ok(())
}
