//! Proxies for a glowing solid of any form: turned boxes that cover its surface, and the light of each.
//!
//! Bisection finds small cells that hold the surface. Lines through each cell measure its area there, by
//! the Cauchy-Crofton formula. The cells are then gathered into boxes along their principal axes
//! (Gottschalk et al., "OBBTree", 1996).

use std::collections::VecDeque;
use std::f64::consts::TAU;

use nalgebra::{Matrix3, vector};

use super::cpu::Field;
use super::proxy::{Proxy, silhouette};
use crate::math::{Aabb, Vec3};

/// A box is halved at most this often, and only if that leaves no more than this share of its silhouette.
const MAX_SPLITS: u32 = 5;
const SPLIT_GAIN: f64 = 0.8;
/// The shortest step of a line, as a share of its cell. A thinner wall may be missed.
const MIN_STEP: f64 = 1.0 / 8192.0;
/// Light is followed from this many of those steps above the surface.
const ESCAPE_STEPS_ABOVE: f64 = 256.0;
const MAX_ESCAPE_STEPS: usize = 40;

struct Cell {
    centre: Vec3,
    /// Smaller cells that hold its surface, for a closer fit.
    subcells: VecDeque<Aabb>,
    intensity: Vec3,
}

/// Covers the surface within `region` by about `cells` cells. Gives each proxy with its mean intensity.
pub(super) fn cover(
    field: Field,
    radiance: impl Fn(u32) -> Vec3,
    region: Aabb,
    cells: usize,
) -> Vec<(Proxy, Vec3)> {
    let meter = Meter { field, radiance, region };
    let measured = |(index, aabb): (usize, Aabb)| {
        let subcells = surface_cells(field, aabb, cells / 8);
        let intensity = (!subcells.is_empty()).then(|| meter.intensity(&aabb, index))?;
        Some(Cell { centre: aabb.centre(), subcells, intensity })
    };
    let mut cells: Vec<_> =
        surface_cells(field, region, cells).into_iter().enumerate().filter_map(measured).collect();
    if cells.is_empty() { Vec::new() } else { gathered(&mut cells, MAX_SPLITS) }
}

fn surface_cells(field: Field, region: Aabb, count: usize) -> VecDeque<Aabb> {
    let mut cells = VecDeque::from([region]);
    // A solid that is wholly cut away may never come to that many.
    for _ in 0..8 * count {
        let Some(cell) = (cells.len() < count).then(|| cells.pop_front()).flatten() else { break };
        let (axis, mut halves) = (cell.size().imax(), [cell; 2]);
        (halves[0].max[axis], halves[1].min[axis]) = (cell.centre()[axis], cell.centre()[axis]);
        cells.extend(halves.into_iter().filter(|half| {
            let estimate = field.at(half.centre(), half.radius());
            estimate.value.abs() <= estimate.change
        }));
    }
    cells
}

struct Meter<'a, R> {
    field: Field<'a>,
    radiance: R,
    region: Aabb,
}

