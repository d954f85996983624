//! `isolume mesh`

use std::path::PathBuf;

use super::flags::{DeviceFlag, SceneFlags};
use super::{corners, four_figures, load, print, sides};
use crate::console::{Printable, log};
use crate::error::{ErrorKind, Result};
use crate::evaluate::Method;
use crate::gpu::cl::{Context, Queue};
use crate::job::flags::by;
use crate::job::{self, Progress};
use crate::math::{Aabb, Vec3};
use crate::mesher::{Lattice, Mesher};
use crate::output::{self, Inputs, MeshFormat, cannot_write};
use crate::render::World;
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
    let mut world = World::within(
        &scene,
        &arguments.scene.bindings,
        &arguments.bounds.unwrap_or(Aabb::ENDLESS),
    )?;
    if arguments.no_ground {
        world.field.drop_planes();
    }
    if let Some(medium) = world.model.media.first() {
        let lack = format!(
            "a volume with no `level` has no surface to mesh; give it one, as in --level {}",
            medium.volume.usual_level()
        );
        if world.field.origins.is_empty() {
            return Err(ErrorKind::InvalidInput.error(lack));
        }
        log!("warning: {lack}");
    }
    let within = arguments.bounds.map_or_else(|| whole(&world), Ok)?;
    let lattice = Lattice::new(&world.field, &within, arguments.resolution)?;

    let queue = Queue::new(&Context::new(&arguments.device.choose()?)?)?;
    let mut mesher = Mesher::new(&queue, &world.field, Method::fastest_for(&world.field), lattice)
        .map_err(|error| world.explain(error))?;
    job::hear_interrupts();
    if let Some((share, cell)) = mesher.thin_walls()? {
        log!(
            "warning: about {:.0}% of the surface is on parts thinner than a cell, which is {}; \
             they get holes or are lost unless you raise --resolution",
            100.0 * share,
            four_figures(cell)
        );
    }
    let mut progress = Progress::new(1);
    let surface = mesher.surface(move |share| {
        progress.add(share);
        if job::is_interrupted() {
            Err(ErrorKind::Interrupted.error("interrupted; nothing is written"))
        } else {
            Ok(())
        }
    })?;
    output::save(output, output::folder_of(output), |writer| format.write(&surface, writer))?;
    if matches!(format, MeshFormat::Stl) && surface.origin != Vec3::zeros() {
        let [x, y, z] = surface.origin.into();
        log!(
            "note: an STL's numbers are too coarse so far from the origin, so they are measured from \
             {x},{y},{z}; a .ply or an .obj keeps the part in its place"
        );
    }
    print(&format!(
        "{}: {} triangles, {}, volume {}",
        output.printable(),
        surface.triangles.len(),
        sides(surface.bounds().size()),
        four_figures(surface.volume())
    ))
}

/// All of space, if the scene has an end.
fn whole(world: &World) -> Result<Aabb> {
    let field = &world.field;
    if field.plane_count == 0 && !field.bounds.is_endless() {
        return Ok(Aabb::ENDLESS);
    }
    let around = world.subject().grown(0.02 * field.subject.size().max());
    Err(ErrorKind::InvalidInput.error(format!(
        "{} is endless, so say which part to keep, as in --bounds {}{}",
        world.name(),
        corners(&around),
        if field.bounds.is_endless() { "" } else { ", or --no-ground" }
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
