//! Many models in each of some precisions.

use std::ops::Range;

use rayon::prelude::*;

use super::{Agreement, Study, Trial};
use crate::error::Result;
use crate::model::Model;
use crate::scalar::Scalar;
use crate::scheme::Scheme;
use crate::sets::ConfidenceSet;
use crate::solve::Settings;

/// The time that each model's study may give to a run that only measures others.
const SECONDS_EACH: f64 = 0.05;

/// How a run on one model of an [`Ensemble`] has turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fate {
    /// It converged with the reference's stopping index, policy and rows.
    Same,
    /// It converged, with other decisions.
    Differs,
    /// It did not converge, but its policy is not known to give up more than twice epsilon.
    Unconverged,
    /// Its policy gives up more than twice epsilon.
    Wrong,
    /// The scalar cannot hold the model or epsilon, or cannot compute the set.
    Refused,
}

impl Fate {
    /// Each one, from the best.
    pub const ALL: &[Self] =
        &[Self::Same, Self::Differs, Self::Unconverged, Self::Wrong, Self::Refused];
}

/// One run of an [`Ensemble`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// The model's seed.
    pub seed: u64,
    /// The arithmetic.
    pub scheme: Scheme,
    /// How it has turned out.
    pub fate: Fate,
    /// All about it but its spans, unless it was refused.
    pub trial: Option<Trial>,
}

/// A [`Study`] of each of many seeded models.
///
/// ```
/// use evi::{Ensemble, Fate, Precision, Settings, standard};
///
/// let (narrow, wide) = (Precision::Bf16.into(), Precision::F64.into());
/// let model = |seed| standard::garnet(8, 2, 3, 0.1..=0.2, seed);
/// let ensemble = Ensemble::new(0..10, model, &Settings::new(1e-6), &[narrow, wide])?;
/// assert_eq!((ensemble.count(narrow, Fate::Same), ensemble.count(wide, Fate::Same)), (0, 10));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ensemble {
    /// By seed, and then by scheme.
    pub members: Vec<Member>,
}

impl Ensemble {
    /// Studies the model of each seed, in parallel.
    ///
    /// # Errors
    /// If a model cannot be made, or the settings are not valid for it.
    pub fn new<T: Scalar, S: ConfidenceSet>(
        seeds: Range<u64>,
        model: impl Fn(u64) -> Result<Model<T>> + Sync,
        settings: &Settings<S>,
        schemes: &[Scheme],
    ) -> Result<Self> {
        let (epsilon, precisions): (_, Vec<_>) = (
            settings.options.goal.epsilon()?.to_f64(),
            schemes.iter().map(|scheme| scheme.precision()).collect(),
        );
        let of_seed = |seed| {
            let study = Study::within(&model(seed)?, settings, &precisions, SECONDS_EACH)?;
            let member = |&scheme: &Scheme| {
                let trial =
                    study.trial(scheme).ok().map(|trial| Trial { spans: Vec::new(), ..trial });
                let fate = trial.as_ref().map_or(Fate::Refused, |trial| match trial.agreement {
                    _ if trial.policy_loss.is_some_and(|loss| loss > 2.0 * epsilon) => Fate::Wrong,
                    Agreement::Same => Fate::Same,
                    Agreement::Differs => Fate::Differs,
                    _ => Fate::Unconverged,
                });
                Member { seed, scheme, fate, trial }
            };
            Ok(schemes.iter().map(member).collect())
        };
        let members: Vec<Vec<Member>> =
            seeds.into_par_iter().map(of_seed).collect::<Result<_>>()?;
        Ok(Self { members: members.concat() })
    }

    /// The models on which a scheme has had a fate.
    #[must_use]
    pub fn count(&self, scheme: Scheme, fate: Fate) -> usize {
        self.members.iter().filter(|member| member.scheme == scheme && member.fate == fate).count()
    }
}
