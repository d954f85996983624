//! Compiles the picking kernel for the scene on show, once something may need it.

use std::sync::Arc;

use super::builder::Built;
use super::worker::{Waker, Worker};
use crate::accel::EvalMethod;
use crate::console::log;
use crate::error::Result;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Context, Queue};
use crate::render::Picker;

pub(super) struct PickerCompiler {
    worker: Worker<cl::Result<Picker>>,
    queue: Arc<Queue>,
    method: Option<EvalMethod>,
    /// The last program that was asked for, and whether it has failed.
    last: Option<(ProgramKey, bool)>,
}

impl PickerCompiler {
    pub fn new(context: &Context, method: Option<EvalMethod>, waker: &Waker) -> Result<Self> {
        Ok(Self {
            worker: Worker::new("picker", waker)?,
            queue: Arc::new(Queue::new(context)?),
            method,
            last: None,
        })
    }

    /// Gives `shown` its picker if that has come, and else starts on it if it `is_wanted`. Returns whether
    /// it can have one.
    pub fn poll(&mut self, shown: &mut Built, is_wanted: bool) -> bool {
        match self.worker.take() {
            Some(Ok(picker)) if picker.key == shown.pick_key => shown.picker = Some(picker),
            Some(Err(error)) => {
                log!("warning: cannot find what is under the pointer: {error}");
                self.last.iter_mut().for_each(|(_, has_failed)| *has_failed = true);
            }
            _ => {}
        }
        if matches!(&self.last, Some((key, true)) if *key == shown.pick_key) {
            return false;
        }
        if is_wanted && shown.picker.is_none() && self.worker.is_idle() {
            let (queue, method, compiled) =
                (self.queue.clone(), self.method, shown.compiled.clone());
            let settings = shown.request.render_settings;
            self.last = Some((shown.pick_key.clone(), false));
            self.worker.submit(move || Picker::compile(&queue, &compiled, settings, method));
        }
        true
    }
}
