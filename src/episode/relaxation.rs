//! Gauss-Seidel passes over the nodes, in the order in which totals flow. Where plays mostly move on, a
//! few passes do what a linear solve would, however large the model.

use super::choices::{Choices, Offer};
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// One round's passes aim at this share of the change that its new choices have made.
const AIM: f64 = 0.01;

/// A linear solve takes about as long as this many passes, and this many more for the root of the nodes.
const PASSES_OF_SOLVE: f64 = 50.0;
const PASSES_PER_ROOT: f64 = 0.5;

/// After so many rounds that have needed more, the chain is left to linear solves.
const SLOW_ROUNDS: u32 = 3;

/// The last two changes are extrapolated from if that promises to leave this share of the last, squared,
/// where another pass would leave more.
const PROMISE: f64 = 1.0 / 16.0;

/// That is done only where over this share of the mass goes back in the order. Where plays mostly move on,
/// the changes travel as a wave, whose shape says nothing of what is left.
const MIXING: f64 = 0.3;

pub(super) struct Relaxation {
    /// The nodes that have states, each with the negated number that it was last sorted by.
    order: Vec<(f64, u32)>,
    /// Whether most mass flows to the nodes with lesser numbers.
    is_downhill: bool,
    slow_rounds: u32,
    chain: Chain,
}

/// The chosen exits in that order, with the totals of the ends in their rewards.
#[derive(Default)]
struct Chain {
    heads: Vec<Head>,
    mixes: bool,
    entries: Vec<(u32, f64)>,
}

struct Head {
    reward: f64,
    length: usize,
}

impl Relaxation {
    pub(super) fn new(nodes: impl Iterator<Item = usize>) -> Self {
        Self {
            order: nodes.map(|node| (0.0, node as u32)).collect(),
            is_downhill: false,
            slow_rounds: 0,
            chain: Chain::default(),
        }
    }

    /// Puts the nodes in order of their totals.
    pub(super) fn sort<T: Scalar>(&mut self, totals: &[T]) {
        if self.chain.mixes {
            // No order helps then, and that of the memory is the quickest.
            return self.order.sort_by_key(|entry| entry.1);
        }
        let sign = if self.is_downhill { 1.0 } else { -1.0 };
        self.order.iter_mut().for_each(|(key, node)| *key = sign * totals[*node as usize].to_f64());
        // A stable sort is quick on an order that is nearly right.
        self.order.sort_by(|a, b| a.0.total_cmp(&b.0));
    }

    pub(super) fn is_slow(&self) -> bool {
        self.slow_rounds >= SLOW_ROUNDS
    }

    /// Gives each node in turn its best exit and what that is worth. Says how far any total has moved,
    /// and whether any node has switched.
    pub(super) fn improve<T: Scalar>(
        &self,
        choices: &mut Choices,
        offer: &Offer<'_, T>,
        totals: &mut [T],
        least: Magnitude,
    ) -> Pass {
        let (mut term, mut change, mut has_switched) =
            (totals[0].zero_like(), totals[0].zero_like(), false);
        for node in self.order.iter().map(|entry| entry.1 as usize) {
            if let Some((worth, switched)) =
                choices.improve_one(offer, node, totals, least, &mut term)
            {
                change = change.greater(&worth.minus(&totals[node]).absolute()).clone();
                (totals[node], has_switched) = (worth, has_switched | switched);
            }
        }
        Pass { change: Magnitude::of(&change), has_switched }
    }

