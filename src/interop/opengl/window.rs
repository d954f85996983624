//! A window for programs that have no event loop of their own.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::time::Duration;

use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::NamedKey;
use winit::platform::pump_events::EventLoopExtPumpEvents;
use winit::window::WindowId;

use super::{Gl, GlWindow, platform};
use crate::error::{Error, ErrorKind};
use crate::interop::{Result, SharingError};
use crate::math::Size;

/// An opaque window with no depth buffer, whose context is current on this thread.
///
/// It takes no input but closing. For more, make your own and use [`Gl::from_current`]. It is built
/// on `winit`, which has one event loop in a process, so all windows are opened on one thread.
pub struct Window {
    inner: GlWindow,
    size: Size,
    is_closed: bool,
    _last: Flush,
}

impl Window {
    /// `size` is the width and height before the display's scaling.
    pub fn open(title: &str, [width, height]: [u32; 2]) -> Result<Self, Error> {
        let wanted = Size::checked(width, height)
            .map_err(|why| ErrorKind::InvalidInput.error(why.replace("picture", "window")))?;
        let attributes = winit::window::Window::default_attributes()
            .with_title(title.replace('\0', ""))
            .with_inner_size(LogicalSize::new(width, height));
        let inner = with_event_loop(|event_loop| GlWindow::new(event_loop, attributes))?;
        Ok(Self { size: inner.size().unwrap_or(wanted), inner, is_closed: false, _last: Flush })
    }

    /// The window's OpenGL context.
    pub fn gl(&self) -> &Gl {
        &self.inner.gl
    }

    /// The width and height of the back buffer, in pixels. Neither is 0.
    pub fn size(&self) -> [u32; 2] {
        self.size.into()
    }

    /// Takes in what the user has done, and updates [`Self::size`]. Returns false once the window
    /// has been closed, or Esc pressed. While it is minimised, this waits.
    pub fn next_frame(&mut self) -> Result<bool, Error> {
        let id = self.inner.window.id();
        while !self.is_closed && !turn(|_| {})?.contains(&id) {
            match self.inner.size().filter(|_| self.inner.window.is_minimized() != Some(true)) {
                Some(size) => {
                    if std::mem::replace(&mut self.size, size) != size {
                        self.inner.fit_surface();
                    }
                    return Ok(true);
                }
                None => std::thread::sleep(Duration::from_millis(100)),
            }
        }
        self.is_closed = true;
        Ok(false)
    }

    /// Shows the back buffer.
    pub fn swap(&self) -> Result<(), Error> {
        Ok(self.inner.swap()?)
    }
}

/// The window itself lasts as long as its context, which a link may still be using.
impl Drop for Window {
    fn drop(&mut self) {
        self.inner.window.set_visible(false);
    }
}

/// Sends what is queued for the display, which would otherwise keep showing a window that is gone.
struct Flush;

impl Drop for Flush {
    fn drop(&mut self) {
        // With the connection lost, so is the window.
        let _ = turn(|_| {});
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Window").field("size", &self.size()).field("gl", self.gl()).finish()
    }
}

pub(super) fn with_event_loop<T>(work: impl FnOnce(&ActiveEventLoop) -> Result<T>) -> Result<T> {
    let mut outcome = Err(SharingError::NoDisplay("its connection has been lost".to_owned()));
    turn(|event_loop| outcome = work(event_loop))?;
    outcome
}

/// Runs the event loop once, and `work` within it. Returns the windows that the user has closed.
fn turn(work: impl FnOnce(&ActiveEventLoop)) -> Result<Vec<WindowId>> {
    thread_local! {
        /// Never dropped: `winit` would not make another, and contexts need its connection.
        static LOOP: Cell<Option<&'static RefCell<EventLoop<()>>>> = const { Cell::new(None) };
    }
    let event_loop = match LOOP.get() {
        Some(event_loop) => event_loop,
        None => Box::leak(Box::new(RefCell::new(platform::event_loop()?))),
    };
    LOOP.set(Some(event_loop));

    let (mut event_loop, mut turn) =
        (event_loop.borrow_mut(), Turn { work: Some(work), closed: Vec::new() });
    event_loop.set_control_flow(ControlFlow::Poll);
    match event_loop.pump_app_events(Some(Duration::ZERO), &mut turn) {
        winit::platform::pump_events::PumpStatus::Continue => Ok(turn.closed),
        _ => Err(SharingError::NoDisplay("its connection has been lost".to_owned())),
    }
}

struct Turn<Work> {
    work: Option<Work>,
    closed: Vec<WindowId>,
}

impl<Work: FnOnce(&ActiveEventLoop)> ApplicationHandler for Turn<Work> {
    fn resumed(&mut self, _: &ActiveEventLoop) {}

    fn window_event(&mut self, _: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => self.closed.push(id),
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.state.is_pressed() && event.logical_key == NamedKey::Escape =>
            {
                self.closed.push(id);
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(work) = self.work.take() {
            work(event_loop);
        }
    }
}
