//! What the unit tests share. They run on the default device: PoCL, where there is no GPU.

use std::sync::LazyLock;

use crate::cl::{Context, Device, Queue};
use crate::render::World;
use crate::scene::{Bindings, Scene};

/// A queue of its own, in the one context that all tests use.
pub(crate) fn queue() -> Queue {
    static CONTEXT: LazyLock<Context> =
        LazyLock::new(|| Context::new(&Device::choose(None).unwrap()).unwrap());
    Queue::new(&CONTEXT).unwrap()
}

pub(crate) fn world(kdl: &str) -> World {
    World::new(&Scene::from_kdl("test.kdl", kdl).unwrap(), &Bindings::default()).unwrap()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
