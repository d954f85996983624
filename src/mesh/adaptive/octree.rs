//! Splits cubes until each holds one plane or nothing, as `kernels/mesh/refine.cl` classifies them.

use std::collections::BTreeMap;

use super::Losses;
use crate::error::Result;
use crate::gpu::cl;
use crate::math::Vec3;
use crate::mesh::sampler::{Sampler, children};
use crate::mesh::{Lattice, Point};

// What is to become of a cube. Of two classes, the greater holds.
const CUBE_EMPTY: u32 = 0;
const CUBE_KEPT: u32 = 1;
const CUBE_SPLIT: u32 = 2;
/// It is split, and holds a wall or a gap that may be lost even so.
const CUBE_TOO_FINE: u32 = 3;
/// A cube of this side is split only for a thin wall or gap. A crease needs no smaller ones.
pub(super) const CREASE_SIDE: u32 = 2;
/// One work-item would take too long to search a larger cube.
const MAX_KEPT_SIDE: u32 = 64;

pub(super) const CONSTANTS: [(&str, u32); 6] = [
    ("CUBE_EMPTY", CUBE_EMPTY),
    ("CUBE_KEPT", CUBE_KEPT),
    ("CUBE_SPLIT", CUBE_SPLIT),
    ("CUBE_TOO_FINE", CUBE_TOO_FINE),
    ("CREASE_SIDE", CREASE_SIDE),
    ("MAX_KEPT_SIDE", MAX_KEPT_SIDE),
];

/// The most top cubes along a side.
const MAX_ROOTS: u32 = 64;
/// Each split cube gives about 30 triangles, and each of those takes 100 bytes while they are simplified.
const MAX_SPLITS: usize = 1_000_000;
const CUBES_AT_ONCE: usize = 1 << 14;
/// Fewer cubes that are too fine are only the tip of something.
const MIN_CUBES_OF_A_PLACE: usize = 4;

pub(super) struct Octree {
    pub root_side: u32,
    /// The far corner of the last top cube.
    pub end: Point,
    /// Each cube that is split: its least corner, and its side.
    pub split: Vec<(Point, u32)>,
    /// The side of the smallest cubes that there was room for.
    pub finest_side: u32,
    too_fine: Vec<Point>,
}

impl Octree {
    pub fn new(
        sampler: &mut Sampler,
        lattice: &Lattice,
        mut advance: impl FnMut(f64) -> Result<()>,
    ) -> Result<Self> {
        let cells = lattice.cells();
        let root_side =
            cells.into_iter().fold(0, u32::max).div_ceil(MAX_ROOTS).next_power_of_two().max(4);
        let end = cells.map(|count| count.next_multiple_of(root_side));
        let mut octree = Self {
            root_side,
            end,
            split: Vec::new(),
            finest_side: root_side,
            too_fine: Vec::new(),
        };
        let (mut cubes, mut classify) =
            (octree.points(0).collect::<Vec<_>>(), sampler.query(c"classify_cubes")?);
        let levels = f64::from(root_side.ilog2());
        while octree.finest_side > 1 {
            let (side, before, mut share_done) = (octree.finest_side, octree.split.len(), 0.0);
            for batch in cubes.chunks(CUBES_AT_ONCE) {
                let places: Vec<_> = batch.iter().map(|&[x, y, z]| [x, y, z, side]).collect();
                for (&cube, class) in batch.iter().zip(sampler.run(&mut classify, &places, 1)?) {
                    match class {
                        CUBE_EMPTY | CUBE_KEPT => continue,
                        CUBE_SPLIT => {}
                        CUBE_TOO_FINE => octree.too_fine.push(cube),
                        _ => return Err(cl::Error::Impossible("classes of cubes").into()),
                    }
                    octree.split.push((cube, side));
                }
                if octree.split.len() > MAX_SPLITS {
                    octree.split.truncate(before);
                    advance(f64::from(side.ilog2()) / levels - share_done)?;
                    return Ok(octree);
                }
                let share = batch.len() as f64 / cubes.len() as f64 / levels;
                share_done += share;
                advance(share)?;
            }
            advance(levels.recip() - share_done)?;
            octree.finest_side /= 2;
            cubes = octree.split[before..]
                .iter()
                .flat_map(|&(cube, _)| children(cube, side / 2))
                .collect();
        }
        Ok(octree)
    }

    /// The least corners of the top cubes, and of so many more along each axis.
    pub fn points(&self, more: u32) -> impl Iterator<Item = Point> + use<> {
        let (side, [x, y, z]) = (self.root_side, self.end.map(|end| end / self.root_side + more));
        (0..x * y * z)
            .map(move |index| [index % x, index / x % y, index / x / y].map(|at| at * side))
    }

    pub fn losses(&self, lattice: &Lattice) -> Losses {
        let mut places = BTreeMap::<Point, Vec<Point>>::new();
        for &cube in &self.too_fine {
            places.entry(cube.map(|at| at / (8 * self.root_side))).or_default().push(cube);
        }
        let mut places: Vec<_> =
            places.into_values().filter(|it| it.len() >= MIN_CUBES_OF_A_PLACE).collect();
        places.sort_by_key(|cubes| std::cmp::Reverse(cubes.len()));
        let middle = |cubes: &Vec<Point>| {
            lattice.sdf_origin + lattice.position(cubes[cubes.len() / 2], Vec3::repeat(1.0))
        };
        Losses {
            thinnest: 3f64.sqrt() * lattice.cell * f64::from(self.finest_side),
            places: places.iter().map(middle).collect(),
            is_coarse: self.finest_side > 1,
            stray: None,
        }
    }
}
