//! The flags that change how a scalar rounds, and where rows are stored.

use clap::Args;
use evi::{Precision, RoundingMode, Scheme, SoftFormat};

/// The significant bits that every mode but rounding to nearest needs.
const LEAST_BITS: u32 = 3;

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
        if mode != RoundingMode::Nearest && precision.bits().is_some_and(|bits| bits < LEAST_BITS) {
            return Err(format!(
                "{precision} can only round to nearest: other modes need two fraction bits"
            ));
        }
        if mode != named || self.no_subnormals {
            let format = precision.soft().ok_or_else(|| {
                format!("{precision} has no choice of rounding or subnormals; use e<E>m<M>, such as e8m15")
            })?;
            let format = if self.no_subnormals { format.without_subnormals() } else { format };
            precision = Precision::Soft(format.rounding(mode));
        }
        match scheme.storage().or(self.storage) {
            Some(storage) if precision.bits().is_some_and(|bits| bits < storage.bits()) => {
                Err(format!(
                    "{storage} has more bits than {precision}: rows are stored in the narrower format"
                ))
            }
            storage => Ok(Scheme::new(precision, storage)),
        }
    }

    /// The same for all the schemes of a run, one of which must have a use for any seed.
    pub(crate) fn apply_to_all(self, schemes: &[Scheme]) -> Result<Vec<Scheme>, String> {
        let schemes =
            schemes.iter().map(|&scheme| self.apply(scheme)).collect::<Result<Vec<_>, _>>()?;
        let mut modes =
            schemes.iter().filter_map(|scheme| scheme.precision().soft()).map(SoftFormat::mode);
        match self.seed.is_none()
            || modes.any(|mode| matches!(mode, RoundingMode::Stochastic { .. }))
        {
            true => Ok(schemes),
            false => Err("--seed needs --rounding stochastic".into()),
        }
    }
}
