//! The window.
//!
//! Its thread starts launches and shows pictures, and waits for neither. Events become commands,
//! which change the [`state`]. The [`watch`] reads files, the [`builder`] binds and compiles,
//! and the [`progressive`] traces. Once a picture has all its samples, every thread sleeps.

mod builder;
mod command;
mod controls;
mod export;
mod flight;
mod inspection;
mod keys;
mod layout;
mod navigator;
mod orbit;
mod panel;
mod picker_compiler;
mod progressive;
mod session;
mod standby;
mod state;
#[cfg(test)]
mod tests;
mod watch;
mod worker;

use std::sync::Arc;

use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::window::WindowId;

pub(crate) use command::Source;
pub(crate) use keys::help;

use crate::accel::EvalMethod;
use crate::error::{Error, ErrorKind, Result};
use crate::interop::{self, LinkOptions};
use crate::math::Size;
use crate::render::RenderSettings;
use crate::scene::graph::Viewpoint;
use crate::scene::{Bindings, Scene};
use session::Session;
use watch::Watch;
use worker::Waker;

pub(crate) struct Settings {
    pub bindings: Bindings,
    pub overrides: Viewpoint,
    /// The window's size, in logical pixels.
    pub size: Size,
    pub samples: Option<u32>,
    pub render_settings: RenderSettings,
    pub method: Option<EvalMethod>,
    pub link: LinkOptions,
}

/// A scene as it was first read.
pub(crate) struct Opened {
    source: Source,
    watch: Option<Watch>,
    waker: Waker,
    pub scene: Result<Arc<Scene>>,
}

impl Opened {
    /// `read` is for a source that cannot be watched.
    pub fn new(source: Source, read: impl FnOnce() -> Result<Scene>) -> Result<Self> {
        let waker = Waker::default();
        let watch = match &source {
            Source::File(path) => Some(Watch::start(path, &waker)?),
            _ => None,
        };
        // A file's mistakes can be put right with the window open.
        let scene = match &watch {
            Some(watch) => watch.wait().scene,
            None => Ok(Arc::new(read()?)),
        };
        Ok(Self { source, watch, waker, scene })
    }
}

/// Returns when the window is closed.
pub(crate) fn run(settings: Settings, opened: Opened) -> Result<()> {
    let event_loop = interop::event_loop().map_err(|error| match &opened.scene {
        Ok(_) => ErrorKind::Graphics
            .error(format!("{error}; `isolume render` makes a picture without one")),
        Err(mistake) => Error::other(mistake),
    })?;
    opened.waker.connect(event_loop.create_proxy());
    let mut app = App { start: Some((settings, opened)), session: None, outcome: Ok(()) };
    let ended = event_loop.run_app(&mut app);
    app.outcome?;
    ended.map_err(|error| ErrorKind::Graphics.error(format!("the window system failed: {error}")))
}

struct App {
    start: Option<(Settings, Opened)>,
    session: Option<Session>,
    outcome: Result<()>,
}

impl App {
    /// Runs `work` on the session, and ends the program if it fails.
    fn attempt(
        &mut self,
        event_loop: &ActiveEventLoop,
        work: impl FnOnce(&mut Session) -> Result<()>,
    ) {
        if let Some(Err(error)) = self.session.as_mut().filter(|_| !event_loop.exiting()).map(work)
        {
            self.outcome = Err(error);
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let Some((settings, opened)) = self.start.take() else { return };
        match Session::open(event_loop, settings, opened) {
            Ok(session) => self.session = Some(session),
            Err(error) => {
                self.outcome = Err(error);
                event_loop.exit();
            }
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.attempt(event_loop, |session| session.receive(&event));
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        self.attempt(event_loop, |session| {
            let alarm = session.step()?;
            event_loop.set_control_flow(alarm.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
            if session.is_over() {
                event_loop.exit();
            }
            Ok(())
        });
    }

    /// The contexts must go while the connection to the display is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The session waits for its threads, and one may be in a long build.
        crate::progress::interrupt();
        self.session = None;
    }
}
