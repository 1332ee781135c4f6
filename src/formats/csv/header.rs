//! Finding the line that names the columns, and from it the separator.

use crate::error::{Error, Result};
use crate::model::{Estimate, Meaning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    State,
    Action,
    Next,
    Probability,
    Reward,
    Radius,
    Lower,
    Upper,
    Done,
}

/// How the line begins that gives a file's version, and perhaps its set.
pub(super) const VERSION_LINE: &str = "# evi model CSV";

/// The version that is written when version 1, which has no such line, cannot hold the model.
pub(super) const VERSION: u32 = 2;

/// The name by which CRAAM's files are known.
pub(super) const CRAAM_STATE: &str = "idstatefrom";

/// The names of each column, in the order of [`Column`].
const NAMES: [&[&str]; 9] = [
    &["state", CRAAM_STATE],
    &["action", "idaction"],
    &["next", "idstateto", "next_state", "next.", "next.state", "next state"],
    &["probability", "prob"],
    &["reward"],
    &["radius"],
    &["lower"],
    &["upper"],
    &["done", "terminated"],
];

/// Columns that cannot change the meaning: row labels from pandas, R and spreadsheets, and remarks.
const IGNORED: [&str; 13] = [
    "",
    "index",
    "unnamed: 0",
    "x",
    "...1",
    "#",
    "id",
    "row",
    "note",
    "notes",
    "comment",
    "comments",
    "remarks",
];

/// A line with this many of the names is the header, even if it is wrong.
const HEADER_NAMES: usize = 5;

/// How many lines may come before the header.
const TITLE_LINES: usize = 1000;

#[derive(Debug)]
pub(super) struct Header {
    pub(super) separator: u8,
    /// Where the data begins in the text.
    pub(super) end: usize,
    pub(super) names: Vec<String>,
    /// What the version line says of the numbers.
    pub(super) meaning: Meaning,
    positions: [Option<usize>; NAMES.len()],
}

pub(super) fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

/// A cell without padding. The CSV reader leaves the quotes on a cell that is padded outside them.
#[inline]
pub(super) fn bare(cell: &str) -> &str {
    let plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    if plain(cell.as_bytes().first()) && plain(cell.as_bytes().last()) {
        return cell;
    }
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}

/// Puts an error at the first line with any text from `offset` on.
pub(super) fn at_line(text: &str, offset: usize, cause: impl Into<Error>) -> Error {
    Error::Line { line: line_number(text, offset), cause: Box::new(cause.into()) }
}

