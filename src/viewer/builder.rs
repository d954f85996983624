//! Turns what is wanted into something to trace, away from the window's thread.
//!
//! The binder puts new numbers into a spare renderer, which then takes turns with the one on show.
//! Where they move only a few shapes of a large scene, it revises what that renderer last showed, and builds
//! all of it again once they rest.
//! What needs another program goes on to the compiler, and a general program shows it meanwhile.
//! Where none can, and after a mistake, the binder keeps the scene on show moving with the time and the
//! sliders.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::standby::{RecentPrograms, Standby};
use super::worker::{Waker, Worker};
use crate::accel::{Calibrator, EvalMethod};
use crate::error::Result;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{Context, Queue};
use crate::render::{CompiledScene, Picker, RenderSettings, Renderer};
use crate::scene::{Bindings, Scene};
use crate::sdf::Generality;

/// A revised scene is built anew after so long, so that its last picture is the one that `render` gives.
const REST: Duration = Duration::from_millis(400);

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
        let is_same = Arc::ptr_eq(&self.scene, &wanted.scene);
        let edits = if is_same { &wanted.bindings.edits } else { &self.bindings.edits };
        let own = (self.bindings.params.clone(), self.bindings.edits.clone());
        [(params.cloned().collect(), edits.clone()), own].map(|(params, edits)| Self {
            bindings: Bindings {
                time: wanted.bindings.time,
                params,
                edits,
                ..self.bindings.clone()
            },
            ..self.clone()
        })
    }
}

pub(super) struct Built {
    pub request: Request,
    pub compiled: Arc<CompiledScene>,
    pub renderer: Renderer,
    pub pick_key: ProgramKey,
    pub picker: Option<Picker>,
    is_revised: bool,
}

impl Built {
    /// Whether a general program shows it, until its own has been compiled.
    pub fn is_stand_in(&self) -> bool {
        self.compiled.is_general()
    }
}

/// A renderer that is no longer on show, and what it holds.
struct Spare {
    renderer: Renderer,
    compiled: Arc<CompiledScene>,
    render_settings: RenderSettings,
}

/// A request that has been bound.
struct BoundRequest {
    request: Request,
    compiled: Arc<CompiledScene>,
    program: ProgramKey,
}

/// What a thread needs to bind and build.
#[derive(Clone)]
struct Tools {
    queue: Arc<Queue>,
    method: Option<EvalMethod>,
    recent: RecentPrograms,
    calibrator: Arc<Calibrator>,
}

/// What the binder is told of the scene on show.
struct Shown {
    request: Request,
    program: ProgramKey,
    generality: Generality,
}

impl Tools {
    fn bind(&self, request: Request, generality: Generality) -> Result<BoundRequest> {
        let compiled = CompiledScene::with_generality(
            &request.scene,
            &request.bindings,
            generality,
            &self.calibrator,
        )?;
        let program = Renderer::key_for(&compiled, request.render_settings, self.method);
        Ok(BoundRequest { request, compiled: Arc::new(compiled), program })
    }

    fn build(&self, bound: BoundRequest, spare: Option<Renderer>) -> Result<Built> {
        let BoundRequest { request, compiled, .. } = bound;
        let (queue, settings) = (&self.queue, request.render_settings);
        let renderer = match spare {
            Some(mut spare) => spare.update(queue, &compiled, settings).map(|()| spare),
            None => Renderer::new(queue, &compiled, settings, self.method),
        }?;
        self.finish(request, compiled, renderer)
    }

    fn finish(
        &self,
        request: Request,
        compiled: Arc<CompiledScene>,
        renderer: Renderer,
    ) -> Result<Built> {
        self.queue.finish()?;
        self.recent.add(renderer.programs());
        let pick_key = Picker::key_for(&compiled, request.render_settings, self.method);
        Ok(Built { request, compiled, renderer, pick_key, picker: None, is_revised: false })
    }

    /// Returns whether `spare` now holds what is wanted.
    fn revise(&self, wanted: &Request, spare: &mut Spare) -> Result<bool> {
        let is_fit =
            spare.render_settings == wanted.render_settings && !spare.compiled.is_general();
        Arc::get_mut(&mut spare.compiled).filter(|_| is_fit).map_or(Ok(false), |compiled| {
            spare.renderer.revise(&self.queue, compiled, &wanted.scene, &wanted.bindings)
        })
    }

