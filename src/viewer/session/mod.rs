//! An open window: passes events, readings, builds and launches between the parts that own them.

mod errands;

use std::time::{Duration, Instant};

use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use super::builder::{Builder, Built};
use super::command::{Command, Errand, Source};
use super::controls::{Controls, Setting};
use super::keep::Kept;
use super::painter::{Painter, View};
use super::panel::{Panel, Status};
use super::watch::Watch;
use super::workbench::Workbench;
use super::worker::{Waker, Worker};
use super::{Opened, Settings};
use crate::console::log;
use crate::error::Result;
use crate::evaluate::Method;
use crate::interop::{GlWindow, Link};
use errands::Screenshot;

/// In thousandths of a hertz, for a display that does not tell its own.
const USUAL_RATE: u32 = 60_000;
/// Between changes of the title's figures, each of which a window manager redraws. An error lasts
/// this long before the terminal gets it, as a slider or the time may word it anew in each frame.
const REST: Duration = Duration::from_millis(200);
/// X11 has no event for a window that is minimised no longer.
const PEEK: Duration = Duration::from_millis(500);

pub(super) struct Session {
    // Dropped in this order: all that lives in the painter's context goes before it.
    scribe: Worker<Result<Kept>>,
    builder: Builder,
    built: Option<Built>,
    painter: Painter,
    panel: Panel,
    window: GlWindow,
    source: Source,
    left_file: Option<Source>,
    watch: Option<Watch>,
    waker: Waker,
    method: Option<Method>,
    controls: Controls,
    /// An errand and what came after it, while the panel has yet to see an earlier click.
    held: Vec<Command>,
    workbench: Workbench,
    screenshot: Option<Screenshot>,
    /// When the save began that the window has yet to show.
    saved: Option<Instant>,
    reload_time: Option<Duration>,
    /// As the panel last had it.
    status: Status,
    /// When its error is to be printed.
    error_due: Option<Instant>,
    title: String,
    titled: Instant,
    is_occluded: bool,
    is_over: bool,
}

