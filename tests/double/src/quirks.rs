//! Makes PoCL keep to the least that OpenCL 1.2 promises, or go wrong as other drivers do.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::{Mutex, OnceLock};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::device::{answer, drawing_device};
use crate::fault::Fault;
use crate::layer::Table;

pub const MEMORY_BYTES: u64 = 1 << 30;
pub const BUFFER_BYTES: u64 = 128 << 20;
const GROUP_ITEMS: usize = 16;

static POCL: OnceLock<Table> = OnceLock::new();
/// The bytes of each buffer that is alive, by its address.
static BUFFERS: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());

type Sides = *const usize;
type Notify = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;

/// Replaces functions. In each body, `$pocl` is PoCL's own.
macro_rules! replace {
    ($table:ident, $pocl:ident; $($name:ident($($argument:ident: $kind:ty),*) -> $output:ty $body:block)*) => {$({
        unsafe extern "C" fn quirky($($argument: $kind),*) -> $output {
            let $pocl = POCL.get().unwrap().0.$name.unwrap();
            // SAFETY: the arguments are the program's.
            unsafe { $body }
        }
        $table.$name = Some(quirky);
    })*};
}

pub fn install(table: &mut cl_icd_dispatch) {
    POCL.get_or_init(|| Table(*table));
    replace! { table, pocl;
        clBuildProgram(program: cl_program, count: u32, devices: *const cl_device_id, options: *const c_char,
            notify: Notify, data: *mut c_void) -> cl_int {
            if Fault::StrictOptions.is_on() && CStr::from_ptr(options).to_string_lossy().contains("  ") {
                return CL_INVALID_BUILD_OPTIONS;
            }
            pocl(program, count, devices, options, notify, data)
        }
        clCreateProgramWithSource(context: cl_context, count: u32, texts: *mut *const c_char, lengths: Sides,
            status: *mut cl_int) -> cl_program {
            if !Fault::Miscompiles.is_on() || device_of(context) != drawing_device() {
                return pocl(context, count, texts, lengths, status);
            }
            let text = String::from_utf8_lossy(std::slice::from_raw_parts((*texts).cast(), *lengths));
            let wrong = CString::new(text.replace("return sphere(", "return 0.2f + sphere(")).unwrap();
            pocl(context, 1, &mut wrong.as_ptr(), ptr::null(), status)
        }
        clGetEventProfilingInfo(event: cl_event, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
            let status = pocl(event, name, room, to, size);
            if let Some(time) = to.cast::<u64>().as_mut().filter(|_| Fault::SlowClock.is_on()) {
                *time /= 42;
            }
            status
        }
        clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id, name: u32, room: usize, to: *mut c_void,
            size: *mut usize) -> cl_int {
            match name {
                CL_KERNEL_WORK_GROUP_SIZE if Fault::SmallGroups.is_on() => answer(&[GROUP_ITEMS], room, to, size),
                _ => pocl(kernel, device, name, room, to, size),
            }
        }
        clEnqueueNDRangeKernel(queue: cl_command_queue, kernel: cl_kernel, axes: u32, offset: Sides, items: Sides,
            group: Sides, count: u32, waits: *const cl_event, event: *mut cl_event) -> cl_int {
            if Fault::SmallGroups.is_on() && !group.is_null() && (*group > GROUP_ITEMS || axes > 1 && *group.add(1) > 1) {
                return CL_INVALID_WORK_GROUP_SIZE;
            }
            let status = pocl(queue, kernel, axes, offset, items, group, count, waits, event);
            if status == CL_SUCCESS && Fault::Reports.is_on() {
                report(kernel, *event);
            }
            status
        }
        clGetSupportedImageFormats(context: cl_context, flags: u64, kind: u32, room: u32, to: *mut cl_image_format,
            count: *mut u32) -> cl_int {
            let status = pocl(context, flags, kind, room, to, count);
            if Fault::FewFormats.is_on() && kind == CL_MEM_OBJECT_IMAGE3D && !to.is_null() {
                (0..room as usize).for_each(|at| (*to.add(at)).image_channel_order = CL_RGBA);
            }
            status
        }
        clCreateImage(context: cl_context, flags: u64, format: *const cl_image_format,
            description: *const cl_image_desc, host: *mut c_void, status: *mut cl_int) -> cl_mem {
            if Fault::FewFormats.is_on() && (*format).image_channel_order != CL_RGBA {
                return refuse(status, CL_IMAGE_FORMAT_NOT_SUPPORTED);
            }
            pocl(context, flags, format, description, host, status)
        }
        clCreateBuffer(context: cl_context, flags: u64, bytes: usize, host: *mut c_void, status: *mut cl_int) -> cl_mem {
            let (wanted, mut buffers) = (bytes as u64, BUFFERS.lock().unwrap());
            let total = wanted + buffers.values().sum::<u64>();
            if Fault::SmallMemory.is_on() && (wanted > BUFFER_BYTES || total > MEMORY_BYTES) {
                let code = if wanted > BUFFER_BYTES { CL_INVALID_BUFFER_SIZE } else { CL_MEM_OBJECT_ALLOCATION_FAILURE };
                return refuse(status, code);
            }
            if Fault::OutOfResources.is_on() && wanted > 4 << 20 {
                return refuse(status, CL_OUT_OF_RESOURCES);
            }
            let buffer = pocl(context, flags, bytes, host, status);
            buffers.insert(buffer.addr(), wanted);
            buffer
        }
        clReleaseMemObject(memory: cl_mem) -> cl_int {
            BUFFERS.lock().unwrap().remove(&memory.addr());
            pocl(memory)
        }
        clEnqueueReadBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: u32, offset: usize, bytes: usize,
            to: *mut c_void, count: u32, waits: *const cl_event, event: *mut cl_event) -> cl_int {
            let status = pocl(queue, buffer, blocks, offset, bytes, to, count, waits, event);
            if blocks != 0 && Fault::Garbles.is_on() {
                let noise = |at: usize| ((at + bytes).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
                (0..bytes).for_each(|at| *to.cast::<u8>().add(at) = noise(at));
            }
            status
        }
    }
}

