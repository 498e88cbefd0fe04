//! Results go to stdout; notes, warnings and progress to stderr, whose loss is no reason to stop.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// Has `write` print a result.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(error).context(StdoutClosed),
        outcome => outcome.context("cannot write to stdout"),
    }
}

/// No failure: whoever was reading, such as `head`, has all that it wants.
#[derive(Debug)]
pub struct StdoutClosed;

impl Display for StdoutClosed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("stdout is closed")
    }
}

pub fn line(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Says a thing once, however many inputs or bands give rise to it.
fn line_once(text: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
        line(text);
    }
}

static IS_QUIET: AtomicBool = AtomicBool::new(false);

pub fn set_quiet(is_quiet: bool) {
    IS_QUIET.store(is_quiet, Ordering::Relaxed);
}

pub fn is_quiet() -> bool {
    IS_QUIET.load(Ordering::Relaxed)
}

pub fn note(text: impl Display) {
    if !is_quiet() {
        line_once(format!("note: {text}"));
    }
}

pub fn warning(text: impl Display) {
    line_once(format!("warning: {text}"));
}

/// A bar that appears on a terminal once the work has taken a second, and goes when it is dropped.
pub struct Progress {
    bar: ProgressBar,
    hidden_until: Option<Instant>,
}

impl Progress {
    const STEPS: u64 = 1 << 20;

    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left");
        let bar = ProgressBar::with_draw_target(Some(Self::STEPS), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is sound"))
            .with_finish(ProgressFinish::AndClear);
        Self { bar, hidden_until: (!is_quiet()).then(|| Instant::now() + Duration::from_secs(1)) }
    }

    /// Says what share of the work is done.
    pub fn set(&mut self, share: f64) {
        if self.hidden_until.take_if(|until| Instant::now() >= *until).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position((share * Self::STEPS as f64) as u64);
    }
}

/// Such as `1 value` or `2 values`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
