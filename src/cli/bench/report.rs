//! The results of `isolume bench`, as JSON, as CSV and as a table.

use std::time::Duration;

use serde::Serialize;

use super::orbit::OrbitResult;
use crate::math::Size;
use crate::render::{Pass, RenderSettings};

#[derive(Serialize)]
pub(super) struct Report<'a> {
    pub device: &'a str,
    pub results: Vec<Measurement>,
}

#[derive(Clone, Serialize)]
pub(super) struct Measurement {
    pub scene: String,
    pub width: u32,
    pub height: u32,
    pub shading: &'static str,
    pub pass: &'static str,
    pub samples: u32,
    pub route: String,
    pub plain: bool,
    pub shapes: usize,
    pub compile_ms: f64,
    pub build_ms: f64,
    pub device_bytes: usize,
    pub trace_ms: Spread,
    pub frame_ms: Spread,
    pub overlap: bool,
    pub longest_launch_ms: f64,
    pub read_ms: f64,
    pub bake_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orbit: Option<OrbitResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slide_ms: Option<Spread>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Spread {
    pub median: f64,
    pub min: f64,
    pub p95: f64,
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Spread {
    /// `times` must not be empty.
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

pub(super) fn heading(
    device: &str,
    render_settings: RenderSettings,
    samples: u32,
    orbit: Option<f64>,
) -> String {
    let shown = match render_settings.pass {
        Pass::Color => format!("{} shading", render_settings.shading.name()),
        pass => format!("{} pass", <&str>::from(pass)),
    };
    let plural = if samples == 1 { "" } else { "s" };
    let orbit = orbit.map(|speed| format!("drafts at {speed} degrees a second against "));
    format!(
        "{device}: {shown}, {}{samples} sample{plural} a pixel, medians",
        orbit.unwrap_or_default()
    )
}

impl Report<'_> {
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain numbers and strings serialise")
    }

    pub fn csv(&self) -> String {
        const TITLES: &str = "device,scene,width,height,shading,pass,samples,route,plain,shapes,compile_ms,build_ms,device_bytes,\
            trace_ms_median,trace_ms_min,trace_ms_p95,frame_ms_median,frame_ms_min,frame_ms_p95,overlap,longest_launch_ms,read_ms,bake_ms";
        const OF_ORBITS: &str =
            ",degrees_per_second,draft_width,draft_height,draft_samples,psnr_db";
        const OF_SLIDES: &str = ",slide_ms_median,slide_ms_min,slide_ms_p95";
        let of_orbits = if self.has_orbits() { OF_ORBITS } else { "" };
        let of_slides = if self.has_slides() { OF_SLIDES } else { "" };
        let titles = format!("{TITLES}{of_orbits}{of_slides}\n");
        let mut writer =
            csv::WriterBuilder::new().has_headers(false).from_writer(titles.into_bytes());
        for row in &self.results {
            let row = Measurement { scene: inert(&row.scene), ..row.clone() };
            writer
                .serialize((inert(self.device), row))
                .expect("plain numbers and strings serialise");
        }
        let bytes = writer.into_inner().expect("memory takes any bytes");
        String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()
    }

    pub fn table(&self) -> String {
        let titles = [
            "scene",
            "shapes",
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
        let mut rows = vec![titles.map(str::to_owned).to_vec()];
        rows.extend(self.results.iter().map(|result| result.cells().to_vec()));
        if self.has_slides() {
            rows[0].extend(["slide ms", "min-p95"].map(str::to_owned));
            for (row, slide) in
                rows[1..].iter_mut().zip(self.results.iter().flat_map(|it| it.slide_ms))
            {
                row.extend(slide.cells());
            }
        }
        if self.has_orbits() {
            rows[0].extend(["draft", "samples", "dB"].map(str::to_owned));
            for (row, orbit) in
                rows[1..].iter_mut().zip(self.results.iter().flat_map(|it| it.orbit))
            {
                let draft = Size { width: orbit.draft_width, height: orbit.draft_height };
                row.extend([
                    draft.to_string(),
                    orbit.draft_samples.to_string(),
                    figure(orbit.psnr_db),
                ]);
            }
        } else if self.results.iter().any(|result| result.plain) {
            rows[0].push("speed-up".to_owned());
            for (index, row) in rows[1..].iter_mut().enumerate() {
                row.push(
                    self.speed_up(index).map(|factor| figure(factor) + "x").unwrap_or_default(),
                );
            }
        }
        let width = |column: usize| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
        };
        let line = |row: &Vec<String>| {
            let cells = row.iter().enumerate().map(|(column, cell)| match column {
                0 => format!("{cell:<0$}", width(column)),
                _ => format!("{cell:>0$}", width(column) + 2),
            });
            cells.collect::<String>().trim_end().to_owned()
        };
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn has_orbits(&self) -> bool {
        self.results.iter().any(|result| result.orbit.is_some())
    }

    fn has_slides(&self) -> bool {
        self.results.iter().any(|result| result.slide_ms.is_some())
    }

    /// How many times as fast as its baseline, which comes before it, a result is traced.
    fn speed_up(&self, index: usize) -> Option<f64> {
        let own = Some(&self.results[index]).filter(|own| !own.plain)?;
        let baseline = self.results[..index]
            .iter()
            .rfind(|other| other.plain && other.size() == own.size())?;
        Some(baseline.trace_ms.median / own.trace_ms.median)
    }
}

/// A spreadsheet would run a cell that starts like a formula.
fn inert(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

impl Measurement {
    pub fn size(&self) -> Size {
        Size { width: self.width, height: self.height }
    }

    fn label(&self) -> String {
        format!("{}{}", self.scene, if self.plain { " (plain)" } else { "" })
    }

    fn cells(&self) -> [String; 13] {
        let traced = self.orbit.map(|it| [it.draft_width, it.draft_height, it.draft_samples]);
        let camera_rays: f64 = traced
            .unwrap_or([self.width, self.height, self.samples])
            .map(f64::from)
            .iter()
            .product();
        let ([trace, trace_spread], [frame, frame_spread]) =
            (self.trace_ms.cells(), self.frame_ms.cells());
        [
            self.label(),
            self.shapes.to_string(),
            self.size().to_string(),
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

/// Writes about three significant figures, without an exponent.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&threshold| value < threshold).count();
    format!("{value:.decimals$}")
}

#[cfg(test)]
pub(super) mod tests {
    use std::collections::HashMap;

    use super::*;

    pub fn measurement(scene: &str, width: u32, trace_ms: f64) -> Measurement {
        let spread = |median| Spread { median, min: 0.5, p95: 12.0 };
        Measurement {
            scene: scene.to_owned(),
            width,
            height: 500,
            shading: "classic",
            pass: "color",
            samples: 2,
            route: "none".to_owned(),
            plain: false,
            overlap: false,
            longest_launch_ms: 0.0,
            read_ms: 0.0,
            bake_ms: 0.0,
            orbit: None,
            slide_ms: None,
            shapes: 7,
            compile_ms: 1234.6,
            build_ms: 1.0,
            device_bytes: 2_500_000,
            trace_ms: spread(trace_ms),
            frame_ms: spread(2.0 * trace_ms),
        }
    }

    #[test]
    fn spread_takes_the_middle_and_the_nearest_rank() {
        let times: Vec<_> = (1..=40).rev().map(Duration::from_millis).collect();
        assert_eq!(Spread::of(&times), Spread { median: 20.5, min: 1.0, p95: 38.0 });
        assert_eq!(Spread::of(&times[..1]), Spread { median: 40.0, min: 40.0, p95: 40.0 });
    }

    #[test]
    fn rates_come_from_the_medians() {
        let expected =
            "a.kdl 7 1000x500 none 1235 1.00 2.50 2.00 0.500-12.0 4.00 0.500-12.0 250 500";
        assert_eq!(measurement("a.kdl", 1000, 2.0).cells().join(" "), expected);
    }

    #[test]
    fn a_speed_up_is_over_the_baseline_of_the_same_scene_and_size() {
        let plain =
            |scene, width, time| Measurement { plain: true, ..measurement(scene, width, time) };
        let results = vec![
            plain("a", 100, 8.0),
            plain("a", 200, 30.0),
            measurement("a", 100, 2.0),
            measurement("a", 200, 3.0),
            plain("b", 100, 5.0),
            measurement("b", 100, 1.0),
        ];
        let table = Report { device: "", results }.table();
        let factors: Vec<_> = table.split_whitespace().filter(|word| word.ends_with('x')).collect();
        assert_eq!(factors, ["4.00x", "10.0x", "5.00x"]);
    }

    #[test]
    fn csv_has_a_title_for_each_cell_and_keeps_names_as_text() {
        let results = vec![measurement("=A1,\"b\"\n.kdl", 1000, 2.0)];
        let text = Report { device: "card, fast", results }.csv();
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let row: HashMap<String, String> = reader.deserialize().next().unwrap().unwrap();
        let cells =
            ["device", "scene", "shapes", "device_bytes", "trace_ms_median", "frame_ms_p95"]
                .map(|title| &row[title]);
        assert_eq!(cells, ["card, fast", "'=A1,\"b\"\n.kdl", "7", "2500000", "2.0", "12.0"]);
    }
}
