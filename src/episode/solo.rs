//! Policy iteration for one side. From choices that end, it only ever comes to others that do.

use std::ops::ControlFlow;

use super::arena::Arena;
use super::board::{Steps, Subset};
use super::choices::{Choices, ENTRY_WORK, Ended, Offer, ROOM};
use super::components::end_components;
use super::menu::{Menu, Side};
use super::nodes::Nodes;
use crate::chain::{Allowance, ChainSolver};
use crate::ending::Ending;
use crate::kernel::Direction;
use crate::limits;
use crate::model::Graph;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// Passes look ahead for this share of an evaluation's work, and this often at least.
const LOOKAHEAD_SHARE: u64 = 2;
const LEAST_PASSES: u64 = 2;

/// A search has done what rounding allows when this many rounds have not raised its totals.
const IDLE_ROUNDS: u32 = 3;

/// What a search has used and may use.
pub(crate) struct Budget<'a> {
    pub(super) chains: ChainSolver,
    pub(crate) policies: u64,
    most_policies: u64,
    /// Is told the policies so far.
    watcher: Option<&'a mut dyn FnMut(u64) -> ControlFlow<()>>,
}

impl<'a> Budget<'a> {
    /// A cap on the policies replaces the limit on work.
    pub(crate) fn new(
        max_bits: u64,
        most_policies: Option<u64>,
        watcher: Option<&'a mut dyn FnMut(u64) -> ControlFlow<()>>,
    ) -> Self {
        let allowance =
            Allowance { max_bits, work: most_policies.map_or(limits::WORK, |_| u64::MAX) };
        Self {
            chains: ChainSolver::new(allowance),
            policies: 0,
            most_policies: most_policies.unwrap_or(limits::DEFAULT_POLICIES),
            watcher,
        }
    }
}

/// Counts the rounds in which rounding is all that has moved some totals.
#[derive(Default)]
pub(super) struct Patience(u32);

impl Patience {
    /// Whether to go on after totals that should have risen, or with `Pessimistic` fallen.
    pub(super) fn lasts<T: Scalar>(&mut self, old: &[T], new: &[T], aim: Direction) -> bool {
        let rise = aim.orient(
            old.iter().zip(new).fold(old[0].zero_like(), |sum, (old, new)| sum + new.minus(old)),
        );
        self.0 += u32::from(rise <= rise.zero_like() || Magnitude::of(&rise) <= noise(new));
        self.0 < IDLE_ROUNDS
    }
}

/// What a linear solve may leave in the equation of any of some totals.
pub(super) fn noise<T: Scalar>(totals: &[T]) -> Magnitude {
    match T::format(totals[0].precision()).roundoff() {
        exact if exact.is_zero() => exact,
        roundoff => Magnitude::largest(totals) * roundoff * (2.0 * ROOM),
    }
}

pub(super) struct Solo<'a, T: Scalar> {
    pub(super) arena: &'a Arena<'a, T>,
    pub(super) side: Side<T>,
    pub(super) nodes: Nodes,
    pub(super) menu: Menu<T>,
    pub(super) choices: Choices,
    /// By node, and negated if that is the side's aim.
    pub(super) totals: Vec<T>,
}

impl<'a, T: Scalar> Solo<'a, T> {
    /// Starts from a guess at the totals of the states, which a free nature's rows are for.
    pub(super) fn new(
        arena: &'a Arena<'a, T>,
        side: Side<T>,
        guess: &[T],
        budget: &mut Budget<'_>,
    ) -> Result<Self, Ending> {
        let components = end_components(side.scope(arena), &mut budget.chains.allowance)?;
        Ok(Self::on(arena, side, Nodes::new(&arena.region.fates, &components), guess))
    }

    /// The same with the nodes given.
    pub(super) fn on(arena: &'a Arena<'a, T>, side: Side<T>, nodes: Nodes, guess: &[T]) -> Self {
        let of_node = |node: usize| {
            let of_members = nodes
                .members(node)
                .iter()
                .map(|&state| side.aim.orient(guess[state as usize].clone()));
            let fixed = || {
                if node == nodes.goal() {
                    side.aim.orient(arena.payoff.clone())
                } else {
                    arena.model.zero().clone()
                }
            };
            of_members.reduce(|a, b| a.greater(&b).clone()).unwrap_or_else(fixed)
        };
        let (totals, menu) =
            ((0..nodes.count()).map(of_node).collect(), Menu::new(arena, &side, &nodes, guess));
        Self { arena, choices: Choices::none(nodes.count()), side, nodes, menu, totals }
    }

    /// Some numbers of the nodes as totals of the states.
    pub(super) fn by_state(&self, of_node: impl Fn(usize) -> T) -> Vec<T> {
        let zero = self.arena.model.zero();
        let total = |state| {
            self.nodes
                .of(state)
                .map_or_else(|| zero.clone(), |node| self.side.aim.orient(of_node(node)) + zero)
        };
        let mut totals: Vec<T> = (0..self.nodes.sink()).map(total).collect();
        self.arena.deter(&mut totals);
        totals
    }

    pub(super) fn state_totals(&self) -> Vec<T> {
        self.by_state(|node| self.totals[node].clone())
    }

    /// Lets a free nature choose its rows for some totals of the states.
    pub(super) fn reply(&mut self, totals: &[T]) -> Result<(), Ending> {
        self.side.rows = self.arena.best_rows(&self.side.in_play, totals)?;
        self.menu = Menu::new(self.arena, &self.side, &self.nodes, totals);
        Ok(())
    }

