//! The marks that show how a run ended. Their shapes differ, for readers without colour.

use evi::Outcome;
use plotters::prelude::*;

use crate::common::{Area, COLOURS, Result, Sample};

pub(crate) const GREY: RGBColor = RGBColor(110, 110, 110);

const SIZE: i32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    Converged,
    PrecisionLimit,
    Other,
}

impl Marker {
    pub(crate) fn of(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Converged => Self::Converged,
            Outcome::PrecisionLimit => Self::PrecisionLimit,
            _ => Self::Other,
        }
    }

    /// Draws it at a pixel of the whole plot.
    pub(crate) fn draw(self, area: &Area<'_>, at: (i32, i32)) -> Result<()> {
        match self {
            Self::Converged => area.draw(&Circle::new(at, SIZE, COLOURS[2].filled())),
            Self::PrecisionLimit => area.draw(&Cross::new(at, SIZE, COLOURS[4].stroke_width(3))),
            Self::Other => area.draw(&TriangleMarker::new(at, SIZE + 2, BLACK.filled())),
        }?;
        Ok(())
    }

    /// A legend's lines for those of some outcomes.
    pub(crate) fn key(outcomes: impl Iterator<Item = Outcome> + Clone) -> Vec<(String, Sample)> {
        let names = [
            (Self::Converged, "converged"),
            (Self::PrecisionLimit, "precision limit"),
            (Self::Other, "ended otherwise"),
        ];
        let shown = names
            .into_iter()
            .filter(|(marker, _)| outcomes.clone().any(|outcome| Self::of(outcome) == *marker));
        shown
            .map(|(marker, name)| {
                (name.into(), Box::new(move |area: &Area<'_>, at| marker.draw(area, at)) as Sample)
            })
            .collect()
    }
}
