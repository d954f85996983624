//! Decides what each launch traces. A new view gets a draft, as small as it must be to come in time.
//! A view that stays is refined, until it has all its samples.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use image::RgbaImage;

use super::builder::Built;
use super::worker::{Waker, Worker};
use crate::error::Result;
use crate::gpu::cl;
use crate::interop::{Link, Swapchain};
use crate::math::Size;
use crate::render::{Camera, Frame, LaunchBudget, PickQuery, PickResult};

/// The longest that a launch should keep the next one waiting.
const LAUNCH: Duration = Duration::from_millis(25);
/// A draft's share of the display's period, on a GPU. The rest is for the hand-over and the panel.
const DRAFT_SHARE: f64 = 0.75;
/// Changes that come closer than this are one movement, which refining would only hold up.
const PAUSE: Duration = Duration::from_millis(120);
/// Blocks look worse than a smoothly stretched draft, until there are so many times more of them.
const WORTH_SHOWING: u64 = 4;
/// The most launches that may run between two presented frames. More would never be seen.
const MAX_UNSEEN: u32 = 2;
/// How many launches are remembered, and how many of them make a figure.
pub(super) const TIMINGS: usize = 120;
const RECENT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct View {
    pub camera: Camera,
    pub size: Size,
    pub samples: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Timing {
    /// The time for one sample of every pixel in the window, at this launch's speed.
    pub trace: Duration,
    pub hand_over: Duration,
}

/// One view, in the making.
struct FrameInProgress {
    view: View,
    frame: Frame,
    draft: Option<(Frame, Size)>,
    has_finished: bool,
    /// The samples a pixel of the picture on show.
    samples_shown: u32,
    refined_from: Instant,
}

impl FrameInProgress {
    fn is_begun(&self) -> bool {
        self.frame.is_begun() || self.draft.is_some()
    }
}

struct Launch {
    paints: bool,
    query: Option<PickQuery>,
}

pub(super) struct ProgressiveRenderer {
    /// Waits for the device, so that the window's thread need not.
    waiter: Worker<cl::Result<()>>,
    running: Option<Launch>,
    current: Option<FrameInProgress>,
    last_change: Option<Instant>,
    /// The budgets for drafts, and for refining.
    budgets: [LaunchBudget; 2],
    draft_time: Duration,
    unseen: u32,
    has_picture: bool,
    pub timings: VecDeque<Timing>,
    swapchain: Swapchain,
}

impl ProgressiveRenderer {
    /// `period` is the display's.
    pub fn new(link: Link, period: Duration, waker: &Waker) -> Result<Self> {
        let swapchain = Swapchain::new(link);
        let device = swapchain.queue().context().device();
        let draft_time =
            if device.is_gpu { period.mul_f64(DRAFT_SHARE).min(LAUNCH) } else { LAUNCH };
        Ok(Self {
            waiter: Worker::new("waiter", waker)?,
            running: None,
            current: None,
            last_change: None,
            budgets: [draft_time, LAUNCH].map(|time| LaunchBudget::aiming_at(time, device)),
            draft_time,
            unseen: 0,
            has_picture: false,
            timings: VecDeque::new(),
            swapchain,
        })
    }

    pub fn link(&self) -> &Link {
        &self.swapchain.link
    }

    pub fn context(&self) -> &cl::Context {
        self.swapchain.queue().context()
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none()
    }

    /// Whether it would start a launch.
    pub fn is_ready(&self) -> bool {
        self.is_idle() && self.unseen < MAX_UNSEEN
    }

    pub fn has_update(&self) -> bool {
        self.unseen > 0
    }

    pub fn view(&self) -> Option<View> {
        self.current.as_ref().map(|current| current.view)
    }

    /// The samples that every pixel on show has.
    pub fn samples_shown(&self) -> Option<u32> {
        self.has_picture.then(|| self.current.as_ref().map_or(0, |current| current.samples_shown))
    }

    /// Whether the picture is of the latest scene and view.
    pub fn shows_its_view(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.has_finished)
    }

    /// The mean of the last few launches.
    pub fn recent_timing(&self) -> Timing {
        let recent = self.timings.iter().rev().take(RECENT);
        let mean = |part: fn(&Timing) -> Duration| {
            recent.clone().map(part).sum::<Duration>() / recent.len().max(1) as u32
        };
        Timing { trace: mean(|timing| timing.trace), hand_over: mean(|timing| timing.hand_over) }
    }

    /// The size of the draft, while that is on show.
    pub fn draft_size(&self) -> Option<Size> {
        let current = self.current.as_ref().filter(|current| !current.frame.is_begun())?;
        Some(current.draft.as_ref()?.1)
    }

    /// Starts again, as the scene has changed. A new program may be of any speed.
    pub fn start_again(&mut self, has_new_program: bool) {
        self.current = None;
        if has_new_program {
            self.budgets = [self.draft_time, LAUNCH]
                .map(|time| LaunchBudget::aiming_at(time, self.context().device()));
        }
    }

    /// Shows nothing until the next frame, and drops what is running.
    pub fn clear(&mut self) -> Result<()> {
        self.waiter.wait().transpose()?;
        (self.running, self.current, self.has_picture) = (None, None, false);
        self.timings.clear();
        self.attempt(|progressive| progressive.swapchain.finish(None))
    }

    /// Launches whatever is due. Returns when to call again, if it is only waiting for that time.
    /// A query waits until `built` has a picker.
    pub fn start(
        &mut self,
        built: &mut Built,
        view: View,
        query: Option<PickQuery>,
    ) -> Result<Option<Instant>> {
        let (now, query) = (Instant::now(), query.filter(|_| built.picker.is_some()));
        if self.view() != Some(view) {
            let is_moving = self.last_change.replace(now).is_some_and(|last| now - last < PAUSE);
            let frame = Frame::new(view.camera, view.size, view.samples).interlaced();
            let refined_from = if is_moving { now + PAUSE } else { now };
            self.current = Some(FrameInProgress {
                view,
                frame,
                draft: None,
                has_finished: false,
                samples_shown: 0,
                refined_from,
            });
        }
        let current = self.current.as_ref().expect("it has just been made");
        let wants_refining = !current.frame.is_complete() && query.is_none();
        let paints = !current.is_begun() || (wants_refining && now >= current.refined_from);
        if !paints && query.is_none() {
            return Ok(wants_refining.then_some(current.refined_from));
        }

        let queue = self.swapchain.queue().clone();
        if let Some((query, picker)) = query.as_ref().zip(built.picker.as_mut()) {
            picker.start(&queue, &built.renderer, query, view.size)?;
        }
        if paints {
            self.attempt(|progressive| progressive.paint(built))?;
        }
        self.running = Some(Launch { paints, query });
        self.waiter.submit(move || queue.finish());
        Ok(None)
    }

    fn paint(&mut self, built: &mut Built) -> Result<()> {
        let current = self.current.as_mut().expect("it has a view");
        let View { camera, size, .. } = current.view;
        let [draft_rays, rays] = self.budgets.each_ref().map(LaunchBudget::rays);
        let (frame, rays) = match draft_size(size, draft_rays) {
            _ if current.is_begun() => (&mut current.frame, rays),
            Some(draft) => (
                &mut current.draft.insert((Frame::new(camera, draft, 1), draft)).0,
                draft.pixels() as u64,
            ),
            // More samples are welcome, but not worth a late frame.
            None => (&mut current.frame, (draft_rays / 2).max(size.pixels() as u64)),
        };
        self.swapchain
            .start(size, |queue, image| built.renderer.advance_by(rays, queue, frame, image))
    }

    /// Takes in the launch if it has ended, and returns its pick query with the result, if it had
    /// one.
    pub fn collect(&mut self, built: &Built) -> Result<Option<(PickQuery, PickResult)>> {
        let Some(outcome) = self.waiter.take() else { return Ok(None) };
        let Launch { paints, query } = self.running.take().expect("the waiter had a launch");
        outcome?;
        if paints {
            self.attempt(Self::finish)?;
        }
        let Some((query, picker)) = query.zip(built.picker.as_ref()) else { return Ok(None) };
        Ok(Some((query, picker.result(self.swapchain.queue(), &built.compiled)?)))
    }

    fn finish(&mut self) -> Result<()> {
        let Some(current) = &mut self.current else { return self.swapchain.finish(None) };
        let (size, traced) = (current.view.size, current.frame.rays_traced());
        let (frame, part) = match &mut current.draft {
            Some((draft, part)) if traced == 0 => (draft, Some(*part)),
            Some((draft, _))
                if traced < (WORTH_SHOWING * draft.rays_traced()).min(size.pixels() as u64) =>
            {
                (&mut current.frame, None)
            }
            _ => (&mut current.frame, Some(size)),
        };
        let (rays, time) = frame.wait()?.expect("a launch has painted it");
        self.swapchain.finish(part)?;
        (current.has_finished, current.samples_shown) = (true, current.frame.samples_done());
        self.budgets.iter_mut().for_each(|budget| budget.observe(rays, time));
        self.unseen += u32::from(part.is_some());
        self.has_picture = true;

        if self.timings.len() == TIMINGS {
            self.timings.pop_front();
        }
        let trace = time.mul_f64(size.pixels() as f64 / rays as f64);
        self.timings.push_back(Timing { trace, hand_over: self.swapchain.take_hand_over() });
        Ok(())
    }

    /// Puts the picture in the window's back buffer, and returns whether there is one.
    pub fn blit(&mut self, window: Size) -> Result<bool> {
        self.unseen = 0;
        Ok(self.has_picture && self.attempt(|progressive| progressive.swapchain.blit(window))?)
    }

    pub fn picture(&mut self) -> Result<Option<RgbaImage>> {
        self.attempt(|progressive| progressive.swapchain.picture())
    }

    /// A route that fails takes its launch with it, and the link goes on by another.
    fn attempt<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let route = self.link().route();
        match work(self) {
            Err(_) if self.link().route() != route => {
                self.current = None;
                Ok(T::default())
            }
            outcome => outcome,
        }
    }
}

