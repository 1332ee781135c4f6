//! Reading a model from a file of any kind, which its extension tells.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use clap::Args;
use evi::{Axes, Model, Names, Prism, RowSums, Scalar};

/// How a model's file is read.
#[derive(Clone, Debug, Args)]
pub(crate) struct Source {
    /// Which of a PRISM model's reward structures, by name or by number [default: the first]
    #[arg(long, value_name = "NAME")]
    rewards: Option<String>,
    /// The axes of an .npz file's transitions, if its shapes leave them open: sas or ass
    #[arg(long, visible_alias = "axes", value_name = "AXES")]
    layout: Option<Axes>,
    /// Divide rows that do not sum to 1 by their sums
    #[arg(long)]
    rescale: bool,
}

/// Formats that people hold models in, and what to do about each.
const UNSUPPORTED: [(&[&str], &str); 6] = [
    (
        &["prism", "nm", "pm", "sm"],
        "PRISM's language is not supported; export the model with `prism -exportmodel MODEL.all`",
    ),
    (&["jani", "drn", "umb"], "this format is not supported; export PRISM's explicit files"),
    (&["lab", "srew", "trew", "sta"], "give the .tra file that this one lies beside"),
    (
        &["npy", "mat", "pkl", "pickle", "h5", "nc"],
        "this format is not supported; save the arrays with numpy.savez",
    ),
    (&["xlsx", "xls", "ods", "parquet", "json"], "this format is not supported; save it as CSV"),
    (&["gz", "xz", "bz2", "zst", "zip"], "compressed files are not supported; unpack it"),
];

/// A model, with any names that its files give.
pub(crate) struct Loaded<T: Scalar> {
    pub(crate) model: Model<T>,
    #[allow(dead_code, reason = "only one of the examples shows them")]
    pub(crate) names: Option<Names>,
}

impl Source {
    pub(crate) fn read<T: Scalar>(
        &self,
        path: &Path,
        precision: T::Precision,
    ) -> Result<Loaded<T>, String> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let (is_prism, is_npz) = (matches!(&extension[..], "tra" | "pexp"), extension == "npz");
        let sums = if self.rescale { RowSums::Rescale } else { RowSums::Check };
        let in_file = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        if let Some((_, remedy)) =
            UNSUPPORTED.iter().find(|(extensions, _)| extensions.contains(&&extension[..]))
        {
            return Err(in_file(remedy));
        } else if self.rewards.is_some() && !is_prism {
            return Err(in_file(&"--rewards is for PRISM's files; this one has a single reward"));
        } else if self.layout.is_some() && !is_npz {
            return Err(in_file(&"--layout is for .npz files"));
        } else if is_prism {
            let read = Prism::read_with(path, self.rewards.as_deref(), precision, sums);
            let Prism { model, names, .. } = read.map_err(|error| error.to_string())?;
            return Ok(Loaded { model, names: Some(names) });
        }
        let file = File::open(path).map_err(|error| in_file(&error))?;
        let model = match is_npz {
            true => Model::read_npz_with(BufReader::new(file), self.layout, precision, sums),
            false => Model::read_csv_with(file, precision, sums),
        };
        Ok(Loaded { model: model.map_err(|error| in_file(&error))?, names: None })
    }
}
