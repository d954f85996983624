//! Threads that do slow work for the window's, and wake it when they have something.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use winit::event_loop::EventLoopProxy;

use crate::error::{ErrorKind, Result};

/// It carries no news itself, so that no OpenCL object is left in the loop's queue when the
/// contexts go. Until there is a loop, it does nothing.
#[derive(Clone, Default)]
pub(super) struct Waker(Arc<OnceLock<EventLoopProxy<()>>>);

impl Waker {
    pub fn connect(&self, proxy: EventLoopProxy<()>) {
        self.0.get_or_init(|| proxy);
    }

    pub fn wake(&self) {
        // A loop that has ended needs no waking.
        let _ = self.0.get().map(|proxy| proxy.send_event(()));
    }
}

pub(super) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = thread::Builder::new().name(name.to_owned()).spawn(work);
    thread.map_err(|error| ErrorKind::OutOfMemory.error(format!("cannot start a thread: {error}")))
}

type Job<T> = Box<dyn FnOnce() -> T + Send>;

/// Does jobs in the order given.
pub(super) struct Worker<T> {
    thread: Option<(Sender<Job<T>>, JoinHandle<()>)>,
    results: Receiver<thread::Result<T>>,
    pending: usize,
}

impl<T: Send + 'static> Worker<T> {
    pub fn new(name: &str, waker: &Waker) -> Result<Self> {
        let ((jobs, inbox), (outbox, results)) = (channel::<Job<T>>(), channel());
        let waker = waker.clone();
        let thread = spawn(name, move || {
            for job in inbox {
                outbox
                    .send(catch_unwind(AssertUnwindSafe(job)))
                    .expect("the worker outlives its thread");
                waker.wake();
            }
        })?;
        Ok(Self { thread: Some((jobs, thread)), results, pending: 0 })
    }

    pub fn submit(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        let (jobs, _) = self.thread.as_ref().expect("it has not been dropped");
        jobs.send(Box::new(job)).expect("the thread outlives any job");
        self.pending += 1;
    }

    /// Whether every result has been taken.
    pub fn is_idle(&self) -> bool {
        self.pending == 0
    }

    pub fn take(&mut self) -> Option<T> {
        self.results.try_recv().ok().map(|result| self.accept(result))
    }

    /// Waits for the job's result. Returns `None` if the worker is idle.
    pub fn wait(&mut self) -> Option<T> {
        (!self.is_idle())
            .then(|| self.results.recv().ok())
            .flatten()
            .map(|result| self.accept(result))
    }

    fn accept(&mut self, result: thread::Result<T>) -> T {
        self.pending -= 1;
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

/// Waits for the thread, because a driver may crash if the process ends while it compiles.
impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.thread.take() {
            drop(jobs);
            // Any panic has printed its own message.
            let _ = thread.join();
        }
    }
}
