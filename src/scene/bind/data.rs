//! Meshes and volumes, with the defaults that their own contents suggest.

use std::sync::Arc;

use nalgebra::{Matrix3, vector};

use super::Binder;
use crate::math::Vec3;
use crate::scene::Diagnostic;
use crate::scene::assets::{Mesh, Volume, spell_value};
use crate::scene::ast::{AstNode, AstVolume, AstVolumeStop};
use crate::scene::graph::{BakeSource, BakedShape, Blend, Medium, NodeKind, Stop};
use crate::scene::number::given;
use crate::scene::schema::Operator;

const DEFAULT_RESOLUTION: f64 = 384.0;
/// An isosurface has no sharp edges, and gains little from more cells than it has voxels.
const ISOSURFACE_RESOLUTION: f64 = 256.0;
/// The highest resolution that is chosen by default.
const FINEST_DEFAULT: f64 = 512.0;
/// A thin mesh gets this many cells through its mean thickness.
const CELLS_THROUGH_A_WALL: f64 = 2.5;
/// A volume's longest side is so many of its default depths.
const DEPTHS_A_SIDE: f64 = 100.0;

const FLESH: Vec3 = vector![0.62, 0.2, 0.12];
const SKIN: Vec3 = vector![0.78, 0.5, 0.34];
const BONE: Vec3 = vector![0.85, 0.8, 0.68];

pub(crate) fn baked_mesh(mesh: &Arc<Mesh>, resolution: f64) -> BakedShape {
    let longest = (mesh.corners[1] - mesh.corners[0]).max();
    let wanted = mesh.thickness.map_or(0.0, |thickness| CELLS_THROUGH_A_WALL * longest / thickness);
    let usual = wanted.clamp(DEFAULT_RESOLUTION, FINEST_DEFAULT).round();
    let cell = longest / given(resolution).unwrap_or(usual);
    BakedShape { source: BakeSource::Mesh(mesh.clone()), corners: mesh.corners, cell }
}

pub(super) fn isosurface(
    volume: &Arc<Volume>,
    level: f64,
    resolution: f64,
    ast_node: &AstNode,
) -> Result<BakedShape, Diagnostic> {
    let level = volume.snapped(level);
    let [low, high] = volume.tight_extent_from(volume.code_from(level)).ok_or_else(|| {
        let [least, most] = [volume.landmarks.least, volume.landmarks.most].map(spell_value);
        let hint = format!("its values run from {least} to {most}");
        Diagnostic::new(
            format!("the volume has nothing at level {level}"),
            ast_node.numbers[0].span,
            hint,
        )
    })?;
    let (centre, half) = (
        volume.origin + volume.basis * (low + high) / 2.0,
        volume.basis.abs() * (high - low) / 2.0,
    );
    let voxels = 2.0 * half.max() / volume.spacing();
    let usual = (4.0 * voxels).min(ISOSURFACE_RESOLUTION).max(voxels.min(FINEST_DEFAULT)).round();
    Ok(BakedShape {
        source: BakeSource::Isosurface(volume.clone(), level),
        corners: [centre - half, centre + half],
        cell: 2.0 * half.max() / given(resolution).unwrap_or(usual),
    })
}

impl Binder<'_> {
    /// `around` are the forms that it lies in, from the innermost outwards.
    pub(super) fn medium<'f>(
        &self,
        AstVolume { volume, is_maximum, stops }: &AstVolume,
        [depth, anisotropy]: [f64; 2],
        ast_node: &AstNode,
        around: impl Iterator<Item = &'f NodeKind>,
    ) -> Result<Medium, Diagnostic> {
        let refusal = || {
            let hint = format!(
                "make it a shape with `level={}`, or cut it open with --section",
                volume.usual_level()
            );
            ("a volume with no `level`", hint)
        };
        let (origin, basis) = placement(around, ast_node, refusal)?;
        let stop = |AstVolumeStop { value, color, opacity }: &AstVolumeStop| {
            Ok((self.number(value)?, self.triple(color)?, self.number(opacity)?))
        };
        let stops = match &stops[..] {
            [] => usual_stops(volume, *is_maximum),
            stops => coloured(stops.iter().map(stop).collect::<Result<_, Diagnostic>>()?),
        };
        let depth = given(depth).unwrap_or(volume.longest_side() / DEPTHS_A_SIDE);
        let (volume, is_maximum, span) = (volume.clone(), *is_maximum, ast_node.span);
        Ok(Medium {
            volume,
            origin,
            basis,
            is_maximum,
            is_cloud: false,
            anisotropy,
            depth,
            stops,
            span,
        })
    }
}

