//! Turns what is wanted into something to trace, away from the window's thread.
//!
//! The binder puts new numbers into a spare renderer, which then takes turns with the one on show.
//! What needs another program goes on to the compiler. Meanwhile, and after a mistake, the binder
//! keeps the scene on show moving with the time and the sliders.

use std::sync::Arc;

use super::worker::{Waker, Worker};
use crate::accel::EvalMethod;
use crate::error::Result;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{Context, Queue};
use crate::render::{CompiledScene, RenderSettings, Renderer};
use crate::scene::{Bindings, Scene};

#[derive(Clone)]
pub(super) struct Request {
    pub scene: Arc<Scene>,
    pub bindings: Bindings,
    pub render_settings: RenderSettings,
}

impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.scene, &other.scene)
            && self.bindings == other.bindings
            && self.render_settings == other.render_settings
    }
}

impl Request {
    /// This request with the sliders and the time of `wanted`, which seldom need another program,
    /// and then with the time alone.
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
    pub compiled: Arc<CompiledScene>,
    pub renderer: Renderer,
}

/// A request that has been bound.
struct BoundRequest {
    request: Request,
    compiled: Arc<CompiledScene>,
    program: ProgramKey,
}

impl BoundRequest {
    fn new(request: Request, method: Option<EvalMethod>) -> Result<Self> {
        let compiled = Arc::new(CompiledScene::new(&request.scene, &request.bindings)?);
        Ok(Self {
            program: Renderer::key_for(&compiled, request.render_settings, method),
            request,
            compiled,
        })
    }

    fn build(
        self,
        queue: &Queue,
        method: Option<EvalMethod>,
        spare: Option<Renderer>,
    ) -> Result<Built> {
        let Self { request, compiled, .. } = self;
        let mut renderer = match spare {
            Some(mut spare) => {
                spare.update(queue, &compiled, request.render_settings).map(|()| spare)
            }
            None => Renderer::new(queue, &compiled, request.render_settings, method),
        }?;
        renderer.prepare_picking(queue, &compiled)?;
        Ok(Built { request, compiled, renderer })
    }

    /// A compiler's error quotes the scene, so it holds for one text of it.
    fn key(&self) -> Key {
        (self.program.clone(), self.request.scene.digest())
    }
}

type Key = (ProgramKey, [u8; 32]);

enum Bound {
    Exactly(Built),
    Otherwise { bound: Result<Box<BoundRequest>>, meanwhile: Option<Built> },
}

pub(super) struct Builder {
    binder: Worker<Bound>,
    compiler: Worker<Result<Built>>,
    queues: [Arc<Queue>; 2],
    method: Option<EvalMethod>,
    /// What the binder was last given, unless its answer is out of date.
    asked: Option<Request>,
    /// What the compiler is at, unless something later has overtaken that.
    compiling: Option<Key>,
    next: Option<BoundRequest>,
    failed: Option<(Key, String)>,
    is_binding_stale: bool,
    ready: Option<Built>,
    spare: Option<Renderer>,
    pub error: Option<String>,
}

impl Builder {
    pub fn new(context: &Context, method: Option<EvalMethod>, waker: &Waker) -> Result<Self> {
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
        self.is_compiling() || !self.binder.is_idle() || self.has_update()
    }

    pub fn has_update(&self) -> bool {
        self.ready.is_some()
    }

    /// Nothing that has been asked for so far will be delivered.
    pub fn forget(&mut self) {
        self.cancel_compiling();
        (self.asked, self.ready, self.spare) = (None, None, None);
        self.is_binding_stale = !self.binder.is_idle();
    }

    /// Call it as often as you like. Only the latest wish is worked on.
    pub fn ask(&mut self, wanted: Request, shown: Option<&Built>) {
        if !self.binder.is_idle() || self.has_update() || self.asked.as_ref() == Some(&wanted) {
            return;
        }
        self.asked = Some(wanted.clone());
        if shown.is_some_and(|shown| shown.request == wanted) {
            return self.cancel_compiling();
        }
        let shown = shown.map(|shown| (shown.request.clone(), shown.renderer.key().clone()));
        let (queue, method, spare) = (self.queues[0].clone(), self.method, self.spare.take());
        self.binder.submit(move || {
            let fits = |bound: &BoundRequest| {
                shown.as_ref().is_some_and(|(_, program)| *program == bound.program)
            };
            match BoundRequest::new(wanted.clone(), method) {
                Ok(bound) if fits(&bound) => match bound.build(&queue, method, spare) {
                    Ok(built) => Bound::Exactly(built),
                    Err(error) => Bound::Otherwise { bound: Err(error), meanwhile: None },
                },
                bound => {
                    let steps = shown.iter().flat_map(|(shown, _)| {
                        shown.steps_towards(&wanted).into_iter().take_while(move |it| it != shown)
                    });
                    let moved = steps
                        .filter(|step| *step != wanted)
                        .find_map(|step| BoundRequest::new(step, method).ok().filter(fits));
                    let meanwhile = moved.and_then(|moved| moved.build(&queue, method, spare).ok());
                    Bound::Otherwise { bound: bound.map(Box::new), meanwhile }
                }
            }
        });
    }

    /// Takes the results of both threads.
    pub fn poll(&mut self, shown: Option<&Built>) {
        match self.binder.take().filter(|_| !std::mem::take(&mut self.is_binding_stale)) {
            Some(Bound::Exactly(built)) => {
                self.cancel_compiling();
                self.ready = Some(built);
            }
            Some(Bound::Otherwise { bound, meanwhile }) => {
                let fits = |built: &Built| {
                    shown.is_some_and(|shown| shown.renderer.key() == built.renderer.key())
                };
                self.ready = self.ready.take().or(meanwhile.filter(fits));
                // A program that has come since may be the very one.
                if self.asked.is_some() {
                    self.enqueue(bound.map(|bound| *bound));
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
        if let Some(bound) = self.next.take_if(|_| self.compiler.is_idle()) {
            self.compiling = Some(bound.key());
            let (queue, method) = (self.queues[1].clone(), self.method);
            self.compiler.submit(move || bound.build(&queue, method, None));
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

    fn enqueue(&mut self, bound: Result<BoundRequest>) {
        let bound = bound.map_err(|error| error.to_string()).and_then(|bound| match &self.failed {
            Some((key, error)) if *key == bound.key() => Err(error.clone()),
            _ => Ok(bound),
        });
        self.error = bound.as_ref().err().cloned();
        self.next = bound.ok();
    }

    fn cancel_compiling(&mut self) {
        (self.compiling, self.next, self.error) = (None, None, None);
    }
}
