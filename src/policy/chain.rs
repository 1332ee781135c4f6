//! The gain and bias of a Markov chain with rewards: the one linear solve.
//!
//! States are eliminated one by one, as in Grassmann, Taksar and Heyman's method. A pivot is the
//! sum of a state's outflows, never one minus its self-loop, so the elimination subtracts nothing.
//! A state left with no outflow is the root of a recurrent class, which finds the classes too.

use crate::scalar::{Arithmetic, Format, Magnitude, Scalar};
use crate::solve::Ending;
use crate::sweep::cost;

/// What the linear solves of one call may still spend.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    pub(super) max_bits: u64,
    /// In the units of [`limits::WORK`](crate::limits::WORK).
    pub(super) work: u64,
}

impl Allowance {
    /// Pays for operations on numbers of this size, unless those are exact and too long.
    pub(super) fn spend<T: Scalar>(
        &mut self,
        zero: &T,
        operations: usize,
        size: u64,
    ) -> Result<(), Ending> {
        let format = T::format(zero.precision());
        let mut each = cost::of_operation::<T>(format, size);
        if format == Format::Exact {
            if size > self.max_bits {
                return Err(Ending::Outgrown(self.max_bits));
            }
            // Every result is reduced, in a time that is quadratic in its words.
            each += 4 * (size / 64).pow(2);
        }
        self.work =
            self.work.checked_sub(each.saturating_mul(operations as u64)).ok_or(Ending::Capped)?;
        Ok(())
    }
}

/// A sparse row of transition probabilities.
pub(super) type Row<T> = Vec<(usize, T)>;

/// The factors of a chain, with states in the order of elimination and the roots last.
pub(super) struct Chain<T> {
    size: usize,
    /// Left of the diagonal, the flows into states when they were eliminated; on it, each state's
    /// outflow; right of it, where that outflow goes.
    matrix: Vec<T>,
    states: Vec<usize>,
    eliminated: usize,
    /// The expected steps from each state until it next meets one that was still there.
    times: Vec<T>,
    zero: T,
}

impl<T: Scalar> Chain<T> {
    pub(super) fn new(
        rows: &[Row<T>],
        zero: &T,
        allowance: &mut Allowance,
    ) -> Result<Self, Ending> {
        let size = rows.len();
        let mut matrix = vec![zero.clone(); size * size];
        for (dense, row) in matrix.chunks_mut(size).zip(rows) {
            row.iter().for_each(|(next, mass)| dense[*next].clone_from(mass));
        }
        let times = vec![zero.constant(1.0); size];
        let mut chain = Self {
            size,
            matrix,
            states: (0..size).collect(),
            eliminated: 0,
            times,
            zero: zero.clone(),
        };
        let mut stays: Vec<f64> = (0..size).map(|at| chain.stay(at)).collect();
        let mut roots = size;
        while chain.eliminated < roots {
            // The briefest stay goes first. That leaves a much-visited state as the root, so the
            // sums between visits to it stay small.
            let at = chain.eliminated;
            let briefest = (at..roots).min_by(|&a, &b| stays[a].total_cmp(&stays[b])).unwrap_or(at);
            chain.swap(at, briefest, &mut stays);
            if !chain.eliminate(roots, &mut stays, allowance)? {
                roots -= 1;
                chain.swap(at, roots, &mut stays);
            }
        }
        Ok(chain)
    }

    /// Roughly how long the chain stays at a state. It guides only the order.
    fn stay(&self, at: usize) -> f64 {
        self.times[at].to_f64()
            / (1.0 - self.matrix[at * self.size + at].to_f64()).max(f64::EPSILON)
    }

    fn swap(&mut self, a: usize, b: usize, stays: &mut [f64]) {
        if a == b {
            return;
        }
        let (early, late) = self.matrix.split_at_mut(a.max(b) * self.size);
        early[a.min(b) * self.size..][..self.size].swap_with_slice(&mut late[..self.size]);
        self.matrix.chunks_mut(self.size).for_each(|row| row.swap(a, b));
        self.states.swap(a, b);
        self.times.swap(a, b);
        stays.swap(a, b);
    }

