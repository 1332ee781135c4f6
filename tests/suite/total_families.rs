//! Totals of seeded models with end components and tiny leaks, beside those from enumeration.

use evi::{
    Error, Model, ModelBuilder, Outcome, Rational, Scalar, Set, Settings, Solution, SolveError,
    Total,
};
use rand::RngExt;

use crate::enumeration::{Game, Sum};
use crate::own_sets::Wrapped;
use crate::support::{
    Random, dense_rows, distribution, exact, pick, q, rounds, seeded, with_boxes,
    with_transition_rewards,
};

const SIGNS: [&[&str]; 4] = [
    &["0", "0", "0", "1", "0.3"],
    &["0", "0", "-1", "-0.3"],
    &["-1", "-0.1", "-2"],
    &["-1", "-1", "-3", "0", "2"],
];

/// The last state or two stay put, and most rows are short, so that many can be closed.
fn draw(random: &mut Random) -> (Model<Rational>, Game, Settings) {
    let is_nominal = random.random_bool(0.3);
    let states = if is_nominal { random.random_range(3..=7) } else { random.random_range(3..=4) };
    let (live, rewards) =
        (states - random.random_range(0..=2).max(usize::from(states == 4)), pick(random, &SIGNS));
    let mut builder = ModelBuilder::new(states).unwrap();
    for state in 0..live {
        for action in 0..random.random_range(1..=2) {
            let (support, grain) = (pick(random, &[1, 1, 2, 2, 3]), pick(random, &[2, 10]));
            let mut row = distribution(random, states, support, grain);
            if random.random_bool(0.2) {
                let (leak, from) = (
                    q(pick(random, &["1e-3", "1e-7", "1e-12"])),
                    row.iter().position(|p| *p > q("0")).unwrap(),
                );
                row[from] -= &leak;
                row[random.random_range(0..states)] += leak;
            }
            let radius =
                if is_nominal { "0" } else { pick(random, &["0", "0", "0.1", "0.2", "1", "2"]) };
            builder.dense_pair(state, action, q(pick(random, rewards)), q(radius), row).unwrap();
        }
    }
    (live..states)
        .for_each(|state| _ = builder.pair(state, 0, q("0"), q("0"), [(state, q("1"))]).unwrap());
    let mut model = builder.build().unwrap();
    let set = pick(random, &[Set::L1, Set::L1Support, Set::L1Support, Set::Box, Set::Box]);
    if set == Set::Box && !is_nominal && random.random_bool(0.7) {
        model = with_boxes(
            &model,
            random,
            &["0", "0", "0", "0", "0.1"],
            &["0", "0", "0.1", "0.5", "1"],
        );
    }
    if random.random_bool(0.3) {
        model = with_transition_rewards(&model, random, rewards);
    }

    let goals = random.random_bool(0.6).then(|| vec![states - 1]);
    let ends = goals
        .clone()
        .unwrap_or_else(|| (0..states).filter(|&state| model.is_absorbing(state)).collect());
    let targets = random.random_bool(0.3).then(|| ends.clone());
    let game = Game { set, minimizes: random.random(), is_hostile: random.random(), ends, targets };
    let mut settings = Settings::new(1e-6).set(set);
    settings = if game.targets.is_some() { settings.reach() } else { settings.total() };
    settings = if game.minimizes { settings.minimize() } else { settings };
    settings = if game.is_hostile { settings.pessimistic() } else { settings };
    (model, game, goals.into_iter().fold(settings, Settings::goal))
}

/// A state's bounds, if it has any.
fn bounds<T: Scalar>(solution: &Solution<T>, state: usize) -> Option<[Sum; 2]> {
    match solution.total(state)? {
        Total::Finite { bounds, .. } => {
            bounds.map(|(low, high)| [low, high].map(|end| Sum::Finite(exact(end))))
        }
        Total::PlusInfinity => Some([Sum::PlusInfinity, Sum::PlusInfinity]),
        Total::MinusInfinity => Some([Sum::MinusInfinity, Sum::MinusInfinity]),
    }
}

struct Problem {
    seed: u64,
    model: Model<Rational>,
    game: Game,
    settings: Settings,
    truth: Vec<Sum>,
    earnings: std::collections::HashMap<Vec<usize>, Vec<Sum>>,
}

impl Problem {
    /// Checks all that a solution claims, and says whether it has converged.
    fn check<T: Scalar>(&mut self, solution: &Solution<T>, epsilon: f64) -> bool {
        let Self { seed, model, game, truth, earnings, .. } = self;
        let (policy, has_converged) = (solution.policy(), solution.outcome() == Outcome::Converged);
        let earned = earnings
            .entry(policy.to_vec())
            .or_insert_with(|| game.of_policy(model, policy).unwrap());
        let case = || {
            format!(
                "seed {seed} in {}: {game:?} {truth:?} {earned:?}\n{solution}",
                std::any::type_name::<T>()
            )
        };
        for (state, truth) in truth.iter().enumerate() {
            let Some([low, high]) = bounds(solution, state) else {
                assert!(!has_converged, "{}", case());
                continue;
            };
            assert!(
                [truth, &earned[state]].into_iter().all(|sum| low <= *sum && *sum <= high),
                "{}",
                case()
            );
            if let (true, Some(Total::Finite { value, .. }), Sum::Finite(low), Sum::Finite(high)) =
                (has_converged, solution.total(state), low, high)
            {
                assert!(
                    (exact(value) - low).max(high - exact(value)).to_f64() < epsilon,
                    "{}",
                    case()
                );
            }
        }
        has_converged
    }

