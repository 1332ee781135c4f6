//! The best row in a Kullback-Leibler ball, through the dual.
//!
//! Let D be the furthest that the support falls below the top value, and y_j each state's fall as
//! a share of D. For a tilt λ > 0, with L = Σ p_j ln(1 + λ y_j), the maximum is at most
//! `top - (D / λ) expm1(L - b)`. The bound is tight where the row proportional to
//! p_j / (1 + λ y_j) has divergence b. Past λ = 1/u it changes by less than uD, so the search
//! stops there, and mass that is left over goes to the top state.

use crate::limits;
use crate::model::Pair;
use crate::scalar::{Arithmetic, Magnitude, Scalar};
use crate::sets::{Ranking, add_mass};

/// The search ends after this many steps, and one more for each bit, whatever happens.
const STEPS: u32 = 64;

/// Newton's method is trusted to be converging once it moves ln λ by less than this.
const SHORT_STEP: f64 = 0.25;

/// A step in ln λ beyond this is no guide, and its exponential would be slow to compute.
const WILD_STEP: f64 = 1e5;

/// A quantity is negligible if it is within this many roundoffs.
const ROUNDOFFS: f64 = 4.0;

// The set checks that the scalar has a logarithm.
fn ln_1p<T: Scalar>(x: &T) -> T {
    x.ln_1p().unwrap_or_else(|| x.clone())
}

fn exp_m1<T: Scalar>(x: &T) -> T {
    x.exp_m1().unwrap_or_else(|| x.clone())
}

/// Right to its last digits even when tiny, as 1 + expm1(x) is not.
fn exp<T: Scalar>(x: &T) -> T {
    let (one, grown) = (x.constant(1.0), exp_m1(&x.absolute()).plus(&x.constant(1.0)));
    if *x < x.constant(0.0) { one.over(&grown) } else { grown }
}

struct Ball<'a, T> {
    pair: &'a Pair<'a, T>,
    values: &'a [T],
    top: &'a T,
    /// D.
    deepest_fall: T,
    /// Past the cap, no scalar can tell the ball from the whole simplex.
    radius: T,
    one: T,
}

/// The sums at one tilt.
struct Tilt<T> {
    lambda: T,
    /// L.
    log_mean: T,
    /// Σ p_j / (1 + λ y_j).
    weight: T,
    divergence: T,
    /// The derivative of the divergence in ln λ.
    slope: T,
}

impl<'a, T: Scalar> Ball<'a, T> {
    fn new(pair: &'a Pair<'a, T>, ranking: &Ranking<'a, T>) -> Self {
        let (values, top) = (ranking.values(), &ranking.values()[ranking.top()]);
        let lowest =
            pair.transitions().fold(top, |lowest, (state, _)| lowest.lesser(&values[state]));
        let radius = pair.radius.lesser(&top.constant(limits::RADIUS)).clone();
        Self { pair, values, top, deepest_fall: top.minus(lowest), radius, one: top.one_like() }
    }

    /// Each state of the support with p_j and y_j.
    fn falls(&self) -> impl Iterator<Item = (usize, &'a T, T)> {
        self.pair.transitions().map(|(state, p)| {
            (state, p, self.top.minus(&self.values[state]).over(&self.deepest_fall))
        })
    }

    fn at(&self, lambda: T) -> Tilt<T> {
        let [mut log_mean, mut weight, mut shed, mut spread] =
            [(); 4].map(|()| self.pair.zero.clone());
        for (_, p, mut stretch) in self.falls() {
            stretch *= &lambda;
            log_mean += &ln_1p(&stretch).times(p);
            let kept = self.one.over(&stretch.plus(&self.one));
            let (tilted, lost) = (kept.times(p), stretch.times(&kept));
            shed += &lost.times(p);
            spread += &lost.times(&tilted);
            weight += &tilted;
        }
        let divergence = log_mean.minus(&ln_1p(&shed.over(&weight)));
        Tilt { lambda, log_mean, divergence, slope: shed.minus(&spread.over(&weight)), weight }
    }

