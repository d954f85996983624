//! Safe, owning wrappers over the part of OpenCL that isolume uses.
//!
//! Each handle is released when its owner drops, and each status becomes an [`Error`].

#![allow(unsafe_code)]

mod buffer;
mod context;
mod device;
#[cfg(test)]
mod device_tests;
mod error;
mod image;
mod memory;
mod pinned;
mod program;
mod queue;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "`external` needs Linux"))]
mod sharing;
mod signature;
mod timer;
mod voxels;

pub(crate) use buffer::Buffer;
#[cfg(target_os = "macos")]
pub(crate) use context::CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE;
pub(crate) use context::{Context, REGISTERS, WeakContext};
pub(crate) use device::{Device, Uuid};
pub(crate) use error::{Error, Result};
pub(crate) use image::Image;
pub(crate) use memory::{Extent, Memory};
pub(crate) use pinned::Pinned;
pub(crate) use program::{Argument, Kernel, Program};
pub(crate) use queue::{Event, Queue};
pub(crate) use sharing::AcquireKind;
pub(crate) use signature::{Parameter, Takes};
pub(crate) use timer::Timing;
pub(crate) use voxels::Voxels;

use std::ffi::c_void;

use crate::console::log;
use crate::watchdog::{Timeout, watch};

/// Makes a driver call under the watchdog's eye, and names it if it fails.
fn call<T>(name: &'static str, make: impl FnOnce() -> Result<T, i32>) -> Result<T> {
    call_with(Timeout::Brief, name, make)
}

fn call_with<T>(
    timeout: Timeout,
    name: &'static str,
    make: impl FnOnce() -> Result<T, i32>,
) -> Result<T> {
    watch(name, timeout, make).map_err(|code| Error::Call { call: name, code })
}

type Release = unsafe fn(*mut c_void) -> Result<(), i32>;

/// One reference to an OpenCL object.
#[derive(Debug)]
struct Handle {
    raw: *mut c_void,
    release: Release,
    release_name: &'static str,
}

// SAFETY: every OpenCL call but `clSetKernelArg` is thread-safe, and `Kernel` makes that one only
// through `&mut self`.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    /// `raw` is a reference that nothing else releases, and `release` is the call for its type.
    unsafe fn new(raw: *mut c_void, release: Release, release_name: &'static str) -> Self {
        Self { raw, release, release_name }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the one release of the reference that `new` took over.
        if let Err(error) = call(self.release_name, || unsafe { (self.release)(self.raw) }) {
            log!("warning: {error}");
        }
    }
}
