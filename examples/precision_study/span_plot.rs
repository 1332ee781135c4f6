//! The span at each sweep. Each precision has a panel of its own, since their lines mostly coincide.

use evi::Trial;
use plotters::prelude::*;
use plotters::series::DashedLineSeries;

use crate::common::{
    Area, COLOURS, Decades, FONT, LEGEND_WIDTH, Result, axes, legend, line, titled,
};
use crate::findings::Findings;
use crate::markers::{GREY, Marker};
use crate::report::outcome;

const PANEL: (u32, u32) = (330, 270);
const MOST_COLUMNS: usize = 3;

/// A line has no more points than this.
const POINTS: usize = 600;

/// The rows and columns of panels.
fn grid(findings: &Findings) -> (usize, usize) {
    let count = findings.completed().count().max(1);
    let rows = count.div_ceil(MOST_COLUMNS);
    (rows, count.div_ceil(rows).max(2))
}

pub(crate) fn size(findings: &Findings) -> (u32, u32) {
    let (rows, columns) = grid(findings);
    (PANEL.0 * columns as u32 + LEGEND_WIDTH as u32, PANEL.1 * rows as u32 + 50)
}

pub(crate) fn draw(findings: &Findings, area: &Area<'_>) -> Result<()> {
    let trials = findings.completed();
    let decades = Decades::round(
        trials.clone().flat_map(|trial| trial.spans.iter().copied()).chain(findings.final_span),
    );
    let last = trials.clone().map(|trial| trial.iterations).fold(5, u64::max);
    let widest = trials.clone().max_by_key(|trial| trial.precision.bits().unwrap_or(u32::MAX));
    // A span of zero has no place on the axis, so the line ends before it.
    let points = |trial: &Trial| -> Vec<(u64, f64)> {
        let step = trial.spans.len() / POINTS + 1;
        let kept = (1..).zip(&trial.spans).filter(|&(sweep, span)| {
            *span > 0.0 && ((sweep - 1) % step as u64 == 0 || sweep + 1 >= trial.iterations)
        });
        kept.map(|(sweep, &span)| (sweep, decades.place(span))).collect()
    };
    let (own, behind, level) =
        (COLOURS[3].stroke_width(2), GREY.mix(0.35).stroke_width(6), BLACK.stroke_width(1));

    let panels = titled(area, &format!("The span at each sweep: {}", findings.name))?.margin(
        0,
        0,
        0,
        LEGEND_WIDTH,
    );
    for (panel, trial) in panels.split_evenly(grid(findings)).iter().zip(trials.clone()) {
        let mut chart = ChartBuilder::on(panel)
            .caption(format!("{}: {}", trial.name, outcome(trial)), FONT)
            .margin(10)
            .x_label_area_size(44)
            .y_label_area_size(72)
            .build_cartesian_2d(0..last + last / 15 + 1, decades.range())?;
        axes(&mut chart)
            .x_labels(4)
            .y_labels(decades.labels(6))
            .y_label_formatter(&Decades::label)
            .x_desc("sweep")
            .y_desc("span")
            .draw()?;
        chart.draw_series(LineSeries::new(widest.map(points).unwrap_or_default(), behind))?;
        if let Some(span) = findings.final_span {
            chart.draw_series(DashedLineSeries::new(
                [0, last + last / 15].map(|sweep| (sweep, decades.place(span))),
                6,
                4,
                level,
            ))?;
        }
        let points = points(trial);
        let end =
            (trial.iterations, points.last().map_or(decades.range().end - 0.5, |point| point.1));
        chart.draw_series(LineSeries::new(points, own))?;
        let (x, y) = chart.backend_coord(&end);
        Marker::of(trial.outcome).draw(area, (x, y))?;
        if trial.spans.last() == Some(&0.0) {
            let note =
                if Marker::of(trial.outcome) == Marker::Converged { "is 0" } else { "rounds to 0" };
            area.draw(&Text::new(
                note,
                (if 2 * end.0 < last { x } else { x + 8 - 7 * note.len() as i32 }, y + 12),
                (FONT.0, 15),
            ))?;
        }
    }

    let mut key = vec![("this scalar".into(), line(own, false))];
    key.extend(widest.map(|trial| (trial.name.clone(), line(behind, false))));
    key.extend(findings.final_span.map(|_| ("stopping test".into(), line(level, true))));
    key.extend(Marker::key(trials.map(|trial| trial.outcome)));
    legend(area, &key)
}
