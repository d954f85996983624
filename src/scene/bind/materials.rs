//! Materials and their patterns at one moment.

use std::sync::Arc;

use super::Binder;
use crate::math::Vec3;
use crate::scene::edits::{Owner, Value};
use crate::scene::graph::{Layer, LayerStop, Material, PatternTerm, SurfaceParams};
use crate::scene::number::Number;
use crate::scene::schema::{Combiner, Pattern};
use crate::scene::{Diagnostic, ast, limits};

/// A pattern with no stops runs from this share of the material's colour to all of it.
const DARK_SHADE: f64 = 0.2;

impl Binder<'_> {
    /// The file's materials, then the default one.
    pub(super) fn materials(&self) -> Result<Vec<Material>, Diagnostic> {
        let mut all = Vec::new();
        for material in &self.ast.materials {
            let numbers = material.numbers.iter().flat_map(|all| all.iter()).enumerate();
            let (name, own) = (&material.name, self.params(&material.color, numbers)?);
            let params =
                self.edited(own, || name.clone().map(Owner::Material)).or(&SurfaceParams::DEFAULT);
            let layers = material.layers.iter().enumerate().map(|(place, own)| {
                let owner = |stop| name.clone().map(|name| Owner::Stop(name, [place, stop]));
                self.layer(own, params.color, &all, owner)
            });
            let bound = Material::new(params, layers.collect::<Result<_, _>>()?);
            if let Some(layer) = material.layers.last() {
                limits::PATTERNS.check(term_count(&bound), layer.terms[0].2.span)?;
                limits::MIXED_MATERIALS.check(most_waiting(&bound), layer.terms[0].2.span)?;
            }
            all.push(bound);
        }
        all.push(Material::default());
        Ok(all)
    }

    /// What is not given is NaN.
    fn params<'n>(
        &self,
        color: &Option<ast::Triple>,
        given: impl Iterator<Item = (usize, &'n Number)>,
    ) -> Result<SurfaceParams, Diagnostic> {
        let mut numbers = SurfaceParams::UNSET.numbers();
        for (place, number) in given {
            numbers[place] = self.number(number)?;
        }
        Ok(SurfaceParams::new(self.triple(color)?.unwrap_or(SurfaceParams::UNSET.color), numbers))
    }

    fn edited(
        &self,
        params: SurfaceParams,
        owner: impl FnOnce() -> Option<Owner>,
    ) -> SurfaceParams {
        let (mut color, mut numbers) = (params.color, params.numbers());
        for (name, value) in self.edits.of(owner) {
            match (value, SurfaceParams::PARAMETERS.iter().position(|it| it.name == name)) {
                (Value::Number(value), Some(place)) => numbers[place] = value,
                (Value::Color(value), _) => color = value,
                _ => {}
            }
        }
        SurfaceParams::new(color, numbers)
    }

    /// `owner` names the stop at a place.
    fn layer(
        &self,
        layer: &ast::Layer,
        color: Vec3,
        earlier: &[Material],
        owner: impl Fn(usize) -> Option<Owner>,
    ) -> Result<Layer, Diagnostic> {
        let terms = layer.terms.iter().map(|term| self.term(term));
        let (terms, mut stops) = (terms.collect::<Result<Vec<_>, _>>()?, Vec::new());
        for (place, ast::LayerStop { position, color, numbers, material, .. }) in
            layer.stops.iter().enumerate()
        {
            let own = self.params(color, numbers.iter().map(|(place, own)| (*place, own)))?;
            stops.push(LayerStop {
                position: self.number(position)?,
                params: self.edited(own, || owner(place)),
                material: material.map(|index| Arc::new(earlier[index as usize].clone())),
            });
        }
        stops.sort_by(|a, b| a.position.total_cmp(&b.position));
        let stop = |position, color| LayerStop {
            position,
            params: SurfaceParams { color, ..SurfaceParams::UNSET },
            material: None,
        };
        let shades = |[low, high]: [f64; 2]| vec![stop(0.0, low * color), stop(1.0, high * color)];
        let stops = match &terms[..] {
            _ if !stops.is_empty() => stops,
            _ if layer.bump.is_some() => vec![stop(0.0, SurfaceParams::UNSET.color)],
            [PatternTerm { pattern: Pattern::Image, range: None, .. }] => stops,
            [PatternTerm { pattern: Pattern::Occlusion, .. }, ..] => shades([1.0, DARK_SHADE]),
            _ => shades([DARK_SHADE, 1.0]),
        };
        Ok(Layer { terms, bump: self.number_or(&layer.bump, 0.0)?, stops })
    }

    fn term(
        &self,
        (combiner, weight, pattern): &(Combiner, Option<Number>, ast::Pattern),
    ) -> Result<PatternTerm, Diagnostic> {
        let numbers = self.numbers(&pattern.numbers)?.to_vec();
        if pattern.kind == Pattern::Gradient && numbers == [0.0; 3] {
            let hint = "say which way it runs, as in `gradient y=1`";
            return Err(Diagnostic::new("the gradient has no direction", pattern.span, hint));
        }
        let range =
            [self.number_or(&pattern.range[0], 0.0)?, self.number_or(&pattern.range[1], 1.0)?];
        Ok(PatternTerm {
            combiner: *combiner,
            weight: self.number_or(weight, 1.0)?,
            pattern: pattern.kind,
            numbers,
            measure: pattern.measure,
            range: pattern.range.iter().any(Option::is_some).then_some(range),
            stretch: self.triple(&pattern.stretch)?.unwrap_or(Vec3::repeat(1.0)),
            warp: self.triple(&pattern.warp)?,
            texture: pattern.texture.clone(),
        })
    }

    fn number_or(&self, number: &Option<Number>, default: f64) -> Result<f64, Diagnostic> {
        number.as_ref().map_or(Ok(default), |own| self.number(own))
    }
}

fn term_count(material: &Material) -> usize {
    let own: usize = material.layers.iter().map(|layer| layer.terms.len()).sum();
    own + material.mixed().map(term_count).sum::<usize>()
}

/// The most materials with patterns that can wait to be evaluated at once. A point lies between two stops
/// of each layer.
fn most_waiting(material: &Material) -> usize {
    let is_patterned =
        |stop: &&LayerStop| stop.material.as_ref().is_some_and(|it| !it.layers.is_empty());
    let of_layer = |layer: &Layer| layer.stops.iter().filter(is_patterned).count().min(2);
    let own: usize = material.layers.iter().map(of_layer).sum();
    (own + material.mixed().map(most_waiting).max().unwrap_or(0)).saturating_sub(1).max(1)
}
