//! From the lines of each pair to its reward, radius and row.

use super::header::{Column, line_number};
use super::lines::{Cell, Group, Line, Lines};
use super::states::States;
use crate::error::{Error, Fault, LEAVE_OUT, Result};
use crate::limits;
use crate::model::convert::round;
use crate::model::repeats::{agree, bounded_sum, mean};
use crate::model::{Draft, Meaning, Model, ModelBuilder, RowSums, admit_radius};
use crate::scalar::{Arithmetic, Magnitude, NumberError, Rational, Scalar, text};

pub(super) fn assemble<T: Scalar>(
    table: &Lines<'_>,
    precision: T::Precision,
    sums: RowSums,
) -> Result<Model<T>> {
    let states = States::of(table)?;
    let meaning = Meaning {
        set: table.header.set,
        rewards: None,
        centres_invented: !table.header.has(Column::Probability),
        first_state: states.first as usize,
        terminal: states.terminal(),
    };
    let mut assembler = Assembler {
        table,
        sums,
        zero: T::from_f64(0.0, precision),
        builder: ModelBuilder::streaming(states.count())?,
        states: &states,
        lines: Vec::new(),
        near: Draft::default(),
        exact: Draft::default(),
    };
    let any_action = table.groups.iter().map(|group| group.action).min().unwrap_or(0);
    let mut by_pair =
        table.groups.chunk_by(|a, b| (a.state, a.action) == (b.state, b.action)).peekable();
    let mut terminal = meaning.terminal.iter().peekable();
    for state in 0..states.count() as u32 {
        let (ends, mut has_lines) = (terminal.next_if_eq(&&state).is_some(), false);
        while let Some(groups) = by_pair.next_if(|groups| groups[0].state - states.first == state) {
            has_lines = true;
            if ends {
                assembler.add_end(state, groups[0].action)?
            } else {
                assembler.add(groups)?
            }
        }
        if !has_lines {
            assembler.add_end(state, any_action)?;
        }
    }
    Ok(Model { meaning, ..assembler.builder.build()? })
}

/// A line of the current pair.
struct Listed<'a> {
    /// The model's number for the next state.
    next: u32,
    line: &'a Line,
    reward: Cell,
}

struct Assembler<'a, T: Scalar> {
    table: &'a Lines<'a>,
    states: &'a States,
    sums: RowSums,
    zero: T,
    builder: ModelBuilder<T>,
    /// By next state.
    lines: Vec<Listed<'a>>,
    near: Draft<f64>,
    exact: Draft<Rational>,
}

impl<'a, T: Scalar> Assembler<'a, T> {
    /// Adds an action of a terminal state.
    fn add_end(&mut self, state: u32, action: u32) -> Result<()> {
        let (state, action) = (state as usize, action as usize);
        let [reward, radius, one] = [0.0, 0.0, 1.0].map(|x| self.zero.constant(x));
        match self.table.header.has(Column::Lower) {
            true => self.builder.box_pair(
                state,
                action,
                reward,
                radius,
                [(state, [one.clone(), one.clone(), one])],
            )?,
            false => self.builder.pair(state, action, reward, radius, [(state, one)])?,
        };
        Ok(())
    }

    fn add(&mut self, groups: &'a [Group]) -> Result<()> {
        let (table, states, first) = (self.table, self.states, &groups[0]);
        self.lines.clear();
        for group in groups {
            let listed = |line| Listed { next: states.index(line), line, reward: group.reward };
            self.lines.extend(table.of(group).iter().map(listed));
        }
        self.lines.sort_unstable_by_key(|listed| (listed.next, listed.line.offset));

        let (state, action) = ((first.state - states.first) as usize, first.action as usize);
        let read = |this: &mut Self| {
            let radius = this.radius(groups)?;
            let one_reward =
                groups.iter().all(|group| table.cell(group.reward) == table.cell(first.reward));
            let reward = this.reward(one_reward)?;
            let given_defect = this.row(one_reward)?;
            this.builder.draft.check_box(this.builder.states, &radius, &this.zero, false)?;
            this.builder.stage(state, action, reward, radius, given_defect)
        };
        read(self).map_err(|error| match error {
            Error::Input(fault) => {
                table.error_at(&table.of(first)[0], fault.at(first.state as usize, action))
            }
            placed => placed,
        })
    }

