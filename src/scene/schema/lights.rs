//! The lights that stand at a point. A new kind needs its lines here, and its cases in
//! `kernels/shading/light_cone.cl` and `light_sampling.cl`, which know it as its name in capitals.

use super::{nodes, optional};
use crate::scene::Rule::{NotNegative, Positive};

nodes! {
    /// A kind of local light. Each has its intensity as its first parameter.
    LightKind {
        Point = "point_light" [
            optional("intensity", NotNegative, 10.0), optional("radius", NotNegative, 0.0)
        ] "point_light intensity=10 radius=0.1 { at 1 2 1 }",
        Area = "area_light" [
            optional("intensity", NotNegative, 10.0), optional("width", Positive, 1.0),
            optional("height", Positive, 1.0)
        ] "area_light intensity=10 width=2 height=1 { at 0 3 1; to 0 0 0 }",
    }
}

impl LightKind {
    /// Whether it faces a target, which `to` gives.
    pub fn is_aimed(self) -> bool {
        match self {
            Self::Point => false,
            Self::Area => true,
        }
    }

    /// The radius, the width and the height, from the numbers after the intensity.
    pub fn dimensions(self, numbers: &[f64]) -> [f64; 3] {
        match self {
            Self::Point => [numbers[0], 0.0, 0.0],
            Self::Area => [0.0, numbers[0], numbers[1]],
        }
    }
}
