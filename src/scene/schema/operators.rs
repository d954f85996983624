//! Nodes that hold other nodes.

use super::{Parameter, axis, nodes, omissible, optional, required};
use crate::scene::Rule::{self, Any, Between, Fraction, NotNegative, Positive, VoxelValue, Whole};

const SMOOTH: Parameter = optional("smooth", NotNegative, 0.0);
const CHAMFER: Parameter = optional("chamfer", NotNegative, 0.0);
const RESOLUTION: Parameter = omissible("resolution", Whole(8, 2048));
const SEED: Parameter = optional("seed", Whole(0, 1_000_000), 0.0);
const DEGREES_A_UNIT: Parameter = required("angle", Any).per_length();

pub(crate) const CONDITION: Parameter = required("condition", Any);

const fn size(name: &'static str) -> Parameter {
    optional(name, NotNegative, 0.0).unnamed()
}

const fn factor(name: &'static str) -> Parameter {
    optional(name, Positive, 1.0).unnamed()
}

const fn anisotropy(default: f64) -> Parameter {
    optional("anisotropy", Between(0.0, 0.95), default)
}

const fn copies(name: &'static str) -> Parameter {
    omissible(name, Whole(0, 1_000_000))
}

nodes! {
    Operator {
        Union = "union" [SMOOTH, CHAMFER] "union smooth=0.2 { sphere 0.6; box 1 1 1 }",
        Intersect = "intersect" [SMOOTH, CHAMFER] "intersect { sphere 0.6; box 1 1 1 }",
        Subtract = "subtract" [SMOOTH, CHAMFER] "subtract { box 1 1 1; sphere 0.6 }",
    }
}

nodes! {
    /// Changes the point that its children see, by `warp_NAME` in `kernels/sdf/modifiers.cl`, or
    /// the value that they give, by `finish_NAME`. Their twins are in `sdf::cpu`.
    Modifier {
        Offset = "offset" [required("distance", Any)] "offset 0.1 { box 1 1 1 }",
        Shell = "shell" [required("thickness", Positive)] "shell 0.05 { sphere 1 }",
        Hollow = "hollow" [required("wall", Positive)] "hollow 0.05 { box 1 1 1 }",
        Fillet = "fillet" [required("radius", NotNegative)]
            "fillet 0.2 { box 2 0.5 1; box 0.5 2 1 }",
        Round = "round" [required("radius", NotNegative)] "round 0.1 { pyramid 1 1 }",
        Displace = "displace" [
            required("amount", Any), optional("size", Positive, 0.5),
            optional("octaves", Whole(1, 10), 3.0).unitless(),
            SEED.unitless()
        ] "displace 0.1 size=0.5 { sphere 1 }",
        Elongate = "elongate" [size("x"), size("y"), size("z")] "elongate x=1 { torus 1 0.2 }",
        Twist = "twist" [DEGREES_A_UNIT] "twist 45 { box 1 2 1 }",
        Bend = "bend" [DEGREES_A_UNIT] "bend 45 { box 0.3 2 1 }",
        Taper = "taper" [required("rate", Any).per_length()] "taper 0.5 { box 1 2 1 }",
        Extrude = "extrude" [required("depth", Positive), optional("round", NotNegative, 0.0)]
            "extrude 0.5 { circle 1 }",
        Revolve = "revolve" [axis("radius", 0.0)] "revolve 1 { rectangle 0.3 0.5 }",
    }
}

