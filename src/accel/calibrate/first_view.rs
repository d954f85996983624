//! Chooses where an endless formula is first seen from, since the origin may be in a wall.
//!
//! A few hundred views are tried at a dozen pixels across, and are scored by the relief of their depths
//! (compare Secord et al., "Perceptual Models of Viewpoint Preference", 2011). The usual view stays
//! unless it is far worse than the best.

use nalgebra::{Matrix3, vector};

use super::sampler::ViewRay;
use crate::gpu::layout::float3;
use crate::math::{Vec3, quantile};
use crate::scene::graph::{Formula, Geometry, LocalLight, NodeKind, SceneGraph, Viewpoint};
use crate::scene::schema::{LightKind, Operator};

const COLUMNS: usize = 14;
const ROWS: usize = 8;
const EYES: usize = 72;
/// How far the nearest and the furthest eyes are from the origin.
const RANGES: [f64; 2] = [1.5, 48.0];
/// The ways to look that suit corridors and landscapes, which mostly lie along the axes.
const HEADINGS: [Vec3; 3] =
    [vector![0.0, -0.05, 1.0], vector![0.6, -0.35, 0.8], vector![-1.0, -0.2, -0.15]];
/// This view only tells whether an eye is under the open sky.
const UPWARDS: Vec3 = vector![0.0, 1.0, 0.1];
/// Rays give up at this many times the eye's distance from the origin.
const FAR: f64 = 24.0;
/// One pixel's relief counts for no more than this, so that a silhouette does not outweigh a form.
const MAX_RELIEF: f32 = 0.3;
/// A view is taken if its score is this share of the best one's. Nearer views come first.
const GOOD_ENOUGH: f32 = 0.8;
/// An eye that sees less sky than this above it may be where no light from outside comes.
const OPEN_SKY: f64 = 0.3;
/// A lamp's irradiance on what the eye looks at. Nearer walls get far more, and bounce it about.
const LAMP_IRRADIANCE: f64 = 0.5;

/// An endless formula that is all of a scene which has no camera.
pub(super) struct Subject<'a> {
    pub formula: &'a Formula,
    /// Takes the formula's points to the world.
    origin: Vec3,
    axes: Matrix3<f64>,
    /// The formula's directions for right, up and towards the default camera.
    frame: Matrix3<f64>,
    half_height: f64,
}

/// An eye and the unit vector that it looks along, in the formula's space.
type View = (Vec3, Vec3);

impl<'a> Subject<'a> {
    pub fn of(graph: &'a SceneGraph) -> Option<Self> {
        let (mut origin, mut axes) = (Vec3::zeros(), Matrix3::identity());
        let is_framed = graph.viewpoint.from.or(graph.viewpoint.to).is_some();
        (!is_framed && graph.media.is_empty()).then_some(())?;
        let (last, around) = graph.nodes.split_last()?;
        for node in around {
            match node.kind {
                NodeKind::Move(offset) => origin += axes * offset,
                NodeKind::Rotate(matrix) => axes *= matrix.transpose(),
                NodeKind::Scale(factor) => axes *= factor,
                NodeKind::Combine(Operator::Union, _) => {}
                _ => return None,
            }
        }
        let NodeKind::Shape(Geometry::Formula(formula)) = &last.kind else { return None };
        let is_endless = formula.calibration.as_ref()?.bounds.is_infinite();
        let frame = axes.transpose() / axes.column(0).norm() * graph.up.rotation();
        let half_height = (graph.viewpoint.fov() / 2.0).to_radians().tan();
        (is_endless && formula.half_extent.is_none()).then_some(Self {
            formula,
            origin,
            axes,
            frame,
            half_height,
        })
    }

    fn views(&self) -> impl Iterator<Item = View> {
        let eye = |index: usize| {
            let range = RANGES[0] * (RANGES[1] / RANGES[0]).powf(index as f64 / EYES as f64);
            let [turn, height] =
                [0.754_877_666, 0.569_840_291].map(|step| (step * index as f64).fract());
            let (sine, cosine) = (std::f64::consts::TAU * turn).sin_cos();
            // A third of the eyes are near the Z axis, where tunnels are.
            match index % 3 {
                0 => range * vector![0.02 * sine, 0.1 * height, -1.0],
                _ => range * vector![sine, height - 0.15, cosine].normalize(),
            }
        };
        let usual = vector![2.75, 2.4, 4.5];
        let around =
            move |eye: Vec3| [-eye, UPWARDS].into_iter().chain(HEADINGS).map(move |way| (eye, way));
        let all = around(usual).take(2).chain((0..EYES).map(eye).flat_map(around));
        all.map(|(eye, way)| (self.frame * eye, self.frame * way.normalize()))
    }

