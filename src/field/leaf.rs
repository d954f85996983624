//! The record that a device has of each shape and each scope.

use std::collections::HashMap;
use std::sync::Arc;

use super::placement::Placement;
use crate::layout::{device_struct, float4};
use crate::scene::model::{Sampled, Vec3};

pub(crate) type Word = [f32; 4];
pub(super) type Numbers = [f64; NUMBER_FIELDS.len()];

device_struct! {
    /// A leaf's value is its shape's at `axes * (p - origin)`. The shape's numbers start in the
    /// `w` lanes, so that a sphere is one load.
    struct Leaf {
        origin: [f32; 4],
        x_axis: [f32; 4],
        y_axis: [f32; 4],
        z_axis: [f32; 4],
        more: [f32; 4],
        ninth: f32,
        material: u32,
        /// How many words after the leaf's start its further numbers are.
        words: u32,
        /// Of a baked solid; else 0.
        grain: f32,
    }
}

impl Leaf {
    pub(super) fn new(placement: &Placement, n: &Numbers, material: u32) -> Self {
        let axis = |row: usize| float4(placement.axes.row(row).transpose(), n[row + 1]);
        Self {
            origin: float4(placement.origin, n[0]),
            x_axis: axis(0),
            y_axis: axis(1),
            z_axis: axis(2),
            more: float4(Vec3::new(n[4], n[5], n[6]), n[7]),
            ninth: n[8] as f32,
            material,
            ..Self::default()
        }
    }
}

const WORDS_PER_LEAF: usize = size_of::<Leaf>() / size_of::<Word>();

/// Where kernels find each of a shape's numbers in a [`Leaf`].
pub(super) const NUMBER_FIELDS: [&str; 9] = [
    "origin.w", "x_axis.w", "y_axis.w", "z_axis.w", "more.x", "more.y", "more.z", "more.w", "ninth",
];

/// One buffer: all the leaves, then the words that they and the materials point to.
#[derive(Debug)]
pub(crate) struct Records {
    pub words: Vec<Word>,
    pub sampled: Vec<(Arc<Sampled>, usize)>,
    leaves_written: usize,
    /// Where the words made from data at an address are, so that copies of a letter share them.
    shared: HashMap<usize, usize>,
}

impl Records {
    pub(super) fn new(leaf_count: usize) -> Self {
        let words = vec![[0.0; 4]; WORDS_PER_LEAF * leaf_count];
        Self { words, sampled: Vec::new(), leaves_written: 0, shared: HashMap::new() }
    }

    /// Returns where they start.
    pub(super) fn add_words(&mut self, words: impl IntoIterator<Item = Word>) -> usize {
        let start = self.words.len();
        self.words.extend(words);
        start
    }

    pub(super) fn add_shared_words<T>(&mut self, data: &[T], make: fn(&[T]) -> Vec<Word>) -> usize {
        let address = data.as_ptr().addr();
        if !self.shared.contains_key(&address) {
            let start = self.add_words(make(data));
            self.shared.insert(address, start);
        }
        self.shared[&address]
    }

    /// Returns the word that is kept for saying where it is baked.
    pub(super) fn add_sampled(&mut self, sampled: &Arc<Sampled>) -> usize {
        *self.shared.entry(Arc::as_ptr(sampled).addr()).or_insert_with(|| {
            self.words.push([0.0; 4]);
            self.sampled.push_mut((sampled.clone(), self.words.len() - 1)).1
        })
    }

    /// Writes the next leaf. `words` is where its further numbers start.
    pub(super) fn add_leaf(&mut self, leaf: Leaf, words: usize) {
        let start = WORDS_PER_LEAF * self.leaves_written;
        let leaf = Leaf { words: (words - start) as u32, ..leaf };
        self.words[start..][..WORDS_PER_LEAF].copy_from_slice(bytemuck::cast_slice(&[leaf]));
        self.leaves_written += 1;
    }
}
