//! How large a scene may be. `docs/scenes.md` states these.

use super::{Diagnostic, Span};

pub(crate) const MAX_DEPTH: usize = 4096;
/// Shapes, with the warps and repeats around them. An instruction has 24 bits for one.
pub(crate) const MAX_SHAPES: usize = 16_000_000;
/// Nodes in a file, nodes once loops are unrolled, and turns of all loops: each at most this.
pub(crate) const MAX_NODES: usize = 4 * MAX_SHAPES;
/// Steps of expressions and visits of nodes: what a scene spends before it is refused.
pub(crate) const MAX_WORK: isize = 200_000_000;
/// Each node and each turn earns so many steps back, so that the limit grows with the scene.
pub(crate) const WORK_PER_NODE: usize = 200;

/// A limit on how many there may be of something.
pub(crate) struct Quota(pub usize, &'static str);

pub(crate) const FILES: Quota = Quota(1024, "files that a scene names");
pub(crate) const PARAMS: Quota = Quota(4096, "params, top-level variables or functions in a scene");
pub(crate) const VARIABLES: Quota = Quota(16_384, "variables that hold at one place");
pub(crate) const ARGUMENTS: Quota = Quota(64, "arguments of a `define`");
/// Each sun costs a shadow ray.
pub(crate) const SUNS: Quota = Quota(8, "suns in a scene");
pub(crate) const LOCAL_LIGHTS: Quota = Quota(32, "point and area lights in a scene");
/// Each medium is looked at in every step of a ray through any.
pub(crate) const MEDIA: Quota = Quota(8, "clouds and volumes with no `level` in a scene");
pub(crate) const CLOUD_VOXELS: Quota = Quota(1 << 28, "voxels in a cloud");
/// Each mesh and isosurface is baked.
pub(crate) const BAKED_SHAPES: Quota = Quota(1024, "different meshes and isosurfaces in a scene");
pub(crate) const KEYS: Quota = Quota(65_536, "keys in a camera or a param");
pub(crate) const STOPS: Quota = Quota(256, "stops in a pattern or a volume");
pub(crate) const PATTERNS: Quota = Quota(64, "patterns in a material, with those that it mixes in");
/// Each ray has room for so many.
pub(crate) const MIXED_MATERIALS: Quota =
    Quota(8, "materials with patterns that are mixed at one point");
pub(crate) const POINTS: Quota = Quota(16_384, "points in a `polygon` or a `tube`");
/// They are walked by recursion.
pub(crate) const HULL_DEPTH: Quota =
    Quota(256, "nodes inside one another in a `hull` or a `sweep`");
/// Each is unrolled by recursion.
pub(crate) const NESTED_SURFACES: Quota = Quota(8, "`over` nodes inside one another");
pub(crate) const TRIANGLES: Quota =
    Quota(4_000_000, "triangles in a `sweep`, a `thread` or a design's node");
pub(crate) const CHARACTERS: Quota = Quota(4096, "characters in a `text`");
pub(crate) const PARTS: Quota =
    Quota(1_000_000, "edges, fractal steps and formula variables in a scene");
pub(crate) const STEPS: Quota = Quota(64, "steps in a `hybrid`");
pub(crate) const PROGRAMS: Quota = Quota(64, "different formulas and fractals in a scene");
pub(crate) const FORMULA_MATERIALS: Quota = Quota(256, "materials in a `formula`");
pub(crate) const GLSL_BYTES: Quota = Quota(1 << 20, "bytes of GLSL in a formula");
pub(crate) const GLSL_TOKENS: Quota =
    Quota(1 << 20, "words and signs in GLSL, once its macros are expanded");
pub(crate) const GLSL_DEPTH: Quota = Quota(1000, "operators, blocks and calls inside one another");
/// A device's compiler copies each function into its callers.
pub(crate) const GLSL_OPERATIONS: Quota =
    Quota(250_000, "operations in a function, with those of all that it calls");
/// Each ray has its own.
pub(crate) const GLSL_NUMBERS: Quota = Quota(16_384, "numbers in the arrays of a formula");
/// Each level of nesting takes registers in every kernel.
pub(crate) const DOMAIN_OPS: Quota = Quota(32, "warps and repeats inside one another");
/// Pruning has a bit of one word for each.
pub(crate) const BRACKETS: Quota = Quota(63, "warps and groups of joins that wait on one another");
/// All such copies are evaluated at each step of each ray.
pub(crate) const OVERLAPS: Quota =
    Quota(4096, "copies from `repeat` and `bend` that reach one point");
/// Where different glasses meet, each has a copy of all that cuts it.
pub(crate) const GLASS_TERMS: Quota =
    Quota(8_000_000, "shapes and joins in glasses that meet, with a cutter counted for each glass");

impl Quota {
    pub fn check(&self, count: usize, span: Span) -> Result<(), Diagnostic> {
        let Self(limit, things) = *self;
        if count <= limit {
            return Ok(());
        }
        Err(Diagnostic::new(format!("too many {things}"), span, format!("the limit is {limit}")))
    }
}

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    let hint = "put shapes side by side: a KDL `union` takes any number; a `define` that calls itself must stop";
    Diagnostic::new(format!("nodes nest more than {MAX_DEPTH} deep"), span, hint)
}

pub(crate) fn too_many_nodes(span: Span) -> Diagnostic {
    let hint = format!(
        "the limits are {} million shapes, and {} million nodes or loop turns",
        MAX_SHAPES / 1_000_000,
        MAX_NODES / 1_000_000
    );
    Diagnostic::new("the scene is too large", span, hint)
}
