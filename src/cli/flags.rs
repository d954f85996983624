//! Flags that several subcommands share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use crate::MAX_SAMPLES;
use crate::console::log;
use crate::error::Result;
use crate::evaluate::Method;
use crate::gpu::cl::Device;
use crate::interop::{LinkOptions, Route};
use crate::render::{Camera, Look, Pass, Shading, Tonemap, World};
use crate::scene::catalog::STOPS;
use crate::scene::model::{Lens, Projection, Section, Vec3, Viewpoint};
use crate::scene::{Bindings, Rule};
use crate::size::Size;

#[derive(Args)]
#[command(next_help_heading = "Scene")]
pub(super) struct SceneFlags {
    /// Give a `param` another value; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, f64)>,
    /// The value of `t` in expressions
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = number, allow_hyphen_values = true)]
    time: f64,
    /// Cut the shapes open: x=0.5 takes away all beyond that, and -x=0.5 all before it
    #[arg(long, value_name = "AXIS=OFFSET", allow_hyphen_values = true)]
    section: Option<Section>,
    /// Make each volume that has no `level` the solid of all that has at least this value
    #[arg(long, value_name = "VALUE", value_parser = |text: &str| number_by(Rule::VoxelValue, text), allow_hyphen_values = true)]
    level: Option<f64>,
}

