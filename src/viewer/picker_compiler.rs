//! Compiles the picking kernel for the scene on show, once something may need it.

use std::sync::Arc;

use super::builder::Built;
use super::worker::{Waker, Worker};
use crate::accel::EvalMethod;
use crate::error::Result;
use crate::gpu::cl::{self, Context, Queue};
use crate::render::Picker;

pub(super) struct PickerCompiler {
    worker: Worker<cl::Result<Picker>>,
    queue: Arc<Queue>,
    method: Option<EvalMethod>,
}

impl PickerCompiler {
    pub fn new(context: &Context, method: Option<EvalMethod>, waker: &Waker) -> Result<Self> {
        Ok(Self {
            worker: Worker::new("picker", waker)?,
            queue: Arc::new(Queue::new(context)?),
            method,
        })
    }

    /// Gives `shown` its picker if that has come, and else starts on it if it `is_wanted`.
    pub fn poll(&mut self, shown: &mut Built, is_wanted: bool) -> Result<()> {
        if let Some(picker) = self.worker.take().transpose()?.filter(|it| it.key == shown.pick_key)
        {
            shown.picker = Some(picker);
        }
        if is_wanted && shown.picker.is_none() && self.worker.is_idle() {
            let (queue, method, compiled) =
                (self.queue.clone(), self.method, shown.compiled.clone());
            let settings = shown.request.render_settings;
            self.worker.submit(move || Picker::compile(&queue, &compiled, settings, method));
        }
        Ok(())
    }
}
