//! The double's own use of OpenGL, which the program does not see.

use libloading::os::unix::Library;
use opencl_sys::{CL_EGL_DISPLAY_KHR, CL_GLX_DISPLAY_KHR};

use crate::ledger::{GlObject, Shared, rule};
use crate::vendor::{ask, integer};

/// This thread's context.
pub struct Current {
    pub context: usize,
    pub display_key: usize,
    pub display: usize,
}

impl Current {
    pub fn get() -> Option<Self> {
        let handle = |getter: String| {
            // SAFETY: each getter takes nothing and returns a pointer.
            unsafe { Library::this().get::<extern "C" fn() -> usize>(getter.as_bytes()) }
                .map_or(0, |getter| getter())
        };
        let bindings = [("glX", CL_GLX_DISPLAY_KHR), ("egl", CL_EGL_DISPLAY_KHR)];
        bindings.into_iter().find_map(|(prefix, key)| {
            let [context, display] =
                ["Context", "Display"].map(|part| handle(format!("{prefix}GetCurrent{part}")));
            (context != 0).then_some(Self { context, display_key: key as usize, display })
        })
    }
}

/// Pixels, or bytes and 1. It is a breach if the object cannot be shared.
pub fn size_of_sharable(object: GlObject) -> [usize; 2] {
    // SAFETY: each query writes one integer.
    let size = unsafe {
        match object {
            GlObject::Texture(name) => {
                rule(gl::IsTexture(name) == gl::TRUE, "a name is not a texture's");
                let about = |what| ask(|to| gl::GetTextureParameteriv(name, what, to));
                let level = |what| ask(|to| gl::GetTextureLevelParameteriv(name, 0, what, to));
                let is_complete = about(gl::TEXTURE_IMMUTABLE_FORMAT) != 0
                    || matches!(about(gl::TEXTURE_MIN_FILTER), gl::NEAREST | gl::LINEAR);
                rule(is_complete, "a texture is incomplete");
                rule(level(gl::TEXTURE_INTERNAL_FORMAT) == gl::RGBA8, "a texture is not RGBA8");
                [gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT].map(level)
            }
            GlObject::Buffer(name) => {
                rule(gl::IsBuffer(name) == gl::TRUE, "a name is not a buffer's");
                [ask(|to| gl::GetNamedBufferParameteriv(name, gl::BUFFER_SIZE, to)), 1]
            }
        }
    };
    rule(!size.contains(&0), "an object has no storage");
    size.map(|side| side as usize)
}

pub fn room_for(shared: &Shared) -> Vec<u8> {
    let unit = if let GlObject::Texture(_) = shared.gl { 4 } else { 1 };
    vec![0; unit * shared.size[0] * shared.size[1]]
}

pub fn read(shared: &Shared) -> Vec<u8> {
    let mut bytes = room_for(shared);
    let (length, to) = (bytes.len(), bytes.as_mut_ptr().cast());
    // SAFETY: `bytes` has room for packed rows.
    with_packed_rows(|| unsafe {
        match shared.gl {
            GlObject::Texture(name) => {
                gl::GetTextureImage(name, 0, order(shared), gl::UNSIGNED_BYTE, length as i32, to);
            }
            GlObject::Buffer(name) => gl::GetNamedBufferSubData(name, 0, length as isize, to),
        }
    });
    bytes
}

pub fn write(shared: &Shared, bytes: &[u8]) {
    let ([width, height], from) = (shared.size.map(|side| side as i32), bytes.as_ptr().cast());
    // SAFETY: `bytes` holds the object, in packed rows.
    with_packed_rows(|| unsafe {
        match shared.gl {
            GlObject::Texture(name) => {
                let (order, kind) = (order(shared), gl::UNSIGNED_BYTE);
                gl::TextureSubImage2D(name, 0, 0, 0, width, height, order, kind, from);
            }
            GlObject::Buffer(name) => gl::NamedBufferSubData(name, 0, bytes.len() as isize, from),
        }
    });
}

fn order(shared: &Shared) -> u32 {
    if shared.is_bgra { gl::BGRA } else { gl::RGBA }
}

fn with_packed_rows(transfer: impl FnOnce()) {
    let lengths = [gl::PACK_ROW_LENGTH, gl::UNPACK_ROW_LENGTH].map(|name| (name, integer(name)));
    let buffers = [
        (gl::PIXEL_PACK_BUFFER, integer(gl::PIXEL_PACK_BUFFER_BINDING)),
        (gl::PIXEL_UNPACK_BUFFER, integer(gl::PIXEL_UNPACK_BUFFER_BINDING)),
    ];
    // SAFETY: no pointer is passed.
    let set = |scale: u32| unsafe {
        lengths.iter().for_each(|&(name, length)| gl::PixelStorei(name, (scale * length) as i32));
        buffers.iter().for_each(|&(target, name)| gl::BindBuffer(target, scale * name));
    };
    set(0);
    transfer();
    set(1);
}
