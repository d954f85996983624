//! `isolume mesh`

use std::path::PathBuf;

use super::flags::{DeviceFlag, SceneFlags};
use super::{corners, four_figures, load, print, sides};
use crate::accel::EvalMethod;
use crate::console::{Printable, log};
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{Context, Queue};
use crate::job::flags::by;
use crate::job::{self, Progress};
use crate::math::{Aabb, Vec3};
use crate::mesh::{Lattice, Mesher};
use crate::output::{self, Inputs, MeshFormat, cannot_write};
use crate::render::CompiledScene;
use crate::scene::Rule;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A scene, mesh or volume file, or - for standard input
    #[arg(value_name = "SCENE")]
    path: PathBuf,
    /// The .stl to write, or a .ply or .obj, which have colours
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Cells along the longest side; detail thinner than one is lost
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(4..=4096))]
    resolution: u32,
    /// Keep what is in this box: two opposite corners, or three sides around the origin
    #[arg(long, value_name = "X,Y,Z,X,Y,Z", value_parser = bounds, allow_hyphen_values = true)]
    bounds: Option<Aabb>,
    /// Leave out the ground: each `plane` that is not blended, cut or warped
    #[arg(long)]
    no_ground: bool,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    scene: SceneFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { path, output, .. } = arguments;
    let format = MeshFormat::of(output)
        .ok_or_else(|| cannot_write(output, "end the name with .stl, .ply or .obj"))?;
    output::check_room(output, 0)?;
    let scene = load(path)?;
    Inputs::of(&scene).refuse(output)?;
    let mut compiled = CompiledScene::within(
        &scene,
        &arguments.scene.bindings,
        &arguments.bounds.unwrap_or(Aabb::INFINITE),
    )?;
    if arguments.no_ground {
        compiled.sdf.drop_planes();
    }
    if let Some(medium) = compiled.graph.media.first() {
        let lack = format!(
            "a volume with no `level` has no surface to mesh; give it one, as in --level {}",
            medium.volume.usual_level()
        );
        if compiled.sdf.leaf_sources.is_empty() {
            return Err(ErrorKind::InvalidInput.error(lack));
        }
        log!("warning: {lack}");
    }
    let within = arguments.bounds.map_or_else(|| whole(&compiled), Ok)?;
    let lattice = Lattice::new(&compiled.sdf, &within, arguments.resolution)?;

    let queue = Queue::new(&Context::new(&arguments.device.choose()?)?)?;
    let build =
        || Mesher::new(&queue, &compiled.sdf, EvalMethod::fastest_for(&compiled.sdf), lattice);
    let mut mesher = job::with_spinner("compiling and building", build)
        .map_err(|error| compiled.explain(error))?;
    job::catch_interrupts();
    if let Some((share, cell)) = mesher.thin_walls()? {
        log!(
            "warning: about {:.0}% of the surface is on parts thinner than a cell, which is {}; \
             they get holes or are lost unless you raise --resolution",
            100.0 * share,
            four_figures(cell)
        );
    }
    let mut progress = Progress::new(1);
    let triangle_mesh = mesher.triangle_mesh(move |share| {
        progress.add(share);
        if job::is_interrupted() {
            Err(ErrorKind::Interrupted.error("interrupted; nothing is written"))
        } else {
            Ok(())
        }
    })?;
    output::save(output, output::folder_of(output), |writer| format.write(&triangle_mesh, writer))?;
    if matches!(format, MeshFormat::Stl) && triangle_mesh.origin != Vec3::zeros() {
        let [x, y, z] = triangle_mesh.origin.into();
        log!(
            "note: an STL's numbers are too coarse so far from the origin, so they are measured from \
             {x},{y},{z}; a .ply or an .obj keeps the part in its place"
        );
    }
    print(&format!(
        "{}: {} triangles, {}, volume {}",
        output.printable(),
        triangle_mesh.triangles.len(),
        sides(triangle_mesh.bounds().size()),
        four_figures(triangle_mesh.volume())
    ))
}

/// The region to mesh with no `--bounds`: all of space, if the scene is finite.
fn whole(compiled: &CompiledScene) -> Result<Aabb> {
    let sdf = &compiled.sdf;
    if sdf.plane_count == 0 && !sdf.bounds.is_infinite() {
        return Ok(Aabb::INFINITE);
    }
    let around = compiled.subject().grown(0.02 * sdf.subject.size().max());
    Err(ErrorKind::InvalidInput.error(format!(
        "{} is endless, so say which part to keep, as in --bounds {}{}",
        compiled.name(),
        corners(&around),
        if sdf.bounds.is_infinite() { "" } else { ", or --no-ground" }
    )))
}

fn bounds(text: &str) -> Result<Aabb, String> {
    let numbers: Vec<_> = text.split(',').map(by(Rule::Coordinate)).collect::<Result<_, _>>()?;
    let [a, b] = match numbers.as_chunks() {
        (&[sides], []) => [-0.5, 0.5].map(|half| half * Vec3::from(sides)),
        (&[a, b], []) => [a, b].map(Vec3::from),
        _ => return Err("write two corners, like -1,0,-1,1,2,1, or sides, like 2,2,2".to_owned()),
    };
    let aabb = Aabb { min: a.inf(&b), max: a.sup(&b) };
    if aabb.size().min() > 0.0 { Ok(aabb) } else { Err("the box has no volume".to_owned()) }
}
