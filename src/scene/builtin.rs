//! The scenes of `scenes/`, carried inside the program.

use super::Scene;
use crate::error::Result;

macro_rules! scenes {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../scenes/", $name)))),*]
    };
}

/// The showpiece comes first.
const SCENES: &[(&str, &str)] = &scenes![
    "orrery.kdl",
    "bearing.kdl",
    "coral.kdl",
    "rotunda.kdl",
    "still-life.kdl",
    "bracket.kdl",
    "bulb.kdl",
    "cloister.kdl",
    "octopus.kdl",
    "pendulums.kdl",
    "relic.kdl",
    "shell.kdl",
    "vases.kdl"
];

pub(crate) fn showpiece() -> Result<Scene> {
    Scene::from_kdl(SCENES[0].0, SCENES[0].1)
}

pub(crate) fn all() -> Result<Vec<Scene>> {
    SCENES.iter().map(|(name, text)| Scene::from_kdl(name, text)).collect()
}
