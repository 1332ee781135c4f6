//! The table, the verdict and the CSV files.

use std::fmt::Write;
use std::path::Path;

use evi::{Agreement, Cause, Outcome, Trial};

use crate::common::{Result, save};
use crate::findings::{BITS, DECADES, Findings, SHORT_CAP};

fn short(number: impl Into<Option<f64>>) -> String {
    number.into().map_or("-".into(), |number| {
        if number == 0.0 { "0".into() } else { format!("{number:.1e}") }
    })
}

fn differences(trial: &Trial) -> String {
    let kinds = [
        (Cause::TrueTie, "true tie"),
        (Cause::NearTie, "near tie"),
        (Cause::RealError, "real error"),
    ];
    let counts = kinds.iter().filter_map(|(cause, name)| {
        let count =
            trial.differences.iter().filter(|difference| difference.cause == *cause).count();
        (count > 0).then(|| format!("{count} {name}{}", if count == 1 { "" } else { "s" }))
    });
    Some(counts.collect::<Vec<_>>().join(", "))
        .filter(|text| !text.is_empty())
        .unwrap_or("none".into())
}

pub(crate) fn summary(findings: &Findings) -> Result<String> {
    let Findings { name, states, pairs, epsilon, reference: (precision, reference), .. } = findings;
    let mut text = format!("{name}: {states} states, {pairs} pairs, epsilon {epsilon:e}\n");
    let gain = findings
        .true_gain
        .map_or(String::new(), |gain| format!("; the optimal gain is {gain:.12}"));
    writeln!(
        text,
        "Reference: {precision}, {} at sweep {}{gain}\n",
        reference.outcome().name(),
        reference.iterations()
    )?;

    let mut rows = vec![
        [
            "scalar",
            "outcome",
            "sweeps",
            "gain error",
            "interval",
            "bias error",
            "residual",
            "parts at",
            "states that differ",
        ]
        .map(String::from),
    ];
    rows.extend(findings.completed().map(|trial| {
        let [gain, width, bias, residual] =
            [trial.gain_error, trial.gain_width, Some(trial.bias_error), Some(trial.residual)]
                .map(short);
        let parts = trial.first_difference.map_or("-".into(), |sweep| sweep.to_string());
        [
            trial.precision.to_string(),
            trial.outcome.name().into(),
            trial.iterations.to_string(),
            gain,
            width,
            bias,
            residual,
            parts,
            differences(trial),
        ]
    }));
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    for row in &rows {
        let cells: Vec<_> =
            row.iter().enumerate().map(|(at, cell)| format!("{cell:<0$}", width(at))).collect();
        writeln!(text, "{}", cells.join("  ").trim_end())?;
    }
    for (precision, trial) in &findings.trials {
        trial.as_ref().err().map_or(Ok(()), |error| writeln!(text, "{precision}: {error}"))?;
    }
    Ok(text + "\n" + &verdict(findings)?)
}

fn verdict(findings: &Findings) -> Result<String> {
    let mut text = String::from("Verdict\n");
    let outcome = findings.reference.1.outcome();
    if outcome != Outcome::Converged {
        writeln!(
            text,
            "  The reference itself does not converge: {outcome}. Precision is not the cause."
        )?;
        writeln!(text, "  The `solve` example says what would help.")?;
    }
    for (agreement, meaning) in [
        (Agreement::Same, "Same stopping index, policy and rows as the reference"),
        (Agreement::Differs, "Converged, but with other decisions"),
        (Agreement::Unconverged, "Did not converge, and said so"),
        (Agreement::Capped, "Met the cap on sweeps"),
    ] {
        let names: Vec<_> = findings
            .completed()
            .filter(|trial| trial.agreement == agreement)
            .map(|trial| trial.precision.to_string())
            .collect();
        if !names.is_empty() {
            writeln!(text, "  {meaning}: {}.", names.join(", "))?;
        }
    }
    if outcome != Outcome::Converged {
        return Ok(text);
    }
    for (accepted, what) in [
        (&[Agreement::Same, Agreement::Differs][..], "converge"),
        (&[Agreement::Same], "decide as the reference does"),
    ] {
        match (findings.fewest.first(accepted), findings.fewest.safe_from(accepted)) {
            _ if findings.fewest.agreements.last() == Some(&Agreement::Capped) => writeln!(
                text,
                "  The bits that it takes to {what} are not known: the search stops at {SHORT_CAP} sweeps."
            )?,
            (None, _) => writeln!(text, "  No precision up to 64 bits is enough to {what}.")?,
            (Some(first), Some(safe)) if first == safe => {
                writeln!(text, "  It takes {first} bits to {what}.")?
            }
            (Some(first), safe) => {
                let failing = safe.map_or(64, |safe| safe - 1);
                writeln!(text, "  {first} bits happen to {what}, but {failing} do not.")?;
            }
        }
    }
    if findings.completed().any(|trial| trial.agreement == Agreement::Differs) {
        writeln!(text, "  For exact arithmetic's decisions, use `solve --scalar certified`.")?;
    }
    Ok(text)
}

/// Every cell is a number or a fixed word, so none needs quoting.
pub(crate) fn write_tables(findings: &Findings, folder: &Path) -> Result<()> {
    let mut trials = String::from(
        "precision,outcome,iterations,agreement,first_difference,gain_error,gain_width,policy_loss,bias_error,input_error,arithmetic_error,residual,seconds\n",
    );
    let (mut spans, mut differences) = (
        String::from("precision,sweep,span\n"),
        String::from("precision,state,decision,cause,gap\n"),
    );
    let unlisted = findings
        .ladder
        .iter()
        .filter(|trial| findings.trials.iter().all(|listed| listed.0 != trial.precision));
    for trial in findings.completed().chain(unlisted) {
        let errors = [
            trial.bias_error,
            trial.input_error,
            trial.arithmetic_error,
            trial.residual,
            trial.seconds,
        ]
        .map(Some);
        let numbers =
            [trial.gain_error, trial.gain_width, trial.policy_loss].into_iter().chain(errors);
        let numbers: Vec<_> = numbers
            .map(|number| number.map_or(String::new(), |number| format!("{number:e}")))
            .collect();
        let parts = trial.first_difference.map_or(String::new(), |sweep| sweep.to_string());
        writeln!(
            trials,
            "{},{},{},{:?},{parts},{}",
            trial.precision,
            trial.outcome.name(),
            trial.iterations,
            trial.agreement,
            numbers.join(",")
        )?;
        for difference in &trial.differences {
            writeln!(
                differences,
                "{},{},{:?},{:?},{:e}",
                trial.precision,
                difference.state + findings.first_state,
                difference.decision,
                difference.cause,
                difference.gap
            )?;
        }
    }
    for trial in findings.completed() {
        trial.spans.iter().zip(1..).try_for_each(|(span, sweep)| {
            writeln!(spans, "{},{sweep},{span:e}", trial.precision)
        })?;
    }
    let mut map = String::from("epsilon,bits,solver,literal\n");
    for (decade, row) in DECADES.iter().zip(&findings.map) {
        for (bits, (solver, literal)) in BITS.iter().zip(row) {
            writeln!(
                map,
                "1e-{decade},{bits},{solver:?},{}",
                literal.map_or(String::new(), |literal| format!("{literal:?}"))
            )?;
        }
    }
    let files = [
        ("trials.csv", trials),
        ("differences.csv", differences),
        ("spans.csv", spans),
        ("map.csv", map),
    ];
    files.iter().try_for_each(|(name, text)| save(&folder.join(name), text))
}