    /// Routes the flows into the next state on to its successors; false if it has none.
    fn eliminate(
        &mut self,
        roots: usize,
        stays: &mut [f64],
        allowance: &mut Allowance,
    ) -> Result<bool, Ending> {
        let (at, size) = (self.eliminated, self.size);
        let pivot = &mut self.matrix[at * size..][..size];
        let successors: Vec<usize> =
            (at + 1..size).filter(|&next| pivot[next] > self.zero).collect();
        if successors.is_empty() {
            return Ok(false);
        }
        let outflow =
            successors.iter().fold(self.zero.clone(), |sum, &next| sum.plus(&pivot[next]));
        successors.iter().for_each(|&next| pivot[next] /= &outflow);
        self.times[at] /= &outflow;
        pivot[at] = outflow;

        let longest = successors.iter().map(|&next| pivot[next].size_in_bits()).max().unwrap_or(0);

        let mut term = self.zero.clone();
        for (other, stay) in (at + 1..roots).zip(&mut stays[at + 1..]) {
            let (above, below) = self.matrix.split_at_mut(other * size);
            let (pivot, row) = (&above[at * size..][..size], &mut below[..size]);
            if row[at] == self.zero {
                continue;
            }
            let flow = row[at].clone();
            allowance.spend(&self.zero, successors.len(), flow.size_in_bits() + longest)?;
            let mut add = |to: &mut T, share: &T| add_product(to, share, &flow, &mut term);
            if 4 * successors.len() > size - at {
                row[at + 1..]
                    .iter_mut()
                    .zip(&pivot[at + 1..])
                    .for_each(|(to, share)| add(to, share));
            } else {
                successors.iter().for_each(|&next| add(&mut row[next], &pivot[next]));
            }
            let (before, after) = self.times.split_at_mut(other);
            add(&mut after[0], &before[at]);
            *stay = self.stay(other);
        }
        self.eliminated += 1;
        Ok(true)
    }

    /// What each state collects of some rewards in its time.
    fn collect(&self, rewards: &[T]) -> Vec<T> {
        let (mut sums, mut term) = (Vec::<T>::with_capacity(self.size), self.zero.clone());
        for (at, row) in self.matrix.chunks(self.size).enumerate() {
            let mut sum = rewards[self.states[at]].clone();
            self.add_dot(&mut sum, &row[..at.min(self.eliminated)], &sums, &mut term);
            sums.push(if at < self.eliminated { sum.over(&row[at]) } else { sum });
        }
        sums
    }

    /// Adds to each eliminated state the expectation of those after it, and restores the order.
    fn spread(&self, mut values: Vec<T>) -> Vec<T> {
        let mut term = self.zero.clone();
        for at in (0..self.eliminated).rev() {
            let (value, later) = values.split_at_mut(at + 1);
            self.add_dot(
                &mut value[at],
                &self.matrix[at * self.size..][at + 1..self.size],
                later,
                &mut term,
            );
        }
        let mut by_state = vec![self.zero.clone(); self.size];
        self.states.iter().zip(values).for_each(|(&state, value)| by_state[state] = value);
        by_state
    }

    fn add_dot(&self, sum: &mut T, weights: &[T], values: &[T], term: &mut T) {
        let terms = weights.iter().zip(values).filter(|(weight, _)| **weight != self.zero);
        terms.for_each(|(weight, value)| add_product(sum, weight, value, term));
    }

    /// The longest expected time from any state to a root.
    pub(super) fn longest_time(&self) -> Magnitude {
        let mut times = self.times.clone();
        times[self.eliminated..].fill(self.zero.clone());
        self.spread(times).iter().map(Magnitude::of).fold(Magnitude::ZERO, Magnitude::max)
    }

    /// The long-run average of some rewards, from each state.
    pub(super) fn gain(&self, rewards: &[T]) -> Vec<T> {
        let mut gains = self.collect(rewards);
        gains[..self.eliminated].fill(self.zero.clone());
        gains
            .iter_mut()
            .zip(&self.times)
            .skip(self.eliminated)
            .for_each(|(gain, time)| *gain /= time);
        match &gains[self.eliminated..] {
            [only] => vec![only.clone(); self.size],
            _ => self.spread(gains),
        }
    }

    /// A solution h of h + gain = rewards + P h. With several classes it is the one whose long-run
    /// average is zero, which policy iteration needs in order to end.
    pub(super) fn bias(&self, rewards: &[T], gain: &[T]) -> Vec<T> {
        let difference =
            |a: &[T], b: &[T]| -> Vec<T> { a.iter().zip(b).map(|(a, b)| a.minus(b)).collect() };
        let mut sums = self.collect(&difference(rewards, gain));
        sums[self.eliminated..].fill(self.zero.clone());
        let bias = self.spread(sums);
        if self.eliminated + 1 == self.size { bias } else { difference(&bias, &self.gain(&bias)) }
    }
}

#[inline]
fn add_product<T: Scalar>(sum: &mut T, a: &T, b: &T, term: &mut T) {
    if std::mem::needs_drop::<T>() {
        term.clone_from(a);
        *term *= b;
        *sum += &*term;
        sum.simplify();
    } else {
        *sum += &a.times(b);
    }
}
