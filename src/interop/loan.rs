//! Lends acquired objects to a thread that has no OpenGL context.

use std::convert::Infallible;
use std::fmt;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::handover::Delivery;
use super::scope::{Scope, Shareable};
use super::{Link, Queue};
use crate::error::{ErrorKind, Result};
use crate::watchdog::{Timeout, watch};

/// `None` once the loan has ended.
type Lent<Views> = Arc<Mutex<Option<Views>>>;

fn lock<Views>(lent: &Lent<Views>) -> MutexGuard<'_, Option<Views>> {
    lent.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    /// Acquires `objects` here, for work on another thread. Send that thread the [`Lease`], and
    /// keep the [`Loan`] to get them back. Only if the driver fails, and copying does too, are they
    /// dropped; an error of your own OpenGL calls waits for a later call.
    ///
    /// ```no_run
    /// # use isolume::interop::*;
    /// # fn step(link: &Link, points: SharedBuffer<f32>, mut kernel: Kernel) -> Result<(), isolume::Error> {
    /// let (loan, mut lease) = link.lend(points)?;
    /// let worker = std::thread::spawn(move || {
    ///     lease.work(|queue, points| queue.run(&mut kernel, [points.count()], &[points]))
    /// });
    /// // This thread can draw other things meanwhile.
    /// let points = loan.reclaim()?;
    /// worker.join().unwrap()?;
    /// # Ok(()) }
    /// ```
    pub fn lend<S: Shareable + 'static>(
        &self,
        objects: S,
    ) -> Result<(Loan<S>, Lease<S::Acquired>)> {
        let scope = Scope::begin(self, objects)?;
        let (lent, (holding, returned)) = (Arc::new(Mutex::new(Some(scope.view()))), channel());
        let lease = Lease { lent: lent.clone(), queue: self.queue().clone(), _holding: holding };
        Ok((Loan { lent, returned, scope }, lease))
    }
}

/// Holds lent objects on OpenGL's thread.
///
/// Dropping it drops them, once any [`Lease::work`] that has begun has ended.
#[must_use = "dropping a loan drops its objects"]
pub struct Loan<S: Shareable> {
    lent: Lent<S::Acquired>,
    /// Disconnects when the lease is dropped.
    returned: Receiver<Infallible>,
    scope: Scope<S>,
}

impl<S: Shareable> Loan<S> {
    /// Whether the lease has been dropped.
    pub fn is_returned(&self) -> bool {
        self.returned.try_recv() == Err(TryRecvError::Disconnected)
    }

    /// Waits until the lease has been dropped and its kernels have ended, and gives the objects back
    /// to OpenGL and to you. A worker that panics drops its lease too. It fails as [`Link::lend`] does.
    pub fn reclaim(mut self) -> Result<S> {
        let Err(_) = watch(
            "Loan::reclaim, which waits until the `Lease` is dropped,",
            Timeout::Brief,
            || self.returned.recv(),
        );
        self.revoke();
        self.scope.end(Delivery::Now)
    }

    fn revoke(&self) {
        watch("Lease::work, which a dropped `Loan` waits for,", Timeout::Brief, || {
            *lock(&self.lent) = None
        });
    }
}

impl<S: Shareable> Drop for Loan<S> {
    fn drop(&mut self) {
        self.revoke();
    }
}

impl<S: Shareable> fmt::Debug for Loan<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Loan").field("is_returned", &self.is_returned()).finish()
    }
}

/// The right to use lent objects, on any thread. Drop it to give them back.
#[derive(Debug)]
pub struct Lease<Views> {
    // The queue is dropped before the loan learns that the lease has ended.
    queue: Queue,
    lent: Lent<Views>,
    _holding: Sender<Infallible>,
}

impl<Views> Lease<Views> {
    /// Runs `work` as [`Link::acquire`] would. It fails if the [`Loan`] has been dropped.
    pub fn work<T>(&mut self, work: impl FnOnce(&Queue, &Views) -> Result<T>) -> Result<T> {
        let lent = lock(&self.lent);
        let views = lent
            .as_ref()
            .ok_or_else(|| ErrorKind::InvalidInput.error("the loan of these objects has ended"))?;
        let outcome = work(&self.queue, views)?;
        // The device should not wait for the loan's end to begin.
        self.queue.0.flush()?;
        Ok(outcome)
    }
}
