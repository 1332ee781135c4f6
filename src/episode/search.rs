//! Policy iteration for one side. From choices that end, it only ever comes to others that do.

use super::budget::{Budget, Patience, Toll, noise};
use super::choices::{ENTRY_WORK, Offer};
use super::menu::Source;
use super::relaxation::Relaxation;
use super::solo::Solo;
use crate::ending::Ending;
use crate::kernel::Direction;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// Passes look ahead for one part in this many of an evaluation's work, and this often at least.
const LOOKAHEAD_SHARE: u64 = 2;
const LEAST_PASSES: u64 = 2;

/// What is left in each node's equation may be this share of a toll, or of what a bound has to spare.
pub(super) const ACCURACY: f64 = 0.25;

/// The most rounds that do without a linear solve.
pub(super) const RELAXED_ROUNDS: u32 = 100;

impl<T: Scalar> Solo<'_, T> {
    /// The rewards of the exits, if each but those that rest gains this much more.
    fn with_bonus(&self, rewards: &[T], bonus: &T) -> Vec<T> {
        let raised = |(reward, source): (&T, &Source)| {
            if *source == Source::Rest { reward.clone() } else { reward.plus(bonus) }
        };
        rewards.iter().zip(&self.menu.sources).map(raised).collect()
    }

    /// The rewards less any toll, and how nearly the totals must suit them.
    fn tolled(&self, toll: Option<Toll>) -> Result<(Vec<T>, Magnitude), Ending> {
        let size = toll.map_or(Magnitude::ZERO, |toll| toll.size(&self.totals));
        let charge: T = size.to_scalar(self.arena.model.precision()).ok_or(Ending::Overflow)?;
        let bonus =
            if toll.is_some_and(|toll| toll.payer == self.side.aim) { -charge } else { charge };
        Ok((self.with_bonus(&self.menu.rewards, &bonus), size * ACCURACY))
    }

    pub(super) fn relaxation(&self) -> Option<Relaxation> {
        let open = (0..self.nodes.sink()).filter(|&node| !self.nodes.members(node).is_empty());
        self.arena.model.format().fits_f64().then(|| Relaxation::new(open))
    }

    /// Makes first choices, which end.
    pub(super) fn choose(&mut self) -> Result<(), Ending> {
        self.choices.improve(
            &Offer::new(&self.menu, &self.menu.rewards),
            &self.totals,
            Magnitude::ZERO,
        );
        self.make_ending().map(drop)
    }

    /// Improves the choices until none is better. They end even if it is cut short.
    pub(super) fn solve(
        &mut self,
        toll: Option<Toll>,
        budget: &mut Budget<'_>,
    ) -> Result<(), Ending> {
        self.choose()?;
        let searched = match self.relax(toll, self.side.is_nature_free, budget) {
            Ok(false) => self.iterate(toll, budget),
            relaxed => relaxed.map(drop),
        };
        self.make_ending().and(searched)
    }

    /// A total that the side need not better.
    pub(super) fn enough(&self, toll: Option<Toll>) -> Option<T> {
        toll.filter(|toll| toll.payer == self.side.aim)?.enough(self.arena.model.zero())
    }

    /// Whether passes alone have found the totals. If nature `replies`, it does so in each round.
    pub(super) fn relax(
        &mut self,
        toll: Option<Toll>,
        replies: bool,
        budget: &mut Budget<'_>,
    ) -> Result<bool, Ending> {
        let Some(mut relaxation) = toll.and_then(|_| self.relaxation()) else { return Ok(false) };
        let enough = self.enough(toll);
        for round in 0..RELAXED_ROUNDS {
            budget.check()?;
            if round > 0 && replies {
                self.reply(&self.state_totals())?;
            }
            let (rewards, accuracy) = self.tolled(toll)?;
            let offer = Offer { enough: enough.as_ref(), ..Offer::new(&self.menu, &rewards) };
            relaxation.sort(&self.totals);
            let change = relaxation
                .improve(&mut self.choices, &offer, &mut self.totals, accuracy * ACCURACY)
                .change;
            if change <= accuracy || relaxation.is_slow() || !change.is_finite() {
                return change.is_finite().then_some(change <= accuracy).ok_or(Ending::Overflow);
            }
            let entries = relaxation.settle(
                &self.choices,
                &offer,
                &mut self.totals,
                change,
                accuracy * ACCURACY,
            );
            budget
                .chains
                .allowance
                .pay(ENTRY_WORK * (entries + self.menu.rows.masses.len() as u64))?;
            budget.count()?;
        }
        Ok(false)
    }

    fn iterate(&mut self, toll: Option<Toll>, budget: &mut Budget<'_>) -> Result<(), Ending> {
        self.announce(&mut budget.chains);
        let mut patience = Patience::default();
        for round in 0.. {
            budget.check()?;
            let (ended, work) = (self.make_ending()?, budget.chains.allowance.work);
            let (rewards, _) = self.tolled(toll)?;
            let offer = Offer::new(&self.menu, &rewards);
            let totals = self.choices.evaluate(&offer, ended, &self.totals, &mut budget.chains)?;
            let earlier = std::mem::replace(&mut self.totals, totals);
            budget.count()?;
            let goes_on =
                round == 0 || patience.lasts(&earlier, &self.totals, Direction::Optimistic);
            if !goes_on || !self.improve(toll, work - budget.chains.allowance.work)? {
                break;
            }
        }
        Ok(())
    }

    /// Whether there are better choices or rows, after an evaluation that took so much work.
    fn improve(&mut self, toll: Option<Toll>, work: u64) -> Result<bool, Ending> {
        if self.side.is_nature_free {
            self.reply(&self.state_totals())?;
        }
        let (rewards, accuracy) = self.tolled(toll)?;
        let enough = self.enough(toll);
        let offer = Offer { enough: enough.as_ref(), ..Offer::new(&self.menu, &rewards) };
        // The toll itself may have changed with the totals.
        let may_have_moved = self.side.is_nature_free || toll.is_some();
        let has_news = (may_have_moved && self.has_moved(&rewards, &self.totals, accuracy))
            | self.choices.improve(&offer, &self.totals, accuracy);
        if has_news {
            self.look_ahead(&rewards, enough.as_ref(), self.totals.clone(), accuracy, work);
        }
        Ok(has_news)
    }

    /// Goes on with passes from the totals of earlier choices, which carry good news far.
    pub(super) fn look_ahead(
        &mut self,
        rewards: &[T],
        enough: Option<&T>,
        mut totals: Vec<T>,
        least: Magnitude,
        work: u64,
    ) {
        let Some(mut relaxation) = self.relaxation() else { return };
        let passes = work / LOOKAHEAD_SHARE / (ENTRY_WORK * self.menu.rows.masses.len() as u64);
        relaxation.sort(&self.totals);
        let offer = Offer { menu: &self.menu, rewards, enough };
        (0..passes.max(LEAST_PASSES)).all(|_| {
            relaxation.improve(&mut self.choices, &offer, &mut totals, least).has_switched
        });
    }

    /// Whether some chosen exit has come to be worth more than its node's total.
    pub(super) fn has_moved(&self, rewards: &[T], totals: &[T], accuracy: Magnitude) -> bool {
        let offer = Offer::new(&self.menu, rewards);
        let (mut term, least) = (self.arena.model.zero().clone(), accuracy.max(noise(totals)));
        totals.iter().enumerate().any(|(node, total)| {
            let worth = self
                .choices
                .held(&self.menu, node)
                .map(|exit| offer.worth(exit, totals, &mut term));
            worth.is_some_and(|worth| worth > *total && Magnitude::of(&worth.minus(total)) > least)
        })
    }
}
