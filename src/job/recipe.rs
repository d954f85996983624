//! How a file was made. Each output carries this in its header, as JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::command::without_folders;
use crate::output;

/// How every recipe starts.
const START: &[u8] = b"{\"isolume\":\"";
/// How far in a recipe may start: in a picture, and in a film, whose index comes first.
const HEADER_BYTES: [u64; 2] = [64 << 10, 8 << 20];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// The program's version.
    isolume: String,
    /// A command that makes the file again, with the camera spelt out.
    pub command: String,
    /// A digest of the scene's files.
    scene: String,
    /// The flags that the pixels depend on. Any added later must be left out at their defaults, so
    /// that earlier checkpoints still match.
    settings: String,
}

impl Recipe {
    pub fn new(command: String, scene: [u8; 32], settings: String) -> Self {
        let scene = scene.iter().map(|byte| format!("{byte:02x}")).collect();
        Self { isolume: env!("CARGO_PKG_VERSION").to_owned(), command, scene, settings }
    }

    /// `None` if the file has none.
    pub fn of_file(path: &Path) -> io::Result<Option<Self>> {
        let (mut file, mut header) = (File::open(path)?, Vec::new());
        for bytes in HEADER_BYTES {
            (&mut file).take(bytes).read_to_end(&mut header)?;
            let start = header.windows(START.len()).position(|bytes| bytes == START);
            let json = start.map(|start| serde_json::Deserializer::from_slice(&header[start..]));
            if let Some(Ok(recipe)) = json.and_then(|json| json.into_iter().next()) {
                return Ok(Some(recipe));
            }
        }
        Ok(None)
    }

    /// The recipe as a file's header has it.
    pub fn note(&self) -> String {
        serde_json::to_string(&self.to_be_stored()).expect("it is plain text")
    }

    /// A file may be passed on, so the scene's folders are left out.
    pub(super) fn to_be_stored(&self) -> Self {
        Self { command: without_folders(&self.command), ..self.clone() }
    }

    pub(super) fn fingerprint(&self) -> [u8; 32] {
        Sha256::digest(format!("{} {}", self.scene, self.settings)).into()
    }

    /// Whether the file is this recipe's, and whole.
    pub(super) fn has_made(&self, path: &Path) -> bool {
        Self::of_file(path).is_ok_and(|own| own.is_some_and(|own| self.change_from(&own).is_none()))
            && output::is_whole(path)
    }

    /// Whether the file is whole, and shows this recipe's scene, as a frame of its film does.
    pub(super) fn shares_scene_with(&self, path: &Path) -> bool {
        Self::of_file(path).is_ok_and(|own| own.is_some_and(|own| own.scene == self.scene))
            && output::is_whole(path)
    }

    /// What would make other pixels.
    pub(super) fn change_from(&self, earlier: &Self) -> Option<String> {
        if self.scene != earlier.scene {
            Some("the scene has changed".to_owned())
        } else if self.settings != earlier.settings {
            Some(format!(
                "the settings have changed from `{}` to `{}`",
                earlier.settings, self.settings
            ))
        } else {
            None
        }
    }
}
