//! Shapes that a few numbers describe.

use super::{Parameter, nodes, omissible, optional, required};
use crate::scene::Rule::{Any, NotNegative, Positive, Whole};

const RADIUS: Parameter = required("radius", Positive);
const HEIGHT: Parameter = required("height", Positive);
const STRAIGHT: Parameter = required("height", NotNegative);
const ROUND: Parameter = optional("round", NotNegative, 0.0);
const TOP: Parameter = optional("top", NotNegative, 0.0);
const X: Parameter = required("x", Positive);
const Y: Parameter = required("y", Positive);
const Z: Parameter = required("z", Positive);
const RING: Parameter = required("ring", Positive);
const TUBE: Parameter = required("tube", Positive);
const SIDES: Parameter = required("sides", Whole(3, 1000)).unitless();
const PERIOD: Parameter = required("period", Positive);
const THICKNESS: Parameter = required("thickness", Positive);
const BEVEL: Parameter = required("bevel", NotNegative);

nodes! {
    /// A shape with a distance function of the same name in `kernels/sdf/primitives.cl`, and its
    /// twin in `sdf::cpu`. Both take the declared parameters in order.
    Primitive {
        Sphere = "sphere" [RADIUS] "sphere 0.5",
        Box = "box" [X, Y, Z, ROUND] "box 2 1 1 round=0.1",
        Cylinder = "cylinder" [RADIUS, HEIGHT, ROUND] "cylinder radius=0.5 height=2",
        Cone = "cone" [RADIUS, HEIGHT, TOP] "cone radius=0.5 height=1",
        Capsule = "capsule" [RADIUS, STRAIGHT] "capsule radius=0.25 height=1",
        Torus = "torus" [RING, TUBE] "torus 1 0.2",
        Plane = "plane" [] "plane",
        Ellipsoid = "ellipsoid" [X, Y, Z] "ellipsoid 1 0.5 0.7",
        Prism = "prism" [SIDES, RADIUS, HEIGHT] "prism sides=6 radius=1 height=0.5",
        Pyramid = "pyramid" [required("base", Positive), HEIGHT] "pyramid base=1 height=0.7",
        Octahedron = "octahedron" [RADIUS] "octahedron 1",
        RoundCone = "round_cone" [RADIUS, HEIGHT, TOP] "round_cone radius=0.4 height=1 top=0.2",
        Link = "link" [RING, TUBE, STRAIGHT] "link ring=0.4 tube=0.12 height=0.6",
        Gyroid = "gyroid" [PERIOD, THICKNESS] "gyroid period=1 thickness=0.05",
        SchwarzP = "schwarz_p" [PERIOD, THICKNESS] "schwarz_p period=1 thickness=0.05",
        SchwarzD = "schwarz_d" [PERIOD, THICKNESS] "schwarz_d period=1 thickness=0.05",
        Circle = "circle" [RADIUS] "circle 0.5",
        Rectangle = "rectangle" [X, Y, ROUND] "rectangle 2 1 round=0.1",
        RegularPolygon = "regular_polygon" [SIDES, RADIUS] "regular_polygon sides=5 radius=1",
        Star = "star" [
            required("points", Whole(2, 1000)).unitless(), RADIUS, required("inner", Positive)
        ] "star points=5 radius=1 inner=0.4",
        /// The box of the JSON format, with a radius for each upright edge and each rim.
        BevelledBox = "bevelled_box" [
            X, Y, Z, BEVEL, BEVEL, BEVEL, BEVEL,
            required("round_x", NotNegative), required("round_y", NotNegative)
        ] "",
        /// A box that is endless along each axis whose side is 0.
        Slab = "slab" [X, Y, Z] "",
    }
}

impl Primitive {
    /// Whether it lies in the XY plane, and ignores Z.
    pub fn is_flat(self) -> bool {
        matches!(self, Self::Circle | Self::Rectangle | Self::RegularPolygon | Self::Star)
    }

    /// Half the sides of a box around the shape.
    pub fn half_extent(self, n: &[f64]) -> [f64; 3] {
        const INFINITE: f64 = f64::INFINITY;
        let upright = |radius: f64, half_height: f64| [radius, half_height, radius];
        let flat = |radius: f64| [radius, radius, INFINITE];
        match self {
            Self::Sphere | Self::Octahedron => [n[0]; 3],
            Self::Box | Self::BevelledBox => [n[0] / 2.0, n[1] / 2.0, n[2] / 2.0],
            Self::Cylinder => upright(n[0], n[1] / 2.0),
            Self::Cone => upright(n[0].max(n[2]), n[1] / 2.0),
            Self::Capsule => upright(n[0], n[1] / 2.0 + n[0]),
            Self::Torus => upright(n[0] + n[1], n[1]),
            Self::Ellipsoid => [n[0], n[1], n[2]],
            Self::Prism => upright(n[1], n[2] / 2.0),
            Self::Pyramid => upright(n[0] / 2.0, n[1] / 2.0),
            Self::RoundCone => upright(n[0].max(n[2]), n[1] / 2.0 + n[0].max(n[2])),
            Self::Link => [n[0] + n[1], n[0] + n[1] + n[2] / 2.0, n[1]],
            Self::Plane | Self::Gyroid | Self::SchwarzP | Self::SchwarzD => [INFINITE; 3],
            Self::Circle => flat(n[0]),
            Self::Rectangle => [n[0] / 2.0, n[1] / 2.0, INFINITE],
            Self::RegularPolygon => flat(n[1]),
            Self::Star => flat(n[1].max(n[2])),
            Self::Slab => {
                [n[0], n[1], n[2]].map(|side| if side > 0.0 { side / 2.0 } else { INFINITE })
            }
        }
    }
}

nodes! {
    /// What a `polygon` or a `tube` is made of.
    Part {
        Corner = "point" [required("x", Any), required("y", Any)] "point 1 0.5",
        Point = "point" [
            required("x", Any), required("y", Any), required("z", Any), omissible("radius", NotNegative)
        ] "point 1 0.5 0",
        Handle = "handle" [required("x", Any), required("y", Any), required("z", Any)] "handle 1 0.5 0",
    }
}
