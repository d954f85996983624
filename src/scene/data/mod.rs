//! Users' own data: meshes and volumes, from the files that other programs write.

mod codebook;
mod decompress;
mod histogram;
mod mesh;
#[cfg(test)]
mod mesh_tests;
mod nifti;
mod nrrd;
mod obj;
mod ply;
mod repair;
mod stl;
#[cfg(test)]
pub(crate) mod testing;
mod texels;
mod volume;
#[cfg(test)]
mod volume_tests;
mod voxels;

use std::path::Path;

pub(crate) use mesh::{MAX_TRIANGLES, Mesh, Triangle};
pub(super) use nrrd::data_file;
pub(crate) use texels::Texels;
pub(crate) use volume::{BLOCK, Volume};

pub(super) const MAX_FILE_BYTES: usize = u32::MAX as usize;

/// Why a file cannot be read, as the end of a sentence about it.
type Reason = String;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum MeshFormat {
    Stl,
    Obj,
    Ply,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum VolumeFormat {
    Nrrd,
    Nifti,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DataFormat {
    Mesh(MeshFormat),
    Volume(VolumeFormat),
}

impl DataFormat {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.rsplit_once('.')? {
            (_, "stl") => Some(Self::Mesh(MeshFormat::Stl)),
            (_, "obj") => Some(Self::Mesh(MeshFormat::Obj)),
            (_, "ply") => Some(Self::Mesh(MeshFormat::Ply)),
            (_, "nrrd" | "nhdr") => Some(Self::Volume(VolumeFormat::Nrrd)),
            (_, "nii") => Some(Self::Volume(VolumeFormat::Nifti)),
            (stem, "gz") if stem.ends_with(".nii") => Some(Self::Volume(VolumeFormat::Nifti)),
            _ => None,
        }
    }

    /// The scene that such a file stands for by itself.
    pub fn scene(self, path: &Path) -> String {
        let up = match self {
            Self::Mesh(MeshFormat::Obj | MeshFormat::Ply) => "",
            Self::Volume(format) if format == VolumeFormat::Nifti || nrrd::faces_y(path) => {
                "up \"z\" front=\"+y\"\n"
            }
            _ => "up \"z\"\n",
        };
        let node = if matches!(self, Self::Mesh(_)) { "mesh" } else { "volume" };
        // The viewer may save this text in another folder.
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        format!("{up}{node} {}\n", kdl::KdlValue::from(path.to_string_lossy().into_owned()))
    }
}

/// A label in full, and any other of a volume's values to seven figures.
pub(crate) fn spell_value(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { (value as f32).to_string() }
}

fn count_of(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// A program that follows the system's language may write 1.5 as `1,5`. `line` counts from 1.
fn refuse_decimal_commas(numbers: &str, line: usize) -> Result<(), Reason> {
    let is_decimal = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9']);
    match numbers.split_whitespace().find(|word| word.as_bytes().windows(3).any(is_decimal)) {
        Some(word) => Err(format!(
            "line {line} has a decimal comma, in `{word}`; export it with decimal points, or replace each comma with one"
        )),
        None => Ok(()),
    }
}