pub(super) fn line_number(text: &str, offset: usize) -> u64 {
    let (before, after) = text.as_bytes().split_at(offset);
    let blank = after.iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let bytes = &text.as_bytes()[..before.len() + blank];
    let ends_line = |at: &usize| {
        bytes[*at] == b'\n' || (bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    1 + (0..bytes.len()).filter(ends_line).count() as u64
}

fn column_named(name: &str) -> Option<usize> {
    NAMES.iter().position(|names| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// Checks the rest of a version line, and gives what it says.
fn read_version(rest: &str) -> Result<Meaning, String> {
    let mut words = rest.split(|c| " \t\r\n,;|\"".contains(c)).filter(|word| !word.is_empty());
    let version = words.next().unwrap_or_default();
    if !version.parse::<u32>().is_ok_and(|version| (1..=VERSION).contains(&version)) {
        return Err(format!(
            "the file has version {version:.20}, but this evi reads up to {VERSION}"
        ));
    }
    let mut meaning = Meaning::default();
    for word in words {
        match word.split_once('=') {
            Some(("set", name)) => {
                meaning.set = name.parse().map_err(|error: Error| error.to_string())?
            }
            Some(("rewards", name)) => {
                let known = Estimate::ALL.into_iter().find(|estimate| estimate.name() == name);
                meaning.rewards =
                    Some(known.ok_or("`rewards` on the version line must be upper or lower")?);
            }
            _ => return Err(format!("`{word:.40}` has no meaning on the version line")),
        }
    }
    Ok(meaning)
}

impl Header {
    /// The first line that names every required column; failing that, the error of the line that
    /// comes nearest.
    pub(super) fn find(text: &str) -> Result<Self> {
        let (mut start, mut most, mut meaning) = (0, 0, Meaning::default());
        let mut error =
            Error::Layout("no line names the columns state,action,next,probability,reward".into());
        for line in text.split_inclusive(['\n', '\r']).take(2 * TITLE_LINES) {
            if let Some(rest) = line.trim_start_matches('"').strip_prefix(VERSION_LINE) {
                meaning = read_version(rest)
                    .map_err(|cause| at_line(text, start, Error::Layout(cause)))?;
            }
            // numpy writes its header as a comment.
            let uncommented = line.strip_prefix("# ").unwrap_or(line);
            for &separator in b",;\t| " {
                let Some(Ok(record)) = reader(uncommented, separator).into_records().next() else {
                    continue;
                };
                let names: Vec<String> = record.iter().map(|name| bare(name).into()).collect();
                let known = names.iter().filter_map(|name| column_named(name)).count();
                if known > most {
                    most = known;
                    match Self::new(names, separator, start + line.len()) {
                        Ok(header) => return Ok(Self { meaning, ..header }),
                        Err(cause) => error = at_line(text, start, Error::Layout(cause)),
                    }
                }
            }
            if most >= HEADER_NAMES {
                break;
            }
            start += line.len();
        }
        Err(error)
    }

    fn new(names: Vec<String>, separator: u8, end: usize) -> Result<Self, String> {
        let mut positions = [None; NAMES.len()];
        for (position, name) in names.iter().enumerate() {
            let lowercase = name.to_lowercase();
            match column_named(name) {
                Some(column) if positions[column].replace(position).is_some() => {
                    return Err(format!(
                        "column `{name}` repeats the `{}` column",
                        NAMES[column][0]
                    ));
                }
                None if lowercase == "idoutcome" => {
                    return Err(format!(
                        "column `{name}` numbers several sampled models; save each in its own file, without that column"
                    ));
                }
                None if !IGNORED.contains(&lowercase.as_str())
                    && !lowercase.starts_with("unnamed: ") =>
                {
                    return Err(format!(
                        "column `{name:.40}` is unknown and might change the meaning; the columns are \
                         state, action, next, probability, reward, radius, lower, upper and done"
                    ));
                }
                _ => {}
            }
        }
        let header = Self { separator, end, names, meaning: Meaning::default(), positions };
        let row: &[Column] = match header.has(Column::Lower) || header.has(Column::Upper) {
            true => &[Column::Lower, Column::Upper],
            false => &[Column::Probability],
        };
        let needed = [Column::State, Column::Action, Column::Next, Column::Reward];
        match needed.iter().chain(row).find(|&&column| !header.has(column)) {
            Some(&column) => Err(format!("there is no `{}` column", NAMES[column as usize][0])),
            None => Ok(header),
        }
    }

    #[inline]
    pub(super) fn has(&self, column: Column) -> bool {
        self.position(column).is_some()
    }

    /// Whether the file has CRAAM's names, and so follows its rules.
    pub(super) fn is_craam(&self) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(CRAAM_STATE))
    }

    #[inline]
    pub(super) fn position(&self, column: Column) -> Option<usize> {
        self.positions[column as usize]
    }

    #[inline]
    pub(super) fn has_ignored_columns(&self) -> bool {
        self.names.len() > self.positions.iter().flatten().count()
    }

    pub(super) fn cell_error(&self, column: Column, text: &str, cause: impl ToString) -> Error {
        let column = self
            .position(column)
            .map_or(NAMES[column as usize][0], |position| &self.names[position]);
        Error::Cell { column: column.into(), text: format!("{text:.40}"), cause: cause.to_string() }
    }
}
