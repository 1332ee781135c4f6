//! Howard's improvement step, for two players and any number of recurrent classes.
//!
//! A state switches only if that beats what rounding can do to its own numbers, so a huge bias in one
//! corner hides nothing elsewhere. These tolerances only steer the search.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::game::{Game, Move};
use super::layers::Layers;
use super::replies::{Aim, Objectives, Replier, Reply, drift};
use crate::chain::{Rows, Values};
use crate::error::Refusal;
use crate::kernel::Direction;
use crate::limits;
use crate::model::layout::Choice;
use crate::scalar::{Arithmetic, Magnitude, Scalar};

/// A switch must gain this many roundoffs of the numbers in its row.
const ROOM: f64 = 16.0;

/// A choice and a reply for each state.
#[derive(Clone, Debug)]
pub(super) struct Policy<T> {
    pub(super) choices: Vec<Choice>,
    /// Less the model's greatest.
    pub(super) rewards: Vec<T>,
    pub(super) rows: Rows<T>,
}

impl<T: Scalar> Policy<T> {
    fn with_capacity(states: usize, entries: usize) -> Self {
        let (choices, rewards) = (Vec::with_capacity(states), Vec::with_capacity(states));
        Self { choices, rewards, rows: Rows::with_capacity(states, entries) }
    }

    fn push(&mut self, choice: Choice, reply: &mut Reply<T>) {
        self.choices.push(choice);
        self.rewards.push(reply.reward.clone());
        self.rows.push(&mut reply.row);
    }

    /// The same for policies that are the same to the digits of an `f64`.
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.choices.iter().map(|choice| choice.action).collect::<Vec<_>>().hash(&mut hasher);
        self.rows
            .masses
            .iter()
            .map(|mass| mass.to_f64().to_bits())
            .collect::<Vec<_>>()
            .hash(&mut hasher);
        self.rows.graph.hash(&mut hasher);
        hasher.finish()
    }
}

/// A policy with its gain, less the model's greatest reward, and its bias.
#[derive(Clone, Debug)]
pub(super) struct Evaluated<T> {
    pub(super) policy: Policy<T>,
    /// Gains that only rounding parts are made equal.
    pub(super) values: Values<T>,
}

/// The moves that the agent may switch to.
#[derive(Clone, Copy)]
pub(super) enum Offers<'a> {
    None,
    /// One for each state.
    These(&'a [Choice]),
    All,
}

/// What moves are judged by.
pub(super) struct Judge<'a, T: Scalar> {
    pub(super) game: Game<'a, T>,
    pub(super) bias: &'a [T],
    pub(super) layers: Option<&'a Layers<T>>,
    /// The least difference between gains that is not rounding.
    pub(super) gain_noise: Magnitude,
}

struct Score<T> {
    /// The expected change of gain, given that it changes, so that a rare step shows through rounding.
    climb: Option<T>,
    /// How far off that may be, beyond the noise of the gains.
    doubt: Magnitude,
    worth: T,
    /// The size of the terms in that.
    size: Magnitude,
}

