//! A plane that cuts a scene graph open.

use std::fmt;
use std::str::FromStr;

use nalgebra::vector;

use super::{Material, SurfaceParams};
use crate::math::Vec3;
use crate::scene::Rule;

/// Takes away all beyond `offset` along an axis, or if it `is_flipped` all before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Section {
    pub axis: usize,
    pub offset: f64,
    pub is_flipped: bool,
}

impl Section {
    pub const AXES: [&str; 3] = ["x", "y", "z"];

    /// The material of the cut face.
    pub fn material() -> Material {
        let color = vector![0.85, 0.12, 0.04];
        let params =
            SurfaceParams { color, roughness: 1.0, specular: 0.0, ..SurfaceParams::default() };
        Material::new(params, Vec::new())
    }

    /// The plane's normal, which points to what is taken away.
    pub fn normal(self) -> Vec3 {
        Vec3::ith(self.axis, if self.is_flipped { -1.0 } else { 1.0 })
    }

    pub fn measured_from(self, origin: Vec3) -> Self {
        Self { offset: self.offset - origin[self.axis], ..self }
    }

    pub fn keeps(self, point: Vec3) -> bool {
        (point[self.axis] > self.offset) == self.is_flipped
    }
}

impl FromStr for Section {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(side, offset): (&str, &str)| {
            let name = side.trim().trim_start_matches(['+', '-']);
            Some(Self {
                axis: Self::AXES.iter().position(|axis| axis.eq_ignore_ascii_case(name))?,
                offset: Rule::Coordinate.check(offset.trim().parse().ok()?).ok()?,
                is_flipped: side.contains('-'),
            })
        };
        text.split_once('=')
            .and_then(read)
            .ok_or("write the side to take away and where it starts, like x=0.5 or -z=0")
    }
}

impl fmt::Display for Section {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_flipped { "-" } else { "" };
        write!(formatter, "{sign}{}={}", Self::AXES[self.axis], self.offset)
    }
}
