//! Running the study.

use evi::{
    Agreement, Model, Outcome, Precision, Rational, Set, Settings, Solution, SolveError, Study,
    Trial,
};
use rayon::prelude::*;

use crate::common::{Result, progress};

/// The precisions of the gain plot and the maps.
pub(crate) const BITS: [u32; 15] = [8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60, 64];

/// The maps' tolerances are ten to minus these.
pub(crate) const DECADES: [i32; 8] = [1, 3, 5, 7, 9, 11, 13, 15];

/// The literal iteration holds dense rows, so its map is left out above this many states.
pub(crate) const LITERAL_STATES: usize = 100;

/// The most sweeps that `f64` is given to show that the model converges at all.
const PILOT_SWEEPS: u64 = 5_000_000;

/// On a model that takes more sweeps than this, all but the table's runs stop at [`SHORT_CAP`].
const MANY_SWEEPS: u64 = 100_000;
pub(crate) const SHORT_CAP: u64 = 2000;

#[derive(Debug)]
pub(crate) struct Findings {
    pub(crate) name: String,
    pub(crate) states: usize,
    pub(crate) first_state: usize,
    pub(crate) pairs: usize,
    pub(crate) epsilon: f64,
    /// Where the set guarantees a contraction.
    pub(crate) eta: Option<f64>,
    pub(crate) reference: (Precision, Solution<Rational>),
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
        let mut settings = Settings::new(epsilon.clone());
        let bar = progress((2 + BITS.len() * (1 + DECADES.len())) as u64)?;
        bar.tick();
        let in_f64 = |settings: &Settings| {
            evi::solve(&model.convert::<f64>().ok()?, settings)
                .or_else(SolveError::last_iterate)
                .ok()
        };
        let pilot = in_f64(&settings.clone().max_iterations(PILOT_SWEEPS));
        let slow = pilot.as_ref().is_some_and(|pilot| pilot.iterations() > MANY_SWEEPS);
        let short = settings.clone().max_iterations(SHORT_CAP);
        if slow && pilot.is_some_and(|pilot| pilot.outcome() != Outcome::Converged) {
            settings = short.clone();
        }
        let table = Study::new(model, &settings, precisions)?;
        let trials = precisions.iter().copied().zip(table.trials()).collect();
        bar.inc(1);

        // Hundreds of runs follow, so on a slow model they get a short cap.
        let capped = slow.then(|| Study::new(model, &short, &[])).transpose()?;
        let (study, settings) = capped.as_ref().map_or((&table, settings), |study| (study, short));
        let fewest = study.fewest_bits(2..=64)?;
        bar.inc(1);
        let ladder = BITS
            .par_iter()
            .filter_map(|&bits| study.trial(Precision::Bits(bits)).ok())
            .inspect(|_| bar.inc(1))
            .collect();

        let literal =
            model.state_count() <= LITERAL_STATES && study.literal(Precision::F64).is_ok();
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
            first_state: model.first_state(),
            pairs: model.pair_count(),
            epsilon: epsilon.to_f64(),
            eta: (model.set() == Set::L1).then(|| model.eta().to_f64()),
            reference: (table.reference_precision(), table.reference().clone()),
            true_gain: table.true_gain().map(Rational::to_f64),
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
