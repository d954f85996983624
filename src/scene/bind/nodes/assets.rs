//! The nodes that stand for more than their numbers: formulas, meshes, volumes and clouds.

use std::sync::Arc;

use super::{Nesting, Place, UNION, Unroller};
use crate::math::Vec3;
use crate::scene::ast::{AstFormula, AstNode, AstVolume};
use crate::scene::bind::data;
use crate::scene::graph::{BakedShape, Cloud, Formula, Geometry};
use crate::scene::number::given;
use crate::scene::{Diagnostic, limits};

/// The colour of a cloud with no material.
const CLOUD_WHITE: f64 = 0.98;

impl<'a> Unroller<'a> {
    pub(super) fn add_formula(
        &mut self,
        AstFormula { code, materials }: &AstFormula,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        let (values, rest) = numbers[1..].split_at(code.variables.len());
        let (ids, bounds) = rest.split_at(materials.len());
        self.count_parts(1 + values.len() + ids.len(), ast_node)?;
        let formula = Formula {
            code: code.clone(),
            values: values.to_vec(),
            half_extent: (!bounds.is_empty()).then(|| Vec3::from_column_slice(bounds) / 2.0),
            slope: given(numbers[0]),
            materials: ids.iter().copied().zip(materials.iter().copied()).collect(),
            calibration: None,
        };
        self.add_shape(Geometry::Formula(Box::new(formula)), ast_node, place)
    }

    pub(super) fn add_baked(
        &mut self,
        key: (usize, [u64; 2]),
        make: impl FnOnce() -> Result<BakedShape, Diagnostic>,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<(), Diagnostic> {
        if !self.baked.contains_key(&key) {
            limits::BAKED_SHAPES.check(self.baked.len() + 1, ast_node.span)?;
            self.baked.insert(key, Arc::new(make()?));
        }
        self.add_shape(Geometry::BakedShape(self.baked[&key].clone()), ast_node, place)
    }

    pub(super) fn add_volume(
        &mut self,
        volume_node: &AstVolume,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        let resolution = numbers[1];
        if let Some(level) = given(numbers[0]).or(self.bindings.level) {
            // A slider or the time may pass the greatest value, and come back.
            let moves = given(numbers[0]).is_some() && !ast_node.numbers[0].is_literal();
            if moves && volume_node.volume.snapped(level) > volume_node.volume.landmarks.most {
                self.has_vanished_shapes = true;
                return self.add(UNION, ast_node, place).map(drop);
            }
            let key =
                (Arc::as_ptr(&volume_node.volume).addr(), [level, resolution].map(f64::to_bits));
            return self.add_baked(
                key,
                || data::isosurface(&volume_node.volume, level, resolution, ast_node),
                ast_node,
                place,
            );
        }
        self.make_room_for_medium(ast_node)?;
        let medium = self.binder.medium(
            volume_node,
            [numbers[2], numbers[3]],
            ast_node,
            self.around(place),
        )?;
        self.media.push((medium, place.parent));
        Ok(())
    }

    pub(super) fn add_cloud(
        &mut self,
        ast_node: &'a AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        self.make_room_for_medium(ast_node)?;
        let refusal =
            || ("a `cloud`", "put that node inside the cloud, around its shapes".to_owned());
        let (origin, basis) = data::placement(self.around(place), ast_node, refusal)?;
        let nodes = self.unroll_apart(ast_node, "a cloud", place)?;
        let material = self.binder.ast.materials.get(place.material as usize);
        let color = material.map(|own| self.binder.triple(&own.color)).transpose()?.flatten();
        let cloud = Cloud {
            nodes,
            origin,
            basis,
            color: color.unwrap_or(Vec3::repeat(CLOUD_WHITE)),
            density: given(numbers[0]),
            size: given(numbers[1]),
            cover: numbers[2],
            seed: numbers[3],
            anisotropy: numbers[4],
            resolution: given(numbers[5]),
            span: ast_node.span,
        };
        self.clouds.push((cloud, place.parent));
        Ok(())
    }

    pub(super) fn media_count(&self) -> usize {
        self.media.len() + self.clouds.len()
    }

    fn make_room_for_medium(&self, ast_node: &AstNode) -> Result<(), Diagnostic> {
        if let Nesting { depth: 1.., name } = self.nesting {
            return Err(Diagnostic::new(
                format!("{name} holds only solid shapes"),
                ast_node.span,
                "put this beside it",
            ));
        }
        limits::MEDIA.check(self.media_count() + 1, ast_node.span)
    }
}
