//! `cl_khr_gl_sharing` and `cl_khr_external_memory`, by copying.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::os::fd::{FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::device::{answer, drawing_device};
use crate::fault::Fault;
use crate::layer::{listed, next, note_event};
use crate::ledger::{GlObject, Holder, Shared, ledger, rule, violation};
use crate::mesa::{self, Current};
use crate::vendor;

pub fn install(table: &mut cl_icd_dispatch) {
    table.clCreateContext = Some(create_context);
    table.clCreateFromGLTexture = Some(from_texture);
    table.clCreateFromGLBuffer = Some(from_buffer);
    table.clCreateImageWithProperties = Some(import_image);
    table.clEnqueueAcquireGLObjects = Some(acquire::<false>);
    table.clEnqueueReleaseGLObjects = Some(release::<false>);
}

pub fn extension_function(name: &CStr) -> Option<*mut c_void> {
    Some(match name.to_bytes() {
        b"clGetGLContextInfoKHR" => devices_for_context as _,
        b"clEnqueueAcquireExternalMemObjectsKHR" if Fault::External.is_on() => acquire::<true> as _,
        b"clEnqueueReleaseExternalMemObjectsKHR" if Fault::External.is_on() => release::<true> as _,
        _ => return None,
    })
}

/// The GL context that these properties name, if they name one.
unsafe fn gl_context_in(properties: *const isize) -> Option<usize> {
    // SAFETY: the program's list is of pairs, and ends with 0.
    let at = |index| unsafe { properties.add(index).read() } as usize;
    let starts = (0..).step_by(2).take_while(|&start| !properties.is_null() && at(start) != 0);
    let pairs: HashMap<_, _> = starts.map(|start| (at(start), at(start + 1))).collect();
    let context = *pairs.get(&(CL_GL_CONTEXT_KHR as usize))?;
    let is_right = Current::get().is_some_and(|current| {
        context == current.context && pairs.get(&current.display_key) == Some(&current.display)
    });
    let has_platform = pairs.contains_key(&(CL_CONTEXT_PLATFORM as usize));
    rule(is_right && has_platform && pairs.len() == 3, "the sharing properties are wrong");
    Some(context)
}

unsafe extern "C" fn devices_for_context(
    properties: *const isize,
    _: u32,
    room: usize,
    target: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: the arguments are the program's.
    unsafe {
        rule(gl_context_in(properties).is_some(), "the query names no GL context");
        answer(&[drawing_device()], room, target, size)
    }
}

unsafe fn refuse(status: *mut cl_int, code: cl_int) -> *mut c_void {
    // SAFETY: the program gave room for a status.
    unsafe { status.write(code) };
    null_mut()
}

unsafe extern "C" fn create_context(
    properties: *const isize,
    count: u32,
    devices: *const cl_device_id,
    notify: Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>,
    data: *mut c_void,
    status: *mut cl_int,
) -> cl_context {
    // SAFETY: the arguments are the program's.
    unsafe {
        let gl = gl_context_in(properties);
        if gl.is_some() && Fault::UnknownCode.is_on() {
            return refuse(status, -9999);
        }
        rule(gl.is_none() || *devices == drawing_device(), "GL is shared with another device");
        let context = next().clCreateContext.unwrap()(null(), count, devices, notify, data, status);
        ledger().created("cl_context", context.addr());
        ledger().sharers.extend(gl.map(|gl| (context.addr(), gl)));
        context
    }
}

fn expect_sharer(context: cl_context) {
    let current = Current::get().map(|current| current.context);
    let shared_with = ledger().sharers.get(&context.addr()).copied();
    rule(
        current.is_some() && shared_with == current,
        "the context does not share with this thread's",
    );
}

unsafe extern "C" fn from_texture(
    context: cl_context,
    flags: cl_mem_flags,
    target: u32,
    level: i32,
    texture: u32,
    status: *mut cl_int,
) -> cl_mem {
    expect_sharer(context);
    rule(target == gl::TEXTURE_2D && level == 0, "only level 0 of a 2D texture can be shared");
    // SAFETY: the arguments are the program's.
    unsafe {
        if Fault::Refuses.is_on() {
            return refuse(status, CL_INVALID_OPERATION);
        }
        stand_in(context, flags, GlObject::Texture(texture), false, status)
    }
}

