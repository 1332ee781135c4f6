//! The other confidence sets.

use evi::{Result, Set, Settings, Solver};

use crate::models::{EPSILON, dense, sparse};
use crate::straightforward;
use crate::textbook::Table;
use crate::timing::{heading, keep, must, race, shown};

pub(crate) fn against_straightforward() -> Result<()> {
    heading(
        "Confidence sets",
        &["Model", "Set", "Straightforward", "evi", "Ratio", "Cost of a row, L1 = 1"],
    );
    // With one action nothing is skipped, which gives the cost of a row.
    for (name, model, unskipped) in [
        ("Dense 300x4", dense(300, 4)?, dense(300, 1)?),
        ("2,000 x 4 x 8", sparse(2000, 4, 8)?, sparse(2000, 1, 8)?),
    ] {
        let table = Table::new(&model);
        for set in [Set::L1, Set::L1Support, Set::Box, Set::Kl] {
            let [mut solver, mut rows, mut l1_rows] =
                [set, set, Set::L1].map(|set| Solver::new(&Settings::new(EPSILON).set(set)));
            let (_, gain) = straightforward::solve(&table, set, EPSILON);
            assert!(
                solver
                    .solve(&model)?
                    .gain()
                    .is_some_and(|(low, _)| (low - gain).abs() < 2.0 * EPSILON),
                "{name}, {set:?}"
            );
            let reads = [
                rows.solve(&unskipped)?.iterations() - 1,
                l1_rows.solve(&unskipped)?.iterations() - 1,
            ];
            let [theirs, ours, row, l1_row] = race([
                &mut || keep(straightforward::solve(&table, set, EPSILON)),
                &mut || must(solver.solve(&model)),
                &mut || must(rows.solve(&unskipped)),
                &mut || must(l1_rows.solve(&unskipped)),
            ]);
            let cost = (row / reads[0] as f64) / (l1_row / reads[1] as f64);
            println!(
                "| {name} | {set:?} | {} | {} | {:.1} | {cost:.1} |",
                shown(theirs),
                shown(ours),
                theirs / ours
            );
        }
    }
    Ok(())
}
