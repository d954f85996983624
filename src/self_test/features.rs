//! The rest of `isolume devices --test`: an analytic answer from each other kind of program.

use std::f64::consts::PI;

use super::Finding;
use crate::accel::EvalMethod;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{Image, Queue};
use crate::math::{Aabb, Size};
use crate::mesh::{AdaptiveMesher, DualContourer, Goal, Lattice};
use crate::render::{
    CompiledScene, Frame, FrameProgress, Pass, RenderSettings, Renderer, Shading, Tonemap,
};
use crate::scene::graph::Viewpoint;
use crate::scene::{Bindings, Scene};

type Check = fn(&Queue) -> Result<Finding>;

pub(crate) const CHECKS: [(&str, Check); 8] = [
    ("preview", preview),
    ("path and denoiser", path),
    ("fractal", fractal),
    ("fillet", fillet),
    ("volume", volume),
    ("baking", baking),
    ("meshing", meshing),
    ("meshing by cells", meshing_by_cells),
];

/// Every pixel looks at nearly the same point, on the Z axis, in a white environment.
const FURNACE: &str = "camera fov=1 { from 0 0 5; to 0 0 0 }; environment";
const SIZE: Size = Size { width: 16, height: 16 };
const FILES: [(&str, &str); 2] = [
    (
        "cube.nrrd",
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: text\n\n1 1 1 1 1 1 1 1\n",
    ),
    (
        "octahedron.obj",
        "v 1 0 0\nv -1 0 0\nv 0 1 0\nv 0 -1 0\nv 0 0 1\nv 0 0 -1\n\
         f 1 3 5\nf 3 2 5\nf 2 4 5\nf 4 1 5\nf 3 1 6\nf 2 3 6\nf 4 2 6\nf 1 4 6\n",
    ),
];

/// A matt ball shows its albedo.
fn preview(queue: &Queue) -> Result<Finding> {
    let shapes = "material m specular=0 { color 0.5 0.5 0.5 }; sphere 1 material=m";
    expect(&trace(queue, shapes, Shading::Preview, Pass::Color)?.radiance, 0.5, 0.02)
}

/// White glass around a white ball loses no light.
fn path(queue: &Queue) -> Result<Finding> {
    let shapes = "material m color=white; material g color=white transmission=1
        sphere 1 material=g; sphere 0.3 material=m";
    expect(&trace(queue, shapes, Shading::Path, Pass::Color)?.radiance, 1.0, 0.1)
}

/// A Menger sponge's face is 1 from its centre, and is solid at two thirds of the way to a corner.
fn fractal(queue: &Queue) -> Result<Finding> {
    let shapes = "move 0.667 0.667 0 { menger iterations=1 }";
    expect(&trace(queue, shapes, Shading::Classic, Pass::Depth)?.depth, 4.0, 0.01)
}

/// A ball of radius 0.5 in a square groove has its lowest point 0.5 (sqrt(2) - 1) above the groove's.
fn fillet(queue: &Queue) -> Result<Finding> {
    let shapes = "fillet 0.5 { rotate y=45 { subtract { box 2 2 2; move -1 0 1 { box 2 3 2 } } } }";
    let depth = 5.0 - 0.5 * (2f64.sqrt() - 1.0);
    expect(&trace(queue, shapes, Shading::Classic, Pass::Depth)?.depth, depth, 0.01)
}

/// A layer that is `depth` thick stops its opacity's share of the light.
fn volume(queue: &Queue) -> Result<Finding> {
    let shapes =
        r#"move -0.5 -0.5 0 { volume "cube.nrrd" depth=2 { stop 1 color=black opacity=0.25 } }"#;
    expect(&trace(queue, shapes, Shading::Preview, Pass::Color)?.radiance, 0.75, 0.03)
}

/// An octahedron that is turned to face the camera has that face at 1 / sqrt(3).
fn baking(queue: &Queue) -> Result<Finding> {
    let shapes = r#"rotate x=35.264 { rotate y=45 { mesh "octahedron.obj" resolution=16 } }"#;
    expect(
        &trace(queue, shapes, Shading::Classic, Pass::Depth)?.depth,
        5.0 - 3f64.sqrt().recip(),
        0.02,
    )
}

/// The far cube keeps the other small beside the whole, and so quick.
fn meshing(queue: &Queue) -> Result<Finding> {
    let sdf = compile("rotate 20 33 47 { box 1 2 3 }; move x=100 { box 1 1 1 }")?.sdf;
    let lattice = Lattice::new(&sdf, &Aabb::INFINITE, 32)?;
    let mesher = AdaptiveMesher::new(queue, &sdf, EvalMethod::Generated, lattice)?;
    expect(&[mesher.triangle_mesh(Goal::default(), |_| Ok(()))?.0.volume()], 7.0, 0.02)
}

fn meshing_by_cells(queue: &Queue) -> Result<Finding> {
    let sdf = compile("sphere 1")?.sdf;
    let lattice = Lattice::new(&sdf, &Aabb::INFINITE, 32)?;
    let mesh = DualContourer::new(queue, &sdf, EvalMethod::Generated, lattice)?
        .triangle_mesh(|_| Ok(()))?;
    expect(&[mesh.volume()], 4.0 / 3.0 * PI, 0.04)
}

fn compile(kdl: &str) -> Result<CompiledScene> {
    let write = || {
        let folder = tempfile::tempdir()?;
        FILES.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
        std::fs::write(folder.path().join("test.kdl"), kdl).map(|()| folder)
    };
    let folder = write()
        .map_err(|error| ErrorKind::Io.error(format!("cannot write a test's files: {error}")))?;
    CompiledScene::new(&Scene::load(folder.path().join("test.kdl"))?, &Bindings::default())
}

/// The means of each pixel.
struct Traced {
    radiance: Vec<f64>,
    depth: Vec<f64>,
}

fn trace(queue: &Queue, shapes: &str, shading: Shading, pass: Pass) -> Result<Traced> {
    const SAMPLES: u32 = 64;
    let scene = compile(&format!("{FURNACE}\n{shapes}"))?;
    let settings = RenderSettings {
        shading,
        pass,
        tonemap: Tonemap::None,
        has_aovs: true,
        is_denoised: shading == Shading::Path,
        ..RenderSettings::DEFAULT
    };
    let mut renderer = Renderer::new(queue, &scene, settings, None)?;
    let camera = scene.camera(Viewpoint::default(), SIZE.aspect())?;
    let mut frame = Frame::new(camera, SIZE, SAMPLES).resumed_at(FrameProgress::default());
    renderer.complete(queue, &mut frame, &Image::new(queue.context(), SIZE)?)?;
    if settings.is_denoised {
        renderer.denoise(queue, &frame)?;
    }
    let accumulators = renderer.accumulators(queue, &frame)?;
    let means = |word: usize, lane: usize| {
        accumulators
            .chunks(3)
            .map(|words| f64::from(words[word][lane]) / f64::from(SAMPLES))
            .collect()
    };
    Ok(Traced { radiance: means(0, 1), depth: means(2, 3) })
}

fn expect(values: &[f64], expected: f64, tolerance: f64) -> Result<Finding> {
    let wrong =
        values.iter().find(|value| !(expected - tolerance..=expected + tolerance).contains(value));
    Ok(wrong.map(|value| format!("it gives {value:.3} where {expected:.3} is right")))
}
