//! Tells the format of a mesh, a volume, points, a shader or a design from its name.

use std::path::Path;

use super::formula::is_glsl;
use super::ply;
use super::volume::nrrd;

pub(super) const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// Why a file cannot be read, as the end of a sentence about it.
pub(super) type Reason = String;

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
pub(super) enum PointFormat {
    Table,
    Ply,
    Pdb,
    Mmcif,
}

impl PointFormat {
    pub const ENDINGS: &str =
        ".csv, .tsv, .txt, .xyz, .pts, .asc, .ply, .pdb, .ent or .cif, and perhaps .gz";

    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
            "csv" | "tsv" | "txt" | "xyz" | "extxyz" | "pts" | "asc" => Some(Self::Table),
            "ply" => Some(Self::Ply),
            "pdb" | "pdb1" | "ent" => Some(Self::Pdb),
            "cif" | "mmcif" => Some(Self::Mmcif),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DataFormat {
    Mesh(MeshFormat),
    Volume(VolumeFormat),
    Points(PointFormat),
    Shader,
    Design,
}

impl DataFormat {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.rsplit_once('.')? {
            (_, "scad" | "csg") => Some(Self::Design),
            (_, "stl") => Some(Self::Mesh(MeshFormat::Stl)),
            (_, "obj") => Some(Self::Mesh(MeshFormat::Obj)),
            (_, "ply") => Some(Self::Mesh(MeshFormat::Ply)),
            (_, "nrrd" | "nhdr") => Some(Self::Volume(VolumeFormat::Nrrd)),
            (_, "nii") => Some(Self::Volume(VolumeFormat::Nifti)),
            (stem, "gz") if stem.ends_with(".nii") => Some(Self::Volume(VolumeFormat::Nifti)),
            // An editor may have saved a scene under that name.
            (_, "txt") => None,
            _ if is_glsl(path) => Some(Self::Shader),
            _ => PointFormat::of(path).map(Self::Points),
        }
    }

    /// The scene that such a file stands for by itself.
    pub fn scene(self, path: &Path) -> String {
        let up = match self {
            Self::Mesh(MeshFormat::Obj | MeshFormat::Ply) | Self::Shader => "",
            Self::Points(format) if format != PointFormat::Table => "",
            Self::Volume(format) if format == VolumeFormat::Nifti || nrrd::faces_y(path) => {
                "up \"z\" front=\"+y\"\n"
            }
            _ => "up \"z\"\n",
        };
        let node = match self {
            Self::Mesh(MeshFormat::Ply) if ply::has_no_faces(path) => "points ",
            Self::Points(_) => "points ",
            Self::Mesh(_) => "mesh ",
            Self::Volume(_) => "volume ",
            Self::Design => "include ",
            Self::Shader => "formula file=",
        };
        // The viewer may save this text in another folder.
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        format!("{up}{node}{}\n", kdl::KdlValue::from(path.to_string_lossy().into_owned()))
    }
}
