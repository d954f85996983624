//! Finds which of a few thousand boxes may meet another.
//!
//! Space is cut into slabs along each axis. Each slab has two sets of bits: the boxes whose least side is in it or
//! before it, and those whose greatest side is in it or after it. A search intersects six such sets.

use crate::math::{Aabb, Vec3};

const SLABS: usize = 64;

pub(super) struct BoxIndex {
    region: Aabb,
    /// For each 64 boxes, each axis and each slab, the two sets.
    words: Vec<[[[u64; 2]; SLABS]; 3]>,
}

impl BoxIndex {
    /// Its searches are most exact within `region`.
    pub fn new(region: Aabb, boxes: &[Aabb]) -> Self {
        let word_of = |boxes: &[Aabb]| {
            let mut word = [[[0; 2]; SLABS]; 3];
            for (bit, aabb) in boxes.iter().enumerate() {
                let [first, last] = [aabb.min, aabb.max].map(|corner| slabs(&region, corner));
                for axis in 0..3 {
                    word[axis][first[axis]][0] |= 1 << bit;
                    word[axis][last[axis]][1] |= 1 << bit;
                }
            }
            for sets in &mut word {
                for slab in 1..SLABS {
                    sets[slab][0] |= sets[slab - 1][0];
                    sets[SLABS - 1 - slab][1] |= sets[SLABS - slab][1];
                }
            }
            word
        };
        Self { region, words: boxes.chunks(64).map(word_of).collect() }
    }

    /// The indices of all the boxes that meet `aabb`, and of some that nearly do, in order.
    pub fn near(&self, aabb: &Aabb) -> impl Iterator<Item = usize> {
        let [first, last] = [aabb.min, aabb.max].map(|corner| slabs(&self.region, corner));
        self.words.iter().enumerate().flat_map(move |(at, word)| {
            let along = |axis: usize| word[axis][last[axis]][0] & word[axis][first[axis]][1];
            let left = |bits: u64| Some(bits).filter(|&own| own > 0);
            std::iter::successors(left(along(0) & along(1) & along(2)), move |bits| {
                left(bits & (bits - 1))
            })
            .map(move |bits| 64 * at + bits.trailing_zeros() as usize)
        })
    }
}

fn slabs(region: &Aabb, point: Vec3) -> [usize; 3] {
    let shares = (point - region.min).component_div(&region.size());
    shares.map(|share| ((share * SLABS as f64) as usize).min(SLABS - 1)).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sdf::random_scene::SceneGenerator;

    #[test]
    fn a_search_finds_every_box_that_meets_its_own_and_few_others() {
        let mut generator = SceneGenerator::new(1);
        let boxes: Vec<_> =
            (0..300).map(|_| Aabb::cube(0.1).moved(generator.point_in(&Aabb::cube(1.1)))).collect();
        let (index, mut found_in_all) = (BoxIndex::new(Aabb::cube(1.0), &boxes), 0);
        for own in &boxes {
            let found: Vec<_> = index.near(own).collect();
            let mut meeting =
                (0..boxes.len()).filter(|&other| !own.overlap(&boxes[other]).is_empty());
            assert!(meeting.all(|other| found.contains(&other)));
            found_in_all += found.len();
        }
        assert!(found_in_all < 4 * boxes.len(), "{found_in_all}");
    }
}
