//! `isolume check`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::flags::SceneFlags;
use super::{corners, counted, load, print, sides};
use crate::console::{Printable, four_figures, log};
use crate::error::{ErrorKind, Result};
use crate::job::with_spinner;
use crate::math::{Aabb, Size, Vec3};
use crate::render::CompiledScene;
use crate::scene::assets::{Mesh, Points, Volume, spell_value};
use crate::scene::graph::Viewpoint;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Scene, OpenSCAD, shader, mesh, volume or point files, or - for standard input
    #[arg(value_name = "SCENE", required = true)]
    scenes: Vec<PathBuf>,
    #[command(flatten)]
    scene: SceneFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let mut failures = 0;
    for path in &arguments.scenes {
        match summary(path, arguments) {
            Ok(summary) => print(&format!("{}: ok, {summary}", path.printable()))?,
            Err(error) if arguments.scenes.len() == 1 => return Err(error),
            Err(error) => {
                log!("error: {error}\n");
                failures += 1;
            }
        }
    }
    match failures {
        0 => Ok(()),
        _ => Err(ErrorKind::Scene
            .error(format!("{failures} of {} scenes failed the check", arguments.scenes.len()))),
    }
}

fn summary(path: &Path, arguments: &Arguments) -> Result<String> {
    let scene = load(path)?;
    let compiled =
        with_spinner("building", || CompiledScene::new(&scene, &arguments.scene.bindings))?;
    compiled.camera(Viewpoint::default(), Size::FULL_HD.aspect())?;
    let if_any = |count: usize, one, several| (count > 0).then(|| counted(count, one, several));
    let count = compiled.sdf.unrolled_shapes;
    let counts = [
        if_any(count, "shape", "shapes"),
        if_any(compiled.graph.media.len(), "volume", "volumes"),
        if_any(compiled.graph.clouds.len(), "cloud", "clouds"),
    ];
    let shapes = counts.into_iter().flatten().reduce(|a, b| format!("{a} and {b}"));
    let shapes = shapes.unwrap_or("0 shapes".to_owned());
    let bounds =
        compiled.sdf.bounds.moved(compiled.sdf.origin).hull(&compiled.graph.media_bounds());
    let is_open = compiled.graph.formulas().any(|formula| formula.half_extent.is_none());
    let is_unknown = is_open && bounds.is_infinite() || !compiled.graph.clouds.is_empty();
    Ok(if is_unknown && compiled.sdf.plane_count == 0 {
        format!("{shapes}, of a size that only a device can find")
    } else if bounds.is_infinite() || compiled.sdf.plane_count > 0 {
        format!("{shapes}, endless")
    } else if bounds.is_empty() {
        format!("{shapes}, with nothing left of them")
    } else {
        format!("{shapes}, within {}", sides(bounds.size()))
    } + &scene
        .meshes()
        .map(about_mesh)
        .chain(scene.volumes().map(about_volume))
        .chain(scene.points().map(about_points))
        .collect::<String>())
}

/// What it takes to place a cut.
fn about_mesh((path, mesh): (&Path, &Mesh)) -> String {
    let aabb = Aabb { min: mesh.corners[0], max: mesh.corners[1] }.moved(mesh.origin);
    let (name, count) = (path.printable(), mesh.triangles.len());
    format!("\n  {name}: {count} triangles, {}, in {}", sides(aabb.size()), corners(&aabb))
}

/// What a user needs to know of a volume to place it, and to choose a level or stops.
fn about_volume((path, volume): (&Path, &Volume)) -> String {
    let ([min, max], [x, y, z]) = (volume.extent(), volume.size);
    let spacing = Vec3::from_fn(|axis, _| volume.basis.column(axis).norm());
    let aabb = Aabb { min, max }.transformed(&volume.basis).moved(volume.origin);
    let [least, most] = [volume.landmarks.least, volume.landmarks.most].map(spell_value);
    format!(
        "\n  {}: {x} x {y} x {z} voxels of {}, in {}; values from {least} to {most}, with a surface near {}",
        path.printable(),
        sides(spacing),
        corners(&aabb),
        volume.usual_level()
    )
}

/// What shows whether a file's columns were taken as meant.
fn about_points((path, points): (&Path, &Points)) -> String {
    let aabb = Aabb::of_points(points.all.iter().map(|own| own.position));
    let radii = || points.all.iter().filter_map(|own| own.radius);
    let radii = match [f64::min, f64::max].map(|end| radii().reduce(end).map(four_figures)) {
        [Some(least), Some(most)] => format!("radii from {least} to {most}"),
        _ => format!("no radii ({} is used)", four_figures(points.usual_radius)),
    };
    let colors: BTreeSet<_> = points.all.iter().filter_map(|own| own.color).collect();
    let (count, colors) =
        (counted(points.all.len(), "point", "points"), counted(colors.len(), "colour", "colours"));
    let [x, y, z] =
        [0, 1, 2].map(|axis| [aabb.min, aabb.max].map(|end| spell_value(end[axis])).join(" to "));
    format!("\n  {}: {count}; x {x}, y {y}, z {z}; {radii}; {colors}", path.printable())
}
