//! Runs one formula in the cells of a grid.

use std::sync::Arc;
use std::time::Duration;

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

device_struct! {
    struct Sampling {
        /// Of the box that the formula's points are kept in.
        half_sides: [f32; 3],
        reach: f32,
        /// The word at which the formula's values start.
        values: u32,
        unused: u32,
        padding: [u32; 2],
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
    kernel: Kernel,
    words: Buffer<Word>,
    samples: Buffer<CellSample>,
    batches: Batches,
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
                State::Ready(Box::new(OnDevice {
                    queue: Queue::new(context)?,
                    kernel: program.kernel(c"calibrate")?,
                    words: Buffer::new(context, 0)?,
                    samples: Buffer::new(context, 0)?,
                    batches: Batches::new(context.device()),
                    stalled: None,
                }))
            }
        };
        Ok(Self { state, has_been_empty: false })
    }

    pub fn sample(
        &mut self,
        formula: &Formula,
        reach: f64,
        layout: NestedCells,
        sources: &Sources,
    ) -> Result<Samples> {
        let cells = match &mut self.state {
            State::Ready(on_device) => on_device.sample(formula, reach, layout),
            State::Rejected(log) => {
                let errors = Formulas::of([&formula.code]).errors(log, sources);
                return Err(errors.unwrap_or_else(|| cl::Error::Build { log: log.clone() }.into()));
            }
        };
        if let Err(cl::Error::Stalled) = cells {
            let hint =
                format!("a few points have taken {PATIENCE:?}; look for a loop that never ends");
            return Err(Diagnostic::new("the formula does not finish", formula.code.node, hint)
                .report(sources));
        }
        Ok(Samples::new(layout, cells?))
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
    fn sample(
        &mut self,
        formula: &Formula,
        reach: f64,
        layout: NestedCells,
    ) -> cl::Result<Vec<CellSample>> {
        let Self { queue, kernel, words, samples, batches, stalled } = self;
        stalled.iter().try_for_each(|event| event.complete_within(Duration::ZERO))?;
        *stalled = None;
        let ((own, values), count) =
            (record::alone(formula), layout.levels * layout.cells_a_level());
        words.write(queue, &own)?;
        samples.reserve(queue.context(), count)?;
        let (half_sides, layout) = (float3(record::half_sides(formula)), CellLayout::from(layout));
        let sampling = Sampling {
            half_sides,
            reach: reach.min(1e30) as f32,
            values: values as u32,
            ..Sampling::default()
        };
        let mut launch = |first: usize, end: usize| {
            let [from, to] = [first as u32, end as u32];
            let arguments = [
                words.argument(),
                Argument::value(&sampling),
                Argument::value(&layout),
                Argument::value(&from),
                Argument::value(&to),
                samples.argument(),
            ];
            kernel.launch(queue, &arguments, [end - first], [GROUP])
        };
        // Some drivers finish compiling at the first launch, which must not count as a stall.
        launch(0, 0)?.complete()?;
        batches.run(queue, count, 1, count, |run| {
            let event = launch(run.start, run.end)?;
            queue.flush()?;
            if let Err(error) = event.complete_within(PATIENCE) {
                *stalled = Some(event);
                return Err(error);
            }
            Ok(vec![event])
        })?;
        samples.read_first(queue, count)
    }
}
