//! The records of a material with layers of patterns, as `kernels/shading/layers.cl` reads them.
//!
//! A material's values are one `float16`: its colour, its numbers, and last a lane that is 0 where it covers the
//! bumps beneath it. A stop has NaN in each lane that it leaves as it is.

use std::collections::HashMap;

use nalgebra::Matrix3;

use super::cpu;
use super::leaf::{Records, Resident, Word};
use super::material::{device_params, recentred};
use super::transform::Transform;
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4};
use crate::scene::graph::{self, Fractal, Geometry, NodeKind, SceneGraph, SurfaceParams};
use crate::scene::limits::MIXED_MATERIALS;
use crate::scene::schema::{Combiner, Pattern};

device_struct! {
    /// Its layers follow it. Every place is the index of a word of the records.
    struct LayeredMaterial {
        values: [[f32; 4]; 4],
        layer_count: u32,
        /// How many domain ops lie around its patterns' space.
        op_depth: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    struct Layer {
        terms: u32,
        term_count: u32,
        stops: u32,
        stop_count: u32,
        bump: f32,
        unused: u32,
        padding: [u32; 2],
    }
}

device_struct! {
    struct LayerStop {
        values: [[f32; 4]; 4],
        position: f32,
        /// The place of a [`LayeredMaterial`] that gives the other values, or 0.
        material: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    struct PatternTerm {
        /// The transform into the pattern's space, and the length in the world of its unit.
        origin: [f32; 3],
        scale: f32,
        x_axis: [f32; 3],
        /// The position is `gain * (value - low)`.
        low: f32,
        y_axis: [f32; 3],
        gain: f32,
        z_axis: [f32; 3],
        weight: f32,
        /// The pattern's own as declared, and its measure.
        numbers: [f32; 4],
        warp: [f32; 4],
        pattern: u32,
        combiner: u32,
        is_clamped: u32,
        /// The place of the word that says where its picture is.
        texture: u32,
    }
}

pub(super) fn declaration() -> String {
    let named = |name: &str, number| defines(&[(&name.to_uppercase(), number)]);
    let patterns = Pattern::ALL.iter().map(|&own| {
        let name = own.declaration().name;
        let measures = (0..).zip(own.measures()).map(|(at, it)| named(&format!("{name}_{it}"), at));
        named(name, own as u32) + &measures.collect::<String>()
    });
    let combiners = Combiner::ALL
        .iter()
        .map(|&own| named(&format!("combiner_{}", own.declaration().name), own as u32));
    let structs = [
        LayeredMaterial::typedef(),
        Layer::typedef(),
        LayerStop::typedef(),
        PatternTerm::typedef(),
    ];
    let limit = named("max_mixed_materials", MIXED_MATERIALS.0 as u32);
    patterns.chain(combiners).chain(structs).chain([limit]).collect()
}

pub(super) struct LayerRecorder<'a> {
    graph: &'a SceneGraph,
    /// The range of each trap, by the address of its term.
    trap_ranges: HashMap<usize, [f64; 2]>,
}

/// A material of the scene graph, in one space.
#[derive(Clone, Copy)]
struct Use<'a> {
    index: u32,
    transform: &'a Transform,
    op_depth: usize,
}

impl<'a> LayerRecorder<'a> {
    pub fn new(graph: &'a SceneGraph) -> Self {
        Self { graph, trap_ranges: HashMap::new() }
    }

    /// Returns where its words start.
    pub fn record(
        &mut self,
        index: u32,
        transform: &Transform,
        op_depth: usize,
        records: &mut Records,
    ) -> u32 {
        self.material(
            &self.graph.materials[index as usize],
            Use { index, transform, op_depth },
            records,
        )
    }

    fn material(&mut self, material: &graph::Material, used: Use, records: &mut Records) -> u32 {
        let layers: Vec<_> =
            material.layers.iter().map(|own| self.layer(own, used, records)).collect();
        let start = records.add_struct(LayeredMaterial {
            values: values(&material.params, 0.0),
            layer_count: layers.len() as u32,
            op_depth: used.op_depth as u32,
            unused: [0; 2],
        });
        records.add_words(words(&layers));
        start as u32
    }

