//! Things that are slow to make, shared for as long as anything uses them. A viewer reads its scene
//! at each save, and has several renderers of it.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub(crate) type Digest = [u8; 32];

struct InUse {
    things: BTreeMap<(TypeId, Digest), Weak<dyn Any + Send + Sync>>,
    /// How many were left when those that are gone were last removed.
    swept: usize,
}

fn in_use() -> MutexGuard<'static, InUse> {
    static IN_USE: Mutex<InUse> = Mutex::new(InUse { things: BTreeMap::new(), swept: 0 });
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The one of its type that is in use with this digest.
pub(crate) fn find<T: Any + Send + Sync>(digest: Digest) -> Option<Arc<T>> {
    in_use().things.get(&(TypeId::of::<T>(), digest))?.upgrade()?.downcast().ok()
}

pub(crate) fn share<T: Any + Send + Sync>(digest: Digest, thing: T) -> Arc<T> {
    let (thing, mut in_use) = (Arc::new(thing), in_use());
    if in_use.things.len() > 2 * in_use.swept {
        in_use.things.retain(|_, thing| thing.strong_count() > 0);
        in_use.swept = in_use.things.len();
    }
    in_use.things.insert((TypeId::of::<T>(), digest), Arc::<T>::downgrade(&thing));
    thing
}

/// The one that is in use, or else a new one.
pub(crate) fn shared<T: Any + Send + Sync, E>(
    digest: Digest,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<Arc<T>, E> {
    find(digest).map_or_else(|| Ok(share(digest, make()?)), Ok)
}
