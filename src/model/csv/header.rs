//! Finding the line that names the columns, and from it the separator.

use crate::error::{Error, Result};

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
}

/// The names of each column, in the order of [`Column`]. The first five columns are required.
const NAMES: [&[&str]; 8] = [
    &["state", "idstatefrom"],
    &["action", "idaction"],
    &["next", "idstateto"],
    &["probability"],
    &["reward"],
    &["radius"],
    &["lower"],
    &["upper"],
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

/// How many lines may come before the header.
const TITLE_LINES: usize = 1000;

#[derive(Debug)]
pub(super) struct Header {
    pub(super) separator: u8,
    /// Where the data begins in the text.
    pub(super) end: usize,
    pub(super) names: Vec<String>,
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

impl Header {
    /// The first line that names every required column; failing that, the error of the line that
    /// comes nearest.
    pub(super) fn find(text: &str) -> Result<Self> {
        let (mut start, mut most) = (0, 0);
        let mut error =
            Error::Layout("no line names the columns state,action,next,probability,reward".into());
        for line in text.split_inclusive(['\n', '\r']).take(2 * TITLE_LINES) {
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
                        Ok(header) => return Ok(header),
                        Err(cause) => error = at_line(text, start, Error::Layout(cause)),
                    }
                }
            }
            if most >= 5 {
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
                         state, action, next, probability, reward, radius, lower and upper"
                    ));
                }
                _ => {}
            }
        }
        let [.., lower, upper] = positions.map(|position| position.is_some());
        let needed = |column: usize| column < 5 || (column > 5 && (lower || upper));
        match (0..NAMES.len()).find(|&column| needed(column) && positions[column].is_none()) {
            Some(column) => Err(format!("there is no `{}` column", NAMES[column][0])),
            None => Ok(Self { separator, end, names, positions }),
        }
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
