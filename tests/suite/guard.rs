//! No false answer in any float, and no needless refusal.

use evi::{Model, Outcome, Rational, Scalar, Set, Settings, Solution, reference, standard};

use crate::support::{
    Case, EVERY_LAYOUT, Family, NARROW, TIE_HEAVY, case, cases, exact, exacts, holds, last, model,
    pick, q, seeded, two_cycle, with_boxes, with_transition_rewards,
};

/// Checks a solution against the exact increments of a backup of its bias.
fn assert_honest<T: Scalar>(
    name: &str,
    solution: &Solution<T>,
    backed_up: &[Rational],
    epsilon: &Rational,
) {
    let increments: Vec<_> =
        backed_up.iter().zip(solution.bias()).map(|(new, old)| new.clone() - &exact(old)).collect();
    if solution.gain().is_some() {
        // The true gain lies among the increments.
        assert!(
            increments.iter().all(|increment| holds(solution, increment)),
            "{name}: false interval in {solution:?}"
        );
    }
    if solution.outcome() == Outcome::Converged {
        assert!(
            evi::span(&increments).unwrap() < epsilon.clone() + epsilon,
            "{name}: false stop in {solution:?}"
        );
    }
}

/// The only reasons to refuse a sound model: epsilon rounds to zero, or a reward does not fit.
fn assert_out_of_range(name: &str, error: &evi::Error) {
    let causes = ["round to 0", "too large", "within the range"];
    assert!(causes.iter().any(|cause| error.to_string().contains(cause)), "{name}: {error}");
}

fn honest_on_case<T: Scalar>(precision: T::Precision, case: &Case) {
    let run = case.model::<T>(precision).and_then(|model| {
        evi::solve(&model, &case.settings()).or_else(evi::SolveError::last_iterate)
    });
    let solution = match run {
        Ok(solution) => solution,
        Err(error) => {
            return assert_out_of_range(&case.name, &error);
        }
    };
    let backed_up =
        reference::backup(&case.model::<Rational>(()).unwrap(), &exacts(solution.bias()))
            .unwrap()
            .next;
    assert_honest(&case.name, &solution, backed_up.as_slice(), &case.epsilon());
    assert!(case.converges() || solution.outcome() != Outcome::Converged, "{}", case.name);
    assert!(!case.converges() || solution.gain().is_some(), "{}", case.name);
}

#[test]
fn no_stored_case_stops_falsely() {
    for case in cases("exact").iter().chain(&cases("peer")) {
        in_each_float!(honest_on_case, case);
    }
}

/// How many runs gave an interval, and how many of them ended in each way.
#[derive(Debug, Default)]
struct Tally {
    intervals: usize,
    converged: usize,
    at_limit: usize,
}

fn honest_on<T: Scalar>(
    precision: T::Precision,
    name: &str,
    model: &Model<Rational>,
    settings: &Settings,
    epsilon: &Rational,
    tally: &mut Tally,
) {
    let run = model
        .convert_at::<T>(precision)
        .and_then(|rounded| evi::solve(&rounded, settings).or_else(evi::SolveError::last_iterate));
    let solution = match run {
        Ok(solution) => solution,
        Err(error) => return assert_out_of_range(name, &error),
    };
    let backed_up = evi::backup(model, settings, &exacts(solution.bias())).unwrap().values;
    assert_honest(name, &solution, backed_up.as_slice(), epsilon);
    tally.intervals += usize::from(solution.gain().is_some());
    tally.converged += usize::from(solution.outcome() == Outcome::Converged);
    tally.at_limit += usize::from(solution.outcome() == Outcome::PrecisionLimit);
}

