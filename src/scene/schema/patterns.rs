//! What a material holds: patterns, what combines and warps them, and their stops.

use super::{Declaration, Parameter, axis, nodes, optional, required};
use crate::scene::Rule::{Any, Fraction, NotNegative, Positive, Whole};

const SEED: Parameter = optional("seed", Whole(0, 1_000_000), 0.0);
const DISTORTION: Parameter = optional("distortion", NotNegative, 1.0);

const fn size(default: f64) -> Parameter {
    optional("size", Positive, default).unnamed()
}

nodes! {
    /// Gives each point a position among its stops: `pattern_NAME` in `kernels/shading/`.
    Pattern {
        Checker = "checker" [size(1.0)]
            "checker 0.5 { stop 0 color=\"white\"; stop 1 color=\"black\" }",
        Noise = "noise" [size(0.5), optional("octaves", Whole(1, 10), 3.0), SEED]
            "noise 0.3 { stop 0.3 color=\"navy\"; stop 0.7 color=\"white\" }",
        Gradient = "gradient" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)]
            "gradient y=1 { stop -1 color=\"red\"; stop 1 color=\"gold\" }",
        Orbit = "orbit" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)]
            "orbit { stop 0.5 color=\"navy\"; stop 1 color=\"gold\" }",
        Trap = "trap" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)]
            "trap measure=\"planes\" { stop 0 color=\"navy\"; stop 1 color=\"gold\" }",
        Cells = "cells" [size(0.5), optional("jitter", Fraction, 1.0), SEED]
            "cells 0.2 measure=\"edge\" { stop 0 color=\"black\"; stop 0.1 }",
        Wood = "wood" [size(0.1), DISTORTION, SEED]
            "wood 0.1 { stop 0 color=\"saddlebrown\"; stop 1 color=\"burlywood\" }",
        Marble = "marble" [size(1.0), DISTORTION, SEED]
            "marble 1 { stop 0 color=\"gray\"; stop 0.5 color=\"white\" }",
        Curvature = "curvature" [optional("radius", Positive, 0.05).unnamed()]
            "curvature 0.05 { stop 0.6; stop 0.7 color=\"silver\" }",
        Occlusion = "occlusion" [optional("radius", Positive, 0.2).unnamed()]
            "occlusion 0.2 { stop 0.1; stop 0.6 color=\"black\" }",
        Image = "image" [optional("size", Positive, 1.0)] "image \"wood.png\" size=1",
    }
}

impl Pattern {
    /// The choices for its `measure`, in the kernels' order.
    pub fn measures(self) -> &'static [&'static str] {
        match self {
            Self::Trap => &["point", "sphere", "planes", "axes", "round"],
            Self::Cells => &["middle", "edge", "random"],
            _ => &[],
        }
    }
}

nodes! {
    /// Joins the position of the pattern that it holds to the position so far.
    Combiner {
        Add = "add" [optional("weight", Any, 1.0).unnamed()] "add 0.3 { noise 0.1 }",
        Multiply = "multiply" [optional("weight", Any, 1.0).unnamed()] "multiply { noise 0.1 }",
        Min = "min" [optional("weight", Any, 1.0).unnamed()] "min { noise 0.1 }",
        Max = "max" [optional("weight", Any, 1.0).unnamed()] "max { noise 0.1 }",
    }
}

pub(crate) const WARP: Declaration = Declaration {
    name: "warp",
    parameters: &[required("amount", Any), optional("size", Positive, 0.5), SEED],
    example: "warp 0.2 size=0.5",
};

pub(crate) const STOP: Declaration = Declaration {
    name: "stop",
    parameters: &[required("position", Any)],
    example: "stop 0.5 color=\"gold\"",
};

pub(crate) const STRETCH: Parameter = required("stretch", Positive);
pub(crate) const BUMP: Parameter = required("bump", Any);
/// The positions that become 0 and 1.
pub(crate) const RANGE: [Parameter; 2] = [required("from", Any), required("to", Any)];
