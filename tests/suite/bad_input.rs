//! Hostile numbers and shapes at every entry point. Each call must return, with an error or with
//! numbers that are finite.

use evi::learn::{Agent, Confidence, Counts, Rule, Simulator};
use evi::nalgebra::DMatrix;
use evi::nalgebra_sparse::CsrMatrix;
use evi::{
    ConfidenceSet, Model, ModelBuilder, Nature, Precision, Rational, RowSums, Scalar, Set,
    Settings, SolveError, Solver, Study, reference, standard,
};
use rand::RngExt;

use crate::support::{Random, Wide, model, pick, q, seeded, two_cycle};

const ODD: [f64; 16] = [
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::MAX,
    f64::MIN,
    5e-324,
    1e-44,
    6e-8,
    -0.0,
    -1.0,
    3e38,
    -3e38,
    6e4,
    2.0,
    1e-300,
    0.999_999,
];
/// Past every limit on a size, and on 64-bit targets past `u32` too.
const HUGE: usize = (u32::MAX as usize).saturating_add(1);
const SIZES: [usize; 7] = [0, 1, 2, 3, HUGE, usize::MAX / 2, usize::MAX];

/// A source of mostly sound numbers and sizes.
struct Imp<'a, T: Scalar> {
    random: Random,
    precisions: &'a [T::Precision],
    mischief: f64,
}

