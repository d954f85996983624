//! The places on a surface that `scatter` puts its copies at.

use std::ops::RangeInclusive;

use crate::math::Vec3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub position: Vec3,
    pub normal: Vec3,
}

#[derive(Debug)]
pub(crate) struct SiteRequest {
    /// There are fewer sites where the rest leaves no room for so many.
    pub count: usize,
    /// The least distance between two.
    pub spacing: f64,
    pub up: Vec3,
    /// The greatest angle between a normal and `up`, in degrees.
    pub steepest: f64,
    /// Where sites may be along `up`.
    pub heights: RangeInclusive<f64>,
    pub seed: f64,
}

/// What `rand` is given for draw number `index`. A seed is under 2²⁰, so no two seeds share a draw.
pub(crate) fn seeded(index: usize, seed: f64) -> f64 {
    index as f64 + seed / f64::from(1 << 20)
}
