//! Command queues and events.

use std::time::Duration;

use cl3::command_queue::{
    CL_QUEUE_PROFILING_ENABLE, create_command_queue, finish, release_command_queue,
};
use cl3::event::{
    CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START, get_event_profiling_info, release_event,
    wait_for_events,
};
use cl3::types::{cl_command_queue, cl_event};

use super::{Context, Handle, Result, Status};

/// Runs commands in order, and times them.
#[derive(Debug)]
pub(crate) struct Queue {
    handle: Handle,
    context: Context,
}

impl Queue {
    pub fn new(context: &Context) -> Result<Self> {
        // SAFETY: the device is the context's, and the queue is newly created.
        let handle = unsafe {
            let raw = create_command_queue(
                context.raw(),
                context.device().id(),
                CL_QUEUE_PROFILING_ENABLE,
            );
            Handle::new(
                raw.of("clCreateCommandQueue")?,
                release_command_queue,
                "clReleaseCommandQueue",
            )
        };
        Ok(Self { handle, context: context.clone() })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn finish(&self) -> Result<()> {
        finish(self.raw()).of("clFinish")
    }

    pub(super) fn raw(&self) -> cl_command_queue {
        self.handle.raw
    }
}

#[derive(Debug)]
pub(crate) struct Event(Handle);

impl Event {
    /// # Safety
    /// `raw` has just come from an enqueue call.
    pub(super) unsafe fn new(raw: cl_event) -> Self {
        // SAFETY: an enqueue call hands its event's one reference to the caller.
        Self(unsafe { Handle::new(raw, release_event, "clReleaseEvent") })
    }

    /// Waits for the command, and returns how long the device spent on it.
    pub fn wait(self) -> Result<Duration> {
        wait_for_events(&[self.0.raw]).of("clWaitForEvents")?;
        let clock = |moment| {
            get_event_profiling_info(self.0.raw, moment)
                .of("clGetEventProfilingInfo")
                .map(u64::from)
        };
        Ok(Duration::from_nanos(
            clock(CL_PROFILING_COMMAND_END)?.saturating_sub(clock(CL_PROFILING_COMMAND_START)?),
        ))
    }
}
