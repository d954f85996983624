//! A shape with its place in the world.

use super::Aabb;
use super::leaf::{Numbers, Records, Word};
use super::placement::Placement;
use crate::layout::float4;
use crate::scene::catalog::{Fold, Primitive};
use crate::scene::model::{Edge, Geometry, Vec2, Vec3};

pub(super) const EDGES_PER_GROUP: usize = 8;
/// Stands for the half side of a formula with no bounds.
const UNBOUNDED: f64 = 1e18;

/// What decides the code that evaluates a leaf. It follows from the scene's structure alone, so
/// changing a number never changes the program. Estimates sort last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LeafKind {
    Primitive {
        primitive: Primitive,
        uses_axes: bool,
    },
    Curve,
    Outline,
    /// Each step, and whether it has a schedule.
    Fractal(Vec<(Fold, bool)>),
    Formula {
        id: usize,
    },
}

impl LeafKind {
    pub const PLANE: Self = Self::Primitive { primitive: Primitive::Plane, uses_axes: true };

    /// Whether its value only estimates a distance, with a slope that is taken on trust.
    pub fn is_estimate(&self) -> bool {
        matches!(self, Self::Fractal(_) | Self::Formula { .. })
    }

    /// Whether it is worth a scope, just for the scope's guard.
    pub fn is_costly(&self) -> bool {
        *self >= Self::Outline
    }
}

#[derive(Debug)]
pub(super) struct Shape<'a> {
    pub kind: LeafKind,
    /// `None` for a primitive, which needs only its numbers.
    pub geometry: Option<&'a Geometry>,
    pub placement: Placement,
    numbers: Numbers,
    /// Holds the shape, along the placement's axes.
    extent: Aabb,
    pub material: u32,
}

impl<'a> Shape<'a> {
    pub fn primitive(
        primitive: Primitive,
        local: &[f64],
        material: u32,
        placement: Placement,
    ) -> Self {
        let uses_axes = match primitive {
            Primitive::Sphere => placement.is_stretched,
            Primitive::Box | Primitive::BevelledBox | Primitive::Cylinder | Primitive::Cone => {
                placement.is_stretched || placement.is_rotated
            }
            _ => true,
        };
        let numbers: Numbers = placement.numbers(primitive.declaration().parameters, local);
        let mut extent = Aabb::around(Vec3::zeros(), primitive.half_extent(&numbers).into());
        if primitive == Primitive::Plane {
            extent.max.y = 0.0;
        }
        let kind = LeafKind::Primitive { primitive, uses_axes };
        Self { kind, geometry: None, placement, numbers, extent, material }
    }

    pub fn new(geometry: &'a Geometry, material: u32, placement: Placement) -> Self {
        let around = |half: Vec3| Aabb::around(Vec3::zeros(), half);
        // After the scale come the numbers that the generated code names, and last the slope.
        let (kind, extent, own, slope) = match geometry {
            Geometry::Primitive(primitive, local) => {
                return Self::primitive(*primitive, local, material, placement);
            }
            Geometry::Curve(points) => {
                let balls = points.map(|point| Aabb::around(point.xyz(), Vec3::repeat(point.w)));
                (LeafKind::Curve, balls.iter().fold(Aabb::EMPTY, |a, b| a.hull(b)), vec![], 1.0)
            }
            Geometry::Outline(edges) => {
                let [min, max] = corners_of(edges);
                let extent =
                    Aabb { min: min.push(f64::NEG_INFINITY), max: max.push(f64::INFINITY) };
                (LeafKind::Outline, extent, vec![edges.len().div_ceil(EDGES_PER_GROUP) as f64], 1.0)
            }
            Geometry::Fractal(fractal) => {
                let steps = fractal.steps.iter().map(|step| (step.fold, step.schedule.is_some()));
                let (container, core, rounds) =
                    (fractal.container, fractal.core, fractal.iterations.into());
                let own = vec![
                    rounds,
                    fractal.escape,
                    0.0,
                    container.cube,
                    container.ball,
                    core.cube,
                    core.ball,
                ];
                let extent = around(Vec3::repeat(container.cube + container.ball));
                (LeafKind::Fractal(steps.collect()), extent, own, fractal.slope)
            }
            Geometry::Formula(formula) => {
                let half = formula.half_extent.unwrap_or(Vec3::repeat(UNBOUNDED));
                let blind_step = formula.half_extent.map_or(1.0, |half| half.max()) / 16.0;
                let own = vec![0.0, 0.0, blind_step * placement.scale, half.x, half.y, half.z];
                let extent = formula.half_extent.map_or(Aabb::ENDLESS, around);
                (LeafKind::Formula { id: formula.code.id }, extent, own, formula.slope)
            }
        };
        let mut numbers = [placement.scale, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, slope];
        numbers[1..=own.len()].copy_from_slice(&own);
        let extent = extent.scaled(placement.scale);
        Self { kind, geometry: Some(geometry), placement, numbers, extent, material }
    }

    /// Holds every point where the shape's value is at most `level`.
    pub fn bounds(&self, level: f64) -> Aabb {
        let local = self.extent.grown(level);
        match self.kind {
            LeafKind::Primitive { uses_axes: false, .. } => local.moved(self.placement.origin),
            _ => self.placement.outer_box(&local),
        }
    }

    /// Whether single precision can hold the shape, and the squares of its lengths.
    pub fn is_representable(&self) -> bool {
        let is_visible = self.geometry.is_some() || self.extent.size().min() >= 2e-9;
        is_visible && self.placement.is_representable() && self.bounds(0.0).magnitude() <= 1e10
    }

    pub fn record(&self, records: &mut Records) {
        let words = match self.geometry {
            None | Some(Geometry::Primitive(..)) => records.add_words([]),
            Some(Geometry::Curve(points)) => {
                records.add_words(points.map(|point| (point * self.placement.scale).cast().into()))
            }
            Some(Geometry::Outline(edges)) => records.add_shared_words(edges, edge_words),
            Some(Geometry::Fractal(fractal)) => {
                records.add_words(fractal.steps.iter().flat_map(|step| {
                    let rounds = step
                        .schedule
                        .map_or([0; 3], |due| [due.first, due.last.min(1 << 16), due.every]);
                    [step.numbers.cast().into(), float4(rounds.map(f64::from).into(), 0.0)]
                }))
            }
            Some(Geometry::Formula(formula)) => {
                records.add_words(formula.values.iter().map(|&value| [value as f32; 4]))
            }
        };
        records.add_leaf(&self.placement, &self.numbers, self.material, words);
    }
}

fn corners_of(edges: &[Edge]) -> [Vec2; 2] {
    let nothing = [Vec2::repeat(f64::INFINITY), Vec2::repeat(f64::NEG_INFINITY)];
    edges.iter().flatten().fold(nothing, |[min, max], end| [min.inf(end), max.sup(end)])
}

/// Groups of a box and its edges, as `kernels/outline.cl` reads them.
fn edge_words(edges: &[Edge]) -> Vec<Word> {
    let word = |[from, to]: Edge| [from.x, from.y, to.x, to.y].map(|value| value as f32);
    let group = |edges: &[Edge]| {
        // An edge with no length fills a group, and changes nothing.
        let filled =
            (0..EDGES_PER_GROUP).map(|index| *edges.get(index).unwrap_or(&[edges[0][0]; 2]));
        [corners_of(edges)].into_iter().chain(filled).map(word).collect::<Vec<_>>()
    };
    edges.chunks(EDGES_PER_GROUP).flat_map(group).collect()
}
