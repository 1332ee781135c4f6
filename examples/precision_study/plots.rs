//! The three plots. Logarithmic axes are drawn as exponents, which cannot overflow.

use std::ops::Range;

use evi::{Agreement, Trial};

use plotters::prelude::*;
use plotters::series::DashedLineSeries;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::common::{Area, COLOURS, FONT, Result, TITLE_FONT, axes, frame, legend};
use crate::findings::{BITS, DECADES, Findings, LITERAL_STATES};

const GREY: RGBColor = RGBColor(110, 110, 110);

/// Whole exponents round some numbers, and a function that puts a number on that axis. Zero goes
/// to the bottom.
fn decades(
    numbers: &mut dyn Iterator<Item = f64>,
) -> (Range<f64>, impl Fn(f64) -> f64 + Copy + use<>) {
    let exponents = numbers.map(f64::log10).filter(|exponent| exponent.is_finite());
    let (low, high) =
        exponents.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
    let (low, high) =
        if low <= high { (low.floor() - 1.0, high.floor() + 1.0) } else { (-2.0, 0.0) };
    (low..high, move |number: f64| number.log10().max(low).min(high))
}

fn power(exponent: &f64) -> String {
    if exponent.fract() == 0.0 { format!("1e{exponent:.0}") } else { String::new() }
}

pub(crate) fn spans(findings: &Findings, area: &Area<'_>) -> Result<()> {
    let (range, place) = decades(
        &mut findings
            .completed()
            .flat_map(|trial| trial.spans.iter().copied())
            .chain([findings.epsilon]),
    );
    let last = findings.completed().map(|trial| trial.iterations).fold(5, u64::max);
    let mut chart = frame(area, &format!("The span at each sweep: {}", findings.name))
        .build_cartesian_2d(0..last + last / 30, range)?;
    axes(&mut chart)
        .y_label_formatter(&power)
        .x_desc("sweep i")
        .y_desc("span of u(i) - u(i-1)")
        .draw()?;

    // Later lines are thinner, so that those which coincide all show. A dot marks each stop.
    let (count, mut lines) = (findings.completed().count() as u32, Vec::new());
    for ((trial, colour), index) in findings.completed().zip(COLOURS.iter().cycle()).zip(0..) {
        let width = (3 * (count - index) / 2).min(9);
        let points = (1..).zip(trial.spans.iter().map(|&span| place(span)));
        let thinned = points.clone().step_by(trial.spans.len() / 2000 + 1);
        chart.draw_series(LineSeries::new(thinned, colour.stroke_width(width)))?;
        lines.push((trial.precision.to_string(), colour.stroke_width(width + 2)));
        chart.draw_series(
            points.last().map(|point| Circle::new(point, width + 3, colour.filled())),
        )?;
    }
    let level = [0, last].map(|sweep| (sweep, place(findings.epsilon)));
    chart.draw_series(LineSeries::new(level, BLACK.stroke_width(1)))?;
    lines.push(("epsilon".into(), BLACK.stroke_width(1)));
    if let Some((eta, trial)) = findings.eta.zip(findings.completed().last()) {
        let sweeps = (1..=last).step_by(last as usize / 200 + 1);
        let bound = sweeps
            .map(|sweep| (sweep, place(trial.spans[0] * (1.0 - eta).powf(sweep as f64 - 1.0))));
        chart.draw_series(DashedLineSeries::new(bound, 6, 4, GREY.stroke_width(2)))?;
        lines.push(("(1 - eta)^i, dashed".into(), GREY.stroke_width(2)));
    }
    legend(area, &lines)?;
    Ok(())
}

