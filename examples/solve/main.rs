//! Solves a model file in any scalar.
//!
//! ```text
//! cargo run --release --all-features --example solve -- examples/models/riverswim6.csv --epsilon 1e-6
//! ```
//!
//! It exits 0 if the run converges, 1 if not, and 2 on bad input or if it cannot write.

mod arguments;
#[path = "../common/output.rs"]
mod output;
mod report;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use evi::{Model, Rational, RowSums, Scalar, ScalarTask, Settings, Solution, SolveError, Solver};
use indicatif::ProgressBar;

use arguments::{Arguments, Arithmetic, Method};
use output::Result;
use report::Report;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    output::exit(run(&arguments).and_then(|report| {
        output::print(|out| match arguments.json {
            true => Ok(serde_json::to_writer(out, &report)?),
            false => write!(out, "{report}"),
        })?;
        Ok(ExitCode::from(u8::from(!report.converged())))
    }))
}

fn run(arguments: &Arguments) -> Result<Report> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(arguments.threads.unwrap_or(0).into())
        .build()?;
    pool.install(|| match arguments.scalar {
        Arithmetic::Certified => certify(arguments),
        Arithmetic::Plain(precision) => precision.run(arguments),
    })
}

impl ScalarTask for &Arguments {
    type Output = Result<Report>;

    fn run<T: Scalar>(self, precision: T::Precision) -> Result<Report> {
        solve::<T>(self, precision)
    }
}

fn load<T: Scalar>(arguments: &Arguments, precision: T::Precision) -> Result<Model<T>> {
    let sums = if arguments.rescale { RowSums::Rescale } else { RowSums::Check };
    let read = || Model::read_csv_with(File::open(&arguments.model)?, precision, sums);
    let model = read().map_err(|error| format!("{}: {error}", arguments.model.display()))?;
    let first = model.first_state();
    Ok(adjust(model, arguments).map_err(|error| error.counted_from(first))?)
}

fn adjust<T: Scalar>(mut model: Model<T>, arguments: &Arguments) -> evi::Result<Model<T>> {
    if let Some(radius) = &arguments.radius {
        model = model.with_radius(radius.clone())?;
    }
    if arguments.mean_rewards {
        model = model.with_mean_rewards()?;
    }
    if let Some(order) = &arguments.state_order {
        let mut order: Vec<usize> =
            order.iter().map(|state| state.wrapping_sub(model.first_state())).collect();
        // The terminal states that a `done` column adds have no numbers in the file.
        order.extend((order.len()..model.state_count()).filter(|&state| model.is_terminal(state)));
        model = model.with_state_order(&order)?;
    }
    if let Some(order) = &arguments.action_order {
        model = model.with_action_order(order)?;
    }
    Ok(model)
}

fn solve<T: Scalar>(arguments: &Arguments, precision: T::Precision) -> Result<Report> {
    let model = load::<T>(arguments, precision)?;
    let settings = arguments.settings();
    let mut solver = Solver::new(&settings);
    let (solution, seconds) = best_time(arguments, |progress| {
        let solution = match arguments.method {
            Method::ValueIteration => iterate(&mut solver, &model, progress),
            Method::PolicyIteration => timed(|| evi::policy_iteration(&model, &settings)),
        };
        let last = solution.0.or_else(SolveError::last_iterate);
        Ok((last.map_err(|error| error.counted_from(model.first_state()))?, solution.1))
    })?;
    Ok(Report::new(
        &model,
        &solution,
        arguments.json.then(|| solution.rows(&model)).transpose()?,
        seconds,
    ))
}

fn iterate<T: Scalar>(
    solver: &mut Solver<T>,
    model: &Model<T>,
    progress: &ProgressBar,
) -> (std::result::Result<Solution<T>, SolveError<T>>, Duration) {
    let (solution, time) = timed(|| {
        let mut run = solver.start(model)?;
        while !progress.is_hidden() && run.step().is_none() {
            // Often enough for slow sweeps, and seldom enough for fast ones.
            if run.iterations().trailing_zeros() + 8 >= run.iterations().ilog2() {
                let span = run.span().map_or(f64::NAN, T::to_f64);
                progress.set_message(format!("sweep {}, span {span:.3e}", run.iterations()));
            }
        }
        run.finish()
    });
    (solution.cloned(), time)
}

fn certify(arguments: &Arguments) -> Result<Report> {
    if arguments.method != Method::ValueIteration {
        return Err(
            "--scalar certified is value iteration; for the exact gain use --scalar exact".into()
        );
    }
    let model = load::<Rational>(arguments, ())?;
    let settings: Settings = arguments.settings();
    let mut certifier = evi::Certifier::new(&model);
    match best_time(arguments, |_| Ok(timed(|| certifier.solve(&settings))))? {
        (Ok(certified), seconds) => {
            // The decisions and rows are exact; the other numbers are of the run that settled them.
            let rows = arguments.json.then(|| certified.rows(&model)).transpose()?;
            let report = match certified.in_f64() {
                Some(double) => Report::new(&model, double, rows, seconds),
                None => Report::new(&model, &certified.solution(), rows, seconds),
            };
            Ok(report.with_remark(format!("by {}", certified.settlement())))
        }
        (Err(error), seconds) => {
            let undecided = matches!(error, SolveError::Undecided(..));
            let last = error.last_iterate()?;
            last.explanation().filter(|_| undecided).inspect(|doubt| eprintln!("{doubt}"));
            Ok(Report::new(
                &model,
                &last,
                arguments.json.then(|| last.rows(&model)).transpose()?,
                seconds,
            ))
        }
    }
}

fn timed<V>(work: impl FnOnce() -> V) -> (V, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

/// The last of the repeated solves, and the least time. A spinner shows on a terminal.
fn best_time<V>(
    arguments: &Arguments,
    mut solve: impl FnMut(&ProgressBar) -> Result<(V, Duration)>,
) -> Result<(V, f64)> {
    let watched = !arguments.json && std::io::stderr().is_terminal();
    let progress = if watched { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
    if watched {
        progress.enable_steady_tick(Duration::from_millis(200));
    }
    let first = solve(&progress);
    progress.finish_and_clear();
    let (mut result, mut best) = first?;
    for _ in 1..arguments.repeat {
        let (again, time) = solve(&ProgressBar::hidden())?;
        (result, best) = (again, best.min(time));
    }
    Ok((result, best.as_secs_f64()))
}