    /// Policy iteration gives the fractions themselves, and rows that earn them.
    fn check_exactly(&mut self, solution: &Solution<Rational>) {
        assert!(
            self.check(solution, 1e-300),
            "seed {}: {:?} {:?}\n{solution}",
            self.seed,
            self.game,
            self.truth
        );
        let rows = dense_rows(&solution.rows(&self.model).unwrap());
        let earned = self
            .game
            .of_rows(&self.model, solution.policy(), &rows.iter().collect::<Vec<_>>())
            .unwrap();
        let is_earned =
            |(earned, truth): (&Sum, &Sum)| earned == truth || !matches!(truth, Sum::Finite(_));
        assert!(
            earned.iter().zip(&self.truth).all(is_earned),
            "seed {}: {earned:?} {:?}",
            self.seed,
            self.truth
        );
    }
}

/// Runs both methods, and counts the runs and those that converge.
fn in_float<T: Scalar>(
    precision: T::Precision,
    problem: &mut Problem,
    counts: &mut Vec<[u32; 3]>,
    at: &mut usize,
) {
    let bits = T::format(precision).bits().unwrap();
    let epsilon = (-f64::from(bits) * 0.4).exp2();
    let settings = problem.settings.clone().epsilon(epsilon);
    let model = problem.model.convert_at::<T>(precision).unwrap();
    let runs = [
        evi::policy_iteration(&model, &settings),
        evi::solve(&model, &settings.max_iterations(3000)),
    ];
    counts.resize(counts.len().max(*at + 1), [bits, 0, 0]);
    for (method, run) in runs.into_iter().enumerate() {
        match run.or_else(SolveError::last_iterate) {
            Ok(solution) => counts[*at][1 + method] += u32::from(problem.check(&solution, epsilon)),
            Err(error) => {
                assert!(error.to_string().contains("both signs"), "seed {}: {error}", problem.seed)
            }
        }
    }
    *at += 1;
}

#[test]
fn bounds_hold_the_totals_of_enumeration_and_the_policy_earns_them() {
    let (mut counts, mut solved, mut infinite, mut refused, mut contested) =
        (Vec::new(), 0, 0, 0, 0);
    for seed in 0..rounds(300) {
        let (model, game, settings) = draw(&mut seeded(seed));
        let solution =
            match evi::policy_iteration(&model, &settings).or_else(SolveError::last_iterate) {
                Err(Error::Unsupported { what, .. }) if what.contains("both signs") => {
                    refused += 1;
                    continue;
                }
                other => other.unwrap_or_else(|error| panic!("seed {seed}: {error}")),
            };
        let truth = game.optimum(&model).unwrap_or_else(|| panic!("seed {seed} has no totals"));
        let mut problem =
            Problem { seed, model, game, settings, truth, earnings: Default::default() };
        if solution.explanation().is_some_and(|why| why.contains("both signs")) {
            contested += u32::from(!problem.check(&solution, 1e-6));
        } else {
            problem.check_exactly(&solution);
        }
        let swept = evi::solve(&problem.model, &problem.settings.clone().max_iterations(60));
        problem.check(&swept.or_else(SolveError::last_iterate).unwrap(), 1e-6);
        (solved, infinite) =
            (solved + 1, infinite + u32::from(solution.infinite_states().len() > 0));
        let mut at = 0;
        in_each_float!(in_float, &mut problem, &mut counts, &mut at);
    }
    assert!(infinite * 10 > solved && refused * 5 < solved && contested * 100 < solved);
    // In `f64`, only totals or times near 10^12 are out of reach.
    let [_, by_policies, by_sweeps] = counts[0];
    assert!(by_policies * 100 > solved * 95 && by_sweeps * 100 > solved * 85);
}

#[test]
fn a_users_set_gets_true_totals_or_a_refusal() {
    let (mut solved, mut tried) = (0, 0);
    for seed in 0..rounds(400) {
        let (model, game, settings) = draw(&mut seeded(seed));
        if game.set != Set::L1 {
            continue;
        }
        let (double, own) =
            (model.convert::<f64>().unwrap(), settings.clone().set(Wrapped { broken: false }));
        tried += 1;
        match evi::policy_iteration(&double, &own).or_else(SolveError::last_iterate) {
            Err(error) => assert!(
                matches!(error, Error::Unsupported { method: "the total reward", .. }),
                "{error}"
            ),
            Ok(solution) => {
                let truth = game.optimum(&model).unwrap();
                let mut problem =
                    Problem { seed, model, game, settings, truth, earnings: Default::default() };
                solved += u32::from(problem.check(&solution, 1e-6));
            }
        }
    }
    assert!(2 * solved > tried, "{solved} of {tried}");
}
