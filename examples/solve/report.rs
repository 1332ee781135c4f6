//! A solution as JSON, and as a short report.

use std::fmt;

use evi::nalgebra::DVector;
use evi::nalgebra_sparse::CsrMatrix;
use evi::{Outcome, Rational, Scalar, Solution};
use serde_json::{Map, Value, json};

/// States shown in the readable report.
const SHOWN: usize = 12;

/// A solution whose numbers are text that reads back to them.
#[derive(Debug)]
pub(crate) struct Report {
    outcome: Outcome,
    iterations: u64,
    policy: Vec<usize>,
    stages: Vec<Vec<usize>>,
    values: Option<Vec<String>>,
    bias: Vec<String>,
    rows: Vec<Map<String, Value>>,
    gain: Option<[String; 2]>,
    value_bounds: Option<[Vec<String>; 2]>,
    seconds: f64,
    /// What settled a certified answer.
    remark: Option<String>,
}

impl Report {
    /// With rows, the whole solution; without, just what the readable report shows.
    pub(crate) fn new<T: Scalar, R: Scalar>(
        solution: &Solution<T>,
        rows: Option<CsrMatrix<R>>,
        seconds: f64,
    ) -> Self {
        let states = if rows.is_some() { usize::MAX } else { SHOWN };
        let texts =
            |vector: &DVector<T>| vector.iter().take(states).map(T::to_text).collect::<Vec<_>>();
        let rows = rows.iter().flat_map(CsrMatrix::row_iter).map(|row| {
            let entries = row.col_indices().iter().zip(row.values());
            entries.map(|(next, mass)| (next.to_string(), mass.to_text().into())).collect()
        });
        Self {
            outcome: solution.outcome(),
            iterations: solution.iterations(),
            policy: solution.policy().to_vec(),
            stages: solution.stage_policies().map(<[usize]>::to_vec).collect(),
            values: solution.values().map(texts),
            bias: texts(solution.bias()),
            rows: rows.collect(),
            gain: solution.gain().map(|(low, high)| [low.to_text(), high.to_text()]),
            value_bounds: solution.value_bounds().map(|(low, high)| [texts(&low), texts(&high)]),
            seconds,
            remark: None,
        }
    }

    pub(crate) fn with_remark(self, remark: String) -> Self {
        Self { remark: Some(remark), ..self }
    }

    pub(crate) fn converged(&self) -> bool {
        self.outcome == Outcome::Converged
    }

    pub(crate) fn json(self) -> Value {
        let fields = [
            ("outcome", json!(self.outcome.name())),
            ("iterations", json!(self.iterations)),
            ("policy", json!(self.policy)),
            ("stage_policies", json!((!self.stages.is_empty()).then_some(&self.stages))),
            ("values", json!(self.values)),
            ("value_bounds", json!(self.value_bounds)),
            ("bias", json!(self.bias)),
            ("rows", self.rows.into()),
            ("gain", json!(self.gain)),
            ("solve_seconds", json!(self.seconds)),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }
}

/// A number as it is if it is short, and otherwise as a decimal near it.
fn brief(text: &str, most: usize) -> String {
    match text.parse::<Rational>() {
        Ok(number) if text.len() > most => format!("~{:.*e}", most.min(22) - 6, number.to_f64()),
        _ => text.into(),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.outcome {
            Outcome::Converged => writeln!(f, "outcome     converged")?,
            outcome => writeln!(f, "outcome     NOT CONVERGED: {outcome}")?,
        }
        if let Some(remark) = &self.remark {
            writeln!(f, "certified   {remark}")?;
        }
        writeln!(f, "iterations  {}", self.iterations)?;
        match &self.gain {
            Some([low, high]) if low == high => writeln!(f, "gain        {}", brief(low, 70))?,
            Some([low, high]) => {
                writeln!(f, "gain        {} to {}", brief(low, 30), brief(high, 30))?
            }
            None => {}
        }
        writeln!(f, "time        {:.3?}", std::time::Duration::from_secs_f64(self.seconds))?;
        write!(f, "\nstate  action  {:>24}  {:>24}", "value", "bias")?;
        for (state, (action, bias)) in self.policy.iter().zip(&self.bias).enumerate().take(SHOWN) {
            let value =
                self.values.as_ref().map_or("overflow".into(), |values| brief(&values[state], 23));
            write!(f, "\n{state:>5}  {action:>6}  {value:>24}  {:>24}", brief(bias, 23))?;
        }
        if self.policy.len() > SHOWN {
            write!(f, "\nand {} more states; --json prints them all", self.policy.len() - SHOWN)?;
        }
        Ok(())
    }
}
