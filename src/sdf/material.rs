//! Materials as a device has them. One with a pattern has a copy for each space that it lies in.

use std::collections::HashMap;

use super::layers::LayerRecorder;
use super::leaf::{Records, Word};
use super::transform::Transform;
use crate::gpu::layout::{DeviceStruct, device_struct, float3, float4};
use crate::math::Vec3;
use crate::scene::graph::{self, Layer, LayerStop, PatternTerm, SceneGraph, SurfaceParams};
use crate::scene::schema::Pattern;

/// Far noise is moved by whole multiples of so many times its size.
const NOISE_SIZES: f64 = 256.0;

const PARAM_WORDS: usize = SurfaceParams::COUNT.div_ceil(4);

device_struct! {
    struct Material {
        albedo: [f32; 3],
        /// Where its pattern starts among the records' words, or 0 if it has none. That is a [`ColorRamp`], or
        /// in a program with layers a `LayeredMaterial`.
        ramp: u32,
        /// The values of [`device_params`], in order.
        params: [[f32; 4]; PARAM_WORDS],
    }
}

device_struct! {
    /// A pattern, and the colours along its values.
    struct ColorRamp {
        pattern: u32,
        /// How many domain ops lie around the pattern's space.
        op_depth: u32,
        stop_count: u32,
        /// How many words before this its stops start.
        words_to_stops: u32,
        /// The transform into the pattern's space.
        origin: [f32; 4],
        x_axis: [f32; 4],
        y_axis: [f32; 4],
        z_axis: [f32; 4],
        /// The pattern's own, as declared.
        numbers: [f32; 4],
    }
}

device_struct! {
    struct ColorStop {
        color: [f32; 3],
        position: f32,
    }
}

impl Material {
    /// The struct, and the macros that list its params for `kernels/shading/material.cl`.
    pub fn declaration() -> String {
        let entry = |(index, (name, _))| format!(" DO({name}, {index}, s{:x})", index + 3);
        let all: Vec<_> = device_params(&SurfaceParams::DEFAULT).enumerate().map(entry).collect();
        let (common, rare) = all.split_at(SurfaceParams::COMMON_COUNT);
        format!(
            "{}#define FOR_EACH_COMMON_PARAM(DO){}\n#define FOR_EACH_RARE_PARAM(DO){}\n",
            Self::typedef(),
            common.concat(),
            rare.concat()
        )
    }
}

/// The names and the values that kernels have. Absorption goes with the inverse of the depth, so
/// that is what they blend.
pub(super) fn device_params(params: &SurfaceParams) -> impl Iterator<Item = (&'static str, f64)> {
    let names = SurfaceParams::PARAMETERS.map(|parameter| parameter.name);
    names.into_iter().zip(params.numbers()).map(|(name, value)| match name {
        "depth" => ("inverse_depth", value.recip().clamp(0.0, 1e15)),
        _ => (name, value),
    })
}

/// A material, in the space of a transform that has this many domain ops around it.
type Use = (u32, Transform, usize);

#[derive(Default)]
pub(super) struct MaterialTable {
    uses: Vec<Use>,
    /// The index of each use, by material and anchor.
    indices: HashMap<(u32, u32), u32>,
}

impl MaterialTable {
    /// The index of a material with a pattern. `space` gives its anchor's transform and depth.
    pub fn index(
        &mut self,
        materials: &[graph::Material],
        material: u32,
        anchor: u32,
        space: (Transform, usize),
    ) -> u32 {
        *self.indices.entry((material, anchor)).or_insert_with(|| {
            self.uses.push((material, space.0, space.1));
            (materials.len() + self.uses.len() - 1) as u32
        })
    }

    /// Takes in the uses of `other`, whose anchors `anchor` renumbers. Returns the index here of each.
    pub fn merge(
        &mut self,
        materials: &[graph::Material],
        other: &Self,
        anchor: impl Fn(u32) -> u32,
    ) -> Vec<u32> {
        let mut keys: Vec<_> = other.indices.iter().map(|(&key, &index)| (index, key)).collect();
        keys.sort_unstable();
        let merged =
            keys.into_iter().zip(&other.uses).map(|((_, key), &(material, transform, depth))| {
                self.index(materials, material, anchor(key.1), (transform, depth))
            });
        merged.collect()
    }

    pub fn is_empty(&self) -> bool {
        self.uses.is_empty()
    }

