//! Finds the sites of a `scatter` for the binder, which cannot evaluate shapes. This is the host's work, so that
//! every device gets the same scene.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::lower::{Shapes, lower};
use super::shape::LeafKind;
use super::{boundary, bounds, redistance};
use crate::console::log;
use crate::error::Result;
use crate::math::Vec3;
use crate::scene::graph::{self, Material, Node, Purpose, SceneGraph, Site, SiteRequest};
use crate::scene::{Bindings, Diagnostic, Rebinding, Scene, Span};
use crate::shared::shared;

/// A surface that is so many times its size away is measured from its own middle.
const FAR_SIZES: f64 = 16.0;
/// A fractal's estimate may never be negative, so its surface is taken this share of its size further out.
const FRACTAL_LEVEL: f64 = 1e-3;

impl Scene {
    /// Gives the params and the time their values, and unrolls the loops.
    pub(crate) fn bind(&self, bindings: &Bindings) -> Result<SceneGraph> {
        self.bind_with(bindings, sample_surface)
    }

    /// What differs from `graph` under other bindings, if that is little.
    pub(crate) fn rebind(&self, graph: &SceneGraph, bindings: &Bindings) -> Option<Rebinding> {
        self.rebind_with(graph, bindings, sample_surface)
    }
}

fn sample_surface(
    mut nodes: Vec<Node>,
    request: &SiteRequest,
    span: Span,
) -> Result<Arc<Vec<Site>>, Diagnostic> {
    nodes.iter_mut().for_each(|node| node.material = 0);
    let refusal = |what: &str, hint: &str| {
        Diagnostic::new(format!("nothing can be scattered over {what}"), span, hint)
    };
    let materials = [Material::default()];
    let shapes = Shapes::bare(&nodes, &materials);
    if graph::has_formulas(&nodes) {
        return Err(refusal(
            "a formula",
            "export it with `isolume mesh`, and use that as a `mesh`",
        ));
    }
    let lowered = |origin| {
        let tree = lower(shapes, origin, &[], false)?;
        let aabb = bounds::of_solid(&tree, &tree.terms);
        Ok::<_, Diagnostic>((tree, aabb))
    };
    let (mut tree, mut aabb) = lowered(Vec3::zeros())?;
    if !tree.planes.is_empty() || aabb.is_infinite() {
        return Err(refusal(
            "a shape with no end",
            "cut it to size with `intersect`, or use a `box`",
        ));
    }
    if aabb.is_empty() {
        return Ok(Arc::default());
    }
    if aabb.magnitude() > FAR_SIZES * aabb.finite_size() {
        (tree, aabb) = lowered(aabb.centre())?;
    }
    let solid = redistance::digest(&tree, 0..=tree.terms.len() - 1, false);
    let digest =
        Sha256::new().chain_update(solid).chain_update(format!("{request:?}{:?}", tree.origin));
    shared(digest.finalize().into(), || {
        redistance::apply(&mut tree, Purpose::Picture)?;
        let has_fractals =
            tree.complex_shapes().any(|shape| matches!(shape.kind, LeafKind::Fractal { .. }));
        let level = if has_fractals { FRACTAL_LEVEL * aabb.finite_size() } else { 0.0 };
        let aabb = aabb.hull(&bounds::of_solid(&tree, &tree.terms)).grown(level);
        let sites = boundary::sites(&tree, &aabb, level, request).ok_or_else(|| {
            refusal(
                "a solid that is so intricate",
                "scatter over a simpler shape that lies in the same place",
            )
        })?;
        if sites.is_empty() && request.count > 0 {
            log!(
                "warning: a `scatter` has found no surface within its `steepest`, `lowest` and `highest`"
            );
        }
        Ok(sites)
    })
}
