//! Spells out the `render` command that makes a picture.

use std::path::Path;

use super::PictureSettings;
use crate::scene::Bindings;
use crate::scene::graph::Viewpoint;

/// A line for a POSIX shell.
pub(crate) fn line(scene: &Path, output: &str, flags: &[String]) -> String {
    let plain = |name: &str| match name.len() > 1 && name.starts_with('-') {
        true => format!("./{name}"),
        false => name.to_owned(),
    };
    let start = ["isolume", "render", &plain(&scene.to_string_lossy()), "-o", &plain(output)];
    let words = start.into_iter().chain(flags.iter().map(String::as_str));
    shlex::Quoter::new().allow_nul(true).join(words).expect("any word can be quoted")
}

/// A [`line`] whose scene is called by its file's name alone.
pub(super) fn without_folders(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, _, scene, _, output, flags @ ..]) => {
            line(Path::new(Path::new(scene).file_name().unwrap_or_default()), output, flags)
        }
        _ => command.to_owned(),
    }
}

pub(crate) fn camera_flags(viewpoint: Viewpoint) -> Vec<String> {
    let bindings = Bindings { viewpoint, ..Bindings::default() };
    PictureSettings { bindings, ..PictureSettings::default() }.flags_named(&["from", "to", "fov"])
}
