//! The flags for goals, totals and minimising.

use clap::Args;
use evi::{Model, Names, Scalar, Settings};

#[derive(Clone, Debug, Args)]
pub(crate) struct Quest {
    /// The sum of rewards until the end
    #[arg(long)]
    pub(crate) total: bool,
    /// Labels or state numbers that end the episode [default: the done lines and the absorbing states that pay nothing]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    goal: Vec<String>,
    /// The probability of reaching the goal, instead of rewards
    #[arg(long)]
    pub(crate) reach: bool,
    /// The agent minimises
    #[arg(long, alias = "minimise")]
    minimize: bool,
}

impl Quest {
    /// The library's numbers for the goals, if any are named.
    pub(crate) fn goals<T: Scalar>(
        &self,
        model: &Model<T>,
        names: Option<&Names>,
    ) -> Result<Option<Vec<usize>>, String> {
        let (numbers, mut goals) =
            (model.first_state()..model.first_state() + model.state_count(), Vec::new());
        for goal in self.goal.iter().map(|goal| goal.trim()) {
            match (names.and_then(|names| names.label(goal)), goal.parse::<usize>()) {
                (Some(states), _) => goals.extend(states),
                (_, Ok(number)) if numbers.contains(&number) => goals.push(number - numbers.start),
                _ => {
                    let labels: Vec<_> = names.into_iter().flat_map(Names::labels).collect();
                    let or = if labels.is_empty() {
                        String::new()
                    } else {
                        format!(", or one of {}", labels.join(", "))
                    };
                    return Err(format!(
                        "the goal is {goal:?}, but must be a state from {} to {}{or}",
                        numbers.start,
                        numbers.end - 1
                    ));
                }
            }
        }
        if goals.is_empty() && !self.goal.is_empty() {
            return Err(format!("no state has the label {}", self.goal.join(" or ")));
        }
        Ok((!self.goal.is_empty()).then_some(goals))
    }

    /// For each state, whether it ends an episode.
    pub(crate) fn ends<T: Scalar>(&self, model: &Model<T>, goals: Option<&[usize]>) -> Vec<bool> {
        let absorbs = goals.is_none() && (self.total || self.reach);
        let mut ends: Vec<bool> = (0..model.state_count())
            .map(|state| model.is_terminal(state) || (absorbs && model.is_absorbing(state)))
            .collect();
        goals.into_iter().flatten().for_each(|&goal| ends[goal] = true);
        ends
    }

    pub(crate) fn apply(&self, mut settings: Settings, goals: Option<Vec<usize>>) -> Settings {
        type Setter = fn(Settings) -> Settings;
        let flags: [(bool, Setter); 3] = [
            (self.total, Settings::total),
            (self.reach, Settings::reach),
            (self.minimize, Settings::minimize),
        ];
        if let Some(goals) = goals {
            settings = settings.goal(goals);
        }
        flags.into_iter().filter(|flag| flag.0).fold(settings, |settings, (_, set)| set(settings))
    }
}
