//! The rewards of states and of transitions.

use super::counts::{Counts, Step};
use super::lines::{Line, numeral};
use super::sections::{Section, Structure};
use crate::error::Result;
use crate::scalar::{Numeral, Rational};

/// A line of rewards. A state's has only its `from`.
#[derive(Clone, Copy)]
pub(super) struct Paid<'a> {
    pub(super) step: Step,
    pub(super) reward: Numeral<'a>,
    pub(super) line: Line<'a>,
}

impl Paid<'_> {
    pub(super) fn exact(&self) -> Result<Rational> {
        self.reward.exact().map_err(|cause| {
            self.line.error(format_args!("the reward is {:.40}: {cause}", self.reward))
        })
    }
}

/// Both are in order.
pub(super) struct Rewards<'a> {
    pub(super) of_states: Vec<Paid<'a>>,
    pub(super) of_transitions: Vec<Paid<'a>>,
}

impl<'a> Rewards<'a> {
    pub(super) fn read(structure: &'a Structure, model: &Counts) -> Result<Self> {
        let of_state = |line: &mut Line<'_>| {
            Ok(Step { from: line.index("state", model.states)?, choice: 0, to: 0 })
        };
        Ok(Self {
            of_states: read(
                structure.of_states.as_ref(),
                Counts { choices: None, ..*model },
                of_state,
            )?,
            of_transitions: read(structure.of_transitions.as_ref(), *model, |line| {
                Step::read(line, model)
            })?,
        })
    }
}

fn read<'a>(
    section: Option<&'a Section>,
    expected: Counts,
    place: impl Fn(&mut Line<'a>) -> Result<Step>,
) -> Result<Vec<Paid<'a>>> {
    let Some(part) = section.map(Section::part) else { return Ok(Vec::new()) };
    let (counts, lines) = Counts::read(part)?;
    if (counts.states, counts.choices) != (expected.states, expected.choices) {
        return Err(part.error("its counts of states and choices are not those of the model"));
    }
    let mut all = Vec::with_capacity(counts.lines);
    for mut line in lines {
        let paid = Paid { step: place(&mut line)?, reward: numeral(line.word()), line };
        if matches!(paid.reward, Numeral::Text(_)) {
            paid.exact()?;
        }
        // A transition's may be followed by the name of its action.
        line.word();
        line.end()?;
        all.push(paid);
    }
    if !all.is_sorted_by(|a, b| a.step < b.step) {
        all.sort_by_key(|paid| paid.step);
        let repeated = all.windows(2).find(|two| two[0].step == two[1].step);
        repeated.map_or(Ok(()), |two| {
            Err(two[1].line.error("an earlier line gives the same reward"))
        })?;
    }
    Ok(all)
}
