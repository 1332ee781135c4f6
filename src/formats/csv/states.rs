//! Which states a file has, how it numbers them, and where its episodes end.

use std::collections::{BTreeMap, BTreeSet};

use super::header::{Column, Header};
use super::lines::Table;
use super::tape::{Line, Run};
use crate::error::{Error, Result};
use crate::formats::at_line;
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
    pub(super) fn of(table: &Table, header: &Header) -> Result<Self> {
        let by_state = || table.runs.chunk_by(|a, b| a.state == b.state);
        let sources: Vec<u32> = by_state().map(|runs| runs[0].state).collect();
        let (Some(&least), Some(&greatest)) = (sources.first(), sources.last()) else {
            return Err(Error::Layout("there are no transitions below the header".into()));
        };
        let gapless = (greatest - least) as usize + 1 == sources.len();
        let has_lines = |state| match gapless {
            true => (least..=greatest).contains(&state),
            false => sources.binary_search(&state).is_ok(),
        };
        let no_action =
            |state: u32, line: u64| at_line(line, Error::NoAction { state: state as usize });

        // Most files need no second look at their lines.
        let is_plain = gapless
            && has_lines(*table.targets.start())
            && has_lines(*table.targets.end())
            && !header.has(Column::Done);
        let lines =
            || table.runs.iter().filter(|_| !is_plain).flat_map(|&run| table.tape.lines(run));
        let dead_ends = || lines().filter(|line| !has_lines(line.next));
        if !header.is_craam()
            && let Some(line) = dead_ends().filter(|line| !line.done).min_by_key(|line| line.number)
        {
            return Err(no_action(line.next, line.number));
        }
        let lineless: BTreeMap<u32, u64> = dead_ends().fold(BTreeMap::new(), |mut found, line| {
            found.entry(line.next).or_insert(line.number);
            found
        });
        let first = u32::from(least > 0 && !lineless.contains_key(&0));
        let named = (sources.len() + lineless.len()) as u32;
        if let Some(gap) = (first..first + named)
            .find(|&state| !has_lines(state) && !lineless.contains_key(&state))
        {
            let beyond = table
                .runs
                .iter()
                .find(|run| run.state > gap)
                .and_then(|&run| table.tape.lines(run).next());
            let line = beyond.map(|line| line.number).or(lineless.values().last().copied());
            return Err(no_action(gap, line.unwrap_or(header.line)));
        }

        let ends = |&run: &Run| {
            let pays_nothing =
                |line: &Line| table.tape.numeral(line.reward).exact() == Ok(Rational::default());
            table
                .tape
                .lines(run)
                .all(|line| line.done && line.next == run.state && pays_nothing(&line))
        };
        let ending = by_state().filter(|runs| !is_plain && runs.iter().all(ends));
        let mut terminal: Vec<u32> =
            ending.map(|runs| runs[0].state).chain(lineless.into_keys()).collect();
        terminal.sort_unstable();
        let done = lines().filter(|line| line.done).map(|line| line.next);
        let twinned: BTreeSet<u32> =
            done.filter(|next| terminal.binary_search(next).is_err()).collect();
        Ok(Self { first, named, terminal, twinned: twinned.into_iter().collect() })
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

    /// The model's numbers for the states that have twins, in order.
    pub(super) fn twinned(&self) -> Vec<u32> {
        self.twinned.iter().map(|state| state - self.first).collect()
    }

    /// The model's numbers for its terminal states, in order.
    pub(super) fn terminal(&self) -> Vec<u32> {
        let named = self.terminal.iter().map(|state| state - self.first);
        named.chain(self.named..self.count() as u32).collect()
    }
}
