//! Runs programs, and parts of tests, against the double.

use std::path::PathBuf;
use std::process::Command;

use isolume::interop::{Gl, Kernel, Link, LinkOptions, Route, SharedTexture};

use crate::test_dir::{Outcome, TestDir};

/// The double's plays that lead to each route, when none is named.
pub const ROUTES: [(&str, Route); 4] = [
    ("", Route::Shared),
    ("Bgra Unlisted", Route::Shared),
    ("Refuses External", Route::External),
    ("Refuses", Route::Copy),
];

/// Where Cargo has put the tests and their libraries.
pub fn build_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

pub fn with_double<'a>(command: &'a mut Command, dir: &TestDir, plays: &str) -> &'a mut Command {
    let double = build_folder().join("libdouble.so");
    let vendor =
        serde_json::json!({"file_format_version": "1.0.0", "ICD": {"library_path": double}});
    dir.write("double/egl.json", &vendor.to_string());
    if !dir.path("double/libGLX_double.so.0").exists() {
        std::os::unix::fs::symlink(&double, dir.path("double/libGLX_double.so.0")).unwrap();
    }
    let has_two_devices = ["Laptop", "Twins", "Pair"].iter().any(|name| plays.contains(name));
    command
        .env("DOUBLE_PLAYS", plays)
        .env("OPENCL_LAYERS", double)
        .env("POCL_DEVICES", if has_two_devices { "pthread pthread" } else { "pthread" })
        .env("__EGL_VENDOR_LIBRARY_FILENAMES", dir.path("double/egl.json"))
        .env("__GLX_VENDOR_LIBRARY_NAME", "double")
        .env("LD_LIBRARY_PATH", dir.path("double"))
        .env("LIBGL_ALWAYS_SOFTWARE", "1")
        .env("VK_LOADER_DRIVERS_SELECT", "lvp*")
        // PoCL poses as a GPU, but compiles as slowly as ever.
        .env("ISOLUME_PATIENCE", if plays.contains("Stalls") { "0.4" } else { "600" })
}

/// Runs an ignored test's `act` in a process of its own. Only one thread of a process ever gets a window, and so GLX.
pub fn in_own_process(act: impl Fn()) {
    const VARIABLE: &str = "ISOLUME_TEST_IS_ALONE";
    if std::env::var_os(VARIABLE).is_some() {
        return act();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--ignored", "--nocapture"]);
    let outcome = Outcome::of(command.env(VARIABLE, "1")).succeeded();
    assert!(outcome.stdout.contains("1 passed"), "{outcome:?}");
    print!("{}", outcome.stdout);
}

/// For each case, runs `act` in a process of its own, against the double with the case's faults,
/// and then gives `judge` the outcome. A test calls this once.
pub fn scenario<Case>(cases: &[(&str, Case)], act: impl Fn(&Case), judge: impl Fn(&Case, Outcome)) {
    const VARIABLE: &str = "ISOLUME_TEST_CASE";
    if let Ok(number) = std::env::var(VARIABLE) {
        return act(&cases[number.parse::<usize>().unwrap()].1);
    }
    let (dir, thread) = (TestDir::with(&[]), std::thread::current());
    for (number, (plays, case)) in cases.iter().enumerate() {
        println!("case {number}: {plays}");
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([thread.name().unwrap(), "--exact", "--nocapture"]);
        command
            .env(VARIABLE, number.to_string())
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        judge(case, Outcome::of(with_double(&mut command, &dir, plays)));
    }
}

/// What the double has counted.
pub struct Tally {
    pub acquires: usize,
    pub most_objects: usize,
}

/// Expects no breach, and nothing left alive.
#[track_caller]
pub fn clean(stderr: &str) -> Tally {
    let report = stderr.lines().find_map(|line| line.strip_prefix("double: "));
    assert!(report.is_some_and(|report| report.ends_with("alive: []")), "{stderr}");
    let numbers: Vec<_> = report.unwrap().split(' ').flat_map(str::parse).collect();
    Tally { acquires: numbers[0], most_objects: numbers[1] }
}

pub fn open(route: Option<Route>) -> (Gl, Link) {
    let (gl, mut options) = (Gl::offscreen().unwrap(), LinkOptions::default());
    options.route = route;
    let link = Link::open(&gl, &options).unwrap();
    (gl, link)
}

/// A work-group of one size spares PoCL a compilation for each size of texture.
const SOURCE: &str = "
#define TILED __attribute__((reqd_work_group_size(8, 8, 1)))
#define AT (int2)(get_global_id(0), get_global_id(1))

kernel TILED void paint(write_only image2d_t image, uint frame, int rows) {
    uint4 bytes = (uint4)(AT.x + frame, AT.y + 3 * frame, AT.x / 256 + 16 * (AT.y / 256), frame / 256);
    if (AT.x < get_image_width(image) && AT.y < min(rows, get_image_height(image)))
        write_imagef(image, AT, convert_float4(bytes & 255u) / 255.0f);
}

kernel TILED void invert(read_only image2d_t from, write_only image2d_t to) {
    if (all(AT < get_image_dim(to))) write_imagef(to, AT, 1.0f - read_imagef(from, AT));
}

kernel void add(global uint* sums, global const uint* terms, uint times) {
    sums[get_global_id(0)] += times * terms[get_global_id(0)];
}";

/// `paint`, `invert` or `add`.
pub fn kernel(link: &Link, name: &str) -> Kernel {
    // SAFETY: the first two test their bounds, and `add` is run once for each element.
    unsafe { link.kernel(SOURCE, name) }.unwrap()
}

pub fn tiles(size: [u32; 2]) -> [usize; 2] {
    size.map(|side| side.next_multiple_of(8) as usize)
}

/// Paints the first `rows` rows with this frame.
pub fn paint(
    link: &Link,
    kernel: &mut Kernel,
    texture: &mut SharedTexture,
    frame: u32,
    rows: i32,
) -> Result<(), isolume::Error> {
    link.acquire(texture, |queue, image| {
        queue.run(kernel, tiles(image.size()), &[image, &frame, &rows])
    })
}

/// What `paint` makes of all rows.
pub fn painted([width, height]: [u32; 2], frame: u32) -> Vec<[u8; 4]> {
    let pixel = |x: u32, y: u32| [x + frame, y + 3 * frame, x / 256 + 16 * (y / 256), frame / 256];
    (0..height).flat_map(|y| (0..width).map(move |x| pixel(x, y).map(|byte| byte as u8))).collect()
}
