//! The device that a render or an export works on.

use crate::accel::Calibrator;
use crate::error::Result;
use crate::gpu::cl::{Context, Device, Queue};
use crate::scene::Scene;

/// It is opened first only for a scene that cannot be compiled without it, so that other mistakes are told
/// without waiting for it.
pub(crate) struct LazyDevice<Choose> {
    choose: Choose,
    context: Option<Context>,
    pub calibrator: Calibrator,
}

impl<Choose: Fn() -> Result<Device>> LazyDevice<Choose> {
    pub fn new(scene: &Scene, choose: Choose) -> Result<Self> {
        let context = scene.needs_device().then(|| Self::open(&choose)).transpose()?;
        let calibrator = context.as_ref().map(Calibrator::new).unwrap_or_default();
        Ok(Self { choose, context, calibrator })
    }

    pub fn queue(&self) -> Result<Queue> {
        Ok(Queue::new(&self.context.clone().map_or_else(|| Self::open(&self.choose), Ok)?)?)
    }

    fn open(choose: &Choose) -> Result<Context> {
        Ok(Context::new(&choose()?)?)
    }
}
