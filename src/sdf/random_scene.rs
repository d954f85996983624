//! Seeded random scenes and points, for property tests.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::math::{Aabb, Vec3};
use crate::render::CompiledScene;
use crate::scene::Rule;
use crate::scene::schema::{Declaration, Fold, Modifier, Operator, Preset, Primitive};

const PREAMBLE: &str = r#"
material "m0" color="tomato" roughness=0.9
material "m1" color="teal" metallic=1
material "m2" color="gold" specular=0
material "m3" { noise 0.7 { stop 0.3 color="navy"; stop 0.5 color="red"; stop 0.7 color="white" } }
material "m4" { gradient 1 2 3 { stop -1 color="lime"; stop 1 color="black" } }
material "m5" { checker 0.6 }
material "m6" { orbit 0.1 0.2 0.3 }
define "ball" "r" { sphere r }
"#;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NodeSet {
    /// Only the nodes that lower to leaves and blends.
    WithoutOps,
    All,
    /// All but those that take long to contour.
    Measurable,
}

/// What a subtree may still hold.
#[derive(Clone, Copy)]
struct Room {
    nodes: NodeSet,
    is_flat: bool,
    /// How many more nodes may make copies. Each multiplies the CPU evaluator's work.
    copiers: u32,
}

/// The same SDF with formulas for some of its spheres, which only a device can run. They are
/// infinite as far as boxes can tell, and so would be cut by a repeat.
pub(crate) fn with_formulas(text: &str) -> String {
    if text.contains("repeat ") || text.contains("bend") {
        return text.to_owned();
    }
    text.replace("{ sphere r }", "{ formula \"length(p) - r\" }")
}

pub(crate) struct SceneGenerator(StdRng);

impl SceneGenerator {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    /// The text of a scene with this many shapes, a few units across.
    pub fn scene(&mut self, shapes: usize, nodes: NodeSet) -> String {
        format!("{PREAMBLE}{}", self.tree(shapes, Room { nodes, is_flat: false, copiers: 2 }))
    }

    /// The same with a node around the shapes that measures true distances from them.
    pub fn measured_scene(&mut self, shapes: usize) -> String {
        let head = ["offset ", "offset -", "shell ", "hollow ", "fillet ", "round "]
            .choose(&mut self.0)
            .unwrap();
        let room = Room { nodes: NodeSet::Measurable, is_flat: false, copiers: 1 };
        format!("{PREAMBLE}{head}{} {{\n{}}}", self.between(0.02, 0.2), self.tree(shapes, room))
    }

    pub fn point_in(&mut self, aabb: &Aabb) -> Vec3 {
        aabb.min + aabb.size().map(|side| side * self.0.random::<f64>())
    }

    pub fn direction(&mut self) -> Vec3 {
        self.point_in(&Aabb::UNIT).normalize()
    }

    /// A point that has been pulled towards the surface, where mistakes would show.
    pub fn point_near_surface(&mut self, compiled: &CompiledScene, aabb: &Aabb) -> Vec3 {
        let mut point = self.point_in(aabb);
        for _ in 0..4 {
            let value = compiled.sample(point).0;
            let rise = |axis, _| compiled.sample(point + Vec3::ith(axis, 1e-6)).0 - value;
            let gradient = Vec3::from_fn(rise) / 1e-6;
            let step = (value - self.between(-1e-3, 1e-3)) * gradient / gradient.norm_squared();
            if step.norm().is_finite() {
                point -= step.cap_magnitude(aabb.radius());
            }
        }
        point
    }

