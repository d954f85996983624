//! `isolume devices`

use super::print;
use crate::cl::Device;
use crate::error::Result;
use crate::interop::{Gl, Presenter};

pub(super) fn run() -> Result<()> {
    let devices = Device::all()?;
    let default = Device::choose(None).ok().map(|device| device.index);
    Gl::offscreen(|gl| {
        match &gl {
            Ok(gl) => print(&format!("OpenGL: {}", gl.description()))?,
            Err(error) => print(&format!("OpenGL: none: {error}"))?,
        }
        for device in &devices {
            print(&format!(
                "\n{}: {}{}\n   {}, {} compute units, {:.1} GiB\n   {}, driver {}\n   {}",
                device.index,
                device.name,
                if default == Some(device.index) { " (default)" } else { "" },
                if device.is_gpu { "GPU" } else { "CPU" },
                device.compute_units,
                device.memory_bytes as f64 / f64::from(1 << 30),
                device.platform_name,
                device.driver,
                presentation(gl.as_ref().ok(), device),
            ))?;
        }
        Ok(())
    })
}

fn presentation(gl: Option<&Gl>, device: &Device) -> String {
    if let Some(defect) = device.defect {
        return format!("cannot render: {defect}");
    }
    let Some(gl) = gl else {
        return "route: none, for lack of OpenGL; `render` and `bench` work".to_owned();
    };
    match Presenter::open(gl, device, None) {
        Ok(mut presenter) => match presenter.take_fallback_reason() {
            Some(reason) => format!("route: {}, because {reason}", presenter.route()),
            None => format!("route: {}", presenter.route()),
        },
        Err(error) => format!("route: none, because {error}"),
    }
}
