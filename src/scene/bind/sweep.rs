//! Profiles that are swept along a path, helices, and screw threads.

use std::f64::consts::TAU;

use nalgebra::{Rotation2, vector};

use super::nodes::Piece;
use super::tube;
use crate::math::region::Region;
use crate::math::{Vec2, Vec3, Vec4, loft, rotation_between};
use crate::scene::Diagnostic;
use crate::scene::ast::AstNode;
use crate::scene::graph::{Geometry, Solid, Up};
use crate::scene::limits::{self, MAX_NODES};
use crate::scene::number::given;
use crate::scene::schema::{Operator, Primitive};

/// The sides of a circle in a profile, and the steps of a whole turn of a path or a thread.
pub(super) const CIRCLE_SIDES: usize = 128;
const CURVES_A_TURN: f64 = 12.0;

/// The largest diameter that has each coarse pitch (ISO 261).
const COARSE_PITCHES: [(f64, f64); 21] = [
    (1.2, 0.25),
    (1.4, 0.3),
    (1.8, 0.35),
    (2.0, 0.4),
    (2.5, 0.45),
    (3.0, 0.5),
    (3.5, 0.6),
    (4.0, 0.7),
    (5.0, 0.8),
    (7.0, 1.0),
    (9.0, 1.25),
    (11.0, 1.5),
    (12.0, 1.75),
    (16.0, 2.0),
    (22.0, 2.5),
    (27.0, 3.0),
    (33.0, 3.5),
    (39.0, 4.0),
    (45.0, 4.5),
    (52.0, 5.0),
    (60.0, 5.5),
];
const COARSEST_PITCH: f64 = 6.0;

/// The profile is carried along without turning (Bishop, 1975), but for `twist` degrees. Its Y starts upwards.
pub(super) fn along(
    ast_node: &AstNode,
    profile: &Region,
    path: &[Piece],
    twist: f64,
    up: Up,
) -> Result<Solid, Diagnostic> {
    let curves = tube::curves(ast_node, 1.0, path)?;
    let mut points = vec![curves[0][0]];
    for &[a, b, c, d] in &curves {
        let turn = (b - a).xyz().angle(&(c - b).xyz()) + (c - b).xyz().angle(&(d - c).xyz());
        let count = ((turn + twist.abs().to_radians() / curves.len() as f64) / TAU
            * CIRCLE_SIDES as f64)
            .ceil()
            .max(1.0);
        limits::TRIANGLES.check(
            (points.len() + count as usize).saturating_mul(2 * profile.corners().count().max(1)),
            ast_node.span,
        )?;
        let at = |s: f64, t: f64| s * s * (s * a + 3.0 * t * b) + t * t * (3.0 * s * c + t * d);
        points.extend((1..=count as usize).map(|step| step as f64 / count).map(|t| at(1.0 - t, t)));
    }
    let length: f64 = points.windows(2).map(|ends| (ends[1] - ends[0]).xyz().norm()).sum();
    points.dedup_by(|a, b| (*a - *b).xyz().norm() <= 1e-9 * length);
    let steps = points.len() - 1;
    if steps == 0 {
        return Err(Diagnostic::new(
            "the path has no length",
            ast_node.span,
            "give its points different places",
        ));
    }
    let is_closed = (points[steps] - points[0]).xyz().norm() <= 1e-9 * length;
    let ways: Vec<_> =
        points.windows(2).map(|ends| (ends[1] - ends[0]).xyz().normalize()).collect();
    let [start, end] =
        [[curves[0][0], curves[0][1]], [curves[curves.len() - 1][2], curves[curves.len() - 1][3]]]
            .map(|[from, to]| (to - from).xyz().try_normalize(1e-9 * length));
    let [start, end] = if is_closed {
        [ways[steps - 1], ways[0]]
    } else {
        [start.unwrap_or(ways[0]), end.unwrap_or(ways[steps - 1])]
    };

    // Each station has the way that leads to it, its X, the normal of its mitre, and how far along it is.
    let (mut way, mut across, mut gone, mut stations) =
        (start, up.right_of(-start), 0.0, Vec::new());
    for (step, &next) in ways.iter().chain([&end]).enumerate() {
        let mitre = match step {
            0 if !is_closed => start,
            _ if step == steps && !is_closed => end,
            _ => way + next,
        };
        let turn = (way.dot(&next) > -0.99).then(|| rotation_between(&way, &next));
        let turn = turn.ok_or_else(|| {
            Diagnostic::new("the path doubles back", ast_node.span, "give it room to turn")
        })?;
        stations.push((way, across, mitre, gone / length));
        gone += points.get(step + 1).map_or(0.0, |ahead| (ahead - points[step]).xyz().norm());
        (way, across) = (next, turn * across);
    }
    // A closed path gets the turn that brings its profile back as it started.
    let (first, last) = (stations[0].1, stations[steps].1);
    let (has_no_seam, closing) =
        (is_closed && twist % 360.0 == 0.0, last.cross(&first).dot(&start).atan2(last.dot(&first)));
    let twist = twist.to_radians() + if is_closed { closing } else { 0.0 };
    let place = |step: usize, point: Vec2| {
        let (way, across, mitre, share) = stations[step];
        let point = Rotation2::new(share * twist) * point * points[step].w;
        let offset: Vec3 = point.x * across + point.y * way.cross(&across);
        points[step].xyz() + offset - offset.dot(&mitre) / way.dot(&mitre) * way
    };
    Ok(Solid::polyhedron(&loft(profile, steps, has_no_seam, place), false))
}

