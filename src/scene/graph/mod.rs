//! A scene at one moment: every number known and checked, every loop unrolled.

mod camera;
mod data;
mod formula;
mod lighting;
mod material;
mod section;
mod site;
mod solid;

use std::sync::Arc;

use nalgebra::{Matrix3, vector};
use rayon::prelude::*;
use smallvec::SmallVec;

pub(crate) use camera::{Lens, Projection, Viewpoint, coincide};
pub(crate) use data::{BakeSource, BakedShape, Cloud, Medium, Stop, Terrain};
pub(crate) use formula::{Calibration, Formula, Implicit, NestedCells, SlopeGrid};
pub(crate) use lighting::{Environment, EnvironmentKind, Lighting, LocalLight, Sun};
pub(crate) use material::{Layer, LayerStop, Material, PatternTerm};
pub(crate) use section::Section;
pub(crate) use site::{Site, SiteRequest, seeded};
pub(crate) use solid::Solid;

use super::assets::Polyhedron;
use super::bind::Dependencies;
pub(crate) use super::schema::SurfaceParams;
use super::schema::{Fold, Modifier, Operator, Primitive};
use super::{Sources, Span};
use crate::math::{Aabb, Vec2, Vec3, Vec4};
use crate::parallel::{Disposable, MIN_PER_CORE};

/// A node's numbers. Most have so few that they need no allocation.
pub(crate) type Values = SmallVec<[f64; 6]>;

#[derive(Debug)]
pub(crate) struct SceneGraph {
    pub sources: Arc<Sources>,
    pub up: Up,
    pub viewpoint: Viewpoint,
    /// Where an endless formula is seen from, if there is no other camera.
    pub first_view: Viewpoint,
    /// The viewpoint as the shutter opens and closes.
    pub shutter_ends: [Viewpoint; 2],
    pub lens: Lens,
    pub lighting: Lighting,
    pub materials: Vec<Material>,
    /// The plane that cuts the shapes open. Its face has the last material.
    pub section: Option<Section>,
    /// The nodes in depth-first order from the root, so a loop forwards walks down the tree and a
    /// loop backwards walks up it.
    pub nodes: Disposable<Node>,
    pub media: Vec<Medium>,
    /// A device turns each of these into a medium.
    pub clouds: Vec<Cloud>,
    /// The names of the scene's parts, also of those that are left out.
    pub parts: Vec<Arc<str>>,
    pub purpose: Purpose,
    pub dependencies: Dependencies,
    #[expect(
        dead_code,
        reason = "while the sites of each `scatter` are held, the next graph shares them"
    )]
    pub sites: Vec<Arc<Vec<Site>>>,
}

/// What a scene is compiled for, which decides how exactly walls, offsets and fillets are measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Purpose {
    /// A picture, or a mesh by cells.
    #[default]
    Picture,
    /// A mesh with this tolerance, or else with the default one.
    Export { tolerance: Option<f64> },
}

impl Purpose {
    /// A mesh's default tolerance, as a share of its longest side.
    pub const DEFAULT_TOLERANCE: f64 = 1.0 / 4000.0;
}

impl SceneGraph {
    /// A box around all that can show of the media.
    pub fn media_bounds(&self) -> Aabb {
        let own = |medium: &Medium| {
            let ([min, max], (origin, basis)) = (medium.extent(), medium.voxel_axes());
            Aabb { min, max }.transformed(&basis).moved(origin)
        };
        self.media.iter().map(own).fold(Aabb::EMPTY, |all, own| all.hull(&own))
    }

    /// Whether it has a fractal, a heightmap or an isosurface, whose detail goes down to any tolerance.
    pub fn is_rough(&self) -> bool {
        self.nodes.iter().any(|node| match &node.kind {
            NodeKind::Shape(Geometry::BakedShape(baked)) => {
                matches!(baked.source, BakeSource::Isosurface(..))
            }
            kind => matches!(kind, NodeKind::Shape(Geometry::Fractal(_) | Geometry::Heightmap(_))),
        })
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        self.nodes.iter().filter_map(|node| match &node.kind {
            NodeKind::Shape(Geometry::Formula(formula)) => Some(&**formula),
            _ => None,
        })
    }

    /// Whether this number of a material is above 0 anywhere.
    pub fn uses(&self, number: fn(&SurfaceParams) -> f64) -> bool {
        self.materials.iter().any(|material| number(&material.most) > 0.0)
    }

    /// The colour of the first shadow catcher, which stands for all that the camera would see behind the shapes.
    pub fn backdrop(&self) -> Option<Vec3> {
        self.materials.iter().find(|own| own.most.shadow_catcher > 0.0).map(|own| own.params.color)
    }

    pub fn has_emitters(&self) -> bool {
        self.uses(|params| params.emission)
    }

    /// The indices of a node's children. They are united, unless the node's kind combines them
    /// otherwise.
    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        children(&self.nodes, node)
    }
}

pub(crate) fn has_formulas(nodes: &[Node]) -> bool {
    nodes
        .par_iter()
        .with_min_len(MIN_PER_CORE)
        .any(|node| matches!(node.kind, NodeKind::Shape(Geometry::Formula(_))))
}

