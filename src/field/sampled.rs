//! Where a baked solid's lattice lies. `kernels/sampled.cl` describes what it holds.

use nalgebra::Vector3;
use sha2::{Digest, Sha256};

use crate::gpu::layout::device_struct;
use crate::math::{Aabb, Vec3};
use crate::scene::model::{Sampled, Skin};

/// The finest cells along the side of a brick at the top.
pub(crate) const ROOT_CELLS: u32 = 64;
/// A brick has 125, and is padded to whole words.
pub(crate) const BRICK_VALUES: usize = 128;
/// The steps of a stored value in one of its brick's cells. The top bricks' reach much further.
pub(crate) const STEPS: u32 = 1024;
pub(crate) const ROOT_STEPS: u32 = 128;
/// In cells: what an open mesh's sheets get on each side.
const SHEET_GROWTH: f64 = 1.0;
/// The same for the thinnest of walls.
const WALL_GROWTH: f64 = 0.6;

device_struct! {
    /// The first word of a baked solid. Each field counts words from that one.
    struct BakedHeader {
        /// Where the indices of the bricks' children start.
        children: u32,
        /// Where the bricks' distances start.
        values: u32,
        unused: [u32; 2],
    }
}

impl Sampled {
    pub fn is_open(&self) -> bool {
        matches!(&self.skin, Skin::Mesh(mesh) if mesh.thickness.is_none())
    }

    /// In cells: how far the solid may lie beyond its skin.
    pub fn growth(&self) -> f64 {
        match self.skin {
            // Its thin parts are mostly noise.
            Skin::Isosurface(..) => 0.0,
            _ if self.is_open() => SHEET_GROWTH,
            _ => WALL_GROWTH,
        }
    }

    pub fn bounds(&self) -> Aabb {
        Aabb { min: self.corners[0], max: self.corners[1] }.grown(self.growth() * self.cell)
    }

    /// In cells: the least that the lattice reaches beyond the skin. Offsets up to that are true.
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
        match &self.skin {
            Skin::Mesh(_) => self.cell,
            Skin::Isosurface(volume, _) => self.cell.max(volume.spacing()),
        }
    }

    /// The same for all that bake alike.
    pub fn digest(&self) -> [u8; 32] {
        let (file, level) = match &self.skin {
            Skin::Mesh(mesh) => (mesh.digest, 0.0),
            Skin::Isosurface(volume, level) => (volume.digest, *level),
        };
        let [x, y, z] = self.origin().into();
        let numbers =
            [level, self.cell, self.growth(), self.margin(), x, y, z].map(f64::to_le_bytes);
        Sha256::new().chain_update(file).chain_update(numbers.as_flattened()).finalize().into()
    }
}
