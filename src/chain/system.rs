//! The one linear system that every question about a chain comes down to.
//!
//! The unknown x holds a bias h that is 0 at each class's pin, and in the pin's place that class's
//! gain g. With γ = 1 - α the discount, state s has the equation
//!
//! ```text
//! g + α h(s) + γ Σ q(s, j) (h(s) - h(j)) = b(s)
//! ```
//!
//! where a state that no class owns has no g. Written with differences, a row sums to exactly 1
//! however it was rounded. The transposed system is the balance of flows.

use super::classes::Classes;
use crate::model::Graph;
use crate::scalar::{Arithmetic, Rational, Scalar};

/// A discount γ, and α = 1 - γ, each rounded by itself.
#[derive(Clone, Debug)]
pub(super) struct Fading<T> {
    pub(super) kept: T,
    pub(super) lost: T,
}

impl<T: Scalar> Fading<T> {
    pub(super) fn new(discount: Option<&Rational>, precision: T::Precision) -> Self {
        let one = Rational::from(1);
        let kept = discount.unwrap_or(&one);
        Self {
            kept: T::from_rational(kept, precision),
            lost: T::from_rational(&(&one - kept), precision),
        }
    }
}

/// Which of the two systems is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    /// What the future is worth from each state.
    Values,
    /// How often each state is visited: the transposed system.
    Visits,
}

#[derive(Debug)]
pub(super) struct System<'a, T> {
    pub(super) graph: &'a Graph,
    pub(super) masses: &'a [T],
    pub(super) fading: &'a Fading<T>,
    pub(super) classes: &'a Classes,
}

impl<T: Scalar> System<'_, T> {
    #[inline]
    pub(super) fn row(&self, state: usize) -> impl Iterator<Item = (usize, &T)> + Clone {
        self.graph.weighted(state, self.masses)
    }

    /// The left-hand sides at `x`, which is left as it was.
    pub(super) fn apply(&self, question: Question, x: &mut [T]) -> Vec<T> {
        match question {
            Question::Values => self.on_values(x),
            Question::Visits => self.on_visits(x),
        }
    }

    fn on_values(&self, x: &mut [T]) -> Vec<T> {
        let (Fading { kept, lost }, pins) = (self.fading, &self.classes.pins);
        let (zero, mut term) = (kept.zero_like(), kept.zero_like());
        let gains: Vec<T> =
            pins.iter().map(|&pin| std::mem::replace(&mut x[pin], zero.clone())).collect();
        let side = |(state, own): (usize, &T)| {
            let mut sum = zero.clone();
            for (next, mass) in self.row(state) {
                sum.add_weighted_difference(mass, own, &x[next], &mut term);
            }
            if *lost != zero {
                sum *= kept;
                sum.add_product(lost, own, &mut term);
            }
            self.classes.owner(state).inspect(|&class| sum += &gains[class]);
            sum
        };
        let sides = x.iter().enumerate().map(side).collect();
        pins.iter().zip(gains).for_each(|(&pin, gain)| x[pin] = gain);
        sides
    }

    fn on_visits(&self, x: &[T]) -> Vec<T> {
        let Fading { kept, lost } = self.fading;
        let mut sides: Vec<T> = x.iter().map(|visits| visits.times(lost)).collect();
        let mut totals = vec![kept.zero_like(); self.classes.pins.len()];
        for (state, visits) in x.iter().enumerate() {
            let leaving = visits.times(kept);
            for (next, mass) in self.row(state).filter(|(next, _)| *next != state) {
                let flow = leaving.times(mass);
                sides[state] += &flow;
                sides[next] -= &flow;
            }
            self.classes.owner(state).inspect(|&class| totals[class] += visits);
        }
        self.classes.pins.iter().zip(totals).for_each(|(&pin, total)| sides[pin] = total);
        sides
    }

    /// What `x` leaves of the right-hand sides.
    pub(super) fn residual(&self, question: Question, sides: &[T], x: &mut [T]) -> Vec<T> {
        let mut residual = self.apply(question, x);
        residual.iter_mut().zip(sides).for_each(|(made, side)| *made = side.minus(made));
        residual
    }
}
