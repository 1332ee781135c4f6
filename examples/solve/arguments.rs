//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, ValueEnum, value_parser};
use evi::{Precision, Rational, Set, Settings};

/// Solves a model file by extended value iteration. Numbers may be decimals or fractions.
#[derive(Debug, Parser)]
#[command(name = "solve", allow_negative_numbers = true)]
pub(crate) struct Arguments {
    /// CSV with the columns state,action,next,probability,reward and optionally radius,lower,upper,done
    pub(crate) model: PathBuf,
    /// Stop when the span of the increments is below this
    #[arg(long, default_value = "1e-6")]
    epsilon: Rational,
    /// f64, f32, f16, bf16, mp<BITS>, exact, certified, or auto for as many bits as policy iteration needs
    #[arg(long, default_value = "f64", value_parser = arithmetic, verbatim_doc_comment)]
    pub(crate) scalar: Arithmetic,
    /// Replace every radius
    #[arg(long, value_name = "B")]
    pub(crate) radius: Option<Rational>,
    /// Every state as the file numbers it, first to last; of states tied for the top, the last receives the mass
    #[arg(long, value_delimiter = ',', value_name = "2,0,1")]
    pub(crate) state_order: Option<Vec<usize>>,
    /// Every action number, first to last; of tied actions, the first is chosen
    #[arg(long, value_delimiter = ',', value_name = "1,0")]
    pub(crate) action_order: Option<Vec<usize>>,
    /// Replace the default cap on iterations
    #[arg(long, value_name = "N")]
    max_iterations: Option<u64>,
    /// Replace the size at which exact numbers end a run [default: 262144]
    #[arg(long, value_name = "BITS")]
    max_bits: Option<u64>,
    /// Threads for large models [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,
    /// Report the best time of this many cold solves
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..))]
    pub(crate) repeat: u64,
    /// Print one JSON object
    #[arg(long)]
    pub(crate) json: bool,
    /// Policy iteration is the fast one for slow mixing, a discount near 1 or many digits, and gives each state its own gain
    #[arg(long, value_enum, default_value_t = Method::ValueIteration)]
    pub(crate) method: Method,
    /// The confidence set [default: l1, or box if the file has lower and upper columns]
    #[arg(long, value_parser = set_names())]
    set: Option<Set>,
    /// Let nature pick the worst row of each set
    #[arg(long)]
    pessimistic: bool,
    /// Maximise the discounted sum of rewards
    #[arg(long, value_name = "G")]
    discount: Option<Rational>,
    /// Maximise the sum of rewards over this many steps
    #[arg(long, value_name = "H")]
    horizon: Option<u64>,
    /// Turn each row q into TAU q + (1 - TAU) e_s, which ends cycles
    #[arg(long, value_name = "TAU")]
    aperiodicity: Option<Rational>,
    /// Divide rows that do not sum to 1 by their sums
    #[arg(long)]
    pub(crate) rescale: bool,
    /// Give each pair its mean reward, wherever nature moves the row
    #[arg(long)]
    pub(crate) mean_rewards: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Arithmetic {
    Plain(Precision),
    Certified,
    Auto,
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

fn set_names() -> impl TypedValueParser<Value = Set> {
    PossibleValuesParser::new(Set::ALL.iter().map(|set| set.name())).try_map(|name| name.parse())
}

impl Arguments {
    /// The span at which a run ends, unless it has a horizon.
    pub(crate) fn final_span(&self) -> Option<f64> {
        let lost =
            self.discount.as_ref().map_or(1.0, |discount| (Rational::from(1) - discount).to_f64());
        self.horizon.is_none().then(|| self.epsilon.to_f64() * lost)
    }

    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::new(self.epsilon.clone());
        if let Some(set) = self.set {
            settings = settings.set(set);
        }
        if let Some(bits) = self.max_bits {
            settings = settings.max_bits(bits);
        }
        if self.pessimistic {
            settings = settings.pessimistic();
        }
        if let Some(discount) = &self.discount {
            settings = settings.discount(discount.clone());
        }
        if let Some(horizon) = self.horizon {
            settings = settings.horizon(horizon);
        }
        if let Some(weight) = &self.aperiodicity {
            settings = settings.aperiodicity(weight.clone());
        }
        if let Some(iterations) = self.max_iterations {
            settings = settings.max_iterations(iterations);
        }
        settings
    }
}
