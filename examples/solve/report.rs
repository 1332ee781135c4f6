//! A solution as JSON, and as a short report.

use std::fmt;

use evi::nalgebra::DVector;
use evi::nalgebra_sparse::CsrMatrix;
use evi::{Model, Outcome, Rational, Scalar, Solution};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

/// States shown in the readable report.
const SHOWN: usize = 12;

/// Stage policies, which stay in their solution because they may fill most of the memory.
trait Stages: fmt::Debug + Send {
    fn each(&self) -> Box<dyn Iterator<Item = &[usize]> + '_>;
}

impl<T: Scalar> Stages for Solution<T> {
    fn each(&self) -> Box<dyn Iterator<Item = &[usize]> + '_> {
        Box::new(self.stage_policies())
    }
}

impl Serialize for dyn Stages {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.each())
    }
}

/// A solution whose numbers are text that reads back to them.
#[derive(Debug)]
pub(crate) struct Report {
    outcome: Outcome,
    explanation: Option<String>,
    iterations: u64,
    first_state: usize,
    /// The states at which the file's episodes end, by its numbers.
    terminal: Vec<usize>,
    policy: Vec<usize>,
    stages: Option<Box<dyn Stages>>,
    values: Option<Vec<String>>,
    bias: Vec<String>,
    rows: Vec<Map<String, Value>>,
    gain: Option<[String; 2]>,
    /// If they differ between states.
    gains: Option<Vec<String>>,
    gain_bounds: Option<[Vec<String>; 2]>,
    value_bounds: Option<[Vec<String>; 2]>,
    seconds: f64,
    /// What settled a certified answer.
    remark: Option<String>,
}

impl Report {
    /// With rows, the whole solution; without, just what the readable report shows.
    pub(crate) fn new<T: Scalar, R: Scalar>(
        model: &Model<R>,
        solution: &Solution<T>,
        rows: Option<CsrMatrix<R>>,
        seconds: f64,
    ) -> Self {
        let first_state = model.first_state();
        let states = if rows.is_some() { usize::MAX } else { SHOWN };
        let texts =
            |vector: &DVector<T>| vector.iter().take(states).map(T::to_text).collect::<Vec<_>>();
        let rows = rows.iter().flat_map(CsrMatrix::row_iter).map(|row| {
            let entries = row.col_indices().iter().zip(row.values());
            entries
                .map(|(next, mass)| ((next + first_state).to_string(), mass.to_text().into()))
                .collect()
        });
        Self {
            outcome: solution.outcome(),
            explanation: solution.explanation().map(String::from),
            iterations: solution.iterations(),
            first_state,
            terminal: (0..model.state_count())
                .filter(|&state| model.is_terminal(state))
                .map(|state| state + first_state)
                .collect(),
            policy: solution.policy().to_vec(),
            stages: (solution.stage_policies().len() > 0).then(|| Box::new(solution.clone()) as _),
            values: solution.values().map(texts),
            bias: texts(solution.bias()),
            rows: rows.collect(),
            gain: solution.gain().map(|(low, high)| [low.to_text(), high.to_text()]),
            gains: solution
                .gains()
                .map(|gains| gains.iter().take(states).map(T::to_text).collect()),
            gain_bounds: solution
                .gains()
                .and(solution.gain_bounds())
                .map(|(low, high)| [texts(&low), texts(&high)]),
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
}

/// Fields that have no value are left out.
impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn put<M: SerializeMap>(
            map: &mut M,
            key: &str,
            value: Option<&(impl Serialize + ?Sized)>,
        ) -> Result<(), M::Error> {
            value.map_or(Ok(()), |value| map.serialize_entry(key, value))
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("outcome", self.outcome.name())?;
        put(&mut map, "explanation", self.explanation.as_ref())?;
        map.serialize_entry("iterations", &self.iterations)?;
        map.serialize_entry("first_state", &self.first_state)?;
        put(&mut map, "terminal_states", (!self.terminal.is_empty()).then_some(&self.terminal))?;
        map.serialize_entry("policy", &self.policy)?;
        put(&mut map, "stage_policies", self.stages.as_deref())?;
        put(&mut map, "values", self.values.as_ref())?;
        put(&mut map, "value_bounds", self.value_bounds.as_ref())?;
        map.serialize_entry("bias", &self.bias)?;
        map.serialize_entry("rows", &self.rows)?;
        put(&mut map, "gain", self.gain.as_ref())?;
        put(&mut map, "gains", self.gains.as_ref())?;
        put(&mut map, "gain_bounds", self.gain_bounds.as_ref())?;
        map.serialize_entry("solve_seconds", &self.seconds)?;
        map.end()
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
        match &self.explanation {
            None => writeln!(f, "outcome     converged")?,
            Some(explanation) => writeln!(f, "outcome     NOT CONVERGED: {explanation}")?,
        }
        if let Some(remark) = &self.remark {
            writeln!(f, "certified   {remark}")?;
        }
        writeln!(f, "iterations  {}", self.iterations)?;
        match &self.gain {
            Some([low, high]) if self.gains.is_some() => writeln!(
                f,
                "gain        differs by state, from {} to {}",
                brief(low, 30),
                brief(high, 30)
            )?,
            Some([low, high]) if low == high => writeln!(f, "gain        {}", brief(low, 70))?,
            Some([low, high]) => {
                writeln!(f, "gain        {} to {}", brief(low, 30), brief(high, 30))?
            }
            None => {}
        }
        writeln!(f, "time        {:.3?}", std::time::Duration::from_secs_f64(self.seconds))?;
        let (name, column) =
            if self.gains.is_some() { ("gain", &self.gains) } else { ("value", &self.values) };
        write!(f, "\nstate  action  {name:>24}  {:>24}", "bias")?;
        for (state, (action, bias)) in self.policy.iter().zip(&self.bias).enumerate().take(SHOWN) {
            let value =
                column.as_ref().map_or("overflow".into(), |values| brief(&values[state], 23));
            let state = state + self.first_state;
            let end = if self.terminal.contains(&state) { "  terminal" } else { "" };
            write!(f, "\n{state:>5}  {action:>6}  {value:>24}  {:>24}{end}", brief(bias, 23))?;
        }
        if self.policy.len() > SHOWN {
            write!(f, "\nand {} more states; --json prints them all", self.policy.len() - SHOWN)?;
        }
        Ok(())
    }
}
