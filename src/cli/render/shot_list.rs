//! What each picture of a `render` shows, and the command that would make it again.

use super::Arguments;
use crate::accel::Calibrator;
use crate::error::Result;
use crate::job::command::{self, camera_flags};
use crate::job::{JobSpec, PictureSettings, Recipe, Shot, with_spinner};
use crate::output::Format;
use crate::render::CompiledScene;
use crate::scene::graph::Viewpoint;
use crate::scene::{Bindings, Scene};

pub(super) struct ShotList<'a> {
    arguments: &'a Arguments,
    scene: &'a Scene,
    calibrator: &'a Calibrator,
    /// The flags that are the same for every frame.
    flags: Vec<String>,
    /// For an animation, what the file and the flags leave out of the camera. Framing each frame's
    /// shapes would make it shake.
    framing: Viewpoint,
}

impl<'a> ShotList<'a> {
    pub fn new(
        arguments: &'a Arguments,
        spec: &JobSpec,
        scene: &'a Scene,
        calibrator: &'a Calibrator,
    ) -> Result<Self> {
        let quality =
            if let Format::Jpeg(quality) = spec.encoding.format { Some(quality) } else { None };
        let mut shots = Self {
            arguments,
            scene,
            calibrator,
            flags: PictureSettings { quality, ..arguments.settings.clone() }.flags(),
            framing: Viewpoint::default(),
        };
        if let Some(frames) = arguments.frames() {
            // Frame 0, so that any range of frames agrees with any other.
            let compiled = shots.compiled(0).or_else(|_| shots.compiled(*frames.start()))?;
            let (overrides, aspect) =
                (arguments.settings.bindings.viewpoint, arguments.settings.size.aspect());
            let camera = compiled.camera(overrides, aspect)?;
            let camera = if arguments.turntable {
                camera.framing_a_turn(&compiled.subject(), aspect)
            } else {
                camera
            };
            shots.framing =
                Viewpoint { from: Some(camera.from), to: Some(camera.to), ..Viewpoint::default() };
        }
        Ok(shots)
    }

    fn bindings(&self, frame: u32) -> Bindings {
        let own = self.arguments.settings.bindings.clone();
        Bindings { time: own.time + f64::from(frame) / self.arguments.fps, ..own }
    }

    fn compiled(&self, frame: u32) -> Result<CompiledScene> {
        with_spinner("building", || {
            CompiledScene::calibrated(self.scene, &self.bindings(frame), self.calibrator)
        })
    }

    /// A picture that does not move is frame 0.
    pub fn shot(&self, frame: u32) -> Result<Shot> {
        let Arguments { settings, .. } = self.arguments;
        let (mut compiled, overrides) = (self.compiled(frame)?, settings.bindings.viewpoint);
        let turns = [
            self.turn(frame),
            self.arguments.fps * (self.turn(frame.saturating_add(1)) - self.turn(frame)),
        ];
        compiled.open_shutter(overrides, self.framing, turns, settings.size.aspect())?;
        let viewpoint = overrides.or(compiled.graph.viewpoint).or(self.framing);
        let chosen = compiled.camera(viewpoint, settings.size.aspect())?.turned(self.turn(frame));
        Ok(Shot {
            camera: chosen,
            compiled,
            recipe: self.recipe_of_shot(frame, chosen.viewpoint().or(overrides)),
        })
    }

    /// How far round the turntable is, from 0 to 1.
    fn turn(&self, frame: u32) -> f64 {
        self.arguments.frames().filter(|_| self.arguments.turntable).map_or(0.0, |frames| {
            f64::from(frame - frames.start()) / f64::from(frames.end() - frames.start() + 1)
        })
    }

    /// Only its command has the `chosen` viewpoint. Its settings have what was asked for, since the
    /// camera that comes of that may round otherwise on another machine.
    pub fn recipe_of_shot(&self, frame: u32, chosen: Viewpoint) -> Recipe {
        let Arguments { settings, turntable, .. } = self.arguments;
        let time = vec!["--time".to_owned(), self.bindings(frame).time.to_string()];
        let mut asked = [time.clone(), camera_flags(settings.bindings.viewpoint)].concat();
        asked.extend(self.arguments.frames().map(|_| format!("turned {}", self.turn(frame))));
        asked.extend(turntable.then(|| "--turntable".to_owned()));
        let spelt = [time, camera_flags(chosen)].concat();
        self.recipe(spelt, asked, self.arguments.frames().map(|_| "frame"))
    }

    pub fn recipe_of_video(&self) -> Recipe {
        let Arguments { settings, fps, turntable, .. } = self.arguments;
        let frames = self.arguments.frames().unwrap_or(0..=0);
        let own = format!(
            "--time {} --frames {}..{} --fps {fps}",
            self.bindings(0).time,
            frames.start(),
            frames.end()
        );
        let mut own: Vec<_> = own
            .split(' ')
            .map(str::to_owned)
            .chain(camera_flags(settings.bindings.viewpoint))
            .collect();
        own.extend(turntable.then(|| "--turntable".to_owned()));
        self.recipe(own.clone(), own, None)
    }

    /// A frame's command writes a file with its own `stem`.
    fn recipe(&self, spelt: Vec<String>, asked: Vec<String>, stem: Option<&str>) -> Recipe {
        let Arguments { path, output, .. } = self.arguments;
        let ending = if self.arguments.is_video() {
            "png".into()
        } else {
            output.extension().unwrap_or_default().to_string_lossy()
        };
        let name = stem.map_or(output.file_name().unwrap_or_default().to_string_lossy(), |stem| {
            format!("{stem}.{ending}").into()
        });
        let command = command::line(path, &name, &[&self.flags[..], &spelt].concat());
        Recipe::new(command, self.scene.digest(), [&self.flags[..], &asked].concat().join(" "))
    }
}
