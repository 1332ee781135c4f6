//! What pairs can do about sets of states. No number enters here but through the [`Oracle`].

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::ways::{Freedom, Ways};
use crate::sets::Allowed;

/// Says whether nature can keep a pair's row to some states.
pub(super) trait Oracle {
    fn keeps(&self, ways: &Ways, pair: usize, allowed: Allowed<'_>) -> bool;
}

/// The steps that count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Steps {
    Any,
    /// Those that pay nothing.
    Free,
}

impl Steps {
    #[inline]
    pub(super) fn admit(self, sign: Ordering) -> bool {
        self == Self::Any || sign.is_eq()
    }
}

/// Some states: a test, and how many pass it.
#[derive(Clone, Copy)]
pub(super) struct Among<F> {
    pub(super) has: F,
    pub(super) count: usize,
}

pub(super) trait Test: Fn(usize) -> bool + Copy {}
impl<F: Fn(usize) -> bool + Copy> Test for F {}

/// A set of states that only grows.
#[derive(Clone, Debug)]
pub(super) struct Subset {
    /// Each state's place among the members.
    ranks: Vec<u32>,
    pub(super) members: Vec<u32>,
}

impl Subset {
    const OUTSIDE: u32 = u32::MAX;

    pub(super) fn of(states: usize, members: impl IntoIterator<Item = usize>) -> Self {
        let mut subset = Self { ranks: vec![Self::OUTSIDE; states], members: Vec::new() };
        members.into_iter().for_each(|state| subset.add(state));
        subset
    }

    #[inline]
    pub(super) fn add(&mut self, state: usize) {
        if !self.has(state) {
            self.ranks[state] = self.members.len() as u32;
            self.members.push(state as u32);
        }
    }

    #[inline]
    pub(super) fn has(&self, state: usize) -> bool {
        self.ranks[state] != Self::OUTSIDE
    }

    /// How many states joined before one. That is all of them if it has not.
    #[inline]
    pub(super) fn rank(&self, state: usize) -> usize {
        self.members.len().min(self.ranks[state] as usize)
    }

    #[inline]
    pub(super) fn inside(&self) -> Among<impl Test> {
        Among { has: |state| self.has(state), count: self.members.len() }
    }

    #[inline]
    pub(super) fn outside(&self) -> Among<impl Test> {
        Among { has: |state| !self.has(state), count: self.ranks.len() - self.members.len() }
    }

    /// The members that joined before a state.
    pub(super) fn before(&self, state: usize) -> Among<impl Test> {
        let count = self.rank(state);
        Among { has: move |other: usize| (self.ranks[other] as usize) < count, count }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Board<'a> {
    pub(super) ways: &'a Ways,
    pub(super) oracle: &'a dyn Oracle,
}

impl Board<'_> {
    /// How many of some states a pair may step to without listing them.
    #[inline]
    pub(super) fn unlisted(self, pair: usize, among: Among<impl Test>, steps: Steps) -> usize {
        match self.ways.freedom(pair) {
            Freedom::Anywhere(sign) if steps.admit(sign) => {
                among.count - self.ways.steps(pair).filter(|(next, _)| (among.has)(*next)).count()
            }
            _ => 0,
        }
    }

    /// How many of them it may step to in all.
    #[inline]
    pub(super) fn count(self, pair: usize, among: Among<impl Test>, steps: Steps) -> usize {
        let listed =
            self.ways.steps(pair).filter(|&(next, sign)| steps.admit(sign) && (among.has)(next));
        listed.count() + self.unlisted(pair, among, steps)
    }

    #[inline]
    pub(super) fn touches(self, pair: usize, among: Among<impl Test>) -> bool {
        self.count(pair, among, Steps::Any) > 0
    }

    /// Whether a step to one of them may pay something.
    #[inline]
    pub(super) fn earns(self, pair: usize, among: Among<impl Test>) -> bool {
        self.count(pair, among, Steps::Any) > self.count(pair, among, Steps::Free)
    }

    #[inline]
    pub(super) fn allows(
        self,
        pair: usize,
        next: usize,
        among: Among<impl Test>,
        steps: Steps,
    ) -> bool {
        (among.has)(next)
            && self.ways.sign_of_step(pair, next).is_some_and(|sign| steps.admit(sign))
    }

    /// Whether some row of a pair makes only such steps, to those states.
    #[inline]
    pub(super) fn keeps(self, pair: usize, among: Among<impl Test>, steps: Steps) -> bool {
        let (count, freedom) = (self.count(pair, among, steps), self.ways.freedom(pair));
        let all = match freedom {
            Freedom::Anywhere(_) => self.ways.state_count(),
            _ => self.ways.listed.neighbours(pair).len(),
        };
        let has = |next| self.allows(pair, next, among, steps);
        count == all
            || (count > 0
                && freedom != Freedom::Forced
                && self.oracle.keeps(self.ways, pair, Allowed { has: &has, count }))
    }

    /// Adds states to a set for as long as any `joins` it, those nearest to it first. A state that
    /// would join a set must join every larger one.
    pub(super) fn spread(self, set: &mut Subset, mut joins: impl FnMut(usize, &Subset) -> bool) {
        let (ways, states) = (self.ways, self.ways.state_count());
        let mut queue = Queue { states: VecDeque::new(), is_waiting: vec![false; states] };
        for &member in &set.members {
            queue.extend(ways.sources.neighbours(member as usize).iter().copied(), set);
        }
        let mut has_tried_all = false;
        loop {
            let before = set.members.len();
            while let Some(state) = queue.pop() {
                if joins(state, set) {
                    set.add(state);
                    queue.extend(ways.sources.neighbours(state).iter().copied(), set);
                }
            }
            if !std::mem::replace(&mut has_tried_all, true) {
                queue.extend(0..states as u32, set);
            } else if set.members.len() > before {
                queue.extend(ways.roaming.iter().copied(), set);
            } else {
                return;
            }
        }
    }
}

/// States that wait to be looked at, each once at most.
struct Queue {
    states: VecDeque<u32>,
    is_waiting: Vec<bool>,
}

impl Queue {
    #[inline]
    fn extend(&mut self, states: impl Iterator<Item = u32>, but: &Subset) {
        for state in states.filter(|&state| !but.has(state as usize)) {
            if !std::mem::replace(&mut self.is_waiting[state as usize], true) {
                self.states.push_back(state);
            }
        }
    }

    #[inline]
    fn pop(&mut self) -> Option<usize> {
        let state = self.states.pop_front()? as usize;
        self.is_waiting[state] = false;
        Some(state)
    }
}
