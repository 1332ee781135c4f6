//! Totals and probabilities of reaching, from PRISM's files.

use std::path::PathBuf;

use evi::{Prism, Result, Settings, policy_iteration, solve};

use crate::goal_models::FAMILIES;
use crate::models::EPSILON;
use crate::timing::{heading, must, shown, time};

/// Above this many states, sweeps take minutes on a grid.
const MOST_SWEPT: usize = 100_000;

/// The files are kept in the folder `EVI_MODELS`, if that is set, for other solvers to be timed on.
pub(crate) fn from_files() -> Result<()> {
    heading(
        "Goals",
        &["Model", "States", "Rows", "Reading", "Policy iteration", "Value iteration"],
    );
    let temporary = tempfile::tempdir()?;
    let folder =
        std::env::var_os("EVI_MODELS").map_or_else(|| temporary.path().to_owned(), PathBuf::from);
    for (family, has_intervals) in
        FAMILIES.iter().flat_map(|family| [(family, false), (family, true)])
    {
        for states in [10_000, 100_000, 1_000_000] {
            let path = family.write(states, has_intervals, &folder)?;
            let (reading, model) =
                (time(|| must(Prism::<f64>::read(&path))), Prism::<f64>::read(&path)?.model);
            let settings = Settings::new(EPSILON).goal([model.state_count() - 1]).pessimistic();
            let settings =
                if family.is_reach { settings.reach() } else { settings.total().minimize() };
            let by_policies = time(|| must(policy_iteration(&model, &settings)));
            let by_values =
                (states <= MOST_SWEPT).then(|| shown(time(|| must(solve(&model, &settings)))));
            let rows = if has_intervals { "intervals" } else { "plain" };
            println!(
                "| {} | {states} | {rows} | {} | {} | {} |",
                family.name,
                shown(reading),
                shown(by_policies),
                by_values.unwrap_or_default()
            );
        }
    }
    Ok(())
}
