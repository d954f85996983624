//! How each command changes the state.

use std::time::Instant;

use strum::VariantArray;

use super::ViewerState;
use super::history::{Handle, Step};
use crate::console::log;
use crate::math::{Vec2, Vec3};
use crate::render::{Pass, PickQuery, PickResult, PickedSurface};
use crate::scene::graph::{Lens, Projection, Section};
use crate::scene::schema::STOPS;
use crate::viewer::command::{Command, Effect, Move};
use crate::viewer::navigator::ViewContext;
use crate::viewer::orbit::{self, round};

impl ViewerState {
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

    pub fn query(&self) -> Option<PickQuery> {
        let camera = self.camera();
        let heading = self.navigator.flight.as_ref().and_then(|flight| flight.heading(&camera));
        let place =
            self.commands.front().and_then(Command::place).or(heading.and(Some(Vec2::zeros())))?;
        Some(PickQuery { camera, place, heading: heading.unwrap_or(camera.axes()[2]) })
    }

    pub fn receive(&mut self, query: &PickQuery, answer: &PickResult, now: Instant) {
        if let Some(command) =
            self.commands.pop_front_if(|command| command.place() == Some(query.place))
        {
            self.apply_command(command, answer.surface, now);
        }
        self.navigator.fly(query.place, answer, &self.subject(), self.rounding(), now);
    }

    /// Drops the commands that wait for a pick, when nothing is traced and no result will come.
    pub fn drop_queries(&mut self) {
        self.commands.retain(|command| command.place().is_none());
    }

    pub fn can_work(&self) -> bool {
        self.commands.front().is_some_and(|command| !self.awaits_pick(command))
    }

    /// A compiler holds up only a click, and only until the person goes on to something else.
    fn awaits_pick(&self, command: &Command) -> bool {
        let is_click = matches!(command, Command::Inspect(_) | Command::Move(Move::Centre(_)));
        let goes_on = |later: &Command| match later {
            Command::Move(movement) => {
                matches!(movement, Move::Orbit(_) | Move::Pan(_) | Move::Wheel { .. })
            }
            Command::Run(effect) => effect.leaves_scene(),
            _ => false,
        };
        let is_worth_it = !self.lacks_picker || is_click && !self.commands.iter().any(goes_on);
        command.place().is_some() && self.shown.is_some() && is_worth_it
    }

    /// Applies the queued commands. It stops at an effect, which is about things as they then
    /// stand.
    pub fn work(&mut self, now: Instant) -> Option<Effect> {
        while self.can_work() {
            let command = self.commands.pop_front()?;
            if let effect @ Some(_) = self.apply_command(command, None, now) {
                return effect;
            }
        }
        None
    }

    /// Applies a command, and keeps what is needed to undo it.
    fn apply_command(
        &mut self,
        command: Command,
        surface: Option<PickedSurface>,
        now: Instant,
    ) -> Option<Effect> {
        let handle = match &command {
            Command::Move(_) => return self.change(command, surface, now),
            Command::SetParam(name, _) => Handle::Param(name.clone()),
            Command::SetValue(field, _) => Handle::Value(field.clone()),
            Command::MoveKey(track, place, _) => Handle::Key(track.clone(), *place),
            Command::SetLens(_) | Command::StepExposure(_) => Handle::Lens,
            _ => Handle::Button,
        };
        let before = Step::of(&self.bindings, &self.navigator);
        let effect = self.change(command, surface, now);
        if before.differs_from(&self.bindings) {
            self.history.record(before, handle, now);
            self.navigator.interrupt();
            self.refresh_sliders();
        }
        effect
    }

