//! Every node of the scene language, declared once.
//!
//! The readers, the generated kernel code, the reference tables in `docs/scenes.md` and the
//! property tests all work from these declarations.

use super::Rule::{self, Any, Aperture, Fraction, NotNegative, Positive, Spread};

#[derive(Debug)]
pub(crate) struct Declaration {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// Shown as the hint when the node is written wrongly.
    pub example: &'static str,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub rule: Rule,
    pub default: Option<f64>,
    /// May be given without its name, in order.
    pub positional: bool,
}

pub(super) const fn required(name: &'static str, rule: Rule) -> Parameter {
    Parameter { name, rule, default: None, positional: true }
}

const fn optional(name: &'static str, rule: Rule, default: f64) -> Parameter {
    Parameter { name, rule, default: Some(default), positional: false }
}

const fn axis(name: &'static str, rule: Rule, default: f64) -> Parameter {
    Parameter { name, rule, default: Some(default), positional: true }
}

/// A shape with a distance function of the same name in `kernels/primitives.cl`, and its twin in
/// `field::primitives`. Both take the declared parameters in order, and all of them are lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Primitive {
    Sphere,
    Box,
    Cylinder,
    Cone,
    Capsule,
    Torus,
    Plane,
    /// The box of the JSON format, with a radius for each upright edge and each rim.
    BevelledBox,
}

impl Primitive {
    /// Those that a KDL file can name.
    pub const NAMED: [Self; 7] = [
        Self::Sphere,
        Self::Box,
        Self::Cylinder,
        Self::Cone,
        Self::Capsule,
        Self::Torus,
        Self::Plane,
    ];

    pub fn declaration(self) -> &'static Declaration {
        const RADIUS: Parameter = required("radius", Positive);
        const HEIGHT: Parameter = required("height", Positive);
        const ROUND: Parameter = optional("round", NotNegative, 0.0);
        const X: Parameter = required("x", Positive);
        const Y: Parameter = required("y", Positive);
        const Z: Parameter = required("z", Positive);
        const TOP: Parameter = optional("top", NotNegative, 0.0);
        const STRAIGHT: Parameter = required("height", NotNegative);
        const RING: Parameter = required("ring", Positive);
        const TUBE: Parameter = required("tube", Positive);
        const BEVEL: Parameter = required("bevel", NotNegative);
        const UPPER: Parameter = required("round_x", NotNegative);
        const LOWER: Parameter = required("round_y", NotNegative);
        match self {
            Self::Sphere => {
                &Declaration { name: "sphere", parameters: &[RADIUS], example: "sphere 0.5" }
            }
            Self::Box => &Declaration {
                name: "box",
                parameters: &[X, Y, Z, ROUND],
                example: "box 2 1 1 round=0.1",
            },
            Self::Cylinder => &Declaration {
                name: "cylinder",
                parameters: &[RADIUS, HEIGHT, ROUND],
                example: "cylinder radius=0.5 height=2",
            },
            Self::Cone => &Declaration {
                name: "cone",
                parameters: &[RADIUS, HEIGHT, TOP],
                example: "cone radius=0.5 height=1",
            },
            Self::Capsule => &Declaration {
                name: "capsule",
                parameters: &[RADIUS, STRAIGHT],
                example: "capsule radius=0.25 height=1",
            },
            Self::Torus => {
                &Declaration { name: "torus", parameters: &[RING, TUBE], example: "torus 1 0.2" }
            }
            Self::Plane => &Declaration { name: "plane", parameters: &[], example: "plane" },
            Self::BevelledBox => &Declaration {
                name: "bevelled_box",
                parameters: &[X, Y, Z, BEVEL, BEVEL, BEVEL, BEVEL, UPPER, LOWER],
                example: "",
            },
        }
    }

    /// Half the sides of the box around the shape, unless it is endless.
    pub fn half_extent(self, n: &[f64]) -> Option<[f64; 3]> {
        let upright = |radius: f64, half_height: f64| Some([radius, half_height, radius]);
        match self {
            Self::Sphere => upright(n[0], n[0]),
            Self::Box | Self::BevelledBox => Some([n[0] / 2.0, n[1] / 2.0, n[2] / 2.0]),
            Self::Cylinder => upright(n[0], n[1] / 2.0),
            Self::Cone => upright(n[0].max(n[2]), n[1] / 2.0),
            Self::Capsule => upright(n[0], n[1] / 2.0 + n[0]),
            Self::Torus => upright(n[0] + n[1], n[1]),
            Self::Plane => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Union,
    Intersect,
    Subtract,
}

impl Operator {
    pub const ALL: [Self; 3] = [Self::Union, Self::Intersect, Self::Subtract];

    pub fn declaration(self) -> &'static Declaration {
        const SMOOTH: &[Parameter] = &[optional("smooth", NotNegative, 0.0)];
        match self {
            Self::Union => &Declaration {
                name: "union",
                parameters: SMOOTH,
                example: "union smooth=0.2 { sphere 0.6; box 1 1 1 }",
            },
            Self::Intersect => &Declaration {
                name: "intersect",
                parameters: SMOOTH,
                example: "intersect { sphere 0.6; box 1 1 1 }",
            },
            Self::Subtract => &Declaration {
                name: "subtract",
                parameters: SMOOTH,
                example: "subtract { box 1 1 1; sphere 0.6 }",
            },
        }
    }
}