pub(crate) fn gain_error(findings: &Findings, area: &Area<'_>) -> Result<()> {
    let series = |number: fn(&Trial) -> Option<f64>| -> Vec<(u32, f64)> {
        findings
            .ladder
            .iter()
            .filter_map(|trial| trial.precision.bits().zip(number(trial)))
            .collect()
    };
    let (errors, radii) = (
        series(|trial| trial.gain_error),
        series(|trial| trial.gain_width.map(|width| width / 2.0)),
    );
    let (range, place) =
        decades(&mut errors.iter().chain(&radii).map(|point| point.1).chain([findings.epsilon]));
    let [errors, radii] = [errors, radii]
        .map(|points| points.into_iter().map(|(bits, x)| (bits, place(x))).collect::<Vec<_>>());
    let floor = [(BITS[BITS.len() - 1], range.start), (BITS[0], range.start)];
    let mut chart = frame(area, &format!("Gain error against precision: {}", findings.name))
        .build_cartesian_2d(5..67_u32, range)?;
    axes(&mut chart)
        .y_label_formatter(&power)
        .x_desc("significant bits")
        .y_desc("distance from the middle of the gain interval")
        .draw()?;

    let shade = COLOURS[1].mix(0.4).filled();
    let band = Polygon::new(radii.into_iter().chain(floor).collect::<Vec<_>>(), shade);
    chart.draw_series([band])?;
    chart
        .draw_series(LineSeries::new(errors, COLOURS[4].filled().stroke_width(2)).point_size(4))?;
    let level = [5, 67].map(|bits| (bits, place(findings.epsilon)));
    chart.draw_series(LineSeries::new(level, BLACK.stroke_width(1)))?;
    let lines = [
        ("guaranteed interval", shade.stroke_width(14)),
        (
            if findings.true_gain.is_some() { "gain error" } else { "gain error: not known" },
            COLOURS[4].stroke_width(2),
        ),
        ("epsilon", BLACK.stroke_width(1)),
    ];
    legend(area, &lines.map(|(name, style)| (name.into(), style)))?;
    Ok(())
}

/// A colour, a mark for readers without colour, and a name.
const KINDS: [(Agreement, RGBColor, &str, &str); 5] = [
    (Agreement::Same, COLOURS[1], "=", "same as the reference"),
    (Agreement::Differs, RGBColor(240, 228, 66), "d", "converged, but differs"),
    (Agreement::Unconverged, RGBColor(222, 222, 222), "-", "precision limit, or no stop"),
    (Agreement::Capped, RGBColor(245, 245, 245), "?", "met the cap"),
    (Agreement::FalseStop, COLOURS[4], "X", "false stop"),
];

pub(crate) fn maps(findings: &Findings, area: &Area<'_>) -> Result<()> {
    let title =
        format!("Which precision is enough: {}", findings.name.replace(char::is_control, " "));
    let (panels, key) = area.titled(&title, TITLE_FONT)?.split_vertically(440);
    let centred = TextStyle::from(FONT).pos(Pos::new(HPos::Center, VPos::Center));
    let drawn = findings.map[0][0].1.is_some();
    let missing =
        format!("The literal iteration needs plain L1 balls and at most {LITERAL_STATES} states");
    for (panel, (title, literal)) in panels
        .split_evenly((1, 2))
        .iter()
        .zip([("evi", false), (if drawn { "The literal iteration" } else { &missing }, true)])
    {
        let (columns, rows) =
            ((0..BITS.len() - 1).into_segmented(), (0..DECADES.len() - 1).into_segmented());
        let mut chart = frame(panel, title)
            .caption(title, FONT)
            .margin_right(16)
            .build_cartesian_2d(columns, rows)?;
        let index = |segment: &SegmentValue<usize>| {
            if let SegmentValue::CenterOf(index) = segment { *index } else { 0 }
        };
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style(FONT)
            .x_labels(BITS.len())
            .x_label_formatter(&|segment| BITS[index(segment)].to_string())
            .y_label_formatter(&|segment| format!("1e-{}", DECADES[index(segment)]))
            .x_desc("significant bits")
            .y_desc("epsilon")
            .draw()?;
        for (y, x, cell) in findings
            .map
            .iter()
            .enumerate()
            .flat_map(|(y, row)| row.iter().enumerate().map(move |(x, cell)| (y, x, cell)))
        {
            let Some((_, colour, mark, _)) = KINDS
                .iter()
                .find(|kind| Some(kind.0) == if literal { cell.1 } else { Some(cell.0) })
            else {
                continue;
            };
            let mut tile = Rectangle::new(
                [0, 1].map(|step| (SegmentValue::Exact(x + step), SegmentValue::Exact(y + step))),
                colour.filled(),
            );
            tile.set_margin(1, 1, 1, 1);
            chart.draw_series([tile])?;
            chart.draw_series([Text::new(
                *mark,
                (SegmentValue::CenterOf(x), SegmentValue::CenterOf(y)),
                &centred,
            )])?;
        }
    }
    for ((_, colour, mark, name), x) in KINDS.iter().zip([60, 310, 560, 850, 1010]) {
        key.draw(&Rectangle::new([(x, 6), (x + 28, 34)], colour.filled()))?;
        key.draw(&Text::new(*mark, (x + 14, 20), &centred))?;
        key.draw(&Text::new(*name, (x + 36, 20), centred.pos(Pos::new(HPos::Left, VPos::Center))))?;
    }
    Ok(())
}
