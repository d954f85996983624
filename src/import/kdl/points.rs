//! `points` and `scatter`.

use std::sync::Arc;

use super::Reader;
use super::data::wrong_ending;
use super::entries::Entries;
use super::settings::check_variable_name;
use super::shapes::Block;
use super::syntax::Element;
use crate::import::data_format::PointFormat;
use crate::scene::assets::Points;
use crate::scene::ast::{AstKind, AstNode, AstNodeId, AstScatter, Places};
use crate::scene::schema::Construct;
use crate::scene::schema::settings::OVER;
use crate::scene::{Diagnostic, Span};

impl<'a> Reader<'a, '_> {
    pub(super) fn points(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Points.declaration(), &self.names);
        let file = entries.label("a file")?;
        let material = self.material(&mut entries)?;
        let numbers = entries.finish::<4>()?.into();
        let kind = AstKind::Points(self.point_file(file)?);
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span: node.span })
    }

    pub(super) fn scatter(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Scatter.declaration(), &self.names);
        let (file, index) = (entries.any_label(), entries.text("index")?);
        index.map(|(name, span)| check_variable_name(name, span)).transpose()?;
        let (material, numbers) = (self.material(&mut entries)?, entries.numbers()?);
        let misuse = |message: &str| Err(entries.misuse(message.to_owned(), node.span));
        // With a file, the name is free for a `define`.
        let is_over = |child: &&Element| {
            child.name == OVER.name && (file.is_none() || !self.defines.contains_key(OVER.name))
        };
        let (overs, copied): (Vec<_>, Vec<_>) = node.children().iter().partition(is_over);
        let places = match (file, &overs[..]) {
            _ if node.block.is_none() => {
                return misuse("`scatter` needs shapes in braces that open on the same line");
            }
            (Some(file), []) => Places::Points(self.point_file(file)?),
            (None, [over]) => Places::Surface(self.over(over)?),
            _ => return misuse("`scatter` takes either a file of points, or one `over`"),
        };
        let variable = self.names.variables.len();
        self.names.variables.push(index.map_or("", |(name, _)| name));
        let children = self.block(copied, Block::Shapes)?;
        self.names.variables.pop();
        let kind = AstKind::Scatter(Box::new(AstScatter { places, variable }));
        Ok(AstNode { kind, numbers, material, children, span: node.span })
    }

    fn over(&mut self, node: &'a Element) -> Result<AstNodeId, Diagnostic> {
        let mut entries = Entries::new(node, &OVER, &self.names);
        let numbers = entries.numbers()?;
        if node.block.is_none() {
            return Err(entries.misuse(
                "`over` needs shapes in braces that open on the same line".into(),
                node.span,
            ));
        }
        // Only its `scatter` reads this node, so its kind is never looked at.
        let (kind, children) =
            (AstKind::Construct(Construct::Scatter), self.block(node.children(), Block::Shapes)?);
        Ok(self.ast.add(AstNode { kind, numbers, material: None, children, span: node.span }))
    }

    fn point_file(&mut self, (name, span): (&str, Span)) -> Result<Arc<Points>, Diagnostic> {
        let path = self.data_path(name);
        let format = PointFormat::of(&path)
            .ok_or_else(|| wrong_ending(name, span, "point cloud", PointFormat::ENDINGS))?;
        self.loader.points(format, &path, span)
    }
}