    /// Row by row, for each view in turn.
    pub fn rays(&self) -> Vec<ViewRay> {
        let of_view = |(eye, way): View| {
            let right = way.cross(&self.frame.column(1)).normalize();
            let pixel = 2.0 * self.half_height / ROWS as f64;
            (0..COLUMNS * ROWS).map(move |index| {
                let [x, y] = [(index % COLUMNS, COLUMNS), (index / COLUMNS, ROWS)]
                    .map(|(at, count)| pixel * (at as f64 + 0.5 - count as f64 / 2.0));
                ViewRay {
                    origin: float3(eye),
                    far: (FAR * eye.norm()) as f32,
                    direction: float3((way + x * right + y * right.cross(&way)).normalize()),
                    gain: self.formula.calibration.as_ref().map_or(1.0, |own| own.gain as f32),
                }
            })
        };
        self.views().flat_map(of_view).collect()
    }

    /// The view, and a lamp beside the eye if that is indoors. `depths` are those of its rays.
    pub fn best_view(&self, depths: &[f32]) -> Option<(Viewpoint, Option<LocalLight>)> {
        let pictures = || self.views().zip(depths.chunks(COLUMNS * ROWS));
        let upwards = self.frame * UPWARDS.normalize();
        let level = || pictures().filter(|((_, way), _)| *way != upwards);
        let best = level().map(|(_, own)| score(own)).fold(0.0, f32::max);
        let ((eye, way), seen) = level().find(|(_, own)| score(own) > GOOD_ENOUGH * best)?;
        let (range, nearest) = (quantile(&hits(seen), 0.4)?, quantile(&hits(seen), 0.0)?);
        let [from, to] = [eye, eye + f64::from(range) * way].map(|p| self.origin + self.axes * p);

        let (_, above) = pictures().find(|(view, _)| *view == (eye, upwards))?;
        let sky = 1.0 - hits(above).len() as f64 / above.len() as f64;
        let strength = LAMP_IRRADIANCE * (1.0 - sky / OPEN_SKY) * (to - from).norm_squared();
        let aside = self.axes * self.frame * vector![-0.1, 0.15, 0.0] * f64::from(nearest);
        let lamp = (strength > 0.0).then(|| LocalLight {
            kind: LightKind::Point,
            at: from + aside,
            emission: Vec3::repeat(strength),
            radius: aside.norm() / 4.0,
            sides: Default::default(),
        });
        Some((Viewpoint { from: Some(from), to: Some(to), ..Viewpoint::default() }, lamp))
    }
}

fn hits(depths: &[f32]) -> Vec<f32> {
    depths.iter().copied().filter(|depth| depth.is_finite()).collect()
}

/// A depth is infinite for the sky, and 0 inside the solid.
fn score(depths: &[f32]) -> f32 {
    let hits = hits(depths);
    let Some((nearest, median)) = quantile(&hits, 0.0).zip(quantile(&hits, 0.5)) else {
        return 0.0;
    };
    if nearest == 0.0 {
        return 0.0;
    }
    // Over a plane, the reciprocal of the depth is almost linear in the picture.
    let relief = |index: usize, stride: usize| {
        let [a, b, c] = [index - stride, index, index + stride].map(|at| depths[at].recip());
        // What is far behind the rest is too small to see.
        ((a + c - 2.0 * b).abs() / (a + b + c).max(1.5 / median)).min(MAX_RELIEF)
    };
    let inner = (1..ROWS - 1).flat_map(|row| (1..COLUMNS - 1).map(move |at| row * COLUMNS + at));
    let sum: f32 = inner.map(|index| relief(index, 1).max(relief(index, COLUMNS)).sqrt()).sum();
    // Something right before the eye hides the view.
    sum * (6.0 * nearest / median).min(1.0)
}
