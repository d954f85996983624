//! A shape with its place in the world.

use nalgebra::Matrix3;

use super::formulas;
use super::leaf::{
    BakedNumbers, CurveNumbers, FractalNumbers, HeightmapNumbers, InstanceNumbers, Leaf, Numbers,
    OutlineNumbers, PolyhedronNumbers, Records, Resident, Word,
};
use super::transform::Transform;
use crate::math::{Aabb, Vec2, Vec3};
use crate::scene::graph::{Edge, Formula, Geometry, NodeKind, Section};
use crate::scene::schema::{Fold, Primitive};

pub(super) const EDGES_PER_GROUP: usize = 8;

/// A shape that is given by points gets an origin among them if they are so many times its size away.
const FAR_SIZES: f64 = 256.0;

/// What decides the code that evaluates a leaf. It follows from the scene's structure alone, so
/// changing a number never changes the program. Estimates sort last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LeafKind {
    Primitive {
        primitive: Primitive,
        uses_axes: bool,
    },
    Instance,
    Curve,
    Outline,
    Polyhedron,
    Heightmap,
    BakedShape,
    Fractal {
        /// Each step, with whether it has a schedule.
        steps: Box<[(Fold, bool)]>,
        is_in_ball: bool,
    },
    /// Stands for every fractal in a general program. They sort before it, and so get its number.
    AnyFractal,
    Formula {
        id: usize,
    },
}

impl LeafKind {
    pub const PLANE: Self = Self::Primitive { primitive: Primitive::Plane, uses_axes: true };

    /// Every kind that needs no code of a scene's own.
    pub fn built_in() -> impl Iterator<Item = Self> {
        let variants = Primitive::ALL.iter().flat_map(|&it| [(it, false), (it, true)]);
        variants
            .filter(|&(primitive, uses_axes)| uses_axes || can_do_without_axes(primitive))
            .map(|(primitive, uses_axes)| Self::Primitive { primitive, uses_axes })
            .chain([Self::Curve, Self::Outline, Self::BakedShape, Self::AnyFractal])
    }

    /// Whether its value only estimates a distance, with a slope that is taken on trust.
    pub fn is_estimate(&self) -> bool {
        *self > Self::BakedShape
    }

    /// Whether it is worth a domain op, just for the domain op's guard.
    pub fn is_costly(&self) -> bool {
        *self >= Self::Outline
    }
}

/// A box around a shape, and how fast that box grows with the value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    aabb: Aabb,
    growth: Vec3,
}

impl Footprint {
    /// A box around every point where the shape's value is at most `level`.
    pub fn bounds(&self, level: f64) -> Aabb {
        self.aabb.grown_by(level * self.growth)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Shape<'a> {
    pub kind: LeafKind,
    /// `None` for a primitive, which needs only its numbers.
    pub geometry: Option<&'a Geometry>,
    pub leaf: Leaf,
    /// The materials that a formula's ids stand for.
    pub picked_materials: Box<[u32]>,
    /// The place of that among the leaves of the tree's terms.
    pub slot: usize,
    /// The scene graph's solid that it comes from.
    pub node: u32,
    pub footprint: Footprint,
    pub is_stretched: bool,
    /// Whether single precision can hold the shape, and the squares of its lengths.
    pub is_representable: bool,
}

impl<'a> Shape<'a> {
    /// `extent` holds the shape, along the transform's axes.
    fn transformed(kind: LeafKind, leaf: Leaf, extent: Aabb, transform: &Transform) -> Self {
        let (aabb, growth) = match kind {
            LeafKind::Primitive { uses_axes: false, .. } => {
                (extent.moved(transform.origin), Vec3::repeat(1.0))
            }
            _ => (transform.outer_box(&extent), transform.basis.abs().column_sum()),
        };
        let is_visible = !matches!(kind, LeafKind::Primitive { .. }) || extent.size().min() >= 2e-9;
        let is_representable = is_visible && aabb.magnitude() <= 1e10;
        Self {
            kind,
            geometry: None,
            leaf,
            picked_materials: Box::default(),
            slot: 0,
            node: 0,
            footprint: Footprint { aabb, growth },
            is_stretched: transform.is_stretched,
            is_representable,
        }
    }