impl<T: Scalar> Judge<'_, T> {
    /// The policy of these choices, with nature's best replies.
    pub(super) fn answer(&self, choices: &[Choice]) -> Result<Policy<T>, Refusal> {
        let model = self.game.model;
        let objectives = Objectives::new(self.game.operator, self.bias, self.layers);
        let (mut nature, mut reply) =
            (Replier::new(self.game, &objectives), Reply::new(model.zero()));
        // Bounds with a small radius, or a user's set, may give mass to very many unlisted states.
        let may_spread = model.has_bounds() || self.game.operator.set.built_in().is_none();
        let is_counted = may_spread && choices.len().saturating_pow(2) > limits::ENTRIES;
        let mut entries = 0;
        for (state, &choice) in choices.iter().enumerate() {
            entries += match is_counted {
                true => nature
                    .reply(Move { state, choice }, Aim::Both, &mut reply)
                    .map(|()| reply.row.len())?,
                false => model.layout.listed(choice.slot as usize),
            };
            check_entries(entries)?;
        }
        let mut policy = Policy::with_capacity(choices.len(), entries);
        for (state, &choice) in choices.iter().enumerate() {
            nature.reply(Move { state, choice }, Aim::Both, &mut reply)?;
            policy.push(choice, &mut reply);
        }
        Ok(policy)
    }

    /// Lets nature switch each reply, and then the agent each move. `None` if neither does.
    pub(super) fn improve(
        &self,
        held: &Policy<T>,
        offers: Offers<'_>,
    ) -> Result<Option<Policy<T>>, Refusal> {
        let (game, zero) = (self.game, self.game.model.zero());
        let objectives = Objectives::new(game.operator, self.bias, self.layers);
        let mut nature = Replier::new(game, &objectives);
        let (mut best, mut offer) = (Reply::new(zero), Reply::new(zero));
        let mut policy = Policy::with_capacity(held.choices.len(), held.rows.masses.len());
        let mut has_changed = false;
        for (state, &choice) in held.choices.iter().enumerate() {
            let is_offered = |other: &Move| match offers {
                Offers::None => false,
                Offers::These(these) => other.choice.slot == these[state].slot,
                Offers::All => true,
            };
            let others = game
                .moves(state)
                .filter(|other| other.choice.slot != choice.slot && is_offered(other));
            let own = Some(Move { state, choice }).filter(|&own| !game.is_forced(own));

            let (mut leader, mut switched) = (None, None);
            for this in own.into_iter().chain(others) {
                nature.reply(this, Aim::Both, &mut offer)?;
                let leader = leader.get_or_insert_with(|| self.score_of_held(held, state));
                let score = self.score(state, &offer.reward, offer.entries());
                let is_nature_against = this.choice.slot == choice.slot
                    && game.operator.direction == Direction::Pessimistic;
                if self.compare(&score, leader)
                    == if is_nature_against { Ordering::Less } else { Ordering::Greater }
                {
                    (*leader, switched) =
                        (Score { doubt: leader.doubt, ..score }, Some(this.choice));
                    std::mem::swap(&mut best, &mut offer);
                }
            }
            if let Some(choice) = switched {
                policy.push(choice, &mut best);
                check_entries(policy.rows.masses.len())?;
                has_changed = true;
            } else {
                policy.choices.push(choice);
                policy.rewards.push(held.rewards[state].clone());
                policy.rows.push_from(&held.rows);
            }
        }
        Ok(has_changed.then_some(policy))
    }

    /// The gains are those of the held policy, so whatever it seems to climb by is rounding.
    fn score_of_held(&self, held: &Policy<T>, state: usize) -> Score<T> {
        let score = self.score(state, &held.rewards[state], held.rows.row(state));
        Score {
            climb: None,
            doubt: score.climb.as_ref().map_or(Magnitude::ZERO, Magnitude::of),
            ..score
        }
    }

    #[inline]
    fn score<'r>(
        &self,
        state: usize,
        reward: &T,
        row: impl Iterator<Item = (usize, &'r T)> + Clone,
    ) -> Score<T> {
        let mut worth = drift(row.clone(), self.bias, state);
        self.game.operator.gamma().inspect(|&gamma| worth *= gamma);
        let climb = self.layers.and_then(|Layers { gains, .. }| {
            let leaving = row.clone().filter(|(next, _)| gains[*next] != gains[state]);
            let mass = leaving.clone().map(|(_, mass)| mass.clone()).reduce(|a, b| a + b)?;
            Some(drift(leaving, gains, state) / mass)
        });
        Score {
            climb,
            doubt: Magnitude::ZERO,
            worth: worth + reward,
            size: self.size(state, reward, row),
        }
    }

    #[inline]
    fn size<'r>(
        &self,
        state: usize,
        reward: &T,
        row: impl Iterator<Item = (usize, &'r T)>,
    ) -> Magnitude {
        let (format, moving) = (self.game.model.format(), row.filter(|(next, _)| *next != state));
        if format.fits_f64() {
            let size = |number: &T| number.to_f64().abs();
            let terms = moving.map(|(next, mass)| {
                size(mass) * (size(&self.bias[next]) + size(&self.bias[state]))
            });
            Magnitude::new(size(reward) + terms.sum::<f64>())
        } else if format.bits().is_some() {
            let size = Magnitude::of;
            let terms = moving.map(|(next, mass)| {
                size(mass) * (size(&self.bias[next]) + size(&self.bias[state]))
            });
            terms.fold(size(reward), |sum, term| sum + term)
        } else {
            Magnitude::ZERO
        }
    }

    /// Compares by climb and then by worth, each of which counts as equal within its noise.
    #[inline]
    fn compare(&self, a: &Score<T>, b: &Score<T>) -> Ordering {
        let zero = self.game.model.zero();
        let beyond = |a: &T, b: &T, noise: Magnitude| {
            let order = a.partial_cmp(b).unwrap_or(Ordering::Equal);
            if noise.is_zero() || Magnitude::of(&a.minus(b)) > noise {
                order
            } else {
                Ordering::Equal
            }
        };
        let [climb, other_climb] = [a, b].map(|score| score.climb.as_ref().unwrap_or(zero));
        beyond(climb, other_climb, self.gain_noise + a.doubt + b.doubt).then_with(|| {
            beyond(
                &a.worth,
                &b.worth,
                self.game.model.format().roundoff() * a.size.max(b.size) * ROOM,
            )
        })
    }
}

#[inline]
fn check_entries(entries: usize) -> Result<(), Refusal> {
    let refusal = Refusal {
        method: "policy iteration",
        what: "rows with more entries in all than `limits::ENTRIES`",
    };
    if entries > limits::ENTRIES { Err(refusal) } else { Ok(()) }
}
