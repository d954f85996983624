//! What a reader makes of a file: nodes in an arena, with their numbers unevaluated.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use super::assets::{Heightmap, Mesh, Panorama, Points, Texture, Volume};
use super::expression::Expression;
use super::graph::{Edge, Projection, Solid, Up};
use super::number::Number;
use super::schema::{
    self, Construct, Fold, LightKind, Modifier, Operator, Part, Preset, Primitive, SurfaceParams,
};
use super::{Code, Diagnostic, Span};

pub(crate) type AstNodeId = u32;
pub(crate) type Triple = [Number; 3];

#[derive(Debug, Default)]
pub(crate) struct Ast {
    pub up: Up,
    pub params: Vec<Param>,
    /// The values of the top-level `let`s, which follow the params among the variables.
    pub lets: Vec<Number>,
    pub functions: Vec<Expression>,
    pub camera: Option<Camera>,
    pub environment: Option<Environment>,
    pub suns: Vec<Sun>,
    pub local_lights: Vec<LocalLight>,
    pub materials: Vec<Material>,
    pub nodes: Vec<AstNode>,
    /// The shapes of the scene's own file, then of each included file, then of each `define`.
    pub routines: Vec<Vec<AstNodeId>>,
    pub warnings: Vec<String>,
    pub meshes: BTreeMap<PathBuf, Arc<Mesh>>,
    pub volumes: BTreeMap<PathBuf, Arc<Volume>>,
    pub points: BTreeMap<PathBuf, Arc<Points>>,
}

impl Ast {
    pub fn add(&mut self, node: AstNode) -> AstNodeId {
        self.nodes.push(node);
        (self.nodes.len() - 1) as AstNodeId
    }
}

#[derive(Debug)]
pub(crate) struct AstNode {
    pub kind: AstKind,
    /// The node's numbers, in the order of the kind's declaration.
    pub numbers: Vec<Number>,
    pub material: Option<u32>,
    pub children: Vec<AstNodeId>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum AstKind {
    Primitive(Primitive),
    Combine(Operator),
    Modify(Modifier),
    /// A construct that needs nothing but its numbers; the others have a kind below.
    Construct(Construct),
    Fractal(Preset),
    Fold(Fold),
    Part(Part),
    /// A rotation given as the nine numbers of its world-to-local matrix, row by row.
    Orient,
    Mirror {
        axes: Vec<usize>,
    },
    /// Its one number is a list, or its two are a range.
    For {
        variable: usize,
    },
    /// Sets the variables from this one on to its numbers, for the nodes after it.
    Let {
        variable: usize,
    },
    /// `otherwise` stands for its children where its number is 0.
    If {
        otherwise: Vec<AstNodeId>,
    },
    /// Lays its child, which lies along Y, along an axis. Its numbers are the base and the height.
    Upright {
        axis: usize,
    },
    /// Its children are the profile.
    Sweep {
        path: Vec<AstNodeId>,
    },
    Ready(Arc<Solid>),
    /// The numbers are whether it is round, and then the values of its variables.
    Design(Arc<dyn Design>),
    /// A `part`, with its name.
    Named(Arc<str>),
    /// The numbers are the arguments.
    Call {
        routine: usize,
        /// A bit for each number that is a default, and so sees the arguments before it.
        defaults: u64,
    },
    /// Each glyph's outline, with capitals one unit tall.
    Text(Vec<Arc<[Edge]>>),
    /// A text that shows the numbers after its size.
    Template(Arc<dyn Template>),
    /// The numbers are the slope, the values of the code's variables, an id for each material, and
    /// any bounds.
    Formula(Box<AstFormula>),
    Mesh(Arc<Mesh>),
    Volume(Box<AstVolume>),
    Heightmap(Arc<Heightmap>),
    Points(Arc<Points>),
    Scatter(Box<AstScatter>),
}

#[derive(Clone, Debug)]
pub(crate) struct AstScatter {
    pub places: Places,
    /// The variable that holds each copy's number.
    pub variable: usize,
}

/// Where a `scatter` puts its copies.
#[derive(Clone, Debug)]
pub(crate) enum Places {
    Points(Arc<Points>),
    /// An `over` node, whose children have the surface.
    Surface(AstNodeId),
}

/// A solid that another program works out from numbers.
pub(crate) trait Design: Debug + Send + Sync {
    fn solid(&self, variant: &Variant) -> Result<Arc<Solid>, Diagnostic>;
}

/// All that a design's solid depends on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variant {
    pub values: Vec<f64>,
    pub time: f64,
    pub is_round: bool,
    /// Whether shapes that the design highlights get a colour for that.
    pub shows_marks: bool,
}

