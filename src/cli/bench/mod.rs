//! `isolume bench`

mod chart;
mod frame_sink;
mod frames;
mod orbit;
mod report;
mod slide;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::flags::{DeviceFlag, RenderFlags, RouteFlag};
use super::{load, print};
use crate::accel::{Calibrator, EvalMethod};
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::Image;
use crate::import::builtin;
use crate::interop::Framebuffer;
use crate::job::with_spinner;
use crate::math::Size;
use crate::output::{self, Inputs};
use crate::render::{self, CompiledScene, RenderSettings, Renderer};
use crate::scene::{Scene, Slider};
use chart::Abscissa;
use frame_sink::FrameSink;
use frames::{FrameTime, Frames, Still};
use orbit::Orbit;
use report::{Measurement, Report, Spread, milliseconds};

/// Long enough for a GPU's clocks to rise, and for launches to grow to whole frames.
const WARM_UP: Duration = Duration::from_millis(200);
/// Unless `--runs` says otherwise, a slow device times fewer frames instead of taking minutes.
const DEFAULT_RUNS: RangeInclusive<usize> = 3..=50;
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(2);
const REBUILDS: RangeInclusive<usize> = 1..=5;
/// A picture with this many times the default samples counts as converged.
const CONVERGED: u32 = 4;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Scene, shader, mesh, volume or point files, or - for standard input [default: the built-in suite]
    #[arg(value_name = "SCENE")]
    paths: Vec<PathBuf>,
    /// Sizes with commas between them: WIDTHxHEIGHT, 720p, 1080p, 1440p, 4k or 8k
    /// [default: 1080p, or 720p to 4k for a chart by size]
    #[arg(long = "size", value_name = "SIZES", value_delimiter = ',')]
    sizes: Vec<Size>,
    /// How many frames to time [default: 50, or as few as 3 on a slow device]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: Option<u32>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Print CSV instead of a table; save it with > FILE
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Also draw the times as a chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// What the chart plots them against
    #[arg(long, default_value = "size", requires = "chart")]
    chart_by: Abscissa,
    /// How frames reach OpenGL; a named route that fails is an error
    #[arg(long, default_value = "auto")]
    route: RouteFlag,
    /// Copy each frame while the next is traced, as a window does; it changes only the `copy` route
    #[arg(long)]
    overlap: bool,
    /// Time the drafts of a window whose camera orbits at this speed, and compare one with the converged
    /// picture, which gets --samples
    #[arg(long, value_name = "DEGREES_A_SECOND", value_parser = orbit_speed, allow_negative_numbers = true, conflicts_with = "chart")]
    orbit: Option<f64>,
    /// Also time the rebuilds of a window in which this param's slider is dragged
    #[arg(long, value_name = "PARAM")]
    slide: Option<String>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    settings: RenderFlags,
}