    fn change(
        &mut self,
        command: Command,
        surface: Option<PickedSurface>,
        now: Instant,
    ) -> Option<Effect> {
        let (camera, unset) = (self.camera(), Lens::default());
        match command {
            Command::Move(movement) => self.move_camera(movement, surface, now),
            Command::ResetCamera => {
                self.bindings.lens = Lens { exposure: self.bindings.lens.exposure, ..unset };
                let home = self.shown.as_ref()?.1.camera(self.overrides, self.size().aspect());
                self.navigator.go_home(home.ok()?, now);
            }
            Command::SetParam(name, value) => {
                self.bindings.params.retain(|(own, _)| *own != name);
                self.bindings.params.extend(value.map(|value| (name, value)));
            }
            Command::SetValue(field, Some(value)) => {
                _ = self.bindings.edits.values.insert(field, value)
            }
            Command::SetValue(field, None) => _ = self.bindings.edits.values.remove(&field),
            Command::AddKey(track) => self.add_key(track)?,
            Command::MoveKey(track, place, time) => self.move_key(track, place, time)?,
            Command::DeleteKey(track, place) => self.delete_key(track, place)?,
            Command::DeleteKeys => {
                for track in self.tracks().collect::<Vec<_>>() {
                    self.key_here(&track).and_then(|place| self.delete_key(track, place));
                }
            }
            Command::SetFrame(frame) => self.layout.frame = frame,
            Command::SetTime(time) => self.pause_at(time),
            Command::StepTime(step) => self.pause_at(round(self.bindings.time + step, 1e-3)),
            Command::SetLength(length) => self.length = Some(length),
            Command::TogglePlay if self.is_playing() => self.pause(),
            Command::TogglePlay => self.playing = Some(now),
            Command::SetShading(shading) => {
                (self.render_settings.shading, self.render_settings.pass) = (shading, Pass::Color)
            }
            Command::SetPass(pass) => self.render_settings.pass = pass,
            Command::NextPass => {
                self.render_settings.pass = *Pass::VARIANTS
                    .iter()
                    .cycle()
                    .skip_while(|&&pass| pass != self.render_settings.pass)
                    .nth(1)?;
            }
            Command::SetSamples(samples) => self.samples = Some(samples),
            Command::SetLens(lens) => self.set_lens(lens),
            Command::StepExposure(step) => {
                let exposure = STOPS.check(round(self.lens().exposure.unwrap_or(0.0) + step, 1e-3));
                self.set_lens(Lens { exposure: exposure.ok(), ..unset });
            }
            Command::ToggleOrthographic => self.toggle_orthographic(),
            Command::Inspect(_) => self.inspect(surface),
            Command::FocusOnPick => {
                let depth = orbit::depth(&camera, self.inspection.pick.as_ref()?.position);
                self.set_lens(Lens {
                    focus: (depth > 0.0).then(|| round(depth, 1e-3 * depth)),
                    ..unset
                });
            }
            Command::ToggleRuler => {
                (self.inspection.ruler, self.inspection.pick) =
                    (self.inspection.ruler.is_none().then(Vec::new), None)
            }
            Command::ToggleSection => {
                self.bindings.section = self
                    .bindings
                    .section
                    .is_none()
                    .then(|| self.section_along(camera.axes()[2].iamax()))
            }
            Command::SetSection(section) => self.bindings.section = Some(section),
            Command::TogglePanel => self.layout.has_panel ^= true,
            Command::ToggleDialog(dialog) => {
                self.dialog = (self.dialog != Some(dialog)).then_some(dialog)
            }
            Command::Dismiss => self.dismiss(),
            Command::Run(effect) => {
                if effect != Effect::Save && self.is_playing() {
                    self.pause();
                }
                // To be told twice to quit is an answer.
                let is_confirmed = effect == Effect::Quit && self.leaving == Some(Effect::Quit);
                if !effect.leaves_scene() || is_confirmed || !self.has_unsaved_changes() {
                    return Some(effect);
                }
                log!(
                    "there are unsaved changes: Ctrl+S saves them, Ctrl+D discards them, and Esc stays"
                );
                (self.leaving, self.dialog) = (Some(effect), None);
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

    fn move_camera(&mut self, movement: Move, surface: Option<PickedSurface>, now: Instant) {
        let is_restored = match movement {
            Move::Undo => self.history.undo(&mut self.bindings, &self.navigator),
            Move::Redo => self.history.redo(&mut self.bindings, &self.navigator),
            _ => false,
        };
        if is_restored {
            return self.refresh_sliders();
        }
        let moves = self.navigator.moves;
        let view_context = ViewContext {
            subject: self.subject(),
            projection: self.projection(),
            aspect: self.size().aspect(),
        };
        self.navigator.apply(movement, surface.map(|surface| surface.position), view_context, now);
        if self.navigator.moves > moves && movement != Move::Redo {
            self.history.interrupt();
        }
        // The first click of the two has picked it.
        self.inspection.pick.take_if(|_| matches!(movement, Move::Centre(_)));
        // Parallel rays show the same from any distance.
        if movement == Move::ToggleFlight
            && self.navigator.flight.is_some()
            && view_context.projection == Projection::Orthographic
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

    fn inspect(&mut self, surface: Option<PickedSurface>) {
        let Some((scene, compiled)) = &self.shown else { return };
        let (camera, position) =
            (self.camera(), surface.map_or(Vec3::zeros(), |surface| surface.position));
        let span =
            2.0 * camera.half_height() * orbit::scale_depth(&camera, self.projection(), position);
        if let Some(found) =
            self.inspection.click(surface, span / f64::from(self.size().height), scene, compiled)
        {
            log!("{found}");
        }
    }

    /// Closes whatever is topmost.
    fn dismiss(&mut self) {
        let is_done = self.leaving.take().is_some()
            || self.dialog.take().is_some()
            || self.inspection.close()
            || self.inspection.ruler.take().is_some()
            || self.navigator.flight.take().is_some();
        self.bindings.section.take_if(|_| !is_done);
    }

    /// Pauses at a time that is short to write.
    pub(super) fn pause(&mut self) {
        self.pause_at(round(self.bindings.time, 1e-3));
    }

    pub(super) fn pause_at(&mut self, time: f64) {
        (self.bindings.time, self.playing) = (time, None);
        self.refresh_sliders();
    }
}
