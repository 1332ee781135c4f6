//! The baseline: extended value iteration as a careful programmer writes it from the paper, in
//! `f64` on one thread, compiled for this processor. It checks nothing and returns no rows.

use evi::Model;
use fearless_simd::{Level, dispatch};

/// A model in compressed rows.
#[derive(Debug, Default)]
pub(crate) struct Table {
    pub(crate) states: usize,
    /// For each state, its pairs.
    pub(crate) actions: Vec<std::ops::Range<usize>>,
    pub(crate) pairs: Vec<Pair>,
    pub(crate) next: Vec<u32>,
    pub(crate) probability: Vec<f64>,
}

#[derive(Debug)]
pub(crate) struct Pair {
    pub(crate) reward: f64,
    pub(crate) radius: f64,
    pub(crate) entries: std::ops::Range<usize>,
}

impl Table {
    pub(crate) fn new(model: &Model<f64>) -> Self {
        let mut table = Self { states: model.state_count(), ..Self::default() };
        for state in 0..table.states {
            let first = table.pairs.len();
            for pair in model.pairs(state) {
                let start = table.next.len();
                table.next.extend(pair.transitions().map(|(next, _)| next as u32));
                table.probability.extend(pair.transitions().map(|(_, p)| p));
                table.pairs.push(Pair {
                    reward: *pair.reward(),
                    radius: *pair.radius(),
                    entries: start..table.next.len(),
                });
            }
            table.actions.push(first..table.pairs.len());
        }
        table
    }

    pub(crate) fn is_dense(&self) -> bool {
        self.next.len() == self.pairs.len() * self.states
    }
}

/// What a row routine may use: the values, the greatest of them, and, if it asked, their order.
pub(crate) struct Values<'a> {
    pub(crate) u: &'a [f64],
    pub(crate) top: f64,
    pub(crate) ascending: &'a [u32],
}

/// Value iteration round a row routine. It returns the sweeps and the gain.
#[inline(always)]
pub(crate) fn iterate(
    table: &Table,
    epsilon: f64,
    sorted: bool,
    mut maximum: impl FnMut(&Pair, &Values<'_>) -> f64,
) -> (u64, f64) {
    let (mut u, mut next) = (vec![0.0; table.states], vec![0.0; table.states]);
    let (mut policy, mut ascending): (_, Vec<u32>) =
        (vec![0; table.states], (0..table.states as u32).collect());
    let mut sweeps = 0;
    loop {
        sweeps += 1;
        if sorted {
            ascending
                .sort_by(|&a, &b| f64::total_cmp(&u[a as usize], &u[b as usize]).then(a.cmp(&b)));
        }
        let values = Values {
            top: u.iter().fold(f64::MIN, |top, &x| if x > top { x } else { top }),
            u: &u,
            ascending: &ascending,
        };
        let (mut low, mut high) = (f64::MAX, f64::MIN);
        for (((actions, new), old), choice) in
            table.actions.iter().zip(&mut next).zip(&u).zip(&mut policy)
        {
            let mut best = f64::MIN;
            for (action, pair) in table.pairs[actions.clone()].iter().enumerate() {
                let value = pair.reward + maximum(pair, &values);
                if value > best {
                    (best, *choice) = (value, action as u32);
                }
            }
            *new = best;
            (low, high) = (lesser(low, best - old), -lesser(-high, old - best));
        }
        if high - low < epsilon {
            std::hint::black_box(policy);
            return (sweeps, (low + high) / 2.0);
        }
        std::mem::swap(&mut u, &mut next);
    }
}

#[inline(always)]
pub(crate) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| a[lane].mul_add(b[lane], sums[lane]));
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (halves[0] + halves[2])
        + (halves[1] + halves[3])
        + a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum::<f64>()
}

/// Copies a full row, moves the budget from the lowest states to `top`, and takes the expectation.
#[inline(always)]
pub(crate) fn dense_maximum(
    table: &Table,
    pair: &Pair,
    values: &Values<'_>,
    top: usize,
    q: &mut [f64],
) -> f64 {
    q.copy_from_slice(&table.probability[pair.entries.clone()]);
    let mut left = lesser(pair.radius / 2.0, 1.0 - q[top]);
    q[top] += left;
    for &state in values.ascending {
        if left <= 0.0 {
            break;
        }
        let taken = lesser(left, q[state as usize]);
        q[state as usize] -= taken;
        left -= taken;
    }
    dot(q, values.u)
}

/// A sparse row's values and probabilities, lowest value first, by insertion.
#[inline(always)]
pub(crate) fn sorted_row<'r>(
    table: &Table,
    pair: &Pair,
    u: &[f64],
    scratch: &'r mut [f64],
) -> [&'r [f64]; 2] {
    let (next, probability) =
        (&table.next[pair.entries.clone()], &table.probability[pair.entries.clone()]);
    let (masses, values) = scratch[..2 * next.len()].split_at_mut(next.len());
    for (mut at, (&next, &p)) in next.iter().zip(probability).enumerate() {
        let value = u[next as usize];
        while at > 0 && values[at - 1] > value {
            (values[at], masses[at]) = (values[at - 1], masses[at - 1]);
            at -= 1;
        }
        (values[at], masses[at]) = (value, p);
    }
    [values, masses]
}

/// The expectation of a sorted row once the budget has gone from its lowest entries to `top`.
#[inline(always)]
pub(crate) fn sparse_maximum([values, masses]: [&[f64]; 2], radius: f64, top: f64) -> f64 {
    let mut left = lesser(radius / 2.0, 1.0);
    let mut sum = left * top;
    for (value, &p) in values.iter().zip(masses) {
        let taken = lesser(left, p);
        left -= taken;
        sum += (p - taken) * value;
    }
    sum
}

/// The same without the copy: the expectation of the row where it lies, and then a walk from the
/// lowest states that corrects it.
#[inline(always)]
fn dense_maximum_in_place(table: &Table, pair: &Pair, values: &Values<'_>) -> f64 {
    let (row, mut left) =
        (&table.probability[pair.entries.clone()], lesser(pair.radius / 2.0, 1.0));
    let mut sum = dot(row, values.u);
    for &state in values.ascending {
        if left <= 0.0 {
            break;
        }
        let taken = lesser(left, row[state as usize]);
        sum += taken * (values.top - values.u[state as usize]);
        left -= taken;
    }
    sum
}

pub(crate) fn solve(table: &Table, epsilon: f64) -> (u64, f64) {
    if table.is_dense() {
        dispatch!(Level::new(), _ => iterate(table, epsilon, true, #[inline(always)] |pair, values| {
            dense_maximum_in_place(table, pair, values)
        }))
    } else {
        let mut row = vec![0.0; 2 * table.states];
        dispatch!(Level::new(), _ => iterate(table, epsilon, false, #[inline(always)] |pair, values| {
            sparse_maximum(sorted_row(table, pair, values.u, &mut row), pair.radius, values.top)
        }))
    }
}
