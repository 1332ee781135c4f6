//! A chain's system in any scalar, solved by the cheapest means that proves good enough: in `f64`,
//! refined if the scalar is wider, and failing that by factors in the scalar itself.

use super::classes::Classes;
use super::direct::Direct;
use super::double::{Double, Interruption};
use super::factors::{Factors, Method};
use super::front::Dense;
use super::refine::refine;
use super::system::{Fading, Question, System};
use super::{ChainSolver, Rows};
use crate::ending::Ending;
use crate::limits;
use crate::scalar::{Arithmetic, Rational, Scalar};

pub(super) struct Linear<'a, T> {
    solver: &'a mut ChainSolver,
    rows: &'a Rows<T>,
    pub(super) fading: Fading<T>,
    /// A solve may move the pins.
    pub(super) classes: Classes,
    pub(super) double: Double<'a>,
    own: Option<Direct<T>>,
}

impl<'a, T: Scalar> Linear<'a, T> {
    pub(super) fn new(
        solver: &'a mut ChainSolver,
        rows: &'a Rows<T>,
        discount: Option<&Rational>,
    ) -> Result<Self, Ending> {
        let (graph, fading) = (&rows.graph, Fading::new(discount, rows.masses[0].precision()));
        let mut classes = match discount {
            Some(_) => Classes::single(solver.pins[0]),
            None => Classes::of(graph, &solver.pins),
        };
        let mut double = Double::new(
            graph,
            rows.masses.iter().map(T::to_f64).collect(),
            Fading::new(discount, ()),
        );
        if let Some(located) = solver.strategy.choose(graph) {
            double.factor(&located, &mut classes, solver)?;
        }
        let mut linear = Self { solver, rows, fading, classes, double, own: None };
        // Only elimination in dual numbers carries their derivatives.
        if linear.fading.kept.has_dual_type() {
            linear.factor_in_own()?;
        }
        Ok(linear)
    }

    /// Turns to factors in `f64`, unless it has already.
    pub(super) fn factor_in_f64(&mut self) -> Result<(), Ending> {
        if self.double.direct.is_none() {
            let located =
                self.solver.strategy.insist(&self.rows.graph).ok_or(Ending::Unfactored)?;
            self.double.factor(&located, &mut self.classes, self.solver)?;
        }
        Ok(())
    }

    fn factor_in_own(&mut self) -> Result<(), Ending> {
        // Those in `f64` find the pins.
        self.factor_in_f64()?;
        let Self { solver, rows: Rows { graph, masses }, fading, classes, .. } = self;
        let (located, zero) =
            (solver.strategy.insist(graph).ok_or(Ending::Unfactored)?, fading.kept.zero_like());
        let digits = T::format(zero.precision()).bits().filter(|_| std::mem::needs_drop::<T>());
        let bytes = size_of::<T>() as u64 + u64::from(digits.unwrap_or(0) / u8::BITS);
        if located.plan.numbers as u64 * bytes > limits::FACTOR_BYTES {
            return Err(Ending::Unfactored);
        }
        let method =
            Method { kernel: Dense::eliminate, least_leak: zero.clone(), negligible: zero };
        let system = System { graph, masses, fading, classes };
        let factors = Factors::new(&located, &system, &method, Vec::new(), &mut solver.allowance)?;
        self.own = Some(Direct::new(factors, &system));
        Ok(())
    }

    /// Whether the scalar's own factors are in use.
    pub(super) fn has_own_factors(&self) -> bool {
        self.own.is_some()
    }

    /// Solves the system for the right-hand sides that suit its pins. Krylov steps start from the
    /// `guess`, if there is one.
    pub(super) fn solve(
        &mut self,
        question: Question,
        sides: &dyn Fn(&Classes) -> Vec<T>,
        mut guess: Option<Vec<f64>>,
    ) -> Result<Vec<T>, Ending> {
        loop {
            match self.attempt(question, &sides(&self.classes), guess.take()) {
                Ok(Some(x)) => {
                    self.solver
                        .allowance
                        .check_size(x.iter().map(T::size_in_bits).max().unwrap_or(0))?;
                    let fits = x
                        .iter()
                        .all(|entry| entry.size_in_bits() > 0 || entry.plus(entry).is_finite());
                    return fits.then_some(x).ok_or(Ending::Overflow);
                }
                Ok(None) if self.double.direct.is_some() => self.factor_in_own()?,
                Ok(None) | Err(Interruption::Factors) => self.factor_in_f64()?,
                Err(Interruption::Ended(ending)) => return Err(ending),
            }
        }
    }

    /// The values of some rewards, in `f64` whatever the scalar.
    pub(super) fn solve_in_f64(&mut self, rewards: &[f64]) -> Result<Vec<f64>, Ending> {
        loop {
            match self.double.solve(&self.classes, Question::Values, rewards, None, self.solver) {
                Ok(x) => return Ok(x),
                Err(Interruption::Factors) => self.factor_in_f64()?,
                Err(Interruption::Ended(ending)) => return Err(ending),
            }
        }
    }

    /// `None` if the means at hand are too rough for the scalar.
    fn attempt(
        &mut self,
        question: Question,
        sides: &[T],
        guess: Option<Vec<f64>>,
    ) -> Result<Option<Vec<T>>, Interruption> {
        let Self { solver, rows: Rows { graph, masses }, fading, classes, double, own } = self;
        let (system, precision) =
            (System { graph, masses, fading, classes }, fading.kept.precision());
        if let Some(own) = own {
            Ok(Some(own.solve(&system, question, sides)))
        } else if T::format(precision).fits_f64() {
            let sides: Vec<f64> = sides.iter().map(T::to_f64).collect();
            let x = double.solve(classes, question, &sides, guess, solver)?;
            Ok(Some(x.into_iter().map(|entry| T::from_f64(entry, precision)).collect()))
        } else {
            refine(&system, question, sides, double, solver)
        }
    }
}

/// Hands the pins and the memory of the factors on to the next chain.
impl<T> Drop for Linear<'_, T> {
    fn drop(&mut self) {
        self.solver.pins = std::mem::take(&mut self.classes.pins);
        if let Some(direct) = self.double.direct.take() {
            self.solver.memory = direct.factors.numbers;
        }
    }
}
