//! From the lines of each pair to its reward, radius and row.

use super::header::{Column, at_line, line_number};
use super::lines::{Cell, Group, Line, Lines};
use crate::error::{Error, Fault, Result, shown};
use crate::limits;
use crate::model::convert::round;
use crate::model::{Draft, Model, ModelBuilder, RowSums, admit_radius};
use crate::scalar::{Magnitude, NumberError, Rational, Scalar, text};

pub(super) fn assemble<T: Scalar>(
    table: &Lines<'_>,
    precision: T::Precision,
    sums: RowSums,
) -> Result<Model<T>> {
    let mut assembler = Assembler {
        table,
        sums,
        zero: T::from_f64(0.0, precision),
        builder: ModelBuilder::streaming(count_states(table)?)?,
        lines: Vec::new(),
        near: Draft::default(),
        exact: Draft::default(),
    };
    for groups in table.groups.chunk_by(|a, b| (a.state, a.action) == (b.state, b.action)) {
        assembler.add(groups)?;
    }
    assembler.builder.build()
}

/// The number of states, each of which must have an action.
fn count_states(table: &Lines<'_>) -> Result<usize> {
    let Some(highest) =
        table.groups.iter().flat_map(|group| table.of(group)).max_by_key(|line| line.next)
    else {
        return Err(Error::Layout("there are no transitions below the header".into()));
    };
    let mut states = 0;
    for group in &table.groups {
        if group.state as usize > states {
            let offset = table.of(group)[0].offset;
            return Err(at_line(table.file, offset, Error::NoAction { state: states }));
        }
        states = group.state as usize + 1;
    }
    match highest.next as usize {
        state if state >= states => {
            Err(at_line(table.file, highest.offset, Error::NoAction { state }))
        }
        _ => Ok(states),
    }
}

struct Assembler<'a, T: Scalar> {
    table: &'a Lines<'a>,
    sums: RowSums,
    zero: T,
    builder: ModelBuilder<T>,
    /// The lines of the current pair by next state, each with its group's first cell.
    lines: Vec<(&'a Line, Cell)>,
    near: Draft<f64>,
    exact: Draft<Rational>,
}

impl<'a, T: Scalar> Assembler<'a, T> {
    fn add(&mut self, groups: &'a [Group]) -> Result<()> {
        let (table, first) = (self.table, &groups[0]);
        let (state, action) = (first.state as usize, first.action as usize);
        let lines =
            groups.iter().flat_map(|group| table.of(group).iter().map(|line| (line, group.cell)));
        self.lines.clear();
        self.lines.extend(lines);
        self.lines.sort_unstable_by_key(|(line, _)| (line.next, line.offset));
        if let Some([(earlier, _), (later, _)]) =
            self.lines.windows(2).find(|twins| twins[0].0.next == twins[1].0.next)
        {
            let cause = format!(
                "state {state}, action {action} has this transition on line {} already",
                line_number(table.file, earlier.offset)
            );
            return Err(self.cell_error(later, Column::Next, &later.next.to_string(), cause));
        }

        let read = |this: &mut Self| {
            let radius = this.radius(groups)?;
            let given_defect = this.row()?;
            this.builder.draft.check_box(this.builder.states, &radius, &this.zero, false)?;
            let reward = this.reward(groups)?;
            this.builder.stage(state, action, reward, radius, given_defect)
        };
        read(self).map_err(|error| match error {
            Error::Input(fault) => {
                at_line(table.file, table.of(first)[0].offset, fault.at(state, action))
            }
            placed => placed,
        })
    }

    fn cell_error(&self, line: &Line, column: Column, text: &str, cause: impl ToString) -> Error {
        at_line(self.table.file, line.offset, self.table.header.cell_error(column, text, cause))
    }

    fn parse<V>(
        &self,
        line: &Line,
        column: Column,
        cell: Cell,
        parse: impl Fn(&str) -> Result<V, NumberError>,
    ) -> Result<V> {
        let text = self.table.cell(cell);
        parse(text).map_err(|cause| self.cell_error(line, column, text, cause))
    }

