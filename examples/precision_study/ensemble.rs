//! How often each precision converges, differs or is wrong, over many seeded models.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::str::FromStr;

use evi::{Ensemble, Fate, Scheme, standard};

use crate::common::{
    Area, FONT, PLOT, Result, aligned, frame, legend, make_folder, save, save_plot, titled,
};
use crate::tiles::{DIFFERS, SAME, Tile, UNCONVERGED, UNKNOWN, WRONG};
use crate::{Arguments, files};

/// The radii of the models, unless a flag replaces them.
const RADII: RangeInclusive<f64> = 0.02..=0.2;

/// Each fate with its column, its look and its meaning.
const FATES: [(Fate, &str, Tile, &str); 5] = [
    (Fate::Same, "same", SAME, "It converged at the reference's sweep, with its policy and rows."),
    (
        Fate::Differs,
        "differs",
        DIFFERS,
        "It converged, and its bounds hold, but one of those differs.",
    ),
    (
        Fate::Unconverged,
        "unconverged",
        UNCONVERGED,
        "It could not prove epsilon and said so. Its policy is not known to be worse.",
    ),
    (
        Fate::Wrong,
        "wrong",
        WRONG,
        "It did not converge, and its policy gives up more than twice epsilon.",
    ),
    (Fate::Refused, "refused", UNKNOWN, "The scalar cannot hold the model or epsilon."),
];

/// The sizes of a Garnet model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    states: usize,
    actions: usize,
    successors: usize,
}

impl FromStr for Shape {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.split(',').map(|size| size.parse().ok()).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[states, actions, successors]) => Ok(Self { states, actions, successors }),
            _ => Err("expected three whole numbers, such as 20,4,4"),
        }
    }
}

pub(crate) fn run(arguments: &Arguments, models: u64) -> Result<String> {
    let (Shape { states, actions, successors }, problem, folder) =
        (arguments.shape, &arguments.problem, &arguments.folder);
    let (schemes, bar) = (arguments.schemes()?, crate::common::progress(models)?);
    make_folder(folder)?;
    let model = |seed| {
        bar.inc(1);
        problem.adjust(
            standard::garnet(states, actions, successors, RADII, seed)?
                .convert::<evi::Rational>()?,
        )
    };
    let ensemble = Ensemble::new(0..models, model, &problem.settings(), &schemes)?;
    bar.finish_and_clear();

    let mut members = format!("seed,precision,fate,{}\n", files::TRIAL_COLUMNS);
    for member in &ensemble.members {
        let cells = member
            .trial
            .as_ref()
            .map_or_else(|| ",".repeat(files::TRIAL_COLUMNS.matches(',').count()), files::cells);
        writeln!(members, "{},{},{:?},{cells}", member.seed, member.scheme, member.fate)?;
    }
    save(&folder.join("ensemble.csv"), &members)?;
    let epsilon = problem.epsilon.to_f64();
    let title = format!(
        "{models} random models: {states} states, {actions} actions, {successors} successors, epsilon {epsilon:e}"
    );
    let height = 130 + 40 * schemes.len().max(3) as u32;
    save_plot(&folder.join("ensemble.svg"), (PLOT.0, height), |area| {
        draw(&ensemble, &schemes, &title, area)
    })?;
    Ok(format!(
        "{title}\n\n{}\nensemble.csv and ensemble.svg are in {}",
        table(&ensemble, &schemes),
        folder.display()
    ))
}

fn table(ensemble: &Ensemble, schemes: &[Scheme]) -> String {
    /// A column of the greatest of some figure, and its meaning.
    type Worst = (&'static str, fn(&evi::Trial) -> Option<f64>, &'static str);
    let worsts: [Worst; 2] = [
        (
            "worst error",
            crate::findings::error,
            "The furthest that a gain or a value is from the true one.",
        ),
        ("worst loss", |trial| trial.policy_loss, "The most that a policy really gives up."),
    ];
    let row = |&scheme: &Scheme| {
        let trials = || {
            ensemble
                .members
                .iter()
                .filter(|member| member.scheme == scheme)
                .flat_map(|member| &member.trial)
        };
        let counts = FATES.map(|(fate, ..)| ensemble.count(scheme, fate).to_string());
        let figures = worsts.map(|(_, figure, _)| {
            crate::report::short(trials().filter_map(figure).reduce(f64::max))
        });
        [scheme.to_string()].into_iter().chain(counts).chain(figures).collect()
    };
    let columns = FATES
        .map(|(_, name, _, meaning)| (name, meaning))
        .into_iter()
        .chain(worsts.map(|(name, _, meaning)| (name, meaning)));
    let names = ["scalar"]
        .into_iter()
        .chain(columns.clone().map(|column| column.0))
        .map(String::from)
        .collect();
    let rows: Vec<_> = [names].into_iter().chain(schemes.iter().map(row)).collect();
    let meanings: Vec<_> =
        columns.map(|(name, meaning)| vec![format!("  {name}"), meaning.into()]).collect();
    format!("{}\n{}", aligned(&rows), aligned(&meanings))
}

fn draw(ensemble: &Ensemble, schemes: &[Scheme], title: &str, area: &Area<'_>) -> Result<()> {
    let (models, last) =
        ((ensemble.members.len() / schemes.len()) as f64, schemes.len() as f64 - 1.0);
    let below = titled(area, title)?;
    let mut chart =
        frame(&below).y_label_area_size(170).build_cartesian_2d(0.0..100.0, -0.5..last + 0.5)?;
    let name = |at: &f64| {
        if at.fract() == 0.0 { schemes[(last - at) as usize].to_string() } else { String::new() }
    };
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(FONT)
        .y_labels(schemes.len() + 1)
        .y_label_formatter(&name)
        .x_label_formatter(&|share| format!("{share:.0}%"))
        .x_desc("share of the models")
        .draw()?;
    for (row, &scheme) in schemes.iter().enumerate() {
        let (y, mut left) = (last - row as f64, 0.0);
        for (fate, _, tile, _) in FATES.iter().filter(|fate| ensemble.count(scheme, fate.0) > 0) {
            let right = left + 100.0 * ensemble.count(scheme, *fate) as f64 / models;
            tile.draw(
                area,
                [(left, y + 0.4), (right, y - 0.4)].map(|corner| chart.backend_coord(&corner)),
            )?;
            left = right;
        }
    }
    let shown =
        FATES.iter().filter(|fate| ensemble.members.iter().any(|member| member.fate == fate.0));
    legend(
        area,
        &shown.map(|(_, name, tile, _)| (name.to_string(), tile.sample())).collect::<Vec<_>>(),
    )
}
