//! How wide confidence sets are.

use std::f64::consts::{E, LN_2};
use std::fmt::Debug;

use libm::log as ln;

use crate::model::Set;

/// What a rule knows about one pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    /// S.
    pub states: usize,
    /// A: the most actions that a state has.
    pub actions: usize,
    /// t: one more than the steps observed.
    pub time: u64,
    /// N(s, a).
    pub visits: u64,
    /// The empirical variance of the pair's rewards, scaled to lie from 0 to 1.
    pub reward_variance: f64,
    /// The permitted probability of failure.
    pub delta: f64,
}

/// Turns evidence into confidence widths. Implement it for a rule of your own. The same evidence
/// must always give the same widths.
///
/// ```
/// use evi::learn::{Confidence, Counts, Evidence, RadiusRule};
///
/// #[derive(Debug)]
/// struct OneOverRootN;
///
/// impl RadiusRule for OneOverRootN {
///     fn radius(&self, evidence: &Evidence) -> f64 {
///         (evidence.visits as f64).sqrt().recip()
///     }
///     fn reward_bonus(&self, _: &Evidence) -> f64 {
///         0.0
///     }
/// }
///
/// let mut counts = Counts::new(1, 1, 0.0..=1.0)?;
/// counts.add(0, 0, &[(0, 16)], 0.5)?;
/// assert_eq!(Confidence::new(OneOverRootN, 0.05)?.model::<f64>(&counts)?.eta(), 0.125);
/// # Ok::<(), evi::Error>(())
/// ```
pub trait RadiusRule: Debug + Send + Sync {
    /// The kind of set that the radius belongs to.
    fn set(&self) -> Set {
        Set::L1
    }

    /// The radius of the transition set; for a box, that of an entry never seen.
    fn radius(&self, evidence: &Evidence) -> f64;

    /// For a box, the radius of an entry with this empirical probability.
    fn entry_radius(&self, evidence: &Evidence, _probability: f64) -> f64 {
        self.radius(evidence)
    }

    /// What is added to the mean reward, as a share of the range of the rewards.
    fn reward_bonus(&self, evidence: &Evidence) -> f64;

    /// Whether the widths may change with the time alone. If not, an agent leaves alone the pairs
    /// that it has not played since it last planned, which is much quicker on a large model.
    fn depends_on_time(&self) -> bool {
        true
    }
}

/// The published rules. `docs/learning.md` has their formulas and sources.
///
/// ```
/// use evi::learn::{Evidence, RadiusRule, Rule};
///
/// let evidence = Evidence { states: 6, actions: 2, time: 1000, visits: 100, reward_variance: 0.0, delta: 0.05 };
/// assert!((Rule::Ucrl2.radius(&evidence) - 3.079516).abs() < 1e-6);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
pub enum Rule {
    /// UCRL2's L1 balls.
    Ucrl2,
    /// Weissman's L1 ball and Hoeffding's bonus, valid for one pair and a sample size fixed beforehand.
    Weissman,
    /// UCRL2-L's L1 balls, valid at all times by Laplace's method.
    Ucrl2L,
    /// UCRL2B's empirical Bernstein boxes.
    Bernstein,
    /// KL-UCRL's Kullback-Leibler balls.
    Kl,
}

/// The evidence as reals, each raised to where the formulas are defined.
struct Symbols {
    s: f64,
    a: f64,
    t: f64,
    n: f64,
    delta: f64,
}

impl Symbols {
    fn new(evidence: &Evidence) -> Self {
        let [s, a] = [evidence.states, evidence.actions].map(|count| count.max(1) as f64);
        let [t, n] = [evidence.time, evidence.visits].map(|count| count.max(1) as f64);
        Self { s, a, t, n, delta: evidence.delta }
    }

    /// ln(x / δ), which stays finite for the least δ.
    fn log(&self, x: f64) -> f64 {
        ln(x) - ln(self.delta)
    }

    /// ln(2^S - 2), in log space; 0 for one state, whose row cannot be wrong.
    fn log_subsets(&self) -> f64 {
        if self.s < 2.0 { 0.0 } else { self.s * LN_2 + libm::log1p(-libm::exp2(1.0 - self.s)) }
    }

    /// ln(sqrt(n + 1) / d), where d = δ / (2SA).
    fn log_laplace(&self) -> f64 {
        self.log((self.n + 1.0).sqrt() * 2.0 * self.s * self.a)
    }

    fn bernstein(&self, variance: f64) -> f64 {
        let log = self.log(6.0 * self.s * self.a * self.n);
        2.0 * (variance.max(0.0) * log / self.n).sqrt() + 6.0 * log / self.n
    }

    /// ln t, from t = 2 on.
    fn log_time(&self) -> f64 {
        ln(self.t.max(2.0))
    }
}

impl RadiusRule for Rule {
    fn set(&self) -> Set {
        match self {
            Self::Ucrl2 | Self::Weissman | Self::Ucrl2L => Set::L1,
            Self::Bernstein => Set::Box,
            Self::Kl => Set::Kl,
        }
    }

    fn radius(&self, evidence: &Evidence) -> f64 {
        let symbols @ Symbols { s, a, t, n, .. } = Symbols::new(evidence);
        match self {
            Self::Ucrl2 => (14.0 * s * symbols.log(2.0 * a * t) / n).sqrt(),
            Self::Weissman => (2.0 * (symbols.log_subsets() + symbols.log(1.0)) / n).sqrt(),
            Self::Ucrl2L => {
                (2.0 * (1.0 + 1.0 / n) * (symbols.log_subsets() + symbols.log_laplace()) / n).sqrt()
            }
            Self::Bernstein => symbols.bernstein(0.0),
            Self::Kl => {
                let b = symbols.log(2.0 * E * s * s * a * symbols.log_time());
                let x = b + 1.0 / symbols.log_time();
                s * (b + (1.0 + 1.0 / x) * ln(x)) / n
            }
        }
    }

    fn depends_on_time(&self) -> bool {
        matches!(self, Self::Ucrl2 | Self::Kl)
    }

    fn entry_radius(&self, evidence: &Evidence, probability: f64) -> f64 {
        match self {
            Self::Bernstein => Symbols::new(evidence).bernstein(probability * (1.0 - probability)),
            _ => self.radius(evidence),
        }
    }

    fn reward_bonus(&self, evidence: &Evidence) -> f64 {
        let symbols @ Symbols { s, a, t, n, .. } = Symbols::new(evidence);
        match self {
            Self::Ucrl2 => (7.0 * symbols.log(2.0 * s * a * t) / (2.0 * n)).sqrt(),
            Self::Weissman => (symbols.log(2.0) / (2.0 * n)).sqrt(),
            Self::Ucrl2L => ((1.0 + 1.0 / n) * (LN_2 + symbols.log_laplace()) / (2.0 * n)).sqrt(),
            Self::Bernstein => symbols.bernstein(evidence.reward_variance),
            Self::Kl => (symbols.log(4.0 * s * a * symbols.log_time()) / (1.99 * n)).sqrt(),
        }
    }
}
