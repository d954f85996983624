//! Materials as a device has them. One with a pattern has a copy for each space that it lies in.

use std::collections::HashMap;

use super::leaf::{Records, Word};
use super::placement::Placement;
use crate::layout::{device_struct, float4};
use crate::scene::catalog::Pattern;
use crate::scene::model::{self, Ramp, Vec3, Vec4};

/// Far noise is moved by whole multiples of so many times its size.
const NOISE_SIZES: f64 = 256.0;

device_struct! {
    struct Material {
        /// Albedo, then metallic.
        color: [f32; 4],
        /// Roughness, specular, emission and transmission.
        finish: [f32; 4],
        /// The index of refraction, then 1 over the depth.
        glass: [f32; 2],
        /// Where the words of its ramp start among the records, or 0.
        ramp: u32,
        unused: u32,
    }
}

/// A material, in the space of a placement that has this many scopes around it.
type Use = (u32, Placement, usize);

#[derive(Default)]
pub(super) struct Palette {
    uses: Vec<Use>,
    /// By material and anchor.
    indices: HashMap<(u32, u32), u32>,
}

impl Palette {
    /// The index of a material with a pattern. `space` gives its anchor's placement and depth.
    pub fn index(
        &mut self,
        materials: &[model::Material],
        material: u32,
        anchor: u32,
        space: (Placement, usize),
    ) -> u32 {
        *self.indices.entry((material, anchor)).or_insert_with(|| {
            self.uses.push((material, space.0, space.1));
            (materials.len() + self.uses.len() - 1) as u32
        })
    }

    /// The pattern of the material that [`Self::index`] gave this index.
    pub fn pattern(&self, materials: &[model::Material], index: u32) -> Option<Pattern> {
        let (material, ..) = self.uses[(index as usize).checked_sub(materials.len())?];
        Some(materials[material as usize].ramp.as_ref()?.pattern)
    }

    /// The material of this index, with a pattern or without.
    pub fn material<'a>(
        &self,
        materials: &'a [model::Material],
        index: u32,
    ) -> &'a model::Material {
        let used = (index as usize).checked_sub(materials.len());
        &materials[used.map_or(index, |used| self.uses[used].0) as usize]
    }

    /// How many scopes lie around the space of that material's pattern.
    pub fn depth(&self, materials: &[model::Material], index: u32) -> usize {
        (index as usize).checked_sub(materials.len()).map_or(0, |used| self.uses[used].2)
    }

    pub fn record(&self, materials: &[model::Material], records: &mut Records) -> Vec<Material> {
        let plain = |model::Material { finish, glass, .. }: &model::Material| Material {
            color: float4(finish.color, finish.metallic),
            finish: [finish.roughness, finish.specular, finish.emission, finish.transmission]
                .map(|n| n as f32),
            glass: [glass.ior as f32, glass.depth.recip().min(1e15) as f32],
            ..Material::default()
        };
        let placed = self.uses.iter().filter_map(|(index, placement, depth)| {
            let material = &materials[*index as usize];
            let ramp = record_ramp(material.ramp.as_ref()?, placement, *depth, records);
            Some(Material { ramp, ..plain(material) })
        });
        materials.iter().map(plain).chain(placed).collect()
    }
}

/// The words that `kernels/patterns.cl` reads.
fn record_ramp(ramp: &Ramp, placement: &Placement, depth: usize, records: &mut Records) -> u32 {
    let (placement, shift) = brought_near(ramp, placement);
    let stops = match shift {
        0.0 => records.add_shared_words(&ramp.stops, |stops| stop_words(stops, 0.0)),
        _ => records.add_words(stop_words(&ramp.stops, shift)),
    };
    let row = |row: usize| float4(placement.axes.row(row).transpose() / placement.scale, 0.0);
    let numbers = Vec4::from_fn(|index, _| ramp.numbers.get(index).copied().unwrap_or(0.0));
    let header = [ramp.pattern as usize, depth, ramp.stops.len(), records.words.len() - stops];
    let header = bytemuck::cast(header.map(|count| count as u32));
    records.add_words([
        header,
        float4(placement.origin, 0.0),
        row(0),
        row(1),
        row(2),
        numbers.cast().into(),
    ]) as u32
}

fn stop_words(stops: &[(f64, Vec3)], shift: f64) -> Vec<Word> {
    stops.iter().map(|(position, color)| float4(*color, position - shift)).collect()
}

/// A far origin would round a pattern's detail away. Returns a nearer placement, and how much less
/// the pattern's value is there.
fn brought_near(ramp: &Ramp, placement: &Placement) -> (Placement, f64) {
    let period = |sizes: f64| Vec3::repeat(sizes * ramp.numbers[0] * placement.scale);
    match ramp.pattern {
        Pattern::Checker => (placement.modulo(period(2.0)), 0.0),
        // Noise does not repeat, but one far part of it is as good as another.
        Pattern::Noise => (placement.modulo(period(NOISE_SIZES)), 0.0),
        Pattern::Gradient => {
            let direction = Vec3::from_column_slice(&ramp.numbers).normalize();
            let shift = -(placement.axes * placement.origin).dot(&direction) / placement.scale;
            let first = ramp.stops[0].0;
            match (first - shift).abs() < first.abs() / 16.0 {
                true => (Placement { origin: Vec3::zeros(), ..*placement }, shift),
                false => (*placement, 0.0),
            }
        }
        Pattern::Orbit => (*placement, 0.0),
    }
}
