//! The limits on a run: its sweeps, its work, and the size of exact numbers.

use super::bound::sweeps_needed;
use crate::limits;
use crate::model::ModelView;
use crate::scalar::{Format, Magnitude, SHORT_FRACTION, Scalar};
use crate::sweep::Sweep;

/// The default cap is never less than this, unless total work limits it.
pub(super) const LEAST_CAP: u64 = 1_000_000;

/// A default cap is raised to this many times the sweeps that should be enough.
const MARGIN: u64 = 2;

#[derive(Clone, Debug)]
pub(super) struct Cap {
    pub(super) sweeps: u64,
    /// Whether this is the default, which may be raised, and lowered as exact numbers grow.
    is_default: bool,
    growth: Option<Growth>,
}

/// The sizes of an exact run's numbers, in bits.
#[derive(Clone, Debug)]
struct Growth {
    reduce_at: u64,
    limit: u64,
    /// The work so far, which depends on those sizes.
    work: u64,
}

/// How the span has been falling.
pub(super) struct Progress {
    pub(super) sweeps: u64,
    pub(super) first_span: Magnitude,
    /// The span at the last power of two, and now.
    pub(super) earlier_span: Magnitude,
    pub(super) span: Magnitude,
    pub(super) tolerance: Magnitude,
}

/// The most sweeps that the limit on total work allows.
pub(super) fn affordable<T: Scalar>(model: &ModelView<'_, T>, sweep: &Sweep<T>) -> u64 {
    (limits::WORK / sweep.work(model, 0)).max(2)
}

impl Cap {
    pub(super) fn new<T: Scalar>(
        model: &ModelView<'_, T>,
        sweep: &Sweep<T>,
        given: Option<u64>,
        max_bits: u64,
    ) -> Self {
        let growth = Growth { reduce_at: max_bits.min(SHORT_FRACTION), limit: max_bits, work: 0 };
        Self {
            sweeps: given.unwrap_or_else(|| LEAST_CAP.min(affordable(model, sweep))),
            is_default: given.is_none(),
            growth: (model.format() == Format::Exact).then_some(growth),
        }
    }

    /// The work of the first `count` sweeps.
    pub(super) fn work<T: Scalar>(
        &self,
        model: &ModelView<'_, T>,
        sweep: &Sweep<T>,
        count: u64,
    ) -> u64 {
        let grown = self.growth.as_ref().map_or(0, |growth| growth.work);
        grown.max(count.saturating_mul(sweep.work(model, 0)))
    }

    /// Keeps an exact bias short, by reducing it whenever it has doubled. Gives the limit on its
    /// size if that has been passed.
    #[inline]
    pub(super) fn trim<T: Scalar>(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        count: u64,
    ) -> Option<u64> {
        /// Near the limit, it is reduced after growing by this fraction of its size.
        const NEAR_LIMIT: u64 = 8;
        let growth = self.growth.as_mut()?;
        let size = |sweep: &Sweep<T>| sweep.bias().iter().map(T::size_in_bits).max().unwrap_or(0);
        growth.work = growth.work.saturating_add(sweep.work(model, size(sweep)));
        if self.is_default && growth.work > limits::WORK {
            (self.sweeps, self.is_default) = (count, false);
        }
        if size(sweep) <= growth.reduce_at {
            return None;
        }
        sweep.simplify();
        let size = size(sweep);
        growth.reduce_at =
            (2 * size + SHORT_FRACTION).min(growth.limit.max(size + size / NEAR_LIMIT));
        (size > growth.limit).then_some(growth.limit)
    }

    /// Raises a default cap past the sweeps that are guaranteed to be enough or, with no
    /// guarantee, that the fall of the span points to.
    #[cold]
    pub(super) fn raise<T: Scalar>(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &Sweep<T>,
        progress: &Progress,
    ) {
        if !self.is_default {
            return;
        }
        let &Progress { sweeps, first_span, earlier_span, span, tolerance } = progress;
        let guaranteed = sweeps_needed(first_span, tolerance, sweep.operator.contraction(model));
        let since = sweeps - (1 << sweeps.ilog2());
        let observed_rate = -libm::expm1((span.ln() - earlier_span.ln()) / since as f64);
        let expected =
            sweeps_needed(span, tolerance, observed_rate).map(|more| more.saturating_add(sweeps));
        let most = affordable(model, sweep);
        let enough = guaranteed.or(expected.filter(|&expected| expected <= most));
        self.sweeps = enough.unwrap_or(0).saturating_mul(MARGIN).min(most);
    }
}
