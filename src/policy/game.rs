//! The moves of the agent and the replies of nature, one at a time.

use crate::error::Refusal;
use crate::model::layout::Choice;
use crate::model::{ModelView, Pair};
use crate::scalar::{Arithmetic, Format, Magnitude, Rational, Scalar};
use crate::sets::{Chooser, Ranking, STRAY_ROW, Workspace, merge_masses};
use crate::sweep::Operator;

/// Two corners of a set may differ in expected gain by less than any two states do. Proportional steps
/// are this many bits longer, so as to tell those apart too.
const CORNER_BITS: i64 = 256;

/// One row leads another in expected gain only by more than this many roundoffs.
const LEAD_ROUNDINGS: f64 = 16.0;

/// A model, and the operator that it is solved under.
pub(super) struct Game<'a, T: Scalar> {
    pub(super) model: &'a ModelView<'a, T>,
    pub(super) operator: &'a Operator<T>,
}

impl<T: Scalar> Clone for Game<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Scalar> Copy for Game<'_, T> {}

/// What the agent does in a state: an action, or the mixture of all of them if there is one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub(super) state: usize,
    pub(super) choice: Choice,
}

/// One pair of a move, with its probability if that is not 1.
pub(super) struct Part<'a, T> {
    pub(super) pair: Pair<'a, T>,
    pub(super) probability: Option<&'a T>,
}

impl<'a, T: Scalar> Game<'a, T> {
    pub(super) fn moves(self, state: usize) -> impl Iterator<Item = Move> + use<'a, T> {
        let most = if self.operator.mixture.is_some() { 1 } else { usize::MAX };
        self.model
            .layout
            .choices(state)
            .iter()
            .take(most)
            .map(move |&choice| Move { state, choice })
    }

    /// The spacing with which nature's best replies are found. Even steps do if the order alone decides.
    pub(super) fn spacing(self) -> Spacing {
        let is_even =
            self.operator.set.properties.follows_order || self.model.format() != Format::Exact;
        if is_even { Spacing::Even } else { Spacing::Proportional }
    }

    /// Whether the agent has a choice anywhere.
    pub(super) fn has_choices(self) -> bool {
        self.operator.mixture.is_none() && self.model.pair_count() > self.model.state_count()
    }

    #[inline]
    pub(super) fn parts(
        self,
        Move { state, choice }: Move,
    ) -> impl Iterator<Item = Part<'a, T>> + use<'a, T> {
        let shares = self.operator.mixture.as_ref().map(|mixture| mixture.of_state(state));
        (0..shares.map_or(1, <[_]>::len)).filter_map(move |at| {
            let share = shares.map(|shares| &shares[at]);
            let choice =
                share.map_or(Some(choice), |share| self.model.choice(state, share.action))?;
            Some(Part {
                pair: self.model.chosen(state, choice),
                probability: share.map(|share| &share.probability),
            })
        })
    }

    /// Whether nature has only one reply to a move.
    #[inline]
    pub(super) fn is_forced(self, this: Move) -> bool {
        self.parts(this)
            .all(|part| self.operator.set.is_single_row(&part.pair, self.model.state_count()))
    }

    /// The states to which some reply gives mass; `None` if that may be any.
    pub(super) fn reach(self, this: Move) -> Option<Vec<usize>> {
        self.parts(this).try_fold(Vec::new(), |mut all, part| {
            all.extend(self.operator.set.reach(&part.pair)?);
            Some(all)
        })
    }
}

/// Gains that differ, with a number for each state that orders them by gain first and then by bias.
pub(super) struct Layers<T> {
    pub(super) gains: Vec<T>,
    /// What is added to the bias for that: 0 at the greatest gain, and for each lesser one further
    /// down than any bias or reward can make up for.
    pub(super) steps: Vec<T>,
    spacing: Spacing,
}

/// How the steps are spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spacing {
    /// All alike, which keeps them short enough for a float.
    Even,
    /// In proportion to the gains, for exact arithmetic.
    Proportional,
}

