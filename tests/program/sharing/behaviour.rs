//! What a program sees, which is the same on every route.

use std::panic::{AssertUnwindSafe, catch_unwind};

use isolume::Error;
use isolume::interop::{Gl, Link, LinkOptions, Origin, Route, Writer};

use super::rig::{ROUTES, clean, in_own_process, kernel, open, paint, painted, scenario, tiles};

/// Makes each function a test against the double, and all of them one test on a GPU.
macro_rules! behaviours {
    ($($name:ident,)*) => {
        mod on_every_route {
            $(#[test]
            fn $name() {
                super::against_the_double(super::$name);
            })*
        }

        #[test]
        #[ignore = "needs a GPU with all three routes, and an X display on it"]
        fn a_real_driver_behaves_the_same_on_every_route() {
            in_own_process(|| {
                for &route in Route::ALL {
                    let (gl, link) = open(Some(route));
                    $(
                        println!("{link:?}: {}", stringify!($name));
                        $name(&gl, &link);
                    )*
                }
            });
        }
    };
}

behaviours! {
    textures_start_clear_and_arrive_whole_at_any_size,
    a_texture_keeps_what_a_kernel_leaves_alone,
    kernels_read_what_opengl_wrote,
    buffers_go_both_ways_beside_a_texture,
    a_blit_is_flipped_or_not_as_asked,
    overlapped_frames_arrive_in_order,
    a_failed_or_panicking_scope_still_releases,
    a_worker_uses_a_lease_until_the_loan_ends,
    the_programs_gl_state_is_kept_and_ignored,
    the_programs_gl_errors_are_reported_and_blame_no_route,
    mistakes_are_named,
}

fn against_the_double(behaviour: fn(&Gl, &Link)) {
    let act = |&route: &Route| {
        let (gl, link) = open(None);
        behaviour(&gl, &link);
        assert_eq!(link.route(), route);
    };
    scenario(&ROUTES, act, |&route, outcome| {
        assert_eq!(clean(&outcome.succeeded().stderr).acquires > 0, route != Route::Copy);
    });
}

const SIZE: [u32; 2] = [37, 21];
const ALL_ROWS: i32 = i32::MAX;

#[track_caller]
fn assert_fails<T>(outcome: Result<T, Error>, words: &str) {
    let message = outcome.err().expect(words).to_string();
    assert!(message.contains(words), "{message}");
}

fn textures_start_clear_and_arrive_whole_at_any_size(_: &Gl, link: &Link) {
    let mut kernel = kernel(link, "paint");
    for size in [[1, 1], [1, 70], [70, 1], [3, 5], [64, 16], [641, 361], [1021, 1031]] {
        let mut texture = link.texture(size, Writer::Kernels).unwrap();
        assert!(texture.read().unwrap().iter().all(|pixel| *pixel == [0; 4]));
        for frame in [1, 700] {
            paint(link, &mut kernel, &mut texture, frame, ALL_ROWS).unwrap();
            assert!(texture.read().unwrap() == painted(size, frame), "{size:?}");
        }
        assert_eq!(texture.route(), link.route());
    }
}

fn a_texture_keeps_what_a_kernel_leaves_alone(_: &Gl, link: &Link) {
    for writer in [Writer::Kernels, Writer::Both] {
        let (mut kernel, mut texture) =
            (kernel(link, "paint"), link.texture(SIZE, writer).unwrap());
        paint(link, &mut kernel, &mut texture, 1, ALL_ROWS).unwrap();
        paint(link, &mut kernel, &mut texture, 2, 5).unwrap();
        let expected = [&painted(SIZE, 2)[..5 * 37], &painted(SIZE, 1)[5 * 37..]].concat();
        assert!(texture.read().unwrap() == expected);
    }
}

