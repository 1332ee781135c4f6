//! PRISM's explicit files: MDPs, interval MDPs and chains, with their labels and rewards.

mod counts;
mod labels;
mod lines;
mod names;
mod pairs;
mod rewards;
mod sections;

use std::path::Path;

use crate::error::Result;
use crate::model::{Model, RowSums};
use crate::scalar::Scalar;
pub use names::Names;
use sections::Sections;

/// A model from PRISM's explicit files, with the names that they give. An action's number is its
/// place among its state's choices. `docs/prism-and-numpy.md` has the rules.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let (tra, lab) = (folder.path().join("coin.tra"), folder.path().join("coin.lab"));
/// std::fs::write(&tra, "3 1 2\n0 0 1 [0.4,0.7] toss\n0 0 2 [0.3,0.6] toss\n")?;
/// std::fs::write(&lab, "0=\"init\" 1=\"heads\"\n0: 0\n1: 1\n")?;
/// let coin = evi::Prism::<f64>::read(&tra)?;
/// let heads = coin.names.label("heads").unwrap().iter().copied();
/// let worst = evi::solve(&coin.model, &evi::Settings::new(1e-9).reach().goal(heads).pessimistic())?;
/// assert!((worst.values().unwrap()[coin.names.initial_states()[0]] - 0.4).abs() < 1e-9);
/// assert_eq!(coin.names.action(0, worst.policy()[0]), Some("toss"));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prism<T: Scalar> {
    /// The model, with the rewards of one structure or with none.
    pub model: Model<T>,
    /// What the files call its parts.
    pub names: Names,
}

impl<T: Scalar> Prism<T> {
    /// Reads a `.tra` file with the labels and the first reward structure that lie beside it, or a
    /// `.pexp` file that holds them all. Numbers are read exactly and rounded once.
    ///
    /// # Errors
    /// If reading fails, or the files are not those of an MDP or a chain. The error names the file,
    /// the line and the cause.
    pub fn read(path: impl AsRef<Path>) -> Result<Self>
    where
        T: Scalar<Precision = ()>,
    {
        Self::read_with(path, None, (), RowSums::Check)
    }

    /// [`read`](Self::read) with the reward structure of this name, or of this number counted from 1; at a
    /// precision chosen at run time; or with rows rescaled.
    ///
    /// # Errors
    /// As for `read`, and if there is no such structure.
    pub fn read_with(
        path: impl AsRef<Path>,
        rewards: Option<&str>,
        precision: T::Precision,
        sums: RowSums,
    ) -> Result<Self> {
        let sections = Sections::find(path.as_ref(), rewards)?;
        let transitions = counts::Transitions::new(sections.transitions.part())?;
        let paid = rewards::Rewards::read(&sections.rewards, &transitions.counts)?;
        let labels = sections
            .labels
            .as_ref()
            .map(|labels| labels::read(labels.part(), transitions.counts.states))
            .transpose()?;
        let (model, actions) = pairs::assemble(&transitions, &paid, precision, sums)?;
        Ok(Self {
            model,
            names: Names {
                labels: labels.unwrap_or_default(),
                actions,
                rewards: sections.rewards.name.clone(),
            },
        })
    }
}
