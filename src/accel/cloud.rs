//! Fills a cloud's shapes with noise, as a volume.

use std::sync::Arc;

use nalgebra::Matrix3;
use sha2::{Digest, Sha256};

use super::{EvalMethod, Evaluator};
use crate::error::Result;
use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Context, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3};
use crate::progress::Stage;
use crate::scene::assets::Volume;
use crate::scene::graph::{Cloud, Medium, SceneGraph, Stop};
use crate::scene::{Diagnostic, limits};
use crate::sdf::{Generality, Instances, Sdf};
use crate::shared::shared;

/// About how many voxels a cloud has by default, and the most that lie along a side.
const VOXELS: f64 = 8e6;
const MAX_SIDE: f64 = 1024.0;
/// The voxels' codes run from 0 to this.
const THICKEST: u16 = 1023;
/// By default, a cloud's shortest side is so many mean free paths, and so many of its largest billows.
const OPTICAL_DEPTH: f64 = 40.0;
const BILLOWS: f64 = 2.0;
/// Stops are linear in opacity, and one this low is almost linear in extinction too.
const OPACITY: f64 = 0.05;
const GROUP: usize = 64;
/// The voxels that one work-item fills on a CPU. A GPU's fills one, since a warp waits for its slowest lane.
const CPU_SPAN: usize = 16;

device_struct! {
    struct CloudLattice {
        /// The first voxel's centre.
        origin: [f32; 3],
        spacing: f32,
        counts: [u32; 3],
        seed: u32,
        billow_size: f32,
        cover: f32,
        unused: [u32; 2],
    }
}

/// The nodes of `shapes` are the cloud's own. `None` if there is nothing of it.
pub(super) fn medium(
    context: &Context,
    cloud: &Cloud,
    shapes: &SceneGraph,
) -> Result<Option<Medium>> {
    let sdf = Sdf::new(shapes, &Instances::default(), Generality::Specialized, |subject| subject)?;
    if sdf.plane_count > 0 || sdf.bounds.is_infinite() {
        let hint = "cut its shapes to size with `intersect`";
        return Err(
            Diagnostic::new("this cloud has no end", cloud.span, hint).report(&shapes.sources)
        );
    }
    let sides = sdf.bounds.size();
    if sdf.bounds.is_empty() || sides.min() == 0.0 {
        return Ok(None);
    }
    let usual = (sides.product() / VOXELS).cbrt().max(sides.max() / MAX_SIDE);
    let spacing = cloud.resolution.map_or(usual, |count| sides.max() / count);
    let counts = sides.map(|side| (side / spacing).ceil() as usize + 2);
    limits::CLOUD_VOXELS
        .check(counts.product(), cloud.span)
        .map_err(|own| own.report(&shapes.sources))?;
    let origin = sdf.bounds.centre() - spacing * counts.cast().add_scalar(-1.0) / 2.0;
    let lattice = CloudLattice {
        origin: float3(origin),
        spacing: spacing as f32,
        counts: counts.map(|count| count as u32).into(),
        seed: cloud.seed as u32,
        billow_size: cloud.size.unwrap_or(sides.min() / BILLOWS) as f32,
        cover: cloud.cover as f32,
        unused: [0; 2],
    };

    let mut key = ProgramKey::new("accel/cloud.cl");
    super::configure(&mut key, &[(&sdf, EvalMethod::Generated)]);
    let constants = [("THICKEST", THICKEST.into()), ("SPAN", span_on(context) as u32)];
    let layout = CloudLattice::typedef() + &defines(&constants);
    let source = key.generate("generated/cloud_layout.h", layout).link();
    let mut digest = Sha256::new().chain_update(&source).chain_update(bytemuck::bytes_of(&lattice));
    digest.update(bytemuck::cast_slice(&sdf.records));
    digest.update(bytemuck::cast_slice(&sdf.body.instructions));
    digest.update(bytemuck::cast_slice(sdf.origin.as_slice()));
    sdf.residents.iter().for_each(|(own, _)| digest.update(own.digest()));
    let digest = digest.finalize().into();
    let volume: Arc<Volume> = shared(digest, || {
        let codes = fill(context, &source, &sdf, &lattice, counts.product())?;
        let values = (0..=THICKEST).map(|code| f64::from(code) / f64::from(THICKEST)).collect();
        let basis = Matrix3::from_diagonal_element(spacing);
        Ok::<_, cl::Error>(Volume::new(
            digest,
            counts.into(),
            codes,
            values,
            sdf.origin + origin,
            basis,
        ))
    })?;

    let Cloud { origin, basis, color, anisotropy, span, .. } = *cloud;
    let depth = -(-OPACITY).ln_1p() / cloud.density.unwrap_or(OPTICAL_DEPTH / sides.min());
    let stops = [0.0, 1.0].map(|value| Stop { value, color, opacity: OPACITY * value }).into();
    let medium = Medium {
        volume,
        origin,
        basis,
        is_maximum: false,
        is_cloud: true,
        anisotropy,
        depth,
        stops,
        span,
    };
    Ok((medium.volume.landmarks.most > 0.0).then_some(medium))
}

fn span_on(context: &Context) -> usize {
    if context.device().is_gpu { 1 } else { CPU_SPAN }
}

fn fill(
    context: &Context,
    source: &str,
    sdf: &Sdf,
    lattice: &CloudLattice,
    count: usize,
) -> cl::Result<Vec<u16>> {
    let (queue, mut evaluator) = (Queue::new(context)?, Evaluator::new(context)?);
    evaluator.load(&queue, sdf, EvalMethod::Generated)?;
    let (mut kernel, codes) =
        (context.program(source)?.kernel(c"fill_cloud")?, Buffer::new(context, count)?);
    let (spans, mut stage) = (count.div_ceil(span_on(context)), Stage::start("filling a cloud"));
    Batches::new(context.device()).run(&queue, spans, 1, spans, |run| {
        cl::Error::if_interrupted()?;
        stage.reach(run.start as f64 / spans as f64);
        let ends = [run.start as u32, run.end as u32];
        let own = [
            Argument::value(lattice),
            Argument::value(&ends[0]),
            Argument::value(&ends[1]),
            codes.argument(),
        ];
        let arguments = [evaluator.arguments(), own.into()].concat();
        Ok(vec![kernel.launch(&queue, &arguments, [run.len()], [GROUP])?])
    })?;
    codes.read_first(&queue, count)
}
