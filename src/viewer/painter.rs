//! Decides what each launch traces. A new view gets a draft, as small as it must be to come in time.
//! A view that stays is refined, until it has all its samples.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use image::RgbaImage;

use super::builder::Built;
use super::worker::{Waker, Worker};
use crate::error::Result;
use crate::gpu::cl;
use crate::interop::{Easel, Link};
use crate::math::Size;
use crate::render::{Answer, Camera, Frame, Pace, Question};

/// The longest that a launch should keep the next one waiting.
const LAUNCH: Duration = Duration::from_millis(25);
/// Of the display's period, on a GPU. The rest is for the hand-over and the panel.
const DRAFT_SHARE: f64 = 0.75;
/// Changes that come closer than this are one movement, which refining would only hold up.
const PAUSE: Duration = Duration::from_millis(120);
/// Blocks look worse than a smoothly stretched draft, until there are so many times more of them.
const WORTH_SHOWING: u64 = 4;
/// More would never be seen.
const MOST_UNSEEN: u32 = 2;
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
    /// For one sample of every pixel in the window, at this launch's speed.
    pub trace: Duration,
    pub hand_over: Duration,
}

/// One view, in the making.
struct Painting {
    view: View,
    frame: Frame,
    draft: Option<(Frame, Size)>,
    has_landed: bool,
    /// Of the picture on show.
    samples_shown: u32,
    refined_from: Instant,
}

impl Painting {
    fn is_begun(&self) -> bool {
        self.frame.is_begun() || self.draft.is_some()
    }
}

struct Launch {
    paints: bool,
    question: Option<Question>,
}

pub(super) struct Painter {
    /// Waits for the device, so that the window's thread need not.
    waiter: Worker<cl::Result<()>>,
    running: Option<Launch>,
    painting: Option<Painting>,
    last_change: Option<Instant>,
    /// For drafts, and for refining.
    paces: [Pace; 2],
    draft_time: Duration,
    unseen: u32,
    has_picture: bool,
    pub timings: VecDeque<Timing>,
    easel: Easel,
}

impl Painter {
    /// `period` is the display's.
    pub fn new(link: Link, period: Duration, waker: &Waker) -> Result<Self> {
        let easel = Easel::new(link);
        let device = easel.queue().context().device();
        let draft_time =
            if device.is_gpu { period.mul_f64(DRAFT_SHARE).min(LAUNCH) } else { LAUNCH };
        Ok(Self {
            waiter: Worker::new("waiter", waker)?,
            running: None,
            painting: None,
            last_change: None,
            paces: [draft_time, LAUNCH].map(|time| Pace::aiming_at(time, device)),
            draft_time,
            unseen: 0,
            has_picture: false,
            timings: VecDeque::new(),
            easel,
        })
    }

    pub fn link(&self) -> &Link {
        &self.easel.link
    }

    pub fn context(&self) -> &cl::Context {
        self.easel.queue().context()
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none()
    }

    /// Whether it would start a launch.
    pub fn is_ready(&self) -> bool {
        self.is_idle() && self.unseen < MOST_UNSEEN
    }

    pub fn has_news(&self) -> bool {
        self.unseen > 0
    }

    pub fn view(&self) -> Option<View> {
        self.painting.as_ref().map(|painting| painting.view)
    }

    /// That every pixel on show has.
    pub fn samples_shown(&self) -> Option<u32> {
        self.has_picture
            .then(|| self.painting.as_ref().map_or(0, |painting| painting.samples_shown))
    }

    /// Whether the picture is of the latest scene and view.
    pub fn shows_its_view(&self) -> bool {
        self.painting.as_ref().is_some_and(|painting| painting.has_landed)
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
        let painting = self.painting.as_ref().filter(|painting| !painting.frame.is_begun())?;
        Some(painting.draft.as_ref()?.1)
    }

    /// Starts again, as the scene has changed. A new program may be of any speed.
    pub fn start_again(&mut self, has_new_program: bool) {
        self.painting = None;
        if has_new_program {
            self.paces = [self.draft_time, LAUNCH]
                .map(|time| Pace::aiming_at(time, self.context().device()));
        }
    }

    /// Shows nothing until the next painting, and drops what is running.
    pub fn wipe(&mut self) -> Result<()> {
        self.waiter.wait().transpose()?;
        (self.running, self.painting, self.has_picture) = (None, None, false);
        self.timings.clear();
        self.attempt(|painter| painter.easel.finish(None))
    }

