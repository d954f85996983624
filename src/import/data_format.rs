//! Tells the format of a mesh or a volume from its name.

use std::path::Path;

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
