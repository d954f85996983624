//! All that an SDF's kernels depend on. SDFs that share one run in the same program.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::compound;
use super::domain_op::OpKind;
use super::encoding::Encoding;
use super::formulas::Formulas;
use super::shape::{LeafKind, Shape};
use super::tape::{Tape, VmRequirements};
use super::tree::Tree;
use crate::scene::graph::Material;
use crate::scene::schema::{Modifier, Pattern};
use crate::scene::{Diagnostic, Span, limits};

/// Which scenes a program can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Generality {
    /// Those of one structure, as fast as can be.
    Specialized,
    /// All that have the same formulas, more slowly.
    General,
}

#[derive(Debug)]
pub(crate) struct ShaderKey {
    pub is_general: bool,
    pub formulas: Formulas,
    pub encoding: Encoding,
    /// Whether a formula gives a colour, an id or an orbit.
    pub(super) has_formula_surfaces: bool,
    pub(super) has_implicit: bool,
    pub(super) has_jumps: bool,
    pub(super) kinds: Vec<LeafKind>,
    /// The kinds of leaf that come after those.
    pub(super) compounds: Vec<Tape>,
    /// What the SDFs' tapes need of the interpreter, and what the compounds' tapes need.
    pub(super) requirements: VmRequirements,
    pub(super) compound_requirements: VmRequirements,
    pub(super) op_kinds: BTreeSet<OpKind>,
    /// The modifiers of the domain ops that measure from a boundary.
    pub(super) measured: BTreeSet<Modifier>,
    /// Whether any plane is intersected analytically.
    pub(super) has_planes: bool,
    pub(super) has_patterns: bool,
    /// Whether some material's patterns are more than a colour ramp.
    pub(super) has_layers: bool,
    /// Whether some pattern is `curvature` or `occlusion`.
    pub(super) reads_shape: bool,
    /// Whether a marched shape has a checker. An analytic plane needs no help with one.
    pub(super) has_checker: bool,
}

impl ShaderKey {
    /// Fuses the trees' small domain ops. `requirements` and `encoding` are left for when their tapes are written.
    pub(super) fn of(trees: &mut [Tree], materials: &[Material]) -> Result<Self, Diagnostic> {
        let kinds: Vec<_> = kinds_of(trees).into_iter().cloned().collect();
        let estimates = kinds.iter().filter(|kind| kind.is_estimate()).count();
        limits::PROGRAMS.check(estimates, Span::default())?;

        let mut compounds = Vec::new();
        trees.iter_mut().for_each(|tree| compound::fuse(tree, &kinds, materials, &mut compounds));

        let has = |tree: &Tree, shape: &Shape, wanted| {
            shape.materials().any(|own| tree.material_table.material(materials, own).has(wanted))
        };
        let is_checkered =
            |tree: &Tree| tree.par_shapes().any(|it| has(tree, it, Pattern::Checker));
        let has_formula_surfaces = trees.iter().any(|tree| {
            let mut formulas = tree.complex_shapes().filter(|shape| shape.formula().is_some());
            formulas.any(|it| it.colors_itself() || has(tree, it, Pattern::Orbit))
        });
        let ops = trees.iter().flat_map(|tree| &tree.ops);
        let measured = ops.clone().filter(|op| !op.isolevels().is_empty());
        Ok(Self {
            is_general: false,
            formulas: formulas_of(trees),
            encoding: Encoding::Full,
            has_formula_surfaces,
            has_implicit: trees.iter().any(|tree| tree.implicit().next().is_some()),
            has_jumps: has_jumps(trees),
            kinds,
            requirements: VmRequirements::of([]),
            compound_requirements: VmRequirements::of(&compounds),
            compounds,
            measured: measured.filter_map(|op| op.action.modifier()).collect(),
            op_kinds: ops.map(|op| op.action.kind()).collect(),
            has_planes: trees.iter().any(|tree| !tree.planes.is_empty()),
            has_patterns: patterned(trees, materials).next().is_some(),
            has_layers: has_layers(trees, materials),
            reads_shape: reads_shape(trees, materials),
            has_checker: materials.iter().any(|own| own.has(Pattern::Checker))
                && trees.iter().any(is_checkered),
        })
    }

