//! All that a person has set, and how edits of the file change it. It knows no window and no device.

mod apply;
mod history;
mod timeline;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::builder::Request;
use super::command::{Command, Dialog, Effect};
use super::inspection::Inspection;
use super::layout::Layout;
use super::navigator::Navigator;
use crate::error::Result;
use crate::import::Changes;
use crate::math::{Aabb, Size};
use crate::render::{Camera, CompiledScene, RenderSettings};
use crate::scene::edits::Edits;
use crate::scene::graph::{Lens, Projection, Viewpoint};
use crate::scene::{Bindings, ParamSliders, Scene};
use history::History;

/// The length of the timeline, in seconds, unless there are keys.
const DEFAULT_LENGTH: f64 = 10.0;
/// While nothing can be traced, no launch holds playing back.
const MIN_TICK: Duration = Duration::from_millis(4);

pub(super) struct ViewerState {
    /// The last that was read well, and the one in the picture.
    scene: Option<Arc<Scene>>,
    shown: Option<(Arc<Scene>, Arc<CompiledScene>)>,
    /// The last in the picture that had a camera. One that is half typed or half saved may lack it.
    directed: Option<(Arc<Scene>, Edits)>,
    /// What the flags say of the camera, until the file's word on that is edited.
    overrides: Viewpoint,
    /// What has been written to the file, and so is no edit when it comes back.
    saved: Option<Viewpoint>,
    /// Changes that are no loss: those that the flags made, or that have been saved.
    pub exported: Changes,
    /// An effect that would lose changes, while the person is asked about it.
    pub leaving: Option<Effect>,
    commands: VecDeque<Command>,
    samples: Option<u32>,
    length: Option<f64>,
    /// While it plays: when the time was last advanced.
    playing: Option<Instant>,
    pub layout: Layout,
    pub bindings: Bindings,
    pub render_settings: RenderSettings,
    pub sliders: ParamSliders,
    pub navigator: Navigator,
    pub inspection: Inspection,
    pub history: History,
    /// Whether a pick would have to wait for a compiler.
    pub lacks_picker: bool,
    pub dialog: Option<Dialog>,
    /// Why the last reading was no good.
    pub error: Option<String>,
    /// Why the file's camera is not used.
    pub camera_error: Option<String>,
}