    /// Builds what is wanted if its program is at hand, and else the nearest thing that has one.
    fn build_without_compiling(
        &self,
        wanted: Request,
        shown: Option<Shown>,
        mut spare: Option<Spare>,
    ) -> Bound {
        let is_new = shown.as_ref().is_none_or(|shown| shown.request != wanted);
        let revised = spare
            .as_mut()
            .filter(|_| is_new)
            .map_or(Ok(false), |spare| self.revise(&wanted, spare));
        let spare = match (revised, spare) {
            (Ok(true), Some(Spare { renderer, compiled, .. })) => {
                let built = self.finish(wanted, compiled, renderer);
                return built.map(|built| Built { is_revised: true, ..built }).into();
            }
            (Err(error), _) => return Err(error).into(),
            (_, spare) => spare.map(|spare| spare.renderer),
        };
        let bound = match self.bind(wanted.clone(), Generality::Specialized) {
            Ok(bound) if self.recent.has(&bound.program) => return self.build(bound, spare).into(),
            bound => bound,
        };
        let stand_in = (bound.is_ok() && is_new && !self.recent.is_empty())
            .then(|| self.bind(wanted.clone(), Generality::General).ok())
            .flatten()
            .filter(|general| self.recent.has(&general.program));
        let moved = || {
            let Shown { request, program, generality } = shown?;
            let steps =
                request.steps_towards(&wanted).into_iter().take_while(|step| *step != request);
            steps.filter(|step| *step != wanted).find_map(|step| {
                self.bind(step, generality).ok().filter(|it| it.program == program)
            })
        };
        let meanwhile = stand_in.or_else(moved).and_then(|bound| self.build(bound, spare).ok());
        Bound::Otherwise { bound: bound.map(Box::new), meanwhile: meanwhile.map(Box::new) }
    }
}

impl BoundRequest {
    /// A compiler's error quotes the scene, so it holds for one text of it.
    fn key(&self) -> Key {
        (self.program.clone(), self.request.scene.digest())
    }
}

type Key = (ProgramKey, [u8; 32]);

enum Bound {
    Exactly(Box<Built>),
    Otherwise { bound: Result<Box<BoundRequest>>, meanwhile: Option<Box<Built>> },
}

impl From<Result<Built>> for Bound {
    fn from(built: Result<Built>) -> Self {
        built.map_or_else(
            |error| Self::Otherwise { bound: Err(error), meanwhile: None },
            |built| Self::Exactly(Box::new(built)),
        )
    }
}

pub(super) struct Builder {
    binder: Worker<Bound>,
    compiler: Worker<Result<Built>>,
    pub standby: Standby,
    /// The binder's, and the compiler's.
    tools: [Tools; 2],
    /// What the binder was last given, unless its answer is out of date.
    asked: Option<Request>,
    /// What the compiler is at, unless something later has overtaken that.
    compiling: Option<Key>,
    next: Option<BoundRequest>,
    failed: Option<(Key, String)>,
    is_binding_stale: bool,
    ready: Option<Built>,
    spare: Option<Spare>,
    /// When the scene on show was delivered, if it is revised and nothing has been asked for since.
    revised_at: Option<Instant>,
    pub error: Option<String>,
}

impl Builder {
    pub fn new(context: &Context, method: Option<EvalMethod>, waker: &Waker) -> Result<Self> {
        let standby = Standby::new(context, method, waker)?;
        let calibrator = Arc::new(Calibrator::new(context));
        let tools = |queue| Tools {
            queue: Arc::new(queue),
            method,
            recent: standby.recent.clone(),
            calibrator: calibrator.clone(),
        };
        Ok(Self {
            binder: Worker::new("binder", waker)?,
            compiler: Worker::new("compiler", waker)?,
            tools: [Queue::new(context)?, Queue::new(context)?].map(tools),
            standby,
            asked: None,
            compiling: None,
            next: None,
            failed: None,
            is_binding_stale: false,
            ready: None,
            spare: None,
            revised_at: None,
            error: None,
        })
    }

    pub fn is_compiling(&self) -> bool {
        self.compiling.is_some() || self.next.is_some()
    }

    /// Whether anything more is on its way.
    pub fn is_busy(&self) -> bool {
        self.is_compiling()
            || !self.binder.is_idle()
            || self.has_update()
            || self.revised_at.is_some()
    }

    pub fn has_update(&self) -> bool {
        self.ready.is_some()
    }

    /// Nothing that has been asked for so far will be delivered.
    pub fn forget(&mut self) {
        self.cancel_compiling();
        (self.asked, self.ready, self.spare, self.revised_at) = (None, None, None, None);
        self.is_binding_stale = !self.binder.is_idle();
    }