    fn cell_error(&self, line: &Line, column: Column, text: &str, cause: impl ToString) -> Error {
        self.table.error_at(line, self.table.header.cell_error(column, text, cause))
    }

    fn parse<V>(
        &self,
        line: &Line,
        column: Column,
        cell: Cell,
        parse: impl Fn(&str) -> Result<V, NumberError>,
    ) -> Result<V> {
        let text = self.table.cell(cell);
        parse(text).map_err(|cause| {
            let forbids = column == Column::Reward && text.to_lowercase().starts_with("-inf");
            let cause = if forbids {
                format!("a reward must be finite; {LEAVE_OUT}")
            } else {
                cause.to_string()
            };
            self.cell_error(line, column, text, cause)
        })
    }

    fn first_line(&self, group: &Group) -> &'a Line {
        &self.table.of(group)[0]
    }

    fn radius(&mut self, groups: &[Group]) -> Result<T> {
        let (line, cell, precision) =
            (self.first_line(&groups[0]), groups[0].radius(), self.zero.precision());
        let text = self.table.cell(cell);
        let exact = |group: &Group| {
            self.parse(
                self.first_line(group),
                Column::Radius,
                group.radius(),
                str::parse::<Rational>,
            )
        };
        for other in groups.iter().filter(|other| self.table.cell(other.radius()) != text) {
            if exact(other)? != exact(&groups[0])? {
                let (state, action, earlier) =
                    (other.state, other.action, line_number(self.table.file, line.offset));
                let cause = format!(
                    "state {state}, action {action} has the radius {text:.40} on line {earlier}"
                );
                return Err(self.cell_error(
                    self.first_line(other),
                    Column::Radius,
                    self.table.cell(other.radius()),
                    cause,
                ));
            }
        }
        let negative = text.contains('-') && text.starts_with('-') | text.contains('/');
        match text::read::<T>(text, precision) {
            Ok((radius, error)) if !negative && radius.to_f64() < limits::RADIUS => {
                self.builder.rounding.radius.record(&radius, error);
                Ok(radius)
            }
            _ => Ok(round(
                "the radius",
                &admit_radius(exact(&groups[0])?, ())?,
                precision,
                &mut self.builder.rounding.radius,
            )?),
        }
    }

    /// The mean of the lines' rewards, weighted by their probabilities. If the lines do not spell
    /// one reward, this leaves the exact row read.
    fn reward(&mut self, one_reward: bool) -> Result<T> {
        let (first, precision) = (&self.lines[0], self.zero.precision());
        if one_reward {
            let read = |text: &str| text::read::<T>(text, precision);
            let (reward, error) = self.parse(first.line, Column::Reward, first.reward, read)?;
            self.builder.rounding.reward.record(&reward, error);
            return Ok(reward);
        }
        self.read_exactly(true)?;
        let (row, slip) = (&self.exact, &mut self.builder.rounding.reward);
        Ok(mean(&row.rewards, &row.entries.probability, precision, slip)?)
    }

    /// Reads the row into the builder's draft, and returns the defect of the file's own numbers.
    fn row(&mut self, one_reward: bool) -> Result<Magnitude> {
        if !one_reward && agree(&self.exact.rewards) {
            self.exact.rewards.clear();
        }
        if self.read_through_f64().is_some() {
            let (draft, zero) = (&mut self.builder.draft, &self.zero);
            draft.round_from(&self.near, &0.0, zero)?;
            if draft.measure(zero).1 {
                if !one_reward {
                    draft.round_rewards_from(&self.exact, zero)?;
                }
                return Ok(self.near.measure(&0.0).0.size + self.near.error);
            }
        }
        if one_reward {
            self.read_exactly(false)?;
        }
        let (exact, exact_zero) = (&mut self.exact, Rational::default());
        let (draft, zero) = (&mut self.builder.draft, &self.zero);
        let (given, sums_to_one) = exact.measure(&exact_zero);
        let unaltered = !sums_to_one
            && draft.round_from(exact, &exact_zero, zero).is_ok()
            && draft.measure(zero).1;
        if !unaltered {
            exact.settle(&exact_zero, Some(self.sums))?;
            draft.round_from(exact, &exact_zero, zero)?;
            draft.measure(zero);
        }
        Ok(if unaltered { given.size } else { Magnitude::ZERO })
    }

    /// Reads an ordinary row without big numbers.
    fn read_through_f64(&mut self) -> Option<()> {
        let (table, precision) = (self.table, self.zero.precision());
        if !table.header.has(Column::Probability)
            || !self.lines.is_sorted_by(|a, b| a.next < b.next)
        {
            return None;
        }
        let read =
            |_: &Line, _, cell| text::read_through_f64::<T>(table.cell(cell), precision).ok_or(());
        fill(&mut self.near, table, &self.lines, read).ok()?;
        self.near.check(&0.0).ok()?;
        note_zeros(&mut self.near, table, &0.0);
        Some(())
    }

    fn read_exactly(&mut self, with_rewards: bool) -> Result<()> {
        let (table, zero) = (self.table, Rational::default());
        let mut row = std::mem::take(&mut self.exact);
        fill(&mut row, table, &self.lines, |line, column, cell| {
            match self.parse(line, column, cell, str::parse::<Rational>)? {
                number if number >= zero => Ok((number, 0.0)),
                _ => Err(self.cell_error(line, column, table.cell(cell), "it must be at least 0")),
            }
        })?;
        for listed in self.lines.iter().filter(|_| with_rewards) {
            let reward = self.parse(listed.line, Column::Reward, listed.reward, str::parse)?;
            row.rewards.push((listed.next, reward));
        }
        let entries = &row.entries;
        bounded_sum(
            [&entries.probability, &entries.lower, &entries.upper].into_iter().flatten().cloned(),
        )?;
        // Its errors should name states as the file does.
        let as_written = self.lines.iter().map(|listed| listed.line.next).collect();
        let next = std::mem::replace(&mut row.entries.next, as_written);
        row.check(&zero)?;
        row.entries.next = next;

        if table.header.has(Column::Probability) {
            row.merge_repeats(&zero)?;
            note_zeros(&mut row, table, &zero);
        } else if row.rewards.chunk_by(|a, b| a.0 == b.0).all(agree) {
            row.merge_repeats(&zero)?;
            row.invent_centre()?;
        } else {
            let expected = "the same, since there are no probabilities to weigh them by";
            return Err(Fault::value(
                "the reward of a repeated transition",
                "not always the same",
                expected,
            )
            .into());
        }
        self.exact = row;
        Ok(())
    }
}

