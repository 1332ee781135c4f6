//! Deciding, for a whole file, whether a point or a comma is the decimal mark.

use crate::error::{Error, Result};
use crate::scalar::Decimal;

/// What a file's numbers show of one mark.
#[derive(Default)]
struct Evidence {
    /// Whether some number has it where it can only be for decimals.
    decimal: bool,
    /// The error for the first number, such as 1.234, in which it could be for thousands.
    doubt: Option<Error>,
}

#[derive(Default)]
pub(super) struct Marks {
    point: Evidence,
    comma: Evidence,
}

const CAUSE: &str = "the mark could be for decimals or thousands; use one decimal mark throughout, and none for thousands";

impl Marks {
    /// Takes note of a number. Only one that `may_be_large` can have a mark for thousands.
    #[inline]
    pub(super) fn note(&mut self, number: &str, may_be_large: bool, error: impl Fn(&str) -> Error) {
        // Either side of a fraction may be large.
        let (above, below) = number.split_once('/').unwrap_or((number, ""));
        for part in [above, below] {
            let Some(at) = part.bytes().position(|byte| byte == b'.' || byte == b',') else {
                continue;
            };
            let evidence =
                if part.as_bytes()[at] == b'.' { &mut self.point } else { &mut self.comma };
            if (may_be_large || !below.is_empty()) && could_be_thousands(part.trim()) {
                evidence.doubt.get_or_insert_with(|| error(CAUSE));
            } else {
                evidence.decimal = true;
            }
        }
    }

    /// Whether a number that has a point, or no mark, could tell nothing new.
    #[inline]
    pub(super) fn is_no_news(&self, number: &Decimal, may_be_large: bool) -> bool {
        const GROUP: u8 = 3;
        // The like of 0.005 has too few digits for thousands.
        let is_doubtful = may_be_large && number.decimals == GROUP && number.digits >= 1000;
        self.point.decimal && !(is_doubtful && self.point.doubt.is_none())
    }

    /// Refuses a doubtful number unless its mark is the file's only decimal mark. Where no number
    /// shows which that is, semicolons between cells mean a comma, and anything else a point.
    pub(super) fn decide(self, separator: u8) -> Result<()> {
        let (point, comma) = match (self.point.decimal, self.comma.decimal) {
            (false, false) => (separator != b';', separator == b';'),
            shown => shown,
        };
        let doubts = [self.point.doubt.filter(|_| comma), self.comma.doubt.filter(|_| point)];
        doubts.into_iter().flatten().next().map_or(Ok(()), Err)
    }
}

/// Whether a number is like 12,345 or 12.345.
#[inline]
fn could_be_thousands(number: &str) -> bool {
    match *number.trim_start_matches(['-', '+']).as_bytes() {
        [b'1'..=b'9', ref more @ .., b',' | b'.', a, b, c] if more.len() < 3 => {
            [a, b, c].iter().all(u8::is_ascii_digit)
        }
        _ => false,
    }
}
