//! Writes STL, PLY and OBJ files, and chooses the format of a mesh.

use std::io::{self, Write};
use std::path::Path;

use ply_rs_bw::ply::{
    Addable, ElementDef, Encoding, Header, PropertyAccess, PropertyDef, PropertyType, ScalarType,
};
use rayon::prelude::*;

use super::{Writer, three_mf};
use crate::math::Vec3;
use crate::mesh::{TriangleMesh, Vertex};

pub(crate) type NamedMesh = (String, TriangleMesh);

const STL_HEADER: usize = 80;
const AXES: [&str; 3] = ["x", "y", "z"];
const CHANNELS: [&str; 3] = ["red", "green", "blue"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MeshFormat {
    Stl,
    Ply,
    Obj,
    ThreeMf,
}

impl MeshFormat {
    pub fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "stl" => Some(Self::Stl),
            "ply" => Some(Self::Ply),
            "obj" => Some(Self::Obj),
            "3mf" => Some(Self::ThreeMf),
            _ => None,
        }
    }

    /// Whether it keeps named parts apart. Any other takes one mesh.
    pub fn has_parts(self) -> bool {
        self == Self::ThreeMf
    }

    /// `mesh` in the form that this format can hold.
    pub fn fitted(self, mesh: TriangleMesh) -> TriangleMesh {
        if matches!(self, Self::Ply | Self::Obj) { mesh.with_colors_at_vertices() } else { mesh }
    }

    pub fn write(self, parts: &[NamedMesh], writer: &mut Writer) -> io::Result<()> {
        match self {
            Self::Stl => stl(&parts[0].1, writer),
            Self::Ply => ply(&parts[0].1, writer),
            Self::Obj => obj(&parts[0].1, writer),
            Self::ThreeMf => three_mf::write(parts, writer),
        }
    }
}

/// STL's numbers are single precision, so they stay measured from the mesh's own origin.
fn stl(triangle_mesh: &TriangleMesh, writer: &mut Writer) -> io::Result<()> {
    writer.write_all(&[0; STL_HEADER])?;
    writer.write_all(&(triangle_mesh.triangles.len() as u32).to_le_bytes())?;
    write_items(writer, &triangle_mesh.triangles, |bytes, &triangle| {
        let [a, b, c] = triangle_mesh.corners(triangle);
        let normal = (b - a).cross(&(c - a)).try_normalize(0.0).unwrap_or_default();
        let facet = [normal, a, b, c].map(|own| <[f32; 3]>::from(own.cast()).map(f32::to_le_bytes));
        bytes.write_all(facet.as_flattened().as_flattened())?;
        bytes.write_all(&[0; 2])
    })
}

/// A vertex or a face.
#[derive(Default)]
struct PlyElement {
    position: [f64; 3],
    color: [u8; 3],
    corners: [i32; 3],
}

impl PropertyAccess for PlyElement {
    fn new() -> Self {
        Self::default()
    }

    fn get_float(&self, name: &str) -> Option<f32> {
        self.get_double(name).map(|part| part as f32)
    }

    fn get_double(&self, name: &str) -> Option<f64> {
        AXES.iter().position(|axis| *axis == name).map(|axis| self.position[axis])
    }

    fn get_uchar(&self, name: &str) -> Option<u8> {
        CHANNELS.iter().position(|channel| *channel == name).map(|channel| self.color[channel])
    }

    fn get_list_int(&self, _: &str) -> Option<&[i32]> {
        Some(&self.corners)
    }
}

fn ply(triangle_mesh: &TriangleMesh, writer: &mut Writer) -> io::Result<()> {
    let [mut vertex, mut face] = ["vertex", "face"].map(|name| ElementDef::new(name.to_owned()));
    (vertex.count, face.count) = (triangle_mesh.vertices.len(), triangle_mesh.triangles.len());
    let real =
        if triangle_mesh.origin == Vec3::zeros() { ScalarType::Float } else { ScalarType::Double };
    for (names, kind) in [(AXES, real), (CHANNELS, ScalarType::UChar)] {
        for name in names {
            vertex
                .properties
                .add(PropertyDef::new(name.into(), PropertyType::Scalar(kind.clone())));
        }
    }
    let list = PropertyType::List(ScalarType::UChar, ScalarType::Int);
    face.properties.add(PropertyDef::new("vertex_indices".into(), list));
    let mut header = Header { encoding: Encoding::BinaryLittleEndian, ..Header::new() };
    header.elements.add(vertex.clone());
    header.elements.add(face.clone());

    let ply = ply_rs_bw::writer::Writer::new();
    ply.write_header(writer, &header)?;
    for own in &triangle_mesh.vertices {
        let position = triangle_mesh.world_position(own).into();
        let element = PlyElement { position, color: own.color, ..PlyElement::default() };
        ply.write_little_endian_element(writer, &element, &vertex)?;
    }
    for corners in triangle_mesh.triangles.iter().map(|triangle| triangle.map(u32::cast_signed)) {
        let element = PlyElement { corners, ..PlyElement::default() };
        ply.write_little_endian_element(writer, &element, &face)?;
    }
    Ok(())
}

/// Writes an OBJ with colours after the coordinates, as Blender and MeshLab have them.
fn obj(triangle_mesh: &TriangleMesh, writer: &mut Writer) -> io::Result<()> {
    let levels: Vec<_> =
        (0..=255).map(|level| format!("{:.4}", f64::from(level) / 255.0)).collect();
    let is_far = triangle_mesh.origin != Vec3::zeros();
    write_items(
        writer,
        &triangle_mesh.vertices,
        |text, vertex @ Vertex { position: [x, y, z], color }| {
            let [red, green, blue] = color.map(|level| &levels[usize::from(level)]);
            if is_far {
                let [x, y, z] = triangle_mesh.world_position(vertex).into();
                return writeln!(text, "v {x} {y} {z} {red} {green} {blue}");
            }
            writeln!(text, "v {x} {y} {z} {red} {green} {blue}")
        },
    )?;
    write_items(writer, &triangle_mesh.triangles, |text, [a, b, c]| {
        writeln!(text, "f {} {} {}", a + 1, b + 1, c + 1)
    })
}

/// Encoding the items is most of the work, so all cores do it.
pub(super) fn write_items<T: Sync>(
    writer: &mut impl Write,
    items: &[T],
    encode: impl Fn(&mut Vec<u8>, &T) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let page = |items: &[T]| {
        let mut text = Vec::new();
        items.iter().try_for_each(|item| encode(&mut text, item)).map(|()| text)
    };
    for batch in items.chunks(1 << 18) {
        let pages: io::Result<Vec<_>> = batch.par_chunks(1 << 12).map(page).collect();
        pages?.iter().try_for_each(|text| writer.write_all(text))?;
    }
    Ok(())
}
