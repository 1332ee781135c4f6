//! Which states a file has, how it numbers them, and where its episodes end.

use std::collections::BTreeMap;

use super::lines::{Group, Line, Lines};
use crate::error::{Error, Result};
use crate::scalar::Rational;

/// All numbers are the file's, but for the results of [`index`](Self::index).
pub(super) struct States {
    /// 0, or 1 if no line names state 0.
    pub(super) first: u32,
    /// How many states the file names.
    named: u32,
    /// The named states after which nothing is earned, in order.
    terminal: Vec<u32>,
    /// The other states that `done` lines lead to, in order. An episode may also pass through
    /// them, so each gets a terminal twin after the named states.
    twinned: Vec<u32>,
}

impl States {
    pub(super) fn of(table: &Lines<'_>) -> Result<Self> {
        let by_state = || table.groups.chunk_by(|a, b| a.state == b.state);
        let sources: Vec<u32> = by_state().map(|groups| groups[0].state).collect();
        let (Some(&least), Some(&greatest)) = (sources.first(), sources.last()) else {
            return Err(Error::Layout("there are no transitions below the header".into()));
        };
        let gapless = (greatest - least) as usize + 1 == sources.len();
        let has_lines = |state| match gapless {
            true => (least..=greatest).contains(&state),
            false => sources.binary_search(&state).is_ok(),
        };
        let no_action =
            |state: u32, line| table.error_at(line, Error::NoAction { state: state as usize });

        let (mut lineless, craam) = (BTreeMap::new(), table.header.is_craam());
        for line in table.lines.iter().filter(|line| !has_lines(line.next)) {
            if !craam && !line.done {
                return Err(no_action(line.next, line));
            }
            lineless.entry(line.next).or_insert(line);
        }
        let first = u32::from(least > 0 && !lineless.contains_key(&0));
        let named = (sources.len() + lineless.len()) as u32;
        if let Some(gap) = (first..first + named)
            .find(|&state| !has_lines(state) && !lineless.contains_key(&state))
        {
            let beyond = table
                .groups
                .iter()
                .find(|group| group.state > gap)
                .map(|group| &table.of(group)[0]);
            let beyond = beyond.or(lineless.values().last().copied());
            return Err(no_action(gap, beyond.unwrap_or(&table.lines[0])));
        }

        let ends = |group: &Group| {
            table.of(group).iter().all(|line| line.done && line.next == group.state)
                && table.cell(group.reward).parse() == Ok(Rational::default())
        };
        let ending = by_state().filter(|groups| groups.iter().all(ends));
        let mut terminal: Vec<u32> =
            ending.map(|groups| groups[0].state).chain(lineless.into_keys()).collect();
        terminal.sort_unstable();
        let done = table.lines.iter().filter(|line| line.done).map(|line| line.next);
        let mut twinned: Vec<u32> =
            done.filter(|next| terminal.binary_search(next).is_err()).collect();
        twinned.sort_unstable();
        twinned.dedup();
        Ok(Self { first, named, terminal, twinned })
    }

    /// How many states the model has.
    pub(super) fn count(&self) -> usize {
        self.named as usize + self.twinned.len()
    }

    /// The model's number for the state that a line leads to.
    #[inline]
    pub(super) fn index(&self, line: &Line) -> u32 {
        match line.done.then(|| self.twinned.binary_search(&line.next)) {
            Some(Ok(twin)) => self.named + twin as u32,
            _ => line.next - self.first,
        }
    }

    /// The model's numbers for its terminal states, in order.
    pub(super) fn terminal(&self) -> Vec<u32> {
        let named = self.terminal.iter().map(|state| state - self.first);
        named.chain(self.named..self.count() as u32).collect()
    }
}