fn kernels_read_what_opengl_wrote(_: &Gl, link: &Link) {
    let (mut invert, size) = (kernel(link, "invert"), [301, 203]);
    let mut pair = [Writer::OpenGl, Writer::Kernels].map(|by| link.texture(size, by).unwrap());
    let mut inverse = |pair: &mut [_; 2]| {
        link.acquire(pair, |queue, [from, to]| queue.run(&mut invert, tiles(size), &[from, to]))
    };
    for frame in [3, 4] {
        pair[0].write(&painted(size, frame)).unwrap();
        inverse(&mut pair).unwrap();
        let expected = painted(size, frame).into_iter().map(|pixel| pixel.map(|byte| !byte));
        assert!(pair[1].read().unwrap().into_iter().eq(expected));

        // A GPU may only note a clear, and leave the memory as it was.
        // SAFETY: the context is current, and the colour has four channels.
        unsafe {
            gl::BindFramebuffer(gl::FRAMEBUFFER, pair[0].framebuffer().get());
            gl::ClearBufferfv(gl::COLOR, 0, [1.0, 0.0, 0.0, 1.0].as_ptr());
        }
        inverse(&mut pair).unwrap();
        assert!(pair[1].read().unwrap().iter().all(|pixel| *pixel == [0, 255, 255, 0]));
    }
}

fn buffers_go_both_ways_beside_a_texture(_: &Gl, link: &Link) {
    let (mut add, counting): (_, Vec<u32>) = (kernel(link, "add"), (0..1 << 19).collect());
    let mut sums = link.buffer(&counting, Writer::Both).unwrap();
    let mut terms = link.buffer(&counting, Writer::OpenGl).unwrap();
    let mut texture = link.texture(SIZE, Writer::Kernels).unwrap();
    let multiple = |times: u32| counting.iter().map(|count| times * count).collect::<Vec<_>>();
    let mut step = |objects: &mut (&mut _, &mut _, &mut _)| {
        link.acquire(objects, |queue, (sums, terms, _)| {
            queue.run(&mut add, [counting.len()], &[sums, terms, &2u32])?;
            queue.read(sums)
        })
    };
    assert!(step(&mut (&mut sums, &mut terms, &mut texture)).unwrap() == multiple(3));
    assert!(sums.read().unwrap() == multiple(3));
    sums.write(&multiple(10)).unwrap();
    terms.write(&multiple(5)).unwrap();
    step(&mut (&mut sums, &mut terms, &mut texture)).unwrap();
    assert!(sums.read().unwrap() == multiple(20));
    assert_eq!(sums.route() == Route::Shared, link.route() == Route::Shared);
}

fn a_blit_is_flipped_or_not_as_asked(_: &Gl, link: &Link) {
    let [mut source, target] = [(); 2].map(|()| link.texture(SIZE, Writer::OpenGl).unwrap());
    source.write(&painted(SIZE, 1)).unwrap();
    // SAFETY: the context is current.
    unsafe { gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, target.framebuffer().get()) };
    source.blit(SIZE, Origin::BottomLeft).unwrap();
    assert!(target.read().unwrap() == painted(SIZE, 1));
    source.blit(SIZE, Origin::TopLeft).unwrap();
    assert!(target.read().unwrap().chunks(37).rev().eq(painted(SIZE, 1).chunks(37)));
}

fn overlapped_frames_arrive_in_order(_: &Gl, link: &Link) {
    let mut kernel = kernel(link, "paint");
    let mut texture = link.texture(SIZE, Writer::Kernels).unwrap();
    let lag = u32::from(link.route() == Route::Copy);
    paint(link, &mut kernel, &mut texture, 0, ALL_ROWS).unwrap();
    for frame in 1..=9 {
        link.acquire_overlapped(&mut texture, |queue, image| {
            queue.run(&mut kernel, tiles(SIZE), &[image, &frame, &ALL_ROWS])
        })
        .unwrap();
        assert!(texture.read().unwrap() == painted(SIZE, frame - lag), "{frame}");
        if frame == 4 {
            link.catch_up(&mut texture).unwrap();
            assert!(texture.read().unwrap() == painted(SIZE, 4));
        }
    }
    paint(link, &mut kernel, &mut texture, 20, ALL_ROWS).unwrap();
    link.catch_up(&mut texture).unwrap();
    assert!(texture.read().unwrap() == painted(SIZE, 20));
    // One that is dropped with a read on its way.
    link.acquire_overlapped(&mut texture, |_, _| Ok(())).unwrap();
}

