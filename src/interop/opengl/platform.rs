//! What differs between window systems. `docs/sharing.md` says which have been run.

use glutin::display::{Display, DisplayApiPreference};
use winit::event_loop::EventLoop;
use winit::window::Window;

use crate::interop::{Result, SharingError};

pub(crate) use system::event_loop;
pub(super) use system::{current, display_preference, expose_gl_symbols, headless_displays};

#[cfg(not(target_os = "macos"))]
const CL_GL_CONTEXT_KHR: isize = 0x2008;

/// The context that is current on this thread, as its window system knows it.
pub(super) struct Native {
    pub binding: &'static str,
    /// The pairs that make an OpenCL context share with it.
    pub sharing_properties: Vec<isize>,
}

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
                return Err(SharingError::NoDisplay("install libxkbcommon-x11-0".to_owned()));
            }
            builder.with_x11();
        } else if !is_set("WAYLAND_DISPLAY") {
            return Err(SharingError::NoDisplay(
                "neither DISPLAY nor WAYLAND_DISPLAY is set".to_owned(),
            ));
        }
        builder.with_any_thread(true).build().map_err(no_event_loop)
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

    pub fn current() -> Native {
        let process = Library::this();
        let handle = |getter: &str| {
            // SAFETY: each getter takes nothing and returns a pointer, from a library that stays.
            let getter = unsafe { process.get::<extern "C" fn() -> isize>(getter.as_bytes()) };
            getter.map_or(0, |getter| getter())
        };
        let (binding, prefix, key) = match handle("glXGetCurrentContext") {
            0 => ("EGL", "egl", CL_EGL_DISPLAY_KHR),
            _ => ("GLX", "glX", CL_GLX_DISPLAY_KHR),
        };
        let [context, display] =
            ["Context", "Display"].map(|part| handle(&format!("{prefix}GetCurrent{part}")));
        Native { binding, sharing_properties: vec![CL_GL_CONTEXT_KHR, context, key, display] }
    }
}

#[cfg(any(windows, target_os = "macos"))]
mod system {
    use super::*;

    pub fn event_loop<T>() -> Result<EventLoop<T>> {
        let mut builder = EventLoop::with_user_event();
        #[cfg(windows)]
        winit::platform::windows::EventLoopBuilderExtWindows::with_any_thread(&mut builder, true);
        builder.build().map_err(no_event_loop)
    }

    pub fn expose_gl_symbols() {}

    pub fn headless_displays() -> Result<Vec<Display>> {
        Ok(Vec::new())
    }

    #[cfg(windows)]
    pub fn display_preference(window: Option<&Window>) -> DisplayApiPreference {
        use crate::interop::opengl::surface::handle_of;
        DisplayApiPreference::Wgl(window.and_then(|window| handle_of(window).ok()))
    }

    #[cfg(windows)]
    pub fn current() -> Native {
        const CL_WGL_HDC_KHR: isize = 0x200b;
        #[link(name = "opengl32")]
        unsafe extern "system" {
            safe fn wglGetCurrentContext() -> isize;
            safe fn wglGetCurrentDC() -> isize;
        }
        let sharing_properties =
            vec![CL_GL_CONTEXT_KHR, wglGetCurrentContext(), CL_WGL_HDC_KHR, wglGetCurrentDC()];
        Native { binding: "WGL", sharing_properties }
    }

    #[cfg(target_os = "macos")]
    pub fn display_preference(_: Option<&Window>) -> DisplayApiPreference {
        DisplayApiPreference::Cgl
    }

    #[cfg(target_os = "macos")]
    pub fn current() -> Native {
        use crate::gpu::cl::CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE;
        #[link(name = "OpenGL", kind = "framework")]
        unsafe extern "C" {
            safe fn CGLGetCurrentContext() -> isize;
            fn CGLGetShareGroup(context: isize) -> isize;
        }
        // SAFETY: a `Gl` keeps its context current on this thread.
        let group = unsafe { CGLGetShareGroup(CGLGetCurrentContext()) };
        let sharing_properties = vec![CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE, group];
        Native { binding: "CGL", sharing_properties }
    }
}

fn no_event_loop(error: winit::error::EventLoopError) -> SharingError {
    match error {
        winit::error::EventLoopError::RecreationAttempt => SharingError::NoDisplay(
            "a process has one event loop, which another thread has taken or failed to make"
                .to_owned(),
        ),
        other => no_display(other),
    }
}

/// winit starts an OS error with the place in its own source that raised it.
pub(super) fn no_display(error: impl ToString) -> SharingError {
    let message = error.to_string();
    let cause = message.strip_prefix("os error at ").and_then(|rest| rest.split_once(": "));
    SharingError::NoDisplay(cause.map_or(&*message, |(_, cause)| cause).to_owned())
}
