//! The checks that many calls share.

use std::fmt;

use super::{Fault, LEAVE_OUT};
use crate::limits;
use crate::scalar::{Format, Scalar, text};

/// A number for a message: short, whatever its size.
pub(crate) fn shown<T: Scalar>(value: &T) -> String {
    let near = value.to_f64();
    if value.size_in_bits() > limits::NUMBER_BITS {
        format!("a number of {} bits", value.size_in_bits())
    } else if near.is_normal() || !value.is_finite() {
        text::write_f64(near)
    } else {
        text::scientific(&value.to_rational().unwrap_or_default(), 6)
    }
}

/// Checks that a number is finite, of a sane size and at the given precision.
#[inline]
pub(crate) fn check_number<T: Scalar>(
    what: impl fmt::Display,
    value: &T,
    precision: T::Precision,
) -> Result<(), Fault> {
    if value.precision() != precision {
        let what = format_args!("the precision of {what}");
        let expected = format_args!("{precision:?}, like the other numbers");
        Err(Fault::value(what, format_args!("{:?}", value.precision()), expected))
    } else if !value.is_finite() {
        Err(Fault::value(what, shown(value), "finite"))
    } else if value.size_in_bits() > limits::NUMBER_BITS {
        Err(Fault::value(
            what,
            shown(value),
            format_args!("of at most {} bits", limits::NUMBER_BITS),
        ))
    } else {
        Ok(())
    }
}

/// Checks a vector with one number for each of `states` states.
pub(crate) fn check_vector<T: Scalar>(
    values: &[T],
    states: usize,
    precision: T::Precision,
) -> Result<(), Fault> {
    check_shape("values, one for each state", states, values.len())?;
    values.iter().enumerate().try_for_each(|(state, value)| {
        check_number(format_args!("the value of state {state}"), value, precision)
    })
}

/// The least greatest exponent that leaves room for the constants of a sweep.
const LEAST_RANGE: i32 = 3;

/// Whether [`check_format`] passes, which the compiler can tell for most types.
#[inline(always)]
pub(crate) fn is_permitted(format: Format) -> bool {
    let Format::Float { bits, max_exponent, .. } = format else { return true };
    (2..=limits::PRECISION).contains(&bits) && max_exponent >= LEAST_RANGE
}

pub(crate) fn check_format(format: Format) -> Result<(), Fault> {
    let (false, Format::Float { bits, max_exponent, .. }) = (is_permitted(format), format) else {
        return Ok(());
    };
    if format == Format::FIXED_POINT {
        Err(Fault::value("the scalar type", "fixed-point", "floating-point or exact"))
    } else if bits == 1 {
        Err(Fault::value(
            "the precision",
            bits,
            "from 2 bits up, with one more unless it rounds to nearest",
        ))
    } else if !(2..=limits::PRECISION).contains(&bits) {
        let expected = format_args!("from 2 to {} bits", limits::PRECISION);
        Err(Fault::value("the precision", bits, expected))
    } else {
        let expected = format_args!("at least {LEAST_RANGE}");
        Err(Fault::value("the scalar's greatest exponent", max_exponent, expected))
    }
}

/// Checks a reward as [`check_number`] does, with the remedy for minus infinity.
#[inline]
pub(crate) fn check_reward<T: Scalar>(reward: &T, precision: T::Precision) -> Result<(), Fault> {
    if !reward.is_finite() && reward.to_f64() < 0.0 {
        return Err(Fault::value("the reward", "-inf", format_args!("finite; {LEAVE_OUT}")));
    }
    check_number("the reward", reward, precision)
}

pub(crate) fn check_shape(what: &'static str, expected: usize, found: usize) -> Result<(), Fault> {
    if found == expected { Ok(()) } else { Err(Fault::Shape { what, expected, found }) }
}

#[inline]
pub(crate) fn check_limit(what: &'static str, found: usize, limit: usize) -> Result<(), Fault> {
    if found <= limit {
        Ok(())
    } else {
        Err(Fault::Limit { what, found: found as u64, limit: limit as u64 })
    }
}

/// Checks that `index` counts one of `count` things.
#[inline]
pub(crate) fn check_index(what: &str, index: usize, count: usize) -> Result<(), Fault> {
    if index < count {
        Ok(())
    } else {
        Err(Fault::value(what, index, format_args!("below {count}")))
    }
}

/// Checks that a count is from 1 to `limit`.
pub(crate) fn check_count(what: &'static str, count: usize, limit: usize) -> Result<(), Fault> {
    if count == 0 {
        return Err(Fault::value(format_args!("the number of {what}"), 0, "at least 1"));
    }
    check_limit(what, count, limit)
}