const XYZ: &[Parameter] = &[axis("x", Any, 0.0), axis("y", Any, 0.0), axis("z", Any, 0.0)];

pub(super) const MOVE: Declaration =
    Declaration { name: "move", parameters: XYZ, example: "move 0 1 0 { sphere 1 }" };

pub(super) const ROTATE: Declaration =
    Declaration { name: "rotate", parameters: XYZ, example: "rotate x=90 { torus 1 0.2 }" };

pub(super) const SCALE: Declaration = Declaration {
    name: "scale",
    parameters: &[required("factor", Positive)],
    example: "scale 2 { sphere 1 }",
};

/// `scale` with a factor for each axis.
pub(super) const STRETCH: Declaration = Declaration {
    name: "scale",
    parameters: &[axis("x", Positive, 1.0), axis("y", Positive, 1.0), axis("z", Positive, 1.0)],
    example: "scale 2 1 1 { sphere 1 }",
};

pub(super) const FOR: Declaration = Declaration {
    name: "for",
    parameters: &[required("from", Any), required("to", Any)],
    example: "for \"i\" 0 5 { move i 0 0 { sphere 0.4 } }",
};

pub(super) const VERSION: Declaration = Declaration {
    name: "version",
    parameters: &[required("number", Positive)],
    example: "version 1",
};

pub(super) const PARAM: Declaration = Declaration {
    name: "param",
    parameters: &[
        required("value", Any),
        optional("min", Any, 0.0),
        optional("max", Any, 1.0),
        optional("step", NotNegative, 0.0),
    ],
    example: "param \"blend\" 0.2 min=0 max=1 step=0.01",
};

pub(crate) const DEFAULT_FOV: f64 = 40.0;

pub(super) const CAMERA: Declaration = Declaration {
    name: "camera",
    parameters: &[optional("fov", Aperture, DEFAULT_FOV)],
    example: "camera fov=40 { from 3 2 4; to 0 0 0 }",
};

pub(super) const ENVIRONMENT: Declaration = Declaration {
    name: "environment",
    parameters: &[optional("intensity", NotNegative, 1.0), optional("fog", NotNegative, 0.0)],
    example: "environment color=\"skyblue\"",
};

pub(super) const SUN: Declaration = Declaration {
    name: "sun",
    parameters: &[optional("intensity", NotNegative, 3.0), optional("angle", Spread, 3.0)],
    example: "sun intensity=3 { direction 1 1 1 }",
};

pub(super) const DEFAULT_ROUGHNESS: f64 = 0.4;
pub(super) const DEFAULT_SPECULAR: f64 = 0.5;

pub(super) const MATERIAL: Declaration = Declaration {
    name: "material",
    parameters: &[
        optional("metallic", Fraction, 0.0),
        optional("roughness", Fraction, DEFAULT_ROUGHNESS),
        optional("specular", Fraction, DEFAULT_SPECULAR),
    ],
    example: "material \"gold\" color=\"#ffc356\" metallic=1 roughness=0.25",
};

// Triples, written as a child node with three numbers.
pub(super) const FROM: Parameter = required("from", Any);
pub(super) const TO: Parameter = required("to", Any);
pub(super) const DIRECTION: Parameter = required("direction", Any);

// Colours: a triple, or a property in CSS.
pub(super) const ALBEDO: Parameter = required("color", Fraction);
pub(super) const LIGHT: Parameter = required("color", NotNegative);
pub(super) const ZENITH: Parameter = required("zenith", NotNegative);
pub(super) const NADIR: Parameter = required("nadir", NotNegative);
