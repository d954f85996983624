//! Chooses a route by validating it, and makes objects on it.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use super::connection::Connection;
use super::object::Object;
use super::opengl::Framebuffer;
use super::validation::{RouteValidator, validate_buffer};
use super::{Gl, LinkOptions, Queue, Refusal, Result, Route, SharingError, Writer};
use crate::error::{Error, ErrorKind};
use crate::gpu::cl::{Device, Extent};
use crate::math::Size;

/// Odd sides, so that a wrong row pitch shows.
const TEST_SIZE: Size = Size { width: 37, height: 23 };

/// An OpenCL context and queue, joined to an OpenGL context by a validated [`Route`].
///
/// It makes the shared objects and the kernels, and hands objects over. It stays on the context's
/// thread.
pub struct Link {
    // Dropped first, since its kernels are in the connection's context.
    validator: RefCell<RouteValidator>,
    pub(super) connection: Rc<Connection>,
}

impl Link {
    /// Tries each route in turn, and takes the first through which test patterns arrive whole.
    pub fn open(gl: &Gl, options: &LinkOptions) -> Result<Self, Error> {
        gl.check_earlier_calls()?;
        let device =
            Device::choose_among(Device::all()?, options.device.as_deref(), gl.device_uuid())?;
        let mut refusals = Vec::new();
        for &route in options.route.as_ref().map_or(Route::ALL, std::slice::from_ref) {
            match Self::validate(gl, &device, route, options) {
                Ok(link) => {
                    link.connection.note_passed_over(refusals);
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
        Self::validate(gl, device, route, &LinkOptions::default()).map(drop)
    }

    fn validate(
        gl: &Gl,
        device: &Device,
        route: Route,
        options: &LinkOptions,
    ) -> Result<Self, Refusal> {
        let validated = Connection::new(gl, device, route, options).and_then(|connection| {
            let validator = RefCell::new(RouteValidator::new(connection.queue.0.context())?);
            let link = Self { validator, connection };
            link.validated_texture(TEST_SIZE, route, Writer::Kernels)?;
            Ok(link)
        });
        validated.map_err(|fault| Refusal::new(route, &fault, gl, device))
    }

    /// The route that textures take now.
    pub fn route(&self) -> Route {
        self.connection.route()
    }

    /// Each route that has been passed over or has failed since, in that order.
    pub fn refusals(&self) -> Vec<Refusal> {
        self.connection.refusals()
    }

    /// The name of the device that runs the kernels.
    pub fn device_name(&self) -> &str {
        &self.connection.device().name
    }

    /// The queue, for work that needs no shared object.
    pub fn queue(&self) -> &Queue {
        &self.connection.queue
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} to {:?} by `{}`",
            self.device_name(),
            self.connection.gl,
            self.route()
        )
    }
}

impl Link {
    pub(super) fn texture_object(&self, size: Size, writer: Writer) -> Result<Object> {
        Framebuffer::check_size(&self.connection.gl, size)?;
        let make = |route| self.validated_texture(size, route, writer);
        self.by_route_or_copy(self.route(), make, |fault| self.connection.fall_back(fault))
    }

    pub(super) fn buffer_object(&self, contents: &[u8], writer: Writer) -> Result<Object> {
        let route = self.connection.buffer_route();
        let extent = Extent::Bytes(contents.len());
        let make =
            |route| self.validated(extent, route, writer, |new| validate_buffer(new, contents));
        self.by_route_or_copy(route, make, |fault| self.connection.stop_sharing_buffers(fault))
    }

    fn validated_texture(&self, size: Size, route: Route, writer: Writer) -> Result<Object> {
        self.validated(Extent::Pixels(size), route, writer, |new| {
            self.validator.borrow_mut().validate_texture(new, size)
        })
    }

    fn validated(
        &self,
        extent: Extent,
        route: Route,
        writer: Writer,
        validate: impl FnOnce(&mut Object) -> Result<()>,
    ) -> Result<Object> {
        // A validation writes from OpenCL, whoever will later.
        let on_trial = if writer == Writer::Kernels { writer } else { Writer::Both };
        let mut object = Object::new(&self.connection, extent, route, on_trial)?;
        validate(&mut object)?;
        object.writer = writer;
        Ok(object)
    }

    /// If `copy` fails too, as for lack of memory, the route is not to blame, and is kept.
    fn by_route_or_copy(
        &self,
        route: Route,
        make: impl Fn(Route) -> Result<Object>,
        give_up: impl FnOnce(&SharingError),
    ) -> Result<Object> {
        self.connection.gl.check_earlier_calls()?;
        make(route).or_else(|fault| {
            let copied = (route != Route::Copy && self.connection.may_fall_back())
                .then(|| make(Route::Copy));
            let Some(Ok(object)) = copied else { return Err(fault) };
            give_up(&fault);
            Ok(object)
        })
    }
}
