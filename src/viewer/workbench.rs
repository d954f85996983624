//! All that a person has set, and how commands and edits change it. It knows no window and no device.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::ValueEnum;

use super::builder::Request;
use super::command::{Command, Errand, Move, Sheet};
use super::navigator::{Navigator, Stage};
use super::orbit::{self, round};
use super::survey::Survey;
use crate::error::Result;
use crate::field::Aabb;
use crate::render::{Answer, Camera, Look, Pass, Question, Spot, World};
use crate::scene::catalog::STOPS;
use crate::scene::model::{Lens, Projection, Section, Vec2, Vec3, Viewpoint};
use crate::scene::{Bindings, Changes, Dials, Scene};
use crate::size::Size;

/// Of the timeline, in seconds, unless the camera has keys.
const USUAL_LENGTH: f64 = 10.0;
/// While nothing can be traced, no launch holds playing back.
const LEAST_TICK: Duration = Duration::from_millis(4);

pub(super) struct Workbench {
    /// The last that was read well, and the one in the picture.
    scene: Option<Arc<Scene>>,
    shown: Option<(Arc<Scene>, Arc<World>)>,
    /// The last in the picture that had a camera. One that is half typed or half saved may lack it.
    directed: Option<Arc<Scene>>,
    /// What the flags say of the camera, until the file's word on that is edited.
    overrides: Viewpoint,
    /// What has been written to the file, and so is no edit when it comes back.
    saved: Option<Viewpoint>,
    commands: VecDeque<Command>,
    samples: Option<u32>,
    length: Option<f64>,
    /// While it plays: when the time was last advanced.
    playing: Option<Instant>,
    pub size: Size,
    pub bindings: Bindings,
    pub look: Look,
    pub dials: Dials,
    pub navigator: Navigator,
    pub survey: Survey,
    pub has_panel: bool,
    pub sheet: Option<Sheet>,
    /// Why the last reading was no good.
    pub error: Option<String>,
    /// Why the file's camera is not used.
    pub camera_error: Option<String>,
}

impl Workbench {
    pub fn new(
        size: Size,
        look: Look,
        samples: Option<u32>,
        bindings: Bindings,
        overrides: Viewpoint,
    ) -> Self {
        Self {
            scene: None,
            shown: None,
            directed: None,
            overrides,
            saved: None,
            commands: VecDeque::new(),
            samples,
            length: None,
            playing: None,
            size,
            bindings,
            look,
            dials: Dials::default(),
            navigator: Navigator::default(),
            survey: Survey::default(),
            has_panel: true,
            sheet: None,
            error: None,
            camera_error: None,
        }
    }

    /// For another scene. Only what belongs to no scene stays.
    pub fn clear(&mut self) {
        let empty = Self::new(
            self.size,
            self.look,
            self.samples,
            Bindings::default(),
            Viewpoint::default(),
        );
        *self = Self {
            has_panel: self.has_panel,
            commands: std::mem::take(&mut self.commands),
            ..empty
        };
    }

    /// An edit is the latest word on a value, over its slider and its flag.
    pub fn read(&mut self, scene: Result<Arc<Scene>>) {
        self.error = scene.as_ref().err().map(ToString::to_string);
        let Ok(scene) = scene else { return };
        let new = scene.dials(&self.bindings);
        let old = self.scene.as_ref().map_or(new.clone(), |old| old.dials(&self.bindings));
        let own = |dials: &Dials, name: &str| {
            dials.params.iter().find(|dial| dial.name == name).map(|dial| dial.own)
        };
        // A param that is missing for a moment gets its slider's value back.
        self.bindings.params.retain(|(name, _)| {
            own(&old, name).zip(own(&new, name)).is_none_or(|(old, new)| old == new)
        });
        let (lens, old, new) = (self.bindings.lens, old.lens, new.lens);
        self.bindings.lens = Lens {
            projection: lens.projection.filter(|_| old.projection == new.projection),
            aperture: lens.aperture.filter(|_| old.aperture == new.aperture),
            focus: lens.focus.filter(|_| old.focus == new.focus),
            exposure: lens.exposure.filter(|_| old.exposure == new.exposure),
        };
        self.scene = Some(scene);
        self.refresh_dials();
    }

    /// What the picture should show.
    pub fn request(&self) -> Option<Request> {
        self.scene.clone().map(|scene| self.request_of(scene))
    }

