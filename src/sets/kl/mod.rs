//! Kullback-Leibler balls: the rows q with KL(p, q) at most the radius.

mod dual;

use super::analysis::{PLAIN_HEADROOM, REWARD_ROUNDINGS, Shape, concave_in_radius};
use super::any::{NO_LOGARITHM, has_logarithm};
use super::{Analysis, ConfidenceSet, Properties, Ranking};
use crate::limits;
use crate::model::{Model, Pair};
use crate::scalar::{Magnitude, Scalar};

/// Beside one for each entry, the search for the tilt has this many steps that take a logarithm.
const OTHER_TERMS: f64 = 8.0;

#[derive(Clone, Debug)]
pub(super) struct KlBalls;

impl ConfidenceSet for KlBalls {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        // A user's set may build on this one without saying that it needs a logarithm.
        if has_logarithm(pair.zero) {
            dual::row(pair, ranking, row);
        } else {
            ranking.refuse(NO_LOGARITHM.method, NO_LOGARITHM.what);
            row.extend(pair.transitions().map(|(next, p)| (next, p.clone())));
        }
    }

    fn roundoff(&self, entries: usize) -> f64 {
        /// Covers a logarithm of up to 1,400 bits' worth, as `analysis` counts it.
        const EACH_TERM: f64 = 1000.0;
        (entries as f64 + OTHER_TERMS) * EACH_TERM
    }

    fn properties(&self) -> Properties {
        Properties {
            exact_rows: false,
            needs_logarithm: true,
            follows_order: false,
            depends_on_support: false,
            needs_centre: true,
            radius_cap: limits::RADIUS,
        }
    }

    fn is_single_row<T: Scalar>(&self, pair: &Pair<'_, T>, _: usize) -> bool {
        pair.radius == pair.zero
    }

    fn reach<T: Scalar>(&self, pair: &Pair<'_, T>) -> Option<Vec<usize>> {
        pair.unmoved_reach()
    }

    fn maximum<T: Scalar>(&self, pair: &Pair<'_, T>, ranking: &Ranking<'_, T>) -> Option<T> {
        Some(dual::maximum(pair, ranking) + &ranking.values()[ranking.top()])
    }

    fn analysis<T: Scalar>(&self, model: &Model<T>, with_rewards: bool) -> Analysis {
        /// The sums at one tilt, each of which has a product for every entry.
        const SUMS: f64 = 4.0;
        let (shape, rounding, format) = (Shape::of(model), &model.rounding, model.format());
        Analysis {
            roundings: roundings(&shape, format.bits().unwrap_or(0))
                + if with_rewards { REWARD_ROUNDINGS } else { 0.0 },
            from_rows: from_row_error(rounding.row),
            from_defect: from_row_error(rounding.defect),
            // By Pinsker's inequality, a ball reaches no further than the root of its radius.
            from_radii: concave_in_radius(model, rounding.radius.absolute.sqrt()),
            // The sums are divided by a tilt that may be as small as the roundoff.
            from_underflow: (format.underflow() * (SUMS * shape.entries))
                .relative_to(format.roundoff()),
            products: shape.all_products(),
            headroom: PLAIN_HEADROOM,
        }
    }
}

/// (k + 8)(0.7 bits + 4) + 32.
fn roundings(shape: &Shape, bits: u32) -> f64 {
    /// A logarithm is at most ln(1/u), which is under this for each bit.
    const LOGARITHM_PER_BIT: f64 = 0.7;
    /// Forming its argument, and its product with the probability.
    const AROUND_A_LOGARITHM: f64 = 4.0;
    /// The exponential at the end, and the gap that the search leaves.
    const LAST_STEPS: f64 = 32.0;
    (shape.entries + OTHER_TERMS) * (LOGARITHM_PER_BIT * f64::from(bits) + AROUND_A_LOGARITHM)
        + LAST_STEPS
}

/// e(8 + 4 ln(1/e)). Tilts up to 1/e are within eV of the maximum, and at those an error e in the
/// row moves the exponent by e ln(1/e) at most.
fn from_row_error(error: Magnitude) -> Magnitude {
    const LINEAR: f64 = 8.0;
    const LOGARITHMIC: f64 = 4.0;
    error * (LINEAR - LOGARITHMIC * error.ln().min(0.0))
}
