//! How far a bake is, for another thread to show. A bake happens deep within any call that loads a scene.

use std::sync::atomic::{AtomicU32, Ordering};

const IDLE: u32 = u32::MAX;

static PERCENT: AtomicU32 = AtomicU32::new(IDLE);

/// How much of the bake that is under way is done.
#[cfg(feature = "cli")]
pub(crate) fn percent_baked() -> Option<u32> {
    Some(PERCENT.load(Ordering::Relaxed)).filter(|&percent| percent != IDLE)
}

/// The bake is under way until this is dropped.
pub(super) struct BakeProgress {
    pub done: f64,
}

impl BakeProgress {
    pub fn start() -> Self {
        PERCENT.store(0, Ordering::Relaxed);
        Self { done: 0.0 }
    }

    pub fn add(&mut self, share: f64) {
        self.done += share;
        PERCENT.store((100.0 * self.done) as u32, Ordering::Relaxed);
    }
}

impl Drop for BakeProgress {
    fn drop(&mut self) {
        PERCENT.store(IDLE, Ordering::Relaxed);
    }
}
