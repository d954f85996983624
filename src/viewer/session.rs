//! An open window and the scene that it shows.

use std::path::Path;
use std::time::{Duration, Instant};

use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::window::Window;

use super::controls::{Command, Controls};
use super::loader::{Loaded, Loader, NewsWaiting};
use super::{Settings, orbit};
use crate::error::Result;
use crate::interop::{GlWindow, Link, Presenter};
use crate::output;
use crate::render::{Camera, Frame, Renderer, World};
use crate::scene::model::Viewpoint;
use crate::size::Size;

pub(super) struct Session {
    // Dropped in this order: all that lives in the presenter's context goes before it.
    loader: Loader,
    /// `None` until the first scene has compiled.
    renderer: Option<Renderer>,
    frame: Frame,
    presenter: Presenter,
    window: GlWindow,
    settings: Settings,
    name: String,
    controls: Controls,
    size: Size,
    /// The camera as the file has it, to tell when an edit has moved it.
    viewpoint: Viewpoint,
    home: Camera,
    camera: Camera,
    /// What the hand-over from OpenCL to OpenGL added to the last launch.
    hand_over: Duration,
    is_save_wanted: bool,
    is_file_broken: bool,
    title: String,
}

impl Session {
    pub fn open(
        event_loop: &ActiveEventLoop,
        settings: Settings,
        world: World,
        waker: EventLoopProxy<NewsWaiting>,
    ) -> Result<Self> {
        let Size { width, height } = settings.size;
        let camera = world.camera(settings.overrides, settings.size.aspect())?;
        let name =
            Path::new(world.name()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let title = format!("{name} | compiling | isolume");
        let attributes = Window::default_attributes()
            .with_title(&title)
            .with_inner_size(LogicalSize::new(width, height));
        let window = GlWindow::new(event_loop, attributes)?;
        let presenter = Presenter::new(Link::open(&window.gl, &settings.link)?)?;

        let size = window.size().unwrap_or(settings.size);
        Ok(Self {
            viewpoint: world.model.viewpoint,
            loader: Loader::start(presenter.queue().context(), settings.clone(), world, waker)?,
            renderer: None,
            presenter,
            window,
            name,
            controls: Controls::default(),
            size,
            home: camera,
            camera,
            frame: Frame::new(camera, size, settings.samples),
            hand_over: Duration::ZERO,
            is_save_wanted: false,
            is_file_broken: false,
            title,
            settings,
        })
    }

    pub fn handle(&mut self, event_loop: &ActiveEventLoop, event: &WindowEvent) -> Result<()> {
        if *event == WindowEvent::RedrawRequested {
            return self.redraw();
        }
        if let WindowEvent::Resized(_) = event {
            self.window.window.request_redraw();
        }
        match self.controls.interpret(event, self.size.height) {
            Some(Command::Orbit(drag)) => self.show(orbit::orbit(self.camera, drag)),
            Some(Command::Pan(drag)) => self.show(orbit::pan(self.camera, drag)),
            Some(Command::Zoom(notches)) => self.show(orbit::zoom(self.camera, notches)),
            Some(Command::Reset) => self.show(self.home),
            Some(Command::Save) => {
                self.is_save_wanted = true;
                self.window.window.request_redraw();
            }
            Some(Command::Quit) => {
                self.save_if_wanted();
                event_loop.exit();
            }
            None => {}
        }
        Ok(())
    }

    /// Takes up what the loader has ready. A broken file leaves the last good scene in place.
    pub fn take_news(&mut self) -> Result<()> {
        while let Some(news) = self.loader.take_news() {
            match news.and_then(|loaded| self.adopt(loaded)) {
                Ok(()) => {}
                Err(error) if self.renderer.is_none() => return Err(error),
                Err(error) => {
                    eprintln!("error: {error}");
                    self.is_file_broken = true;
                    self.update_title();
                }
            }
        }
        Ok(())
    }

    fn adopt(&mut self, Loaded { world, renderer }: Loaded) -> Result<()> {
        // An edit to the file's camera is the user's latest word on it, over flags and drags.
        let is_camera_edited =
            world.model.viewpoint != self.viewpoint || world.model.up != self.camera.up;
        let overrides =
            if is_camera_edited { Viewpoint::default() } else { self.settings.overrides };
        self.home = world.camera(overrides, self.size.aspect())?;
        (self.viewpoint, self.settings.overrides) = (world.model.viewpoint, overrides);
        self.show(if is_camera_edited { self.home } else { self.camera });
        self.renderer = Some(renderer);
        self.is_file_broken = false;
        Ok(())
    }

    /// Starts a new picture.
    fn show(&mut self, camera: Camera) {
        self.save_if_wanted();
        self.camera = camera;
        self.frame = Frame::new(camera, self.size, self.settings.samples).answering_input();
        self.window.window.request_redraw();
    }

    fn redraw(&mut self) -> Result<()> {
        let Some(size) = self.window.size() else { return Ok(()) };
        if size != self.size {
            self.size = size;
            self.window.fit_surface();
            self.show(self.camera);
        }
        let Some(renderer) = &mut self.renderer else { return Ok(self.window.show_blank()?) };

        let (start, traces) = (Instant::now(), !self.frame.is_complete());
        if traces {
            let route = self.presenter.route();
            let drawn = self
                .presenter
                .draw(size, |queue, image| renderer.advance(queue, &mut self.frame, image));
            if drawn.is_err() && self.presenter.route() != route {
                // The route has taken this launch with it.
                self.show(self.camera);
                return Ok(());
            }
            drawn?;
        }
        if self.frame.is_complete() {
            self.presenter.catch_up()?;
        }
        let drawing = start.elapsed();
        self.presenter.blit(None)?;
        self.window.swap()?;
        // On the `copy` route, the launch has been running all this while.
        if traces {
            self.hand_over = drawing.saturating_sub(renderer.wait(&mut self.frame)?);
        }

        if self.frame.is_complete() {
            self.save_if_wanted();
        } else {
            self.window.window.request_redraw();
        }
        self.update_title();
        Ok(())
    }

    /// A save waits for the last sample, unless the picture is about to be lost.
    fn save_if_wanted(&mut self) {
        if self.frame.is_begun() && std::mem::take(&mut self.is_save_wanted) {
            let stem = Path::new(&self.name).file_stem().unwrap_or_default().to_string_lossy();
            let picture = self.presenter.picture();
            match picture.and_then(|picture| output::save_numbered_png(&stem, &picture)) {
                Ok(path) => eprintln!("saved {}", path.display()),
                Err(error) => eprintln!("error: {error}"),
            }
        }
    }

    fn update_title(&mut self) {
        let state = match (self.is_file_broken, self.is_save_wanted) {
            (true, _) => " (has an error: see the terminal)",
            (_, true) => " (saves when finished)",
            _ => "",
        };
        let title = format!(
            "{}{state} | {:.1} ms | {} | {}/{} samples | isolume",
            self.name,
            (self.frame.time_per_sample() + self.hand_over).as_secs_f64() * 1e3,
            self.presenter.route(),
            self.frame.samples_done(),
            self.settings.samples,
        );
        if title != self.title {
            self.window.window.set_title(&title);
            self.title = title;
        }
    }
}
