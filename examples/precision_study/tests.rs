use clap::Parser;

use crate::{Arguments, run};

/// All that a study prints, and a way to read its files.
fn study(flags: &[&str]) -> (String, impl Fn(&str) -> String + use<>) {
    let (folder, mut text) = (tempfile::tempdir().unwrap(), String::new());
    let arguments =
        Arguments::parse_from([&["", "--folder", folder.path().to_str().unwrap()], flags].concat());
    let closing = run(&arguments, &mut |said| {
        text += said;
        Ok(())
    });
    (text + &closing.unwrap(), move |name: &str| {
        std::fs::read_to_string(folder.path().join(name)).unwrap()
    })
}

#[test]
fn a_study_reports_a_broken_tie_and_keeps_a_file_name_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("a&b.csv");
    std::fs::copy("tests/cases/exact/tie-actions-decimal.csv", &model).unwrap();
    let (text, read) = study(&[model.to_str().unwrap(), "--epsilon", "1e-9", "--seconds", "1000"]);
    assert!(text.contains("1 true tie") && text.contains("f16: epsilon is 1e-9"), "{text}");
    assert!(!text.contains("Left out") && read("map.csv").lines().count() == 1 + 12 * 8, "{text}");
    assert!(read("differences.csv").contains("f64,0,Action,TrueTie,0"));
    assert!(
        ["spans.svg", "gain_error.svg", "maps.svg"]
            .iter()
            .all(|plot| read(plot).contains("a&amp;b.csv"))
    );
}

#[test]
fn a_study_with_no_time_still_has_its_table_and_says_what_it_lacks() {
    let (text, _) = study(&[
        "--seconds",
        "0.001",
        "--discount",
        "0.5",
        "--pessimistic",
        "--precisions",
        "f16:up,f64",
    ]);
    for part in ["value error", "f16:up", "Recommendation: use f64.", "96 of 96 cells of the map"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn an_ensemble_has_a_line_for_each_model_and_precision() {
    // No number of e4m3 is as small as epsilon.
    let (_, read) = study(&["--ensemble", "3", "--shape", "5,2,2", "--precisions", "e4m3,f64"]);
    let members = read("ensemble.csv");
    assert_eq!(["e4m3,Refused", "f64,Same"].map(|fate| members.matches(fate).count()), [3, 3]);
    assert!(members.lines().all(|line| line.matches(',').count() == 16));
}
