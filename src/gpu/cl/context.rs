//! A device's context, with the programs built in it.

use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cl3::context::{create_context, release_context};
use cl3::error_codes::CL_INVALID_PLATFORM;
use cl3::memory::{CL_MEM_OBJECT_IMAGE2D, CL_MEM_WRITE_ONLY, get_supported_image_formats};

use super::program::Program;
use super::sharing::is_rgba8;
use super::timer::Timer;
use super::{Device, Error, Handle, Result, call};
use crate::gpu::cache::{Cache, Key};

/// Our kernels wait on memory, so more work-items in flight are worth a few spilled registers.
pub(crate) const REGISTERS: u32 = 64;

pub(crate) const CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE: isize = 0x1000_0000;

#[derive(Clone, Debug)]
pub(crate) struct Context(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    handle: Handle,
    device: Device,
    cache: Option<Cache>,
    timer: Mutex<Timer>,
    /// Programs that are still in use, so that a scene reloaded with new numbers builds nothing.
    live: Mutex<HashMap<Key, Weak<Program>>>,
    /// Whether each program is compiled in a context of its own, and then loaded into this one.
    compiles_apart: AtomicBool,
}

impl Context {
    pub fn new(device: &Device) -> Result<Self> {
        // SAFETY: the platform property refers to nothing that can go away.
        unsafe { Self::with_properties(device, &device.platform_property()) }
    }

