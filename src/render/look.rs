//! What a picture shows, and the kernel functions that give it.

use clap::ValueEnum;

use crate::layout::kernel_file;

/// How surfaces are lit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shading {
    /// One fixed light with a hard shadow, on white: what published renderers are timed on.
    Classic,
    /// The scene's lights and materials, with soft shadows, occlusion, reflections and fog.
    #[default]
    Preview,
}

impl Shading {
    pub(crate) const ALL: [Self; 2] = [Self::Classic, Self::Preview];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Preview => "preview",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Pass {
    /// The shaded picture
    #[default]
    Color,
    /// White where a ray hits, else black
    Mask,
    /// World-space normals, from -1..1 to 0..1
    Normal,
    /// Base colours, unlit
    Albedo,
    /// A heat map of marching steps
    Steps,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Tonemap {
    #[default]
    Agx,
    Aces,
    None,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Look {
    pub shading: Shading,
    pub pass: Pass,
    pub tonemap: Tonemap,
}

impl Look {
    pub(super) fn is_preview(self) -> bool {
        (self.pass, self.shading) == (Pass::Color, Shading::Preview)
    }

    /// The side of the squares of pixels that share out their random directions.
    pub(super) fn strata(self) -> usize {
        if self.is_preview() { 4 } else { 1 }
    }

    /// Defines `SHADE` and `DEVELOP`.
    pub(super) fn source(self) -> String {
        let (shade, develop) = match (self.pass, self.shading, self.tonemap) {
            (Pass::Color, Shading::Preview, Tonemap::Agx) => ("preview", "agx"),
            (Pass::Color, Shading::Preview, Tonemap::Aces) => ("preview", "aces"),
            (Pass::Color, Shading::Preview, Tonemap::None) => ("preview", "srgb"),
            (Pass::Color, Shading::Classic, _) => ("classic", "srgb"),
            (Pass::Mask, ..) => ("mask", "linear"),
            (Pass::Normal, ..) => ("normal", "linear"),
            (Pass::Albedo, ..) => ("albedo", "srgb"),
            (Pass::Steps, ..) => ("steps", "heat"),
        };
        let functions = match shade {
            "preview" => concat!(kernel_file!("microfacet.cl"), kernel_file!("shade_preview.cl")),
            _ => kernel_file!("shade_simple.cl"),
        };
        format!("{functions}#define SHADE shade_{shade}\n#define DEVELOP develop_{develop}\n")
    }
}
