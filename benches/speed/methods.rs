//! The certified solver, against plain value iteration.

use evi::{Certifier, Rational, Result, Settings, Solver};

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
