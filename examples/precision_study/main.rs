//! Compares precisions on one model, or on many: a table, a recommendation, and CSV files and plots
//! in a folder.
//!
//! ```text
//! cargo run --release --all-features --example precision_study [MODEL.csv]
//! ```

mod bits_plot;
#[path = "../common/mod.rs"]
mod common;
mod ensemble;
mod files;
mod findings;
mod map_plot;
mod markers;
#[path = "../common/problem.rs"]
mod problem;
mod report;
#[path = "../common/rounding.rs"]
mod rounding;
mod span_plot;
mod survey;
#[cfg(test)]
mod tests;
mod tiles;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Parser, value_parser};
use evi::{Model, Rational, Scheme};

use common::{Result, save_plot};
use findings::Findings;
use survey::Survey;

const DEFAULT_PRECISIONS: [&str; 6] = ["bf16", "f16", "bf16/f32", "f32", "f64", "mp128"];

/// Compares what each precision makes of one model with what exact arithmetic does.
#[derive(Debug, Parser)]
#[command(name = "precision_study", allow_negative_numbers = true)]
struct Arguments {
    /// A model file [default: the bundled 4x4 grid]
    model: Option<PathBuf>,
    /// Those in the table: f64, f32, tf32, f16, bf16, ocp-e4m3, ocp-e5m2, e<E>m<M>, mp<BITS> or exact.
    /// f16:up, f16:stochastic7 and f16:ftz change the rounding of one, and bf16/f32 stores its rows in bf16
    /// [default: bf16,f16,bf16/f32,f32,f64,mp128]
    #[arg(long, visible_alias = "scalar", value_delimiter = ',', verbatim_doc_comment)]
    precisions: Vec<Scheme>,
    #[command(flatten)]
    rounding: rounding::Rounding,
    #[command(flatten)]
    problem: problem::Problem,
    #[command(flatten)]
    source: common::Source,
    /// The time to aim at. With more, a large model gets a wider reference and fuller plots
    #[arg(long, visible_alias = "budget", default_value = "6", value_parser = duration)]
    seconds: Duration,
    /// Study this many seeded random models instead, and count how each precision fares
    #[arg(long, value_name = "MODELS", conflicts_with = "model", value_parser = value_parser!(u64).range(1..=1_000_000))]
    ensemble: Option<u64>,
    /// The size of those models
    #[arg(
        long,
        value_name = "STATES,ACTIONS,SUCCESSORS",
        default_value = "20,4,4",
        requires = "ensemble"
    )]
    shape: ensemble::Shape,
    /// Threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where the CSV files and plots go
    #[arg(long, visible_alias = "out", default_value = "study")]
    folder: PathBuf,
}

fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (1e-3..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected from 0.001 to 1e9 seconds")
}

impl Arguments {
    /// Those that were named, or the defaults to which the flags for rounding apply.
    fn schemes(&self) -> Result<Vec<Scheme>> {
        let defaults = DEFAULT_PRECISIONS.iter().filter_map(|name| name.parse().ok());
        let named = match self.precisions.is_empty() {
            true => defaults.filter(|&scheme| self.rounding.apply(scheme).is_ok()).collect(),
            false => self.precisions.clone(),
        };
        let mut schemes = self.rounding.apply_to_all(&named)?;
        let mut seen = std::collections::HashSet::new();
        schemes.retain(|&scheme| seen.insert(scheme));
        Ok(schemes)
    }

    /// The model, and its name.
    fn load(&self) -> Result<(Model<Rational>, String)> {
        let (model, name) = match &self.model {
            Some(path) => (
                self.source.read(path, ())?.model,
                path.file_name().unwrap_or_default().to_string_lossy().into(),
            ),
            None => (
                Model::read_csv(&include_bytes!("../models/grid4x4.csv")[..])?,
                "grid4x4.csv".into(),
            ),
        };
        let first = model.first_state();
        Ok((self.problem.adjust(model).map_err(|error| error.counted_from(first))?, name))
    }
}

fn main() -> std::process::ExitCode {
    common::finish(run(&Arguments::parse(), &mut common::say))
}

/// Has the table said as soon as it is ready, and gives the closing words.
fn run(arguments: &Arguments, say: &mut (dyn FnMut(&str) -> Result<()> + Send)) -> Result<String> {
    let (deadline, folder) = (Instant::now() + arguments.seconds, &arguments.folder);
    common::pool(arguments.threads)?.install(|| {
        if let Some(models) = arguments.ensemble {
            return ensemble::run(arguments, models);
        }
        let findings = Findings::gather(arguments)?;
        common::make_folder(folder)?;
        say(&report::table(&findings)?)?;

        let survey = Survey::gather(&findings, arguments, deadline)?;
        files::write(&findings, &survey, folder)?;
        save_plot(&folder.join("spans.svg"), span_plot::size(&findings), |area| {
            span_plot::draw(&findings, area)
        })?;
        save_plot(&folder.join("gain_error.svg"), common::PLOT, |area| {
            bits_plot::draw(&findings, &survey, area)
        })?;
        save_plot(&folder.join("maps.svg"), map_plot::size(&survey), |area| {
            map_plot::draw(&findings, &survey, area)
        })?;
        Ok(format!("{}CSV files and plots are in {}", report::closing(&survey), folder.display()))
    })
}
