//! Where to look next for a row's threshold. This changes how soon it is found, and not what it is.

/// After this many tries on one side, the values are too uneven to interpolate between.
const STREAK: i32 = 2;

/// The masses at the two ends of the range that holds the threshold.
pub(super) struct Aim {
    budget: f64,
    below: f64,
    above: f64,
    /// How many tries in a row have been too high or, if negative, too low.
    streak: i32,
}

impl Aim {
    #[inline(always)]
    pub(super) fn new(budget: f64) -> Self {
        Self { budget, below: 0.0, above: 1.0, streak: 0 }
    }

    /// The share of the range to try: where the budget would end if the mass were spread evenly.
    #[inline(always)]
    pub(super) fn share(&self) -> f64 {
        let even = (self.budget - self.below) / (self.above - self.below);
        if self.streak.abs() < STREAK && even >= 0.0 { even.min(1.0) } else { 0.5 }
    }

    /// Takes in the mass up to the last try, which has `reached` the budget or not.
    #[inline(always)]
    pub(super) fn note(&mut self, mass: f64, reached: bool) {
        match reached {
            true => (self.above, self.streak) = (mass, self.streak.max(0) + 1),
            false => (self.below, self.streak) = (mass, self.streak.min(0) - 1),
        }
    }
}
