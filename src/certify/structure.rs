//! Proving from the model alone that states have equal values at every sweep.

use crate::model::layout::Choice;
use crate::model::{ModelView, Pair, budget};
use crate::scalar::Rational;
use crate::sets::merge_masses;

/// Rounds of refinement before a proof is given up. On a chain each round may split off one state.
const ROUNDS: usize = 64;

/// The pairs that are worth exactly their reward plus the top value, at every sweep.
#[derive(Clone, Debug)]
pub(super) struct Structure {
    /// By slot.
    saturated: Vec<bool>,
    /// For each state, a saturated pair whose reward no other pair of the state exceeds.
    ceiling: Vec<Option<Choice>>,
}

/// What a pair's value depends on, given classes of states with equal values. A saturated pair
/// has only its reward.
type Offer<'a> = (&'a Rational, Option<(&'a Rational, Vec<(u32, Rational)>)>);

/// The mass that a row gives to each class.
pub(super) fn lump<'a>(
    row: impl Iterator<Item = (usize, &'a Rational)>,
    class: &[u32],
) -> Vec<(u32, Rational)> {
    let mut lumps: Vec<_> = row.map(|(next, mass)| (class[next], mass.clone())).collect();
    merge_masses(&mut lumps);
    lumps
}

/// Whether a pair's budget can move all the mass that lies outside some states.
fn can_gather(pair: &Pair<'_, Rational>, inside: &[bool]) -> bool {
    let mut left = budget(pair.radius);
    pair.transitions().filter(|(next, _)| !inside[*next]).all(|(_, p)| {
        left -= p;
        left >= *pair.zero
    })
}

impl Structure {
    pub(super) fn new(model: &ModelView<'_, Rational>) -> Self {
        // A state is always at the top if it can earn the greatest reward and stay among such states.
        let states = model.state_count();
        let mut summit = vec![true; states];
        let settled = (0..ROUNDS).any(|_| {
            let stays = |state| {
                model.pairs(state).any(|pair| {
                    *pair.reward == model.summary().greatest_reward && can_gather(&pair, &summit)
                })
            };
            let next: Vec<bool> = (0..states).map(|state| summit[state] && stays(state)).collect();
            std::mem::replace(&mut summit, next) == summit
        });
        if !settled {
            summit.fill(false);
        }

        let mut saturated = vec![false; model.layout.reward.len()];
        let ceiling = (0..states).map(|state| {
            let choices = model.layout.choices(state);
            for &choice in choices {
                saturated[choice.slot as usize] = can_gather(&model.chosen(state, choice), &summit);
            }
            let key = |choice: &&Choice| {
                (&model.layout.reward[choice.slot as usize], saturated[choice.slot as usize])
            };
            choices.iter().max_by_key(key).filter(|best| saturated[best.slot as usize]).copied()
        });
        Self { ceiling: ceiling.collect(), saturated }
    }

    pub(super) fn is_saturated(&self, choice: Choice) -> bool {
        self.saturated[choice.slot as usize]
    }

    /// The reward that alone decides a state's value, if one does.
    fn ceiling<'a>(&self, model: &'a ModelView<'a, Rational>, state: u32) -> Option<&'a Rational> {
        self.ceiling[state as usize].map(|choice| &model.layout.reward[choice.slot as usize])
    }

    /// The distinct offers of a state, less those that a saturated pair always matches.
    fn offers<'a>(
        &self,
        model: &'a ModelView<'a, Rational>,
        state: usize,
        class: &[u32],
    ) -> Vec<Offer<'a>> {
        let pairs = || {
            model
                .layout
                .choices(state)
                .iter()
                .map(|&choice| (self.is_saturated(choice), model.chosen(state, choice)))
        };
        let floor = pairs().filter(|pair| pair.0).map(|pair| pair.1.reward).max();
        let open = pairs().filter(|(_, pair)| Some(pair.reward) > floor);
        let open = open
            .map(|(_, pair)| (pair.reward, Some((pair.radius, lump(pair.transitions(), class)))));
        let mut offers: Vec<Offer<'a>> = open.chain(floor.map(|reward| (reward, None))).collect();
        offers.sort_unstable();
        offers.dedup();
        offers
    }

    /// Splits groups of states until the members of each make the same offers, from which they
    /// have equal values at every sweep, by induction. `class` names a member of each state's
    /// group, before and after.
    pub(super) fn refine<'g>(
        &self,
        model: &ModelView<'_, Rational>,
        groups: impl Iterator<Item = &'g [u32]>,
        class: &mut [u32],
    ) {
        let mut open = Vec::new();
        for group in groups {
            // States with a ceiling need no look at their rows, and so only one round.
            let first = self.ceiling(model, group[0]);
            if first.is_none() || !group.iter().all(|&state| self.ceiling(model, state) == first) {
                open.push(group.to_vec());
            }
        }
        for _ in 0..ROUNDS {
            let mut next = Vec::new();
            for group in &open {
                let mut members: Vec<_> = group
                    .iter()
                    .map(|&state| (self.offers(model, state as usize, class), state))
                    .collect();
                members.sort_by(|a, b| a.0.cmp(&b.0));
                next.extend(
                    members
                        .chunk_by(|a, b| a.0 == b.0)
                        .map(|alike| alike.iter().map(|member| member.1).collect::<Vec<_>>()),
                );
            }
            if next.len() == open.len() {
                return;
            }
            for group in &next {
                group.iter().for_each(|&state| class[state as usize] = group[group.len() - 1]);
            }
            next.retain(|group| group.len() > 1);
            open = next;
        }
        open.iter().flatten().for_each(|&state| class[state as usize] = state);
    }
}