impl<T: Scalar> Imp<'_, T> {
    fn float(&mut self, sound: f64) -> f64 {
        if self.random.random_bool(self.mischief) { pick(&mut self.random, &ODD) } else { sound }
    }

    fn number(&mut self, sound: f64) -> T {
        let precision = if self.random.random_bool(self.mischief / 8.0) {
            pick(&mut self.random, self.precisions)
        } else {
            self.precisions[0]
        };
        T::from_f64(self.float(sound), precision)
    }

    fn size(&mut self, sound: usize) -> usize {
        if self.random.random_bool(self.mischief / 3.0) {
            pick(&mut self.random, &SIZES)
        } else {
            sound
        }
    }

    fn numbers(&mut self, sound: &[f64]) -> Vec<T> {
        (0..self.size(sound.len()).min(9)).map(|at| self.number(sound[at % sound.len()])).collect()
    }

    fn indices(&mut self, sound: &[usize]) -> Vec<usize> {
        (0..self.size(sound.len()).min(9)).map(|at| self.size(sound[at % sound.len()])).collect()
    }

    fn settings(&mut self) -> Settings {
        let set = pick(&mut self.random, &[Set::L1, Set::L1, Set::L1Support, Set::Box, Set::Kl]);
        let settings =
            Settings::new(self.float(0.01)).set(set).max_iterations(self.size(40).min(300) as u64);
        match self.random.random_range(0..9) {
            0 => settings.discount(self.float(0.5)),
            1 => settings.horizon(self.size(3) as u64).pessimistic(),
            2 => settings.aperiodicity(self.float(0.5)),
            3 => settings.pessimistic().max_bits(self.size(99) as u64),
            _ => settings,
        }
    }

    fn model(&mut self) -> evi::Result<Model<T>> {
        let (rewards, radii) =
            (self.numbers(&[1.0, 0.0, 0.5, 0.25]), self.numbers(&[0.25, 0.0, 1.0, 0.5]));
        let rows = self.numbers(&[0.5, 0.5, 0.0, 1.0, 0.25, 0.75, 1.0, 0.0]);
        let matrix = |numbers: &[T]| {
            DMatrix::from_row_slice(numbers.len() / 2, 2, &numbers[..numbers.len() / 2 * 2])
        };
        let matrices: Vec<_> = rows.chunks(4).map(matrix).collect();
        match self.random.random_range(0..4) {
            0 => Model::from_slices(self.size(2), self.size(2), &rows, &rewards, &radii),
            1 => Model::from_matrices(&matrices, &matrix(&rewards), &matrix(&radii)),
            2 => {
                let sparse = CsrMatrix::try_from_csr_data(
                    2,
                    2,
                    vec![0, 1, 2],
                    vec![1, 0],
                    vec![self.number(1.0), self.number(1.0)],
                )
                .unwrap();
                Model::from_sparse(&[sparse.clone(), sparse], &matrix(&rewards), &matrix(&radii))
            }
            _ => {
                let mut builder = ModelBuilder::new(self.size(2))?.row_sums(RowSums::Rescale);
                for state in 0..2 {
                    let row = [0, 1]
                        .map(|next| (self.size(next), [0.5, 0.25, 0.75].map(|x| self.number(x))));
                    builder.box_pair(
                        self.size(state),
                        self.size(0),
                        self.number(state as f64),
                        self.number(0.0),
                        row,
                    )?;
                }
                builder.build()
            }
        }
    }

    /// Returns whether it got as far as a model.
    fn round(&mut self) -> bool {
        let (centre, radius, values) =
            (self.numbers(&[0.5, 0.5]), self.number(0.5), self.numbers(&[0.0, 1.0]));
        let set = pick(&mut self.random, &[Set::L1, Set::L1Support, Set::Box, Set::Kl]);
        let upper = self.numbers(&[0.75, 1.0]);
        let optima = [
            set.maximize(&centre, &radius, &values),
            set.minimize(&centre, &radius, &values),
            reference::transfer(&centre, &radius, &values),
            evi::minimize_box(&centre, &upper, &values),
        ];
        optima.into_iter().flatten().for_each(|optimum| {
            assert!(
                optimum.row.iter().chain([&optimum.value]).all(T::is_finite),
                "{centre:?} {radius:?} {values:?}"
            )
        });

        let Ok(model) = self.model() else { return false };
        let _ = (
            model.clone().with_state_order(&self.indices(&[1, 0])),
            model.clone().with_action_order(&self.indices(&[1, 0])),
        );
        let _ = (
            model.clone().with_radius(self.float(0.5)),
            model.convert::<evi::f16>(),
            model.convert_at::<Wide>(self.size(30) as u32),
        );
        let settings = self.settings();
        let mut solver = Solver::new(&settings);
        let warm = solver
            .start_from(&model, &values)
            .map_err(SolveError::from)
            .and_then(|run| run.finish().cloned());
        for result in
            [evi::solve(&model, &settings), evi::policy_iteration(&model, &settings), warm]
        {
            let Ok(solution) = result.or_else(SolveError::last_iterate) else { continue };
            assert!(
                solution.bias().iter().all(T::is_finite)
                    && solution.gain().is_none_or(|(low, high)| low <= high),
                "{solution:?}"
            );
            assert!(
                solution.rows(&model).unwrap().values().iter().all(T::is_finite),
                "{solution:?}"
            );
            let _ = (solution.value_bounds(), self.model().map(|other| solution.rows(&other)));
        }
        let _ = (
            evi::backup(&model, &settings, &values),
            evi::iteration_bound(&model, &settings),
            evi::diameter(&model),
        );
        let _ = (
            reference::backup(&model, &values),
            reference::solve(&model, &radius, 30),
            Simulator::new(&model, 1).step(self.size(0), self.size(0)),
        );
        let _ = [Nature::Nominal, Nature::Optimistic]
            .map(|nature| evi::evaluate(&model, &self.indices(&[0, 0]), nature));
        if self.random.random_bool(0.1)
            && let Ok(exact) = model.convert::<Rational>()
        {
            let (_, precision) =
                (evi::certify(&exact, &settings), Precision::Bits(self.size(12) as u32));
            if let Ok(study) = Study::new(&exact, &settings, &[Precision::F16]) {
                let _ = (
                    study.trials(),
                    study.trial(precision),
                    study.literal(precision),
                    study.agreement(precision),
                );
            }
        }
        true
    }

    fn learn(&mut self) -> evi::Result<()> {
        let counts = Counts::new(self.size(2), self.size(2), self.float(0.0)..=self.float(1.0))?;
        let rule = pick(&mut self.random, &[Rule::Ucrl2, Rule::Ucrl2L, Rule::Bernstein, Rule::Kl]);
        // A tiny scale is sound, and would keep the planner busy up to its limit on work.
        let scale =
            Some(self.float(0.1)).filter(|scale| !(0.0..0.1).contains(scale)).unwrap_or(0.1);
        let confidence = Confidence::new(rule, self.float(0.1))?.scale(scale)?;
        let mut agent =
            Agent::<T, _>::new_at(counts, confidence, pick(&mut self.random, self.precisions))?;
        for step in 0..8 {
            let action = agent.act(self.size(step % 2))?;
            let _ = agent.observe(
                self.size(step % 2),
                self.size(action),
                self.float(0.5),
                self.size(step / 4),
            );
        }
        Ok(())
    }
}

