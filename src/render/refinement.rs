//! Decides what each of a window's launches does, with no window of its own.
//!
//! A new view gets a draft, as small as it must be to come in time. If the view stays, each further draft
//! has four times the pixels, and last comes the frame that `render` would trace. In `preview` and `path`,
//! each is resolved with the history before it is shown.

use std::time::Duration;

use super::resolve::Resolve;
use super::{Camera, Frame, LaunchBudget, Renderer};
use crate::gpu::cl::{self, Device, Image, Queue, Timing};
use crate::math::Size;

/// The longest that a launch should keep the next one waiting.
const LAUNCH: Duration = Duration::from_millis(25);
/// A draft's share of the display's period, on a GPU. The rest is for the hand-over and the panel.
const DRAFT_SHARE: f64 = 0.85;
/// The most samples a pixel of a draft.
const MAX_DRAFT_SAMPLES: u64 = 16;
/// A history can have these many times a draft's pixels.
const UPSCALES: [u64; 2] = [4, 2];
/// A frame is traced for at least this many times as long as it is resolved.
const TRACE_PER_RESOLVE: u32 = 3;

/// How much a device gets done in a launch, with one program.
#[derive(Debug)]
pub(crate) struct Budgets {
    /// The rays of a first draft, with all that resolving them takes.
    draft: LaunchBudget,
    rays: LaunchBudget,
    /// The pixels that can be taken through one pass of a resolve.
    pixels: LaunchBudget,
}

impl Budgets {
    /// `period` is the display's.
    pub fn new(device: &Device, period: Duration) -> Self {
        let draft_time =
            if device.is_gpu { period.mul_f64(DRAFT_SHARE).min(LAUNCH) } else { LAUNCH };
        let [draft, rays, pixels] =
            [draft_time, LAUNCH, LAUNCH].map(|time| LaunchBudget::aiming_at(time, device));
        Self { draft, rays, pixels }
    }

    /// Launches get these rays, and resolving is taken to be cheap.
    #[cfg(test)]
    pub fn of(rays: u32) -> Self {
        let [draft, rays, pixels] = [rays, rays, 64 * rays].map(LaunchBudget::of);
        Self { draft, rays, pixels }
    }

    /// The factor on a draft's sides with which resolving it takes no longer than tracing it, if any does.
    fn upscale(&self, passes: usize) -> f64 {
        let is_affordable =
            |factor: &u64| factor * passes as u64 * self.rays.rays() <= self.pixels.rays();
        (UPSCALES.into_iter().find(is_affordable).unwrap_or(1) as f64).sqrt()
    }
}

/// A picture that a launch has left in the top left corner of the image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shown {
    pub part: Size,
    /// The size that it was traced at, and its samples a pixel.
    pub traced: Size,
    pub samples: u32,
    pub is_draft: bool,
}

/// A launch that has ended.
pub(crate) struct Launched {
    pub shown: Option<Shown>,
    /// Its device time.
    pub time: Duration,
    /// The time for one sample of every pixel in the window at its speed, if it has traced any.
    pub sample_time: Option<Duration>,
}

/// One view, in the making.
#[derive(Debug)]
pub(crate) struct Refinement {
    camera: Camera,
    size: Size,
    samples: u32,
    frame: Option<Frame>,
    resolve: Option<Resolve>,
    /// The launches of a resolve that may be running, and their pixels.
    resolving: Option<(Timing, u64)>,
    /// How long the frame's last resolve has taken, and how long it had been traced for by then.
    last_resolve: Option<[Duration; 2]>,
    has_history: bool,
    launches: u32,
}

impl Refinement {
    pub fn new(camera: Camera, size: Size, samples: u32) -> Self {
        Self {
            camera,
            size,
            samples,
            frame: None,
            resolve: None,
            resolving: None,
            last_resolve: None,
            has_history: false,
            launches: 0,
        }
    }

    pub fn is_begun(&self) -> bool {
        self.launches > 0
    }

    /// Whether all of its work has been started.
    pub fn is_complete(&self) -> bool {
        let is_traced = self.frame.as_ref().is_some_and(|it| !it.is_draft && it.is_complete());
        is_traced
            && self.resolve.as_ref().map_or(!self.has_history, |it| it.filtering.is_complete())
    }

