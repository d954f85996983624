//! Reads a scene again whenever one of its files is saved, in whatever steps the editor takes.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, iter, mem};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::worker::{Waker, spawn};
use crate::console::{Printable, log};
use crate::error::Result;
use crate::output::folder_of;
use crate::scene::Scene;

/// A file is read once it has been left alone this long, or has been changing for that long.
const SETTLE: Duration = Duration::from_millis(25);
const MAX_SETTLE: Duration = Duration::from_millis(200);
/// In the middle of a save a file is missing or cut short, so an error must last this long to count.
const GRACE: Duration = Duration::from_millis(250);
const MAX_LINKS: usize = 16;

pub(super) struct Reload {
    pub scene: Result<Arc<Scene>>,
    /// When the save began; `None` for the first reading.
    pub saved: Option<Instant>,
}

enum Signal {
    Changed(Instant),
    Stop,
}

pub(super) struct Watch {
    reloads: Receiver<Reload>,
    signals: Sender<Signal>,
}

impl Watch {
    pub fn start(path: &Path, waker: &Waker) -> Result<Self> {
        let ((signals, inbox), (outbox, reloads)) = (channel(), channel());
        let (path, waker) = (path.to_owned(), waker.clone());
        let home = env::current_dir().unwrap_or_default();
        let mut dir_watcher =
            DirWatcher { signals: signals.clone(), home, watcher: None, has_warned: false };
        spawn("watch", move || {
            follow(
                &inbox,
                || dir_watcher.read(&path),
                |reload| {
                    // Nobody listens once the scene has been left.
                    let _ = outbox.send(reload);
                    waker.wake();
                },
            );
        })?;
        Ok(Self { reloads, signals })
    }

    /// The latest reload, if there is a new one.
    pub fn take(&self) -> Option<Reload> {
        self.reloads.try_iter().last()
    }

    pub fn wait(&self) -> Reload {
        self.reloads.recv().expect("the thread runs until this is dropped")
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // The thread has printed its own message if it has panicked.
        let _ = self.signals.send(Signal::Stop);
    }
}

/// Reports each reading that differs from the last, until it is stopped.
fn follow(
    inbox: &Receiver<Signal>,
    mut read: impl FnMut() -> Result<Scene>,
    report: impl Fn(Reload),
) -> Option<()> {
    let (mut saved, mut broken_since, mut reported) = (None, None, None);
    loop {
        let scene = read();
        broken_since = scene.is_err().then(|| broken_since.unwrap_or_else(Instant::now));
        let grace = saved.and(broken_since).map(|since| GRACE.saturating_sub(since.elapsed()));
        let mut change = match grace {
            Some(left) if !left.is_zero() => next_change(inbox, left)?,
            _ => None,
        };
        let gist = Some(scene.as_ref().map(Scene::digest).map_err(ToString::to_string));
        if change.is_none() && mem::replace(&mut reported, gist.clone()) != gist {
            scene.iter().for_each(Scene::print_warnings);
            report(Reload { scene: scene.map(Arc::new), saved });
        }
        while change.is_none() {
            change = next_change(inbox, Duration::MAX)?;
        }
        let start = Instant::now();
        while start.elapsed() < MAX_SETTLE && next_change(inbox, SETTLE)?.is_some() {}
        saved = change;
    }
}

/// Waits for a file to change. `None` means that the watch has been stopped.
fn next_change(inbox: &Receiver<Signal>, timeout: Duration) -> Option<Option<Instant>> {
    match inbox.recv_timeout(timeout) {
        Ok(Signal::Changed(time)) => Some(Some(time)),
        Err(RecvTimeoutError::Timeout) => Some(None),
        Ok(Signal::Stop) | Err(RecvTimeoutError::Disconnected) => None,
    }
}

/// Watches folders, since editors save by replacing a file.
struct DirWatcher {
    signals: Sender<Signal>,
    /// The current folder at the start.
    home: PathBuf,
    /// The watcher of the last reload. Each has its own, as folders may have been renamed or
    /// replaced since.
    watcher: Option<RecommendedWatcher>,
    has_warned: bool,
}

impl DirWatcher {
    /// Each file is watched before it is read, so no save falls between the two.
    fn read(&mut self, path: &Path) -> Result<Scene> {
        if env::current_dir().is_err() {
            // The current folder has been deleted. If it is not back yet, the reload says so.
            let _ = env::set_current_dir(&self.home);
        }
        let here = env::current_dir().unwrap_or(self.home.clone());
        let files = Arc::new(Mutex::new(Vec::new()));
        let watcher = Mutex::new(watcher_of(files.clone(), self.signals.clone()));
        let failure = Mutex::new(None);
        let scene = Scene::load_observed(path, &|file| {
            for (file, folder) in places(here.join(file)) {
                lock(&files).push(file);
                if let Ok(watcher) = &mut *lock(&watcher)
                    && let Err(error) = watcher.watch(&folder, RecursiveMode::NonRecursive)
                    && folder.exists()
                {
                    *lock(&failure) = Some(error);
                }
            }
        });
        let watcher = watcher.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = watcher.as_ref().err().or(lock(&failure).as_ref())
            && !mem::replace(&mut self.has_warned, true)
        {
            log!("warning: {} may not reload when it is saved: {error}", path.printable());
        }
        self.watcher = watcher.ok().or(self.watcher.take());
        scene
    }
}

/// A watcher that signals when one of `files` changes, or a folder above one.
fn watcher_of(
    files: Arc<Mutex<Vec<PathBuf>>>,
    signals: Sender<Signal>,
) -> notify::Result<RecommendedWatcher> {
    notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let matters = |path: &PathBuf| lock(&files).iter().any(|file| file.starts_with(path));
        if event.is_ok_and(|event| {
            event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(matters))
        }) {
            // Nobody listens once the scene has been left.
            let _ = signals.send(Signal::Changed(Instant::now()));
        }
    })
}

/// The file and each link on the way to it, as events will name them, each with a folder to watch.
fn places(file: PathBuf) -> Vec<(PathBuf, PathBuf)> {
    let target = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let mut places = Vec::new();
    for file in iter::successors(Some(file), target).take(MAX_LINKS) {
        let links = file.ancestors().skip(1).filter(|above| above.is_symlink());
        places.extend(links.filter_map(locate));
        let Some((name, folder)) = locate(&file) else { continue };
        // The folder may go next, and the current one would not tell of that itself.
        let above = folder.parent().filter(|_| !name.exists());
        places.extend(above.map(|above| (name.clone(), above.to_owned())));
        places.push((name, folder));
    }
    places
}

/// The folder is the nearest above it that exists.
fn locate(file: &Path) -> Option<(PathBuf, PathBuf)> {
    file.ancestors().skip(1).find_map(|above| {
        let folder = above.canonicalize().ok()?;
        Some((folder.join(file.strip_prefix(above).ok()?), folder))
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
