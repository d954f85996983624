//! Traces a small picture, and holds each pixel's hit, normal and albedo to the CPU reference.

use nalgebra::Vector3;

use super::Finding;
use crate::accel::EvalMethod;
use crate::error::Result;
use crate::gpu::cl::{Image, Queue};
use crate::math::{Size, Vec3};
use crate::render::{
    Camera, CompiledScene, Frame, FrameProgress, RenderSettings, Renderer, Shading,
};
use crate::scene::graph::Viewpoint;
use crate::scene::{Bindings, Scene};

/// It has a blend, a cut, a compound leaf and a repeat that stays a loop, so it takes most paths of both
/// evaluators, among them functions that are not inlined.
const SCENE: &str = r#"
    camera fov=30 { from 1.5 2 6; to 0 0 0 }
    material "red" { color 0.8 0.1 0.1 }
    subtract {
        union smooth=0.2 {
            move x=-0.6 { sphere 0.8 material="red" }
            move x=0.8 { twist 30 { box 0.9 1.8 0.9 round=0.1 } }
        }
        move -0.6 0.3 0.8 { sphere 0.4 }
    }
    move y=-1.2 { repeat x=1.2 count=3 { cylinder 0.5 0.3 } }"#;
const SIZE: Size = Size { width: 32, height: 24 };
const SETTINGS: RenderSettings =
    RenderSettings { shading: Shading::Classic, has_aovs: true, ..RenderSettings::DEFAULT };
/// On a crease or an outline, a right hit can have the other side's normal or material.
const MAX_WRONG_SHARE: f64 = 0.02;

pub(super) fn scene() -> Result<CompiledScene> {
    CompiledScene::new(&Scene::from_kdl("self-test", SCENE)?, &Bindings::default())
}

pub(super) fn source(scene: &CompiledScene, method: EvalMethod) -> String {
    Renderer::key_for(scene, SETTINGS, Some(method)).link()
}

pub(super) fn check(queue: &Queue, scene: &CompiledScene, method: EvalMethod) -> Result<Finding> {
    let camera = scene.camera(Viewpoint::default(), SIZE.aspect())?;
    let mut renderer = Renderer::new(queue, scene, SETTINGS, Some(method))?;
    let (image, mut colors) = (Image::new(queue.context(), SIZE)?, vec![0; 4 * SIZE.pixels()]);
    let mut frame = Frame::new(camera, SIZE, 1).resumed_at(FrameProgress::default());
    renderer.complete(queue, &mut frame, &image)?;
    image.read(queue, SIZE, &mut colors, 4 * SIZE.width as usize)?;
    let accumulators = renderer.accumulators(queue, &frame)?;

    let pixels = accumulators.as_chunks().0.iter().zip(colors.as_chunks().0).enumerate();
    let wrong = pixels
        .filter(|&(at, (&words, &color))| !is_right(scene, &camera, at, words, color))
        .count();
    let is_faulty = wrong as f64 > MAX_WRONG_SHARE * SIZE.pixels() as f64;
    Ok(is_faulty.then(|| format!("{wrong} of {} pixels are wrong", SIZE.pixels())))
}

/// `words` are the pixel's `Accumulator`.
fn is_right(
    scene: &CompiledScene,
    camera: &Camera,
    at: usize,
    words: [[f32; 4]; 3],
    color: [u8; 4],
) -> bool {
    let [[.., coverage], _, [.., depth]] = words;
    let [_, albedo, normal] = words.map(|[x, y, z, _]| Vector3::new(x, y, z).cast::<f64>());
    let ([right, up, forward], width) = (camera.axes(), SIZE.width as usize);
    let pixel = 2.0 * camera.half_height() / f64::from(SIZE.height);
    let [x, y] = [(at % width, SIZE.width), (at / width, SIZE.height)]
        .map(|(at, side)| at as f64 + 0.5 - f64::from(side) / 2.0);
    let direction = (forward + pixel * (x * right - y * up)).normalize();
    let (value, size) = (|p: Vec3| scene.sample(p).0, pixel * camera.distance());

    // The ray must not have passed through a solid.
    let end = if coverage == 0.0 { 2.0 * camera.distance() } else { f64::from(depth) };
    let mut t = 0.0;
    while t < end.min(2.0 * camera.distance()) {
        let distance = value(camera.from + t * direction);
        if distance < -size / 4.0 {
            return false;
        }
        t += (distance / 2.0).max(size / 4.0);
    }
    if coverage == 0.0 {
        return color == [255; 4];
    }
    let hit = camera.from + end * direction;
    if coverage != 1.0 || !(0.0..2.0 * camera.distance()).contains(&end) {
        return false;
    }
    let step = size / 8.0;
    let gradient = Vec3::from_fn(|axis, _| {
        value(hit + Vec3::ith(axis, step)) - value(hit - Vec3::ith(axis, step))
    });
    value(hit).abs() < size / 2.0
        && normal.dot(&gradient.normalize()) > 0.9
        && (albedo - scene.sample(hit).1.color).norm() < 0.05
        && color[3] == 255
        // `classic` gives every surface some ambient light.
        && color[..3].iter().all(|&channel| channel > 40)
}