/// [`SceneGraph::children`], for any nodes in that order.
pub(crate) fn children(nodes: &[Node], node: usize) -> impl Iterator<Item = usize> {
    let before_end = move |child: usize| (child < nodes[node].end as usize).then_some(child);
    std::iter::successors(before_end(node + 1), move |&child| before_end(nodes[child].end as usize))
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: NodeKind,
    /// The index after its last descendant.
    pub end: u32,
    pub material: u32,
    /// The material's pattern lies in the space that this solid, or ancestor, stands in.
    pub anchor: u32,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum NodeKind {
    Shape(Geometry),
    Move(Vec3),
    /// The matrix takes a point into the children's space. It may reflect.
    Rotate(Matrix3<f64>),
    Scale(f64),
    Stretch(Vec3),
    Combine(Operator, Blend),
    /// A morph that is the first child at 0, the second at 1, and so on.
    Morph(f64),
    Modify(Modifier, Values),
    Repeat(Repetition),
}

/// `Sharp` only where no param or time can make it otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Blend {
    Sharp,
    Smooth(f64),
    Chamfer(f64),
}

impl NodeKind {
    /// Whether it reads its children's value anywhere but at their surface.
    pub fn reads_value(&self) -> bool {
        match self {
            Self::Combine(_, blend) => !matches!(blend, Blend::Sharp),
            Self::Modify(modifier, _) => modifier.reads_value(),
            kind => matches!(kind, Self::Morph(_)),
        }
    }

    pub fn is_domain_op(&self) -> bool {
        matches!(self, Self::Morph(_) | Self::Modify(..) | Self::Repeat(_))
    }

    /// How the children are joined, unless this morphs them.
    pub fn join(&self) -> (Operator, Blend) {
        match *self {
            Self::Combine(operator, blend) => (operator, blend),
            _ => (Operator::Union, Blend::Sharp),
        }
    }
}

/// Copies on a grid that is centred on the origin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Repetition {
    /// Zero along an axis that has one copy.
    pub spacing: Vec3,
    /// Infinite along an endless axis.
    pub counts: Vec3,
    /// A bend above this lays all the copies on one another.
    pub is_wound: bool,
}

impl Repetition {
    /// Where the copy with index 0 is: in the middle, where rounding is least.
    pub fn start(&self) -> Vec3 {
        self.spacing.zip_map(
            &self.counts,
            |spacing, count| if count % 2.0 == 0.0 { spacing / 2.0 } else { 0.0 },
        )
    }

    /// Where the copy with this number is, of a repetition that has an end.
    pub fn offset(&self, copy: usize) -> Vec3 {
        let [x, y, _] = self.counts.map(|count| count as usize).into();
        let index = vector![copy % x, copy / x % y, copy / x / y].cast() + self.indices()[0];
        self.start() + index.component_mul(&self.spacing)
    }

    /// The least and the greatest index along each axis.
    pub fn indices(&self) -> [Vec3; 2] {
        [-(self.counts / 2.0).map(f64::floor), (self.counts / 2.0).map(f64::ceil).add_scalar(-1.0)]
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Geometry {
    Primitive(Primitive, Values),
    /// A flat shape: what its closed chains of edges wind around.
    Outline(Arc<[Edge]>),
    /// Spheres swept along a short cubic Bézier curve. The fourth coordinate is their radius.
    Curve(Box<[Vec4; 4]>),
    Polyhedron(Arc<Polyhedron>),
    Fractal(Box<Fractal>),
    Formula(Box<Formula>),
    BakedShape(Arc<BakedShape>),
    Heightmap(Box<Terrain>),
}

pub(crate) type Edge = [Vec2; 2];

/// A cube with this half side, grown by a radius: a cube, a ball, or something between.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundedCube {
    pub cube: f64,
    pub ball: f64,
}

/// The points of `container` that `iterations` rounds of `steps` take into `core`.
#[derive(Clone, Debug)]
pub(crate) struct Fractal {
    pub steps: Vec<Step>,
    pub iterations: u32,
    pub container: RoundedCube,
    pub core: RoundedCube,
    /// An orbit that gets this far out is followed no further.
    pub escape: f64,
    pub slope: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub fold: Fold,
    /// The step's numbers as declared, except that a rotation is a unit quaternion and a plane's
    /// normal is a unit. A power's or a square's `w` is the least that it multiplies the derivative by.
    pub numbers: Vec4,
    /// `None` runs in every round, whatever the params are.
    pub schedule: Option<Schedule>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub first: u32,
    pub last: u32,
    pub every: u32,
}

impl Fold {
    /// Whether it raises lengths to a power, which calls for the logarithmic distance estimate.
    pub fn is_polynomial(self) -> bool {
        matches!(self, Self::Power | Self::Square)
    }
}

/// The axis that the sky, the default camera and `plane` take for up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Up {
    #[default]
    Y,
    Z,
    /// Z up, with the front towards +Y.
    TurnedZ,
}

impl Up {
    /// Turns what was meant for a world with Y up.
    pub fn rotation(self) -> Matrix3<f64> {
        match self {
            Self::Y => Matrix3::identity(),
            Self::Z => Matrix3::from_columns(&[Vec3::x(), Vec3::z(), -Vec3::y()]),
            Self::TurnedZ => Matrix3::from_columns(&[-Vec3::x(), Vec3::z(), Vec3::y()]),
        }
    }

    pub fn direction(self) -> Vec3 {
        self.rotation() * Vec3::y()
    }

    /// The level direction to the right of `forward`. Looking straight down or up, that is +X.
    pub fn right_of(self, forward: Vec3) -> Vec3 {
        forward.cross(&self.direction()).try_normalize(1e-12).unwrap_or(Vec3::x())
    }
}
