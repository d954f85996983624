//! Chooses a route by validating it, and makes objects on it.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use super::connection::Core;
use super::object::Object;
use super::opengl::Framebuffer;
use super::proof::{Prover, prove_buffer};
use super::{Fault, Gl, LinkOptions, Queue, Refusal, Result, Route, Writer};
use crate::error::{Error, ErrorKind};
use crate::gpu::cl::{Device, Extent};
use crate::math::Size;

/// Odd sides, so that a wrong row pitch shows.
const TRIAL_SIZE: Size = Size { width: 37, height: 23 };

/// An OpenCL context and queue, joined to an OpenGL context by a proven [`Route`].
///
/// It makes the shared objects and the kernels, and hands objects over. It stays on the context's
/// thread.
pub struct Link {
    // Dropped first, since its kernels are in the connection's context.
    prover: RefCell<Prover>,
    pub(super) core: Rc<Core>,
}

impl Link {
    /// Tries each route in turn, and takes the first through which test patterns arrive whole.
    pub fn open(gl: &Gl, options: &LinkOptions) -> Result<Self, Error> {
        gl.check_earlier_calls()?;
        let device = Device::choose_near(options.device.as_deref(), gl.device_uuid())?;
        let mut refusals = Vec::new();
        for &route in options.route.as_ref().map_or(Route::ALL, std::slice::from_ref) {
            match Self::prove(gl, &device, route, options) {
                Ok(link) => {
                    link.core.note_passed_over(refusals);
                    return Ok(link);
                }
                Err(refusal) => refusals.push(refusal),
            }
        }
        Err(ErrorKind::Graphics
            .error(refusals.iter().map(Refusal::to_string).collect::<Vec<_>>().join("\n")))
    }

    /// Whether this route works for this device.
    pub(crate) fn try_route(gl: &Gl, device: &Device, route: Route) -> Result<(), Refusal> {
        Self::prove(gl, device, route, &LinkOptions::default()).map(drop)
    }

    fn prove(
        gl: &Gl,
        device: &Device,
        route: Route,
        options: &LinkOptions,
    ) -> Result<Self, Refusal> {
        let proven = Core::new(gl, device, route, options).and_then(|core| {
            let prover = RefCell::new(Prover::new(core.queue.0.context())?);
            let link = Self { prover, core };
            link.proven_texture(TRIAL_SIZE, route, Writer::Kernels)?;
            Ok(link)
        });
        proven.map_err(|fault| Refusal::new(route, &fault, gl, device))
    }

    /// The route that textures take now.
    pub fn route(&self) -> Route {
        self.core.route()
    }

    /// Each route that has been passed over or has failed since, in that order.
    pub fn refusals(&self) -> Vec<Refusal> {
        self.core.refusals()
    }

    /// The name of the device that runs the kernels.
    pub fn device_name(&self) -> &str {
        &self.core.device().name
    }

    /// For work that needs no shared object.
    pub fn queue(&self) -> &Queue {
        &self.core.queue
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} to {:?} by `{}`", self.device_name(), self.core.gl, self.route())
    }
}

impl Link {
    pub(super) fn texture_object(&self, size: Size, writer: Writer) -> Result<Object> {
        Framebuffer::check_size(&self.core.gl, size)?;
        let make = |route| self.proven_texture(size, route, writer);
        self.by_route_or_copy(self.route(), make, |fault| self.core.fall_back(fault))
    }

    pub(super) fn buffer_object(&self, contents: &[u8], writer: Writer) -> Result<Object> {
        let route = self.core.buffer_route();
        let extent = Extent::Bytes(contents.len());
        let make = |route| self.proven(extent, route, writer, |new| prove_buffer(new, contents));
        self.by_route_or_copy(route, make, |fault| self.core.stop_sharing_buffers(fault))
    }

    fn proven_texture(&self, size: Size, route: Route, writer: Writer) -> Result<Object> {
        self.proven(Extent::Pixels(size), route, writer, |new| {
            self.prover.borrow_mut().prove_texture(new, size)
        })
    }

    fn proven(
        &self,
        extent: Extent,
        route: Route,
        writer: Writer,
        prove: impl FnOnce(&mut Object) -> Result<()>,
    ) -> Result<Object> {
        // A proof writes from OpenCL, whoever will later.
        let on_trial = if writer == Writer::Kernels { writer } else { Writer::Both };
        let mut object = Object::new(&self.core, extent, route, on_trial)?;
        prove(&mut object)?;
        object.writer = writer;
        Ok(object)
    }

    /// If `copy` fails too, as for lack of memory, the route is not to blame, and is kept.
    fn by_route_or_copy(
        &self,
        route: Route,
        make: impl Fn(Route) -> Result<Object>,
        give_up: impl FnOnce(&Fault),
    ) -> Result<Object> {
        self.core.gl.check_earlier_calls()?;
        make(route).or_else(|fault| {
            let copied =
                (route != Route::Copy && self.core.may_fall_back()).then(|| make(Route::Copy));
            let Some(Ok(object)) = copied else { return Err(fault) };
            give_up(&fault);
            Ok(object)
        })
    }
}