#[test]
fn no_random_model_stops_falsely() {
    let mut tally = Tally::default();
    let awkward = Family {
        rewards: &["1000.01", "1000.03", "1000", "-3e4", "1e-7", "0.3", "1e-42", "-1e30"],
        radii: &["0", "1e-9", "0.01", "0.3", "1.9999", "1e40"],
        grain: &[3, 7, 1000],
        ..TIE_HEAVY
    };
    for round in 0..900 {
        let (mut random, name) = (seeded(round as u64), format!("seed {round}"));
        let model = if round % 25 == 0 { &EVERY_LAYOUT } else { [&TIE_HEAVY, &awkward][round % 2] }
            .draw(&mut random);
        let epsilon =
            q(pick(&mut random, &["0.1", "0.004", "1e-4", "1e-7", "1e-15", "2e-16", "1e-29"]));
        let mut settings = Settings::new(epsilon.clone())
            .max_iterations(200)
            .set(pick(&mut random, &[Set::L1, Set::L1, Set::L1Support, Set::Box]));
        settings = if round % 3 == 0 { settings.pessimistic() } else { settings };
        settings = if round % 7 == 0 { settings.aperiodicity(0.9) } else { settings };
        let model = if round % 4 == 3 {
            with_boxes(&model, &mut random, &["0", "0.02"], NARROW)
        } else {
            model
        };
        in_each_float!(honest_on, &name, &model, &settings, &epsilon, &mut tally);
        let rewards = if round % 2 == 0 { TIE_HEAVY.rewards } else { awkward.rewards };
        if round % 5 < 2 {
            let model = with_transition_rewards(&model, &mut random, rewards);
            in_each_float!(honest_on, &name, &model, &settings, &epsilon, &mut tally);
        }
    }
    // Of 7,560 runs, enough must have claimed something, and enough must have been in danger.
    assert!(tally.intervals > 5000 && tally.converged > 2000 && tally.at_limit > 1000, "{tally:?}");
}

/// Backs up a bias near the top of a type's range, and counts the runs that gave an interval.
fn honest_near_overflow<T: Scalar<Precision = ()>>(greatest: f64) -> usize {
    let scaled = Family { radii: &["0", "1e-3", "0.125", "0.9", "2"], ..TIE_HEAVY };
    let checked = (0..400).filter(|&seed| {
        let mut random = seeded(seed);
        let size = greatest * pick(&mut random, &[0.03, 0.1, 0.24, 0.45, 0.99]);
        let texts = [-1.0, -0.6, 0.0, 0.0, 0.3, 1.0].map(|share: f64| (share * size).to_string());
        let rewards = texts.each_ref().map(String::as_str);
        let mut model = Family {
            rewards: &rewards,
            ..if seed % 20 == 0 { EVERY_LAYOUT } else { scaled.clone() }
        }
        .draw(&mut random);
        let set = pick(&mut random, &[Set::L1, Set::L1Support, Set::Box, Set::Box, Set::Kl]);
        if set == Set::Box && seed % 3 > 0 {
            model = with_boxes(&model, &mut random, &["0", "0.02", "0.125", "1"], NARROW);
        }
        if seed % 5 == 1 {
            model = with_transition_rewards(&model, &mut random, &rewards);
        }
        let epsilon = exact(&(size / 20.0));
        let settings = Settings::new(epsilon.clone()).set(set).max_iterations(12);
        let settings = if seed % 2 == 0 { settings.pessimistic() } else { settings };
        let solution = match evi::solve(&model.convert::<T>().unwrap(), &settings)
            .or_else(evi::SolveError::last_iterate)
        {
            Ok(solution) => solution,
            Err(error) => {
                assert!(error.to_string().contains("too large"), "seed {seed}: {error}");
                return false;
            }
        };
        let bias = exacts(solution.bias());
        if set != Set::Kl {
            assert_honest(
                &format!("seed {seed}"),
                &solution,
                evi::backup(&model, &settings, &bias).unwrap().values.as_slice(),
                &epsilon,
            );
        } else if let Some((low, high)) = solution.gain() {
            // KL needs a float, in which the problem is scaled down by a power of two.
            let shrink = exact(&2_f64.powi(-20));
            let bias: Vec<f64> = bias.into_iter().map(|h| (h * &shrink).to_f64()).collect();
            let next =
                evi::backup(&scaled_rewards(&model, &shrink).convert().unwrap(), &settings, &bias)
                    .unwrap()
                    .values;
            let slack = size * 1e-13 * shrink.to_f64();
            let inside =
                low.to_f64() * shrink.to_f64() - slack..=high.to_f64() * shrink.to_f64() + slack;
            assert!(
                next.iter().zip(&bias).all(|(new, old)| inside.contains(&(new - old))),
                "seed {seed}"
            );
        }
        solution.gain().is_some()
    });
    checked.count()
}

fn scaled_rewards(model: &Model<Rational>, factor: &Rational) -> Model<Rational> {
    let mut builder = evi::ModelBuilder::new(model.state_count()).unwrap();
    for pair in (0..model.state_count()).flat_map(|state| model.pairs(state)) {
        let listed = pair.transition_rewards().map(|(next, reward)| {
            let p = pair
                .transitions()
                .find(|entry| entry.0 == next)
                .map_or(q("0"), |entry| entry.1.clone());
            (next, p, reward)
        });
        let plain = pair.transitions().map(|(next, p)| (next, p.clone(), pair.reward()));
        let row: Vec<_> = if pair.transition_rewards().next().is_some() {
            listed.collect()
        } else {
            plain.collect()
        };
        let row = row.into_iter().map(|(next, p, reward)| (next, p, reward.clone() * factor));
        builder.pair_with_rewards(pair.state(), pair.action(), pair.radius().clone(), row).unwrap();
    }
    builder.build().unwrap()
}

