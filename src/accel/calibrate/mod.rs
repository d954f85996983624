//! Finds, on a device, how steep each formula is and where its shape lies.
//!
//! A formula with no `bounds` is first sampled in nested grids that reach far out. If its shape ends,
//! the box around it is sampled again until that stops shrinking. A formula that proves to be a
//! distance gets one Lipschitz bound. Any other gets a grid of them, which `kernels/sdf/formula.cl`
//! reads.

#[cfg(test)]
mod device_tests;
mod role;
mod sampler;
mod samples;
mod slopes;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest, Sha256};

use crate::console::log;
use crate::error::Result;
use crate::gpu::cl::Context;
use crate::math::{Aabb, Vec3};
use crate::process::suspects;
use crate::scene::graph::{Calibration, Formula, Geometry, NestedCells, NodeKind, SceneGraph};
use crate::scene::{Code, Diagnostic, Language, Sources};
use crate::shared::shared;
use role::Role;
use sampler::Sampler;
#[cfg(test)]
pub(crate) use sampler::{CellSample, Sampling};
use samples::Samples;

/// The cells along the longest side of a box, for a scene with few formulas and for one with many.
const SIDES: [f64; 2] = [32.0, 8.0];
/// The cells along a box whose slope is given, which is sampled only for a loop that never ends.
const TRIAL_SIDE: f64 = 4.0;
/// Up to so many formulas get the finest cells. More share about the same number of samples.
const FEW_FORMULAS: f64 = 4.0;
/// Of one code with more different numbers than this, only so many are sampled.
const MAX_SAMPLED: usize = 128;
/// Each round of fitting a box can make it eight times smaller, or more.
const MAX_ROUNDS: usize = 6;
/// The cells for a formula with no box reach from an eighth of a unit to 32,768 units.
const ALL_SPACE: NestedCells = NestedCells {
    centre: Vec3::new(0.0, 0.0, 0.0),
    cell_size: 0.125 / 6.0,
    counts: [12; 3],
    levels: 19,
};

/// The default has no device, and leaves formulas as they are.
#[derive(Debug, Default)]
pub(crate) struct Calibrator {
    context: Option<Context>,
    /// One for each formula of the last scene, by its text.
    samplers: Mutex<BTreeMap<String, Sampler>>,
}

/// The nodes that have one code with the same numbers, and the same role.
struct Instance<'a> {
    formula: &'a Formula,
    role: Role,
    nodes: Vec<usize>,
}

impl Calibrator {
    pub fn new(context: &Context) -> Self {
        Self { context: Some(context.clone()), samplers: Mutex::default() }
    }

    /// Gives each formula its calibration, and prints the compiler's warnings when a code is new.
    pub fn calibrated(&self, mut graph: SceneGraph) -> Result<SceneGraph> {
        let Some(context) = &self.context else { return Ok(graph) };
        let by_code = instances(&graph);
        let codes: Vec<_> = by_code
            .values()
            .filter_map(|all| all.values().next())
            .map(|it| &it.formula.code)
            .collect();
        let in_opencl = codes.iter().filter(|code| code.language == Language::OpenCl);
        suspects::name(in_opencl.map(|code| graph.sources.describe(code.node).1));

        let mut samplers = self.samplers.lock().unwrap_or_else(PoisonError::into_inner);
        // An edit with a mistake takes turns with the scene that is still on show.
        if samplers.len() > 2 * codes.len() + 2 {
            samplers.retain(|text, _| codes.iter().any(|code| code.text == *text));
        }
        let count: usize = by_code.values().map(|all| all.len().min(MAX_SAMPLED)).sum();
        let side =
            (SIDES[0] * (FEW_FORMULAS / count as f64).cbrt()).clamp(SIDES[1], SIDES[0]).round();
        let mut found = Vec::new();
        for (all, code) in by_code.values().zip(codes) {
            if !samplers.contains_key(&code.text) {
                samplers.insert(code.text.clone(), Sampler::new(context, code, &graph.sources)?);
            }
            let sampler = samplers.get_mut(&code.text).expect("it has just been made");
            let digest_of_code = digest(code);
            let mut of = |(numbers, instance): (&Vec<u64>, &Instance)| {
                let digest = digest_of_code.clone().chain_update(bytemuck::cast_slice(numbers));
                shared(digest.chain_update(side.to_le_bytes()).finalize().into(), || {
                    calibration(sampler, instance, side, &graph.sources)
                })
            };
            let stride = all.len().div_ceil(MAX_SAMPLED);
            let mut own = all.iter().step_by(stride).map(&mut of).collect::<Result<Vec<_>>>()?;
            if stride > 1 {
                let common = Arc::new(slopes::covering(&own));
                let given =
                    |it: &Instance| it.formula.slope.map(Calibration::of_slope).map(Arc::new);
                own = all.values().map(|it| given(it).unwrap_or_else(|| common.clone())).collect();
            }
            for (instance, own) in all.values().zip(own) {
                found.extend(instance.nodes.iter().map(|&node| (node, own.clone())));
            }
        }
        for (node, calibration) in found {
            if let NodeKind::Shape(Geometry::Formula(formula)) = &mut graph.nodes[node].kind {
                formula.calibration = Some(calibration);
            }
        }
        Ok(graph)
    }
}

