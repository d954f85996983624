//! Spells out the `render` command that makes a picture.

use std::path::Path;

use clap::ValueEnum;

use super::Order;
use crate::output::Format;
use crate::render::Look;
use crate::scene::Bindings;
use crate::scene::model::{Vec3, Viewpoint};

/// A line for a POSIX shell.
pub(crate) fn line(scene: &Path, output: &str, flags: &[String]) -> String {
    let plain = |name: &str| match name.len() > 1 && name.starts_with('-') {
        true => format!("./{name}"),
        false => name.to_owned(),
    };
    let start = ["isolume", "render", &plain(&scene.to_string_lossy()), "-o", &plain(output)];
    let words = start.into_iter().chain(flags.iter().map(String::as_str));
    shlex::Quoter::new().allow_nul(true).join(words).expect("any word can be quoted")
}

/// A [`line`] whose scene is called by its file's name alone.
pub(super) fn without_folders(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, _, scene, _, output, flags @ ..]) => {
            line(Path::new(Path::new(scene).file_name().unwrap_or_default()), output, flags)
        }
        _ => command.to_owned(),
    }
}

pub(crate) fn name_of(choice: impl ValueEnum) -> String {
    choice.to_possible_value().expect("every choice has a name").get_name().to_owned()
}

pub(crate) fn camera_flags(Viewpoint { from, to, fov }: Viewpoint) -> Vec<String> {
    let point = |point: Vec3| format!("{},{},{}", point.x, point.y, point.z);
    let values = [
        ("--from", from.map(point)),
        ("--to", to.map(point)),
        ("--fov", fov.map(|fov| fov.to_string())),
    ];
    values
        .into_iter()
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
        .flatten()
        .collect()
}

/// Each that is not at its default, after those whose default may change. The time is left out.
pub(crate) fn flags(
    order: &Order,
    Bindings { params, lens, section, level, .. }: &Bindings,
) -> Vec<String> {
    let Order { encoding, look, samples, .. } = order;
    let mut flags =
        format!("--size {} --shading {} --samples {samples}", encoding.size, look.shading.name());
    let usual = Look::DEFAULT;
    let optional = [
        (look.pass != usual.pass).then(|| format!("--pass {}", name_of(look.pass))),
        (look.tonemap != usual.tonemap).then(|| format!("--tonemap {}", name_of(look.tonemap))),
        (look.seed != usual.seed).then(|| format!("--seed {}", look.seed)),
        look.is_path()
            .then(|| format!("--bounces {} --caustic-blur {}", look.bounces, look.caustic_blur)),
        look.clamp.map(|limit| format!("--clamp {limit}")),
        (!look.dithers).then(|| "--no-dither".to_owned()),
        order.method.map(|_| "--plain".to_owned()),
        order.denoises.then(|| "--denoise".to_owned()),
        look.is_transparent.then(|| "--transparent".to_owned()),
        order.time_limit.map(|limit| format!("--time-limit {}", limit.as_secs_f64())),
        match encoding.format {
            Format::Png16 => Some("--bits 16".to_owned()),
            Format::Jpeg(quality) => Some(format!("--quality {quality}")),
            Format::Png8 | Format::Exr => None,
        },
    ];
    flags.extend(optional.into_iter().flatten().map(|flag| format!(" {flag}")));

    let numbers = [("aperture", lens.aperture), ("focus", lens.focus), ("exposure", lens.exposure)];
    flags.extend(
        numbers.into_iter().filter_map(|(name, number)| Some(format!(" --{name} {}", number?))),
    );
    flags
        .extend(lens.projection.map(|projection| format!(" --projection {}", name_of(projection))));
    flags.extend(section.map(|section| format!(" --section={section}")));
    flags.extend(level.map(|level| format!(" --level={level}")));
    let params =
        params.iter().flat_map(|(name, value)| ["--set".to_owned(), format!("{name}={value}")]);
    flags.split(' ').map(str::to_owned).chain(params).collect()
}
