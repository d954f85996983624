//! The nodes whose solid is worked out on the host: hulls, sweeps and designs.

use super::{Piece, Place, Task, UNION, Unroller};
use crate::scene::ast::{AstKind, AstNode, Design, Variant};
use crate::scene::bind::sweep;
use crate::scene::expression::global_bit;
use crate::scene::graph::{NodeKind, Purpose, Solid};
use crate::scene::schema::Modifier;
use crate::scene::{Diagnostic, limits};

impl<'a> Unroller<'a> {
    /// Unrolls a node's children as any others, for [`Self::collapse`] to take.
    pub(super) fn begin_collapse(
        &mut self,
        ast_node: &'a AstNode,
        place: Place,
    ) -> Result<(), Diagnostic> {
        let mut inside = self.add(UNION, ast_node, place)?;
        inside.takes_flat_shapes |= matches!(ast_node.kind, AstKind::Sweep { .. });
        self.tasks.push(Task::Collapse(
            ast_node,
            place,
            inside.parent,
            std::mem::take(&mut self.pieces),
        ));
        self.schedule(&ast_node.children, inside);
        Ok(())
    }

    pub(super) fn collapse(
        &mut self,
        ast_node: &AstNode,
        mut place: Place,
        first: usize,
        path: &[Piece],
    ) -> Result<(), Diagnostic> {
        let (nodes, parents) = (self.nodes.split_off(first), self.parents.split_off(first));
        // The nodes that are dropped keep none of the steps that they have earned.
        self.binder
            .scope
            .spend(limits::WORK_PER_NODE * nodes.len())
            .map_err(|_| limits::too_many_nodes(ast_node.span))?;
        let mut depths = vec![0];
        for &parent in &parents[1..] {
            limits::HULL_DEPTH
                .check(*depths.push_mut(depths[parent as usize - first] + 1), ast_node.span)?;
        }
        self.drop_dependents(first);
        self.named.retain(|&(node, _)| node < first);
        let mut media =
            self.media.iter().map(|own| own.1).chain(self.clouds.iter().map(|own| own.1));
        if media.any(|parent| parent >= first) {
            return Err(Diagnostic::new(
                "this holds only solid shapes",
                ast_node.span,
                "put the cloud or the volume beside it",
            ));
        }
        // With no material of its own, it has that of its first shape.
        if let Some(shape) = nodes
            .iter()
            .find(|node| matches!(node.kind, NodeKind::Shape(_)))
            .filter(|_| ast_node.material.is_none())
        {
            place.anchor = place.anchor.filter(|_| shape.material == place.material);
            place.material = shape.material;
        }
        let children = Solid::of_nodes(nodes, &parents, first);
        let refusal = |what: &str, hint: &'static str| {
            let message = format!("{what} cannot be taken of this");
            move |span| Diagnostic::new(message, span, hint)
        };
        let flat =
            "it takes flat shapes, with their sharp joins, transforms, copies, walls and fillets";
        let solid = match ast_node.kind {
            AstKind::Sweep { .. } => {
                let profile = children.profile(sweep::CIRCLE_SIDES).map_err(refusal("a sweep", flat))?;
                sweep::along(ast_node, &profile, path, self.binder.number(&ast_node.numbers[0])?, self.binder.ast.up)?
            }
            _ if place.takes_flat_shapes => children.flat_hull().map_err(refusal("a flat hull", flat))?,
            _ => children.hull().map_err(refusal(
                "a hull",
                "it takes unions of shapes that have an end, up to 4 million points, and no `thread`; cut, blend or warp the hull instead",
            ))?,
        };
        self.add_solid(&solid, ast_node, place)
    }

    pub(super) fn add_design(
        &mut self,
        design: &dyn Design,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        // A design holds a lock while it waits for other cores, and forks would keep those waiting for the lock.
        if self.is_fork {
            return Err(Diagnostic::new(
                "a fork cannot bind a design",
                ast_node.span,
                "its run is unrolled in order",
            ));
        }
        self.binder.scope.note_reads(global_bit(0));
        let variant = Variant {
            values: numbers[1..].to_vec(),
            time: self.binder.time,
            is_round: numbers[0] != 0.0 || self.bindings.is_round,
            shows_marks: self.bindings.purpose == Purpose::Picture,
        };
        self.add_solid(&*design.solid(&variant)?, ast_node, place)
    }

    pub(super) fn add_solid(
        &mut self,
        solid: &Solid,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<(), Diagnostic> {
        let mut pending = vec![(solid, place)];
        while let Some((solid, mut place)) = pending.pop() {
            if let Some(color) = solid.color.filter(|_| ast_node.material.is_none()) {
                place.material = self.tinted(self.default_material(), color);
            }
            if let NodeKind::Shape(geometry) = &solid.kind {
                self.add_shape(geometry.clone(), ast_node, place)?;
                continue;
            }
            place.takes_flat_shapes |=
                matches!(solid.kind, NodeKind::Modify(Modifier::Extrude | Modifier::Revolve, _));
            let inside = self.add(solid.kind.clone(), ast_node, place)?;
            pending.extend(solid.children.iter().rev().map(|child| (child, inside)));
        }
        Ok(())
    }
}
