//! Gives true distances to the domain ops that read their children's value away from the surface.
//!
//! `offset -1 { a; b }` reads the union at the level -1, where a minimum is no distance. So it gets the
//! union's boundary as an [`Isolevel`] at 0, unless the value turns out to be right there after all.
//!
//! A ball of radius R can be wherever the distance is at least R. What it sweeps is all within R of there,
//! and the rest is the filleted solid. So `fillet R` is an isolevel at R, and `round R` one at -R.

use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::boundary::{Boundary, Demand, GRID_ERROR, Isolevel, Solid};
use super::bounds;
use super::domain_op::{DomainOp, OpAction};
use super::exactness::Exactness;
use super::leaf::Leaf;
use super::tree::{Term, Tree};
use crate::console::log;
use crate::math::{Aabb, Vec3};
use crate::scene::Diagnostic;
use crate::scene::graph::{Geometry, Purpose};
use crate::scene::schema::Modifier;
use crate::shared::shared;

/// A ball is this many tolerances smaller than asked, so that it fits a slot of just its own width.
const BALL_CLEARANCE: f64 = 2.0;
/// Where rounding is more than this share of a solid's size, its surface cannot be told from hidden faces.
const MAX_HAIRLINE: f64 = 1e-3;
/// The most that a baked solid's value is off by near its surface, in cells.
const LATTICE_ERROR: f64 = 2.0;

/// How one domain op measures its children.
#[derive(Debug, Default)]
pub(super) struct Redistancing {
    pub isolevels: Vec<Isolevel>,
    /// How far a device's value can be from the host's, which reads no lattice and no grid.
    pub device_error: f64,
    /// The children's boundary. It is kept even if unused, for when a slider changes the op's own numbers.
    surface: Option<Arc<Contoured>>,
}

/// A boundary, or the finding that it is too intricate, which takes as long.
#[derive(Debug)]
struct Contoured(Option<Arc<Boundary>>);

/// A redistancing, for points and values in the units of its node in the scene graph.
#[derive(Debug)]
pub(super) struct NodeRedistancing {
    redistancing: Arc<Redistancing>,
    scale: f64,
    shift: Vec3,
}

impl NodeRedistancing {
    pub fn of(op: &DomainOp) -> Option<Self> {
        Some(Self {
            redistancing: op.redistancing.clone()?,
            scale: op.transform.scale,
            shift: op.shift,
        })
    }

    #[cfg(test)]
    pub fn surface(&self) -> Option<&Boundary> {
        self.redistancing.surface.as_ref()?.0.as_deref()
    }

    /// How far a device's grids may be from its patches.
    #[cfg(test)]
    pub fn error(&self) -> f64 {
        self.redistancing.isolevels.iter().map(|own| own.boundary.grid_error()).sum()
    }

    pub fn measure(&self, value: f64, p: Vec3) -> f64 {
        let (isolevels, p) = (self.redistancing.isolevels.iter(), self.scale * p + self.shift);
        isolevels.fold(self.scale * value, |value, from| from.measure(value, p).0) / self.scale
    }
}

/// Whether any op takes its children's value for a distance.
pub(super) fn may_apply(tree: &Tree) -> bool {
    tree.ops.iter().any(|op| !op.action.levels_read().is_empty())
}

/// The tree's ops must have been fitted. They are fitted again if any has changed.
pub(super) fn apply(tree: &mut Tree, purpose: Purpose) -> Result<(), Diagnostic> {
    if !may_apply(tree) {
        return Ok(());
    }
    let (in_profile, mut known) = (in_profile(tree), Vec::with_capacity(tree.terms.len()));
    // The last op that has changed since the ops were fitted.
    let mut unfitted = None;
    for at in 0..tree.terms.len() {
        if let Term::DomainOp { index, first, child, .. } = tree.terms[at]
            && !tree.ops[index].action.levels_read().is_empty()
        {
            let is_repeat = |op: &DomainOp| matches!(op.action, OpAction::Repeat(_));
            if unfitted >= Some(first) && tree.ops_of(first..=child).any(is_repeat) {
                bounds::fit(tree)?;
                unfitted = None;
            }
            tree.ops[index].redistancing =
                plan(tree, at, known[child], in_profile[child], purpose)?;
            unfitted = if tree.ops[index].isolevels().is_empty() { unfitted } else { Some(at) };
        }
        known.push(Exactness::of(tree, tree.terms[at], &known));
    }
    unfitted.map_or(Ok(()), |_| bounds::fit(tree))
}

/// For each term, whether it is in an extrusion or a revolution.
fn in_profile(tree: &Tree) -> Vec<bool> {
    let (mut flags, mut start) = (vec![false; tree.terms.len()], usize::MAX);
    for (at, term) in tree.terms.iter().enumerate().rev() {
        flags[at] = at >= start;
        if let Term::DomainOp { index, first, .. } = *term
            && matches!(
                tree.ops[index].action.modifier(),
                Some(Modifier::Extrude | Modifier::Revolve)
            )
        {
            start = start.min(first);
        }
    }
    flags
}

