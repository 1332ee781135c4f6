//! What the study prints.

use std::fmt::Write;

use evi::{Agreement, Cause, Outcome, Precision, Scheme, Trial};

use crate::common::{Result, aligned};
use crate::findings::{Findings, bound, error};
use crate::survey::{BITS, DECADES, Survey};

pub(crate) fn short(number: Option<f64>) -> String {
    match number {
        None => "-".into(),
        Some(0.0) => "0".into(),
        Some(number) => format!("{number:.1e}"),
    }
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

pub(crate) fn outcome(trial: &Trial) -> String {
    trial.outcome.name().replace('_', " ")
}

struct Column {
    name: String,
    meaning: String,
    cell: fn(&Trial) -> String,
}

fn columns(findings: &Findings) -> [Column; 7] {
    let column = |name: &str, meaning: &str, cell| {
        let [name, meaning] = [name, meaning].map(|text| text.replace('#', findings.quantity()));
        Column { name, meaning, cell }
    };
    [
        column(
            "scalar",
            "The arithmetic. In a/b, the rows are stored in a and summed in b.",
            |trial| trial.name.clone(),
        ),
        column(
            "outcome",
            "\"precision limit\" means that rounding keeps the run from proving epsilon.",
            outcome,
        ),
        column("sweeps", "How many times it updated every state.", |trial| {
            trial.iterations.to_string()
        }),
        column(
            "# error",
            "How far its # is from the true one, at worst; - if that is not known.",
            |trial| short(error(trial)),
        ),
        column("error bound", "What the run itself guarantees of that error.", |trial| {
            short(bound(trial))
        }),
        column(
            "policy loss",
            "The # that its policy really gives up, from the worst state.",
            |trial| short(trial.policy_loss),
        ),
        column(
            "other choices",
            "States whose action or row is not the reference's. A near tie is too close for this scalar, or epsilon, to tell; it can still lose.",
            differences,
        ),
    ]
}

fn heading(findings: &Findings) -> String {
    let Findings { name, states, pairs, epsilon, study, .. } = findings;
    let arithmetic = match (study.reference_precision(), study.certified()) {
        (Precision::Exact, _) => "exact arithmetic".into(),
        (precision, Some(_)) => format!("{precision}, with exact arithmetic's decisions certified"),
        (precision, None) => format!("{precision}, which breaks ties by its own rounding"),
    };
    let (outcome, sweeps) =
        (study.reference().outcome().name().replace('_', " "), study.reference().iterations());
    let gain =
        findings.true_gain.map_or(String::new(), |gain| format!("The true gain is {gain:.12}.\n"));
    format!(
        "{name}: {states} states, {pairs} pairs, epsilon {epsilon:e}\nReference: {arithmetic}; {outcome} at sweep {sweeps}.\n{gain}"
    )
}

pub(crate) fn table(findings: &Findings) -> Result<String> {
    let columns = columns(findings);
    let mut rows = vec![columns.iter().map(|column| column.name.clone()).collect()];
    rows.extend(
        findings
            .completed()
            .map(|trial| columns.iter().map(|column| (column.cell)(trial)).collect()),
    );
    let mut text = format!("{}\n{}", heading(findings), aligned(&rows));
    for (scheme, trial) in &findings.trials {
        trial.as_ref().err().map_or(Ok(()), |error| writeln!(text, "{scheme}: {error}"))?;
    }
    for scheme in &findings.left_out {
        let seconds = findings.study.seconds(scheme.precision());
        writeln!(
            text,
            "{scheme} is left out: it would take about {seconds:.0} s. Name it in --precisions, or raise --seconds."
        )?;
    }
    let meanings = columns.map(|column| vec![format!("  {}", column.name), column.meaning]);
    Ok(format!("{text}\n{}\nRecommendation: {}\n", aligned(&meanings), recommendation(findings)))
}

/// The narrowest of the table's precisions that converges.
fn recommendation(findings: &Findings) -> String {
    let width = |scheme: &Scheme| {
        let bits = scheme.precision().bits().unwrap_or(u32::MAX);
        (bits, scheme.storage().map_or(bits, |storage| storage.bits()))
    };
    let completed =
        findings.trials.iter().filter_map(|(scheme, trial)| Some((scheme, trial.as_ref().ok()?)));
    let best = completed
        .filter(|(_, trial)| trial.outcome == Outcome::Converged)
        .min_by_key(|(scheme, _)| width(scheme));
    match (best, findings.study.reference().outcome()) {
        (Some((scheme, trial)), _) => {
            let choices = match (trial.agreement, trial.policy_loss) {
                (Agreement::Same, _) => ", and it decides as the reference does".into(),
                (_, Some(0.0)) => ", and its policy is optimal".into(),
                (_, Some(loss)) => format!(", and its policy gives up {loss:.1e}"),
                _ => String::new(),
            };
            format!("use {scheme}. It is the narrowest here that converges{choices}.")
        }
        (None, Outcome::Converged | Outcome::PrecisionLimit) => {
            "use more bits than any of these have, or a larger epsilon.".into()
        }
        (None, Outcome::IterationLimit) => {
            "raise --max-iterations, or use `solve --method policy-iteration`. The runs ended at the cap, whatever their precision.".into()
        }
        (None, outcome) => format!("use `solve --method policy-iteration`. Precision is not the cause: {outcome}."),
    }
}

/// What the plots lack.
pub(crate) fn closing(survey: &Survey) -> String {
    let cells = BITS.len() * DECADES.len();
    let parts = [
        (survey.ladder.len(), BITS.len(), "widths in the plot of errors"),
        (survey.solver.len(), cells, "cells of the map"),
        (
            survey.literal.as_ref().map_or(cells, |map| map.len()),
            cells,
            "cells of the literal iteration's map",
        ),
    ];
    let missing: Vec<_> = parts
        .iter()
        .filter(|(done, all, _)| done < all)
        .map(|(done, all, what)| format!("  {} of {all} {what}\n", all - done))
        .collect();
    if missing.is_empty() {
        String::new()
    } else {
        format!("Left out for lack of time, which --seconds raises:\n{}", missing.concat())
    }
}
