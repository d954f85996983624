//! Passes objects from OpenGL to OpenCL and back.
//!
//! With no copy, the order is Khronos's portable one: `glFinish`, acquire, kernels, release, wait.

use super::connection::Core;
use super::object::Object;
use super::{Fault, Result, Route, Writer};
use crate::gpu::cl::{Event, Memory};

/// When the `copy` route gives OpenGL what kernels have written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    Now,
    /// With the next hand-over, while that one's kernels run.
    Overlapped,
}

/// What a route's failure leads to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnFailure {
    /// The route is on trial.
    Report,
    /// Unless the user named the route.
    FallBack,
}

/// OpenCL's hold on some objects. The same ones must be given to [`Self::end`].
pub(super) struct Hold {
    acquired: Option<Event>,
    on_failure: OnFailure,
}

impl Hold {
    pub fn begin(core: &Core, objects: &mut [&mut Object], on_failure: OnFailure) -> Result<Self> {
        if objects.iter().any(|object| object.is_spoilt) {
            return Err(Fault::Unsuitable("the object's route has failed; make another"));
        }
        let mut hold = Self { acquired: None, on_failure };
        if core.route() == Route::Copy {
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
            core.gl.finish()?;
            // SAFETY: they are on the link's route, and GL has just finished.
            match unsafe { core.custody().acquire(&core.queue.0, &memories) } {
                Ok(event) => hold.acquired = Some(event),
                Err(error) => {
                    hold.recover(core, objects, error.into(), Object::leave_route_from_gl)?
                }
            }
        }
        Ok(hold)
    }

    pub fn end(self, core: &Core, objects: &mut [&mut Object], delivery: Delivery) -> Result<()> {
        if let Some(acquired) = &self.acquired {
            self.release(core, objects, acquired)?;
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

    fn release(&self, core: &Core, objects: &mut [&mut Object], acquired: &Event) -> Result<()> {
        let queue = &core.queue.0;
        // SAFETY: `begin` acquired them, and the waits come before GL's next call.
        let released = unsafe { core.custody().release(queue, &memories(objects)) };
        let released = released.and_then(|event| event.complete());
        let worked = queue.finish().and_then(|()| acquired.complete()).map_err(Fault::from);
        if let Err(error) = released {
            let held: Vec<_> = objects.iter().map(|object| object.route != Route::Copy).collect();
            self.recover(core, objects, error.into(), Object::leave_route_from_cl).inspect_err(
                |_| {
                    for (object, _) in objects.iter_mut().zip(held).filter(|&(_, is_held)| is_held)
                    {
                        object.spoil();
                    }
                },
            )?;
        }
        // This scope's work is lost, but the next need not be.
        worked.inspect_err(|fault| {
            if self.may_fall_back(core) {
                core.fall_back(fault);
            }
        })
    }

    /// If copying fails too, the trouble is not the route's, and the first fault says more.
    fn recover(
        &self,
        core: &Core,
        objects: &mut [&mut Object],
        fault: Fault,
        leave_route: fn(&mut Object) -> Result<()>,
    ) -> Result<()> {
        if !self.may_fall_back(core) || uncopied(objects).try_for_each(leave_route).is_err() {
            return Err(fault);
        }
        core.fall_back(&fault);
        Ok(())
    }

    fn may_fall_back(&self, core: &Core) -> bool {
        self.on_failure == OnFailure::FallBack && core.may_fall_back()
    }
}

fn uncopied<'a>(objects: &'a mut [&mut Object]) -> impl Iterator<Item = &'a mut Object> {
    objects.iter_mut().map(|object| &mut **object).filter(|object| object.route != Route::Copy)
}

fn memories<'a>(objects: &'a [&mut Object]) -> Vec<&'a Memory> {
    let uncopied = objects.iter().filter(|object| object.route != Route::Copy);
    uncopied.map(|object| &*object.memory).collect()
}
