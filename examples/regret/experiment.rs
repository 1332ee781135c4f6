//! Running agents and measuring their regret.

use std::time::Instant;

use evi::learn::{Agent, Confidence, Counts, Simulator};
use evi::{Model, ModelBuilder, Rational, Scalar, Settings};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::common::Result;

/// Points on each curve.
const POINTS: u64 = 200;

#[derive(Debug)]
pub(crate) struct Experiment {
    nominal: Model<f64>,
    counts: Counts,
    seeds: u64,
    /// The optimal gain, which regret is measured against.
    pub(crate) gain: f64,
    /// The steps at which regret is recorded.
    pub(crate) times: Vec<u64>,
}

/// One agent's regret, by seed and then by time.
#[derive(Debug)]
pub(crate) struct Curves {
    pub(crate) name: &'static str,
    pub(crate) regret: Vec<Vec<f64>>,
    pub(crate) seconds: f64,
}

impl Experiment {
    pub(crate) fn new(model: &Model<Rational>, steps: u64, seeds: u64) -> Result<Self> {
        let (double, mut builder) =
            (model.convert::<f64>()?, ModelBuilder::new(model.state_count())?);
        let (mut least, mut greatest) = (0.0_f64, 1.0_f64);
        for pair in (0..model.state_count()).flat_map(|state| double.pairs(state)) {
            (least, greatest) = (least.min(*pair.reward()), greatest.max(*pair.reward()));
            builder.pair(
                pair.state(),
                pair.action(),
                *pair.reward(),
                0.0,
                pair.transitions().map(|(next, p)| (next, *p)),
            )?;
        }
        let (nominal, settings) = (builder.build()?, Settings::new(1e-9 * (greatest - least)));
        let solution = match nominal.state_count() {
            ..=1000 => evi::policy_iteration(&nominal, &settings),
            _ => evi::solve(&nominal, &settings.aperiodicity(0.9)),
        };
        let solution =
            solution.map_err(|error| format!("regret needs the optimal gain, but {error}"))?;
        let gain =
            solution.gain().map(|(low, high)| (low + high) / 2.0).ok_or("the gain overflows")?;
        let mut times: Vec<u64> = (0..=POINTS).map(|point| steps * point / POINTS).collect();
        times.dedup();
        Ok(Self { counts: Counts::like(&nominal, least..=greatest)?, nominal, seeds, gain, times })
    }

    pub(crate) fn run<T: Scalar>(
        &self,
        (name, confidence): &(&'static str, Confidence),
        precision: T::Precision,
        bar: &ProgressBar,
    ) -> Result<Curves> {
        let learn = |seed| -> evi::Result<Vec<f64>> {
            let mut agent = Agent::<T>::new_at(self.counts.clone(), confidence.clone(), precision)?;
            let (mut world, mut state, mut earned) = (Simulator::new(&self.nominal, seed), 0, 0.0);
            let mut curve = vec![0.0];
            for stretch in self.times.windows(2) {
                for _ in stretch[0]..stretch[1] {
                    let action = agent.act(state)?;
                    let (reward, next) = world.step(state, action)?;
                    agent.observe(state, action, reward, next)?;
                    (state, earned) = (next, earned + reward);
                }
                curve.push(self.gain * stretch[1] as f64 - earned);
                bar.inc(stretch[1] - stretch[0]);
            }
            Ok(curve)
        };
        let (start, seeds) = (Instant::now(), (0..self.seeds).into_par_iter());
        let regret = seeds
            .map(|seed| learn(seed).map_err(|error| format!("{name}, seed {seed}: {error}").into()))
            .collect::<Result<_>>()?;
        Ok(Curves { name, regret, seconds: start.elapsed().as_secs_f64() })
    }
}

impl Curves {
    /// The 10%, 50% and 90% quantiles over the seeds at one point, interpolated.
    pub(crate) fn quantiles(&self, point: usize) -> [f64; 3] {
        let mut sorted: Vec<f64> = self.regret.iter().map(|curve| curve[point]).collect();
        sorted.sort_by(f64::total_cmp);
        [0.1, 0.5, 0.9].map(|level| {
            let at = level * (sorted.len() - 1) as f64;
            sorted[at as usize] + at.fract() * (sorted[at.ceil() as usize] - sorted[at as usize])
        })
    }
}
