//! Adding up a row's repeated transitions, and averaging its rewards. Both are exact until one
//! rounding at the end.

use super::draft::{Draft, total};
use super::head::Rewards;
use super::rounding::{Slip, round};
use crate::error::{Fault, shown};
use crate::limits;
use crate::scalar::{Arithmetic, Rational, Scalar};

/// A sum that stops before fractions with unrelated denominators make it take hours.
pub(super) fn bounded_sum(mut terms: impl Iterator<Item = Rational>) -> Result<Rational, Fault> {
    terms.try_fold(Rational::default(), |sum, term| match sum + &term {
        sum if sum.size_in_bits() <= limits::NUMBER_BITS => Ok(sum),
        sum => {
            let expected = format_args!("of at most {} bits", limits::NUMBER_BITS);
            Err(Fault::value("a sum over its transitions", shown(&sum), expected))
        }
    })
}

/// Whether rewards are all the same, derivatives included.
pub(super) fn agree<T: Scalar>(rewards: &[(u32, T)]) -> bool {
    let same = |a: &T, b: &T| a == b && (!a.has_dual_type() || a.minus(b).is_constant());
    rewards.windows(2).all(|two| same(&two[0].1, &two[1].1))
}

/// The mean of some rewards under weights that are not negative, or plain if all those are zero.
fn mean<S: Scalar, T: Scalar>(
    rewards: &[(u32, S)],
    weights: &[S],
    precision: T::Precision,
    slip: &mut Slip,
) -> Result<T, Fault> {
    let (terms, zero) = (rewards.iter().map(|listed| &listed.1), weights[0].constant(0.0));
    if agree(rewards) {
        return round("the reward", &rewards[0].1, precision, slip);
    } else if weights.iter().all(|weight| *weight == zero) {
        return mean(rewards, &vec![zero.constant(1.0); weights.len()], precision, slip);
    }
    let earned = bounded_sum(terms.clone().zip(weights).map(|(r, p)| r.exact() * &p.exact()))?;
    let exact = earned / &bounded_sum(weights.iter().map(S::exact))?;
    Ok(round::<_, T>("the reward", &exact, precision, slip)?.with_derivatives_of(|| {
        let earned: Vec<S> = terms.zip(weights).map(|(r, p)| r.times(p)).collect();
        let mean = total(&earned, &zero).over(&total(weights, &zero));
        mean.round_to(precision).map_or_else(|| T::from_f64(0.0, precision), |same| same.0)
    }))
}

impl<T: Scalar> Draft<T> {
    /// Checks a row as it was given and puts it in order. If it has a reward for each entry, it
    /// gives those up, rounded to the scalar `U`.
    #[inline]
    pub(super) fn sort_out<U: Scalar>(
        &mut self,
        zero: &T,
        precision: U::Precision,
    ) -> Result<Option<Rewards<U>>, Fault> {
        self.check(zero)?;
        self.sort_out_checked(zero, precision)
    }

    #[inline]
    pub(super) fn sort_out_checked<U: Scalar>(
        &mut self,
        zero: &T,
        precision: U::Precision,
    ) -> Result<Option<Rewards<U>>, Fault> {
        if self.rewards.is_empty() {
            return self.merge_repeats(zero, &mut Slip::default()).map(|()| None);
        }
        let (mut mean_slip, mut by_next_slip) = (Slip::default(), Slip::default());
        let mean = mean(&self.rewards, &self.entries.probability, precision, &mut mean_slip)?;
        self.merge_repeats(zero, &mut by_next_slip)?;
        let rewards = Rewards { mean, mean_slip, by_next: Vec::new(), by_next_slip };
        let all_given_alike = agree(&self.rewards) && by_next_slip.absolute.is_zero();
        rewards.with_listed(if all_given_alike { &[] } else { &self.rewards }).map(Some)
    }

    /// Puts checked entries in state order. Those of one state become one, with the sums of their
    /// probabilities and bounds, and the mean of their rewards.
    fn merge_repeats(&mut self, zero: &T, reward_slip: &mut Slip) -> Result<(), Fault> {
        if self.entries.next.is_sorted_by(|a, b| a < b) {
            return Ok(());
        }
        let (given, rewards) =
            (std::mem::take(&mut self.entries), std::mem::take(&mut self.rewards));
        let mut order: Vec<usize> = (0..given.len()).collect();
        order.sort_by_key(|&at| given.next[at]);
        for repeats in order.chunk_by(|&a, &b| given.next[a] == given.next[b]) {
            let next = given.next[repeats[0]];
            if let [only] = *repeats {
                self.entries.push(given.as_row().get(only));
                self.rewards.extend(rewards.get(only).cloned());
                continue;
            }
            let weights = pick(&given.probability, repeats);
            let probability = self.add_up(&weights, zero)?;
            self.entries.next.push(next);
            self.entries.probability.push(probability);
            if given.bounded() {
                let lower = self.add_up(&pick(&given.lower, repeats), zero)?;
                let upper = self.add_up(&pick(&given.upper, repeats), zero)?;
                self.entries.upper.push(upper.lesser(&zero.constant(1.0)).greater(&lower).clone());
                self.entries.lower.push(lower);
            }
            if !rewards.is_empty() {
                let rewards = pick(&rewards, repeats);
                let reward = mean(&rewards, &weights, zero.precision(), reward_slip)?;
                self.rewards.push((next, reward));
            }
        }
        Ok(())
    }

    fn add_up(&mut self, terms: &[T], zero: &T) -> Result<T, Fault> {
        let (exact, mut slip) = (bounded_sum(terms.iter().map(T::exact))?, Slip::default());
        let sum: T = round("a probability", &exact, zero.precision(), &mut slip)?;
        self.error = self.error + slip.absolute;
        Ok(sum.with_derivatives_of(|| total(terms, zero)))
    }
}

fn pick<X: Clone>(items: &[X], positions: &[usize]) -> Vec<X> {
    positions.iter().map(|&at| items[at].clone()).collect()
}