    fn tree(&mut self, shapes: usize, room: Room) -> String {
        let choice = if room.nodes == NodeSet::WithoutOps { 9 } else { self.0.random_range(0..10) };
        let node = match choice {
            0..3 => self.modified(shapes, room),
            3 if room.copiers > 0 => {
                self.copied(shapes, Room { copiers: room.copiers - 1, ..room })
            }
            _ if shapes == 1 => self.shape(room),
            _ => self.join(shapes, room),
        };
        let [x, y, z] = [(); 3].map(|()| self.between(-1.0, 1.0));
        let material = if self.0.random_ratio(1, 2) { self.material(room) } else { String::new() };
        let transform = match self.0.random_range(0..8) {
            0..3 => format!("move {x} {y} {z}"),
            3 if room.is_flat => format!("rotate z={}", 180.0 * z),
            3 => format!("rotate {} {} {}", 180.0 * x, 180.0 * y, 180.0 * z),
            4 => format!("scale {}", 1.5f64.powf(x)),
            5 => format!("scale {} {} 1", 1.4f64.powf(x), 1.4f64.powf(y)),
            // Two planes in one place would tie, and either's material be right.
            _ => format!("move y={}", y / 10.0),
        };
        format!("{transform} {material} {{\n{node}}}\n")
    }

    fn material(&mut self, room: Room) -> String {
        format!(
            "material=m{}",
            self.0.random_range(0..if room.nodes == NodeSet::WithoutOps { 3 } else { 7 })
        )
    }

    fn blend(&mut self) -> String {
        let style = ["smooth", "smooth", "chamfer"].choose(&mut self.0).unwrap();
        format!("{style}={}", if self.0.random() { self.between(0.01, 0.5) } else { 0.0 })
    }

    fn join(&mut self, mut shapes: usize, room: Room) -> String {
        use Operator::{Intersect, Subtract, Union};
        let operator =
            *[Union, Union, Union, Subtract, Subtract, Intersect].choose(&mut self.0).unwrap();
        let head = match room.nodes {
            NodeSet::All if self.0.random_ratio(1, 6) => {
                format!("morph {}", self.between(0.0, 1.5))
            }
            _ => format!("{} {}", operator.declaration().name, self.blend()),
        };
        let (mut children, most) = (String::new(), shapes.div_ceil(2));
        while shapes > 0 {
            let share = self.0.random_range(1..=shapes.min(most));
            children += &self.tree(share, room);
            shapes -= share;
        }
        format!("{head} {{\n{children}}}\n")
    }

    fn modified(&mut self, shapes: usize, mut room: Room) -> String {
        use Modifier::{Fillet, Hollow, Offset, Round, Shell};
        // `measured_scene` has the others.
        let is_usual = |modifier: &&Modifier| !matches!(modifier, Hollow | Fillet | Round);
        let usual: Vec<_> = Modifier::ALL.iter().filter(is_usual).collect();
        let modifier = **usual.choose(&mut self.0).unwrap();
        let (name, measures) = (modifier.declaration().name, matches!(modifier, Offset | Shell));
        if room.nodes == NodeSet::Measurable && (measures || modifier.traits().distorts) {
            return self.tree(shapes, room);
        }
        // Beside a fractal a value is read as it is, so that any shapes are quick.
        let sibling = if measures { "scale 0.01 { menger iterations=1 }\n" } else { "" };
        let head = match modifier {
            Modifier::Bend if room.copiers == 0 => return self.tree(shapes, room),
            Modifier::Twist | Modifier::Bend => format!("{name} {}", self.between(-120.0, 120.0)),
            Modifier::Taper => format!("{name} {}", self.between(-0.8, 0.8)),
            Offset | Modifier::Displace => format!("{name} {}", self.between(-0.1, 0.2)),
            Shell | Hollow | Fillet | Round => {
                format!("{name} {}", self.between(0.02, 0.2))
            }
            Modifier::Elongate => format!("{name} {}", self.triple(0.0, 1.0)),
            Modifier::Extrude | Modifier::Revolve => self.node(modifier.declaration()),
        };
        room.is_flat |= matches!(modifier, Modifier::Extrude | Modifier::Revolve);
        room.copiers -= u32::from(modifier == Modifier::Bend);
        format!("{head} {} {{\n{}{sibling}}}\n", self.material(room), self.tree(shapes, room))
    }

