//! The tables of `docs/performance.md`. `cargo bench --all-features` prints them all, and
//! `cargo bench --all-features --bench speed -- solves sets` just those named.

mod goal_models;
mod goals;
mod interfaces;
mod jobs;
mod learning;
mod methods;
mod models;
mod narrow;
mod policies;
mod scalars;
mod sets;
mod slow_models;
mod solves;
mod straightforward;
mod textbook;
mod timing;

type Table = fn() -> evi::Result<()>;

const TABLES: [(&str, Table); 23] = [
    ("arrays", jobs::from_arrays),
    ("rows", jobs::from_rows),
    ("edits", jobs::edits_and_results),
    ("files", jobs::from_files),
    ("solves", solves::against_textbook),
    ("limits", solves::against_memory),
    ("threads", solves::threads),
    ("scalars", scalars::against_reference),
    ("adapters", scalars::adapters),
    ("narrow", narrow::formats),
    ("mixed", narrow::mixed),
    ("sets", sets::against_straightforward),
    ("rewards", sets::transition_rewards),
    ("certified", methods::certified),
    ("policy", policies::slow_mixing),
    ("quick", policies::quick_mixing),
    ("digits", policies::many_digits),
    ("diameter", policies::diameters),
    ("exact-gain", policies::exact_gain),
    ("goals", goals::from_files),
    ("learning", learning::against_simulation),
    ("early", learning::early_steps),
    ("interfaces", interfaces::at_two_sizes),
];

fn main() -> evi::Result<()> {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, table) in TABLES {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            timing::pool(1).install(table)?;
        }
    }
    Ok(())
}
