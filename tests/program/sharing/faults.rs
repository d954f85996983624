//! Drivers that misbehave.

use isolume::interop::{Gl, Link, LinkOptions, Route, Writer};

use super::rig::{clean, kernel, open, paint, painted, scenario, with_double};
use crate::screen::{Screen, Window, eventually};
use crate::test_dir::{Outcome, TestDir};
use crate::viewer::LOPSIDED;

const SIZE: [u32; 2] = [37, 21];

/// Expects a clean end, and one note with these words.
#[track_caller]
fn noted_once(outcome: Outcome, words: &str) {
    let stderr = outcome.succeeded().stderr;
    clean(&stderr);
    assert!(
        stderr.lines().filter(|line| line.starts_with("note: ") && line.contains(words)).count()
            == 1,
        "{stderr}"
    );
}

#[test]
fn a_driver_that_cannot_share_is_passed_over_with_the_reason() {
    let cases = [
        ("Refuses", "clCreateFromGLTexture failed with CL_INVALID_OPERATION (-59)"),
        ("UnknownCode", "clCreateContext failed with a status that OpenCL does not define (-9999)"),
        ("DropsWrites External", "OpenGL read 851 wrong pixels"),
        ("Freezes", "OpenGL read 851 wrong pixels"),
        ("WrongFormat", "in another format"),
        ("FailsAcquire External", "clEnqueueAcquireGLObjects failed"),
        ("FailsRelease External", "clEnqueueReleaseGLObjects failed"),
    ];
    let act = |reason: &&str| {
        let (gl, link) = open(None);
        let mut texture = link.texture(SIZE, Writer::Kernels).unwrap();
        paint(&link, &mut kernel(&link, "paint"), &mut texture, 1, 99).unwrap();
        assert!(link.route() == Route::Copy && texture.read().unwrap() == painted(SIZE, 1));
        let refusals = link.refusals();
        assert!(refusals.iter().map(|refusal| refusal.route).eq([Route::Shared, Route::External]));
        assert!(refusals[0].reason.contains(reason), "{refusals:?}");

        let mut options = LinkOptions::default();
        options.quiet = true;
        assert_eq!(Link::open(&gl, &options).unwrap().route(), Route::Copy);
        options.route = Some(Route::Shared);
        assert!(Link::open(&gl, &options).unwrap_err().to_string().contains(reason));
    };
    scenario(&cases, act, |reason, outcome| noted_once(outcome, reason));
}

#[test]
fn a_route_that_fails_mid_run_is_left_for_good_and_loses_nothing() {
    let cases = [
        ("FailsAcquire@14", "`shared` failed (clEnqueueAcquireGLObjects"),
        ("FailsRelease@14", "`shared` failed (clEnqueueReleaseGLObjects"),
        ("FailsRelease@14 Bgra", "`shared` failed (clEnqueueReleaseGLObjects"),
        ("FailsAcquire@14 Refuses External", "`external` failed (clEnqueueAcquireExternal"),
        ("FailsRelease@14 Refuses External", "`external` failed (clEnqueueReleaseExternal"),
    ];
    let act = |_: &&str| {
        let (_gl, link) = open(None);
        let (mut painter, mut add) = (kernel(&link, "paint"), kernel(&link, "add"));
        let [mut busy, mut idle] = [(); 2].map(|()| link.texture(SIZE, Writer::Kernels).unwrap());
        let mut sum = link.buffer(&[0u32], Writer::Kernels).unwrap();
        let (names, one) = ([busy.gl_name(), sum.gl_name()], link.private_buffer(&[1u32]).unwrap());
        paint(&link, &mut painter, &mut idle, 5, 99).unwrap();
        assert_ne!(busy.route(), Route::Copy);

        // Each frame paints fewer rows, so that the texture remembers them all.
        let mut expected = painted(SIZE, 0);
        for frame in 0..21u32 {
            let rows = 21 - frame as usize;
            link.acquire(&mut (&mut busy, &mut sum), |queue, (image, sum)| {
                queue.run(&mut painter, [40, 24], &[image, &frame, &(rows as i32)])?;
                queue.run(&mut add, [1], &[sum, &one, &1u32])
            })
            .unwrap();
            expected[..37 * rows].copy_from_slice(&painted(SIZE, frame)[..37 * rows]);
            assert!(busy.read().unwrap() == expected && sum.read().unwrap() == [frame + 1]);
        }
        paint(&link, &mut painter, &mut idle, 0, 0).unwrap();
        assert!(idle.read().unwrap() == painted(SIZE, 5));
        let new = link.texture(SIZE, Writer::Both).unwrap();
        assert_eq!(
            [link.route(), busy.route(), idle.route(), sum.route(), new.route()],
            [Route::Copy; 5]
        );
        assert_eq!(names, [busy.gl_name(), sum.gl_name()]);
    };
    scenario(&cases, act, |reason, outcome| noted_once(outcome, reason));
}