    /// Starts the next launch, once [`Self::finish`] has taken in the last. It must not be complete.
    pub fn advance(
        &mut self,
        renderer: &mut Renderer,
        budgets: &Budgets,
        queue: &Queue,
        image: &Image,
    ) -> cl::Result<()> {
        let is_first = !self.is_begun();
        (self.launches, self.has_history) = (self.launches + 1, renderer.settings.has_history());
        self.resolve.take_if(|resolve| {
            resolve.filtering.is_complete()
                && self.frame.as_ref().is_some_and(|it| !it.is_complete())
        });
        let is_resolved =
            self.resolve.as_ref().map_or(!self.has_history, |it| it.filtering.is_complete());
        if self.frame.as_ref().is_none_or(|frame| frame.is_complete() && is_resolved) {
            (self.frame, self.resolve, self.last_resolve) =
                (Some(self.next_frame(budgets)), None, None);
        }
        let traces = self.resolve.is_none() && !self.is_resolve_due();
        let frame = self.frame.as_mut().expect("it has just been made");
        if traces {
            // A first launch covers the picture. More samples are welcome, but not worth a late frame.
            let rays = match (is_first, frame.is_draft) {
                (true, true) => u64::MAX,
                (true, false) => (budgets.draft.rays() / 2).max(self.size.pixels() as u64),
                _ => budgets.rays.rays(),
            };
            renderer.advance_by(rays, queue, frame, image)?;
            if !(is_first && self.has_history) {
                return Ok(());
            }
        }
        let resolve = match &mut self.resolve {
            Some(resolve) => resolve,
            none => {
                let upscale = budgets.upscale(renderer.resolve_passes().count());
                let size = scaled(self.size, upscale * f64::from(frame.picture.height));
                let is_repeated =
                    self.last_resolve.replace([Duration::ZERO, frame.time_spent()]).is_some();
                none.insert(renderer.begin_resolve(queue, frame, size, is_repeated)?)
            }
        };
        let (pixels, before) = (
            if is_first { u64::MAX } else { budgets.pixels.rays() },
            resolve.filtering.pixels_done(),
        );
        let timing = renderer.resolve(pixels, queue, frame, resolve, image)?;
        self.resolving = Some((timing, resolve.filtering.pixels_done() - before));
        Ok(())
    }

    /// Waits for the launch, and learns from its time.
    pub fn finish(&mut self, budgets: &mut Budgets) -> cl::Result<Launched> {
        let frame = self.frame.as_mut().expect("a launch has been started");
        let (traced, mut time) = (frame.wait()?, Duration::ZERO);
        let is_resolving = self.resolving.is_some();
        if let Some((timing, pixels)) = self.resolving.take() {
            time = timing.wait()?;
            budgets.pixels.observe(pixels, time);
            self.last_resolve.iter_mut().for_each(|[taken, _]| *taken += time);
        }
        if let Some((rays, trace_time)) = traced {
            time += trace_time;
            budgets.rays.observe(rays, trace_time);
            // A later launch has no resolve, so it tells of a draft only where there are none.
            if is_resolving || !self.has_history {
                budgets.draft.observe(rays, time);
            }
        }
        let part = match &self.resolve {
            Some(Resolve { filtering, .. }) => filtering.is_complete().then_some(filtering.size),
            None => (!self.has_history && frame.samples_done() > 0).then_some(frame.picture),
        };
        let (samples, is_draft) = (frame.samples_done(), frame.is_draft);
        Ok(Launched {
            shown: part.map(|part| Shown { part, traced: frame.picture, samples, is_draft }),
            time,
            sample_time: traced
                .map(|(rays, time)| time.mul_f64(self.size.pixels() as f64 / rays as f64)),
        })
    }

    fn next_frame(&self, budgets: &Budgets) -> Frame {
        let (rays, pixels) = (budgets.draft.rays(), self.size.pixels() as u64);
        let size = match &self.frame {
            None => draft_size(self.size, rays),
            Some(last) => scaled(self.size, 2.0 * f64::from(last.picture.height)),
        };
        let is_first_with_history = self.frame.is_none() && self.has_history;
        if size == self.size && !is_first_with_history {
            return Frame::new(self.camera, size, self.samples).scattered();
        }
        let samples =
            if is_first_with_history { (rays / pixels).clamp(1, MAX_DRAFT_SAMPLES) } else { 1 };
        Frame::new(self.camera, size, samples as u32).scattered().draft()
    }

    fn is_resolve_due(&self) -> bool {
        let Some(frame) = self.frame.as_ref().filter(|_| self.has_history) else { return false };
        let is_even = frame.reached().rows == 0 && frame.samples_done() > 0;
        let is_time = |[taken, traced]: [Duration; 2]| {
            frame.time_spent() > traced + TRACE_PER_RESOLVE * taken
        };
        frame.is_complete() || is_even && self.last_resolve.is_none_or(is_time)
    }
}

/// A picture of the window's shape with about this many rows, or the window if that has fewer.
fn scaled(window: Size, rows: f64) -> Size {
    let side = |pixels: f64, most: u32| (pixels.round() as u32).clamp(1, most);
    let height = side(rows, window.height);
    Size { width: side(f64::from(height) * window.aspect(), window.width), height }
}

/// The largest picture that has about these rays. Sizes go in steps, so that they seldom change.
fn draft_size(window: Size, rays: u64) -> Size {
    let halvings = (window.pixels() as f64 / rays as f64).log2() / 2.0;
    scaled(window, f64::from(window.height) * (-(12.0 * halvings).ceil() / 12.0).exp2())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_has_the_windows_shape_and_nearly_the_rays_that_can_be_afforded() {
        for rays in [2000, 40_000, 900_000] {
            let draft = draft_size(Size::HD, rays);
            assert!((0.85..1.03).contains(&(draft.pixels() as f64 / rays as f64)), "{draft}");
            assert!((draft.aspect() / Size::HD.aspect() - 1.0).abs() < 0.01);
        }
        assert_eq!([921_600, 1 << 30].map(|rays| draft_size(Size::HD, rays)), [Size::HD; 2]);
        for (width, height) in [(1, 900), (900, 1)] {
            let draft = draft_size(Size { width, height }, 1);
            assert!((1..=width).contains(&draft.width) && (1..=height).contains(&draft.height));
        }
    }
}
