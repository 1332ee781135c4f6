//! Running and ending an example.

use std::io::{BufWriter, ErrorKind, StdoutLock, Write};
use std::process::ExitCode;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// So many threads, or one for each core.
pub(crate) fn pool(threads: Option<u16>) -> Result<rayon::ThreadPool> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0).into()).build()?)
}

/// Writes a report to standard output.
pub(crate) fn print(
    report: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> std::io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    match report(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
        // A reader that has closed the pipe wants no more.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("standard output: {error}").into())
        }
        _ => Ok(()),
    }
}

/// The exit code of a run; 2, with a message, if it has failed.
pub(crate) fn exit(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
