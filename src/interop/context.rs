//! OpenGL contexts, with a window or without.

use std::ffi::{CStr, CString};
use std::num::NonZeroU32;
use std::rc::Rc;

use glutin::config::{Config, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{
    ContextApi, ContextAttributesBuilder, NotCurrentContext, PossiblyCurrentContext, Version,
};
use glutin::display::{Display, GetGlDisplay};
use glutin::prelude::*;
use glutin::surface::{
    PbufferSurface, Surface, SurfaceAttributesBuilder, SwapInterval, WindowSurface,
};
use glutin_winit::GlWindow as _;
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawWindowHandle};
use winit::window::{Window, WindowAttributes};

use super::platform::{self, no_display};
use super::{Error, Result};
use crate::size::Size;

/// Proof that an OpenGL 3.3 context is current on this thread, which it cannot leave. Each GL
/// object holds one, so the context outlives them all. A thread has one context at a time.
#[derive(Clone)]
pub(crate) struct Gl(Rc<Current>);

/// Dropped in this order.
struct Current {
    context: PossiblyCurrentContext,
    drawable: Drawable,
}

enum Drawable {
    Window { surface: Surface<WindowSurface>, _window: Rc<Window> },
    Pbuffer { _surface: Surface<PbufferSurface> },
}

impl Gl {
    /// Runs `work` with a context that shows nothing: a hidden window's where there is a display,
    /// since that is what a visible one would get, and else EGL's without a display.
    pub fn offscreen<T>(work: impl FnOnce(Result<Self>) -> T) -> T {
        let mut hidden = HiddenWindow { work: Some(work), result: None };
        if let Ok(event_loop) = platform::event_loop() {
            // If the loop fails before it has a window, `work` is still there to run below.
            let _ = event_loop.run_app(&mut hidden);
        }
        match (hidden.result, hidden.work) {
            (Some(result), _) => result,
            (None, work) => work.expect("work that has run has left a result")(Self::headless()),
        }
    }

    fn headless() -> Result<Self> {
        platform::expose_gl_symbols();
        let mut outcome = Err(Error::NoContext("EGL has no device".to_owned()));
        for display in platform::headless_displays()? {
            outcome = outcome.or_else(|_| Self::on_pbuffer(&display));
        }
        outcome
    }

    fn on_pbuffer(display: &Display) -> Result<Self> {
        let config = choose_config(
            display,
            ConfigTemplateBuilder::new().with_surface_type(ConfigSurfaceTypes::PBUFFER),
        )?;
        let attributes = SurfaceAttributesBuilder::<PbufferSurface>::new()
            .build(NonZeroU32::MIN, NonZeroU32::MIN);
        // SAFETY: a pbuffer refers to no native object.
        let surface = unsafe { display.create_pbuffer_surface(&config, &attributes) }?;
        let context = create_context(&config, None)?.make_current(&surface)?;
        Self::load(Current { context, drawable: Drawable::Pbuffer { _surface: surface } })
    }

    fn load(current: Current) -> Result<Self> {
        let display = current.context.display();
        gl::load_with(|name| {
            CString::new(name).map_or(std::ptr::null(), |name| display.get_proc_address(&name))
        });
        if !gl::TexStorage2D::is_loaded() {
            return Err(Error::NoContext("it lacks glTexStorage2D".to_owned()));
        }
        Ok(Self(Rc::new(current)))
    }

    /// The renderer's name, and the binding that reaches it.
    pub fn description(&self) -> String {
        // SAFETY: the context is current, and GL returns null or a static C string.
        let renderer = unsafe {
            gl::GetString(gl::RENDERER)
                .as_ref()
                .map(|name| CStr::from_ptr((&raw const *name).cast()))
        };
        let renderer = renderer.map_or("unknown".into(), CStr::to_string_lossy);
        format!("{renderer}, {}", self.0.context.display().version_string())
    }

    /// The properties for an OpenCL context that shares with this one.
    pub(super) fn sharing_properties(&self) -> Vec<isize> {
        platform::sharing_properties(&self.0.context)
    }

    /// Waits until GL has done all that it was asked.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the context is current.
        unsafe { gl::Finish() };
        self.check("glFinish")
    }

    /// Reports an error in any call since the last check, as one in `call`.
    pub(super) fn check(&self, call: &'static str) -> Result<()> {
        // SAFETY: the context is current.
        match unsafe { gl::GetError() } {
            gl::NO_ERROR => Ok(()),
            code => Err(Error::Gl { call, code }),
        }
    }
}

struct HiddenWindow<Work, T> {
    work: Option<Work>,
    result: Option<T>,
}

