//! The flag of each of the [`PictureSettings`]: its help, and how it is read and written.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use strum::{EnumMessage, VariantArray};

use super::{Denoiser, PictureSettings};
use crate::MAX_SAMPLES;
use crate::math::{Size, Vec3};
use crate::render::{Pass, Shading, Tonemap};
use crate::scene::graph::Projection;
use crate::scene::schema::STOPS;
use crate::scene::{PartChoice, Rule, part_name};

pub(crate) struct Flag {
    pub name: &'static str,
    pub heading: Heading,
    pub syntax: Syntax,
    pub help: &'static str,
    pub set: fn(&mut PictureSettings, &str) -> Result<(), String>,
    /// The value of each of the flag's occurrences. A switch that is on has one empty value.
    pub get: fn(&PictureSettings) -> Vec<String>,
    pub written: Written,
}

/// The heading in `--help`. Each command takes the flags under some of these.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Heading {
    Picture,
    Rendering,
    Camera,
    Scene,
}

/// How a flag takes its value. Where a variant has a text, that stands for the value in `--help`.
#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Switch,
    Value(&'static str),
    /// The value may start with `-`.
    Signed(&'static str),
    /// Like `Signed`, and written as `--flag=value`.
    Joined(&'static str),
    Repeated(&'static str),
    /// Gives each choice's name and help.
    Choice(fn() -> Vec<(&'static str, Option<&'static str>)>),
}

/// When a recipe has the flag.
#[derive(Clone, Copy)]
pub(crate) enum Written {
    /// When it is not at its default. A new flag must be so, or older checkpoints no longer match.
    IfChanged,
    /// The flag's default may change in a later version.
    Always,
    IfPath,
    /// The flag differs from frame to frame, so the caller asks for it by name.
    ByName,
}

/// `flag!(field.path, parser, name, heading, syntax, help, written)`. A `?` marks an `Option`.
macro_rules! flag {
    ($($field:ident).+ ?, $parse:expr, $($rest:expr),+) => {
        Flag::new(
            |it, text| $parse(text).map(|value| it.$($field).+ = Some(value)),
            |it| it.$($field).+.iter().map(Spell::spell).collect(),
            $($rest),+
        )
    };
    ($($field:ident).+, $parse:expr, $($rest:expr),+) => {
        Flag::new(
            |it, text| $parse(text).map(|value| it.$($field).+ = value),
            |it| vec![it.$($field).+.spell()],
            $($rest),+
        )
    };
}

/// A switch that gives a `bool` the value `$on`.
macro_rules! switch {
    ($($field:ident).+ = $on:literal, $name:literal, $heading:expr, $help:literal) => {
        Flag::new(
            |it, _| {
                it.$($field).+ = $on;
                Ok(())
            },
            |it| Vec::from_iter((it.$($field).+ == $on).then(String::new)),
            $name, $heading, Switch, $help, IfChanged,
        )
    };
}

use Heading::{Camera, Picture, Rendering, Scene};
use Syntax::{Choice, Joined, Repeated, Signed, Switch, Value};
use Written::{Always, ByName, IfChanged, IfPath};

/// A fingerprint has the flags in this order, so no two may change places.
#[rustfmt::skip]
pub(crate) static FLAGS: &[Flag] = &[
    flag!(size, Size::parse_for_file, "size", Picture, Value("SIZE"),
        "WIDTHxHEIGHT, or 720p, 1080p, 1440p, 4k or 8k", Always),
    flag!(render_settings.shading, shading, "shading", Rendering, Choice(shadings),
        "How surfaces are lit; `path` has all bounced light, and `classic` one fixed light with a hard shadow", Always),
    flag!(samples?, whole(1..=MAX_SAMPLES), "samples", Rendering, Value("N"),
        "Samples a pixel [default: 16; 256 for `path`; 1 for `bench`]", Always),
    flag!(render_settings.pass, parsed, "pass", Rendering, Choice(choices::<Pass>),
        "What the picture shows", IfChanged),
    flag!(render_settings.tonemap, parsed, "tonemap", Rendering, Choice(choices::<Tonemap>),
        "How light becomes display colours; `none` clamps", IfChanged),
    flag!(render_settings.seed, whole(0..=u32::MAX), "seed", Rendering, Value("N"),
        "Another number gives other noise", IfChanged),
    flag!(render_settings.bounces, whole(0..=200), "bounces", Rendering, Value("N"),
        "For `path`: how often light may be scattered; 1 is direct light alone", IfPath),
    flag!(render_settings.caustic_blur, by(Rule::Fraction), "caustic-blur", Rendering, Value("0..1"),
        "For `path`: the least roughness of what light meets before a matt surface; 0 is exact, and noisy", IfPath),
    flag!(render_settings.clamp?, by(Rule::Positive), "clamp", Rendering, Value("RADIANCE"),
        "For `path`: the most that bounced light adds to a sample; it removes specks, and darkens", IfChanged),
    switch!(render_settings.dithers = false, "no-dither", Rendering,
        "Round tone-mapped colours to 8 bits, with no noise to hide bands"),
    switch!(is_plain = true, "plain", Rendering,
        "Sphere-trace the whole tree with no acceleration: slow, and the reference; `bench` times both ways"),
    Flag::new(
        |it, _| {
            it.denoiser.get_or_insert(Denoiser::Builtin);
            Ok(())
        },
        |it| Vec::from_iter((it.denoiser == Some(Denoiser::Builtin)).then(String::new)),
        "denoise", Picture, Switch, "Smooth the noise away, and keep the edges", IfChanged),
    Flag::new(
        |it, text| parsed(text).map(|denoiser| it.denoiser = Some(denoiser)),
        |it| Vec::from_iter(it.denoiser.filter(|&own| own != Denoiser::Builtin).map(|own| own.spell())),
        "denoiser", Picture, Choice(choices::<Denoiser>), "Denoise with this", IfChanged),
    switch!(render_settings.is_transparent = true, "transparent", Picture, "Leave the background see-through"),
    flag!(time_limit?, duration, "time-limit", Picture, Value("TIME"),
        "Stop adding samples to a picture after this long: 90, 90s, 5m or 2h", IfChanged),
    Flag::new(
        |it, text| parsed(text).map(|bits: u8| it.is_deep = bits == 16),
        |it| vec![if it.is_deep { "16" } else { "8" }.to_owned()],
        "bits", Picture, Choice(|| vec![("8", None), ("16", None)]), "Bits for each channel of a PNG", IfChanged),
    flag!(quality?, whole(1..=100), "quality", Picture, Value("1..100"),
        "The quality of a JPEG [default: 92]", IfChanged),
    flag!(bindings.viewpoint.from?, point, "from", Camera, Signed("X,Y,Z"),
        "Where the camera stands", ByName),
    flag!(bindings.viewpoint.to?, point, "to", Camera, Signed("X,Y,Z"),
        "What the camera looks at", ByName),
    flag!(bindings.viewpoint.fov?, by(Rule::Aperture), "fov", Camera, Signed("DEG"),
        "The vertical field of view", ByName),
    flag!(bindings.viewpoint.roll?, by(Rule::Any), "roll", Camera, Signed("DEG"),
        "How far the camera is turned clockwise about its line of sight", ByName),
    flag!(bindings.lens.aperture?, by(Rule::NotNegative), "aperture", Camera, Value("LENGTH"),
        "The diameter of the lens, which blurs what is out of focus", IfChanged),
    flag!(bindings.lens.focus?, by(Rule::Positive), "focus", Camera, Value("LENGTH"),
        "How far in front things are sharp [default: at the target]", IfChanged),
    flag!(bindings.lens.exposure?, by(STOPS), "exposure", Camera, Signed("STOPS"),
        "Each stop doubles the light", IfChanged),
    flag!(bindings.lens.bloom?, by(Rule::Fraction), "bloom", Camera, Value("0..1"),
        "The share of the light that is spread into a glow", IfChanged),
    flag!(bindings.lens.shutter?, by(Rule::NotNegative), "shutter", Camera, Value("SECONDS"),
        "How long the shutter is open, which blurs the camera's moves", IfChanged),
    flag!(bindings.lens.projection?, parsed, "projection", Camera, Choice(choices::<Projection>),
        "How the camera projects the scene [default: perspective]", IfChanged),
    flag!(bindings.time, by(Rule::Any), "time", Scene, Signed("SECONDS"),
        "The value of `t` in expressions", ByName),
    flag!(bindings.section?, parsed, "section", Scene, Joined("AXIS=OFFSET"),
        "Cut the shapes open: x=0.5 takes away all beyond that, and -x=0.5 all before it", IfChanged),
    flag!(bindings.level?, by(Rule::VoxelValue), "level", Scene, Joined("VALUE"),
        "Make each volume that has no `level` the solid of all that has at least this value", IfChanged),
    switch!(bindings.is_round = true, "round", Scene,
        "Make the curved faces of an OpenSCAD design truly round, unless `$fn` is 8 or less"),
    Flag::new(
        |it, text| param(text).map(|param| it.bindings.params.push(param)),
        |it| it.bindings.params.iter().map(|(name, value)| format!("{name}={value}")).collect(),
        "set", Scene, Repeated("NAME=VALUE"), "Give a `param` another value; may be repeated", IfChanged),
    Flag::new(
        |it, text| {
            it.bindings.part = Some(PartChoice::Named(part_name(text)));
            Ok(())
        },
        |it| match &it.bindings.part {
            Some(PartChoice::Named(name)) => vec![name.clone()],
            _ => Vec::new(),
        },
        "part", Scene, Joined("NAME"), "Keep only the `part` of this name", IfChanged),
];

impl Flag {
    const fn new(
        set: fn(&mut PictureSettings, &str) -> Result<(), String>,
        get: fn(&PictureSettings) -> Vec<String>,
        name: &'static str,
        heading: Heading,
        syntax: Syntax,
        help: &'static str,
        written: Written,
    ) -> Self {
        Self { name, heading, syntax, help, set, get, written }
    }

    fn words(&self, settings: &PictureSettings) -> Vec<String> {
        let flag = format!("--{}", self.name);
        let words = |value| match self.syntax {
            Switch => vec![flag.clone()],
            Joined(_) => vec![format!("{flag}={value}")],
            Value(_) | Signed(_) | Repeated(_) | Choice(_) => vec![flag.clone(), value],
        };
        (self.get)(settings).into_iter().flat_map(words).collect()
    }
}

impl PictureSettings {
    /// The words of a command that gives these settings, without the time and the viewpoint.
    pub fn flags(&self) -> Vec<String> {
        let (own, usual) =
            (Self { samples: Some(self.samples_or_default()), ..self.clone() }, Self::default());
        let is_written = |flag: &&Flag| match flag.written {
            IfChanged => (flag.get)(&own) != (flag.get)(&usual),
            Always => true,
            IfPath => own.render_settings.is_path(),
            ByName => false,
        };
        FLAGS.iter().filter(is_written).flat_map(|flag| flag.words(&own)).collect()
    }

    /// The words of the flags with these names, in that order.
    pub fn flags_named(&self, names: &[&str]) -> Vec<String> {
        let flags = names.iter().flat_map(|name| FLAGS.iter().find(|flag| flag.name == *name));
        flags.flat_map(|flag| flag.words(self)).collect()
    }
}

/// A value as its flag takes it.
trait Spell {
    fn spell(&self) -> String;
}

macro_rules! spell {
    ($($($kind:ty),+ => |$it:ident| $text:expr;)*) => {
        $($(impl Spell for $kind {
            fn spell(&self) -> String {
                let $it = self;
                $text.to_string()
            }
        })+)*
    };
}

spell! {
    u8, u32, f64, Size, crate::scene::graph::Section => |it| it;
    Pass, Tonemap, Projection, Denoiser => |it| <&str>::from(it);
    Shading => |it| it.name();
    Duration => |it| it.as_secs_f64();
    Vec3 => |it| format!("{},{},{}", it.x, it.y, it.z);
}

fn choices<T: VariantArray + EnumMessage>() -> Vec<(&'static str, Option<&'static str>)>
where
    &'static str: From<&'static T>,
{
    T::VARIANTS.iter().map(|choice| (choice.into(), choice.get_documentation())).collect()
}

/// [`Shading`] is public, and so stays free of `strum`'s traits.
fn shadings() -> Vec<(&'static str, Option<&'static str>)> {
    Shading::ALL.map(|shading| (shading.name(), None)).into()
}

fn shading(text: &str) -> Result<Shading, String> {
    Shading::ALL
        .into_iter()
        .find(|shading| shading.name() == text)
        .ok_or(format!("`{text}` is no shading"))
}

fn parsed<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}

fn whole<T: FromStr + PartialOrd + Display>(
    range: RangeInclusive<T>,
) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or(format!("write a whole number in {}..={}", range.start(), range.end()))
    }
}