    /// The key of a program that interprets every built-in kind. It has no compounds.
    pub(super) fn general(trees: &[Tree], materials: &[Material]) -> Self {
        let shapes = || trees.iter().flat_map(Tree::complex_shapes);
        let rare = shapes().map(|shape| &shape.kind).filter(|&kind| {
            *kind > LeafKind::AnyFractal
                || matches!(kind, LeafKind::Polyhedron | LeafKind::Heightmap)
        });
        let instance = trees.iter().any(|tree| tree.has_instances).then_some(LeafKind::Instance);
        let kinds: BTreeSet<_> =
            LeafKind::built_in().chain(rare.cloned()).chain(instance).collect();
        let has_formulas = shapes().any(|shape| shape.formula().is_some());
        let modifiers = Modifier::ALL.iter().copied().map(OpKind::Modify);
        Self {
            is_general: true,
            formulas: formulas_of(trees),
            encoding: Encoding::Full,
            has_formula_surfaces: has_formulas,
            has_implicit: has_formulas,
            has_jumps: has_jumps(trees),
            kinds: kinds.into_iter().collect(),
            compounds: Vec::new(),
            requirements: VmRequirements::of([]),
            compound_requirements: VmRequirements::of([]),
            op_kinds: modifiers.chain([OpKind::Guard, OpKind::Repeat]).collect(),
            measured: Modifier::ALL.iter().copied().collect(),
            has_planes: true,
            has_patterns: true,
            has_layers: has_layers(trees, materials),
            reads_shape: reads_shape(trees, materials),
            has_checker: true,
        }
    }

    /// Whether any shape is a fractal or a formula.
    pub fn has_estimates(&self) -> bool {
        self.kinds.iter().any(LeafKind::is_estimate)
    }

    /// Whether slopes can be other than 1, and guards can leave values out.
    pub fn has_lipschitz(&self) -> bool {
        self.requirements.ops > 0
            || self.compound_requirements.has_guards
            || self.has_boundaries()
            || self.has_instances()
    }

    pub(super) fn has_instances(&self) -> bool {
        self.kinds.contains(&LeafKind::Instance)
    }

    pub(super) fn has_boundaries(&self) -> bool {
        !self.measured.is_empty()
    }
}

fn kinds_of<'a>(trees: &'a [Tree]) -> BTreeSet<&'a LeafKind> {
    let add = |mut kinds: BTreeSet<_>, shape: &'a Shape| {
        kinds.insert(&shape.kind);
        kinds
    };
    let of_parts = |tree: &'a Tree| tree.par_shapes().fold(BTreeSet::new, add).collect::<Vec<_>>();
    let of_planes = trees.iter().flat_map(|tree| &tree.planes).map(|plane| &plane.kind);
    trees.iter().flat_map(of_parts).flatten().chain(of_planes).collect()
}

fn formulas_of(trees: &[Tree]) -> Formulas {
    let shapes = trees.iter().flat_map(Tree::complex_shapes);
    Formulas::of(shapes.filter_map(|shape| Some(&shape.formula()?.code)))
}

fn has_jumps(trees: &[Tree]) -> bool {
    trees.iter().flat_map(Tree::implicit).any(|own| own.only_jumps)
}

/// The materials with patterns that the trees use.
fn patterned<'a>(
    trees: &'a [Tree],
    materials: &'a [Material],
) -> impl Iterator<Item = &'a Material> {
    trees.iter().filter(|tree| !tree.material_table.is_empty()).flat_map(move |tree| {
        let used = tree.planes.iter().chain(&tree.shapes).flat_map(Shape::materials);
        used.map(|own| tree.material_table.material(materials, own))
            .filter(|own| !own.layers.is_empty())
    })
}

fn has_layers(trees: &[Tree], materials: &[Material]) -> bool {
    patterned(trees, materials).any(|own| own.color_ramp().is_none())
}

fn reads_shape(trees: &[Tree], materials: &[Material]) -> bool {
    patterned(trees, materials).any(Material::reads_shape)
}
