//! All that a field's kernels depend on. Fields that share one run in the same program.

use std::collections::BTreeSet;

use super::compound;
use super::formulas::Formulas;
use super::scope::ScopeKind;
use super::shape::{LeafKind, Shape};
use super::tape::{Needs, Tape};
use super::tree::Tree;
use crate::scene::catalog::Pattern;
use crate::scene::model::Material;
use crate::scene::{Problem, Span, limits};

#[derive(Debug)]
pub(crate) struct Vocabulary {
    pub formulas: Formulas,
    pub(super) kinds: Vec<LeafKind>,
    /// The kinds of leaf that come after those.
    pub(super) compounds: Vec<Tape>,
    /// Of the fields' tapes, and of the compounds'.
    pub(super) needs: Needs,
    pub(super) inner_needs: Needs,
    pub(super) scope_kinds: BTreeSet<ScopeKind>,
    /// Ones that rays meet analytically.
    pub(super) has_planes: bool,
    pub(super) has_patterns: bool,
    /// On a body; an analytic plane needs no help with one.
    pub(super) has_checker: bool,
}

impl Vocabulary {
    /// Fuses the trees' small scopes. `needs` is left for when their tapes are written.
    pub(super) fn of(trees: &mut [Tree], materials: &[Material]) -> Result<Self, Problem> {
        let mut kinds = BTreeSet::new();
        for tree in &*trees {
            kinds.extend(tree.planes.iter().chain(&tree.shapes).map(|shape| &shape.kind));
        }
        let kinds: Vec<_> = kinds.into_iter().cloned().collect();
        let estimates = kinds.iter().filter(|kind| kind.is_estimate()).count();
        limits::PROGRAMS.check(estimates, Span::default())?;

        let mut compounds = Vec::new();
        trees.iter_mut().for_each(|tree| compound::fuse(tree, &kinds, materials, &mut compounds));

        let pattern =
            |tree: &Tree, shape: &Shape| tree.palette.pattern(materials, shape.leaf.material);
        let is_patterned = |tree: &Tree| {
            tree.planes.iter().chain(&tree.shapes).any(|shape| pattern(tree, shape).is_some())
        };
        let is_checkered = |tree: &Tree| {
            tree.shapes.iter().any(|shape| pattern(tree, shape) == Some(Pattern::Checker))
        };
        let scopes = trees.iter().flat_map(|tree| &tree.scopes);
        Ok(Self {
            formulas: Formulas::of(trees.iter().flat_map(|tree| &tree.shapes)),
            kinds,
            needs: Needs::of([]),
            inner_needs: Needs::of(&compounds),
            compounds,
            scope_kinds: scopes.map(|scope| scope.action.kind()).collect(),
            has_planes: trees.iter().any(|tree| !tree.planes.is_empty()),
            has_patterns: trees.iter().any(is_patterned),
            has_checker: trees.iter().any(is_checkered),
        })
    }

    /// Whether slopes can be other than 1, and guards can leave values out.
    pub fn has_slopes(&self) -> bool {
        self.needs.scopes > 0 || self.inner_needs.has_guards
    }
}
