//! Where a baked solid's lattice lies. `kernels/sdf/baked.cl` describes what it holds.

use nalgebra::Vector3;
use sha2::{Digest, Sha256};

use crate::gpu::layout::device_struct;
use crate::math::{Aabb, Vec3};
use crate::scene::graph::{BakeSource, BakedShape};

/// The finest cells along the side of a brick at the top.
pub(crate) const ROOT_CELLS: u32 = 64;
/// A brick has 125, and is padded to whole words.
pub(crate) const BRICK_VALUES: usize = 128;
/// The steps of a stored value in one of its brick's cells. The top bricks' reach much further.
pub(crate) const STEPS: u32 = 1024;
pub(crate) const ROOT_STEPS: u32 = 128;
/// How far an open mesh's sheets are grown on each side, in cells.
const SHEET_GROWTH: f64 = 1.0;
/// How far the thinnest walls are grown on each side, in cells.
const WALL_GROWTH: f64 = 0.6;

device_struct! {
    /// The first word of a baked solid. Each SDF counts words from that one.
    struct BakedHeader {
        /// Where the indices of the bricks' children start.
        children: u32,
        /// Where the bricks' distances start.
        values: u32,
        unused: [u32; 2],
    }
}

impl BakedShape {
    pub fn is_open(&self) -> bool {
        matches!(&self.source, BakeSource::Mesh(mesh) if mesh.thickness.is_none())
    }

    /// How far the solid may lie beyond its source's surface, in cells.
    pub fn growth(&self) -> f64 {
        match self.source {
            // An isosurface's thin parts are mostly noise.
            BakeSource::Isosurface(..) => 0.0,
            _ if self.is_open() => SHEET_GROWTH,
            _ => WALL_GROWTH,
        }
    }

    pub fn bounds(&self) -> Aabb {
        Aabb { min: self.corners[0], max: self.corners[1] }.grown(self.growth() * self.cell)
    }

    /// The least that the lattice reaches beyond the surface, in cells. Offsets up to that are
    /// true.
    pub fn margin(&self) -> f64 {
        ((self.corners[1] - self.corners[0]).max() / self.cell / 2.0).round() - 1.0
    }

    /// The lattice's least point. A face that lay on one of its planes would have a jagged rim.
    pub fn origin(&self) -> Vec3 {
        self.corners[0].add_scalar(-(self.margin() + 0.43) * self.cell)
    }

    pub fn roots(&self) -> Vector3<u32> {
        let cells = ((self.corners[1] - self.origin()) / self.cell).add_scalar(self.margin());
        cells.map(|cells| (cells / f64::from(ROOT_CELLS)).ceil() as u32)
    }

    /// The size of its smallest features. A normal that is taken over less shows the lattice.
    pub(super) fn grain(&self) -> f64 {
        match &self.source {
            BakeSource::Mesh(_) => self.cell,
            BakeSource::Isosurface(volume, _) => self.cell.max(volume.spacing()),
        }
    }

    /// A digest that is equal for all shapes that bake alike.
    pub fn digest(&self) -> [u8; 32] {
        let (file, level) = match &self.source {
            BakeSource::Mesh(mesh) => (mesh.digest, 0.0),
            BakeSource::Isosurface(volume, level) => (volume.digest, *level),
        };
        let [x, y, z] = self.origin().into();
        let numbers =
            [level, self.cell, self.growth(), self.margin(), x, y, z].map(f64::to_le_bytes);
        Sha256::new().chain_update(file).chain_update(numbers.as_flattened()).finalize().into()
    }
}
