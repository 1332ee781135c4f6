//! The labels of the states.

use std::collections::HashMap;

use super::lines::Part;
use crate::error::Result;

#[derive(Clone, Debug)]
pub(super) struct Label {
    pub(super) name: String,
    pub(super) states: Vec<usize>,
}

pub(super) fn read(part: Part<'_>, states: usize) -> Result<Vec<Label>> {
    let (mut lines, mut labels, mut places) = (part.lines(), Vec::new(), HashMap::new());
    let Some(first) = lines.next() else { return Ok(labels) };
    let misdeclared =
        || first.error(r#"expected the labels with their numbers, as in 0="init" 1="goal""#);
    let mut rest = first.rest;
    while !rest.is_empty() {
        let (number, after) = rest.split_once("=\"").ok_or_else(misdeclared)?;
        let (name, after) = after.split_once('"').ok_or_else(misdeclared)?;
        let number: u32 = number.parse().map_err(|_| misdeclared())?;
        places.insert(number, labels.len()).is_none().then_some(()).ok_or_else(misdeclared)?;
        labels.push(Label { name: name.into(), states: Vec::new() });
        rest = after.trim_start();
    }

    for line in lines {
        let (state, numbers) = line
            .rest
            .split_once(':')
            .ok_or_else(|| line.error("expected a state, a colon and labels"))?;
        let state = line.checked_index(state.trim_end(), "state", states)?;
        for number in numbers.split_ascii_whitespace() {
            let place = number.parse().ok().and_then(|number| places.get(&number));
            let place = place.ok_or_else(|| {
                line.error(format_args!("the first line has no label {number:.40}"))
            })?;
            labels[*place].states.push(state as usize);
        }
    }
    for label in &mut labels {
        label.states.sort_unstable();
        label.states.dedup();
    }
    Ok(labels)
}