/// In CRAAM's files, a line of no probability puts its state in the support.
fn note_zeros<S: Scalar>(row: &mut Draft<S>, table: &Lines<'_>, zero: &S) {
    if row.entries.probability.contains(zero) && table.header.is_craam() {
        let entries = row.entries.next.iter().zip(&row.entries.probability);
        row.zeros.extend(entries.filter(|(_, p)| *p == zero).map(|(next, _)| next));
    }
}

/// Fills a draft from `read`, which gives each cell's number and a bound on its error.
#[inline]
fn fill<S: Scalar, E>(
    draft: &mut Draft<S>,
    table: &Lines<'_>,
    lines: &[Listed<'_>],
    mut read: impl FnMut(&Line, Column, Cell) -> Result<(S, f64), E>,
) -> Result<(), E> {
    draft.clear();
    let columns = if table.header.has(Column::Lower) { 3 } else { 1 };
    let (row, mut errors) = (&mut draft.entries, 0.0);
    row.next.extend(lines.iter().map(|listed| listed.next));
    let targets = [
        (Column::Probability, &mut row.probability),
        (Column::Lower, &mut row.lower),
        (Column::Upper, &mut row.upper),
    ];
    for (index, (column, target)) in targets.into_iter().take(columns).enumerate() {
        for Listed { line, .. } in lines {
            let (number, error) = read(line, column, line.cell + index)?;
            target.push(number);
            errors += error;
        }
    }
    draft.error = Magnitude::new(errors) * 1.000_001;
    Ok(())
}