    pub fn request_of(&self, scene: Arc<Scene>) -> Request {
        let mut bindings = self.bindings.clone();
        bindings.params.retain(|(name, _)| scene.has_param(name));
        Request { scene, bindings, look: self.look }
    }

    /// Whether this is the last that was read well.
    pub fn has_read(&self, scene: &Arc<Scene>) -> bool {
        self.scene.as_ref().is_some_and(|own| Arc::ptr_eq(own, scene))
    }

    /// The picture shows this from now on. The camera stays, unless the file's has changed.
    pub fn adopt(
        &mut self,
        Request { scene, bindings, .. }: &Request,
        world: Arc<World>,
        now: Instant,
    ) {
        let viewpoint = world.model.viewpoint;
        let has_camera = viewpoint != Viewpoint::default();
        let old = self.shown.replace((scene.clone(), world.clone()));
        let is_reloaded = old.as_ref().is_some_and(|(old, _)| !Arc::ptr_eq(old, scene));
        let earlier =
            self.directed.as_ref().filter(|_| is_reloaded).map(|old| old.dials(bindings).viewpoint);
        let is_edited = is_reloaded && has_camera && earlier != Some(viewpoint);
        let saved = self.saved.take_if(|_| is_edited);
        let is_own =
            saved.is_some_and(|saved| is_result_of(saved, earlier.unwrap_or_default(), viewpoint));
        if has_camera {
            self.directed = Some(scene.clone());
        }
        if is_reloaded {
            self.survey.pick = None;
        }
        if is_edited {
            self.overrides = unedited(self.overrides, earlier.unwrap_or_default(), viewpoint);
        }

        let (home, aspect) = (world.camera(self.overrides, self.size.aspect()), self.size.aspect());
        self.camera_error = home.as_ref().err().map(ToString::to_string);
        let (subject, up) = (&world.field.subject, world.model.up);
        match (old, home) {
            (None, Ok(home)) => self.navigator = Navigator::at(home),
            (None, Err(_)) => {
                self.navigator = Navigator::at(Camera::framing(
                    subject,
                    subject.centre(),
                    viewpoint.fov(),
                    up,
                    aspect,
                ))
            }
            (_, Ok(home)) if is_own => self.navigator.set_home(home),
            (_, Ok(home)) if is_edited || up != self.camera().up => {
                self.navigator.go_home(home, now)
            }
            (Some((_, old)), Ok(home)) if has_camera && old.model.viewpoint != viewpoint => {
                self.navigator.move_home(home)
            }
            _ => {}
        }
    }

    /// What the file would have to say, to give this picture.
    pub fn changes(&self) -> Changes {
        let is_changed = |(name, value): &&(String, f64)| {
            self.dials.params.iter().any(|dial| dial.name == *name && dial.own != *value)
        };
        let (lens, own) = (self.bindings.lens, self.dials.lens);
        let lens = Lens {
            projection: lens.projection.filter(|&it| it != own.projection.unwrap_or_default()),
            aperture: lens.aperture.filter(|&it| it != own.aperture.unwrap_or(0.0)),
            focus: lens.focus.filter(|&it| Some(it) != own.focus),
            exposure: lens.exposure.filter(|&it| it != own.exposure.unwrap_or(0.0)),
        };
        let mut viewpoint = Viewpoint::default();
        if self.navigator.is_away() || self.overrides != viewpoint {
            viewpoint = self.camera().viewpoint();
            viewpoint.fov.take_if(|fov| *fov == self.dials.viewpoint.fov());
        }
        Changes {
            params: self.bindings.params.iter().filter(is_changed).cloned().collect(),
            viewpoint,
            lens,
        }
    }

    /// The same, for writing them to the file.
    pub fn changes_to_save(&mut self) -> Changes {
        let changes = self.changes();
        self.saved = changes.viewpoint.from.and(Some(changes.viewpoint));
        changes
    }

    pub fn camera(&self) -> Camera {
        self.navigator.camera()
    }

    pub fn lens(&self) -> Lens {
        self.bindings.lens.or(self.dials.lens)
    }

    pub fn projection(&self) -> Projection {
        self.lens().projection.unwrap_or_default()
    }

    pub fn subject(&self) -> Aabb {
        self.shown.as_ref().map_or(Aabb::UNIT, |(_, world)| world.field.subject)
    }

    pub fn samples(&self) -> u32 {
        self.samples.unwrap_or(self.look.default_samples())
    }