fn a_failed_or_panicking_scope_still_releases(_: &Gl, link: &Link) {
    let mut kernel = kernel(link, "paint");
    let mut texture = link.texture(SIZE, Writer::Kernels).unwrap();
    for (frame, panics) in [(1u32, false), (2, true)] {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            link.acquire(&mut texture, |queue, image| {
                queue.run(&mut kernel, tiles(SIZE), &[image, &frame, &ALL_ROWS])?;
                assert!(!panics, "as it is meant to");
                queue.run(&mut kernel, tiles(SIZE), &[])
            })
        }));
        assert_eq!(outcome.ok().map(|outcome| outcome.is_err()), (!panics).then_some(true));
        assert!(texture.read().unwrap() == painted(SIZE, frame));
    }
}

fn a_worker_uses_a_lease_until_the_loan_ends(_: &Gl, link: &Link) {
    let (mut kernel, texture) = (kernel(link, "paint"), link.texture(SIZE, Writer::Kernels));
    let (loan, mut lease) = link.lend(texture.unwrap()).unwrap();
    assert!(!loan.is_returned());
    let worker = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        lease.work(|queue, image| {
            queue.run(&mut kernel, tiles(SIZE), &[image, &7u32, &ALL_ROWS])?;
            panic!("as it is meant to") as Result<(), Error>
        })
    });
    let texture = loan.reclaim().unwrap();
    assert!(texture.read().unwrap() == painted(SIZE, 7));
    assert!(worker.join().is_err());

    let (loan, lease) = link.lend(texture).unwrap();
    drop(lease);
    assert!(loan.is_returned());
    let (loan, mut lease) = link.lend(loan.reclaim().unwrap()).unwrap();
    drop(loan);
    assert_fails(lease.work(|_, _| Ok(())), "has ended");
}

fn the_programs_gl_state_is_kept_and_ignored(gl: &Gl, link: &Link) {
    let own = link.buffer(&[0u8; 4], Writer::OpenGl).unwrap();
    let bound = link.texture([1, 1], Writer::OpenGl).unwrap();
    // SAFETY: the context is current, and no pointer is passed.
    let set = |on: u32| unsafe {
        gl::PixelStorei(gl::PACK_ROW_LENGTH, 4096 * on as i32);
        gl::PixelStorei(gl::UNPACK_ROW_LENGTH, 4096 * on as i32);
        gl::BindBuffer(gl::PIXEL_PACK_BUFFER, on * own.gl_name().get());
        gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, on * own.gl_name().get());
        gl::BindTexture(gl::TEXTURE_2D, on * bound.gl_name().get());
        gl::BindFramebuffer(gl::FRAMEBUFFER, on * bound.framebuffer().get());
        gl::Scissor(0, 0, 1, 1);
        if on == 1 { gl::Enable(gl::SCISSOR_TEST) } else { gl::Disable(gl::SCISSOR_TEST) }
    };
    let variables = [
        gl::PACK_ROW_LENGTH,
        gl::UNPACK_ROW_LENGTH,
        gl::PIXEL_PACK_BUFFER_BINDING,
        gl::PIXEL_UNPACK_BUFFER_BINDING,
        gl::TEXTURE_BINDING_2D,
        gl::READ_FRAMEBUFFER_BINDING,
        gl::DRAW_FRAMEBUFFER_BINDING,
        gl::SCISSOR_TEST,
    ];
    let value = |name| {
        let mut value = 0;
        // SAFETY: the context is current, and the query writes one integer.
        unsafe { gl::GetIntegerv(name, &mut value) };
        value
    };
    set(1);
    let before = variables.map(value);
    a_texture_keeps_what_a_kernel_leaves_alone(gl, link);
    assert!(before == variables.map(value) && !before.contains(&0));
    set(0);
}