    pub fn primitive(
        primitive: Primitive,
        local: &[f64],
        material: u32,
        transform: &Transform,
    ) -> Self {
        let is_turned = transform.is_rotated && primitive != Primitive::Sphere;
        let uses_axes = transform.is_stretched || is_turned || !can_do_without_axes(primitive);
        let numbers: Numbers = transform.numbers(primitive.declaration().parameters, local);
        let mut extent = Aabb::around(Vec3::zeros(), primitive.half_extent(&numbers).into());
        if primitive == Primitive::Plane {
            extent.max.y = 0.0;
        }
        let kind = LeafKind::Primitive { primitive, uses_axes };
        Self::transformed(kind, Leaf::new(transform, &numbers, material), extent, transform)
    }

    /// A copy of the prototype with this index, which lies in `bounds`. `material` is never seen.
    pub fn instance(prototype: usize, bounds: &Aabb, material: u32, transform: &Transform) -> Self {
        let numbers = InstanceNumbers { scale: transform.scale, prototype: prototype as f64 };
        let leaf = Leaf::new(transform, &numbers.into(), material);
        Self::transformed(LeafKind::Instance, leaf, bounds.scaled(transform.scale), transform)
    }

    /// The index of its prototype, if it is an instance.
    pub fn prototype(&self) -> Option<usize> {
        (self.kind == LeafKind::Instance).then_some(self.leaf.number_1 as usize)
    }

    /// What a section keeps. It has no box, so that the bounds and the grid stay as it moves.
    pub fn section(section: Section, material: u32) -> Self {
        let (normal, next) = (section.normal(), Vec3::ith((section.axis + 1) % 3, 1.0));
        let turn = Matrix3::from_columns(&[next, normal, next.cross(&normal)]).transpose();
        let moved =
            Transform::scaled(1.0).inside(&NodeKind::Move(Vec3::ith(section.axis, section.offset)));
        let plane = Self::primitive(
            Primitive::Plane,
            &[],
            material,
            &moved.inside(&NodeKind::Rotate(turn)),
        );
        Self { footprint: Footprint { aabb: Aabb::INFINITE, ..plane.footprint }, ..plane }
    }

    /// Only a section has the scene graph's root for its node.
    pub fn is_section(&self) -> bool {
        self.node == 0 && self.kind == LeafKind::PLANE
    }

