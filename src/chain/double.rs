//! A chain's system in `f64`, solved by factors or by Krylov steps.

use super::classes::Classes;
use super::direct::Direct;
use super::factors::{Factors, Method};
use super::krylov::Steps;
use super::strategy::Located;
use super::system::{Fading, Question, System};
use super::{ChainSolver, front};
use crate::ending::Ending;
use crate::model::Graph;

/// Every state leaks this much, which keeps every time far from overflow, and changes no chain that `f64`
/// can resolve. Flows far below it are dropped, so that no product is subnormal.
const LEAST_LEAK: f64 = 1e-120;
const NEGLIGIBLE: f64 = 1e-150;

/// How often better pins are looked for. One look finds a well-visited state, if not the best.
const PIN_LOOKS: usize = 3;

/// A residual within this share of the numbers that make it up is rounding.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// Correcting is given up when a round leaves more than this share of the residual.
const STALL: f64 = 0.9;

/// Steps that stall within this factor of rounding have done what `f64` allows.
const NEAR_ENOUGH: f64 = 1e3;

/// A pass through the factors takes this much work for each number.
const PASS_WORK: u64 = 8;

/// Why a solve has not come to its end.
pub(super) enum Interruption {
    Ended(Ending),
    /// Krylov steps have been given up for factors, whose pins may be others.
    Factors,
}

impl From<Ending> for Interruption {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending)
    }
}

pub(super) struct Double<'a> {
    pub(super) graph: &'a Graph,
    pub(super) masses: Vec<f64>,
    pub(super) fading: Fading<f64>,
    pub(super) direct: Option<Direct<f64>>,
    steps: Option<Steps>,
    /// Whether Krylov steps have stalled short of a solution, with no factors to turn to.
    pub(super) fell_short: bool,
}

impl<'a> Double<'a> {
    pub(super) fn new(graph: &'a Graph, masses: Vec<f64>, fading: Fading<f64>) -> Self {
        Self { graph, masses, fading, direct: None, steps: None, fell_short: false }
    }

    fn system<'s>(&'s self, classes: &'s Classes) -> System<'s, f64> {
        System { graph: self.graph, masses: &self.masses, fading: &self.fading, classes }
    }

    /// Makes the factors, and moves the pins to states that are visited often.
    pub(super) fn factor(
        &mut self,
        located: &Located,
        classes: &mut Classes,
        solver: &mut ChainSolver,
    ) -> Result<(), Ending> {
        let method =
            Method { kernel: front::in_vectors, least_leak: LEAST_LEAK, negligible: NEGLIGIBLE };
        for look in 0.. {
            let (system, memory) = (self.system(classes), std::mem::take(&mut solver.memory));
            let factors = Factors::new(located, &system, &method, memory, &mut solver.allowance)?;
            let direct = Direct::new(factors, &system);
            let Some(pins) = direct.better_pins(&system).filter(|_| look < PIN_LOOKS) else {
                self.direct = Some(direct);
                break;
            };
            (classes.pins, solver.memory) = (pins, direct.factors.numbers);
        }
        Ok(())
    }

    /// Corrects a guess, or zero, until its residual is rounding or stops falling.
    pub(super) fn solve(
        &mut self,
        classes: &Classes,
        question: Question,
        sides: &[f64],
        guess: Option<Vec<f64>>,
        solver: &mut ChainSolver,
    ) -> Result<Vec<f64>, Interruption> {
        let system =
            System { graph: self.graph, masses: &self.masses, fading: &self.fading, classes };
        let measured = |mut x: Vec<f64>| Trial::new(system.residual(question, sides, &mut x), x);
        let zero = Trial::new(sides.to_vec(), vec![0.0; sides.len()]);
        let (largest_side, mut spent) = (zero.miss, 0);
        let guessed = guess.filter(|_| self.direct.is_none()).map(measured);
        let mut best = guessed.filter(|guessed| guessed.miss < zero.miss).unwrap_or(zero);
        loop {
            let rounding = |x: &[f64]| ROUNDING * (largest(x) + largest_side);
            if best.miss <= rounding(&best.x) {
                return Ok(best.x);
            }
            let (mut x, products) = match &self.direct {
                Some(direct) => {
                    let products = PASS_WORK * direct.factors.numbers.len() as u64;
                    (direct.solve(&system, question, &best.residual), products)
                }
                None => {
                    let goal = rounding(&best.x) / best.miss;
                    let steps = self.steps.get_or_insert_with(|| Steps::new(&system));
                    let estimate = steps.solve(&system, question, &best.residual, goal);
                    (estimate.x, estimate.products)
                }
            };
            solver.allowance.pay(products)?;
            x.iter_mut().zip(&best.x).for_each(|(change, old)| *change += old);
            let trial = measured(x);
            // A bias of 10^20 has a larger residual than 0 has, and is right all the same.
            let is_first = self.direct.is_some() && spent == 0;
            let is_better =
                is_first || trial.miss <= rounding(&trial.x) || trial.length < STALL * best.length;
            spent += products;
            if is_better {
                best = trial;
            }
            let falls_short = self.direct.is_none() && best.miss > NEAR_ENOUGH * rounding(&best.x);
            if falls_short && solver.strategy.gives_up_steps(self.graph, spent, !is_better) {
                return Err(Interruption::Factors);
            } else if !is_better {
                self.fell_short |= falls_short;
                return Ok(best.x);
            }
        }
    }
}

/// A vector with its residual, and that one's greatest entry and length.
struct Trial {
    x: Vec<f64>,
    residual: Vec<f64>,
    miss: f64,
    length: f64,
}

impl Trial {
    fn new(residual: Vec<f64>, x: Vec<f64>) -> Self {
        let miss = largest(&residual);
        let squares: f64 = residual.iter().map(|entry| (entry / miss).powi(2)).sum();
        Self { x, residual, miss, length: miss * squares.sqrt() }
    }
}

pub(super) fn largest(vector: &[f64]) -> f64 {
    // Positive floats are in the order of their bits, and NaN is the greatest.
    f64::from_bits(vector.iter().fold(0, |largest, entry| entry.abs().to_bits().max(largest)))
}
