//! Reads NRRD and NIfTI files.

mod codebook;
mod decompress;
mod nifti;
pub(super) mod nrrd;
#[cfg(test)]
mod tests;
mod voxels;

use nalgebra::Matrix3;

use super::data_format::{Reason, VolumeFormat};
use crate::math::Vec3;
use crate::scene::Rule;
use crate::scene::assets::Volume;
pub(super) use nrrd::data_file;
use voxels::{Storage, Voxels};

/// What a format's reader finds in a file's header.
struct Header<'a> {
    pub storage: Storage<'a>,
    pub origin: Vec3,
    pub basis: Matrix3<f64>,
    /// What a stored number is multiplied by, and what is then added.
    pub scaling: [f64; 2],
}

/// `data` is the file that a detached header names.
pub(super) fn read(
    format: VolumeFormat,
    bytes: &[u8],
    data: Option<&[u8]>,
    digest: [u8; 32],
) -> Result<Volume, Reason> {
    let Header { storage, origin, basis, scaling: [slope, intercept] } = match format {
        _ if bytes.is_empty() => Err("it is empty".to_owned()),
        VolumeFormat::Nrrd => nrrd::header(bytes, data),
        VolumeFormat::Nifti => nifti::header(bytes),
    }?;
    let lengths = basis.column_iter().map(|column| column.norm());
    let is_sound = basis.determinant().abs() > 1e-3 * lengths.clone().product::<f64>()
        && lengths.into_iter().all(|length| (1e-9..=1e9).contains(&length));
    if !is_sound {
        return Err("its spacing or directions are zero, flat or out of range".into());
    }
    if let Some(wanted) = origin.iter().find_map(|&part| Rule::Coordinate.check(part).err()) {
        return Err(format!("its origin, in millimetres, must be {wanted}"));
    }

    let Voxels { mut codes, mut values } = storage.read()?;
    let first = usize::from(values[0] == f64::NEG_INFINITY);
    values[first..].iter_mut().for_each(|value| *value = slope * *value + intercept);
    if slope < 0.0 {
        values[first..].reverse();
        let mirror = first + values.len() - 1;
        let with_data = codes.iter_mut().filter(|code| usize::from(**code) >= first);
        with_data.for_each(|code| *code = (mirror - usize::from(*code)) as u16);
    }
    let (size, frames) = (storage.size, storage.frames());
    let series = (frames > 1).then(|| format!("has {frames} volumes (the first is shown)"));
    Ok(Volume {
        warnings: Vec::from_iter(series),
        ..Volume::new(digest, size, codes, values, origin, basis)
    })
}
