//! The top of a section: the kind of model, and the counts that it claims.

use super::lines::{Line, Part};
use crate::error::{Result, check_count, check_limit};
use crate::limits;

const SUPPORTED: [&str; 4] = ["MDP", "IMDP", "DTMC", "IDTMC"];

/// A state that no line names takes memory all the same, so a file may claim only this many of those.
const UNNAMED_STATES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Counts {
    pub(super) states: usize,
    /// A chain has none.
    pub(super) choices: Option<usize>,
    pub(super) lines: usize,
}

impl Counts {
    /// Reads the first line of a section, and gives the others.
    pub(super) fn read(part: Part<'_>) -> Result<(Self, impl Iterator<Item = Line<'_>> + Clone)> {
        let mut lines = part.lines();
        let first = lines.next().ok_or_else(|| part.error("the line of counts is missing"))?;
        let numbers = first
            .rest
            .split_ascii_whitespace()
            .take(5)
            .map(str::parse)
            .collect::<Result<Vec<usize>, _>>();
        let counts = match numbers.as_deref() {
            Ok(&[states, lines]) => Self { states, choices: None, lines },
            Ok(&[states, choices, lines]) => Self { states, choices: Some(choices), lines },
            Ok([_, _, _, _]) => {
                return Err(first.error("four counts mean a POMDP, which is not supported"));
            }
            Err(_) if first.rest.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
                return Err(first.error("a file that starts with a word is Storm's, which is not supported; PRISM's start with counts"));
            }
            _ => {
                return Err(first.error(
                    "expected the counts of states, of choices unless it is a chain, and of lines",
                ));
            }
        };
        check_count("states", counts.states, limits::STATES)
            .map_err(|fault| first.refuse(fault))?;
        check_limit("pairs", counts.choices.unwrap_or(0), limits::PAIRS)
            .map_err(|fault| first.refuse(fault))?;
        let is_row = |line: &Line<'_>| {
            line.rest.split_ascii_whitespace().nth(1).is_some_and(|word| word.contains(':'))
        };
        if let Some(row) = lines.clone().next().filter(is_row) {
            return Err(row.error("PRISM's files with a row on each line are not supported; export one line for each transition"));
        }
        // Finding the lines takes far less time than reading them.
        match lines.clone().count() {
            found if found == counts.lines => Ok((counts, lines)),
            found => Err(first
                .error(format_args!("{} lines are announced, but {found} follow", counts.lines))),
        }
    }
}

/// The section of transitions.
pub(super) struct Transitions<'a> {
    pub(super) part: Part<'a>,
    pub(super) counts: Counts,
    pub(super) has_intervals: bool,
}

impl<'a> Transitions<'a> {
    pub(super) fn new(part: Part<'a>) -> Result<Self> {
        let kind = part
            .remarks()
            .find_map(|remark| remark.strip_prefix("Transitions"))
            .map(|kind| kind.trim_matches([' ', '(', ')']));
        if let Some(kind) = kind.filter(|kind| !kind.is_empty() && !SUPPORTED.contains(kind)) {
            return Err(part.error(format_args!(
                "a model of the kind {kind:.20} is not supported, only {}",
                SUPPORTED.join(", ")
            )));
        }
        let (counts, _) = Counts::read(part)?;
        if counts.states > 2 * counts.lines + UNNAMED_STATES {
            return Err(part.error(format_args!(
                "{} states are announced, far more than {} lines can name",
                counts.states, counts.lines
            )));
        }
        let (bytes, opens_number) =
            (part.text.as_bytes(), |byte: &u8| byte.is_ascii_digit() || b" .".contains(byte));
        let body = part
            .lines()
            .next()
            .map_or(0, |first| first.rest.as_ptr().addr() - bytes.as_ptr().addr());
        let has_intervals = memchr::memchr_iter(b'[', &bytes[body..])
            .any(|at| bytes.get(body + at + 1).is_some_and(opens_number));
        Ok(Self { part, counts, has_intervals })
    }
}

/// The states and the choice at the start of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    pub(super) from: u32,
    pub(super) choice: u32,
    pub(super) to: u32,
}

impl Step {
    #[inline]
    pub(super) fn read(line: &mut Line<'_>, counts: &Counts) -> Result<Self> {
        let from = line.index("state", counts.states)?;
        let choice = counts.choices.map_or(Ok(0), |choices| line.index("choice", choices))?;
        Ok(Self { from, choice, to: line.index("next state", counts.states)? })
    }

    #[inline]
    pub(super) fn pair(self) -> u64 {
        u64::from(self.from) << u32::BITS | u64::from(self.choice)
    }
}