impl ViewerState {
    pub fn new(
        size: Size,
        render_settings: RenderSettings,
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
            exported: Changes::default(),
            leaving: None,
            commands: VecDeque::new(),
            samples,
            length: None,
            playing: None,
            layout: Layout { window: size, scale: 1.0, has_panel: true, frame: None },
            bindings,
            render_settings,
            sliders: ParamSliders::default(),
            navigator: Navigator::default(),
            inspection: Inspection::default(),
            history: History::default(),
            lacks_picker: false,
            dialog: None,
            error: None,
            camera_error: None,
        }
    }

    /// Resets the state for another scene. Only what belongs to no scene stays.
    pub fn clear(&mut self) {
        let empty = Self::new(
            self.layout.window,
            self.render_settings,
            self.samples,
            Bindings::default(),
            Viewpoint::default(),
        );
        *self = Self { layout: self.layout, commands: std::mem::take(&mut self.commands), ..empty };
    }

    /// An edit is the latest word on a value, over its slider and its flag.
    pub fn read(&mut self, scene: Result<Arc<Scene>>) {
        self.error = scene.as_ref().err().map(ToString::to_string);
        let Ok(scene) = scene else { return };
        let old = self.scene.as_ref().unwrap_or(&scene).sliders(&self.bindings);
        if let Some(old) = self.scene.as_ref().filter(|old| old.digest() != scene.digest()) {
            self.bindings.edits.drop_outdated(old, &scene);
            self.history = History::default();
        }
        let new = scene.sliders(&self.bindings);
        let own = |sliders: &ParamSliders, name: &str| {
            sliders.params.iter().find(|slider| slider.name == name).map(|slider| slider.own)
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
            bloom: lens.bloom.filter(|_| old.bloom == new.bloom),
            shutter: lens.shutter.filter(|_| old.shutter == new.shutter),
        };
        self.scene = Some(scene);
        self.refresh_sliders();
    }

    /// What the picture should show.
    pub fn request(&self) -> Option<Request> {
        self.scene.clone().map(|scene| self.request_of(scene))
    }

    pub fn request_of(&self, scene: Arc<Scene>) -> Request {
        let mut bindings = self.bindings.clone();
        bindings.params.retain(|(name, _)| scene.has_param(name));
        if let Some(latest) = self.scene.as_ref().filter(|_| !self.has_read(&scene)) {
            bindings.edits.drop_outdated(latest, &scene);
        }
        Request { scene, bindings, render_settings: self.render_settings }
    }

    /// Whether this is the last that was read well.
    pub fn has_read(&self, scene: &Arc<Scene>) -> bool {
        self.scene.as_ref().is_some_and(|own| Arc::ptr_eq(own, scene))
    }

    /// The picture shows this from now on. The camera stays, unless the file's has changed.
    pub fn adopt(
        &mut self,
        Request { scene, bindings, .. }: &Request,
        compiled: Arc<CompiledScene>,
        now: Instant,
    ) {
        let viewpoint = compiled.graph.viewpoint;
        let has_camera = viewpoint != Viewpoint::default();
        let old = self.shown.replace((scene.clone(), compiled.clone()));
        let is_reloaded = old.as_ref().is_some_and(|(old, _)| !Arc::ptr_eq(old, scene));
        let earlier = self.directed.as_ref().filter(|_| is_reloaded).map(|(old, edits)| {
            old.sliders(&Bindings { edits: edits.clone(), ..bindings.clone() }).viewpoint
        });
        let is_edited = is_reloaded && has_camera && earlier != Some(viewpoint);
        let saved = self.saved.take_if(|_| is_edited);
        let is_own =
            saved.is_some_and(|saved| is_result_of(saved, earlier.unwrap_or_default(), viewpoint));
        if has_camera {
            self.directed = Some((scene.clone(), bindings.edits.clone()));
        }
        if is_reloaded {
            self.inspection.pick = None;
        }
        if is_edited {
            self.overrides = unedited(self.overrides, earlier.unwrap_or_default(), viewpoint);
        }

        let (home, aspect) =
            (compiled.camera(self.overrides, self.size().aspect()), self.size().aspect());
        self.camera_error = home.as_ref().err().map(ToString::to_string);
        let (subject, up) = (&compiled.subject(), compiled.graph.up);
        let is_first = old.is_none();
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
            (Some((_, old)), Ok(home)) if has_camera && old.graph.viewpoint != viewpoint => {
                self.navigator.move_home(home)
            }
            _ => {}
        }
        self.navigator.render_origin = compiled.sdf.origin;
        if is_first {
            self.exported = self.changes();
        }
    }

    /// JSON has nowhere to save to.
    pub fn has_unsaved_changes(&self) -> bool {
        let changes = self.changes();
        self.shown.as_ref().is_some_and(|(scene, _)| scene.is_rewritable)
            && changes != Changes::default()
            && changes != self.exported
    }

    /// What the file would have to say, to give this picture.
    pub fn changes(&self) -> Changes {
        let is_changed = |(name, value): &&(String, f64)| {
            self.sliders.params.iter().any(|slider| slider.name == *name && slider.own != *value)
        };
        let (lens, own) = (self.bindings.lens, self.sliders.lens);
        let lens = Lens {
            projection: lens.projection.filter(|&it| it != own.projection.unwrap_or_default()),
            aperture: lens.aperture.filter(|&it| it != own.aperture.unwrap_or(0.0)),
            focus: lens.focus.filter(|&it| Some(it) != own.focus),
            exposure: lens.exposure.filter(|&it| it != own.exposure.unwrap_or(0.0)),
            bloom: lens.bloom.filter(|&it| it != own.bloom.unwrap_or(0.0)),
            shutter: lens.shutter.filter(|&it| it != own.shutter.unwrap_or(0.0)),
        };
        let mut viewpoint = Viewpoint::default();
        if self.navigator.is_away() || self.overrides != viewpoint {
            viewpoint = self.camera().viewpoint();
            viewpoint.fov.take_if(|fov| *fov == self.sliders.viewpoint.fov());
            viewpoint.roll = Some(self.camera().roll)
                .filter(|&own| own != self.sliders.viewpoint.roll.unwrap_or(0.0));
        }
        Changes {
            params: self.bindings.params.iter().filter(is_changed).cloned().collect(),
            viewpoint,
            lens,
            edits: self.bindings.edits.clone(),
        }
    }

    /// Like [`Self::changes`], for writing them to the file.
    pub fn changes_to_save(&mut self) -> Changes {
        let changes = self.changes();
        self.saved = changes.viewpoint.from.and(Some(changes.viewpoint));
        changes
    }

    /// The last scene that was read well.
    pub fn scene(&self) -> Option<&Scene> {
        self.scene.as_deref()
    }

    /// The picture's size.
    pub fn size(&self) -> Size {
        self.layout.picture().1
    }

    pub fn camera(&self) -> Camera {
        self.navigator.camera()
    }

    pub fn lens(&self) -> Lens {
        self.bindings.lens.or(self.sliders.lens)
    }

    pub fn projection(&self) -> Projection {
        self.lens().projection.unwrap_or_default()
    }

    pub fn subject(&self) -> Aabb {
        self.shown.as_ref().map_or(Aabb::UNIT, |(_, compiled)| compiled.subject())
    }

    pub fn is_beyond_precision(&self) -> bool {
        self.navigator.is_beyond_precision(self.rounding(), self.size().height)
    }

    /// The rounding error of the camera's position on the device.
    fn rounding(&self) -> f64 {
        self.shown.as_ref().map_or(0.0, |(_, compiled)| compiled.rounding_at(self.camera().from))
    }

    pub fn samples(&self) -> u32 {
        self.samples.unwrap_or(self.render_settings.default_samples())
    }

    /// The length of the timeline, in seconds.
    pub fn length(&self) -> f64 {
        self.length.or(self.sliders.last_key.filter(|&time| time > 0.0)).unwrap_or(DEFAULT_LENGTH)
    }

    pub fn is_playing(&self) -> bool {
        self.playing.is_some()
    }

    /// Returns when it is next worth doing.
    pub fn advance_time(&mut self, now: Instant) -> Option<Instant> {
        let last = self.playing?;
        if now >= last + MIN_TICK {
            self.bindings.time = (self.bindings.time + (now - last).as_secs_f64()) % self.length();
            self.playing = Some(now);
            self.refresh_sliders();
        }
        Some(self.playing? + MIN_TICK)
    }

    fn refresh_sliders(&mut self) {
        self.sliders =
            self.scene.as_ref().map(|scene| scene.sliders(&self.bindings)).unwrap_or_default();
    }
}

/// Whether writing `saved` explains each change from `old` to `new`. Some of it may have been left out.
fn is_result_of(saved: Viewpoint, old: Viewpoint, new: Viewpoint) -> bool {
    [old.from, saved.from].contains(&new.from)
        && [old.to, saved.to].contains(&new.to)
        && [old.fov, saved.fov].contains(&new.fov)
        && [old.roll, saved.roll].contains(&new.roll)
}

/// Those of the `flags` whose value is the same in `old` and `new`. The two points go together.
fn unedited(flags: Viewpoint, old: Viewpoint, new: Viewpoint) -> Viewpoint {
    let stays = (old.from, old.to) == (new.from, new.to);
    Viewpoint {
        from: flags.from.filter(|_| stays),
        to: flags.to.filter(|_| stays),
        fov: flags.fov.filter(|_| old.fov == new.fov),
        roll: flags.roll.filter(|_| old.roll == new.roll),
    }
}
