//! Regret curves as text, CSV and a plot.

use std::fmt::Write;
use std::path::Path;

use plotters::prelude::*;
use serde_json::{Value, json};

use crate::common::{Area, COLOURS, Result, axes, frame, legend, save};
use crate::experiment::{Curves, Experiment};

pub(crate) fn json(agents: &[Curves]) -> Value {
    let one = |curves: &Curves| {
        let last: Vec<_> = curves.regret.iter().map(|curve| curve.last()).collect();
        json!({"regret": last, "seconds": curves.seconds})
    };
    match agents {
        [only] => one(only),
        _ => agents.iter().map(|curves| (curves.name, one(curves))).collect(),
    }
}

pub(crate) fn table(experiment: &Experiment, agents: &[Curves]) -> Result<String> {
    let last = experiment.times.len() - 1;
    let mut text = format!(
        "Regret after {} steps, against a gain of {:.6}\n\n",
        experiment.times[last], experiment.gain
    );
    writeln!(text, "{:8}{:>12}{:>12}{:>12}{:>10}", "agent", "10%", "median", "90%", "seconds")?;
    for curves in agents {
        let [low, median, high] = curves.quantiles(last);
        writeln!(
            text,
            "{:8}{low:>12.0}{median:>12.0}{high:>12.0}{:>10.2}",
            curves.name, curves.seconds
        )?;
    }
    Ok(text)
}

pub(crate) fn write_csv(experiment: &Experiment, agents: &[Curves], path: &Path) -> Result<()> {
    let mut text = String::from("agent,seed,step,regret\n");
    for curves in agents {
        for (seed, curve) in curves.regret.iter().enumerate() {
            experiment.times.iter().zip(curve).try_for_each(|(step, regret)| {
                writeln!(text, "{},{seed},{step},{regret}", curves.name)
            })?;
        }
    }
    save(path, &text)
}

pub(crate) fn plot(
    experiment: &Experiment,
    agents: &[Curves],
    environment: &str,
    area: &Area<'_>,
) -> Result<()> {
    let times = &experiment.times;
    let bands: Vec<Vec<[f64; 3]>> = agents
        .iter()
        .map(|curves| (0..times.len()).map(|point| curves.quantiles(point)).collect())
        .collect();
    let (low, high) = bands
        .iter()
        .flatten()
        .fold((0.0_f64, 1.0_f64), |(low, high), band| (low.min(band[0]), high.max(band[2])));
    let name = Path::new(environment).file_name().unwrap_or_default().display();
    let title = format!("Regret on {name}: median and 10-90% of {} seeds", agents[0].regret.len());
    let mut chart =
        frame(area, &title).build_cartesian_2d(0..times[times.len() - 1], low..high * 1.05)?;
    let whole =
        |regret: &f64| if high < 10.0 { format!("{regret:.1}") } else { format!("{regret:.0}") };
    axes(&mut chart)
        .x_labels(6)
        .y_label_formatter(&whole)
        .x_desc("steps")
        .y_desc("regret")
        .draw()?;
    let mut lines = Vec::new();
    for ((curves, band), colour) in
        agents.iter().zip(&bands).zip([0, 3, 5, 6].map(|index| COLOURS[index]).iter().cycle())
    {
        let edge = |level: usize| {
            times.iter().zip(band).map(move |(&step, quantiles)| (step, quantiles[level]))
        };
        chart.draw_series([Polygon::new(
            edge(0).chain(edge(2).rev()).collect::<Vec<_>>(),
            colour.mix(0.22),
        )])?;
        chart.draw_series(LineSeries::new(edge(1), colour.stroke_width(2)))?;
        lines.push((curves.name.into(), colour.stroke_width(3)));
    }
    legend(area, &lines)
}
