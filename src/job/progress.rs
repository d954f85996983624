//! Tells how far a job is, and catches Ctrl-C.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressStyle};

use crate::console::log;
use crate::progress;

/// A short render shows nothing.
const FIRST_BAR: Duration = Duration::from_millis(500);
/// A log gets a line after this long, and then at growing gaps up to the second.
const LINE_GAPS: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(300)];
const STEPS: u64 = 1000;

/// From now on, Ctrl-C or a scheduler's SIGTERM lets the job keep its work. A second ends it at once.
pub(crate) fn catch_interrupts() {
    let heard = ctrlc::set_handler(|| {
        if progress::interrupt() {
            std::process::exit(1);
        }
    });
    if let Err(error) = heard {
        log!("warning: Ctrl-C will lose what came after the last checkpoint: {error}");
    }
}

/// Runs `work`. If it takes a while, as a first compile does, a terminal shows `what` meanwhile.
/// During a long build it shows how far that is, and a log gets that too.
pub(crate) fn with_spinner<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    let (running, ended) = channel::<()>();
    let spin = move || {
        let (spinner, mut wait) = (ProgressBar::new_spinner(), FIRST_BAR);
        let (start, mut next_line) = (Instant::now(), LINE_GAPS[0]);
        while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            let report = progress::report().map(|own| own.to_string());
            if let Some(words) = &report
                && spinner.is_hidden()
                && start.elapsed() >= next_line
            {
                log!("{words}");
                next_line = line_after(start.elapsed());
            }
            spinner.set_message(report.unwrap_or_else(|| what.to_owned()));
            spinner.tick();
            wait = FIRST_BAR / 4;
        }
        spinner.finish_and_clear();
    };
    std::thread::scope(|scope| {
        // Without a thread, the work goes on unseen.
        let _ = std::thread::Builder::new().spawn_scoped(scope, spin);
        let _running = running;
        work()
    })
}

/// When a log's next line is due.
fn line_after(elapsed: Duration) -> Duration {
    elapsed + (elapsed / 2).clamp(LINE_GAPS[0], LINE_GAPS[1])
}

/// Work is counted in pictures, or in meshes.
pub(crate) struct Progress {
    bar: ProgressBar,
    total: f64,
    /// The work done by earlier runs, and by this one.
    found: f64,
    done: f64,
    start: Instant,
    next_line: Duration,
}

impl Progress {
    pub fn new(pictures: usize) -> Self {
        let style =
            ProgressStyle::with_template("{wide_bar} {msg}").expect("the template is valid");
        Self {
            bar: ProgressBar::new(STEPS).with_style(style),
            total: pictures as f64,
            found: 0.0,
            done: 0.0,
            start: Instant::now(),
            next_line: LINE_GAPS[0],
        }
    }

    /// Compiling and baking say nothing of how long the rest will take.
    pub fn restart_clock(&mut self) {
        self.start = Instant::now();
    }

    pub fn skip(&mut self, work: f64) {
        self.found += work;
    }

    pub fn add(&mut self, work: f64) {
        self.done += work;
        let (elapsed, share) = (self.start.elapsed(), (self.found + self.done) / self.total);
        let is_due =
            if self.bar.is_hidden() { elapsed >= self.next_line } else { elapsed >= FIRST_BAR };
        let left =
            elapsed.as_secs_f64() * (self.total - self.found - self.done).max(0.0) / self.done;
        let (true, Ok(left)) = (is_due, Duration::try_from_secs_f64(left)) else { return };

        let words =
            format!("{:.0}% done, {} left", (100.0 * share).floor(), FormattedDuration(left));
        if self.bar.is_hidden() {
            log!("{words}");
            self.next_line = line_after(elapsed);
        } else {
            self.bar.set_message(words);
            self.bar.set_position((share * STEPS as f64) as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
