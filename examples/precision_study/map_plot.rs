//! Which bits are enough for which tolerance.

use std::collections::BTreeSet;

use evi::Agreement;
use plotters::prelude::*;

use crate::common::{Area, Decades, FONT, LEGEND_WIDTH, Result, legend, titled};
use crate::findings::Findings;
use crate::survey::{Cell, Map, Survey};
use crate::tiles::{DIFFERS, SAME, Tile, UNCONVERGED, UNKNOWN, WRONG};

const KINDS: [(Agreement, Tile, &str); 5] = [
    (Agreement::Same, SAME, "as the reference"),
    (Agreement::Differs, DIFFERS, "converged, differs"),
    (Agreement::Unconverged, UNCONVERGED, "not converged"),
    (Agreement::Capped, UNKNOWN, "met the cap"),
    (Agreement::FalseStop, WRONG, "false stop"),
];

/// The pixels of a panel's width, of a row, and of what lies above and below the rows.
const PANEL: u32 = 560;
const ROW: u32 = 38;
const SURROUNDINGS: u32 = 170;

/// The solver's map, and the literal iteration's if any of that is known.
fn maps(survey: &Survey) -> Vec<(&'static str, &Map)> {
    let literal = survey.literal.as_ref().filter(|map| !map.is_empty());
    [("evi", &survey.solver)]
        .into_iter()
        .chain(literal.map(|map| ("The literal iteration", map)))
        .collect()
}

/// The values that one coordinate of the cells takes, in order.
fn coordinates<X: Ord>(survey: &Survey, of: fn(&Cell) -> X) -> Vec<X> {
    survey.solver.keys().map(of).collect::<BTreeSet<X>>().into_iter().collect()
}

pub(crate) fn size(survey: &Survey) -> (u32, u32) {
    let rows = coordinates(survey, |cell| cell.decade).len().max(2) as u32;
    (PANEL * maps(survey).len() as u32 + LEGEND_WIDTH as u32, ROW * rows + SURROUNDINGS)
}

/// What stands in for a plot that has no data.
pub(crate) fn say_no_time(area: &Area<'_>) -> Result<()> {
    Ok(area.draw(&Text::new("There was no time for any run. Raise --seconds.", (40, 60), FONT))?)
}

pub(crate) fn draw(findings: &Findings, survey: &Survey, area: &Area<'_>) -> Result<()> {
    let panels = titled(area, &format!("Which precision is enough: {}", findings.name))?.margin(
        0,
        0,
        0,
        LEGEND_WIDTH,
    );
    let (bits, decades) =
        (coordinates(survey, |cell| cell.bits), coordinates(survey, |cell| cell.decade));
    if survey.solver.is_empty() {
        return say_no_time(&panels);
    }
    let maps = maps(survey);
    for (panel, (title, map)) in panels.split_evenly((1, maps.len())).iter().zip(&maps) {
        // Each tile is centred on a whole number.
        let [columns, rows] = [bits.len(), decades.len()].map(|count| -0.5..count as f64 - 0.5);
        let index = |at: &f64| (at.fract() == 0.0 && *at >= 0.0).then_some(*at as usize);
        let mut chart = ChartBuilder::on(panel)
            .caption(title, FONT)
            .margin(12)
            .x_label_area_size(52)
            .y_label_area_size(80)
            .build_cartesian_2d(columns, rows)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style(FONT)
            .set_all_tick_mark_size(3)
            .x_labels(bits.len() + 1)
            .y_labels(decades.len() + 1)
            .x_label_formatter(&|at| index(at).map_or(String::new(), |at| bits[at].to_string()))
            .y_label_formatter(&|at| {
                index(at).map_or(String::new(), |at| Decades::label(&-f64::from(decades[at])))
            })
            .x_desc("significant bits")
            .y_desc("epsilon")
            .draw()?;
        for (cell, agreement) in *map {
            let (x, y) = (
                bits.partition_point(|&bits| bits < cell.bits),
                decades.partition_point(|&decade| decade < cell.decade),
            );
            let corners =
                [-0.5, 0.5].map(|side| chart.backend_coord(&(x as f64 + side, y as f64 - side)));
            KINDS
                .iter()
                .filter(|kind| kind.0 == *agreement)
                .try_for_each(|kind| kind.1.draw(area, corners))?;
        }
    }
    let shown = KINDS
        .iter()
        .filter(|kind| maps.iter().any(|(_, map)| map.values().any(|found| *found == kind.0)));
    legend(
        area,
        &shown.map(|(_, tile, name)| (name.to_string(), tile.sample())).collect::<Vec<_>>(),
    )
}