/// Reads a number that `rule` allows.
pub(crate) fn by(rule: Rule) -> impl Fn(&str) -> Result<f64, String> + Copy {
    move |text| {
        let value = text.trim().parse().map_err(|_| format!("`{text}` is not a number"))?;
        rule.check(value).map_err(|wanted| format!("`{text}` must be {wanted}"))
    }
}

fn point(text: &str) -> Result<Vec3, String> {
    let coordinate = by(Rule::Coordinate);
    match text.split(',').collect::<Vec<_>>()[..] {
        [x, y, z] => Ok(Vec3::new(coordinate(x)?, coordinate(y)?, coordinate(z)?)),
        _ => Err("write three numbers with commas between them, like -1,2,3".to_owned()),
    }
}

fn param(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("write a name and a number, like blend=0.4")?;
    let truth = value.trim().parse::<bool>().map(f64::from);
    Ok((name.trim().to_owned(), truth.or_else(|_| by(Rule::Any)(value))?))
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = units.iter().find_map(|(unit, seconds)| {
        Some(seconds * by(Rule::Positive)(text.trim().strip_suffix(unit)?).ok()?)
    });
    seconds
        .map(|seconds| Duration::from_secs_f64(seconds.min(1e9)))
        .ok_or("write a time like 90, 90s, 5m or 2h".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored checkpoints have this text in their fingerprints.
    #[test]
    fn every_flag_is_written_as_it_is_read_and_in_the_stored_order() {
        let command = "--size 64x48 --shading path --samples 9 --pass color --tonemap aces --seed 3 --bounces 5 \
            --caustic-blur 0.1 --clamp 4 --no-dither --plain --denoise --transparent --time-limit 1.5 --bits 16 \
            --quality 80 --aperture 0.2 --focus 3 --exposure -1 --bloom 0.1 --shutter 0.02 --projection panorama --section=-x=0.5 \
            --level=-7 --set a=1 --set b=-2";
        let mut settings = PictureSettings::default();
        assert_eq!(settings.flags().join(" "), "--size 1920x1080 --shading preview --samples 16");
        for words in command.split("--").skip(1) {
            let (name, value) = words.trim().split_once([' ', '=']).unwrap_or((words.trim(), ""));
            (FLAGS.iter().find(|flag| flag.name == name).unwrap().set)(&mut settings, value)
                .unwrap();
        }
        assert_eq!(settings.flags().join(" "), command.replace(" --pass color", ""));
    }
}
