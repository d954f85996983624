//! Stanford PLY, in text and binary. Only its vertices' positions, its faces and its strips are read.

use std::io::ErrorKind;

use ply_rs_bw::parser::{ParseError, Parser, Reader};
use ply_rs_bw::ply::{ElementDef, Encoding, Property, PropertyAccess, PropertyAccessResult};
use smallvec::SmallVec;

use super::{Faces, check_count};
use crate::import::data_format::Reason;

const END_OF_HEADER: &[u8] = b"end_header";
const MAX_HEADER_BYTES: usize = 1 << 20;
const AXES: [&str; 3] = ["x", "y", "z"];
/// An index of -1, which starts a new strip.
const RESTART: u32 = u32::MAX;

#[derive(Default)]
struct Element {
    position: [f64; 3],
    corners: SmallVec<[u32; 4]>,
}

impl PropertyAccess for Element {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        if let Some(axis) = AXES.iter().position(|axis| *axis == name) {
            self.position[axis] = match property {
                Property::Double(part) => part,
                other => other.to_f32_lossy().map_or(f64::NAN, f64::from),
            };
        } else if matches!(name, "vertex_indices" | "vertex_index") {
            self.corners = match property {
                Property::ListInt(list) => list.into_iter().map(i32::cast_unsigned).collect(),
                Property::ListShort(list) => list.into_iter().map(|index| index as u32).collect(),
                other => SmallVec::from_slice(&other.to_u32_list().unwrap_or(vec![RESTART - 1])),
            };
        }
        PropertyAccessResult::Set
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Faces, Reason> {
    // The parser wants UTF-8, even in comments, and no blank lines.
    let tidied = |bytes: &[u8]| -> String {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        lines.flat_map(|line| [line, "\n"]).collect()
    };
    let start = tidied(&bytes[..bytes.len().min(MAX_HEADER_BYTES)]);
    if !start.starts_with("ply\n") {
        return Err("it does not start with `ply`".to_owned());
    }
    let parser = Parser::<Element>::new();
    let declarations: String =
        start.split_inclusive('\n').filter(|line| is_declaration(line)).collect();
    let header =
        parser.read_header(&mut Reader::new(declarations.as_bytes())).map_err(explained)?;
    let text = (header.encoding == Encoding::Ascii).then(|| tidied(bytes));
    let body = after_header(text.as_ref().map_or(bytes, String::as_bytes));

    let element = |name: &str| header.elements.get(name).filter(|element| element.count > 0);
    let (Some(vertex), Some(face)) = (element("vertex"), element("face").or(element("tristrips")))
    else {
        return Err("it has no faces; a cloud of points is no mesh".to_owned());
    };
    if !AXES.iter().all(|axis| vertex.properties.contains_key(*axis)) {
        return Err("its vertices lack x, y or z".to_owned());
    }
    // Text has a line for each element, and binary a byte at least for each property.
    let room = if text.is_some() {
        body.iter().filter(|&&byte| byte == b'\n').count()
    } else {
        body.len()
    };
    let needs = |own: &ElementDef| {
        own.count.saturating_mul(own.properties.len().min(if text.is_some() { 1 } else { 256 }))
    };
    if header.elements.values().map(needs).fold(0, usize::saturating_add) > room {
        return Err(format!(
            "it is cut short: it claims {} vertices and {} faces, and holds {} bytes",
            vertex.count,
            face.count,
            body.len()
        ));
    }
    check_count(face.count.max(vertex.count / 3))?;

    let mut reader = Reader::new(body);
    let [mut vertices, mut polygons, mut strips] = [(); 3].map(|()| Vec::new());
    for (name, element) in header.elements.iter().filter(|(_, own)| !own.properties.is_empty()) {
        let read = parser.read_payload_for_element(&mut reader, element, &header);
        match (name.as_str(), read.map_err(explained)?) {
            ("vertex", elements) => vertices = elements,
            ("face", elements) => polygons = elements,
            ("tristrips", elements) => strips = elements,
            _ => {}
        }
    }
    let mut faces = Faces::default();
    let mut add = |indices: &[u32], kind: &str, number: usize| {
        let position = |&index: &u32| Some(vertices.get(index as usize)?.position);
        let corners: Option<SmallVec<[_; 4]>> = indices.iter().map(position).collect();
        faces.add(
            &corners.ok_or_else(|| format!("{kind} {number} names a vertex that is not there"))?,
        )
    };
    (1..).zip(&polygons).try_for_each(|(number, polygon)| add(&polygon.corners, "face", number))?;
    for (number, strip) in
        (1..).zip(strips.iter().flat_map(|all| all.corners.split(|&index| index == RESTART)))
    {
        // Every other triangle of a strip runs the other way. Those with no area only join strips.
        for (place, corners) in strip.windows(3).enumerate() {
            let (a, b, c) = (corners[place % 2], corners[1 - place % 2], corners[2]);
            if a != b && b != c && c != a {
                add(&[a, b, c], "strip", number)?;
            }
        }
    }
    Ok(faces)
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
