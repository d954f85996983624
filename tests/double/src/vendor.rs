//! The GLVND vendor: checks each use that OpenGL makes of a shared object.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Once, OnceLock};

use libloading::os::unix::Library;

use crate::fault::Fault;
use crate::ledger::{GlObject, ledger, rule};

type Pointer = *mut c_void;
type Lookup = unsafe extern "C" fn(*const c_char) -> Pointer;
type Main = unsafe extern "C" fn(u32, Pointer, Pointer, *mut Option<Lookup>) -> u32;

/// Mesa's, for GLX and for EGL.
static LOOKUPS: [OnceLock<Lookup>; 2] = [OnceLock::new(), OnceLock::new()];

#[unsafe(no_mangle)]
unsafe extern "C" fn __glx_Main(abi: u32, api: Pointer, vendor: Pointer, own: Pointer) -> u32 {
    // SAFETY: the arguments are GLVND's, whose table for GLX has the lookup second.
    unsafe { start::<0>("libGLX_mesa.so.0", "__glx_Main", 1, (abi, api, vendor, own)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __egl_Main(abi: u32, api: Pointer, vendor: Pointer, own: Pointer) -> u32 {
    // SAFETY: the arguments are GLVND's, whose table for EGL has the lookup fourth.
    unsafe { start::<1>("libEGL_mesa.so.0", "__egl_Main", 3, (abi, api, vendor, own)) }
}

/// Lets Mesa fill in the table, and then puts our lookup in the place of its own.
unsafe fn start<const BINDING: usize>(
    library: &str,
    main: &str,
    place: usize,
    (abi, api, vendor, table): (u32, Pointer, Pointer, Pointer),
) -> u32 {
    unsafe extern "C" fn lookup<const BINDING: usize>(name: *const c_char) -> Pointer {
        // SAFETY: the name is a C string.
        unsafe { hooked(CStr::from_ptr(name), LOOKUPS[BINDING].get().unwrap()(name)) }
    }
    // SAFETY: Mesa is never unloaded, and its main function is of that type.
    unsafe {
        let mesa = Box::leak(Box::new(Library::new(library).unwrap()));
        let table = table.cast();
        let status = mesa.get::<Main>(main.as_bytes()).unwrap()(abi, api, vendor, table);
        let real = (*table.add(place)).replace(lookup::<BINDING>).unwrap();
        LOOKUPS[BINDING].get_or_init(|| real);
        // The double's own calls go straight to Mesa.
        static LOADED: Once = Once::new();
        LOADED.call_once(|| gl::load_with(|name| real(CString::new(name).unwrap().as_ptr())));
        status
    }
}

/// Defines `hooked`, which runs a body before the function of that name, and any after `=>` behind it.
macro_rules! hooks {
    ($($name:ident($($argument:ident: $kind:ty),*) $(-> $output:ty)? $before:block $(=> $after:block)?)*) => {
        fn hooked(name: &CStr, real: Pointer) -> Pointer {
            $(if name.to_bytes() == stringify!($name).as_bytes() && !real.is_null() {
                static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
                type Function = unsafe extern "C" fn($($kind),*) $(-> $output)?;
                unsafe extern "C" fn hook($($argument: $kind),*) $(-> $output)? {
                    // SAFETY: the function is of that type, and the arguments are the program's.
                    unsafe {
                        $before
                        let real = std::mem::transmute::<Pointer, Function>(REAL.load(Ordering::SeqCst));
                        (real($($argument),*), $($after)?).0
                    }
                }
                REAL.store(real, Ordering::SeqCst);
                return hook as Pointer;
            })*
            real
        }
    };
}

hooks! {
    glFinish() { Fault::StallsGl.stall(); ledger().unfinished.clear(); }

    glGenTextures(count: i32, names: *mut u32) {} => { created("texture", count, names) }
    glGenBuffers(count: i32, names: *mut u32) {} => { created("buffer", count, names) }
    glGenFramebuffers(count: i32, names: *mut u32) {} => { created("framebuffer", count, names) }
    glCreateMemoryObjectsEXT(count: i32, names: *mut u32) {} => { created("memory", count, names) }
    glDeleteTextures(count: i32, names: *const u32) {
        destroyed("texture", count, names).for_each(|name| unshared(GlObject::Texture(name), "deleted"));
    }
    glDeleteBuffers(count: i32, names: *const u32) {
        destroyed("buffer", count, names).for_each(|name| unshared(GlObject::Buffer(name), "deleted"));
    }
    glDeleteFramebuffers(count: i32, names: *const u32) { destroyed("framebuffer", count, names).count(); }
    glDeleteMemoryObjectsEXT(count: i32, names: *const u32) { destroyed("memory", count, names).count(); }
    glXDestroyContext(display: Pointer, context: Pointer) { has_no_sharer(context) }
    eglDestroyContext(display: Pointer, context: Pointer) -> u32 { has_no_sharer(context) }

    glTexImage2D(target: u32, level: i32, inner: i32, width: i32, height: i32, border: i32,
        format: u32, kind: u32, pixels: Pointer) { unshared(bound_texture(), "specified again") }
    glBufferData(target: u32, bytes: isize, data: Pointer, usage: u32) {
        unshared(bound_buffer(target), "specified again");
    }
    glImportMemoryFdEXT(memory: u32, bytes: u64, kind: u32, file: i32) {
        ledger().imports.insert(memory, inode(file));
    }
    glTexStorageMem2DEXT(target: u32, levels: i32, format: u32, width: i32, height: i32,
        memory: u32, offset: u64) {
        let inode = ledger().imports.remove(&memory).unwrap();
        ledger().imported_textures.insert(inode, integer(gl::TEXTURE_BINDING_2D));
    }

    glTexSubImage2D(target: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32,
        kind: u32, pixels: Pointer) { uses([bound_texture()]) }
    glBufferSubData(target: u32, at: isize, bytes: isize, data: Pointer) { uses([bound_buffer(target)]) }
    glGetBufferSubData(target: u32, at: isize, bytes: isize, data: Pointer) { uses([bound_buffer(target)]) }
    glCopyBufferSubData(from: u32, to: u32, from_at: isize, to_at: isize, bytes: isize) {
        uses([from, to].map(bound_buffer));
    }
    glReadPixels(x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, pixels: Pointer) {
        uses([attached(gl::READ_FRAMEBUFFER_BINDING)]);
    }
    glBlitFramebuffer(x0: i32, y0: i32, x1: i32, y1: i32, u0: i32, v0: i32, u1: i32, v1: i32,
        mask: u32, filter: u32) {
        uses([gl::READ_FRAMEBUFFER_BINDING, gl::DRAW_FRAMEBUFFER_BINDING].map(attached));
    }
    glClearBufferfv(buffer: u32, index: i32, value: Pointer) {
        uses([attached(gl::DRAW_FRAMEBUFFER_BINDING)]);
    }
    glDrawArrays(mode: u32, first: i32, count: i32) {
        let vertices = ask(|to| gl::GetVertexAttribiv(0, gl::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING, to));
        uses([attached(gl::DRAW_FRAMEBUFFER_BINDING), GlObject::Buffer(vertices)]);
    }
}

unsafe fn created(kind: &'static str, count: i32, names: *const u32) {
    // SAFETY: the program's list is that long.
    for &name in unsafe { std::slice::from_raw_parts(names, count as usize) } {
        ledger().created(kind, name as usize);
    }
}

unsafe fn destroyed(
    kind: &'static str,
    count: i32,
    names: *const u32,
) -> impl Iterator<Item = u32> {
    // SAFETY: the program's list is that long.
    let names = unsafe { std::slice::from_raw_parts(names, count as usize) };
    names
        .iter()
        .copied()
        .filter(|&name| name != 0)
        .inspect(move |&name| ledger().destroyed(kind, name as usize))
}

fn uses(objects: impl IntoIterator<Item = GlObject>) {
    objects.into_iter().for_each(|object| ledger().gl_uses(object));
}

fn unshared(object: GlObject, action: &str) {
    rule(
        ledger().shared_as(object).is_none(),
        &format!("an object is {action} while it is shared"),
    );
    ledger().unfinished.remove(&object);
}

fn has_no_sharer(context: Pointer) {
    let is_shared = ledger().sharers.values().any(|&shared| shared == context.addr());
    rule(!is_shared, "a GL context is destroyed before its OpenCL context");
}

pub fn inode(file: i32) -> u64 {
    std::fs::metadata(format!("/proc/self/fd/{file}")).expect("an open descriptor").ino()
}

pub fn ask(query: impl FnOnce(*mut i32)) -> u32 {
    let mut value = 0;
    query(&mut value);
    value as u32
}

pub fn integer(name: u32) -> u32 {
    // SAFETY: the query writes one integer.
    ask(|to| unsafe { gl::GetIntegerv(name, to) })
}

fn bound_texture() -> GlObject {
    GlObject::Texture(integer(gl::TEXTURE_BINDING_2D))
}

fn bound_buffer(target: u32) -> GlObject {
    GlObject::Buffer(match target {
        gl::ARRAY_BUFFER => integer(gl::ARRAY_BUFFER_BINDING),
        // These two targets are their own state variables.
        gl::COPY_READ_BUFFER | gl::COPY_WRITE_BUFFER => integer(target),
        _ => 0,
    })
}

fn attached(binding: u32) -> GlObject {
    let (place, what) = (gl::COLOR_ATTACHMENT0, gl::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
    GlObject::Texture(match integer(binding) {
        0 => 0,
        name => {
            // SAFETY: the query writes one integer.
            ask(|to| unsafe { gl::GetNamedFramebufferAttachmentParameteriv(name, place, what, to) })
        }
    })
}
