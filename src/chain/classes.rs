//! The recurrent classes of a chain, each with the state that its bias is measured from.

use crate::model::{Edge, Graph};

/// The owner of a state that is transient among several classes.
const NO_CLASS: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(super) struct Classes {
    /// One recurrent state of each class.
    pub(super) pins: Vec<usize>,
    /// Each state's class. It is empty if there is only one, which then owns every state.
    owners: Vec<u32>,
}

impl Classes {
    /// One class. Under a discount, any state can be its pin.
    pub(super) fn single(pin: usize) -> Self {
        Self { pins: vec![pin], owners: Vec::new() }
    }

    /// Finds the classes. Those that hold an earlier pin keep it.
    pub(super) fn of(graph: &Graph, earlier: &[usize]) -> Self {
        if let [pin] = *earlier
            && graph.reversed().spreads_from(pin)
        {
            return Self::single(pin);
        }
        let (states, components) = (graph.node_count(), graph.components());
        let mut is_closed = vec![true; states];
        graph.edges().for_each(|Edge { from, to }| {
            let component = components[from as usize];
            is_closed[component as usize] &= component == components[to as usize];
        });
        let (mut pins, mut classes) = (Vec::new(), vec![NO_CLASS; states]);
        for state in earlier.iter().copied().chain(0..states) {
            let component = components[state] as usize;
            if std::mem::take(&mut is_closed[component]) {
                classes[component] = pins.len() as u32;
                pins.push(state);
            }
        }
        match pins[..] {
            [pin] => Self::single(pin),
            _ => Self { pins, owners: components.iter().map(|&of| classes[of as usize]).collect() },
        }
    }

    /// The class whose gain a state has; `None` if that is a blend of several.
    #[inline]
    pub(super) fn owner(&self, state: usize) -> Option<usize> {
        match self.owners.get(state) {
            None => Some(0),
            Some(&NO_CLASS) => None,
            Some(&class) => Some(class as usize),
        }
    }

    #[inline]
    pub(super) fn is_pin(&self, state: usize) -> bool {
        self.owner(state).is_some_and(|class| self.pins[class] == state)
    }
}
