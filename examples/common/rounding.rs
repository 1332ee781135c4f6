//! The flags that change how a scalar rounds, and where rows are stored.

use clap::Args;
use evi::{Precision, RoundingMode, Scheme, SoftFormat};

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct Rounding {
    /// How arithmetic rounds: nearest, up, down, zero or stochastic [default: nearest]
    #[arg(long, value_name = "MODE")]
    rounding: Option<RoundingMode>,
    /// The seed of stochastic rounding [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Leave no number between zero and the least normal one
    #[arg(long)]
    no_subnormals: bool,
    /// Store the rows in this narrower format, such as f32 or bf16
    #[arg(long, value_name = "FORMAT")]
    storage: Option<SoftFormat>,
}

impl Rounding {
    /// A scheme with these flags applied.
    pub(crate) fn apply(self, scheme: Scheme) -> Result<Scheme, String> {
        let mut precision = scheme.precision();
        let named = precision.soft().map_or(RoundingMode::Nearest, SoftFormat::mode);
        let mode = match (self.rounding.unwrap_or(named), self.seed) {
            (RoundingMode::Stochastic { .. }, Some(seed)) => RoundingMode::Stochastic { seed },
            (mode, _) => mode,
        };
        if mode != named || self.no_subnormals {
            let format = precision.soft().ok_or_else(|| {
                format!("{precision} has no choice of rounding or subnormals; use e<E>m<M>, such as e8m15")
            })?;
            let format = if self.no_subnormals { format.without_subnormals() } else { format };
            precision = Precision::Soft(format.rounding(mode));
        }
        Ok(Scheme::new(precision, scheme.storage().or(self.storage)))
    }
}