impl<Work: FnOnce(Result<Gl>) -> T, T> winit::application::ApplicationHandler
    for HiddenWindow<Work, T>
{
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Ok(window) =
            GlWindow::new(event_loop, Window::default_attributes().with_visible(false))
        {
            self.result = self.work.take().map(|work| work(Ok(window.gl)));
        }
        event_loop.exit();
    }

    fn window_event(
        &mut self,
        _: &ActiveEventLoop,
        _: winit::window::WindowId,
        _: winit::event::WindowEvent,
    ) {
    }
}

/// A window with its context current.
pub(crate) struct GlWindow {
    pub gl: Gl,
    pub window: Rc<Window>,
}

impl GlWindow {
    pub fn new(event_loop: &ActiveEventLoop, attributes: WindowAttributes) -> Result<Self> {
        platform::expose_gl_symbols();
        // WGL needs the window to choose a config, and X11 needs the config to make the window.
        let early = cfg!(windows)
            .then(|| event_loop.create_window(attributes.clone()))
            .transpose()
            .map_err(no_display)?;
        let native = event_loop.display_handle().map_err(no_display)?.as_raw();
        // SAFETY: the event loop's connection lasts as long as any of its windows.
        let display =
            unsafe { Display::new(native, platform::display_preference(early.as_ref())) }?;
        let (config, window) = match early {
            Some(window) => {
                let template =
                    ConfigTemplateBuilder::new().compatible_with_native_window(handle_of(&window)?);
                (choose_config(&display, template)?, window)
            }
            None => {
                let config = choose_config(&display, ConfigTemplateBuilder::new())?;
                let window = glutin_winit::finalize_window(event_loop, attributes, &config);
                (config, window.map_err(no_display)?)
            }
        };

        let window = Rc::new(window);
        let attributes = window.build_surface_attributes(Default::default()).map_err(no_display)?;
        // SAFETY: `Drawable` keeps the window for longer than the surface.
        let surface = unsafe { display.create_window_surface(&config, &attributes) }?;
        let context = create_context(&config, Some(handle_of(&window)?))?.make_current(&surface)?;
        // Not every driver can wait for the display, and frames are right either way.
        let _ = surface.set_swap_interval(&context, SwapInterval::Wait(NonZeroU32::MIN));
        let drawable = Drawable::Window { surface, _window: window.clone() };
        Ok(Self { gl: Gl::load(Current { context, drawable })?, window })
    }

    /// In device pixels; `None` while there are none, as when minimised.
    pub fn size(&self) -> Option<Size> {
        let size = self.window.inner_size();
        (size.width > 0 && size.height > 0)
            .then_some(Size { width: size.width, height: size.height })
    }

    /// Makes the back buffer follow the window's size.
    pub fn fit_surface(&self) {
        self.window.resize_surface(self.surface(), &self.gl.0.context);
    }

    /// Shows dark grey, for the time before there is a picture.
    pub fn show_blank(&self) -> Result<()> {
        // SAFETY: the context is current.
        unsafe {
            gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
            gl::ClearColor(0.1, 0.1, 0.11, 1.0);
            gl::Clear(gl::COLOR_BUFFER_BIT);
        }
        self.gl.check("glClear")?;
        self.swap()
    }

    pub fn swap(&self) -> Result<()> {
        self.window.pre_present_notify();
        self.surface().swap_buffers(&self.gl.0.context).map_err(Error::Swap)
    }

    fn surface(&self) -> &Surface<WindowSurface> {
        match &self.gl.0.drawable {
            Drawable::Window { surface, .. } => surface,
            Drawable::Pbuffer { .. } => unreachable!("a window's context draws to the window"),
        }
    }
}

pub(super) fn handle_of(window: &Window) -> Result<RawWindowHandle> {
    Ok(window.window_handle().map_err(no_display)?.as_raw())
}

/// Eight bits a colour and no multisampling, which a blit cannot target; opaque where possible.
fn choose_config(display: &Display, template: ConfigTemplateBuilder) -> Result<Config> {
    let template = template.with_alpha_size(0).with_depth_size(0).with_stencil_size(0).build();
    let eight_bits = glutin::config::ColorBufferType::Rgb { r_size: 8, g_size: 8, b_size: 8 };
    // SAFETY: a window that the template names is alive in the caller.
    unsafe { display.find_configs(template) }?
        .filter(|config| config.num_samples() <= 1)
        .min_by_key(|config| {
            (
                config.color_buffer_type() != Some(eight_bits),
                config.alpha_size(),
                config.depth_size(),
            )
        })
        .ok_or_else(|| Error::NoContext("every framebuffer on offer is multisampled".to_owned()))
}

fn create_context(config: &Config, window: Option<RawWindowHandle>) -> Result<NotCurrentContext> {
    let api = ContextApi::OpenGl(Some(Version::new(3, 3)));
    let attributes = ContextAttributesBuilder::new().with_context_api(api).build(window);
    // SAFETY: `Current` drops the context before the window.
    Ok(unsafe { config.display().create_context(config, &attributes) }?)
}