    fn first_line(&self, group: &Group) -> &'a Line {
        &self.table.of(group)[0]
    }

    fn radius(&mut self, groups: &[Group]) -> Result<T> {
        let (line, cell, precision) =
            (self.first_line(&groups[0]), groups[0].cell.after(1), self.zero.precision());
        let text = self.table.cell(cell);
        let exact = |group: &Group| {
            self.parse(
                self.first_line(group),
                Column::Radius,
                group.cell.after(1),
                str::parse::<Rational>,
            )
        };
        for other in groups.iter().filter(|other| self.table.cell(other.cell.after(1)) != text) {
            if exact(other)? != exact(&groups[0])? {
                let (state, action, earlier) =
                    (other.state, other.action, line_number(self.table.file, line.offset));
                let cause = format!(
                    "state {state}, action {action} has the radius {text:.40} on line {earlier}"
                );
                return Err(self.cell_error(
                    self.first_line(other),
                    Column::Radius,
                    self.table.cell(other.cell.after(1)),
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

    /// The mean of the lines' rewards, weighted by their probabilities.
    fn reward(&mut self, groups: &[Group]) -> Result<T> {
        let (first, precision) = (&groups[0], self.zero.precision());
        if groups.iter().all(|group| self.table.cell(group.cell) == self.table.cell(first.cell)) {
            let read = |text: &str| text::read::<T>(text, precision);
            let (reward, error) =
                self.parse(self.first_line(first), Column::Reward, first.cell, read)?;
            self.builder.rounding.reward.record(&reward, error);
            return Ok(reward);
        }
        let (mut total, mut mass) = (Rational::default(), Rational::default());
        for &(line, cell) in &self.lines {
            let probability: Rational =
                self.parse(line, Column::Probability, line.cell, str::parse)?;
            total +=
                &(self.parse(line, Column::Reward, cell, str::parse::<Rational>)? * &probability);
            mass += &probability;
            check_size(&total)?;
        }
        Ok(round("the reward", &(total / &mass), precision, &mut self.builder.rounding.reward)?)
    }

    /// Reads the row into the builder's draft, and returns the defect of the file's own numbers.
    fn row(&mut self) -> Result<Magnitude> {
        let (table, zero) = (self.table, &self.zero);
        let through_f64 = |_: &Line, _, cell| {
            text::read_through_f64::<T>(table.cell(cell), zero.precision()).ok_or(())
        };
        if fill(&mut self.near, table, &self.lines, through_f64).is_ok()
            && self.near.check(&0.0).is_ok()
        {
            self.builder.draft.round_from(&self.near, &0.0, zero)?;
            if self.builder.draft.measure(zero).1 {
                return Ok(self.near.measure(&0.0).0.size + self.near.error);
            }
        }

        let (mut exact, exact_zero) = (std::mem::take(&mut self.exact), Rational::default());
        let mut sum = Rational::default();
        fill(&mut exact, table, &self.lines, |line, column, cell| {
            let number: Rational = self.parse(line, column, cell, str::parse)?;
            if number < exact_zero {
                return Err(self.cell_error(
                    line,
                    column,
                    table.cell(cell),
                    "it must be at least 0",
                ));
            }
            sum += &number;
            check_size(&sum)?;
            Ok((number, 0.0))
        })?;
        exact.check(&exact_zero)?;
        let draft = &mut self.builder.draft;
        let (given, sums_to_one) = exact.measure(&exact_zero);
        let unaltered = !sums_to_one
            && draft.round_from(&exact, &exact_zero, zero).is_ok()
            && draft.measure(zero).1;
        if !unaltered {
            exact.settle(&exact_zero, Some(self.sums))?;
            draft.round_from(&exact, &exact_zero, zero)?;
            draft.measure(zero);
        }
        self.exact = exact;
        Ok(if unaltered { given.size } else { Magnitude::ZERO })
    }
}

/// Stops a sum of fractions with unrelated denominators before it takes hours.
fn check_size(sum: &Rational) -> Result<(), Fault> {
    if sum.size_in_bits() <= limits::NUMBER_BITS {
        return Ok(());
    }
    Err(Fault::value(
        "a sum over its lines",
        shown(sum),
        format_args!("of at most {} bits", limits::NUMBER_BITS),
    ))
}

/// Fills a draft from `read`, which gives each cell's number and a bound on its error.
#[inline]
fn fill<S: Scalar, E>(
    draft: &mut Draft<S>,
    table: &Lines<'_>,
    lines: &[(&Line, Cell)],
    mut read: impl FnMut(&Line, Column, Cell) -> Result<(S, f64), E>,
) -> Result<(), E> {
    draft.clear();
    let columns = if table.header.position(Column::Lower).is_some() { 3 } else { 1 };
    let (row, mut errors) = (&mut draft.entries, 0.0);
    row.next.extend(lines.iter().map(|(line, _)| line.next));
    let targets = [
        (Column::Probability, &mut row.probability),
        (Column::Lower, &mut row.lower),
        (Column::Upper, &mut row.upper),
    ];
    for (index, (column, target)) in targets.into_iter().take(columns).enumerate() {
        for (line, _) in lines {
            let (number, error) = read(line, column, line.cell.after(index as u32))?;
            target.push(number);
            errors += error;
        }
    }
    draft.error = Magnitude::new(errors) * 1.000_001;
    Ok(())
}
