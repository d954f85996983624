//! The meshes, volumes, points and pictures that a scene holds, whatever files they came from.

mod heightmap;
pub(crate) mod histogram;
pub(crate) mod isosurface;
mod mesh;
mod panorama;
mod points;
mod polyhedron;
mod texels;
mod texture;
pub(crate) mod volume;

pub(crate) use heightmap::Heightmap;
pub(crate) use mesh::{MAX_TRIANGLES, Mesh, Triangle};
pub(crate) use panorama::Panorama;
pub(crate) use points::{Point, Points, median_radius, usual_spacing};
pub(crate) use polyhedron::Polyhedron;
pub(crate) use texels::Texels;
pub(crate) use texture::Texture;
pub(crate) use volume::{BLOCK, Volume};

/// A label in full, and any other of a volume's values to seven figures.
pub(crate) fn spell_value(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { (value as f32).to_string() }
}
