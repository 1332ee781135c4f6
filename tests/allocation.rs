//! What the library allocates. This is a program of its own because it counts every thread.

use std::alloc::System;

use cap::Cap;
use evi::learn::{Confidence, Counts, Rule};
use evi::{Error, Fault, Model, ModelView, Rational, Set, Settings, Solver, standard};

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

/// The bytes that some work asks for, and those that its result holds.
fn bytes<V>(work: impl FnOnce() -> V) -> (usize, usize) {
    let (asked, held) = (ALLOCATOR.total_allocated(), ALLOCATOR.allocated());
    let _result = work();
    (ALLOCATOR.total_allocated() - asked, ALLOCATOR.allocated().saturating_sub(held))
}

fn main() {
    for (states, successors) in [(6, 3), (300, 8), (100, 30), (100, 100)] {
        let double = standard::garnet(states, 3, successors, 0.02..=0.2, 1).unwrap();
        let single = double.convert::<f32>().unwrap();
        for &set in Set::ALL {
            let (mut wide, mut narrow) = (
                Solver::new(&Settings::new(1e-6).set(set)),
                Solver::new(&Settings::new(0.01).set(set)),
            );
            let mut solve = || wide.solve(&double).is_ok() && narrow.solve(&single).is_ok();
            assert!(solve());
            assert_eq!(
                bytes(solve).0,
                0,
                "a reused solver allocates, for {states} states and {set:?}"
            );
        }
    }

    for (states, actions, successors, most) in [(50_000, 4, 8, 20), (1000, 2, 1000, 9)] {
        let (_, held) = bytes(|| {
            let (model, mut solver) = (
                standard::garnet(states, actions, successors, 0.02..=0.2, 1).unwrap(),
                Solver::new(&Settings::new(0.01)),
            );
            solver.solve(&model).unwrap();
            (model, solver)
        });
        assert!(held <= most * states * actions * successors, "{held} bytes for {states} states");
    }

    // A pair takes 50 bytes at most beside its transitions, however the actions are spread.
    let (_, held) = bytes(|| {
        let (model, mut solver) = (
            standard::garnet(1, 100_000, 1, 0.0..=0.2, 1).unwrap(),
            Solver::new(&Settings::new(0.01)),
        );
        solver.solve(&model).unwrap();
        (model, solver)
    });
    assert!(held <= (50 + 12) * 100_000, "{held} bytes for one state");

    let (asked, _) = bytes(|| {
        Confidence::new(Rule::Ucrl2, 0.05)
            .unwrap()
            .model::<f64>(&Counts::new(10_000, 2, 0.0..=1.0).unwrap())
            .unwrap()
    });
    assert!(asked < 20_000 * 300, "{asked} bytes for unvisited pairs");

    for line in
        ["4000000000,0,0,1,0", "99999999,0,0,1,0", "0,0,99999999,1,0", "0,0,0,1,1e999999999"]
    {
        let file = format!("state,action,next,probability,reward\n{line}");
        let (asked, _) = bytes(|| Model::<f64>::read_csv(file.as_bytes()).unwrap_err());
        assert!(asked < 200_000, "{asked} bytes to refuse {line}");
    }
    borrowing_and_refilling();
    reading();
    refusing();
    doubting();
    println!("allocation: 1 passed, 0 failed");
}

fn borrowing_and_refilling() {
    let (states, actions) = (301, 3);
    let (rows, numbers) =
        (vec![1.0 / states as f64; states * actions * states], vec![0.1; states * actions]);
    let (asked, _) =
        bytes(|| ModelView::from_slices(states, actions, &rows, &numbers, &numbers).unwrap());
    assert!(asked < 100 * states * actions, "{asked} bytes for a view");

    let mut model = Model::from_slices(states, actions, &rows, &numbers, &numbers).unwrap();
    let (asked, _) = bytes(|| model.refill(states, actions, &rows, &numbers, &numbers).unwrap());
    assert!(asked < 4000, "{asked} bytes to refill a model");

    // Rows that keep changing their kind leave gaps, which must be closed.
    let (_, held) = bytes(|| {
        for edit in 0..20_000 {
            let length = [20, 301, 3, 60, 150][edit % 5];
            model
                .set_pair(
                    edit % 7,
                    0,
                    0.0,
                    0.1,
                    (0..length).map(|next| (next, 1.0 / length as f64)),
                )
                .unwrap();
        }
    });
    assert!(held < 2 * size_of_val(&rows[..]), "{held} bytes after edits");
}

/// The most bytes that are held at any time while a file is read are under 1.5 times the model's.
fn reading() {
    for (states, actions, successors) in [(400, 4, 400), (20_000, 4, 5), (100_000, 2, 1)] {
        let mut file = Vec::new();
        standard::garnet(states, actions, successors, 0.02..=0.2, 1)
            .unwrap()
            .write_csv(&mut file)
            .unwrap();
        // The peak cannot be reset, so what is held is first raised to it.
        let _ballast = std::hint::black_box(Vec::<u8>::with_capacity(
            ALLOCATOR.max_allocated() - ALLOCATOR.allocated(),
        ));
        let before = ALLOCATOR.allocated();
        let _model = Model::<f64>::read_csv(file.as_slice()).unwrap();
        let (peak, held) = (ALLOCATOR.max_allocated() - before, ALLOCATOR.allocated() - before);
        assert!(2 * peak < 3 * held, "{peak} bytes at the peak for a model of {held}");
    }
}

/// A file that claims a large model, and holds none, is refused in little memory.
fn doubting() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.tra");
    for text in ["90000000 1 1\n0 0 0 1\n", "9 200000000 900000000\n0 0 0 1\n"] {
        std::fs::write(&path, text).unwrap();
        let (asked, _) = bytes(|| assert!(evi::Prism::<f64>::read(&path).is_err()));
        assert!(asked < 200_000, "{asked} bytes to refuse {text}");
    }
    let header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (20000, 2, 20000)}\n";
    for length in [header.len() as u32, u32::MAX] {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file("P.npy", zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(
            &mut zip,
            &[&b"\x93NUMPY\x02\x00"[..], &length.to_le_bytes(), header].concat(),
        )
        .unwrap();
        let file = zip.finish().unwrap();
        let (asked, _) = bytes(|| assert!(Model::<f64>::read_npz(file.clone()).is_err()));
        assert!(asked < 1_000_000, "{asked} bytes to refuse an archive");
    }
}

/// Policy iteration and its relatives refuse a model past their limits without copying it.
fn refusing() {
    let states = evi::limits::COSTLY_LINEAR_STATES + 1;
    let (model, settings) = (standard::river_swim(states).unwrap(), Settings::new(1e-6));
    let (policy, shares) = (vec![0; states], vec![Rational::new(1, 2).unwrap(); 2 * states]);
    let calls: [&dyn Fn() -> Option<Error>; 5] = [
        &|| evi::policy_iteration(&model, &settings).err().map(Error::from),
        &|| evi::evaluate_policy(&model, &policy, &settings).err().map(Error::from),
        &|| evi::evaluate_randomized(&model, &shares, &settings).err().map(Error::from),
        &|| evi::evaluate(&model, &policy, evi::Nature::Nominal).err(),
        &|| evi::diameter(&model).err(),
    ];
    for call in calls {
        let (asked, _) =
            bytes(|| assert!(matches!(call(), Some(Error::Input(Fault::Limit { .. })))));
        assert!(asked < 4000, "{asked} bytes to refuse a model");
    }
}
