//! Running the study.

use evi::{
    Agreement, Model, Outcome, Precision, Rational, Scalar, Set, Settings, SolveError, Study, Trial,
};
use rayon::prelude::*;

use crate::common::{Result, progress};

/// The precisions of the gain plot and the maps.
pub(crate) const BITS: [u32; 15] = [8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60, 64];

/// The maps' tolerances are ten to minus these.
pub(crate) const DECADES: [i32; 8] = [1, 3, 5, 7, 9, 11, 13, 15];

/// The literal iteration holds dense rows, so its map is left out above this many states.
pub(crate) const LITERAL_STATES: usize = 100;

#[derive(Debug)]
pub(crate) struct Findings {
    pub(crate) name: String,
    pub(crate) states: usize,
    pub(crate) pairs: usize,
    pub(crate) epsilon: f64,
    /// Where the set guarantees a contraction.
    pub(crate) eta: Option<f64>,
    pub(crate) reference: (Precision, Outcome, u64),
    pub(crate) true_gain: Option<f64>,
    pub(crate) trials: Vec<(Precision, evi::Result<Trial>)>,
    /// The trials at [`BITS`].
    pub(crate) ladder: Vec<Trial>,
    pub(crate) fewest: evi::FewestBits,
    /// For each of [`DECADES`] and each of [`BITS`], the solver's result and the literal iteration's.
    pub(crate) map: Vec<Vec<(Agreement, Option<Agreement>)>>,
}

impl Findings {
    pub(crate) fn gather(
        name: String,
        model: &Model<Rational>,
        epsilon: &Rational,
        precisions: &[Precision],
    ) -> Result<Self> {
        let mut settings =
            Settings::new(epsilon.clone()).set(if model.has_bounds() { Set::Box } else { Set::L1 });
        let bar = progress((2 + BITS.len() * (1 + DECADES.len())) as u64)?;
        bar.tick();
        // Hundreds of runs follow, so a model that does not settle gets a short cap.
        if let Ok(double) = model.convert::<f64>()
            && let Err(SolveError::Unconverged(last)) =
                evi::solve(&double, &settings.clone().max_iterations(1_000_000))
            && last.outcome() == Outcome::IterationLimit
        {
            settings = settings.max_iterations(2000);
        }
        let study = Study::new(model, &settings, precisions)?;
        let trials = precisions.iter().copied().zip(study.trials()).collect();
        bar.inc(1);
        let fewest = study.fewest_bits(2..=64)?;
        bar.inc(1);
        let ladder = BITS
            .par_iter()
            .filter_map(|&bits| study.trial(Precision::Bits(bits)).ok())
            .inspect(|_| bar.inc(1))
            .collect();

        let literal = model.state_count() <= LITERAL_STATES && !model.has_bounds();
        let row = |decade: &i32| {
            let study = Study::new(
                model,
                &settings.clone().epsilon(format!("1e-{decade}").parse::<Rational>()?),
                &[],
            )?;
            let cell = |&bits: &u32| {
                let literal = literal.then(|| study.literal(Precision::Bits(bits))).transpose()?;
                bar.inc(1);
                Ok((
                    study.agreement(Precision::Bits(bits))?,
                    literal.map(|literal| literal.agreement),
                ))
            };
            BITS.par_iter().map(cell).collect::<Result<Vec<_>>>()
        };
        let map = DECADES.par_iter().map(row).collect::<Result<_>>()?;
        bar.finish_and_clear();
        Ok(Self {
            name,
            states: model.state_count(),
            pairs: model.pair_count(),
            epsilon: epsilon.to_f64(),
            eta: (!model.has_bounds()).then(|| model.eta().to_f64()),
            reference: (
                study.reference_precision(),
                study.reference().outcome(),
                study.reference().iterations(),
            ),
            true_gain: study.true_gain().map(Rational::to_f64),
            trials,
            ladder,
            fewest,
            map,
        })
    }

    pub(crate) fn completed(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter_map(|(_, trial)| trial.as_ref().ok())
    }
}
