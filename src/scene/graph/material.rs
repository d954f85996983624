//! A material, and the layers of patterns that vary it over a surface.

use std::sync::Arc;

use super::SurfaceParams;
use crate::math::Vec3;
use crate::scene::assets::Texture;
use crate::scene::schema::{Combiner, Pattern};

#[derive(Clone, Debug, Default)]
pub(crate) struct Material {
    pub params: SurfaceParams,
    /// Each lies over those before it.
    pub layers: Vec<Layer>,
    /// The greatest that each number is at any point.
    pub most: SurfaceParams,
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    /// Their positions are combined in turn, from 0.
    pub terms: Vec<PatternTerm>,
    /// How far a position of 1 seems to stand out.
    pub bump: f64,
    /// They are in order. With none, and no bump, the layer is a picture that gives its own colours.
    pub stops: Vec<LayerStop>,
}

#[derive(Clone, Debug)]
pub(crate) struct PatternTerm {
    pub combiner: Combiner,
    pub weight: f64,
    pub pattern: Pattern,
    pub numbers: Vec<f64>,
    /// An index into [`Pattern::measures`].
    pub measure: usize,
    /// The positions that become 0 and 1. All others are then kept between those.
    pub range: Option<[f64; 2]>,
    pub stretch: Vec3,
    /// The amount, the size and the seed of the noise that moves its points.
    pub warp: Option<Vec3>,
    pub texture: Option<Arc<Texture>>,
}

#[derive(Clone, Debug)]
pub(crate) struct LayerStop {
    pub position: f64,
    /// What is NaN comes from `material`, or else from beneath the layer.
    pub params: SurfaceParams,
    pub material: Option<Arc<Material>>,
}

impl Material {
    /// Whether some pattern looks at the shapes around a point.
    pub fn reads_shape(&self) -> bool {
        self.has(Pattern::Curvature) || self.has(Pattern::Occlusion)
    }

    /// Whether it is neither a light nor glass.
    pub fn is_ordinary(&self) -> bool {
        self.most.emission == 0.0 && self.most.transmission == 0.0
    }

    pub fn new(params: SurfaceParams, layers: Vec<Layer>) -> Self {
        let stops = layers.iter().flat_map(|layer| &layer.stops);
        let most = stops.fold(params, |most, stop| {
            let own = stop.material.as_ref().map_or(stop.params, |it| stop.params.or(&it.most));
            most.zip(&own, f64::max)
        });
        Self { params, layers, most }
    }

    /// Its layer, if that is all that it has, and only runs through colours by a plain pattern. Programs
    /// for such materials alone are far smaller.
    pub fn color_ramp(&self) -> Option<&Layer> {
        use Pattern::{Checker, Gradient, Noise, Orbit};
        let [layer @ Layer { terms, bump: 0.0, stops }] = &self.layers[..] else { return None };
        let [PatternTerm { pattern, range: None, warp: None, stretch, .. }] = &terms[..] else {
            return None;
        };
        let is_color = |LayerStop { params, material, .. }: &LayerStop| {
            material.is_none()
                && !params.color.x.is_nan()
                && params.numbers().iter().all(|it| it.is_nan())
        };
        let is_plain =
            matches!(pattern, Checker | Noise | Gradient | Orbit) && *stretch == Vec3::repeat(1.0);
        (is_plain && !stops.is_empty() && stops.iter().all(is_color)).then_some(layer)
    }

    /// The materials that its stops mix in.
    pub fn mixed(&self) -> impl Iterator<Item = &Self> {
        self.layers
            .iter()
            .flat_map(|layer| &layer.stops)
            .filter_map(|stop| stop.material.as_deref())
    }

    /// Whether it has this pattern, or mixes in a material that does.
    pub fn has(&self, pattern: Pattern) -> bool {
        self.layers.iter().flat_map(|layer| &layer.terms).any(|term| term.pattern == pattern)
            || self.mixed().any(|own| own.has(pattern))
    }

    /// The mean over each layer's stops.
    pub fn mean(&self) -> SurfaceParams {
        self.layers.iter().fold(self.params, |beneath, layer| {
            let own = |stop: &LayerStop| {
                stop.params.or(&stop.material.as_ref().map_or(beneath, |it| it.mean()))
            };
            let counted = (1..).zip(layer.stops.iter().map(own));
            counted.fold(beneath, |mean, (count, own)| mean.lerp(&own, 1.0 / f64::from(count)))
        })
    }

    /// About the light that it gives, over all of its patterns.
    pub fn mean_radiance(&self) -> Vec3 {
        let mean = self.mean();
        mean.emission * mean.color
    }
}
