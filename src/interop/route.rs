//! The routes, and what to tell a user when one is closed.

use std::fmt;
use std::str::FromStr;

use super::{Gl, SharingError};
use crate::error::{Error, ErrorKind};
use crate::gpu::cl::Device;

/// How what one API writes reaches the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// Kernels use OpenGL's own memory, through `cl_khr_gl_sharing`.
    Shared,
    /// OpenCL and OpenGL both import one Vulkan allocation. It is for textures on Linux; buffers
    /// are copied.
    External,
    /// Each API has its own memory, and the host carries the contents across. It works between any
    /// two devices.
    Copy,
}

impl Route {
    /// Every route, in the order in which they are tried.
    pub const ALL: &[Self] = &[Self::Shared, Self::External, Self::Copy];
}

/// `shared`, `external` or `copy`.
impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Shared => "shared",
            Self::External => "external",
            Self::Copy => "copy",
        })
    }
}

impl FromStr for Route {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let route = Self::ALL.iter().find(|route| route.to_string() == name);
        route.copied().ok_or_else(|| {
            ErrorKind::InvalidInput
                .error(format!("`{name}` is not a route; they are shared, external and copy"))
        })
    }
}

/// Why a route is not in use. The words are for people, and may change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The route that was tried.
    pub route: Route,
    /// What went wrong.
    pub reason: String,
    /// What the user could do about it.
    pub remedy: String,
}

impl Refusal {
    pub(super) fn new(route: Route, fault: &SharingError, gl: &Gl, device: &Device) -> Self {
        let machine = Machine {
            is_gpu: device.is_gpu,
            is_nvidia: device.is_nvidia,
            is_egl: gl.binding() == "EGL",
            is_gl_elsewhere: gl.device_uuid().zip(device.uuid).is_some_and(|(gl, cl)| gl != cl),
            is_gl_software: ["llvmpipe", "softpipe"]
                .iter()
                .any(|name| gl.renderer().contains(name)),
        };
        Self { route, reason: fault.to_string(), remedy: machine.remedy(route, fault).to_owned() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { route, reason, remedy } = self;
        write!(formatter, "the `{route}` route does not work here: {reason}. {remedy}")
    }
}

/// What a driver's status does not say.
#[derive(Clone, Copy, Default)]
struct Machine {
    is_gpu: bool,
    is_nvidia: bool,
    is_egl: bool,
    is_gl_elsewhere: bool,
    is_gl_software: bool,
}

impl Machine {
    fn remedy(self, route: Route, fault: &SharingError) -> &'static str {
        const UPDATE: &str = "Update the GPU's driver, and tell its maker if that does not help.";
        let is_elsewhere = self.is_gl_elsewhere || matches!(fault, SharingError::OtherDevice);
        match fault {
            _ if route == Route::Copy => "Update the driver, or choose another device.",
            _ if route == Route::External && !cfg!(target_os = "linux") => "Use another route.",
            _ if !self.is_gpu => {
                "A CPU has no memory in common with OpenGL. Keep to `copy`, or use a GPU with its \
                 OpenCL driver."
            }
            _ if is_elsewhere && self.is_gl_software => {
                "OpenGL is drawing in software. Install the GPU's OpenGL driver, and use a \
                 display that it serves."
            }
            _ if is_elsewhere && self.is_nvidia => {
                "Move OpenGL to this GPU with __NV_PRIME_RENDER_OFFLOAD=1 \
                 __GLX_VENDOR_LIBRARY_NAME=nvidia, or choose the device that it runs on."
            }
            _ if is_elsewhere => {
                "Move OpenGL to this GPU (DRI_PRIME=1 with Mesa, else the system's graphics \
                 settings), or choose the device that it runs on."
            }
            _ if route == Route::Shared && self.is_nvidia && self.is_egl => {
                "NVIDIA's OpenCL shares only with GLX. Use `external`, which copies nothing \
                 either, or an X display."
            }
            #[cfg(target_os = "linux")]
            SharingError::NoVulkan(_) => {
                "Install Vulkan's loader (libvulkan1) and the GPU's Vulkan driver."
            }
            SharingError::Lack(_) => "A newer driver may have it.",
            _ => UPDATE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remedy_fits_the_machine() {
        let gpu = Machine { is_gpu: true, ..Machine::default() };
        let nvidia = Machine { is_nvidia: true, ..gpu };
        let refused = SharingError::Unsuitable("refused");
        for (machine, fault, words) in [
            (Machine::default(), &refused, "A CPU"),
            (gpu, &refused, "Update"),
            (gpu, &SharingError::OtherDevice, "DRI_PRIME"),
            (Machine { is_gl_elsewhere: true, ..nvidia }, &refused, "__NV_PRIME"),
            (Machine { is_gl_software: true, ..nvidia }, &SharingError::OtherDevice, "in software"),
            (Machine { is_egl: true, ..nvidia }, &refused, "only with GLX"),
        ] {
            let remedy = machine.remedy(Route::Shared, fault);
            assert!(remedy.contains(words), "{remedy}");
        }
    }

    #[test]
    fn routes_are_read_as_they_are_written() {
        for route in Route::ALL {
            assert_eq!(route.to_string().parse::<Route>().unwrap(), *route);
        }
        assert!("zero-copy".parse::<Route>().unwrap_err().to_string().contains("external"));
    }
}
