//! Command queues and events.

use std::time::{Duration, Instant};

use cl3::command_queue::{
    CL_QUEUE_PROFILING_ENABLE, create_command_queue, finish, flush, release_command_queue,
};
use cl3::event::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END,
    CL_PROFILING_COMMAND_START, get_event_info, get_event_profiling_info, release_event,
    wait_for_events,
};
use cl3::types::{cl_command_queue, cl_event};

use super::{Context, Error, Handle, Result, call, call_with};
use crate::console::log;
use crate::watchdog::Timeout;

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
            let raw = call("clCreateCommandQueue", || {
                let device = context.device().id();
                create_command_queue(context.raw(), device, CL_QUEUE_PROFILING_ENABLE)
            })?;
            Handle::new(raw, release_command_queue, "clReleaseCommandQueue")
        };
        Ok(Self { handle, context: context.clone() })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Has the device start on what is queued.
    pub fn flush(&self) -> Result<()> {
        call_with(self.timeout(), "clFlush", || flush(self.raw()))
    }

    pub fn finish(&self) -> Result<()> {
        call_with(self.timeout(), "clFinish", || finish(self.raw()))
    }

    /// # Safety
    /// `enqueue` returns the event that its call has just made.
    pub(super) unsafe fn enqueue(
        &self,
        name: &'static str,
        enqueue: impl FnOnce(cl_command_queue) -> Result<cl_event, i32>,
    ) -> Result<Event> {
        let timeout = self.timeout();
        let raw = call_with(timeout, name, || enqueue(self.raw()))?;
        // SAFETY: an enqueue call hands its event's one reference to the caller.
        Ok(Event { handle: unsafe { Handle::new(raw, release_event, "clReleaseEvent") }, timeout })
    }

    pub fn raw(&self) -> cl_command_queue {
        self.handle.raw
    }

    fn timeout(&self) -> Timeout {
        if self.context.device().is_gpu { Timeout::Brief } else { Timeout::Long }
    }
}

/// Running commands would keep the context alive, past the GL context that it may share with.
impl Drop for Queue {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            log!("warning: {error}");
        }
    }
}

#[derive(Debug)]
pub(crate) struct Event {
    handle: Handle,
    timeout: Timeout,
}

impl Event {
    /// Waits for the command, and fails if it did.
    pub fn complete(&self) -> Result<()> {
        call_with(self.timeout, "clWaitForEvents", || wait_for_events(&[self.handle.raw]))
    }

    /// Like [`Self::complete`], but gives up after `patience`. The queue must have been flushed.
    pub fn complete_within(&self, patience: Duration) -> Result<()> {
        let start = Instant::now();
        let status = || get_event_info(self.handle.raw, CL_EVENT_COMMAND_EXECUTION_STATUS);
        // A command that has failed has a negative status.
        while i32::from(call("clGetEventInfo", status)?) > CL_COMPLETE {
            if start.elapsed() > patience {
                return Err(Error::Stalled);
            }
            std::thread::sleep(start.elapsed() / 16);
        }
        self.complete()
    }

    /// Waits for the command, and returns how long the device spent on it.
    pub fn wait(self) -> Result<Duration> {
        self.complete()?;
        let clock = |moment| {
            call("clGetEventProfilingInfo", || get_event_profiling_info(self.handle.raw, moment))
                .map(u64::from)
        };
        Ok(Duration::from_nanos(
            clock(CL_PROFILING_COMMAND_END)?.saturating_sub(clock(CL_PROFILING_COMMAND_START)?),
        ))
    }
}
