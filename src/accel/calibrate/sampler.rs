//! Runs the copies of one formula in the cells of their grids, or along rays.

use std::sync::Arc;
use std::time::Duration;

use bytemuck::{Pod, cast_slice};
use rayon::prelude::*;

use super::samples::Samples;
use crate::console::log;
use crate::error::Result;
use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Context, Event, Kernel, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3};
use crate::scene::graph::{Formula, NestedCells};
use crate::scene::{Code, Diagnostic, Language, Sources};
use crate::sdf::Word;
use crate::sdf::formulas::record::{self, CellLayout};
use crate::sdf::formulas::{Formulas, prefix};

/// A launch is meant to take a few hundredths of a second.
const PATIENCE: Duration = Duration::from_secs(10);
const GROUP: usize = 64;
/// Asks for warnings of uninitialized variables. A `#pragma` would shift the formula's line numbers.
const MORE_WARNINGS: &str = r#"_Pragma("clang diagnostic warning \"-Wuninitialized\"") "#;

/// One copy of the formula, and where it is to be sampled.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub formula: &'a Formula,
    pub reach: f64,
    pub layout: NestedCells,
}

impl Job<'_> {
    pub fn cell_count(&self) -> usize {
        self.layout.levels * self.layout.cells_a_level()
    }
}

