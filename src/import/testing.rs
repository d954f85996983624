//! Small meshes and volumes for tests, as files.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;

use crate::error::Result;
use crate::math::{Vec3, cube};
use crate::render::CompiledScene;
use crate::scene::assets::Triangle;
use crate::scene::{Bindings, Scene};

pub(crate) type File<'a> = (&'a str, &'a [u8]);

/// Loads the first of the files.
pub(crate) fn scene_of(files: &[File]) -> Result<Scene> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    Scene::load(folder.path().join(files[0].0))
}

/// The error must have these words, and a place that ends like this one.
#[track_caller]
pub(crate) fn assert_refused<T>(outcome: Result<T>, place: &str, words: &str) {
    let message = outcome.err().expect(words).to_string();
    assert!(message.contains(&format!("{place}\n")) && message.contains(words), "{message}");
}

pub(crate) fn compiled_with(kdl: &str, files: &[File]) -> Result<CompiledScene> {
    let scene = scene_of(&[&[("test.kdl", kdl.as_bytes())], files].concat())?;
    CompiledScene::new(&scene, &Bindings::default())
}

/// Two triangles for each face, in the order -X, +X, -Y and so on.
pub(crate) fn cuboid(min: [f32; 3], max: [f32; 3]) -> Vec<Triangle> {
    let face = |index: usize| {
        let point = |corner| [0, 1, 2].map(|axis| [min, max][cube::offset(corner)[axis]][axis]);
        let [a, b, c, d] = cube::face(index / 2, index % 2).0.map(point);
        if index % 2 == 1 { [[a, b, c], [a, c, d]] } else { [[a, c, b], [a, d, c]] }
    };
    (0..6).flat_map(face).collect()
}

/// A ball of radius 1, with 12,288 triangles.
pub(crate) fn ball() -> Vec<Triangle> {
    let unit = |point: [f32; 3]| -> [f32; 3] { nalgebra::Vector3::from(point).normalize().into() };
    let middle = |a: [f32; 3], b: [f32; 3]| unit([0, 1, 2].map(|axis| a[axis] + b[axis]));
    let quarters = |&[a, b, c]: &Triangle| {
        let [ab, bc, ca] = [middle(a, b), middle(b, c), middle(c, a)];
        [[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]
    };
    let start = cuboid([-1.0; 3], [1.0; 3]).iter().map(|triangle| triangle.map(unit)).collect();
    (0..5).fold(start, |all: Vec<_>, _| all.iter().flat_map(quarters).collect())
}

pub(crate) fn turned(triangles: &[Triangle]) -> Vec<Triangle> {
    triangles.iter().map(|&[a, b, c]| [a, c, b]).collect()
}

pub(crate) fn binary_stl(triangles: &[Triangle]) -> Vec<u8> {
    let mut bytes = [&[0; 80][..], &(triangles.len() as u32).to_le_bytes()].concat();
    for triangle in triangles {
        bytes.extend([&[0; 12], bytemuck::bytes_of(triangle), &[0; 2]].concat());
    }
    bytes
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Fills the cube from -1 to 1.
pub(crate) fn nrrd(side: usize, value: impl Fn(Vec3) -> f64) -> Vec<u8> {
    let (step, first) = (2.0 / side as f64, 1.0 / side as f64 - 1.0);
    let header = format!(
        "NRRD0004\ntype: float\ndimension: 3\nsizes: {side} {side} {side}\nendian: little\nencoding: raw\n\
         space directions: ({step},0,0) (0,{step},0) (0,0,{step})\nspace origin: ({first},{first},{first})\n\n"
    );
    let centre = |at: usize| {
        [at % side, at / side % side, at / side / side].map(|n| first + step * n as f64)
    };
    let values = (0..side.pow(3)).flat_map(|at| (value(centre(at).into()) as f32).to_le_bytes());
    header.bytes().chain(values).collect()
}

/// Little-endian bytes with a spacing of 1, unless `edit` changes the header.
pub(crate) fn nifti(size: [u16; 3], voxels: &[u8], edit: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let mut header = [0; 352];
    put(&mut header, 0, &[348]);
    put(&mut header, 40, &[3, size[0], size[1], size[2], 1, 1, 1, 1]);
    put(&mut header, 70, &[2u16, 8]);
    put(&mut header, 76, &[1f32; 4]);
    put(&mut header, 108, &[352f32]);
    put(&mut header, 344, b"n+1\0");
    edit(&mut header);
    [&header, voxels].concat()
}

pub(crate) fn put<T: bytemuck::Pod>(header: &mut [u8], offset: usize, numbers: &[T]) {
    header[offset..][..size_of_val(numbers)].copy_from_slice(bytemuck::cast_slice(numbers));
}

pub(crate) fn png(picture: impl Into<image::DynamicImage>) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    picture.into().write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}