    /// Changes choices, and if need be a free nature's rows, until every node gets to the sink.
    pub(super) fn make_ending(&mut self) -> Result<Ended, Ending> {
        match self.choices.make_ending(&self.menu) {
            Ok(ended) => Ok(ended),
            Err(ends) if self.side.is_nature_free => {
                self.steer(&ends)?;
                self.choices.make_ending(&self.menu).or(Err(Ending::Rounding))
            }
            Err(_) => Err(Ending::Rounding),
        }
    }

    /// Gives each state whose node does not end a row that heads for one that does.
    fn steer(&mut self, ends: &[bool]) -> Result<(), Ending> {
        let (arena, board, side) = (self.arena, self.arena.board(), &self.side);
        let (states, infinite) = (self.nodes.sink(), &arena.region.infinite);
        let mut ending = Subset::of(
            states,
            (0..states).filter(|&state| self.nodes.of(state).is_some_and(|node| ends[node])),
        );
        let given = ending.members.len();
        board.spread(&mut ending, |state, ending| {
            arena
                .ways
                .pairs(state)
                .any(|pair| side.in_play[pair] && board.touches(pair, ending.inside()))
        });
        self.side.rows = arena.rows(&side.in_play, |pair, row| {
            let (state, before) = (arena.ways.owner(pair), ending.before(arena.ways.owner(pair)));
            let candidates =
                arena.ways.listed.neighbours(pair).iter().chain(ending.members.first());
            let target = candidates
                .map(|&next| next as usize)
                .find(|&next| board.allows(pair, next, before, Steps::Any));
            match target.filter(|_| ending.rank(state) >= given) {
                Some(_) => {
                    *row = arena.towards(
                        pair,
                        infinite.outside(),
                        Steps::Any,
                        target,
                        &ending.members,
                    )?
                }
                None => row.extend(side.rows.row(pair).map(|(next, mass)| (next, mass.clone()))),
            }
            Ok(())
        })?;
        self.menu = Menu::new(arena, &self.side, &self.nodes, &self.state_totals());
        Ok(())
    }

    /// Tells the solver of chains what they may be.
    pub(super) fn announce(&self, chains: &mut ChainSolver) {
        /// With more entries than this for each node, their graph is too wide to be worth building.
        const MOST_ENTRIES: usize = 256;
        let (menu, count) = (&self.menu, self.nodes.count());
        let list = |node, listed: &mut Vec<u32>| {
            menu.exits(node).for_each(|exit| listed.extend(menu.rows.graph.neighbours(exit)))
        };
        let is_wanted = !chains.has_begun() && menu.rows.masses.len() <= MOST_ENTRIES * count;
        chains.expect(is_wanted.then(|| Graph::from_lists(count, list)), self.nodes.sink());
    }

    /// Improves the choices until none is better. They end even if it is cut short.
    pub(super) fn solve(&mut self, budget: &mut Budget<'_>) -> Result<(), Ending> {
        self.announce(&mut budget.chains);
        let offer = Offer { menu: &self.menu, rewards: &self.menu.rewards };
        self.choices.improve(&offer, &self.totals, Magnitude::ZERO);
        let mut patience = Patience::default();
        for round in 0.. {
            let ended = self.make_ending()?;
            (budget.policies < budget.most_policies).then_some(()).ok_or(Ending::Capped)?;
            let (offer, work) = (
                Offer { menu: &self.menu, rewards: &self.menu.rewards },
                budget.chains.allowance.work,
            );
            let totals = self.choices.evaluate(&offer, ended, &self.totals, &mut budget.chains)?;
            let (earlier, work) =
                (std::mem::replace(&mut self.totals, totals), work - budget.chains.allowance.work);
            budget.policies += 1;
            if budget.watcher.as_mut().is_some_and(|watcher| watcher(budget.policies).is_break()) {
                return Err(Ending::Stopped);
            }
            let goes_on =
                round == 0 || patience.lasts(&earlier, &self.totals, Direction::Optimistic);
            if !goes_on || !self.improve(work)? {
                break;
            }
        }
        // Rows that are no better may yet be others.
        if self.side.is_nature_free { self.make_ending().map(drop) } else { Ok(()) }
    }

    /// Whether there are better choices or rows, after an evaluation that took so much work.
    fn improve(&mut self, work: u64) -> Result<bool, Ending> {
        let mut has_news = false;
        if self.side.is_nature_free {
            self.reply(&self.state_totals())?;
            has_news = self.are_rows_better();
        }
        let offer = Offer { menu: &self.menu, rewards: &self.menu.rewards };
        has_news |= self.choices.improve(&offer, &self.totals, Magnitude::ZERO);
        if has_news {
            self.look_ahead(None, Magnitude::ZERO, work);
        }
        Ok(has_news)
    }

    /// Looks ahead from the totals, or from those of some other rewards, if the scalar is quick.
    pub(super) fn look_ahead(&mut self, other: Option<[&[T]; 2]>, least: Magnitude, work: u64) {
        let [rewards, totals] = other.unwrap_or([&self.menu.rewards, &self.totals]);
        if self.arena.model.format().fits_f64() {
            let passes = work / LOOKAHEAD_SHARE / (ENTRY_WORK * self.menu.rows.masses.len() as u64);
            self.choices.look_ahead(
                &Offer { menu: &self.menu, rewards },
                totals,
                least,
                passes.max(LEAST_PASSES),
            );
        }
    }

    /// Whether some chosen exit has come to be worth more than its node's total.
    fn are_rows_better(&self) -> bool {
        let (offer, noise) =
            (Offer { menu: &self.menu, rewards: &self.menu.rewards }, noise(&self.totals));
        let mut term = self.arena.model.zero().clone();
        self.totals.iter().enumerate().any(|(node, total)| {
            let worth = offer.worth(self.choices.of(node), &self.totals, &mut term);
            worth > *total && Magnitude::of(&worth.minus(total)) > noise
        })
    }
}
