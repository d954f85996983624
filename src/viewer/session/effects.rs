//! What reaches beyond the view: opening, saving, copying and leaving.

use std::sync::Arc;

use super::Session;
use crate::console::{Printable, log, print};
use crate::error::{ErrorKind, Result};
use crate::import::Changes;
use crate::scene::Scene;
use crate::viewer::command::{Effect, Source};
use crate::viewer::export::{Capture, Exported};
use crate::viewer::progressive::View;
use crate::viewer::watch::Watch;

/// A screenshot waits for the picture's last sample, unless the picture is about to be lost.
pub(super) struct Screenshot {
    /// The time and the params that it is of.
    moment: Option<Moment>,
    /// Whether the progressive renderer has got to the view that it is of.
    is_aimed: bool,
    /// Whether it has been asked for twice.
    is_urgent: bool,
}

type Moment = (f64, Vec<(String, f64)>);

impl Session {
    fn moment(&self) -> Option<Moment> {
        self.state.request().map(|own| (own.bindings.time, own.bindings.params))
    }

    pub(super) fn run(&mut self, effect: Effect) -> Result<()> {
        match (effect, self.capture()) {
            (Effect::Open(source), _) => self.switch_to(source)?,
            (Effect::Quit, _) => {
                self.leave_scene()?;
                self.is_over = true;
            }
            (_, None) => self.acknowledge(Err(ErrorKind::Other.error("there is no picture yet"))),
            (Effect::Save, Some(capture)) => {
                let (changes, next) = (self.state.changes_to_save(), self.state.leaving.take());
                self.writer.submit(move || {
                    capture.save(&changes).map(|exported| Exported { next, ..exported })
                });
            }
            (Effect::CopyCommand, Some(capture)) => self.writer.submit(|| capture.copy_command()),
            (Effect::Screenshot, _) => {
                let new = Screenshot { moment: self.moment(), is_aimed: false, is_urgent: false };
                let asked = self.screenshot.take();
                self.screenshot =
                    Some(asked.map_or(new, |asked| Screenshot { is_urgent: true, ..asked }));
            }
        }
        Ok(())
    }

    pub(super) fn acknowledge(&mut self, exported: Result<Exported>) {
        let followed = exported.and_then(|exported| {
            if let Some((_, path)) =
                exported.copy.as_ref().filter(|(source, _)| *source == self.source)
            {
                (self.watch, self.source) =
                    (Some(Watch::start(path, &self.waker)?), Source::File(path.clone()));
            }
            Ok(exported)
        });
        match followed {
            Ok(Exported { message, for_clipboard, saved, next, .. }) => {
                if let Some(changes) = saved {
                    self.state.exported = changes;
                    next.into_iter().for_each(|effect| self.state.push(effect.into()));
                }
                if let Some(text) = for_clipboard {
                    // The clipboard has it even if nothing reads the output.
                    let _ = print(&text.printable());
                    self.panel.copy(text);
                }
                log!("{message}");
                self.panel.tell(message, false);
            }
            Err(error) => {
                log!("error: {error}");
                self.panel.tell(error.to_string(), true);
            }
        }
    }

    pub(super) fn take_screenshot_if_due(&mut self) -> Result<()> {
        let (view, done) = (self.view(), self.progressive.samples_shown().unwrap_or(0));
        let moment = self.screenshot.is_some().then(|| self.moment()).flatten();
        let Some(screenshot) = &mut self.screenshot else { return Ok(()) };
        let is_leaving = self.builder.has_update() || self.progressive.view() != Some(view);
        screenshot.is_aimed |= !is_leaving && !self.builder.is_busy();
        let is_due = match screenshot.is_aimed {
            true if is_leaving || done == view.samples => true,
            _ => (screenshot.is_urgent || screenshot.moment != moment) && done > 0,
        };
        if is_due { self.take_screenshot() } else { Ok(()) }
    }

    /// Takes a screenshot of the picture as it is, if one has been asked for.
    fn take_screenshot(&mut self) -> Result<()> {
        if self.screenshot.take().is_none() {
            return Ok(());
        }
        let (Some(built), Some(view), Some(samples @ 1..)) =
            (&self.built, self.progressive.view(), self.progressive.samples_shown())
        else {
            self.acknowledge(Err(
                ErrorKind::Other.error("no screenshot: the view was left before it was sharp")
            ));
            return Ok(());
        };
        let view = View { samples, ..view };
        let capture = Capture {
            source: self.source.clone(),
            request: built.request.clone(),
            view,
            method: self.method,
        };
        if let Some(picture) = self.progressive.picture()? {
            self.writer.submit(move || capture.save_picture(&picture));
        }
        Ok(())
    }

    /// The scene is the one in the picture, so a save cannot go over an edit that is not yet shown.
    fn capture(&self) -> Option<Capture> {
        let request = self.state.request_of(self.built.as_ref()?.request.scene.clone());
        Some(Capture {
            source: self.source.clone(),
            request,
            view: self.view(),
            method: self.method,
        })
    }

    fn switch_to(&mut self, source: Source) -> Result<()> {
        if !Scene::is_named_like_one(&source.path()) {
            self.acknowledge(Err(ErrorKind::Other.error(format!(
                "cannot open {}: a scene is a .kdl or .json file, an OpenSCAD design, a shader, a mesh or a volume",
                source.name()
            ))));
            return Ok(());
        }
        self.leave_scene()?;
        self.progressive.clear()?;
        self.builder.forget();
        self.state.clear();
        (self.built, self.watch, self.saved, self.reload_time) = Default::default();
        match &source {
            Source::Builtin(builtin) => self.state.read(builtin.read().map(Arc::new)),
            _ => self.watch = Some(Watch::start(&source.path(), &self.waker)?),
        }
        self.left_file = match (std::mem::replace(&mut self.source, source), &self.source) {
            (file @ Source::File(_), Source::Builtin(_)) => Some(file),
            (_, Source::Builtin(_)) => self.left_file.take(),
            _ => None,
        };
        Ok(())
    }

    /// A slip of the hand should not cost what has been found.
    fn leave_scene(&mut self) -> Result<()> {
        if let Some(capture) = self.capture().filter(|_| self.state.changes() != Changes::default())
        {
            log!("the last view of {} was: {}", self.source.name(), capture.command());
        }
        self.take_screenshot()
    }
}
