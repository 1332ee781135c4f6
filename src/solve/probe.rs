//! Finding out why a run for the average reward does not converge, from a side run in `f64`.
//! That serves narrow types, whose own iterates prove little, and exact ones, which never repeat.

use super::guard::Errors;
use super::watch::{Symptom, Watch};
use crate::model::{Graph, Model, Pair};
use crate::scalar::{Magnitude, Scalar};
use crate::sets::{AnySet, Chooser, Ranking, Set, Workspace};
use crate::sweep::{Rule, Sweep};

/// Rows that were rounded by more than this may hide a small leak where a budget empties an entry.
const FINE_ROWS: f64 = 1e-12;

/// A state, and a bound on its optimal gain.
#[derive(Clone, Copy, Debug)]
pub(super) struct GainBound {
    pub(super) state: usize,
    pub(super) gain: f64,
}

/// Proof that the optimal gain differs between states.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub(super) at_least: GainBound,
    pub(super) at_most: GainBound,
}

pub(super) struct Probe {
    model: Model<f64>,
    set: Set,
    pessimistic: bool,
    epsilon: Magnitude,
}

impl Probe {
    /// `None` for a user's set, whose rows are not known, and if `f64` cannot hold the model.
    pub(super) fn new<T: Scalar>(
        model: &Model<T>,
        rule: &Rule<T>,
        epsilon: Magnitude,
    ) -> Option<Self> {
        let (set, model) = (rule.set.built_in()?, model.convert::<f64>().ok()?);
        (!model.rounding.lost_a_way()).then_some(Self {
            model,
            set,
            pessimistic: rule.pessimistic,
            epsilon,
        })
    }

    /// Does up to `sweeps` sweeps, until `look` finds something in one.
    fn run<V>(
        &self,
        weight: Option<f64>,
        sweeps: u64,
        mut look: impl FnMut(u64, &Sweep<f64>) -> Option<V>,
    ) -> Option<V> {
        let rule = Rule {
            set: AnySet::BuiltIn(self.set),
            pessimistic: self.pessimistic,
            discount: None,
            weight,
        };
        let mut sweep = Sweep::new(&self.model, rule);
        for count in 1..=sweeps {
            sweep.fits().then_some(())?;
            sweep.apply(&self.model);
            let span = sweep.extremes().high - sweep.extremes().low;
            (sweep.is_sound() && self.epsilon.is_below(Magnitude::new(span)) && span.is_finite())
                .then_some(())?;
            if let Some(found) = look(count, &sweep) {
                return Some(found);
            }
            sweep.advance();
        }
        None
    }

    /// Whether the iterates come to repeat, with a span that rounding does not explain.
    pub(super) fn cycles(&self, sweeps: u64) -> bool {
        let mut watch = Watch::new(&0.0);
        watch.reset(self.model.state_count(), &0.0);
        let real = self.run(None, sweeps, |count, sweep| {
            let span = sweep.extremes().high - sweep.extremes().low;
            let repeats = watch.observe(count, &span, sweep.bias()) == Some(Symptom::Repeats);
            repeats.then(|| {
                Errors::of(&self.model, sweep, Magnitude::ZERO).total() * 4.0 < Magnitude::new(span)
            })
        });
        real == Some(true)
    }

    /// Looks for two gains that are epsilon apart. The aperiodicity transform lets the increments
    /// of a periodic model settle.
    pub(super) fn gap(&self, sweeps: u64) -> Option<Gap> {
        self.run(Some(0.5), sweeps, |count, sweep| {
            // Every fourth power of two, since a proof costs many sweeps.
            let due = count == sweeps || (count.is_power_of_two() && count.ilog2() % 4 == 0);
            due.then(|| self.gap_at(sweep)).flatten()
        })
    }

    /// A state's gain is at most the greatest increment that any play from it can reach, and at
    /// least the least that the greedy policy can.
    fn gap_at(&self, sweep: &Sweep<f64>) -> Option<Gap> {
        let (model, states) = (&self.model, self.model.state_count());
        let level = sweep.lift() + model.summary.greatest_reward;
        let increments: Vec<f64> =
            sweep.best().iter().zip(sweep.bias()).map(|(new, old)| new - old + level).collect();
        let ranking = Ranking::new(&increments, &[]);
        let chooser = Chooser::new(model, &sweep.rule.set, sweep.maximised(), self.pessimistic);

        let greedy = (0..states).map(|state| model.chosen(state, sweep.winner(model, state)));
        let rich = self.last_reached(
            greedy,
            (!self.pessimistic).then_some(&chooser),
            ranking.ascending().iter(),
        )?;
        let poor = self.last_reached(
            model.all_pairs(),
            self.pessimistic.then_some(&chooser),
            ranking.ascending().iter().rev(),
        )?;

        let size = increments[rich].abs().max(increments[poor].abs()).max(level.abs());
        let error = (Errors::of(model, sweep, Magnitude::ZERO).total()
            + Magnitude::new(4.0 * size * f64::EPSILON))
        .to_f64();
        let at_least = GainBound { state: rich, gain: increments[rich] - error };
        let at_most = GainBound { state: poor, gain: increments[poor] + error };
        let gap = at_least.gain - at_most.gain;
        (gap > 0.0 && self.epsilon.is_below(Magnitude::new(gap)))
            .then_some(Gap { at_least, at_most })
    }

    /// The last of the `ordered` states from which no earlier one can be reached by these pairs:
    /// by the rows that nature has `chosen`, or else by any.
    fn last_reached<'a>(
        &self,
        pairs: impl Iterator<Item = Pair<'a, f64>>,
        chosen: Option<&Chooser<'_, f64>>,
        ordered: impl Iterator<Item = &'a usize>,
    ) -> Option<usize> {
        let mut ordered = ordered.copied().peekable();
        let (states, &first) = (self.model.state_count(), ordered.peek()?);
        let (mut sources, mut workspace) = (Graph::new(states), Workspace::new());
        let coarse = self.model.rounding.row.to_f64() > FINE_ROWS;
        for pair in pairs {
            let mut link = |next: usize| sources.link(next, pair.state);
            if let Some(chooser) = chosen {
                chooser.choose(&pair, &mut workspace).ok()?;
                workspace.row.iter().for_each(|entry| link(entry.0));
                pair.transitions().filter(|_| coarse).for_each(|(next, _)| link(next));
            } else if *pair.radius > 0.0 && self.set != Set::L1Support {
                link(first);
            } else if self.set == Set::Box && pair.stored.bounded() {
                pair.bounds().filter(|bounds| *bounds.2 > 0.0).for_each(|bounds| link(bounds.0));
            } else if *pair.radius > 0.0 {
                pair.support().for_each(link);
            } else {
                pair.transitions().for_each(|(next, _)| link(next));
            }
        }
        let (mut marked, mut last) = (vec![false; states], first);
        for state in ordered {
            if !marked[state] {
                sources.flood(state, &mut marked);
                last = state;
            }
        }
        Some(last)
    }
}
