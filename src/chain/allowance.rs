//! What the linear solves of one call may spend.

use crate::ending::Ending;
use crate::limits;
use crate::scalar::{Format, Scalar};
use crate::sweep::cost;

/// Reducing a fraction takes this much work for the square of its words.
const REDUCING: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub(crate) max_bits: u64,
    /// What is left, in the units of [`limits::WORK`].
    pub(crate) work: u64,
}

impl Allowance {
    pub(crate) const DEFAULT: Self =
        Self { max_bits: limits::DEFAULT_MAX_BITS, work: limits::WORK };

    pub(crate) fn pay(&mut self, work: u64) -> Result<(), Ending> {
        self.work = self.work.checked_sub(work).ok_or(Ending::Capped)?;
        Ok(())
    }

    /// Pays for products of numbers of this size, each of which is reduced if it is exact.
    pub(super) fn spend<T: Scalar>(
        &mut self,
        zero: &T,
        products: u64,
        size: u64,
    ) -> Result<(), Ending> {
        self.check_size(size)?;
        let reducing = REDUCING.saturating_mul((size / u64::from(u64::BITS)).pow(2));
        let each = cost::of_operation::<T>(T::format(zero.precision()), size) + reducing;
        self.pay(each.saturating_mul(products))
    }

    /// Pays for a round of refinement: short products for the transitions, and one with each state's
    /// digits, of which there are so many bits.
    pub(super) fn spend_on_round<T: Scalar>(
        &mut self,
        zero: &T,
        transitions: usize,
        states: usize,
        bits: u64,
    ) -> Result<(), Ending> {
        let format = T::format(zero.precision());
        if format == Format::Exact && bits * states as u64 > limits::EXACT_BIAS_BITS {
            return Err(Ending::TooManyDigits);
        }
        let words = bits / u64::from(u64::BITS);
        self.pay(
            cost::of_operation::<T>(format, 0) * transitions as u64
                + REDUCING * words * states as u64,
        )
    }

    pub(super) fn check_size(&self, bits: u64) -> Result<(), Ending> {
        if bits > self.max_bits { Err(Ending::Outgrown(self.max_bits)) } else { Ok(()) }
    }
}
