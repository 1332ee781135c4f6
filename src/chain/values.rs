//! The gain and bias of a chain with rewards.

use super::classes::Classes;
use super::linear::Linear;
use super::system::Question;
use super::{ChainSolver, Rows};
use crate::ending::Ending;
use crate::scalar::{Arithmetic, Rational, Scalar};

/// A gain g and a bias h with g + h = r + γPh. Under a discount, g is the same in every state.
#[derive(Clone, Debug)]
pub(crate) struct Values<T> {
    /// One for each state, or a single one for all.
    pub(crate) gains: Vec<T>,
    pub(crate) bias: Vec<T>,
}

impl<T: Scalar> Values<T> {
    pub(crate) fn has_one_gain(&self) -> bool {
        self.gains.iter().all(|gain| *gain == self.gains[0])
    }
    #[inline]
    pub(crate) fn gain(&self, state: usize) -> &T {
        self.gains.get(state).unwrap_or(&self.gains[0])
    }
}

impl ChainSolver {
    /// With one recurrent class, the bias is 0 at a state that is visited often. With several, each
    /// such state keeps its `earlier` bias, as policy iteration needs in order to end.
    pub(crate) fn values<T: Scalar>(
        &mut self,
        rows: &Rows<T>,
        rewards: &[T],
        discount: Option<&Rational>,
        earlier: Option<&Values<T>>,
    ) -> Result<Values<T>, Ending> {
        let mut linear = Linear::new(self, rows, discount)?;
        let (zero, first) = (rewards[0].zero_like(), linear.classes.pins[0]);
        let guess = earlier.filter(|_| linear.double.direct.is_none()).map(|earlier| {
            let mut guess: Vec<f64> =
                earlier.bias.iter().map(|h| h.minus(&earlier.bias[first]).to_f64()).collect();
            linear.classes.pins.iter().for_each(|&pin| guess[pin] = earlier.gain(pin).to_f64());
            guess
        });
        let mut bias = linear.solve(Question::Values, &|_| rewards.to_vec(), guess)?;
        let pins = linear.classes.pins.clone();
        let mut of_classes: Vec<T> =
            pins.iter().map(|&pin| std::mem::replace(&mut bias[pin], zero.clone())).collect();
        if pins.len() == 1 {
            return Ok(Values { gains: of_classes, bias });
        }

        let mut gains = Vec::with_capacity(bias.len());
        for (state, bias) in bias.iter_mut().enumerate() {
            let owner = linear.classes.owner(state);
            gains.push(owner.map_or(&zero, |class| &of_classes[class]).clone());
            if let (Some(class), Some(earlier)) = (owner, earlier) {
                *bias += earlier.bias[pins[class]].minus(&earlier.bias[pins[0]]);
            }
        }
        // Gains are blended from the least up, so that no sum cancels.
        let least = of_classes.drain(..).reduce(|a, b| a.lesser(&b).clone()).unwrap_or(zero);
        extend(&mut linear, rows, &mut gains, &least, &|_| least.zero_like())?;
        extend(&mut linear, rows, &mut bias, &least.zero_like(), &|state| {
            rewards[state].minus(&gains[state])
        })?;
        Ok(Values { gains, bias })
    }
}

/// Gives each transient state what it `earns` until it enters a class, plus the value there. The
/// sums are taken above a `base`.
fn extend<T: Scalar>(
    linear: &mut Linear<'_, T>,
    rows: &Rows<T>,
    values: &mut [T],
    base: &T,
    earns: &dyn Fn(usize) -> T,
) -> Result<(), Ending> {
    let sides = |classes: &Classes| {
        let side = |state| {
            let entering = rows.row(state).filter(|(next, _)| classes.owner(*next).is_some());
            entering.fold(earns(state), |sum, (next, mass)| sum + values[next].minus(base) * mass)
        };
        let states = 0..values.len();
        states
            .map(|state| classes.owner(state).map_or_else(|| side(state), |_| base.zero_like()))
            .collect()
    };
    let solved = linear.solve(Question::Values, &sides, None)?;
    for (state, (value, solved)) in values.iter_mut().zip(solved).enumerate() {
        if linear.classes.owner(state).is_none() {
            *value = solved + base;
        }
    }
    Ok(())
}
