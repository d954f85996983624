//! Finds which of a few thousand boxes may meet another.
//!
//! Space is cut into slabs along each axis. Each slab has a bit for each box that starts by its end, and one for each
//! that ends from its start on. So a search is six sets of bits, taken together.

use crate::math::{Aabb, Vec3};

const SLABS: usize = 64;

pub(super) struct BoxIndex {
    region: Aabb,
    /// For each 64 boxes, each axis and each slab: those that start by it, and those that end from it on.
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
