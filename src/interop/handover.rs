//! Passes objects from OpenGL to OpenCL and back.
//!
//! With no copy, the order is Khronos's portable one: `glFinish`, acquire, kernels, release, wait.

use super::connection::Connection;
use super::object::Object;
use super::{Result, Route, SharingError, Writer};
use crate::gpu::cl::{Event, Memory};

/// When the `copy` route gives OpenGL what kernels have written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    Now,
    /// OpenGL gets it with the next hand-over, while that one's kernels run.
    Overlapped,
}

/// What a route's failure leads to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnFailure {
    /// The failure is returned, because the route is being validated.
    Report,
    /// The link falls back to `copy`, unless the user named the route.
    FallBack,
}

/// OpenCL's hold on some objects. The same ones must be given to [`Self::end`].
pub(super) struct AcquireGuard {
    acquired: Option<Event>,
    on_failure: OnFailure,
}

impl AcquireGuard {
    pub fn begin(
        connection: &Connection,
        objects: &mut [&mut Object],
        on_failure: OnFailure,
    ) -> Result<Self> {
        if objects.iter().any(|object| object.is_invalid) {
            return Err(SharingError::Unsuitable("the object's route has failed; make another"));
        }
        let mut guard = Self { acquired: None, on_failure };
        if connection.route() == Route::Copy {
            uncopied(objects).try_for_each(Object::leave_route_from_gl)?;
        }
        // The copies come first, so that no failure leaves anything acquired.
        for object in objects.iter_mut().filter(|object| object.writer != Writer::Kernels) {
            if let Some(staging) = &mut object.staging {
                staging.copy_to_cl(&object.storage, &object.memory)?;
            }
        }

        let memories = memories(objects);
        if !memories.is_empty() {
            connection.gl.finish()?;
            // SAFETY: they are on the link's route, and GL has just finished.
            match unsafe { connection.acquire_kind().acquire(&connection.queue.0, &memories) } {
                Ok(event) => guard.acquired = Some(event),
                Err(error) => {
                    guard.recover(connection, objects, error.into(), Object::leave_route_from_gl)?
                }
            }
        }
        Ok(guard)
    }

    pub fn end(
        self,
        connection: &Connection,
        objects: &mut [&mut Object],
        delivery: Delivery,
    ) -> Result<()> {
        if let Some(acquired) = &self.acquired {
            self.release(connection, objects, acquired)?;
        }
        for object in objects {
            let Some(staging) = &mut object.staging else { continue };
            match (object.writer, delivery) {
                (Writer::OpenGl, _) => {}
                (Writer::Kernels, Delivery::Overlapped) => {
                    staging.copy_to_gl_behind(&object.memory, &object.storage)?;
                }
                _ => staging.copy_to_gl(&object.memory, &object.storage)?,
            }
        }
        Ok(())
    }

    fn release(
        &self,
        connection: &Connection,
        objects: &mut [&mut Object],
        acquired: &Event,
    ) -> Result<()> {
        let queue = &connection.queue.0;
        // SAFETY: `begin` acquired them, and the waits come before GL's next call.
        let released = unsafe { connection.acquire_kind().release(queue, &memories(objects)) };
        let released = released.and_then(|event| event.complete());
        let worked = queue.finish().and_then(|()| acquired.complete()).map_err(SharingError::from);
        if let Err(error) = released {
            let held: Vec<_> = objects.iter().map(|object| object.route != Route::Copy).collect();
            self.recover(connection, objects, error.into(), Object::leave_route_from_cl)
                .inspect_err(|_| {
                    for (object, _) in objects.iter_mut().zip(held).filter(|&(_, is_held)| is_held)
                    {
                        object.invalidate();
                    }
                })?;
        }
        // This scope's work is lost, but the next need not be.
        worked.inspect_err(|fault| {
            if self.may_fall_back(connection) {
                connection.fall_back(fault);
            }
        })
    }

    /// Falls back to `copy`. If copying fails too, the trouble is not the route's, and the first
    /// error says more.
    fn recover(
        &self,
        connection: &Connection,
        objects: &mut [&mut Object],
        fault: SharingError,
        leave_route: fn(&mut Object) -> Result<()>,
    ) -> Result<()> {
        if !self.may_fall_back(connection) || uncopied(objects).try_for_each(leave_route).is_err() {
            return Err(fault);
        }
        connection.fall_back(&fault);
        Ok(())
    }

    fn may_fall_back(&self, connection: &Connection) -> bool {
        self.on_failure == OnFailure::FallBack && connection.may_fall_back()
    }
}

fn uncopied<'a>(objects: &'a mut [&mut Object]) -> impl Iterator<Item = &'a mut Object> {
    objects.iter_mut().map(|object| &mut **object).filter(|object| object.route != Route::Copy)
}

fn memories<'a>(objects: &'a [&mut Object]) -> Vec<&'a Memory> {
    let uncopied = objects.iter().filter(|object| object.route != Route::Copy);
    uncopied.map(|object| &*object.memory).collect()
}
