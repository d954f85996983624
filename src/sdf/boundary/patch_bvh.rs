//! Patches in a BVH, in the form that the host and a device both search.
//!
//! A node is bounded by a box and by a disc. Seen from afar, the boxes of a sloping surface are all about as
//! near as the nearest point, but only a few of its discs are.

use rayon::prelude::*;

use super::patch::Patch;
use crate::gpu::layout::{device_struct, float3};
use crate::math::{Aabb, Bvh, Vec2, Vec3};

/// The most nodes that a search has left for later. Halving gives no BVH more levels.
const MAX_DEPTH: usize = 32;

device_struct! {
    /// A node's first child comes right after it.
    struct PatchNode {
        low: [f32; 3],
        /// The index of its second child, or 0 for a leaf.
        second: u32,
        high: [f32; 3],
        /// The index of a leaf's patch.
        patch: u32,
        centre: [f32; 3],
        radius: f32,
        axis: [f32; 3],
        half_height: f32,
    }
}

impl PatchNode {
    pub(super) fn aabb(&self) -> Aabb {
        let [min, max] = [self.low, self.high].map(|corner| corner.map(f64::from).into());
        Aabb { min, max }
    }

    fn distance_squared(&self, p: &[f64; 3]) -> f64 {
        let beyond = |axis: usize| {
            let (low, high) = (f64::from(self.low[axis]), f64::from(self.high[axis]));
            (low - p[axis]).max(p[axis] - high).max(0.0).powi(2)
        };
        let (mut height, mut squared) = (0.0, 0.0);
        for (index, part) in p.iter().enumerate() {
            let offset = part - f64::from(self.centre[index]);
            height += offset * f64::from(self.axis[index]);
            squared += offset * offset;
        }
        let beside = (squared - height * height).max(0.0).sqrt() - f64::from(self.radius);
        let above = height.abs() - f64::from(self.half_height);
        let to_disc = beside.max(0.0).powi(2) + above.max(0.0).powi(2);
        to_disc.max(beyond(0) + beyond(1) + beyond(2))
    }

    /// Its disc lies across the mean normal of `patches`.
    fn around<'a>(aabb: Aabb, patches: impl Iterator<Item = &'a Patch> + Clone) -> Self {
        let normals: Vec3 = patches.clone().map(Patch::mean_normal).sum();
        let axis = normals.try_normalize(1e-6).unwrap_or_else(Vec3::x);
        let (mut low, mut high, mut widest) = (f64::INFINITY, f64::NEG_INFINITY, 0.0f64);
        for offset in patches.flat_map(Patch::control_points).map(|p| p - aabb.centre()) {
            let height = offset.dot(&axis);
            (low, high) = (low.min(height), high.max(height));
            widest = widest.max(offset.norm_squared() - height * height);
        }
        Self {
            low: float3(aabb.min),
            high: float3(aabb.max),
            centre: float3(aabb.centre() + low.midpoint(high) * axis),
            radius: widest.sqrt() as f32,
            axis: float3(axis),
            half_height: ((high - low) / 2.0 + f64::from(f32::EPSILON) * aabb.magnitude()) as f32,
            ..Self::default()
        }
    }
}

pub(super) struct PatchBvh {
    pub nodes: Vec<PatchNode>,
    pub patches: Vec<Patch>,
}

#[derive(Clone, Copy)]
pub(super) struct ClosestPoint<'a> {
    pub patch: &'a Patch,
    pub weights: Vec2,
    /// From the patch to the point that was asked about.
    pub offset: Vec3,
    pub distance: f64,
}

impl PatchBvh {
    pub fn new(mut patches: Vec<Patch>) -> Self {
        if patches.is_empty() {
            // A search needs something to find. All of space is far outside this.
            patches.push(Patch::flat([-1e14 * Vec3::x(); 3], Vec3::x()));
        }
        let boxes = patches.par_iter().map(|patch| Aabb::of_points(patch.control_points()));
        let bvh = Bvh::of(&boxes.collect::<Vec<_>>());
        let nodes = bvh.nodes.par_iter().enumerate().map(|(index, node)| {
            let items = bvh.nodes[index..node.end].iter().filter_map(|own| own.item);
            PatchNode {
                second: if node.item.is_some() { 0 } else { bvh.nodes[index + 1].end as u32 },
                patch: node.item.unwrap_or(0) as u32,
                ..PatchNode::around(node.aabb, items.map(|item| &patches[item]))
            }
        });
        Self { nodes: nodes.collect(), patches }
    }

    pub fn closest(&self, p: Vec3) -> ClosestPoint<'_> {
        let (patch, weights) = (&self.patches[0], Vec2::zeros());
        let offset = p - patch.corners()[0];
        let any = ClosestPoint { patch, weights, offset, distance: offset.norm() };
        self.closest_within(p, any.distance).unwrap_or(any)
    }

    pub fn closest_within(&self, p: Vec3, mut bound: f64) -> Option<ClosestPoint<'_>> {
        let mut best = None;
        self.search(p, bound, |found| {
            if found.distance < bound {
                (best, bound) = (Some(found), found.distance);
            }
            bound
        });
        best
    }

    /// Shows `visit` the patches within `bound` of `p`, the nearer ones first. It returns the next bound.
    pub fn search<'a>(
        &'a self,
        p: Vec3,
        mut bound: f64,
        mut visit: impl FnMut(ClosestPoint<'a>) -> f64,
    ) {
        let entry = |index: usize| (index, self.nodes[index].distance_squared(&p.data.0[0]));
        let (mut stack, mut count) = ([entry(0); MAX_DEPTH], 1);
        while count > 0 {
            count -= 1;
            let (index, distance_squared) = stack[count];
            if distance_squared >= bound * bound {
                continue;
            }
            let node = &self.nodes[index];
            if node.second != 0 {
                let (a, b) = (entry(index + 1), entry(node.second as usize));
                (stack[count], stack[count + 1]) = if a.1 < b.1 { (b, a) } else { (a, b) };
                count += 2;
                continue;
            }
            let patch = &self.patches[node.patch as usize];
            if let Some((weights, offset)) = patch.closest(p, bound) {
                bound = visit(ClosestPoint { patch, weights, offset, distance: offset.norm() });
            }
        }
    }

    /// The patches whose boxes a ray meets. `direction` has only positive parts.
    pub fn along(&self, origin: Vec3, direction: Vec3) -> impl Iterator<Item = &Patch> {
        let [origin, rates] = [origin, direction.map(f64::recip)].map(<[f64; 3]>::from);
        let (mut stack, mut count) = ([0; MAX_DEPTH], 1);
        std::iter::from_fn(move || {
            while count > 0 {
                count -= 1;
                let (index, node) = (stack[count], &self.nodes[stack[count]]);
                let reach = |ends: &[f32; 3], axis: usize| {
                    (f64::from(ends[axis]) - origin[axis]) * rates[axis]
                };
                let near = reach(&node.low, 0).max(reach(&node.low, 1)).max(reach(&node.low, 2));
                let far = reach(&node.high, 0).min(reach(&node.high, 1)).min(reach(&node.high, 2));
                if near.max(0.0) > far {
                    continue;
                }
                if node.second == 0 {
                    return Some(&self.patches[node.patch as usize]);
                }
                (stack[count], stack[count + 1]) = (index + 1, node.second as usize);
                count += 2;
            }
            None
        })
    }
}
