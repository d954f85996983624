//! `isolume render`

mod shot_list;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use super::flags::{DeviceFlag, PictureFlags};
use super::load;
use crate::console::log;
use crate::error::Result;
use crate::job::flags::{by, duration};
use crate::job::{self, Animation, JobSpec, PictureSettings, Shard, Start};
use crate::output::{self, Encoding, Format, Inputs, VideoEncoder, cannot_write};
use crate::render::{Pass, RenderSettings};
use crate::scene::Rule;
use crate::scene::graph::Viewpoint;
use crate::self_test::LazyDevice;
use shot_list::ShotList;

const DEFAULT_QUALITY: u8 = 92;
const TURN_SECONDS: f64 = 4.0;
const LAST_FRAME: u32 = 999_999;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A scene, shader, mesh, volume or point file, or - for standard input
    #[arg(value_name = "SCENE")]
    path: PathBuf,
    /// The .png, .jpg or .exr to write; for an animation, a name like out/####.png, or an .mp4
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    settings: PictureFlags,

    /// Render these frames, both ends included; frame N is at --time + N / --fps
    #[arg(long, value_name = "A..B", value_parser = frames, help_heading = "Animation")]
    frames: Option<RangeInclusive<u32>>,
    /// Frames a second
    #[arg(long, value_name = "N", default_value = "30", value_parser = by(Rule::Between(0.01, 1000.0)), help_heading = "Animation")]
    fps: f64,
    /// Take the camera once around its target, over --frames or 4 seconds
    #[arg(long, help_heading = "Animation")]
    turntable: bool,

    /// How often to save the work so far
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration, help_heading = "Long work")]
    checkpoint: Duration,
    /// Go on from the last checkpoint, and skip what is done
    #[arg(long, help_heading = "Long work")]
    resume: bool,
    /// Discard a checkpoint, and start again
    #[arg(long, conflicts_with_all = ["resume", "shard"], help_heading = "Long work")]
    restart: bool,
    /// Take share I of N, from 1, of the frames or of the picture's bands; it always resumes
    #[arg(long, value_name = "I/N", help_heading = "Long work")]
    shard: Option<Shard>,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let (spec, output) = (arguments.spec()?, &arguments.output);
    let scene = load(&arguments.path)?;
    let device = LazyDevice::new(&scene, || arguments.device.choose())?;
    let shots = ShotList::new(arguments, &spec, &scene, &device.calibrator)?;
    let first = shots.shot(arguments.frames().map_or(0, |frames| *frames.start()))?;
    first.compiled.note_if_enclosed(&first.camera);
    let inputs = Inputs::of(&scene);
    match arguments.frames() {
        Some(mut frames) if !arguments.is_video() => {
            frames.try_for_each(|frame| inputs.refuse(&job::numbered(output, frame)))?;
        }
        _ => {
            inputs.refuse(output)?;
            output::check_room(output, spec.encoding.least_bytes())?;
        }
    }
    if arguments.is_video() {
        match VideoEncoder::check_encoder(output) {
            // A shard only traces frames, and its machine need not be the one that merges them.
            Err(error) if spec.shard.is_some() => {
                log!("warning: to merge on this machine: {error}")
            }
            checked => checked?,
        }
    }

    let queue = device.queue()?;
    job::catch_interrupts();
    let Some(frames) = arguments.frames() else {
        return job::picture(&spec, &queue, &first, output);
    };
    let animation = Animation {
        frames,
        fps: arguments.fps,
        recipe: shots.recipe_of_video(),
        shot: &|frame| shots.shot(frame),
        recipe_of_frame: &|frame| shots.recipe_of_shot(frame, Viewpoint::default()),
    };
    match arguments.is_video() {
        true => animation.to_video(&spec, &queue, output),
        false => animation.to_pictures(&spec, &queue, output),
    }
}

impl Arguments {
    fn frames(&self) -> Option<RangeInclusive<u32>> {
        let turn = 0..=((TURN_SECONDS * self.fps).round() as u32).max(1) - 1;
        self.frames.clone().or(self.turntable.then_some(turn))
    }

    fn is_video(&self) -> bool {
        self.output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("mp4"))
    }

    fn spec(&self) -> Result<JobSpec> {
        let format = self.format().map_err(|reason| cannot_write(&self.output, reason))?;
        let PictureSettings { size, render_settings, denoiser, time_limit, .. } = *self.settings;
        let RenderSettings { is_transparent, .. } = render_settings;
        Ok(JobSpec {
            encoding: Encoding { format, size, is_transparent, is_data: render_settings.is_data() },
            render_settings: RenderSettings {
                has_aovs: format == Format::Exr,
                is_denoised: denoiser.is_some(),
                ..render_settings
            },
            method: self.settings.method(),
            samples: self.settings.samples_or_default(),
            denoiser,
            time_limit,
            checkpoint_interval: self.checkpoint,
            start: match (self.resume || self.shard.is_some(), self.restart) {
                (true, _) => Start::Resume,
                (_, true) => Start::Restart,
                _ => Start::Fresh,
            },
            shard: self.shard,
        })
    }

    /// The format of the picture, or of each frame.
    fn format(&self) -> Result<Format, &'static str> {
        let (is_video, is_deep, moves) =
            (self.is_video(), self.settings.is_deep, self.frames().is_some());
        let format = if is_video {
            Some(Format::Png8)
        } else {
            Format::of(&self.output, is_deep, self.settings.quality.unwrap_or(DEFAULT_QUALITY))
        };
        let format = format.ok_or("end the name with .png, .jpg, .exr or .mp4")?;
        let is_opaque = is_video || matches!(format, Format::Jpeg(_));
        let is_odd = (self.settings.size.width | self.settings.size.height) % 2 == 1;
        let conflicts = [
            (is_deep && format != Format::Png16, "only a PNG has --bits 16"),
            (
                self.settings.render_settings.is_transparent && is_opaque,
                "only PNG and EXR can be --transparent",
            ),
            (
                self.settings.denoiser.is_some()
                    && self.settings.render_settings.pass != Pass::Color,
                "only the color pass has noise for --denoise",
            ),
            (is_video && !moves, "a film needs --frames or --turntable"),
            (is_video && is_odd, "a film's width and height must be even"),
            (
                moves && !is_video && !job::is_pattern(&self.output),
                "frames need #### in the name, or an .mp4",
            ),
        ];
        conflicts
            .into_iter()
            .find(|(applies, _)| *applies)
            .map_or(Ok(format), |(_, reason)| Err(reason))
    }
}

fn frames(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    match [first, last.trim_start_matches('=')].map(|number| number.trim().parse()) {
        [Ok(first), Ok(last)] if first <= last && last <= LAST_FRAME => Ok(first..=last),
        _ => Err(format!("write the first and the last, from 0 to {LAST_FRAME}, like 0..119")),
    }
}
