//! Stanford PLY, in text and binary, which may hold a mesh or only points.

use std::borrow::Cow;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use ply_rs_bw::parser::{ParseError, Parser, Reader};
use ply_rs_bw::ply::{
    ElementDef, Encoding, Header, Property, PropertyAccess, PropertyAccessResult,
};
use smallvec::SmallVec;

use super::data_format::Reason;

const END_OF_HEADER: &[u8] = b"end_header";
const MAX_HEADER_BYTES: usize = 1 << 20;
const AXES: [&str; 3] = ["x", "y", "z"];
const CHANNELS: [[&str; 3]; 3] =
    [["red", "r", "diffuse_red"], ["green", "g", "diffuse_green"], ["blue", "b", "diffuse_blue"]];
/// An index of -1, which starts a new strip.
pub(super) const RESTART: u32 = u32::MAX;

pub(super) struct Vertex {
    pub position: [f64; 3],
    pub radius: Option<f64>,
    /// Red, green and blue, or NaN.
    pub levels: [f32; 3],
}

/// A face, or strips of triangles.
pub(super) struct Corners(pub SmallVec<[u32; 4]>);

#[derive(Default)]
pub(super) struct Elements {
    pub vertices: Vec<Vertex>,
    pub polygons: Vec<Corners>,
    pub strips: Vec<Corners>,
}

impl PropertyAccess for Vertex {
    fn new() -> Self {
        Self { position: [0.0; 3], radius: None, levels: [f32::NAN; 3] }
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        let number = match property {
            Property::Double(part) => part,
            other => other.to_f32_lossy().map_or(f64::NAN, f64::from),
        };
        if let Some(axis) = AXES.iter().position(|axis| *axis == name) {
            self.position[axis] = number;
        } else if let Some(channel) = CHANNELS.iter().position(|own| own.contains(&name)) {
            self.levels[channel] = number as f32;
        } else if name == "radius" {
            self.radius = Some(number);
        }
        PropertyAccessResult::Set
    }
}

impl PropertyAccess for Corners {
    fn new() -> Self {
        Self(SmallVec::new())
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        if matches!(name, "vertex_indices" | "vertex_index") {
            self.0 = match property {
                Property::ListInt(list) => list.into_iter().map(i32::cast_unsigned).collect(),
                Property::ListShort(list) => list.into_iter().map(|index| index as u32).collect(),
                other => SmallVec::from_slice(&other.to_u32_list().unwrap_or(vec![RESTART - 1])),
            };
        }
        PropertyAccessResult::Set
    }
}

pub(super) struct PlyFile<'a> {
    header: Header,
    bytes: Cow<'a, [u8]>,
}

impl<'a> PlyFile<'a> {
    /// Checks that it has vertices, and room for all that its header claims.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Reason> {
        let header = header_of(bytes)?;
        let is_text = header.encoding == Encoding::Ascii;
        let bytes = if is_text { tidied(bytes).into_bytes().into() } else { bytes.into() };
        let file = Self { header, bytes };
        let vertex = file.header.elements.get("vertex").filter(|own| own.count > 0);
        let properties = &vertex.ok_or("it has no vertices")?.properties;
        if !AXES.iter().all(|axis| properties.contains_key(*axis)) {
            return Err("its vertices lack x, y or z".to_owned());
        }
        // Text has a line for each element, and binary a byte at least for each property.
        let body = after_header(&file.bytes);
        let room =
            if is_text { body.iter().filter(|&&byte| byte == b'\n').count() } else { body.len() };
        let needs = |own: &ElementDef| {
            own.count.saturating_mul(own.properties.len().min(if is_text { 1 } else { 256 }))
        };
        if file.header.elements.values().map(needs).fold(0, usize::saturating_add) > room {
            return Err(format!(
                "it is cut short: it claims {} vertices and {} faces, and holds {} bytes",
                file.count("vertex"),
                file.face_count(),
                body.len()
            ));
        }
        Ok(file)
    }

    /// The parser reads no `nan` in text, and scanners write it.
    pub fn with_nans_as_infinite(mut self) -> Self {
        if let (Cow::Owned(bytes), true) =
            (&mut self.bytes, self.header.encoding == Encoding::Ascii)
        {
            let text = String::from_utf8_lossy(bytes);
            *bytes = text.replace("nan", "1e999").replace("NaN", "1e999").into_bytes();
        }
        self
    }

    pub fn count(&self, element: &str) -> usize {
        self.header.elements.get(element).map_or(0, |own| own.count)
    }

    pub fn face_count(&self) -> usize {
        face_count(&self.header)
    }

    pub fn elements(&self) -> Result<Elements, Reason> {
        let (header, mut all) = (&self.header, Elements::default());
        let mut reader = Reader::new(after_header(&self.bytes));
        for (name, element) in header.elements.iter().filter(|(_, own)| !own.properties.is_empty())
        {
            if name == "vertex" {
                let read = Parser::new().read_payload_for_element(&mut reader, element, header);
                all.vertices = read.map_err(explained)?;
                continue;
            }
            let read = Parser::new().read_payload_for_element(&mut reader, element, header);
            match (name.as_str(), read.map_err(explained)?) {
                ("face", elements) => all.polygons = elements,
                ("tristrips", elements) => all.strips = elements,
                _ => {}
            }
        }
        Ok(all)
    }
}

