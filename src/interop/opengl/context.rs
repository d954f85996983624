//! The context that is current on a thread.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_void};
use std::fmt;
use std::rc::Rc;
use std::sync::Once;

use super::state::Saved;
use super::{GlWindow, platform, surface, window};
use crate::console::log;
use crate::error::{Error, ErrorKind};
use crate::gpu::cl::{self, Uuid};
use crate::interop::{Result, SharingError};
use crate::watchdog::{Timeout, watch};

thread_local! {
    static HAS_CONTEXT: Cell<bool> = const { Cell::new(false) };
}

/// An OpenGL context of version 3.3 or later, current on this thread, which it cannot leave.
///
/// Every shared object holds a clone, so the context outlives them all. A thread has one context
/// at a time. Making one also loads the functions of the `gl` 0.14 crate.
#[derive(Clone)]
pub struct Gl(Rc<Current>);

struct Current {
    /// What keeps the context alive, if it is ours.
    owner: Option<Rc<dyn Any>>,
    load: Box<dyn Fn(&CStr) -> *const c_void>,
    sharers: RefCell<Vec<cl::WeakContext>>,
    /// An error of the program's that has been taken from GL, and not yet reported.
    set_aside: Cell<Option<u32>>,
}

impl Gl {
    /// A context that shows nothing: a hidden window's, since that is what a visible one would
    /// get, and else [`Self::headless`].
    ///
    /// A hidden window takes the process's one `winit` event loop for this thread, as a
    /// [`Window`](super::Window) does. On other threads, and beside a loop of your own, there is none.
    pub fn offscreen() -> Result<Self, Error> {
        Self::check_vacancy()?;
        let hidden = winit::window::Window::default_attributes().with_visible(false);
        match window::with_event_loop(|event_loop| GlWindow::new(event_loop, hidden)) {
            Ok(window) => Ok(window.gl),
            Err(first) => Self::headless()
                .map_err(|second| ErrorKind::Graphics.error(format!("{second}; and {first}"))),
        }
    }

    /// EGL's context with no display, on the first device that gives one. Any thread can have one.
    pub fn headless() -> Result<Self, Error> {
        Ok(surface::headless()?)
    }

