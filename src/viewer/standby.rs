//! Keeps programs at hand, so that an edit can be shown before its own program has been compiled.
//!
//! Among them are the general programs, which run any built-in shape and any pass. They are compiled
//! behind the first picture, and come from the cache after that.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::builder::Request;
use super::worker::{Waker, Worker};
use crate::accel::EvalMethod;
use crate::error::Result;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{Context, Queue};
use crate::render::{CompiledScene, Pass, Programs, RenderSettings, Renderer, Shading};
use crate::sdf::Generality;

const MAX_PROGRAMS: usize = 24;

/// The programs that were last used, the newest first.
#[derive(Clone, Default)]
pub(super) struct RecentPrograms(Arc<Mutex<VecDeque<Programs>>>);

impl RecentPrograms {
    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    pub fn has(&self, key: &ProgramKey) -> bool {
        self.lock().iter().any(|programs| programs.key == *key)
    }

    /// An entry that is there stays, since it may hold a grid's program that `programs` lacks.
    pub fn add(&self, programs: Programs) {
        let mut recent = self.lock();
        let place = recent.iter().position(|own| own.key == programs.key);
        let programs = place.and_then(|place| recent.remove(place)).unwrap_or(programs);
        recent.push_front(programs);
        recent.truncate(MAX_PROGRAMS);
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Programs>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Standby {
    /// Each job says whether it has added a program.
    worker: Worker<bool>,
    queue: Arc<Queue>,
    /// A forced evaluator is there to be looked at, so nothing stands in for it.
    is_method_forced: bool,
    /// The requests whose general programs are yet to be got, and whether that may take a compiler.
    wanted: VecDeque<(Request, bool)>,
    pub recent: RecentPrograms,
}

impl Standby {
    pub fn new(context: &Context, method: Option<EvalMethod>, waker: &Waker) -> Result<Self> {
        Ok(Self {
            worker: Worker::new("standby", waker)?,
            queue: Arc::new(Queue::new(context)?),
            is_method_forced: method.is_some(),
            wanted: VecDeque::new(),
            recent: RecentPrograms::default(),
        })
    }

    /// Asks for the general programs of this scene: for its own settings first, and then for the other
    /// passes and shadings, unless they must come from the cache.
    pub fn ask(&mut self, request: &Request, may_compile: bool) {
        if self.is_method_forced {
            return;
        }
        let own = request.render_settings;
        let others = Shading::ALL
            .map(|shading| RenderSettings { shading, pass: Pass::Color, ..own })
            .into_iter()
            .filter(|other| {
                may_compile && (other.is_lit(), other.is_path()) != (own.is_lit(), own.is_path())
            });
        self.wanted = [own]
            .into_iter()
            .chain(others)
            .map(|render_settings| (Request { render_settings, ..request.clone() }, may_compile))
            .collect();
    }

    #[cfg(test)]
    pub fn is_idle(&self) -> bool {
        self.worker.is_idle() && self.wanted.is_empty()
    }

    /// Returns whether a program has come. Some drivers compile one program at a time, so nothing is
    /// begun that could hold up a scene which `is_compiling`.
    pub fn poll(&mut self, is_compiling: bool) -> bool {
        let has_news = self.worker.take() == Some(true);
        let is_free = self.worker.is_idle();
        if let Some((request, may_compile)) =
            self.wanted.pop_front_if(|(_, may_compile)| is_free && !(*may_compile && is_compiling))
        {
            let (queue, recent) = (self.queue.clone(), self.recent.clone());
            // A failure costs only the wait for each edit's own program.
            self.worker.submit(move || {
                let programs = prepare(&queue, &request, may_compile);
                programs.ok().flatten().map(|programs| recent.add(programs)).is_some()
            });
        }
        has_news
    }
}

fn prepare(
    queue: &Queue,
    Request { scene, bindings, render_settings }: &Request,
    may_compile: bool,
) -> Result<Option<Programs>> {
    let compiled =
        CompiledScene::with_generality(scene, bindings, Generality::General, &Default::default())?;
    Ok(Renderer::prepare(queue, &compiled, *render_settings, may_compile)?)
}
