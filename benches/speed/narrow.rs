//! Sweeps in narrow formats and in mixed precision, against `f64`.

use evi::{Model, Result, Scalar, ScalarTask, Scheme, Settings, Solver};

use crate::models::{EPSILON, dense, grid, river, sparse};
use crate::timing::{heading, keep, must, race, shown};

/// Every scalar makes this many sweeps, whether or not it could converge.
const SWEEPS: u64 = 100;

/// How many times as long as in `f64` those take.
struct Ratio<'a>(&'a Model<f64>);

fn sweeps<T: Scalar>(model: &Model<T>) -> impl FnMut() {
    let mut solver = Solver::new(&Settings::new(1.0).horizon(SWEEPS + 1));
    move || {
        let mut run = solver.start(model).expect("the benchmark's input is valid");
        (0..SWEEPS).for_each(|_| keep(run.step()));
    }
}

impl ScalarTask for Ratio<'_> {
    type Output = Result<f64>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Result<f64> {
        let narrow = self.0.convert_at::<T>(precision)?;
        let [double, own] = race([&mut sweeps(self.0), &mut sweeps(&narrow)]);
        Ok(own / double)
    }
}

pub(crate) fn formats() -> Result<()> {
    let names = ["f16", "bf16", "e5m10", "e8m7", "e8m23", "f16:up", "f16:stochastic", "e9m40"];
    heading("Narrow formats", &[&["Model"], &names[..]].concat());
    for (name, model) in [
        ("RiverSwim-2000", river(2000)?.convert()?),
        ("Grid 30x30", grid(30)?.convert()?),
        ("10,000 x 4 x 8", sparse(10_000, 4, 8)?),
        ("2,000 x 3 x 60", sparse(2000, 3, 60)?),
        ("Dense 200x8", dense(200, 8)?),
        ("Dense 1,000x1", dense(1000, 1)?),
    ] {
        let ratio = |name: &&str| {
            Ok(format!("{:.1}", name.parse::<Scheme>()?.precision().run(Ratio(&model))?))
        };
        println!(
            "| {name} | {} |",
            names.iter().map(ratio).collect::<Result<Vec<_>>>()?.join(" | ")
        );
    }
    Ok(())
}

pub(crate) fn mixed() -> Result<()> {
    heading(
        "Mixed precision",
        &["Model", "`f64`", "`f32/f64`", "`bf16/f64`", "Converting to `f32/f64`"],
    );
    for (states, actions) in [(200, 8), (3000, 4), (6000, 2)] {
        let (model, settings) = (dense(states, actions)?, Settings::new(EPSILON));
        let [single, brain] = [evi::SoftFormat::F32, evi::SoftFormat::BF16]
            .map(|storage| model.convert_mixed::<f64>(storage, ()));
        let (single, brain, solve) =
            (single?, brain?, |model: &Model<f64>| keep(evi::solve(model, &settings)));
        let [double, single, brain] =
            race([&mut || solve(&model), &mut || solve(&single), &mut || solve(&brain)]);
        let converting =
            race([&mut || must(model.convert_mixed::<f64>(evi::SoftFormat::F32, ()))])[0];
        println!(
            "| Dense {states}x{actions} | {} | {:.2} | {:.2} | {} |",
            shown(double),
            single / double,
            brain / double,
            shown(converting)
        );
    }
    Ok(())
}