    /// Adopts a context that GLFW, SDL, glutin or the like has made. `load` finds a function by name.
    ///
    /// # Safety
    /// The context is current on this thread, and `load` returns its functions. It stays so until
    /// this `Gl` has been dropped, with every link, object and kernel made through it.
    pub unsafe fn from_current(
        load: impl Fn(&CStr) -> *const c_void + 'static,
    ) -> Result<Self, Error> {
        Self::check_vacancy()?;
        platform::expose_gl_symbols();
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { Self::new(None, Box::new(load)) }?)
    }

    /// Making a second context current would send the first one's calls to it.
    pub(super) fn check_vacancy() -> Result<()> {
        if HAS_CONTEXT.get() { Err(SharingError::SecondContext) } else { Ok(()) }
    }

    /// # Safety
    /// As for [`Self::from_current`], where `owner` may keep the promise.
    pub(super) unsafe fn new(
        owner: Option<Rc<dyn Any>>,
        load: Box<dyn Fn(&CStr) -> *const c_void>,
    ) -> Result<Self> {
        // The table is global, and other threads may be reading it.
        static LOADED: Once = Once::new();
        LOADED.call_once(|| {
            gl::load_with(|name| CString::new(name).map_or(std::ptr::null(), |name| load(&name)));
        });
        HAS_CONTEXT.set(true);
        let gl = Self(Rc::new(Current {
            owner,
            load,
            sharers: RefCell::default(),
            set_aside: Cell::new(None),
        }));
        if !gl::GetIntegerv::is_loaded() || !gl.has([3, 3], None) {
            return Err(SharingError::NoContext("none of that version is current".to_owned()));
        }
        if !gl.has([4, 2], Some(c"GL_ARB_texture_storage")) {
            return Err(SharingError::NoContext("it lacks glTexStorage2D".to_owned()));
        }
        Ok(gl)
    }

    /// The address of an OpenGL function, for bindings of your own.
    pub fn proc_address(&self, name: &CStr) -> *const c_void {
        (self.0.load)(name)
    }

    /// The name of the device that draws.
    pub fn renderer(&self) -> String {
        // SAFETY: the context is current, and GL returns null or a static C string.
        let name = unsafe { text(gl::GetString(gl::RENDERER)) };
        name.map_or("unknown".into(), CStr::to_string_lossy).into_owned()
    }

    /// GLX, EGL, WGL or CGL.
    pub(crate) fn binding(&self) -> &'static str {
        platform::current().binding
    }

    /// Whether the context is of this version, or else has the extension.
    pub(in crate::interop) fn has(&self, version: [i32; 2], extension: Option<&CStr>) -> bool {
        let found = [gl::MAJOR_VERSION, gl::MINOR_VERSION].map(|name| self.integer(name));
        found >= version || extension.is_some_and(|name| self.has_extension(name))
    }

    pub(in crate::interop) fn has_extension(&self, name: &CStr) -> bool {
        // SAFETY: the context is current, and GL returns null or a static C string.
        let at = |index| unsafe { text(gl::GetStringi(gl::EXTENSIONS, index as u32)) };
        (0..self.integer(gl::NUM_EXTENSIONS)).any(|index| at(index) == Some(name))
    }

    /// `name` is a state variable of one integer.
    pub(super) fn integer(&self, name: u32) -> i32 {
        let mut value = 0;
        // SAFETY: the context is current, and the query writes one integer.
        unsafe { gl::GetIntegerv(name, &mut value) };
        value
    }

    /// The device that draws, if GL says.
    pub(crate) fn device_uuid(&self) -> Option<Uuid> {
        self.uuids().map(|[device, _]| device)
    }

    /// The UUID of OpenGL's device, then of its driver.
    pub(in crate::interop) fn uuids(&self) -> Option<[Uuid; 2]> {
        const DEVICE_UUID_EXT: u32 = 0x9597;
        const DRIVER_UUID_EXT: u32 = 0x9598;
        type Indexed = Option<unsafe extern "system" fn(u32, u32, *mut Uuid)>;
        type Plain = Option<unsafe extern "system" fn(u32, *mut Uuid)>;
        self.has_extension(c"GL_EXT_memory_object").then_some(())?;
        let [mut device, mut driver] = [Uuid::default(); 2];
        let [indexed, plain] = [c"glGetUnsignedBytei_vEXT", c"glGetUnsignedBytevEXT"]
            .map(|name| self.proc_address(name));
        // SAFETY: those are the functions' types, and each writes one UUID.
        unsafe {
            std::mem::transmute::<*const c_void, Indexed>(indexed)?(
                DEVICE_UUID_EXT,
                0,
                &mut device,
            );
            std::mem::transmute::<*const c_void, Plain>(plain)?(DRIVER_UUID_EXT, &mut driver);
        }
        (device != Uuid::default()).then_some([device, driver])
    }

    /// An OpenCL context that shares with this one, if the driver agrees to make it.
    pub(in crate::interop) fn sharing_context(&self, device: &cl::Device) -> Result<cl::Context> {
        let platform =
            if cfg!(target_os = "macos") { &[][..] } else { &device.platform_property() };
        let properties = [platform, &platform::current().sharing_properties].concat();
        // SAFETY: the properties describe this context, which `drop` keeps while it has a sharer.
        let context = unsafe {
            if device.serves_gl_context(&properties) == Some(false) {
                return Err(SharingError::OtherDevice);
            }
            cl::Context::with_properties(device, &properties)
        }?;
        let mut sharers = self.0.sharers.borrow_mut();
        sharers.retain(cl::WeakContext::is_alive);
        sharers.push(context.downgrade());
        Ok(context)
    }

    /// Waits until GL has done all that it was asked.
    pub(crate) fn finish(&self) -> Result<()> {
        // SAFETY: the context is current.
        self.checked("glFinish", || unsafe { gl::Finish() })
    }

    /// Runs `calls` with GL's default pixel state, whatever the program has set, and then puts that
    /// and its bindings back. An error or a stall is reported under `name`.
    pub(in crate::interop) fn run<T>(
        &self,
        name: &'static str,
        calls: impl FnOnce() -> T,
    ) -> Result<T> {
        self.checked(name, || {
            let _saved = Saved::and_reset(self);
            calls()
        })
    }

    /// Makes calls for a `drop`, which can only warn.
    pub(in crate::interop) fn delete(&self, name: &'static str, calls: impl FnOnce()) {
        if let Err(fault) = self.despite_earlier_calls(|| self.checked(name, calls)) {
            log!("warning: {fault}");
        }
    }

    fn checked<T>(&self, call: &'static str, calls: impl FnOnce() -> T) -> Result<T> {
        self.check_earlier_calls()?;
        // A driver with a thread of its own stalls in the check, and not in the call.
        let (result, error) = watch(call, Timeout::Brief, || (calls(), first_error()));
        error.map_or(Ok(result), |code| Err(SharingError::Gl { call, code }))
    }

    /// The program's own mistake must not be taken for a route's failure.
    pub(in crate::interop) fn check_earlier_calls(&self) -> Result<()> {
        self.take_earlier_error().map_or(Ok(()), |code| Err(SharingError::EarlierGl { code }))
    }

    /// Leaves that mistake for a later check, where stopping now would lose something.
    pub(in crate::interop) fn despite_earlier_calls<T>(&self, work: impl FnOnce() -> T) -> T {
        let earlier = self.take_earlier_error();
        let result = work();
        self.0.set_aside.set(earlier);
        result
    }

    fn take_earlier_error(&self) -> Option<u32> {
        self.0.set_aside.take().or(watch("glGetError", Timeout::Brief, first_error))
    }
}

/// Clears them all: GL may hold one of each kind. A lost context has them for ever.
fn first_error() -> Option<u32> {
    // SAFETY: only a `Gl` calls this, so its context is current.
    let errors = std::iter::repeat_with(|| unsafe { gl::GetError() });
    errors.take(8).take_while(|&code| code != gl::NO_ERROR).reduce(|first, _| first)
}

impl fmt::Debug for Gl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} over {}", self.renderer(), self.binding())
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        HAS_CONTEXT.set(false);
        // A kernel can outlive its link, on any thread. A leak is better than a driver's crash.
        if self.sharers.get_mut().iter().any(cl::WeakContext::is_alive) {
            std::mem::forget(self.owner.take());
        }
    }
}

/// # Safety
/// `raw` is null or a static C string.
unsafe fn text(raw: *const u8) -> Option<&'static CStr> {
    // SAFETY: as the caller promises.
    (!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw.cast()) })
}
