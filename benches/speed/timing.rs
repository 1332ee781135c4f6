//! Timing and printing.

use std::hint::black_box;
use std::time::Instant;

/// Seconds spent on one comparison, unless a single round takes longer.
const BUDGET: f64 = 0.5;

pub(crate) fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads are available")
}

/// The best time of each contender. They take turns, so that a noisy moment is shared.
pub(crate) fn race<const N: usize>(mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let (began, mut best, mut rounds) = (Instant::now(), [f64::INFINITY; N], 0);
    while began.elapsed().as_secs_f64() < if rounds < 3 { 6.0 * BUDGET } else { BUDGET } {
        for (contender, best) in contenders.iter_mut().zip(&mut best) {
            // Each turn is long enough for the contender to get its own data back into the cache.
            let turn = Instant::now();
            while turn.elapsed().as_secs_f64() < BUDGET / 25.0 {
                let start = Instant::now();
                contender();
                *best = best.min(start.elapsed().as_secs_f64());
            }
        }
        rounds += 1;
    }
    best
}

pub(crate) fn time<V>(mut work: impl FnMut() -> V) -> f64 {
    race([&mut || keep(work())])[0]
}

pub(crate) fn keep<V>(value: V) {
    black_box(value);
}

/// Keeps a result that must be a success.
pub(crate) fn must<V, E: std::fmt::Debug>(result: Result<V, E>) {
    keep(result.expect("the benchmark's input is valid"));
}

pub(crate) fn heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A time with three digits and a unit.
pub(crate) fn shown(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (unit, name) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    let value = seconds / unit;
    format!("{value:.*} {name}", usize::from(value < 100.0) + usize::from(value < 10.0))
}
