//! Reads a scene again whenever one of its files is saved, in whatever steps the editor takes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, iter, mem};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::worker::{Waker, spawn};
use crate::error::Result;
use crate::output::folder_of;
use crate::scene::Scene;

/// A file is read once it has been left alone this long, or has been changing for that long.
const SETTLE: Duration = Duration::from_millis(25);
const MOST_SETTLE: Duration = Duration::from_millis(200);
/// In the middle of a save a file is missing or cut short, so an error must last this long to count.
const GRACE: Duration = Duration::from_millis(250);
const MOST_LINKS: usize = 16;

pub(super) struct Reading {
    pub scene: Result<Arc<Scene>>,
    /// When the save began; `None` for the first reading.
    pub saved: Option<Instant>,
}

enum Signal {
    Changed(Instant),
    Stop,
}

pub(super) struct Watch {
    readings: Receiver<Reading>,
    signals: Sender<Signal>,
}

impl Watch {
    pub fn start(path: &Path, waker: &Waker) -> Result<Self> {
        let ((signals, inbox), (outbox, readings)) = (channel(), channel());
        let (lookout, path, waker) =
            (Lookout::new(signals.clone()), path.to_owned(), waker.clone());
        spawn("watch", move || {
            follow(
                &inbox,
                || lookout.read(&path),
                |reading| {
                    // Nobody listens once the scene has been left.
                    let _ = outbox.send(reading);
                    waker.wake();
                },
            );
        })?;
        Ok(Self { readings, signals })
    }

    /// The latest.
    pub fn take(&self) -> Option<Reading> {
        self.readings.try_iter().last()
    }

    pub fn wait(&self) -> Reading {
        self.readings.recv().expect("the thread runs until this is dropped")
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
    read: impl Fn() -> Result<Scene>,
    report: impl Fn(Reading),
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
            report(Reading { scene: scene.map(Arc::new), saved });
        }
        while change.is_none() {
            change = next_change(inbox, Duration::MAX)?;
        }
        let start = Instant::now();
        while start.elapsed() < MOST_SETTLE && next_change(inbox, SETTLE)?.is_some() {}
        saved = change;
    }
}

/// `None` means stop.
fn next_change(inbox: &Receiver<Signal>, patience: Duration) -> Option<Option<Instant>> {
    match inbox.recv_timeout(patience) {
        Ok(Signal::Changed(time)) => Some(Some(time)),
        Err(RecvTimeoutError::Timeout) => Some(None),
        Ok(Signal::Stop) | Err(RecvTimeoutError::Disconnected) => None,
    }
}

/// Watches folders, since editors save by replacing a file.
struct Lookout {
    watcher: Mutex<notify::Result<RecommendedWatcher>>,
    /// Each file that the last reading looked for, and the nearest folder above it that exists.
    files: Arc<Mutex<BTreeSet<(PathBuf, PathBuf)>>>,
    warned: std::sync::Once,
}

impl Lookout {
    fn new(signals: Sender<Signal>) -> Self {
        let files = Arc::new(Mutex::new(BTreeSet::<(PathBuf, PathBuf)>::new()));
        let wanted = files.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let matters =
                |path: &PathBuf| lock(&wanted).iter().any(|(file, _)| file.starts_with(path));
            if event.is_ok_and(|event| {
                event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(matters))
            }) {
                // Nobody listens once the scene has been left.
                let _ = signals.send(Signal::Changed(Instant::now()));
            }
        });
        Self { watcher: Mutex::new(watcher), files, warned: std::sync::Once::new() }
    }

    /// Each file is watched before it is read, so no save falls between the two.
    fn read(&self, path: &Path) -> Result<Scene> {
        let named = Mutex::new(BTreeSet::new());
        let scene = Scene::load_announcing(path, &|file| {
            let target = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
            for place in
                iter::successors(Some(file.to_owned()), target).take(MOST_LINKS).filter_map(locate)
            {
                lock(&self.files).insert(place.clone());
                self.watch(&place.1);
                lock(&named).insert(place);
            }
        });
        let named = named.into_inner().unwrap_or_else(PoisonError::into_inner);
        let earlier = mem::replace(&mut *lock(&self.files), named.clone());
        for (_, folder) in
            earlier.iter().filter(|(_, folder)| named.iter().all(|(_, own)| own != folder))
        {
            // It may have gone, and its watch with it.
            let _ = lock(&self.watcher).as_mut().map(|watcher| watcher.unwatch(folder));
        }
        scene
    }

    fn watch(&self, folder: &Path) {
        let outcome = match &mut *lock(&self.watcher) {
            Ok(watcher) => watcher
                .watch(folder, RecursiveMode::NonRecursive)
                .map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        if let Err(error) = outcome {
            self.warned.call_once(|| {
                eprintln!(
                    "warning: files in {} will not reload when saved: {error}",
                    folder.display()
                )
            });
        }
    }
}

/// The file as events will name it, and the folder to watch for it.
fn locate(file: PathBuf) -> Option<(PathBuf, PathBuf)> {
    let file = std::path::absolute(file).ok()?;
    file.ancestors().skip(1).find_map(|above| {
        let folder = above.canonicalize().ok()?;
        Some((folder.join(file.strip_prefix(above).ok()?), folder))
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
