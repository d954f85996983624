//! Runs `kernels/mesh/contour.cl`.

use bytemuck::Pod;

use super::block::{self, Block, Local};
use super::{Lattice, Point};
use crate::accel::{self, EvalMethod, Evaluator};
use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Kernel, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4, kernel_arguments};
use crate::sdf::Sdf;

const GROUP: usize = 64;
/// Bounds the memory for blocks that are not yet patches.
pub(super) const BLOCKS_AT_ONCE: usize = 8192;
/// How much cutters are grown, in cells, so that a flush cut opens.
const CUT_EPSILON: f64 = 1e-3;
/// Every block of the finest lattice.
const MAX_CUBES: usize = 520 * 520 * 520;
const MAX_THICKNESS_PROBES: usize = 16_384;
// What `wall_thickness` says of a wall, if it finds one.
const THICK: u32 = 1;
const THIN: u32 = 2;

device_struct! {
    struct MeshLattice {
        /// The lattice's least point.
        origin: [f32; 3],
        cell_size: f32,
        /// The least corner of the box that all is cut to.
        low: [f32; 3],
        /// How much cutters are grown, so that a flush cut opens.
        cut_epsilon: f32,
        high: [f32; 4],
        /// The number of work-items.
        count: u32,
        /// A leaf whose material stands in where none is known.
        first_shape: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    struct EdgeCrossing {
        normal: [f32; 3],
        /// The share of the edge that lies before the crossing.
        t: f32,
        color: [f32; 4],
    }
}

kernel_arguments! {
    /// Every kernel takes these, and says what its inputs and outputs are.
    struct MeshArguments as MESH {
        lattice: "MeshLattice",
        inputs: "global const uint4*",
        outputs: "global void*",
    }
}

pub(super) struct Sampler<'a> {
    launcher: Launcher<'a>,
    cull: PacedKernel,
    wall_thickness: PacedKernel,
    classify: PacedKernel,
    locate: PacedKernel,
    words: Buffer<u32>,
    crossings: Buffer<EdgeCrossing>,
}

type PacedKernel = (Kernel, Batches);

struct Launcher<'a> {
    queue: &'a Queue,
    evaluator: Evaluator,
    sampling: MeshLattice,
    places: Buffer<[u32; 4]>,
}

impl<'a> Sampler<'a> {
    /// The sampler has no lattice until [`Self::use_lattice`].
    pub fn new(queue: &'a Queue, sdf: &Sdf, method: EvalMethod) -> cl::Result<Self> {
        let context = queue.context();
        let constants =
            defines(&[("POINTS", block::POINTS as u32), ("THICK", THICK), ("THIN", THIN)]);
        let layout = [
            constants,
            MeshLattice::typedef(),
            EdgeCrossing::typedef(),
            MeshArguments::declaration(),
        ];
        let mut key = ProgramKey::new("mesh/contour.cl");
        accel::configure(&mut key, &[(sdf, method)]);
        let program =
            context.program(&key.generate("generated/mesh_layout.h", layout.concat()).link())?;
        let mut evaluator = Evaluator::new(context)?;
        evaluator.load(queue, sdf, method)?;

        let first_shape = if sdf.shape_count > 0 { sdf.plane_count as u32 } else { 0 };
        let sampling = MeshLattice { first_shape, ..MeshLattice::default() };
        let kernel =
            |name| program.kernel(name).map(|kernel| (kernel, Batches::new(context.device())));
        Ok(Self {
            launcher: Launcher { queue, evaluator, sampling, places: Buffer::new(context, 0)? },
            cull: kernel(c"cull")?,
            wall_thickness: kernel(c"wall_thickness")?,
            classify: kernel(c"classify")?,
            locate: kernel(c"locate")?,
            words: Buffer::new(context, 0)?,
            crossings: Buffer::new(context, 0)?,
        })
    }

    pub fn use_lattice(&mut self, lattice: &Lattice) {
        let (sampling, cut) = (&mut self.launcher.sampling, lattice.cut);
        let rounding = f64::from(f32::EPSILON) * cut.magnitude();
        (sampling.origin, sampling.cell_size) = (float3(lattice.origin), lattice.cell as f32);
        (sampling.low, sampling.high) = (float3(cut.min), float4(cut.max));
        sampling.cut_epsilon = (CUT_EPSILON * lattice.cell).max(8.0 * rounding) as f32;
    }

