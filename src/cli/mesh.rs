//! `isolume mesh`

use std::path::PathBuf;

use super::flags::{DeviceFlag, SceneFlags};
use super::{corners, counted, load, print, sides};
use crate::accel::{Calibrator, EvalMethod};
use crate::console::{Printable, four_figures, log};
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::Queue;
use crate::job::flags::by;
use crate::job::{self, Progress};
use crate::math::{Aabb, Vec3};
use crate::mesh::{AdaptiveMesher, DualContourer, Goal, Lattice, Losses, TriangleMesh};
use crate::output::{self, Inputs, MeshFormat, cannot_write};
use crate::render::CompiledScene;
use crate::scene::graph::Purpose;
use crate::scene::{Bindings, PartChoice, Rule, Scene};
use crate::self_test::LazyDevice;

/// The cells along the longest side of a fractal or a scan.
const RESOLUTION: u32 = 256;
const NAMED_PLACES: usize = 3;
const BUILDING: &str = "compiling and building";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A scene, OpenSCAD, shader, mesh, volume or point file, or - for standard input
    #[arg(value_name = "SCENE")]
    path: PathBuf,
    /// The .stl to write, or a .3mf, .ply or .obj, which have colours
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// How far the mesh may be from the true surface [default: a 4,000th of the longest side]
    #[arg(long, value_name = "LENGTH", value_parser = by(Rule::Positive))]
    tolerance: Option<f64>,
    /// Instead, use so many equal cells along the longest side [default for fractals and scans: 256]
    #[arg(long, value_name = "N", conflicts_with = "tolerance", value_parser = clap::value_parser!(u32).range(4..=4096))]
    resolution: Option<u32>,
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
        .ok_or_else(|| cannot_write(output, "end the name with .stl, .3mf, .ply or .obj"))?;
    output::check_room(output, 0)?;
    let scene = load(path)?;
    Inputs::of(&scene).refuse(output)?;
    let device = LazyDevice::new(&scene, || arguments.device.choose())?;
    let solids =
        job::with_spinner("building", || solids(&scene, format, arguments, &device.calibrator))?;

    let queue = device.queue()?;
    job::catch_interrupts();
    let (mut progress, mut parts) = (Progress::new(solids.len()), Vec::new());
    for solid in solids {
        let mesh = solid.mesh(&queue, format, arguments, &mut progress)?;
        if !mesh.triangles.is_empty() {
            parts.push((solid.name, format.fitted(mesh)));
        } else if !solid.prefix.is_empty() {
            log!("warning: {}nothing is left of it, so it is left out", solid.prefix);
        }
    }
    drop(progress);
    if parts.is_empty() {
        return Err(ErrorKind::InvalidInput.error(
            "there is nothing to mesh: no shape is left, or all are thinner than a cell; \
             check the scene and --bounds, or ask for finer cells by --tolerance or --resolution",
        ));
    }
    output::save(output, output::folder_of(output), |writer| format.write(&parts, writer))?;
    if format == MeshFormat::Stl && parts[0].1.origin != Vec3::zeros() {
        let [x, y, z] = parts[0].1.origin.into();
        log!(
            "note: an STL's numbers are too coarse so far from the origin, so they are measured from \
             {x},{y},{z}; the other formats keep the part in its place"
        );
    }
    let label = |name: &str| match parts.len() {
        1 => output.printable().to_string(),
        _ => format!("{}, {}", output.printable(), name.printable()),
    };
    parts.iter().try_for_each(|(name, mesh)| print(&format!("{}: {}", label(name), summary(mesh))))
}

/// What becomes one mesh.
struct Solid {
    name: String,
    /// What messages about it start with, where there are several.
    prefix: String,
    compiled: CompiledScene,
    lattice: Lattice,
}

