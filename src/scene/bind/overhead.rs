//! The roll that keeps a camera from flipping as it passes over its target, or under it.
//!
//! A level camera turns half round at the pole. So between the keys on either side of such a pass, the picture is
//! carried along without turning (Bishop, "There is More than One Way to Frame a Curve", 1975), and the turn that
//! makes it level again is spread over all that time. A move that ends near the pole is not turned back.

use crate::math::{Vec3, rotation_between};
use crate::scene::graph::Up;

/// A move passes overhead if it comes within this many degrees of the pole.
const PASSING: f64 = 10.0;
/// At a key that is this many degrees from the pole, or more, the camera is level.
const LEVEL: f64 = 20.0;
/// A move with no keys is taken to have one after each so many seconds, and so many of those are looked at each way.
const KEY_INTERVAL: f64 = 2.0;
const KEYS_AROUND: i32 = 16;
/// The steps in which a pass is followed.
const STEPS: u32 = 96;

/// The roll in degrees at `time`, of a camera that looks along `forward`. `None` if it needs none.
pub(super) fn roll(
    forward: impl Fn(f64) -> Option<Vec3>,
    keys: &[f64],
    time: f64,
    up: Up,
) -> Option<f64> {
    let first = (time / KEY_INTERVAL).floor();
    let regular = (-KEYS_AROUND..=KEYS_AROUND).map(|step| KEY_INTERVAL * (first + f64::from(step)));
    let keys = if keys.is_empty() { regular.collect() } else { keys.to_vec() };
    let is_within =
        |way: Vec3, degrees: f64| way.dot(&up.direction()).abs() > degrees.to_radians().cos();
    let is_level = |&at: &f64| forward(at).is_some_and(|way| !is_within(way, LEVEL));
    let time = time.clamp(keys[0], keys[keys.len() - 1]);
    let (before, after) = keys.split_at(keys.partition_point(|&at| at <= time));
    let (start, end) =
        (before.iter().copied().rfind(is_level), after.iter().copied().find(is_level));

    // The picture is carried from a level key, if there is one.
    let (from, to) = match (start, end) {
        (None, Some(end)) => (end, keys[0]),
        _ => (start.unwrap_or(keys[0]), end.unwrap_or(keys[keys.len() - 1])),
    };
    let way_at = |step: u32| forward(from + (to - from) * f64::from(step) / f64::from(STEPS));
    let ways = (0..=STEPS).map(way_at).collect::<Option<Vec<_>>>()?;
    ways.iter().any(|&way| is_within(way, PASSING)).then_some(())?;
    let roll_after = |ways: &[Vec3], last: Vec3| {
        let carry =
            |(way, right): (Vec3, Vec3), next: &Vec3| (*next, rotation_between(&way, next) * right);
        let (_, right) = ways.iter().chain([&last]).fold((ways[0], up.right_of(ways[0])), carry);
        let level = up.right_of(last);
        level.cross(&right).dot(&last).atan2(level.dot(&right))
    };
    let share = if to == from { 0.0 } else { (time - from) / (to - from) };
    let carried = roll_after(&ways[..=(share * f64::from(STEPS)) as usize], forward(time)?);
    let left_over = start.and(end).map_or(0.0, |_| roll_after(&ways, ways[STEPS as usize]));
    let degrees = (carried - left_over * share * share * (3.0 - 2.0 * share)).to_degrees();
    (degrees.abs() > 1e-9).then_some(degrees)
}
