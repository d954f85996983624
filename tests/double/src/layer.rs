//! The OpenCL layer: counts objects, and checks each use of shared memory.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::device::{answer, get_device_info};
use crate::fault::Fault;
use crate::ledger::{Holder, ledger, rule};
use crate::{quirks, sharing};

pub struct Table(pub cl_icd_dispatch);
// SAFETY: it holds only the addresses of functions.
unsafe impl Send for Table {}
// SAFETY: as for `Send`.
unsafe impl Sync for Table {}

static NEXT: OnceLock<Table> = OnceLock::new();

/// PoCL's functions, with any quirks.
pub fn next() -> &'static cl_icd_dispatch {
    &NEXT.get().unwrap().0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> i32 {
    const API_VERSION: u32 = 0x4240;
    if name == API_VERSION {
        // SAFETY: the arguments are the loader's.
        unsafe { answer(&[100u32], room, to, size) }
    } else {
        CL_INVALID_VALUE
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: u32,
    target: *const cl_icd_dispatch,
    own_entries: *mut u32,
    own: *mut *const cl_icd_dispatch,
) -> cl_int {
    let known = (entries as usize).min(size_of::<cl_icd_dispatch>() / size_of::<usize>());
    // SAFETY: both tables have that many entries, which may be null, and the loader gives room for
    // the answers.
    unsafe {
        let table: &mut cl_icd_dispatch = Box::leak(Box::new(std::mem::zeroed()));
        target.cast::<usize>().copy_to((&raw mut *table).cast(), known);
        quirks::install(table);
        NEXT.get_or_init(|| Table(*table));
        sharing::install(table);
        install(table);
        (*own_entries, *own) = (known as u32, table);
    }
    CL_SUCCESS
}

/// Wraps PoCL's functions. `before` sees the arguments, and `after` the result too.
macro_rules! wrap {
    ($table:ident; $($name:ident($($argument:ident: $kind:ty),*) -> $output:ty
        $(, before $before:block)? $(, after |$result:pat_param| $after:block)?;)*) => {$({
        unsafe extern "C" fn wrapper($($argument: $kind),*) -> $output {
            // SAFETY: the arguments are the program's.
            unsafe {
                $($before)?
                let result = next().$name.unwrap()($($argument),*);
                $(let $result = result; $after)?
                result
            }
        }
        $table.$name = Some(wrapper);
    })*};
}

/// Wraps commands. `uses` gives the memory that each one touches.
macro_rules! commands {
    ($table:ident; $($name:ident($($argument:ident: $kind:ty),*) uses $memories:expr;)*) => {
        wrap! { $table; $(
            $name(queue: cl_command_queue, $($argument: $kind,)* count: u32, waits: *const cl_event,
                event: *mut cl_event) -> cl_int,
            before { $memories.into_iter().for_each(|memory: cl_mem| ledger().cl_uses(memory.addr())) },
            after |status| { note_event(status, event) };
        )* }
    };
}

pub unsafe fn note_event(status: cl_int, event: *mut cl_event) {
    // SAFETY: the program gave room for an event, or null.
    if let Some(event) = unsafe { event.as_ref() }.filter(|_| status == CL_SUCCESS) {
        ledger().created("cl_event", event.addr());
    }
}

type Sides = *const usize;
type Status = *mut cl_int;

fn install(table: &mut cl_icd_dispatch) {
    table.clGetDeviceInfo = Some(get_device_info);
    table.clGetExtensionFunctionAddressForPlatform = Some(get_function);

    commands! { table;
        clEnqueueNDRangeKernel(kernel: cl_kernel, axes: u32, offset: Sides, items: Sides, group: Sides)
            uses shared_arguments(kernel);
        clEnqueueReadBuffer(buffer: cl_mem, blocks: u32, offset: usize, bytes: usize, to: *mut c_void)
            uses [buffer];
        clEnqueueWriteBuffer(buffer: cl_mem, blocks: u32, offset: usize, bytes: usize, from: *const c_void)
            uses [buffer];
        clEnqueueCopyBuffer(from: cl_mem, to: cl_mem, from_offset: usize, to_offset: usize, bytes: usize)
            uses [from, to];
        clEnqueueReadImage(image: cl_mem, blocks: u32, origin: Sides, region: Sides, row: usize,
            slice: usize, to: *mut c_void) uses [image];
        clEnqueueWriteImage(image: cl_mem, blocks: u32, origin: Sides, region: Sides, row: usize,
            slice: usize, from: *const c_void) uses [image];
        clEnqueueUnmapMemObject(buffer: cl_mem, start: *mut c_void)
            uses { ledger().destroyed("mapping", start.addr()); [buffer] };
    }

    wrap! { table;
        clEnqueueMapBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: u32, flags: u64,
            offset: usize, bytes: usize, count: u32, waits: *const cl_event, event: *mut cl_event,
            status: Status) -> *mut c_void,
        before { ledger().cl_uses(buffer.addr()) },
        after |start| { ledger().created("mapping", start.addr()); note_event(*status, event) };

        clCreateCommandQueue(context: cl_context, device: cl_device_id, flags: u64, status: Status)
            -> cl_command_queue,
        after |queue| { ledger().created("cl_command_queue", queue.addr()) };
        clCreateProgramWithSource(context: cl_context, count: u32, texts: *mut *const c_char,
            lengths: Sides, status: Status) -> cl_program,
        after |program| { ledger().created("cl_program", program.addr()) };
        clCreateProgramWithBinary(context: cl_context, count: u32, devices: *const cl_device_id,
            lengths: Sides, binaries: *mut *const u8, statuses: Status, status: Status) -> cl_program,
        after |program| { ledger().created("cl_program", program.addr()) };
        clCreateKernel(program: cl_program, name: *const c_char, status: Status) -> cl_kernel,
        after |kernel| { ledger().created("cl_kernel", kernel.addr()) };
        clCreateBuffer(context: cl_context, flags: u64, bytes: usize, host: *mut c_void,
            status: Status) -> cl_mem,
        after |buffer| { ledger().created("cl_mem", buffer.addr()) };
        clCreateImage(context: cl_context, flags: u64, format: *const cl_image_format,
            description: *const cl_image_desc, host: *mut c_void, status: Status) -> cl_mem,
        after |image| { ledger().created("cl_mem", image.addr()) };

        clReleaseCommandQueue(queue: cl_command_queue) -> cl_int,
        before { ledger().destroyed("cl_command_queue", queue.addr()) };
        clReleaseProgram(program: cl_program) -> cl_int,
        before { ledger().destroyed("cl_program", program.addr()) };
        clReleaseEvent(event: cl_event) -> cl_int,
        before { ledger().destroyed("cl_event", event.addr()) };
        clReleaseKernel(kernel: cl_kernel) -> cl_int,
        before { ledger().destroyed("cl_kernel", kernel.addr()); ledger().arguments.remove(&kernel.addr()); };
        clReleaseContext(context: cl_context) -> cl_int,
        before { ledger().destroyed("cl_context", context.addr()); ledger().sharers.remove(&context.addr()); };
        clReleaseMemObject(memory: cl_mem) -> cl_int,
        before { free(memory) };

        clSetKernelArg(kernel: cl_kernel, index: u32, bytes: usize, value: *const c_void) -> cl_int,
        before {
            let is_pointer = bytes == size_of::<usize>() && !value.is_null();
            note_argument(kernel, index, is_pointer.then(|| value.cast::<usize>().read_unaligned()));
        };

        clFinish(queue: cl_command_queue) -> cl_int,
        before { Fault::Stalls.stall() },
        after |_| { sharing::complete_releases(|of, _| of == queue.addr()) };
    }
    table.clWaitForEvents = Some(wait);
}

