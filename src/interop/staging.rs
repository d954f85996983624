//! The `copy` route's way through the host.
//!
//! The device writes pinned memory, threads copy that to a pixel buffer, and GL takes it from there
//! in its own time. With two of each, one frame makes the host's part while the next is computed.

use std::mem::MaybeUninit;
use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::opengl::GlBuffer;
use super::storage::Storage;
use super::{Gl, Result};
use crate::gpu::cl::{Memory, Pinned, Queue};

/// One core copies several times slower than the bus. More than this many gain little.
const COPIERS: usize = 4;
/// The bytes that a thread copies at a time. Less is copied in the time that a thread takes to
/// start.
const PIECE_BYTES: usize = 1 << 20;

pub(super) struct Staging {
    newest: Slot,
    /// Made when frames first overlap.
    spare: Option<Slot>,
    /// Whether `newest` holds something that GL has not been given.
    is_behind: bool,
    gl: Gl,
    queue: Arc<Queue>,
}

impl Staging {
    pub fn new(gl: &Gl, queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let newest = Slot::new(gl, queue, bytes)?;
        Ok(Self { newest, spare: None, is_behind: false, gl: gl.clone(), queue: queue.clone() })
    }

    pub fn copy_to_cl(&mut self, from: &Storage, to: &Memory) -> Result<()> {
        let bytes = self.newest.pinned.bytes()?;
        from.read(bytes)?;
        Ok(to.write(&self.queue, bytes)?)
    }

    pub fn copy_to_gl(&mut self, from: &Memory, to: &Storage) -> Result<()> {
        self.newest.pinned.fetch(from)?;
        self.is_behind = true;
        self.catch_up(to)
    }

    /// Starts to fetch these contents, and meanwhile gives GL the previous ones.
    pub fn copy_to_gl_behind(&mut self, from: &Memory, to: &Storage) -> Result<()> {
        if !self.is_behind {
            self.newest.pinned.fetch(from)?;
            self.is_behind = true;
            return Ok(());
        }
        let mut next = match self.spare.take() {
            Some(spare) => spare,
            None => Slot::new(&self.gl, &self.queue, from.extent().bytes())?,
        };
        next.pinned.fetch(from)?;
        self.spare.insert(std::mem::replace(&mut self.newest, next)).deliver(to)
    }

    pub fn catch_up(&mut self, to: &Storage) -> Result<()> {
        if self.is_behind {
            self.newest.deliver(to)?;
            self.is_behind = false;
        }
        Ok(())
    }
}

struct Slot {
    pinned: Pinned,
    upload: GlBuffer,
}

impl Slot {
    fn new(gl: &Gl, queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        Ok(Self { pinned: Pinned::new(queue, bytes)?, upload: GlBuffer::for_uploads(gl, bytes)? })
    }

    fn deliver(&mut self, to: &Storage) -> Result<()> {
        let bytes = self.pinned.bytes()?;
        self.upload.fill(|mapped| copy_in_parallel(bytes, mapped))?;
        to.copy_from(&self.upload)
    }
}

fn copy_in_parallel(from: &[u8], to: &mut [MaybeUninit<u8>]) {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    let copiers = (from.len() / PIECE_BYTES).min(COPIERS).min(*CORES);
    let pieces = Mutex::new(from.chunks(PIECE_BYTES).zip(to.chunks_mut(PIECE_BYTES)));
    let next = || pieces.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some((from, to)) = next() {
            to.write_copy_of_slice(from);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..copiers {
            // If a thread cannot be had, the others take its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}
