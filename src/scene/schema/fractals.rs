//! Fractals, and the steps that their iterations are made of.

use super::{Parameter, axis, nodes, omissible, optional, required};
use crate::scene::Rule::{self, Any, Between, NotNegative, Positive, Whole};

const MAX_ITERATIONS: u32 = 256;
/// A higher power of the escape radius would overflow single precision.
const POWERS: Rule = Between(1.1, 32.0);
const POWER: Parameter = optional("power", POWERS, 8.0);

const fn iterations(default: f64) -> Parameter {
    optional("iterations", Whole(1, MAX_ITERATIONS), default)
}

const fn slope(default: f64) -> Parameter {
    optional("slope", Between(1.0, 1e3), default)
}

const fn constant(name: &'static str, default: f64) -> Parameter {
    optional(name, Between(-4.0, 4.0), default).unnamed()
}

const fn nudge(name: &'static str) -> Parameter {
    optional(name, Any, 0.0)
}

nodes! {
    /// A named fractal. Each has its iterations and its slope first. `scene::bind::fractal` gives
    /// their steps.
    Preset {
        Mandelbulb = "mandelbulb" [iterations(12.0), slope(1.0), POWER]
            "mandelbulb power=8 iterations=12",
        Juliabulb = "juliabulb" [
            iterations(12.0), slope(1.5), POWER,
            constant("x", 0.5), constant("y", 0.55), constant("z", 0.6)
        ] "juliabulb 0.5 0.55 0.6 power=8",
        QuaternionJulia = "quaternion_julia" [
            iterations(12.0), slope(1.5),
            constant("x", -0.2), constant("y", 0.6), constant("z", 0.2), constant("w", 0.2),
            nudge("slice")
        ] "quaternion_julia -0.2 0.6 0.2 0.2",
        Mandelbox = "mandelbox" [
            iterations(14.0), slope(1.5), optional("factor", Between(-10.0, 10.0), -1.5),
            optional("inner", Between(0.01, 1.0), 0.5)
        ] "mandelbox factor=-1.5",
        Menger = "menger" [iterations(4.0), slope(1.0)] "menger iterations=4",
        Kifs = "kifs" [
            iterations(10.0), slope(1.0), optional("faces", Whole(4, 20), 4.0),
            optional("factor", Between(1.05, 10.0), 2.0),
            nudge("rotate_x"), nudge("rotate_y"), nudge("rotate_z"),
            nudge("move_x"), nudge("move_y"), nudge("move_z")
        ] "kifs faces=8 factor=2 rotate_y=15",
        Apollonian = "apollonian" [iterations(8.0), slope(2.0)] "apollonian iterations=8",
        Hybrid = "hybrid" [
            iterations(12.0), slope(2.0), optional("radius", Between(1e-3, 1e3), 2.0),
            omissible("ball", NotNegative), optional("cube", NotNegative, 0.0),
            omissible("escape", Between(1e-3, 1e6))
        ] "hybrid radius=1.6 { box_fold 0.7 0.7 0.7 every=2; power 4; add_point }",
    }
}

const FIRST: Parameter = omissible("first", Whole(0, MAX_ITERATIONS));
const LAST: Parameter = omissible("last", Whole(0, MAX_ITERATIONS));
const EVERY: Parameter = omissible("every", Whole(1, MAX_ITERATIONS));

nodes! {
    /// A step of a fractal's iteration: `step_NAME` in `kernels/sdf/fractal.cl`, and its twin in
    /// `sdf::cpu`. Each has the three parameters of its schedule first.
    Fold {
        Box = "box_fold" [FIRST, LAST, EVERY, axis("x", 1.0), axis("y", 1.0), axis("z", 1.0)]
            "box_fold 1 1 1",
        Sphere = "sphere_fold" [
            FIRST, LAST, EVERY, optional("inner", Positive, 0.5), optional("outer", Positive, 1.0)
        ] "sphere_fold inner=0.5 outer=1",
        Ball = "ball_fold" [
            FIRST, LAST, EVERY,
            axis("x", 0.0), axis("y", 0.0), axis("z", 0.0), optional("radius", Positive, 1.0)
        ] "ball_fold 0 0 0 radius=1",
        Plane = "plane_fold" [
            FIRST, LAST, EVERY, axis("x", 0.0), axis("y", 0.0), axis("z", 0.0), nudge("offset")
        ] "plane_fold 1 0 0 offset=0",
        Tetra = "tetra_fold" [FIRST, LAST, EVERY] "tetra_fold",
        Octa = "octa_fold" [FIRST, LAST, EVERY] "octa_fold",
        Icosa = "icosa_fold" [FIRST, LAST, EVERY] "icosa_fold",
        Power = "power" [FIRST, LAST, EVERY, required("exponent", POWERS)] "power 8",
        Square = "square" [FIRST, LAST, EVERY] "square",
        Scale = "scale" [FIRST, LAST, EVERY, required("factor", Between(-100.0, 100.0))] "scale 2",
        Move = "move" [
            FIRST, LAST, EVERY, axis("x", 0.0), axis("y", 0.0), axis("z", 0.0), nudge("w")
        ] "move -1 -1 -1",
        Rotate = "rotate" [FIRST, LAST, EVERY, axis("x", 0.0), axis("y", 0.0), axis("z", 0.0)]
            "rotate y=15",
        AddPoint = "add_point" [FIRST, LAST, EVERY] "add_point",
    }
}
