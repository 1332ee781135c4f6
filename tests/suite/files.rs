//! The model file.

use evi::{Model, Rational, RowSums, Scalar};
use rand::RngExt;

use crate::support::{
    EVERY_LAYOUT, NARROW, TIE_HEAVY, Wide, model, pick, q, seeded, with_boxes,
    with_transition_rewards,
};

const CLEAN: &str = "state,action,next,probability,reward,radius\n0,0,0,0.25,1.5,0.1\n0,0,1,0.75,1.5,0.1\n1,2,0,1,-2,0\n";

fn read(file: impl AsRef<[u8]>) -> evi::Result<Model<Rational>> {
    Model::read_csv(file.as_ref())
}

#[test]
fn files_as_people_save_them_read_as_the_clean_one() {
    let (header, body) = CLEAN.split_once('\n').unwrap();
    let each_line = |change: &dyn Fn(usize, &str) -> String| {
        CLEAN.lines().enumerate().map(|(at, line)| change(at, line) + "\n").collect::<String>()
    };
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", CLEAN.replace(',', "\t"))
            .encode_utf16()
            .flat_map(to_bytes)
            .collect::<Vec<u8>>()
    };
    let texts = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_uppercase(),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace(',', " ,  "),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("My \"river, state of May\n\n{header}\n,,,,,\n\n{body} \n"),
        format!("# {}", CLEAN.replace(',', " ")),
        each_line(&|_, line| format!("\"{}\"", line.replace(',', "\",\""))),
        each_line(&|_, line| format!("\"{}\"", line.replace(',', "\", \""))),
        each_line(&|at, line| {
            format!("{},{line},", if at == 0 { String::new() } else { at.to_string() })
        }),
        each_line(&|_, line| line.split(',').rev().collect::<Vec<_>>().join(",")),
        format!("idstatefrom,idaction,idstateto,probability,reward,radius\n{body}"),
        format!("{header}\n1.000e+00,2.0,0e0,1,-2,0\n0,0,1,3/4,1.50,1/10\n0,0,0,2.5e-1,3/2,0.1\n"),
    ];
    for file in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
    {
        assert_eq!(
            read(&file).unwrap(),
            model("0,0,0,1/4,3/2,1/10 0,0,1,3/4,3/2,1/10 1,2,0,1,-2,0"),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn an_unclear_file_is_refused_with_the_line_and_the_cause() {
    let with = |line: &str| format!("{CLEAN}\n{line}\n");
    for (file, message) in [
        (
            with("1,2,1,0,-2,0.5"),
            "line 6: column `radius` holds \"0.5\": state 1, action 2 has the radius 0 on line 4",
        ),
        (with("1,0,2,1,0,0"), "line 6: state 2 has no action"),
        (with("1,0,0,0.9,0,0"), "line 6: state 1, action 0: the probabilities sum to 0.9, not 1"),
        (with("1,0,0,-1,0,0"), "line 6: column `probability` holds \"-1\": it must be at least 0"),
        (with("1,0,0,1,0,-1e-400"), "line 6: state 1, action 0: the radius is -1e-400"),
        (with("1,0,0,1,NA,0"), "line 6: column `reward` holds \"NA\": expected a finite decimal"),
        (with("1,0,0,1,0"), "line 6: column `radius` holds \"\""),
        (with("1,0,0,1,0,0,5"), "line 6: it has 7 cells but the header names 6"),
        (
            with("1,0,0,1,\"1,234\",0"),
            "line 6: column `reward` holds \"1,234\": the mark could be for decimals or thousands",
        ),
        (with("1.5,0,0,1,0,0"), "line 6: column `state` holds \"1.5\": expected a whole number"),
        (
            with("4000000000,0,0,1,0,0"),
            "line 6: column `state` holds \"4000000000\": expected a whole number from 0 to the limit",
        ),
        (
            with("1,0,0,1,1e999999999,0"),
            "line 6: column `reward` holds \"1e999999999\": an exponent may be at most",
        ),
        (
            "state;action;next;probability;reward\n0;0;0;1,0;1.234".into(),
            "line 2: column `reward` holds \"1.234\": the mark",
        ),
        (
            "state,action,next,probability,reward,note\n0,0,0,1,0,\"a\n0,1,0,1,5,b".into(),
            "line 2: a quote opens here",
        ),
        (
            CLEAN.replace("radius", "idoutcome"),
            "line 1: column `idoutcome` numbers several sampled models",
        ),
        (CLEAN.replace("radius", "radii"), "line 1: column `radii` is unknown"),
        (CLEAN.replace("radius", "Reward"), "line 1: column `Reward` repeats the `reward` column"),
        (CLEAN.replace("radius", "lower"), "line 1: there is no `upper` column"),
        (CLEAN.replace(",reward", ""), "line 1: there is no `reward` column"),
        ("state,action,next,probability,reward\n".into(), "there are no transitions"),
        (String::new(), "no line names the columns"),
    ] {
        for file in [file.replace('\n', "\r\n"), file] {
            let errors =
                [read(&file).unwrap_err(), Model::<f32>::read_csv(file.as_bytes()).unwrap_err()];
            errors
                .iter()
                .for_each(|error| assert!(error.to_string().starts_with(message), "{error}"));
        }
    }
}

#[test]
fn rewards_are_weighted_and_rows_repaired_before_the_one_rounding() {
    let lines = "0,0,0,0.333333,0.1,0 0,0,1,0.333333,0.1,0 0,0,2,0.333333,0.1,0 1,0,0,0.7,0,0 1,0,1,0.3,0.1,0 2,0,2,1,0,0";
    let double = model::<f64>(lines);
    assert_eq!([0, 1].map(|state| *double.pair(state, 0).unwrap().reward()), [0.1, 0.03]);
    assert!(double.pair(0, 0).unwrap().transitions().eq([
        (0, &0.333_334),
        (1, &0.333_333),
        (2, &0.333_333)
    ]));
    assert_eq!(model::<Rational>(lines).pair(1, 0).unwrap().reward(), &q("0.03"));
    // The radius column is optional.
    assert_eq!(
        read("state,action,next,probability,reward\n0,0,0,1,5").unwrap(),
        model("0,0,0,1,5,0")
    );
}

fn survives<T: Scalar>(precision: T::Precision, model: &Model<Rational>) {
    let (model, mut file, mut again) =
        (model.convert_at::<T>(precision).unwrap(), Vec::new(), Vec::new());
    model.write_csv(&mut file).unwrap();
    let back = Model::<T>::read_csv_with(file.as_slice(), precision, RowSums::Check).unwrap();
    for pair in (0..model.state_count()).flat_map(|state| model.pairs(state)) {
        assert_eq!(back.pair(pair.state(), pair.action()), Some(pair));
    }
    back.write_csv(&mut again).unwrap();
    assert_eq!((back.pair_count(), again.len()), (model.pair_count(), file.len()));
}

#[test]
fn writing_and_reading_back_loses_nothing() {
    let mut random = seeded(13);
    for round in 0..30 {
        let model = if round < 2 { EVERY_LAYOUT } else { TIE_HEAVY }.draw(&mut random);
        let model = if round % 2 == 0 {
            with_boxes(&model, &mut random, &["0", "0.1", "3"], NARROW)
        } else {
            model
        };
        let model = if round % 3 == 0 {
            with_transition_rewards(&model, &mut random, &["0.1", "7", "-2"])
        } else {
            model
        };
        in_each_float!(survives, &model);
        survives::<Rational>((), &model);
        survives::<Wide>(2, &model);
    }
}

#[test]
fn mangled_files_never_panic_and_read_alike_in_every_scalar() {
    let mut random = seeded(14);
    let pieces = [
        "",
        ",",
        "\n",
        "\r",
        "\"",
        ";",
        "0",
        "1",
        "-",
        ".",
        "/",
        "e",
        "e-400",
        "9999999999",
        "é",
        "\u{feff}",
        " ",
        "lower,upper,",
        "\0",
    ];
    let mut accepted = 0;
    for _ in 0..6000 {
        let mut file = CLEAN.as_bytes().to_vec();
        for _ in 0..random.random_range(1..4) {
            let earliest = pick(&mut random, &[0, 40, 40]).min(file.len());
            let start = random.random_range(earliest..=file.len());
            let end = file.len().min(start + random.random_range(0..3));
            file.splice(start..end, pick(&mut random, &pieces).bytes());
        }
        if let Ok(exact) = read(&file) {
            accepted += 1;
            assert_eq!(
                Model::<f32>::read_csv(file.as_slice()).ok().map(|model| model.pair_count()),
                exact.convert::<f32>().ok().map(|model| model.pair_count())
            );
        } else {
            let _ = Model::<evi::f16>::read_csv(file.as_slice());
        }
    }
    assert!(accepted > 200);
}

#[test]
fn a_large_file_reads_whole_and_counts_its_lines() {
    let (model, mut file) = (evi::standard::garnet(2000, 3, 9, 0.0..=1.0, 1).unwrap(), Vec::new());
    model.write_csv(&mut file).unwrap();
    assert!(file.len() > 3 << 20 && Model::read_csv(file.as_slice()).unwrap() == model);
    // Line breaks inside quotes end no record.
    let text = String::from_utf8(file).unwrap();
    let annotated = text.replace('\n', ",\"a\nb\nc\nd\"\n").replacen("\"a\nb\nc\nd\"", "note", 1);
    assert_eq!(Model::read_csv(annotated.as_bytes()).unwrap(), model);
    assert!(
        read(text + "x,0,0,1,0,0")
            .unwrap_err()
            .to_string()
            .starts_with("line 54002: column `state`")
    );
}

/// A reader that gives a few bytes at a time, and is often interrupted.
struct Trickle<'a>(&'a [u8], usize);

impl std::io::Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.1 += 1;
        let most = buffer.len().min(self.1 % 4);
        if most == 0 {
            Err(std::io::ErrorKind::Interrupted.into())
        } else {
            self.0.read(&mut buffer[..most])
        }
    }
}

