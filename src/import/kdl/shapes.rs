//! Shapes, and the nodes that hold them.

use super::Reader;
use super::entries::Entries;
use super::settings::check_variable_name;
use super::syntax::Element;
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode, AstNodeId};
use crate::scene::part_name;
use crate::scene::schema::settings::Setting;
use crate::scene::schema::{
    Construct, Declaration, Fold, LightKind, Modifier, Operator, Part, Preset, Primitive,
};

/// What a pair of braces holds. Each can hold `for` as well.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Block {
    Shapes,
    Corners,
    Path,
    Steps,
}

impl Block {
    fn kinds(self) -> impl Iterator<Item = (AstKind, &'static Declaration)> {
        macro_rules! family {
            ($members:expr, $kind:ident, $block:pat) => {
                $members
                    .iter()
                    .filter(move |_| matches!(self, $block))
                    .map(|&member| (AstKind::$kind(member), member.declaration()))
            };
        }
        let (corners, path) = Part::ALL.split_at(1);
        family!(Primitive::ALL, Primitive, Self::Shapes)
            .chain(family!(Construct::ALL, Construct, Self::Shapes))
            .chain(family!(Operator::ALL, Combine, Self::Shapes))
            .chain(family!(Modifier::ALL, Modify, Self::Shapes))
            .chain(family!(Preset::ALL, Fractal, Self::Shapes))
            .chain(family!(corners, Part, Self::Corners))
            .chain(family!(path, Part, Self::Path))
            .chain(family!(Fold::ALL, Fold, Self::Steps))
            .chain(family!([Construct::For], Construct, Self::Corners | Self::Path | Self::Steps))
            .filter(|(_, declaration)| !declaration.example.is_empty())
    }

    /// What a node of this kind holds, where it stands in this block.
    fn inside(self, kind: &AstKind) -> Option<Self> {
        match kind {
            AstKind::For { .. } => Some(self),
            AstKind::Construct(Construct::Polygon) => Some(Self::Corners),
            AstKind::Construct(Construct::Tube) => Some(Self::Path),
            AstKind::Fractal(Preset::Hybrid) => Some(Self::Steps),
            AstKind::Combine(_)
            | AstKind::Modify(_)
            | AstKind::Construct(_)
            | AstKind::Named(_)
            | AstKind::Mirror { .. } => Some(Self::Shapes),
            _ => None,
        }
    }
}

