//! What a picture shows, and the kernel functions that give it.

use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

/// How surfaces are lit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shading {
    /// One fixed light with a hard shadow, on white: what published renderers are timed on.
    Classic,
    /// The scene's lights and materials, with soft shadows, occlusion, reflections and fog.
    #[default]
    Preview,
    /// The scene with all bounced light, by path tracing. It wants hundreds of samples.
    Path,
}

impl Shading {
    pub(crate) const ALL: [Self; 3] = [Self::Classic, Self::Preview, Self::Path];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Preview => "preview",
            Self::Path => "path",
        }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, EnumMessage, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Pass {
    /// The shaded picture
    #[default]
    Color,
    /// White where a ray hits, else black
    Mask,
    /// The distance along the ray, from black at the camera to white behind the shapes
    Depth,
    /// World-space normals, from -1..1 to 0..1
    Normal,
    /// Base colours, unlit
    Albedo,
    /// A heat map of marching steps
    Steps,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, EnumMessage, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Tonemap {
    #[default]
    Agx,
    Aces,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RenderSettings {
    pub shading: Shading,
    pub pass: Pass,
    pub tonemap: Tonemap,
    pub dithers: bool,
    pub seed: u32,
    /// How often a path may be scattered.
    pub bounces: u32,
    /// The least roughness of what a path meets after a matt surface.
    pub caustic_blur: f64,
    /// The most that light which has been scattered twice adds to a sample.
    pub clamp: Option<f64>,
    /// Whether camera rays that hit nothing give no light and no cover.
    pub is_transparent: bool,
    /// Whether each pixel also sums its first hit's albedo, normal and depth.
    pub has_aovs: bool,
    /// Whether the picture is to be denoised.
    pub is_denoised: bool,
    /// Whether it is a window's, and so is filtered with earlier frames until it has all its samples.
    pub is_live: bool,
}

impl Default for RenderSettings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl RenderSettings {
    pub const DEFAULT: Self = Self {
        shading: Shading::Preview,
        pass: Pass::Color,
        tonemap: Tonemap::Agx,
        dithers: true,
        seed: 0,
        bounces: 16,
        caustic_blur: 0.3,
        clamp: None,
        is_transparent: false,
        has_aovs: false,
        is_denoised: false,
        is_live: false,
    };

    pub fn default_samples(self) -> u32 {
        if self.is_path() { 256 } else { 16 }
    }

    /// Whether it shows the scene's own light.
    pub fn is_lit(self) -> bool {
        self.pass == Pass::Color && self.shading != Shading::Classic
    }

    /// Whether its pixels are numbers, which no colour management may change.
    pub fn is_data(self) -> bool {
        !matches!(self.pass, Pass::Color | Pass::Albedo)
    }

    pub fn is_path(self) -> bool {
        self.is_lit() && self.shading == Shading::Path
    }

    pub fn is_preview(self) -> bool {
        self.is_lit() && !self.is_path()
    }

    /// Whether colours are dithered. Without a tone map they are not, so that values are exact.
    pub(super) fn is_dithered(self) -> bool {
        self.dithers && self.tonemap != Tonemap::None
    }

    /// Whether frames are merged with a history. Unlit ones have no noise, and trace faster than that.
    pub(super) fn has_history(self) -> bool {
        self.is_live && self.is_lit()
    }

    /// Whether each pixel also sums what the denoiser needs.
    pub(super) fn has_guides(self) -> bool {
        self.is_denoised || self.has_history()
    }

    /// The words of the accumulation buffer for each pixel.
    pub fn words(self) -> usize {
        if self.has_aovs { 3 } else { 1 }
    }
}
