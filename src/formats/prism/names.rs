//! What PRISM's files call the parts of a model.

use super::labels::Label;
use super::pairs::ActionNames;

/// The labels, actions and rewards of a [`Prism`](crate::Prism) model, which has an example.
#[derive(Clone, Debug)]
pub struct Names {
    pub(super) labels: Vec<Label>,
    pub(super) actions: ActionNames,
    pub(super) rewards: Option<String>,
}

impl Names {
    /// The states that have a label, in order.
    #[must_use]
    pub fn label(&self, name: &str) -> Option<&[usize]> {
        self.labels.iter().find(|label| label.name == name).map(|label| &label.states[..])
    }

    /// The names of the labels.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(|label| &label.name[..])
    }

    /// Those labelled `init`, or else state 0.
    #[must_use]
    pub fn initial_states(&self) -> &[usize] {
        self.label("init").filter(|states| !states.is_empty()).unwrap_or(&[0])
    }

    /// The name of a state's action, if it has one.
    #[must_use]
    pub fn action(&self, state: usize, action: usize) -> Option<&str> {
        self.actions.get(state, action)
    }

    /// The name of the reward structure that was read, or its number if it has none. `None` if the
    /// model has no rewards.
    #[must_use]
    pub fn reward_structure(&self) -> Option<&str> {
        self.rewards.as_deref()
    }
}
