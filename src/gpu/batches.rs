//! Splits a kernel's work into launches by measured time. A launch that runs for seconds freezes a
//! desktop, and its driver may then reset the GPU.

use std::ops::Range;
use std::time::Duration;

use super::cl::{self, Device, Event, Queue};

/// How long a launch should take.
pub(crate) const TARGET: Duration = Duration::from_millis(40);
/// Easy work says little about what follows it, so launches grow by no more than this.
const MAX_GROWTH: f64 = 4.0;
/// Where the fewest work-items take long, more of them cost little, and a launch may take up to this.
const MAX_TARGET: Duration = Duration::from_millis(250);
const GROUP_ITEMS: usize = 64;
/// The work-items that a first launch has for each compute unit of a graphics card.
const FIRST_ITEMS_PER_UNIT: usize = 128;

/// What has been learnt of one kind of work.
#[derive(Clone, Debug)]
pub(crate) struct Batches {
    target: Duration,
    /// How many work-items should take that long.
    items: f64,
    /// With fewer, a launch leaves the device idle and takes as long.
    least_items: usize,
}

impl Batches {
    /// An integrated GPU may count as many compute units as a large card, so it starts with one group.
    pub fn new(device: &Device) -> Self {
        let items = if device.is_card() {
            FIRST_ITEMS_PER_UNIT * device.compute_units.min(128) as usize
        } else {
            GROUP_ITEMS
        };
        Self { target: TARGET, items: items as f64, least_items: items }
    }

    /// Calls `launch` for runs of `0..count`, and waits for each. Each index takes `items_each`
    /// work-items, and a run has at most `max_run` of them.
    pub fn run(
        &mut self,
        queue: &Queue,
        count: usize,
        items_each: usize,
        max_run: usize,
        mut launch: impl FnMut(Range<usize>) -> cl::Result<Vec<Event>>,
    ) -> cl::Result<()> {
        let mut start = 0;
        while start < count {
            start = self.run_one(queue, start..count, items_each, max_run, &mut launch)?;
        }
        Ok(())
    }

    /// Like [`Self::run`], but only for a first run of `left`. Returns where that has ended.
    pub fn run_one(
        &mut self,
        queue: &Queue,
        left: Range<usize>,
        items_each: usize,
        max_run: usize,
        launch: impl FnOnce(Range<usize>) -> cl::Result<Vec<Event>>,
    ) -> cl::Result<usize> {
        let min_run = self.least_items.div_ceil(items_each);
        let length = (self.items as usize / items_each).max(min_run).min(max_run).min(left.len());
        let time = queue.timed(|| launch(left.start..left.start + length))?.wait()?;
        if length <= min_run {
            self.target = (2 * time).clamp(TARGET, MAX_TARGET);
        }
        self.items = next_items(self.items, (length * items_each) as f64, time, self.target);
        Ok(left.start + length)
    }
}

/// The work for the next launch, where `planned` was meant for the last, and `done` has taken `time`.
pub(crate) fn next_items(planned: f64, done: f64, time: Duration, target: Duration) -> f64 {
    let affordable = done * target.div_duration_f64(time).min(MAX_GROWTH);
    // A short launch may just have been the tail of the work, which is no reason to slow down.
    if time > target { affordable } else { affordable.max(planned) }
}