device_struct! {
    /// A [`Job`], but for its layout.
    struct Sampling {
        /// Of the box that the formula's points are kept in.
        half_sides: [f32; 3],
        reach: f32,
        /// The word at which the formula's values start.
        values: u32,
        /// How many cells the jobs before this one have.
        first_cell: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    struct ViewRay {
        origin: [f32; 3],
        far: f32,
        direction: [f32; 3],
        /// Makes the value about as steep as a distance.
        gain: f32,
    }
}

device_struct! {
    /// What was found in one cell. Each pair is for the outside of the solid, then the inside.
    struct CellSample {
        slopes: [f32; 2],
        /// The least magnitudes of the value, or 1e30 for a side that was not seen.
        least: [f32; 2],
        /// The shortest Newton steps to the surface, and to the value that is its reach. The latter is
        /// negative beneath that.
        to_surface: f32,
        to_level: f32,
        /// The slope at the point that was nearest to the surface.
        surface_slope: f32,
        /// The number of a loop that did not end, or 0.
        endless_loop: u32,
        /// Whether the value was seen to level off where its slope had promised a surface.
        has_levelled_off: u32,
        /// A positive value that many points had in common, or 0.
        flat_value: f32,
    }
}

#[derive(Debug)]
pub(super) struct Sampler {
    state: State,
    /// Whether the formula has had no surface, and the user has been told.
    pub has_been_empty: bool,
    /// What the views of an endless formula have shown.
    pub view_depths: Vec<f32>,
}

#[derive(Debug)]
enum State {
    Ready(Box<OnDevice>),
    /// The compiler's log.
    Rejected(String),
}

#[derive(Debug)]
struct OnDevice {
    queue: Queue,
    /// The kernel that samples cells and the one that casts rays, each with what is known of its speed.
    kernels: [(Kernel, Batches); 2],
    /// A launch that has been given up on.
    stalled: Option<Event>,
}

impl Sampler {
    /// Compiles the formula, and prints the compiler's warnings.
    pub fn new(context: &Context, code: &Arc<Code>, sources: &Sources) -> Result<Self> {
        let (formulas, mut key) = (Formulas::of([code]), ProgramKey::new("accel/calibrate.cl"));
        let pragma = if code.language == Language::OpenCl { MORE_WARNINGS } else { "" };
        key.preamble = format!("{pragma}{}", formulas.source());
        let layout = [
            format!("#define FORMULA {}distance\n", prefix(code.id)),
            defines(&[("ENDLESS_LOOP", Code::ENDLESS_LOOP)]),
            Sampling::typedef(),
            CellLayout::typedef(),
            CellSample::typedef(),
            ViewRay::typedef(),
        ];
        let source = key.generate("generated/calibrate_layout.h", layout.concat()).link();
        let built = match code.language {
            Language::OpenCl => context.program_with_log(&source),
            Language::Glsl => context.program(&source).map(|program| (program, String::new())),
        };
        let state = match built {
            Err(cl::Error::Build { log }) => State::Rejected(log),
            Err(error) => return Err(error.into()),
            Ok((program, log)) => {
                formulas
                    .warnings(&log, sources)
                    .iter()
                    .for_each(|warning| log!("warning: {warning}"));
                let timed =
                    |name| program.kernel(name).map(|it| (it, Batches::new(context.device())));
                State::Ready(Box::new(OnDevice {
                    queue: Queue::new(context)?,
                    kernels: [timed(c"calibrate")?, timed(c"cast")?],
                    stalled: None,
                }))
            }
        };
        Ok(Self { state, has_been_empty: false, view_depths: Vec::new() })
    }

    /// There must be a job.
    pub fn sample(&mut self, jobs: &[Job], sources: &Sources) -> Result<Vec<Samples>> {
        let (words, starts) = record::together(jobs.iter().map(|job| job.formula));
        let mut count = 0;
        let sampling = |(job, values): (&Job, usize)| {
            count += job.cell_count();
            Sampling {
                half_sides: float3(record::half_sides(job.formula)),
                reach: job.reach.min(1e30) as f32,
                values: values as u32,
                first_cell: (count - job.cell_count()) as u32,
                unused: [0; 2],
            }
        };
        let samplings: Vec<_> = jobs.iter().zip(starts).map(sampling).collect();
        let layouts: Vec<_> = jobs.iter().map(|job| CellLayout::from(job.layout)).collect();
        let inputs = [&words[..], cast_slice(&samplings), cast_slice(&layouts)];
        let cells: Vec<CellSample> = self.run(&jobs[0].formula.code, sources, |on_device| {
            on_device.run(0, &inputs, jobs.len(), count)
        })?;
        let own = |(job, sampling): (&Job, Sampling)| {
            let cells = &cells[sampling.first_cell as usize..][..job.cell_count()];
            Samples::new(job.layout, cells.to_vec())
        };
        Ok(jobs.par_iter().zip(samplings).map(own).collect())
    }

    /// How far each ray gets. That is infinite for one that meets nothing.
    pub fn cast(
        &mut self,
        formula: &Formula,
        rays: &[ViewRay],
        sources: &Sources,
    ) -> Result<Vec<f32>> {
        let (words, starts) = record::together([formula]);
        self.run(&formula.code, sources, |on_device| {
            on_device.run(1, &[&words, cast_slice(rays)], starts[0], rays.len())
        })
    }

    fn run<T>(
        &mut self,
        code: &Arc<Code>,
        sources: &Sources,
        work: impl FnOnce(&mut OnDevice) -> cl::Result<T>,
    ) -> Result<T> {
        let outcome = match &mut self.state {
            State::Ready(on_device) => work(on_device),
            State::Rejected(log) => {
                let errors = Formulas::of([code]).errors(log, sources);
                return Err(errors.unwrap_or_else(|| cl::Error::Build { log: log.clone() }.into()));
            }
        };
        if let Err(cl::Error::Stalled) = outcome {
            let hint =
                format!("a few points have taken {PATIENCE:?}; look for a loop that never ends");
            return Err(
                Diagnostic::new("the formula does not finish", code.node, hint).report(sources)
            );
        }
        Ok(outcome?)
    }
}

/// A kernel cannot be cancelled, and releasing what it uses would wait for it.
impl Drop for Sampler {
    fn drop(&mut self) {
        if matches!(&self.state, State::Ready(on_device) if on_device.stalled.is_some()) {
            std::mem::forget(std::mem::replace(&mut self.state, State::Rejected(String::new())));
        }
    }
}

impl OnDevice {
    /// Each kernel takes its inputs, a number, the range of its work-items, and its `count` results.
    fn run<T: Pod>(
        &mut self,
        kernel: usize,
        inputs: &[&[Word]],
        number: usize,
        count: usize,
    ) -> cl::Result<Vec<T>> {
        let Self { queue, kernels, stalled } = self;
        let (kernel, batches) = &mut kernels[kernel];
        stalled.iter().try_for_each(|event| event.complete_within(Duration::ZERO))?;
        *stalled = None;
        let inputs = inputs.iter().map(|words| Buffer::with(queue, words));
        let (inputs, results) =
            (inputs.collect::<cl::Result<Vec<_>>>()?, Buffer::new(queue.context(), count)?);
        let mut launch = |first: usize, end: usize| {
            let numbers = [number, first, end].map(|own| own as u32);
            let arguments =
                inputs.iter().map(Buffer::argument).chain(numbers.iter().map(Argument::value));
            let arguments: Vec<_> = arguments.chain([results.argument()]).collect();
            kernel.launch(queue, &arguments, [end - first], [GROUP])
        };
        // Some drivers finish compiling at the first launch, which must not count as a stall.
        launch(0, 0)?.complete()?;
        let outcome = batches.run(queue, count, 1, count, |run| {
            let event = launch(run.start, run.end)?;
            queue.flush()?;
            if let Err(error) = event.complete_within(PATIENCE) {
                *stalled = Some(event);
                return Err(error);
            }
            Ok(vec![event])
        });
        if stalled.is_some() {
            // Releasing what the kernel uses would wait for it.
            std::mem::forget((inputs, results));
            return outcome.and(Err(cl::Error::Stalled));
        }
        outcome?;
        results.read_first(queue, count)
    }
}
