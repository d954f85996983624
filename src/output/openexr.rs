//! OpenEXR, with depth, albedo and normals beside the light.

use std::io::{self, Seek, Write};

use exr::block::UncompressedBlock;
use exr::block::writer::ChunksWriter;
use exr::meta::BlockDescription;
use exr::meta::attribute::{AttributeValue, ChannelDescription, LineOrder, SampleType, Text};
use exr::meta::header::Header;
use exr::prelude::Compression;

use super::NOTE_KEY;
use super::rows::Rows;
use crate::math::Size;

/// The channels in the format's order, which is by their names' bytes.
pub(crate) const CHANNELS: [&str; 11] = [
    "A", "B", "G", "R", "Z", "albedo.B", "albedo.G", "albedo.R", "normal.X", "normal.Y", "normal.Z",
];

pub(super) fn write(
    file: impl Write + Seek,
    size: Size,
    note: Option<&str>,
    mut rows: Rows,
) -> io::Result<()> {
    let channels = CHANNELS.iter().map(|&name| ChannelDescription::named(name, SampleType::F32));
    let mut header =
        Header::new("".into(), (size.width as usize, size.height as usize), channels.collect())
            .with_encoding(Compression::ZIP16, BlockDescription::ScanLines, LineOrder::Increasing);
    header.own_attributes.layer_name = None;
    let note = note.map(|note| AttributeValue::Text(Text::from_slice_unchecked(note.as_bytes())));
    header.own_attributes.other.extend(note.map(|note| (NOTE_KEY.into(), note)));

    let written = exr::block::write(file, smallvec::smallvec![header], true, |meta, chunks| {
        let blocks = meta.enumerate_ordered_header_block_indices().map(|(place, index)| {
            let data = planes(&mut rows, index.pixel_size.height())?;
            io::Result::Ok((place, UncompressedBlock { index, data }))
        });
        // Without a pool of threads, this thread compresses alone.
        if let Some(mut packer) = chunks.parallel_blocks_compressor(&meta) {
            return blocks.into_iter().try_for_each(|block| {
                let (place, block) = block?;
                packer.add_block_to_compression_queue(place, block)
            });
        }
        let mut packer = chunks.sequential_blocks_compressor(&meta);
        blocks.into_iter().try_for_each(|block| {
            let (place, block) = block?;
            packer.compress_block(place, block)
        })
    });
    written.map_err(|error| match error {
        exr::error::Error::Io(error) => error,
        other => io::Error::other(other),
    })
}

/// Takes `count` rows, each with one channel after another.
fn planes(rows: &mut Rows, count: usize) -> io::Result<Vec<u8>> {
    let mut data = Vec::new();
    for _ in 0..count {
        let (numbers, _) = rows.take()?.as_chunks();
        for channel in 0..CHANNELS.len() {
            let own = numbers[channel..].iter().step_by(CHANNELS.len());
            data.extend(own.flat_map(|&bytes| f32::from_le_bytes(bytes).to_ne_bytes()));
        }
    }
    Ok(data)
}
