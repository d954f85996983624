//! How each command changes the workbench.

use std::time::Instant;

use strum::VariantArray;

use super::Workbench;
use crate::console::log;
use crate::math::{Vec2, Vec3};
use crate::render::{Answer, Pass, Question, Spot};
use crate::scene::catalog::STOPS;
use crate::scene::model::{Lens, Projection, Section};
use crate::viewer::command::{Command, Errand, Move};
use crate::viewer::navigator::Stage;
use crate::viewer::orbit::{self, round};

impl Workbench {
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
        self.navigator.fly(question.place, answer, &self.subject(), self.rounding(), now);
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
                self.look.pass = *Pass::VARIANTS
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
                // To be told twice to quit is an answer.
                let is_confirmed = errand == Errand::Quit && self.leaving == Some(Errand::Quit);
                if !errand.leaves_scene() || is_confirmed || !self.has_unsaved_changes() {
                    return Some(errand);
                }
                log!(
                    "there are unsaved changes: Ctrl+S saves them, Ctrl+D discards them, and Esc stays"
                );
                (self.leaving, self.sheet) = (Some(errand), None);
            }
            Command::Discard => return self.leaving.take(),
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
            log!("{found}");
        }
    }

    /// Whatever is topmost.
    fn dismiss(&mut self) {
        let is_done = self.leaving.take().is_some()
            || self.sheet.take().is_some()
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
}
