//! The run that a study's trials are compared with.

use super::effort::Effort;
use super::judge::Answer;
use super::subject::Subject;
use super::trace::{Budget, Follow, Trace};
use crate::certify::{Certifier, Settlement};
use crate::error::{Error, Result};
use crate::precision::Precision;
use crate::scalar::Rational;
use crate::sets::ConfidenceSet;
use crate::solve::{Settings, Solution};

/// The most work for an exact run, and for each later stage of the certified solver: a few seconds.
const EXACT_WORK: u64 = 400_000_000;

/// The share of its time that a study gives to each of those, since they may come to nothing.
const EXACT_SHARE: f64 = 0.25;

#[derive(Debug)]
pub(super) struct Reference {
    pub(super) precision: Precision,
    pub(super) trace: Trace,
    /// Exact arithmetic's decisions, if that run's are not.
    pub(super) certified: Option<(Settlement, Solution<Rational>)>,
    /// Whether exact arithmetic can compute the set.
    pub(super) has_exact_rows: bool,
}

impl Reference {
    /// Runs in the first that the effort allows of exact arithmetic, `wide` bits and `f64`, for a
    /// problem that takes about so many sweeps.
    pub(super) fn new<S: ConfidenceSet>(
        subject: &Subject,
        settings: &Settings<S>,
        effort: Effort,
        wide: u32,
        sweeps: u64,
    ) -> Result<Self> {
        let work = effort.share(EXACT_SHARE).exact_work().min(EXACT_WORK);
        let follow = |precision: Precision, budget| {
            precision.run(Follow { subject, settings, expected: None, budget })
        };
        // A set may turn out to need a logarithm without having said so.
        let exact = match follow(Precision::Exact, Some(Budget { work, sweeps })) {
            Err(Error::Unsupported { .. }) => None,
            exact => Some(exact?).filter(|exact| exact.solution.rows(&subject.exact).is_ok()),
        };
        let has_exact_rows = exact.is_some();
        if let Some(trace) = exact.filter(Trace::is_complete) {
            return Ok(Self {
                precision: Precision::Exact,
                trace,
                certified: None,
                has_exact_rows,
            });
        }

        let has_wide = settings.set_for(&subject.exact).properties.suit_wide_floats();
        let is_wide =
            subject.double.is_none() || (has_wide && effort.affords(Precision::Bits(wide), sweeps));
        let precision = if is_wide { Precision::Bits(wide) } else { Precision::F64 };
        let certify = || {
            settings.require_specification("the certified solver", &subject.exact).ok()?;
            let mut certifier = Certifier::new(&subject.exact);
            certifier.work = work;
            certifier
                .solve(settings)
                .ok()
                .map(|certified| (certified.settlement(), certified.solution()))
        };
        let (trace, certified) = rayon::join(|| follow(precision, None), certify);
        Ok(Self { precision, trace: trace?, certified, has_exact_rows })
    }

    /// The solution with the best decisions.
    pub(super) fn solution(&self) -> &Solution<Rational> {
        self.certified.as_ref().map_or(&self.trace.solution, |certified| &certified.1)
    }

    pub(super) fn answer(&self) -> Answer<'_> {
        Answer::of(self.solution())
    }

    /// The bias with the most digits.
    pub(super) fn bias(&self) -> &[Rational] {
        self.trace.solution.bias.as_slice()
    }
}
