//! Lowers a long row of a node's children on all cores.
//!
//! Each part goes to a fork: a lowerer whose first term stands for all the children before its own. So the forks'
//! terms, one after another, are the chain that one thread would make. A smooth union depends on that order.

use std::ops::Range;

use rayon::prelude::*;

use super::{Lowerer, Visit};
use crate::parallel::{self, GRAIN, MAX_BATCH, MIN_PER_CORE};
use crate::scene::Diagnostic;
use crate::scene::graph::NodeKind;
use crate::sdf::domain_op::DomainOp;
use crate::sdf::shape::Shape;
use crate::sdf::tree::{Term, Tree};

impl<'a> Lowerer<'a, '_> {
    /// Takes the next children of the innermost node, if they are worth that. Returns whether it has.
    pub(super) fn lower_in_parallel(&mut self) -> Result<bool, Diagnostic> {
        let (nodes, visit) = (self.shapes.nodes, self.visit());
        let (first, end) = (visit.next_child, nodes[visit.node].end as usize);
        let is_due = end - first >= GRAIN && first >= self.forks_from && visit.joined.is_some();
        // A morph's blend differs for each operand.
        if !is_due || matches!(nodes[visit.node].kind, NodeKind::Morph(_)) {
            return Ok(false);
        }
        let parts = self.parts(first..end);
        let row = first..parts.last().map_or(first, |last| last.end);
        // Whether a repeat is unrolled depends on all the terms before it.
        let has_repeats =
            || nodes[row.clone()].par_iter().any(|node| matches!(node.kind, NodeKind::Repeat(_)));
        if row.len() < GRAIN || self.census.has_repeats && has_repeats() {
            self.forks_from = row.end;
            return Ok(false);
        }
        let forks: Vec<_> =
            parts.into_par_iter().with_max_len(1).map(|part| self.lowered(part)).collect();
        self.append(forks.into_iter().collect::<Result<_, _>>()?);
        self.check_size(nodes[first].span)?;
        let visit = self.visits.last_mut().expect("a solid is being visited");
        (visit.next_child, visit.joined) = (row.end, Some(self.tree.terms.len() - 1));
        Ok(true)
    }

    /// Splits the first of these children among the cores. A large child ends them, and is split within.
    fn parts(&self, children: Range<usize>) -> Vec<Range<usize>> {
        let size = children.len().min(MAX_BATCH);
        let (length, mut parts) = (size / parallel::part_count(size), Vec::<Range<usize>>::new());
        let (mut child, nodes) = (children.start, &self.shapes.nodes[children.start..][..size]);
        if nodes[0].end as usize - child >= GRAIN {
            return parts;
        }
        // Going from child to child among the nodes themselves would wait for memory at each.
        let ends: Vec<_> =
            nodes.par_iter().with_min_len(MIN_PER_CORE).map(|node| node.end).collect();
        while child < children.start + size {
            let end = ends[child - children.start] as usize;
            match parts.last_mut() {
                _ if end - child >= GRAIN => break,
                Some(last) if last.len() < length => last.end = end,
                _ => parts.push(child..end),
            }
            child = end;
        }
        parts
    }

    fn lowered(&self, children: Range<usize>) -> Result<Self, Diagnostic> {
        let (mut visits, mut tree) = (self.visits.clone(), Tree::with_room(children.len() / 2));
        tree.terms.push(Term::Shape { index: 0, negated: false });
        let visit = visits.pop().expect("a solid is being visited");
        visits.push(Visit { next_child: children.start, joined: Some(0), ..visit });
        let mut fork = Self { tree, visits, forks_from: usize::MAX, ..*self };
        while fork.visits.len() > self.visits.len() || fork.visit().next_child < children.end {
            fork.step()?;
        }
        Ok(fork)
    }

    fn append(&mut self, forks: Vec<Self>) {
        let (all, shared_serials) = (&mut self.tree, self.serial);
        let (mut trees, mut materials) = (Vec::new(), Vec::new());
        for fork in forks {
            // An ancestor has one serial in all forks, and each other visit needs one of its own.
            let shift = self.serial - shared_serials;
            let serial = |own: u32| if own > shared_serials { own + shift } else { own };
            materials.push(all.material_table.merge(
                self.shapes.materials,
                &fork.tree.material_table,
                serial,
            ));
            self.serial = fork.serial + shift;
            all.min_lipschitz = all.min_lipschitz.min(fork.tree.min_lipschitz);
            trees.push(fork.tree);
        }
        let terms =
            parallel::starts(all.terms.len() - 1, trees.iter().map(|own| own.terms.len() - 1));
        let shapes = parallel::starts(all.shapes.len(), trees.iter().map(|own| own.shapes.len()));
        let ops = parallel::starts(all.ops.len(), trees.iter().map(|own| own.ops.len()));

        let moved_shape = |fork: usize, shape: &Shape<'a>| {
            let patterned = |own: u32| (own as usize).checked_sub(self.shapes.materials.len());
            let mut shape = shape.clone();
            shape.slot += shapes[fork] + ops[fork];
            for material in shape.picked_materials.iter_mut().chain([&mut shape.leaf.material]) {
                *material = patterned(*material).map_or(*material, |index| materials[fork][index]);
            }
            shape
        };
        let moved_term = |fork: usize, term: &Term| match term.counted_from(0, terms[fork]) {
            Term::Shape { index, negated } => Term::Shape { index: index + shapes[fork], negated },
            Term::DomainOp { index, first, child, negated } => {
                Term::DomainOp { index: index + ops[fork], first, child, negated }
            }
            join @ Term::Join { .. } => join,
        };
        let moved_op = |fork: usize, op: &DomainOp| DomainOp {
            slot: op.slot + shapes[fork] + ops[fork],
            ..op.clone()
        };
        let parts: Vec<_> = trees.iter().map(|own| &own.terms[1..]).collect();
        parallel::append(&mut all.terms, &parts, moved_term);
        let parts: Vec<_> = trees.iter().map(|own| &own.shapes[..]).collect();
        parallel::append(&mut all.shapes, &parts, moved_shape);
        let parts: Vec<_> = trees.iter().map(|own| &own.planes[..]).collect();
        parallel::append(&mut all.planes, &parts, moved_shape);
        let parts: Vec<_> = trees.iter().map(|own| &own.ops[..]).collect();
        parallel::append(&mut all.ops, &parts, moved_op);
        trees.into_par_iter().for_each(drop);
    }
}
