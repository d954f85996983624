//! Keeps what a person has found: in the scene's file, as a command, or as a picture.

use std::io::Write;
use std::path::{Path, PathBuf};

use image::RgbaImage;

use super::builder::Request;
use super::command::{Effect, Source};
use super::progressive::View;
use crate::accel::EvalMethod;
use crate::console::Printable;
use crate::error::{ErrorKind, Result};
use crate::import::{Changes, Rewritten};
use crate::job::{PictureSettings, Recipe, command};
use crate::output::{self, Revision};
use crate::render::CompiledScene;
use crate::scene::ParamSliders;
use crate::scene::graph::Viewpoint;

/// All that decides a picture.
pub(super) struct Capture {
    pub source: Source,
    pub request: Request,
    pub view: View,
    pub method: Option<EvalMethod>,
}

#[derive(Default)]
pub(super) struct Exported {
    pub message: String,
    /// A scene that had no file, and the one that it has now.
    pub copy: Option<(Source, PathBuf)>,
    pub for_clipboard: Option<String>,
    /// The changes of a save, unless it has had to leave some out.
    pub saved: Option<Changes>,
    /// What has waited for that save.
    pub next: Option<Effect>,
}

impl Capture {
    /// The `render` command for the picture, in this system's shell.
    pub fn command(&self) -> String {
        command::for_this_system(&self.posix_command())
    }

    /// The command as a recipe stores it. It works from any folder, as a terminal beside the
    /// editor may be in another.
    fn posix_command(&self) -> String {
        let path = match &self.source {
            Source::File(path) => std::path::absolute(path).unwrap_or(path.clone()),
            source => source.path(),
        };
        // No screenshot has such a name.
        command::line(&path, &format!("{}-render.png", self.source.stem()), &self.flags())
    }

    fn flags(&self) -> Vec<String> {
        let (View { camera, size, samples }, Request { bindings, render_settings, .. }) =
            (self.view, &self.request);
        let settings = PictureSettings {
            size,
            render_settings: *render_settings,
            samples: Some(samples),
            is_plain: self.method.is_some(),
            bindings: bindings.clone(),
            ..PictureSettings::default()
        };
        let mut flags = settings.flags();
        if bindings.time != 0.0 {
            flags.extend(settings.flags_named(&["time"]));
        }
        // Flags would hold a camera with keys still, if the command went on to make a film.
        let ParamSliders { viewpoint, last_key, .. } = self.request.scene.sliders(bindings);
        let own = Viewpoint { fov: Some(viewpoint.fov()), ..viewpoint };
        if last_key.is_none() || camera.viewpoint() != own {
            flags.extend(command::camera_flags(camera.viewpoint()));
        }
        flags
    }

    /// A scene with no file is saved first, since `render` reads files.
    pub fn copy_command(mut self) -> Result<Exported> {
        let mut exported =
            Exported { message: "copied the command".to_owned(), ..Exported::default() };
        if !matches!(self.source, Source::File(_)) && self.request.scene.is_rewritable {
            let Exported { message, copy, .. } = self.save(&Changes::default())?;
            self.source = copy.clone().map_or(self.source, |(_, path)| Source::File(path));
            (exported.message, exported.copy) =
                (format!("{message}, and {}", exported.message), copy);
        }
        if !self.request.bindings.edits.is_empty() {
            exported.message +=
                "; save the materials, lights and keys too, as it takes those from the file";
        }
        Ok(Exported { for_clipboard: Some(self.command()), ..exported })
    }

    /// Every file is checked before any is changed. A scene with no file gets a new one.
    pub fn save(&self, changes: &Changes) -> Result<Exported> {
        if *changes != Changes::default()
            && CompiledScene::new(&self.request.scene, &self.request.bindings).is_err()
        {
            return Err(ErrorKind::Scene
                .error("nothing is saved, as the scene has an error with these values"));
        }
        let Rewritten { files, left } = self.request.scene.rewritten(changes)?;
        // A copy that has just been made may not be in the picture yet.
        let has_file = matches!(&self.source, Source::File(path) if path == files[0].path)
            && !self.request.scene.is_implied();
        let changed: Vec<_> = files
            .iter()
            .skip(usize::from(!has_file))
            .filter(|file| file.after != file.before)
            .collect();
        let revisions =
            changed.iter().map(|file| Revision::prepare(file.path, file.before, &file.after));
        let revisions = revisions.collect::<Result<Vec<_>>>()?;
        let write = |writer: &mut output::Writer| writer.write_all(files[0].after.as_bytes());
        // A design's numbers go into its own file, which may be all there is to save.
        let needs_copy = !has_file && (changed.is_empty() || files[0].after != files[0].before);
        let copy = needs_copy
            .then(|| output::save_numbered(&self.source.stem(), "kdl", write))
            .transpose()?;
        revisions.into_iter().try_for_each(Revision::commit)?;

        let paths = copy.as_deref().into_iter().chain(changed.iter().map(|file| file.path));
        let mut message = match paths.map(Path::printable).collect::<Vec<_>>().join(" and ") {
            names if names.is_empty() => "nothing to save".to_owned(),
            names => format!("saved {names}"),
        };
        if !left.is_empty() {
            message += &format!("; left to the file's expressions or keys: {}", left.join(", "));
        }
        Ok(Exported {
            message,
            copy: copy.map(|path| (self.source.clone(), path)),
            saved: left.is_empty().then(|| changes.clone()),
            ..Exported::default()
        })
    }

    pub fn save_picture(&self, picture: &RgbaImage) -> Result<Exported> {
        let note =
            Recipe::new(self.posix_command(), self.request.scene.digest(), self.flags().join(" "))
                .note();
        // No command can make a picture of values that no file has.
        let note = self.request.bindings.edits.is_empty().then_some(note);
        let path = output::save_numbered(&self.source.stem(), "png", |writer| {
            output::encode_png(
                picture,
                self.request.render_settings.is_data(),
                note.as_deref(),
                writer,
            )
        })?;
        Ok(Exported { message: format!("saved {}", path.printable()), ..Exported::default() })
    }
}
