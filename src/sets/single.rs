//! One set by itself, outside any model.

use nalgebra::DVector;

use super::{AnySet, ConfidenceSet, Ranking, Set};
use crate::error::{
    Fault, Result, check_count, check_format, check_number, check_shape, check_vector, shown,
};
use crate::limits;
use crate::model::{Draft, RowSums, admit_radius};
use crate::scalar::{Arithmetic, Scalar};

/// The best or worst row of one confidence set.
///
/// ```
/// let evi::Optimum { row, value } = evi::transfer(&[0.5, 0.5], &0.5, &[4.0, 0.0])?;
/// assert_eq!((row[0], row[1], value), (0.75, 0.25, 3.0));
/// # Ok::<(), evi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Optimum<T: Scalar> {
    /// The distribution.
    pub row: DVector<T>,
    /// Its expected value.
    pub value: T,
}

/// The transfer routine: the distribution within `radius` of `centre`, in the L1 norm, that has
/// the greatest expected value. Ties follow the natural order of the states.
///
/// ```
/// let best = evi::transfer(&[0.25, 0.5, 0.25], &1.0, &[1.0, 0.0, 4.0])?;
/// assert_eq!(best.row.as_slice(), [0.25, 0.0, 0.75]);
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ, a number is not finite, the centre is no distribution or the radius is
/// negative.
pub fn transfer<T: Scalar>(centre: &[T], radius: &T, values: &[T]) -> Result<Optimum<T>> {
    Set::L1.maximize(centre, radius, values)
}

/// The distribution between two vectors of bounds that has the greatest expected value.
///
/// ```
/// let best = evi::maximize_box(&[0.25, 0.0], &[1.0, 1.0], &[0.0, 8.0])?;
/// assert_eq!(best.value, 6.0);
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ, a number is not finite, or the bounds admit no distribution.
pub fn maximize_box<T: Scalar>(lower: &[T], upper: &[T], values: &[T]) -> Result<Optimum<T>> {
    over_box(lower, upper, values, false)
}

/// The distribution between two vectors of bounds that has the least expected value.
///
/// ```
/// assert_eq!(evi::minimize_box(&[0.0, 0.25], &[1.0, 1.0], &[0.0, 8.0])?.value, 2.0);
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// As for [`maximize_box`].
pub fn minimize_box<T: Scalar>(lower: &[T], upper: &[T], values: &[T]) -> Result<Optimum<T>> {
    over_box(lower, upper, values, true)
}

/// The greatest entry less the least.
///
/// ```
/// assert_eq!(evi::span(&[1.0, -2.0, 0.5])?, 3.0);
/// # Ok::<(), evi::Error>(())
/// ```
///
/// # Errors
/// If there is no entry, or an entry or the result is not finite.
pub fn span<T: Scalar>(values: &[T]) -> Result<T> {
    check_count("values", values.len(), limits::STATES)?;
    let first = &values[0];
    check_format(T::format(first.precision()))?;
    check_vector(values, values.len(), first.precision())?;
    let (least, greatest) =
        values.iter().fold((first, first), |(low, high), x| (low.lesser(x), high.greater(x)));
    let span = greatest.minus(least);
    if span.is_finite() {
        Ok(span)
    } else {
        Err(Fault::value("the span of the values", shown(&span), "finite").into())
    }
}

pub(super) fn over_ball<T: Scalar>(
    set: &impl ConfidenceSet,
    centre: &[T],
    radius: &T,
    values: &[T],
    minimize: bool,
) -> Result<Optimum<T>> {
    let zero = span(values)?.constant(0.0);
    let radius = admit_radius(radius.clone(), zero.precision())?;
    let mut draft = Draft::default();
    draft.set_dense(centre.iter().cloned(), values.len())?;
    draft.admit(values.len(), &radius, &zero, RowSums::Check)?;
    optimize(&AnySet::new(set), &draft, &radius, values, minimize)
}

fn over_box<T: Scalar>(
    lower: &[T],
    upper: &[T],
    values: &[T],
    minimize: bool,
) -> Result<Optimum<T>> {
    let zero = span(values)?.constant(0.0);
    check_shape("lower bounds", values.len(), lower.len())?;
    check_shape("upper bounds", values.len(), upper.len())?;
    // A box needs no centre, but a row has one: any will do.
    let mut draft = Draft::default();
    draft.set_dense(
        (0..values.len()).map(|state| zero.constant(f64::from(state == 0))),
        values.len(),
    )?;
    (draft.entries.lower, draft.entries.upper) = (lower.to_vec(), upper.to_vec());
    draft.admit(values.len(), &zero, &zero, RowSums::Check)?;
    optimize(&AnySet::BuiltIn(Set::Box), &draft, &zero, values, minimize)
}

fn optimize<T: Scalar>(
    set: &AnySet<T>,
    draft: &Draft<T>,
    radius: &T,
    values: &[T],
    minimize: bool,
) -> Result<Optimum<T>> {
    let zero = radius.constant(0.0);
    set.check(&zero)?;
    let negated: Vec<T> =
        values.iter().filter(|_| minimize).map(|value| zero.minus(value)).collect();
    let ranking = Ranking::new(if minimize { &negated } else { values }, &[]);
    let mut entries = Vec::with_capacity(values.len());
    set.maximizer(&draft.view(radius, &zero), &ranking, &mut entries)?;
    let value =
        if minimize { zero.minus(&ranking.expect(&entries)) } else { ranking.expect(&entries) };
    check_number("the expected value", &value, zero.precision())?;
    let mut row = vec![zero; values.len()];
    entries.into_iter().for_each(|(state, mass)| row[state] = mass);
    Ok(Optimum { row: row.into(), value })
}
