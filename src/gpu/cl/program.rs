//! Programs and kernels.
//!
//! Kernels are trusted as the crate's own code is: nothing here can check that one stays within
//! the buffers it is given. The tests run every kernel under Oclgrind for that.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use bytemuck::Pod;
use cl3::command_queue::enqueue_nd_range_kernel;
use cl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use cl3::kernel::{
    CL_KERNEL_WORK_GROUP_SIZE, create_kernel, get_kernel_work_group_info, release_kernel,
    set_kernel_arg,
};
use cl3::program::{
    self, build_program, get_program_build_info, get_program_info, release_program,
};
use cl3::types::cl_kernel;

use super::{Context, Device, Error, Event, Handle, Queue, Result, call, call_with};
use crate::watchdog::Timeout;

#[derive(Debug)]
pub(crate) struct Program {
    handle: Handle,
    device: Device,
}

impl Program {
    pub(super) fn compile(context: &Context, source: &str, options: &str) -> Result<Self> {
        let raw = call("clCreateProgramWithSource", || {
            program::create_program_with_source(context.raw(), &[source])
        })?;
        // SAFETY: the program was just created.
        let handle = unsafe { Handle::new(raw, release_program, "clReleaseProgram") };
        Self::build(handle, context, options)
    }

    pub(super) fn from_binary(context: &Context, binary: &[u8], options: &str) -> Result<Self> {
        let devices = [context.device().id()];
        // SAFETY: the device is the context's, with one binary for it; the program is newly created.
        let handle = unsafe {
            let raw = call_with(Timeout::Long, "clCreateProgramWithBinary", || {
                program::create_program_with_binary(context.raw(), &devices, &[binary])
            })?;
            Handle::new(raw, release_program, "clReleaseProgram")
        };
        Self::build(handle, context, options)
    }

    fn build(handle: Handle, context: &Context, options: &str) -> Result<Self> {
        let device = context.device().id();
        let options = CString::new(options).expect("the options hold no NUL");
        let built = call_with(Timeout::Long, "clBuildProgram", || {
            build_program(handle.raw, &[device], &options, None, ptr::null_mut())
        });
        let program = Self { handle, device: context.device().clone() };
        match built {
            Err(Error::Call { code: CL_BUILD_PROGRAM_FAILURE, .. }) => {
                Err(Error::Build { log: program.log()? })
            }
            other => other.map(|()| program),
        }
    }

    pub(super) fn log(&self) -> Result<String> {
        call("clGetProgramBuildInfo", || {
            get_program_build_info(self.handle.raw, self.device.id(), program::CL_PROGRAM_BUILD_LOG)
        })
        .map(String::from)
    }

    pub(super) fn binary(&self) -> Result<Vec<u8>> {
        let binaries = call_with(Timeout::Long, "clGetProgramInfo", || {
            get_program_info(self.handle.raw, program::CL_PROGRAM_BINARIES)
        })?;
        // The context may have other devices, which nothing was built for.
        let binary = binaries.to_vec_vec_uchar().into_iter().find(|binary| !binary.is_empty());
        binary.ok_or(Error::Unsupported("the driver gives no program binaries"))
    }

    pub fn kernel(self: &Arc<Self>, name: &CStr) -> Result<Kernel> {
        let raw =
            call_with(Timeout::Long, "clCreateKernel", || create_kernel(self.handle.raw, name))?;
        // SAFETY: the kernel was just created.
        let handle = unsafe { Handle::new(raw, release_kernel, "clReleaseKernel") };
        let max_group = call("clGetKernelWorkGroupInfo", || {
            get_kernel_work_group_info(raw, self.device.id(), CL_KERNEL_WORK_GROUP_SIZE)
        })?;
        Ok(Kernel { handle, max_group: max_group.to_size(), program: self.clone() })
    }
}

/// A value, a buffer or an image, borrowed for a launch.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'a>(Passed<'a>);

