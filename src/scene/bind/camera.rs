//! The camera at one moment, between its keys.

use std::array;

use super::Binder;
use crate::math::Vec3;
use crate::scene::Diagnostic;
use crate::scene::ast::Pose;
use crate::scene::graph::{Lens, Viewpoint, coincide};
use crate::scene::number::given;

/// `from`, `to`, and a pose's four numbers. Each is NaN where it is left out.
type Channels = [f64; 10];

impl Binder<'_> {
    pub(super) fn camera(&self) -> Result<(Viewpoint, Lens), Diagnostic> {
        let Some(camera) = &self.ast.camera else { return Ok(Default::default()) };
        let mut keys: Vec<(f64, Channels)> = Vec::new();
        for (number, pose) in &camera.keys {
            let time = self.number(number)?;
            if keys.last().is_some_and(|&(earlier, _)| earlier >= time) {
                let hint = "write the keys in order, each at a later time than the one before";
                return Err(Diagnostic::new("this key is out of order", number.span, hint));
            }
            keys.push((time, self.channels(pose)?));
        }
        let own = self.channels(&camera.pose)?;
        let now: Channels = array::from_fn(|channel| {
            let points = keys.iter().filter_map(|(time, key)| Some([*time, given(key[channel])?]));
            curve(&points.collect::<Vec<_>>(), self.variables[0]).unwrap_or(own[channel])
        });

        let [from, to] =
            [0, 3].map(|at| given(now[at]).map(|_| Vec3::from_row_slice(&now[at..at + 3])));
        if from.zip(to).is_some_and(|(from, to)| coincide(from, to)) {
            let hint = "`from` and `to` must be different points";
            return Err(Diagnostic::new("the camera stands on its target", camera.span, hint));
        }
        let [.., fov, aperture, focus, exposure] = now.map(given);
        let lens = Lens { projection: camera.projection, aperture, focus, exposure };
        Ok((Viewpoint { from, to, fov }, lens))
    }

    fn channels(&self, pose: &Pose) -> Result<Channels, Diagnostic> {
        let point = |triple| Ok(self.triple(triple)?.unwrap_or(Vec3::repeat(f64::NAN)));
        let (from, to, numbers) =
            (point(&pose.from)?, point(&pose.to)?, self.numbers(&pose.numbers)?);
        let mut all = from.iter().chain(&to).chain(&numbers);
        Ok(array::from_fn(|_| *all.next().expect("a pose has that many numbers")))
    }
}

/// A smooth curve through `points` that starts and ends at rest, and never overshoots one: its
/// slopes are harmonic means (Fritsch and Butland, 1984).
fn curve(points: &[[f64; 2]], time: f64) -> Option<f64> {
    let next = points.partition_point(|[at, _]| *at <= time);
    if next == 0 || next == points.len() {
        return points.get(next.saturating_sub(1)).map(|[_, value]| *value);
    }
    let chord = |end: usize| match (end.checked_sub(1), points.get(end)) {
        (Some(start), Some([at, value])) => (value - points[start][1]) / (at - points[start][0]),
        _ => 0.0,
    };
    let slope = |at: usize| match (chord(at), chord(at + 1)) {
        (before, after) if before * after > 0.0 => 2.0 * before * after / (before + after),
        _ => 0.0,
    };
    let ([start, first], [end, last]) = (points[next - 1], points[next]);
    let (span, share) = (end - start, (time - start) / (end - start));
    let eased = first + (last - first) * share * share * (3.0 - 2.0 * share);
    let bow = (1.0 - share) * slope(next - 1) - share * slope(next);
    Some(eased + span * share * (1.0 - share) * bow)
}

#[cfg(test)]
mod tests {
    use super::curve;

    #[test]
    fn a_curve_meets_its_keys_holds_still_between_equal_ones_and_keeps_an_even_pace() {
        let keys = [[0.0, 0.0], [1.0, 1.0], [2.0, 2.0], [3.0, 3.0], [5.0, 3.0], [6.0, -1.0]];
        let at = |time| curve(&keys, time).unwrap();
        assert!(keys.iter().all(|&[time, value]| at(time) == value));
        assert_eq!([-9.0, 1.25, 4.0, 9.0].map(at), [0.0, 1.25, 3.0, -1.0]);
        assert!(at(0.01) < 0.001 && (0..300).all(|step| at(f64::from(step) / 100.0) <= 3.0));
        assert_eq!(curve(&[], 0.0), None);
    }
}
