//! A bounding volume hierarchy over boxes, in the order in which it is walked without a stack.

use super::Aabb;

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
        let mut bvh = Self::default();
        if !boxes.is_empty() {
            bvh.add(boxes, &mut (0..boxes.len()).collect::<Vec<_>>());
        }
        bvh
    }

    /// Halves the items along the axis on which their centres are most spread.
    fn add(&mut self, boxes: &[Aabb], items: &mut [usize]) {
        let aabb = items.iter().fold(Aabb::EMPTY, |all, &item| all.hull(&boxes[item]));
        let at = self.nodes.len();
        self.nodes.push(BvhNode { aabb, end: at + 1, item: (items.len() == 1).then(|| items[0]) });
        if items.len() == 1 {
            return;
        }
        let centre =
            |item: usize| boxes[item].centre().map(|x| if x.is_finite() { x } else { 0.0 });
        let centres = items.iter().map(|&item| Aabb::cube(0.0).moved(centre(item)));
        let axis = centres.fold(Aabb::EMPTY, |all, own| all.hull(&own)).size().imax();
        let half = items.len() / 2;
        items.select_nth_unstable_by(half, |&a, &b| centre(a)[axis].total_cmp(&centre(b)[axis]));
        let (first, second) = items.split_at_mut(half);
        self.add(boxes, first);
        self.add(boxes, second);
        self.nodes[at].end = self.nodes.len();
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
