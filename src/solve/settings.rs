//! What to solve for, and when to give up.

use crate::error::{Error, Fault, Result, check_number, shown};
use crate::model::Model;
use crate::scalar::{Arithmetic, Rational, Scalar};
use crate::sets::{AnySet, ConfidenceSet, Set, built_in};

/// The tolerance, the confidence set, the criterion and the limits of a run. The defaults are the
/// specification's: optimism and the average reward, over the model's [own set](Model::set).
///
/// Numbers may be of any scalar. They are kept exactly and rounded once to the model's, so the
/// same settings serve every precision. They are checked when a run starts.
///
/// ```
/// use evi::{Set, Settings, standard};
///
/// let model = standard::river_swim(6)?.convert::<f64>()?.with_radius(0.1)?;
/// let robust = Settings::new(1e-6).set(Set::L1Support).pessimistic().discount(0.95);
/// assert_eq!(evi::solve(&model, &robust)?.policy(), [1; 6]);
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Settings<S = Set> {
    pub(crate) set: S,
    pub(crate) options: Options,
}

/// An exact operation on numbers this long takes milliseconds.
pub(crate) const DEFAULT_MAX_BITS: u64 = 1 << 18;

/// The settings that have no type of their own.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub(crate) epsilon: Given,
    /// Whether the caller has named the set. If not, the model's own is used.
    named_set: bool,
    /// Whether dual numbers get the sweeps that their derivatives need once the test has passed.
    pub(crate) settle_derivatives: bool,
    pub(crate) pessimistic: bool,
    pub(crate) discount: Option<Given>,
    pub(crate) horizon: Option<u64>,
    pub(crate) aperiodicity: Option<Given>,
    pub(crate) max_iterations: Option<u64>,
    pub(crate) max_bits: u64,
}

/// A number as the user gave it, or what is wrong with it.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    name: &'static str,
    value: Result<Rational, Fault>,
}

impl Given {
    pub(crate) fn new(name: &'static str, value: &impl Scalar) -> Self {
        let checked = check_number(name, value, value.precision()).and_then(|()| {
            let reason = "only those of rewards, rows and radii are followed";
            value
                .is_constant()
                .then(|| value.exact())
                .ok_or(Fault::Derivative { what: name, reason })
        });
        Self { name, value: checked }
    }

    /// The number, if it passes the test that `expected` describes.
    pub(crate) fn get(
        &self,
        expected: &str,
        test: impl Fn(&Rational) -> bool,
    ) -> Result<&Rational, Fault> {
        let value = self.value.as_ref().map_err(Fault::clone)?;
        if test(value) { Ok(value) } else { Err(Fault::value(self.name, shown(value), expected)) }
    }
}

impl Settings {
    /// Stop when the span of the increments is strictly below `epsilon`, which must be positive
    /// and not round to zero in the model's scalar.
    #[must_use]
    pub fn new(epsilon: impl Scalar) -> Self {
        let options = Options {
            epsilon: Given::new("epsilon", &epsilon),
            named_set: false,
            settle_derivatives: true,
            pessimistic: false,
            discount: None,
            horizon: None,
            aperiodicity: None,
            max_iterations: None,
            max_bits: DEFAULT_MAX_BITS,
        };
        Self { set: Set::L1, options }
    }
}

impl<S: ConfidenceSet> Settings<S> {
    /// Replaces the tolerance.
    #[must_use]
    pub fn epsilon(mut self, epsilon: impl Scalar) -> Self {
        self.options.epsilon = Given::new("epsilon", &epsilon);
        self
    }

    /// Plans over this kind of confidence set instead of the model's own. Only [`Set::Box`] reads
    /// a model's bounds.
    #[must_use]
    pub fn set<Other: ConfidenceSet>(self, set: Other) -> Settings<Other> {
        Settings { set, options: Options { named_set: true, ..self.options } }
    }

    /// Lets nature pick the worst row of each set, while the agent still picks the best action.
    #[must_use]
    pub fn pessimistic(mut self) -> Self {
        self.options.pessimistic = true;
        self
    }

    /// Maximises the discounted sum of rewards, for a discount from 0 up to but not including 1,
    /// which only a horizon allows. The values of a converged run are within epsilon of the optimal ones.
    #[must_use]
    pub fn discount(mut self, discount: impl Scalar) -> Self {
        self.options.discount = Some(Given::new("the discount", &discount));
        self
    }

    /// Maximises the sum of rewards over this many steps, discounted if there is a discount. The
    /// run has converged if rounding has moved no value by epsilon.
    #[must_use]
    pub fn horizon(mut self, steps: u64) -> Self {
        self.options.horizon = Some(steps);
        self
    }

    /// Applies the aperiodicity transform with a weight τ above 0 and at most 1: each row q becomes
    /// τq + (1 - τ)e_s. Gain, bias and rows are still those of the original model.
    #[must_use]
    pub fn aperiodicity(mut self, weight: impl Scalar) -> Self {
        self.options.aperiodicity = Some(Given::new("the aperiodicity weight", &weight));
        self
    }

    /// Replaces the cap on iterations. By default it is a million, or more if the
    /// [guaranteed bound](crate::iteration_bound) or the fall of the span promises an end, within
    /// [`limits::WORK`](crate::limits::WORK).
    #[must_use]
    pub fn max_iterations(mut self, iterations: u64) -> Self {
        self.options.max_iterations = Some(iterations);
        self
    }

    /// Replaces the size of numerator or denominator at which an exact run stops with
    /// [`PrecisionLimit`](crate::Outcome::PrecisionLimit). By default it is 2^18 bits.
    #[must_use]
    pub fn max_bits(mut self, bits: u64) -> Self {
        self.options.max_bits = bits;
        self
    }

    /// The set, if the caller has named one.
    pub(crate) fn named_set<T: Scalar>(&self) -> Option<AnySet<T>> {
        self.options.named_set.then(|| AnySet::new(&self.set))
    }

    /// The set that a model is solved over.
    pub(crate) fn set_for<T: Scalar>(&self, model: &Model<T>) -> AnySet<T> {
        self.named_set().unwrap_or(AnySet::BuiltIn(model.set()))
    }

    /// Checks that these settings pose the specification's problem, for a method that covers no other.
    pub(crate) fn require_specification<T: Scalar>(
        &self,
        method: &'static str,
        model: &Model<T>,
    ) -> Result<()> {
        let options = &self.options;
        let set = if options.named_set { built_in(&self.set) } else { Some(model.set()) };
        let departures = [
            (!options.named_set && model.has_bounds(), "a model's bounds per entry"),
            (set != Some(Set::L1), "sets other than the L1 ball"),
            (options.pessimistic, "pessimism"),
            (options.discount.is_some(), "a discount"),
            (options.horizon.is_some(), "a horizon"),
            (options.aperiodicity.is_some(), "the aperiodicity transform"),
            (
                AnySet::BuiltIn(Set::L1).any_goes_beyond(model),
                "rewards that depend on the next state, where the radius is positive",
            ),
        ];
        departures
            .into_iter()
            .find(|departure| departure.0)
            .map_or(Ok(()), |(_, what)| Err(Error::Unsupported { method, what }))
    }
}
