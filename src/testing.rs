//! What the unit tests share. They run on the default device: PoCL, where there is no GPU.

use std::sync::LazyLock;

use image::RgbaImage;

use crate::evaluate::Method;
use crate::gpu::cl::{Context, Device, Queue};
use crate::math::Size;
use crate::render::{Look, Renderer, World};
use crate::scene::model::Viewpoint;
use crate::scene::{Bindings, Scene};

/// A queue of its own, in the one context that all tests use.
pub(crate) fn queue() -> Queue {
    static CONTEXT: LazyLock<Context> =
        LazyLock::new(|| Context::new(&Device::choose(None).unwrap()).unwrap());
    Queue::new(&CONTEXT).unwrap()
}

pub(crate) fn world(kdl: &str) -> World {
    World::new(&Scene::from_kdl("test.kdl", kdl).unwrap(), &Bindings::default()).unwrap()
}

pub(crate) fn picture(
    world: &World,
    look: Look,
    method: Option<Method>,
    size: Size,
    samples: u32,
) -> RgbaImage {
    let (queue, camera) = (queue(), world.camera(Viewpoint::default(), size.aspect()).unwrap());
    let mut renderer = Renderer::new(&queue, world, look, method).unwrap();
    renderer.still(&queue, camera, size, samples).unwrap()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
