//! Large data that stays on a device while the records before it change.

use std::sync::Arc;

use super::Word;
use super::boundary::Soup;
use crate::scene::assets::{Heightmap, Polyhedron, Texture};
use crate::scene::graph::BakedShape;

#[derive(Debug)]
pub(crate) enum Resident {
    Baked(Arc<BakedShape>),
    Polyhedron(Arc<Polyhedron>),
    Texture(Arc<Texture>),
    Heightmap(Arc<Heightmap>),
}

impl Resident {
    pub(super) fn address(&self) -> usize {
        match self {
            Self::Baked(own) => Arc::as_ptr(own).addr(),
            Self::Polyhedron(own) => Arc::as_ptr(own).addr(),
            Self::Texture(own) => Arc::as_ptr(own).addr(),
            Self::Heightmap(own) => Arc::as_ptr(own).addr(),
        }
    }

    pub fn digest(&self) -> [u8; 32] {
        match self {
            Self::Baked(own) => own.digest(),
            Self::Polyhedron(own) => own.digest,
            Self::Texture(own) => own.digest,
            Self::Heightmap(own) => own.digest,
        }
    }
}

impl Polyhedron {
    /// As `kernels/sdf/polyhedron.cl` reads them.
    pub fn words(&self) -> Vec<Word> {
        Soup::of_polyhedron(self).words()
    }
}

impl Texture {
    /// Its sides and its number of levels, and then its texels.
    pub fn words(&self) -> impl Iterator<Item = Word> {
        let pairs =
            self.texels.chunks(2).map(|pair| bytemuck::cast([pair[0], pair[pair.len() - 1]]));
        [bytemuck::cast([self.size[0], self.size[1], self.levels, 0])].into_iter().chain(pairs)
    }
}

impl Heightmap {
    /// As `kernels/sdf/heightmap.cl` reads them: its sides and its number of levels, the word at which each level
    /// starts, the heights, and the levels.
    pub fn words(&self) -> Vec<Word> {
        let (mut header, mut words) = ([0; 20], vec![[0.0; 4]; 5]);
        header[..3].copy_from_slice(&[self.size[0], self.size[1], self.levels.len()]);
        words.extend(bytemuck::pod_collect_to_vec::<_, Word>(&self.heights));
        for (start, level) in header[4..].iter_mut().zip(&self.levels) {
            *start = words.len();
            words.extend(bytemuck::pod_collect_to_vec::<_, Word>(level));
        }
        words[..5].copy_from_slice(bytemuck::cast_slice(&header.map(|own| own as u32)));
        words
    }
}