    /// `transform` has its origin at the geometry's [`anchor`].
    pub fn new(geometry: &'a Geometry, material: u32, transform: &Transform) -> Self {
        let anchor = anchor(geometry);
        let around = |half: Vec3| Aabb::around(Vec3::zeros(), half);
        let scale = transform.scale;
        let (kind, extent, numbers): (_, _, Numbers) = match geometry {
            Geometry::Primitive(primitive, local) => {
                return Self::primitive(*primitive, local, material, transform);
            }
            Geometry::Curve(points) => {
                let balls =
                    points.map(|point| Aabb::around(point.xyz() - anchor, Vec3::repeat(point.w)));
                (
                    LeafKind::Curve,
                    balls.iter().fold(Aabb::EMPTY, |a, b| a.hull(b)),
                    CurveNumbers { scale }.into(),
                )
            }
            Geometry::Outline(edges) => {
                let [min, max] = corners_of(edges).map(|corner| corner - anchor.xy());
                let extent =
                    Aabb { min: min.push(f64::NEG_INFINITY), max: max.push(f64::INFINITY) };
                let groups = edges.len().div_ceil(EDGES_PER_GROUP) as f64;
                (LeafKind::Outline, extent, OutlineNumbers { scale, groups }.into())
            }
            Geometry::Polyhedron(own) => {
                (LeafKind::Polyhedron, around(own.half_sides), PolyhedronNumbers { scale }.into())
            }
            Geometry::BakedShape(baked) => {
                let [origin_x, origin_y, origin_z] = (scale * (baked.origin() - anchor)).into();
                let [roots_x, roots_y, roots_z] = baked.roots().cast().into();
                let (cell_size, margin) = (scale * baked.cell, baked.margin() - baked.growth());
                let numbers = BakedNumbers {
                    cell_size,
                    origin_x,
                    origin_y,
                    origin_z,
                    roots_x,
                    roots_y,
                    roots_z,
                    margin,
                };
                (LeafKind::BakedShape, baked.bounds().moved(-anchor), numbers.into())
            }
            Geometry::Heightmap(terrain) => {
                let [half_x, half_y, half_z] = (scale * terrain.half_sides).into();
                let is_sign_enough = terrain.is_sign_enough.into();
                let numbers = HeightmapNumbers { scale, half_x, half_y, half_z, is_sign_enough };
                (LeafKind::Heightmap, around(terrain.half_sides), numbers.into())
            }
            Geometry::Fractal(fractal) => {
                let steps = fractal.steps.iter().map(|step| (step.fold, step.schedule.is_some()));
                let (container, core) = (fractal.container, fractal.core);
                let numbers = FractalNumbers {
                    scale,
                    iterations: fractal.iterations.into(),
                    escape_radius: fractal.escape,
                    step_count: fractal.steps.len() as f64,
                    container_cube: container.cube,
                    container_ball: container.ball,
                    core_cube: core.cube,
                    core_ball: core.ball,
                    lipschitz: fractal.slope,
                };
                let kind =
                    LeafKind::Fractal { steps: steps.collect(), is_in_ball: container.cube == 0.0 };
                (kind, around(Vec3::repeat(container.cube + container.ball)), numbers.into())
            }
            Geometry::Formula(formula) => {
                let (extent, numbers) = formulas::record::numbers(formula, scale);
                (LeafKind::Formula { id: formula.code.id }, extent, numbers)
            }
        };
        let grain = match geometry {
            Geometry::BakedShape(baked) => scale * baked.grain(),
            Geometry::Heightmap(terrain) => scale * terrain.spacing(),
            _ => 0.0,
        };
        let leaf = Leaf { grain: grain as f32, ..Leaf::new(transform, &numbers, material) };
        Self {
            geometry: Some(geometry),
            ..Self::transformed(kind, leaf, extent.scaled(scale), transform)
        }
    }

    pub fn formula(&self) -> Option<&'a Formula> {
        if let Some(Geometry::Formula(formula)) = self.geometry { Some(formula) } else { None }
    }

    /// All that its surface can have.
    pub fn materials(&self) -> impl Iterator<Item = u32> {
        [self.leaf.material].into_iter().chain(self.picked_materials.iter().copied())
    }

    /// Whether it is a formula that picks its materials, or gives its colour.
    pub fn colors_itself(&self) -> bool {
        self.formula().is_some_and(|it| it.code.has_color || !it.materials.is_empty())
    }

    pub fn bounds(&self, level: f64) -> Aabb {
        self.footprint.bounds(level)
    }

    /// The radius of a sphere, or of a fractal's ball.
    pub fn radius(&self) -> Option<f64> {
        let is_round = matches!(
            self.kind,
            LeafKind::Primitive { primitive: Primitive::Sphere, uses_axes: false }
                | LeafKind::Fractal { is_in_ball: true, .. }
        );
        is_round.then(|| self.footprint.aabb.size().x / 2.0)
    }

