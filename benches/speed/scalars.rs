//! Big numbers against the literal iteration in the same type, and adapters against plain floats.

use evi::{Model, NumFloat, Rational, Result, Scalar, Settings, Simba, reference, solve};

use crate::models::{EPSILON, dense, river, sparse};
use crate::timing::{heading, must, race, shown};

fn compare<T: Scalar>(
    scalar: &str,
    precision: T::Precision,
    models: &[(&str, Model<Rational>)],
) -> Result<()> {
    for (name, model) in models {
        let (model, epsilon) = (model.convert_at::<T>(precision)?, T::from_f64(EPSILON, precision));
        let [theirs, ours] =
            race([&mut || must(reference::solve(&model, &epsilon, u64::MAX)), &mut || {
                must(solve(&model, &Settings::new(EPSILON)))
            }]);
        println!(
            "| {scalar} | {name} | {} | {} | {:.1} |",
            shown(theirs),
            shown(ours),
            theirs / ours
        );
    }
    Ok(())
}

pub(crate) fn against_reference() -> Result<()> {
    heading("Big numbers", &["Scalar", "Model", "`reference`", "evi", "Ratio"]);
    let models = [("Dense 50x8", dense(50, 8)?.convert()?), ("RiverSwim-50", river(50)?)];
    #[cfg(feature = "rug")]
    {
        compare::<evi::rug::Float>("MPFR, 128 bits", 128, &models)?;
        compare::<evi::rug::Float>("MPFR, 256 bits", 256, &models)?;
        compare::<evi::rug::Rational>("`rug::Rational`", (), &models)?;
    }
    compare::<Rational>("`evi::Rational`", (), &models)?;
    compare::<evi::Emulated>("`Emulated`, 128 bits", 128, &models)
}

pub(crate) fn adapters() -> Result<()> {
    heading("Adapters", &["Model", "`f64`", "`Simba<f64>`", "`NumFloat<f64>`"]);
    let models = [
        ("Dense 200x8", dense(200, 8)?),
        ("2,000 x 4 x 8", sparse(2000, 4, 8)?),
        ("RiverSwim-50", river(50)?.convert()?),
    ];
    for (name, plain) in models {
        let (simba, float) = (plain.convert::<Simba<f64>>()?, plain.convert::<NumFloat<f64>>()?);
        let settings = Settings::new(EPSILON);
        let times = race([
            &mut || must(solve(&plain, &settings)),
            &mut || must(solve(&simba, &settings)),
            &mut || must(solve(&float, &settings)),
        ]);
        println!("| {name} | {} |", times.map(shown).join(" | "));
    }
    Ok(())
}
