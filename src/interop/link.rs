//! Chooses a route by proving it, and leaves it when it fails.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::external::Exporter;
use super::object::Object;
use super::opengl::Framebuffer;
use super::proof::{Prover, prove_buffer};
use super::{Fault, Gl, Queue, Refusal, Result, Route, Writer};
use crate::console::log;
use crate::error::Error;
use crate::gpu::cl::{self, Context, Custody, Device, Extent};
use crate::size::Size;

/// Odd sides, so that a wrong row pitch shows.
const TRIAL_SIZE: Size = Size { width: 37, height: 23 };

/// How to open a [`Link`]. Start from the default and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkOptions {
    /// A device's number or part of its name, as `isolume devices` lists them. The default is the
    /// best GPU, wherever OpenGL runs, and else a CPU.
    pub device: Option<String>,
    /// The one route to take; if it fails, then or later, that is an error. The default is the
    /// best that works.
    pub route: Option<Route>,
    /// Keeps the line that says why a route was passed over off stderr. [`Link::refusals`] has it.
    pub quiet: bool,
}

/// An OpenCL context and queue, joined to an OpenGL context by a proven [`Route`].
///
/// It makes the shared objects and the kernels, and hands objects over. It stays on the context's
/// thread.
pub struct Link(pub(super) Rc<Core>);

/// What a link's objects keep alive.
pub(super) struct Core {
    // Dropped in this order: OpenCL lets go before OpenGL does.
    prover: RefCell<Prover>,
    pub queue: Queue,
    pub exporter: Option<Exporter>,
    pub gl: Gl,
    route: Cell<Route>,
    /// False once a buffer has failed on a route that textures keep.
    shares_buffers: Cell<bool>,
    refusals: RefCell<Vec<Refusal>>,
    is_route_named: bool,
    is_quiet: bool,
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
                    if !refusals.is_empty() {
                        link.0.announce("frames take", route, &refusals);
                    }
                    link.0.refusals.replace(refusals);
                    return Ok(link);
                }
                Err(refusal) => refusals.push(refusal),
            }
        }
        Err(Error::new(refusals.iter().map(Refusal::to_string).collect::<Vec<_>>().join("\n")))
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
            core.proven_texture(TRIAL_SIZE, route, Writer::Kernels)?;
            Ok(Self(core))
        });
        proven.map_err(|fault| Refusal::new(route, &fault, gl, device))
    }

    /// The route that textures take now.
    pub fn route(&self) -> Route {
        self.0.route()
    }

    /// Each route that has been passed over or has failed since, in that order.
    pub fn refusals(&self) -> Vec<Refusal> {
        self.0.refusals.borrow().clone()
    }

    /// The name of the device that runs the kernels.
    pub fn device_name(&self) -> &str {
        &self.0.device().name
    }

    /// For work that needs no shared object.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} to {:?} by `{}`", self.device_name(), self.0.gl, self.route())
    }
}

impl Core {
    fn new(gl: &Gl, device: &Device, route: Route, options: &LinkOptions) -> Result<Rc<Self>> {
        let exporter =
            (route == Route::External).then(|| Exporter::open(gl, device)).transpose()?;
        let context = match route {
            Route::Shared => gl.sharing_context(device)?,
            Route::External | Route::Copy => Context::new(device)?,
        };
        if !context.writes_rgba8()? {
            return Err(Fault::Unsuitable("the OpenCL device cannot write RGBA8 images"));
        }
        Ok(Rc::new(Self {
            prover: RefCell::new(Prover::new(&context)?),
            queue: Queue(Arc::new(cl::Queue::new(&context)?)),
            exporter,
            gl: gl.clone(),
            route: Cell::new(route),
            shares_buffers: Cell::new(route == Route::Shared),
            refusals: RefCell::default(),
            is_route_named: options.route.is_some(),
            is_quiet: options.quiet,
        }))
    }

    pub fn route(&self) -> Route {
        self.route.get()
    }

    /// The calls for objects that are not copied.
    pub fn custody(&self) -> Custody {
        self.exporter.as_ref().map_or(Custody::Gl, |exporter| exporter.custody)
    }

    fn device(&self) -> &Device {
        self.queue.0.context().device()
    }

    pub fn texture(self: &Rc<Self>, size: Size, writer: Writer) -> Result<Object> {
        Framebuffer::check_size(&self.gl, size)?;
        let make = |route| self.proven_texture(size, route, writer);
        self.by_route_or_copy(self.route(), make, |fault| self.fall_back(fault))
    }

    pub fn buffer(self: &Rc<Self>, contents: &[u8], writer: Writer) -> Result<Object> {
        let route = if self.shares_buffers.get() { Route::Shared } else { Route::Copy };
        let extent = Extent::Bytes(contents.len());
        let make = |route| self.proven(extent, route, writer, |new| prove_buffer(new, contents));
        self.by_route_or_copy(route, make, |fault| {
            self.shares_buffers.set(false);
            self.refuse("buffers now take", route, fault);
        })
    }

    fn proven_texture(self: &Rc<Self>, size: Size, route: Route, writer: Writer) -> Result<Object> {
        self.proven(Extent::Pixels(size), route, writer, |new| {
            self.prover.borrow_mut().prove_texture(new, size)
        })
    }

    fn proven(
        self: &Rc<Self>,
        extent: Extent,
        route: Route,
        writer: Writer,
        prove: impl FnOnce(&mut Object) -> Result<()>,
    ) -> Result<Object> {
        // A proof writes from OpenCL, whoever will later.
        let on_trial = if writer == Writer::Kernels { writer } else { Writer::Both };
        let mut object = Object::new(self, extent, route, on_trial)?;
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
        self.gl.check_earlier_calls()?;
        make(route).or_else(|fault| {
            let copied = (route != Route::Copy && self.may_fall_back()).then(|| make(Route::Copy));
            let Some(Ok(object)) = copied else { return Err(fault) };
            give_up(&fault);
            Ok(object)
        })
    }

    pub fn may_fall_back(&self) -> bool {
        !self.is_route_named
    }

    /// For good. Each object follows when it is next acquired.
    pub fn fall_back(&self, fault: &Fault) {
        self.shares_buffers.set(false);
        match self.route.replace(Route::Copy) {
            Route::Copy => {}
            failed => self.refuse("frames now take", failed, fault),
        }
    }

    fn refuse(&self, change: &str, route: Route, fault: &Fault) {
        let refusal = Refusal::new(route, fault, &self.gl, self.device());
        self.announce(change, Route::Copy, std::slice::from_ref(&refusal));
        self.refusals.borrow_mut().push(refusal);
    }

    fn announce(&self, change: &str, route: Route, refusals: &[Refusal]) {
        if !self.is_quiet {
            let failed =
                |Refusal { route, reason, .. }: &Refusal| format!("`{route}` failed ({reason})");
            let reasons = refusals.iter().map(failed).collect::<Vec<_>>().join(" and ");
            let remedy = refusals.first().map_or("", |refusal| &refusal.remedy);
            log!("note: {change} the `{route}` route, because {reasons}. {remedy}");
        }
    }
}
