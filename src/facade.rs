//! Rendering from another program.

use std::path::Path;

use image::RgbaImage;

use crate::error::{ErrorKind, Result};
use crate::math::Size;
use crate::render::{CompiledScene, RenderSettings, Renderer, Shading};
use crate::scene::graph::Viewpoint;
use crate::scene::{Bindings, Rule, Scene};
use crate::self_test::LazyDevice;
use crate::{MAX_SAMPLES, output, self_test};

/// How to [`render`]. Start from [`Options::default`], which is what `isolume render` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The picture's width in pixels.
    pub width: u32,
    /// The picture's height in pixels.
    pub height: u32,
    /// Samples a pixel. The default, 0, stands for the shading's own number: 256 for
    /// [`Shading::Path`], else 16. With 1, each ray goes through its pixel's centre.
    pub samples: u32,
    /// How surfaces are lit.
    pub shading: Shading,
    /// The value of `t` in the scene's expressions, in seconds.
    pub time: f64,
    /// Values for the scene's params, by name.
    pub params: Vec<(String, f64)>,
    /// A device's number or part of its name, as `isolume devices` lists them; else the best GPU.
    pub device: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            width: Size::FULL_HD.width,
            height: Size::FULL_HD.height,
            samples: 0,
            shading: Shading::default(),
            time: 0.0,
            params: Vec::new(),
            device: None,
        }
    }
}

/// A rendered picture.
#[derive(Clone, Debug)]
pub struct Picture(RgbaImage);

impl Picture {
    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.0.width()
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.0.height()
    }

    /// Four bytes a pixel, in sRGB, row by row from the top left.
    pub fn rgba(&self) -> &[u8] {
        &self.0
    }

    /// Writes a PNG, which replaces an existing file only once it is complete.
    ///
    /// # Errors
    /// The file cannot be written.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        output::save_png(path.as_ref(), &self.0)
    }
}

/// Renders `scene` from its own camera. Needs an OpenCL device, but no display.
///
/// # Errors
/// An option or one of the scene's numbers is out of range, or OpenCL is missing or fails.
pub fn render(scene: &Scene, options: &Options) -> Result<Picture> {
    let size = Size::checked(options.width, options.height)
        .map_err(|why| ErrorKind::InvalidInput.error(why))?;
    let settings = RenderSettings { shading: options.shading, ..RenderSettings::default() };
    let samples = if options.samples == 0 { settings.default_samples() } else { options.samples };
    if samples > MAX_SAMPLES {
        return Err(
            ErrorKind::InvalidInput.error(format!("`samples` must be at most {MAX_SAMPLES}"))
        );
    }
    let params = options.params.iter().map(|(name, value)| (name.as_str(), *value));
    for (name, value) in params.chain([("time", options.time)]) {
        Rule::Any.check(value).map_err(|wanted| {
            ErrorKind::InvalidInput.error(format!("`{name}` must be {wanted}"))
        })?;
    }
    let bindings =
        Bindings { time: options.time, params: options.params.clone(), ..Bindings::default() };
    let device =
        LazyDevice::new(scene, || Ok(self_test::choose(options.device.as_deref())?.device))?;
    let mut compiled = CompiledScene::calibrated(scene, &bindings, &device.calibrator)?;
    compiled.open_shutter(Viewpoint::default(), Viewpoint::default(), [0.0; 2], size.aspect())?;
    let camera = compiled.camera(Viewpoint::default(), size.aspect())?;

    let queue = device.queue()?;
    let mut renderer = Renderer::new(&queue, &compiled, settings, None)?;
    Ok(Picture(renderer.still(&queue, camera, size, samples)?))
}

#[cfg(test)]
mod device_tests {
    use super::*;

    #[test]
    fn each_shading_has_the_commands_samples_by_default() {
        let scene = Scene::from_kdl("ball.kdl", "sphere 1").unwrap();
        for (shading, usual) in [(Shading::Preview, 16), (Shading::Path, 256)] {
            let options = Options { width: 12, height: 8, shading, ..Options::default() };
            let with = |samples| render(&scene, &Options { samples, ..options.clone() }).unwrap().0;
            let default = render(&scene, &options).unwrap().0;
            assert!(default == with(usual) && default != with(usual / 2));
        }
    }
}
