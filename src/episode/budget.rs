//! How long a search may go on, and how close it looks.

use std::ops::ControlFlow;

use super::choices::ROOM;
use crate::chain::{Allowance, ChainSolver};
use crate::ending::Ending;
use crate::kernel::Direction;
use crate::limits;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// A search has done what rounding allows when this many rounds have not raised its totals.
const IDLE_ROUNDS: u32 = 3;

/// A toll is this share of the tolerance, so that plays of 50,000 steps can afford it.
const TOLL: f64 = 4e-6;

/// A total is at its ceiling if it is within this share of the tolerance.
const NEAR_CEILING: f64 = 0.25;

/// What a search has used and may use.
pub(crate) struct Budget<'a> {
    pub(super) chains: ChainSolver,
    pub(crate) policies: u64,
    most_policies: u64,
    /// Is told the policies so far.
    watcher: Option<&'a mut dyn FnMut(u64) -> ControlFlow<()>>,
}

impl<'a> Budget<'a> {
    /// A cap on the policies replaces the limit on work.
    pub(crate) fn new(
        max_bits: u64,
        most_policies: Option<u64>,
        watcher: Option<&'a mut dyn FnMut(u64) -> ControlFlow<()>>,
    ) -> Self {
        let allowance =
            Allowance { max_bits, work: most_policies.map_or(limits::WORK, |_| u64::MAX) };
        Self {
            chains: ChainSolver::new(allowance),
            policies: 0,
            most_policies: most_policies.unwrap_or(limits::DEFAULT_POLICIES),
            watcher,
        }
    }

    /// Fails if no further policy is allowed.
    pub(super) fn check(&self) -> Result<(), Ending> {
        (self.policies < self.most_policies).then_some(()).ok_or(Ending::Capped)
    }

    /// Counts a policy.
    pub(super) fn count(&mut self) -> Result<(), Ending> {
        self.policies += 1;
        let is_stopped =
            self.watcher.as_mut().is_some_and(|watcher| watcher(self.policies).is_break());
        (!is_stopped).then_some(()).ok_or(Ending::Stopped)
    }
}

/// Counts the rounds in which rounding is all that has moved some totals.
#[derive(Default)]
pub(super) struct Patience(u32);

impl Patience {
    /// Whether to go on after totals that should have risen, or with `Pessimistic` fallen.
    pub(super) fn lasts<T: Scalar>(&mut self, old: &[T], new: &[T], aim: Direction) -> bool {
        let rise = aim.orient(
            old.iter().zip(new).fold(old[0].zero_like(), |sum, (old, new)| sum + new.minus(old)),
        );
        self.0 += u32::from(rise <= rise.zero_like() || Magnitude::of(&rise) <= noise(new));
        self.0 < IDLE_ROUNDS
    }
}

/// What a linear solve may leave in the equation of any of some totals.
pub(super) fn noise<T: Scalar>(totals: &[T]) -> Magnitude {
    match T::format(totals[0].precision()).roundoff() {
        exact if exact.is_zero() => exact,
        roundoff => Magnitude::largest(totals) * roundoff * (2.0 * ROOM),
    }
}

/// A tiny charge on each step, which one side pays. That side then has no use for plays that last for
/// ages to gain next to nothing, the totals need be right only to a part of it, and they are at once a
/// bound on what that side earns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Toll {
    pub(super) payer: Direction,
    pub(super) tolerance: Magnitude,
    /// The most that the payer can get, if that is known: a probability of 0 or 1.
    pub(super) ceiling: Option<f64>,
}

impl Toll {
    /// A total that the payer need not better, since the ceiling is a close enough bound on it.
    pub(super) fn enough<T: Scalar>(self, zero: &T) -> Option<T> {
        Some(
            zero.constant(self.ceiling?)
                - (self.tolerance * NEAR_CEILING).to_scalar::<T>(zero.precision())?,
        )
    }

    /// It stays clear of the rounding of some totals, and is a power of two so that it seldom changes.
    pub(super) fn size<T: Scalar>(self, totals: &[T]) -> Magnitude {
        Magnitude::power_of_two((self.tolerance * TOLL).max(noise(totals) * 0.25).log2())
    }
}