    /// Of the timeline, in seconds.
    pub fn length(&self) -> f64 {
        self.length.or(self.dials.last_key.filter(|&time| time > 0.0)).unwrap_or(USUAL_LENGTH)
    }

    pub fn is_playing(&self) -> bool {
        self.playing.is_some()
    }

    /// Returns when it is next worth doing.
    pub fn advance_time(&mut self, now: Instant) -> Option<Instant> {
        let last = self.playing?;
        if now >= last + LEAST_TICK {
            self.bindings.time = (self.bindings.time + (now - last).as_secs_f64()) % self.length();
            self.playing = Some(now);
            self.refresh_dials();
        }
        Some(self.playing? + LEAST_TICK)
    }

    /// Commands are obeyed in order, and one that has a place waits for the device's answer.
    pub fn push(&mut self, command: Command) {
        match (self.commands.back_mut(), command) {
            (
                Some(Command::Move(Move::Wheel { notches, .. })),
                Command::Move(Move::Wheel { notches: more, .. }),
            ) => *notches += more,
            (_, command) => self.commands.push_back(command),
        }
    }

    pub fn question(&self) -> Option<Question> {
        let camera = self.camera();
        let heading = self.navigator.flight.as_ref().and_then(|flight| flight.heading(&camera));
        let place =
            self.commands.front().and_then(Command::place).or(heading.and(Some(Vec2::zeros())))?;
        Some(Question { camera, place, heading: heading.unwrap_or(camera.axes()[2]) })
    }

    pub fn hear(&mut self, question: &Question, answer: &Answer, now: Instant) {
        if let Some(command) =
            self.commands.pop_front_if(|command| command.place() == Some(question.place))
        {
            self.obey(command, answer.spot, now);
        }
        self.navigator.fly(question.place, answer, &self.subject(), now);
    }

    /// For when nothing is traced, and no answer will come.
    pub fn drop_questions(&mut self) {
        self.commands.retain(|command| command.place().is_none());
    }

    pub fn can_work(&self) -> bool {
        self.commands
            .front()
            .is_some_and(|command| command.place().is_none() || self.shown.is_none())
    }

    /// It stops at an errand, which is about things as they then stand.
    pub fn work(&mut self, now: Instant) -> Option<Errand> {
        while self.can_work() {
            let command = self.commands.pop_front()?;
            if let errand @ Some(_) = self.obey(command, None, now) {
                return errand;
            }
        }
        None
    }

    fn obey(&mut self, command: Command, spot: Option<Spot>, now: Instant) -> Option<Errand> {
        let (camera, unset) = (self.camera(), Lens::default());
        match command {
            Command::Move(movement) => self.move_camera(movement, spot, now),
            Command::ResetCamera => {
                self.bindings.lens = Lens { exposure: self.bindings.lens.exposure, ..unset };
                let home = self.shown.as_ref()?.1.camera(self.overrides, self.size.aspect());
                self.navigator.go_home(home.ok()?, now);
            }
            Command::SetParam(name, value) => {
                self.bindings.params.retain(|(own, _)| *own != name);
                self.bindings.params.extend(value.map(|value| (name, value)));
                self.refresh_dials();
            }
            Command::SetTime(time) => self.pause_at(time),
            Command::StepTime(step) => self.pause_at(round(self.bindings.time + step, 1e-3)),
            Command::SetLength(length) => self.length = Some(length),
            Command::TogglePlay if self.is_playing() => self.pause(),
            Command::TogglePlay => self.playing = Some(now),
            Command::SetShading(shading) => {
                (self.look.shading, self.look.pass) = (shading, Pass::Color)
            }
            Command::SetPass(pass) => self.look.pass = pass,
            Command::NextPass => {
                self.look.pass = *Pass::value_variants()
                    .iter()
                    .cycle()
                    .skip_while(|&&pass| pass != self.look.pass)
                    .nth(1)?;
            }
            Command::SetSamples(samples) => self.samples = Some(samples),
            Command::SetLens(lens) => self.set_lens(lens),
            Command::StepExposure(step) => {
                let exposure = STOPS.check(round(self.lens().exposure.unwrap_or(0.0) + step, 1e-3));
                self.set_lens(Lens { exposure: exposure.ok(), ..unset });
            }
            Command::ToggleOrthographic => self.toggle_orthographic(),
            Command::Inspect(_) => self.inspect(spot),
            Command::FocusOnPick => {
                let depth = orbit::depth(&camera, self.survey.pick.as_ref()?.position);
                self.set_lens(Lens {
                    focus: (depth > 0.0).then(|| round(depth, 1e-3 * depth)),
                    ..unset
                });
            }
            Command::ToggleTape => {
                (self.survey.tape, self.survey.pick) =
                    (self.survey.tape.is_none().then(Vec::new), None)
            }
            Command::ToggleSection => {
                self.bindings.section = self
                    .bindings
                    .section
                    .is_none()
                    .then(|| self.section_along(camera.axes()[2].iamax()))
            }
            Command::SetSection(section) => self.bindings.section = Some(section),
            Command::TogglePanel => self.has_panel ^= true,
            Command::ToggleSheet(sheet) => {
                self.sheet = (self.sheet != Some(sheet)).then_some(sheet)
            }
            Command::Dismiss => self.dismiss(),
            Command::Run(errand) => {
                if errand != Errand::Save && self.is_playing() {
                    self.pause();
                }
                return Some(errand);
            }
        }
        None
    }