    /// Brings the totals nearer to those of the choices, after a pass that made this `change`. Gives the
    /// entries that it has been through.
    pub(super) fn settle<T: Scalar>(
        &mut self,
        choices: &Choices,
        offer: &Offer<'_, T>,
        totals: &mut [T],
        change: Magnitude,
        accuracy: Magnitude,
    ) -> u64 {
        let is_sorted = !self.chain.mixes;
        if self.lay_out(choices, offer, totals) > 1.0 - MIXING && is_sorted {
            self.is_downhill = !self.is_downhill;
            self.order.reverse();
            self.lay_out(choices, offer, totals);
        }
        let mut values: Vec<f64> =
            self.order.iter().map(|entry| totals[entry.1 as usize].to_f64()).collect();
        let most = (PASSES_OF_SOLVE + PASSES_PER_ROOT * (values.len() as f64).sqrt()) as u32;
        let passes = self.chain.solve(&mut values, (change * AIM).max(accuracy).to_f64(), most);
        self.slow_rounds += u32::from(passes == most);
        if values.iter().all(|value| value.is_finite()) {
            for (&(_, node), value) in self.order.iter().zip(values) {
                totals[node as usize] = totals[node as usize].constant(value);
            }
        }
        u64::from(passes) * self.chain.entries.len() as u64
    }

    /// Gives the share of the mass that goes back, to later nodes.
    fn lay_out<T: Scalar>(&mut self, choices: &Choices, offer: &Offer<'_, T>, totals: &[T]) -> f64 {
        let (mut places, mut back, mut all) =
            (vec![u32::MAX; totals.len()], 0.0, f64::MIN_POSITIVE);
        self.order.iter().zip(0..).for_each(|(entry, place)| places[entry.1 as usize] = place);
        let Chain { heads, entries, .. } = &mut self.chain;
        heads.clear();
        entries.clear();
        for (&(_, node), own) in self.order.iter().zip(0..) {
            let (exit, first) = (choices.held(offer.menu, node as usize), entries.len());
            let mut reward =
                exit.map_or(&totals[node as usize], |exit| &offer.rewards[exit]).to_f64();
            for (next, mass) in exit.into_iter().flat_map(|exit| offer.menu.rows.row(exit)) {
                let (place, mass) = (places[next], mass.to_f64());
                if place == u32::MAX {
                    reward += mass * totals[next].to_f64();
                } else {
                    (back, all) = (back + mass * f64::from(place > own), all + mass);
                    entries.push((place, mass));
                }
            }
            heads.push(Head { reward, length: entries.len() - first });
        }
        self.chain.mixes =
            (MIXING * all..=(1.0 - MIXING) * all).contains(&back) || self.chain.mixes;
        back / all
    }
}

pub(super) struct Pass {
    pub(super) change: Magnitude,
    pub(super) has_switched: bool,
}

impl Chain {
    /// Passes until none moves a value by more than the `goal`. Gives their number.
    fn solve(&self, values: &mut [f64], goal: f64, most: u32) -> u32 {
        let (mut changes, mut earlier_square) = (vec![0.0; values.len()], 0.0);
        for pass in 1..most {
            let (mut entries, mut largest) = (&self.entries[..], 0.0_f64);
            // Of the change, and its products with how it differs from the one before.
            let (mut square, mut product, mut difference) = (0.0, 0.0, 0.0);
            for (at, &Head { reward, length }) in self.heads.iter().enumerate() {
                let row;
                (row, entries) = entries.split_at(length);
                let value = row
                    .iter()
                    .fold(reward, |sum, &(next, mass)| sum + mass * values[next as usize]);
                let change = value - std::mem::replace(&mut values[at], value);
                let turn = change - std::mem::replace(&mut changes[at], change);
                (square, product, difference) =
                    (square + change * change, product + change * turn, difference + turn * turn);
                largest = largest.max(change.abs());
            }
            if largest <= goal {
                return pass;
            }
            // In a chain that mixes well, all that is soon left is one slow leak. This is Anderson's step for it.
            let is_slow = square > PROMISE * earlier_square && square < earlier_square;
            earlier_square = square;
            if self.mixes && is_slow && square - product * product / difference < PROMISE * square {
                values
                    .iter_mut()
                    .zip(&changes)
                    .for_each(|(value, change)| *value -= product / difference * change);
                earlier_square = 0.0;
            }
        }
        most
    }
}
