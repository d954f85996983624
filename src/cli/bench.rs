//! `isolume bench`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::flags::{CameraFlags, RenderFlags, RouteFlag, SceneFlags};
use super::report::{self, Measurement, Report, Spread, milliseconds};
use super::{load, print};
use crate::cl::{Context, Device, Image, Queue};
use crate::error::{Error, Result};
use crate::interop::{self, Framebuffer, Gl, Presenter};
use crate::render::{Frame, Renderer, World};
use crate::scene::{Scene, builtin};
use crate::size::Size;

/// Long enough for a GPU's clocks to rise, and for launches to grow to whole frames.
const WARM_UP: Duration = Duration::from_millis(200);
/// Unless `--runs` says otherwise, a slow device times fewer frames instead of taking minutes.
const DEFAULT_RUNS: std::ops::RangeInclusive<usize> = 3..=50;
const DEFAULT_PATIENCE: Duration = Duration::from_secs(2);
const REBUILDS: usize = 3;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// .kdl or .json files, or - for standard input [default: the built-in scenes]
    #[arg(value_name = "SCENE")]
    paths: Vec<PathBuf>,
    /// Sizes with commas between them: WIDTHxHEIGHT, 720p, 1080p, 1440p, 4k or 8k
    #[arg(long = "size", value_name = "SIZES", default_value = "1080p", value_delimiter = ',')]
    sizes: Vec<Size>,
    /// How many frames to time [default: 50, or as few as 3 on a slow device]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: Option<u32>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// How frames reach OpenGL; a named route that fails is an error
    #[arg(long, default_value = "auto")]
    route: RouteFlag,
    #[command(flatten)]
    rendering: RenderFlags,
    #[command(flatten)]
    camera: CameraFlags,
    #[command(flatten)]
    scene: SceneFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let scenes = match &arguments.paths[..] {
        [] => builtin::all()?,
        paths => paths.iter().map(|path| load(path)).collect::<Result<_>>()?,
    };
    // A mistake in the last scene should not wait for the timing of the first.
    for scene in &scenes {
        arguments
            .camera
            .camera(&World::new(scene, &arguments.scene.bindings())?, arguments.sizes[0])?;
    }
    let device = arguments.rendering.device()?;

    Gl::offscreen(|gl| {
        let mut outlet = Outlet::open(gl, &device, arguments.route)?;
        if !arguments.json {
            print(&report::heading(
                &device.name,
                arguments.rendering.look().shading,
                arguments.samples(),
            ))?;
        }
        let mut results = Vec::new();
        for scene in &scenes {
            results.extend(arguments.measure(scene, &mut outlet)?);
        }
        let report = Report { device: &device.name, results };
        print(&if arguments.json { report.json() } else { report.table() })
    })
}

/// Where frames go.
enum Outlet {
    Gl(Box<Presenter>, Gl),
    Nowhere(Queue),
}

impl Outlet {
    fn open(gl: interop::Result<Gl>, device: &Device, route: RouteFlag) -> Result<Self> {
        let opened = gl.and_then(|gl| Ok((Presenter::open(&gl, device, route.wanted())?, gl)));
        match (opened, route.wanted()) {
            (Ok((mut presenter, gl)), _) => {
                presenter.announce_fallback();
                Ok(Self::Gl(Box::new(presenter), gl))
            }
            (Err(error @ interop::Error::Route { .. }), Some(_)) => Err(error.into()),
            (Err(error), Some(route)) => {
                Err(Error::new(format!("the `{route}` route needs OpenGL, and {error}")))
            }
            (Err(error), None) => {
                eprintln!("note: frames are not presented, because {error}");
                Ok(Self::Nowhere(Queue::new(&Context::new(device)?)?))
            }
        }
    }

    fn queue(&self) -> &Queue {
        match self {
            Self::Gl(presenter, _) => presenter.queue(),
            Self::Nowhere(queue) => queue,
        }
    }

    fn route(&self) -> String {
        match self {
            Self::Gl(presenter, _) => presenter.route().to_string(),
            Self::Nowhere(_) => "none".to_owned(),
        }
    }
}

impl Arguments {
    fn samples(&self) -> u32 {
        self.rendering.samples.unwrap_or(1)
    }

    fn measure(&self, scene: &Scene, outlet: &mut Outlet) -> Result<Vec<Measurement>> {
        let (look, bindings) = (self.rendering.look(), self.scene.bindings());
        let world = World::new(scene, &bindings)?;
        let mut renderer = Renderer::new(outlet.queue(), &world, look, self.rendering.method())?;
        let mut builds = Vec::new();
        for _ in 0..REBUILDS {
            let start = Instant::now();
            renderer.rebuild(outlet.queue(), &World::new(scene, &bindings)?)?;
            builds.push(start.elapsed());
        }

        let measure = |&size: &Size| {
            let camera = world.camera(self.camera.overrides(), size.aspect())?;
            let new_frame = || Frame::new(camera, size, self.samples());
            let (traces, frames) = match outlet {
                Outlet::Gl(presenter, gl) => {
                    // A hidden window's pixels may be skipped, so the blit gets a target of its own.
                    let target = Framebuffer::new(gl, size)?;
                    self.time_frames(|| {
                        let mut frame = new_frame();
                        presenter.draw(size, |queue, image| {
                            renderer.complete(queue, &mut frame, image)
                        })?;
                        presenter.blit(Some(&target))?;
                        gl.finish()?;
                        presenter.announce_fallback();
                        renderer.wait(&mut frame)?;
                        Ok(frame.time_spent())
                    })?
                }
                Outlet::Nowhere(queue) => {
                    let image = Image::new(queue.context(), size)?;
                    self.time_frames(|| {
                        let mut frame = new_frame();
                        renderer.complete(queue, &mut frame, &image)?;
                        renderer.wait(&mut frame)?;
                        Ok(frame.time_spent())
                    })?
                }
            };
            Ok(Measurement {
                scene: scene.name().to_owned(),
                width: size.width,
                height: size.height,
                shading: look.shading.name(),
                samples: self.samples(),
                route: outlet.route(),
                compile_ms: milliseconds(renderer.compile_time()),
                build_ms: Spread::of(&builds).median,
                device_bytes: renderer.device_bytes(),
                trace_ms: Spread::of(&traces),
                frame_ms: Spread::of(&frames),
            })
        };
        self.sizes.iter().map(measure).collect()
    }

    /// The device's and the wall clock's times for each timed call of `frame`.
    fn time_frames(
        &self,
        mut frame: impl FnMut() -> Result<Duration>,
    ) -> Result<(Vec<Duration>, Vec<Duration>)> {
        let start = Instant::now();
        frame()?;
        while start.elapsed() < WARM_UP {
            frame()?;
        }

        let start = Instant::now();
        let wants_more = |done: usize| match self.runs {
            Some(runs) => done < runs as usize,
            None => {
                done < *DEFAULT_RUNS.start()
                    || (done < *DEFAULT_RUNS.end() && start.elapsed() < DEFAULT_PATIENCE)
            }
        };
        let (mut traces, mut frames) = (Vec::new(), Vec::new());
        while wants_more(frames.len()) {
            let frame_start = Instant::now();
            traces.push(frame()?);
            frames.push(frame_start.elapsed());
        }
        Ok((traces, frames))
    }
}
