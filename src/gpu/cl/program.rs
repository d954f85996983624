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
use cl3::kernel::{create_kernel, release_kernel, set_kernel_arg};
use cl3::program::{
    self, build_program, get_program_build_info, get_program_info, release_program,
};
use cl3::types::cl_kernel;

use super::{Context, Error, Event, Handle, Queue, Result, call, call_with};
use crate::watchdog::Timeout;

#[derive(Debug)]
pub(crate) struct Program(Handle);

impl Program {
    pub(super) fn compile(context: &Context, source: &str, options: &str) -> Result<Self> {
        let raw = call("clCreateProgramWithSource", || {
            program::create_program_with_source(context.raw(), &[source])
        })?;
        // SAFETY: the program was just created.
        Self(unsafe { Handle::new(raw, release_program, "clReleaseProgram") })
            .built(context, options)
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
        Self(handle).built(context, options)
    }

    fn built(self, context: &Context, options: &str) -> Result<Self> {
        let device = context.device().id();
        let options = CString::new(options).expect("the options hold no NUL");
        match call_with(Timeout::Long, "clBuildProgram", || {
            build_program(self.0.raw, &[device], &options, None, ptr::null_mut())
        }) {
            Err(Error::Call { code: CL_BUILD_PROGRAM_FAILURE, .. }) => {
                let log = call("clGetProgramBuildInfo", || {
                    get_program_build_info(self.0.raw, device, program::CL_PROGRAM_BUILD_LOG)
                })?;
                Err(Error::Build { log: log.into() })
            }
            other => other.map(|()| self),
        }
    }

    pub(super) fn binary(&self) -> Result<Vec<u8>> {
        let binaries = call_with(Timeout::Long, "clGetProgramInfo", || {
            get_program_info(self.0.raw, program::CL_PROGRAM_BINARIES)
        })?;
        let binary = binaries.to_vec_vec_uchar().pop().filter(|binary| !binary.is_empty());
        binary.ok_or(Error::Unsupported("the driver gives no program binaries"))
    }

    pub fn kernel(self: &Arc<Self>, name: &CStr) -> Result<Kernel> {
        let raw = call_with(Timeout::Long, "clCreateKernel", || create_kernel(self.0.raw, name))?;
        // SAFETY: the kernel was just created.
        let handle = unsafe { Handle::new(raw, release_kernel, "clReleaseKernel") };
        Ok(Kernel { handle, _program: self.clone() })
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
    /// Keeps the program findable by [`Context::program`].
    _program: Arc<Program>,
}

impl Kernel {
    /// Runs at least `items` work-items: enough whole groups to cover them.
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
        self.enqueue(queue, items, Some(group))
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

    pub(super) fn raw(&self) -> cl_kernel {
        self.handle.raw
    }
}
