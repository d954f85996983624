//! The reader of KDL scenes.

mod entries;
mod outline;
mod settings;
mod shapes;
mod syntax;

use std::collections::BTreeMap;

use kdl::KdlNode;

use super::{Content, Problem, Span};

struct Reader<'a> {
    content: Content,
    /// What expressions can name here, in the order in which they are bound.
    variables: Vec<&'a str>,
    material_names: BTreeMap<&'a str, u32>,
}

pub(super) fn read(text: &str) -> Result<Content, Problem> {
    let document = syntax::parse(text)?;
    let mut reader = Reader {
        content: Content::default(),
        variables: vec!["t"],
        material_names: BTreeMap::new(),
    };
    // Settings first, so that a file can declare them in any order and anywhere.
    for (name, read) in settings::SETTINGS {
        for node in document.nodes().iter().filter(|node| name_of(node) == name) {
            read(&mut reader, node)?;
        }
    }
    for node in document.nodes().iter().filter(|node| !settings::is_setting(name_of(node))) {
        let root = reader.shape(node)?;
        reader.content.roots.push(root);
    }
    Ok(reader.content)
}

fn name_of(node: &KdlNode) -> &str {
    node.name().value()
}

fn name_span(node: &KdlNode) -> Span {
    let span = node.name().span();
    Span::new(span.offset(), span.len())
}

fn children_of(node: &KdlNode) -> &[KdlNode] {
    node.children().map_or(&[], |block| block.nodes())
}
