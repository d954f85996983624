//! `isolume devices`

use std::cell::Cell;
use std::time::Instant;

use serde::Serialize;

use super::print;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{Context, Device, Queue, REGISTERS};
use crate::interop::{Gl, Link, Route};
use crate::self_test::{self, Finding};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Also hold each device to known answers, and print what a bug report needs
    #[arg(long)]
    test: bool,
}

#[derive(Serialize)]
struct Listing {
    version: &'static str,
    system: String,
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
    platform_version: String,
    language: String,
    max_buffer_bytes: u64,
    max_group_sides: Vec<usize>,
    build_options: String,
    extensions: String,
    defect: Option<String>,
    route: String,
    routes: Vec<Trial>,
    tests: Vec<Test>,
}

#[derive(Serialize)]
struct Test {
    name: &'static str,
    passes: bool,
    reason: Option<String>,
    seconds: f64,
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
    let opengl = gl.map(|gl| OpenGl { renderer: gl.renderer(), binding: gl.binding() });
    let has_failed = Cell::new(false);
    let tested = devices.iter().map(|device| {
        let tests =
            if arguments.test && device.defect.is_none() { test(device) } else { Vec::new() };
        has_failed.set(has_failed.get() || tests.iter().any(|test| !test.passes));
        (device, tests)
    });
    let entry = |(device, tests): (&Device, _)| {
        let default = self_test::likely_default(&devices, gl.and_then(Gl::device_uuid));
        let is_default = default.is_some_and(|default| default.index == device.index);
        Entry::new(device.clone(), is_default, gl, tests)
    };

    let system = format!("{} {}", std::env::consts::OS, std::env::consts::ARCH);
    let version = env!("CARGO_PKG_VERSION");
    if arguments.json {
        // The default depends on every device's test.
        let tested: Vec<_> = tested.collect();
        let devices = tested.into_iter().map(entry).collect();
        let listing = Listing { version, system, opengl, opengl_error, devices };
        print(&serde_json::to_string_pretty(&listing).expect("it is plain data"))?;
    } else {
        if arguments.test {
            print(&format!("isolume {version} on {system}"))?;
        }
        print(&match opengl {
            Some(OpenGl { renderer, binding }) => format!("OpenGL: {renderer}, over {binding}"),
            None => format!("OpenGL: none: {}", opengl_error.unwrap_or_default()),
        })?;
        // Devices are printed one at a time, so that a driver that stalls or crashes leaves the earlier
        // ones shown.
        tested.map(entry).try_for_each(|entry| print(&entry.text()))?;
    }
    match has_failed.get() {
        true => Err(ErrorKind::Device
            .error("a device has failed; please put all of this output in a bug report")),
        false => Ok(()),
    }
}

/// Runs every check, and caches what the evaluators' have found.
fn test(device: &Device) -> Vec<Test> {
    let run = |name, check: &dyn Fn(&Queue) -> Result<Finding>| {
        let start = Instant::now();
        // A check that has broken its context must not take the next one with it.
        let outcome = (|| check(&Queue::new(&Context::new(device)?)?))();
        let is_conclusive = outcome.is_ok();
        let reason = outcome.unwrap_or_else(|error| Some(error.to_string()));
        (
            Test { name, passes: reason.is_none(), reason, seconds: start.elapsed().as_secs_f64() },
            is_conclusive,
        )
    };
    let evaluators = self_test::EVALUATORS
        .map(|(name, method)| run(name, &|queue| self_test::check_evaluator(queue, method)));
    if evaluators.iter().all(|(_, is_conclusive)| *is_conclusive) {
        let finding = |(test, _): &(Test, bool)| {
            Some(format!("with the {}, {}", test.name, test.reason.as_ref()?))
        };
        self_test::remember(device, &evaluators.iter().find_map(finding));
    }
    let others = self_test::features::CHECKS.map(|(name, check)| run(name, &check));
    evaluators.into_iter().chain(others).map(|(test, _)| test).collect()
}

impl Entry {
    fn new(device: Device, default: bool, gl: Option<&Gl>, tests: Vec<Test>) -> Self {
        let failure = || Some(format!("it fails its self-test: {}", self_test::cached(&device)??));
        let defect = device.defect.map(str::to_owned).or_else(failure);
        let gl = gl.filter(|_| defect.is_none());
        let trial = |gl, route: Route| {
            let refusal = Link::try_route(gl, &device, route).err();
            let (reason, remedy) = refusal.map(|refusal| (refusal.reason, refusal.remedy)).unzip();
            Trial { route: route.to_string(), works: reason.is_none(), reason, remedy }
        };
        let routes: Vec<_> =
            gl.iter().flat_map(|gl| Route::ALL.iter().map(|&route| trial(gl, route))).collect();
        Self {
            build_options: device.options(REGISTERS),
            index: device.index,
            name: device.name,
            default,
            kind: if device.is_gpu { "gpu" } else { "cpu" },
            compute_units: device.compute_units,
            memory_bytes: device.memory_bytes,
            platform: device.platform_name,
            driver: device.driver,
            platform_version: device.platform_version,
            language: device.language,
            max_buffer_bytes: device.max_buffer_bytes,
            max_group_sides: device.max_group_sides,
            extensions: device.extensions.split_whitespace().collect::<Vec<_>>().join(" "),
            defect,
            tests,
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
            match &self.defect {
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
        if !self.tests.is_empty() {
            let largest = self.max_buffer_bytes >> 20;
            lines.extend([
                format!("{}; {}", self.platform_version, self.language),
                format!(
                    "buffers up to {largest} MiB, work-groups up to {:?}",
                    self.max_group_sides
                ),
                format!("build options: {}", self.build_options),
                format!("extensions: {}", self.extensions),
                "tests:".to_owned(),
            ]);
        }
        for Test { name, reason, seconds, .. } in &self.tests {
            let result = reason.as_ref().map_or("passes".to_owned(), |why| format!("FAILS: {why}"));
            lines.push(format!("  {name:17} {seconds:5.1} s  {result}"));
        }
        lines.join("\n   ")
    }
}
