//! What the examples that draw share.

mod output;
mod plot;
mod source;

use std::io::Write;
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};

pub(crate) use output::{Result, pool};
pub(crate) use plot::*;
pub(crate) use source::Source;

/// A bar on stderr, if that is a terminal.
pub(crate) fn progress(length: u64) -> Result<ProgressBar> {
    Ok(ProgressBar::new(length)
        .with_style(ProgressStyle::with_template("{wide_bar} {percent}% {elapsed}")?))
}

/// Rows of cells as lines, in columns.
pub(crate) fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: Vec<_> =
            row.iter().enumerate().map(|(at, cell)| format!("{cell:<0$}", width(at))).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub(crate) fn make_folder(path: &Path) -> Result<()> {
    Ok(std::fs::create_dir_all(path).map_err(|error| format!("{}: {error}", path.display()))?)
}

/// Writes a file, or says which one could not be written.
pub(crate) fn save(path: &Path, text: &str) -> Result<()> {
    Ok(std::fs::write(path, text).map_err(|error| format!("{}: {error}", path.display()))?)
}

pub(crate) fn say(text: &str) -> Result<()> {
    output::print(|out| out.write_all(text.as_bytes()))
}

/// Prints the text of a run, or its error with exit code 2.
pub(crate) fn finish(result: Result<String>) -> std::process::ExitCode {
    output::exit(result.and_then(|text| say(&text)).map(|()| 0.into()))
}
