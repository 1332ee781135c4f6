//! Regret curves of UCRL2 and its relatives, as CSV and as a plot.
//!
//! ```text
//! cargo run --release --all-features --example regret -- --env riverswim6 --agent ucrl2 --steps 1000000 --seeds 16
//! ```

#[path = "../common/mod.rs"]
mod common;
mod experiment;
mod output;
mod plot;
#[path = "../common/rounding.rs"]
mod rounding;

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum, value_parser};
use evi::learn::{Confidence, Rule};
use evi::{Model, Rational, Scheme, standard};

use common::Result;
use experiment::{Curves, Experiment, Learning};
use plot::Scale;

/// Runs optimistic agents in a simulated environment, from state 0, and measures their regret.
#[derive(Debug, Parser)]
#[command(name = "regret", allow_negative_numbers = true)]
struct Arguments {
    /// riverswim<STATES>, grid<SIDE>, rooms<SIDE>, or a model file
    #[arg(long, default_value = "riverswim6", verbatim_doc_comment)]
    env: String,
    #[command(flatten)]
    source: common::Source,
    /// One agent or several, parted by commas
    #[arg(long, value_enum, value_delimiter = ',', default_value = "ucrl2")]
    agent: Vec<AgentName>,
    /// Steps for each seed
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1..=1 << 40))]
    steps: u64,
    /// Seeds, from 0 up
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u64).range(1..=100_000))]
    seeds: u64,
    /// The planner's scalar, or several: f64, f32, tf32, f16, bf16, ocp-e4m3, ocp-e5m2, e<E>m<M>, mp<BITS> or exact.
    /// f16:up and f16:stochastic7 change the rounding of one, and bf16/f32 stores its rows in bf16
    #[arg(long, value_delimiter = ',', default_value = "f64", verbatim_doc_comment)]
    scalar: Vec<Scheme>,
    #[command(flatten)]
    rounding: rounding::Rounding,
    /// The permitted probability of failure
    #[arg(long, default_value_t = 0.05)]
    delta: f64,
    /// Multiply every radius and bonus by this
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Threads [default: all cores]
    #[arg(long, value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where regret.csv and the plots go
    #[arg(long, visible_alias = "out", default_value = "regret")]
    folder: PathBuf,
    /// Print each seed's final regret and the learning time as JSON; by agent and scalar, if there are several
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum AgentName {
    Ucrl2,
    #[value(alias = "ucrl2l")]
    Ucrl2L,
    Ucrl2b,
    #[value(alias = "klucrl")]
    KlUcrl,
}

fn main() -> std::process::ExitCode {
    common::finish(run(&Arguments::parse()))
}

fn environment(name: &str, source: &common::Source) -> Result<Model<Rational>> {
    let size = |prefix| name.strip_prefix(prefix).and_then(|size: &str| size.parse().ok());
    Ok(match (size("riverswim"), size("grid"), size("rooms")) {
        (Some(states), ..) => standard::river_swim(states)?,
        (_, Some(side), _) => standard::grid(side, side)?,
        (.., Some(side)) => standard::four_rooms(side)?,
        _ => source.read(Path::new(name), ()).map(|loaded| loaded.model).map_err(|error| {
            format!("{error} (--env takes riverswim6, grid5, rooms3 and so on, or a model file)")
        })?,
    })
}

fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { steps, seeds, folder, .. } = arguments;
    let pool = common::pool(arguments.threads)?;
    let schemes = arguments.rounding.apply_to_all(&arguments.scalar)?;
    let experiment = pool.install(|| {
        Experiment::new(&environment(&arguments.env, &arguments.source)?, *steps, *seeds)
    })?;
    common::make_folder(folder)?;
    let bar = common::progress(
        steps.saturating_mul(*seeds).saturating_mul((arguments.agent.len() * schemes.len()) as u64),
    )?;
    let learn = |agent: AgentName, scheme: Scheme| -> Result<Curves> {
        let (name, rule) = match agent {
            AgentName::Ucrl2 => ("UCRL2", Rule::Ucrl2),
            AgentName::Ucrl2L => ("UCRL2-L", Rule::Ucrl2L),
            AgentName::Ucrl2b => ("UCRL2B", Rule::Bernstein),
            AgentName::KlUcrl => ("KL-UCRL", Rule::Kl),
        };
        let confidence = Confidence::new(rule, arguments.delta)?.scale(arguments.scale)?;
        pool.install(|| {
            scheme.precision().run(Learning {
                experiment: &experiment,
                name,
                scheme,
                confidence,
                bar: &bar,
            })
        })
    };
    let runs = arguments
        .agent
        .iter()
        .flat_map(|&agent| schemes.iter().map(move |&scheme| (agent, scheme)));
    let curves = runs.map(|(agent, scheme)| learn(agent, scheme)).collect::<Result<Vec<_>>>();
    bar.finish_and_clear();
    let curves = curves?;
    output::write_csv(&experiment, &curves, &folder.join("regret.csv"))?;
    for (file, scale) in [("regret.svg", Scale::Linear), ("regret_log.svg", Scale::Logarithmic)] {
        common::save_plot(&folder.join(file), plot::size(&curves), |area| {
            plot::draw(&experiment, &curves, &arguments.env, scale, area)
        })?;
    }
    Ok(match arguments.json {
        true => output::json(&curves).to_string(),
        false => format!(
            "{}\nregret.csv, regret.svg and regret_log.svg are in {}",
            output::table(&experiment, &curves),
            folder.display()
        ),
    })
}

#[test]
fn seeds_repeat_on_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let regret = |options: &str| {
        let words = ["", "--folder", folder.path().to_str().unwrap(), "--json"]
            .into_iter()
            .chain(options.split(' '));
        serde_json::from_str::<serde_json::Value>(&run(&Arguments::parse_from(words)).unwrap())
            .unwrap()["regret"]
            .clone()
    };
    let one = regret("--steps 200000 --seeds 4 --threads 1");
    assert!(
        one == regret("--steps 200000 --seeds 4 --threads 3")
            && one[0] != one[1]
            && one[3].is_f64()
    );
    // Steps of 1/256 and more cannot resolve an epsilon of 1/300.
    let words = [
        "",
        "--folder",
        folder.path().to_str().unwrap(),
        "--json",
        "--seeds=1",
        "--steps=100000",
        "--agent=ucrl2l",
        "--scalar=bf16,f64",
    ];
    let narrow: serde_json::Value =
        serde_json::from_str(&run(&Arguments::parse_from(words)).unwrap()).unwrap();
    let limits =
        ["bf16", "f64"].map(|scalar| narrow[scalar]["unconverged_episodes"][0].as_u64().unwrap());
    assert!(limits[0] > 0 && limits[1] == 0);
    // The first action earns 0.005 where the best policy averages 7203/16805. A file's radii are ignored.
    let first = regret("--env examples/models/riverswim6.csv --steps 1 --seeds 1 --scalar f32");
    assert!((first[0].as_f64().unwrap() - (7203.0 / 16805.0 - 0.005)).abs() < 1e-12);
}
