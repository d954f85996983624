//! The results of `isolume bench`, as JSON and as a table.

use std::time::Duration;

use serde::Serialize;

use crate::render::Shading;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    pub device: &'a str,
    pub results: Vec<Measurement>,
}

#[derive(Serialize)]
pub(super) struct Measurement {
    pub scene: String,
    pub width: u32,
    pub height: u32,
    pub shading: &'static str,
    pub samples: u32,
    pub route: String,
    pub compile_ms: f64,
    pub build_ms: f64,
    pub device_bytes: usize,
    pub trace_ms: Spread,
    pub frame_ms: Spread,
}

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Spread {
    pub median: f64,
    pub min: f64,
    pub p95: f64,
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Spread {
    /// Of at least one time.
    pub fn of(times: &[Duration]) -> Self {
        let mut times = times.to_vec();
        times.sort_unstable();
        let count = times.len();
        Self {
            median: milliseconds((times[(count - 1) / 2] + times[count / 2]) / 2),
            min: milliseconds(times[0]),
            p95: milliseconds(times[(95 * count).div_ceil(100) - 1]),
        }
    }

    fn cells(&self) -> [String; 2] {
        [figure(self.median), format!("{}-{}", figure(self.min), figure(self.p95))]
    }
}

pub(super) fn heading(device: &str, shading: Shading, samples: u32) -> String {
    let plural = if samples == 1 { "" } else { "s" };
    format!("{device}: {} shading, {samples} sample{plural} a pixel, medians\n", shading.name())
}

impl Report<'_> {
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain numbers and strings serialise")
    }

    pub fn table(&self) -> String {
        let titles = [
            "scene",
            "size",
            "route",
            "compile ms",
            "build ms",
            "MB",
            "trace ms",
            "min-p95",
            "frame ms",
            "min-p95",
            "fps",
            "Mrays/s",
        ];
        let rows: Vec<_> = [titles.map(str::to_owned)]
            .into_iter()
            .chain(self.results.iter().map(Measurement::cells))
            .collect();
        let width = |column: usize| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
        };
        let line = |row: &[String; 12]| {
            let cells = row.iter().enumerate().map(|(column, cell)| match column {
                0 => format!("{cell:<0$}", width(column)),
                _ => format!("{cell:>0$}", width(column) + 2),
            });
            cells.collect::<String>()
        };
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

impl Measurement {
    fn cells(&self) -> [String; 12] {
        let camera_rays = f64::from(self.width) * f64::from(self.height) * f64::from(self.samples);
        let ([trace, trace_spread], [frame, frame_spread]) =
            (self.trace_ms.cells(), self.frame_ms.cells());
        [
            self.scene.clone(),
            format!("{}x{}", self.width, self.height),
            self.route.clone(),
            figure(self.compile_ms),
            figure(self.build_ms),
            figure(self.device_bytes as f64 / 1e6),
            trace,
            trace_spread,
            frame,
            frame_spread,
            figure(1e3 / self.frame_ms.median),
            figure(camera_rays / self.trace_ms.median / 1e3),
        ]
    }
}

/// About three significant figures, without an exponent.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&threshold| value < threshold).count();
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spread_takes_the_middle_and_the_nearest_rank() {
        let times: Vec<_> = (1..=40).rev().map(Duration::from_millis).collect();
        assert_eq!(Spread::of(&times), Spread { median: 20.5, min: 1.0, p95: 38.0 });
        assert_eq!(Spread::of(&times[..1]), Spread { median: 40.0, min: 40.0, p95: 40.0 });
    }

    #[test]
    fn rates_come_from_the_medians() {
        let spread = |median| Spread { median, min: 0.5, p95: 12.0 };
        let measurement = Measurement {
            scene: "a.kdl".to_owned(),
            width: 1000,
            height: 500,
            shading: "classic",
            samples: 2,
            route: "none".to_owned(),
            compile_ms: 1234.6,
            build_ms: 1.0,
            device_bytes: 2_500_000,
            trace_ms: spread(2.0),
            frame_ms: spread(4.0),
        };
        let expected = "a.kdl 1000x500 none 1235 1.00 2.50 2.00 0.500-12.0 4.00 0.500-12.0 250 500";
        assert_eq!(measurement.cells().join(" "), expected);
    }
}
