//! All that decides a picture's pixels, apart from the scene's files.
//!
//! [`FLAGS`](super::flags::FLAGS) says once how each setting is read and written. The command line, a
//! recipe and a checkpoint's fingerprint all come from that table.

use std::time::Duration;

use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

use crate::MAX_SAMPLES;
use crate::accel::EvalMethod;
use crate::math::Size;
use crate::render::RenderSettings;
use crate::scene::Bindings;

#[derive(Clone, Copy, Debug, PartialEq, EnumMessage, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Denoiser {
    /// The filter of --denoise, on the device
    Builtin,
    /// Intel's Open Image Denoise, on the CPU; it must be installed
    Oidn,
}

#[derive(Clone, Debug)]
pub(crate) struct PictureSettings {
    pub size: Size,
    pub render_settings: RenderSettings,
    /// The samples a pixel that were asked for, if any.
    pub samples: Option<u32>,
    pub is_plain: bool,
    pub denoiser: Option<Denoiser>,
    /// How long each picture may take.
    pub time_limit: Option<Duration>,
    /// Whether a PNG has 16 bits a channel.
    pub is_deep: bool,
    /// A JPEG's quality. It is `None` in the recipe of any other format.
    pub quality: Option<u8>,
    pub bindings: Bindings,
}

impl Default for PictureSettings {
    fn default() -> Self {
        Self {
            size: Size::FULL_HD,
            render_settings: RenderSettings::DEFAULT,
            samples: None,
            is_plain: false,
            denoiser: None,
            time_limit: None,
            is_deep: false,
            quality: None,
            bindings: Bindings::default(),
        }
    }
}

impl PictureSettings {
    /// The evaluator that is asked for. `None` stands for the fastest.
    pub fn method(&self) -> Option<EvalMethod> {
        self.is_plain.then_some(EvalMethod::Plain)
    }

    pub fn samples_or_default(&self) -> u32 {
        let usual = if self.time_limit.is_some() {
            MAX_SAMPLES
        } else {
            self.render_settings.default_samples()
        };
        self.samples.unwrap_or(usual)
    }
}
