//! Runs the kernels of `kernels/mesh/`, each of which answers a question about a list of places.

use std::ffi::CStr;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Lattice, Point};
use crate::accel::{self, EvalMethod, Evaluator};
use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Kernel, Program, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4, kernel_arguments};
use crate::sdf::Sdf;

const GROUP: usize = 64;
/// Bounds the memory of one launch.
const MAX_ITEMS: usize = 1 << 20;
/// How much cutters are grown, in cells, so that a flush cut opens.
const CUT_EPSILON: f64 = 1e-3;
/// Every block of the finest lattice.
const MAX_CUBES: usize = 520 * 520 * 520;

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
        /// The SDF is taken to be no steeper than this, whatever its bound says.
        max_lipschitz: f32,
        /// How far the surface may be from a plane that stands for it, in cells.
        tolerance: f32,
        /// Whether borders between colours count as detail.
        has_colors: u32,
        padding: u32,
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

device_struct! {
    /// How a point of a mesh lies to the surface.
    struct Projection {
        /// To just beyond the surface, or 0 if none was found. Where `distance` is 0, it points out of the solid.
        way: [f32; 3],
        /// Negative inside the solid, and 0 for a point that is near enough.
        distance: f32,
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
    queue: &'a Queue,
    program: Arc<Program>,
    evaluator: Evaluator,
    pub sampling: MeshLattice,
    places: Buffer<[u32; 4]>,
}

/// A kernel that gives a `T` for each work-item.
pub(super) struct Query<T: Pod> {
    kernel: Kernel,
    batches: Batches,
    answers: Buffer<T>,
}

impl<'a> Sampler<'a> {
    /// `file` needs these `constants`. The sampler has no lattice until [`Self::use_lattice`].
    pub fn new(
        queue: &'a Queue,
        sdf: &Sdf,
        method: EvalMethod,
        (file, constants): (&'static str, &[(&str, u32)]),
    ) -> cl::Result<Self> {
        let context = queue.context();
        let layout = [
            defines(constants),
            MeshLattice::typedef(),
            EdgeCrossing::typedef(),
            Projection::typedef(),
            MeshArguments::declaration(),
        ];
        let mut key = ProgramKey::new(file);
        accel::configure(&mut key, &[(sdf, method)]);
        let program =
            context.program(&key.generate("generated/mesh_layout.h", layout.concat()).link())?;
        let mut evaluator = Evaluator::new(context)?;
        evaluator.load(queue, sdf, method)?;

        let first_shape = if sdf.shape_count > 0 { sdf.plane_count as u32 } else { 0 };
        let sampling =
            MeshLattice { first_shape, max_lipschitz: f32::MAX, ..MeshLattice::default() };
        Ok(Self { queue, program, evaluator, sampling, places: Buffer::new(context, 0)? })
    }

    pub fn use_lattice(&mut self, lattice: &Lattice) {
        let (sampling, cut) = (&mut self.sampling, lattice.cut);
        let rounding = f64::from(f32::EPSILON) * cut.magnitude();
        (sampling.origin, sampling.cell_size) = (float3(lattice.origin), lattice.cell as f32);
        (sampling.low, sampling.high) = (float3(cut.min), float4(cut.max));
        sampling.cut_epsilon = (CUT_EPSILON * lattice.cell).max(8.0 * rounding) as f32;
    }

    pub fn query<T: Pod>(&self, name: &CStr) -> cl::Result<Query<T>> {
        let context = self.queue.context();
        let (batches, answers) = (Batches::new(context.device()), Buffer::new(context, 0)?);
        Ok(Query { kernel: self.program.kernel(name)?, batches, answers })
    }

    /// Runs a kernel with several work-items for each place, each of which gives one answer. A place
    /// is a whole number of `uint4`s.
    pub fn run<T: Pod>(
        &mut self,
        Query { kernel, batches, answers }: &mut Query<T>,
        places: &[impl Pod],
        items_each: usize,
    ) -> cl::Result<Vec<T>> {
        let mut found = Vec::with_capacity(places.len() * items_each);
        let max_run = places.len().min(MAX_ITEMS / items_each);
        let words = size_of_val(&places[..max_run]) / size_of::<[u32; 4]>();
        self.places.reserve(self.queue.context(), words)?;
        answers.reserve(self.queue.context(), max_run * items_each)?;
        batches.run(self.queue, places.len(), items_each, max_run, |run| {
            let count = run.len() * items_each;
            self.places.write(self.queue, bytemuck::cast_slice(&places[run]))?;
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

    /// Like [`Self::run`], for a kernel that finds where edges cross the surface.
    pub fn crossings(
        &mut self,
        query: &mut Query<EdgeCrossing>,
        edges: &[impl Pod],
    ) -> cl::Result<Vec<EdgeCrossing>> {
        let is_possible = |it: &EdgeCrossing| {
            (0.0..=1.0).contains(&it.t) && it.normal.iter().all(|part| part.abs() < 2.0)
        };
        Some(self.run(query, edges, 1)?)
            .filter(|crossings| crossings.iter().all(is_possible))
            .ok_or(cl::Error::Impossible("points on the surface"))
    }

    /// Finds the cubes of this side that the surface may pass through, by descending an octree.
    pub fn cubes_near_surface(&mut self, lattice: &Lattice, finest: u32) -> cl::Result<Vec<Point>> {
        self.use_lattice(lattice);
        let side = lattice.cells().into_iter().fold(finest, u32::max).checked_next_power_of_two();
        let (mut side, mut cull) =
            (side.ok_or(cl::Error::Impossible("distances"))?, self.query::<u32>(c"cull")?);
        let mut cubes = vec![[0; 3]];
        while side > finest {
            side /= 2;
            for parents in std::mem::take(&mut cubes).chunks(MAX_ITEMS / 8) {
                let batch = parents.iter().flat_map(|&parent| children(parent, side));
                let batch: Vec<_> = batch.map(|[x, y, z]| [x, y, z, side]).collect();
                let near = batch.iter().zip(self.run(&mut cull, &batch, 1)?).filter(|it| it.1 != 0);
                cubes.extend(near.map(|(&[x, y, z, _], _)| [x, y, z]));
                if cubes.len() > MAX_CUBES {
                    return Err(cl::Error::TooLarge(
                        "the surface passes through too many cells; lower --resolution".to_owned(),
                    ));
                }
            }
        }
        Ok(cubes)
    }

    /// The longest side of the solid, to within a tenth. An SDF's box takes no account of what is
    /// cut away.
    pub fn longest_side(&mut self, lattice: &Lattice) -> cl::Result<f64> {
        const COARSE_CELLS: f64 = 64.0;
        let mut longest = lattice.region.size().max();
        loop {
            let coarse = lattice.with_cell(longest / COARSE_CELLS);
            let cubes = self.cubes_near_surface(&coarse, 1)?;
            let spread = |axis: usize| {
                let places = || cubes.iter().map(|cube| cube[axis]);
                places().max().zip(places().min()).map(|(most, least)| most - least + 1)
            };
            let found =
                coarse.cell * (0..3).filter_map(spread).max().map_or(COARSE_CELLS, f64::from);
            if found > 0.9 * longest {
                return Ok(longest);
            }
            longest = found;
        }
    }
}

/// The least corners of the eight cubes of this side that a cube is made of.
pub(super) fn children(parent: Point, side: u32) -> impl Iterator<Item = Point> {
    (0..8).map(move |child| [0, 1, 2].map(|axis| parent[axis] + (child >> axis & 1) * side))
}
