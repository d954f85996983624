//! What a scene graph makes of meshes, heightmaps, volumes and clouds.

use std::sync::Arc;

use nalgebra::Matrix3;

use super::Node;
use crate::math::Vec3;
use crate::scene::Span;
use crate::scene::assets::{Heightmap, Mesh, Volume};

/// A solid whose distances are baked on a lattice.
#[derive(Clone, Debug)]
pub(crate) struct BakedShape {
    pub source: BakeSource,
    /// The least and the greatest of a box around that.
    pub corners: [Vec3; 2],
    /// The side of the lattice's finest cells.
    pub cell: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum BakeSource {
    Mesh(Arc<Mesh>),
    /// The surface around all that has at least this value.
    Isosurface(Arc<Volume>, f64),
}

/// The solid under a heightmap, in a box around the origin.
#[derive(Clone, Debug)]
pub(crate) struct Terrain {
    pub map: Arc<Heightmap>,
    pub half_sides: Vec3,
    /// Whether only its sign shapes the scene.
    pub is_sign_enough: bool,
}

impl Terrain {
    /// The most that its height changes for each unit of length.
    pub fn steepest_slope(&self) -> f64 {
        let (rises, half) = (self.map.levels[self.map.levels.len() - 1][0], self.half_sides);
        let slope = |axis: usize, half_side: f64| {
            f64::from(rises[axis]) / 65_535.0 * (self.map.size[axis] - 1) as f64 * half.y
                / half_side
        };
        slope(0, half.x).hypot(slope(1, half.z))
    }

    /// The least distance between its heights.
    pub fn spacing(&self) -> f64 {
        let [columns, rows] = self.map.size.map(|side| (side - 1) as f64);
        2.0 * (self.half_sides.x / columns).min(self.half_sides.z / rows)
    }
}

/// Shapes that are to be filled with noise. What is `None` goes with their size.
#[derive(Debug)]
pub(crate) struct Cloud {
    /// Those of a scene of the shapes alone.
    pub nodes: Vec<Node>,
    /// As for a [`Medium`].
    pub origin: Vec3,
    pub basis: Matrix3<f64>,
    pub color: Vec3,
    /// The extinction where it is thickest.
    pub density: Option<f64>,
    /// Of the largest billows.
    pub size: Option<f64>,
    /// The share of the shapes that it fills.
    pub cover: f64,
    pub seed: f64,
    pub anisotropy: f64,
    /// The voxels along its longest side.
    pub resolution: Option<f64>,
    pub span: Span,
}

/// A volume that rays pass through.
#[derive(Debug)]
pub(crate) struct Medium {
    pub volume: Arc<Volume>,
    /// `origin` and `basis` take the volume's own space to the world.
    pub origin: Vec3,
    pub basis: Matrix3<f64>,
    /// Whether a ray shows only the greatest value on its way.
    pub is_maximum: bool,
    /// Whether it has no surfaces, whose slopes would shade it.
    pub is_cloud: bool,
    /// The mean cosine of the angle by which it turns light.
    pub anisotropy: f64,
    /// The thickness that has a stop's opacity.
    pub depth: f64,
    /// The transfer function's stops: at least one, in order.
    pub stops: Vec<Stop>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop {
    pub value: f64,
    pub color: Vec3,
    pub opacity: f64,
}

impl Medium {
    /// The first voxel's centre in the world, and the steps to the next.
    pub fn voxel_axes(&self) -> (Vec3, Matrix3<f64>) {
        (self.origin + self.basis * self.volume.origin, self.basis * self.volume.basis)
    }

    /// A box, in voxels, around all that can show, or around the whole if nothing can.
    pub fn extent(&self) -> [Vec3; 2] {
        let clear = self.stops.iter().take_while(|stop| stop.opacity == 0.0).last();
        let above = clear.map_or(f64::MIN, |stop| self.volume.snapped(stop.value).next_up());
        let shown = self.volume.extent_from(self.volume.code_from(above));
        shown.unwrap_or_else(|| self.volume.extent())
    }
}
