//! OpenEXR, in colour or grey, as a panorama or as a cube map.

use std::io::Cursor;

use exr::block::lines::LineRef;
use exr::block::reader::ChunksReader;
use exr::meta::attribute::{EnvironmentMap, SampleType};
use exr::meta::header::Header;
use exr::prelude::{Vec2, f16};
use nalgebra::Matrix3;

use super::canvas::Canvas;
use super::cube_map;
use super::primaries::to_rec709;
use crate::scene::assets::Panorama;

pub(super) fn decode(bytes: &[u8]) -> Result<Panorama, String> {
    let explained = |error: exr::error::Error| match error.to_string() {
        text if text.contains("subsampling") => {
            "it is stored as luminance and chroma; save it as RGB".to_owned()
        }
        text => text,
    };
    let reader = exr::block::read(Cursor::new(bytes), false).map_err(explained)?;
    let flat = reader.headers().iter().enumerate().filter(|(_, header)| !header.deep);
    let layers =
        flat.filter_map(|(layer, header)| Some((layer, header.clone(), color_channels(header)?)));
    // Colour before grey, which may be a part with depth alone.
    let (layer, header, channels) = layers
        .min_by_key(|(.., channels)| channels.len() == 1)
        .ok_or("it has neither the channels R, G and B nor a single grey one")?;

    let kind = header.own_attributes.environment_map;
    let is_cube_map = kind == Some(EnvironmentMap::Cube);
    let window =
        if is_cube_map { header.data_window() } else { header.shared_attributes.display_window };
    let size = [window.size.x(), window.size.y()];
    let mut canvas =
        if is_cube_map { Canvas::for_cube_map(size) } else { Canvas::for_panorama(size) }?;
    let (data, shown) = (header.own_attributes.layer_position, window.position);
    let shift =
        [i64::from(data.x()) - i64::from(shown.x()), i64::from(data.y()) - i64::from(shown.y())];

    let blocks = reader
        .filter_chunks(false, |_, _, block| block.layer == layer && block.level == Vec2(0, 0));
    let added = blocks.map_err(explained)?.decompress_parallel(false, |_, block| {
        for line in block.lines(&header.channels) {
            let (at, channel) = (line.location.position, line.location.channel);
            if let Some(place) = channels.iter().position(|&own| own == channel) {
                let samples = samples(line, header.channels.list[channel].sample_type)?;
                canvas.add(
                    [shift[0] + at.x() as i64, shift[1] + at.y() as i64],
                    place,
                    samples.into_iter(),
                );
            }
        }
        Ok(())
    });
    added.map_err(explained)?;

    let primaries = header.shared_attributes.chromaticities.map(|own| {
        [own.red, own.green, own.blue, own.white].map(|Vec2(x, y)| [x.into(), y.into()])
    });
    let from_grey = Matrix3::from_fn(|_, channel| f64::from(channel == 0));
    let picture = canvas.finish(if channels.len() == 1 { from_grey } else { to_rec709(primaries) });
    match kind {
        Some(EnvironmentMap::Cube) => cube_map::to_panorama(&picture),
        Some(EnvironmentMap::LatitudeLongitude) => Ok(picture),
        None => super::check_aspect(picture, size),
    }
}

/// The places of red, green and blue, or of grey alone.
fn color_channels(header: &Header) -> Option<Vec<usize>> {
    let names: Vec<_> =
        header.channels.list.iter().map(|channel| channel.name.to_string()).collect();
    let place = |name: &str| names.iter().position(|own| own == name);
    // Blender puts the picture in a layer of that name, among other passes.
    let mut prefixes = names.iter().filter_map(|name| name.strip_suffix('R'));
    let prefix = if place("R").is_some() {
        ""
    } else {
        prefixes.find(|own| own.ends_with("Combined.")).unwrap_or("")
    };
    let color = ["R", "G", "B"].iter().map(|name| place(&format!("{prefix}{name}"))).collect();
    let others: Vec<_> = (0..names.len()).filter(|&at| names[at] != "A").collect();
    let grey = place("Y").filter(|_| place("RY").is_none()).map(|luminance| vec![luminance]);
    Option::or(color, grey).or((others.len() == 1).then_some(others))
}

fn samples(line: LineRef, kind: SampleType) -> exr::error::Result<Vec<f32>> {
    match kind {
        SampleType::F16 => line.read_samples().map(|sample| sample.map(f16::to_f32)).collect(),
        SampleType::F32 => line.read_samples().collect(),
        SampleType::U32 => {
            line.read_samples().map(|sample| sample.map(|whole: u32| whole as f32)).collect()
        }
    }
}
