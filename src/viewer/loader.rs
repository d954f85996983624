//! Prepares the scene away from the window's thread: at the start, and whenever one of its files is saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use winit::event_loop::EventLoopProxy;

use super::Settings;
use crate::cl::{Context, Queue};
use crate::error::{Error, Result};
use crate::render::{Renderer, World};
use crate::scene::Scene;

/// An editor saves in several steps; the file is read once it has been left alone this long.
const SETTLE: Duration = Duration::from_millis(40);

/// Wakes the event loop. The news itself stays with the [`Loader`], so that no OpenCL object is
/// left in the loop's queue when the contexts go.
pub(super) struct NewsWaiting;

pub(super) struct Loaded {
    pub world: World,
    pub renderer: Renderer,
}

enum Signal {
    FileChanged,
    Stop,
}

pub(super) struct Loader {
    news: Receiver<Result<Loaded>>,
    signals: Sender<Signal>,
    thread: Option<JoinHandle<()>>,
}

impl Loader {
    pub fn start(
        context: &Context,
        settings: Settings,
        first: World,
        waker: EventLoopProxy<NewsWaiting>,
    ) -> Result<Self> {
        let (signals, inbox) = channel();
        let (outbox, news) = channel();
        let queue = Queue::new(context)?;
        let changes = signals.clone();
        let work = move || {
            let (mut world, mut watchers) = (Ok(first), BTreeMap::new());
            loop {
                // A broken scene names no files, so those of earlier ones stay watched.
                let names = world
                    .iter()
                    .filter(|_| settings.path.is_some())
                    .flat_map(|world| world.model.sources.names());
                for path in settings.path.clone().into_iter().chain(names.map(PathBuf::from)) {
                    watchers.entry(path).or_insert_with_key(|path| {
                        let warn = |error: &_| {
                            eprintln!(
                                "warning: {} will not reload when saved: {error}",
                                path.display()
                            )
                        };
                        watch(path, changes.clone()).inspect_err(warn).ok()
                    });
                }
                let loaded = world.and_then(|world| {
                    let renderer = Renderer::new(&queue, &world, settings.look, settings.method)?;
                    Ok(Loaded { world, renderer })
                });
                let is_heard = outbox.send(loaded).is_ok() && waker.send_event(NewsWaiting).is_ok();
                let Some(path) = settings.path.as_ref().filter(|_| is_heard && await_save(&inbox))
                else {
                    return;
                };
                world = Scene::load(path).and_then(|scene| World::new(&scene, &settings.bindings));
            }
        };
        let thread = std::thread::Builder::new().name("loader".to_owned()).spawn(work);
        let thread =
            thread.map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        Ok(Self { news, signals, thread: Some(thread) })
    }

    pub fn take_news(&self) -> Option<Result<Loaded>> {
        self.news.try_recv().ok()
    }
}

/// Waits for the thread, because a driver may crash if the process ends while it compiles.
impl Drop for Loader {
    fn drop(&mut self) {
        // The thread may have ended already, and has reported its own panic if it had one.
        let _ = self.signals.send(Signal::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Blocks until the file has changed and settled; false means stop.
fn await_save(inbox: &Receiver<Signal>) -> bool {
    let mut signal = inbox.recv().unwrap_or(Signal::Stop);
    while let Signal::FileChanged = signal {
        match inbox.recv_timeout(SETTLE) {
            Ok(next) => signal = next,
            Err(_) => return true,
        }
    }
    false
}

/// Watches the file's folder, since editors save by replacing the file; for a link, its target's too.
fn watch(path: &Path, signals: Sender<Signal>) -> notify::Result<RecommendedWatcher> {
    let absolute = std::path::absolute(path)?;
    let folder = absolute.parent().unwrap_or(&absolute).canonicalize()?;
    let names: [PathBuf; 2] =
        [folder.join(path.file_name().unwrap_or_default()), path.canonicalize()?];
    let wanted = names.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| {
            !event.kind.is_access() && event.paths.iter().any(|path| wanted.contains(path))
        }) {
            // Nobody listens once the window has closed.
            let _ = signals.send(Signal::FileChanged);
        }
    })?;
    for folder in names.iter().filter_map(|name| name.parent()) {
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
    }
    Ok(watcher)
}
