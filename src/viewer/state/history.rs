//! Undo and redo of sliders, materials, lights and keys, in turn with the camera's moves.

use std::time::Instant;

use crate::scene::Bindings;
use crate::scene::edits::{Edits, Field, Track};
use crate::scene::graph::Lens;
use crate::viewer::navigator::{MAX_UNDONE, Navigator, ONE_GESTURE};

/// What a change is made with. Changes that follow closely by the same one are undone together.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Handle {
    Param(String),
    Value(Field),
    Key(Track, usize),
    Lens,
    Button,
}

#[derive(Debug, Default)]
pub(in crate::viewer) struct History {
    past: Vec<Step>,
    future: Vec<Step>,
    last: Option<(Handle, Instant)>,
}

/// The values on one side of a change.
#[derive(Debug)]
pub(super) struct Step {
    params: Vec<(String, f64)>,
    lens: Lens,
    edits: Edits,
    /// How many of the camera's moves came before it.
    moves: usize,
}

impl Step {
    pub fn of(bindings: &Bindings, navigator: &Navigator) -> Self {
        let Bindings { params, lens, edits, .. } = bindings.clone();
        Self { params, lens, edits, moves: navigator.moves }
    }

    pub fn differs_from(&self, bindings: &Bindings) -> bool {
        (&self.params, self.lens, &self.edits) != (&bindings.params, bindings.lens, &bindings.edits)
    }

    fn swap_with(&mut self, bindings: &mut Bindings) {
        std::mem::swap(&mut self.params, &mut bindings.params);
        std::mem::swap(&mut self.lens, &mut bindings.lens);
        std::mem::swap(&mut self.edits, &mut bindings.edits);
    }
}

impl History {
    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty()
    }

    pub(super) fn record(&mut self, before: Step, handle: Handle, now: Instant) {
        let goes_on = |(last, time): &(Handle, Instant)| {
            *last == handle && handle != Handle::Button && now - *time < ONE_GESTURE
        };
        if !self.last.as_ref().is_some_and(goes_on) {
            self.past.drain(..self.past.len().saturating_sub(MAX_UNDONE));
            self.past.push(before);
        }
        self.future.clear();
        self.last = Some((handle, now));
    }

    /// The camera has moved: the next change is a step of its own, and none can be redone.
    pub(super) fn interrupt(&mut self) {
        self.last = None;
        self.future.clear();
    }

    /// Returns whether it has undone a change. If not, the camera's move is the later one.
    pub(super) fn undo(&mut self, bindings: &mut Bindings, navigator: &Navigator) -> bool {
        let is_latest = |step: &mut Step| step.moves >= navigator.moves || !navigator.can_undo();
        let Some(mut step) = self.past.pop_if(is_latest) else { return false };
        step.swap_with(bindings);
        self.future.push(step);
        self.last = None;
        true
    }

    pub(super) fn redo(&mut self, bindings: &mut Bindings, navigator: &Navigator) -> bool {
        let is_next = |step: &mut Step| step.moves <= navigator.moves || !navigator.can_redo();
        let Some(mut step) = self.future.pop_if(is_next) else { return false };
        step.swap_with(bindings);
        self.past.push(step);
        true
    }
}
