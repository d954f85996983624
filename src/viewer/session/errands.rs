//! What reaches beyond the view: opening, saving, copying and leaving.

use std::sync::Arc;

use super::Session;
use crate::console::{Printable, log, print};
use crate::error::{ErrorKind, Result};
use crate::import::Changes;
use crate::scene::Scene;
use crate::viewer::command::{Errand, Source};
use crate::viewer::keep::{Find, Kept};
use crate::viewer::painter::View;
use crate::viewer::watch::Watch;

/// One waits for the picture's last sample, unless the picture is about to be lost.
#[derive(Clone, Copy, Default)]
pub(super) struct Screenshot {
    /// Whether the painter has got to the view that it is of.
    is_aimed: bool,
    /// It has been asked for twice.
    is_urgent: bool,
}

impl Session {
    pub(super) fn run(&mut self, errand: Errand) -> Result<()> {
        match (errand, self.find()) {
            (Errand::Open(source), _) => self.switch_to(source)?,
            (Errand::Quit, _) => {
                self.leave_scene()?;
                self.is_over = true;
            }
            (_, None) => self.acknowledge(Err(ErrorKind::Other.error("there is no picture yet"))),
            (Errand::Save, Some(find)) => {
                let (changes, next) =
                    (self.workbench.changes_to_save(), self.workbench.leaving.take());
                self.scribe.give(move || find.save(&changes).map(|kept| Kept { next, ..kept }));
            }
            (Errand::CopyCommand, Some(find)) => self.scribe.give(|| find.copy_command()),
            (Errand::Screenshot, _) => {
                self.screenshot = Some(self.screenshot.map_or(Screenshot::default(), |asked| {
                    Screenshot { is_urgent: true, ..asked }
                }));
            }
        }
        Ok(())
    }

    pub(super) fn acknowledge(&mut self, kept: Result<Kept>) {
        let followed = kept.and_then(|kept| {
            if let Some((_, path)) = kept.copy.as_ref().filter(|(source, _)| *source == self.source)
            {
                (self.watch, self.source) =
                    (Some(Watch::start(path, &self.waker)?), Source::File(path.clone()));
            }
            Ok(kept)
        });
        match followed {
            Ok(Kept { message, for_clipboard, saved, next, .. }) => {
                if let Some(changes) = saved {
                    self.workbench.kept = changes;
                    next.into_iter().for_each(|errand| self.workbench.push(errand.into()));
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
        let (view, done) = (self.view(), self.painter.samples_shown().unwrap_or(0));
        let Some(screenshot) = &mut self.screenshot else { return Ok(()) };
        let is_leaving = self.builder.has_news() || self.painter.view() != Some(view);
        screenshot.is_aimed |= !is_leaving && !self.builder.is_busy();
        let is_due = match screenshot.is_aimed {
            true if is_leaving || done == view.samples => true,
            _ => screenshot.is_urgent && done > 0,
        };
        if is_due { self.take_screenshot() } else { Ok(()) }
    }

    /// Of the picture as it is, if one has been asked for.
    fn take_screenshot(&mut self) -> Result<()> {
        if self.screenshot.take().is_none() {
            return Ok(());
        }
        let (Some(built), Some(view), Some(samples @ 1..)) =
            (&self.built, self.painter.view(), self.painter.samples_shown())
        else {
            self.acknowledge(Err(
                ErrorKind::Other.error("no screenshot: the view was left before it was sharp")
            ));
            return Ok(());
        };
        let view = View { samples, ..view };
        let find = Find {
            source: self.source.clone(),
            request: built.request.clone(),
            view,
            method: self.method,
        };
        if let Some(picture) = self.painter.picture()? {
            self.scribe.give(move || find.save_picture(&picture));
        }
        Ok(())
    }

    /// The scene is the one in the picture, so a save cannot go over an edit that is not yet shown.
    fn find(&self) -> Option<Find> {
        let request = self.workbench.request_of(self.built.as_ref()?.request.scene.clone());
        Some(Find { source: self.source.clone(), request, view: self.view(), method: self.method })
    }

    fn switch_to(&mut self, source: Source) -> Result<()> {
        if !Scene::is_named_like_one(&source.path()) {
            self.acknowledge(Err(ErrorKind::Other.error(format!(
                "cannot open {}: a scene is a .kdl or .json file, a mesh or a volume",
                source.name()
            ))));
            return Ok(());
        }
        self.leave_scene()?;
        self.painter.wipe()?;
        self.builder.forget();
        self.workbench.clear();
        (self.built, self.watch, self.saved, self.reload_time) = Default::default();
        match &source {
            Source::Builtin(builtin) => self.workbench.read(builtin.read().map(Arc::new)),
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
        if let Some(find) = self.find().filter(|_| self.workbench.changes() != Changes::default()) {
            log!("the last view of {} was: {}", self.source.name(), find.command());
        }
        self.take_screenshot()
    }
}
