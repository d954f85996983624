//! The scenes that are carried inside the program.

use super::Scene;
use crate::error::Result;

macro_rules! scene {
    ($folder:literal, $name:literal) => {
        Scene::from_kdl($name, include_str!(concat!("../../", $folder, "/", $name)))
    };
}

pub(crate) fn showpiece() -> Result<Scene> {
    scene!("scenes", "orrery.kdl")
}

/// What `bench` times unless it is given scenes: few shapes, more and many, warps, and a fractal.
pub(crate) fn suite() -> Result<Vec<Scene>> {
    Ok(vec![
        scene!("scenes", "still-life.kdl")?,
        showpiece()?,
        scene!("benchmarks", "cloud.kdl")?,
        scene!("scenes", "vases.kdl")?,
        scene!("scenes", "bulb.kdl")?,
    ])
}