unsafe extern "C" fn wait(count: u32, events: *const cl_event) -> cl_int {
    // SAFETY: the arguments are the program's.
    unsafe {
        listed(count, events).for_each(|event| ledger().expect("cl_event", event));
        let status = next().clWaitForEvents.unwrap()(count, events);
        let is_listed = |event| listed(count, events).any(|of| of == event);
        sharing::complete_releases(|_, event| is_listed(event));
        let failed = ledger().failed_event.take_if(|event| is_listed(*event));
        failed.map_or(status, |_| CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }
}

pub unsafe fn listed(count: u32, handles: *const *mut c_void) -> impl Iterator<Item = usize> {
    // SAFETY: the program's list is that long.
    (0..count as usize).map(move |index| unsafe { handles.add(index).read() }.addr())
}

fn note_argument(kernel: cl_kernel, index: u32, value: Option<usize>) {
    let mut ledger = ledger();
    let shared = value.filter(|value| ledger.shared.contains_key(value));
    let arguments = ledger.arguments.entry(kernel.addr()).or_default();
    arguments.remove(&index);
    arguments.extend(shared.map(|memory| (index, memory)));
}

fn shared_arguments(kernel: cl_kernel) -> Vec<cl_mem> {
    let ledger = ledger();
    let arguments = ledger.arguments.get(&kernel.addr()).into_iter().flat_map(|all| all.values());
    arguments.map(|&memory| memory as cl_mem).collect()
}

fn free(memory: cl_mem) {
    let mut ledger = ledger();
    ledger.destroyed("cl_mem", memory.addr());
    if let Some(shared) = ledger.shared.remove(&memory.addr()) {
        rule(
            matches!(shared.holder, Holder::Gl | Holder::ClForGood),
            "an acquired object is freed",
        );
    }
}

unsafe extern "C" fn get_function(platform: cl_platform_id, name: *const c_char) -> *mut c_void {
    // SAFETY: the arguments are the program's.
    unsafe {
        sharing::extension_function(CStr::from_ptr(name)).unwrap_or_else(|| {
            next().clGetExtensionFunctionAddressForPlatform.unwrap()(platform, name)
        })
    }
}
