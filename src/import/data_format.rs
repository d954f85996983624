//! Tells the format of a mesh, a volume, a shader or a design from its name.

use std::path::Path;

use super::formula::is_glsl;
use super::volume::nrrd;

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
pub(super) enum DataFormat {
    Mesh(MeshFormat),
    Volume(VolumeFormat),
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
            _ => is_glsl(path).then_some(Self::Shader),
        }
    }

    /// The scene that such a file stands for by itself.
    pub fn scene(self, path: &Path) -> String {
        let up = match self {
            Self::Mesh(MeshFormat::Obj | MeshFormat::Ply) | Self::Shader => "",
            Self::Volume(format) if format == VolumeFormat::Nifti || nrrd::faces_y(path) => {
                "up \"z\" front=\"+y\"\n"
            }
            _ => "up \"z\"\n",
        };
        let node = match self {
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
