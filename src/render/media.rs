//! A scene's media on a device, as `kernels/shading/medium.cl` reads them.

use std::sync::Arc;

use rayon::prelude::*;

use super::CompiledScene;
use super::transfer_function::{self, TransferFunction};
use crate::gpu::cl::{self, Argument, Buffer, Context, Queue, Voxels};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4, kernel_arguments};
use crate::math::Vec3;
use crate::scene::assets::{BLOCK, Volume};
use crate::scene::graph;

/// A hit's leaf from here on is a medium.
pub(super) const FIRST_MEDIUM: u32 = 1 << 31;
/// The longest marching step, in voxels. A small volume gets shorter ones, so that its longest side
/// has [`MIN_STEPS`].
const LONGEST_STEP: f64 = 1.0;
const MIN_STEPS: f64 = 256.0;
/// The gradient that counts half as a surface, as a share of the texels' range. It is less where
/// outliers leave the subject under half of that.
const FAINT_GRADIENT: f64 = 0.001;
/// A volume goes to the device in slabs of about this size, so the host needs no second copy.
const VOXELS_AT_ONCE: usize = 1 << 24;

device_struct! {
    struct Medium {
        /// The least corner of its voxels.
        origin: [f32; 3],
        /// The length of a marching step, in texels.
        step: f32,
        /// The rows of the matrix from an offset in the world to texels.
        to_x: [f32; 4],
        to_y: [f32; 4],
        to_z: [f32; 4],
        /// A texel's sides in the volume's own space, over its depth.
        x_depths: [f32; 4],
        y_depths: [f32; 4],
        z_depths: [f32; 4],
        /// A box around all that can show.
        low: [f32; 4],
        high: [f32; 4],
        /// The volume's size in texels.
        size: [f32; 3],
        /// Where the volume starts in the image that all media share.
        first_slice: f32,
        /// The plane that a section cuts at, or zeros.
        cut_normal: [f32; 3],
        cut_offset: f32,
        /// How many blocks there are along each axis.
        blocks: [u32; 3],
        /// Where the blocks' ranges of values start.
        first_range: u32,
        /// A value's entry in the table is `table_scale * (value - table_start)`.
        table_scale: f32,
        table_start: f32,
        is_maximum: u32,
        /// A gradient of this much for each voxel counts half as a surface.
        faint_gradient: f32,
        /// The mean cosine of its phase function.
        anisotropy: f32,
        /// The share of all media's density at which the least anisotropic of them scatters evenly.
        similar_density: f32,
        is_cloud: u32,
        unused: u32,
    }
}

kernel_arguments! {
    struct MediaArguments as MEDIA {
        media: "constant const Medium*",
        tables: "global const float4* restrict",
        ranges: "global const ushort2* restrict",
    }
}

#[derive(Debug)]
pub(super) struct Media {
    media: Buffer<Medium>,
    tables: Buffer<[f32; 4]>,
    ranges: Buffer<[u16; 2]>,
    /// The image that holds `volumes`, each above the last.
    voxels: Option<Voxels>,
    volumes: Vec<Arc<Volume>>,
}

