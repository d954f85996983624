//! Meshes and isosurfaces to sparse lattices of distances, which `kernels/sdf/baked.cl` describes.
//!
//! The device fills one level's bricks (`kernels/accel/bake.cl`), and the host picks the cells of
//! those that get a brick in the next.

mod bvh;
#[cfg(test)]
mod device_tests;
mod leaf_buffer;

use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::gpu::batches::Batches;
use crate::gpu::cache::{Cache, Key};
use crate::gpu::cl::{self, Argument, Buffer, Kernel, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, kernel_arguments};
use crate::gpu::{ProgramKey, Switch};
use crate::math::{Vec3, cube};
use crate::progress::Stage;
use crate::scene::assets::{MAX_TRIANGLES, isosurface};
use crate::scene::graph::{BakeSource, BakedShape};
use crate::sdf::Word;
use crate::sdf::baked::{BRICK_VALUES, ROOT_CELLS, ROOT_STEPS, STEPS};
use bvh::Bvh;
pub(crate) use bvh::BvhNode;
pub(super) use leaf_buffer::LeafBuffer;

/// Each level's step, and how near the surface its points are exact, both in the finest cells.
const LEVELS: [(f32, f32); 3] = [(16.0, 0.0), (4.0, 48.0), (1.0, 6.0)];
/// About each level's share of the time.
const SHARES: [f64; 3] = [0.1, 0.4, 0.5];
/// Bounds the buffers of one launch.
const MAX_BRICKS_AT_ONCE: usize = 32_768;
/// A work-item fills one slice of a brick.
const SLICES: usize = 5;
const GROUP: usize = 64;
/// Moving a level's slider should not fill the disk with what is as quick to make again.
const WORTH_KEEPING: Duration = Duration::from_secs(1);

device_struct! {
    struct BakeLevel {
        /// Each BVH's depth and number of triangles.
        surface_depth: u32,
        surface_count: u32,
        rim_depth: u32,
        rim_count: u32,
        brick_count: u32,
        step: f32,
        /// 0 for the top level, which has no parent.
        band: f32,
        /// How far an open mesh's sheets are grown. With 0, thin walls are not grown either.
        growth: f32,
        /// The steps of a stored value in one cell.
        steps_per_cell: f32,
        unused: u32,
    }
}

device_struct! {
    /// A brick that is to be filled.
    struct BrickSeed {
        corner: [f32; 4],
        /// Its parent's values at the corners of its lower face, and of its upper.
        lower: [f32; 4],
        upper: [f32; 4],
    }
}

kernel_arguments! {
    struct BakeArguments as BAKE {
        nodes: "global const BvhNode*",
        corners: "global const float*",
        rim_nodes: "global const BvhNode*",
        rim_corners: "global const float*",
        level: "BakeLevel",
        seeds: "global const BrickSeed*",
        values: "global short*",
    }
}

type Brick = [i16; BRICK_VALUES];

/// The baked solid: a word with the number of words of children, then those, then the bricks' values.
#[derive(Debug)]
pub(super) struct BakedBricks(Vec<Word>);

impl BakedBricks {
    /// Loads the bricks from the cache, or else bakes them on the device.
    fn of(queue: &Queue, baked: &BakedShape, cache: Option<&Cache>) -> cl::Result<Self> {
        let source = source(baked.is_open());
        let key = Key::new([
            env!("CARGO_PKG_VERSION").as_bytes(),
            source.as_bytes(),
            bytemuck::cast_slice(&[ROOT_CELLS, ROOT_STEPS, STEPS]),
            &baked.digest(),
            // What a faulty device has baked must not reach another.
            queue.context().device().identity().as_bytes(),
            bytemuck::cast_slice(&LEVELS.map(<[_; 2]>::from)),
        ]);
        if let Some(bytes) = cache.and_then(|cache| cache.load(&key)) {
            return Ok(Self(bytemuck::pod_collect_to_vec(&bytes)));
        }
        let (kernel, start) = (queue.context().program(&source)?.kernel(c"bake")?, Instant::now());
        let bricks = Baker::new(queue, kernel, baked)?.bake()?;
        if matches!(baked.source, BakeSource::Mesh(_)) || start.elapsed() > WORTH_KEEPING {
            cache.inspect(|cache| cache.store(&key, bytemuck::cast_slice(&bricks.0)));
        }
        Ok(bricks)
    }

