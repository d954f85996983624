//! The record that a device has of each shape and each domain op.

use std::collections::HashMap;

use nalgebra::{Matrix3, Vector3};
use rayon::prelude::*;

pub(super) use super::resident::Resident;
use super::transform::Transform;
use super::tree::Tree;
use crate::gpu::layout::{device_struct, float3};
use crate::math::Vec3;
use crate::parallel::MIN_PER_CORE;

pub(crate) type Word = [f32; 4];
pub(super) type Numbers = [f64; 9];

/// The number of a domain op's leaf that counts its isolevels.
pub(super) const ISOLEVEL_COUNT: usize = 8;

device_struct! {
    /// A leaf's value is its shape's at `axes * (p - origin)`. The shape's first numbers fill the
    /// vectors' `w` lanes, so that a sphere is one load.
    struct Leaf {
        origin: [f32; 3],
        number_0: f32,
        x_axis: [f32; 3],
        number_1: f32,
        y_axis: [f32; 3],
        number_2: f32,
        z_axis: [f32; 3],
        number_3: f32,
        numbers_4_to_7: [f32; 4],
        number_8: f32,
        material: u32,
        /// How many words after the leaf's start its further numbers are.
        words: u32,
        /// The size of the smallest features of a baked solid or a heightmap, or 0 for any other shape.
        grain: f32,
    }
}

impl Leaf {
    pub const WORDS: usize = size_of::<Self>() / size_of::<Word>();

    pub(super) fn new(transform: &Transform, numbers: &Numbers, material: u32) -> Self {
        let [number_0, number_1, number_2, number_3, numbers_4_to_7 @ .., number_8] =
            numbers.map(|number| number as f32);
        let [x_axis, y_axis, z_axis] =
            [0, 1, 2].map(|row| float3(transform.axes.row(row).transpose()));
        let origin = float3(transform.origin);
        Self {
            origin,
            number_0,
            x_axis,
            number_1,
            y_axis,
            number_2,
            z_axis,
            number_3,
            numbers_4_to_7,
            number_8,
            material,
            words: 0,
            grain: 0.0,
        }
    }

    pub(super) fn numbers(&self) -> Numbers {
        let [a, b, c, d] = self.numbers_4_to_7;
        [self.number_0, self.number_1, self.number_2, self.number_3, a, b, c, d, self.number_8]
            .map(f64::from)
    }

    /// Its origin, and the matrix whose rows are its axes.
    pub(super) fn frame(&self) -> (Vec3, Matrix3<f64>) {
        let axes = Matrix3::from([self.x_axis, self.y_axis, self.z_axis]).transpose();
        (Vector3::from(self.origin).cast(), axes.cast())
    }

    /// The OpenCL C for number `index` of the leaf that the expression `leaf` gives.
    pub(super) fn number(leaf: &str, index: usize) -> String {
        match index {
            0..4 => format!("leaf_number_{index}({leaf})"),
            4..8 => format!("({leaf}).numbers_4_to_7.s{}", index - 4),
            _ => format!("({leaf}).number_8"),
        }
    }
}

