//! Paints a user interface over what is in the window.

use std::sync::Arc;

use egui::{ClippedPrimitive, TexturesDelta};
use egui_glow::{Painter, glow};

use super::Gl;
use crate::interop::{Result, SharingError};
use crate::math::Size;

pub(crate) struct Overlay {
    painter: Painter,
    gl: Gl,
}

impl Overlay {
    pub fn new(gl: &Gl) -> Result<Self> {
        let painter = gl.run("the panel's set-up", || {
            // SAFETY: the context is current, these are its functions, and `gl` keeps it.
            let calls =
                unsafe { glow::Context::from_loader_function_cstr(|name| gl.proc_address(name)) };
            Painter::new(Arc::new(calls), "", None, false)
        })?;
        let painter = painter.map_err(|error| SharingError::NoContext(error.to_string()))?;
        Ok(Self { painter, gl: gl.clone() })
    }

    pub fn largest_texture(&self) -> usize {
        self.painter.max_texture_side()
    }

    pub fn paint(
        &mut self,
        window: Size,
        scale: f32,
        shapes: &[ClippedPrimitive],
        textures: &mut TexturesDelta,
    ) -> Result<()> {
        self.gl.run("the panel's drawing", || {
            self.painter.paint_and_update_textures(window.into(), scale, shapes, textures);
        })
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        self.gl.delete("the panel's clean-up", || self.painter.destroy());
    }
}
