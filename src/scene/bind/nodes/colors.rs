//! The materials that come of the colours in designs and in files of points.

use std::sync::Arc;

use foldhash::HashMap;

use super::Unroller;
use crate::math::Vec3;

/// A colour, and the material that gives all else.
pub(in crate::scene::bind) type Tint = (u32, Vec3);

/// Each tint's index, by its bits. Forks share them until one adds to them.
#[derive(Clone, Default)]
pub(super) struct Colors(Arc<HashMap<(u32, [u64; 3]), u32>>);

impl Colors {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn into_tints(self) -> Vec<Tint> {
        let mut tints = vec![Tint::default(); self.len()];
        for (&(material, bits), &index) in self.0.iter() {
            tints[index as usize] = (material, bits.map(f64::from_bits).into());
        }
        tints
    }

    fn index(&mut self, (material, color): Tint) -> u32 {
        let (key, next) = ((material, color.map(f64::to_bits).into()), self.len() as u32);
        self.0
            .get(&key)
            .copied()
            .unwrap_or_else(|| *Arc::make_mut(&mut self.0).entry(key).or_insert(next))
    }
}

impl Unroller<'_> {
    pub(super) fn default_material(&self) -> u32 {
        self.binder.ast.materials.len() as u32
    }

    /// `material` in another colour. Such materials follow the default one.
    pub(super) fn tinted(&mut self, material: u32, color: Vec3) -> u32 {
        // The shapes of a cloud or of an `over` are never seen.
        if self.nesting.depth > 0 {
            return material;
        }
        self.default_material() + 1 + self.colors.index((material, color))
    }

    /// Whether a file's colours show in this material, as they do unless it has one of its own.
    pub(super) fn takes_colors(&self, material: u32) -> bool {
        let own = self.binder.ast.materials.get(material as usize);
        material == self.default_material() || own.is_some_and(|own| own.color.is_none())
    }
}