    /// The words at which the children start, and the values.
    fn starts(&self) -> [usize; 2] {
        [1, 1 + self.0[0][0].to_bits() as usize]
    }
}

fn source(is_open: bool) -> String {
    let constants = defines(&[("BRICK_VALUES", BRICK_VALUES as u32)]);
    let layout = [
        constants,
        BvhNode::typedef(),
        BakeLevel::typedef(),
        BrickSeed::typedef(),
        BakeArguments::declaration(),
    ];
    ProgramKey::new("accel/bake.cl")
        .set(Switch::IsMeshOpen, is_open)
        .generate("generated/bake_layout.h", layout.concat())
        .link()
}

struct Baker<'a> {
    queue: &'a Queue,
    kernel: Kernel,
    batches: Batches,
    baked: &'a BakedShape,
    surface: Bvh,
    rim: Bvh,
    baking: BakeLevel,
    progress: Stage,
}

impl<'a> Baker<'a> {
    fn new(queue: &'a Queue, kernel: Kernel, baked: &'a BakedShape) -> cl::Result<Self> {
        let (origin, progress) = (baked.origin(), Stage::start("baking"));
        let in_cells = |point: Vec3| ((point - origin) / baked.cell).cast().into();
        let [surface, rim] = match &baked.source {
            BakeSource::Mesh(mesh) => [&mesh.triangles, &mesh.rim].map(|triangles| {
                let corner = |corner: [f32; 3]| in_cells(corner.map(f64::from).into());
                triangles.par_iter().map(|triangle| triangle.map(corner)).collect()
            }),
            BakeSource::Isosurface(volume, level) => {
                let too_large = || {
                    cl::Error::TooLarge(format!(
                        "the volume's surface at this `level` has more than {} million triangles; \
                         choose one that is clear of the noise",
                        MAX_TRIANGLES / 1_000_000
                    ))
                };
                [isosurface::triangles(volume, *level, in_cells).ok_or_else(too_large)?, Vec::new()]
            }
        };
        let (surface, rim) = (Bvh::new(queue, surface)?, Bvh::new(queue, rim)?);
        let growth = baked.growth() as f32;
        let [[surface_depth, surface_count], [rim_depth, rim_count]] = [surface.shape, rim.shape];
        let baking = BakeLevel {
            surface_depth,
            surface_count,
            rim_depth,
            rim_count,
            growth,
            ..BakeLevel::default()
        };
        let batches = Batches::new(queue.context().device());
        Ok(Self { queue, kernel, batches, baked, surface, rim, baking, progress })
    }

