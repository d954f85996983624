//! Finds, on a device, how steep each formula is and where its shape lies.
//!
//! A formula with no `bounds` is first sampled in nested grids that reach far out. If its shape ends,
//! the box around it is sampled again until that stops shrinking. A formula that proves to be a
//! distance gets one Lipschitz bound. Any other gets a grid of them, which `kernels/sdf/formula.cl`
//! reads.

#[cfg(test)]
mod device_tests;
mod first_view;
mod fit;
mod role;
mod sampler;
mod samples;
mod slopes;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::cloud;
use crate::console::log;
use crate::error::Result;
use crate::gpu::cl::Context;
use crate::process::suspects;
use crate::scene::graph::{Calibration, Formula, Geometry, NodeKind, SceneGraph};
use crate::scene::{Code, Diagnostic, Language, Sources, limits};
use crate::shared;
use first_view::Subject;
use fit::{Density, Fit, Outcome};
use role::Role;
use sampler::Sampler;
#[cfg(test)]
pub(crate) use sampler::{CellSample, Sampling, ViewRay};

/// About the most cells that are sampled at once, which limits the memory.
const CELLS_AT_ONCE: usize = 1 << 20;

/// The default has no device, and leaves formulas as they are.
#[derive(Debug, Default)]
pub(crate) struct Calibrator {
    context: Option<Context>,
    /// One for each formula of the last scene, by its text.
    samplers: Mutex<BTreeMap<String, Sampler>>,
    /// Whether it samples again what is known already.
    is_timed: bool,
}

/// The nodes that have one code with the same numbers, and the same role.
struct Occurrence<'a> {
    formula: &'a Formula,
    role: Role,
    nodes: Vec<usize>,
}

impl Calibrator {
    pub fn new(context: &Context) -> Self {
        Self { context: Some(context.clone()), ..Self::default() }
    }

    /// Makes it take as long for each scene as for one whose numbers have all changed.
    #[cfg(feature = "cli")]
    pub fn timed(self) -> Self {
        Self { is_timed: true, ..self }
    }

    /// Gives each formula its calibration, and makes a medium of each cloud.
    pub fn calibrated(&self, mut graph: SceneGraph) -> Result<SceneGraph> {
        let Some(context) = &self.context else { return Ok(graph) };
        for mut cloud in std::mem::take(&mut graph.clouds) {
            let (section, nodes) = (graph.section.take(), std::mem::take(&mut cloud.nodes));
            let nodes = std::mem::replace(&mut graph.nodes.0, nodes);
            self.calibrate_formulas(context, &mut graph)?;
            let medium = cloud::medium(context, &cloud, &graph)?;
            (graph.section, graph.nodes.0) = (section, nodes);
            graph.media.extend(medium);
        }
        self.calibrate_formulas(context, &mut graph)?;
        self.choose_first_view(&mut graph)?;
        Ok(graph)
    }

    /// Prints the compiler's warnings when a code is new.
    fn calibrate_formulas(&self, context: &Context, graph: &mut SceneGraph) -> Result<()> {
        let by_code = occurrences(graph);
        let codes: Vec<_> = by_code
            .values()
            .filter_map(|all| all.values().next())
            .map(|it| &it.formula.code)
            .collect();
        let in_opencl = codes.iter().filter(|code| code.language == Language::OpenCl);
        suspects::name(in_opencl.map(|code| graph.sources.describe(code.node).1));

        let mut samplers = self.samplers.lock().unwrap_or_else(PoisonError::into_inner);
        // An edit with a mistake takes turns with the scene that is still on show.
        if samplers.len() > 2 * codes.len() + 2 + limits::MEDIA.0 {
            samplers.retain(|text, _| codes.iter().any(|code| code.text == *text));
        }
        let density = Density::among(by_code.values().map(BTreeMap::len).sum());
        let mut found = Vec::new();
        for (all, code) in by_code.values().zip(codes) {
            if !samplers.contains_key(&code.text) {
                samplers.insert(code.text.clone(), Sampler::new(context, code, &graph.sources)?);
            }
            let sampler = samplers.get_mut(&code.text).expect("it has just been made");
            let (common, mut unknown) =
                (digest(code).chain_update(format!("{density:?}")), Vec::new());
            let mut give = |occurrence: &Occurrence, own: Arc<Calibration>| {
                found.extend(occurrence.nodes.iter().map(|&node| (node, own.clone())));
            };
            for (numbers, occurrence) in all {
                let digest = common.clone().chain_update(bytemuck::cast_slice(numbers)).finalize();
                match shared::find(digest.into()).filter(|_| !self.is_timed) {
                    Some(known) => give(occurrence, known),
                    None => unknown.push((occurrence, digest.into())),
                }
            }
            let fits = unknown.iter().map(|(own, _)| Fit::new(own.formula, own.role, density));
            for (index, own) in calibrations(sampler, fits.collect(), &graph.sources)? {
                let (occurrence, digest) = unknown[index];
                give(occurrence, shared::share(digest, own));
            }
        }
        for (node, calibration) in found {
            if let NodeKind::Shape(Geometry::Formula(formula)) = &mut graph.nodes[node].kind {
                formula.calibration = Some(calibration);
            }
        }
        Ok(())
    }