    /// # Safety
    /// Whatever the pairs in `properties` refer to outlives the context and all made in it.
    pub unsafe fn with_properties(device: &Device, properties: &[isize]) -> Result<Self> {
        let properties = [properties, &[0]].concat();
        let raw = call("clCreateContext", || {
            // A CGL share group brings its own GPUs, and Apple's `cl_gl_ext.h` forbids naming one.
            if properties[0] == CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE && device.is_gpu {
                return create_for_share_group(&properties);
            }
            create_context(&[device.id()], properties.as_ptr(), None, ptr::null_mut())
        })?;
        // SAFETY: the context was just created.
        let handle = unsafe { Handle::new(raw, release_context, "clReleaseContext") };
        Ok(Self(Arc::new(Shared {
            handle,
            device: device.clone(),
            cache: Cache::of_user("programs"),
            live: Mutex::default(),
            timer: Mutex::default(),
            compiles_apart: AtomicBool::new(false),
        })))
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Keeps later compiles from holding up other threads' calls. Where that takes a second context, each
    /// compile is a fifth of a second longer.
    pub fn keep_responsive(&self) {
        self.0.compiles_apart.store(self.device().compiler_locks_context, Ordering::Relaxed);
    }

    /// The program for `source`: one in use, else one from the disk cache, else newly compiled.
    pub fn program(&self, source: &str) -> Result<Arc<Program>> {
        self.program_within(source, REGISTERS)
    }

    /// Like [`Self::program`], with a limit of its own on each work-item's registers, where the
    /// driver takes one.
    pub fn program_within(&self, source: &str, registers: u32) -> Result<Arc<Program>> {
        let options = self.device().options(registers);
        let key = key_of(source, &options, self.device());
        let live = || self.0.live.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = live().get(&key).and_then(Weak::upgrade) {
            return Ok(program);
        }
        let program = Arc::new(self.load_or_compile(source, &options, &key)?);
        let mut live = live();
        live.retain(|_, program| program.strong_count() > 0);
        live.insert(key, Arc::downgrade(&program));
        Ok(program)
    }

    /// Like [`Self::program`], with the compiler's warnings. A binary has none, so they are cached too.
    pub fn program_with_log(&self, source: &str) -> Result<(Arc<Program>, String)> {
        let options = self.device().options(REGISTERS).replacen("-w ", "", 1);
        let [key, log_key] =
            [&*options, "log"].map(|options| key_of(source, options, self.device()));
        let cached = self.0.cache.as_ref().and_then(|cache| cache.load(&log_key));
        if let Some(log) = cached {
            let program = self.load_or_compile(source, &options, &key)?;
            return Ok((Arc::new(program), String::from_utf8_lossy(&log).into_owned()));
        }
        let (program, log) = self.compile_and_cache(source, &options, &key, Program::log)?;
        self.0.cache.iter().for_each(|cache| cache.store(&log_key, log.as_bytes()));
        Ok((Arc::new(program), log))
    }

    /// Whether [`Self::program_within`] is likely to need no compiler.
    pub fn has_cached(&self, source: &str, registers: u32) -> bool {
        let key = key_of(source, &self.device().options(registers), self.device());
        self.0.cache.as_ref().is_some_and(|cache| cache.has(&key))
    }

    /// A program that knows its parameters, which one from a binary need not, in standard arithmetic.
    pub fn described_program(&self, source: &str) -> Result<Arc<Program>> {
        Program::compile(self, source, "-cl-kernel-arg-info").map(Arc::new)
    }

    fn load_or_compile(&self, source: &str, options: &str, key: &Key) -> Result<Program> {
        let binary = self.0.cache.as_ref().and_then(|cache| cache.load(key));
        let loaded = binary.and_then(|binary| Program::from_binary(self, &binary, options).ok());
        let compile = || Ok(self.compile_and_cache(source, options, key, |_| Ok(()))?.0);
        loaded.map_or_else(compile, Ok)
    }

    /// `inspect` gets the program that has come from the compiler, as only that has a log.
    fn compile_and_cache<T>(
        &self,
        source: &str,
        options: &str,
        key: &Key,
        inspect: impl Fn(&Program) -> Result<T>,
    ) -> Result<(Program, T)> {
        let compile_in = |context: &Self| {
            let program = Program::compile(context, source, options)?;
            if let Some(cache) = &self.0.cache
                && let Ok(binary) = program.binary()
            {
                cache.store(key, &binary);
            }
            inspect(&program).map(|found| (program, found))
        };
        // A device may have no room for another context, so only a mistake in the source is final there.
        if self.0.compiles_apart.load(Ordering::Relaxed)
            && let Ok(context) = Self::new(self.device())
        {
            match compile_in(&context) {
                Ok((apart, found)) => {
                    let load = |binary: Vec<u8>| Program::from_binary(self, &binary, options);
                    if let Ok(own) = apart.binary().and_then(load) {
                        return Ok((own, found));
                    }
                }
                Err(error @ Error::Build { .. }) => return Err(error),
                Err(_) => {}
            }
        }
        compile_in(self)
    }

    /// Whether kernels can write images of four 8-bit channels.
    pub fn writes_rgba8(&self) -> Result<bool> {
        let formats = call("clGetSupportedImageFormats", || {
            get_supported_image_formats(self.raw(), CL_MEM_WRITE_ONLY, CL_MEM_OBJECT_IMAGE2D)
        })?;
        Ok(formats.iter().any(is_rgba8))
    }

    pub(super) fn timer(&self) -> MutexGuard<'_, Timer> {
        self.0.timer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn downgrade(&self) -> WeakContext {
        WeakContext(Arc::downgrade(&self.0))
    }

    pub(super) fn raw(&self) -> cl3::types::cl_context {
        self.0.handle.raw
    }
}

/// `create_context` would pass a pointer for an empty list of devices, where Apple wants null.
fn create_for_share_group(properties: &[isize]) -> Result<cl3::types::cl_context, i32> {
    let (library, mut status) = (cl3::load_library().as_ref().map_err(|_| CL_INVALID_PLATFORM)?, 0);
    let raw = library.clCreateContext(
        properties.as_ptr(),
        0,
        ptr::null(),
        None,
        ptr::null_mut(),
        &mut status,
    );
    raw.filter(|_| status == 0).ok_or(status)
}

/// Everything that a binary depends on.
pub(super) fn key_of(source: &str, options: &str, device: &Device) -> Key {
    Key::new([source, options, &device.identity()].map(str::as_bytes))
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub(crate) struct WeakContext(Weak<Shared>);

impl WeakContext {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}
