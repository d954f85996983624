//! Splits space until each cell's patches match the surface. In the plane it is a quadtree.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::cell::Cell;
use super::host_tape::{Step, evaluate, prune};
use super::level_set::LevelSet;
use super::patch::Patch;
use crate::math::{Aabb, Vec3};
use crate::progress::{Stage, is_interrupted};

/// The most cells that may hold surface, which limits the memory.
const MAX_CELLS: usize = 3_000_000;
/// The most steps in the tapes of all cells of one size, which limits the time.
const MAX_STEPS: usize = 1 << 24;
/// With more cells of one size than this, the tolerance is loosened in proportion, up to a limit.
const MANY_CELLS: f64 = 50_000.0;
const MAX_LOOSENING: f64 = 4.0;
/// A [`LevelSet::smooth_cosine`] that keeps normals true, and one for a surface that has reached that limit.
pub(super) const SMOOTH_COSINES: [f64; 2] = [0.85, 0.6];

/// How many times the root is halved before a cell can be accepted.
struct Depths {
    /// Where one primitive decides the value, and elsewhere.
    primitive: u32,
    composite: u32,
    /// Where a shape has features smaller than the cell.
    small_features: u32,
}

const IN_SPACE: Depths = Depths { primitive: 4, composite: 6, small_features: 10 };
const IN_THE_PLANE: Depths = Depths { primitive: 6, composite: 9, small_features: 13 };

pub(super) struct Contour {
    pub patches: Vec<Patch>,
    /// The loosest that was used.
    pub tolerance: f64,
    /// The most that the value may change in a unit of length, near the surface.
    pub lipschitz: f64,
}

enum Outcome<'a> {
    Empty,
    /// The value is at the level all through the cell, as in some morphs. That is no surface.
    Plateau,
    Patches(Vec<Patch>, f64),
    Split(Aabb, Arc<[Step<'a>]>),
}

/// A cube around `region`, or a square at z = 0. No face of a part is likely to lie on one of its cells'.
pub(super) fn root(region: &Aabb, is_flat: bool) -> Aabb {
    let (size, depth) = (region.finite_size(), if is_flat { 0.0 } else { 1.0 });
    let centre = region.centre().map(|x| if x.is_finite() { x } else { 0.0 })
        + size * Vec3::new(0.013_171_9, 0.017_320_5, 0.011_803_4);
    let axes = Vec3::new(1.0, 1.0, depth);
    Aabb::around(centre.component_mul(&axes), 0.531_416 * size * axes)
}

/// `None` if the surface is too intricate or is no surface, or if the user has stopped the work.
pub(super) fn contour(surface: LevelSet, region: &Aabb) -> Option<Contour> {
    let (root, region) = (root(region, surface.is_flat), region.grown(4.0 * surface.tolerance));
    let depths = if surface.is_flat { IN_THE_PLANE } else { IN_SPACE };
    let children = if surface.is_flat { 4 } else { 8 };
    let mut contour = Contour { patches: Vec::new(), tolerance: surface.tolerance, lipschitz: 1.0 };
    let mut parents = vec![(root, Arc::<[Step]>::from(surface.steps))];
    let (mut stage, last_depth) =
        (Stage::start("contouring a surface"), (root.size().x / (4.0 * surface.tolerance)).log2());
    for depth in 1.. {
        stage.reach((f64::from(depth - 1) / last_depth).min(0.99));
        if parents.is_empty() {
            break;
        }
        if 4 * parents.len() + contour.patches.len() / 2 > MAX_CELLS {
            return None;
        }
        let loosening = (4.0 * parents.len() as f64 / MANY_CELLS).clamp(1.0, MAX_LOOSENING);
        contour.tolerance = contour.tolerance.max(loosening * surface.tolerance);
        // Large patches are cheap, and an error in their normals would be seen.
        let share = if depth < depths.composite { 0.25 } else { 1.0 };
        let is_loosest = contour.tolerance >= MAX_LOOSENING * surface.tolerance;
        let smooth_cosine = SMOOTH_COSINES[usize::from(is_loosest)];
        let surface = LevelSet { tolerance: share * contour.tolerance, smooth_cosine, ..surface };
        let kept_steps = AtomicUsize::new(0);
        let gives_up = || kept_steps.load(Relaxed) > MAX_STEPS || is_interrupted();
        let outcomes: Vec<_> = (0..children * parents.len())
            .into_par_iter()
            .map(|index| {
                let (parent, steps) = &parents[index / children];
                let aabb = Aabb::of_points([parent.centre(), parent.corners()[index % children]]);
                if aabb.overlap(&region).is_empty() || gives_up() {
                    return Outcome::Empty;
                }
                let outcome = visit(surface, steps, aabb, depth, &depths);
                if let Outcome::Split(_, steps) = &outcome {
                    kept_steps.fetch_add(steps.len(), Relaxed);
                }
                outcome
            })
            .filter(|outcome| !matches!(outcome, Outcome::Empty))
            .collect();
        if gives_up() {
            return None;
        }
        parents = Vec::new();
        for outcome in outcomes {
            match outcome {
                Outcome::Empty => {}
                Outcome::Plateau => return None,
                Outcome::Patches(patches, lipschitz) => {
                    contour.patches.extend(patches);
                    contour.lipschitz = contour.lipschitz.max(lipschitz);
                }
                Outcome::Split(aabb, steps) => parents.push((aabb, steps)),
            }
        }
    }
    Some(contour)
}

fn visit<'a>(
    surface: LevelSet,
    steps: &[Step<'a>],
    aabb: Aabb,
    depth: u32,
    depths: &Depths,
) -> Outcome<'a> {
    // Creases and corners are looked for a little beyond the cell.
    let radius = aabb.radius() + 2.0 * surface.tolerance;
    let (steps, bound) = prune(steps, aabb.centre(), radius);
    if (bound.value - surface.level).abs() > bound.change {
        return Outcome::Empty;
    }
    let is_level = |value: f64| (value - surface.level).abs() < 1e-3 * surface.tolerance;
    if is_level(bound.value) && aabb.corners().iter().all(|&p| is_level(evaluate(&steps, [p])[0])) {
        return Outcome::Plateau;
    }
    let least_depth = match (bound.has_small_features, bound.is_composite) {
        (true, _) => depths.small_features,
        (false, true) => depths.composite,
        (false, false) => depths.primitive,
    };
    let is_smallest = aabb.size().x <= 4.0 * surface.tolerance;
    if depth >= least_depth || is_smallest {
        let cell = Cell::new(LevelSet { steps: &steps, ..surface }, aabb);
        match cell.patches().or_else(|| is_smallest.then(|| cell.points())) {
            Some(patches) if patches.is_empty() => return Outcome::Empty,
            Some(patches) => return Outcome::Patches(patches, bound.change / radius),
            None => {}
        }
    }
    Outcome::Split(aabb, steps.into())
}
