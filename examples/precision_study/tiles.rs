//! The coloured boxes of the map and of the ensemble. Each has a mark, for readers without colour.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::common::{Area, COLOURS, FONT, Result, Sample};

pub(crate) const SAME: Tile = Tile { colour: COLOURS[1], mark: "=" };
pub(crate) const DIFFERS: Tile = Tile { colour: RGBColor(240, 228, 66), mark: "d" };
pub(crate) const UNCONVERGED: Tile = Tile { colour: RGBColor(215, 215, 215), mark: "-" };
pub(crate) const UNKNOWN: Tile = Tile { colour: RGBColor(240, 240, 240), mark: "?" };
pub(crate) const WRONG: Tile = Tile { colour: COLOURS[4], mark: "X" };

/// A box that is narrower than this many pixels has no room for its mark.
const MARKED: i32 = 14;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    colour: RGBColor,
    mark: &'static str,
}

impl Tile {
    /// Draws it between its upper left and lower right pixels.
    pub(crate) fn draw(
        self,
        area: &Area<'_>,
        [(left, top), (right, bottom)]: [(i32, i32); 2],
    ) -> Result<()> {
        area.draw(&Rectangle::new(
            [(left + 1, top + 1), (right.max(left + 2), bottom - 1)],
            self.colour.filled(),
        ))?;
        if right - left >= MARKED {
            let centred = TextStyle::from(FONT).pos(Pos::new(HPos::Center, VPos::Center));
            area.draw(&Text::new(self.mark, ((left + right) / 2, (top + bottom) / 2), centred))?;
        }
        Ok(())
    }

    pub(crate) fn sample(self) -> Sample {
        Box::new(move |area, (x, y)| self.draw(area, [(x - 14, y - 12), (x + 14, y + 12)]))
    }
}
