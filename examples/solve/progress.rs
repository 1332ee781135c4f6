//! What a long run shows on stderr while it lasts.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

/// A run is judged once it has lasted this long, and is called slow if it looks set to take this much more.
const FIRST_LOOK: Duration = Duration::from_millis(500);
const SLOW_SECONDS: f64 = 5.0;

/// The spinner is redrawn this often.
const TICK: Duration = Duration::from_millis(200);

/// A sweep's span is looked at 2 to this power times whenever the sweeps double.
const LOOKS: u32 = 6;

/// A spinner if stderr is a terminal, and advice wherever it is.
pub(crate) struct Watch {
    spinner: ProgressBar,
    began: Instant,
    /// The span that ends the run, as long as advice may be given.
    goal: Option<f64>,
    /// The sweeps and the span at the last two powers of two.
    marks: [Mark; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) sweeps: u64,
    pub(crate) span: f64,
}

impl Watch {
    /// It advises only if there is a `goal`.
    pub(crate) fn new(is_shown: bool, goal: Option<f64>) -> Self {
        let mut spinner = ProgressBar::hidden();
        if is_shown && std::io::stderr().is_terminal() {
            spinner = ProgressBar::new_spinner();
            spinner.enable_steady_tick(TICK);
        }
        Self {
            spinner,
            began: Instant::now(),
            goal,
            marks: [Mark { sweeps: 0, span: f64::NAN }; 2],
        }
    }

    pub(crate) fn say(&self, message: &'static str) {
        self.spinner.set_message(message);
    }

    pub(crate) fn policy(&self, progress: evi::Progress) {
        let span = progress.span.map_or(String::new(), |span| format!(", span {span:.3e}"));
        self.spinner.set_message(format!("policy {}{span}", progress.policies));
    }

    /// Follows value iteration: often enough for slow sweeps, and seldom enough for fast ones.
    pub(crate) fn sweep(&mut self, sweeps: u64, span: impl FnOnce() -> f64) {
        let is_tiny = sweeps < 1 << LOOKS && self.spinner.is_hidden() && !sweeps.is_power_of_two();
        if is_tiny || sweeps.trailing_zeros() + LOOKS < sweeps.ilog2() {
            return;
        }
        let now = Mark { sweeps, span: span() };
        if sweeps.is_power_of_two() {
            self.marks = [self.marks[1], now];
        }
        if !self.spinner.is_hidden() {
            self.spinner.set_message(format!("sweep {sweeps}, span {:.3e}", now.span));
        }
        if let Some(advice) =
            self.goal.and_then(|goal| advice(self.marks[0], now, goal, self.began.elapsed()))
        {
            self.spinner.suspend(|| eprintln!("{advice}"));
            self.goal = None;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.spinner.finish_and_clear();
    }
}

/// What to say if the span, falling as it has since an `earlier` sweep, is far from its goal.
pub(crate) fn advice(earlier: Mark, now: Mark, goal: f64, elapsed: Duration) -> Option<String> {
    if elapsed < FIRST_LOOK || earlier.sweeps == 0 {
        return None;
    }
    let rate = (earlier.span / now.span).ln().max(0.0) / (now.sweeps - earlier.sweeps) as f64;
    let seconds = (now.span / goal).ln() / rate * elapsed.as_secs_f64() / now.sweeps as f64;
    let outlook = match seconds {
        ..SLOW_SECONDS => return None,
        ..1e5 => format!("looks set to take another {seconds:.0} s"),
        _ => "has no end in sight".into(),
    };
    Some(format!(
        "value iteration {outlook}; --method policy-iteration is much faster on such models"
    ))
}
