//! NumPy's archives. The arrays here are laid out by hand, from the description of the format.

use std::io::{Cursor, Read, Write};

use evi::{Axes, Model, Rational, RowSums, Settings};
use zip::write::SimpleFileOptions;

use crate::support::{model, mutated, seeded};

fn array(
    descr: &str,
    is_fortran: bool,
    shape: &str,
    data: impl IntoIterator<Item = u8>,
) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{descr}', 'fortran_order': {}, 'shape': ({shape}), }}\n",
        if is_fortran { "True" } else { "False" }
    );
    [
        &b"\x93NUMPY\x01\x00"[..],
        &(header.len() as u16).to_le_bytes(),
        header.as_bytes(),
        &data.into_iter().collect::<Vec<_>>(),
    ]
    .concat()
}

fn doubles(shape: &str, numbers: &[f64]) -> Vec<u8> {
    array("<f8", false, shape, numbers.iter().flat_map(|number| number.to_le_bytes()))
}

fn archive(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn read(arrays: &[(&str, Vec<u8>)], axes: Option<Axes>) -> evi::Result<Model<Rational>> {
    Model::read_npz_with(Cursor::new(archive(arrays)), axes, (), RowSums::Check)
}

/// Two states and two actions, by state and then by action.
const ROWS: [f64; 8] = [1.0, 0.0, 0.25, 0.75, 0.5, 0.5, 0.0, 1.0];

#[test]
fn every_layout_order_and_type_gives_the_same_model() {
    let expected = model::<Rational>(
        "0,0,0,1,1,0.5 0,1,0,0.25,2,0.5 0,1,1,0.75,2,0.5 1,0,0,0.5,3,0.5 1,0,1,0.5,3,0.5 1,1,1,1,4,0.5",
    );
    let picked = |order: [usize; 8]| order.map(|at| ROWS[at]);
    let layouts = [
        (doubles("2, 2, 2", &ROWS), Axes::StateFirst),
        (doubles("2, 2, 2", &picked([0, 1, 4, 5, 2, 3, 6, 7])), Axes::ActionFirst),
        (
            array(
                ">f4",
                true,
                "2, 2, 2",
                picked([0, 4, 2, 6, 1, 5, 3, 7]).into_iter().flat_map(|p| (p as f32).to_be_bytes()),
            ),
            Axes::StateFirst,
        ),
    ];
    for (rows, axes) in layouts {
        let rewards =
            array("<i8", true, "2, 2", [1_i64, 3, 2, 4].into_iter().flat_map(i64::to_le_bytes));
        let arrays = [
            ("P", rows),
            ("R", rewards),
            ("radii", doubles("", &[0.5])),
            ("gamma", doubles("", &[0.9])),
        ];
        assert_eq!(read(&arrays, Some(axes)).unwrap(), expected);
        assert!(read(&arrays, None).unwrap_err().to_string().contains("give the layout"));
    }
}

#[test]
fn shapes_tell_the_layout_and_the_kind_of_reward() {
    let expected = model::<Rational>("0,0,0,1,5,0 1,0,0,0.25,7,0 1,0,1,0.75,8,0");
    for shape in ["2, 1, 2", "1, 2, 2", "2, 2"] {
        let arrays = [
            ("arr_0", doubles(shape, &ROWS[..4])),
            ("arr_1", doubles(shape, &[5.0, f64::NAN, 7.0, 8.0])),
        ];
        assert_eq!(read(&arrays, None).unwrap(), expected);
    }
    // The forest of three ages burns down one year in ten, and NumPy itself wrote this file.
    let forest =
        Model::<f64>::read_npz(std::fs::File::open("examples/models/forest.npz").unwrap()).unwrap();
    assert!(forest.pair(1, 0).unwrap().transitions().eq([(0, &0.1), (2, &0.9)]));
    assert_eq!(forest.pair(2, 1).unwrap().reward(), &2.0);
}

#[test]
fn what_is_wrong_or_not_supported_is_named() {
    let (rows, rewards) = (
        || ("transitions", doubles("2, 1, 2", &ROWS[..4])),
        || ("rewards", doubles("2,", &[0.0, 1.0])),
    );
    let cases: [(&[_], &str); 11] = [
        (&[rows(), ("costs", doubles("2,", &[0.0, 1.0]))], "array `costs`: it might change"),
        (&[rows(), rewards(), ("arr_2", doubles("", &[0.9]))], "array `arr_2`: it might change"),
        (&[rows()], "no array is called `rewards`"),
        (
            &[rows(), rewards(), ("done", doubles("2,", &[0.0, 1.0]))],
            "array `done`: it might change the model",
        ),
        (&[rows(), ("R", doubles("3,", &[0.0; 3]))], "array `R`: its shape is [3]"),
        (&[("P", doubles("2, 1, 3", &[0.0; 6])), rewards()], "(S, A, S) or (A, S, S)"),
        (
            &[("P", doubles("2, 1, 2", &[0.0; 4])), rewards()],
            "state 0, action 0: the sum of the probabilities is 0",
        ),
        (&[("P", array("|O", false, "2,", [0; 9])), rewards()], "objects or sparse matrices"),
        (&[("P", doubles("30000, 1, 30000", &ROWS)), rewards()], "array `P`"),
        (&[("P", doubles("99999999999, 99999999999, 99999999999", &ROWS)), rewards()], "limit"),
        (&[("P", doubles("1, 1", &ROWS)), rewards()], "longer than its shape"),
    ];
    for (arrays, words) in cases {
        let error = read(arrays, None).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_solution_is_written_as_arrays() {
    let mut file = Cursor::new(Vec::new());
    let solution = evi::policy_iteration(
        &model::<Rational>("0,3,2,1,1/3,0 1,0,1,1,1,0 2,0,2,1,0,0"),
        &Settings::new(1e-9).total(),
    );
    solution.unwrap().write_npz(&mut file).unwrap();
    let mut zip = zip::ZipArchive::new(file).unwrap();
    let mut words = |name: &str, shape: &str| {
        let mut bytes = Vec::new();
        zip.by_name(&format!("{name}.npy")).unwrap().read_to_end(&mut bytes).unwrap();
        let (header, data) =
            bytes.split_at(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
        assert!(String::from_utf8_lossy(header).replace(' ', "").contains(shape));
        data.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect::<Vec<_>>()
    };
    assert_eq!((words("version", "()"), words("policy", "(3,)")), (vec![1], vec![3, 0, 0]));
    assert_eq!(words("values", "(3,)"), [1.0 / 3.0, f64::INFINITY, 0.0].map(f64::to_bits));
    let bounds: Vec<f64> = words("value_bounds", "(2,3").into_iter().map(f64::from_bits).collect();
    assert!(bounds[0] <= 1.0 / 3.0 && 1.0 / 3.0 < bounds[3] && bounds[1] == f64::INFINITY);
}

#[test]
fn mutated_archives_give_a_model_that_can_be_solved_or_an_error() {
    let mut accepted = 0;
    for seed in 0..3000 {
        let (mut random, at) = (seeded(seed), seed as usize % 3);
        let mut arrays =
            [("P", doubles("2, 1, 2", &ROWS[..4])), ("R", doubles("2, 1", &[0.0, 1.0]))];
        // The archive's own sums would catch most changes, so two in three are made inside it.
        arrays.get_mut(at).into_iter().for_each(|array| array.1 = mutated(&array.1, &mut random));
        let file = if at == 2 { mutated(&archive(&arrays), &mut random) } else { archive(&arrays) };
        if let Ok(model) = Model::<f64>::read_npz(Cursor::new(file)) {
            let solved = evi::solve(&model, &Settings::new(1e-3).horizon(1))
                .or_else(evi::SolveError::last_iterate);
            accepted += u32::from(solved.is_ok());
        }
    }
    assert!((30..2000).contains(&accepted), "{accepted}");
}
