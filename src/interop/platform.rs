//! What differs between window systems. Only X11, Wayland and EGL have been run.

use glutin::context::{AsRawContext, PossiblyCurrentContext, RawContext};
use glutin::display::{AsRawDisplay, Display, DisplayApiPreference, GetGlDisplay, RawDisplay};
use winit::event_loop::EventLoop;
use winit::window::Window;

use super::{Error, Result};

pub(crate) use system::event_loop;
pub(super) use system::{
    display_preference, expose_gl_symbols, headless_displays, sharing_properties,
};

#[cfg(not(target_os = "macos"))]
const CL_GL_CONTEXT_KHR: isize = 0x2008;

#[cfg(not(any(windows, target_os = "macos")))]
mod system {
    use glutin::api::egl;
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
    use winit::platform::x11::{EventLoopBuilderExtX11, register_xlib_error_hook};

    use super::*;

    const CL_EGL_DISPLAY_KHR: isize = 0x2009;
    const CL_GLX_DISPLAY_KHR: isize = 0x200a;

    /// Takes X11 over Wayland, because NVIDIA's OpenCL shares with GLX and not with EGL.
    pub fn event_loop<T>() -> Result<EventLoop<T>> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let mut builder = EventLoop::with_user_event();
        if is_set("DISPLAY") {
            // winit panics without this library.
            if load_globally("libxkbcommon-x11.so.0").is_none() {
                return Err(Error::NoDisplay("install libxkbcommon-x11-0".to_owned()));
            }
            builder.with_x11();
        } else if !is_set("WAYLAND_DISPLAY") {
            return Err(Error::NoDisplay("neither DISPLAY nor WAYLAND_DISPLAY is set".to_owned()));
        }
        builder.build().map_err(no_display)
    }

    pub fn display_preference(_: Option<&Window>) -> DisplayApiPreference {
        DisplayApiPreference::GlxThenEgl(Box::new(register_xlib_error_hook))
    }

    /// glutin loads GL privately, but Mesa's and Intel's OpenCL look for its symbols globally.
    pub fn expose_gl_symbols() {
        for name in ["libGL.so.1", "libEGL.so.1"] {
            load_globally(name);
        }
    }

    /// The library stays loaded until the process ends.
    fn load_globally(name: &str) -> Option<()> {
        // SAFETY: these are system libraries, which glutin and winit load anyway.
        unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL) }.ok().map(std::mem::forget)
    }

    pub fn headless_displays() -> Result<Vec<Display>> {
        // SAFETY: no native display is passed, so none has to be kept alive.
        let open = |device| unsafe { egl::display::Display::with_device(&device, None) }.ok();
        Ok(egl::device::Device::query_devices()?.filter_map(open).map(Display::Egl).collect())
    }

    pub fn sharing_properties(context: &PossiblyCurrentContext) -> Vec<isize> {
        let (RawContext::Glx(raw) | RawContext::Egl(raw)) = context.raw_context();
        let (key, display) = match context.display().raw_display() {
            RawDisplay::Glx(display) => (CL_GLX_DISPLAY_KHR, display),
            RawDisplay::Egl(display) => (CL_EGL_DISPLAY_KHR, display),
        };
        vec![CL_GL_CONTEXT_KHR, raw as isize, key, display as isize]
    }
}

#[cfg(any(windows, target_os = "macos"))]
mod system {
    use super::*;

    pub fn event_loop<T>() -> Result<EventLoop<T>> {
        EventLoop::with_user_event().build().map_err(no_display)
    }

    pub fn expose_gl_symbols() {}

    pub fn headless_displays() -> Result<Vec<Display>> {
        Ok(Vec::new())
    }

    #[cfg(windows)]
    pub fn display_preference(window: Option<&Window>) -> DisplayApiPreference {
        DisplayApiPreference::Wgl(
            window.and_then(|window| crate::interop::context::handle_of(window).ok()),
        )
    }

    #[cfg(windows)]
    pub fn sharing_properties(context: &PossiblyCurrentContext) -> Vec<isize> {
        const CL_WGL_HDC_KHR: isize = 0x200b;
        #[link(name = "opengl32")]
        unsafe extern "system" {
            safe fn wglGetCurrentDC() -> *const std::ffi::c_void;
        }
        let (RawContext::Wgl(raw) | RawContext::Egl(raw)) = context.raw_context();
        vec![CL_GL_CONTEXT_KHR, raw as isize, CL_WGL_HDC_KHR, wglGetCurrentDC() as isize]
    }

    #[cfg(target_os = "macos")]
    pub fn display_preference(_: Option<&Window>) -> DisplayApiPreference {
        DisplayApiPreference::Cgl
    }

    #[cfg(target_os = "macos")]
    pub fn sharing_properties(_: &PossiblyCurrentContext) -> Vec<isize> {
        use std::ffi::c_void;
        const CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE: isize = 0x1000_0000;
        #[link(name = "OpenGL", kind = "framework")]
        unsafe extern "C" {
            safe fn CGLGetCurrentContext() -> *mut c_void;
            fn CGLGetShareGroup(context: *mut c_void) -> *mut c_void;
        }
        // SAFETY: a `Gl` keeps its context current on this thread.
        let group = unsafe { CGLGetShareGroup(CGLGetCurrentContext()) };
        vec![CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE, group as isize]
    }
}

/// winit starts an OS error with the place in its own source that raised it.
pub(super) fn no_display(error: impl ToString) -> Error {
    let message = error.to_string();
    let cause = message.strip_prefix("os error at ").and_then(|rest| rest.split_once(": "));
    Error::NoDisplay(cause.map_or(&*message, |(_, cause)| cause).to_owned())
}
