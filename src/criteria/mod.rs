//! What is maximised. Each criterion is one file, which says when to stop and what the last sweep
//! proves.

mod average;
mod discounted;
mod findings;
mod goal;
mod horizon;
mod offset;
mod total;

pub(crate) use findings::{Bound, Findings, Gains, Memory};
pub(crate) use goal::{Given, Goal, Quest};

use crate::ending::Ending;
use crate::episode::Play;
use crate::error::Result;
use crate::model::ModelView;
use crate::scalar::{Magnitude, Scalar};
use crate::sweep::{Operator, Sweep};
use average::Average;
use discounted::Discounted;
use horizon::Horizon;
pub(crate) use total::Total;

/// The test of a criterion that runs until the span of the increments is small.
#[derive(Clone, Debug)]
pub(crate) struct SpanTest<T> {
    /// What the span must fall below, in the scalar and before rounding.
    pub(crate) threshold: T,
    pub(crate) tolerance: Magnitude,
}

/// How a run knows that it is done.
pub(crate) enum Stop<'a, T> {
    WhenFlat(&'a SpanTest<T>),
    After(u64),
    /// When the criterion [says so](Criterion::examine), which is likely at about this span.
    WhenTold(Magnitude),
}

impl<T> Stop<'_, T> {
    /// The span at which a run ends, unless it has a fixed length.
    #[inline]
    pub(crate) fn last_span(&self) -> Option<Magnitude> {
        match self {
            Self::WhenFlat(test) => Some(test.tolerance),
            Self::WhenTold(span) => Some(*span),
            Self::After(_) => None,
        }
    }
}

/// What a criterion makes of the last sweep.
pub(crate) struct Conclusion<T: Scalar> {
    pub(crate) findings: Findings<T>,
    pub(crate) verdict: Verdict,
    /// The policy of a wider backup, if the findings are from one.
    pub(crate) wider_policy: Option<Vec<usize>>,
    /// The play that earns the findings, if no backup would choose it.
    pub(crate) play: Option<Play<T>>,
}

/// Whether the findings are as accurate as was asked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Verdict {
    Accurate,
    /// Epsilon is what was wanted.
    Inaccurate {
        wanted: Magnitude,
    },
    Overflowed,
    /// Nothing could be proved, for this reason.
    Failed(Ending),
}

pub(crate) trait Criterion<T: Scalar> {
    fn stop(&self) -> Stop<'_, T>;

    /// Whether the test can pass only if the optimal gain is the same from every state.
    fn needs_one_gain(&self) -> bool {
        false
    }

    /// Takes the first bias, which is zero unless the start is `warm`, for up to `cap` sweeps.
    fn begin(
        &mut self,
        _model: &ModelView<'_, T>,
        _sweep: &mut Sweep<T>,
        _warm: bool,
        _cap: u64,
        _memory: &mut Memory<T>,
    ) -> Result<()> {
        Ok(())
    }

    /// Follows a backup, the `count`th, whose values can be believed.
    fn after_backup(&mut self, _model: &ModelView<'_, T>, _sweep: &Sweep<T>, _count: u64) {}

    /// Whether a run that stops [when told](Stop::WhenTold) is to end after that backup, and why.
    fn examine(
        &mut self,
        _model: &ModelView<'_, T>,
        _sweep: &Sweep<T>,
        _span: &T,
        _count: u64,
    ) -> Option<Ending> {
        None
    }

    /// Follows the step to the next bias.
    fn after_advance(&mut self, _model: &ModelView<'_, T>, _sweep: &mut Sweep<T>) {}

    /// Says what the last backup proves. `done` is whether the run met its [`Stop`].
    fn conclude(
        &mut self,
        model: &ModelView<'_, T>,
        sweep: &mut Sweep<T>,
        done: bool,
        memory: Memory<T>,
    ) -> Conclusion<T>;

    /// Gives findings in dual numbers the derivatives of a bias whose own have settled, and of its
    /// increment.
    fn differentiate(&self, _sweep: &Sweep<T>, _increment: &T, _findings: &mut Findings<T>) {}
}

/// Any criterion, held in place so that starting a run allocates nothing.
#[derive(Clone, Debug)]
pub(crate) enum AnyCriterion<T: Scalar> {
    Average(Average<T>),
    Discounted(Discounted<T>),
    Horizon(Horizon<T>),
    Total(Box<Total<T>>),
}

/// Evaluates an expression on whichever criterion this is.
macro_rules! with_criterion {
    ($any:expr, $criterion:ident => $expression:expr) => {
        match $any {
            $crate::criteria::AnyCriterion::Average($criterion) => $expression,
            $crate::criteria::AnyCriterion::Discounted($criterion) => $expression,
            $crate::criteria::AnyCriterion::Horizon($criterion) => $expression,
            $crate::criteria::AnyCriterion::Total($criterion) => $expression,
        }
    };
}
pub(crate) use with_criterion;

impl<T: Scalar> AnyCriterion<T> {
    /// The criterion that a goal asks for, unless that is a [`Total`]. It sets what it needs in a plain operator.
    pub(crate) fn new(
        goal: &Goal,
        model: &ModelView<'_, T>,
        operator: &mut Operator<T>,
    ) -> Result<Self> {
        let epsilon = goal.epsilon()?;
        let test = SpanTest {
            threshold: goal::positive("epsilon", epsilon, model.precision())?,
            tolerance: Magnitude::of(epsilon),
        };
        goal.check()?;
        Ok(match (goal.horizon, &goal.discount) {
            (None, None) => Self::Average(Average::new(goal, test, operator)?),
            (None, Some(discount)) => {
                Self::Discounted(Discounted::new(discount, epsilon, model, operator)?)
            }
            (Some(steps), _) => Self::Horizon(Horizon::new(goal, steps, model, operator)?),
        })
    }

    #[inline]
    pub(crate) fn stop(&self) -> Stop<'_, T> {
        with_criterion!(self, criterion => criterion.stop())
    }
}