    fn bake(&mut self) -> cl::Result<BakedBricks> {
        let [x, y, z] = self.baked.roots().into();
        let root = |at: u32| BrickSeed {
            corner: [at % x, at / x % y, at / x / y, 0].map(|index| (index * ROOT_CELLS) as f32),
            ..BrickSeed::default()
        };
        let mut seeds: Vec<_> = (0..x * y * z).map(root).collect();
        let (mut children, mut bricks) = (Vec::<u32>::new(), Vec::<Brick>::new());
        for (level, (step, band)) in LEVELS.into_iter().enumerate() {
            let bytes =
                size_of_val(&children[..]) + (bricks.len() + seeds.len()) * size_of::<Brick>();
            self.queue.context().device().check_room("a mesh at this `resolution`", bytes)?;
            let steps_per_cell = if level == 0 { ROOT_STEPS } else { STEPS } as f32 / step;
            self.baking = BakeLevel { step, band, steps_per_cell, ..self.baking };
            let first = bricks.len();
            self.fill(&seeds, &mut bricks, SHARES[level])?;

            let Some(&(_, band)) = LEVELS.get(level + 1) else { break };
            let child_seeds =
                |(seed, brick)| child_seeds(seed, brick, &self.baking, band).collect::<Vec<_>>();
            let child_seeds: Vec<_> =
                seeds.par_iter().zip(&bricks[first..]).map(child_seeds).collect();
            seeds.clear();
            children.resize(64 * bricks.len(), 0);
            for (parent, child_seeds) in (first..).zip(child_seeds) {
                for (cell, seed) in child_seeds {
                    children[64 * parent + cell] = (bricks.len() + seeds.len()) as u32;
                    seeds.push(seed);
                }
            }
        }
        let header = [f32::from_bits(children.len() as u32 / 4), 0.0, 0.0, 0.0];
        let mut words = vec![header; 1 + children.len() / 4 + bricks.len() * BRICK_VALUES / 8];
        let (for_children, for_bricks) = words[1..].split_at_mut(children.len() / 4);
        bytemuck::cast_slice_mut(for_children).copy_from_slice(&children);
        bytemuck::cast_slice_mut(for_bricks).copy_from_slice(bricks.as_flattened());
        Ok(BakedBricks(words))
    }

    /// That is this `share` of the bake.
    fn fill(&mut self, seeds: &[BrickSeed], bricks: &mut Vec<Brick>, share: f64) -> cl::Result<()> {
        let (queue, context) = (self.queue, self.queue.context());
        let batch = seeds.len().clamp(1, MAX_BRICKS_AT_ONCE);
        // A brick's spare values are never written, and should be the same in every bake.
        let values = Buffer::with(queue, &vec![0i16; batch * BRICK_VALUES])?;
        let mut own_seeds = Buffer::new(context, batch)?;
        bricks.reserve_exact(seeds.len());
        let share_each = share / seeds.len() as f64;
        self.batches.run(queue, seeds.len(), SLICES, batch, |run| {
            cl::Error::if_interrupted()?;
            let seeds = &seeds[run];
            own_seeds.write(queue, seeds)?;
            let baking = BakeLevel { brick_count: seeds.len() as u32, ..self.baking };
            let arguments = BakeArguments {
                nodes: self.surface.bvh_nodes.argument(),
                corners: self.surface.triangles.argument(),
                rim_nodes: self.rim.bvh_nodes.argument(),
                rim_corners: self.rim.triangles.argument(),
                level: Argument::value(&baking),
                seeds: own_seeds.argument(),
                values: values.argument(),
            };
            let event =
                self.kernel.launch(queue, &arguments.to_vec(), [SLICES * seeds.len()], [GROUP])?;
            bricks.extend(values.read_first(queue, seeds.len() * BRICK_VALUES)?.as_chunks().0);
            self.progress.reach(self.progress.done + share_each * seeds.len() as f64);
            Ok(vec![event])
        })
    }
}

/// The cells of a brick that have any value within `band` of zero, each with its own brick's seed.
fn child_seeds(
    seed: &BrickSeed,
    brick: &Brick,
    baking: &BakeLevel,
    band: f32,
) -> impl Iterator<Item = (usize, BrickSeed)> {
    (0..64).filter_map(move |cell| {
        let at = [cell % 4, cell / 4 % 4, cell / 16, 0];
        let value = |corner: usize| {
            let [x, y, z] = [0, 1, 2].map(|axis| at[axis] + cube::offset(corner)[axis]);
            f32::from(brick[x + 5 * y + 25 * z]) / baking.steps_per_cell
        };
        let [lower, upper] = [[0, 1, 2, 3], [4, 5, 6, 7]].map(|corners| corners.map(value));
        let values = || lower.iter().chain(&upper);
        let corner = std::array::from_fn(|axis| seed.corner[axis] + baking.step * at[axis] as f32);
        (values().any(|&value| value < band) && values().any(|&value| value > -band))
            .then_some((cell, BrickSeed { corner, lower, upper }))
    })
}
