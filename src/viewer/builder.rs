//! Turns what is wanted into something to trace, away from the window's thread.
//!
//! The binder puts new numbers into a spare renderer, which then takes turns with the one on show.
//! What needs another program goes on to the compiler. Meanwhile, and after a mistake, the binder
//! keeps the scene on show moving with the time and the sliders.

use std::sync::Arc;

use super::worker::{Waker, Worker};
use crate::error::Result;
use crate::evaluate::Method;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{Context, Queue};
use crate::render::{Look, Renderer, World};
use crate::scene::{Bindings, Scene};

#[derive(Clone)]
pub(super) struct Request {
    pub scene: Arc<Scene>,
    pub bindings: Bindings,
    pub look: Look,
}

impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.scene, &other.scene)
            && self.bindings == other.bindings
            && self.look == other.look
    }
}

impl Request {
    /// With the sliders and the time of `wanted`, which seldom need another program, and then with
    /// the time alone.
    fn steps_towards(&self, wanted: &Self) -> [Self; 2] {
        let params = wanted.bindings.params.iter().filter(|(name, _)| self.scene.has_param(name));
        [params.cloned().collect(), self.bindings.params.clone()].map(|params| Self {
            bindings: Bindings { time: wanted.bindings.time, params, ..self.bindings },
            ..self.clone()
        })
    }
}

pub(super) struct Built {
    pub request: Request,
    pub world: Arc<World>,
    pub renderer: Renderer,
}

/// A request that has been bound.
struct Order {
    request: Request,
    world: Arc<World>,
    program: ProgramKey,
}

impl Order {
    fn new(request: Request, method: Option<Method>) -> Result<Self> {
        let world = Arc::new(World::new(&request.scene, &request.bindings)?);
        Ok(Self { program: Renderer::key_for(&world, request.look, method), request, world })
    }

    fn build(
        self,
        queue: &Queue,
        method: Option<Method>,
        spare: Option<Renderer>,
    ) -> Result<Built> {
        let Self { request, world, .. } = self;
        let mut renderer = match spare {
            Some(mut spare) => spare.follow(queue, &world, request.look).map(|()| spare),
            None => Renderer::new(queue, &world, request.look, method),
        }?;
        renderer.prepare_picking(queue, &world)?;
        Ok(Built { request, world, renderer })
    }

    /// A compiler's error quotes the scene, so it holds for one text of it.
    fn key(&self) -> Key {
        (self.program.clone(), self.request.scene.digest())
    }
}

type Key = (ProgramKey, [u8; 32]);

enum Bound {
    Exactly(Built),
    Otherwise { order: Result<Box<Order>>, meanwhile: Option<Built> },
}

pub(super) struct Builder {
    binder: Worker<Bound>,
    compiler: Worker<Result<Built>>,
    queues: [Arc<Queue>; 2],
    method: Option<Method>,
    /// What the binder was last given, unless its answer is out of date.
    asked: Option<Request>,
    /// What the compiler is at, unless something later has overtaken that.
    compiling: Option<Key>,
    next: Option<Order>,
    failed: Option<(Key, String)>,
    is_binding_stale: bool,
    ready: Option<Built>,
    spare: Option<Renderer>,
    pub error: Option<String>,
}

impl Builder {
    pub fn new(context: &Context, method: Option<Method>, waker: &Waker) -> Result<Self> {
        Ok(Self {
            binder: Worker::new("binder", waker)?,
            compiler: Worker::new("compiler", waker)?,
            queues: [Queue::new(context)?, Queue::new(context)?].map(Arc::new),
            method,
            asked: None,
            compiling: None,
            next: None,
            failed: None,
            is_binding_stale: false,
            ready: None,
            spare: None,
            error: None,
        })
    }

    pub fn is_compiling(&self) -> bool {
        self.compiling.is_some() || self.next.is_some()
    }

    /// Whether anything more is on its way.
    pub fn is_busy(&self) -> bool {
        self.is_compiling() || !self.binder.is_idle() || self.has_news()
    }

    pub fn has_news(&self) -> bool {
        self.ready.is_some()
    }

