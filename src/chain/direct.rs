//! Solving a chain's system by its factors.
//!
//! The chain starts afresh at each visit to a pin. So a class's gain is what one round trip from its
//! pin collects, divided by the time that it takes.

use super::classes::Classes;
use super::factors::Factors;
use super::system::{Question, System};
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// A round trip's sums are as long as it is, and so is their rounding. A pin whose trip takes more
/// steps than this gives way to the state that is visited most, whose trip takes at most S.
const LONGEST_TRIP: f64 = 1e8;

#[derive(Debug)]
pub(super) struct Direct<W> {
    pub(super) factors: Factors<W>,
    /// The expected time from each state to a pin, and that of each class's round trip.
    times: Vec<W>,
    trips: Vec<W>,
}

impl<W: Scalar> Direct<W> {
    pub(super) fn new(factors: Factors<W>, system: &System<'_, W>) -> Self {
        let steps = vec![system.fading.kept.one_like(); system.graph.node_count()];
        let times = absorb(&factors, system.classes, Question::Values, steps.clone());
        Self { trips: round_trips(system, &steps, &times), times, factors }
    }

    pub(super) fn solve(&self, system: &System<'_, W>, question: Question, sides: &[W]) -> Vec<W> {
        let classes = system.classes;
        let until_pins = |sides: Vec<W>| absorb(&self.factors, classes, question, sides);
        let mut x = until_pins(sides.to_vec());
        let mut at_pins = match question {
            Question::Values => round_trips(system, sides, &x),
            Question::Visits => {
                let mut totals: Vec<W> =
                    classes.pins.iter().map(|&pin| sides[pin].clone()).collect();
                for (state, visits) in x.iter().enumerate() {
                    classes.owner(state).inspect(|&class| totals[class] -= visits);
                }
                totals
            }
        };
        at_pins.iter_mut().zip(&self.trips).for_each(|(total, trip)| *total /= trip);

        match (question, &at_pins[..]) {
            (Question::Values, [gain]) => {
                x.iter_mut().zip(&self.times).for_each(|(x, time)| *x -= gain.times(time))
            }
            (Question::Values, gains) => {
                let less_gain = |(state, side): (usize, &W)| {
                    classes.owner(state).map_or(side.clone(), |class| side.minus(&gains[class]))
                };
                x = until_pins(sides.iter().enumerate().map(less_gain).collect());
            }
            (Question::Visits, visits) => {
                let mut arrivals = sides.to_vec();
                add_departures(system, visits, &mut arrivals);
                x = until_pins(arrivals);
            }
        }
        classes.pins.iter().zip(at_pins).for_each(|(&pin, entry)| x[pin] = entry);
        x.iter_mut().for_each(W::simplify);
        x
    }

    /// Better pins, if some are visited too seldom.
    pub(super) fn better_pins(&self, system: &System<'_, W>) -> Option<Vec<usize>> {
        let is_short = |trip: &W| Magnitude::of(trip) <= Magnitude::new(LONGEST_TRIP);
        if self.trips.iter().all(is_short) {
            return None;
        }
        let one = system.fading.kept.one_like();
        let mut arrivals = vec![one.zero_like(); system.graph.node_count()];
        add_departures(system, &vec![one.clone(); self.trips.len()], &mut arrivals);
        let visits = absorb(&self.factors, system.classes, Question::Visits, arrivals);
        let mut pins = system.classes.pins.clone();
        for (state, count) in visits.iter().enumerate() {
            if let Some(class) = system.classes.owner(state)
                && count > visits[pins[class]].greater(&one)
            {
                pins[class] = state;
            }
        }
        (pins != system.classes.pins).then_some(pins)
    }
}

/// A pass through the factors, with 0 at the pins on the way in and on the way out.
fn absorb<W: Scalar>(
    factors: &Factors<W>,
    classes: &Classes,
    question: Question,
    mut sides: Vec<W>,
) -> Vec<W> {
    let clear = |x: &mut [W]| classes.pins.iter().for_each(|&pin| x[pin] = x[pin].zero_like());
    clear(&mut sides);
    let mut x = factors.absorb(question, &sides);
    clear(&mut x);
    x
}

/// What each class's round trip collects of some rewards, given what is collected on the way to a pin.
fn round_trips<W: Scalar>(system: &System<'_, W>, rewards: &[W], on_the_way: &[W]) -> Vec<W> {
    let from = |&pin: &usize| {
        let terms = system.row(pin).map(|(next, mass)| mass.times(&on_the_way[next]));
        terms.fold(rewards[pin].zero_like(), |sum, term| sum + term) * &system.fading.kept
            + &rewards[pin]
    };
    system.classes.pins.iter().map(from).collect()
}

/// Adds to each state the flow that it gets from pins that are visited this often.
fn add_departures<W: Scalar>(system: &System<'_, W>, visits: &[W], arrivals: &mut [W]) {
    for (&pin, visits) in system.classes.pins.iter().zip(visits) {
        let leaving = visits.times(&system.fading.kept);
        system.row(pin).for_each(|(next, mass)| arrivals[next] += leaving.times(mass));
    }
}
