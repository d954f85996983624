//! The window.
//!
//! Its thread only traces, in short launches, and blits. Reading and compiling happen on the
//! [`loader`]'s thread. Once a picture has all its samples, both threads sleep until an event.

mod controls;
mod loader;
mod orbit;
mod session;

use std::path::PathBuf;

use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::window::WindowId;

pub(crate) use controls::HELP;

use crate::error::{Error, Result};
use crate::evaluate::Method;
use crate::interop::{self, LinkOptions};
use crate::render::{Look, World};
use crate::scene::Bindings;
use crate::scene::model::Viewpoint;
use crate::size::Size;
use loader::NewsWaiting;
use session::Session;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The file to watch; `None` for a built-in scene.
    pub path: Option<PathBuf>,
    pub bindings: Bindings,
    pub overrides: Viewpoint,
    /// In logical pixels.
    pub size: Size,
    pub samples: u32,
    pub look: Look,
    pub method: Option<Method>,
    pub link: LinkOptions,
}

/// Shows `world` until the window is closed.
pub(crate) fn run(settings: Settings, world: World) -> Result<()> {
    let event_loop = interop::event_loop().map_err(|error| {
        Error::new(format!("{error}; `isolume render` makes a picture without one"))
    })?;
    let waker = event_loop.create_proxy();
    let mut app = App { start: Some((settings, world, waker)), session: None, outcome: Ok(()) };
    let ended = event_loop.run_app(&mut app);
    app.outcome?;
    ended.map_err(|error| Error::new(format!("the window system failed: {error}")))
}

struct App {
    start: Option<(Settings, World, EventLoopProxy<NewsWaiting>)>,
    session: Option<Session>,
    outcome: Result<()>,
}

impl App {
    /// Runs `step` on the session, and ends the program if it fails.
    fn attempt(
        &mut self,
        event_loop: &ActiveEventLoop,
        step: impl FnOnce(&mut Session) -> Result<()>,
    ) {
        if let Some(Err(error)) = self.session.as_mut().filter(|_| !event_loop.exiting()).map(step)
        {
            self.outcome = Err(error);
            event_loop.exit();
        }
    }
}

impl ApplicationHandler<NewsWaiting> for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let Some((settings, world, waker)) = self.start.take() else { return };
        match Session::open(event_loop, settings, world, waker) {
            Ok(session) => self.session = Some(session),
            Err(error) => {
                self.outcome = Err(error);
                event_loop.exit();
            }
        }
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, _: NewsWaiting) {
        self.attempt(event_loop, Session::take_news);
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.attempt(event_loop, |session| session.handle(event_loop, &event));
    }

    /// The contexts must go while the connection to the display is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.session = None;
    }
}
