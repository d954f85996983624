//! The double is as strict as the other tests take it to be. Each case goes around the library.

use std::ffi::c_void;
use std::ptr::null;

use cl3::command_queue::{enqueue_read_buffer, finish};
use cl3::gl::{enqueue_acquire_gl_objects, enqueue_release_gl_objects};
use isolume::interop::{SharedBuffer, SharedTexture, Writer};

use super::rig::{open, scenario};

/// A shared buffer that is not acquired, with its handles.
struct Loose {
    buffer: SharedBuffer<u32>,
    texture: SharedTexture,
    queue: usize,
    memory: usize,
}

impl Loose {
    fn acquire(queue: usize, memory: usize) {
        // SAFETY: the double judges the call.
        unsafe { enqueue_acquire_gl_objects(queue as _, 1, &(memory as _), 0, null()) }.unwrap();
    }

    fn hold(&self) -> &Self {
        Self::acquire(self.queue, self.memory);
        self
    }

    fn release(&self) -> &Self {
        let memory = self.memory as *mut c_void;
        // SAFETY: the double judges the call.
        unsafe { enqueue_release_gl_objects(self.queue as _, 1, &memory, 0, null()) }.unwrap();
        self
    }

    fn read_by_cl(&self) {
        let (queue, memory, to) = (self.queue as _, self.memory as _, &mut 0u32);
        // SAFETY: there is room for the four bytes, and the call blocks.
        unsafe { enqueue_read_buffer(queue, memory, 1, 0, 4, (&raw mut *to).cast(), 0, null()) }
            .unwrap();
    }
}

#[test]
fn the_double_catches_each_breach() {
    type Action = fn(Loose);
    let cases: [(&str, Action); 11] = [
        ("OpenCL uses an object that is not acquired", |it| it.read_by_cl()),
        ("OpenGL uses an object that is acquired", |it| drop(it.hold().buffer.read())),
        ("before its release has ended", |it| drop(it.hold().release().buffer.read())),
        ("acquired twice", |it| _ = it.hold().hold()),
        ("released that is not acquired", |it| _ = it.release()),
        ("an acquired object is freed", |it| _ = it.hold()),
        ("no glFinish before it", |mut it| _ = it.buffer.write(&[2]).map(|()| it.hold())),
        ("a thread with no GL context", |Loose { queue, memory, .. }| {
            std::thread::spawn(move || Loose::acquire(queue, memory)).join().unwrap();
        }),
        // SAFETY: the context is current, and the call reads one name.
        ("deleted while it is shared", |it| unsafe {
            gl::DeleteBuffers(1, &it.buffer.gl_name().get())
        }),
        // SAFETY: the context is current, and no data is passed.
        ("specified again while it is shared", |it| unsafe {
            gl::BindTexture(gl::TEXTURE_2D, it.texture.gl_name().get());
            gl::TexImage2D(gl::TEXTURE_2D, 0, gl::RGBA8 as _, 1, 1, 0, gl::RGBA, gl::BYTE, null());
        }),
        ("alive: [cl_event=2]", |it| finish(it.hold().release().queue as _).unwrap()),
    ];
    let act = |(_, action): &(&str, Action)| {
        let (_gl, link) = open(None);
        let texture = link.texture([1, 1], Writer::Both).unwrap();
        let mut buffer = link.buffer(&[1], Writer::Both).unwrap();
        let memory = link.acquire(&mut buffer, |_, buffer| Ok(buffer.raw() as usize)).unwrap();
        action(Loose { buffer, texture, queue: link.queue().raw() as usize, memory });
    };
    scenario(&cases.map(|case| ("", case)), act, |(words, _), outcome| {
        assert!(outcome.stderr.contains(words), "{words}: {outcome:?}");
        assert_eq!(outcome.code == Some(70), !words.starts_with("alive"), "{outcome:?}");
    });
}
