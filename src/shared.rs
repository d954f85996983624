//! Things that are slow to make, shared for as long as anything uses them. A viewer reads its scene
//! at each save, and has several renderers of it.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError, Weak};

type Entry = ([u8; 32], Weak<dyn Any + Send + Sync>);

/// The one of its type that is in use with this digest, or else a new one.
pub(crate) fn shared<T: Any + Send + Sync, E>(
    digest: [u8; 32],
    make: impl FnOnce() -> Result<T, E>,
) -> Result<Arc<T>, E> {
    static IN_USE: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
    let in_use = || IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    let same = |(own, thing): &Entry| (*own == digest).then(|| thing.upgrade())??.downcast().ok();
    if let Some(thing) = in_use().iter().find_map(same) {
        return Ok(thing);
    }
    let (thing, mut in_use) = (Arc::new(make()?), in_use());
    in_use.retain(|(_, thing)| thing.strong_count() > 0);
    in_use.push((digest, Arc::<T>::downgrade(&thing)));
    Ok(thing)
}