    /// Through the middle of the shapes, open towards the camera.
    pub fn section_along(&self, axis: usize) -> Section {
        let subject = self.subject();
        let offset = round(subject.centre()[axis], 0.01 * subject.radius());
        Section { axis, offset, is_flipped: self.camera().from[axis] < offset }
    }

    fn move_camera(&mut self, movement: Move, spot: Option<Spot>, now: Instant) {
        let stage = Stage {
            subject: self.subject(),
            projection: self.projection(),
            aspect: self.size.aspect(),
        };
        self.navigator.apply(movement, spot.map(|spot| spot.position), stage, now);
        // The first click of the two has picked it.
        self.survey.pick.take_if(|_| matches!(movement, Move::Centre(_)));
        // Parallel rays show the same from any distance.
        if movement == Move::ToggleFlight
            && self.navigator.flight.is_some()
            && stage.projection == Projection::Orthographic
        {
            self.toggle_orthographic();
        }
    }

    fn toggle_orthographic(&mut self) {
        let projection = match self.projection() {
            Projection::Perspective => Projection::Orthographic,
            _ => Projection::Perspective,
        };
        self.set_lens(Lens { projection: Some(projection), ..Lens::default() });
    }

    fn set_lens(&mut self, lens: Lens) {
        self.bindings.lens = lens.or(self.bindings.lens);
    }

    fn inspect(&mut self, spot: Option<Spot>) {
        let Some((scene, world)) = &self.shown else { return };
        let (camera, position) = (self.camera(), spot.map_or(Vec3::zeros(), |spot| spot.position));
        let span =
            2.0 * camera.half_height() * orbit::scale_depth(&camera, self.projection(), position);
        if let Some(found) =
            self.survey.click(spot, span / f64::from(self.size.height), scene, world)
        {
            eprintln!("{found}");
        }
    }

    /// Whatever is topmost.
    fn dismiss(&mut self) {
        let is_done = self.sheet.take().is_some()
            || self.survey.pick.take().is_some()
            || self.survey.tape.take().is_some()
            || self.navigator.flight.take().is_some();
        self.bindings.section.take_if(|_| !is_done);
    }

    /// At a time that is short to write.
    fn pause(&mut self) {
        self.pause_at(round(self.bindings.time, 1e-3));
    }

    fn pause_at(&mut self, time: f64) {
        (self.bindings.time, self.playing) = (time, None);
        self.refresh_dials();
    }

    fn refresh_dials(&mut self) {
        self.dials =
            self.scene.as_ref().map(|scene| scene.dials(&self.bindings)).unwrap_or_default();
    }
}

/// Whether writing `saved` explains each change from `old` to `new`. Some of it may have been left out.
fn is_result_of(saved: Viewpoint, old: Viewpoint, new: Viewpoint) -> bool {
    [old.from, saved.from].contains(&new.from)
        && [old.to, saved.to].contains(&new.to)
        && [old.fov, saved.fov].contains(&new.fov)
}

/// Those of the `flags` whose value is the same in `old` and `new`. The two points go together.
fn unedited(flags: Viewpoint, old: Viewpoint, new: Viewpoint) -> Viewpoint {
    let stays = (old.from, old.to) == (new.from, new.to);
    Viewpoint {
        from: flags.from.filter(|_| stays),
        to: flags.to.filter(|_| stays),
        fov: flags.fov.filter(|_| old.fov == new.fov),
    }
}