unsafe fn refuse(status: *mut cl_int, code: cl_int) -> cl_mem {
    // SAFETY: the program gave room for a status.
    unsafe { *status = code };
    ptr::null_mut()
}

unsafe fn device_of(context: cl_context) -> cl_device_id {
    let (mut device, pocl) = (ptr::null_mut::<c_void>(), &POCL.get().unwrap().0);
    let to = (&raw mut device).cast();
    // SAFETY: the program's contexts have one device, for which there is room.
    unsafe {
        pocl.clGetContextInfo.unwrap()(
            context,
            CL_CONTEXT_DEVICES,
            size_of::<usize>(),
            to,
            ptr::null_mut(),
        )
    };
    device
}

/// Waits for a launch, and prints its kernel's name and its true time.
unsafe fn report(kernel: cl_kernel, event: cl_event) {
    let (pocl, none, mut name) = (&POCL.get().unwrap().0, ptr::null_mut(), [0u8; 64]);
    // SAFETY: each call is told of the room that it has.
    let [start, end] = unsafe {
        pocl.clWaitForEvents.unwrap()(1, &event);
        pocl.clGetKernelInfo.unwrap()(
            kernel,
            CL_KERNEL_FUNCTION_NAME,
            64,
            name.as_mut_ptr().cast(),
            none,
        );
        [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|moment| {
            let mut time = 0u64;
            pocl.clGetEventProfilingInfo.unwrap()(event, moment, 8, (&raw mut time).cast(), none);
            time
        })
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap().to_string_lossy();
    eprintln!("launch: {name} {}", (end - start) / 1_000_000);
}
