//! Runs `kernels/contour.cl`.

use bytemuck::Pod;

use super::block::{self, Block, Local};
use super::{Lattice, Point};
use crate::cl::{self, Argument, Buffer, Kernel, Queue};
use crate::evaluate::{Evaluator, Method};
use crate::field::Field;
use crate::layout::{DeviceStruct, defines, device_struct, float4, kernel_file};

const GROUP: usize = 64;
/// Keeps a launch to some milliseconds.
const BLOCKS_PER_UNIT: usize = 64;
/// How much cutters are grown, in cells, so that a flush cut opens.
const KERF: f64 = 1e-3;
const MOST_GAUGED: usize = 16_384;
// What `gauge` says of a wall, if it finds one.
const THICK: u32 = 1;
const THIN: u32 = 2;

device_struct! {
    struct Sampling {
        /// The lattice's least point, then its cells' side.
        origin: [f32; 4],
        /// The box that all is cut to. After `low` comes the kerf.
        low: [f32; 4],
        high: [f32; 4],
        /// Of work-items.
        count: u32,
        /// A leaf whose material stands in where none is known.
        first_shape: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    struct Crossing {
        /// Then the share of the edge that lies before it.
        normal: [f32; 4],
        color: [f32; 4],
    }
}

pub(super) struct Probe<'a> {
    launcher: Launcher<'a>,
    cull: Kernel,
    gauge: Kernel,
    classify: Kernel,
    locate: Kernel,
    words: Buffer<u32>,
    crossings: Buffer<Crossing>,
}

struct Launcher<'a> {
    queue: &'a Queue,
    evaluator: Evaluator,
    sampling: Sampling,
    places: Buffer<[u32; 4]>,
}

impl<'a> Probe<'a> {
    /// It has no lattice yet.
    pub fn new(queue: &'a Queue, field: &Field, method: Method) -> cl::Result<Self> {
        let context = queue.context();
        let source = [
            &method.source(field, None),
            &defines(&[("POINTS", block::POINTS as u32), ("THICK", THICK), ("THIN", THIN)]),
            &Sampling::typedef(),
            &Crossing::typedef(),
            kernel_file!("contour.cl"),
        ];
        let program = context.program(&source.concat())?;
        let mut evaluator = Evaluator::new(context)?;
        evaluator.load(queue, field, method)?;

        let first_shape = if field.shape_count > 0 { field.plane_count as u32 } else { 0 };
        let sampling = Sampling { first_shape, ..Sampling::default() };
        Ok(Self {
            launcher: Launcher { queue, evaluator, sampling, places: Buffer::new(context, 0)? },
            cull: program.kernel(c"cull")?,
            gauge: program.kernel(c"gauge")?,
            classify: program.kernel(c"classify")?,
            locate: program.kernel(c"locate")?,
            words: Buffer::new(context, 0)?,
            crossings: Buffer::new(context, 0)?,
        })
    }

    pub fn use_lattice(&mut self, lattice: &Lattice) {
        let (sampling, cut) = (&mut self.launcher.sampling, lattice.cut);
        let rounding = f64::from(f32::EPSILON) * cut.magnitude();
        sampling.origin = float4(lattice.origin, lattice.cell);
        sampling.low = float4(cut.min, (KERF * lattice.cell).max(8.0 * rounding));
        sampling.high = float4(cut.max, 0.0);
    }

    pub fn blocks_at_once(&self) -> usize {
        BLOCKS_PER_UNIT * self.launcher.queue.context().device().compute_units as usize
    }

    /// Those of the cubes that the surface may pass through.
    pub fn cull(
        &mut self,
        cubes: impl Iterator<Item = Point>,
        side: u32,
    ) -> cl::Result<Vec<Point>> {
        let (mut cubes, mut kept) = (cubes.map(|[x, y, z]| [x, y, z, side]), Vec::new());
        loop {
            let batch: Vec<_> = cubes.by_ref().take(self.blocks_at_once() * block::ROWS).collect();
            if batch.is_empty() {
                return Ok(kept);
            }
            let are_near = self.launcher.run(&mut self.cull, &batch, 1, &mut self.words)?;
            let near = batch.iter().zip(are_near).filter(|(_, is_near)| *is_near != 0);
            kept.extend(near.map(|(&[x, y, z, _], _)| [x, y, z]));
        }
    }

    /// How many of the blocks are nearest to a wall that is thicker than a cell, and how many to a thinner.
    pub fn gauge(&mut self, firsts: &[Point]) -> cl::Result<[usize; 2]> {
        let sample = firsts.iter().step_by(firsts.len() / MOST_GAUGED + 1);
        let places: Vec<_> = sample.map(|&[x, y, z]| [x, y, z, 0]).collect();
        let walls = self.launcher.run(&mut self.gauge, &places, 1, &mut self.words)?;
        Ok([THICK, THIN].map(|kind| walls.iter().filter(|&&wall| wall == kind).count()))
    }

    /// Those of the blocks that the surface does pass through.
    pub fn classify(&mut self, firsts: &[Point]) -> cl::Result<Vec<Block>> {
        let places: Vec<_> = firsts.iter().map(|&[x, y, z]| [x, y, z, 0]).collect();
        let rows = self.launcher.run(&mut self.classify, &places, block::ROWS, &mut self.words)?;
        let blocks = firsts.iter().zip(rows.as_chunks().0);
        Ok(blocks.filter_map(|(&first, &rows)| Block::new(first, rows)).collect())
    }

    /// One for each edge of each block.
    pub fn locate(
        &mut self,
        blocks: &[Block],
        edges: &[Vec<(Local, usize)>],
    ) -> cl::Result<Vec<Crossing>> {
        let places = blocks.iter().zip(edges).flat_map(|(block, edges)| {
            edges.iter().map(|&(start, axis)| {
                let [x, y, z] = block.point(start);
                [x, y, z, axis as u32 + 4 * u32::from(block.is_inside(start))]
            })
        });
        self.launcher.run(&mut self.locate, &places.collect::<Vec<_>>(), 1, &mut self.crossings)
    }
}

impl Launcher<'_> {
    /// With so many work-items for each place, each of which gives one answer.
    fn run<T: Pod>(
        &mut self,
        kernel: &mut Kernel,
        places: &[[u32; 4]],
        items_each: usize,
        answers: &mut Buffer<T>,
    ) -> cl::Result<Vec<T>> {
        let count = places.len() * items_each;
        if count == 0 {
            return Ok(Vec::new());
        }
        self.places.write(self.queue, places)?;
        answers.reserve(self.queue.context(), count)?;
        let sampling = Sampling { count: count as u32, ..self.sampling };
        let own = [Argument::value(&sampling), self.places.argument(), answers.argument()];
        let arguments = [&self.evaluator.arguments()[..], &own].concat();
        kernel.launch(self.queue, &arguments, [count], [GROUP])?;
        answers.read_first(self.queue, count)
    }
}
