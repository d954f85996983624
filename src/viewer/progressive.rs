//! Runs a view's [`Refinement`] into the window's swapchain, and waits for no launch.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use image::RgbaImage;

use super::builder::Built;
use super::worker::{Waker, Worker};
use crate::error::Result;
use crate::gpu::cl;
use crate::interop::{Link, Swapchain};
use crate::math::Size;
use crate::render::{self, Budgets, Camera, PickQuery, PickResult, Refinement, Shown};

/// Changes that come closer than this are one movement, which refining would only hold up.
const PAUSE: Duration = Duration::from_millis(120);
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

struct ViewInProgress {
    view: View,
    refinement: Refinement,
    /// Its last picture.
    shown: Option<Shown>,
    refined_from: Instant,
}

struct Launch {
    paints: bool,
    query: Option<PickQuery>,
}

pub(super) struct ProgressiveRenderer {
    /// Waits for the device, so that the window's thread need not.
    waiter: Worker<cl::Result<()>>,
    running: Option<Launch>,
    current: Option<ViewInProgress>,
    last_change: Option<Instant>,
    budgets: Budgets,
    /// The display's.
    period: Duration,
    unseen: u32,
    has_picture: bool,
    pub timings: VecDeque<Timing>,
    swapchain: Swapchain,
}

impl ProgressiveRenderer {
    /// `period` is the display's.
    pub fn new(link: Link, period: Duration, waker: &Waker) -> Result<Self> {
        let swapchain = Swapchain::new(link);
        Ok(Self {
            waiter: Worker::new("waiter", waker)?,
            running: None,
            current: None,
            last_change: None,
            budgets: Budgets::new(swapchain.queue().context().device(), period),
            period,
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

    pub fn has_room_for_history(&self, window: Size) -> bool {
        render::has_room_for_history(self.context().device(), window)
    }

    fn shown(&self) -> Option<Shown> {
        self.current.as_ref()?.shown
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
        let sharp = self.shown().filter(|shown| !shown.is_draft);
        self.has_picture.then(|| sharp.map_or(0, |shown| shown.samples))
    }

    /// Whether the picture is of the latest scene and view.
    pub fn shows_its_view(&self) -> bool {
        self.shown().is_some()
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
        self.shown().filter(|shown| shown.is_draft).map(|shown| shown.traced)
    }

    /// Starts again, as the scene has changed. A new program may be of any speed.
    pub fn start_again(&mut self, has_new_program: bool) {
        self.current = None;
        if has_new_program {
            self.budgets = Budgets::new(self.context().device(), self.period);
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
            let refinement = Refinement::new(view.camera, view.size, view.samples);
            let refined_from = if is_moving { now + PAUSE } else { now };
            self.current = Some(ViewInProgress { view, refinement, shown: None, refined_from });
        }
        let current = self.current.as_ref().expect("it has just been made");
        let wants_refining = !current.refinement.is_complete() && query.is_none();
        let paints =
            !current.refinement.is_begun() || (wants_refining && now >= current.refined_from);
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
        let ViewInProgress { view, refinement, .. } = self.current.as_mut().expect("it has a view");
        self.swapchain.start(view.size, |queue, image| {
            refinement.advance(&mut built.renderer, &self.budgets, queue, image)
        })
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
        let launched = current.refinement.finish(&mut self.budgets)?;
        self.swapchain.finish(launched.shown.map(|shown| shown.part))?;
        current.shown = launched.shown.or(current.shown);
        self.unseen += u32::from(launched.shown.is_some());
        self.has_picture = true;

        let hand_over = self.swapchain.take_hand_over();
        self.timings.extend(launched.sample_time.map(|trace| Timing { trace, hand_over }));
        if self.timings.len() > TIMINGS {
            self.timings.pop_front();
        }
        Ok(())
    }

    /// Puts the picture in the window's back buffer, and returns whether there is one.
    pub fn blit(&mut self, rectangle: ([u32; 2], Size)) -> Result<bool> {
        self.unseen = 0;
        Ok(self.has_picture && self.attempt(|progressive| progressive.swapchain.blit(rectangle))?)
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