    /// Launches whatever is due. Returns when to call again, if it is only waiting for that time.
    pub fn start(
        &mut self,
        built: &mut Built,
        view: View,
        question: Option<Question>,
    ) -> Result<Option<Instant>> {
        let now = Instant::now();
        if self.view() != Some(view) {
            let is_moving = self.last_change.replace(now).is_some_and(|last| now - last < PAUSE);
            let frame = Frame::new(view.camera, view.size, view.samples).interlaced();
            let refined_from = if is_moving { now + PAUSE } else { now };
            self.painting = Some(Painting {
                view,
                frame,
                draft: None,
                has_landed: false,
                samples_shown: 0,
                refined_from,
            });
        }
        let painting = self.painting.as_ref().expect("it has just been made");
        let wants_refining = !painting.frame.is_complete() && question.is_none();
        let paints = !painting.is_begun() || (wants_refining && now >= painting.refined_from);
        if !paints && question.is_none() {
            return Ok(wants_refining.then_some(painting.refined_from));
        }

        let queue = self.easel.queue().clone();
        if let Some(question) = &question {
            built.renderer.start_pick(&queue, question, view.size)?;
        }
        if paints {
            self.attempt(|painter| painter.paint(built))?;
        }
        self.running = Some(Launch { paints, question });
        self.waiter.give(move || queue.finish());
        Ok(None)
    }

    fn paint(&mut self, built: &mut Built) -> Result<()> {
        let painting = self.painting.as_mut().expect("it has a view");
        let View { camera, size, .. } = painting.view;
        let [draft_rays, rays] = self.paces.each_ref().map(Pace::rays);
        let (frame, rays) = match draft_size(size, draft_rays) {
            _ if painting.is_begun() => (&mut painting.frame, rays),
            Some(draft) => (
                &mut painting.draft.insert((Frame::new(camera, draft, 1), draft)).0,
                draft.pixels() as u64,
            ),
            // More samples are welcome, but not worth a late frame.
            None => (&mut painting.frame, (draft_rays / 2).max(size.pixels() as u64)),
        };
        self.easel.start(size, |queue, image| built.renderer.advance_by(rays, queue, frame, image))
    }

    /// Takes in the launch if it has ended, and returns the answer if it had a question.
    pub fn land(&mut self, built: &Built) -> Result<Option<(Question, Answer)>> {
        let Some(outcome) = self.waiter.take() else { return Ok(None) };
        let Launch { paints, question } = self.running.take().expect("the waiter had a launch");
        outcome?;
        if paints {
            self.attempt(Self::finish)?;
        }
        let answer = |question| {
            Ok((question, built.renderer.pick_result(self.easel.queue(), &built.world)?))
        };
        question.map(answer).transpose()
    }

    fn finish(&mut self) -> Result<()> {
        let Some(painting) = &mut self.painting else { return self.easel.finish(None) };
        let (size, traced) = (painting.view.size, painting.frame.rays_traced());
        let (frame, part) = match &mut painting.draft {
            Some((draft, part)) if traced == 0 => (draft, Some(*part)),
            Some((draft, _))
                if traced < (WORTH_SHOWING * draft.rays_traced()).min(size.pixels() as u64) =>
            {
                (&mut painting.frame, None)
            }
            _ => (&mut painting.frame, Some(size)),
        };
        let (rays, time) = frame.wait()?.expect("a launch has painted it");
        self.easel.finish(part)?;
        (painting.has_landed, painting.samples_shown) = (true, painting.frame.samples_done());
        self.paces.iter_mut().for_each(|pace| pace.observe(rays, time));
        self.unseen += u32::from(part.is_some());
        self.has_picture = true;

        if self.timings.len() == TIMINGS {
            self.timings.pop_front();
        }
        let trace = time.mul_f64(size.pixels() as f64 / rays as f64);
        self.timings.push_back(Timing { trace, hand_over: self.easel.take_hand_over() });
        Ok(())
    }

    /// Puts the picture in the window's back buffer, and returns whether there is one.
    pub fn blit(&mut self, window: Size) -> Result<bool> {
        self.unseen = 0;
        Ok(self.has_picture && self.attempt(|painter| painter.easel.blit(window))?)
    }

    pub fn picture(&mut self) -> Result<Option<RgbaImage>> {
        self.attempt(|painter| painter.easel.picture())
    }

    /// A route that fails takes its launch with it, and the link goes on by another.
    fn attempt<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let route = self.link().route();
        match work(self) {
            Err(_) if self.link().route() != route => {
                self.painting = None;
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
