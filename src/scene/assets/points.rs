//! The points of a table, a scan or a molecule.

use std::fmt;

use rayon::prelude::*;

use crate::math::{Vec3, quantile};

/// How many points the usual spacing is measured at.
const SPACING_SAMPLES: usize = 63;
/// The spacing is the distance to this neighbour. The nearest alone is much too near among random points.
const NEIGHBOUR: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub position: Vec3,
    pub radius: Option<f64>,
    /// In sRGB.
    pub color: Option<[u8; 3]>,
}

pub(crate) struct Points {
    pub all: Vec<Point>,
    /// The radius of those that have none.
    pub usual_radius: f64,
    /// What was amiss in the file. Each is the rest of a sentence that starts with its name.
    pub warnings: Vec<String>,
}

impl Points {
    pub fn new(all: Vec<Point>, warnings: Vec<String>) -> Self {
        let radius = median_radius(&all);
        let usual_radius = radius.or_else(|| Some(usual_spacing(&all)? / 2.0)).unwrap_or(1.0);
        Self { all, usual_radius, warnings }
    }
}

/// `None` if no point has a radius.
pub(crate) fn median_radius(points: &[Point]) -> Option<f64> {
    quantile(&points.iter().filter_map(|point| point.radius).collect::<Vec<_>>(), 0.5)
}

/// How far typical neighbours are apart. `None` if all the points are at one place.
pub(crate) fn usual_spacing(points: &[Point]) -> Option<f64> {
    let samples = points.par_iter().step_by(points.len().div_ceil(SPACING_SAMPLES).max(1));
    quantile(&samples.filter_map(|own| spacing(points, own.position)).collect::<Vec<_>>(), 0.5)
}

/// `None` if all the points are at `centre`.
fn spacing(points: &[Point], centre: Vec3) -> Option<f64> {
    let mut nearest = [f64::INFINITY; NEIGHBOUR];
    for point in points {
        let square = (point.position - centre).norm_squared();
        if square > 0.0 && square < nearest[NEIGHBOUR - 1] {
            nearest[NEIGHBOUR - 1] = square;
            nearest.sort_by(f64::total_cmp);
        }
    }
    // Among a handful, a further neighbour may lie right across them all.
    let counted = if points.len() > 2 * NEIGHBOUR { NEIGHBOUR } else { 1 };
    nearest[..counted].iter().rfind(|square| square.is_finite()).map(|square| square.sqrt())
}

impl fmt::Debug for Points {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Points({})", self.all.len())
    }
}
