//! Random points on a solid's surface, equally likely on equal areas.
//!
//! By the Cauchy-Crofton formula, segments with random middles and directions cross each piece of a surface in
//! proportion to its area. That needs only the value's sign, so it holds where the value is no distance. An octree
//! keeps the segments near the surface, and prunes the tape for them.

use std::f64::consts::TAU;

use foldhash::HashMap;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::host_tape::{Step, Subtree, prune};
use super::level_set::LevelSet;
use super::{hairline, octree};
use crate::math::{Aabb, Vec3};
use crate::scene::expression::random;
use crate::scene::graph::{Site, SiteRequest, seeded};
use crate::sdf::tree::Tree;

/// Cells are split until there are so many, they are so deep, or their tapes have so many steps.
/// The second count is for a search that has failed with the first, as where a small part alone is high enough.
const ENOUGH_CELLS: [usize; 2] = [1 << 14, 1 << 20];
const MAX_DEPTH: usize = 16;
const MAX_STEPS: usize = 1 << 24;
/// A segment's length, as a share of a cell's side.
const SEGMENT: f64 = 0.5;
/// A ball this many times a cell's own holds all the segments whose middles are in the cell.
const BALL: f64 = 1.3;
/// The search ends after so many segments in a row that add no site.
const MAX_BARREN_TRIALS: usize = 1 << 20;
/// It also ends when so many sites for each that is kept have been too near another.
const MAX_CROWDED: usize = 100;
const DRAWS_PER_TRIAL: usize = 6;

struct Cell<'a> {
    aabb: Aabb,
    steps: Vec<Step<'a>>,
    /// The most that the value changes in a unit of length.
    lipschitz: f64,
}

/// Sites where the value of the tree, which lies in `aabb`, is `level`. They are in the world. `None` if the host
/// cannot evaluate the tree. More sites begin with the same ones as fewer.
pub(in crate::sdf) fn sites(
    tree: &Tree,
    aabb: &Aabb,
    level: f64,
    request: &SiteRequest,
) -> Option<Vec<Site>> {
    let hairline = hairline(aabb);
    let (subtree, root) =
        (Subtree::new(tree, 0..=tree.terms.len() - 1, hairline)?, octree::root(aabb, false));
    let steps = subtree.steps(root.centre(), BALL * root.radius())?;
    let is_at_height = |aabb: &Aabb| {
        let (height, reach) =
            ((aabb.centre() + tree.origin).dot(&request.up), (1.0 + SEGMENT) * aabb.size().x / 2.0);
        height + reach >= *request.heights.start() && height - reach <= *request.heights.end()
    };
    let search_among = |enough: usize| {
        let root = Cell { aabb: root, steps: steps.clone(), lipschitz: 1.0 };
        search(
            &cells_near_surface(root, level, enough, is_at_height),
            tree.origin,
            level,
            hairline,
            request,
        )
    };
    let found = search_among(ENOUGH_CELLS[0]).or_else(|_| search_among(ENOUGH_CELLS[1]));
    Some(found.unwrap_or_else(|few| few))
}

/// The error has the sites so far, if segments have ceased to find any.
fn search(
    cells: &[Cell],
    origin: Vec3,
    level: f64,
    hairline: f64,
    request: &SiteRequest,
) -> Result<Vec<Site>, Vec<Site>> {
    let is_wanted = |site: &Site| {
        site.normal.angle(&request.up).to_degrees() <= request.steepest + 1e-3
            && request.heights.contains(&site.position.dot(&request.up))
    };
    let try_once = |trial: usize| {
        let draws = std::array::from_fn(|draw| {
            random(seeded(DRAWS_PER_TRIAL * trial + draw, request.seed))
        });
        let found = crossings(cells, level, hairline, draws).into_iter().flatten();
        found
            .map(|site| Site { position: site.position + origin, ..site })
            .filter(is_wanted)
            .map(move |site| (trial, site))
    };
    let mut kept = SpacedSites { spacing: request.spacing, ..SpacedSites::default() };
    let (mut trials, mut last_kept, mut crowded) = (0, 0, 0);
    while !cells.is_empty() && kept.all.len() < request.count {
        if trials - last_kept >= MAX_BARREN_TRIALS {
            return Err(kept.all);
        }
        let batch = trials..trials + trials.clamp(1 << 12, 1 << 20);
        trials = batch.end;
        for (trial, site) in batch.into_par_iter().flat_map_iter(try_once).collect::<Vec<_>>() {
            if kept.all.len() == request.count || crowded > MAX_CROWDED * (kept.all.len() + 10) {
                return Ok(kept.all);
            }
            if kept.add(site) { last_kept = trial } else { crowded += 1 }
        }
    }
    Ok(kept.all)
}

