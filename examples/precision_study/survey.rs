//! The many runs behind the plots. The most telling go first, and the rest wait for a larger budget.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use evi::{Agreement, Precision, Rational, Study, Trial};
use rayon::prelude::*;

use crate::Arguments;
use crate::common::{Result, progress};
use crate::findings::Findings;

/// The significant bits of the plots, and their tolerances as negative powers of ten.
pub(crate) const BITS: [u32; 12] = [8, 16, 24, 32, 12, 20, 40, 28, 48, 36, 44, 52];
pub(crate) const DECADES: [i32; 8] = [3, 5, 1, 7, 9, 11, 13, 15];

/// The share of the time that is left which the plot against bits may take, and the reference of a
/// row of the map.
const SHARE_OF_LADDER: f64 = 0.5;
const SHARE_OF_REFERENCE: f64 = 1.0 / 32.0;

/// The literal iteration reads every state in every row, at about this many seconds each, and may go on
/// for twice the reference's sweeps.
const LITERAL_ENTRY: f64 = 2e-8;

/// A place on the map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell {
    pub(crate) decade: i32,
    pub(crate) bits: u32,
}

pub(crate) type Map = BTreeMap<Cell, Agreement>;

#[derive(Debug)]
pub(crate) struct Survey {
    /// Trials at the study's own tolerance, by their bits; `None` if so few cannot hold the model.
    pub(crate) ladder: BTreeMap<u32, Option<Trial>>,
    pub(crate) solver: Map,
    /// `None` unless the settings are the specification's.
    pub(crate) literal: Option<Map>,
}

/// Starts only the runs that look set to end in time.
struct Clock {
    deadline: Instant,
    /// The most that a run has taken beyond its estimate.
    overrun: Mutex<Duration>,
}

impl Clock {
    fn new(deadline: Instant) -> Self {
        Self { deadline, overrun: Mutex::default() }
    }

    fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn run<V>(&self, estimate: f64, work: impl FnOnce() -> V) -> Option<V> {
        let (start, estimate) = (Instant::now(), Duration::try_from_secs_f64(estimate).ok()?);
        (estimate + *self.overrun.lock().ok()? < self.left()).then_some(())?;
        let (result, mut overrun) = (work(), self.overrun.lock().ok()?);
        *overrun = start.elapsed().saturating_sub(estimate).max(*overrun);
        Some(result)
    }

    /// Does some work for each number of bits, in their order and in parallel.
    fn by_bits<V: Send>(
        &self,
        estimate: impl Fn(Precision) -> f64 + Sync,
        work: impl Fn(Precision) -> V + Sync,
    ) -> BTreeMap<u32, V> {
        let run = |bits| {
            Some((bits, self.run(estimate(Precision::Bits(bits)), || work(Precision::Bits(bits)))?))
        };
        BITS.into_iter().par_bridge().filter_map(run).collect()
    }
}

/// A ragged map is hard to read, unless it is all there is.
fn keep_whole_rows(map: &mut Map) {
    let is_whole =
        |decade: &i32| BITS.iter().all(|&bits| map.contains_key(&Cell { decade: *decade, bits }));
    let whole: Vec<i32> = DECADES.into_iter().filter(is_whole).collect();
    map.retain(|cell, _| whole.is_empty() || whole.contains(&cell.decade));
}

impl Survey {
    pub(crate) fn gather(
        findings: &Findings,
        arguments: &Arguments,
        deadline: Instant,
    ) -> Result<Self> {
        let (study, clock, bar) =
            (&findings.study, Clock::new(deadline), progress(1 + 2 * DECADES.len() as u64)?);
        let ladder = Clock::new(Instant::now() + clock.left().mul_f64(SHARE_OF_LADDER))
            .by_bits(|precision| study.seconds(precision), |precision| study.trial(precision).ok());
        bar.inc(1);

        let (mut solver, mut rows) = (Map::new(), Vec::<(i32, Study)>::new());
        for decade in DECADES {
            let (epsilon, seconds) = (
                format!("1e-{decade}").parse::<Rational>()?,
                arguments.seconds.as_secs_f64() * SHARE_OF_REFERENCE,
            );
            let Some(row) =
                clock.run(seconds, || study.at_epsilon(epsilon, seconds)).transpose()?
            else {
                break;
            };
            for (bits, agreement) in clock
                .by_bits(|precision| row.seconds(precision), |precision| row.agreement(precision))
            {
                solver.insert(Cell { decade, bits }, agreement?);
            }
            rows.push((decade, row));
            bar.inc(1);
        }

        let (mut literal, applies) = (Map::new(), study.has_literal());
        keep_whole_rows(&mut solver);
        rows.retain(|(decade, _)| {
            BITS.iter().all(|&bits| solver.contains_key(&Cell { decade: *decade, bits }))
        });
        for (decade, row) in rows {
            let each = LITERAL_ENTRY
                * (findings.pairs * findings.states) as f64
                * row.reference().iterations() as f64;
            // Part of a row is not worth the time.
            if applies
                && each * BITS.len() as f64 / rayon::current_num_threads() as f64
                    <= clock.left().as_secs_f64()
            {
                for (bits, run) in clock.by_bits(|_| each, |precision| row.literal(precision)) {
                    literal.insert(
                        Cell { decade, bits },
                        run.map_or(Agreement::Unconverged, |run| run.agreement),
                    );
                }
            }
            bar.inc(1);
        }
        bar.finish_and_clear();
        keep_whole_rows(&mut literal);
        Ok(Self { ladder, solver, literal: applies.then_some(literal) })
    }

    pub(crate) fn trials(&self) -> impl Iterator<Item = &Trial> + Clone {
        self.ladder.values().flatten()
    }
}
