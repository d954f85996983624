//! The top-level nodes that are not shapes, and what they hold.

use super::{Declaration, Parameter, SurfaceParams, nodes, omissible, optional, required};
use crate::scene::Rule::{
    self, Any, Aperture, Between, Coordinate, Fraction, NotNegative, Positive, VoxelValue,
};

/// The default vertical field of view, in degrees.
pub(crate) const DEFAULT_FOV: f64 = 40.0;
const MATERIAL_PARAMETERS: [Parameter; SurfaceParams::COUNT] = SurfaceParams::PARAMETERS;
const MIN: Parameter = omissible("min", Any);
const MAX: Parameter = omissible("max", Any);
const STEP: Parameter = optional("step", NotNegative, 0.0);
/// The range of an exposure, in stops.
pub(crate) const STOPS: Rule = Between(-40.0, 40.0);

nodes! {
    /// The top-level nodes, in the order of reading: each may use those before it.
    Setting {
        Version = "version" [required("number", Positive)] "version 1",
        Up = "up" [] "up \"z\"",
        Param = "param" [required("value", Any), MIN, MAX, STEP]
            "param \"blend\" 0.2 min=0 max=1 step=0.01",
        Let = "let" [] "let half=\"width / 2\" gap=0.2",
        Function = "function" [] "function \"area(r)\" \"pi * r^2\"",
        Material = "material" MATERIAL_PARAMETERS "material \"gold\" color=\"#ffc356\" metallic=1 roughness=0.25",
        Camera = "camera" [
            optional("fov", Aperture, DEFAULT_FOV), optional("aperture", NotNegative, 0.0),
            omissible("focus", Positive), optional("exposure", STOPS, 0.0),
            optional("roll", Any, 0.0), optional("bloom", Fraction, 0.0),
            optional("shutter", NotNegative, 0.0)
        ] "camera fov=40 { from 3 2 4; to 0 0 0 }",
        Environment = "environment" [
            optional("intensity", NotNegative, 1.0), optional("fog", NotNegative, 0.0),
            optional("shafts", Fraction, 0.0), optional("rotate", Any, 0.0),
            omissible("fog_height", Positive)
        ] "environment color=\"skyblue\"",
        Sun = "sun" [
            optional("intensity", NotNegative, 3.0), optional("angle", Between(0.0, 90.0), 3.0)
        ] "sun intensity=3 { direction 1 1 1 }",
        Define = "define" [] "define \"peg\" \"height\" radius=0.1 { cylinder radius height }",
    }
}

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
        omissible("roll", Any),
        omissible("bloom", Fraction),
        omissible("shutter", NotNegative),
    ],
    example: "key 2.5 fov=30 { from 3 2 4; to 0 0 0 }",
};

pub(crate) const PARAM_KEY: Declaration = Declaration {
    name: "key",
    parameters: &[required("time", Any), required("value", Any)],
    example: "key 2.5 0.3",
};

/// A param with keys needs no value.
pub(crate) const KEYED_PARAM: Declaration = Declaration {
    name: "param",
    parameters: &[omissible("value", Any).unnamed(), MIN, MAX, STEP],
    example: "param \"angle\" { key 0 0; key 2 90 }",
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
/// The list that a `for` goes through.
pub(crate) const ITEMS: Parameter = required("in", Any);
/// Where the lower end of a cylinder or its like lies along its axis.
pub(crate) const BASE: Parameter = omissible("base", Any);
/// Whether a design's curved faces are truly round.
pub(crate) const ROUND: Parameter = optional("round", Rule::FLAG, 0.0);

pub(crate) const PATH: Declaration = Declaration {
    name: "path",
    parameters: &[],
    example: "path { point 0 0 0; point 1 1 0; point 2 0 0 }",
};
/// What a `let` gives a name to.
pub(crate) const VARIABLE: Parameter = required("value", Any);

/// The surface in a `scatter`.
pub(crate) const OVER: Declaration = Declaration {
    name: "over",
    parameters: &[
        required("count", Rule::Whole(0, crate::scene::limits::MAX_SHAPES as u32)),
        optional("spacing", NotNegative, 0.0),
        optional("upright", Rule::FLAG, 0.0),
        optional("steepest", Between(0.0, 180.0), 180.0),
        omissible("lowest", Any),
        omissible("highest", Any),
    ],
    example: "over 100 upright=#true steepest=30 { sphere 1 }",
};
