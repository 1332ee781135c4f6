//! The error of the gain or the values, and the bound on it, against the bits.

use evi::Trial;
use plotters::prelude::*;
use plotters::series::DashedLineSeries;

use crate::common::{Area, COLOURS, Decades, Result, axes, frame, legend, line, titled};
use crate::findings::{Findings, bound, error};
use crate::map_plot::say_no_time;
use crate::markers::{GREY, Marker};
use crate::survey::Survey;

const BITS: std::ops::Range<u32> = 4..56;

pub(crate) fn draw(findings: &Findings, survey: &Survey, area: &Area<'_>) -> Result<()> {
    let numbers = survey.trials().flat_map(|trial| [error(trial), bound(trial)]).flatten();
    let decades = Decades::round(numbers.chain([findings.epsilon]));
    let point = |trial: &Trial, number: Option<f64>| {
        Some((trial.precision.bits()?, decades.place(number.filter(|x| *x > 0.0)?)))
    };
    let (quantity, name) = (findings.quantity(), &findings.name);
    let below = titled(area, &format!("The {quantity} error against precision: {name}"))?;
    if survey.ladder.is_empty() {
        return say_no_time(&below);
    }
    let mut chart = frame(&below).build_cartesian_2d(BITS, decades.range())?;
    axes(&mut chart)
        .y_labels(decades.labels(10))
        .y_label_formatter(&Decades::label)
        .x_desc("significant bits")
        .y_desc(format!("{quantity} error"))
        .draw()?;

    let (of_bound, of_error, level) =
        (COLOURS[3].stroke_width(2), GREY.stroke_width(2), BLACK.stroke_width(1));
    chart.draw_series(DashedLineSeries::new(
        [BITS.start, BITS.end].map(|bits| (bits, decades.place(findings.epsilon))),
        6,
        4,
        level,
    ))?;
    chart.draw_series(
        LineSeries::new(
            survey.trials().filter_map(|trial| point(trial, error(trial))),
            of_error.filled(),
        )
        .point_size(3),
    )?;
    chart.draw_series(LineSeries::new(
        survey.trials().filter_map(|trial| point(trial, bound(trial))),
        of_bound,
    ))?;
    for (trial, at) in
        survey.trials().filter_map(|trial| Some((trial, point(trial, bound(trial))?)))
    {
        Marker::of(trial.outcome).draw(area, chart.backend_coord(&at))?;
    }

    let mut key = vec![("guaranteed bound".into(), line(of_bound, false))];
    key.extend(
        survey.trials().find_map(error).map(|_| ("true error".into(), line(of_error, false))),
    );
    key.push(("epsilon".into(), line(level, true)));
    key.extend(Marker::key(survey.trials().map(|trial| trial.outcome)));
    legend(area, &key)
}
