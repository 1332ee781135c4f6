//! End components: the largest sets of states that a play can go round in for ever.

use super::board::{Among, Board, Steps, Test};
use crate::chain::Allowance;
use crate::ending::Ending;
use crate::model::{Edge, Graph};

/// The pairs that may be played, and the steps that count.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) board: Board<'a>,
    pub(super) in_play: &'a [bool],
    /// If nature has chosen, where each of its rows leads. A forced pair lists nothing here.
    pub(super) rows: Option<&'a Graph>,
    pub(super) steps: Steps,
}

impl<'a> Scope<'a> {
    #[inline]
    fn chosen(self, pair: usize) -> Option<&'a [u32]> {
        self.rows.map(|rows| rows.neighbours(pair)).filter(|row| !row.is_empty())
    }

    /// Whether a pair can keep a play among some states.
    #[inline]
    pub(super) fn stays(self, pair: usize, among: Among<impl Test>) -> bool {
        let is_allowed = |&next: &u32| self.board.allows(pair, next as usize, among, self.steps);
        self.in_play[pair]
            && self.chosen(pair).is_none_or(|row| row.iter().all(is_allowed))
            && self.board.keeps(pair, among, self.steps)
    }

    /// The listed ones that it may then step to.
    #[inline]
    pub(super) fn targets(
        self,
        pair: usize,
        among: Among<impl Test>,
    ) -> impl Iterator<Item = usize> {
        let row = self.chosen(pair).unwrap_or(self.board.ways.listed.neighbours(pair));
        row.iter()
            .map(|&next| next as usize)
            .filter(move |&next| self.board.allows(pair, next, among, self.steps))
    }

    /// Whether it may then step to any of them.
    #[inline]
    pub(super) fn roams(self, pair: usize, among: Among<impl Test>) -> bool {
        self.chosen(pair).is_none() && self.board.unlisted(pair, among, self.steps) > 0
    }
}

/// Disjoint classes of states.
#[derive(Clone, Debug)]
pub(super) struct Classes {
    pub(super) of_state: Vec<u32>,
    sizes: Vec<u32>,
}

impl Classes {
    /// The class of a state that has none.
    pub(super) const NONE: u32 = u32::MAX;

    pub(super) fn new(of_state: Vec<u32>, count: usize) -> Self {
        let mut sizes = vec![0; count];
        of_state
            .iter()
            .filter(|&&class| class != Self::NONE)
            .for_each(|&class| sizes[class as usize] += 1);
        Self { of_state, sizes }
    }

    /// Numbers each class by its first state.
    fn by_first_state(labels: impl Iterator<Item = u32>, states: usize) -> Self {
        let mut firsts = vec![Self::NONE; 2 * states];
        let number = |(state, label): (u32, u32)| match firsts.get_mut(label as usize) {
            Some(first) => {
                *first = state.min(*first);
                *first
            }
            None => Self::NONE,
        };
        Self::new((0..).zip(labels).take(states).map(number).collect(), 2 * states)
    }

    #[inline]
    pub(super) fn size_of(&self, state: usize) -> usize {
        self.sizes.get(self.of_state[state] as usize).map_or(0, |&size| size as usize)
    }

    /// The class of a state that has one.
    #[inline]
    pub(super) fn round(&self, state: usize) -> Among<impl Test> {
        let class = self.of_state[state];
        Among { has: move |other: usize| self.of_state[other] == class, count: self.size_of(state) }
    }

    fn move_to(&mut self, state: usize, class: u32) {
        self.sizes[std::mem::replace(&mut self.of_state[state], class) as usize] -= 1;
        self.sizes.get_mut(class as usize).into_iter().for_each(|size| *size += 1);
    }

    fn count(&self) -> usize {
        self.sizes.iter().filter(|&&size| size > 0).count()
    }
}

/// The end components among the states that have a pair in play, each numbered by its first state.
pub(super) fn end_components(
    scope: Scope<'_>,
    allowance: &mut Allowance,
) -> Result<Classes, Ending> {
    let (ways, states) = (scope.board.ways, scope.board.ways.state_count());
    let label =
        |state| if ways.pairs(state).any(|pair| scope.in_play[pair]) { 0 } else { Classes::NONE };
    let mut classes = Classes::by_first_state((0..states).map(label), states);
    loop {
        allowance.pay(ways.work())?;
        prune(scope, &mut classes);
        if (0..states).all(|state| classes.size_of(state) <= 1) {
            return Ok(Classes::by_first_state(classes.of_state.into_iter(), states));
        }
        let components = staying_graph(scope, &classes).components();
        let labels = components.iter().zip(&classes.of_state);
        let split = Classes::by_first_state(
            labels.map(|(&new, &old)| if old == Classes::NONE { old } else { new }),
            states,
        );
        if split.count() == classes.count() {
            return Ok(split);
        }
        classes = split;
    }
}

/// Parts from its class each state that has no way to the others, and takes out those that cannot stay put.
fn prune(scope: Scope<'_>, classes: &mut Classes) {
    let (ways, states) = (scope.board.ways, scope.board.ways.state_count());
    let mut is_waiting: Vec<bool> = (0..states).map(|state| classes.size_of(state) > 0).collect();
    let mut waiting: Vec<u32> =
        (0..states as u32).rev().filter(|&state| is_waiting[state as usize]).collect();
    let stays_put = |state: usize| {
        let own = Among { has: |other| other == state, count: 1 };
        ways.pairs(state).any(|pair| scope.stays(pair, own))
    };
    while let Some(state) = waiting.pop().map(|state| state as usize) {
        is_waiting[state] = false;
        let (class, among) = (classes.of_state[state], classes.round(state));
        let moves_on =
            |pair| scope.targets(pair, among).any(|next| next != state) || scope.roams(pair, among);
        if ways.pairs(state).any(|pair| scope.stays(pair, among) && moves_on(pair)) {
            continue;
        }
        classes
            .move_to(state, if stays_put(state) { (states + state) as u32 } else { Classes::NONE });
        for &source in ways.sources.neighbours(state) {
            if source as usize != state
                && classes.of_state[source as usize] == class
                && !std::mem::replace(&mut is_waiting[source as usize], true)
            {
                waiting.push(source);
            }
        }
    }
    // A state is not looked at again when one that it does not list leaves its class.
    for state in ways.roaming.iter().map(|&state| state as usize) {
        if classes.size_of(state) == 1 && !stays_put(state) {
            classes.move_to(state, Classes::NONE);
        }
    }
}

/// The steps that keep to their classes. Those that may lead anywhere in one go through a node of its own.
fn staying_graph(scope: Scope<'_>, classes: &Classes) -> Graph {
    let (ways, states) = (scope.board.ways, scope.board.ways.state_count());
    let has_hubs = !ways.roaming.is_empty();
    let mut edges = Vec::new();
    for state in (0..states).filter(|&state| classes.size_of(state) > 1) {
        let (among, hub) = (classes.round(state), states + classes.of_state[state] as usize);
        for pair in ways.pairs(state).filter(|&pair| scope.stays(pair, among)) {
            let targets = scope.targets(pair, among).chain(scope.roams(pair, among).then_some(hub));
            edges.extend(targets.filter(|&next| next != state).map(|next| Edge::new(state, next)));
        }
        edges.extend(has_hubs.then(|| Edge::new(hub, state)));
    }
    Graph::from_edges(if has_hubs { 2 * states } else { states }, edges.iter().copied())
}