/// The scene, or each of its parts and what is in none, if the format keeps them apart.
fn solids(
    scene: &Scene,
    format: MeshFormat,
    arguments: &Arguments,
    calibrator: &Calibrator,
) -> Result<Vec<Solid>> {
    let purpose = match arguments.resolution {
        Some(_) => Purpose::Picture,
        None => Purpose::Export { tolerance: arguments.tolerance },
    };
    let compile = |part: Option<PartChoice>| {
        let bindings = Bindings { part, purpose, ..arguments.scene.bindings.clone() };
        let region = arguments.bounds.unwrap_or(Aabb::INFINITE);
        let mut compiled = CompiledScene::within(scene, &bindings, &region, calibrator)?;
        if arguments.no_ground {
            compiled.sdf.drop_planes();
        }
        let name = match bindings.part {
            Some(PartChoice::Named(name)) => name,
            Some(PartChoice::Rest) => "unnamed".to_owned(),
            None => arguments.output.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        };
        Ok((name, compiled))
    };
    let mut all = vec![compile(arguments.scene.bindings.part.clone())?];
    let whole = &all[0].1;
    if let Some(medium) = whole.graph.media.first() {
        let lack = match medium.is_cloud {
            true => "a cloud has no surface to mesh".to_owned(),
            false => format!(
                "a volume with no `level` has no surface to mesh; give it one, as in --level {}",
                medium.volume.usual_level()
            ),
        };
        if whole.sdf.leaf_sources.is_empty() {
            return Err(ErrorKind::InvalidInput.error(lack));
        }
        log!("warning: {lack}");
    }
    if format.has_parts()
        && arguments.scene.bindings.part.is_none()
        && !whole.graph.parts.is_empty()
    {
        let named = whole.graph.parts.iter().map(|name| PartChoice::Named(name.to_string()));
        let mut parts =
            named.chain([PartChoice::Rest]).map(Some).map(compile).collect::<Result<Vec<_>>>()?;
        let within = arguments.bounds.unwrap_or(Aabb::INFINITE);
        parts.retain(|(_, CompiledScene { sdf, .. })| {
            sdf.plane_count > 0 || !sdf.bounds.moved(sdf.origin).overlap(&within).is_empty()
        });
        all = if parts.is_empty() { all } else { parts };
    }
    let are_several = all.len() > 1;
    let solid = |(name, compiled): (String, CompiledScene)| {
        let within = arguments.bounds.map_or_else(|| whole_of(&compiled), Ok)?;
        let lattice =
            Lattice::new(&compiled.sdf, &within, arguments.resolution.unwrap_or(RESOLUTION))?;
        let prefix =
            if are_several { format!("part `{}`: ", name.printable()) } else { String::new() };
        Ok(Solid { name, prefix, compiled, lattice })
    };
    all.into_iter().map(solid).collect()
}

impl Solid {
    fn mesh(
        &self,
        queue: &Queue,
        format: MeshFormat,
        Arguments { tolerance, resolution, .. }: &Arguments,
        progress: &mut Progress,
    ) -> Result<TriangleMesh> {
        let (Self { prefix, compiled, lattice, .. }, sdf) = (self, &self.compiled.sdf);
        let (method, explain) = (EvalMethod::fastest_for(sdf), |error| compiled.explain(error));
        let advance = |share| {
            progress.add(share);
            if crate::progress::is_interrupted() {
                return Err(ErrorKind::Interrupted.error("interrupted; nothing is written"));
            }
            Ok(())
        };
        if resolution.is_some() || (tolerance.is_none() && compiled.graph.is_rough()) {
            let build = || DualContourer::new(queue, sdf, method, *lattice);
            let mut mesher = job::with_spinner(BUILDING, build).map_err(explain)?;
            if let Some((share, cell)) = mesher.thin_walls()? {
                log!(
                    "warning: {prefix}about {:.0}% of the surface is on parts thinner than a cell, which is {}; \
                     they get holes or are lost unless you raise --resolution",
                    100.0 * share,
                    four_figures(cell)
                );
            }
            return mesher.triangle_mesh(advance);
        }
        let build = || AdaptiveMesher::new(queue, sdf, method, *lattice);
        let mesher = job::with_spinner(BUILDING, build).map_err(explain)?;
        let goal = Goal { tolerance: *tolerance, has_colors: format != MeshFormat::Stl };
        let (mesh, losses) = mesher
            .triangle_mesh(goal, advance)
            .map_err(|error| error.kind().error(format!("{prefix}{error}")))?;
        warn_of(&losses, prefix);
        Ok(mesh)
    }
}

fn warn_of(Losses { thinnest, places, is_coarse, stray }: &Losses, prefix: &str) {
    let spelt = |place: &Vec3| <[f64; 3]>::from(*place).map(four_figures).join(",");
    let thinnest = four_figures(*thinnest);
    if *is_coarse {
        log!(
            "warning: {prefix}the surface has too much detail to keep within the tolerance, so what is finer than \
             {thinnest} may be lost; export less at once, by --part or --bounds, or use --resolution"
        );
    } else if !places.is_empty() {
        let named: Vec<_> = places.iter().take(NAMED_PLACES).map(spelt).collect();
        let others = match places.len() - named.len() {
            0 => String::new(),
            more => format!(", and in {}", counted(more, "more place", "more places")),
        };
        log!(
            "warning: {prefix}walls or gaps thinner than {thinnest} are too fine to keep, near {}{others}; \
             a lower --tolerance keeps finer ones",
            named.join(" and ")
        );
    }
    if let Some((place, error)) = stray.filter(|_| !is_coarse) {
        log!(
            "warning: {prefix}detail near {} is too fine to follow, so the mesh is about {} from the surface there",
            spelt(&place),
            four_figures(error)
        );
    }
}

fn summary(mesh: &TriangleMesh) -> String {
    let voids = mesh.volumes.iter().filter(|&&volume| volume < 0.0).count();
    format!(
        "{} triangles, {}, volume {}\n  {}, {}",
        mesh.triangles.len(),
        sides(mesh.bounds().size()),
        four_figures(mesh.volume()),
        counted(mesh.volumes.len() - voids, "body", "bodies"),
        counted(voids, "sealed void", "sealed voids")
    )
}

/// The region to mesh with no `--bounds`: all of space, if the scene is finite.
fn whole_of(compiled: &CompiledScene) -> Result<Aabb> {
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