fn the_programs_gl_errors_are_reported_and_blame_no_route(_: &Gl, link: &Link) {
    let mut texture = link.texture(SIZE, Writer::Kernels).unwrap();
    let refusals = link.refusals().len();
    // SAFETY: the context is current, and GL only notes an error.
    let blunder = || unsafe { gl::BindTexture(0, 0) };
    blunder();
    assert_fails(link.acquire(&mut texture, |_, _| Ok(())), "own OpenGL calls has failed");
    blunder();
    assert_fails(link.texture(SIZE, Writer::Kernels), "GL_INVALID_ENUM");

    let mut kernel = kernel(link, "paint");
    blunder();
    let (loan, mut lease) = link.lend(texture).unwrap();
    lease
        .work(|queue, image| queue.run(&mut kernel, tiles(SIZE), &[image, &1, &ALL_ROWS]))
        .unwrap();
    drop(lease);
    blunder();
    let texture = loan.reclaim().unwrap();
    assert_fails(texture.read(), "own OpenGL calls has failed");
    assert!(texture.read().unwrap() == painted(SIZE, 1) && link.refusals().len() == refusals);
}

fn mistakes_are_named(gl: &Gl, link: &Link) {
    let (mut add, queue) = (kernel(link, "add"), link.queue());
    let (numbers, name) = (link.private_buffer(&[1u32]).unwrap(), 1u64);
    assert_fails(
        queue.run(&mut add, [1], &[&name, &numbers, &1u32]),
        "takes a buffer, and was given a value",
    );
    assert_fails(
        queue.run(&mut add, [1], &[&numbers, &numbers, &numbers]),
        "times` of the kernel `add`",
    );
    assert_fails(queue.run(&mut add, [1], &[&numbers, &numbers, &1f32]), "would misread the `f32`");
    assert_fails(queue.run(&mut add, [1], &[&numbers, &numbers, &[1, 2]]), "another size");
    assert_fails(queue.run(&mut add, [1], &[&numbers]), "takes 3 arguments, not 1");
    assert_fails(queue.write(&numbers, &[1, 2]), "holds 1 elements, not 2");
    queue.run(&mut add, [0], &[&numbers, &numbers, &1u32]).unwrap();
    assert_eq!(queue.read(&numbers).unwrap(), [1]);

    let mut drawn = link.buffer(&[1u32], Writer::OpenGl).unwrap();
    let writing = link.acquire(&mut drawn, |queue, drawn| {
        assert_fails(queue.write(drawn, &[2]), "may not write");
        queue.run(&mut add, [1], &[drawn, &numbers, &1u32])
    });
    assert_fails(writing, "must be `const`");
    assert_fails(link.buffer(&[1u32], Writer::Kernels).unwrap().write(&[2]), "only kernels");
    assert_fails(link.buffer::<u32>(&[], Writer::Both), "cannot be empty");
    assert_fails(link.texture([0, 5], Writer::Both), "from 1 to");
    assert_fails(link.texture([2, 2], Writer::Both).unwrap().write(&[[0; 4]]), "2x2");

    // SAFETY: none of these is run.
    let compile = |source, name| unsafe { link.kernel(source, name) };
    assert_fails(compile("kernel void k() { nonesuch = 1; }", "k"), "nonesuch");
    assert_fails(compile("kernel void k(int n) {}", "other"), "no kernel named `other`");
    assert_fails(
        compile("kernel void k(local int* tile) {}", "k"),
        "tile` of the kernel `k` is not",
    );

    let mut options = LinkOptions::default();
    options.route = Some(Route::Copy);
    let other = Link::open(gl, &options).unwrap();
    let foreign = other.private_buffer(&[1u32]).unwrap();
    assert_fails(other.acquire(&mut drawn, |_, _| Ok(())), "another link's");
    assert_fails(other.queue().run(&mut add, [1], &[&foreign, &foreign, &1u32]), "another link's");
    assert_fails(queue.run(&mut add, [1], &[&foreign, &numbers, &1u32]), "another link's");
    assert_fails(queue.read(&foreign), "another link's");
    assert_fails(Gl::offscreen(), "context already");
}