    fn choose_first_view(&self, graph: &mut SceneGraph) -> Result<()> {
        let mut samplers = self.samplers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subject) = Subject::of(graph) {
            let sampler =
                samplers.get_mut(&subject.formula.code.text).expect("it has been sampled");
            // The view is kept, so that it does not leap about with the time or a slider.
            if sampler.view_depths.is_empty() {
                sampler.view_depths =
                    sampler.cast(subject.formula, &subject.rays(), &graph.sources)?;
            }
            if let Some((view, lamp)) = subject.best_view(&sampler.view_depths) {
                graph.first_view = view;
                graph.lighting.local_lights.extend(lamp.filter(|_| graph.lighting.is_studio));
            }
        }
        Ok(())
    }
}

/// The scene's formulas by their code, and then by the bits of all else that a calibration depends on.
fn occurrences(graph: &SceneGraph) -> BTreeMap<usize, BTreeMap<Vec<u64>, Occurrence<'_>>> {
    let mut by_code = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (node, formula, role) in role::of_formulas(graph) {
        let [x, y, z] = formula.half_extent.unwrap_or_default().into();
        let others =
            [x, y, z, formula.slope.unwrap_or(0.0), role.reach, role.must_stay_endless.into()];
        let numbers = formula.values.iter().chain(&others).map(|number| number.to_bits());
        let all = by_code.entry(formula.code.id).or_default();
        all.entry(numbers.collect())
            .or_insert(Occurrence { formula, role, nodes: Vec::new() })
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

/// Samples copies of one code together, round by round. Each result has the index of its fit.
fn calibrations(
    sampler: &mut Sampler,
    fits: Vec<Fit>,
    sources: &Sources,
) -> Result<Vec<(usize, Calibration)>> {
    let (mut open, mut done): (Vec<_>, _) = (fits.into_iter().enumerate().collect(), Vec::new());
    while let Some((_, last)) = open.last() {
        let (code, mut cells) = (&last.job.formula.code, 0);
        let has_room = |(_, fit): &&(_, Fit)| {
            cells += fit.job.cell_count();
            cells - fit.job.cell_count() < CELLS_AT_ONCE
        };
        let batch = open.split_off(open.len() - open.iter().rev().take_while(has_room).count());
        let jobs: Vec<_> = batch.iter().map(|(_, fit)| fit.job).collect();
        let samples = sampler.sample(&jobs, sources)?;
        if let Some(number) = samples.iter().find_map(|own| own.endless_loop()) {
            let span = code.loops.get(number - 1).copied().unwrap_or(code.node);
            let hint = format!(
                "the limit is {} operations for each point within the `bounds`",
                Code::MAX_WORK
            );
            return Err(
                Diagnostic::new("this loop does not end in time", span, hint).report(sources)
            );
        }
        let outcomes =
            batch.into_par_iter().zip(samples).map(|((at, fit), own)| (at, fit.after(&own)));
        for (index, outcome) in outcomes.collect::<Vec<_>>() {
            match outcome {
                Outcome::Again(fit) => open.push((index, fit)),
                Outcome::Done { calibration, is_empty } => {
                    if is_empty && !std::mem::replace(&mut sampler.has_been_empty, true) {
                        let hint = "its value must reach 0, and be negative inside the solid";
                        let warning =
                            Diagnostic::new("the formula has no surface", code.node, hint);
                        log!("warning: {}", warning.report(sources));
                    }
                    done.push((index, calibration));
                }
            }
        }
    }
    Ok(done)
}
