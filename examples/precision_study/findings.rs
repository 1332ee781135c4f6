//! The trials of the table.

use evi::{Rational, Scheme, Study, Trial};
use rayon::prelude::*;

use crate::Arguments;
use crate::common::Result;

/// The share of the whole time that any one run of the table may take, unless it was asked for by name.
const SHARE_OF_A_RUN: f64 = 0.25;

#[derive(Debug)]
pub(crate) struct Findings {
    pub(crate) name: String,
    pub(crate) states: usize,
    pub(crate) first_state: usize,
    pub(crate) pairs: usize,
    pub(crate) epsilon: f64,
    /// The span at which a run ends, unless it has a horizon.
    pub(crate) final_span: Option<f64>,
    /// Whether the criterion has values instead of a gain.
    pub(crate) has_values: bool,
    pub(crate) study: Study<'static>,
    pub(crate) true_gain: Option<f64>,
    pub(crate) trials: Vec<(Scheme, evi::Result<Trial>)>,
    /// The default precisions that there was no time for.
    pub(crate) left_out: Vec<Scheme>,
}

impl Findings {
    pub(crate) fn gather(arguments: &Arguments) -> Result<Self> {
        let (schemes, (model, name), problem) =
            (arguments.schemes()?, arguments.load()?, &arguments.problem);
        let precisions: Vec<_> = schemes.iter().map(|scheme| scheme.precision()).collect();
        let seconds = arguments.seconds.as_secs_f64() * SHARE_OF_A_RUN;
        let study = Study::within(&model, &problem.settings(), &precisions, seconds)
            .map_err(|error| error.counted_from(model.first_state()))?;
        let true_gain = study.true_gain().map(Rational::to_f64);
        let is_quick = |scheme: &Scheme| {
            scheme.precision().soft().is_some() || study.seconds(scheme.precision()) <= seconds
        };
        let (schemes, left_out): (Vec<_>, _) = schemes
            .into_iter()
            .partition(|scheme| !arguments.precisions.is_empty() || is_quick(scheme));
        let trials = schemes
            .into_par_iter()
            .with_max_len(1)
            .map(|scheme| (scheme, study.trial(scheme)))
            .collect();
        Ok(Self {
            name,
            states: model.state_count(),
            first_state: model.first_state(),
            pairs: model.pair_count(),
            epsilon: problem.epsilon.to_f64(),
            final_span: problem.final_span(),
            has_values: problem.discount.is_some() || problem.horizon.is_some(),
            study,
            true_gain,
            trials,
            left_out,
        })
    }

    pub(crate) fn completed(&self) -> impl Iterator<Item = &Trial> + Clone {
        self.trials.iter().filter_map(|(_, trial)| trial.as_ref().ok())
    }

    /// What the errors are of.
    pub(crate) fn quantity(&self) -> &'static str {
        if self.has_values { "value" } else { "gain" }
    }
}

/// The error of a trial's gain or values, where that is known.
pub(crate) fn error(trial: &Trial) -> Option<f64> {
    trial.gain_error.or(trial.value_error)
}

/// The most that its own bounds allow that error to be.
pub(crate) fn bound(trial: &Trial) -> Option<f64> {
    trial.gain_width.or(trial.value_width).map(|width| width / 2.0)
}
