//! Primitives, transforms, operators and loops.

use kdl::KdlNode;

use super::entries::Entries;
use super::settings::{SETTINGS, check_variable_name, is_setting};
use super::{Reader, children_of, name_of, name_span};
use crate::scene::catalog::{self, Declaration, Operator, Primitive};
use crate::scene::{Node, NodeId, NodeKind, Problem, Span};

impl<'a> Reader<'a> {
    /// Recurses no deeper than the nesting that `Outline` lets through.
    pub(super) fn shape(&mut self, node: &'a KdlNode) -> Result<NodeId, Problem> {
        let (name, span) = (name_of(node), name_span(node));
        let (kind, declaration) = self.identify(node)?;
        let mut entries = Entries::new(node, declaration, &self.variables);
        let variable = matches!(kind, NodeKind::For { .. }).then(|| entries.label()).transpose()?;
        let material = entries.text("material")?.map(|name| self.material(name)).transpose()?;
        let numbers = entries.numbers()?;
        match (kind, node.children()) {
            (NodeKind::Primitive(_), _) if !children_of(node).is_empty() => {
                let hint =
                    "put both in `union { … }`, or wrap the shape, as in `move 0 1 0 { sphere 1 }`";
                return Err(Problem::new(format!("`{name}` cannot hold other nodes"), span, hint));
            }
            // A block whose shapes are all commented out is a normal state while editing.
            (NodeKind::Primitive(_), _) | (_, Some(_)) => {}
            (_, None) => {
                let message = format!("`{name}` needs shapes in braces that open on the same line");
                return Err(entries.misuse(message, span));
            }
        }

        let outer_variables = self.variables.len();
        if let Some((variable, span)) = variable {
            check_variable_name(variable, span)?;
            self.variables.push(variable);
        }
        let children =
            children_of(node).iter().map(|child| self.shape(child)).collect::<Result<_, _>>()?;
        self.variables.truncate(outer_variables);
        Ok(self.content.add(Node { kind, numbers, material, children, span }))
    }

    fn identify(&self, node: &KdlNode) -> Result<(NodeKind, &'static Declaration), Problem> {
        let arguments = node.entries().iter().filter(|entry| entry.name().is_none()).count();
        let scale = if arguments == 1 || node.entry("factor").is_some() {
            (NodeKind::Scale, &catalog::SCALE)
        } else {
            (NodeKind::Stretch, &catalog::STRETCH)
        };
        let kinds = Primitive::NAMED
            .map(|primitive| (NodeKind::Primitive(primitive), primitive.declaration()))
            .into_iter()
            .chain(
                Operator::ALL.map(|operator| (NodeKind::Combine(operator), operator.declaration())),
            )
            .chain([
                (NodeKind::Move, &catalog::MOVE),
                (NodeKind::Rotate, &catalog::ROTATE),
                scale,
                (NodeKind::For { variable: self.variables.len() }, &catalog::FOR),
            ]);
        let found = kinds.clone().find(|(_, declaration)| declaration.name == name_of(node));
        found.ok_or_else(|| unknown_node(node, kinds.map(|(_, declaration)| declaration.name)))
    }

    fn material(&self, (name, span): (&str, Span)) -> Result<u32, Problem> {
        self.material_names.get(name).copied().ok_or_else(|| {
            let known: Vec<_> = self.material_names.keys().copied().collect();
            let problem = Problem::unknown("material", name, span, &known);
            if known.is_empty() {
                problem.with_hint(format!("declare it like `{}`", catalog::MATERIAL.example))
            } else {
                problem
            }
        })
    }
}

fn unknown_node(node: &KdlNode, shapes: impl Iterator<Item = &'static str>) -> Problem {
    let (name, span) = (name_of(node), name_span(node));
    if is_setting(name) {
        let message = format!("`{name}` belongs at the top level of the file");
        return Problem::new(message, span, "move it out of the braces");
    }
    let known: Vec<_> = shapes.chain(SETTINGS.map(|setting| setting.0)).collect();
    // What other modellers call the same thing.
    let meant = match name {
        "cube" => "box",
        "translate" => "move",
        "group" => "union",
        "difference" => "subtract",
        "intersection" => "intersect",
        "light" => "sun",
        _ => return Problem::unknown("node", name, span, &known),
    };
    Problem::unknown("node", name, span, &known).with_hint(format!("did you mean `{meant}`?"))
}
