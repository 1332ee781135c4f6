//! Total rewards by trying every policy against every choice of nature's corners, in fractions.

use evi::{Model, Pair, Rational, Set};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sum {
    MinusInfinity,
    Finite(Rational),
    PlusInfinity,
}

#[derive(Clone, Debug)]
pub(crate) struct Game {
    pub(crate) set: Set,
    pub(crate) minimizes: bool,
    pub(crate) is_hostile: bool,
    pub(crate) ends: Vec<usize>,
    /// If reaching these is all that counts.
    pub(crate) targets: Option<Vec<usize>>,
}

fn zero() -> Rational {
    Rational::default()
}

fn orders(states: usize) -> Vec<Vec<usize>> {
    (0..states).fold(vec![Vec::new()], |shorter, state| {
        let longer = |order: &Vec<usize>| {
            (0..=state)
                .map(|at| [&order[..at], &[state], &order[at..]].concat())
                .collect::<Vec<_>>()
        };
        shorter.iter().flat_map(longer).collect()
    })
}

/// The row of a pair's set that favours the states in this order, best first.
fn corner(pair: &Pair<'_, Rational>, set: Set, order: &[usize]) -> Vec<Rational> {
    let (mut row, radius) = (vec![zero(); order.len()], pair.radius());
    pair.transitions().for_each(|(next, p)| row[next] = p.clone());
    if set == Set::Box {
        let mut bounds: Vec<_> =
            row.iter().map(|p| ((p - radius).max(zero()), p + radius)).collect();
        pair.bounds().for_each(|(next, low, high)| bounds[next] = (low.clone(), high.clone()));
        let mut left = bounds.iter().fold(Rational::from(1), |left, (low, _)| left - low);
        for &state in order {
            let given = (&bounds[state].1 - &bounds[state].0).min(left.clone());
            (row[state], left) = (&bounds[state].0 + &given, left - &given);
        }
        return row;
    }
    let best = *order.iter().find(|&&state| set == Set::L1 || row[state] > zero()).unwrap();
    let mut left = radius / Rational::from(2);
    for &state in order.iter().rev().filter(|&&state| state != best) {
        let moved = row[state].clone().min(left.clone());
        row[state] -= &moved;
        row[best] += &moved;
        left -= moved;
    }
    row
}

fn earned(pair: &Pair<'_, Rational>, row: &[Rational]) -> Rational {
    pair.transition_rewards().fold(pair.reward().clone(), |sum, (next, reward)| {
        sum + (reward - pair.reward()) * &row[next]
    })
}

/// Solves a system whose last column is the right-hand side.
fn eliminate(mut system: Vec<Vec<Rational>>) -> Vec<Rational> {
    let size = system.len();
    for column in 0..size {
        let pivot = (column..size).find(|&row| system[row][column] != zero()).unwrap();
        system.swap(column, pivot);
        let unit: Vec<_> =
            system[column].iter().map(|entry| entry / &system[column][column]).collect();
        for row in &mut system {
            let factor = row[column].clone();
            row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= unit * &factor);
            row.iter_mut().for_each(evi::Scalar::simplify);
        }
        system[column] = unit;
    }
    system.into_iter().map(|row| row[size].clone()).collect()
}

