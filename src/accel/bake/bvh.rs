//! The tree of triangles that `kernels/accel/bvh.cl` searches.

use nalgebra::Vector3;
use rayon::prelude::*;

use crate::gpu::cl::{self, Buffer, Queue};
use crate::gpu::layout::device_struct;
use crate::scene::assets::Triangle;

type Vec3 = Vector3<f32>;

const MAX_IN_A_LEAF: usize = 4;
/// Fewer triangles are not worth another thread.
const FEW: usize = 4096;

device_struct! {
    /// The triangles below a node.
    struct BvhNode {
        low: [f32; 4],
        high: [f32; 4],
        /// The centroid of the node's triangles, by area.
        centre: [f32; 3],
        /// The radius of a ball at that centre that holds the triangles.
        radius: f32,
        /// The sum of their areas as vectors.
        area: [f32; 3],
        /// The sum of their areas as numbers.
        total_area: f32,
    }
}

pub(super) struct Bvh {
    pub bvh_nodes: Buffer<BvhNode>,
    pub triangles: Buffer<Triangle>,
    /// The tree's depth, and its number of triangles.
    pub shape: [u32; 2],
}

impl Bvh {
    pub fn new(queue: &Queue, mut triangles: Vec<Triangle>) -> cl::Result<Self> {
        let bytes = triangles.len() * size_of::<Triangle>().max(size_of::<BvhNode>());
        queue.context().device().check_room("a mesh's triangles", bytes)?;
        let bvh_nodes = arrange(&mut triangles);
        Ok(Self {
            shape: [bvh_nodes.len().ilog2() - 1, triangles.len() as u32],
            bvh_nodes: Buffer::with(queue, &bvh_nodes)?,
            triangles: Buffer::with(queue, &triangles)?,
        })
    }
}

/// Puts the triangles in the leaves' order. The root is node 1.
fn arrange(triangles: &mut [Triangle]) -> Vec<BvhNode> {
    let (count, leaves) =
        (triangles.len(), triangles.len().div_ceil(MAX_IN_A_LEAF).next_power_of_two());
    let first = |leaf: usize| leaf * count / leaves;
    halve(triangles, [0, leaves], &first);

    let mut bvh_nodes = vec![BvhNode::default(); 2 * leaves];
    bvh_nodes[leaves..].par_iter_mut().enumerate().for_each(|(leaf, cluster)| {
        let own = triangles[first(leaf)..first(leaf + 1)].iter().map(BvhNode::of);
        *cluster = own.reduce(BvhNode::with).unwrap_or_default();
    });
    for node in (1..leaves).rev() {
        bvh_nodes[node] = bvh_nodes[2 * node].with(bvh_nodes[2 * node + 1]);
    }
    bvh_nodes
}

/// Splits the triangles of these leaves across the axis that their centres spread most along.
fn halve(
    triangles: &mut [Triangle],
    [start, end]: [usize; 2],
    first: &(impl Fn(usize) -> usize + Sync),
) {
    if end - start == 1 {
        return;
    }
    let centre = |[a, b, c]: &Triangle| Vec3::from(*a) + Vec3::from(*b) + Vec3::from(*c);
    let ends = (Vec3::repeat(f32::INFINITY), Vec3::repeat(f32::NEG_INFINITY));
    let (low, high) =
        triangles.iter().map(centre).fold(ends, |(low, high), at| (low.inf(&at), high.sup(&at)));
    let (axis, middle) = ((high - low).imax(), (start + end) / 2);
    let key = |[a, b, c]: &Triangle| a[axis] + b[axis] + c[axis];
    let count = first(middle) - first(start);
    triangles.select_nth_unstable_by(count, |a, b| key(a).total_cmp(&key(b)));
    let (left, right) = triangles.split_at_mut(count);
    if count < FEW {
        halve(left, [start, middle], first);
        halve(right, [middle, end], first);
    } else {
        rayon::join(|| halve(left, [start, middle], first), || halve(right, [middle, end], first));
    }
}

fn xyz([x, y, z, _]: [f32; 4]) -> Vec3 {
    Vec3::new(x, y, z)
}

impl BvhNode {
    fn of(triangle: &Triangle) -> Self {
        let corners @ [a, b, c] = triangle.map(Vec3::from);
        let (centre, area) = ((a + b + c) / 3.0, (b - a).cross(&(c - a)) / 2.0);
        let radius = corners.map(|corner| (corner - centre).norm()).into_iter().fold(0.0, f32::max);
        Self {
            low: a.inf(&b).inf(&c).push(0.0).into(),
            high: a.sup(&b).sup(&c).push(0.0).into(),
            centre: centre.into(),
            radius,
            area: area.into(),
            total_area: area.norm(),
        }
    }

    fn with(self, other: Self) -> Self {
        let (low, high) =
            (xyz(self.low).inf(&xyz(other.low)), xyz(self.high).sup(&xyz(other.high)));
        let (area, total_area) = (
            (Vec3::from(self.area) + Vec3::from(other.area)).into(),
            self.total_area + other.total_area,
        );
        let centre = Vec3::from(self.centre)
            .lerp(&other.centre.into(), other.total_area / total_area.max(1e-30));
        let reach = |part: Self| (Vec3::from(part.centre) - centre).norm() + part.radius;
        let radius = reach(self).max(reach(other)).min((centre - low).sup(&(high - centre)).norm());
        Self {
            low: low.push(0.0).into(),
            high: high.push(0.0).into(),
            centre: centre.into(),
            radius,
            area,
            total_area,
        }
    }
}
