//! A solution as a short report.

use std::cmp::Ordering;
use std::fmt;

use super::solution::Solution;
use crate::criteria::Bound;
use crate::episode::Total;
use crate::error::shown;
use crate::scalar::{Arithmetic, Scalar};
use crate::sweep::Side;

/// The states that `Display` shows.
const SHOWN: usize = 12;

/// A bound to the digits of an `f64`, rounded away from what it bounds.
fn outwards<T: Scalar>(bound: &T, side: Side) -> String {
    let near = bound.to_f64();
    match (near.exact().cmp(&bound.exact()), side) {
        _ if !near.is_normal() => shown(bound),
        (Ordering::Greater, Side::Below) => shown(&near.next_down()),
        (Ordering::Less, Side::Above) => shown(&near.next_up()),
        _ => shown(&near),
    }
}

/// A short report: the outcome, the gain, and the first few states, to the digits of an `f64`.
/// States have the numbers of the model's [file](crate::ModelView::first_state).
impl<T: Scalar> fmt::Display for Solution<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.explanation {
            None if self.iterations == 1 => writeln!(f, "converged after 1 iteration")?,
            None => writeln!(f, "converged after {} iterations", self.iterations)?,
            Some(_) => writeln!(f, "{}", self.to_error())?,
        }
        if let Some((low, high)) = self.gain() {
            writeln!(
                f,
                "gain from {} to {}",
                outwards(low, Side::Below),
                outwards(high, Side::Above)
            )?;
        }
        let (name, numbers) = match (&self.findings.bound, self.values()) {
            (Bound::Values { error }, Some(values)) => {
                writeln!(f, "values within {}", outwards(error, Side::Above))?;
                ("value", values.as_slice())
            }
            (Bound::Totals(totals), _) => {
                totals
                    .error()
                    .to_scalar::<f64>(())
                    .map_or(Ok(()), |error| writeln!(f, "totals within {}", shown(&error)))?;
                ("total", &totals.values[..])
            }
            (Bound::Gains(gains), _) => ("gain", &gains.estimates[..]),
            _ => ("bias", self.bias.as_slice()),
        };
        write!(f, "state  action  {name}")?;
        for (state, (action, number)) in
            (self.first_state..).zip(self.policy.iter().zip(numbers)).take(SHOWN)
        {
            let number = match self.total(state - self.first_state) {
                Some(Total::PlusInfinity) => "inf".into(),
                Some(Total::MinusInfinity) => "-inf".into(),
                _ => shown(number),
            };
            write!(f, "\n{state:>5}  {action:>6}  {number}")?;
        }
        if self.policy.len() > SHOWN {
            write!(f, "\nand {} more states", self.policy.len() - SHOWN)?;
        }
        Ok(())
    }
}