impl Media {
    pub fn declaration() -> String {
        let constants = [
            ("TABLE_ENTRIES", transfer_function::ENTRIES as u32),
            ("BLOCK", BLOCK as u32),
            ("FIRST_MEDIUM", FIRST_MEDIUM),
        ];
        defines(&constants) + &Medium::typedef() + &MediaArguments::declaration()
    }

    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            media: Buffer::new(context, 0)?,
            tables: Buffer::new(context, 0)?,
            ranges: Buffer::new(context, 0)?,
            voxels: None,
            volumes: Vec::new(),
        })
    }

    pub fn load(&mut self, queue: &Queue, compiled: &CompiledScene) -> cl::Result<()> {
        let mut volumes: Vec<Arc<Volume>> = Vec::new();
        let mut records = Vec::new();
        for medium in &compiled.graph.media {
            let below = volumes.iter().take_while(|volume| !Arc::ptr_eq(volume, &medium.volume));
            let slices = below.clone().map(|volume| volume.size[2]).sum();
            let blocks = below.clone().map(|volume| volume.ranges.len()).sum();
            records.push(record(medium, compiled, slices, blocks));
            if below.count() == volumes.len() {
                volumes.push(medium.volume.clone());
            }
        }
        if !volumes.iter().map(Arc::as_ptr).eq(self.volumes.iter().map(Arc::as_ptr)) {
            self.load_voxels(queue, volumes)?;
        }
        self.media.write(queue, &records)?;
        let tables = compiled
            .graph
            .media
            .iter()
            .map(TransferFunction::of)
            .flat_map(TransferFunction::integrals);
        self.tables.write(queue, &tables.collect::<Vec<_>>())
    }

    /// Gives a launch that casts no ray the image that its kernel needs.
    pub fn load_blank(&mut self, context: &Context) -> cl::Result<()> {
        (self.voxels, self.volumes) = (Some(Voxels::new(context, [2; 3])?), Vec::new());
        Ok(())
    }

    fn load_voxels(&mut self, queue: &Queue, volumes: Vec<Arc<Volume>>) -> cl::Result<()> {
        (self.voxels, self.volumes) = (None, Vec::new());
        let stacked =
            |[x, y, z]: [usize; 3], own: [usize; 3]| [x.max(own[0]), y.max(own[1]), z + own[2]];
        let size = volumes.iter().map(|volume| volume.size).fold([0; 3], stacked);
        let (voxels, mut slice) = (Voxels::new(queue.context(), size)?, 0);
        let mut ranges = Vec::new();
        for volume in &volumes {
            let ([x, y, _], table) = (volume.size, volume.texel_table());
            let texel = |code: u16| table[usize::from(code)];
            for codes in volume.codes.chunks(x * y * VOXELS_AT_ONCE.div_ceil(x * y)) {
                let texels: Vec<_> = codes.par_iter().copied().map(texel).collect();
                let slices = codes.len() / (x * y);
                voxels.write(queue, slice, [x, y, slices], &texels)?;
                slice += slices;
                // The image has two slices at least.
                if size[2] == 1 {
                    voxels.write(queue, 1, size, &texels)?;
                }
            }
            ranges.extend(volume.ranges.iter().map(|range| range.map(texel)));
        }
        self.ranges.write(queue, &ranges)?;
        (self.voxels, self.volumes) = (Some(voxels), volumes);
        Ok(())
    }

    /// The values of the kernels' `VOLUME_PARAMETERS`, which are none without media.
    pub fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let buffers = MediaArguments {
            media: self.media.argument(),
            tables: self.tables.argument(),
            ranges: self.ranges.argument(),
        };
        self.voxels
            .iter()
            .flat_map(move |voxels| [buffers.to_vec(), vec![voxels.argument()]].concat())
    }

    pub fn device_bytes(&self) -> usize {
        let own = |voxels: &Voxels| voxels.bytes() + self.tables.bytes() + self.ranges.bytes();
        self.voxels.as_ref().map_or(0, own)
    }
}

fn record(medium: &graph::Medium, compiled: &CompiledScene, slice: usize, block: usize) -> Medium {
    let (volume, (centre, basis)) = (&medium.volume, medium.voxel_axes());
    let origin = compiled.sdf.origin;
    let section = compiled.graph.section.map(|section| section.measured_from(origin));
    let to_texels = basis.try_inverse().unwrap_or_default();
    let [to_x, to_y, to_z] = [0, 1, 2].map(|axis| float4(to_texels.row(axis).transpose()));
    let [x_depths, y_depths, z_depths] =
        [0, 1, 2].map(|axis| float4(volume.basis.column(axis) / medium.depth));
    let [low, high] = medium.extent().map(|corner| float4(corner.add_scalar(0.5)));
    let (size, [x, y, z]) =
        (Vec3::from(volume.size.map(|side| side as f64)), volume.block_counts());
    let [table_scale, table_start] = TransferFunction::of(medium).to_entries();
    Medium {
        origin: float3(centre - origin - basis * Vec3::repeat(0.5)),
        step: LONGEST_STEP.min(size.max() / MIN_STEPS) as f32,
        to_x,
        to_y,
        to_z,
        x_depths,
        y_depths,
        z_depths,
        low,
        high,
        size: float3(size),
        first_slice: slice as f32,
        cut_normal: section.map_or([0.0; 3], |cut| float3(cut.normal())),
        cut_offset: section.map_or(0.0, |cut| cut.normal()[cut.axis] * cut.offset) as f32,
        blocks: [x, y, z].map(|count| count as u32),
        first_range: block as u32,
        table_scale,
        table_start,
        is_maximum: medium.is_maximum.into(),
        anisotropy: medium.anisotropy as f32,
        similar_density: compiled
            .graph
            .media
            .iter()
            .map(|own| 1.0 - own.anisotropy)
            .fold(0.0, f64::max) as f32,
        is_cloud: medium.is_cloud.into(),
        unused: 0,
        faint_gradient: (FAINT_GRADIENT * (2.0 * volume.contrast()).min(1.0)) as f32,
    }
}
