//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};
use evi::Scheme;

use crate::problem::Problem;
use crate::quest::Quest;
use crate::rounding::Rounding;
use crate::source::Source;

/// Solves a model file by extended value iteration. Numbers may be decimals or fractions.
#[derive(Debug, Parser)]
#[command(name = "solve", allow_negative_numbers = true)]
pub(crate) struct Arguments {
    /// CSV with the columns state,action,next,probability,reward and optionally radius,lower,upper,done;
    /// PRISM's .tra or .pexp; or NumPy's .npz
    pub(crate) model: PathBuf,
    #[command(flatten)]
    pub(crate) source: Source,
    #[command(flatten)]
    pub(crate) problem: Problem,
    #[command(flatten)]
    pub(crate) quest: Quest,
    /// f64, f32, tf32, f16, bf16, ocp-e4m3, ocp-e5m2, e<E>m<M>, mp<BITS>, exact, certified,
    /// or auto for as many bits as policy iteration needs
    #[arg(long, default_value = "f64", value_parser = arithmetic, verbatim_doc_comment)]
    pub(crate) scalar: Arithmetic,
    #[command(flatten)]
    pub(crate) rounding: Rounding,
    /// Every state as the file numbers it, first to last; of states tied for the top, the last receives the mass
    #[arg(long, value_delimiter = ',', value_name = "2,0,1")]
    pub(crate) state_order: Option<Vec<usize>>,
    /// Every action number, first to last; of tied actions, the first is chosen
    #[arg(long, value_delimiter = ',', value_name = "1,0")]
    pub(crate) action_order: Option<Vec<usize>>,
    /// Threads for large models [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,
    /// Report the best time of this many cold solves
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..))]
    pub(crate) repeat: u64,
    /// Print one JSON object
    #[arg(long)]
    pub(crate) json: bool,
    /// Also write the solution to this .npz file
    #[arg(long, visible_alias = "output", value_name = "FILE.npz", value_parser = archive)]
    pub(crate) out: Option<PathBuf>,
    /// Policy iteration is the fast one for slow mixing, a discount near 1 or many digits, and gives each state its own gain
    #[arg(long, value_enum, default_value_t = Method::ValueIteration)]
    pub(crate) method: Method,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Arithmetic {
    Plain(Scheme),
    Certified,
    Auto,
}

fn archive(name: &str) -> Result<PathBuf, &'static str> {
    name.to_lowercase()
        .ends_with(".npz")
        .then(|| name.into())
        .ok_or("expected a name that ends in .npz; --json prints JSON")
}

fn arithmetic(name: &str) -> Result<Arithmetic, String> {
    match name {
        "certified" => Ok(Arithmetic::Certified),
        "auto" => Ok(Arithmetic::Auto),
        _ => name
            .parse()
            .map(Arithmetic::Plain)
            .map_err(|error| format!("{error} (or certified or auto)")),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Method {
    ValueIteration,
    PolicyIteration,
}
