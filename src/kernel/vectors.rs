//! The two passes over the vector of values that come between sweeps.

use super::dispatch::{PassKind, Recipe};
use super::lanes::{Lanes, window};
use super::spare::{Spare, registers};
use crate::scalar::{Arithmetic, Scalar};

/// The least and greatest increment, and the least and greatest new value.
#[derive(Clone, Debug)]
pub(crate) struct Extremes<T> {
    pub(crate) low: T,
    pub(crate) high: T,
    pub(crate) bottom: T,
    pub(crate) top: T,
}

impl<T: Scalar> Extremes<T> {
    pub(crate) fn zero(zero: &T) -> Self {
        Self { low: zero.clone(), high: zero.clone(), bottom: zero.clone(), top: zero.clone() }
    }

    /// The span of the increments.
    pub(crate) fn span(&self) -> T {
        self.high.minus(&self.low)
    }

    pub(crate) fn include(&mut self, other: &Self) {
        for (least, other) in [(&mut self.low, &other.low), (&mut self.bottom, &other.bottom)] {
            if other < least {
                least.clone_from(other);
            }
        }
        for (greatest, other) in [(&mut self.high, &other.high), (&mut self.top, &other.top)] {
            if other > greatest {
                greatest.clone_from(other);
            }
        }
    }
}

/// The extremes of the first `count` entries of two padded vectors.
pub(crate) struct Measure<'a, T> {
    pub(crate) new: &'a [T],
    pub(crate) old: &'a [T],
    pub(crate) count: usize,
    pub(crate) out: &'a mut Extremes<T>,
    pub(crate) spare: Spare<'a, T>,
}

pub(crate) struct Measuring;

impl PassKind for Measuring {
    type Work<'a, T: Scalar> = Measure<'a, T>;
}

impl Recipe<Self> for Measuring {
    #[inline(always)]
    fn run<T: Scalar, L: Lanes<T, W>, const W: usize>(l: L, work: &mut Measure<'_, T>) {
        let (new, old, count, out, mut spare) =
            (work.new, work.old, work.count, &mut *work.out, work.spare.lend());
        registers!(spare, W: low, high, bottom, top, increment);
        // Start from the last lanes, with the first state standing in for the padding.
        let last = (count - 1) / W * W;
        let real = l.first(count - last);
        l.splat(top, &new[0]);
        l.splat(increment, &old[0]);
        l.set_where(real, top, window(new, last));
        l.set_where(real, increment, window(old, last));
        l.set(bottom, top);
        l.set(high, top);
        l.sub(high, increment);
        l.set(low, high);
        for (new, old) in new[..last].as_chunks().0.iter().zip(old.as_chunks().0) {
            l.min(bottom, new);
            l.max(top, new);
            l.set(increment, new);
            l.sub(increment, old);
            l.min(low, increment);
            l.max(high, increment);
        }
        l.greatest(&mut out.top, top);
        l.least(&mut out.bottom, bottom);
        l.least(&mut out.low, low);
        l.greatest(&mut out.high, high);
    }
}

/// Sets the first `count` entries of `to` to `(from - anchor) * scale`, and keeps its padding zero.
pub(crate) struct Centre<'a, T> {
    pub(crate) to: &'a mut [T],
    pub(crate) from: &'a [T],
    pub(crate) count: usize,
    pub(crate) anchor: &'a T,
    pub(crate) scale: Option<&'a T>,
    pub(crate) spare: Spare<'a, T>,
}

pub(crate) struct Centring;

impl PassKind for Centring {
    type Work<'a, T: Scalar> = Centre<'a, T>;
}

impl Recipe<Self> for Centring {
    #[inline(always)]
    fn run<T: Scalar, L: Lanes<T, W>, const W: usize>(l: L, work: &mut Centre<'_, T>) {
        let Centre { from, count, anchor, scale, .. } = *work;
        let (to, mut spare) = (&mut *work.to, work.spare.lend());
        registers!(spare, W: anchors, scales, value);
        l.splat(anchors, anchor);
        l.splat(scales, scale.unwrap_or(anchor));
        let (whole, zero) = (count / W, spare.zero());
        let lanes =
            to[..count.next_multiple_of(W)].as_chunks_mut().0.iter_mut().zip(from.as_chunks().0);
        for (index, (to, from)) in lanes.enumerate() {
            l.set(value, from);
            l.sub(value, anchors);
            if scale.is_some() {
                l.mul(value, scales);
            }
            if index < whole {
                l.set(to, value);
            } else {
                l.splat(anchors, zero);
                l.set_where(l.first(count % W), anchors, value);
                l.set(to, anchors);
            }
        }
    }
}