    /// The best tilt, or `None` if the centre is as good as any row, to within rounding.
    fn search(&self) -> Option<Tilt<T>> {
        let (zero, one, radius) = (self.pair.zero, &self.one, &self.radius);
        let (precision, format) = (zero.precision(), T::format(zero.precision()));
        let (u, root) = (format.roundoff(), Magnitude::of(radius).sqrt());
        if self.deepest_fall == *zero || root <= u {
            return None;
        }
        // The divergence is below λ²/8, and near half of λ² times the variance of y when small.
        let cap: T = Magnitude::new(1.0).relative_to(u).to_scalar(precision)?;
        let (mut low, mut high) = (root.to_scalar::<T>(precision)?.lesser(&cap).clone(), None);
        let (mean, square) = self.falls().fold((0.0, 0.0), |(mean, square), (_, p, y)| {
            (mean + p.to_f64() * y.to_f64(), square + p.to_f64() * y.to_f64() * y.to_f64())
        });
        let guess = (root * (2.0 / (square - mean * mean)).sqrt()).to_scalar::<T>(precision);
        let mut tilt =
            self.at(guess.as_ref().map_or(&cap, |guess| guess.greater(&low).lesser(&cap)).clone());

        for _ in 0..STEPS + format.bits()? {
            let miss = Magnitude::of(&tilt.divergence.minus(radius));
            if tilt.divergence > *radius {
                high = Some(tilt.lambda.clone());
            } else {
                low.clone_from(&tilt.lambda);
            }
            let ceiling = high.as_ref().unwrap_or(&cap);
            let closed = Magnitude::of(&ceiling.minus(&low)) <= u * ROUNDOFFS * Magnitude::of(&low);
            if closed || miss <= u * Magnitude::of(&tilt.log_mean) {
                break;
            }
            // Newton's step for ln(divergence) against ln λ, which is close to a straight line.
            let step = (tilt.divergence > *zero && tilt.slope > *zero).then(|| {
                let ratio = radius.minus(&tilt.divergence).over(&tilt.divergence);
                ln_1p(&ratio).times(&tilt.divergence).over(&tilt.slope)
            });
            let size =
                step.as_ref().map_or(Magnitude::INFINITE, |step| Magnitude::new(step.to_f64()));
            if let Some(step) = &step
                && size.to_f64() < SHORT_STEP
                && miss * Magnitude::of(step) * ROUNDOFFS <= u * Magnitude::of(&tilt.lambda)
            {
                break;
            }
            let newton = step
                .filter(|_| size.to_f64() < WILD_STEP)
                .map(|step| exp(&step).times(&tilt.lambda));
            tilt = self.at(match (newton.filter(|next| low < *next && next < ceiling), &high) {
                (Some(next), _) => next,
                (None, None) => cap.clone(),
                (None, Some(high)) if *high < low.plus(&low) => low.plus(high).over(&one.plus(one)),
                (None, Some(high)) => {
                    (Magnitude::of(&low) * Magnitude::of(high)).sqrt().to_scalar(precision)?
                }
            });
        }
        Some(tilt)
    }
}

/// The greatest expected value, less the top value.
pub(super) fn maximum<T: Scalar>(pair: &Pair<'_, T>, ranking: &Ranking<'_, T>) -> T {
    let ball = Ball::new(pair, ranking);
    let Some(tilt) = ball.search() else {
        let terms =
            pair.transitions().map(|(state, p)| ball.values[state].minus(ball.top).times(p));
        return terms.fold(pair.zero.clone(), |sum, term| sum.plus(&term));
    };
    let fall = exp_m1(&tilt.log_mean.minus(&ball.radius)).over(&tilt.lambda);
    pair.zero.minus(&fall.greater(pair.zero).times(&ball.deepest_fall))
}

/// The row that attains it.
pub(super) fn row<T: Scalar>(
    pair: &Pair<'_, T>,
    ranking: &Ranking<'_, T>,
    row: &mut Vec<(usize, T)>,
) {
    let ball = Ball::new(pair, ranking);
    let Some(mut tilt) = ball.search() else {
        return row.extend(pair.transitions().map(|(state, p)| (state, p.clone())));
    };
    // The value is flat near the best tilt but the row is not, so one more Newton step is due.
    let step = ball.radius.minus(&tilt.divergence).over(&tilt.slope);
    if step.to_f64().abs() < SHORT_STEP {
        tilt = ball.at(exp(&step).times(&tilt.lambda));
    }
    let kept = exp(tilt.divergence.minus(&ball.radius).lesser(pair.zero));
    let scale = kept.over(&tilt.weight);
    row.extend(ball.falls().map(|(state, p, y)| {
        (state, p.times(&scale).over(&y.times(&tilt.lambda).plus(&ball.one)))
    }));
    let spare = ball.one.minus(&kept);
    if Magnitude::of(&spare) > T::format(spare.precision()).roundoff() * ROUNDOFFS {
        add_mass(row, ranking.top(), spare);
    }
    row.retain(|(_, mass)| mass > pair.zero);
}
