//! Makes a lack of memory an error, where Rust would abort.
//!
//! Buffers whose size an input decides come from [`with_capacity`], so the caller gets the error
//! and a viewer stays open. [`Allocator`] ends the command with a message if any other fails.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::{self, ErrorKind, Write};

thread_local! {
    /// Whether this thread's caller handles a failed allocation.
    static IS_FALLIBLE: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn with_capacity<T>(count: usize) -> io::Result<Vec<T>> {
    let mut items = Vec::new();
    fallible(|| items.try_reserve_exact(count)).map_err(|_| {
        let megabytes = count.saturating_mul(size_of::<T>()).div_ceil(1_000_000);
        io::Error::new(
            ErrorKind::OutOfMemory,
            format!("out of memory: {megabytes} MB more is needed"),
        )
    })?;
    Ok(items)
}

/// Runs `work`, which reports a failed allocation itself, as `Read::read_to_end` does.
pub(crate) fn fallible<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_FALLIBLE.replace(true);
    let result = work();
    IS_FALLIBLE.set(before);
    result
}

/// The system's allocator, but one that ends the process with an error when memory runs out.
pub struct Allocator;

// SAFETY: Every call goes to `System` with its arguments unchanged, and nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are those that `System` asks for.
        prepared(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are those that `System` asks for.
        prepared(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: The block is `System`'s, and the caller's promises are those that it asks for.
        prepared(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: The block is `System`'s, and the caller's promises are those that it asks for.
        unsafe { System.dealloc(block, layout) }
    }
}

/// A large scene that moves frees and takes the same arrays for each frame. By default glibc gives them back in
/// between, and the system then clears them again.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn keep_freed_blocks() {
    // Larger blocks are mapped, and go back at once. This is the most that glibc allows.
    const LARGEST_KEPT: i32 = 32 << 20;
    const MOST_KEPT: i32 = 256 << 20;
    // SAFETY: It has no preconditions, and a setting that is refused stays as it was.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_KEPT);
        libc::mallopt(libc::M_TRIM_THRESHOLD, MOST_KEPT);
    }
}

/// Faulting in a large scene's arrays a small page at a time takes a third of its build.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(block: *mut u8, bytes: usize) {
    if bytes >= 4 << 20 && !block.is_null() {
        // SAFETY: It has no preconditions.
        let before = block.addr() % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        // SAFETY: Those pages are mapped, and this advice changes neither them nor what they hold. Where it is
        // refused, pages stay small.
        unsafe {
            libc::madvise(block.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE)
        };
    }
}

/// Ends the process if an allocation has failed and nothing handles that.
fn prepared(block: *mut u8, bytes: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(block, bytes);
    if block.is_null() && !IS_FALLIBLE.get() {
        // Straight to stderr, since `log!` allocates.
        let _ = writeln!(
            io::stderr(),
            "error: out of memory: {} MB more is needed; free some, or try a smaller size or scene",
            bytes.div_ceil(1_000_000)
        );
        // SAFETY: It has no preconditions. Unlike `exit`, it runs no driver's handlers, which could
        // wait for a lock that this thread holds.
        unsafe { libc::_exit(1) }
    }
    block
}
