//! Values on a lattice that lies somewhere in space, as a scanner makes them.

use std::fmt;
use std::ops::RangeInclusive;

use nalgebra::Matrix3;
use rayon::prelude::*;

use super::histogram::Landmarks;
use super::voxels::{Storage, Voxels};
use super::{Reason, VolumeFormat, nifti, nrrd};
use crate::scene::model::Vec3;

/// The voxels along a block's side.
pub(crate) const BLOCK: usize = 8;
/// Fewer than this across the usual values show as terraces.
const FEW_CODES: f64 = 64.0;

pub(crate) struct Volume {
    /// Of its files.
    pub digest: [u8; 32],
    pub size: [usize; 3],
    /// X is the fastest. See [`Self::code_of`].
    pub codes: Vec<u16>,
    least: f64,
    step: f64,
    /// The first voxel's centre, and in the columns the step along each axis.
    pub origin: Vec3,
    pub basis: Matrix3<f64>,
    /// The least and the greatest code of each block, and of the voxels next to it.
    pub ranges: Vec<[u16; 2]>,
    pub landmarks: Landmarks,
    /// Each is the rest of a sentence about it.
    pub warnings: Vec<String>,
}

/// What a reader finds.
pub(super) struct Header<'a> {
    pub storage: Storage<'a>,
    pub origin: Vec3,
    pub basis: Matrix3<f64>,
    /// What a stored number is multiplied by, and what is then added.
    pub scaling: [f64; 2],
}

impl Volume {
    /// `data` is the file that a detached header names.
    pub(in crate::scene) fn read(
        format: VolumeFormat,
        bytes: &[u8],
        data: Option<&[u8]>,
        digest: [u8; 32],
    ) -> Result<Self, Reason> {
        let Header { storage, origin, basis, scaling: [slope, intercept] } = match format {
            _ if bytes.is_empty() => Err("it is empty".to_owned()),
            VolumeFormat::Nrrd => nrrd::header(bytes, data),
            VolumeFormat::Nifti => nifti::header(bytes),
        }?;
        let lengths = basis.column_iter().map(|column| column.norm());
        let is_sound = basis.determinant().abs() > 1e-3 * lengths.clone().product::<f64>()
            && lengths
                .chain(origin.iter().map(|part| part.abs().max(1.0)))
                .all(|length| (1e-9..=1e9).contains(&length));
        if !is_sound {
            return Err("its spacing, directions or origin are zero, flat or out of range".into());
        }

        let Voxels { mut codes, least, step, is_exact } = storage.read()?;
        let (mut least, step) = (slope * least + intercept, slope * step);
        if step < 0.0 {
            codes.iter_mut().for_each(|code| *code = !*code);
            least += step * f64::from(u16::MAX);
        }
        let (size, frames, step) = (storage.size, storage.frames, step.abs());
        let series = (frames > 1).then(|| format!("has {frames} volumes (the first is shown)"));
        let marks = Landmarks::of(&codes);
        let is_crushed =
            !is_exact && marks.most > 0.0 && marks.densest - marks.background < FEW_CODES;
        let crushed = is_crushed
            .then(|| format!("has outliers (the rest are rounded to steps of {step:.1e})"));
        Ok(Self {
            ranges: ranges(&codes, size),
            landmarks: marks.map(|code| least + step * code),
            warnings: series.into_iter().chain(crushed).collect(),
            digest,
            size,
            codes,
            least,
            step,
            origin,
            basis,
        })
    }

    /// It rises with the value. One within rounding of a whole code is that code.
    pub fn code_of(&self, value: f64) -> f64 {
        let code = (value - self.least) / self.step;
        if (code - code.round()).abs() < 1e-6 { code.round() } else { code }
    }

    pub fn block_counts(&self) -> [usize; 3] {
        self.size.map(|side| side.div_ceil(BLOCK))
    }

    /// In voxels: a box around all that interpolation can make `code` or more, if there is any.
    pub fn extent_from(&self, code: f64) -> Option<[Vec3; 2]> {
        let [x, y, _] = self.block_counts();
        let blocks = (0..).zip(&self.ranges).filter(|(_, [_, most])| f64::from(*most) >= code);
        let places =
            blocks.map(|(at, _)| Vec3::from([at % x, at / x % y, at / x / y].map(|n| n as f64)));
        let [min, max] = places
            .map(|place| [place; 2])
            .reduce(|[min, max], [place, _]| [min.inf(&place), max.sup(&place)])?;
        let corners =
            [min, max.add_scalar(1.0)].map(|block| (block * BLOCK as f64).add_scalar(-0.5));
        Some(corners.map(|corner| corner.inf(&self.extent()[1])))
    }

    /// In voxels, from the first one's centre.
    pub fn extent(&self) -> [Vec3; 2] {
        [Vec3::repeat(-0.5), self.size.map(|side| side as f64 - 0.5).into()]
    }

    /// The value that parts the subject from the background, to three figures.
    pub fn usual_level(&self) -> f64 {
        let Landmarks { surface, least, most, .. } = self.landmarks;
        let decimals = (2.0 - (most - least).max(1e-30).log10().floor()).max(0.0) as usize;
        format!("{surface:.decimals$}").parse().unwrap_or(surface).max(least)
    }

    /// The least distance between voxels along an axis.
    pub fn spacing(&self) -> f64 {
        self.basis.column_iter().map(|column| column.norm()).fold(f64::INFINITY, f64::min)
    }

    pub fn longest_side(&self) -> f64 {
        (0..3)
            .map(|axis| self.basis.column(axis).norm() * self.size[axis] as f64)
            .fold(0.0, f64::max)
    }
}

fn ranges(codes: &[u16], size: [usize; 3]) -> Vec<[u16; 2]> {
    let [x, y, z] = size.map(|side| side.div_ceil(BLOCK));
    let span = |axis: usize, block: usize| -> RangeInclusive<usize> {
        (BLOCK * block).saturating_sub(1)..=(BLOCK * (block + 1)).min(size[axis] - 1)
    };
    let range = |block: usize| {
        let (mut least, mut most) = (u16::MAX, 0);
        for slice in span(2, block / x / y) {
            for row in span(1, block / x % y) {
                for &code in &codes[size[0] * (row + size[1] * slice)..][span(0, block % x)] {
                    (least, most) = (least.min(code), most.max(code));
                }
            }
        }
        [least, most]
    };
    (0..x * y * z).into_par_iter().map(range).collect()
}

impl fmt::Debug for Volume {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Volume({:?})", self.size)
    }
}