#[test]
fn a_failure_that_shows_only_in_an_event_costs_one_frame() {
    let act = |(): &()| {
        let (_gl, link) = open(None);
        let (mut kernel, mut texture) =
            (kernel(&link, "paint"), link.texture(SIZE, Writer::Kernels).unwrap());
        let done =
            [1, 2, 3].map(|frame| paint(&link, &mut kernel, &mut texture, frame, 99).is_ok());
        assert!(done == [true, false, true] && texture.read().unwrap() == painted(SIZE, 3));
    };
    scenario(&[("FailsLate@5", ())], act, |(), outcome| noted_once(outcome, "frames now take"));
}

#[test]
fn each_new_object_is_validated() {
    let cases = [
        ("DropsWideWrites", ("frames now take the `copy`", Route::Copy)),
        ("DropsReads", ("OpenCL read 60000 wrong pixels", Route::Copy)),
        ("RefusesBuffers", ("buffers now take the `copy`", Route::Shared)),
    ];
    let act = |&(_, route): &(&str, Route)| {
        let (_gl, link) = open(None);
        assert_eq!(link.route(), Route::Shared);
        let mut texture = link.texture([300, 200], Writer::Both).unwrap();
        paint(&link, &mut kernel(&link, "paint"), &mut texture, 1, 200).unwrap();
        assert_eq!(texture.route(), route);
        assert!(texture.read().unwrap() == painted([300, 200], 1));
        for _ in 0..2 {
            let buffer = link.buffer(&[1u8, 2, 3], Writer::Kernels).unwrap();
            assert!(buffer.route() == Route::Copy && buffer.read().unwrap() == [1, 2, 3]);
        }
    };
    scenario(&cases, act, |(words, _), outcome| noted_once(outcome, words));
}

#[test]
fn a_named_route_that_fails_mid_run_is_an_error() {
    let act = |call: &&str| {
        let (_gl, link) = open(Some(Route::Shared));
        let mut texture = link.texture(SIZE, Writer::Kernels).unwrap();
        let error = link.acquire(&mut texture, |_, _| Ok(())).unwrap_err().to_string();
        assert!(error.contains(call) && link.route() == Route::Shared, "{error}");
        assert!(texture.read().is_ok() && link.acquire(&mut texture, |_, _| Ok(())).is_err());
    };
    let cases = [("FailsAcquire@4", "Acquire"), ("FailsRelease@4", "Release")];
    scenario(&cases, act, |_, outcome| _ = clean(&outcome.succeeded().stderr));
}

#[test]
fn a_call_that_stalls_is_named_while_it_does() {
    let cases = [("Stalls@1", "clFinish"), ("StallsGl@1", "glFinish")];
    scenario(
        &cases,
        |_| drop(open(None)),
        |call, outcome| {
            let stderr = outcome.succeeded().stderr;
            let lines = [
                format!("warning: {call} has not returned after 400ms, on the thread"),
                format!("warning: {call} has not returned after 1.6s"),
                format!("note: {call} returned after"),
            ];
            let mut rest = stderr.lines();
            assert!(lines.iter().all(|line| rest.any(|found| found.starts_with(line))), "{stderr}");
        },
    );
}

#[test]
fn the_best_gpu_is_taken_and_of_equals_the_one_that_draws() {
    let cases =
        [("Laptop External", ("Other", Route::Copy)), ("Twins", ("Drawing", Route::Shared))];
    let act = |&(name, route): &(&str, Route)| {
        let (_gl, link) = open(None);
        assert!(link.device_name().starts_with(name) && link.route() == route, "{link:?}");
        assert!(link.refusals().iter().all(|refusal| refusal.reason.contains("another device")));
    };
    scenario(&cases, act, |_, outcome| _ = clean(&outcome.succeeded().stderr));
}

