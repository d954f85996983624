//! The top-level nodes that are not shapes, and what they hold.

use super::{Declaration, Parameter, SurfaceParams, axis, nodes, omissible, optional, required};
use crate::scene::Rule::{
    self, Any, Aperture, Between, Coordinate, Fraction, NotNegative, Positive, VoxelValue, Whole,
};

/// The default vertical field of view, in degrees.
pub(crate) const DEFAULT_FOV: f64 = 40.0;
const MATERIAL_PARAMETERS: [Parameter; SurfaceParams::COUNT] = SurfaceParams::PARAMETERS;
/// The range of an exposure, in stops.
pub(crate) const STOPS: Rule = Between(-40.0, 40.0);

nodes! {
    /// The top-level nodes, in the order of reading: each may use those before it.
    Setting {
        Version = "version" [required("number", Positive)] "version 1",
        Up = "up" [] "up \"z\"",
        Param = "param" [
            required("value", Any), omissible("min", Any), omissible("max", Any),
            optional("step", NotNegative, 0.0)
        ] "param \"blend\" 0.2 min=0 max=1 step=0.01",
        Material = "material" MATERIAL_PARAMETERS "material \"gold\" color=\"#ffc356\" metallic=1 roughness=0.25",
        Camera = "camera" [
            optional("fov", Aperture, DEFAULT_FOV), optional("aperture", NotNegative, 0.0),
            omissible("focus", Positive), optional("exposure", STOPS, 0.0)
        ] "camera fov=40 { from 3 2 4; to 0 0 0 }",
        Environment = "environment" [
            optional("intensity", NotNegative, 1.0), optional("fog", NotNegative, 0.0),
            optional("shafts", Fraction, 0.0), optional("rotate", Any, 0.0)
        ] "environment color=\"skyblue\"",
        Sun = "sun" [
            optional("intensity", NotNegative, 3.0), optional("angle", Between(0.0, 90.0), 3.0)
        ] "sun intensity=3 { direction 1 1 1 }",
        Define = "define" [] "define \"peg\" \"height\" radius=0.1 { cylinder radius height }",
    }
}

nodes! {
    /// Gives each point a position among its stops: `pattern_NAME` in
    /// `kernels/shading/patterns.cl`, and its twin in `sdf::cpu`.
    Pattern {
        Checker = "checker" [optional("size", Positive, 1.0).unnamed()]
            "checker 0.5 { stop 0 color=\"white\"; stop 1 color=\"black\" }",
        Noise = "noise" [
            optional("size", Positive, 0.5).unnamed(), optional("octaves", Whole(1, 10), 3.0),
            optional("seed", Whole(0, 1_000_000), 0.0)
        ] "noise 0.3 { stop 0.3 color=\"navy\"; stop 0.7 color=\"white\" }",
        Gradient = "gradient" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)]
            "gradient y=1 { stop -1 color=\"red\"; stop 1 color=\"gold\" }",
        Orbit = "orbit" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)]
            "orbit { stop 0.5 color=\"navy\"; stop 1 color=\"gold\" }",
    }
}

pub(crate) const STOP: Declaration = Declaration {
    name: "stop",
    parameters: &[required("position", Any)],
    example: "stop 0.5 color=\"gold\"",
};

pub(crate) const VOLUME_STOP: Declaration = Declaration {
    name: "stop",
    parameters: &[required("value", VoxelValue), optional("opacity", Fraction, 1.0)],
    example: "stop 300 color=\"ivory\" opacity=0.5",
};

/// The material that a formula picks by giving this id.
pub(crate) const FORMULA_MATERIAL: Declaration = Declaration {
    name: "id",
    parameters: &[required("number", Any)],
    example: "id 2 material=\"gold\"",
};

pub(crate) const KEY: Declaration = Declaration {
    name: "key",
    parameters: &[
        required("time", Any),
        omissible("fov", Aperture),
        omissible("aperture", NotNegative),
        omissible("focus", Positive),
        omissible("exposure", STOPS),
    ],
    example: "key 2.5 fov=30 { from 3 2 4; to 0 0 0 }",
};

pub(crate) const SKY: Declaration = Declaration {
    name: "sky",
    parameters: &[optional("haze", Between(0.0, 20.0), 1.0)],
    example: "sky haze=1",
};

// Triples, written as a child node with three numbers.
pub(crate) const FROM: Parameter = required("from", Coordinate);
pub(crate) const AT: Parameter = required("at", Any);
pub(crate) const TO: Parameter = required("to", Coordinate);
pub(crate) const DIRECTION: Parameter = required("direction", Any);
pub(crate) const BOUNDS: Parameter = required("bounds", Positive);

// Colours: a triple, or a property in CSS.
pub(crate) const ALBEDO: Parameter = required("color", Fraction);
pub(crate) const LIGHT: Parameter = required("color", NotNegative);
pub(crate) const ZENITH: Parameter = required("zenith", NotNegative);
pub(crate) const NADIR: Parameter = required("nadir", NotNegative);

/// What a `define` or a formula is handed.
pub(crate) const ARGUMENT: Parameter = required("argument", Any);