    /// Nothing that has been asked for so far will be delivered.
    pub fn forget(&mut self) {
        self.call_off_compiling();
        (self.asked, self.ready, self.spare) = (None, None, None);
        self.is_binding_stale = !self.binder.is_idle();
    }

    /// Call it as often as you like. Only the latest wish is worked on.
    pub fn ask(&mut self, wanted: Request, shown: Option<&Built>) {
        if !self.binder.is_idle() || self.has_news() || self.asked.as_ref() == Some(&wanted) {
            return;
        }
        self.asked = Some(wanted.clone());
        if shown.is_some_and(|shown| shown.request == wanted) {
            return self.call_off_compiling();
        }
        let shown = shown.map(|shown| (shown.request.clone(), shown.renderer.key().clone()));
        let (queue, method, spare) = (self.queues[0].clone(), self.method, self.spare.take());
        self.binder.give(move || {
            let fits = |order: &Order| {
                shown.as_ref().is_some_and(|(_, program)| *program == order.program)
            };
            match Order::new(wanted.clone(), method) {
                Ok(order) if fits(&order) => match order.build(&queue, method, spare) {
                    Ok(built) => Bound::Exactly(built),
                    Err(error) => Bound::Otherwise { order: Err(error), meanwhile: None },
                },
                order => {
                    let steps = shown.iter().flat_map(|(shown, _)| {
                        shown.steps_towards(&wanted).into_iter().take_while(move |it| it != shown)
                    });
                    let moved = steps
                        .filter(|step| *step != wanted)
                        .find_map(|step| Order::new(step, method).ok().filter(fits));
                    let meanwhile = moved.and_then(|moved| moved.build(&queue, method, spare).ok());
                    Bound::Otherwise { order: order.map(Box::new), meanwhile }
                }
            }
        });
    }

    /// Hears from both threads.
    pub fn poll(&mut self, shown: Option<&Built>) {
        match self.binder.take().filter(|_| !std::mem::take(&mut self.is_binding_stale)) {
            Some(Bound::Exactly(built)) => {
                self.call_off_compiling();
                self.ready = Some(built);
            }
            Some(Bound::Otherwise { order, meanwhile }) => {
                let fits = |built: &Built| {
                    shown.is_some_and(|shown| shown.renderer.key() == built.renderer.key())
                };
                self.ready = self.ready.take().or(meanwhile.filter(fits));
                // A program that has come since may be the very one.
                if self.asked.is_some() {
                    self.queue_up(order.map(|order| *order));
                }
            }
            None => {}
        }
        match self.compiler.take().and_then(|outcome| Some((outcome, self.compiling.take()?))) {
            Some((Ok(built), _)) => (self.ready, self.asked, self.next) = (Some(built), None, None),
            Some((Err(error), key)) => {
                (self.failed, self.asked, self.next) = (Some((key, error.to_string())), None, None)
            }
            None => {}
        }
        if let Some(order) = self.next.take_if(|_| self.compiler.is_idle()) {
            self.compiling = Some(order.key());
            let (queue, method) = (self.queues[1].clone(), self.method);
            self.compiler.give(move || order.build(&queue, method, None));
        }
    }

    /// Puts what is ready in the place of `shown`, which no launch may be using. Returns whether
    /// that has another program.
    pub fn deliver(&mut self, shown: &mut Option<Built>) -> Option<bool> {
        let mut built = self.ready.take()?;
        let mut old = shown.take().map(|old| old.renderer);
        old.iter_mut().for_each(|old| built.renderer.take_accumulator(old));
        self.spare = old.filter(|old| old.key() == built.renderer.key());
        *shown = Some(built);
        Some(self.spare.is_none())
    }

    fn queue_up(&mut self, order: Result<Order>) {
        let order = order.map_err(|error| error.to_string()).and_then(|order| match &self.failed {
            Some((key, error)) if *key == order.key() => Err(error.clone()),
            _ => Ok(order),
        });
        self.error = order.as_ref().err().cloned();
        self.next = order.ok();
    }

    fn call_off_compiling(&mut self) {
        (self.compiling, self.next, self.error) = (None, None, None);
    }
}
