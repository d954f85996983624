//! How long launches take, by the driver's event times where the wall clock bears those out.
//!
//! Apple Silicon is reported to give event times that are 42 times too small. So a context's first
//! launches are waited for at once, and are timed by the wall clock too.

use std::time::{Duration, Instant};

use super::{Context, Event, Queue, Result};

/// A driver is believed once the wall clock has taken less than this many times its time.
const MAX_HONEST_RATIO: f64 = 3.0;
/// Beside a launch this long, the cost of starting it and waiting for it is small.
const LONG_LAUNCH: Duration = Duration::from_millis(5);
/// After this many long launches, the driver's error is taken to be known.
const LAUNCHES_TO_CALIBRATE: u32 = 3;

#[derive(Debug)]
pub(super) struct Timer {
    /// The least ratio of wall time to event time so far. Wall times are upper bounds, so it is one too.
    ratio: f64,
    long_launches: u32,
}

impl Default for Timer {
    fn default() -> Self {
        Self { ratio: f64::INFINITY, long_launches: 0 }
    }
}

impl Timer {
    fn is_calibrated(&self) -> bool {
        self.ratio < MAX_HONEST_RATIO
            || self.ratio.is_finite() && self.long_launches >= LAUNCHES_TO_CALIBRATE
    }

    /// The time of a launch that the driver has `reported`, and that has taken no more than `wall`.
    fn correct(&mut self, reported: Duration, wall: Duration) -> Duration {
        self.ratio = self.ratio.min(wall.div_duration_f64(reported));
        self.long_launches += u32::from(wall >= LONG_LAUNCH && !self.is_calibrated());
        match self.ratio {
            ..MAX_HONEST_RATIO => reported.min(wall),
            ratio if ratio.is_finite() && !reported.is_zero() => reported.mul_f64(ratio),
            _ => wall,
        }
    }
}

/// Commands that may still be running.
#[derive(Debug)]
pub(crate) struct Timing {
    context: Context,
    events: Vec<Event>,
    start: Instant,
    /// When the commands ended, if they were waited for at once.
    end: Option<Instant>,
}

impl Queue {
    /// Times the commands that `enqueue` makes. It waits for them only until the timer is calibrated.
    pub fn timed(&self, enqueue: impl FnOnce() -> Result<Vec<Event>>) -> Result<Timing> {
        let waits = !self.context().timer().is_calibrated();
        if waits {
            self.finish()?;
        }
        let (start, events) = (Instant::now(), enqueue()?);
        let end = waits.then(|| self.finish().map(|()| Instant::now())).transpose()?;
        Ok(Timing { context: self.context().clone(), events, start, end })
    }
}

impl Timing {
    /// Waits for the commands, and returns how long the device spent on them.
    pub fn wait(self) -> Result<Duration> {
        let reported = self.events.into_iter().map(Event::wait).sum::<Result<Duration>>()?;
        let wall = self.end.unwrap_or_else(Instant::now) - self.start;
        Ok(self.context.timer().correct(reported, wall))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn milliseconds(timer: &mut Timer, reported: f64, wall: f64) -> f64 {
        let [reported, wall] = [reported, wall].map(|time| Duration::from_secs_f64(time / 1e3));
        (timer.correct(reported, wall).as_secs_f64() * 1e4).round() / 10.0
    }

    #[test]
    fn an_honest_driver_is_believed_at_once_and_despite_a_late_wait() {
        let mut timer = Timer::default();
        assert_eq!(milliseconds(&mut timer, 0.1, 0.15), 0.1);
        assert!(timer.is_calibrated());
        assert_eq!(milliseconds(&mut timer, 0.2, 16.0), 0.2);
        assert_eq!(milliseconds(&mut timer, 9000.0, 7.0), 7.0);
    }

    #[test]
    fn times_that_are_too_small_are_scaled_up_and_missing_ones_are_the_walls() {
        let (mut slow, mut silent) = (Timer::default(), Timer::default());
        for _ in 0..LAUNCHES_TO_CALIBRATE {
            assert_eq!(milliseconds(&mut slow, 1.0, 42.0), 42.0);
            assert_eq!(milliseconds(&mut silent, 0.0, 42.0), 42.0);
        }
        assert!(slow.is_calibrated() && !silent.is_calibrated());
        assert_eq!(milliseconds(&mut slow, 0.1, 16.0), 4.2);
    }

    #[test]
    fn a_driver_that_only_seemed_wrong_on_a_busy_machine_is_believed_later() {
        let mut timer = Timer::default();
        (0..LAUNCHES_TO_CALIBRATE).for_each(|_| _ = milliseconds(&mut timer, 0.1, 9.0));
        assert_eq!(milliseconds(&mut timer, 5.0, 9.0), 5.0);
    }
}