impl Session {
    pub fn open(event_loop: &ActiveEventLoop, settings: Settings, opened: Opened) -> Result<Self> {
        let Settings { bindings, overrides, size, samples, look, method, link } = settings;
        let Opened { source, watch, waker, scene } = opened;
        let attributes = Window::default_attributes()
            .with_title(format!("{} | isolume", source.name()))
            .with_inner_size(LogicalSize::new(size.width, size.height));
        let window = GlWindow::new(event_loop, attributes)?;
        let rate =
            window.window.current_monitor().and_then(|monitor| monitor.refresh_rate_millihertz());
        let period =
            Duration::from_secs(1000) / rate.filter(|&rate| rate > 0).unwrap_or(USUAL_RATE);
        let painter = Painter::new(Link::open(&window.gl, &link)?, period, &waker)?;
        let mut workbench =
            Workbench::new(window.size().unwrap_or(size), look, samples, bindings, overrides);
        workbench.read(scene);
        Ok(Self {
            scribe: Worker::new("scribe", &waker)?,
            builder: Builder::new(painter.context(), method, &waker)?,
            built: None,
            painter,
            panel: Panel::new(&window)?,
            window,
            source,
            left_file: None,
            watch,
            waker,
            method,
            controls: Controls::default(),
            held: Vec::new(),
            workbench,
            screenshot: None,
            saved: None,
            reload_time: None,
            status: Status::default(),
            error_due: None,
            title: String::new(),
            titled: Instant::now(),
            is_occluded: false,
            is_over: false,
        })
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn hear(&mut self, event: &WindowEvent) -> Result<()> {
        match *event {
            WindowEvent::RedrawRequested => return self.present(),
            WindowEvent::Destroyed => return self.run(Errand::Quit),
            WindowEvent::CloseRequested => self.window.window.set_minimized(false),
            WindowEvent::Occluded(is_occluded) => self.is_occluded = is_occluded,
            WindowEvent::Resized(_) => {
                self.workbench.size = self.window.size().unwrap_or(self.workbench.size);
                self.window.fit_surface();
            }
            _ => {}
        }
        let window = &self.window.window;
        let setting = Setting {
            size: self.workbench.size,
            scale: window.scale_factor(),
            is_flying: self.workbench.navigator.flight.is_some(),
            is_taken: self.panel.hear(window, event, self.controls.is_dragging()),
        };
        match self.controls.interpret(event, setting) {
            Some(command) if matches!(command, Command::Run(_)) || !self.held.is_empty() => {
                self.held.push(command)
            }
            Some(command) => self.workbench.push(command),
            None => {}
        }
        Ok(())
    }

    /// Does all that is due, and returns when more will be, unless that is for an event to say.
    pub fn step(&mut self) -> Result<Option<Instant>> {
        let now = Instant::now();
        if let Some((question, answer)) =
            self.built.as_ref().map(|built| self.painter.land(built)).transpose()?.flatten()
        {
            self.workbench.hear(&question, &answer, now);
            self.panel.invalidate();
        }
        if let Some(reading) = self.watch.as_ref().and_then(Watch::take) {
            self.saved = reading.saved.filter(|_| reading.scene.is_ok());
            self.workbench.read(reading.scene);
            self.panel.invalidate();
        }
        // A key that saves must not overtake the release of a slider.
        if !self.held.is_empty() && (!self.panel.has_unseen_click() || self.is_hidden()) {
            self.held.drain(..).for_each(|command| self.workbench.push(command));
        }
        if self.workbench.can_work() {
            self.panel.invalidate();
            if let Some(errand) = self.workbench.work(now) {
                self.run(errand)?;
            }
        }
        while let Some(kept) = self.scribe.take() {
            self.acknowledge(kept);
        }
        let mut alarms = Vec::new();
        if self.is_hidden() {
            self.workbench.drop_questions();
            alarms.push(Some(now + PEEK));
        } else {
            alarms.extend([
                self.advance(now)?,
                self.report(now),
                self.panel.alarm().filter(|&alarm| alarm > now),
            ]);
            if self.painter.has_news() || self.panel.is_stale(now) {
                self.window.window.request_redraw();
            }
        }
        Ok(alarms.into_iter().flatten().chain(self.workbench.can_work().then_some(now)).min())
    }

    fn is_hidden(&self) -> bool {
        self.is_occluded
            || self.window.window.is_minimized() == Some(true)
            || self.window.size().is_none()
    }

    fn view(&self) -> View {
        View {
            camera: self.workbench.camera(),
            size: self.workbench.size,
            samples: self.workbench.samples(),
        }
    }

    /// Brings the picture closer to what the workbench asks for.
    fn advance(&mut self, now: Instant) -> Result<Option<Instant>> {
        self.builder.poll(self.built.as_ref());
        self.ask_builder();
        self.take_screenshot_if_due()?;
        if !self.painter.is_ready() {
            return Ok(None);
        }
        if let Some(has_new_program) = self.builder.deliver(&mut self.built) {
            let Built { request, world, .. } = self.built.as_ref().expect("it has been delivered");
            self.workbench.adopt(request, world.clone(), now);
            self.painter.start_again(has_new_program);
        }
        let tick = self.workbench.advance_time(now);
        self.ask_builder();
        let (view, question) = (self.view(), self.workbench.question());
        let Some(built) = &mut self.built else { return Ok(tick) };
        Ok(self.painter.start(built, view, question)?.into_iter().chain(tick).min())
    }

    fn ask_builder(&mut self) {
        if let Some(request) = self.workbench.request() {
            self.builder.ask(request, self.built.as_ref());
        }
    }

    /// Tells the panel, the title and the terminal what has changed. Returns when to call again.
    fn report(&mut self, now: Instant) -> Option<Instant> {
        let errors = [&self.workbench.error, &self.builder.error, &self.workbench.camera_error];
        let status = Status {
            name: self.source.name(),
            left_file: self.left_file.clone(),
            error: errors.into_iter().flatten().next().cloned(),
            is_compiling: self.builder.is_compiling(),
            awaits_screenshot: self.screenshot.is_some(),
            samples: self
                .painter
                .samples_shown()
                .map(|done| [done, self.painter.view().unwrap_or(self.view()).samples]),
            draft: self.painter.draft_size(),
            timing: self.painter.recent_timing(),
            reload_time: self.reload_time,
            route: self.painter.link().route().to_string(),
            device: self.painter.context().device().name.clone(),
        };
        if status.error != self.status.error {
            self.error_due = status.error.as_ref().map(|_| now + REST);
        }
        if status.is_news_after(&self.status) {
            self.panel.invalidate();
        }
        self.status = status;
        if let Some((_, error)) =
            self.error_due.take_if(|due| *due <= now).zip(self.status.error.as_ref())
        {
            log!("error: {error}");
        }
        self.retitle(now).into_iter().chain(self.error_due).min()
    }

    fn retitle(&mut self, now: Instant) -> Option<Instant> {
        let title = self.status.title();
        if title == self.title {
            return None;
        }
        if now < self.titled + REST && !self.painter.is_idle() {
            return Some(self.titled + REST);
        }
        self.window.window.set_title(&title);
        (self.title, self.titled) = (title, now);
        None
    }

    fn present(&mut self) -> Result<()> {
        let Some(size) = self.window.size() else { return Ok(()) };
        let is_reloaded = self.painter.shows_its_view()
            && self
                .built
                .as_ref()
                .is_some_and(|built| self.workbench.has_read(&built.request.scene));
        if !self.painter.blit(size)? {
            self.window.clear()?;
        }
        let commands = self.panel.paint(
            &self.window.window,
            size,
            &self.workbench,
            &self.status,
            &self.painter.timings,
        )?;
        commands.into_iter().for_each(|command| self.workbench.push(command));
        self.window.swap()?;
        if let Some(saved) = self.saved.take_if(|_| is_reloaded) {
            log!("reloaded in {} ms", self.reload_time.insert(saved.elapsed()).as_millis());
        }
        Ok(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A compiler may take a while yet to finish.
        self.window.window.set_visible(false);
        while let Some(kept) = self.scribe.wait() {
            self.acknowledge(kept);
        }
        if let Err(error) = self.painter.wipe() {
            log!("warning: {error}");
        }
    }
}