    /// Call it as often as you like. Only the latest wish is worked on.
    pub fn ask(&mut self, wanted: Request, shown: Option<&Built>) {
        let has_rested = self.revised_at.is_some_and(|time| time.elapsed() >= REST);
        let is_asked = self.asked.as_ref() == Some(&wanted) && !has_rested;
        if !self.binder.is_idle() || self.has_update() || is_asked {
            return;
        }
        (self.asked, self.revised_at) = (Some(wanted.clone()), None);
        if shown.is_some_and(|shown| {
            shown.request == wanted && !shown.is_stand_in() && !shown.is_revised
        }) {
            return self.cancel_compiling();
        }
        let shown = shown.map(|shown| Shown {
            request: shown.request.clone(),
            program: shown.renderer.key().clone(),
            generality: if shown.is_stand_in() {
                Generality::General
            } else {
                Generality::Specialized
            },
        });
        let (tools, spare) = (self.tools[0].clone(), self.spare.take());
        self.binder.submit(move || tools.build_without_compiling(wanted, shown, spare));
    }

    /// Takes the results of the threads, and starts what waited for them.
    pub fn poll(&mut self, shown: Option<&Built>) {
        self.poll_binder(shown);
        self.poll_compiler(shown);
        if let Some(bound) = self.next.take_if(|_| self.compiler.is_idle()) {
            self.compiling = Some(bound.key());
            if shown.is_none() {
                self.standby.ask(&bound.request, false);
            }
            let tools = self.tools[1].clone();
            self.compiler.submit(move || tools.build(bound, None));
        }
        // A general program that has just come may be able to show what is being compiled.
        if self.standby.poll(self.is_compiling()) && self.is_compiling() {
            self.asked = None;
        }
    }

    fn poll_binder(&mut self, shown: Option<&Built>) {
        match self.binder.take().filter(|_| !std::mem::take(&mut self.is_binding_stale)) {
            Some(Bound::Exactly(built)) => {
                if self.is_compiling() {
                    self.standby.ask(&built.request, true);
                }
                self.cancel_compiling();
                self.ready = Some(*built);
            }
            Some(Bound::Otherwise { bound, meanwhile }) => {
                // `asked` is cleared when a program arrives, after which a stand-in may be needless.
                let is_useful = |built: &Built| {
                    built.is_stand_in() && self.asked.is_some()
                        || shown.is_some_and(|shown| shown.renderer.key() == built.renderer.key())
                };
                let meanwhile = meanwhile.map(|built| *built).filter(is_useful);
                self.ready = self.ready.take().or(meanwhile);
                if self.asked.is_some() {
                    self.enqueue(bound.map(|bound| *bound));
                }
            }
            None => {}
        }
    }

    fn poll_compiler(&mut self, shown: Option<&Built>) {
        let Some(outcome) = self.compiler.take() else { return };
        let Some(key) = self.compiling.take() else { return };
        match outcome {
            Ok(built) => {
                // A general program has the scene's formulas, so it is of no use while they change.
                let formulas = |it: &Built| it.compiled.sdf.shader_key.formulas.source();
                if shown.is_none_or(|shown| formulas(shown) == formulas(&built)) {
                    self.standby.ask(&built.request, true);
                }
                // A stand-in may show a later edit. The binder then builds that, with this program.
                let is_overtaken = |it: &Built| it.is_stand_in() && it.request != built.request;
                if !self.ready.as_ref().or(shown).is_some_and(is_overtaken) {
                    self.ready = Some(built);
                }
            }
            Err(error) => self.failed = Some((key, error.to_string())),
        }
        (self.asked, self.next) = (None, None);
    }

    /// Puts what is ready in the place of `shown`, which no launch may be using. Returns whether
    /// that has another program.
    pub fn deliver(&mut self, shown: &mut Option<Built>) -> Option<bool> {
        let mut built = self.ready.take()?;
        // Compiles can hold up the window only once it has a picture, and until then they should be quick.
        self.tools[0].queue.context().keep_responsive();
        built.picker =
            shown.as_mut().and_then(|old| old.picker.take_if(|it| it.key == built.pick_key));
        let mut old = shown.take().map(|Built { renderer, compiled, request, .. }| Spare {
            renderer,
            compiled,
            render_settings: request.render_settings,
        });
        old.iter_mut().for_each(|old| built.renderer.take_film(&mut old.renderer));
        self.spare = old.filter(|old| old.renderer.key() == built.renderer.key());
        self.revised_at = built.is_revised.then(Instant::now);
        *shown = Some(built);
        Some(self.spare.is_none())
    }

    fn enqueue(&mut self, bound: Result<BoundRequest>) {
        let bound = bound.map_err(|error| error.to_string()).and_then(|bound| match &self.failed {
            Some((key, error)) if *key == bound.key() => Err(error.clone()),
            _ => Ok(bound),
        });
        self.error = bound.as_ref().err().cloned();
        // After a mistake, the last good edit still gets its own program.
        self.next = bound.ok().or(self.next.take());
    }

    fn cancel_compiling(&mut self) {
        (self.compiling, self.next, self.error) = (None, None, None);
    }
}
