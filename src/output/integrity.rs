//! Tells a whole picture or film from one that a failed copy or a crash has cut short.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use exr::block::reader::ChunksReader;

use super::Format;

/// The name's ending gives the format, as it does when the file is written.
pub(crate) fn is_whole(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(BufReader::new) else { return false };
    match Format::of(path, false, 0) {
        Some(Format::Png8 | Format::Png16) => decode_png(file).is_ok(),
        Some(Format::Exr) => decode_exr(file).is_ok(),
        Some(Format::Jpeg(_)) => has_end_of_image(file).unwrap_or(false),
        None => has_whole_boxes(file).unwrap_or(false),
    }
}

/// Row by row, so that a poster takes little memory.
fn decode_png(file: BufReader<File>) -> Result<(), png::DecodingError> {
    let mut reader = png::Decoder::new(file).read_info()?;
    while reader.next_row()?.is_some() {}
    reader.finish()
}

fn decode_exr(file: BufReader<File>) -> exr::error::UnitResult {
    exr::block::read(file, true)?.all_chunks(true)?.decompress_sequential(true, |_, _| Ok(()))
}

/// A JPEG has no checksum, but its last marker occurs nowhere in its coded pixels.
fn has_end_of_image(mut file: BufReader<File>) -> io::Result<bool> {
    let mut marker = [0; 2];
    file.seek(SeekFrom::End(-2))?;
    file.read_exact(&mut marker)?;
    Ok(marker == [0xff, 0xd9])
}

/// An MP4 is a row of boxes, each of which starts with its length and its kind (ISO/IEC 14496-12).
fn has_whole_boxes(mut file: BufReader<File>) -> io::Result<bool> {
    let (length, mut end, mut kinds) = (file.seek(SeekFrom::End(0))?, 0, Vec::new());
    while end < length {
        let [mut short, mut kind] = [[0; 4]; 2];
        file.seek(SeekFrom::Start(end))?;
        file.read_exact(&mut short).and_then(|()| file.read_exact(&mut kind))?;
        let mut long = u64::from(u32::from_be_bytes(short)).to_be_bytes();
        if short == [0, 0, 0, 1] {
            file.read_exact(&mut long)?;
        }
        match u64::from_be_bytes(long) {
            ..8 => return Ok(false),
            bytes => end = end.saturating_add(bytes),
        }
        kinds.push(kind);
    }
    Ok(end == length && kinds.contains(b"moov") && kinds.contains(b"mdat"))
}
