//! OpenGL's side: `GL_EXT_memory_object_fd`.

use std::ffi::{CStr, c_void};
use std::os::fd::{AsRawFd, IntoRawFd};

use super::vulkan::Allocation;
use crate::interop::opengl::Framebuffer;
use crate::interop::{Gl, Result, SharingError};
use crate::math::Size;

const DEDICATED_MEMORY_OBJECT_EXT: u32 = 0x9581;
const HANDLE_TYPE_OPAQUE_FD_EXT: u32 = 0x9586;
const MISSING: SharingError = SharingError::Lack("OpenGL lacks GL_EXT_memory_object_fd");

/// The extension's functions, which the `gl` crate does not have.
#[derive(Clone)]
pub(super) struct Importer {
    gl: Gl,
    create: unsafe extern "system" fn(i32, *mut u32),
    delete: unsafe extern "system" fn(i32, *const u32),
    set: unsafe extern "system" fn(u32, u32, *const i32),
    import: unsafe extern "system" fn(u32, u64, u32, i32),
    specify: unsafe extern "system" fn(u32, i32, u32, i32, i32, u32, u64),
}

impl Importer {
    pub fn load(gl: &Gl) -> Result<Self> {
        if !gl.has_extension(c"GL_EXT_memory_object_fd") {
            return Err(MISSING);
        }
        // SAFETY: each field has the type of the function that it is given.
        unsafe {
            Ok(Self {
                gl: gl.clone(),
                create: function(gl, c"glCreateMemoryObjectsEXT")?,
                delete: function(gl, c"glDeleteMemoryObjectsEXT")?,
                set: function(gl, c"glMemoryObjectParameterivEXT")?,
                import: function(gl, c"glImportMemoryFdEXT")?,
                specify: function(gl, c"glTexStorageMem2DEXT")?,
            })
        }
    }

    pub fn import(&self, allocation: &Allocation) -> Result<Imported> {
        let (file, mut imported) = (allocation.export()?, Imported { by: self.clone(), name: 0 });
        let is_dedicated = i32::from(allocation.is_dedicated());
        // SAFETY: the context is current. One name is written, and one integer read.
        self.gl.run("glCreateMemoryObjectsEXT", || unsafe {
            (self.create)(1, &mut imported.name);
            (self.set)(imported.name, DEDICATED_MEMORY_OBJECT_EXT, &is_dedicated);
        })?;
        // SAFETY: the context is current, and the size is the allocation's.
        self.gl.run("glImportMemoryFdEXT", || unsafe {
            (self.import)(
                imported.name,
                allocation.bytes,
                HANDLE_TYPE_OPAQUE_FD_EXT,
                file.as_raw_fd(),
            );
        })?;
        // A successful import takes the descriptor over.
        let _ = file.into_raw_fd();
        Ok(imported)
    }
}

/// # Safety
/// `F` is the type of a pointer to that function.
unsafe fn function<F>(gl: &Gl, name: &CStr) -> Result<F> {
    let address = gl.proc_address(name);
    // SAFETY: as the caller promises.
    let cast = || unsafe { std::mem::transmute_copy::<*const c_void, F>(&address) };
    (!address.is_null()).then(cast).ok_or(MISSING)
}

/// A memory object.
pub(super) struct Imported {
    by: Importer,
    name: u32,
}

impl Imported {
    /// GL's default tiling is the optimal one, as the image's is.
    pub fn texture(&self, size: Size) -> Result<Framebuffer> {
        Framebuffer::with_storage(&self.by.gl, size, "glTexStorageMem2DEXT", |width, height| {
            // SAFETY: the context is current, and GL checks that the texture fits the memory.
            unsafe { (self.by.specify)(gl::TEXTURE_2D, 1, gl::RGBA8, width, height, self.name, 0) }
        })
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: the importer keeps the context current, and GL ignores a name that is still 0.
        self.by
            .gl
            .delete("glDeleteMemoryObjectsEXT", || unsafe { (self.by.delete)(1, &self.name) });
    }
}
