//! Sets that users write themselves.

use evi::{ConfidenceSet, Pair, Properties, Ranking, Rational, Scalar, Set, Settings, standard};

use crate::policy_families::{BRITTLE, bounds_hold, exact_answer, searched};
use crate::support::{Family, TIE_HEAVY, dense_rows, last, q, seeded};

/// The L1 ball as a user would wrap it, with its row reversed; or a row that is no row.
#[derive(Clone, Debug)]
pub(crate) struct Wrapped {
    pub(crate) broken: bool,
}

impl ConfidenceSet for Wrapped {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        Set::L1.maximizer(pair, ranking, row);
        row.reverse();
        row[0].0 += if self.broken { 100 } else { 0 };
    }

    fn roundoff(&self, entries: usize) -> f64 {
        Set::L1.roundoff(entries)
    }
}

#[test]
fn a_user_s_set_runs_through_the_same_iteration() {
    let mut random = seeded(19);
    for round in 0..100 {
        let (model, settings) = (TIE_HEAVY.draw(&mut random), Settings::new(1e-3));
        let settings = if round % 2 == 0 { settings.pessimistic() } else { settings };
        let (own, built_in) = (
            last(&model, &settings.clone().set(Wrapped { broken: false })),
            last(&model, &settings),
        );
        let nominal = BRITTLE.draw(&mut random);
        let gains = |solution: Result<evi::Solution<Rational>, _>| solution.unwrap().gain_bounds();
        assert_eq!(
            gains(evi::policy_iteration(
                &nominal,
                &settings.clone().set(Wrapped { broken: false })
            )),
            gains(evi::policy_iteration(&nominal, &settings))
        );
        assert!(
            own == built_in
                && dense_rows(&own.rows(&model).unwrap())
                    == dense_rows(&built_in.rows(&model).unwrap())
        );
    }
    let (river, settings) = (standard::river_swim(6).unwrap(), Settings::new(1e-4));
    let study =
        evi::Study::new(&river, &settings.clone().set(Wrapped { broken: false }), &[]).unwrap();
    assert_eq!(study.trial(evi::Precision::F64).unwrap().agreement, evi::Agreement::Same);
    let mut solver = evi::Solver::new(&settings.clone().set(Wrapped { broken: true }));
    let error =
        evi::policy_iteration(&river, &settings.clone().set(Wrapped { broken: true })).unwrap_err();
    assert!(error.to_string().contains("unknown states"), "{error}");
    let mut run = solver.start(&river).unwrap();
    assert_eq!([run.step(), run.step()], [None, Some(evi::Outcome::SetFailed)]);
    assert!(run.stop().gain().is_none());
    assert!(
        evi::solve(&river, &settings.set(Wrapped { broken: true }))
            .unwrap_err()
            .to_string()
            .contains("unknown states")
    );
}

/// A user's set that passes its work on to a built-in one, and says nothing of itself.
#[derive(Clone, Debug)]
struct Silent(Set);

impl ConfidenceSet for Silent {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        self.0.maximizer(pair, ranking, row);
    }

    fn roundoff(&self, entries: usize) -> f64 {
        self.0.roundoff(entries)
    }
}

#[test]
fn a_set_that_wraps_kl_is_refused_without_a_logarithm() {
    let river = standard::river_swim(6).unwrap().with_radius(0.1).unwrap();
    let settings = Settings::new(1e-3).set(Silent(Set::Kl));
    let refusal = evi::solve(&river, &settings).unwrap_err();
    assert!(refusal.to_string().contains("logarithm"), "{refusal}");
    let refusal =
        Silent(Set::Kl).maximize(&[q("1/2"), q("1/2")], &q("0.1"), &[q("0"), q("1")]).unwrap_err();
    assert!(refusal.to_string().contains("logarithm"), "{refusal}");
    evi::solve(&river.convert::<f64>().unwrap(), &settings).unwrap();
}

#[test]
fn the_cap_on_radii_is_the_set_s() {
    let river = standard::river_swim(6).unwrap().convert::<f64>().unwrap();
    let large = river.clone().with_radius(1e9).unwrap();
    assert_eq!(*large.pair(0, 0).unwrap().radius(), 1e9);
    let (endless, settings) = (river.with_radius(f64::INFINITY).unwrap(), Settings::new(1e-3));
    assert_eq!(evi::solve(&endless, &settings).unwrap(), evi::solve(&large, &settings).unwrap());
    let refusal = evi::solve(&endless, &settings.set(Silent(Set::L1))).unwrap_err();
    assert!(refusal.to_string().contains("radius"), "{refusal}");
}

/// The centre, or a share b of it moved one or two states down: a polytope whose best corner depends
/// on more than the order of the values.
#[derive(Clone, Debug)]
struct Slides;

impl ConfidenceSet for Slides {
    fn maximizer<T: Scalar>(
        &self,
        pair: &Pair<'_, T>,
        ranking: &Ranking<'_, T>,
        row: &mut Vec<(usize, T)>,
    ) {
        let (share, values) = (pair.radius(), ranking.values());
        let worth = |down: usize| {
            pair.transitions().fold(share.zero_like(), |sum, (next, p)| {
                sum + p.clone() * &values[next.saturating_sub(down)]
            })
        };
        let down = (1..3).fold(0, |best, down| if worth(down) > worth(best) { down } else { best });
        for (next, p) in pair.transitions() {
            row.extend([
                (next, (share.one_like() - share) * p),
                (next.saturating_sub(down), share.clone() * p),
            ]);
        }
    }

    fn roundoff(&self, entries: usize) -> f64 {
        8.0 * (entries as f64 + 3.0)
    }

    fn properties(&self) -> Properties {
        let mut properties = Properties::default();
        properties.exact_rows = true;
        properties
    }

    fn reach<T: Scalar>(&self, pair: &Pair<'_, T>) -> Option<Vec<usize>> {
        let downs = if *pair.radius() > pair.radius().zero_like() { 0..3 } else { 0..1 };
        Some(
            pair.transitions()
                .flat_map(|(next, _)| downs.clone().map(move |down| next.saturating_sub(down)))
                .collect(),
        )
    }
}

#[test]
fn a_user_s_polytope_has_its_exact_gains() {
    let (family, mut converged) = (Family { radii: &["0", "0", "0.5", "1"], ..BRITTLE }, 0);
    for seed in 0..400 {
        let (model, settings) = (family.draw(&mut seeded(seed)), Settings::new(1e-8).set(Slides));
        let settings = if seed % 2 == 0 { settings.pessimistic() } else { settings };
        let (truth, double) = (
            exact_answer(&model, &settings),
            searched(&model.convert::<f64>().unwrap(), &settings),
        );
        assert!(bounds_hold(&double, &truth), "seed {seed}");
        converged += usize::from(double.outcome() == evi::Outcome::Converged);
    }
    assert!(converged > 340, "{converged}");
}
