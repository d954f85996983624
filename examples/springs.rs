//! A worker thread steps a cloth of springs between two shared buffers, in turn.
//!
//! Written by hand, this tends to crash in the acquire, on a thread that has no OpenGL context. Here
//! the buffers cannot leave the window's thread. It acquires them, and the worker gets a lease.

#![allow(unsafe_code)]

mod common;

use std::sync::mpsc::channel;

use common::Demo;
use common::draw::{Painter, Screenshot, Vertex};
use isolume::Error;
use isolume::interop::{ClBuffer, Kernel, Lease, Queue, Writer};

const COLUMNS: usize = 48;
const ROWS: usize = 32;
const SPACING: f32 = 0.03;

/// Verlet's method: the next place overwrites the one before this.
const SOURCE: &str = "
kernel void step_cloth(global const float4* now, global float4* before, float spacing, float time) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int2 size = (int2)(get_global_size(0), get_global_size(1));
    int index = at.y * size.x + at.x;
    if (at.y == 0 && (at.x % 12 == 0 || at.x == size.x - 1)) return;

    float2 place = now[index].xy, pull = 0.0f;
    for (int side = 0; side < 4; side++) {
        int2 other = at + (int2)((side == 0) - (side == 1), (side == 2) - (side == 3));
        if (any(other < 0) || any(other >= size)) continue;
        float2 spring = now[other.y * size.x + other.x].xy - place;
        pull += 0.4f * (spring - spacing * normalize(spring));
    }
    float2 wind_and_weight = 2e-5f * (float2)(0.4f * sin(1.5f * time + 3.0f * place.y), -1.0f);
    float2 next = place + 0.998f * (place - before[index].xy) + pull + wind_and_weight;
    before[index] = (float4)(next, 1.0f - (float)at.y / size.y, 0.0f);
}";

type Cloths = [ClBuffer<Vertex>; 2];

/// A frame's steps. They leave the newest places in the first buffer.
fn advance(queue: &Queue, step: &mut Kernel, [a, b]: &Cloths, time: f32) -> Result<(), Error> {
    for [now, before] in [[a, b], [b, a]].repeat(4) {
        queue.run(step, [COLUMNS, ROWS], &[now, before, &SPACING, &time])?;
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    let mut demo = Demo::open("springs")?;
    let (link, painter) = (&demo.link, Painter::new(demo.window.gl()));
    // SAFETY: the kernel stays within a grid of its own size, and both buffers are of that size.
    let compile = || unsafe { link.kernel(SOURCE, "step_cloth") };
    let flat: Vec<Vertex> = (0..COLUMNS * ROWS)
        .map(|index| [index % COLUMNS, index / COLUMNS].map(|at| SPACING * at as f32))
        .map(|[x, y]| [x - 0.7, 0.75 - y, 1.0, 0.0])
        .collect();
    let mut cloths = [link.buffer(&flat, Writer::Kernels)?, link.buffer(&flat, Writer::Kernels)?];
    // The check takes the same steps with nothing shared.
    let twins = [link.private_buffer(&flat)?, link.private_buffer(&flat)?];
    let (mut step, mut twin_step) = (compile()?, compile()?);

    let (jobs, inbox) = channel::<(Lease<Cloths>, f32)>();
    let worker = std::thread::spawn(move || {
        inbox.into_iter().try_for_each(|(mut lease, time)| {
            lease.work(|queue, cloths| advance(queue, &mut step, cloths, time))
        })
    });

    while demo.next_frame()? {
        let (loan, lease) = demo.link.lend(cloths)?;
        let is_working = jobs.send((lease, demo.time())).is_ok();
        // This thread is free for whatever does not need the buffers.
        painter.start_window(&demo.window);
        cloths = loan.reclaim()?;
        if !is_working {
            break;
        }
        painter.lines(&cloths[0], COLUMNS);
        painter.dots(&cloths[0]);

        if demo.is_checking {
            advance(demo.link.queue(), &mut twin_step, &twins, demo.time())?;
            let (places, screenshot) = (cloths[0].read()?, Screenshot::of(&demo.window));
            assert!(places == demo.link.queue().read(&twins[0])? && places != flat);
            assert!(places.into_iter().all(|place| screenshot.shows(place)));
        }
    }
    drop(jobs);
    worker.join().expect("the worker has panicked")?;
    demo.conclude(cloths[0].route());
    Ok(())
}