    /// Whether [`Self::index`] gave this index.
    pub fn is_patterned(materials: &[graph::Material], index: u32) -> bool {
        index as usize >= materials.len()
    }

    /// The material of this index, with a pattern or without.
    pub fn material<'a>(
        &self,
        materials: &'a [graph::Material],
        index: u32,
    ) -> &'a graph::Material {
        let used = (index as usize).checked_sub(materials.len());
        &materials[used.map_or(index, |used| self.uses[used].0) as usize]
    }

    /// How many domain ops lie around the space of that material's pattern.
    pub fn depth(&self, materials: &[graph::Material], index: u32) -> usize {
        (index as usize).checked_sub(materials.len()).map_or(0, |used| self.uses[used].2)
    }

    /// With `has_layers`, every pattern is recorded for a program that evaluates layers.
    pub fn record(
        &self,
        graph: &SceneGraph,
        has_layers: bool,
        records: &mut Records,
    ) -> Vec<Material> {
        let plain = |graph::Material { params, .. }: &graph::Material| {
            let mut material = Material { albedo: float3(params.color), ..Material::default() };
            for (place, (_, value)) in
                material.params.as_flattened_mut().iter_mut().zip(device_params(params))
            {
                *place = value as f32;
            }
            material
        };
        let mut recorder = LayerRecorder::new(graph);
        let transformed = self.uses.iter().map(|&(index, ref transform, depth)| {
            let material = &graph.materials[index as usize];
            let ramp = match material.color_ramp().filter(|_| !has_layers) {
                Some(ramp) => record_ramp(ramp, transform, depth, records),
                None => recorder.record(index, transform, depth, records),
            };
            Material { ramp, ..plain(material) }
        });
        graph.materials.iter().map(plain).chain(transformed).collect()
    }
}

/// Returns where its words start.
fn record_ramp(ramp: &Layer, transform: &Transform, depth: usize, records: &mut Records) -> u32 {
    let term = &ramp.terms[0];
    let (transform, shift) = recentred(term, ramp.stops[0].position, transform);
    let stops = match shift {
        0.0 => records.add_shared(ramp.stops.as_ptr().addr(), || stop_words(&ramp.stops, 0.0)),
        _ => records.add_words(stop_words(&ramp.stops, shift)),
    };
    let row = |row: usize| float4(transform.axes.row(row).transpose() / transform.scale);
    records.add_struct(ColorRamp {
        pattern: term.pattern as u32,
        op_depth: depth as u32,
        stop_count: ramp.stops.len() as u32,
        words_to_stops: (records.words.len() - stops) as u32,
        origin: float4(transform.origin),
        x_axis: row(0),
        y_axis: row(1),
        z_axis: row(2),
        numbers: std::array::from_fn(|index| {
            term.numbers.get(index).map_or(0.0, |&number| number as f32)
        }),
    }) as u32
}

fn stop_words(stops: &[LayerStop], shift: f64) -> Vec<Word> {
    let word = |LayerStop { position, params, .. }: &LayerStop| {
        bytemuck::cast(ColorStop {
            color: float3(params.color),
            position: (position - shift) as f32,
        })
    };
    stops.iter().map(word).collect()
}

/// A far origin would round a pattern's detail away. Returns a nearer transform, and how much less
/// the pattern's value is there. `first` is a position that matters.
pub(super) fn recentred(term: &PatternTerm, first: f64, transform: &Transform) -> (Transform, f64) {
    let period = |sizes: f64| sizes * term.numbers[0] * transform.scale * term.stretch;
    match term.pattern {
        Pattern::Checker => (transform.modulo(period(2.0)), 0.0),
        // Noise does not repeat, but one far part of it is as good as another.
        Pattern::Noise | Pattern::Cells | Pattern::Marble | Pattern::Wood | Pattern::Image => {
            (transform.modulo(period(NOISE_SIZES)), 0.0)
        }
        Pattern::Gradient => {
            let direction =
                Vec3::from_column_slice(&term.numbers).normalize().component_div(&term.stretch);
            let shift = -(transform.axes * transform.origin).dot(&direction) / transform.scale;
            match (first - shift).abs() < first.abs() / 16.0 {
                true => (Transform { origin: Vec3::zeros(), ..*transform }, shift),
                false => (*transform, 0.0),
            }
        }
        Pattern::Orbit | Pattern::Trap | Pattern::Curvature | Pattern::Occlusion => {
            (*transform, 0.0)
        }
    }
}