impl<'a> Reader<'a, '_> {
    /// Recurses no deeper than the nesting that the parser lets through.
    pub(super) fn node(
        &mut self,
        node: &'a Element,
        block: Block,
    ) -> Result<AstNodeId, Diagnostic> {
        let built_in = identify(node, block);
        // Within a define, its name keeps the meaning that it had before.
        let define = self.defines.get(node.name.as_str()).filter(|define| {
            block == Block::Shapes && (define.routine != self.routine || built_in.is_none())
        });
        let read = match (define, built_in) {
            (Some(define), _) => self.call(node, define)?,
            (_, Some((AstKind::Construct(Construct::Text), _))) => self.text(node)?,
            (_, Some((AstKind::Construct(Construct::Formula), _))) => self.formula(node)?,
            (_, Some((AstKind::Construct(Construct::Mesh), _))) => self.mesh(node)?,
            (_, Some((AstKind::Construct(Construct::Volume), _))) => self.volume(node)?,
            (_, Some((AstKind::Construct(Construct::Heightmap), _))) => self.heightmap(node)?,
            (_, Some((kind, declaration))) => self.built_in(node, kind, declaration, block)?,
            _ => return Err(self.unknown_node(node, block)),
        };
        if let AstKind::Call { routine } = read.kind {
            self.calls[self.routine].push((routine, read.span));
        }
        Ok(self.ast.add(read))
    }

    fn built_in(
        &mut self,
        node: &'a Element,
        mut kind: AstKind,
        declaration: &'static Declaration,
        block: Block,
    ) -> Result<AstNode, Diagnostic> {
        let (name, span) = (node.name.as_str(), node.span);
        let mut entries = Entries::new(node, declaration, &self.variables);
        let mut variable = None;
        match kind {
            AstKind::Construct(Construct::For) => {
                let (name, span) = entries.label("a name")?;
                check_variable_name(name, span)?;
                (kind, variable) = (AstKind::For { variable: self.variables.len() }, Some(name));
            }
            AstKind::Construct(Construct::Mirror) => {
                kind = AstKind::Mirror { axes: mirror_axes(&mut entries)? };
            }
            AstKind::Construct(Construct::Named) => {
                kind = AstKind::Named(part_name(entries.label("a name")?.0).into());
            }
            AstKind::Construct(Construct::Include) => {
                entries.label("a file")?;
                kind = AstKind::Call { routine: self.files.included_by(node) };
            }
            _ => {}
        }
        let material = if block == Block::Shapes { self.material(&mut entries)? } else { None };
        let numbers = entries.numbers()?;

        let mut children = Vec::new();
        match block.inside(&kind) {
            None if node.children().is_empty() => {}
            None if block == Block::Shapes => {
                let hint =
                    "put both in `union { … }`, or wrap the shape, as in `move 0 1 0 { sphere 1 }`";
                return Err(Diagnostic::new(
                    format!("`{name}` cannot hold other nodes"),
                    span,
                    hint,
                ));
            }
            None => return Err(entries.misuse(format!("`{name}` holds no nodes here"), span)),
            // A block whose nodes are all commented out is a normal state while editing.
            Some(inner) if node.block.is_some() => {
                let outer_variables = self.variables.len();
                self.variables.extend(variable);
                for child in node.children() {
                    children.push(self.node(child, inner)?);
                }
                self.variables.truncate(outer_variables);
            }
            Some(inner) => {
                let things = if inner == Block::Shapes { "shapes" } else { "nodes" };
                let message =
                    format!("`{name}` needs {things} in braces that open on the same line");
                return Err(entries.misuse(message, span));
            }
        }
        Ok(AstNode { kind, numbers, material, children, span })
    }

    fn unknown_node(&self, node: &Element, block: Block) -> Diagnostic {
        let (name, span) = (node.name.as_str(), node.span);
        if self.is_top_level_only(node) {
            let message = format!("`{name}` belongs at the top level of the file");
            return Diagnostic::new(message, span, "move it out of the braces");
        }
        let mut known: Vec<_> = block.kinds().map(|(_, declaration)| declaration.name).collect();
        known.dedup();
        if block != Block::Shapes {
            return Diagnostic::unknown("node", name, span, &known);
        }
        known.extend(Setting::ALL.iter().map(|setting| setting.declaration().name));
        known.extend(LightKind::ALL.iter().map(|kind| kind.declaration().name));
        known.extend(self.defines.keys());
        let diagnostic = Diagnostic::unknown("node", name, span, &known);
        let holds = |block: Block| identify(node, block).is_some();
        // What other modellers call the same thing.
        let meant = match name {
            "cube" => "box",
            "square" => "rectangle",
            "translate" => "move",
            "group" => "union",
            "difference" => "subtract",
            "intersection" => "intersect",
            "linear_extrude" => "extrude",
            "rotate_extrude" | "lathe" => "revolve",
            "module" => "define",
            "import" => "mesh",
            "light" => "sun",
            _ if holds(Block::Steps) => return diagnostic.with_hint("it is a step of a `hybrid`"),
            _ if holds(Block::Path) => {
                return diagnostic.with_hint("it belongs in a `tube` or `polygon`");
            }
            _ => return diagnostic,
        };
        diagnostic.with_hint(format!("did you mean `{meant}`?"))
    }
}

fn identify(node: &Element, block: Block) -> Option<(AstKind, &'static Declaration)> {
    let found = block.kinds().find(|(_, declaration)| declaration.name == node.name)?;
    let arguments = node.arguments().count();
    Some(match found.0 {
        AstKind::Construct(Construct::Scale)
            if arguments != 1
                && !node.entries.iter().any(|entry| entry.key.as_deref() == Some("factor")) =>
        {
            (AstKind::Construct(Construct::Stretch), Construct::Stretch.declaration())
        }
        _ => found,
    })
}

fn mirror_axes(entries: &mut Entries) -> Result<Vec<usize>, Diagnostic> {
    let (letters, span) = entries.label("its axes")?;
    let letters = letters.to_lowercase();
    let axes: Vec<_> = (0..3).filter(|&axis| letters.contains(['x', 'y', 'z'][axis])).collect();
    if axes.is_empty() || axes.len() != letters.len() {
        let hint = "write one or more of x, y and z, as in \"x\" or \"xz\"";
        return Err(Diagnostic::new("these are no axes", span, hint));
    }
    Ok(axes)
}
