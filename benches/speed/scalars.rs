//! Big numbers, against the literal iteration in the same type.

use evi::{Model, Rational, Result, Scalar, Settings, reference, solve};

use crate::models::{EPSILON, dense, river};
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
