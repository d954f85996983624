//! An SDF to triangles, none of which cross, in one of two ways.
//!
//! [`AdaptiveMesher`] keeps within a tolerance with few triangles. [`DualContourer`]
//! takes one lattice of cells, and is for surfaces that have detail everywhere, such as fractals and scans.

mod adaptive;
mod crossing;
#[cfg(test)]
mod device_tests;
mod dual_contouring;
mod lattice;
mod sampler;
mod simplify;
mod triangle_mesh;

pub(crate) use adaptive::{AdaptiveMesher, Goal, Losses};
pub(crate) use dual_contouring::DualContourer;
pub(crate) use lattice::Lattice;
#[cfg(test)]
pub(crate) use sampler::{EdgeCrossing, MeshLattice, Projection};
pub(crate) use triangle_mesh::{Color, TriangleMesh, Vertex};

/// A lattice point, counted from the least.
type Point = [u32; 3];