fn orbit_speed(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|speed: &f64| speed.abs() <= 3600.0)
        .ok_or("give a number from -3600 to 3600")
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let timed = |read: &dyn Fn() -> Result<Scene>| {
        let start = Instant::now();
        read().map(|scene| (scene, start.elapsed()))
    };
    let scenes: Vec<_> = match &arguments.paths[..] {
        [] => builtin::SUITE.iter().map(|scene| timed(&|| scene.read())).collect::<Result<_>>()?,
        paths => paths.iter().map(|path| timed(&|| load(path))).collect::<Result<_>>()?,
    };
    // A mistake in the last scene, or in the chart's name, should not wait for the timing.
    for (scene, _) in &scenes {
        let compile = || CompiledScene::new(scene, &arguments.settings.bindings);
        arguments.settings.camera(&with_spinner("building", compile)?, arguments.sizes()[0])?;
        arguments.slider(scene)?;
    }
    if let Some(path) = &arguments.chart {
        output::check(path, "svg")?;
        scenes.iter().try_for_each(|(scene, _)| Inputs::of(scene).refuse(path))?;
    }
    let (device, link) = arguments.device.choose_with_link(arguments.route)?;

    let mut sink = FrameSink::open(&link, &device)?;
    let device = sink.queue().context().device().name.clone();
    let render_settings = arguments.settings.render_settings;
    let heading = report::heading(&device, render_settings, arguments.samples(), arguments.orbit);
    if !arguments.json && !arguments.csv {
        print(&format!("{heading}\n"))?;
    }
    let mut results = Vec::new();
    for scene in &scenes {
        if let Some(plain) = arguments.settings.method() {
            results.extend(arguments.measure(scene, Some(plain), &mut sink)?);
        }
        results.extend(arguments.measure(scene, None, &mut sink)?);
    }
    let mut report = Report { device: &device, results };
    print(&match (arguments.json, arguments.csv) {
        (true, _) => report.json(),
        (_, true) => report.csv(),
        _ => report.table(),
    })?;
    let Some(path) = &arguments.chart else { return Ok(()) };
    chart::drop_folders(&mut report.results);
    output::save_text(path, &chart::svg(&heading, &report.results, arguments.chart_by))
}

impl Arguments {
    fn samples(&self) -> u32 {
        let converged = CONVERGED * self.settings.render_settings.default_samples();
        self.settings.samples.unwrap_or(if self.orbit.is_some() { converged } else { 1 })
    }

    fn sizes(&self) -> &[Size] {
        match (&self.sizes[..], &self.chart, self.chart_by) {
            ([], Some(_), Abscissa::Size) => {
                &[Size::HD, Size::FULL_HD, Size::QUAD_HD, Size::ULTRA_HD]
            }
            ([], ..) => &[Size::FULL_HD],
            (sizes, ..) => sizes,
        }
    }

    fn slider(&self, scene: &Scene) -> Result<Option<Slider>> {
        self.slide
            .as_ref()
            .map(|name| slide::slider(scene, &self.settings.bindings, name))
            .transpose()
    }

    fn measure(
        &self,
        (scene, reading): &(Scene, Duration),
        method: Option<EvalMethod>,
        sink: &mut FrameSink,
    ) -> Result<Vec<Measurement>> {
        let (still_settings, bindings) = (self.settings.render_settings, &self.settings.bindings);
        let render_settings = RenderSettings { is_live: self.orbit.is_some(), ..still_settings };
        let calibrator = Calibrator::new(sink.queue().context()).timed();
        let compile = || CompiledScene::calibrated(scene, bindings, &calibrator);
        let compiled = with_spinner("building", compile)?;
        let mut renderer = with_spinner("compiling and building", || {
            Renderer::new(sink.queue(), &compiled, render_settings, method)
        })?;
        let mut builds: Vec<Duration> = Vec::new();
        while wants_more(&REBUILDS, builds.len(), builds.iter().sum()) {
            let start = Instant::now();
            renderer.update(sink.queue(), &compile()?, render_settings)?;
            builds.push(start.elapsed());
        }
        let slide = |slider| {
            let (queue, compiled) = (sink.queue(), compile()?);
            let renderer = Renderer::new(queue, &compiled, render_settings, method)?;
            slide::times(queue, (renderer, compiled), (scene, bindings, render_settings), &slider)
        };
        let slide_ms = self.slider(scene)?.map(slide).transpose()?;

        let measure = |&size: &Size| {
            let camera = compiled.camera(bindings.viewpoint, size.aspect())?;
            let (times, orbit) = match self.orbit {
                None => (
                    self.time_frames(
                        sink,
                        size,
                        &mut renderer,
                        &mut Still { camera, size, samples: self.samples(), frame: None },
                    )?,
                    None,
                ),
                Some(speed) => {
                    let queue = sink.queue();
                    if !render::has_room_for_history(queue.context().device(), size) {
                        return Err(ErrorKind::OutOfMemory.error(format!("the device has no room for the history of a window of {size}; try a smaller --size")));
                    }
                    let mut orbit = Orbit::new(queue, camera, size, speed);
                    let result = orbit.judge(&mut renderer, queue, |camera| {
                        with_spinner("rendering the converged picture", || {
                            Renderer::new(queue, &compiled, still_settings, method)?.still(
                                queue,
                                camera,
                                size,
                                self.samples(),
                            )
                        })
                    })?;
                    (self.time_frames(sink, size, &mut renderer, &mut orbit)?, Some(result))
                }
            };
            let Times { traces, frames, longest_launch } = times;
            Ok(Measurement {
                scene: scene.name().to_owned(),
                width: size.width,
                height: size.height,
                shading: render_settings.shading.name(),
                pass: <&str>::from(render_settings.pass),
                samples: self.samples(),
                route: sink.route(),
                overlap: self.overlap,
                longest_launch_ms: milliseconds(longest_launch),
                plain: method == Some(EvalMethod::Plain),
                shapes: compiled.sdf.unrolled_shapes,
                compile_ms: milliseconds(renderer.compile_time()),
                bake_ms: milliseconds(renderer.bake_time()),
                read_ms: milliseconds(*reading),
                build_ms: Spread::of(&builds).median,
                device_bytes: renderer.device_bytes(),
                trace_ms: Spread::of(&traces),
                frame_ms: Spread::of(&frames),
                orbit,
                slide_ms,
            })
        };
        self.sizes().iter().map(measure).collect()
    }

