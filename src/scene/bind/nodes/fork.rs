//! Unrolls a long run on all cores.
//!
//! Each part goes to a fork: an unroller whose first nodes stand for the run's ancestors. If any fork fails, or makes
//! anything but nodes, all are dropped and the run goes on in order. So the nodes and the errors are those of one thread.

use rayon::prelude::*;

use super::run::Run;
use super::{Place, Task, Unroller};
use crate::parallel::{self, GRAIN, MAX_BATCH};
use crate::scene::graph::Node;
use crate::scene::limits::{MAX_WORK, PARTS};

/// A run's size is judged from its first items, once they have made so many nodes.
const SAMPLE_NODES: usize = 64;

impl<'a> Unroller<'a> {
    /// Takes items off the front of `run`, if it is worth that. Returns whether it has.
    pub(super) fn unroll_in_parallel(&mut self, run: &mut Run<'a>) -> bool {
        let made = self.nodes.len() - run.nodes_before;
        if made < SAMPLE_NODES {
            return false;
        }
        let nodes_each = made.div_ceil(run.left.start);
        let count = run.left.len().min(MAX_BATCH / nodes_each);
        // Few large items are better split within.
        if count * nodes_each < GRAIN
            || (nodes_each > GRAIN && count < rayon::current_num_threads())
        {
            return false;
        }
        let (parts, mut rest) = (parallel::part_count(count * nodes_each).min(count), run.clone());
        let ancestors = self.ancestors(run.place);
        let runs = (0..parts)
            .map(|part| rest.split_off(count * (part + 1) / parts - count * part / parts));
        let forks: Vec<_> = runs.map(|own| self.fork(own, &ancestors, parts, nodes_each)).collect();
        let (colors, baked) = (self.colors.len(), self.baked.len());
        let finish = |mut fork: Self| {
            fork.finish_tasks().ok()?;
            fork.has_only_nodes(colors, baked).then_some(fork)
        };
        let forks: Option<Vec<_>> = forks.into_par_iter().with_max_len(1).map(finish).collect();
        let is_joined = forks.is_some_and(|forks| self.join(forks, &ancestors));
        *run = if is_joined { rest } else { Run { may_fork: false, ..run.clone() } };
        is_joined
    }

    /// Whether it has made nothing else, where it began with so many colours and baked shapes.
    pub(super) fn has_only_nodes(&self, colors: usize, baked: usize) -> bool {
        self.media_count() + self.named.len() + self.pieces.len() == 0
            && (self.colors.len(), self.baked.len()) == (colors, baked)
    }

    /// Makes its first nodes stand for the `ancestors` of a place among `nodes`, and returns that place among its own.
    pub(super) fn stand_in_for(
        &mut self,
        nodes: &[Node],
        ancestors: &[u32],
        place: Place,
    ) -> Place {
        self.nodes = ancestors.iter().map(|&index| nodes[index as usize].clone()).collect();
        self.parents = (0..ancestors.len() as u32).map(|index| index.saturating_sub(1)).collect();
        self.is_fork = true;
        let anchor = place.anchor.map(|own| ancestors.partition_point(|&index| index < own) as u32);
        Place { parent: ancestors.len() - 1, anchor, ..place }
    }

    /// The nodes around a place, from the root down.
    pub(super) fn ancestors(&self, place: Place) -> Vec<u32> {
        let mut all: Vec<_> = self.indices_around(place).map(|index| index as u32).collect();
        all.reverse();
        all
    }

    /// Each of `parts` forks gets its share of what the limits have left.
    fn fork(&self, mut run: Run<'a>, ancestors: &[u32], parts: usize, nodes_each: usize) -> Self {
        let binder = self.binder.clone();
        binder.scope.work.set(self.work_of_forks(parts));
        let mut fork = Self {
            budget: self.budget.share(parts),
            calls: self.calls.clone(),
            colors: self.colors.clone(),
            baked: self.baked.clone(),
            nesting: self.nesting,
            ..Self::new(binder, self.bindings, self.sample_surface)
        };
        run.place = fork.stand_in_for(&self.nodes, ancestors, run.place);
        fork.nodes.reserve(nodes_each * run.left.len());
        fork.tasks.push(Task::Run(Box::new(run)));
        fork
    }

    /// The count of steps that each of `parts` forks starts from.
    fn work_of_forks(&self, parts: usize) -> isize {
        MAX_WORK - (MAX_WORK - self.binder.scope.work.get()) / parts as isize
    }

    /// Returns whether they are within the limits, and so have been joined.
    fn join(&mut self, forks: Vec<Self>, ancestors: &[u32]) -> bool {
        let parts = self.parts + forks.iter().map(|fork| fork.parts).sum::<usize>();
        if parts > PARTS.0 {
            return false;
        }
        let own = ancestors.len();
        let starts =
            parallel::starts(self.nodes.len(), forks.iter().map(|fork| fork.nodes.len() - own));
        let moved = |fork: usize, index: u32| outer_index(ancestors, starts[fork], index);
        let (nodes, parents): (Vec<_>, Vec<_>) =
            forks.iter().map(|fork| (&fork.nodes[own..], &fork.parents[own..])).unzip();
        parallel::append(&mut self.nodes, &nodes, |fork, node| Node {
            anchor: moved(fork, node.anchor),
            ..node.clone()
        });
        parallel::append(&mut self.parents, &parents, |fork, &parent| moved(fork, parent));

        self.parts = parts;
        let (work, budget) = (self.work_of_forks(forks.len()), self.budget.share(forks.len()));
        for (index, fork) in forks.iter().enumerate() {
            self.binder.scope.note_reads(fork.binder.scope.reads.get());
            for dependent in &fork.dependents {
                self.keep_dependent(dependent.moved(|node| moved(index, node)));
            }
            self.binder.scope.work.update(|own| own + fork.binder.scope.work.get() - work);
            self.budget = self.budget.minus(budget.minus(fork.budget));
            self.has_vanished_shapes |= fork.has_vanished_shapes;
            self.sites.extend_from_slice(&fork.sites);
        }
        parallel::drop_later(forks.into_iter().map(|fork| fork.nodes).collect::<Vec<_>>());
        true
    }
}

/// The scene's index for a node of a fork, whose own nodes go from `start` on.
pub(super) fn outer_index(ancestors: &[u32], start: usize, index: u32) -> u32 {
    let own = || (start + index as usize - ancestors.len()) as u32;
    ancestors.get(index as usize).copied().unwrap_or_else(own)
}