#[test]
fn a_kernel_may_outlive_its_context_and_another_may_follow() {
    let act = |(): &()| {
        let straggler = kernel(&open(None).1, "paint");
        assert_eq!(open(None).1.route(), Route::Shared);
        drop(straggler);
    };
    scenario(&[("", ())], act, |(), outcome| _ = clean(&outcome.succeeded().stderr));
}

#[test]
fn a_context_made_elsewhere_can_be_adopted() {
    use glutin::api::egl::{device::Device, display::Display};
    use glutin::config::{ConfigSurfaceTypes, ConfigTemplateBuilder};
    use glutin::prelude::*;

    // SAFETY: the context is current from before the `Gl` until after it and its link.
    let act = |(): &()| unsafe {
        let device = Device::query_devices().unwrap().last().unwrap();
        let display = Display::with_device(&device, None).unwrap();
        let wanted = ConfigTemplateBuilder::new().with_surface_type(ConfigSurfaceTypes::empty());
        let config = display.find_configs(wanted.build()).unwrap().next().unwrap();
        let context = display.create_context(&config, &Default::default()).unwrap();
        let _current = context.make_current_surfaceless().unwrap();
        let gl = Gl::from_current(move |name| display.get_proc_address(name)).unwrap();
        assert_eq!(Link::open(&gl, &LinkOptions::default()).unwrap().route(), Route::Shared);
    };
    scenario(&[("", ())], act, |(), outcome| _ = clean(&outcome.succeeded().stderr));
}

#[test]
fn a_dropped_window_leaves_the_screen_though_its_link_lives_on() {
    let act = |(): &()| {
        let screen = Screen::start();
        // SAFETY: this process runs one test, and has no other thread that reads the environment.
        unsafe { std::env::set_var("DISPLAY", &screen.display) };
        let is_shown = || !screen.xdotool("search --onlyvisible --name fleeting").is_empty();
        for _ in 0..2 {
            let mut window = isolume::interop::Window::open("fleeting", [64, 48]).unwrap();
            let _link = Link::open(window.gl(), &LinkOptions::default()).unwrap();
            assert!(window.next_frame().unwrap() && eventually(is_shown));
            drop(window);
            assert!(eventually(|| !is_shown()));
        }
    };
    scenario(&[("", ())], act, |(), outcome| _ = clean(&outcome.succeeded().stderr));
}

#[test]
fn devices_shows_each_route_with_its_result_and_remedy() {
    let dir = TestDir::with(&[]);
    let run = |flags| {
        let mut command = dir.command(flags);
        Outcome::of(with_double(&mut command, &dir, "Laptop Refuses External")).succeeded()
    };
    let (listing, text) = (run("devices --json").json(), run("devices").stdout);
    assert_eq!(listing["opengl"]["binding"], "EGL");
    let [drawing, other] = [0, 1].map(|index| &listing["devices"][index]);
    assert!(drawing["route"] == "external" && drawing["default"] == false, "{listing}");
    assert!(other["route"] == "copy" && other["default"] == true, "{listing}");
    for (device, works) in [(drawing, [false, true, true]), (other, [false, false, true])] {
        for ((trial, route), works) in
            device["routes"].as_array().unwrap().iter().zip(Route::ALL).zip(works)
        {
            assert!(trial["route"] == route.to_string() && trial["works"] == works, "{trial}");
            for words in ["reason", "remedy"].map(|key| trial[key].as_str()) {
                assert_eq!(words.is_some_and(|words| text.contains(words)), !works, "{text}");
            }
        }
    }
}

#[test]
fn the_window_equals_render_by_each_route_and_through_a_failure() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", LOPSIDED)]));
    let look = "scene.kdl --shading classic --samples 2";
    for (plays, first, last) in [
        ("Bgra", "shared", "shared"),
        ("Refuses External", "external", "external"),
        ("DropsWideWrites", "shared", "copy"),
        ("FailsLate@6", "copy", "copy"),
    ] {
        let mut command = dir.command(&format!("view {look} --size 161x121"));
        let mut window = Window::open(&screen, &dir, with_double(&mut command, &dir, plays));
        for (width, height, route) in [(161, 121, first), (301, 77, last)] {
            let expected = dir.render(&format!("{look} --size {width}x{height}"));
            window.input(&format!("windowsize @ {width} {height}"));
            window.await_that(&format!("it equals the render, by {route}"), |window| {
                window.screenshot() == expected && window.title().contains(&format!("| {route} |"))
            });
        }
        window.quit();
        clean(&std::fs::read_to_string(dir.path("stderr")).unwrap());
    }
}