impl<T: Scalar> Layers<T> {
    /// `spread` is the widest range of one pair's rewards.
    pub(super) fn new(gains: Vec<T>, bias: &[T], spread: Option<&T>, spacing: Spacing) -> Self {
        let (zero, ranking) = (bias[0].zero_like(), Ranking::new(&gains, &[]));
        let highest = bias.iter().fold(&bias[0], Arithmetic::greater);
        let span =
            highest.minus(bias.iter().fold(highest, Arithmetic::lesser)) + spread.unwrap_or(&zero);
        let step = if span > zero { span.plus(&span) } else { zero.one_like() };

        let (order, mut steps) = (ranking.ascending(), vec![zero.clone(); gains.len()]);
        let gap =
            |pair: &[usize]| Some(gains[pair[1]].minus(&gains[pair[0]])).filter(|gap| *gap > zero);
        let gaps = order.windows(2).filter(|_| spacing == Spacing::Proportional).filter_map(gap);
        let for_each_gain = gaps.reduce(|a, b| a.lesser(&b).clone()).map(|least| {
            step.over(&least)
                * T::from_rational(&Rational::power_of_two(CORNER_BITS), zero.precision())
        });
        for pair in order.windows(2).rev() {
            let fall = gap(pair)
                .map(|gap| for_each_gain.as_ref().map_or(step.clone(), |scale| gap * scale));
            steps[pair[0]] = steps[pair[1]].minus(fall.as_ref().unwrap_or(&zero));
        }
        Self { gains, steps, spacing }
    }
}

/// The vectors that nature maximises.
pub(super) struct Objectives<'a, T> {
    layers: Option<&'a Layers<T>>,
    /// The discounted bias and, if there are layers, the bias with their steps, and the gains.
    vectors: Vec<Vec<T>>,
}

impl<'a, T: Scalar> Objectives<'a, T> {
    pub(super) fn new(operator: &Operator<T>, bias: &[T], layers: Option<&'a Layers<T>>) -> Self {
        let orient = |value: T| operator.direction.orient(value);
        let discounted = |h: &T| operator.gamma().map_or_else(|| h.clone(), |gamma| h.times(gamma));
        let mut vectors = vec![bias.iter().map(discounted).map(orient).collect()];
        if let Some(Layers { gains, steps, .. }) = layers {
            vectors.push(bias.iter().zip(steps).map(|(h, step)| orient(h.plus(step))).collect());
            vectors.push(gains.iter().cloned().map(orient).collect());
        }
        Self { layers, vectors }
    }
}

/// Each of those vectors, by its place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Objective {
    Bias,
    Stepped,
    Gain,
}

/// What a reply is to be best for, where gains differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// The expected gain, and among equals the expected bias.
    Both,
    Gain,
    /// The bias with its steps.
    Stepped,
}

/// A row in state order, and the reward that goes with it, less the model's greatest.
#[derive(Clone, Debug)]
pub(super) struct Reply<T> {
    pub(super) row: Vec<(usize, T)>,
    pub(super) reward: T,
}

impl<T: Scalar> Reply<T> {
    pub(super) fn new(zero: &T) -> Self {
        Self { row: Vec::new(), reward: zero.clone() }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, &T)> + Clone {
        self.row.iter().map(|(next, mass)| (*next, mass))
    }
}

/// Nature, with its objectives in mind.
pub(super) struct Replier<'a, T: Scalar> {
    game: Game<'a, T>,
    layers: Option<&'a Layers<T>>,
    choosers: Vec<(Chooser<'a, T>, Workspace<T>)>,
    /// What is taken from each radius.
    pub(super) narrowing: Option<T>,
}