/// Whether the file is known to hold points alone. Reading it in full reports any failure.
pub(super) fn has_no_faces(path: &Path) -> bool {
    let mut start = Vec::new();
    let read =
        File::open(path).and_then(|own| own.take(MAX_HEADER_BYTES as u64).read_to_end(&mut start));
    read.is_ok() && header_of(&start).is_ok_and(|header| face_count(&header) == 0)
}

fn face_count(header: &Header) -> usize {
    let counts =
        ["face", "tristrips"].map(|name| header.elements.get(name).map_or(0, |own| own.count));
    counts[0].max(counts[1])
}

/// The parser wants UTF-8, even in comments, and no blank lines.
fn tidied(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn header_of(bytes: &[u8]) -> Result<Header, Reason> {
    let start = tidied(&bytes[..bytes.len().min(MAX_HEADER_BYTES)]);
    if !start.starts_with("ply\n") {
        return Err("it does not start with `ply`".to_owned());
    }
    let declarations: String =
        start.split_inclusive('\n').filter(|line| is_declaration(line)).collect();
    Parser::<Vertex>::new()
        .read_header(&mut Reader::new(declarations.as_bytes()))
        .map_err(explained)
}

/// Old exporters wrote remarks with no `comment` before them. A misspelt declaration counts, so that
/// it is refused and shifts no numbers.
fn is_declaration(line: &str) -> bool {
    let is_like = |word: &str, keyword| {
        word.len() < 16 && strsim::damerau_levenshtein(&word.to_lowercase(), keyword) <= 2
    };
    let is_type = |word: &str| {
        word.ends_with(|last: char| last.is_ascii_digit())
            || ["char", "short", "uint", "float", "double"]
                .into_iter()
                .any(|kind| is_like(word, kind))
    };
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["ply" | "end_header"] => true,
        ["format", encoding, ..] => encoding.starts_with("ascii") || encoding.starts_with("binary"),
        ["comment", ..] => false,
        [word, "list", ..] => is_like(word, "property"),
        [word, _, count] if count.parse::<i64>().is_ok() => is_like(word, "element"),
        [word, kind, _] => is_like(word, "property") && is_type(kind),
        _ => false,
    }
}

fn after_header(bytes: &[u8]) -> &[u8] {
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let end = lines.find(|line| line.trim_ascii() == END_OF_HEADER);
    end.map_or(&[], |end| &bytes[end.as_ptr_range().end.addr() - bytes.as_ptr().addr()..])
}

/// The parser's first two lines say what it wanted, and quote what it found.
fn explained(error: ParseError) -> Reason {
    let message = error.to_string();
    let message = message.split_once(": ").map_or(&*message, |(_, rest)| rest);
    let mut lines = message.lines().map(str::trim);
    match (error.kind(), lines.next().unwrap_or_default(), lines.next()) {
        (ErrorKind::UnexpectedEof, first, _) => format!("it is cut short: {first}"),
        (_, _, Some(quote)) if quote.starts_with("String: '") => {
            let remark =
                if quote.contains(',') { " (numbers need decimal points, not commas)" } else { "" };
            format!("this line makes no sense there{remark}: {}", quote[9..].trim_end_matches('\''))
        }
        (_, first, _) => first.to_owned(),
    }
}