unsafe extern "C" fn from_buffer(
    context: cl_context,
    flags: cl_mem_flags,
    buffer: u32,
    status: *mut cl_int,
) -> cl_mem {
    expect_sharer(context);
    // SAFETY: the arguments are the program's.
    unsafe {
        if Fault::Refuses.is_on() || Fault::RefusesBuffers.is_on() {
            return refuse(status, CL_INVALID_GL_OBJECT);
        }
        stand_in(context, flags, GlObject::Buffer(buffer), false, status)
    }
}

/// The file's layout is Mesa's secret, so the image stands for the texture that imported it.
unsafe extern "C" fn import_image(
    context: cl_context,
    properties: *const u64,
    flags: cl_mem_flags,
    _: *const cl_image_format,
    description: *const cl_image_desc,
    _: *mut c_void,
    status: *mut cl_int,
) -> cl_mem {
    // SAFETY: the arguments are the program's, and an import takes the descriptor over.
    unsafe {
        let [key, file, end] = properties.cast::<[u64; 3]>().read();
        rule(key == 0x2060 && end == 0, "the import's properties are wrong");
        let inode = vendor::inode(file as i32);
        drop(OwnedFd::from_raw_fd(file as i32));
        let texture = ledger().imported_textures.remove(&inode).map(GlObject::Texture);
        let texture = texture.unwrap_or_else(|| violation("OpenGL has not imported this memory"));
        let size = [(*description).image_width, (*description).image_height];
        rule(mesa::size_of_sharable(texture) == size, "the image and its texture differ in size");
        stand_in(context, flags, texture, true, status)
    }
}

unsafe fn stand_in(
    context: cl_context,
    flags: cl_mem_flags,
    gl: GlObject,
    is_external: bool,
    status: *mut cl_int,
) -> cl_mem {
    let (size, is_bgra) = (mesa::size_of_sharable(gl), !is_external && Fault::Bgra.is_on());
    let format = cl_image_format {
        image_channel_order: if is_bgra { CL_BGRA } else { CL_RGBA },
        image_channel_data_type: if Fault::WrongFormat.is_on() { CL_FLOAT } else { CL_UNORM_INT8 },
    };
    // SAFETY: no host memory is involved, and a description's other fields may be 0.
    let memory = unsafe {
        let [image_width, image_height] = size;
        let image_type = CL_MEM_OBJECT_IMAGE2D;
        let about = cl_image_desc { image_type, image_width, image_height, ..std::mem::zeroed() };
        match gl {
            GlObject::Texture(_) => {
                next().clCreateImage.unwrap()(context, flags, &format, &about, null_mut(), status)
            }
            GlObject::Buffer(_) => {
                next().clCreateBuffer.unwrap()(context, flags, size[0], null_mut(), status)
            }
        }
    };
    let shared = Shared { gl, is_external, is_bgra, size, holder: Holder::Gl, deliveries: 0 };
    ledger().created("cl_mem", memory.addr());
    ledger().shared.insert(memory.addr(), shared);
    memory
}

unsafe extern "C" fn acquire<const IS_EXTERNAL: bool>(
    queue: cl_command_queue,
    count: u32,
    memories: *const cl_mem,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    rule(Current::get().is_some(), "an acquire is made on a thread with no GL context");
    if Fault::FailsAcquire.is_on() {
        return CL_OUT_OF_RESOURCES;
    }
    // SAFETY: the arguments are the program's.
    unsafe {
        for memory in listed(count, memories) {
            let ledger = &mut *ledger();
            let shared = ledger.shared.get_mut(&memory).filter(|it| it.is_external == IS_EXTERNAL);
            let shared =
                shared.unwrap_or_else(|| violation("an object is not of the kind acquired"));
            rule(shared.holder == Holder::Gl, "an object is acquired twice");
            rule(!ledger.unfinished.contains(&shared.gl), "an acquire has no glFinish before it");
            (shared.holder, ledger.acquires) = (Holder::Cl, ledger.acquires + 1);
            if !Fault::DropsReads.is_on() {
                transfer(queue, memory, shared, &mut mesa::read(shared), true);
            }
        }
        let status = mark(queue, wait_count, waits, event);
        ledger().failed_event = Fault::FailsLate.is_on().then(|| (*event).addr());
        status
    }
}