    /// Keeps the cubes that the surface may pass through.
    pub fn cull(
        &mut self,
        cubes: impl Iterator<Item = Point>,
        side: u32,
    ) -> cl::Result<Vec<Point>> {
        let (mut cubes, mut kept) = (cubes.map(|[x, y, z]| [x, y, z, side]), Vec::new());
        loop {
            let batch: Vec<_> = cubes.by_ref().take(BLOCKS_AT_ONCE * block::ROWS).collect();
            if batch.is_empty() {
                return Ok(kept);
            }
            let are_near = self.launcher.run(&mut self.cull, &batch, 1, &mut self.words)?;
            let near = batch.iter().zip(are_near).filter(|(_, is_near)| *is_near != 0);
            kept.extend(near.map(|(&[x, y, z, _], _)| [x, y, z]));
            if kept.len() > MAX_CUBES {
                return Err(cl::Error::TooLarge(
                    "the surface passes through too many cells; lower --resolution".to_owned(),
                ));
            }
        }
    }

    /// How many of the blocks are nearest to a wall that is thicker than a cell, and how many to a thinner.
    pub fn wall_thickness(&mut self, firsts: &[Point]) -> cl::Result<[usize; 2]> {
        let sample = firsts.iter().step_by(firsts.len() / MAX_THICKNESS_PROBES + 1);
        let places: Vec<_> = sample.map(|&[x, y, z]| [x, y, z, 0]).collect();
        let walls = self.launcher.run(&mut self.wall_thickness, &places, 1, &mut self.words)?;
        Ok([THICK, THIN].map(|kind| walls.iter().filter(|&&wall| wall == kind).count()))
    }

    /// Keeps the blocks that the surface does pass through, with their signs.
    pub fn classify(&mut self, firsts: &[Point]) -> cl::Result<Vec<Block>> {
        let places: Vec<_> = firsts.iter().map(|&[x, y, z]| [x, y, z, 0]).collect();
        let rows = self.launcher.run(&mut self.classify, &places, block::ROWS, &mut self.words)?;
        let blocks = firsts.iter().zip(rows.as_chunks().0);
        Ok(blocks.filter_map(|(&first, &rows)| Block::new(first, rows)).collect())
    }

    /// Finds the crossing on each crossed edge of each block.
    pub fn locate(
        &mut self,
        blocks: &[Block],
        edges: &[Vec<(Local, usize)>],
    ) -> cl::Result<Vec<EdgeCrossing>> {
        let places = blocks.iter().zip(edges).flat_map(|(block, edges)| {
            edges.iter().map(|&(start, axis)| {
                let [x, y, z] = block.point(start);
                [x, y, z, axis as u32 + 4 * u32::from(block.is_inside(start))]
            })
        });
        let crossings = self.launcher.run(
            &mut self.locate,
            &places.collect::<Vec<_>>(),
            1,
            &mut self.crossings,
        )?;
        let is_possible = |it: &EdgeCrossing| {
            (0.0..=1.0).contains(&it.t) && it.normal.iter().all(|part| part.abs() < 2.0)
        };
        if crossings.iter().all(is_possible) {
            Ok(crossings)
        } else {
            Err(cl::Error::Impossible("points on the surface"))
        }
    }
}

impl Launcher<'_> {
    /// Runs a kernel with several work-items for each place, each of which gives one answer.
    fn run<T: Pod>(
        &mut self,
        (kernel, batches): &mut PacedKernel,
        places: &[[u32; 4]],
        items_each: usize,
        answers: &mut Buffer<T>,
    ) -> cl::Result<Vec<T>> {
        let mut found = Vec::with_capacity(places.len() * items_each);
        self.places.reserve(self.queue.context(), places.len())?;
        answers.reserve(self.queue.context(), found.capacity())?;
        batches.run(self.queue, places.len(), items_each, usize::MAX, |run| {
            let count = run.len() * items_each;
            self.places.write(self.queue, &places[run])?;
            let sampling = MeshLattice { count: count as u32, ..self.sampling };
            let own = MeshArguments {
                lattice: Argument::value(&sampling),
                inputs: self.places.argument(),
                outputs: answers.argument(),
            };
            let arguments = [self.evaluator.arguments(), own.to_vec()].concat();
            let event = kernel.launch(self.queue, &arguments, [count], [GROUP])?;
            found.extend(answers.read_first(self.queue, count)?);
            Ok(vec![event])
        })?;
        Ok(found)
    }
}
