//! Flags that several subcommands share.

use std::ops::Deref;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueEnum};

use crate::console::log;
use crate::error::Result;
use crate::gpu::cl::Device;
use crate::interop::{LinkOptions, Route};
use crate::job::flags::{FLAGS, Flag, Heading, Syntax};
use crate::job::{PictureSettings, with_spinner};
use crate::math::Size;
use crate::render::{Camera, CompiledScene};
use crate::self_test::{self, Chosen};

/// The settings whose flags are under the heading `FIRST` or a later one. The rest stay at their defaults.
pub(super) struct Flags<const FIRST: u8>(PictureSettings);

pub(super) type PictureFlags = Flags<{ Heading::Picture as u8 }>;
pub(super) type RenderFlags = Flags<{ Heading::Rendering as u8 }>;
pub(super) type SceneFlags = Flags<{ Heading::Scene as u8 }>;

impl<const FIRST: u8> Flags<FIRST> {
    fn taken() -> impl Iterator<Item = &'static Flag> {
        FLAGS.iter().filter(|flag| flag.heading as u8 >= FIRST)
    }

    /// The camera for a picture of this size, with a note if it is inside a solid.
    pub fn camera(&self, compiled: &CompiledScene, size: Size) -> Result<Camera> {
        let camera = compiled.camera(self.bindings.viewpoint, size.aspect());
        camera.inspect(|camera| compiled.note_if_enclosed(camera))
    }
}

impl<const FIRST: u8> Deref for Flags<FIRST> {
    type Target = PictureSettings;

    fn deref(&self) -> &PictureSettings {
        &self.0
    }
}

impl<const FIRST: u8> Args for Flags<FIRST> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::taken().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const FIRST: u8> FromArgMatches for Flags<FIRST> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(PictureSettings::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for flag in Self::taken() {
            let texts: Vec<&str> = match flag.syntax {
                Syntax::Switch => Vec::from_iter(matches.get_flag(flag.name).then_some("")),
                _ => matches
                    .get_many::<String>(flag.name)
                    .into_iter()
                    .flatten()
                    .map(String::as_str)
                    .collect(),
            };
            for text in texts {
                (flag.set)(&mut self.0, text)
                    .map_err(|why| clap::Error::raw(clap::error::ErrorKind::InvalidValue, why))?;
            }
        }
        Ok(())
    }
}

fn argument(flag: &'static Flag) -> Arg {
    let heading = match flag.heading {
        Heading::Picture => "Picture",
        Heading::Rendering => "Rendering",
        Heading::Camera => "Camera",
        Heading::Scene => "Scene",
    };
    let check =
        |text: &str| (flag.set)(&mut PictureSettings::default(), text).map(|()| text.to_owned());
    let argument = Arg::new(flag.name).long(flag.name).help(flag.help).help_heading(heading);
    let argument =
        argument.default_values((flag.get)(&PictureSettings::default())).value_parser(check);
    match flag.syntax {
        Syntax::Switch => {
            argument.action(ArgAction::SetTrue).value_parser(clap::value_parser!(bool))
        }
        Syntax::Value(name) => argument.value_name(name),
        Syntax::Signed(name) | Syntax::Joined(name) => {
            argument.value_name(name).allow_hyphen_values(true)
        }
        Syntax::Repeated(name) => argument.value_name(name).action(ArgAction::Append),
        Syntax::Choice(choices) => {
            let choice = |(name, help): (&'static str, Option<&'static str>)| {
                help.into_iter().fold(PossibleValue::new(name), PossibleValue::help)
            };
            argument
                .value_name(flag.name.to_uppercase())
                .value_parser(PossibleValuesParser::new(choices().into_iter().map(choice)))
        }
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
        self.choose_with_link(RouteFlag::Auto).map(|(device, _)| device)
    }

    /// With the options for a link to that device, or to its twin that OpenGL runs on.
    pub fn choose_with_link(&self, route: RouteFlag) -> Result<(Device, LinkOptions)> {
        let Chosen { device, is_second_choice } =
            with_spinner("testing the device", || self_test::choose(self.name.as_deref()))?;
        if self.name.is_none() && !device.is_gpu {
            let lack = if is_second_choice { "no GPU that works" } else { "no GPU" };
            log!("note: OpenCL has {lack} here, so the CPU renders, slowly ({})", device.name);
        }
        let name =
            if is_second_choice { Some(device.index.to_string()) } else { self.name.clone() };
        Ok((device, LinkOptions { device: name, route: route.wanted(), quiet: false }))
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
