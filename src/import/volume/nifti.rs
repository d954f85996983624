//! NIfTI-1, in one file that may be compressed.

use std::io::Read;

use nalgebra::{Matrix3, Quaternion, UnitQuaternion};
use nifti::{Endianness, NiftiHeader, NiftiType};

use super::Header;
use super::decompress::Decompressor;
use super::voxels::{Encoding, Scalar, Storage};
use crate::import::data_format::{GZIP_MAGIC, Reason};
use crate::math::Vec3;

const HEADER_BYTES: usize = 348;

pub(super) fn header(bytes: &[u8]) -> Result<Header<'_>, Reason> {
    let is_compressed = bytes.starts_with(GZIP_MAGIC);
    let mut input: Box<dyn Read> =
        if is_compressed { Box::new(Decompressor::gzip(bytes, u64::MAX)) } else { Box::new(bytes) };
    let mut start = [0; HEADER_BYTES];
    input.read_exact(&mut start).map_err(|_| "it is cut short, or damaged, within its header")?;
    let header = NiftiHeader::from_reader(&start[..]).map_err(|_| match &start[4..7] {
        b"n+2" => "it is NIfTI-2; save it as NIfTI-1",
        _ => "it is no NIfTI file",
    })?;
    if &header.magic != b"n+1\0" {
        return Err("its voxels are in another file; save it as one .nii".to_owned());
    }

    let dimensions = header.dim().map_err(|error| error.to_string())?;
    let Some((size, rest)) = dimensions.split_first_chunk::<3>() else {
        return Err(format!("it has {} dimensions, and a volume has 3", dimensions.len()));
    };
    let storage = Storage {
        bytes,
        encoding: if is_compressed { Encoding::Gzip } else { Encoding::Raw },
        skip: (header.vox_offset as usize).max(HEADER_BYTES + 4),
        scalar: scalar(header.data_type().map_err(|error| error.to_string())?)?,
        is_big_endian: header.endianness == Endianness::Big,
        size: size.map(usize::from),
        repeats: [1, 1, 1, rest.iter().fold(1, |frames, &side| frames.saturating_mul(side.into()))],
    };
    let scaling = match [header.scl_slope, header.scl_inter].map(f64::from) {
        [slope, intercept] if slope.is_normal() => {
            [slope, if intercept.is_finite() { intercept } else { 0.0 }]
        }
        _ => [1.0, 0.0],
    };
    let (origin, basis) = placement(&header);
    let millimetres = match header.xyzt_units & 0b111 {
        1 => 1e3,
        3 => 1e-3,
        _ => 1.0,
    };
    Ok(Header { storage, origin: millimetres * origin, basis: millimetres * basis, scaling })
}

fn scalar(kind: NiftiType) -> Result<Scalar, Reason> {
    use NiftiType::{Float32, Float64, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64};
    match kind {
        Int8 | Int16 | Int32 | Int64 => Ok(Scalar::Signed(kind.size_of())),
        Uint8 | Uint16 | Uint32 | Uint64 => Ok(Scalar::Unsigned(kind.size_of())),
        Float32 | Float64 => Ok(Scalar::Float(kind.size_of())),
        _ => Err(format!("its voxels are {kind:?}, and not one number each")),
    }
}

/// The standard's three methods, the last first. The crate's own panic on fields that files do have.
fn placement(header: &NiftiHeader) -> (Vec3, Matrix3<f64>) {
    let rows = [header.srow_x, header.srow_y, header.srow_z];
    let basis = Matrix3::from_fn(|row, column| f64::from(rows[row][column]));
    // Some programs set the code, and leave the matrix at zero.
    if header.sform_code > 0 && basis.determinant().is_normal() {
        return (rows.map(|row| row[3].into()).into(), basis);
    }
    let given = |axis: usize, _| f64::from(header.pixdim[axis + 1].abs());
    let mut spacing = Vec3::from_fn(given).map(|side| if side == 0.0 { 1.0 } else { side });
    if header.qform_code <= 0 {
        return (Vec3::zeros(), Matrix3::from_diagonal(&spacing));
    }
    spacing.z *= if header.pixdim[0] < 0.0 { -1.0 } else { 1.0 };
    let vector = Vec3::from([header.quatern_b, header.quatern_c, header.quatern_d].map(f64::from));
    let real = (1.0 - vector.norm_squared()).max(0.0).sqrt();
    let turn = UnitQuaternion::new_normalize(Quaternion::from_parts(real, vector));
    let origin = [header.quatern_x, header.quatern_y, header.quatern_z].map(f64::from);
    (origin.into(), turn.to_rotation_matrix() * Matrix3::from_diagonal(&spacing))
}
