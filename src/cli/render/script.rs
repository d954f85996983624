//! What each picture of a `render` shows, and the command that would make it again.

use super::Arguments;
use crate::cli::flags::{name_of, spelt_camera};
use crate::error::Result;
use crate::job::{Order, Recipe, Shot};
use crate::output::Format;
use crate::render::{Camera, World};
use crate::scene::model::Viewpoint;
use crate::scene::{Bindings, Scene};

pub(super) struct Script<'a> {
    arguments: &'a Arguments,
    scene: &'a Scene,
    /// The flags that are the same for every frame.
    flags: Vec<String>,
    /// For an animation, what the file and the flags leave out of the camera. Framing each frame's
    /// shapes would make it shake.
    framing: Viewpoint,
}

impl<'a> Script<'a> {
    pub fn new(arguments: &'a Arguments, order: &Order, scene: &'a Scene) -> Result<Self> {
        let mut script = Self {
            arguments,
            scene,
            flags: flags(arguments, order),
            framing: Viewpoint::default(),
        };
        if let Some(frames) = arguments.frames() {
            // Frame 0, so that any range of frames agrees with any other.
            let world = script.world(0).or_else(|_| script.world(*frames.start()))?;
            let (overrides, aspect) = (arguments.camera.overrides(), arguments.size.aspect());
            let camera = world.camera(overrides, aspect)?;
            let camera = if arguments.turntable {
                camera.framing_a_turn(&world.field.subject, aspect)
            } else {
                camera
            };
            script.framing = Viewpoint { from: Some(camera.from), to: Some(camera.to), fov: None };
        }
        Ok(script)
    }

    fn bindings(&self, frame: u32) -> Bindings {
        let own = self.arguments.camera.bindings(&self.arguments.scene);
        Bindings { time: own.time + f64::from(frame) / self.arguments.fps, ..own }
    }

    fn world(&self, frame: u32) -> Result<World> {
        World::new(self.scene, &self.bindings(frame))
    }

    /// Of a frame, or of the one picture.
    pub fn shot(&self, frame: Option<u32>) -> Result<Shot> {
        let (Arguments { camera, size, turntable, .. }, frame) =
            (self.arguments, frame.unwrap_or(0));
        let world = self.world(frame)?;
        let viewpoint = camera.overrides().or(world.model.viewpoint).or(self.framing);
        let turn = self.arguments.frames().filter(|_| *turntable).map_or(0.0, |frames| {
            f64::from(frame - frames.start()) / f64::from(frames.end() - frames.start() + 1)
        });
        let Camera { from, to, fov, .. } = world.camera(viewpoint, size.aspect())?.turned(turn);

        let time = vec!["--time".to_owned(), self.bindings(frame).time.to_string()];
        let spelt = spelt_camera(Viewpoint { from: Some(from), to: Some(to), fov: Some(fov) });
        // What was asked for, since the camera that comes of it may round otherwise on another machine.
        let mut asked = [time.clone(), spelt_camera(camera.overrides())].concat();
        asked.extend(self.arguments.frames().map(|_| format!("turned {turn}")));
        asked.extend(turntable.then(|| "--turntable".to_owned()));
        let recipe =
            self.recipe([time, spelt].concat(), asked, self.arguments.frames().map(|_| "frame"));
        Ok(Shot { camera: Camera { from, to, fov, up: world.model.up }, world, recipe })
    }

    pub fn recipe_of_film(&self) -> Recipe {
        let Arguments { camera, fps, turntable, .. } = self.arguments;
        let frames = self.arguments.frames().unwrap_or(0..=0);
        let own = format!(
            "--time {} --frames {}..{} --fps {fps}",
            self.bindings(0).time,
            frames.start(),
            frames.end()
        );
        let mut own: Vec<_> =
            own.split(' ').map(str::to_owned).chain(spelt_camera(camera.overrides())).collect();
        own.extend(turntable.then(|| "--turntable".to_owned()));
        self.recipe(own.clone(), own, None)
    }

    /// A frame's command writes a file with its own `stem`.
    fn recipe(&self, spelt: Vec<String>, asked: Vec<String>, stem: Option<&str>) -> Recipe {
        let Arguments { path, output, .. } = self.arguments;
        let ending = if self.arguments.is_film() {
            "png".into()
        } else {
            output.extension().unwrap_or_default().to_string_lossy()
        };
        let name = stem.map_or(output.file_name().unwrap_or_default().to_string_lossy(), |stem| {
            format!("{stem}.{ending}").into()
        });
        let plain = |name: &str| {
            if name.len() > 1 && name.starts_with('-') {
                format!("./{name}")
            } else {
                name.to_owned()
            }
        };
        let start = ["isolume", "render", &plain(&path.to_string_lossy()), "-o", &plain(&name)]
            .map(str::to_owned);
        let words = [&start[..], &self.flags, &spelt].concat();
        let command =
            shlex::try_join(words.iter().map(String::as_str)).expect("no argument holds a NUL");
        Recipe::new(command, self.scene.digest(), [&self.flags[..], &asked].concat().join(" "))
    }
}

/// Each that is not at its default, after those whose default may change.
fn flags(arguments: &Arguments, order: &Order) -> Vec<String> {
    let Order { encoding, look, samples, .. } = order;
    let mut flags =
        format!("--size {} --shading {} --samples {samples}", encoding.size, look.shading.name());
    let usual = crate::render::Look::DEFAULT;
    let optional = [
        (look.pass != usual.pass).then(|| format!("--pass {}", name_of(look.pass))),
        (look.tonemap != usual.tonemap).then(|| format!("--tonemap {}", name_of(look.tonemap))),
        (look.seed != usual.seed).then(|| format!("--seed {}", look.seed)),
        look.is_path()
            .then(|| format!("--bounces {} --caustic-blur {}", look.bounces, look.caustic_blur)),
        look.clamp.map(|limit| format!("--clamp {limit}")),
        (!look.dithers).then(|| "--no-dither".to_owned()),
        order.method.map(|_| "--plain".to_owned()),
        order.denoises.then(|| "--denoise".to_owned()),
        look.is_transparent.then(|| "--transparent".to_owned()),
        order.time_limit.map(|limit| format!("--time-limit {}", limit.as_secs_f64())),
        match encoding.format {
            Format::Png16 => Some("--bits 16".to_owned()),
            Format::Jpeg(quality) => Some(format!("--quality {quality}")),
            Format::Png8 | Format::Exr => None,
        },
    ];
    flags.extend(optional.into_iter().flatten().map(|flag| format!(" {flag}")));

    let Bindings { params, lens, .. } = arguments.camera.bindings(&arguments.scene);
    let numbers = [("aperture", lens.aperture), ("focus", lens.focus), ("exposure", lens.exposure)];
    flags.extend(
        numbers.into_iter().filter_map(|(name, number)| Some(format!(" --{name} {}", number?))),
    );
    flags
        .extend(lens.projection.map(|projection| format!(" --projection {}", name_of(projection))));
    let params = params
        .into_iter()
        .flat_map(|(name, value)| ["--set".to_owned(), format!("{name}={value}")]);
    flags.split(' ').map(str::to_owned).chain(params).collect()
}