pub(crate) trait Template: Debug + Send + Sync {
    /// As for [`AstKind::Text`].
    fn glyphs(&self, numbers: &[f64]) -> Result<Vec<Arc<[Edge]>>, Diagnostic>;
}

#[derive(Clone, Debug)]
pub(crate) struct AstFormula {
    pub code: Arc<Code>,
    pub materials: Vec<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct AstVolume {
    pub volume: Arc<Volume>,
    pub is_maximum: bool,
    pub stops: Vec<AstVolumeStop>,
}

#[derive(Clone, Debug)]
pub(crate) struct AstVolumeStop {
    pub value: Number,
    pub color: Option<Triple>,
    pub opacity: Number,
}

#[derive(Debug)]
pub(crate) struct Param {
    pub name: String,
    pub value: Number,
    /// The slider's minimum, maximum and step.
    pub range: [Number; 3],
    /// Each key's time and value. With any, `value` is not used.
    pub keys: Vec<[Number; 2]>,
    pub has_slider: bool,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Camera {
    pub projection: Option<Projection>,
    pub pose: Pose,
    /// Each key's time and pose.
    pub keys: Vec<(Number, Pose)>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Pose {
    pub from: Option<Triple>,
    pub to: Option<Triple>,
    /// The field of view, the aperture, the focus, the exposure, the roll, the bloom and the shutter.
    pub numbers: [Number; 7],
}

#[derive(Debug)]
pub(crate) struct Environment {
    pub kind: EnvironmentKind,
    pub color: Option<Triple>,
    pub zenith: Option<Triple>,
    pub nadir: Option<Triple>,
    pub intensity: Number,
    pub fog: Number,
    pub shafts: Number,
    pub fog_height: Number,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum EnvironmentKind {
    Gradient,
    /// An environment map, and its rotation in degrees.
    Picture(Arc<Panorama>, Number),
    /// A clear sky, and its haze.
    Sky(Number),
}

impl EnvironmentKind {
    /// A picture's rotation, which is a property of the environment itself.
    pub fn number(&self) -> Option<&Number> {
        if let Self::Picture(_, rotation) = self { Some(rotation) } else { None }
    }
}

#[derive(Debug)]
pub(crate) struct LocalLight {
    pub kind: LightKind,
    pub at: Option<Triple>,
    pub to: Option<Triple>,
    pub color: Option<Triple>,
    /// The light's numbers, in the order of the kind's declaration.
    pub numbers: Vec<Number>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Sun {
    pub direction: Option<Triple>,
    pub color: Option<Triple>,
    pub intensity: Number,
    pub angle: Number,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Material {
    pub name: Option<String>,
    pub color: Option<Triple>,
    /// The material's numbers, in the order of their declaration; `None` for the defaults.
    pub numbers: Option<Box<[Number; SurfaceParams::COUNT]>>,
    pub layers: Vec<Layer>,
    pub span: Span,
}

/// A pattern that stands right in a material.
#[derive(Debug)]
pub(crate) struct Layer {
    /// The pattern itself is added to 0, and those in it follow. Each has its weight.
    pub terms: Vec<(schema::Combiner, Option<Number>, Pattern)>,
    pub bump: Option<Number>,
    pub stops: Vec<LayerStop>,
}

#[derive(Debug)]
pub(crate) struct Pattern {
    pub kind: schema::Pattern,
    pub numbers: Vec<Number>,
    pub measure: usize,
    pub range: [Option<Number>; 2],
    pub stretch: Option<Triple>,
    pub warp: Option<Triple>,
    pub texture: Option<Arc<Texture>>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct LayerStop {
    pub position: Number,
    pub color: Option<Triple>,
    /// Each number that it sets, after its place in a material's declaration.
    pub numbers: Vec<(usize, Number)>,
    pub material: Option<u32>,
    pub span: Span,
}
