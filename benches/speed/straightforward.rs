//! The other confidence sets, written as the textbook solver is.

use evi::Set;
use fearless_simd::{Level, dispatch};

use crate::textbook::{
    self, Pair, Table, Values, dense_maximum, iterate, lesser, sorted_row, sparse_maximum,
};

pub(crate) fn solve(table: &Table, set: Set, epsilon: f64) -> (u64, f64) {
    let (mut q, mut row, dense) =
        (vec![0.0; table.states], vec![0.0; 2 * table.states], table.is_dense());
    match set {
        Set::L1 => textbook::solve(table, epsilon),
        // A full row's support is every state.
        Set::L1Support => {
            dispatch!(Level::new(), _ => iterate(table, epsilon, dense, #[inline(always)] |pair, values| {
                if dense {
                    return dense_maximum(table, pair, values, values.ascending[table.states - 1] as usize, &mut q);
                }
                let row = sorted_row(table, pair, values.u, &mut row);
                sparse_maximum(row, pair.radius, row[0][row[0].len() - 1])
            }))
        }
        Set::Box => {
            dispatch!(Level::new(), _ => iterate(table, epsilon, true, #[inline(always)] |pair, values| fill_box(table, pair, values, &mut q)))
        }
        _ => iterate(table, epsilon, false, |pair, values| bisect_kl(table, pair, values)),
    }
}

/// Lowers every entry by the radius and hands the freed mass out from the top state down. `extra`
/// is zero before and after.
#[inline(always)]
fn fill_box(table: &Table, pair: &Pair, values: &Values<'_>, extra: &mut [f64]) -> f64 {
    let (next, probability) =
        (&table.next[pair.entries.clone()], &table.probability[pair.entries.clone()]);
    let (mut free, mut sum) = (0.0, 0.0);
    for (&next, &p) in next.iter().zip(probability) {
        let freed = lesser(p, pair.radius);
        (extra[next as usize], free, sum) =
            (freed, free + freed, sum + (p - freed) * values.u[next as usize]);
    }
    for &state in values.ascending.iter().rev() {
        let given = lesser(free, pair.radius + extra[state as usize]);
        (free, sum) = (free - given, sum + given * values.u[state as usize]);
        if free <= 0.0 {
            break;
        }
    }
    next.iter().for_each(|&next| extra[next as usize] = 0.0);
    sum
}

/// Minimises the dual by bisection on its slope. The dual is flat there, so 24 halvings are enough.
fn bisect_kl(table: &Table, pair: &Pair, values: &Values<'_>) -> f64 {
    let entries = || {
        table.next[pair.entries.clone()]
            .iter()
            .map(|&next| values.u[next as usize])
            .zip(&table.probability[pair.entries.clone()])
    };
    let depth = entries().map(|(value, _)| values.top - value).fold(0.0, f64::max);
    if depth == 0.0 {
        return values.top;
    }
    let (mut low, mut high, mut dual) = (0.0, depth / pair.radius.sqrt(), 0.0);
    for _ in 0..24 {
        let nu = values.top + (low + high) / 2.0;
        let (log, inverse) = entries().fold((0.0, 0.0), |(log, inverse), (value, p)| {
            (log + p * (nu - value).ln(), inverse + p / (nu - value))
        });
        let mean = (log - pair.radius).exp();
        dual = nu - mean;
        *(if mean * inverse > 1.0 { &mut low } else { &mut high }) = (low + high) / 2.0;
    }
    dual
}
