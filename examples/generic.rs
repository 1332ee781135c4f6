//! The planner inside generic code: over nalgebra's `RealField` with a dual number, over
//! `num_traits::Float`, and over `Scalar` with fractions and with a scalar defined here.

use std::ops::{AddAssign, DivAssign, MulAssign, Neg, SubAssign};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use evi::approx::assert_abs_diff_eq;
use evi::nalgebra::{self, DMatrix, RealField, convert};
use evi::num_traits::Float;
use evi::{Format, NumFloat, Rational, Scalar, Settings, Simba, Solution, Unwrap, standard};
use num_dual::Dual64;

/// Two states that swap places with probability 1/2, of which the first pays 1. With L1 balls of
/// radius b, the optimistic gain is (1 + b) / 2.
fn gain<T: RealField>(radius: T) -> evi::Result<T> {
    let rows = [DMatrix::repeat(2, 2, convert(0.5))];
    let model = Simba::model(&rows, &DMatrix::identity(2, 1), &DMatrix::repeat(2, 1, radius))?;
    let solution = evi::solve(&model, &Settings::new(1e-6))?;
    Ok(solution.gain().plain().map_or_else(T::zero, |(low, high)| (low + high) / convert(2.0)))
}

/// The span of the bias of any model of one action.
fn bias_span<T: Float + nalgebra::Scalar + Send + Sync>(
    rows: DMatrix<T>,
    rewards: &DMatrix<T>,
) -> evi::Result<T> {
    let model = NumFloat::model(&[rows], rewards, &rewards.map(|_| T::zero()))?;
    let bias = evi::solve(&model, &Settings::new(1e-4))?.bias().plain();
    Ok(bias.iter().fold(T::zero(), |span, h| span.max(h.abs())))
}

/// How much of the way from the lower bound of the gain to 1 the interval covers.
fn relative_width<T: Scalar>(solution: &Solution<T>) -> Option<T> {
    let (low, high) = solution.gain()?;
    Some((high.clone() - low) / (low.one_like() - low))
}

/// An `f64` that counts the operations done with it.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
struct Counted(f64);

static OPERATIONS: AtomicU64 = AtomicU64::new(0);

macro_rules! counted {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator<&Self> for Counted {
            fn $method(&mut self, other: &Self) {
                OPERATIONS.fetch_add(1, Relaxed);
                self.0.$method(other.0);
            }
        }
    )*};
}

counted!(
    AddAssign::add_assign,
    SubAssign::sub_assign,
    MulAssign::mul_assign,
    DivAssign::div_assign
);
evi::operators!(Counted);

impl Neg for Counted {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Scalar for Counted {
    type Precision = ();

    fn precision(&self) {}

    fn format((): ()) -> Format {
        f64::format(())
    }

    fn from_rational(value: &Rational, (): ()) -> Self {
        Self(value.to_f64())
    }

    fn to_rational(&self) -> Option<Rational> {
        self.0.to_rational()
    }
}

fn main() -> evi::Result<()> {
    let dual = gain(Dual64::new(0.2, 1.0))?;
    println!(
        "At radius 0.2 the gain is {:.6}, and its derivative in the radius {:.6}.",
        dual.re, dual.eps
    );
    assert_abs_diff_eq!([dual.re, dual.eps][..], [0.6, 0.5][..], epsilon = 1e-6);

    let span = bias_span(DMatrix::repeat(2, 2, 0.5_f32), &DMatrix::identity(2, 1))?;
    println!("In f32 the bias has a span of {span}.");

    let (river, settings) = (standard::river_swim(6)?, Settings::new(1e-6));
    let (exact, counted) =
        (evi::solve(&river, &settings)?, evi::solve(&river.convert::<Counted>()?, &settings)?);
    println!("RiverSwim takes {} operations.", OPERATIONS.load(Relaxed));
    assert_abs_diff_eq!(exact.numbers(), counted.numbers(), epsilon = 1e-9);
    println!("Relative width of its interval: {:?}", relative_width(&counted));

    // Fractions go into nalgebra's matrices too: the policy's transitions over two steps.
    let mut step = DMatrix::zeros(6, 6);
    exact.rows(&river)?.triplet_iter().for_each(|(from, to, p)| step[(from, to)] = p.clone());
    println!("After two steps from state 0: {}", (&step * &step).row(0));
    println!("{}", exact.convert::<f32>()?);
    Ok(())
}
