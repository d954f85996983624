//! A part of a scene graph as a tree, for the nodes that are worked out from their children's shapes.

mod hull;
mod profile;

use std::sync::Arc;

use nalgebra::Matrix3;

use super::{Blend, Edge, Geometry, Node, NodeKind};
use crate::math::Vec3;
use crate::math::region::{Contour, Region, edges};
use crate::scene::Span;
use crate::scene::assets::Polyhedron;
use crate::scene::schema::{Modifier, Operator, Primitive};

#[derive(Clone, Debug)]
pub(crate) struct Solid {
    pub kind: NodeKind,
    pub children: Vec<Solid>,
    /// Its colour, unless it has that of what is around it.
    pub color: Option<Vec3>,
    pub span: Span,
}

impl Solid {
    /// A circle that has to be a polygon gets so many sides, and is within a 13,000th of its radius.
    pub const CIRCLE_SIDES: usize = 256;

    pub fn new(kind: NodeKind, children: Vec<Self>) -> Self {
        Self { kind, children, color: None, span: Span::default() }
    }

    pub fn join(operator: Operator, children: Vec<Self>) -> Self {
        Self::new(NodeKind::Combine(operator, Blend::Sharp), children)
    }

    pub fn nothing() -> Self {
        Self::join(Operator::Union, Vec::new())
    }

    pub fn shape(geometry: Geometry) -> Self {
        Self::new(NodeKind::Shape(geometry), Vec::new())
    }

    pub fn primitive(primitive: Primitive, numbers: &[f64]) -> Self {
        Self::shape(Geometry::Primitive(primitive, numbers.into()))
    }

    pub fn polyhedron(triangles: &[[Vec3; 3]], is_convex: bool) -> Self {
        match triangles {
            [] => Self::nothing(),
            _ => Self::shape(Geometry::Polyhedron(Polyhedron::new(triangles, is_convex))),
        }
    }

    /// Each contour is a shape of its own, so that a ray looks only at those near it.
    pub fn flat(region: &Region) -> Self {
        let outline = |contour: &Contour| {
            Self::shape(Geometry::Outline(edges(contour).collect::<Arc<[Edge]>>()))
        };
        let island = |contours: &Vec<Contour>| {
            Self::join(Operator::Subtract, contours.iter().map(outline).collect())
        };
        Self::join(Operator::Union, region.islands.iter().map(island).collect())
    }

    pub fn within(self, kind: NodeKind) -> Self {
        Self::new(kind, vec![self])
    }

    pub fn modified(self, modifier: Modifier, numbers: &[f64]) -> Self {
        self.within(NodeKind::Modify(modifier, numbers.into()))
    }

    pub fn moved(self, offset: Vec3) -> Self {
        if offset == Vec3::zeros() { self } else { self.within(NodeKind::Move(offset)) }
    }

    /// Turns what lies along Y to lie along Z, and its Z to X.
    pub fn along_z(self) -> Self {
        self.within(NodeKind::Rotate(Matrix3::new(0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0)))
    }

    /// The tree of `nodes`, of which each has the parent at the same place in `parents`. The first is
    /// node number `first`.
    pub fn of_nodes(nodes: Vec<Node>, parents: &[u32], first: usize) -> Self {
        let solid = |node: Node| Self {
            kind: node.kind,
            children: Vec::new(),
            color: None,
            span: node.span,
        };
        let mut solids: Vec<_> = nodes.into_iter().map(solid).collect();
        loop {
            let mut last = solids.pop().expect("there is a first node");
            last.children.reverse();
            match solids.len() {
                0 => return last,
                place => solids[parents[place] as usize - first].children.push(last),
            }
        }
    }

    /// Whether it has no shape at all, or none that its joins keep.
    pub fn is_empty(&self) -> bool {
        match (&self.kind, self.kind.join().0) {
            (NodeKind::Shape(_), _) => false,
            (_, Operator::Union) => self.children.iter().all(Self::is_empty),
            (_, Operator::Subtract) => self.children.first().is_none_or(Self::is_empty),
            (_, Operator::Intersect) => {
                self.children.is_empty() || self.children.iter().any(Self::is_empty)
            }
        }
    }

    /// The matrix and the shift from its children's space, if it is a transform.
    fn transform(&self) -> Option<(Matrix3<f64>, Vec3)> {
        Some(match self.kind {
            NodeKind::Move(offset) => (Matrix3::identity(), offset),
            NodeKind::Rotate(to_local) => (to_local.transpose(), Vec3::zeros()),
            NodeKind::Scale(factor) => (Matrix3::identity() * factor, Vec3::zeros()),
            NodeKind::Stretch(factors) => (Matrix3::from_diagonal(&factors), Vec3::zeros()),
            _ => return None,
        })
    }
}

impl Drop for Solid {
    /// A deep tree is taken apart without recursion.
    fn drop(&mut self) {
        while let Some(mut child) = self.children.pop() {
            self.children.append(&mut child.children);
        }
    }
}
