//! A kernel moves points in a shared vertex buffer, at speeds that only OpenCL holds.
//!
//! Written by hand, this tends to crash: the GL name is passed where the `cl_mem` belongs, and the
//! status goes unread. Here those are different types, and every status is a `Result`.

#![allow(unsafe_code)]

mod common;

use std::f32::consts::PI;

use common::Demo;
use common::draw::{Painter, Screenshot, Vertex};
use isolume::interop::Writer;

const COUNT: usize = 6000;

const SOURCE: &str = "
kernel void orbit(global float4* points, global const float* speeds, float elapsed) {
    size_t index = get_global_id(0);
    float2 at = points[index].xy;
    float cosine, sine = sincos(speeds[index] * elapsed, &cosine);
    points[index].xy = cosine * at + sine * (float2)(-at.y, at.x);
}";

fn main() -> Result<(), isolume::Error> {
    let mut demo = Demo::open("particles")?;
    let painter = Painter::new(demo.window.gl());
    // SAFETY: the kernel uses its own element of two buffers of `COUNT`, and is run that often.
    let mut orbit = unsafe { demo.link.kernel(SOURCE, "orbit") }?;
    let start: Vec<_> = (0..COUNT).map(|index| place(index, 0.0)).collect();
    let mut points = demo.link.buffer(&start, Writer::Kernels)?;
    let speeds = demo.link.private_buffer(&(0..COUNT).map(speed).collect::<Vec<_>>())?;

    let mut time = 0.0;
    while demo.next_frame()? {
        let elapsed = demo.time() - time;
        time += elapsed;
        demo.link.acquire(&mut points, |queue, points| {
            queue.run(&mut orbit, [COUNT], &[points, &speeds, &elapsed])
        })?;
        painter.start_window(&demo.window);
        painter.dots(&points);

        if demo.is_checking {
            let screenshot = Screenshot::of(&demo.window);
            for (index, point) in points.read()?.into_iter().enumerate() {
                let [x, y, ..] = place(index, time);
                let is_right = (point[0] - x).hypot(point[1] - y) < 1e-4;
                assert!(is_right && screenshot.shows(point), "point {index}: {point:?}");
            }
        }
    }
    demo.conclude(points.route());
    Ok(())
}

fn radius(index: usize) -> f32 {
    0.05 + 0.9 * index as f32 / COUNT as f32
}

/// In radians a second. The inner points lead, which winds the arms up.
fn speed(index: usize) -> f32 {
    0.25 / radius(index).sqrt()
}

fn place(index: usize, time: f32) -> Vertex {
    let (arm, scatter) = ((index % 3) as f32, (index as f32 * 0.618_034).fract());
    let angle = 2.0 / 3.0 * PI * arm + scatter * scatter + speed(index) * time;
    [radius(index) * angle.cos(), radius(index) * angle.sin(), 1.0 - radius(index), 0.0]
}
