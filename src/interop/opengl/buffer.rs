//! Buffer objects.

use std::mem::MaybeUninit;
use std::ptr;

use super::Gl;
use crate::interop::{Result, SharingError};

/// A target that drawing does not use.
const TARGET: u32 = gl::COPY_WRITE_BUFFER;

pub(in crate::interop) struct GlBuffer {
    gl: Gl,
    name: u32,
    bytes: usize,
}

impl GlBuffer {
    /// Its storage is immutable where GL allows, since specifying it again would detach OpenCL.
    pub fn for_sharing(gl: &Gl, bytes: usize) -> Result<Self> {
        if !gl.has([4, 4], Some(c"GL_ARB_buffer_storage")) {
            return Self::mutable(gl, bytes, gl::DYNAMIC_DRAW);
        }
        // SAFETY: the context is current, and no data is passed.
        Self::new(gl, bytes, "glBufferStorage", || unsafe {
            gl::BufferStorage(TARGET, bytes as isize, ptr::null(), gl::DYNAMIC_STORAGE_BIT);
        })
    }

    /// A buffer to [`Self::fill`] and copy from.
    pub fn for_uploads(gl: &Gl, bytes: usize) -> Result<Self> {
        Self::mutable(gl, bytes, gl::STREAM_DRAW)
    }

    fn mutable(gl: &Gl, bytes: usize, usage: u32) -> Result<Self> {
        // SAFETY: the context is current, and no data is passed.
        Self::new(gl, bytes, "glBufferData", || unsafe {
            gl::BufferData(TARGET, bytes as isize, ptr::null(), usage);
        })
    }

    fn new(gl: &Gl, bytes: usize, name: &'static str, specify: impl FnOnce()) -> Result<Self> {
        let mut own = Self { gl: gl.clone(), name: 0, bytes };
        // SAFETY: the context is current, and the call writes one name.
        gl.run("glGenBuffers", || unsafe { gl::GenBuffers(1, &mut own.name) })?;
        own.bound(name, specify)?;
        Ok(own)
    }

    fn bound<T>(&self, name: &'static str, calls: impl FnOnce() -> T) -> Result<T> {
        self.gl.run(name, || {
            // SAFETY: the context is current.
            unsafe { gl::BindBuffer(TARGET, self.name) };
            calls()
        })
    }

    pub fn name(&self) -> u32 {
        self.name
    }

    /// Replaces the start of the buffer.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        // SAFETY: GL reads no more than `bytes` holds.
        self.bound("glBufferSubData", || unsafe {
            gl::BufferSubData(TARGET, 0, bytes.len() as isize, bytes.as_ptr().cast());
        })
    }

    /// Reads the start of the buffer.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: GL writes no more than `bytes` holds.
        self.bound("glGetBufferSubData", || unsafe {
            gl::GetBufferSubData(TARGET, 0, bytes.len() as isize, bytes.as_mut_ptr().cast());
        })
    }

    /// Lends the buffer's memory to `write`.
    pub fn fill(&self, write: impl FnOnce(&mut [MaybeUninit<u8>])) -> Result<()> {
        // SAFETY: a mapping holds that many bytes, and is ours until it is ended here.
        let is_whole = self.bound("glMapBufferRange", || unsafe {
            // Invalidating would spare a wait, but NVIDIA then allocates anew, which takes longer.
            let start = gl::MapBufferRange(TARGET, 0, self.bytes as isize, gl::MAP_WRITE_BIT);
            !start.is_null() && {
                write(std::slice::from_raw_parts_mut(start.cast(), self.bytes));
                gl::UnmapBuffer(TARGET) == gl::TRUE
            }
        })?;
        is_whole
            .then_some(())
            .ok_or(SharingError::Unsuitable("OpenGL lost a mapped buffer's contents"))
    }

    /// GL does this in its own time.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        // SAFETY: GL checks the range against both buffers.
        self.bound("glCopyBufferSubData", || unsafe {
            gl::BindBuffer(gl::COPY_READ_BUFFER, source.name);
            gl::CopyBufferSubData(gl::COPY_READ_BUFFER, TARGET, 0, 0, self.bytes as isize);
        })
    }
}

impl Drop for GlBuffer {
    fn drop(&mut self) {
        // SAFETY: `self.gl` keeps the context current, and GL ignores a name that is still 0.
        self.gl.delete("glDeleteBuffers", || unsafe { gl::DeleteBuffers(1, &self.name) });
    }
}
