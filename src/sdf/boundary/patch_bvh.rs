//! Patches in a BVH, in the form that the host and a device both search.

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
        beyond(0) + beyond(1) + beyond(2)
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
        let bvh = Bvh::of(&patches.par_iter().map(Patch::aabb).collect::<Vec<_>>());
        let nodes = bvh.nodes.iter().enumerate().map(|(index, node)| PatchNode {
            low: float3(node.aabb.min),
            second: if node.item.is_some() { 0 } else { bvh.nodes[index + 1].end as u32 },
            high: float3(node.aabb.max),
            patch: node.item.unwrap_or(0) as u32,
        });
        Self { nodes: nodes.collect(), patches }
    }

    pub fn closest(&self, p: Vec3) -> ClosestPoint<'_> {
        let (patch, weights) = (&self.patches[0], Vec2::zeros());
        let offset = p - patch.corners()[0];
        let mut best = ClosestPoint { patch, weights, offset, distance: offset.norm() };
        self.search(p, best.distance, |found| {
            best = if found.distance < best.distance { found } else { best };
            best.distance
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
        let (mut stack, mut count) = ([0; MAX_DEPTH], 1);
        std::iter::from_fn(move || {
            while count > 0 {
                count -= 1;
                let (index, node) = (stack[count], &self.nodes[stack[count]]);
                let Aabb { min, max } = node.aabb();
                let [near, far] = [min, max].map(|end| (end - origin).component_div(&direction));
                if near.max().max(0.0) > far.min() {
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
