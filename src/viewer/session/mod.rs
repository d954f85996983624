//! An open window: passes events, reloads, builds and launches between the parts that own them.

mod effects;

use std::time::{Duration, Instant};

use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use super::builder::{Builder, Built};
use super::command::{Command, Effect, Source};
use super::controls::{Controls, Setting};
use super::export::Exported;
use super::layout::Layout;
use super::panel::{Panel, Status};
use super::picker_compiler::PickerCompiler;
use super::progressive::{ProgressiveRenderer, View};
use super::state::ViewerState;
use super::watch::Watch;
use super::worker::{Waker, Worker};
use super::{Opened, Settings};
use crate::accel::EvalMethod;
use crate::console::log;
use crate::error::Result;
use crate::interop::{GlWindow, Link};
use effects::Screenshot;

/// The refresh rate in millihertz, for a display that does not tell its own.
const DEFAULT_RATE: u32 = 60_000;
/// Between changes of the title's figures, each of which a window manager redraws. An error lasts
/// this long before the terminal gets it, as a slider or the time may word it anew in each frame.
const REST: Duration = Duration::from_millis(200);
/// X11 has no event for a window that is minimised no longer.
const PEEK: Duration = Duration::from_millis(500);

pub(super) struct Session {
    // Dropped in this order: all that lives in the progressive renderer's context goes before it.
    writer: Worker<Result<Exported>>,
    builder: Builder,
    picker_compiler: PickerCompiler,
    built: Option<Built>,
    progressive: ProgressiveRenderer,
    panel: Panel,
    window: GlWindow,
    source: Source,
    left_file: Option<Source>,
    watch: Option<Watch>,
    waker: Waker,
    method: Option<EvalMethod>,
    controls: Controls,
    /// An effect and what came after it, while the panel has yet to see an earlier click.
    held: Vec<Command>,
    state: ViewerState,
    screenshot: Option<Screenshot>,
    /// When the save began that the window has yet to show.
    saved: Option<Instant>,
    reload_time: Option<Duration>,
    /// The status as the panel last had it.
    status: Status,
    /// When its error is to be printed.
    error_due: Option<Instant>,
    title: String,
    titled: Instant,
    /// Whether the pointer or its wheel has moved lately, so that a pick may follow.
    is_pointer_in_use: bool,
    is_occluded: bool,
    is_over: bool,
}

