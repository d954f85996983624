//! Binds only what a new time or new params reach, where that is the lights, the camera and a few nodes.

use std::sync::Arc;

use super::nodes::{Dependent, Subtree};
use super::{Bindings, SurfaceSampler};
use crate::scene::Scene;
use crate::scene::expression::{Globals, Value, global_bit};
use crate::scene::graph::{Lens, Lighting, SceneGraph, Viewpoint};

/// What a graph's nodes and materials were made from.
#[derive(Debug, Default)]
pub(crate) struct Dependencies {
    pub(super) bindings: Bindings,
    /// The time, the params and the top-level variables.
    pub(super) globals: Vec<Value>,
    /// Those that anything but a dependent has read.
    pub(super) reads: Globals,
    /// In the order of their nodes.
    pub(super) dependents: Vec<Dependent>,
}

/// What differs from a graph under other bindings.
pub(crate) struct Rebinding {
    pub subtrees: Vec<Subtree>,
    bindings: Bindings,
    globals: Vec<Value>,
    view: (Viewpoint, [Viewpoint; 2], Lens),
    lighting: Lighting,
}

impl Scene {
    /// `None` if more differs than a [`Rebinding`] holds, or if the scene has a mistake under these bindings.
    pub(crate) fn rebind_with(
        &self,
        graph: &SceneGraph,
        bindings: &Bindings,
        sample_surface: SurfaceSampler,
    ) -> Option<Rebinding> {
        let old = &graph.dependencies;
        let Bindings { time, ref params, lens, viewpoint, .. } = *bindings;
        let moved =
            Bindings { time, params: params.clone(), lens, viewpoint, ..old.bindings.clone() };
        if !Arc::ptr_eq(&self.sources, &graph.sources) || moved != *bindings || moved.part.is_some()
        {
            return None;
        }
        let (binder, outcome) = self.binder(bindings, time);
        outcome.ok().and(self.check_names(bindings).ok())?;
        let globals = binder.scope.variables.clone();
        let differing = (0..globals.len()).filter(|&index| globals[index] != old.globals[index]);
        let changed = differing.fold(0, |all, index| all | global_bit(index));
        if changed & old.reads != 0 {
            return None;
        }

        let (mut subtrees, mut done) = (Vec::new(), 0);
        for dependent in old.dependents.iter().filter(|own| own.reads & changed != 0) {
            if dependent.path.node() >= done {
                subtrees.push(dependent.unroll(&graph.nodes, &binder, bindings, sample_surface)?);
                done = graph.nodes[dependent.path.node()].end as usize;
            }
        }
        let (view, lighting) = (self.view(bindings).ok()?, binder.lighting().ok()?);
        Some(Rebinding { subtrees, bindings: moved, globals, view, lighting })
    }
}

impl SceneGraph {
    pub fn apply(&mut self, rebinding: Rebinding) {
        let Dependencies { bindings, globals, reads, dependents } = &mut self.dependencies;
        (*bindings, *globals) = (rebinding.bindings, rebinding.globals);
        (self.viewpoint, self.shutter_ends, self.lens) = rebinding.view;
        self.lighting = rebinding.lighting;
        for subtree in rebinding.subtrees {
            let nodes = subtree.path.node()..subtree.path.node() + subtree.nodes.len();
            let [first, end] = [nodes.start, nodes.end]
                .map(|node| dependents.partition_point(|own| own.path.node() < node));
            dependents.splice(first..end, subtree.dependents);
            self.nodes[nodes].clone_from_slice(&subtree.nodes);
            *reads |= subtree.reads;
        }
    }
}
