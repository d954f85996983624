//! Keeps a job under `nohup` alive when its terminal hangs up.

use std::{mem, ptr};

/// Our handler for interrupts takes SIGHUP even if it was ignored, and so does LLVM's inside a
/// driver. A blocked signal reaches neither, and later threads and child processes inherit the block.
pub(super) fn block_if_ignored() {
    // SAFETY: Zeros are valid for both C structs, each pointer is to a live local or is a null that
    // the call allows, and `sigaction` with no new action only reads.
    unsafe {
        let (mut action, mut signals): (libc::sigaction, libc::sigset_t) = mem::zeroed();
        if libc::sigaction(libc::SIGHUP, ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
        {
            libc::sigemptyset(&raw mut signals);
            libc::sigaddset(&raw mut signals, libc::SIGHUP);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals, ptr::null_mut());
        }
    }
}