impl<R: Fn(u32) -> Vec3> Meter<'_, R> {
    /// From one line along each axis, each of which stands for the cell's whole cross-section.
    fn intensity(&self, cell: &Aabb, index: usize) -> Vec3 {
        let (size, mut sum) = (cell.size(), Vec3::zeros());
        for axis in 0..3 {
            let u = r3_point(3 * index + axis);
            let (mut p, min_step) = (cell.min + size.component_mul(&u), MIN_STEP * size[axis]);
            p[axis] = cell.min[axis];
            let mut here = self.field.at(p, min_step);
            while p[axis] < cell.max[axis] {
                let step = min_step * (here.value.abs() / here.change).max(1.0);
                p[axis] = (p[axis] + step).max(p[axis].next_up()).min(cell.max[axis]);
                let before = std::mem::replace(&mut here, self.field.at(p, min_step));
                if (before.value < 0.0) != (here.value < 0.0) {
                    let crossing = p - Vec3::ith(axis, 0.5 * min_step);
                    sum += size.product() / size[axis] * self.crossed(crossing, min_step, u);
                }
            }
        }
        sum
    }

    /// What a crossing at `p` adds to the intensity, for each unit of the area that its line stands for.
    fn crossed(&self, p: Vec3, spacing: f64, u: Vec3) -> Vec3 {
        let here = self.field.at(p, spacing);
        let rise =
            |axis| self.field.at(p + Vec3::ith(axis, 0.01 * spacing), 0.0).value - here.value;
        let normal = Vec3::from_fn(|axis, _| rise(axis)).try_normalize(0.0).unwrap_or(Vec3::y());
        let (z, turn) = (2.0 * (97.0 * u.x).fract() - 1.0, TAU * (97.0 * u.y).fract());
        let across = (1.0 - z * z).sqrt();
        let direction = normal + vector![across * turn.cos(), across * turn.sin(), z];
        let height = ESCAPE_STEPS_ABOVE * spacing;
        if self.falls_on_itself(p + height * normal, direction.normalize(), height / 2.0) {
            return Vec3::zeros();
        }
        // The three axes see a slanted surface more than once. A mean silhouette is a quarter of an area.
        (self.radiance)(here.material) / (4.0 * normal.lp_norm(1))
    }

    /// Whether light that leaves `p` ends on a glowing part of the solid, as it does in a hollow.
    fn falls_on_itself(&self, mut p: Vec3, direction: Vec3, spacing: f64) -> bool {
        for _ in 0..MAX_ESCAPE_STEPS {
            let here = self.field.at(p, spacing);
            if !self.region.holds(p) {
                return false;
            }
            if here.value < 0.25 * spacing {
                return (self.radiance)(here.material).max() > 0.0;
            }
            p += direction * (spacing * here.value / here.change);
        }
        false
    }
}

/// A point of Roberts' R3 sequence.
fn r3_point(index: usize) -> Vec3 {
    const STEPS: Vec3 = vector![0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902];
    (index as f64 * STEPS).map(|x| (x + 0.5).fract())
}

fn gathered(cells: &mut [Cell], splits: u32) -> Vec<(Proxy, Vec3)> {
    let whole = fitted(cells);
    if splits > 0 && cells.len() >= 8 {
        let axis = whole.axes.row(whole.half_sides.imax()).transpose();
        cells.sort_by(|a, b| axis.dot(&a.centre).total_cmp(&axis.dot(&b.centre)));
        let (first, second) = cells.split_at_mut(cells.len() / 2);
        let halves = [gathered(first, splits - 1), gathered(second, splits - 1)].concat();
        if halves.iter().map(|(half, _)| area(half)).sum::<f64>() < SPLIT_GAIN * area(&whole) {
            return halves;
        }
    }
    vec![(whole, cells.iter().map(|cell| cell.intensity).sum())]
}

fn area(proxy: &Proxy) -> f64 {
    silhouette(2.0 * proxy.half_sides)
}

/// The smaller of the boxes along the world's axes and along the cells' principal ones.
fn fitted(cells: &[Cell]) -> Proxy {
    let subcells = || cells.iter().flat_map(|cell| &cell.subcells);
    let centres = || subcells().map(Aabb::centre);
    let mean = centres().sum::<Vec3>() / subcells().count() as f64;
    let covariance: Matrix3<f64> = centres().map(|it| (it - mean) * (it - mean).transpose()).sum();
    let [upright, turned] =
        [Matrix3::identity(), covariance.symmetric_eigen().eigenvectors.transpose()].map(|axes| {
            let spread = axes.abs() / 2.0;
            let boxes =
                subcells().map(|own| Aabb::around(axes * own.centre(), spread * own.size()));
            Proxy::turned(&boxes.fold(Aabb::EMPTY, |all, own| all.hull(&own)), axes)
        });
    if area(&turned) < area(&upright) { turned } else { upright }
}
