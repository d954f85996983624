//! How the work behind the picture stands.

use std::path::PathBuf;
use std::time::Duration;

use crate::math::Size;
use crate::viewer::command::Source;
use crate::viewer::progressive::Timing;

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::viewer) struct Status {
    pub name: String,
    /// The file that a built-in scene has taken the place of.
    pub left_file: Option<Source>,
    pub folder: PathBuf,
    pub error: Option<String>,
    pub is_compiling: bool,
    pub progress: Option<crate::progress::Report>,
    pub awaits_screenshot: bool,
    /// Done and wanted, once there is a picture.
    pub samples: Option<[u32; 2]>,
    pub draft: Option<Size>,
    pub timing: Timing,
    pub reload_time: Option<Duration>,
    pub route: String,
    pub device: String,
}

impl Status {
    /// Figures change with the picture, and are shown with that.
    pub fn differs_from(&self, old: &Self) -> bool {
        *self
            != Self { samples: self.samples, draft: self.draft, timing: self.timing, ..old.clone() }
    }

    pub fn title(&self) -> String {
        let state = match self {
            Self { error: Some(_), .. } => " (has an error)",
            Self { is_compiling: true, .. } => " (compiling)",
            Self { awaits_screenshot: true, .. } => " (saves when finished)",
            _ => "",
        };
        let time = milliseconds(self.timing.trace + self.timing.hand_over);
        let figures = self
            .samples
            .map(|[done, wanted]| format!(" | {time} | {} | {done}/{wanted} samples", self.route));
        format!("{}{state}{} | isolume", self.name, figures.unwrap_or_default())
    }
}

pub(super) fn milliseconds(time: Duration) -> String {
    let time = time.as_secs_f64() * 1e3;
    format!("{time:.*} ms", if time < 1.0 { 2 } else { usize::from(time < 100.0) })
}
