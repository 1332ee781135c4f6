//! A fixed Markov chain: its classes, its gain and bias, and how often it visits each state.

mod allowance;
mod classes;
mod clusters;
mod direct;
mod double;
mod factors;
mod front;
mod krylov;
mod linear;
mod plan;
mod refine;
mod rows;
mod strategy;
mod survey;
mod system;
mod values;
mod visits;

pub(crate) use allowance::Allowance;
pub(crate) use rows::Rows;
use strategy::Strategy;
pub(crate) use values::Values;

use crate::model::Graph;

/// Solves one chain after another on the same states, and keeps what serves the next: the order of
/// elimination, the pins and the memory.
#[derive(Clone, Debug)]
pub(crate) struct ChainSolver {
    pub(crate) allowance: Allowance,
    strategy: Strategy,
    /// At least one state, each likely to be visited often.
    pins: Vec<usize>,
    memory: Vec<f64>,
}

impl ChainSolver {
    pub(crate) fn new(allowance: Allowance) -> Self {
        Self { allowance, strategy: Strategy::default(), pins: vec![0], memory: Vec::new() }
    }

    /// Whether it has been told of any transitions, or has solved a chain.
    pub(crate) fn has_begun(&self) -> bool {
        self.strategy.has_begun()
    }

    /// Says that the next chains' transitions are mostly among the `shared` ones, if those are
    /// known, and that they are likely to visit a state often. Any that were given earlier stay.
    pub(crate) fn expect(&mut self, shared: Option<Graph>, visited: usize) {
        self.strategy.shared = self.strategy.shared.take().or(shared);
        self.pins = vec![visited];
    }
}
