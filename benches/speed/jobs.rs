//! Whole jobs: from a user's numbers to a policy, and from one model to the next.

use evi::{Model, ModelBuilder, ModelView, Result, Settings, Solver};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::models::{EPSILON, dense, river, seed, sparse};
use crate::textbook::{self, Pair, Table};
use crate::timing::{heading, keep, must, race, shown, time};

pub(crate) fn from_arrays() -> Result<()> {
    heading(
        "From dense arrays to a policy",
        &[
            "Model",
            "In place",
            "View and solve",
            "Ratio",
            "`from_slices` and solve",
            "Ratio",
            "`refill` and solve",
            "Ratio",
        ],
    );
    let settings = Settings::new(EPSILON);
    for (states, actions) in [(57, 4), (131, 3), (230, 7), (512, 5), (900, 8)] {
        let mut model = dense(states, actions)?;
        let (table, mut solver) = (Table::new(&model), Solver::new(&settings));
        let (rewards, radii): (Vec<_>, Vec<_>) =
            table.pairs.iter().map(|pair| (pair.reward, pair.radius)).unzip();
        let rows = &table.probability;
        let [theirs, ours @ ..] = race([
            &mut || keep(textbook::solve(&table, EPSILON)),
            &mut || {
                must(
                    ModelView::from_slices(states, actions, rows, &rewards, &radii)
                        .map(|view| must(evi::solve(&view, &settings))),
                )
            },
            &mut || {
                must(
                    Model::from_slices(states, actions, rows, &rewards, &radii)
                        .map(|model| must(evi::solve(&model, &settings))),
                )
            },
            &mut || {
                must(
                    model
                        .refill(states, actions, rows, &rewards, &radii)
                        .map(|()| must(solver.solve(&model))),
                )
            },
        ]);
        let cells = ours.map(|ours| format!("{} | {:.1}", shown(ours), theirs / ours));
        println!("| Dense {states}x{actions} | {} | {} |", shown(theirs), cells.join(" | "));
    }
    Ok(())
}

fn row<'a>(table: &'a Table, pair: &Pair) -> impl Iterator<Item = (usize, f64)> + use<'a> {
    let entries =
        table.next[pair.entries.clone()].iter().zip(&table.probability[pair.entries.clone()]);
    entries.map(|(&next, &p)| (next as usize, p))
}

fn build(table: &Table, mut builder: ModelBuilder<f64>) -> Result<Model<f64>> {
    for (state, pairs) in table.actions.iter().enumerate() {
        for (action, pair) in table.pairs[pairs.clone()].iter().enumerate() {
            builder.pair(state, action, pair.reward, pair.radius, row(table, pair))?;
        }
    }
    builder.build()
}

pub(crate) fn from_rows() -> Result<()> {
    heading(
        "From sparse rows to a policy",
        &[
            "Model",
            "Textbook",
            "Builder and solve",
            "Ratio",
            "Builder, for an entry",
            "The same in used memory",
        ],
    );
    let settings = Settings::new(EPSILON);
    for (name, model) in [
        ("3,100 x 5 x 7", sparse(3100, 5, 7)?),
        ("100,000 x 4 x 8", sparse(100_000, 4, 8)?),
        ("1,700 x 3 x 60", sparse(1700, 3, 60)?),
        ("RiverSwim-500", river(500)?.convert()?),
    ] {
        let (table, entries) = (Table::new(&model), model.transition_count() as f64);
        let (fresh, mut used) = (|| build(&table, ModelBuilder::new(table.states)?), Some(model));
        let [theirs, ours, building, rebuilding] = race([
            &mut || keep(textbook::solve(&table, EPSILON)),
            &mut || must(fresh().map(|model| must(evi::solve(&model, &settings)))),
            &mut || must(fresh()),
            &mut || {
                used = used
                    .take()
                    .map(|model| build(&table, model.into_builder()).expect("the rows are valid"))
            },
        ]);
        let [theirs_shown, ours_shown, building, rebuilding] =
            [theirs, ours, building / entries, rebuilding / entries].map(shown);
        println!(
            "| {name} | {theirs_shown} | {ours_shown} | {:.1} | {building} | {rebuilding} |",
            theirs / ours
        );
    }
    Ok(())
}

pub(crate) fn edits_and_results() -> Result<()> {
    heading(
        "Edits and results, in solves",
        &[
            "Model",
            "A solve",
            "Editing 1% of the pairs",
            "`set_radii`",
            "`rows`",
            "`action_values`",
        ],
    );
    for (name, states, actions, successors) in [
        ("Dense 230x7", 230, 7, 230),
        ("3,100 x 5 x 7", 3100, 5, 7),
        ("1,700 x 3 x 60", 1700, 3, 60),
        ("100,000 x 4 x 8", 100_000, 4, 8),
    ] {
        let (model, mut solver) =
            (sparse(states, actions, successors)?, Solver::new(&Settings::new(EPSILON)));
        let (table, solution) = (Table::new(&model), solver.solve(&model)?.clone());
        let (mut edited, mut widened, radii) =
            (model.clone(), model.clone(), vec![0.1; table.pairs.len()]);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed());
        let [solve, others @ ..] = race([
            &mut || must(solver.solve(&model)),
            &mut || {
                // Each takes another pair's numbers, and the model then sums itself up again.
                for _ in 0..table.pairs.len() / 100 {
                    let [to, from] = [(); 2].map(|()| random.random_range(0..table.pairs.len()));
                    let pair = &table.pairs[from];
                    must(edited.set_pair(
                        to / actions,
                        to % actions,
                        pair.reward,
                        pair.radius,
                        row(&table, pair),
                    ));
                }
                keep(edited.eta());
            },
            &mut || must(widened.set_radii(&radii)),
            &mut || must(solution.rows(&model)),
            &mut || must(solution.action_values(&model)),
        ]);
        println!(
            "| {name} | {} | {} |",
            shown(solve),
            others.map(|time| format!("{:.2}", time / solve)).join(" | ")
        );
    }
    Ok(())
}

pub(crate) fn from_files() -> Result<()> {
    heading("Reading CSV", &["Model", "Bytes in a line", "`read_csv`", "Million lines a second"]);
    for (name, model) in [
        ("Dense 300x8", dense(300, 8)?),
        ("20,000 x 4 x 8", sparse(20_000, 4, 8)?),
        ("RiverSwim-100,000", river(100_000)?.convert()?),
    ] {
        let (mut file, lines) = (Vec::new(), model.transition_count());
        model.write_csv(&mut file)?;
        let seconds = time(|| must(Model::<f64>::read_csv(file.as_slice())));
        println!(
            "| {name} | {} | {} | {:.1} |",
            file.len() / lines,
            shown(seconds),
            lines as f64 / seconds / 1e6
        );
    }
    Ok(())
}
