//! What a scene graph makes of meshes and volumes.

use std::sync::Arc;

use nalgebra::Matrix3;

use crate::math::Vec3;
use crate::scene::Span;
use crate::scene::assets::{Mesh, Volume};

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

/// A volume that rays pass through.
#[derive(Debug)]
pub(crate) struct Medium {
    pub volume: Arc<Volume>,
    /// `origin` and `basis` take the volume's own space to the world.
    pub origin: Vec3,
    pub basis: Matrix3<f64>,
    /// Whether a ray shows only the greatest value on its way.
    pub is_maximum: bool,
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
