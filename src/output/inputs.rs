//! Keeps a command from writing over a file that it reads.

use std::path::{Component, Path, PathBuf};

use same_file::{Handle, is_same_file};

use super::cannot_write;
use crate::console::Printable;
use crate::error::Result;
use crate::scene::Scene;

/// The files that a scene was read from.
pub(crate) struct Inputs<'a> {
    paths: Vec<&'a Path>,
    stdin: Option<Handle>,
}

impl<'a> Inputs<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        // To open a pipe again would wait for ever.
        let paths = scene.files().filter(|path| path.is_file()).collect();
        Self { paths, stdin: Handle::stdin().ok() }
    }

    /// Fails if `output` is one of them, by any path or link.
    pub fn refuse(&self, output: &Path) -> Result<()> {
        let place = &once_made(output);
        if !place.is_file() {
            return Ok(());
        }
        let is_stdin = Handle::from_path(place).is_ok_and(|own| Some(own) == self.stdin);
        let name = match self.paths.iter().find(|path| is_same_file(path, place).unwrap_or(false)) {
            Some(&path) if path == output => "it".to_owned(),
            Some(path) => format!("it, under the name {}", path.printable()),
            None if is_stdin => "it".to_owned(),
            None => return Ok(()),
        };
        Err(cannot_write(output, &format!("the scene is made from {name}; choose another name")))
    }
}

/// Where a path will lead once its folders have been made. Until then, `new/..` leads nowhere.
fn once_made(path: &Path) -> PathBuf {
    let mut place = PathBuf::new();
    for component in path.components() {
        let is_undone = component == Component::ParentDir && !place.exists() && place.pop();
        if !is_undone {
            place.push(component);
        }
    }
    place
}
