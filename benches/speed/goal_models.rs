//! Models that end at a goal, as PRISM's files. State 0 is the start, and the last state the goal.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Probabilities are in thousandths, and an interval reaches a tenth of its middle to each side.
type Row = Vec<(usize, u32)>;

pub(crate) struct Family {
    pub(crate) name: &'static str,
    /// Whether it asks for the greatest chance of the goal. If not, it asks for the least number of steps.
    pub(crate) is_reach: bool,
    /// A state's choices, given the number of states.
    choices: fn(usize, usize, &mut Xoshiro256PlusPlus) -> Vec<Row>,
}

pub(crate) const FAMILIES: [Family; 5] = [
    Family { name: "grid", is_reach: false, choices: |state, states, _| slippery(state, states) },
    Family {
        name: "lake",
        is_reach: true,
        choices: |state, states, random| {
            if state > 0 && random.random_bool(0.1) { Vec::new() } else { slippery(state, states) }
        },
    },
    Family {
        name: "random-cost",
        is_reach: false,
        choices: |_, states, random| {
            (0..3)
                .map(|_| with_ends(scattered(0..states - 1, random), &[states - 1], random))
                .collect()
        },
    },
    Family {
        name: "random-reach",
        is_reach: true,
        choices: |state, states, random| {
            let row =
                |_| with_ends(scattered(0..states - 2, random), &[states - 2, states - 1], random);
            (0..if state == states - 2 { 0 } else { 3 }).map(row).collect()
        },
    },
    Family { name: "stages", is_reach: false, choices: stage },
];

/// A move on a square goes astray to each side one time in ten.
fn slippery(state: usize, states: usize) -> Vec<Row> {
    let side = states.isqrt();
    let (x, y) = (state % side, state / side);
    let around = [(x + 1, y), (x, y + 1), (x.max(1) - 1, y), (x, y.max(1) - 1)]
        .map(|(x, y)| x.min(side - 1) + side * y.min(side - 1));
    (0..4)
        .map(|way| {
            vec![(around[way], 800), (around[(way + 1) % 4], 100), (around[(way + 3) % 4], 100)]
        })
        .collect()
}

fn scattered(among: std::ops::Range<usize>, random: &mut Xoshiro256PlusPlus) -> Row {
    let (first, second) = (random.random_range(100..=400), random.random_range(100..=400));
    [first, 500 - first, second, 500 - second]
        .map(|mass| (random.random_range(among.clone()), mass))
        .into()
}

/// Each end gets from 0.5% to 2%.
fn with_ends(mut row: Row, ends: &[usize], random: &mut Xoshiro256PlusPlus) -> Row {
    for &end in ends {
        let mass = random.random_range(5..=20);
        row[0].1 -= mass;
        row.push((end, mass));
    }
    row
}

/// As in a protocol, each step leads to the next of 100 stages or is tried again.
fn stage(state: usize, states: usize, random: &mut Xoshiro256PlusPlus) -> Vec<Row> {
    let width = states / 100;
    let next = (state / width + 1) * width;
    let row = |_| {
        let mut row = scattered(next.min(states - 1)..(next + width).min(states), random);
        row[0].0 = state;
        row
    };
    (0..3).map(row).collect()
}

impl Family {
    /// Writes the files of a model with about so many states, and gives the path of the transitions.
    pub(crate) fn write(
        &self,
        states: usize,
        has_intervals: bool,
        folder: &Path,
    ) -> std::io::Result<PathBuf> {
        let (states, mut random) =
            (states.isqrt().pow(2), Xoshiro256PlusPlus::seed_from_u64(states as u64));
        let (mut body, mut choices, mut lines) = (String::new(), 0, 0);
        for state in 0..states {
            let mut rows = if state == states - 1 {
                Vec::new()
            } else {
                (self.choices)(state, states, &mut random)
            };
            rows.resize(rows.len().max(1), vec![(state, 1000)]);
            for (choice, row) in rows.iter_mut().enumerate() {
                row.sort_unstable();
                for repeats in row.chunk_by(|a, b| a.0 == b.0) {
                    let (next, mass) =
                        (repeats[0].0, f64::from(repeats.iter().map(|entry| entry.1).sum::<u32>()));
                    let [low, middle, high] =
                        [9.0, 10.0, 11.0].map(|tenths| (mass * tenths / 1e4).min(1.0));
                    _ = match has_intervals {
                        true => writeln!(body, "{state} {choice} {next} [{low},{high}]"),
                        false => writeln!(body, "{state} {choice} {next} {middle}"),
                    };
                    lines += 1;
                }
            }
            choices += rows.len();
        }
        let path = folder.join(format!(
            "{}-{states}-{}.tra",
            self.name,
            if has_intervals { "interval" } else { "plain" }
        ));
        std::fs::write(&path, format!("{states} {choices} {lines}\n{body}"))?;
        std::fs::write(
            path.with_extension("lab"),
            format!("0=\"init\" 1=\"goal\"\n0: 0\n{}: 1\n", states - 1),
        )?;
        if !self.is_reach {
            let steps: String = (0..states - 1).map(|state| format!("{state} 1\n")).collect();
            std::fs::write(
                path.with_extension("srew"),
                format!("{states} {}\n{steps}", states - 1),
            )?;
        }
        Ok(path)
    }
}
