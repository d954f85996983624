//! How many rays to launch at once. A launch that runs for seconds freezes a desktop, and its
//! driver may then reset the GPU.

use std::time::Duration;

use crate::gpu::batches::{TARGET, next_items};
use crate::gpu::cl::Device;

/// A graphics card takes as long over fewer rays than fill it, since each waits on its own steps.
const RAYS_PER_UNIT: u32 = 1024;
/// Some makers count much smaller units.
const MAX_UNITS: u32 = 128;

#[derive(Clone, Debug)]
pub(crate) struct LaunchBudget {
    target: Duration,
    rays: f64,
    fewest: u64,
}

impl LaunchBudget {
    pub fn on(device: &Device) -> Self {
        let fewest =
            if device.is_card() { RAYS_PER_UNIT * device.compute_units.min(MAX_UNITS) } else { 1 };
        Self { fewest: fewest.into(), ..Self::of(4096) }
    }

    pub fn of(rays: u32) -> Self {
        Self { target: TARGET, rays: rays.into(), fewest: 1 }
    }

    /// A budget with its own target time, whose first launch is small on any device.
    pub fn aiming_at(target: Duration, device: &Device) -> Self {
        Self { target, rays: 1024.0, ..Self::on(device) }
    }

    /// Camera rays that should take about the target time.
    pub fn rays(&self) -> u64 {
        (self.rays as u64).max(self.fewest)
    }

    pub fn observe(&mut self, rays: u64, time: Duration) {
        self.rays = next_items(self.rays, rays as f64, time, self.target);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settles_on_the_target_and_backs_off_at_once() {
        let mut budget = LaunchBudget::of(16_384);
        for _ in 0..10 {
            budget.observe(budget.rays(), Duration::from_nanos(budget.rays()));
        }
        assert!(budget.rays().abs_diff(40_000_000) < 10);
        budget.observe(100, Duration::from_micros(10));
        assert!(budget.rays().abs_diff(40_000_000) < 10);
        budget.observe(40_000_000, Duration::from_secs(4));
        assert_eq!(budget.rays(), 400_000);
    }
}

#[cfg(test)]
mod device_tests {
    use super::*;

    #[test]
    fn slow_rays_shrink_a_launch_no_further_than_fills_a_card() {
        let mut device = Device::choose(None).unwrap();
        device.compute_units = 20;
        for (is_card, expected) in [(true, 20 * 1024), (false, 1)] {
            (device.is_gpu, device.has_own_memory) = (is_card, is_card);
            let mut budget = LaunchBudget::on(&device);
            for _ in 0..20 {
                budget.observe(budget.rays(), 3 * TARGET);
            }
            assert_eq!(budget.rays(), expected);
        }
    }
}