#[test]
fn a_stream_means_the_same_however_it_arrives_and_its_lines_end() {
    let lines = [
        "title",
        "",
        "state,action,next,probability,reward,note",
        "0,0,0,0.25,1,\"two",
        "lines\"",
        "",
        "0,0,1,0.75,1,",
        "1,0,0,1,0,",
    ];
    for end in ["\n", "\r\n", "\r"] {
        let file = lines.join(end);
        let read = Model::<f64>::read_csv(Trickle(file.as_bytes(), 0)).unwrap();
        assert_eq!(
            read,
            crate::support::model("0,0,0,0.25,1,0 0,0,1,0.75,1,0 1,0,0,1,0,0"),
            "{end:?}"
        );
        for (good, bad, line) in [("0.25", "x", 4), ("0.75", "x", 7), ("1,0,0,1", "1,0,0,2", 8)] {
            let error =
                Model::<f64>::read_csv(Trickle(file.replace(good, bad).as_bytes(), 0)).unwrap_err();
            assert!(error.to_string().starts_with(&format!("line {line}: ")), "{end:?}: {error}");
        }
    }
}

#[test]
fn a_long_file_in_any_order_and_notation_gives_the_same_model() {
    let (model, mut random) =
        (evi::standard::garnet(300, 3, 40, 0.02..=0.2, 1).unwrap(), crate::support::seeded(3));
    let mut lines = Vec::new();
    for pair in (0..300).flat_map(|state| model.pairs(state)) {
        let (state, action, reward, radius) =
            (pair.state(), pair.action(), pair.reward(), pair.radius());
        lines.extend(pair.transitions().map(|(next, p)| match next % 3 {
            0 => format!("{state},{action},{next},{p},{reward},{radius}"),
            1 => format!("{state},{action},{next},{p:.18e},{reward},{radius}"),
            _ => format!("{state},{action},{next},{p:.30},{reward},{radius}"),
        }));
    }
    for order in [(0..lines.len()).collect(), crate::support::shuffled(&mut random, lines.len())] {
        let file = order
            .iter()
            .fold("state,action,next,probability,reward,radius".to_owned(), |file, &at| {
                file + "\n" + &lines[at]
            });
        assert_eq!(Model::<f64>::read_csv(file.as_bytes()).unwrap(), model);
    }
}
