//! A bounding volume hierarchy over boxes, in the order in which it is walked without a stack.

use super::{Aabb, Vec3};

/// Fewer items are not worth another thread.
const FEW: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BvhNode {
    pub aabb: Aabb,
    /// The index after its last descendant. Its first child, if it has children, comes right after it.
    pub end: usize,
    /// For a leaf: the index of its box.
    pub item: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Bvh {
    pub nodes: Vec<BvhNode>,
}

impl Bvh {
    pub fn of(boxes: &[Aabb]) -> Self {
        let centre = |aabb: &Aabb| aabb.centre().map(|x| if x.is_finite() { x } else { 0.0 });
        let mut items: Vec<_> = boxes.iter().map(centre).enumerate().collect();
        let blank = BvhNode { aabb: Aabb::EMPTY, end: 0, item: None };
        let mut nodes = vec![blank; (2 * boxes.len()).saturating_sub(1)];
        if !boxes.is_empty() {
            build(boxes, &mut items, &mut nodes, 0);
        }
        Self { nodes }
    }

    /// The items whose boxes overlap this one.
    pub fn overlapping(&self, aabb: Aabb) -> impl Iterator<Item = usize> {
        let mut at = 0;
        std::iter::from_fn(move || {
            while let Some(node) = self.nodes.get(at) {
                let is_missed = node.aabb.overlap(&aabb).is_empty();
                at = if is_missed { node.end } else { at + 1 };
                if !is_missed && node.item.is_some() {
                    return node.item;
                }
            }
            None
        })
    }
}

/// Halves the items along the axis on which their centres are most spread. `nodes` is their subtree, and
/// starts at the index `start`.
fn build(boxes: &[Aabb], items: &mut [(usize, Vec3)], nodes: &mut [BvhNode], start: usize) {
    let end = start + nodes.len();
    if let [(item, _)] = *items {
        nodes[0] = BvhNode { aabb: boxes[item], end, item: Some(item) };
        return;
    }
    let (axis, half) =
        (Aabb::of_points(items.iter().map(|item| item.1)).size().imax(), items.len() / 2);
    items.select_nth_unstable_by(half, |a, b| a.1[axis].total_cmp(&b.1[axis]));
    let ((first, second), (left, right)) =
        (items.split_at_mut(half), nodes[1..].split_at_mut(2 * half - 1));
    let mut build_left = || build(boxes, first, left, start + 1);
    let mut build_right = || build(boxes, second, right, start + 2 * half);
    if half < FEW {
        build_left();
        build_right();
    } else {
        rayon::join(build_left, build_right);
    }
    nodes[0] = BvhNode { aabb: left[0].aabb.hull(&right[0].aabb), end, item: None };
}
