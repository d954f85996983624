//! Many frames and resizes, with every pixel of every frame checked.

use isolume::interop::{Link, Origin, Route, Writer};
use rand::{Rng, SeedableRng};

use super::rig::{ROUTES, clean, in_own_process, kernel, open, paint, painted, scenario};

/// What a process holds.
#[derive(Clone, Copy, Debug)]
struct Usage {
    files: usize,
    host_kib: i64,
}

impl Usage {
    fn now() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        Self {
            files: std::fs::read_dir("/proc/self/fd").unwrap().count(),
            host_kib: resident.trim().trim_end_matches(" kB").parse().unwrap(),
        }
    }
}

/// Calls `between` after each size's frames, when no texture is alive.
fn soak(link: &Link, resizes: u32, frames_each: u32, largest: [u32; 2], mut between: impl FnMut()) {
    let (mut kernel, mut random) = (kernel(link, "paint"), rand::rngs::StdRng::seed_from_u64(1));
    for resize in 0..resizes {
        // The first is the largest, so that the heap has grown before it is measured.
        let size =
            largest.map(|side| if resize == 0 { side } else { random.random_range(1..=side) });
        let [mut texture, screen] =
            [Writer::Kernels, Writer::OpenGl].map(|writer| link.texture(size, writer).unwrap());
        // SAFETY: the context is current.
        unsafe { gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, screen.framebuffer().get()) };
        for frame in resize * frames_each..(resize + 1) * frames_each {
            paint(link, &mut kernel, &mut texture, frame, i32::MAX).unwrap();
            texture.blit(size, Origin::BottomLeft).unwrap();
            assert!(screen.read().unwrap() == painted(size, frame), "frame {frame} at {size:?}");
        }
        drop((texture, screen));
        between();
    }
}

#[test]
fn objects_and_files_do_not_pile_up() {
    let act = |_: &Route| {
        let mut files = Vec::new();
        soak(&open(None).1, 40, 10, [90, 60], || files.push(Usage::now().files));
        assert!(files.iter().all(|count| *count <= files[0]), "{files:?}");
    };
    scenario(&ROUTES, act, |_, outcome| {
        assert!(clean(&outcome.succeeded().stderr).most_objects < 30)
    });
}

#[test]
#[ignore = "needs an NVIDIA GPU to itself, and an X display on it"]
fn twenty_thousand_frames_by_each_zero_copy_route_are_right_and_memory_stays_flat() {
    in_own_process(soak_zero_copy_routes);
}

fn soak_zero_copy_routes() {
    const CURRENT_AVAILABLE_VIDMEM_NVX: u32 = 0x9049;
    for route in [Route::Shared, Route::External] {
        let ((_gl, link), mut samples) = (open(Some(route)), Vec::new());
        soak(&link, 200, 100, [1024, 576], || {
            let mut free_kib = 0;
            // SAFETY: the context is current, and the query writes one integer.
            unsafe {
                gl::Finish();
                gl::GetIntegerv(CURRENT_AVAILABLE_VIDMEM_NVX, &mut free_kib);
            }
            samples.push((Usage::now(), i64::from(free_kib)));
        });
        // One sample is off by megabytes, so take the mean of 40, early and late.
        let [early, late] = [&samples[10..50], &samples[160..]].map(|samples| {
            let mean = |of: fn(&(Usage, i64)) -> i64| samples.iter().map(of).sum::<i64>() / 40;
            [
                mean(|sample| sample.0.files as i64),
                mean(|sample| sample.0.host_kib),
                mean(|sample| sample.1),
            ]
        });
        println!("{link:?}: files, host KiB and free device KiB went from {early:?} to {late:?}");
        // A leaked texture at each resize would be 90 MB, and 300 bytes at each frame 4.5 MB.
        assert!(late[0] <= early[0] && late[1] - early[1] < 4 << 10);
        assert!(late[2] > 0 && early[2] - late[2] < 4 << 10);
    }
}