#[derive(Clone, Copy)]
enum Passed<'a> {
    Value(&'a [u8]),
    Memory(&'a Handle),
}

impl<'a> Argument<'a> {
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Passed::Value(bytes))
    }

    pub(super) fn memory(handle: &'a Handle) -> Self {
        Self(Passed::Memory(handle))
    }
}

#[derive(Debug)]
pub(crate) struct Kernel {
    handle: Handle,
    /// The most work-items that a work-group of this kernel can have.
    max_group: usize,
    /// Keeps the program findable by [`Context::program`].
    program: Arc<Program>,
}

impl Kernel {
    /// Runs at least `items` work-items: enough whole groups to cover them.
    ///
    /// The sides of `group` are powers of two. It is halved until the device takes it, so no kernel
    /// may depend on its work-group's size.
    pub fn launch<const AXES: usize>(
        &mut self,
        queue: &Queue,
        arguments: &[Argument],
        items: [usize; AXES],
        group: [usize; AXES],
    ) -> Result<Event> {
        let items = std::array::from_fn(|axis| items[axis].max(1).next_multiple_of(group[axis]));
        for (index, argument) in arguments.iter().enumerate() {
            self.set(index, argument)?;
        }
        self.enqueue(
            queue,
            items,
            Some(fitted(group, &self.program.device.max_group_sides, self.max_group)),
        )
    }

    pub fn set(&mut self, index: usize, argument: &Argument) -> Result<()> {
        let (size, address): (_, *const c_void) = match argument.0 {
            Passed::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Passed::Memory(handle) => (size_of_val(&handle.raw), (&raw const handle.raw).cast()),
        };
        // SAFETY: `address` holds `size` bytes, which the driver copies.
        call("clSetKernelArg", || unsafe {
            set_kernel_arg(self.raw(), index as u32, size, address)
        })
    }

    /// Every argument has just been set. With no `group`, the driver chooses one that divides `items`.
    pub fn enqueue<const AXES: usize>(
        &mut self,
        queue: &Queue,
        items: [usize; AXES],
        group: Option<[usize; AXES]>,
    ) -> Result<Event> {
        let (kernel, axes, items) = (self.raw(), AXES as u32, items.as_ptr());
        let group = group.as_ref().map_or(ptr::null(), |group| group.as_ptr());
        // SAFETY: both sizes have `AXES` entries. OpenCL keeps the arguments' memory alive until
        // the kernel has finished.
        unsafe {
            queue.enqueue("clEnqueueNDRangeKernel", |queue| {
                let (offset, waits) = (ptr::null(), ptr::null());
                enqueue_nd_range_kernel(queue, kernel, axes, offset, items, group, 0, waits)
            })
        }
    }

    pub fn program(&self) -> Arc<Program> {
        self.program.clone()
    }

    pub(super) fn raw(&self) -> cl_kernel {
        self.handle.raw
    }
}

fn fitted<const AXES: usize>(
    mut group: [usize; AXES],
    max_sides: &[usize],
    max_items: usize,
) -> [usize; AXES] {
    for (side, limit) in group.iter_mut().zip(max_sides) {
        *side = (*side).min(1 << limit.max(&1).ilog2());
    }
    while group.iter().product::<usize>() > max_items.max(1) {
        group.iter_mut().max().into_iter().for_each(|longest| *longest /= 2);
    }
    group
}

#[cfg(test)]
mod tests {
    use super::fitted;

    #[test]
    fn a_group_is_halved_until_the_device_takes_it() {
        assert_eq!(fitted([8, 8], &[1024, 1024, 64], 256), [8, 8]);
        assert_eq!(fitted([8, 8], &[1024, 1, 1], 128), [8, 1]);
        assert_eq!(fitted([8, 8], &[64, 64, 64], 24), [4, 4]);
        assert_eq!(fitted([64], &[48], 0), [1]);
    }
}
