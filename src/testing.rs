//! What the unit tests share. They run on the default device: PoCL, where there is no GPU.

use std::sync::LazyLock;

use image::RgbaImage;

use crate::accel::{Calibrator, EvalMethod};
use crate::error::Result;
use crate::gpu::cl::{Context, Device, Queue};
use crate::math::Size;
use crate::render::{CompiledScene, RenderSettings, Renderer};
use crate::scene::graph::Viewpoint;
use crate::scene::{Bindings, Scene};

/// A queue of its own, in the one context that all tests use.
pub(crate) fn queue() -> Queue {
    static CONTEXT: LazyLock<Context> =
        LazyLock::new(|| Context::new(&Device::choose(None).unwrap()).unwrap());
    Queue::new(&CONTEXT).unwrap()
}

pub(crate) fn compiled(kdl: &str) -> CompiledScene {
    CompiledScene::new(&Scene::from_kdl("test.kdl", kdl).unwrap(), &Bindings::default()).unwrap()
}

/// Like [`compiled`], with its formulas run on the device.
pub(crate) fn calibrated(kdl: &str) -> CompiledScene {
    try_calibrated(&Scene::from_kdl("test.kdl", kdl).unwrap()).unwrap()
}

pub(crate) fn try_calibrated(scene: &Scene) -> Result<CompiledScene> {
    CompiledScene::calibrated(scene, &Bindings::default(), &Calibrator::new(queue().context()))
}

pub(crate) fn picture(
    compiled: &CompiledScene,
    settings: RenderSettings,
    method: Option<EvalMethod>,
    size: Size,
    samples: u32,
) -> RgbaImage {
    let (queue, camera) = (queue(), compiled.camera(Viewpoint::default(), size.aspect()).unwrap());
    let mut renderer = Renderer::new(&queue, compiled, settings, method).unwrap();
    renderer.still(&queue, camera, size, samples).unwrap()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
