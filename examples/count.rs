//! OpenGL draws into a shared texture, and a kernel counts its lit pixels, 51 times a frame.
//!
//! Written by hand, this tends to hang in the blocking read, after a missed wait or leaked events.
//! Here the scope waits and frees, and a call that stalls all the same is named on stderr.

#![allow(unsafe_code)]

mod common;

use common::Demo;
use common::draw::{Painter, Vertex};
use isolume::interop::{Origin, Writer};

const PASSES: usize = 51;
const DOTS: usize = 30;
const SIDE: usize = 224;

const SOURCE: &str = "
kernel void count(read_only image2d_t image, volatile global uint* lit) {
    if (read_imagef(image, (int2)(get_global_id(0), get_global_id(1))).z > 0.0f) atomic_inc(lit);
}";

fn main() -> Result<(), isolume::Error> {
    let mut demo = Demo::open("count")?;
    let painter = Painter::new(demo.window.gl());
    // SAFETY: the kernel reads its own pixel, is run once for each, and has its one counter.
    let mut count = unsafe { demo.link.kernel(SOURCE, "count") }?;
    let mut canvas = demo.link.texture([SIDE as u32; 2], Writer::OpenGl)?;
    let mut dots = demo.link.buffer(&row(0, 0.0), Writer::OpenGl)?;
    let counter = demo.link.private_buffer(&[0u32])?;

    while demo.next_frame()? {
        painter.start_texture(&canvas);
        let mut lit = 0;
        for pass in 0..PASSES {
            dots.write(&row(pass, demo.time()))?;
            painter.dots(&dots);
            lit = demo.link.acquire(&mut canvas, |queue, image| {
                queue.write(&counter, &[0])?;
                queue.run(&mut count, [SIDE, SIDE], &[image, &counter])?;
                Ok(queue.read(&counter)?[0] as usize)
            })?;
            assert!(!demo.is_checking || lit == 4 * DOTS * (pass + 1), "pass {pass} counted {lit}");
        }
        painter.start_window(&demo.window);
        canvas.blit(demo.window.size(), Origin::BottomLeft)?;
        if demo.frame % 60 == 1 && !demo.is_checking {
            println!("frame {}: {lit} pixels are lit", demo.frame);
        }
    }
    demo.conclude(canvas.route());
    Ok(())
}

/// Each dot is on a corner of the pixel grid and clear of the others, so it lights four pixels.
fn row(pass: usize, time: f32) -> Vec<Vertex> {
    let sway = (0.2 * pass as f32 + 2.0 * time).sin();
    let to_clip = |pixel: f32| 2.0 * pixel / SIDE as f32 - 1.0;
    let (left, y) = ((25.0 + 16.0 * sway).round(), to_clip(12.0 + 4.0 * pass as f32));
    (0..DOTS).map(|dot| [to_clip(left + 6.0 * dot as f32), y, 0.5 + 0.5 * sway, 0.0]).collect()
}