unsafe extern "C" fn release<const IS_EXTERNAL: bool>(
    queue: cl_command_queue,
    count: u32,
    memories: *const cl_mem,
    wait_count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: the arguments are the program's.
    unsafe {
        let (status, holder) = if Fault::FailsRelease.is_on() {
            (CL_OUT_OF_RESOURCES, Holder::ClForGood)
        } else {
            let status = mark(queue, wait_count, waits, event);
            let event = event.as_ref().map_or(0, |event| event.addr());
            (status, Holder::ClUntil { queue: queue.addr(), event })
        };
        for memory in listed(count, memories) {
            let mut ledger = ledger();
            let shared = ledger.shared.get_mut(&memory).filter(|it| it.is_external == IS_EXTERNAL);
            let shared = shared.filter(|shared| shared.holder == Holder::Cl);
            shared
                .unwrap_or_else(|| violation("an object is released that is not acquired"))
                .holder = holder;
        }
        status
    }
}

unsafe fn mark(
    queue: cl_command_queue,
    count: u32,
    waits: *const cl_event,
    event: *mut cl_event,
) -> i32 {
    // SAFETY: the arguments are the program's.
    unsafe {
        let status = next().clEnqueueMarkerWithWaitList.unwrap()(queue, count, waits, event);
        note_event(status, event);
        status
    }
}

/// Gives GL the objects of each release whose queue and event `has_ended` accepts.
pub fn complete_releases(has_ended: impl Fn(usize, usize) -> bool) {
    for (&memory, shared) in &mut ledger().shared {
        let Holder::ClUntil { queue, event } = shared.holder else { continue };
        if !has_ended(queue, event) || Current::get().is_none() {
            continue;
        }
        (shared.holder, shared.deliveries) = (Holder::Gl, shared.deliveries + 1);
        let is_dropped = Fault::DropsWrites.is_on()
            || (Fault::DropsWideWrites.is_on() && shared.size[0] > 256)
            || (Fault::Freezes.is_on() && shared.deliveries > 1);
        if !is_dropped {
            let mut bytes = mesa::room_for(shared);
            transfer(queue as cl_command_queue, memory, shared, &mut bytes, false);
            mesa::write(shared, &bytes);
        }
    }
}

fn transfer(
    queue: cl_command_queue,
    memory: usize,
    shared: &Shared,
    bytes: &mut [u8],
    is_to_cl: bool,
) {
    let (memory, length, host) = (memory as cl_mem, bytes.len(), bytes.as_mut_ptr().cast());
    let (origin, region) = ([0; 3], [shared.size[0], shared.size[1], 1]);
    let (origin, region, waits, event) = (origin.as_ptr(), region.as_ptr(), null(), null_mut());
    // SAFETY: `bytes` is as large as the object, and each call blocks.
    let status = unsafe {
        match (shared.gl, is_to_cl) {
            (GlObject::Texture(_), true) => next().clEnqueueWriteImage.unwrap()(
                queue, memory, CL_TRUE, origin, region, 0, 0, host, 0, waits, event,
            ),
            (GlObject::Texture(_), false) => next().clEnqueueReadImage.unwrap()(
                queue, memory, CL_TRUE, origin, region, 0, 0, host, 0, waits, event,
            ),
            (GlObject::Buffer(_), true) => next().clEnqueueWriteBuffer.unwrap()(
                queue, memory, CL_TRUE, 0, length, host, 0, waits, event,
            ),
            (GlObject::Buffer(_), false) => next().clEnqueueReadBuffer.unwrap()(
                queue, memory, CL_TRUE, 0, length, host, 0, waits, event,
            ),
        }
    };
    assert_eq!(status, CL_SUCCESS);
}
