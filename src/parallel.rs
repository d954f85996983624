//! Spreads the work on a large scene over the cores. A small scene's stays on its own thread.

use std::ops::{Deref, DerefMut};

use rayon::prelude::*;

/// Fewer nodes, terms or shapes than this are not worth a fork, or a task of their own.
pub(crate) const GRAIN: usize = 8192;
/// The fewest items that a core takes of a parallel pass. With `GRAIN`, 100,000 would leave half of 16 cores idle.
pub(crate) const MIN_PER_CORE: usize = GRAIN / 4;
/// The most nodes that are shared out at once. Their results are held twice while they are joined.
pub(crate) const MAX_BATCH: usize = 1 << 20;

/// How many parts work of this size is split into. There are more than cores, since parts differ.
pub(crate) fn part_count(size: usize) -> usize {
    (size / MIN_PER_CORE).clamp(1, 4 * rayon::current_num_threads())
}

/// Runs both, and at once if the work has the `size` for it. `b` stays on this thread, whose heap has the room that
/// the last build has freed.
pub(crate) fn both<A: Send, B>(
    size: usize,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B,
) -> (A, B) {
    if size < GRAIN {
        return (a(), b());
    }
    let mut of_a = None;
    let of_b = rayon::in_place_scope(|scope| {
        scope.spawn(|_| of_a = Some(a()));
        b()
    });
    (of_a.expect("a scope waits for its work"), of_b)
}

/// Appends the items of all `parts` in order. `convert` gets the index of an item's part, too.
pub(crate) fn append<T: Sync, U: Send>(
    all: &mut Vec<U>,
    parts: &[&[T]],
    convert: impl Fn(usize, &T) -> U + Sync + Send,
) {
    let starts = starts(0, parts.iter().map(|part| part.len()));
    // What follows a long run should not move all of it.
    if all.capacity() < all.len() + starts[parts.len()] {
        all.reserve(starts[parts.len()] + GRAIN);
    }
    all.par_extend((0..starts[parts.len()]).into_par_iter().with_min_len(MIN_PER_CORE).map(
        |index| {
            let part = starts.partition_point(|&start| start <= index) - 1;
            convert(part, &parts[part][index - starts[part]])
        },
    ));
}

/// Where each of some parts starts if the first does at `first`, and then where the last ends.
pub(crate) fn starts(first: usize, lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    lengths.fold(vec![first], |mut starts, length| {
        starts.push(starts[starts.len() - 1] + length);
        starts
    })
}

/// Dropping items reads each one, which for millions takes as long as making them. So another thread does it.
pub(crate) fn drop_later(value: impl Send + 'static) {
    rayon::spawn(|| drop(value));
}

/// Items that borrow cannot be dropped later, so all cores drop them now.
pub(crate) fn drop_all<T: Send>(items: Vec<T>) {
    items.into_par_iter().with_min_len(MIN_PER_CORE).for_each(drop);
}

/// Items that are dropped later, if they are many.
#[derive(Debug)]
pub(crate) struct Disposable<T: Send + 'static>(pub Vec<T>);

impl<T: Send> Drop for Disposable<T> {
    fn drop(&mut self) {
        if self.0.len() >= GRAIN {
            drop_later(std::mem::take(&mut self.0));
        }
    }
}

impl<T: Send> Deref for Disposable<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Send> DerefMut for Disposable<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