/// A point of a right-handed helix about Y, after so many turns.
fn wound(radius: f64, turns: f64, y: f64) -> Vec3 {
    let (sine, cosine) = (TAU * turns).sin_cos();
    vector![radius * sine, y, radius * cosine]
}

/// How many turns a height takes. A negative pitch gives fewer than none.
fn turns(ast_node: &AstNode, height: f64, pitch: f64) -> Result<f64, Diagnostic> {
    Some(height / pitch).filter(|turns| turns.abs() * CURVES_A_TURN <= MAX_NODES as f64).ok_or_else(
        || {
            Diagnostic::new(
                format!("`pitch` cannot be {pitch} for this height"),
                ast_node.span,
                "it is the rise of one turn",
            )
        },
    )
}

pub(super) fn helix(ast_node: &AstNode, numbers: &[f64]) -> Result<Solid, Diagnostic> {
    let [ring, tube, height, pitch] = [0, 1, 2, 3].map(|index| numbers[index]);
    let turns = turns(ast_node, height, pitch)?;
    let count = (turns.abs() * CURVES_A_TURN).ceil();
    let (step, rise) = (turns / count, height / count);
    let curve = |index: u32| {
        let end = |at: f64| wound(ring, at * step, at * rise - height / 2.0).push(tube);
        let handle = |at: f64| -> Vec4 {
            wound(ring * 4.0 / 3.0 * (TAU * step / 4.0).tan(), at * step + 0.25, rise / 3.0)
                .push(0.0)
        };
        let [from, to] = [index, index + 1].map(f64::from);
        Solid::shape(Geometry::Curve(Box::new([
            end(from),
            end(from) + handle(from),
            end(to) - handle(to),
            end(to),
        ])))
    };
    Ok(Solid::join(Operator::Union, (0..count as u32).map(curve).collect()))
}

/// The basic profile of ISO 68-1, with each face moved out by the clearance.
pub(super) fn thread(ast_node: &AstNode, numbers: &[f64]) -> Result<Solid, Diagnostic> {
    let [diameter, height, pitch, clearance] = [0, 1, 2, 3].map(|index| numbers[index]);
    let coarse = COARSE_PITCHES.iter().find(|(most, _)| diameter <= *most).map(|own| own.1);
    let lead = given(pitch).or(coarse).unwrap_or(COARSEST_PITCH);
    let (pitch, slope) = (lead.abs(), 3f64.sqrt());
    let (crest, depth) = (diameter / 2.0 + clearance, 5.0 / 16.0 * slope * pitch);
    // The tooth goes on into the core, so that the two overlap.
    let (sunk, half_crest) = (depth + 0.05 * pitch, pitch / 16.0 + clearance / slope);
    let half_foot = half_crest + sunk / slope;
    if crest <= sunk || half_foot <= 0.0 {
        let hint = "give it a finer `pitch`, or less `clearance`";
        return Err(Diagnostic::new("nothing is left of this thread", ast_node.span, hint));
    }
    let tip = vector![crest + slope * half_crest.min(0.0), half_crest.max(0.0)];
    let foot = vector![crest - sunk, half_foot];
    let tooth = Region::wound([&vec![foot, tip, vector![tip.x, -tip.y], vector![foot.x, -foot.y]]]);
    let half_turns = (turns(ast_node, height, pitch)? / 2.0).ceil() + 1.0;
    let steps = 2 * half_turns as usize * CIRCLE_SIDES;
    limits::TRIANGLES.check(8 * steps, ast_node.span)?;
    let place = |step: usize, point: Vec2| {
        let turns = step as f64 / CIRCLE_SIDES as f64 - half_turns;
        wound(point.x, turns * lead.signum(), turns * pitch + point.y)
    };
    let cylinder = |radius: f64| Solid::primitive(Primitive::Cylinder, &[radius, height, 0.0]);
    let teeth =
        vec![Solid::polyhedron(&loft(&tooth, steps, false, place), false), cylinder(crest + pitch)];
    Ok(Solid::join(
        Operator::Union,
        vec![cylinder(crest - depth), Solid::join(Operator::Intersect, teeth)],
    ))
}