    /// Writes the words that its leaf points to.
    pub fn record(&self, records: &mut Records) {
        let words = match self.geometry {
            None | Some(Geometry::Primitive(..)) => return,
            Some(curve @ Geometry::Curve(points)) => {
                let (scale, anchor) = (f64::from(self.leaf.number_0), anchor(curve).push(0.0));
                records.add_words(points.map(|point| ((point - anchor) * scale).cast().into()))
            }
            Some(Geometry::Outline(edges)) => {
                records.add_shared(edges.as_ptr().addr(), || edge_words(edges))
            }
            Some(Geometry::Polyhedron(own)) => {
                records.add_resident(Resident::Polyhedron(own.clone()))
            }
            Some(Geometry::BakedShape(baked)) => {
                records.add_resident(Resident::Baked(baked.clone()))
            }
            Some(Geometry::Heightmap(terrain)) => {
                records.add_resident(Resident::Heightmap(terrain.map.clone()))
            }
            Some(Geometry::Fractal(fractal)) => {
                records.add_words(fractal.steps.iter().flat_map(|step| {
                    let [first, last, every] = step.schedule.map_or([0.0, f32::MAX, 1.0], |due| {
                        [due.first as f32, due.last as f32, due.every as f32]
                    });
                    [step.numbers.cast().into(), [first, last, every, step.fold as u32 as f32]]
                }))
            }
            Some(Geometry::Formula(formula)) => {
                formulas::record::record(formula, &self.picked_materials, records)
            }
        };
        records.set_leaf(self.slot, self.leaf, words);
    }
}

/// Whether a primitive is common enough to have a variant that skips the rotation.
fn can_do_without_axes(primitive: Primitive) -> bool {
    use Primitive::{BevelledBox, Box, Cone, Cylinder, Sphere};
    matches!(primitive, Sphere | Box | BevelledBox | Cylinder | Cone)
}

/// The point that a geometry's numbers are measured from on a device: its own origin, unless it lies
/// far from that, as in survey coordinates.
pub(super) fn anchor(geometry: &Geometry) -> Vec3 {
    match geometry {
        Geometry::Curve(points) => {
            let size = (points[3] - points[0]).xyz().amax() + points[0].w + points[3].w;
            anchor_among(points[0].xyz(), size)
        }
        Geometry::Polyhedron(own) => own.origin,
        Geometry::Outline(edges) => outline_anchor(edges).push(0.0),
        Geometry::BakedShape(baked) => {
            anchor_among(baked.bounds().centre(), baked.bounds().size().max())
        }
        Geometry::Primitive(..)
        | Geometry::Heightmap(_)
        | Geometry::Fractal(_)
        | Geometry::Formula(_) => Vec3::zeros(),
    }
}

fn outline_anchor(edges: &[Edge]) -> Vec2 {
    let [min, max] = corners_of(edges);
    anchor_among(min.lerp(&max, 0.5).push(0.0), (max - min).max()).xy()
}

fn anchor_among(point: Vec3, size: f64) -> Vec3 {
    if point.amax() > FAR_SIZES * size { point } else { Vec3::zeros() }
}

fn corners_of(edges: &[Edge]) -> [Vec2; 2] {
    let nothing = [Vec2::repeat(f64::INFINITY), Vec2::repeat(f64::NEG_INFINITY)];
    edges.iter().flatten().fold(nothing, |[min, max], end| [min.inf(end), max.sup(end)])
}

/// Groups of a box and its edges, as `kernels/sdf/outline.cl` reads them.
fn edge_words(edges: &[Edge]) -> Vec<Word> {
    let anchor = outline_anchor(edges);
    let word = |edge: Edge| {
        let [from, to] = edge.map(|end| end - anchor);
        [from.x, from.y, to.x, to.y].map(|value| value as f32)
    };
    let group = |edges: &[Edge]| {
        // An edge with no length fills a group, and changes nothing.
        let filled =
            (0..EDGES_PER_GROUP).map(|index| *edges.get(index).unwrap_or(&[edges[0][0]; 2]));
        [corners_of(edges)].into_iter().chain(filled).map(word).collect::<Vec<_>>()
    };
    edges.chunks(EDGES_PER_GROUP).flat_map(group).collect()
}