/// Names the numbers of a kind of leaf that has no declaration in the schema. For `struct Foo as
/// foo`, a kernel reads the SDF `bar` as `foo_bar(leaf)`.
macro_rules! leaf_numbers {
    ($(struct $name:ident as $prefix:ident { $($(#[$doc:meta])* $sdf:ident = $index:literal,)* })*) => {
        $(pub(super) struct $name {
            $($(#[$doc])* pub $sdf: f64,)*
        }

        impl From<$name> for Numbers {
            fn from(named: $name) -> Self {
                let mut numbers = Self::default();
                $(numbers[$index] = named.$sdf;)*
                numbers
            }
        })*

        pub(super) fn number_macros() -> String {
            let names = [$($((concat!(stringify!($prefix), "_", stringify!($sdf)), $index),)*)*];
            names.map(|(name, index)| format!("#define {name}(leaf) {}\n", Leaf::number("leaf", index))).concat()
                + &format!("#define op_isolevels(leaf) {}\n", Leaf::number("leaf", ISOLEVEL_COUNT))
        }
    };
}

leaf_numbers! {
    struct InstanceNumbers as instance {
        scale = 0,
        prototype = 1,
    }
    struct CurveNumbers as curve {
        scale = 0,
    }
    struct OutlineNumbers as outline {
        scale = 0,
        groups = 1,
    }
    struct PolyhedronNumbers as polyhedron {
        scale = 0,
    }
    struct BakedNumbers as baked {
        cell_size = 0,
        /// The lattice's least point.
        origin_x = 1,
        origin_y = 2,
        origin_z = 3,
        /// How many top bricks it has along each axis.
        roots_x = 4,
        roots_y = 5,
        roots_z = 6,
        /// The least distance from the lattice's edge to the surface, in cells.
        margin = 7,
    }
    struct HeightmapNumbers as heightmap {
        scale = 0,
        half_x = 1,
        half_y = 2,
        half_z = 3,
        /// Whether only its sign shapes the scene.
        is_sign_enough = 4,
    }
    struct FractalNumbers as fractal {
        scale = 0,
        iterations = 1,
        escape_radius = 2,
        step_count = 3,
        container_cube = 4,
        container_ball = 5,
        core_cube = 6,
        core_ball = 7,
        lipschitz = 8,
    }
    struct FormulaNumbers as formula {
        scale = 0,
        gain = 1,
        inner_lipschitz = 2,
        /// The step through space where the formula gives NaN.
        blind_step = 3,
        half_x = 4,
        half_y = 5,
        half_z = 6,
        has_grid = 7,
        lipschitz = 8,
    }
}

/// One buffer: all the leaves, then the words that they and the materials point to.
#[derive(Debug)]
pub(crate) struct Records {
    pub words: Vec<Word>,
    pub residents: Vec<(Resident, usize)>,
    /// The place of the leaf that has slot 0. The planes come before it.
    first_slot: usize,
    /// Where the words made from data at an address are, so that copies of a letter share them.
    shared: HashMap<usize, usize>,
}

impl Records {
    /// Writes the leaves of the tree's planes and shapes, and keeps room for those of its domain ops. What a
    /// leaf points to comes later.
    pub(super) fn new(tree: &Tree) -> Self {
        let (first_slot, slots) = (tree.planes.len(), tree.shapes.len() + tree.ops.len());
        let leaf_in = |slot: usize| {
            let near =
                &tree.shapes[slot.saturating_sub(tree.ops.len())..tree.shapes.len().min(slot + 1)];
            let found = near.binary_search_by_key(&slot, |shape| shape.slot);
            found.map_or(Leaf::default(), |index| near[index].leaf)
        };
        let mut leaves = Vec::with_capacity(first_slot + slots);
        leaves.extend(tree.planes.iter().map(|plane| plane.leaf));
        leaves.par_extend((0..slots).into_par_iter().with_min_len(MIN_PER_CORE).map(leaf_in));
        let words = bytemuck::cast_vec(leaves);
        Self { words, residents: Vec::new(), first_slot, shared: HashMap::new() }
    }

    /// Returns the index of the first word.
    pub(super) fn add_words(&mut self, words: impl IntoIterator<Item = Word>) -> usize {
        let start = self.words.len();
        self.words.extend(words);
        start
    }

    /// Returns the index of the struct's first word.
    pub(super) fn add_struct(&mut self, record: impl bytemuck::Pod) -> usize {
        self.add_words(bytemuck::cast_slice(&[record]).iter().copied())
    }

    /// Returns the index of the first of the words that are made from the data at `address`.
    pub(super) fn add_shared<I>(&mut self, address: usize, make: impl FnOnce() -> I) -> usize
    where
        I: IntoIterator<Item = Word>,
    {
        if !self.shared.contains_key(&address) {
            let start = self.add_words(make());
            self.shared.insert(address, start);
        }
        self.shared[&address]
    }

    /// Returns the word that is kept for saying where it is.
    pub(super) fn add_resident(&mut self, resident: Resident) -> usize {
        *self.shared.entry(resident.address()).or_insert_with(|| {
            self.words.push([0.0; 4]);
            self.residents.push_mut((resident, self.words.len() - 1)).1
        })
    }

    /// `words` is where the leaf's further numbers start.
    pub(super) fn set_leaf(&mut self, slot: usize, leaf: Leaf, words: usize) {
        let start = Leaf::WORDS * (self.first_slot + slot);
        let leaf = Leaf { words: (words - start) as u32, ..leaf };
        self.words[start..][..Leaf::WORDS].copy_from_slice(bytemuck::cast_slice(&[leaf]));
    }
}
