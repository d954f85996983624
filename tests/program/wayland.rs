//! `view` under a Wayland compositor, with no X server.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use image::RgbImage;

use crate::screen::{Process, eventually};
use crate::test_dir::TestDir;
use crate::viewer::LOPSIDED;

fn contains(screen: &RgbImage, picture: &RgbImage) -> bool {
    let is_at = |left: u32, top: u32| {
        picture.enumerate_pixels().all(|(x, y, pixel)| screen[(left + x, top + y)] == *pixel)
    };
    (0..=screen.height() - picture.height())
        .any(|top| (0..=screen.width() - picture.width()).any(|left| is_at(left, top)))
}

#[test]
fn the_window_is_opaque_and_equals_render() {
    let dir = TestDir::with(&[("scene.kdl", LOPSIDED)]);
    fs::set_permissions(&dir, fs::Permissions::from_mode(0o700)).unwrap();
    let client = |mut command: Command| {
        command.current_dir(&dir).env_remove("DISPLAY").env("XDG_RUNTIME_DIR", dir.as_ref());
        command.env("WAYLAND_DISPLAY", "wayland-test");
        command
    };
    let weston = client(Command::new("weston"))
        .args(["--backend=headless-backend.so", "--use-gl", "--no-config", "--idle-time=0"])
        .args(["--socket=wayland-test", "--width=640", "--height=480", "--debug"])
        .stderr(Stdio::null())
        .spawn();
    let _weston = Process(weston.expect("install weston; scripts/test does"));
    assert!(eventually(|| dir.path("wayland-test").exists()));

    let look = "scene.kdl --shading classic --samples 2 --size 161x121";
    let mut viewer = client(dir.command(&format!("view {look}")));
    // The log shows the format of each buffer that the window hands in.
    viewer.env("WAYLAND_DEBUG", "client").stderr(fs::File::create(dir.path("log")).unwrap());
    let (_viewer, expected) = (Process(viewer.spawn().unwrap()), dir.render(look));
    let is_shown = eventually(|| {
        assert!(client(Command::new("weston-screenshooter")).status().unwrap().success());
        let shot = dir.files().into_iter().find(|name| name.starts_with("wayland-screenshot"));
        fs::rename(dir.path(&shot.unwrap()), dir.path("screen.png")).unwrap();
        contains(&dir.picture("screen.png"), &expected)
    });
    let log = fs::read_to_string(dir.path("log")).unwrap();
    assert!(is_shown, "{log}");

    // Width, height, row bytes and format; 1 is XRGB8888, which has no alpha.
    let buffers =
        || log.lines().filter(|line| line.contains("create_buffer") && line.contains("161, 121,"));
    assert!(buffers().count() > 0 && buffers().all(|line| line.ends_with(", 1)")), "{log}");
}