fn withstands<T: Scalar>(precisions: &[T::Precision], rounds: u64) {
    let reached = (0..rounds).filter(|&seed| {
        let mut imp = Imp::<T> {
            random: seeded(seed),
            precisions,
            mischief: [0.04, 0.15, 0.4][seed as usize % 3],
        };
        let _ = imp.learn();
        imp.round()
    });
    assert!(reached.count() as u64 > rounds / 10);
}

#[test]
fn nothing_panics_or_hangs() {
    withstands::<f64>(&[()], 4000);
    withstands::<f32>(&[()], 3000);
    withstands::<evi::f16>(&[()], 3000);
    withstands::<Rational>(&[()], 1000);
    withstands::<Wide>(&[40, 80, 1, 0], 1500);
    withstands::<Wide>(&[2, 3], 1000);
}

#[test]
fn generators_refuse_absurd_sizes_at_once() {
    for size in [0, HUGE, usize::MAX] {
        assert!(
            standard::river_swim(size).is_err()
                && standard::grid(size, 2).is_err()
                && standard::four_rooms(size).is_err()
        );
        assert!(
            standard::lower_bound(size, &q("0.1"), &q("0")).is_err()
                && standard::dense(size, 1, 0.0..=1.0, 1).is_err()
        );
        assert!(
            standard::garnet(5, size, 2, 0.0..=1.0, 1).is_err()
                && standard::garnet(5, 2, size, 0.0..=1.0, 1).is_err()
        );
    }
    assert!(
        standard::dense(1_000_000, 1, 0.0..=1.0, 1).is_err()
            && standard::dense(2, 1, f64::NAN..=1.0, 1).is_err()
    );
}

#[test]
fn bad_settings_are_refused_by_name() {
    let (single, plain) = (model::<f32>(&two_cycle("1")), Settings::new(0.1));
    for (settings, message) in [
        (Settings::new(0.0), "epsilon is 0, but must be positive"),
        (Settings::new(f64::NAN), "epsilon is NaN, but must be finite"),
        (
            Settings::new(1e-60),
            "epsilon is 1e-60, but must be large enough not to round to 0 in the scalar type",
        ),
        (
            plain.clone().discount(1.0),
            "the discount is 1, but must be at least 0 and below 1; for no discount, ask for the `total`",
        ),
        (
            plain.clone().discount(-0.5),
            "the discount is -0.5, but must be at least 0 and below 1; for no discount, ask for the `total`",
        ),
        (
            plain.clone().aperiodicity(0.0),
            "the aperiodicity weight is 0, but must be above 0 and at most 1",
        ),
        (plain.clone().horizon(0), "the horizon is 0, but must be at least 1"),
        (plain.max_iterations(0), "the iteration limit is 0, but must be at least 1"),
    ] {
        assert_eq!(evi::solve(&single, &settings).unwrap_err().to_string(), message);
    }
    let error = evi::transfer(&[1.0, 0.0], &0.5, &[1.0, f64::NEG_INFINITY]).unwrap_err();
    assert_eq!(error.to_string(), "the value of state 1 is -inf, but must be finite");
    let [coarse, fine] = [20, 30].map(|bits| Wide::from_f64(1.0, bits));
    let error =
        ModelBuilder::new(1).unwrap().pair(0, 0, coarse.clone(), coarse, [(0, fine)]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "state 0, action 0: the precision of the probability of state 0 is 30, but must be 20, like the other numbers"
    );
}

/// Fails to compile unless the public types can cross threads.
const _: () = {
    const fn shareable<T: Send + Sync + std::fmt::Debug>() {}
    shareable::<(
        Model<Wide>,
        ModelBuilder<Wide>,
        Solver<Wide>,
        evi::Run<'_, '_, Wide>,
        evi::Solution<Wide>,
        SolveError<Wide>,
        evi::Error,
    )>();
    shareable::<(
        Settings,
        Study<'_>,
        evi::Trial,
        evi::Certifier<'_>,
        evi::Certified,
        evi::Pair<'_, Wide>,
        evi::Ranking<'_, Wide>,
    )>();
    shareable::<(Agent<Wide>, Counts, Confidence, Simulator, evi::learn::Episode<'_, Wide>)>();
};