impl Session {
    pub fn open(event_loop: &ActiveEventLoop, settings: Settings, opened: Opened) -> Result<Self> {
        let Settings { bindings, overrides, size, samples, render_settings, method, link } =
            settings;
        let Opened { source, watch, waker, scene } = opened;
        let attributes = Window::default_attributes()
            .with_title(format!("{} | isolume", source.name()))
            .with_inner_size(LogicalSize::new(size.width, size.height));
        let window = GlWindow::new(event_loop, attributes)?;
        let rate =
            window.window.current_monitor().and_then(|monitor| monitor.refresh_rate_millihertz());
        let period =
            Duration::from_secs(1000) / rate.filter(|&rate| rate > 0).unwrap_or(DEFAULT_RATE);
        let progressive = ProgressiveRenderer::new(Link::open(&window.gl, &link)?, period, &waker)?;
        let mut state = ViewerState::new(
            window.size().unwrap_or(size),
            render_settings,
            samples,
            bindings,
            overrides,
        );
        state.layout.scale = window.window.scale_factor();
        state.read(scene);
        Ok(Self {
            writer: Worker::new("scribe", &waker)?,
            builder: Builder::new(progressive.context(), method, &waker)?,
            picker_compiler: PickerCompiler::new(progressive.context(), method, &waker)?,
            built: None,
            progressive,
            panel: Panel::new(&window)?,
            window,
            source,
            left_file: None,
            watch,
            waker,
            method,
            controls: Controls::default(),
            held: Vec::new(),
            state,
            screenshot: None,
            saved: None,
            reload_time: None,
            status: Status::default(),
            error_due: None,
            title: String::new(),
            titled: Instant::now(),
            is_pointer_in_use: false,
            is_occluded: false,
            is_over: false,
        })
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn receive(&mut self, event: &WindowEvent) -> Result<()> {
        match *event {
            WindowEvent::RedrawRequested => return self.present(),
            WindowEvent::Destroyed => return self.run(Effect::Quit),
            WindowEvent::CloseRequested => self.window.window.set_minimized(false),
            WindowEvent::CursorMoved { .. } | WindowEvent::MouseWheel { .. } => {
                self.is_pointer_in_use = true
            }
            WindowEvent::Occluded(is_occluded) => self.is_occluded = is_occluded,
            WindowEvent::Resized(_) => {
                self.state.layout.window = self.window.size().unwrap_or(self.state.layout.window);
                self.window.fit_surface();
            }
            WindowEvent::ScaleFactorChanged { scale_factor, .. } => {
                self.state.layout.scale = scale_factor
            }
            _ => {}
        }
        let window = &self.window.window;
        let setting = Setting {
            layout: self.state.layout,
            is_flying: self.state.navigator.flight.is_some(),
            is_taken: self.panel.receive(window, event, self.controls.is_dragging()),
        };
        match self.controls.interpret(event, setting) {
            Some(command) if matches!(command, Command::Run(_)) || !self.held.is_empty() => {
                self.held.push(command)
            }
            Some(command) => self.state.push(command),
            None => {}
        }
        Ok(())
    }

    /// Does all that is due, and returns when more will be, unless that is for an event to say.
    pub fn step(&mut self) -> Result<Option<Instant>> {
        let now = Instant::now();
        if let Some((query, answer)) =
            self.built.as_ref().map(|built| self.progressive.collect(built)).transpose()?.flatten()
        {
            self.state.receive(&query, &answer, now);
            self.panel.invalidate();
        }
        if let Some(reload) = self.watch.as_ref().and_then(Watch::take) {
            self.saved = reload.saved.filter(|_| reload.scene.is_ok());
            self.state.read(reload.scene);
            self.panel.invalidate();
        }
        // A key that saves must not overtake the release of a slider.
        if !self.held.is_empty() && (!self.panel.has_unseen_click() || self.is_hidden()) {
            self.held.drain(..).for_each(|command| self.state.push(command));
        }
        if self.state.can_work() {
            self.panel.invalidate();
            if let Some(effect) = self.state.work(now) {
                self.run(effect)?;
            }
        }
        while let Some(exported) = self.writer.take() {
            self.acknowledge(exported);
        }
        let mut alarms = Vec::new();
        if self.is_hidden() {
            self.state.drop_queries();
            alarms.push(Some(now + PEEK));
        } else {
            alarms.extend([
                self.advance(now)?,
                self.report(now),
                self.panel.alarm().filter(|&alarm| alarm > now),
            ]);
            if self.progressive.has_update() || self.panel.is_stale(now) {
                self.window.window.request_redraw();
            }
        }
        Ok(alarms.into_iter().flatten().chain(self.state.can_work().then_some(now)).min())
    }

    fn is_hidden(&self) -> bool {
        self.is_occluded
            || self.window.window.is_minimized() == Some(true)
            || self.window.size().is_none()
    }

    fn view(&self) -> View {
        View { camera: self.state.camera(), size: self.state.size(), samples: self.state.samples() }
    }

    /// Brings the picture closer to what the state asks for.
    fn advance(&mut self, now: Instant) -> Result<Option<Instant>> {
        self.builder.poll(self.built.as_ref());
        self.ask_builder();
        self.take_screenshot_if_due()?;
        if !self.progressive.is_ready() {
            return Ok(None);
        }
        if let Some(has_new_program) = self.builder.deliver(&mut self.built) {
            let Built { request, compiled, .. } =
                self.built.as_ref().expect("it has been delivered");
            self.state.adopt(request, compiled.clone(), now);
            self.progressive.start_again(has_new_program);
        }
        let tick = self.state.advance_time(now);
        self.ask_builder();
        let (view, query) = (self.view(), self.state.query());
        let Some(built) = &mut self.built else { return Ok(tick) };
        // A stand-in's picker would be of use for only a moment.
        let may_pick = !built.is_stand_in() && std::mem::take(&mut self.is_pointer_in_use);
        if !self.picker_compiler.poll(built, may_pick || query.is_some()) {
            self.state.drop_queries();
        }
        self.state.lacks_picker = built.picker.is_none();
        Ok(self.progressive.start(built, view, query)?.into_iter().chain(tick).min())
    }

    fn ask_builder(&mut self) {
        if let Some(mut request) = self.state.request() {
            request.render_settings.is_live =
                self.progressive.has_room_for_history(self.state.size());
            self.builder.ask(request, self.built.as_ref());
        }
    }

    /// Tells the panel, the title and the terminal what has changed. Returns when to call again.
    fn report(&mut self, now: Instant) -> Option<Instant> {
        let errors = [&self.state.error, &self.builder.error, &self.state.camera_error];
        let status = Status {
            name: self.source.name(),
            left_file: self.left_file.clone(),
            folder: self.left_file.as_ref().unwrap_or(&self.source).folder(),
            error: errors.into_iter().flatten().next().cloned(),
            is_compiling: self.builder.is_compiling()
                || self.state.lacks_picker && self.state.query().is_some(),
            progress: crate::progress::report(),
            awaits_screenshot: self.screenshot.is_some(),
            samples: self
                .progressive
                .samples_shown()
                .map(|done| [done, self.progressive.view().unwrap_or(self.view()).samples]),
            draft: self.progressive.draft_size(),
            timing: self.progressive.recent_timing(),
            reload_time: self.reload_time,
            route: self.progressive.link().route().to_string(),
            device: self.progressive.context().device().name.clone(),
        };
        if status.error != self.status.error {
            self.error_due = status.error.as_ref().map(|_| now + REST);
        }
        if status.differs_from(&self.status) {
            self.panel.invalidate();
        }
        self.status = status;
        if let Some((_, error)) =
            self.error_due.take_if(|due| *due <= now).zip(self.status.error.as_ref())
        {
            log!("error: {error}");
        }
        // A bake wakes no one as it goes on.
        let next_look = self.builder.is_busy().then_some(now + REST);
        [self.retitle(now), self.error_due, next_look].into_iter().flatten().min()
    }

    fn retitle(&mut self, now: Instant) -> Option<Instant> {
        let title = self.status.title();
        if title == self.title {
            return None;
        }
        if now < self.titled + REST && !self.progressive.is_idle() {
            return Some(self.titled + REST);
        }
        self.window.window.set_title(&title);
        (self.title, self.titled) = (title, now);
        None
    }

    fn present(&mut self) -> Result<()> {
        let Some(size) = self.window.size() else { return Ok(()) };
        let is_reloaded = self.progressive.shows_its_view()
            && self.built.as_ref().is_some_and(|built| self.state.has_read(&built.request.scene));
        self.window.clear()?;
        self.progressive.blit(Layout { window: size, ..self.state.layout }.picture_from_below())?;
        let commands = self.panel.paint(
            &self.window.window,
            size,
            &self.state,
            &self.status,
            &self.progressive.timings,
        )?;
        commands.into_iter().for_each(|command| self.state.push(command));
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
        while let Some(exported) = self.writer.wait() {
            self.acknowledge(exported);
        }
        if let Err(error) = self.progressive.clear() {
            log!("warning: {error}");
        }
    }
}
