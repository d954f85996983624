//! The scenes that are carried inside the program.

use crate::error::Result;
use crate::scene::Scene;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Builtin {
    pub name: &'static str,
    text: &'static str,
}

impl Builtin {
    pub fn read(self) -> Result<Scene> {
        Scene::from_kdl(&format!("{}.kdl", self.name), self.text)
    }
}

macro_rules! builtin {
    ($folder:literal, $name:literal) => {
        Builtin { name: $name, text: include_str!(concat!("../../", $folder, "/", $name, ".kdl")) }
    };
}

macro_rules! gallery {
    ($($name:literal),*) => {
        &[$((builtin!("scenes", $name), include_bytes!(concat!("thumbnails/", $name, ".jpg")))),*]
    };
}

/// The examples, each with a small JPEG.
pub(crate) static GALLERY: &[(Builtin, &[u8])] = gallery!(
    "orrery",
    "nave",
    "winch",
    "fjord",
    "dragon",
    "study",
    "forest",
    "paperweight",
    "lantern",
    "urchins",
    "rotunda",
    "cloister",
    "relic",
    "bulb",
    "shell",
    "succulent",
    "bracket",
    "bearing",
    "vases",
    "still-life"
);

pub(crate) static SHOWPIECE: Builtin = builtin!("scenes", "orrery");

/// What `bench` times unless it is given scenes: few shapes, more and many, warps, and a fractal.
pub(crate) static SUITE: [Builtin; 5] = [
    builtin!("scenes", "still-life"),
    SHOWPIECE,
    builtin!("benchmarks", "cloud"),
    builtin!("scenes", "vases"),
    builtin!("scenes", "bulb"),
];