/// The total from each state of a chain; `None` if some total has no meaning.
pub(crate) fn chain_totals(rows: &[&Vec<Rational>], rewards: &[Rational]) -> Option<Vec<Sum>> {
    let states = rows.len();
    let mut leads: Vec<Vec<bool>> = (0..states)
        .map(|from| (0..states).map(|to| from == to || rows[from][to] > zero()).collect())
        .collect();
    for (via, from, to) in
        (0..states.pow(3)).map(|at| (at / states / states, at / states % states, at % states))
    {
        leads[from][to] |= leads[from][via] && leads[via][to];
    }
    let recurs =
        |state: usize| (0..states).all(|other| !leads[state][other] || leads[other][state]);
    // What is earned until the chain gets to a state where it stops.
    let until = |stops: &dyn Fn(usize) -> bool| {
        let equation = |from: usize| {
            let entry = |to: usize| {
                Rational::from(i64::from(from == to))
                    - if stops(from) { zero() } else { rows[from][to].clone() }
            };
            (0..states)
                .map(entry)
                .chain([if stops(from) { zero() } else { rewards[from].clone() }])
                .collect()
        };
        eliminate((0..states).map(equation).collect())
    };
    let mut infinite = vec![None; states];
    for state in (0..states).filter(|&state| recurs(state) && rewards[state] != zero()) {
        let back = until(&|other| other == state || !leads[state][other]);
        let of_round = rows[state]
            .iter()
            .zip(&back)
            .fold(rewards[state].clone(), |sum, (p, back)| sum + p * back);
        let sum = if of_round > zero() { Sum::PlusInfinity } else { Sum::MinusInfinity };
        for from in (0..states).filter(|&from| leads[from][state]) {
            (of_round != zero()
                && infinite[from].replace(sum.clone()).is_none_or(|other| other == sum))
            .then_some(())?;
        }
    }
    Some(
        until(&recurs)
            .into_iter()
            .zip(infinite)
            .map(|(finite, infinite)| infinite.unwrap_or(Sum::Finite(finite)))
            .collect(),
    )
}

/// Each way to take one item of each list.
fn combinations<X>(lists: &[Vec<X>]) -> Vec<Vec<&X>> {
    lists.iter().fold(vec![Vec::new()], |shorter, list| {
        shorter
            .iter()
            .flat_map(|start| list.iter().map(move |item| [&start[..], &[item]].concat()))
            .collect()
    })
}

fn best_of(all: impl Iterator<Item = Option<Vec<Sum>>>, wants_least: bool) -> Option<Vec<Sum>> {
    let better = |(a, b): (Sum, Sum)| if wants_least { a.min(b) } else { a.max(b) };
    all.reduce(|a, b| Some(a?.into_iter().zip(b?).map(better).collect()))?
}

impl Game {
    /// The totals of a policy under one row for each state.
    pub(crate) fn of_rows(
        &self,
        model: &Model<Rational>,
        policy: &[usize],
        rows: &[&Vec<Rational>],
    ) -> Option<Vec<Sum>> {
        let reward = |(state, row): (usize, &&Vec<Rational>)| match &self.targets {
            _ if self.ends.contains(&state) => zero(),
            Some(targets) => targets.iter().fold(zero(), |sum, &target| sum + &row[target]),
            None => earned(&model.pair(state, policy[state]).unwrap(), row),
        };
        let mut totals =
            chain_totals(rows, &rows.iter().enumerate().map(reward).collect::<Vec<_>>())?;
        self.targets.iter().flatten().for_each(|&target| totals[target] = Sum::Finite(1.into()));
        Some(totals)
    }

    /// What a policy earns when nature does its best, or its worst.
    pub(crate) fn of_policy(&self, model: &Model<Rational>, policy: &[usize]) -> Option<Vec<Sum>> {
        let (states, orders) = (policy.len(), orders(policy.len()));
        let corners = |(state, &action): (usize, &usize)| {
            let row = |order: &Vec<usize>| match self.ends.contains(&state) {
                true => (0..states).map(|next| i64::from(next == state).into()).collect(),
                false => corner(&model.pair(state, action).unwrap(), self.set, order),
            };
            orders.iter().map(row).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
        };
        let corners: Vec<Vec<_>> = policy.iter().enumerate().map(corners).collect();
        best_of(
            combinations(&corners).iter().map(|rows| self.of_rows(model, policy, rows)),
            self.minimizes != self.is_hostile,
        )
    }

    pub(crate) fn optimum(&self, model: &Model<Rational>) -> Option<Vec<Sum>> {
        let most = |state| if self.ends.contains(&state) { 1 } else { usize::MAX };
        let actions: Vec<Vec<_>> = (0..model.state_count())
            .map(|state| model.pairs(state).map(|pair| pair.action()).take(most(state)).collect())
            .collect();
        let of_each = combinations(&actions)
            .into_iter()
            .map(|policy| self.of_policy(model, &policy.into_iter().copied().collect::<Vec<_>>()));
        best_of(of_each, self.minimizes)
    }
}