    fn time_frames(
        &self,
        sink: &mut FrameSink,
        size: Size,
        renderer: &mut Renderer,
        frames: &mut impl Frames,
    ) -> Result<Times> {
        match sink {
            FrameSink::Gl(presenter, gl) => {
                // A hidden window's pixels may be skipped, so the blit gets a target of its own.
                let target = Framebuffer::new(gl, size)?;
                self.repeat(|| {
                    presenter.draw(size, |queue, image| frames.start(renderer, queue, image))?;
                    if !self.overlap {
                        presenter.catch_up()?;
                    }
                    presenter.blit(&target)?;
                    gl.finish()?;
                    Ok(frames.finish(renderer)?)
                })
            }
            FrameSink::Nowhere(queue) => {
                let image = Image::new(queue.context(), size)?;
                self.repeat(|| {
                    frames.start(renderer, queue, &image)?;
                    Ok(frames.finish(renderer)?)
                })
            }
        }
    }

    fn repeat(&self, mut frame: impl FnMut() -> Result<FrameTime>) -> Result<Times> {
        let (start, mut longest_launch) = (Instant::now(), Duration::ZERO);
        let mut frame = || {
            let time = frame()?;
            longest_launch = longest_launch.max(time.longest_launch);
            Result::<_>::Ok(time.all)
        };
        frame()?;
        while start.elapsed() < WARM_UP {
            frame()?;
        }

        let start = Instant::now();
        let is_short = |done: usize| match self.runs {
            Some(runs) => done < runs as usize,
            None => wants_more(&DEFAULT_RUNS, done, start.elapsed()),
        };
        let (mut traces, mut frames) = (Vec::new(), Vec::new());
        while is_short(frames.len()) {
            let frame_start = Instant::now();
            traces.push(frame()?);
            frames.push(frame_start.elapsed());
        }
        Ok(Times { traces, frames, longest_launch })
    }
}

/// Each timed frame's time by the device's clock, and by the wall's.
struct Times {
    traces: Vec<Duration>,
    frames: Vec<Duration>,
    /// The longest launch, including those of the warm-up.
    longest_launch: Duration,
}

fn wants_more(runs: &RangeInclusive<usize>, done: usize, spent: Duration) -> bool {
    done < *runs.start() || (done < *runs.end() && spent < DEFAULT_TIME_LIMIT)
}
