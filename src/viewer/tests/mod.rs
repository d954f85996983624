//! The viewer without its window.

mod adjusting;
mod device_tests;
mod editing;
#[cfg(unix)]
mod watching;

use std::sync::Arc;

use crate::error::Result;
use crate::scene::Scene;

fn scene(kdl: &str) -> Result<Arc<Scene>> {
    Scene::from_kdl("scene.kdl", kdl).map(Arc::new)
}