/// The op of the term at `at`, if it has this modifier.
fn op_with<'a>(tree: &'a Tree, at: usize, modifier: Modifier) -> Option<&'a DomainOp> {
    let Term::DomainOp { index, .. } = *tree.terms.get(at)? else { return None };
    Some(&tree.ops[index]).filter(|op| op.action.modifier() == Some(modifier))
}

/// The levels at which the op of the term at `at` needs true distances.
///
/// A `shell` right around an `offset` is one wall between two offsets of the same solid. So
/// `shell 2 { offset -1 { … } }` keeps the solid's outside as it is, with its sharp edges.
fn levels_needed(tree: &Tree, at: usize, op: &DomainOp) -> Vec<f64> {
    let wall_around = |offset: usize| {
        let (inner, outer) =
            (op_with(tree, offset, Modifier::Offset)?, op_with(tree, offset + 1, Modifier::Shell)?);
        let levels = outer.action.levels_read().into_iter().map(|own| own + inner.action.growth());
        // A side of the wall that is the solid's own surface must not follow its hidden faces.
        let levels = levels.map(|own| if own == 0.0 { -outer.action.growth() / 2.0 } else { own });
        (!inner.transform.is_stretched && inner.action.growth() != 0.0).then(|| levels.collect())
    };
    match wall_around(at - 1) {
        Some(_) => Vec::new(),
        None => wall_around(at).unwrap_or_else(|| op.action.levels_read()),
    }
}

fn plan(
    tree: &Tree,
    at: usize,
    mut exactness: Exactness,
    is_in_profile: bool,
    purpose: Purpose,
) -> Result<Option<Arc<Redistancing>>, Diagnostic> {
    let Term::DomainOp { index, first, child, .. } = tree.terms[at] else { return Ok(None) };
    let (op, terms) = (&tree.ops[index], first..=child);
    let Some(modifier) = op.action.modifier() else { return Ok(None) };
    let is_rolling_ball = matches!(modifier, Modifier::Fillet | Modifier::Round);
    let mut levels = levels_needed(tree, at, op);
    let ball = levels.first().copied().filter(|_| is_rolling_ball);
    if modifier == Modifier::Extrude && !exactness.is_prismatic {
        exactness = exactness.with(false, false);
    }
    levels.retain(|&level| !exactness.holds_at(level));
    if levels.is_empty() && !is_rolling_ball {
        return Ok(None);
    }

    let mut aabb = bounds::of_terms(tree, terms.clone(), 0.0);
    let is_flat = modifier == Modifier::Extrude || is_in_profile && aabb.size().z == f64::INFINITY;
    if is_flat && !aabb.is_empty() {
        (aabb.min.z, aabb.max.z) = (0.0, 0.0);
    }
    let name = modifier.declaration().name;
    let refusal = |what: &str, hint: &str| match is_rolling_ball {
        true => {
            Err(Diagnostic::new(format!("`{name}` cannot roll a ball over {what}"), op.span, hint))
        }
        false => Ok(None),
    };
    if exactness.has_estimates {
        let hint = "export it with `isolume mesh`, and use that as a `mesh`";
        return refusal("a fractal, a formula or a heightmap", hint);
    }
    if aabb.is_infinite() {
        return refusal("a shape with no end", "cut it to size with `intersect`");
    }
    if aabb.finite_size() == 0.0 {
        return Ok(None);
    }
    let inner = tree.ops_of(terms.clone()).flat_map(DomainOp::isolevels);
    let least_tolerance = inner.map(|own| own.boundary.tolerance).fold(0.0, f64::max);
    let solid = Solid {
        tree,
        terms,
        measured_from: None,
        is_flat,
        aabb,
        least_tolerance,
        radius: f64::INFINITY,
        purpose,
    };

    if solid.hairline() > MAX_HAIRLINE * aabb.finite_size() {
        return refusal(
            "a solid that is so small and so far away",
            "put the `move` around this node",
        );
    }

    let demand = op.demand();
    let children = digest(tree, first..=child, is_flat);
    let own = Sha256::new()
        .chain_update(children)
        .chain_update(format!("{levels:?}{ball:?}{demand:?}{purpose:?}"));
    let redistancing = shared(own.finalize().into(), || {
        let measure = |purpose| {
            Redistancing::new(Solid { purpose, ..solid.clone() }, children, &levels, ball, &demand)
        };
        let mut found = measure(purpose);
        // A coarser boundary has fewer cells, and is still far better than none.
        if found.is_too_intricate() && purpose != Purpose::Picture {
            found = measure(Purpose::Picture);
        }
        Diagnostic::if_interrupted()?;
        if found.is_too_intricate() {
            refusal("a solid that is so intricate or so thin", "leave fine lattices out of it")?;
            log!(
                "warning: a solid is too intricate or too thin to measure, so its `{name}` may be uneven"
            );
        }
        Ok(found)
    })?;
    Ok(Some(redistancing))
}

