//! The CSV files. Every cell is a number or a name of the library's, so none needs quoting.

use std::fmt::Write;
use std::path::Path;

use evi::Trial;

use crate::common::{Result, save};
use crate::findings::Findings;
use crate::survey::Survey;

pub(crate) const TRIAL_COLUMNS: &str = "outcome,iterations,agreement,first_difference,gain_error,gain_width,\
    policy_loss,bias_error,input_error,arithmetic_error,residual,seconds,value_error,value_width";

/// A trial's cells in those columns. What is not known is empty.
pub(crate) fn cells(trial: &Trial) -> String {
    let measured = [
        trial.bias_error,
        trial.input_error,
        trial.arithmetic_error,
        trial.residual,
        trial.seconds,
    ]
    .map(Some);
    let numbers = [
        &[trial.gain_error, trial.gain_width, trial.policy_loss][..],
        &measured,
        &[trial.value_error, trial.value_width],
    ]
    .concat();
    let shown = |number: &Option<f64>| {
        number
            .filter(|number| !number.is_nan())
            .map_or(String::new(), |number| format!("{number:e}"))
    };
    let parts = trial.first_difference.map_or(String::new(), |sweep| sweep.to_string());
    let numbers: Vec<_> = numbers.iter().map(shown).collect();
    format!(
        "{},{},{:?},{parts},{}",
        trial.outcome.name(),
        trial.iterations,
        trial.agreement,
        numbers.join(",")
    )
}

pub(crate) fn write(findings: &Findings, survey: &Survey, folder: &Path) -> Result<()> {
    let mut trials = format!("precision,{TRIAL_COLUMNS}\n");
    let mut differences = String::from("precision,state,decision,cause,gap\n");
    let unlisted = survey
        .trials()
        .filter(|trial| findings.completed().all(|listed| listed.name != trial.name));
    for trial in findings.completed().chain(unlisted) {
        writeln!(trials, "{},{}", trial.name, cells(trial))?;
        for it in &trial.differences {
            let state = it.state + findings.first_state;
            writeln!(
                differences,
                "{},{state},{:?},{:?},{:e}",
                trial.name, it.decision, it.cause, it.gap
            )?;
        }
    }
    let mut spans = String::from("precision,sweep,span\n");
    for trial in findings.completed() {
        trial
            .spans
            .iter()
            .zip(1..)
            .try_for_each(|(span, sweep)| writeln!(spans, "{},{sweep},{span:e}", trial.name))?;
    }
    let mut map = String::from("epsilon,bits,solver,literal\n");
    for (cell, solver) in &survey.solver {
        let literal = survey.literal.as_ref().and_then(|map| map.get(cell));
        let literal = literal.map_or(String::new(), |literal| format!("{literal:?}"));
        writeln!(map, "1e-{},{},{solver:?},{literal}", cell.decade, cell.bits)?;
    }
    let files = [
        ("trials.csv", trials),
        ("differences.csv", differences),
        ("spans.csv", spans),
        ("map.csv", map),
    ];
    files.iter().try_for_each(|(name, text)| save(&folder.join(name), text))
}
