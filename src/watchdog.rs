//! Names a driver call that does not return.
//!
//! Such a call cannot be cancelled, so a thread reports it on stderr. That thread sleeps while no
//! call is open.

use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::console::log;
use crate::process::suspects;

/// Seconds that replace every [`Timeout`], for programs whose kernels are meant to run long.
const VARIABLE: &str = "ISOLUME_PATIENCE";
/// A call that stays open is reported again each time that it has taken this much longer.
const REMINDER: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Timeout {
    Brief,
    /// For a compiler, and for a CPU device, which may compile when a kernel first runs.
    Long,
}

impl Timeout {
    fn duration(self) -> Duration {
        static CHOSEN: LazyLock<Option<Duration>> = LazyLock::new(|| {
            let text = std::env::var(VARIABLE).ok()?;
            let seconds = text.trim().parse().ok().filter(|seconds| (0.01..=1e6).contains(seconds));
            if seconds.is_none() {
                log!("warning: {VARIABLE} is ignored: `{text}` is not 0.01 to 1000000 seconds");
            }
            seconds.map(Duration::from_secs_f64)
        });
        CHOSEN.unwrap_or(Duration::from_secs(match self {
            Self::Brief => 5,
            Self::Long => 60,
        }))
    }
}

/// Runs `work`, which makes the call of this name.
pub(crate) fn watch<T>(name: &'static str, timeout: Timeout, work: impl FnOnce() -> T) -> T {
    let _open = WatchGuard::new(name, timeout.duration());
    work()
}

struct Call {
    number: u64,
    name: &'static str,
    thread: Thread,
    start: Instant,
    allowed: Duration,
    is_reported: bool,
}

impl Call {
    fn due(&self) -> Instant {
        self.start + self.allowed
    }

    fn report(&mut self) -> String {
        let warning = format!(
            "warning: {} has not returned after {:?}, on the thread `{}`. It has stalled, \
             or its work is very long; {VARIABLE} sets the seconds to wait.{}",
            self.name,
            self.allowed,
            self.thread.name().unwrap_or("unnamed"),
            suspects::note(),
        );
        (self.allowed, self.is_reported) = (REMINDER * self.allowed, true);
        warning
    }
}

struct OpenCalls {
    open: Vec<Call>,
    issued: u64,
    /// When the monitor thread will next look, so that most calls need not wake it.
    alarm: Option<Instant>,
}

static OPEN_CALLS: Mutex<OpenCalls> =
    Mutex::new(OpenCalls { open: Vec::new(), issued: 0, alarm: None });
static ALARM_MOVED: Condvar = Condvar::new();

fn open_calls() -> MutexGuard<'static, OpenCalls> {
    OPEN_CALLS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a call on the board.
struct WatchGuard(u64);

impl WatchGuard {
    fn new(name: &'static str, allowed: Duration) -> Self {
        static STARTED: Once = Once::new();
        STARTED.call_once(|| {
            if let Err(error) = thread::Builder::new().name("watchdog".to_owned()).spawn(monitor) {
                log!("warning: a driver that stalls will go unreported: {error}");
            }
        });

        let mut open_calls = open_calls();
        open_calls.issued += 1;
        let (number, thread, start) = (open_calls.issued, thread::current(), Instant::now());
        let call = Call { number, name, thread, start, allowed, is_reported: false };
        if open_calls.alarm.is_none_or(|alarm| call.due() < alarm) {
            open_calls.alarm = Some(call.due());
            ALARM_MOVED.notify_one();
        }
        open_calls.open.push(call);
        Self(number)
    }
}

impl Drop for WatchGuard {
    fn drop(&mut self) {
        let call = open_calls().open.extract_if(.., |call| call.number == self.0).next();
        if let Some(call) = call.filter(|call| call.is_reported) {
            log!("note: {} returned after {:.1?}", call.name, call.start.elapsed());
        }
    }
}

fn monitor() {
    loop {
        let (mut open_calls, now) = (open_calls(), Instant::now());
        if let Some(late) = open_calls.open.iter_mut().find(|call| call.due() <= now) {
            let warning = late.report();
            // A thread that holds stderr may be about to make a call.
            drop(open_calls);
            log!("{warning}");
            continue;
        }
        let unrung = open_calls.alarm.filter(|&alarm| alarm > now);
        open_calls.alarm = open_calls.open.iter().map(Call::due).chain(unrung).min();
        match open_calls.alarm {
            Some(alarm) => drop(ALARM_MOVED.wait_timeout(open_calls, alarm - now)),
            None => drop(ALARM_MOVED.wait(open_calls)),
        }
    }
}
