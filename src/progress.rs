//! How far a stage of a build is, for another thread to show, and whether the user has stopped the work. Both
//! happen deep within any call that loads a scene.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A shorter stage is never shown, so that an animation's builds do not flicker.
const SHORTEST_SHOWN: Duration = Duration::from_millis(300);

pub(crate) const INTERRUPTED: &str = "interrupted while the scene was being built";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Asks all long work to stop. Returns whether that had been asked before.
pub(crate) fn interrupt() -> bool {
    IS_INTERRUPTED.swap(true, Ordering::Relaxed)
}

pub(crate) fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Report {
    /// What is being done, such as "baking".
    pub activity: &'static str,
    pub percent: u32,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}% done", self.activity, self.percent)
    }
}

/// The stage that has last said how far it is, and when that began.
fn latest() -> MutexGuard<'static, Option<(Report, Instant)>> {
    static LATEST: Mutex<Option<(Report, Instant)>> = Mutex::new(None);
    LATEST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The stage that has been under way for a while, if any has.
pub(crate) fn report() -> Option<Report> {
    latest().filter(|(_, start)| start.elapsed() >= SHORTEST_SHOWN).map(|(report, _)| report)
}

/// A stage is under way until this is dropped.
pub(crate) struct Stage {
    activity: &'static str,
    start: Instant,
    pub done: f64,
}

impl Stage {
    pub fn start(activity: &'static str) -> Self {
        let mut stage = Self { activity, start: Instant::now(), done: 0.0 };
        stage.reach(0.0);
        stage
    }

    /// `done` runs from 0 to 1. Work that is tried again does not take it back.
    pub fn reach(&mut self, done: f64) {
        self.done = self.done.max(done);
        let report = Report { activity: self.activity, percent: (100.0 * self.done) as u32 };
        *latest() = Some((report, self.start));
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        latest().take_if(|(_, start)| *start == self.start);
    }
}
