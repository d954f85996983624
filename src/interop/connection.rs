//! The route that a link is on, and how it leaves one that fails.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::external::Exporter;
use super::{Gl, Refusal, Result, Route, SharingError};
use crate::console::log;
use crate::gpu::cl::{self, AcquireKind, Context, Device};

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

/// A link's command queue, which runs commands in order. Any thread can use it, or a clone.
#[derive(Clone, Debug)]
pub struct Queue(pub(crate) Arc<cl::Queue>);

/// The two APIs' contexts and the route between them, which a link's objects keep alive.
pub(super) struct Connection {
    // Dropped in this order: OpenCL lets go before OpenGL does.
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

impl Connection {
    pub fn new(gl: &Gl, device: &Device, route: Route, options: &LinkOptions) -> Result<Rc<Self>> {
        let exporter =
            (route == Route::External).then(|| Exporter::open(gl, device)).transpose()?;
        let context = match route {
            Route::Shared => gl.sharing_context(device)?,
            Route::External | Route::Copy => Context::new(device)?,
        };
        if !context.writes_rgba8()? {
            return Err(SharingError::Unsuitable("the OpenCL device cannot write RGBA8 images"));
        }
        Ok(Rc::new(Self {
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
    pub fn acquire_kind(&self) -> AcquireKind {
        self.exporter.as_ref().map_or(AcquireKind::Gl, |exporter| exporter.acquire_kind)
    }

    pub fn device(&self) -> &Device {
        self.queue.0.context().device()
    }

    pub fn refusals(&self) -> Vec<Refusal> {
        self.refusals.borrow().clone()
    }

    /// Records the routes that failed before this one was taken.
    pub fn note_passed_over(&self, refusals: Vec<Refusal>) {
        if !refusals.is_empty() {
            self.announce("frames take", self.route(), &refusals);
        }
        self.refusals.replace(refusals);
    }

    pub fn buffer_route(&self) -> Route {
        if self.shares_buffers.get() { Route::Shared } else { Route::Copy }
    }

    /// Textures keep their route.
    pub fn stop_sharing_buffers(&self, fault: &SharingError) {
        self.shares_buffers.set(false);
        self.refuse("buffers now take", Route::Shared, fault);
    }

    pub fn may_fall_back(&self) -> bool {
        !self.is_route_named
    }

    /// Moves the link to `copy` for good. Each object follows when it is next acquired.
    pub fn fall_back(&self, fault: &SharingError) {
        self.shares_buffers.set(false);
        match self.route.replace(Route::Copy) {
            Route::Copy => {}
            failed => self.refuse("frames now take", failed, fault),
        }
    }

    fn refuse(&self, change: &str, route: Route, fault: &SharingError) {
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
