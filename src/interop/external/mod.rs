//! The `external` route: Vulkan allocates an image, and both APIs import its memory.
//!
//! Vulkan runs no commands. It is there because OpenCL and OpenGL can import memory, but neither can
//! export it.

mod import;
mod vulkan;

use std::any::Any;
use std::rc::Rc;

use super::opengl::Framebuffer;
use super::{Gl, Result, SharingError};
use crate::gpu::cl::{AcquireKind, Context, Device, Memory};
use crate::math::Size;
use import::Importer;
use vulkan::{Allocation, Vulkan};

pub(super) struct Exporter {
    pub acquire_kind: AcquireKind,
    importer: Importer,
    vulkan: Rc<Vulkan>,
}

impl Exporter {
    /// Vulkan takes a while to start, so the other two are asked first.
    pub fn open(gl: &Gl, device: &Device) -> Result<Self> {
        let (uuid, acquire_kind) = (device.uuid.zip(AcquireKind::external(device))).ok_or(
            SharingError::Lack("OpenCL lacks cl_khr_external_memory or cl_khr_device_uuid"),
        )?;
        let uuids @ [drawing, _] =
            gl.uuids().ok_or(SharingError::Lack("OpenGL lacks GL_EXT_memory_object"))?;
        if drawing != uuid {
            return Err(SharingError::OtherDevice);
        }
        let importer = Importer::load(gl)?;
        Ok(Self { acquire_kind, importer, vulkan: Rc::new(Vulkan::open(uuids)?) })
    }

    /// An image and a texture in one allocation, and what must outlive them both.
    pub fn texture(
        &self,
        context: &Context,
        size: Size,
    ) -> Result<(Memory, Framebuffer, Box<dyn Any>)> {
        let allocation = Allocation::new(&self.vulkan, size)?;
        let imported = self.importer.import(&allocation)?;
        let framebuffer = imported.texture(size)?;
        // SAFETY: that is what an `Allocation` holds, on the device with OpenCL's UUID.
        let memory = unsafe { Memory::import_image(context, allocation.export()?, size) }?;
        Ok((memory, framebuffer, Box::new((imported, allocation))))
    }
}