#[test]
fn no_set_overflows_unseen() {
    let checked = [
        honest_near_overflow::<evi::f16>(evi::f16::MAX.into()),
        honest_near_overflow::<evi::bf16>(evi::bf16::MAX.into()),
        honest_near_overflow::<f32>(f32::MAX.into()),
        honest_near_overflow::<f64>(f64::MAX),
    ];
    assert!(checked.iter().all(|&runs| runs > 200), "{checked:?}");

    // The box's table sums eight values of 9,000, which f16 cannot hold.
    let mut file = String::from(
        "state,action,next,probability,reward,radius,lower,upper\n8,0,8,1,1000,0,0,1\n8,1,8,1,0,0,1,1\n",
    );
    file.extend((0..8).map(|state| format!("{state},0,8,1,10000,0.125,1,1\n")));
    let solution =
        evi::solve(&Model::<evi::f16>::read_csv(file.as_bytes()).unwrap(), &Settings::new(400.0));
    assert!(holds(&solution.or_else(evi::SolveError::last_iterate).unwrap(), &q("1000")));
}

#[test]
fn the_guard_is_not_timid() {
    for case in cases("exact").iter().filter(|case| case.converges() && case.epsilon() >= q("1e-9"))
    {
        evi::solve(&case.model::<f64>(()).unwrap(), &case.settings()).expect(&case.name);
    }
    for seed in 0..500 {
        let model = TIE_HEAVY.draw(&mut seeded(seed)).convert::<f64>().unwrap();
        evi::solve(&model, &Settings::new(1e-9))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
    let large = standard::dense(1000, 8, 0.02..=0.2, 1).unwrap().convert::<f32>().unwrap();
    // At the second tolerance the error bound is not enough, and a wider backup decides.
    for epsilon in [1e-4, 1e-6] {
        evi::solve(&large, &Settings::new(epsilon)).unwrap();
    }
    // An action that is never taken does not matter, however roughly its reward is stored.
    evi::solve(&model::<f64>("0,0,1,1,1,.1 0,1,0,1,-1e30,.1 1,0,0,1,0,.1"), &Settings::new(1e-9))
        .unwrap();
    let river = standard::river_swim(6).unwrap().convert_at::<crate::support::Wide>(2000).unwrap();
    evi::solve(&river, &Settings::new(q("1e-400"))).unwrap();
}

#[test]
fn each_hazard_ends_with_its_reason() {
    let in_f32 = |name| {
        let case = case(name);
        last(&case.model::<f32>(()).unwrap(), &Settings::new(case.epsilon()))
    };
    assert_eq!(
        (in_f32("reward-offset").outcome(), in_f32("reward-offset").iterations()),
        (Outcome::Converged, 38)
    );
    assert_eq!(in_f32("reward-offset-lost-on-input").outcome(), Outcome::PrecisionLimit);
    assert_eq!(in_f32("overflow-hidden-by-max").outcome(), Outcome::Overflow);
    assert_eq!(in_f32("radius-overflows").iterations(), 2);
    let floor = in_f32("recentred-rounding-floor");
    assert!(floor.outcome() == Outcome::PrecisionLimit && floor.iterations() < 2000);
    // Only the offset overflows.
    let large = in_f32("overflow-f32");
    assert!(
        large.outcome() == Outcome::Converged
            && large.iterations() == 11
            && large.values().is_none()
    );
    // Exact arithmetic would converge, so this is no cycle.
    assert_eq!(
        last(&model::<f32>(&two_cycle("1e-9")), &Settings::new(0.01)).outcome(),
        Outcome::PrecisionLimit
    );
    let below_the_floor =
        last(&standard::garnet(500, 3, 4, 0.02..=0.2, 1).unwrap(), &Settings::new(1e-18));
    assert!(
        below_the_floor.outcome() == Outcome::PrecisionLimit
            && below_the_floor.iterations() <= 1024
    );
}

#[test]
fn rounded_rows_leak_nothing() {
    for name in ["second-destination-leak", "row-of-tenths", "tie-actions-whole-simplex"] {
        let case = case(name);
        let model = case.model::<f32>(()).unwrap();
        let solution = last(&model, &case.settings());
        case.assert_decisions(&solution, &solution.rows(&model).unwrap());
    }
}