impl<'a, T: Scalar> Replier<'a, T> {
    pub(super) fn new(game: Game<'a, T>, objectives: &'a Objectives<'a, T>) -> Self {
        let Operator { set, direction, .. } = game.operator;
        let chooser = |vector: &'a Vec<T>| {
            (Chooser::new(game.model, set, vector, *direction), Workspace::new())
        };
        Self {
            game,
            layers: objectives.layers,
            choosers: objectives.vectors.iter().map(chooser).collect(),
            narrowing: None,
        }
    }

    pub(super) fn reply(
        &mut self,
        this: Move,
        aim: Aim,
        reply: &mut Reply<T>,
    ) -> Result<(), Refusal> {
        let (model, Reply { row, reward }) = (self.game.model, reply);
        row.clear();
        reward.clone_from(model.zero());
        for Part { pair, probability } in self.game.parts(this) {
            let (first, mut earned) =
                (row.len(), pair.reward.minus(&model.summary().greatest_reward));
            if self.game.operator.set.is_single_row(&pair, model.state_count()) {
                pair.list_transitions(row);
            } else {
                let objective = self.choose(&pair, aim)?;
                let chosen = self.choosers[objective as usize].1.row.drain(..);
                row.extend(chosen.filter(|(_, mass)| mass > pair.zero));
                for (next, mass) in row[first..].iter().filter(|_| !pair.rewards.is_empty()) {
                    earned += pair.reward_for(*next).minus(pair.reward) * mass;
                }
            }
            if let Some(probability) = probability {
                row[first..].iter_mut().for_each(|(_, mass)| *mass *= probability);
                earned *= probability;
            }
            *reward += earned;
        }
        if self.game.operator.mixture.is_some() {
            merge_masses(row);
        }
        if row.is_empty() { Err(STRAY_ROW) } else { Ok(()) }
    }

    /// Chooses a pair's row, and says in which objective's workspace it lies.
    fn choose(&mut self, pair: &Pair<'_, T>, aim: Aim) -> Result<Objective, Refusal> {
        let radius =
            self.narrowing.as_ref().map(|less| pair.radius.minus(less).greater(pair.zero).clone());
        let pair = Pair { radius: radius.as_ref().unwrap_or(pair.radius), ..pair.clone() };
        let Some(layers @ Layers { gains, .. }) = self.layers else {
            return self.choose_for(&pair, Objective::Bias);
        };
        let set = &self.game.operator.set;
        if aim == Aim::Gain {
            return self.choose_for(&pair, Objective::Gain);
        } else if set.reach(&pair).is_some_and(|reach| is_level(gains, reach.into_iter())) {
            return self.choose_for(&pair, Objective::Bias);
        }
        self.choose_for(&pair, Objective::Stepped)?;
        if aim == Aim::Stepped || set.properties.follows_order || layers.spacing != Spacing::Even {
            return Ok(Objective::Stepped);
        }
        // Even steps distort the gains, so their row stands only if it has one gain, and the best.
        self.choose_for(&pair, Objective::Gain)?;
        let [stepped, by_gain] = [Objective::Stepped, Objective::Gain]
            .map(|objective| &self.choosers[objective as usize].1.row);
        let lead = self.game.operator.direction.orient(drift(
            by_gain.iter().map(|(next, mass)| (*next, mass)),
            gains,
            stepped[0].0,
        ));
        let noise = self.game.model.format().compounded(LEAD_ROUNDINGS)
            * Magnitude::of(&gains[stepped[0].0]);
        let is_beaten = lead > *pair.zero && Magnitude::of(&lead) > noise;
        Ok(if is_level(gains, stepped.iter().map(|entry| entry.0)) && !is_beaten {
            Objective::Stepped
        } else {
            Objective::Gain
        })
    }

    fn choose_for(
        &mut self,
        pair: &Pair<'_, T>,
        objective: Objective,
    ) -> Result<Objective, Refusal> {
        let (chooser, workspace) = &mut self.choosers[objective as usize];
        let rewards = if objective == Objective::Gain { &[] } else { pair.rewards };
        chooser.choose(&Pair { rewards, ..pair.clone() }, workspace).map(|()| objective)
    }
}

/// Whether some states all have the same gain.
fn is_level<T: Scalar>(gains: &[T], mut states: impl Iterator<Item = usize>) -> bool {
    states.next().is_none_or(|first| states.all(|state| gains[state] == gains[first]))
}

/// The expected change of a vector in one step from a state.
#[inline]
pub(super) fn drift<'a, T: Scalar>(
    row: impl Iterator<Item = (usize, &'a T)>,
    vector: &[T],
    from: usize,
) -> T {
    let (mut sum, mut term) = (vector[from].zero_like(), vector[from].zero_like());
    for (next, mass) in row.filter(|(next, _)| *next != from) {
        sum.add_weighted_difference(mass, &vector[next], &vector[from], &mut term);
    }
    sum
}
