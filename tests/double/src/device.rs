//! Makes PoCL's devices pose as GPUs that share.

use std::ffi::c_void;
use std::ptr;
use std::sync::LazyLock;

use ash::vk;
use opencl_sys::*;

use crate::fault::Fault;
use crate::layer::next;
use crate::quirks::{BUFFER_BYTES, MEMORY_BYTES};

/// Answers a `clGet…Info` call.
pub unsafe fn answer<T>(value: &[T], room: usize, target: *mut c_void, size: *mut usize) -> cl_int {
    let bytes = size_of_val(value);
    if !target.is_null() && room < bytes {
        return CL_INVALID_VALUE;
    }
    // SAFETY: each pointer is null or has the room.
    unsafe {
        if !target.is_null() {
            ptr::copy_nonoverlapping(value.as_ptr().cast::<u8>(), target.cast(), bytes);
        }
        size.as_mut().into_iter().for_each(|size| *size = bytes);
    }
    CL_SUCCESS
}

/// The one that GL is supposed to run on.
pub fn drawing_device() -> cl_device_id {
    let (mut platform, mut devices, none) =
        (ptr::null_mut(), [ptr::null_mut(); 2], ptr::null_mut());
    // SAFETY: each call is told of the room that it has.
    unsafe {
        next().clGetPlatformIDs.unwrap()(1, &mut platform, none);
        next().clGetDeviceIDs.unwrap()(platform, CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), none);
    }
    devices[usize::from(Fault::Twins.is_on())]
}

/// Mesa gives llvmpipe and lavapipe the same one.
static MESA_UUID: LazyLock<[u8; 16]> = LazyLock::new(|| {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
    let request = vk::InstanceCreateInfo::default().application_info(&application);
    let mut identity = vk::PhysicalDeviceIDProperties::default();
    // SAFETY: the loader and the instance are never dropped.
    unsafe {
        let entry = Box::leak(Box::new(ash::Entry::load().expect("install libvulkan1")));
        let instance = entry.create_instance(&request, None).expect("install mesa-vulkan-drivers");
        let device = instance.enumerate_physical_devices().unwrap()[0];
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut identity);
        instance.get_physical_device_properties2(device, &mut properties);
    }
    identity.device_uuid
});

pub unsafe extern "C" fn get_device_info(
    device: cl_device_id,
    name: cl_device_info,
    room: usize,
    target: *mut c_void,
    size: *mut usize,
) -> cl_int {
    let draws = device == drawing_device();
    // SAFETY: the arguments are the program's.
    unsafe {
        match name {
            CL_DEVICE_TYPE => answer(&[CL_DEVICE_TYPE_GPU], room, target, size),
            CL_DEVICE_NAME => {
                let name = if draws && Fault::Miscompiles.is_on() {
                    c"Faulty double"
                } else if draws {
                    c"Drawing double"
                } else {
                    c"Other double"
                };
                answer(name.to_bytes_with_nul(), room, target, size)
            }
            CL_DEVICE_HOST_UNIFIED_MEMORY => answer(
                &[cl_bool::from(draws && Fault::Laptop.is_on() || Fault::Integrated.is_on())],
                room,
                target,
                size,
            ),
            CL_DEVICE_MAX_COMPUTE_UNITS if Fault::Integrated.is_on() => {
                answer(&[128u32], room, target, size)
            }
            CL_DEVICE_MAX_WORK_ITEM_SIZES if Fault::SmallGroups.is_on() => {
                answer(&[64usize, 1, 1], room, target, size)
            }
            CL_DEVICE_GLOBAL_MEM_SIZE if Fault::SmallMemory.is_on() => {
                answer(&[MEMORY_BYTES], room, target, size)
            }
            CL_DEVICE_MAX_MEM_ALLOC_SIZE if Fault::SmallMemory.is_on() => {
                answer(&[BUFFER_BYTES], room, target, size)
            }
            CL_DEVICE_EXTENSIONS => {
                let sharing = if Fault::Unlisted.is_on() { "" } else { "cl_khr_gl_sharing" };
                answer(format!("cl_khr_device_uuid {sharing}\0").as_bytes(), room, target, size)
            }
            CL_DEVICE_UUID_KHR => {
                answer(&if draws { *MESA_UUID } else { [7; 16] }, room, target, size)
            }
            _ => next().clGetDeviceInfo.unwrap()(device, name, room, target, size),
        }
    }
}
