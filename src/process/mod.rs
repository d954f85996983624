//! Keeps the process going in poor surroundings: a terminal that hangs up, too little memory, a
//! cache that cannot be written, or a formula that crashes.
//!
//! This is the boundary to the operating system, as `cl` and `interop` are to the drivers.
#![allow(unsafe_code)]

#[cfg(unix)]
mod hangup;
pub(crate) mod memory;
pub(crate) mod pocl_cache;
pub(crate) mod suspects;

use tempfile::TempDir;

use crate::error::{ErrorKind, Result};

const POCL_SPECIALIZATION: &str = "POCL_WORK_GROUP_SPECIALIZATION";

/// Holds what [`prepare`] has set up, until the command ends.
pub(crate) struct Prepared {
    _pocl_cache: Option<TempDir>,
}

/// Call it at the start of a command, while the process has one thread.
pub(crate) fn prepare(uses_device: bool) -> Result<Prepared> {
    #[cfg(unix)]
    hangup::block_if_ignored();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    memory::keep_freed_blocks();
    suspects::enable();
    // The binary for the program cache has code for work-groups of any size. PoCL would compile each
    // kernel again for the size of its first launch, and run it no faster.
    if std::env::var_os(POCL_SPECIALIZATION).is_none() {
        // SAFETY: the process has one thread, so no other reads the environment.
        unsafe { std::env::set_var(POCL_SPECIALIZATION, "0") };
    }
    let pocl_cache = uses_device.then(pocl_cache::replace_if_unusable).flatten();
    // Rayon would start its threads on first use, and panic if it could not.
    rayon::ThreadPoolBuilder::new().build_global().map_err(|error| {
        ErrorKind::OutOfMemory
            .error(format!("cannot start threads: {error}; memory or processes are short"))
    })?;
    Ok(Prepared { _pocl_cache: pocl_cache })
}
