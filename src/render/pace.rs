//! How many rays to launch at once. A launch that runs for seconds freezes a desktop, and its
//! driver may then reset the GPU.

use std::time::Duration;

const TARGET: Duration = Duration::from_millis(40);
/// Rays over empty sky say little about the next ones, so launches grow by no more than this.
const MAX_GROWTH: f64 = 4.0;

#[derive(Debug)]
pub(super) struct Pace {
    rays: f64,
}

impl Default for Pace {
    fn default() -> Self {
        Self::of(16_384)
    }
}

impl Pace {
    pub fn of(rays: u32) -> Self {
        Self { rays: rays.into() }
    }

    /// Camera rays that should take about the target time.
    pub fn rays(&self) -> u64 {
        (self.rays as u64).max(1)
    }

    pub fn observe(&mut self, rays: u64, time: Duration) {
        let affordable = rays as f64 * TARGET.div_duration_f64(time).min(MAX_GROWTH);
        // A short launch may just have been the tail of a frame, which is no reason to slow down.
        self.rays = if time > TARGET { affordable } else { affordable.max(self.rays) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settles_on_the_target_and_backs_off_at_once() {
        let mut pace = Pace::default();
        for _ in 0..10 {
            pace.observe(pace.rays(), Duration::from_nanos(pace.rays()));
        }
        assert!(pace.rays().abs_diff(40_000_000) < 10);
        pace.observe(100, Duration::from_micros(10));
        assert!(pace.rays().abs_diff(40_000_000) < 10);
        pace.observe(40_000_000, Duration::from_secs(4));
        assert_eq!(pace.rays(), 400_000);
    }
}