impl Redistancing {
    /// `levels` are those at which the value may be no distance. `ball` is the level of a ball's centre.
    fn new(
        mut solid: Solid,
        digest: [u8; 32],
        levels: &[f64],
        ball: Option<f64>,
        demand: &Demand,
    ) -> Self {
        let (tree, terms) = (solid.tree, solid.terms.clone());
        let inner_error = GRID_ERROR * solid.least_tolerance;
        let region = |level: f64| bounds::of_terms(tree, terms.clone(), level.max(0.0));
        let mut own =
            Self { device_error: LATTICE_ERROR * solid.lattice_cell(), ..Self::default() };
        if !levels.is_empty() {
            let digest =
                Sha256::new().chain_update(digest).chain_update(format!("{:?}", solid.purpose));
            let Ok(surface) = shared(digest.finalize().into(), || {
                Ok::<_, std::convert::Infallible>(Contoured::of(&solid))
            });
            let boundary = own.surface.insert(surface).0.clone();
            let Some(boundary) = boundary else { return own };
            solid.least_tolerance = boundary.tolerance;
            if !boundary.aabb.is_empty() {
                solid.aabb = solid.aabb.overlap(&boundary.aabb);
            }
            let is_right = |&level: &f64| solid.is_distance_at(level, &boundary, &region(level));
            if own.device_error > 0.0 || !levels.iter().all(is_right) {
                // The ball's grid multiplies these distances by its ratios, anywhere from the solid to
                // the ball's centre.
                let demand = ball.map_or(demand.clone(), |ball| Demand::up_to(ball, demand.reach));
                own.isolevels.push(solid.isolevel(boundary, 0.0, &demand));
            }
        }
        if let Some(ball) = ball {
            solid.radius = ball.abs();
            let level =
                ball - (BALL_CLEARANCE * solid.tolerance()).min(0.02 * ball.abs()).copysign(ball);
            let region = solid.aabb.grown(level.max(0.0));
            let solid = Solid { measured_from: own.isolevels.first(), ..solid };
            match solid.boundary(level, &region) {
                Some(boundary) => {
                    let demand = Demand { surfaces: vec![-level], reach: demand.reach };
                    let isolevel = solid.isolevel(boundary.into(), level, &demand);
                    own.isolevels.push(isolevel);
                }
                None => own.surface = Some(Contoured(None).into()),
            }
        }
        own.device_error += inner_error;
        own
    }

    fn is_too_intricate(&self) -> bool {
        self.surface.as_ref().is_some_and(|surface| surface.0.is_none())
    }
}

impl Contoured {
    /// The tolerance follows the solid's size, so a solid that is much smaller than its box is done again.
    fn of(solid: &Solid) -> Self {
        let mut solid = solid.clone();
        loop {
            let boundary = solid.boundary(0.0, &solid.aabb);
            let found = boundary
                .as_ref()
                .map_or(Aabb::EMPTY, |own| own.aabb.grown(4.0 * own.sign_tolerance()));
            let aabb = solid.aabb.overlap(&found);
            if aabb.is_empty() || aabb.finite_size() > solid.aabb.finite_size() / 2.0 {
                return Self(boundary.map(Arc::new));
            }
            solid.aabb = aabb;
        }
    }
}

/// A digest that is equal for all subtrees with one shape, whatever their materials.
pub(super) fn digest(tree: &Tree, terms: RangeInclusive<usize>, is_flat: bool) -> [u8; 32] {
    let mut text = vec![u8::from(is_flat)];
    for term in &tree.terms[terms] {
        text.push(term.is_negated().into());
        // Writing to a vector cannot fail.
        let _ = match *term {
            Term::Shape { index, .. } => {
                let shape = &tree.shapes[index];
                text.extend(bytemuck::bytes_of(&Leaf { material: 0, ..shape.leaf }));
                match shape.geometry {
                    Some(Geometry::BakedShape(baked)) => text.write_all(&baked.digest()),
                    Some(Geometry::Heightmap(terrain)) => text.write_all(&terrain.map.digest),
                    Some(Geometry::Polyhedron(own)) => text.write_all(&own.digest),
                    geometry => write!(text, "{:?}{geometry:?}", shape.kind),
                }
            }
            Term::Join { blend, .. } => write!(text, "{blend:?}"),
            Term::DomainOp { index, first, child, .. } => {
                let op @ DomainOp { action, transform, .. } = &tree.ops[index];
                write!(text, "{action:?}{transform:?}{}{:?}", child - first, op.isolevels())
            }
        };
    }
    Sha256::digest(text).into()
}
