//! Compares precisions on one model: a table, a verdict, and CSV files and plots in a folder.
//!
//! ```text
//! cargo run --release --all-features --example precision_study [MODEL.csv]
//! ```

#[path = "../common/mod.rs"]
mod common;
mod findings;
mod plots;
mod text;

use std::path::PathBuf;

use clap::Parser;
use evi::{Model, Precision, Rational};

use common::Result;
use findings::Findings;

/// Compares what each precision makes of one model with what exact arithmetic does.
#[derive(Debug, Parser)]
#[command(name = "precision_study", allow_negative_numbers = true)]
struct Arguments {
    /// A model file [default: the bundled 4x4 grid]
    model: Option<PathBuf>,
    /// The precisions in the table: bf16, f16, f32, f64, mp<BITS>, exact
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "bf16,f16,f32,f64,mp128",
        verbatim_doc_comment
    )]
    precisions: Vec<Precision>,
    /// Stop when the span of the increments is below this
    #[arg(long, default_value = "1e-6")]
    epsilon: Rational,
    /// Replace every radius
    #[arg(long, value_name = "B")]
    radius: Option<Rational>,
    /// Give each pair its mean reward, wherever nature moves the row
    #[arg(long)]
    mean_rewards: bool,
    /// Where the CSV files and plots go
    #[arg(long, visible_alias = "out", default_value = "study")]
    folder: PathBuf,
}

fn main() -> std::process::ExitCode {
    common::finish(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<String> {
    let (name, mut model) = match &arguments.model {
        Some(path) => (
            path.file_name().unwrap_or_default().to_string_lossy().into(),
            common::read_model(path)?,
        ),
        None => (
            "grid4x4.csv".to_owned(),
            Model::read_csv(&include_bytes!("../models/grid4x4.csv")[..])?,
        ),
    };
    if let Some(radius) = &arguments.radius {
        let first = model.first_state();
        model = model.with_radius(radius.clone()).map_err(|error| error.counted_from(first))?;
    }
    if arguments.mean_rewards {
        model = model.with_mean_rewards()?;
    }
    let folder = &arguments.folder;
    let findings = Findings::gather(name, &model, &arguments.epsilon, &arguments.precisions)?;
    std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    text::write_tables(&findings, folder)?;
    common::save_plot(&folder.join("spans.svg"), (960, 540), |area| plots::spans(&findings, area))?;
    common::save_plot(&folder.join("gain_error.svg"), (960, 540), |area| {
        plots::gain_error(&findings, area)
    })?;
    common::save_plot(&folder.join("maps.svg"), (1200, 520), |area| plots::maps(&findings, area))?;
    Ok(format!("{}\nCSV files and plots are in {}", text::summary(&findings)?, folder.display()))
}

#[test]
fn a_study_reports_a_broken_tie_and_keeps_a_file_name_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("a&b.csv");
    std::fs::copy("tests/cases/exact/tie-actions-decimal.csv", &model).unwrap();
    let words = [
        "",
        model.to_str().unwrap(),
        "--epsilon",
        "1e-9",
        "--folder",
        folder.path().to_str().unwrap(),
    ];
    let text = run(&Arguments::parse_from(words)).unwrap();
    assert!(text.contains("1 true tie") && text.contains("f16: epsilon is 1e-9"), "{text}");
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read("differences.csv").contains("f64,0,Action,TrueTie,0"));
    assert!(
        ["spans.svg", "gain_error.svg", "maps.svg"]
            .iter()
            .all(|plot| read(plot).contains("a&amp;b.csv"))
    );
}