/// They all have one size, and `is_wanted` holds for their boxes.
fn cells_near_surface(
    root: Cell,
    level: f64,
    enough: usize,
    is_wanted: impl Fn(&Aabb) -> bool + Sync,
) -> Vec<Cell> {
    let mut cells = vec![root];
    for _ in 0..MAX_DEPTH {
        if cells.len() >= enough
            || cells.iter().map(|cell| cell.steps.len()).sum::<usize>() > MAX_STEPS
        {
            break;
        }
        let child = |index: usize| {
            let parent = &cells[index / 8];
            let aabb = Aabb::of_points([parent.aabb.centre(), parent.aabb.corners()[index % 8]]);
            let radius = is_wanted(&aabb).then(|| BALL * aabb.radius())?;
            let (steps, bound) = prune(&parent.steps, aabb.centre(), radius);
            ((bound.value - level).abs() <= bound.change).then_some(Cell {
                aabb,
                steps,
                lipschitz: bound.change / radius,
            })
        };
        cells = (0..8 * cells.len()).into_par_iter().filter_map(child).collect();
    }
    cells
}

/// Where the segment that these random numbers stand for crosses the surface.
fn crossings(
    cells: &[Cell],
    level: f64,
    hairline: f64,
    draws: [f64; DRAWS_PER_TRIAL],
) -> [Option<Site>; 2] {
    let [cell, x, y, z, height, turn] = draws;
    let Cell { aabb, steps, lipschitz } = &cells[(cell * cells.len() as f64) as usize];
    let side = aabb.size().x;
    let tolerance = (side / 100.0).max(4.0 * hairline);
    let surface = LevelSet { steps, level, tolerance, smooth_cosine: 1.0, is_flat: false };
    let (middle, half) = (aabb.min + side * Vec3::new(x, y, z), SEGMENT * side / 2.0);
    let value = surface.value(middle);
    if value.abs() > lipschitz * half {
        return [None; 2];
    }
    let (height, (sine, cosine)) = (2.0 * height - 1.0, (TAU * turn).sin_cos());
    let across = (1.0 - height * height).sqrt();
    let reach = half * Vec3::new(across * cosine, across * sine, height);
    // A thin wall between points of one sign puts a kink in the value that is deeper than they are far from zero.
    let [before, after] =
        [middle - reach, middle + reach].map(|end| value.signum() * surface.value(end));
    if (before + after - 2.0 * value.abs()).abs() < before.min(after).min(value.abs()) {
        return [None; 2];
    }
    let found = surface.crossings(surface.sample(middle - reach), surface.sample(middle + reach));
    found.map(|own| own.map(|vertex| Site { position: vertex.p, normal: vertex.normal }))
}

/// Dart throwing, over a hash grid whose cells are `spacing` wide.
#[derive(Default)]
struct SpacedSites {
    all: Vec<Site>,
    spacing: f64,
    grid: HashMap<[i64; 3], SmallVec<[u32; 4]>>,
}

impl SpacedSites {
    /// Returns whether the site is far enough from all the others, and so has been added.
    fn add(&mut self, site: Site) -> bool {
        if self.spacing > 0.0 {
            let cell = |offset: Vec3| {
                (site.position / self.spacing + offset).map(|x| x.floor() as i64).into()
            };
            let around = (0..27).map(|at| {
                Vec3::new(f64::from(at % 3), f64::from(at / 3 % 3), f64::from(at / 9))
                    .add_scalar(-1.0)
            });
            let mut near =
                around.filter_map(|offset| self.grid.get::<[i64; 3]>(&cell(offset))).flatten();
            if near.any(|&other| {
                (self.all[other as usize].position - site.position).norm() < self.spacing
            }) {
                return false;
            }
            self.grid.entry(cell(Vec3::zeros())).or_default().push(self.all.len() as u32);
        }
        self.all.push(site);
        true
    }
}