    fn copied(&mut self, shapes: usize, room: Room) -> String {
        let axes = *["x", "y", "xz"].choose(&mut self.0).unwrap();
        let head = match self.0.random_range(0..5) {
            0 => format!("mirror {axes} {}", self.blend()),
            1 => format!("repeat_around 3 {}", self.blend()),
            kind => {
                let spacing =
                    axes.chars().map(|axis| format!("{axis}={} ", self.between(0.8, 3.0)));
                let is_endless = kind == 2 && room.nodes == NodeSet::All;
                let count = if is_endless { String::new() } else { format!("count={kind}") };
                format!("repeat {}{count}", spacing.collect::<String>())
            }
        };
        // Copies with faces in one plane would tie, and either's pattern be right.
        let tilt = if room.is_flat { "z=11" } else { "7 0 11" };
        format!("{head} {{ rotate {tilt} {{\n{}}} }}\n", self.tree(shapes, room))
    }

    fn shape(&mut self, room: Room) -> String {
        let choice = if room.nodes == NodeSet::WithoutOps { 7 } else { self.0.random_range(0..8) };
        let shape = match choice {
            0 if room.is_flat => {
                format!("text {} size=1.5", ["g", "B8", "ö"].choose(&mut self.0).unwrap())
            }
            1 if room.is_flat => {
                let mut point =
                    || format!("point {} {};", self.between(-1.0, 1.0), self.between(-1.0, 1.0));
                format!("polygon {{ {} }}", [(); 11].map(|()| point()).concat())
            }
            0 => {
                let [a, b, c, d, e] = [(); 5].map(|()| self.triple(-1.0, 1.0));
                format!(
                    "tube 0.15 {{ point {a}; handle {b}; handle {c}; point {d} radius=0.05; point {e} }}"
                )
            }
            1 if room.nodes == NodeSet::All => self.fractal(),
            2 if !room.is_flat && room.nodes == NodeSet::All => {
                format!("ball {}", self.between(0.2, 1.0))
            }
            _ => {
                let is_fit = |primitive: &&Primitive| {
                    let has_end = primitive.half_extent(&[1.0; 9])[0].is_finite();
                    !primitive.declaration().example.is_empty()
                        && (has_end || room.nodes != NodeSet::Measurable)
                        && (room.is_flat || !primitive.is_flat())
                };
                let fit: Vec<_> = Primitive::ALL.iter().filter(is_fit).collect();
                let flat: Vec<_> =
                    fit.iter().copied().filter(|primitive| primitive.is_flat()).collect();
                let primitive = **if choice < 6 && room.is_flat { flat } else { fit }
                    .choose(&mut self.0)
                    .unwrap();
                self.node(primitive.declaration())
            }
        };
        shape + "\n"
    }

    /// A fractal with few iterations, since more would magnify the device's rounding beyond any
    /// tolerance.
    fn fractal(&mut self) -> String {
        let preset = *Preset::ALL.choose(&mut self.0).unwrap();
        let own = match preset {
            Preset::Kifs => {
                format!("faces={} rotate_y=10", [4, 8, 20].choose(&mut self.0).unwrap())
            }
            Preset::Hybrid => {
                let is_linear = |fold: &&Fold| !fold.is_polynomial() && **fold != Fold::Ball;
                let folds: Vec<_> = Fold::ALL.iter().filter(is_linear).collect();
                let mut example = || folds.choose(&mut self.0).unwrap().declaration().example;
                format!("ball=1 {{ {}; {} every=2; {} }}", example(), example(), example())
            }
            _ => String::new(),
        };
        format!("{} iterations=2 {own}", preset.declaration().name)
    }

    /// A node with modest numbers.
    fn node(&mut self, declaration: &Declaration) -> String {
        let mut text = declaration.name.to_owned();
        for parameter in declaration.parameters {
            let value = match (parameter.rule, parameter.default) {
                (Rule::Whole(least, _), _) => self.0.random_range(least..8).into(),
                (_, Some(_)) => self.between(0.0, 0.1),
                _ if parameter.name == "thickness" => self.between(0.02, 0.06),
                (_, None) => self.between(0.2, 1.0),
            };
            text += &format!(" {}={value}", parameter.name);
        }
        text
    }

    fn triple(&mut self, low: f64, high: f64) -> String {
        [(); 3].map(|()| self.between(low, high).to_string()).join(" ")
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        (self.0.random_range(low..high) * 1e4).round() / 1e4
    }
}
