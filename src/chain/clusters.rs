//! Clusters of states that only rare moves join, and the chain between them.
//!
//! Each cluster is a slow mode, on which Krylov steps would spend many products. The small chain
//! between the clusters gives those modes at once, and leaves the steps only the fast ones.

use petgraph::unionfind::UnionFind;

use super::classes::Classes;
use super::direct::Direct;
use super::double::Double;
use super::system::{Question, System};
use super::{Allowance, ChainSolver, Rows};
use crate::sets::merge_masses;

/// A move is rare if it has less than this share of the probability of its state's likeliest one.
const RARE: f64 = 0.02;

/// Clusters of fewer states than this, on average, are not worth having.
const LEAST_SIZE: usize = 4;

#[derive(Debug)]
pub(super) struct Clusters {
    of_state: Vec<u32>,
    sizes: Vec<f64>,
    /// The chain between them, in which each state of a cluster counts alike, and its factors.
    rows: Rows<f64>,
    classes: Classes,
    direct: Direct<f64>,
}

impl Clusters {
    /// For a chain with one class, if it has several clusters and theirs is a chain worth eliminating.
    pub(super) fn of(system: &System<'_, f64>) -> Option<Self> {
        let (states, &[pin]) = (system.graph.node_count(), &system.classes.pins[..]) else {
            return None;
        };
        let mut joined = UnionFind::<u32>::new(states);
        for state in 0..states {
            let moves = system.row(state).filter(|(next, _)| *next != state);
            let least = RARE * moves.clone().fold(0.0, |most, (_, &mass)| mass.max(most));
            for (next, _) in moves.filter(|(_, mass)| **mass >= least) {
                joined.union(state as u32, next as u32);
            }
        }
        let (mut numbers, mut sizes) = (vec![None; states], Vec::new());
        let number = |root: u32| {
            let number = *numbers[root as usize].get_or_insert(sizes.len());
            sizes.resize(sizes.len().max(number + 1), 0.0);
            sizes[number] += 1.0;
            number as u32
        };
        let of_state: Vec<u32> = joined.into_labeling().into_iter().map(number).collect();
        (2..=states / LEAST_SIZE).contains(&sizes.len()).then_some(())?;

        let mut flows = vec![Vec::new(); sizes.len()];
        for (state, &from) in of_state.iter().enumerate() {
            let leaving = system.row(state).filter(|(next, _)| of_state[*next] != from);
            flows[from as usize].extend(
                leaving.map(|(next, mass)| (of_state[next] as usize, mass / sizes[from as usize])),
            );
        }
        let mut rows = Rows::with_capacity(sizes.len(), 0);
        for row in &mut flows {
            merge_masses(row);
            rows.push(row);
        }

        let (mut solver, mut classes) =
            (ChainSolver::new(Allowance::DEFAULT), Classes::single(of_state[pin] as usize));
        let mut double = Double::new(&rows.graph, rows.masses.clone(), system.fading.clone());
        double.factor(&solver.strategy.choose(&rows.graph)?, &mut classes, &mut solver).ok()?;
        Some(Self { direct: double.direct?, of_state, sizes, rows, classes })
    }

    /// Adds to `x` the part of a solution for these sides that is level within each cluster.
    pub(super) fn add_slow_part(&self, system: &System<'_, f64>, sides: &[f64], x: &mut [f64]) {
        let mut means = vec![0.0; self.sizes.len()];
        self.of_state
            .iter()
            .zip(sides)
            .for_each(|(&cluster, side)| means[cluster as usize] += side);
        means.iter_mut().zip(&self.sizes).for_each(|(mean, size)| *mean /= size);
        let Rows { graph, masses } = &self.rows;
        let small = System { graph, masses, fading: system.fading, classes: &self.classes };
        let mut levels = self.direct.solve(&small, Question::Values, &means);

        // The small chain's pin may lie in another cluster than this chain's.
        let (gain, pin) =
            (std::mem::take(&mut levels[self.classes.pins[0]]), system.classes.pins[0]);
        let base = levels[self.of_state[pin] as usize];
        self.of_state
            .iter()
            .zip(&mut *x)
            .for_each(|(&cluster, x)| *x += levels[cluster as usize] - base);
        x[pin] += gain + system.fading.lost * base;
    }
}
