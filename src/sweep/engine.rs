//! The compiled passes of a sweep, and the memory that they work in.

use fearless_simd::Level;

use super::built_rows::{Builders, Built};
use super::threads::{self, Share, Task};
use super::{Operator, cost};
use crate::error::Refusal;
use crate::kernel::{
    Aligned, Centre, Centring, Compiled, Constants, Context, Drift, Extremes, Flat, Machine,
    Measure, Measuring, Ranks, Reach, Rewarded, Shared, Sorting, Spare, SweepWith, Sweeping,
    compiled,
};
use crate::model::ModelView;
use crate::model::layout::BLOCK;
use crate::scalar::Scalar;
use crate::sets::{AnySet, Chooser, SetKernel};

/// What a backup writes.
#[derive(Clone, Debug)]
pub(super) struct Backed<T> {
    /// The value of each state's best action.
    pub(super) best: Aligned<T>,
    /// By slot, the value of each action or, if it was skipped, a bound on that below the best.
    pub(super) bounds: Aligned<T>,
}

/// What a backup reads.
pub(super) struct Inputs<'a, T: Scalar> {
    pub(super) model: &'a ModelView<'a, T>,
    pub(super) operator: &'a Operator<T>,
    pub(super) bias: &'a [T],
    pub(super) objective: &'a [T],
    /// Whether the objective is zero everywhere.
    pub(super) flat: bool,
    pub(super) drift: &'a Drift<T>,
}

#[derive(Clone, Debug)]
pub(super) struct Engine<T: Scalar> {
    pub(super) machine: Machine<T>,
    pub(super) constants: Constants<T>,
    pub(super) built: Built<T>,
    kernel: Option<SetKernel<T>>,
    flat: Compiled<T, Sweeping>,
    measure: Compiled<T, Measuring>,
    centre: Compiled<T, Centring>,
    ranks: Ranks<T>,
    shares: Vec<Share<T>>,
    pub(super) states: usize,
}

impl<T: Scalar> Engine<T> {
    /// An engine that needs a [`reset`](Self::reset) before it can run.
    pub(super) fn new(zero: &T) -> Self {
        Self {
            machine: Machine { level: Level::new(), zero: zero.clone(), sweep: 0 },
            constants: Constants::new(zero),
            built: Built::new(),
            kernel: None,
            flat: compiled!(SweepWith<Flat>, Sweeping),
            measure: compiled!(Measuring),
            centre: compiled!(Centring),
            ranks: Ranks::new(zero),
            shares: Vec::new(),
            states: 0,
        }
    }

    pub(super) fn reset(&mut self, model: &ModelView<'_, T>, set: &AnySet<T>) {
        (self.states, self.kernel) = (model.state_count(), set.kernel(model));
        self.machine.sweep = 0;
        self.built.reset(model, set, self.kernel.as_ref());
        let sorting = self.kernel.as_ref().map_or(Sorting::default(), |kernel| kernel.sorting);
        self.ranks.reset(self.states, sorting, model.zero());
        threads::divide(
            &mut self.shares,
            model,
            cost::nanoseconds(model, self.built.count, set.properties.needs_logarithm),
        );
    }

    /// The length of a vector over the states, with its padding.
    pub(super) fn padded(&self) -> usize {
        self.states.next_multiple_of(BLOCK)
    }

    #[inline]
    pub(super) fn zero(&self) -> &T {
        &self.constants.zero[0]
    }

    /// Those of the last backup or [measure](Self::measure).
    #[inline]
    pub(super) fn extremes(&self) -> &Extremes<T> {
        &self.shares[0].part.extremes
    }

    pub(super) fn refusal(&self) -> Option<Refusal> {
        self.shares[0].refusal
    }

    pub(super) fn is_parallel(&self) -> bool {
        self.shares.len() > 1
    }

    /// Finds the extremes of some values, and of their change from others.
    pub(super) fn measure(&mut self, new: &[T], old: &[T]) {
        let part = &mut self.shares[0].part;
        let spare = Spare::new(&self.constants.zero[0], &mut part.pool);
        self.measure.run(
            &self.machine,
            &mut Measure { new, old, count: self.states, out: &mut part.extremes, spare },
        );
    }

    /// Sets `to` to `from` less an anchor, times any scale. The anchor is by default the greatest
    /// of the values that were measured last.
    #[inline]
    pub(super) fn centre(
        &mut self,
        to: &mut [T],
        from: &[T],
        anchor: Option<&T>,
        scale: Option<&T>,
    ) {
        let part = &mut self.shares[0].part;
        let (spare, anchor) = (
            Spare::new(&self.constants.zero[0], &mut part.pool),
            anchor.unwrap_or(&part.extremes.top),
        );
        self.centre
            .run(&self.machine, &mut Centre { to, from, count: self.states, anchor, scale, spare });
    }

    #[inline]
    pub(super) fn back_up(&mut self, inputs: Inputs<'_, T>, out: &mut Backed<T>) {
        let Inputs { model, operator, bias, objective, flat, drift } = inputs;
        // A flat objective makes every row worth 0, unless it has rewards of its own.
        let with_rewards = self.built.reward_spread.is_some();
        let flags = Some(&self.built.rewarded[..]).filter(|flags| !flags.is_empty());
        let kernel = self.kernel.as_ref().filter(|_| !flat || flags.is_some());
        if kernel.is_some() && self.ranks.sorting.sorted > 0 {
            self.ranks.update(objective);
        }
        let builders = (self.built.count > 0 && (!flat || with_rewards)).then(|| {
            let chooser =
                Chooser::new(model, &operator.set, &objective[..self.states], operator.direction);
            Builders { model, built: &self.built, chooser }
        });
        let context = Context {
            model,
            values: objective,
            ranks: &self.ranks,
            constants: &self.constants,
            reach: kernel.map_or(Reach::Anywhere, |kernel| kernel.reach),
            rewards: flags.map(|flags| Rewarded { flags, direction: operator.direction }),
        };
        let built = if builders.is_some() { &self.built.lanes[..] } else { &[] };
        let shared = Shared { context, bias, drift, direction: operator.direction, built };
        let (pass, machine) = (kernel.map_or(&self.flat, |kernel| &kernel.sweep), &self.machine);
        Task { shared, builders, run: &|job| pass.run(machine, job) }.spread(
            &mut self.shares,
            &mut out.best,
            &mut out.bounds,
        );
    }
}
