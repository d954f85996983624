//! Safe, owning wrappers over the part of OpenCL that isolume uses.
//!
//! Each handle is released when its owner drops, and each status becomes an [`Error`].

#![allow(unsafe_code)]

mod cache;
mod context;
mod device;
mod error;
mod memory;
mod program;
mod queue;
#[cfg(test)]
mod tests;

pub(crate) use context::{Context, REGISTERS};
pub(crate) use device::Device;
use error::Status;
pub(crate) use error::{Error, Result};
pub(crate) use memory::{Buffer, Image};
pub(crate) use program::{Argument, Kernel};
pub(crate) use queue::{Event, Queue};

use std::ffi::c_void;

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
        if let Err(error) = unsafe { (self.release)(self.raw) }.of(self.release_name) {
            eprintln!("warning: {error}");
        }
    }
}
