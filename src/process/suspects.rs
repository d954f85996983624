//! Names the formulas in OpenCL C when a device stalls or dies. Nothing bounds their loops or their
//! indices, so they are the likely cause.

use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

/// A library leaves its host's signals and messages alone.
static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// Null, or a string that is never freed, since a signal handler may be reading it.
static NOTE: AtomicPtr<String> = AtomicPtr::new(ptr::null_mut());
const MAX_NAMED: usize = 4;

pub(super) fn enable() {
    IS_WANTED.store(true, Ordering::Relaxed);
}

/// `places` are those of the formulas that are about to run.
pub(crate) fn name(places: impl Iterator<Item = String>) {
    let text = match places.take(MAX_NAMED).collect::<Vec<_>>().join(" or ") {
        places if places.is_empty() => places,
        places => format!(
            "\nnote: the cause may be the formula at {places}; look for an index that is out of range, \
             or a loop that never ends"
        ),
    };
    if IS_WANTED.load(Ordering::Relaxed) && text != note() {
        NOTE.store(Box::into_raw(Box::new(text)), Ordering::Release);
        #[cfg(unix)]
        catch_crashes();
    }
}

/// A further line for a message about the device, or nothing.
pub(crate) fn note() -> &'static str {
    // SAFETY: the pointer is null or from `Box::into_raw`, and that string is never changed or freed.
    unsafe { NOTE.load(Ordering::Acquire).as_ref() }.map_or("", String::as_str)
}

/// A CPU's driver runs kernels in this process, so their faults are its own.
#[cfg(unix)]
fn catch_crashes() {
    extern "C" fn report(_: libc::c_int) {
        for part in ["error: the program has crashed", note(), "\n"] {
            // SAFETY: `part` holds that many bytes, and a signal handler may call `write`.
            unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
        }
        // SAFETY: a signal handler may call `_exit`.
        unsafe { libc::_exit(1) }
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL] {
        // SAFETY: zeros are a valid `sigaction`, and `report` has the signature of a plain handler.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = report as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &raw const action, ptr::null_mut());
        }
    }
}
