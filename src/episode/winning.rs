//! The states from which one side can make sure, with probability 1, that a play gets to some targets
//! or, if idling will do, that it pays nothing from some step on.

use super::board::{Among, Board, Steps, Subset, Test};
use crate::chain::Allowance;
use crate::ending::Ending;

/// Who is on that side.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seekers {
    pub(super) agent: bool,
    pub(super) nature: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Contest<'a> {
    pub(super) board: Board<'a>,
    pub(super) seekers: Seekers,
    pub(super) may_idle: bool,
}

pub(super) struct Verdict {
    /// Each state can get to those before it.
    pub(super) won: Subset,
    pub(super) lost: Subset,
    /// For an agent who is not a seeker, the pair that thwarts them in each lost state.
    pub(super) thwarts: Vec<u32>,
}

impl Contest<'_> {
    /// Whether a pair lets the seekers keep out of the lost states.
    #[inline]
    pub(super) fn is_safe(self, pair: usize, lost: &Subset) -> bool {
        lost.members.is_empty()
            || match self.seekers.nature {
                true => self.board.keeps(pair, lost.outside(), Steps::Any),
                false => !self.board.touches(pair, lost.inside()),
            }
    }

    /// Whether it gives them a chance of some states.
    #[inline]
    pub(super) fn advances(self, pair: usize, won: Among<impl Test>) -> bool {
        let rest = Among {
            has: |state| !(won.has)(state),
            count: self.board.ways.state_count() - won.count,
        };
        self.board.touches(pair, won)
            && (self.seekers.nature || !self.board.keeps(pair, rest, Steps::Any))
    }

    /// Whether it does that, or else pays nothing and keeps out of the `restless` states.
    fn rests(self, pair: usize, won: &Subset, restless: &Subset) -> bool {
        self.advances(pair, won.inside())
            || match self.seekers.nature {
                true => self.board.keeps(pair, restless.outside(), Steps::Free),
                false => {
                    !self.board.touches(pair, restless.inside())
                        && !self.board.earns(pair, won.outside())
                }
            }
    }

    /// Whether the seekers can have a good pair played in a state. If not, one that is not good is noted.
    #[inline]
    fn can_have(self, state: usize, thwarts: &mut [u32], is_good: impl Fn(usize) -> bool) -> bool {
        let mut pairs = self.board.ways.pairs(state);
        match self.seekers.agent {
            true => pairs.any(is_good),
            false => pairs
                .find(|&pair| !is_good(pair))
                .map(|pair| thwarts[state] = pair as u32)
                .is_none(),
        }
    }

    /// Those that are `lost` from the start are ends, as the targets are.
    pub(super) fn decide(
        self,
        targets: &Subset,
        mut lost: Subset,
        allowance: &mut Allowance,
    ) -> Result<Verdict, Ending> {
        let (board, ways, states) = (self.board, self.board.ways, self.board.ways.state_count());
        let mut thwarts: Vec<u32> =
            (0..states).map(|state| ways.pairs(state).start as u32).collect();
        loop {
            // An agent gains nothing by staying put for ever, unless that is idling.
            let is_vain = |state: usize, pair: usize| {
                let own = Among { has: |other| other == state, count: 1 };
                self.seekers.agent
                    && ways.is_forced(pair)
                    && board.keeps(pair, own, Steps::Any)
                    && (!self.may_idle || board.earns(pair, own))
            };
            if !lost.members.is_empty() {
                board.spread(&mut lost, |state, lost| {
                    let is_good = |pair| self.is_safe(pair, lost) && !is_vain(state, pair);
                    !targets.has(state) && !self.can_have(state, &mut thwarts, is_good)
                });
            }
            let won = self.hopeful(targets, &lost, &mut thwarts, allowance)?;
            if won.members.len() + lost.members.len() == states {
                return Ok(Verdict { won, lost, thwarts });
            }
            (0..states).filter(|&state| !won.has(state)).for_each(|state| lost.add(state));
        }
    }

    /// The states from which the seekers have a chance, without any risk of the lost ones.
    fn hopeful(
        self,
        targets: &Subset,
        lost: &Subset,
        thwarts: &mut [u32],
        allowance: &mut Allowance,
    ) -> Result<Subset, Ending> {
        let (board, states, mut won) = (self.board, self.board.ways.state_count(), targets.clone());
        loop {
            allowance.pay(board.ways.work())?;
            board.spread(&mut won, |state, won| {
                let is_good = |pair| self.advances(pair, won.inside()) && self.is_safe(pair, lost);
                !lost.has(state) && self.can_have(state, thwarts, is_good)
            });
            let before = won.members.len();
            if !self.may_idle || before + lost.members.len() == states {
                return Ok(won);
            }
            let mut restless = lost.clone();
            board.spread(&mut restless, |state, restless| {
                let is_good = |pair| self.is_safe(pair, lost) && self.rests(pair, &won, restless);
                !won.has(state) && !self.can_have(state, thwarts, is_good)
            });
            (0..states).filter(|&state| !restless.has(state)).for_each(|state| won.add(state));
            if won.members.len() == before {
                return Ok(won);
            }
        }
    }
}
