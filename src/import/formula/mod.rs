//! Turns what a `formula` node has, in either language, into the OpenCL C that kernels call.

#[cfg(test)]
mod device_tests;
mod glsl;
mod listing;
mod opencl;
#[cfg(test)]
mod tests;
mod tokens;

use std::path::Path;
use std::sync::Arc;

use crate::scene::assets::Texture;
use crate::scene::{Code, Diagnostic, Language, Span};
use listing::Listing;

/// The expressions that a node can have, in the language of its formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Output {
    /// It is evaluated before the function, and the others after it.
    Setup,
    Distance,
    Color,
    Id,
    Orbit,
}

impl Output {
    pub const ALL: [Self; 5] = [Self::Setup, Self::Distance, Self::Color, Self::Id, Self::Orbit];

    /// The node's property.
    pub fn name(self) -> &'static str {
        ["setup", "distance", "color", "id", "orbit"][self as usize]
    }
}

/// A formula as the user wrote it.
pub(super) struct Written<'a> {
    pub language: Language,
    listing: Listing,
    /// Code in a scene may be a function's body, or the expression that it returns.
    pub is_inline: bool,
    /// It is blamed for what belongs to no line.
    node: Span,
    pub entry: Option<(&'a str, Span)>,
    pub outputs: Vec<(Output, &'a str, Span)>,
    pub pictures: [Option<Arc<Texture>>; Code::CHANNELS.len()],
    /// Whether the node has materials for an id to pick among.
    pub has_materials: bool,
    /// The scene's variables around the node.
    variables: &'a [&'a str],
}

impl<'a> Written<'a> {
    pub fn new(lines: &[(&str, Span)], node: Span, variables: &'a [&'a str]) -> Self {
        let mut listing = Listing::default();
        lines.iter().for_each(|&(line, span)| listing.push(line, span));
        Self {
            language: Language::OpenCl,
            listing,
            is_inline: false,
            node,
            entry: None,
            outputs: Vec::new(),
            pictures: Default::default(),
            has_materials: false,
            variables,
        }
    }

    pub fn translate(&self) -> Result<Code, Diagnostic> {
        match self.language {
            Language::OpenCl if let Some((_, span)) = self.output(Output::Setup) => {
                Err(Diagnostic::new("OpenCL C has no globals to set", span, "`setup` is for GLSL"))
            }
            Language::OpenCl => opencl::adapt(self),
            Language::Glsl => glsl::translate(self),
        }
    }

    fn last_line(&self) -> Span {
        self.listing.spans.last().copied().unwrap_or(self.node)
    }

    fn output(&self, wanted: Output) -> Option<(&'a str, Span)> {
        self.outputs.iter().find(|(own, ..)| *own == wanted).map(|&(_, text, span)| (text, span))
    }

    fn no_id(span: Span) -> Diagnostic {
        let hint =
            "return a vector of the distance and the id, or give the node `id=\"EXPRESSION\"`";
        Diagnostic::new("the formula gives no id to pick a material by", span, hint)
    }

    fn code(&self, listing: Listing, variables: Vec<String>) -> Code {
        Code {
            id: 0,
            language: self.language,
            node: self.node,
            text: listing.text,
            lines: listing.spans,
            variables,
            has_color: self.output(Output::Color).is_some(),
            pictures: self.pictures.clone(),
            loops: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

/// Whether a file's name says that it holds GLSL.
pub(super) fn is_glsl(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ["glsl", "frag", "fs", "fsh"].iter().any(|own| ending.eq_ignore_ascii_case(own))
}