nodes! {
    /// A node that binding or reading has a rule of its own for.
    Construct {
        Move = "move" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)] "move 0 1 0 { sphere 1 }",
        Rotate = "rotate" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)]
            "rotate x=90 { torus 1 0.2 }",
        Scale = "scale" [required("factor", Positive)] "scale 2 { sphere 1 }",
        /// `scale` with a factor for each axis.
        Stretch = "scale" [factor("x"), factor("y"), factor("z")] "scale 2 1 1 { sphere 1 }",
        Morph = "morph" [required("amount", Any)] "morph 0.5 { box 1 1 1; sphere 0.6 }",
        Mirror = "mirror" [SMOOTH, CHAMFER] "mirror \"x\" { move 1 0 0 { sphere 0.5 } }",
        Repeat = "repeat" [
            size("x"), size("y"), size("z"),
            copies("count"), copies("count_x"), copies("count_y"), copies("count_z")
        ] "repeat 1 0 1 count=5 { sphere 0.4 }",
        RepeatAround = "repeat_around" [SMOOTH, CHAMFER, required("count", Whole(0, 1_000_000))]
            "repeat_around 6 { move 1 0 0 { sphere 0.4 } }",
        For = "for" [required("from", Any), required("to", Any)]
            "for \"i\" 0 5 { move i 0 0 { sphere 0.4 } }",
        If = "if" [CONDITION] "if \"size > 1\" { sphere 1 }",
        Else = "else" [] "else { box 1 1 1 }",
        Let = "let" [] "let half=\"width / 2\" gap=0.2",
        Children = "children" [omissible("index", Whole(0, 1_000_000)).unnamed()] "children",
        Reflect = "reflect" [axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)] "reflect x=1 { move 1 0 0 { sphere 0.5 } }",
        Hull = "hull" [] "hull { sphere 0.5; move 2 0 0 { box 1 1 1 } }",
        Sweep = "sweep" [optional("twist", Any, 0.0)] "sweep { path { point 0 0 0; point 1 1 0; point 2 0 0 }; rectangle 0.3 0.2 }",
        Helix = "helix" [required("ring", Positive), required("tube", Positive), required("height", Positive), required("pitch", Any)]
            "helix ring=1 tube=0.1 height=2 pitch=0.5",
        Thread = "thread" [
            required("diameter", Positive), required("height", Positive), omissible("pitch", Any), optional("clearance", Any, 0.0)
        ] "thread diameter=8 height=10",
        Svg = "svg" [optional("center", Rule::FLAG, 0.0)] "svg \"logo.svg\" center=#true",
        Polygon = "polygon" [] "polygon { point 0 0; point 1 0; point 0 1 }",
        Tube = "tube" [required("radius", Positive)]
            "tube 0.1 { point -1 0 0; handle 0 2 0; point 1 0 0 }",
        Text = "text" [optional("size", Positive, 1.0)] "text \"Hello\" size=0.5 font=\"serif.ttf\"",
        Formula = "formula" [omissible("slope", Between(1.0, 1e3))]
            "formula \"length(p) - 1.0f\" { bounds 2 2 2 }",
        Mesh = "mesh" [RESOLUTION] "mesh \"part.stl\" resolution=256",
        Volume = "volume" [omissible("level", VoxelValue), RESOLUTION, omissible("depth", Positive), anisotropy(0.5)]
            "volume \"scan.nrrd\" level=100",
        Cloud = "cloud" [
            omissible("density", Positive), omissible("size", Positive), optional("cover", Fraction, 0.8),
            SEED, anisotropy(0.75), omissible("resolution", Whole(8, 1024))
        ] "cloud { ellipsoid 2 1 1.2 }",
        Heightmap = "heightmap" [required("x", Positive), required("y", Positive), required("z", Positive)]
            "heightmap \"hills.png\" 10 1 10",
        Points = "points" [SMOOTH, CHAMFER, omissible("radius", Positive), optional("factor", Positive, 1.0)]
            "points \"atoms.pdb\" smooth=0.5",
        Scatter = "scatter" [
            SMOOTH, CHAMFER, optional("turn", Between(0.0, 360.0), 0.0), optional("vary", Between(0.0, 0.99), 0.0), SEED
        ] "scatter turn=360 { over 100 { sphere 1 }; cone radius=0.05 height=0.3 base=0 }",
        Named = "part" [] "part \"lid\" { box 2 1 0.2 }",
        Include = "include" [] "include \"parts.kdl\"",
    }
}
