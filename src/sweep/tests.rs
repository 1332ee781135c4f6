use fearless_simd::Level;

use super::*;
use crate::kernel::Direction;
use crate::sets::AnySet;
use crate::{Set, standard};

/// The instruction sets that this processor has beyond the baseline.
fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lesser = [best.as_avx2().map(Level::Avx2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lesser = [None];
    lesser.into_iter().flatten().chain([best]).collect()
}

fn same_at_every_width<T: Scalar>(model: &ModelView<'_, T>) {
    for &set in Set::ALL {
        let run = |level| {
            let mut sweep =
                Sweep::new(model, Operator::plain(AnySet::new(&set), Direction::Optimistic));
            sweep.engine.machine.level = level;
            for _ in 0..6 {
                sweep.apply(model);
                sweep.advance();
            }
            sweep.apply(model);
            (sweep.best().to_vec(), sweep.policy(model).collect::<Vec<_>>())
        };
        let expected = run(Level::baseline());
        for level in levels() {
            assert_eq!(run(level), expected, "{set:?} at {level:?}");
        }
    }
}

#[test]
fn vector_width_changes_no_bit() {
    let shapes = [(5, 3), (29, 2), (61, 4), (61, 8), (45, 13), (101, 27), (75, 75), (90, 44)];
    let random = shapes
        .map(|(states, successors)| standard::garnet(states, 3, successors, 0.0..=2.2, 1).unwrap());
    let grid = standard::grid(11, 5).unwrap().with_radius(0.1).unwrap().convert().unwrap();
    for model in random.iter().chain([&grid]) {
        same_at_every_width(model);
        same_at_every_width(&model.convert::<f32>().unwrap());
        same_at_every_width(&model.convert::<crate::f16>().unwrap());
        same_at_every_width(&model.convert::<crate::bf16>().unwrap());
        for format in
            ["e5m10", "e8m7:up", "e8m7:stochastic3", "e11m12:stochastic", "e9m40:zero:ftz"]
        {
            same_at_every_width(
                &model.convert_at::<crate::SoftFloat>(format.parse().unwrap()).unwrap(),
            );
        }
    }
}

#[test]
fn most_actions_of_a_dense_model_are_skipped() {
    let model = standard::dense(100, 8, 0.02..=0.2, 1).unwrap();
    let mut sweep = Sweep::new(&model, Operator::specification());
    for _ in 0..3 {
        sweep.apply(&model);
        sweep.advance();
    }
    let mut unskipped = Sweep::new(&model, Operator::specification());
    unskipped.load(sweep.bias());
    [&mut sweep, &mut unskipped].into_iter().for_each(|sweep| sweep.apply(&model));
    let pairs =
        model.layout.choices.iter().map(|&choice| (sweep.bound(choice), unskipped.bound(choice)));
    assert!(pairs.clone().all(|(bound, value)| bound >= value));
    assert!(pairs.filter(|(bound, value)| bound == value).count() < 160);
}

#[test]
fn long_floats_are_allowed_far_fewer_sweeps() {
    let river = standard::river_swim(2).unwrap();
    let wide = river.convert_at::<crate::Emulated>(65_536).unwrap();
    let double = river.convert::<f64>().unwrap();
    assert!(
        crate::limits::WORK / Sweep::new(&wide, Operator::specification()).work(&wide, 0) < 50_000
    );
    assert!(
        crate::limits::WORK / Sweep::new(&double, Operator::specification()).work(&double, 0)
            > 500_000_000
    );
}