    fn layer(&mut self, layer: &graph::Layer, used: Use, records: &mut Records) -> Layer {
        let first = layer.stops.first().map_or(0.0, |stop| stop.position);
        let mut terms: Vec<_> =
            layer.terms.iter().map(|own| self.term(own, first, used, records)).collect();
        // The stops of a far gradient are moved, since adding to its position would round that.
        let shift = match &mut terms[..] {
            [(only, low)] if only.is_clamped == 0 => -std::mem::take(low),
            _ => 0.0,
        };
        let terms: Vec<_> =
            terms.into_iter().map(|(own, low)| PatternTerm { low: low as f32, ..own }).collect();
        let stop = |stop: &graph::LayerStop| {
            let (values, material) = match stop.material.as_deref() {
                Some(plain) if plain.layers.is_empty() => {
                    (values(&stop.params.or(&plain.params), 0.0), 0)
                }
                other => (
                    values(&stop.params, f32::NAN),
                    other.map_or(0, |it| self.material(it, used, records)),
                ),
            };
            LayerStop { values, position: (stop.position - shift) as f32, material, unused: [0; 2] }
        };
        let stops: Vec<_> = layer.stops.iter().map(stop).collect();
        let is_shared =
            shift == 0.0 && stops.iter().all(|stop| stop.material == 0) && !stops.is_empty();
        let stops_start = match is_shared {
            true => records.add_shared(layer.stops.as_ptr().addr(), || words(&stops)),
            false => records.add_words(words(&stops)),
        };
        Layer {
            terms: records.add_words(words(&terms)) as u32,
            term_count: terms.len() as u32,
            stops: stops_start as u32,
            stop_count: stops.len() as u32,
            bump: (layer.bump * used.transform.scale) as f32,
            ..Layer::default()
        }
    }

    /// Also returns its `low`, in double precision.
    fn term(
        &mut self,
        term: &graph::PatternTerm,
        first: f64,
        used: Use,
        records: &mut Records,
    ) -> (PatternTerm, f64) {
        let (transform, shift) =
            recentred(term, term.range.map_or(first, |[low, _]| low), used.transform);
        let mut axes = Matrix3::from_diagonal(&term.stretch.map(f64::recip)) * transform.axes
            / transform.scale;
        if term.pattern == Pattern::Image {
            axes = self.graph.up.rotation().tr_mul(&axes);
        }
        let [x_axis, y_axis, z_axis] = [0, 1, 2].map(|row| float3(axes.row(row).transpose()));
        let [least, most] = if term.pattern == Pattern::Trap {
            self.trap_range(term, used.index)
        } else {
            [0.0, 1.0]
        };
        let [low, high] =
            term.range.unwrap_or([0.0, 1.0]).map(|share| least + share * (most - least));
        let number = |at: usize| term.numbers.get(at).map_or(0.0, |&own| own as f32);
        let texture = term.texture.clone().map(|own| records.add_resident(Resident::Texture(own)));
        let own = PatternTerm {
            origin: float3(transform.origin),
            scale: transform.scale as f32,
            x_axis,
            low: 0.0,
            y_axis,
            gain: (high - low).recip().clamp(-1e12, 1e12) as f32,
            z_axis,
            weight: term.weight as f32,
            numbers: [number(0), number(1), number(2), term.measure as f32],
            warp: float4(term.warp.unwrap_or_default()),
            pattern: term.pattern as u32,
            combiner: term.combiner as u32,
            is_clamped: (term.range.is_some() || term.pattern == Pattern::Trap).into(),
            texture: texture.unwrap_or(0) as u32,
        };
        (own, low - shift)
    }

    /// It is taken from the first fractal that has the material.
    fn trap_range(&mut self, term: &graph::PatternTerm, material: u32) -> [f64; 2] {
        let fractal = |node: &'a graph::Node| -> Option<&'a Fractal> {
            let NodeKind::Shape(Geometry::Fractal(own)) = &node.kind else { return None };
            (node.material == material).then_some(own)
        };
        let trap = (term.measure, crate::math::Vec3::from_column_slice(&term.numbers));
        let find = || cpu::trap_range(self.graph.nodes.iter().find_map(fractal)?, trap);
        *self
            .trap_ranges
            .entry(std::ptr::from_ref(term).addr())
            .or_insert_with(|| find().unwrap_or([0.0, 1.0]))
    }
}

fn values(params: &SurfaceParams, last: f32) -> [Word; 4] {
    const _: () = assert!(3 + SurfaceParams::COUNT < 16);
    let (mut lanes, numbers) = ([last; 16], device_params(params).map(|(_, value)| value));
    lanes
        .iter_mut()
        .zip(params.color.iter().copied().chain(numbers))
        .for_each(|(lane, own)| *lane = own as f32);
    bytemuck::cast(lanes)
}

fn words(structs: &[impl bytemuck::Pod]) -> Vec<Word> {
    bytemuck::pod_collect_to_vec(structs)
}
