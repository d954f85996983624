//! Values on a lattice that lies somewhere in space, as a scanner makes them.

use std::fmt;
use std::ops::Range;

use nalgebra::Matrix3;
use rayon::prelude::*;

use super::histogram::{self, Landmarks};
use super::texels::Texels;
use crate::math::Vec3;

/// The voxels along a block's side.
pub(crate) const BLOCK: usize = 8;

pub(crate) struct Volume {
    /// The digest of its files.
    pub digest: [u8; 32],
    pub size: [usize; 3],
    /// Each voxel's code, with X fastest.
    pub codes: Vec<u16>,
    /// Each code's value, in rising order. Minus infinity stands for no data.
    pub values: Vec<f64>,
    pub texels: Texels,
    /// The first voxel's centre, and in the columns the step along each axis.
    pub origin: Vec3,
    pub basis: Matrix3<f64>,
    /// The least and the greatest code of each block, and of the voxels next to it.
    pub ranges: Vec<[u16; 2]>,
    pub landmarks: Landmarks,
    /// What was amiss in the file. Each is the rest of a sentence that starts with its name.
    pub warnings: Vec<String>,
}

impl Volume {
    pub fn new(
        digest: [u8; 32],
        size: [usize; 3],
        codes: Vec<u16>,
        values: Vec<f64>,
        origin: Vec3,
        basis: Matrix3<f64>,
    ) -> Self {
        let (bins, has_missing) =
            (histogram::bins(&codes, &values), values[0] == f64::NEG_INFINITY);
        Self {
            ranges: ranges(&codes, size),
            landmarks: Landmarks::of(&bins),
            texels: Texels::new(&bins[usize::from(has_missing)..], has_missing),
            warnings: Vec::new(),
            digest,
            size,
            codes,
            values,
            origin,
            basis,
        }
    }

    /// `value`, or a voxel's value that differs from it only as 0.7 does in single precision.
    pub fn snapped(&self, value: f64) -> f64 {
        let next = self.code_from(value);
        let near = &self.values[next.saturating_sub(1)..self.values.len().min(next + 1)];
        let is_same =
            |own: &f64| *own == value || *own as f32 == value as f32 && own.fract() != 0.0;
        near.iter().copied().rfind(is_same).unwrap_or(value)
    }

    /// The first code with at least this value. It may be past the last.
    pub fn code_from(&self, value: f64) -> usize {
        self.values.partition_point(|own| *own < value)
    }

    /// For each code, what a device's image holds.
    pub fn texel_table(&self) -> Vec<u16> {
        let texel = |&value: &f64| {
            if value.is_finite() { self.texels.texel_of(value).round() as u16 } else { 0 }
        };
        self.values.iter().map(texel).collect()
    }

    /// The share of the texels from the background's to the subject's greatest, without outliers.
    pub fn contrast(&self) -> f64 {
        let [low, high] = [self.landmarks.background, self.landmarks.densest]
            .map(|value| self.texels.texel_of(value));
        (high - low) / f64::from(u16::MAX)
    }

    pub fn block_counts(&self) -> [usize; 3] {
        self.size.map(|side| side.div_ceil(BLOCK))
    }

    fn blocks_from(&self, code: usize) -> impl Iterator<Item = [usize; 3]> {
        let [x, y, _] = self.block_counts();
        let blocks =
            (0..).zip(&self.ranges).filter(move |(_, [_, most])| usize::from(*most) >= code);
        blocks.map(move |(at, _)| [at % x, at / x % y, at / x / y])
    }

    /// A box, in voxels, around all that interpolation can make `code` or more, if there is any.
    pub fn extent_from(&self, code: usize) -> Option<[Vec3; 2]> {
        let [min, max] = hull(self.blocks_from(code))?;
        let corners =
            [min, max.add_scalar(1.0)].map(|block| (block * BLOCK as f64).add_scalar(-0.5));
        Some(corners.map(|corner| corner.inf(&self.extent()[1])))
    }

    /// [`Self::extent_from`] to the nearest voxel, by looking into the outermost blocks.
    pub fn tight_extent_from(&self, code: usize) -> Option<[Vec3; 2]> {
        let ends = hull(self.blocks_from(code))?;
        let is_outermost = |block: &[usize; 3]| {
            (0..3).any(|axis| ends.iter().any(|end| end[axis] == block[axis] as f64))
        };
        let outermost = self.blocks_from(code).filter(is_outermost);
        let rows = outermost.flat_map(|block| rows_of(block, self.size));
        let found = rows.flat_map(|(xs, y, z)| {
            let row = &self.codes[self.size[0] * (y + self.size[1] * z)..];
            xs.filter(move |&x| usize::from(row[x]) >= code).map(move |x| [x, y, z])
        });
        let [min, max] = hull(found)?;
        let [least, most] = self.extent();
        Some([min.add_scalar(-1.0).sup(&least), max.add_scalar(1.0).inf(&most)])
    }

    /// The box around the whole volume, in voxels from the first one's centre.
    pub fn extent(&self) -> [Vec3; 2] {
        [Vec3::repeat(-0.5), self.size.map(|side| side as f64 - 0.5).into()]
    }

    /// The value that parts the subject from the background, to three figures.
    pub fn usual_level(&self) -> f64 {
        let Landmarks { surface, least, background, .. } = self.landmarks;
        let decimals =
            (2.0 - (2.0 * (surface - background)).max(1e-30).log10().floor()).max(0.0) as usize;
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

fn hull(places: impl Iterator<Item = [usize; 3]>) -> Option<[Vec3; 2]> {
    let boxes = places.map(|place| [Vec3::from(place.map(|part| part as f64)); 2]);
    boxes.reduce(|[min, max], [place, _]| [min.inf(&place), max.sup(&place)])
}

/// The rows of a block and of the voxels next to it, each as its Xs, its Y and its Z.
fn rows_of(
    block: [usize; 3],
    size: [usize; 3],
) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
    let span = move |axis: usize| {
        (BLOCK * block[axis]).saturating_sub(1)..(BLOCK * (block[axis] + 1) + 1).min(size[axis])
    };
    span(2).flat_map(move |z| span(1).map(move |y| (span(0), y, z)))
}

/// The [`Volume::ranges`] of these codes.
pub(crate) fn ranges(codes: &[u16], size: [usize; 3]) -> Vec<[u16; 2]> {
    let [x, y, z] = size.map(|side| side.div_ceil(BLOCK));
    let range = |at: usize| {
        let rows = rows_of([at % x, at / x % y, at / x / y], size);
        let own = rows.flat_map(|(xs, y, z)| &codes[size[0] * (y + size[1] * z)..][xs]);
        own.fold([u16::MAX, 0], |[least, most], &code| [least.min(code), most.max(code)])
    };
    (0..x * y * z).into_par_iter().map(range).collect()
}

impl fmt::Debug for Volume {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Volume({:?})", self.size)
    }
}
