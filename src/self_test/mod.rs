//! Chooses a device that has given known answers.
//!
//! A driver can accept every call and still compile our kernels wrongly. So the first time that a device
//! and its driver are seen, both evaluators are held to the CPU reference, and the result is cached.

mod evaluators;
#[cfg(feature = "cli")]
pub(crate) mod features;
mod lazy_device;

use crate::accel::EvalMethod;
use crate::console::log;
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::cache::{Cache, Key};
use crate::gpu::cl::{self, Context, Device, Queue, Uuid};
pub(crate) use lazy_device::LazyDevice;

/// What a check has found wrong, if anything. An `Err` around it says that it could not be run.
pub(crate) type Finding = Option<String>;

/// The checks that every device must pass before it is used.
pub(crate) const EVALUATORS: [(&str, EvalMethod); 2] =
    [("generated code", EvalMethod::Generated), ("pruned grid", EvalMethod::Grid)];

pub(crate) struct Chosen {
    pub device: Device,
    /// Whether a better device has failed.
    pub is_second_choice: bool,
}

/// The device that `wanted` names, or else the best that passes. A named device that fails is an error.
pub(crate) fn choose(wanted: Option<&str>) -> Result<Chosen> {
    let (mut devices, mut failures) = (Device::all()?, Vec::new());
    loop {
        let device = match Device::choose_among(devices.clone(), wanted, None) {
            Err(cl::Error::NoDevice) if !failures.is_empty() => return Err(refusal(&failures)),
            device => device?,
        };
        let reason = match cached(&device).map_or_else(|| test(&device), Ok) {
            Ok(None) => {
                failures.iter().for_each(|failure| log!("note: passing over {failure}"));
                return Ok(Chosen { device, is_second_choice: !failures.is_empty() });
            }
            Ok(Some(reason)) => reason,
            // That says nothing of the device, and a slower one would be a surprise.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
            Err(error) => error.to_string(),
        };
        failures.push(format!("{}, which fails its self-test: {reason}", device.name));
        if wanted.is_some() {
            return Err(refusal(&failures));
        }
        devices.retain(|other| other.index != device.index);
    }
}

/// The device that [`choose`] would start from, without running anything.
pub(crate) fn likely_default(devices: &[Device], near: Option<Uuid>) -> Option<Device> {
    let passing = devices.iter().filter(|device| cached(device).flatten().is_none());
    Device::choose_among(passing.cloned().collect(), None, near).ok()
}

fn refusal(failures: &[String]) -> Error {
    ErrorKind::Device.error(format!(
        "cannot use {}\nUpdate its driver, or choose another device. `isolume devices --test` tries again, \
         and prints what a bug report needs.",
        failures.join("\ncannot use ")
    ))
}

/// What the last test of this device, driver and kernels found, if there has been one.
pub(crate) fn cached(device: &Device) -> Option<Finding> {
    let reason = Cache::of_user("devices")?.load(&key(device)?)?;
    Some((!reason.is_empty()).then(|| String::from_utf8_lossy(&reason).into_owned()))
}

pub(crate) fn remember(device: &Device, finding: &Finding) {
    let reason = finding.as_deref().unwrap_or_default();
    if let Some((cache, key)) = Cache::of_user("devices").zip(key(device)) {
        cache.store(&key, reason.as_bytes());
    }
}

/// There is none if memory is too short to read the scene.
fn key(device: &Device) -> Option<Key> {
    let scene = &evaluators::scene().ok()?;
    let [generated, grid] = EVALUATORS.map(|(_, method)| evaluators::source(scene, method));
    Some(Key::new(
        [&device.identity(), &device.options(0), &generated, &grid].map(String::as_bytes),
    ))
}

fn test(device: &Device) -> Result<Finding> {
    let queue = Queue::new(&Context::new(device)?)?;
    let mut finding = None;
    for (name, method) in EVALUATORS {
        finding = check_evaluator(&queue, method)?.map(|wrong| format!("with the {name}, {wrong}"));
        if finding.is_some() {
            break;
        }
    }
    remember(device, &finding);
    Ok(finding)
}

pub(crate) fn check_evaluator(queue: &Queue, method: EvalMethod) -> Result<Finding> {
    evaluators::check(queue, &evaluators::scene()?, method)
}
