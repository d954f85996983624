//! Makes contexts, with a window or without.

use std::num::NonZeroU32;
use std::rc::Rc;

use glutin::config::{Config, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder, PossiblyCurrentContext, Version};
use glutin::display::{Display, GetGlDisplay};
use glutin::prelude::*;
use glutin::surface::{
    PbufferSurface, Surface, SurfaceAttributesBuilder, SurfaceTypeTrait, SwapInterval,
    WindowSurface,
};
use glutin_winit::GlWindow as _;
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawWindowHandle};
use winit::window::{Window, WindowAttributes};

use super::Gl;
use super::platform::{self, no_display};
use crate::console::log;
use crate::interop::{Result, SharingError};
use crate::math::Size;
use crate::watchdog::{Timeout, watch};

/// A context that is current on a surface. Dropped in this order.
struct Bound<Kind: SurfaceTypeTrait> {
    context: PossiblyCurrentContext,
    surface: Surface<Kind>,
    _window: Option<Rc<Window>>,
}

impl<Kind: SurfaceTypeTrait + 'static> Bound<Kind> {
    fn new(
        config: &Config,
        surface: Surface<Kind>,
        window: Option<Rc<Window>>,
    ) -> Result<(Rc<Self>, Gl)> {
        let (display, api) = (config.display(), ContextApi::OpenGl(Some(Version::new(3, 3))));
        let handle = window.as_deref().map(handle_of).transpose()?;
        let attributes = ContextAttributesBuilder::new().with_context_api(api).build(handle);
        let context = watch("the creation of an OpenGL context", Timeout::Brief, || {
            // SAFETY: the context is dropped before the window.
            unsafe { display.create_context(config, &attributes) }?.make_current(&surface)
        })?;
        let bound = Rc::new(Self { context, surface, _window: window });
        let load = Box::new(move |name: &_| display.get_proc_address(name));
        // SAFETY: the context has just been made current, and `bound` keeps it.
        let gl = unsafe { Gl::new(Some(bound.clone()), load) }?;
        Ok((bound, gl))
    }
}

/// GL frees a context only once it is no longer current.
impl<Kind: SurfaceTypeTrait> Drop for Bound<Kind> {
    fn drop(&mut self) {
        if let Err(error) = self.context.make_not_current_in_place() {
            log!("warning: cannot let go of the OpenGL context: {error}");
        }
    }
}

/// A context on the first device of EGL's that gives one.
pub(super) fn headless() -> Result<Gl> {
    Gl::check_vacancy()?;
    platform::expose_gl_symbols();
    let mut outcome = Err(SharingError::NoContext("EGL has no device".to_owned()));
    for display in platform::headless_displays()? {
        outcome = outcome.or_else(|_| on_pbuffer(&display));
    }
    outcome
}

fn on_pbuffer(display: &Display) -> Result<Gl> {
    let template = ConfigTemplateBuilder::new().with_surface_type(ConfigSurfaceTypes::PBUFFER);
    let config = choose_config(display, template)?;
    let attributes =
        SurfaceAttributesBuilder::<PbufferSurface>::new().build(NonZeroU32::MIN, NonZeroU32::MIN);
    // SAFETY: a pbuffer refers to no native object.
    let surface = unsafe { display.create_pbuffer_surface(&config, &attributes) }?;
    Ok(Bound::new(&config, surface, None)?.1)
}

/// A window with its context current.
pub(crate) struct GlWindow {
    pub gl: Gl,
    pub window: Rc<Window>,
    bound: Rc<Bound<WindowSurface>>,
}

impl GlWindow {
    pub fn new(event_loop: &ActiveEventLoop, attributes: WindowAttributes) -> Result<Self> {
        Gl::check_vacancy()?;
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
        // SAFETY: `Bound` keeps the window for longer than the surface.
        let surface = unsafe { display.create_window_surface(&config, &attributes) }?;
        let (bound, gl) = Bound::new(&config, surface, Some(window.clone()))?;
        // Not every driver can wait for the display, and frames are right either way.
        let _ =
            bound.surface.set_swap_interval(&bound.context, SwapInterval::Wait(NonZeroU32::MIN));
        Ok(Self { gl, window, bound })
    }

    /// The size in device pixels, or `None` while there are none, as when minimised.
    pub fn size(&self) -> Option<Size> {
        let size = self.window.inner_size();
        (size.width > 0 && size.height > 0)
            .then_some(Size { width: size.width, height: size.height })
    }

    /// Makes the back buffer follow the window's size.
    pub fn fit_surface(&self) {
        self.window.resize_surface(&self.bound.surface, &self.bound.context);
    }

    /// Clears the window to dark grey, for the time before there is a picture.
    pub fn clear(&self) -> Result<()> {
        // SAFETY: the context is current.
        self.gl.run("glClear", || unsafe {
            gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, 0);
            gl::ClearBufferfv(gl::COLOR, 0, [0.1, 0.1, 0.11, 1.0].as_ptr());
        })
    }

    /// The watchdog leaves this alone: a compositor may hold it back while the window is hidden.
    pub fn swap(&self) -> Result<()> {
        self.gl.check_earlier_calls()?;
        self.window.pre_present_notify();
        self.bound.surface.swap_buffers(&self.bound.context).map_err(SharingError::Swap)
    }
}

pub(super) fn handle_of(window: &Window) -> Result<RawWindowHandle> {
    Ok(window.window_handle().map_err(no_display)?.as_raw())
}

/// Eight bits a colour and no multisampling, which a blit cannot target. With alpha, a Wayland
/// compositor would let the desktop show through.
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
        .ok_or_else(|| {
            SharingError::NoContext("every framebuffer on offer is multisampled".to_owned())
        })
}
