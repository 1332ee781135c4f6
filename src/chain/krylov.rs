//! Solving a chain's system by the generalised minimal residual method of Saad and Schultz.
//!
//! It suits chains whose factors would fill in. Those mix quickly but for a few slow modes, and each
//! of these costs only some steps.

use super::clusters::Clusters;
use super::double::largest;
use super::factors::Sums;
use super::system::{Question, System};

/// The steps before a restart, which loses what has been learnt of the slow modes. They double after
/// each run that uses them all, as far as the numbers that the basis may hold allow.
const FIRST_STEPS: usize = 64;
const MOST_STEPS: usize = 256;
const LEAST_STEPS: usize = 24;
const BASIS_NUMBERS: usize = 1 << 26;

/// A run that comes down to this share of its first residual within so many steps ends there, since
/// short runs spend less on keeping their basis orthogonal. A longer one goes as far as it can.
const SHORT_RUN: usize = 24;
const SHORT_REACH: f64 = 1e-4;
const LONG_REACH: f64 = 1e-11;

/// A state that all but never moves is scaled as if it moved this often.
const LEAST_OUTFLOW: f64 = 1e-100;

/// What one run of steps has found.
pub(super) struct Estimate {
    pub(super) x: Vec<f64>,

    pub(super) products: u64,
}

/// A plane rotation.
#[derive(Clone, Copy)]
struct Rotation {
    cosine: f64,
    sine: f64,
}

impl Rotation {
    fn apply(self, pair: &mut [f64]) {
        let (a, b) = (pair[0], pair[1]);
        pair[0] = self.cosine * a + self.sine * b;
        pair[1] = self.cosine * b - self.sine * a;
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    Sums { zero: 0.0, term: 0.0 }.add_dot(&mut sum, a, b);
    sum
}

fn add_multiple(to: &mut [f64], vector: &[f64], factor: f64) {
    Sums { zero: 0.0, term: 0.0 }.add_multiple(to, vector, &factor);
}

/// What steps on one chain share.
pub(super) struct Steps {
    /// How long the chain stays in each state, by which its unknown is scaled. A pin's is a gain.
    stays: Vec<f64>,
    clusters: Option<Clusters>,
    /// The steps that the next run may take.
    length: usize,
}

impl Steps {
    pub(super) fn new(system: &System<'_, f64>) -> Self {
        let stay = |state: usize| {
            let moving: f64 =
                system.row(state).filter(|entry| entry.0 != state).map(|entry| entry.1).sum();
            let outflow = system.fading.lost + system.fading.kept * moving;
            if system.classes.is_pin(state) { 1.0 } else { 1.0 / outflow.max(LEAST_OUTFLOW) }
        };
        Self {
            stays: (0..system.graph.node_count()).map(stay).collect(),
            clusters: Clusters::of(system),
            length: FIRST_STEPS,
        }
    }

    /// A cheap first guess at the solution, which the steps work through.
    fn guess(&self, system: &System<'_, f64>, question: Question, sides: &[f64]) -> Vec<f64> {
        let mut x: Vec<f64> =
            sides.iter().zip(&self.stays).map(|(side, stay)| side * stay).collect();
        if let (Some(clusters), Question::Values) = (&self.clusters, question) {
            clusters.add_slow_part(system, sides, &mut x);
        }
        x
    }

    /// Steps from 0 until no more than a share `goal` of the residual is left, or a restart is due.
    pub(super) fn solve(
        &mut self,
        system: &System<'_, f64>,
        question: Question,
        sides: &[f64],
        goal: f64,
    ) -> Estimate {
        let states = sides.len();
        let largest = largest(sides);
        let mut next: Vec<f64> = sides.iter().map(|side| side / largest).collect();
        let length = dot(&next, &next).sqrt();
        if !length.is_normal() {
            return Estimate { x: vec![0.0; states], products: 0 };
        }

        // The residual in the rotated basis, and the columns of the triangle that maps to it.
        let (mut residual, mut columns) = (vec![length], Vec::<Vec<f64>>::new());
        let (mut basis, mut rotations) = (Vec::<Vec<f64>>::new(), Vec::<Rotation>::new());
        let mut size = length;

        for step in 0..(BASIS_NUMBERS / states).clamp(LEAST_STEPS, self.length).min(states) {
            next.iter_mut().for_each(|entry| *entry /= size);
            let mut guess = self.guess(system, question, &next);
            basis.push(std::mem::replace(&mut next, system.apply(question, &mut guess)));
            let mut column = orthogonalise(&mut next, &basis);
            size = column[step + 1];

            rotations
                .iter()
                .enumerate()
                .for_each(|(at, rotation)| rotation.apply(&mut column[at..]));
            let hypotenuse = libm::hypot(column[step], size);
            if !hypotenuse.is_normal() {
                break;
            }
            let rotation = Rotation { cosine: column[step] / hypotenuse, sine: size / hypotenuse };
            column[step] = hypotenuse;
            residual.push(0.0);
            rotation.apply(&mut residual[step..]);
            rotations.push(rotation);
            columns.push(column);
            let reach = if step < SHORT_RUN { SHORT_REACH } else { LONG_REACH };
            if residual[step + 1].abs() <= goal.max(reach) * length {
                break;
            }
        }

        self.length = self.length.max(2 * basis.len()).min(MOST_STEPS);
        let mut x = vec![0.0; states];

        for (step, column) in columns.iter().enumerate().rev() {
            let weight = residual[step] / column[step];
            add_multiple(&mut residual[..step], column, -weight);
            add_multiple(&mut x, &basis[step], weight * largest);
        }
        let products = basis.len() * (system.masses.len() + states * basis.len());
        Estimate { x: self.guess(system, question, &x), products: products as u64 }
    }
}

/// Takes from a vector its part along each of the basis. Gives those, and the length of the rest.
fn orthogonalise(vector: &mut [f64], basis: &[Vec<f64>]) -> Vec<f64> {
    let mut parts = Vec::with_capacity(basis.len() + 1);
    for earlier in basis {
        let part = dot(earlier, vector);
        add_multiple(vector, earlier, -part);
        parts.push(part);
    }
    parts.push(dot(vector, vector).sqrt());
    parts
}
