//! A kernel animates the vertex buffer that OpenGL draws, on whichever device you choose.
//!
//! Written by hand, this tends to show black with no error when the device is not the one that
//! draws. Here such a device fails its trial, and the vertices are copied. Try `--device`.

#![allow(unsafe_code)]

mod common;

use common::Demo;
use common::draw::{Painter, Screenshot, Vertex};
use isolume::interop::Writer;

const COLUMNS: usize = 192;
const ROWS: usize = 40;

const SOURCE: &str = "
kernel void wave(global float4* vertices, float time) {
    size_t column = get_global_id(0), row = get_global_id(1);
    float u = 2.0f * column / get_global_size(0) - 1.0f, v = 2.0f * row / get_global_size(1) - 1.0f;
    float radius = hypot(u, v), height = cos(12.0f * radius - 3.0f * time) * exp(-1.5f * radius);
    vertices[row * get_global_size(0) + column] =
        (float4)(0.75f * u + 0.15f * v, 0.6f * v + 0.25f * height, 0.4f + 1.5f * height, 0.0f);
}";

fn main() -> Result<(), isolume::Error> {
    let mut demo = Demo::open("wave")?;
    let painter = Painter::new(demo.window.gl());
    // SAFETY: the kernel writes its own vertex, and is run once for each.
    let mut wave = unsafe { demo.link.kernel(SOURCE, "wave") }?;
    let mut vertices =
        demo.link.buffer(&vec![Vertex::default(); COLUMNS * ROWS], Writer::Kernels)?;

    while demo.next_frame()? {
        let time = demo.time();
        demo.link.acquire(&mut vertices, |queue, vertices| {
            queue.run(&mut wave, [COLUMNS, ROWS], &[vertices, &time])
        })?;
        painter.start_window(&demo.window);
        painter.lines(&vertices, COLUMNS);

        if demo.is_checking {
            let screenshot = Screenshot::of(&demo.window);
            for (index, vertex) in vertices.read()?.into_iter().enumerate() {
                let is_right = (vertex[1] - expected_y(index, time)).abs() < 1e-4;
                assert!(is_right && screenshot.shows(vertex), "vertex {index}: {vertex:?}");
            }
        }
    }
    demo.conclude(vertices.route());
    Ok(())
}

fn expected_y(index: usize, time: f32) -> f32 {
    let centred = |at: usize, count: usize| 2.0 * at as f32 / count as f32 - 1.0;
    let (u, v) = (centred(index % COLUMNS, COLUMNS), centred(index / COLUMNS, ROWS));
    let radius = u.hypot(v);
    0.6 * v + 0.25 * (12.0 * radius - 3.0 * time).cos() * (-1.5 * radius).exp()
}