impl SceneFlags {
    pub fn bindings(&self) -> Bindings {
        let Self { time, section, level, .. } = *self;
        Bindings { time, params: self.settings.clone(), section, level, ..Bindings::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Camera")]
pub(super) struct CameraFlags {
    /// Where the camera stands
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    from: Option<Vec3>,
    /// What it looks at
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    to: Option<Vec3>,
    /// Its vertical field of view
    #[arg(long, value_name = "DEG", value_parser = aperture, allow_hyphen_values = true)]
    fov: Option<f64>,
    /// How it sees [default: perspective]
    #[arg(long)]
    projection: Option<Projection>,
    /// The diameter of its lens, which blurs what is out of focus
    #[arg(long, value_name = "LENGTH", value_parser = |text: &str| number_by(Rule::NotNegative, text))]
    aperture: Option<f64>,
    /// How far in front things are sharp [default: at the target]
    #[arg(long, value_name = "LENGTH", value_parser = |text: &str| number_by(Rule::Positive, text))]
    focus: Option<f64>,
    /// Each stop doubles the light
    #[arg(long, value_name = "STOPS", value_parser = |text: &str| number_by(STOPS, text), allow_hyphen_values = true)]
    exposure: Option<f64>,
}

impl CameraFlags {
    pub fn bindings(&self, scene: &SceneFlags) -> Bindings {
        let Self { projection, aperture, focus, exposure, .. } = *self;
        let lens = Lens { projection, aperture, focus, exposure };
        Bindings { lens, viewpoint: self.overrides(), ..scene.bindings() }
    }

    pub fn overrides(&self) -> Viewpoint {
        Viewpoint { from: self.from, to: self.to, fov: self.fov }
    }

    /// The camera for a picture of this size, with a note if it is walled in.
    pub fn camera(&self, world: &World, size: Size) -> Result<Camera> {
        world
            .camera(self.overrides(), size.aspect())
            .inspect(|camera| world.note_if_enclosed(camera))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rendering")]
pub(super) struct RenderFlags {
    /// How surfaces are lit; `path` has all bounced light, and `classic` one fixed light with a hard shadow
    #[arg(long, default_value = "preview", value_parser = shading())]
    shading: Shading,
    /// What the picture shows
    #[arg(long, default_value = "color")]
    pass: Pass,
    /// How light becomes display colours; `none` clamps
    #[arg(long, default_value = "agx")]
    tonemap: Tonemap,
    /// Samples a pixel [default: 16; 256 for `path`; 1 for `bench`]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    pub samples: Option<u32>,
    /// Another number gives other noise
    #[arg(long, value_name = "N", default_value_t = Look::DEFAULT.seed)]
    seed: u32,
    /// For `path`: how often light may be scattered; 1 is direct light alone
    #[arg(long, value_name = "N", default_value_t = Look::DEFAULT.bounces, value_parser = clap::value_parser!(u32).range(0..=200))]
    bounces: u32,
    /// For `path`: the least roughness of what light meets before a matt surface; 0 is exact, and noisy
    #[arg(long, value_name = "0..1", default_value_t = Look::DEFAULT.caustic_blur, value_parser = |text: &str| number_by(Rule::Fraction, text))]
    caustic_blur: f64,
    /// For `path`: the most that bounced light adds to a sample; it removes specks, and darkens
    #[arg(long, value_name = "RADIANCE", value_parser = |text: &str| number_by(Rule::Positive, text))]
    clamp: Option<f64>,
    /// Round tone-mapped colours to 8 bits, with no noise to hide bands
    #[arg(long)]
    no_dither: bool,
    /// Sphere-trace the whole tree with no acceleration: slow, and the reference; `bench` times both ways
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    pub device: DeviceFlag,
}

impl RenderFlags {
    pub fn look(&self) -> Look {
        let Self { shading, pass, tonemap, seed, bounces, caustic_blur, clamp, .. } = *self;
        Look {
            shading,
            pass,
            tonemap,
            dithers: !self.no_dither,
            seed,
            bounces,
            caustic_blur,
            clamp,
            ..Look::DEFAULT
        }
    }

    pub fn method(&self) -> Option<Method> {
        self.plain.then_some(Method::Plain)
    }

    pub fn link(&self, route: RouteFlag) -> LinkOptions {
        LinkOptions { device: self.device.name.clone(), route: route.wanted(), quiet: false }
    }
}

#[derive(Args)]
pub(super) struct DeviceFlag {
    /// A number or part of a name from `isolume devices` [default: the best GPU]
    #[arg(long = "device", value_name = "N|NAME")]
    name: Option<String>,
}

impl DeviceFlag {
    pub fn choose(&self) -> Result<Device> {
        let device = Device::choose(self.name.as_deref())?;
        if self.name.is_none() && !device.is_gpu {
            log!("note: OpenCL has no GPU here, so the CPU renders, slowly ({})", device.name);
        }
        Ok(device)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum RouteFlag {
    /// The best route that works
    Auto,
    /// Kernels write OpenGL's texture directly
    Shared,
    /// Kernels and OpenGL use one Vulkan allocation
    External,
    /// Frames pass through host memory
    Copy,
}

impl RouteFlag {
    fn wanted(self) -> Option<Route> {
        match self {
            Self::Auto => None,
            Self::Shared => Some(Route::Shared),
            Self::External => Some(Route::External),
            Self::Copy => Some(Route::Copy),
        }
    }
}

/// [`Shading`] is public, and so stays free of `clap`'s traits.
fn shading() -> impl TypedValueParser<Value = Shading> {
    PossibleValuesParser::new(Shading::ALL.map(Shading::name)).map(|name| {
        Shading::ALL.into_iter().find(|shading| shading.name() == name).unwrap_or_default()
    })
}

pub(super) fn number_by(rule: Rule, text: &str) -> Result<f64, String> {
    let value = text.trim().parse().map_err(|_| format!("`{text}` is not a number"))?;
    rule.check(value).map_err(|wanted| format!("`{text}` must be {wanted}"))
}

pub(super) fn number(text: &str) -> Result<f64, String> {
    number_by(Rule::Any, text)
}

pub(super) fn coordinate(text: &str) -> Result<f64, String> {
    number_by(Rule::Coordinate, text)
}

fn aperture(text: &str) -> Result<f64, String> {
    number_by(Rule::Aperture, text)
}

fn point(text: &str) -> Result<Vec3, String> {
    match text.split(',').collect::<Vec<_>>()[..] {
        [x, y, z] => Ok(Vec3::new(coordinate(x)?, coordinate(y)?, coordinate(z)?)),
        _ => Err("write three numbers with commas between them, like -1,2,3".to_owned()),
    }
}

fn setting(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("write a name and a number, like blend=0.4")?;
    Ok((name.trim().to_owned(), number(value)?))
}
