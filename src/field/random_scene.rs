//! Seeded random scenes and points, for property tests.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::{Aabb, cpu};
use crate::scene::catalog::{Operator, Primitive};
use crate::scene::model::{Model, Vec3};

const MATERIALS: &str = r#"
material "m0" color="tomato" roughness=0.9
material "m1" color="teal" metallic=1
material "m2" color="gold" specular=0
"#;

pub(crate) struct Dice(StdRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    /// The text of a scene with this many shapes, a few units across.
    pub fn scene(&mut self, shapes: usize) -> String {
        format!("{MATERIALS}{}", self.tree(shapes))
    }

    pub fn point_in(&mut self, aabb: &Aabb) -> Vec3 {
        aabb.min + aabb.size().map(|side| side * self.0.random::<f64>())
    }

    pub fn direction(&mut self) -> Vec3 {
        self.point_in(&Aabb::UNIT).normalize()
    }

    /// A point that has been pulled towards the surface, where mistakes would show.
    pub fn point_near_surface(&mut self, model: &Model, aabb: &Aabb) -> Vec3 {
        let mut point = self.point_in(aabb);
        let mut gap = cpu::sample(model, point).0.abs();
        for _ in 0..24 {
            let next = point + gap.min(aabb.radius()) * self.direction();
            let next_gap = cpu::sample(model, next).0.abs();
            if next_gap < gap {
                (point, gap) = (next, next_gap);
            }
        }
        point
    }

    fn tree(&mut self, shapes: usize) -> String {
        let node = if shapes == 1 { self.primitive() } else { self.join(shapes) };
        let [x, y, z] = [(); 3].map(|()| self.between(-1.0, 1.0));
        match self.0.random_range(0..8) {
            0..3 => format!("move {x} {y} {z} {{\n{node}}}\n"),
            3 => format!("rotate {} {} {} {{\n{node}}}\n", 180.0 * x, 180.0 * y, 180.0 * z),
            4 => format!("scale {} {{\n{node}}}\n", 1.5f64.powf(x)),
            5 => format!("scale {} {} 1 {{\n{node}}}\n", 1.4f64.powf(x), 1.4f64.powf(y)),
            _ => node,
        }
    }

    fn join(&mut self, mut shapes: usize) -> String {
        use Operator::{Intersect, Subtract, Union};
        let operator = [Union, Union, Union, Subtract, Subtract, Intersect];
        let name = operator.choose(&mut self.0).unwrap().declaration().name;
        let smooth = if self.0.random() { self.between(0.01, 0.5) } else { 0.0 };
        let (mut children, most) = (String::new(), shapes.div_ceil(2));
        while shapes > 0 {
            let share = self.0.random_range(1..=shapes.min(most));
            children += &self.tree(share);
            shapes -= share;
        }
        format!("{name} smooth={smooth} {{\n{children}}}\n")
    }

    fn primitive(&mut self) -> String {
        let declaration = Primitive::NAMED.choose(&mut self.0).unwrap().declaration();
        let mut text = format!("{} material=m{}", declaration.name, self.0.random_range(0..3));
        for parameter in declaration.parameters {
            let value = match parameter.default {
                Some(_) => self.between(0.0, 0.1),
                None => self.between(0.2, 1.0),
            };
            text += &format!(" {}={value}", parameter.name);
        }
        // Two planes in one place would tie, and either's material be right.
        format!("move y={} {{ {text} }}\n", self.between(-0.1, 0.1))
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }
}
