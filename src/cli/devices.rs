//! `isolume devices`

use serde::Serialize;

use super::print;
use crate::error::Result;
use crate::gpu::cl::Device;
use crate::interop::{Gl, Link, Route};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    opengl: Option<OpenGl>,
    opengl_error: Option<String>,
    devices: Vec<Entry>,
}

#[derive(Serialize)]
struct OpenGl {
    renderer: String,
    binding: &'static str,
}

#[derive(Serialize)]
struct Entry {
    index: usize,
    name: String,
    default: bool,
    kind: &'static str,
    compute_units: u32,
    memory_bytes: u64,
    platform: String,
    driver: String,
    defect: Option<&'static str>,
    route: String,
    routes: Vec<Trial>,
}

#[derive(Serialize)]
struct Trial {
    route: String,
    works: bool,
    reason: Option<String>,
    remedy: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let devices = Device::all()?;
    let gl = Gl::offscreen();
    let (gl, opengl_error) = (gl.as_ref().ok(), gl.as_ref().err().map(ToString::to_string));
    let default = Device::choose_near(None, gl.and_then(Gl::device_uuid)).ok();
    let opengl = gl.map(|gl| OpenGl { renderer: gl.renderer(), binding: gl.binding() });
    let entries = devices.into_iter().map(|device| {
        let is_default = default.as_ref().is_some_and(|default| default.index == device.index);
        Entry::new(device, is_default, gl)
    });

    if arguments.json {
        let listing = Listing { opengl, opengl_error, devices: entries.collect() };
        return print(&serde_json::to_string_pretty(&listing).expect("it is plain data"));
    }
    print(&match opengl {
        Some(OpenGl { renderer, binding }) => format!("OpenGL: {renderer}, over {binding}"),
        None => format!("OpenGL: none: {}", opengl_error.unwrap_or_default()),
    })?;
    // Devices are printed one at a time, so that a driver that stalls or crashes leaves the earlier
    // ones shown.
    entries.into_iter().try_for_each(|entry| print(&entry.text()))
}

impl Entry {
    fn new(device: Device, default: bool, gl: Option<&Gl>) -> Self {
        let gl = gl.filter(|_| device.defect.is_none());
        let trial = |gl, route: Route| {
            let refusal = Link::try_route(gl, &device, route).err();
            let (reason, remedy) = refusal.map(|refusal| (refusal.reason, refusal.remedy)).unzip();
            Trial { route: route.to_string(), works: reason.is_none(), reason, remedy }
        };
        let routes: Vec<_> =
            gl.iter().flat_map(|gl| Route::ALL.iter().map(|&route| trial(gl, route))).collect();
        Self {
            index: device.index,
            name: device.name,
            default,
            kind: if device.is_gpu { "gpu" } else { "cpu" },
            compute_units: device.compute_units,
            memory_bytes: device.memory_bytes,
            platform: device.platform_name,
            driver: device.driver,
            defect: device.defect,
            route: routes
                .iter()
                .find(|trial| trial.works)
                .map_or("none", |trial| &trial.route)
                .into(),
            routes,
        }
    }

    fn text(&self) -> String {
        let mut lines = vec![
            format!(
                "\n{}: {}{}",
                self.index,
                self.name,
                if self.default { " (default)" } else { "" }
            ),
            format!(
                "{}, {} compute units, {:.1} GiB",
                self.kind.to_uppercase(),
                self.compute_units,
                self.memory_bytes as f64 / f64::from(1 << 30),
            ),
            format!("{}, driver {}", self.platform, self.driver),
            match self.defect {
                Some(defect) => format!("cannot render: {defect}"),
                None if self.routes.is_empty() => {
                    "route: none, for lack of OpenGL; `render` and `bench` work".to_owned()
                }
                None => format!("route: {}", self.route),
            },
        ];
        for Trial { route, reason, remedy, .. } in &self.routes {
            let result = reason.as_ref().map_or("works".to_owned(), |why| format!("fails: {why}"));
            lines.push(format!("  {route:9} {result}"));
            lines.extend(remedy.iter().map(|remedy| format!("  {:9} {remedy}", "")));
        }
        lines.join("\n   ")
    }
}
