//! A model with all that the command line says of it.

use evi::{Model, Names, Scalar, Settings};

use crate::arguments::Arguments;
use crate::output::Result;
use crate::source::Loaded;

pub(crate) struct Task<'a, T: Scalar> {
    pub(crate) arguments: &'a Arguments,
    pub(crate) model: Model<T>,
    pub(crate) names: Option<Names>,
    pub(crate) settings: Settings,
    /// By state: whether it ends an episode.
    pub(crate) ends: Vec<bool>,
}

impl<'a, T: Scalar> Task<'a, T> {
    pub(crate) fn load(arguments: &'a Arguments, precision: T::Precision) -> Result<Self> {
        let Loaded { model, names } = arguments.source.read(&arguments.model, precision)?;
        let (first, quest) = (model.first_state(), &arguments.quest);
        let model = adjust(model, arguments).map_err(|error| error.counted_from(first))?;
        let goals = quest.goals(&model, names.as_ref())?;
        let ends = quest.ends(&model, goals.as_deref());
        if quest.reach && goals.is_none() && !ends.contains(&true) {
            return Err("--reach needs --goal, since no state of this model ends an episode".into());
        }
        Ok(Self {
            arguments,
            model,
            names,
            settings: quest.apply(arguments.problem.settings(), goals),
            ends,
        })
    }

    /// The same with the model in another form.
    pub(crate) fn converted<U: Scalar>(
        self,
        convert: impl FnOnce(&Model<T>) -> evi::Result<Model<U>>,
    ) -> Result<Task<'a, U>> {
        let Self { arguments, model, names, settings, ends } = self;
        Ok(Task { arguments, model: convert(&model)?, names, settings, ends })
    }
}

fn adjust<T: Scalar>(mut model: Model<T>, arguments: &Arguments) -> evi::Result<Model<T>> {
    model = arguments.problem.adjust(model)?;
    if let Some(order) = &arguments.state_order {
        let mut order: Vec<usize> =
            order.iter().map(|state| state.wrapping_sub(model.first_state())).collect();
        // The terminal states that a `done` column adds have no numbers in the file.
        order.extend((order.len()..model.state_count()).filter(|&state| model.is_terminal(state)));
        model = model.with_state_order(&order)?;
    }
    if let Some(order) = &arguments.action_order {
        model = model.with_action_order(order)?;
    }
    Ok(model)
}
