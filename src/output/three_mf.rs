//! Writes 3MF files: the 3MF Core Specification 1.3, with the colour groups of its materials extension.

use std::collections::BTreeSet;
use std::io::{self, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Writer;
use super::mesh::{NamedMesh, write_items};
use crate::console::Printable;
use crate::mesh::{Color, TriangleMesh, Vertex};

const CONTENT_TYPES: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/>
</Types>
"#;
const RELATIONSHIPS: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
<Relationship Id="model" Target="/3D/3dmodel.model" Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/>
</Relationships>
"#;
const MODEL_START: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<model unit="millimeter" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02">
<metadata name="Application">isolume</metadata>
<resources>
"#;
/// The colour group has the ID 1, and the objects follow.
const FIRST_OBJECT: usize = 2;
/// More triangles than this may pass 4 GiB of text, and need ZIP64. Not every reader has that.
const MAX_TRIANGLES_OF_ZIP32: usize = 30_000_000;

pub(super) fn write(parts: &[NamedMesh], writer: &mut Writer) -> io::Result<()> {
    let (mut zip, options) = (ZipWriter::new(writer), SimpleFileOptions::DEFAULT);
    let options =
        options.compression_method(zip::CompressionMethod::Deflated).compression_level(Some(3));
    for (name, text) in [("[Content_Types].xml", CONTENT_TYPES), ("_rels/.rels", RELATIONSHIPS)] {
        zip.start_file(name, options)?;
        zip.write_all(text.as_bytes())?;
    }
    let triangles: usize = parts.iter().map(|(_, mesh)| mesh.triangles.len()).sum();
    zip.start_file("3D/3dmodel.model", options.large_file(triangles > MAX_TRIANGLES_OF_ZIP32))?;
    model(parts, &mut zip)?;
    Ok(zip.finish().map(drop)?)
}

fn model(parts: &[NamedMesh], out: &mut impl Write) -> io::Result<()> {
    let colors_of = |mesh: &'_ TriangleMesh| -> BTreeSet<_> {
        (0..mesh.triangles.len()).map(|at| mesh.face_color(at)).collect()
    };
    let colors =
        Vec::from_iter(parts.iter().flat_map(|(_, mesh)| colors_of(mesh)).collect::<BTreeSet<_>>());
    writeln!(out, r#"{MODEL_START}<m:colorgroup id="1">"#)?;
    write_items(out, &colors, |text, [red, green, blue]| {
        writeln!(text, r##"<m:color color="#{red:02X}{green:02X}{blue:02X}"/>"##)
    })?;
    writeln!(out, "</m:colorgroup>")?;
    for (id, part) in (FIRST_OBJECT..).zip(parts) {
        object(id, part, &colors, out)?;
    }
    writeln!(out, "</resources>\n<build>")?;
    for (id, (_, mesh)) in (FIRST_OBJECT..).zip(parts) {
        let [x, y, z] = mesh.origin.into();
        writeln!(out, r#"<item objectid="{id}" transform="1 0 0 0 1 0 0 0 1 {x} {y} {z}"/>"#)?;
    }
    writeln!(out, "</build>\n</model>")
}

fn object(
    id: usize,
    (name, mesh): &NamedMesh,
    colors: &[Color],
    out: &mut impl Write,
) -> io::Result<()> {
    let color = |triangle: usize| colors.partition_point(|&own| own < mesh.face_color(triangle));
    // XML cannot hold control characters.
    let name = name.printable().to_string();
    let (name, usual) = (html_escape::encode_double_quoted_attribute(&name), color(0));
    writeln!(
        out,
        r#"<object id="{id}" name="{name}" type="model" pid="1" pindex="{usual}"><mesh><vertices>"#
    )?;
    write_items(out, &mesh.vertices, |text, Vertex { position: [x, y, z], .. }| {
        writeln!(text, r#"<vertex x="{x}" y="{y}" z="{z}"/>"#)
    })?;
    writeln!(out, "</vertices><triangles>")?;
    write_items(out, &mesh.triangles, |text, triangle @ [a, b, c]| {
        write!(text, r#"<triangle v1="{a}" v2="{b}" v3="{c}""#)?;
        match mesh.triangles.element_offset(triangle).map(color).filter(|&own| own != usual) {
            Some(own) => writeln!(text, r#" pid="1" p1="{own}"/>"#),
            None => writeln!(text, "/>"),
        }
    })?;
    writeln!(out, "</triangles></mesh></object>")
}