/// `None` if the whole window can be afforded. Sizes go in steps, so that they seldom change.
fn draft_size(window: Size, rays: u64) -> Option<Size> {
    let halvings = (window.pixels() as f64 / rays as f64).log2() / 2.0;
    let scale = (-(4.0 * halvings).ceil() / 4.0).exp2();
    let side = |pixels: f64| (pixels.round() as u32).max(1);
    let height = side(f64::from(window.height) * scale);
    let width = side(f64::from(height) * window.aspect()).min(window.width);
    (halvings > 0.0).then_some(Size { width, height })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_has_the_windows_shape_and_nearly_the_rays_that_can_be_afforded() {
        for rays in [2000, 40_000, 900_000] {
            let draft = draft_size(Size::HD, rays).unwrap();
            assert!((0.68..1.03).contains(&(draft.pixels() as f64 / rays as f64)), "{draft}");
            assert!((draft.aspect() / Size::HD.aspect() - 1.0).abs() < 0.01);
        }
        assert_eq!(draft_size(Size::HD, 921_600), None);
        for (width, height) in [(1, 900), (900, 1)] {
            let draft = draft_size(Size { width, height }, 1).unwrap();
            assert!((1..=width).contains(&draft.width) && (1..=height).contains(&draft.height));
        }
    }
}
