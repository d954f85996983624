//! Keeps our calls and the program's own out of each other's way.
//!
//! A row length or a pixel buffer that the program left set would make a transfer overrun its
//! memory, and a scissor box would crop a blit.

use super::Gl;

/// The pixel-store settings, each with its default.
const PIXEL_STORE: [(u32, i32); 8] = [
    (gl::PACK_ALIGNMENT, 4),
    (gl::PACK_ROW_LENGTH, 0),
    (gl::PACK_SKIP_ROWS, 0),
    (gl::PACK_SKIP_PIXELS, 0),
    (gl::UNPACK_ALIGNMENT, 4),
    (gl::UNPACK_ROW_LENGTH, 0),
    (gl::UNPACK_SKIP_ROWS, 0),
    (gl::UNPACK_SKIP_PIXELS, 0),
];
const SWITCHES: [u32; 3] = [gl::SCISSOR_TEST, gl::RASTERIZER_DISCARD, gl::FRAMEBUFFER_SRGB];

type Bind = unsafe fn(u32, u32);

/// The call that binds, its target, and the state variable that holds the name.
const BINDINGS: [(Bind, u32, u32); 7] = [
    (gl::BindBuffer, gl::PIXEL_PACK_BUFFER, gl::PIXEL_PACK_BUFFER_BINDING),
    (gl::BindBuffer, gl::PIXEL_UNPACK_BUFFER, gl::PIXEL_UNPACK_BUFFER_BINDING),
    (gl::BindBuffer, gl::COPY_READ_BUFFER, gl::COPY_READ_BUFFER_BINDING),
    (gl::BindBuffer, gl::COPY_WRITE_BUFFER, gl::COPY_WRITE_BUFFER_BINDING),
    (gl::BindTexture, gl::TEXTURE_2D, gl::TEXTURE_BINDING_2D),
    (gl::BindFramebuffer, gl::READ_FRAMEBUFFER, gl::READ_FRAMEBUFFER_BINDING),
    (gl::BindFramebuffer, gl::DRAW_FRAMEBUFFER, gl::DRAW_FRAMEBUFFER_BINDING),
];

/// The program's state, which is put back on drop.
pub(super) struct Saved<'a> {
    _current: &'a Gl,
    pixel_store: [i32; PIXEL_STORE.len()],
    switches: [bool; SWITCHES.len()],
    names: [u32; BINDINGS.len()],
}

impl<'a> Saved<'a> {
    pub fn and_reset(gl: &'a Gl) -> Self {
        let saved = Self {
            _current: gl,
            pixel_store: PIXEL_STORE.map(|(name, _)| gl.integer(name)),
            switches: SWITCHES.map(|name| gl.integer(name) != 0),
            names: BINDINGS.map(|(_, _, variable)| gl.integer(variable) as u32),
        };
        // SAFETY: the context is current, and no pointer is passed.
        unsafe {
            PIXEL_STORE.into_iter().for_each(|(name, default)| gl::PixelStorei(name, default));
            SWITCHES.into_iter().for_each(|name| gl::Disable(name));
            gl::BindBuffer(gl::PIXEL_PACK_BUFFER, 0);
            gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, 0);
        }
        saved
    }
}

impl Drop for Saved<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is current, and no pointer is passed.
        unsafe {
            for ((name, _), value) in PIXEL_STORE.into_iter().zip(self.pixel_store) {
                gl::PixelStorei(name, value);
            }
            for (name, _) in SWITCHES.into_iter().zip(self.switches).filter(|&(_, is_on)| is_on) {
                gl::Enable(name);
            }
            for ((bind, target, _), name) in BINDINGS.into_iter().zip(self.names) {
                bind(target, name);
            }
        }
    }
}
