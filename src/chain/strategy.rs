//! Choosing between elimination and Krylov steps, for one chain after another.

use std::sync::Arc;

use super::plan::Plan;
use super::survey::Survey;
use crate::limits;
use crate::model::Graph;

/// The transitions of all actions are ordered together, once for all policies, unless they are more
/// than this many times those of one policy.
const SHARED_PATTERN: usize = 4;

/// Ordering a graph costs about this many Krylov products for each of its edges and states, and
/// this many for the square of its widest layer.
const ORDERING_WORK: u64 = 1000;
const WIDE_ORDERING_WORK: u64 = 4;

/// Elimination does this many products in the time of a Krylov step's one.
const DENSE_SPEED: u64 = 8;

/// The most numbers in the factors.
const MOST_NUMBERS: usize = (limits::FACTOR_BYTES / size_of::<f64>() as u64) as usize;

/// A plan, with the number that each edge of a chain has in it.
#[derive(Debug)]
pub(super) struct Located {
    pub(super) plan: Arc<Plan>,
    pub(super) edges: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Strategy {
    /// Where any action may lead, as long as that is worth ordering.
    pub(super) shared: Option<Graph>,
    plan: Option<Arc<Plan>>,
    /// The last chain that looked too wide. One with half as many edges is looked at afresh.
    wide: Option<Wide>,
}

#[derive(Clone, Copy, Debug)]
struct Wide {
    edges: usize,
    /// What ordering it is likely to cost.
    ordering: u64,
    /// The products of eliminating it, once it has been ordered. `u64::MAX` if the factors do not fit.
    products: Option<u64>,
    /// Whether Krylov steps have turned out worse all the same.
    steps_failed: bool,
}

impl Strategy {
    pub(super) fn has_begun(&self) -> bool {
        self.shared.is_some() || self.plan.is_some() || self.wide.is_some()
    }

    /// A plan for a chain, if elimination looks best.
    pub(super) fn choose(&mut self, graph: &Graph) -> Option<Located> {
        if let Some(wide) = self.wide.filter(|wide| 2 * graph.edge_count() > wide.edges) {
            return if wide.steps_failed { self.insist(graph) } else { None };
        } else if let Some(located) = self.locate(graph) {
            return Some(located);
        }
        let shared = self
            .shared
            .take()
            .filter(|all| all.edge_count() <= SHARED_PATTERN * graph.edge_count());
        if let Some(shared) = shared {
            let covered = shared.covers(graph);
            let pattern = if covered { shared.clone() } else { shared.union(graph) };
            if Survey::of(&pattern).is_narrow {
                self.shared = Some(shared);
                return self.make(pattern, graph);
            }
        }
        let survey = Survey::of(graph);
        if survey.is_narrow {
            return self.make(graph.clone(), graph);
        }
        let products = (survey.widest.saturating_pow(2) > MOST_NUMBERS).then_some(u64::MAX);
        let ordering = ORDERING_WORK * (graph.edge_count() + graph.node_count()) as u64
            + WIDE_ORDERING_WORK * (survey.widest as u64).pow(2);
        self.wide =
            Some(Wide { edges: graph.edge_count(), ordering, products, steps_failed: false });
        None
    }

    /// A plan for a chain, unless its factors would not fit.
    pub(super) fn insist(&mut self, graph: &Graph) -> Option<Located> {
        if self.wide.is_some_and(|wide| wide.products == Some(u64::MAX)) {
            return None;
        }
        self.locate(graph).or_else(|| self.make(graph.clone(), graph))
    }

    /// Whether to give up Krylov steps, which have `stalled` or `spent` so many products on one
    /// solve. Each alternative is taken up once the steps have cost as much as it would.
    pub(super) fn gives_up_steps(&mut self, graph: &Graph, spent: u64, stalled: bool) -> bool {
        let Some(wide) = self.wide else { return false };

        let is_due = |products: u64| stalled || products / DENSE_SPEED <= spent;
        if !wide.products.map_or(stalled || spent >= wide.ordering, is_due) {
            return false;
        }
        let Some(Located { plan, .. }) = self.insist(graph) else { return false };
        let steps_failed = is_due(plan.products);
        self.wide = Some(Wide { products: Some(plan.products), steps_failed, ..wide });
        steps_failed
    }

    fn locate(&self, graph: &Graph) -> Option<Located> {
        let plan = self.plan.as_ref()?;
        Some(Located { edges: plan.locate(graph)?, plan: plan.clone() })
    }

    fn make(&mut self, pattern: Graph, graph: &Graph) -> Option<Located> {
        self.plan = None;
        self.plan = Plan::new(pattern, MOST_NUMBERS).map(Arc::new);
        if self.plan.is_none() {
            self.wide = Some(Wide {
                edges: graph.edge_count(),
                ordering: 0,
                products: Some(u64::MAX),
                steps_failed: false,
            });
        }
        self.locate(graph)
    }
}
