//! The constant that centring takes out of the iterate.

use crate::scalar::{Arithmetic, Format, SHORT_FRACTION, Scalar};

/// A compensated sum, which keeps growing where a plain one in a narrow type would stick.
#[derive(Clone, Debug)]
pub(super) struct Offset<T> {
    pub(super) sum: T,
    /// What the sum has lost to rounding.
    lost: T,
    term: T,
    exact: bool,
    reduce_at: u64,
}

impl<T: Scalar> Offset<T> {
    pub(super) fn new(start: &T) -> Self {
        let zero = start.constant(0.0);
        Self {
            sum: start.clone(),
            lost: zero.clone(),
            term: zero,
            reduce_at: SHORT_FRACTION,
            exact: T::format(start.precision()) == Format::Exact,
        }
    }

    /// Discounts the sum, then adds `a + b`.
    #[inline]
    pub(super) fn step(&mut self, discount: Option<&T>, a: &T, b: &T) {
        if let Some(discount) = discount {
            self.sum *= discount;
            self.lost *= discount;
        }
        self.term.clone_from(a);
        self.term += b;
        if self.exact {
            self.sum += &self.term;
            // A fraction is reduced whenever it has doubled in length.
            if self.sum.size_in_bits() > self.reduce_at {
                self.sum.simplify();
                self.reduce_at = 2 * self.sum.size_in_bits() + SHORT_FRACTION;
            }
            return;
        }
        self.term += &self.lost;
        self.lost.clone_from(&self.sum);
        self.sum += &self.term;
        self.lost -= &self.sum;
        self.lost += &self.term;
    }

    /// The sum plus a centred value.
    pub(super) fn restore(&self, centred: &T) -> T {
        centred.plus(&self.lost).plus(&self.sum)
    }
}
