//! Values between their keys.

use super::Binder;
use crate::scene::Diagnostic;
use crate::scene::ast::Param;
use crate::scene::edits::{Key, Keyed, Track};
use crate::scene::number::Number;

impl Binder<'_> {
    /// A track's keys: those of the file, whose times are `own` and must rise, or the viewer's.
    pub(super) fn keys<'n>(
        &self,
        track: impl FnOnce() -> Track,
        own: impl Iterator<Item = &'n Number>,
    ) -> Result<Vec<Key>, Diagnostic> {
        if !self.edits.keys.is_empty()
            && let Some(edited) = self.edits.keys.get(&track())
        {
            return Ok(edited.clone());
        }
        let mut keys: Vec<Key> = Vec::new();
        for (index, number) in own.enumerate() {
            let time = self.number(number)?;
            if keys.last().is_some_and(|earlier| earlier.time >= time) {
                let hint = "write the keys in order, each at a later time than the one before";
                return Err(Diagnostic::new("this key is out of order", number.span, hint));
            }
            keys.push(Key { time, index: Some(index), keyed: None });
        }
        Ok(keys)
    }

    /// The time and the value of each of a param's keys.
    pub(super) fn param_keys(&self, param: &Param) -> Result<Vec<[f64; 2]>, Diagnostic> {
        let keys = self
            .keys(|| Track::Param(param.name.clone()), param.keys.iter().map(|[time, _]| time))?;
        let point = |key: Key| match (key.keyed, key.index.and_then(|index| param.keys.get(index)))
        {
            (Some(Keyed::Param(value)), _) => Some(Ok([key.time, value])),
            (_, own) => own.map(|[_, value]| Ok([key.time, self.number(value)?])),
        };
        keys.into_iter().filter_map(point).collect()
    }

    /// The value that the file gives a param now.
    pub(super) fn param(&self, param: &Param) -> Result<f64, Diagnostic> {
        curve(&self.param_keys(param)?, self.time).map_or_else(|| self.number(&param.value), Ok)
    }
}

/// A smooth curve through `points` that starts and ends at rest, and never overshoots one: its
/// slopes are harmonic means (Fritsch and Butland, 1984).
pub(super) fn curve(points: &[[f64; 2]], time: f64) -> Option<f64> {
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
