//! Shapes, and the nodes that hold them.

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode, AstNodeId};
use crate::scene::number::Number;
use crate::scene::part_name;
use crate::scene::schema::settings::{BASE, PATH, Setting};
use crate::scene::schema::{
    Construct, Declaration, Fold, LightKind, Modifier, Operator, Part, Preset, Primitive,
};

/// What a pair of braces holds. Each can hold `for`, `if` and `let` as well.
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
            .chain(family!(
                [Construct::For, Construct::If, Construct::Let],
                Construct,
                Self::Corners | Self::Path | Self::Steps
            ))
            .filter(|(_, declaration)| !declaration.example.is_empty())
    }

    /// What a node of this kind holds.
    fn inside(kind: &AstKind) -> Option<Self> {
        match kind {
            AstKind::Construct(Construct::Children | Construct::Helix | Construct::Thread) => None,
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
        let read = match identify(node, block) {
            _ if self.is_defined(node, block) => self.call(node)?,
            Some((kind @ AstKind::Construct(construct), declaration)) => match construct {
                Construct::Text => self.text(node)?,
                Construct::Formula => self.formula(node)?,
                Construct::Mesh => self.mesh(node)?,
                Construct::Volume => self.volume(node)?,
                Construct::Heightmap => self.heightmap(node)?,
                Construct::Points => self.points(node)?,
                Construct::Scatter => self.scatter(node)?,
                Construct::Svg => self.svg(node)?,
                Construct::Sweep => self.sweep(node)?,
                Construct::For => self.repetition(node, block)?,
                Construct::If => self.condition(node, block)?,
                Construct::Let => self.local_variables(node)?,
                Construct::Include if let Some(design) = self.files.design_of(node) => {
                    self.design(node, design)?
                }
                Construct::Children if self.routine < self.files.count() => {
                    let hint = "it stands for the nodes that a call of the `define` holds";
                    return Err(Diagnostic::new(
                        "`children` belongs in a `define`",
                        node.span,
                        hint,
                    ));
                }
                _ => self.built_in(node, kind, declaration, block)?,
            },
            Some((kind, declaration)) => self.built_in(node, kind, declaration, block)?,
            None => return Err(self.unknown_node(node, block)),
        };
        if let (AstKind::Call { routine, .. }, 0) = (&read.kind, self.conditions) {
            self.calls[self.routine].push((*routine, read.span));
        }
        Ok(self.ast.add(read))
    }

    /// The children of a node that must have braces. A block whose nodes are all commented out is a normal
    /// state while editing.
    pub(super) fn held_by(
        &mut self,
        node: &'a Element,
        block: Block,
    ) -> Result<Vec<AstNodeId>, Diagnostic> {
        if node.block.is_some() {
            return self.block(node.children(), block);
        }
        let things = if block == Block::Shapes { "shapes" } else { "nodes" };
        let message =
            format!("`{}` needs {things} in braces that open on the same line", node.name);
        let declaration = identify(node, Block::Shapes).map_or(&PATH, |own| own.1);
        Err(Entries::new(node, declaration, &self.names).misuse(message, node.span))
    }

    fn sweep(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Sweep.declaration(), &self.names);
        let (material, numbers) = (self.material(&mut entries)?, entries.numbers()?);
        let [path] = entries.children(&[PATH.name])[..] else {
            return Err(
                entries.misuse("`sweep` holds one `path`, and flat shapes".into(), node.span)
            );
        };
        entries.of_child(path, &PATH).numbers()?;
        let mut before = node.children().iter().take_while(|child| child.name != PATH.name);
        if let Some(early) = before.find(|child| child.name == Construct::Let.declaration().name) {
            return Err(Diagnostic::new(
                "the `path` cannot see this",
                early.span,
                "put it before the `sweep`",
            ));
        }
        let kind = AstKind::Sweep { path: self.held_by(path, Block::Path)? };
        let children = self
            .block(node.children().iter().filter(|child| child.name != PATH.name), Block::Shapes)?;
        Ok(AstNode { kind, numbers, material, children, span: node.span })
    }

    fn built_in(
        &mut self,
        node: &'a Element,
        mut kind: AstKind,
        declaration: &'static Declaration,
        block: Block,
    ) -> Result<AstNode, Diagnostic> {
        let (name, span) = (node.name.as_str(), node.span);
        let mut entries = Entries::new(node, declaration, &self.names);
        match kind {
            AstKind::Construct(Construct::Mirror) => {
                kind = AstKind::Mirror { axes: mirror_axes(&mut entries)? };
            }
            AstKind::Construct(Construct::Named) => {
                kind = AstKind::Named(part_name(entries.label("a name")?.0).into());
            }
            AstKind::Construct(Construct::Include) => {
                entries.label("a file")?;
                kind = AstKind::Call { routine: self.files.included_by(node), defaults: 0 };
            }
            _ => {}
        }
        let material = if block == Block::Shapes { self.material(&mut entries)? } else { None };
        let (axis, base) = axis_and_base(&kind, &mut entries)?;
        let numbers = entries.numbers()?;

        let mut children = Vec::new();
        match Block::inside(&kind) {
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
            Some(inner) => children = self.held_by(node, inner)?,
        }
        let read = AstNode { kind, numbers, material, children, span };
        if (axis, base.is_none()) == (1, true) {
            return Ok(read);
        }
        let none = Number::default_of(&BASE, span).expect("it may be left out");
        let height =
            read.numbers.iter().find(|own| own.parameter.name == "height").unwrap_or(&none).clone();
        let (numbers, children) = (vec![base.unwrap_or(none), height], vec![self.ast.add(read)]);
        Ok(AstNode { kind: AstKind::Upright { axis }, numbers, material: None, children, span })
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
            "minkowski" => "offset",
            "over" => return diagnostic.with_hint("it belongs right in a `scatter`"),
            _ if holds(Block::Steps) => return diagnostic.with_hint("it is a step of a `hybrid`"),
            _ if holds(Block::Path) => {
                return diagnostic.with_hint("it belongs in a `tube` or `polygon`");
            }
            _ => return diagnostic,
        };
        diagnostic.with_hint(format!("did you mean `{meant}`?"))
    }
}

/// The axis of a shape that is made about one, and where on that it starts.
fn axis_and_base(
    kind: &AstKind,
    entries: &mut Entries,
) -> Result<(usize, Option<Number>), Diagnostic> {
    use Primitive::{Capsule, Cone, Cylinder, Prism, Pyramid, RoundCone, Torus};
    let base = match kind {
        AstKind::Primitive(Cylinder | Cone | Prism | Capsule | RoundCone)
        | AstKind::Construct(Construct::Helix | Construct::Thread) => entries.extra(&BASE)?,
        AstKind::Primitive(Pyramid | Torus) => None,
        _ => return Ok((1, None)),
    };
    Ok(([1, 2, 0][entries.choice("axis", &["y", "z", "x"])?], base))
}

pub(super) fn identify(node: &Element, block: Block) -> Option<(AstKind, &'static Declaration)> {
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