/// The scene's formulas by their code, and then by the bits of all else that a calibration depends on.
fn instances(graph: &SceneGraph) -> BTreeMap<usize, BTreeMap<Vec<u64>, Instance<'_>>> {
    let mut by_code = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (node, formula, role) in role::of_formulas(graph) {
        let [x, y, z] = formula.half_extent.unwrap_or_default().into();
        let others =
            [x, y, z, formula.slope.unwrap_or(0.0), role.reach, role.must_stay_endless.into()];
        let numbers = formula.values.iter().chain(&others).map(|number| number.to_bits());
        let all = by_code.entry(formula.code.id).or_default();
        all.entry(numbers.collect())
            .or_insert(Instance { formula, role, nodes: Vec::new() })
            .nodes
            .push(node);
    }
    by_code
}

fn digest(code: &Code) -> Sha256 {
    let pictures =
        code.pictures.iter().map(|picture| picture.as_ref().map_or([0; 32], |it| it.digest));
    pictures.fold(Sha256::new().chain_update(&code.text), Sha256::chain_update)
}

fn calibration(
    sampler: &mut Sampler,
    &Instance { formula, role, .. }: &Instance,
    side: f64,
    sources: &Sources,
) -> Result<Calibration> {
    let mut sample = |layout| {
        let samples = sampler.sample(formula, role.reach, layout, sources)?;
        let Some(number) = samples.endless_loop() else { return Ok(samples) };
        let span = formula.code.loops.get(number - 1).copied().unwrap_or(formula.code.node);
        let hint = format!(
            "the limit is {} operations for each point within the `bounds`",
            Code::MAX_WORK
        );
        Err(Diagnostic::new("this loop does not end in time", span, hint).report(sources))
    };
    let (bounds, samples) = match formula.half_extent {
        Some(half) => {
            let side = if formula.slope.is_some() { TRIAL_SIDE } else { side };
            (Aabb::INFINITE, sample(cells_in(&Aabb::around(Vec3::zeros(), half), side))?)
        }
        None if role.must_stay_endless => (Aabb::INFINITE, sample(ALL_SPACE)?),
        None => fit_bounds(formula, side, sample)?,
    };
    if formula.slope.is_none()
        && samples.occupied().is_empty()
        && !std::mem::replace(&mut sampler.has_been_empty, true)
    {
        let hint = "its value must reach 0, and be negative inside the solid";
        let warning = Diagnostic::new("the formula has no surface", formula.code.node, hint);
        log!("warning: {}", warning.report(sources));
    }
    let own = formula
        .slope
        .map_or_else(|| slopes::calibration(&samples, role.reach == 0.0), Calibration::of_slope);
    Ok(Calibration { bounds, ..own })
}

/// A box around the formula, which is infinite if none is sure, and the samples that cover that.
fn fit_bounds(
    formula: &Formula,
    side: f64,
    mut sample: impl FnMut(NestedCells) -> Result<Samples>,
) -> Result<(Aabb, Samples)> {
    let (mut bounds, mut samples) = (Aabb::INFINITE, sample(ALL_SPACE)?);
    // A cap on the value can hide a further part, unless it leaves room for all that has been found.
    let slope = formula.slope.or_else(|| samples.capped_slope());
    let room = samples.flat_value().zip(slope).map(|(value, slope)| value / slope);
    if room.is_some_and(|room| room < samples.occupied().size().max()) {
        return Ok((bounds, samples));
    }
    for _ in 0..MAX_ROUNDS {
        let fitted = samples.occupied().overlap(&bounds);
        if fitted.is_empty() || fitted.is_infinite() {
            break;
        }
        if 2.0 * fitted.size().max() > bounds.size().max() {
            return Ok((fitted, samples));
        }
        (bounds, samples) = (fitted, sample(cells_in(&fitted, side))?);
    }
    Ok((bounds, samples))
}

/// One level of cells that covers a box, with `side` of them along its longest side.
fn cells_in(aabb: &Aabb, side: f64) -> NestedCells {
    let cell_size = aabb.size().max() / side;
    let counts = aabb.size().map(|length| (length / cell_size).ceil().clamp(1.0, side) as usize);
    NestedCells { centre: aabb.centre(), cell_size, counts: counts.into(), levels: 1 }
}
