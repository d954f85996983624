//! The `external` route on systems that have no file descriptors for device memory.

use std::any::Any;
use std::convert::Infallible;

use super::opengl::Framebuffer;
use super::{Gl, Result, SharingError};
use crate::gpu::cl::{AcquireKind, Context, Device, Memory};
use crate::math::Size;

pub(super) struct Exporter {
    pub acquire_kind: AcquireKind,
    impossible: Infallible,
}

impl Exporter {
    pub fn open(_: &Gl, _: &Device) -> Result<Self> {
        Err(SharingError::Lack("it needs Linux"))
    }

    pub fn texture(&self, _: &Context, _: Size) -> Result<(Memory, Framebuffer, Box<dyn Any>)> {
        match self.impossible {}
    }
}
