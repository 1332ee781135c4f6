//! The model to be certified, in `f64` and exactly. Most answers need only the first.

use std::sync::OnceLock;

use super::structure::Structure;
use crate::error::Result;
use crate::model::{Model, ModelView};
use crate::scalar::{Rational, Scalar};
use crate::sets::ConfidenceSet;
use crate::solve::Settings;

/// The scalars whose models [`certify`](crate::certify) takes: [`Rational`], and `f64`, whose
/// numbers it reads as the exact fractions that they are.
pub trait Certifiable: Scalar {
    #[doc(hidden)]
    fn source<'a>(model: &'a ModelView<'a, Self>) -> Source<'a>;
}

impl Certifiable for Rational {
    fn source<'a>(model: &'a ModelView<'a, Self>) -> Source<'a> {
        Source::Exact(model)
    }
}

impl Certifiable for f64 {
    fn source<'a>(model: &'a ModelView<'a, Self>) -> Source<'a> {
        Source::Double(model)
    }
}

/// The model as it was given. Other crates cannot name this type.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// In fractions.
    Exact(&'a ModelView<'a, Rational>),
    /// In floats.
    Double(&'a ModelView<'a, f64>),
}

#[derive(Clone, Debug)]
pub(super) struct Prepared<'a> {
    source: Source<'a>,
    /// An exact source in `f64`, unless a reward overflows.
    rounded: Option<Model<f64>>,
    /// A source in `f64` in fractions.
    lifted: OnceLock<Model<Rational>>,
    structure: OnceLock<Structure>,
    /// A lower bound on η.
    pub(super) eta: f64,
}

impl<'a> Prepared<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        let (rounded, eta) = match source {
            Source::Exact(model) => (model.convert().ok(), model.eta().to_f64()),
            Source::Double(model) => (None, model.eta()),
        };
        Self {
            source,
            rounded,
            lifted: OnceLock::new(),
            structure: OnceLock::new(),
            eta: eta.next_down().max(0.0),
        }
    }

    pub(super) fn check<S: ConfidenceSet>(&self, settings: &Settings<S>) -> Result<()> {
        const METHOD: &str = "the certified solver";
        match self.source {
            Source::Exact(model) => settings.require_specification(METHOD, model),
            Source::Double(model) => settings.require_specification(METHOD, model),
        }
    }

    pub(super) fn double(&self) -> Option<&ModelView<'_, f64>> {
        match self.source {
            Source::Exact(_) => self.rounded.as_deref(),
            Source::Double(model) => Some(model),
        }
    }

    pub(super) fn exact(&self) -> &ModelView<'_, Rational> {
        self.source.exact(&self.lifted)
    }

    pub(super) fn structure(&self) -> &Structure {
        self.structure.get_or_init(|| Structure::new(self.exact()))
    }
}

impl<'a> Source<'a> {
    /// The model in fractions, which are kept in `lifted` if they have to be made.
    pub(super) fn exact(
        self,
        lifted: &'a OnceLock<Model<Rational>>,
    ) -> &'a ModelView<'a, Rational> {
        match self {
            Self::Exact(model) => model,
            Self::Double(model) => lifted.get_or_init(|| {
                model
                    .convert()
                    .unwrap_or_else(|_| unreachable!("a fraction holds any finite float"))
            }),
        }
    }
}