/// The origin and the basis of a medium that lies in the nodes `around`, from the innermost outwards. `refusal`
/// gives what it is called, and a hint, for when it cannot lie there.
pub(super) fn placement<'f>(
    around: impl Iterator<Item = &'f NodeKind>,
    ast_node: &AstNode,
    refusal: impl Fn() -> (&'static str, String),
) -> Result<(Vec3, Matrix3<f64>), Diagnostic> {
    let (mut origin, mut basis) = (Vec3::zeros(), Matrix3::identity());
    for kind in around {
        let (shift, linear) = match kind {
            NodeKind::Move(offset) => (*offset, Matrix3::identity()),
            NodeKind::Rotate(to_local) => (Vec3::zeros(), to_local.transpose()),
            NodeKind::Scale(factor) => (Vec3::zeros(), Matrix3::from_diagonal_element(*factor)),
            NodeKind::Stretch(factors) => (Vec3::zeros(), Matrix3::from_diagonal(factors)),
            NodeKind::Combine(Operator::Union, Blend::Sharp) => continue,
            _ => {
                let (what, hint) = refusal();
                let message = format!(
                    "{what} can be in transforms, plain unions and `for`, and nothing else"
                );
                return Err(Diagnostic::new(message, ast_node.span, hint));
            }
        };
        (origin, basis) = (shift + linear * origin, linear * basis);
    }
    if !basis.column_iter().all(|axis| (1e-9..=1e9).contains(&axis.norm())) {
        let hint = "after `scale`, it must be over 1e-9 and under 1e9 times its size";
        return Err(Diagnostic::new("this is out of range", ast_node.span, hint));
    }
    Ok((origin, basis))
}

/// Sorts the stops. One with no colour has what the others give its value, so a clear one adds no
/// fringe.
fn coloured(mut stops: Vec<(f64, Option<Vec3>, f64)>) -> Vec<Stop> {
    stops.sort_by(|a, b| a.0.total_cmp(&b.0));
    let with_color = |&(value, color, _): &(f64, Option<Vec3>, f64)| Some((value, color?));
    let stop = |(index, &(value, _, opacity))| {
        let before = stops[..=index].iter().rev().find_map(with_color);
        let color = match (before, stops[index..].iter().find_map(with_color)) {
            (Some((low, a)), Some((high, b))) if low < high => {
                a.lerp(&b, (value - low) / (high - low))
            }
            (before, after) => before.or(after).map_or(Vec3::repeat(1.0), |(_, color)| color),
        };
        Stop { value, color, opacity }
    };
    stops.iter().enumerate().map(stop).collect()
}

/// The default stops. The background is clear. Soft stuff lets a little through, so that what is
/// dense shows near the skin.
fn usual_stops(volume: &Volume, is_maximum: bool) -> Vec<Stop> {
    let marks = volume.landmarks;
    let rim = (marks.background + marks.surface) / 2.0;
    let stops = match is_maximum {
        true => {
            // A ray's greatest value is often an outlier. Tone maps want a steep curve.
            let top = marks.most.min(1.5 * marks.densest - 0.5 * marks.surface);
            let grey = |share: f64| {
                (
                    marks.surface + share * (top - marks.surface),
                    Vec3::repeat(0.995 * share.powi(3) + 0.005),
                    1.0,
                )
            };
            [(rim, Vec3::zeros(), 0.0)]
                .into_iter()
                .chain((0..=8).map(|step| grey(f64::from(step) / 8.0)))
                .collect()
        }
        false => vec![
            ((rim + marks.surface) / 2.0, FLESH, 0.0),
            (marks.surface, FLESH, 0.2),
            (marks.dense, SKIN, 0.6),
            (marks.densest, BONE, 0.95),
        ],
    };
    stops.into_iter().map(|(value, color, opacity)| Stop { value, color, opacity }).collect()
}
