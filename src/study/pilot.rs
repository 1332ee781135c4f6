//! How a run in `f64` goes, which tells how long the others will take.

use super::subject::Subject;
use crate::error::Outcome;
use crate::sets::ConfidenceSet;
use crate::solve::{Settings, Solver};

#[derive(Default)]
pub(super) struct Pilot {
    pub(super) sweeps: u64,
    pub(super) has_converged: bool,
}

impl Pilot {
    pub(super) fn of<S: ConfidenceSet>(
        subject: &Subject,
        settings: &Settings<S>,
        most: u64,
    ) -> Self {
        let mut solver = Solver::new(settings);
        let Some(mut run) = subject.double.as_ref().and_then(|model| solver.start(model).ok())
        else {
            return Self::default();
        };
        let outcome = (0..most).find_map(|_| run.step());
        Self { sweeps: run.iterations(), has_converged: outcome == Some(Outcome::Converged) }
    }
}
