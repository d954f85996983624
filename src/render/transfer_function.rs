//! A medium's stops as a table. It spans the stops and not the volume's values, so an outlier costs nothing.

use crate::math::Vec4;
use crate::scene::assets::Texels;
use crate::scene::graph::{Medium, Stop};

/// The first and the last stand for all values beyond the stops.
pub(super) const ENTRIES: usize = 4096;
/// An opacity of 1 stands for this, which has a logarithm.
const MAX_OPAQUE: f64 = 0.9999;
/// How far the table's ends are inset, in texels. A value that is right at an outermost stop then
/// counts as beyond it, despite rounding.
const INSET: f64 = 0.02;

pub(super) struct TransferFunction<'a> {
    stops: Vec<Stop>,
    texels: &'a Texels,
    /// The texel of each stop.
    corners: Vec<f64>,
    is_maximum: bool,
    /// The texel that the first entry starts at, and how many each has.
    start: f64,
    width: f64,
}

impl<'a> TransferFunction<'a> {
    pub fn of(Medium { volume, stops, is_maximum, .. }: &'a Medium) -> Self {
        let snapped = |stop: &Stop| Stop { value: volume.snapped(stop.value), ..*stop };
        let (stops, texels): (Vec<_>, _) = (stops.iter().map(snapped).collect(), &volume.texels);
        let corners: Vec<_> = stops.iter().map(|stop| texels.texel_of(stop.value)).collect();
        let (mut first, last) = (corners[0], corners[corners.len() - 1]);
        let transfer =
            Self { stops, texels, corners, is_maximum: *is_maximum, start: 0.0, width: 0.0 };
        // The table must reach what has no data, unless the stops leave that clear.
        if let Some(edge) = texels.empty_below.filter(|&edge| transfer.at(edge).w > 0.0) {
            first = edge;
        }
        let width = (last - first - 2.0 * INSET).max(INSET) / (ENTRIES - 2) as f64;
        Self { start: first + INSET - width, width, ..transfer }
    }

    /// What an image's value is multiplied by, once the second has been taken from it.
    pub fn to_entries(&self) -> [f32; 2] {
        let whole = f64::from(u16::MAX);
        [(whole / self.width) as f32, (self.start / whole) as f32]
    }

    /// The running sum of the entries, from zero.
    pub fn integrals(self) -> impl Iterator<Item = [f32; 4]> {
        (0..=ENTRIES).scan(Vec4::zeros(), move |sum, index| {
            Some(std::mem::replace(sum, *sum + self.entry(index)).cast().into())
        })
    }

    /// A mean, so that no band of values is too narrow to count.
    fn entry(&self, index: usize) -> Vec4 {
        let low = self.start + index as f64 * self.width;
        let high = low + self.width;
        if index == 0 || index >= ENTRIES - 1 {
            return self.at(if index == 0 { high - 2.0 * INSET } else { low + 2.0 * INSET });
        }
        let later = self.corners[self.corners.partition_point(|&texel| texel <= low)..].iter();
        let ends = later.copied().take_while(|&texel| texel < high).chain([high]);
        let piece = |(from, sum): (f64, Vec4), to: f64| {
            (to, sum + self.at((from + to) / 2.0) * (to - from) / self.width)
        };
        ends.fold((low, Vec4::zeros()), piece).1
    }

    /// The colour times the extinction, then that alone. A maximum has the opacity in its place.
    fn at(&self, texel: f64) -> Vec4 {
        if self.texels.empty_below.is_some_and(|edge| texel < edge) {
            return Vec4::zeros();
        }
        let value = self.texels.value_of(texel);
        let next = self.stops.partition_point(|stop| stop.value <= value);
        let [low, high] =
            [next.saturating_sub(1), next.min(self.stops.len() - 1)].map(|at| self.stops[at]);
        let span = high.value - low.value;
        let share = if span > 0.0 { (value - low.value) / span } else { 0.0 };
        let opacity = low.opacity + share * (high.opacity - low.opacity);
        let weight = if self.is_maximum { opacity } else { -(-opacity.min(MAX_OPAQUE)).ln_1p() };
        weight * low.color.lerp(&high.color, share).push(1.0)
    }
}
