//! The problem of one side, with its present choices and totals.

use super::arena::Arena;
use super::board::{Steps, Subset};
use super::budget::Budget;
use super::choices::{Choices, Ended};
use super::components::end_components;
use super::menu::{Menu, Side};
use super::nodes::Nodes;
use crate::chain::ChainSolver;
use crate::ending::Ending;
use crate::model::Graph;
use crate::scalar::{Arithmetic, Scalar};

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
}
