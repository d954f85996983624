//! Materials and their patterns.

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::scene::ast::{Material, Pattern};
use crate::scene::schema::settings::{ALBEDO, STOP, Setting};
use crate::scene::{Diagnostic, Span, limits, schema};

impl<'a> Reader<'a, '_> {
    pub(super) fn declare_material(&mut self, node: &'a Element) -> Result<(), Diagnostic> {
        let mut entries = Entries::new(node, Setting::Material.declaration(), &self.variables);
        let (name, _) = entries.label("a name")?;
        let color = entries.color(&ALBEDO)?;
        let names: Vec<_> =
            schema::Pattern::ALL.iter().map(|kind| kind.declaration().name).collect();
        let pattern = match entries.children(&names)[..] {
            [] => None,
            [child] => Some(Box::new(self.pattern(child)?)),
            [_, second, ..] => {
                let message = "a material has one pattern";
                return Err(Diagnostic::new(message, second.span, "keep one of them"));
            }
        };
        let numbers = Some(Box::new(entries.finish()?));
        self.material_names.insert(name, self.ast.materials.len() as u32);
        self.ast.materials.push(Material { name: Some(name.to_owned()), color, numbers, pattern });
        Ok(())
    }

    fn pattern(&self, node: &'a Element) -> Result<Pattern, Diagnostic> {
        let mut kinds = schema::Pattern::ALL.iter().copied();
        let kind = kinds.find(|kind| kind.declaration().name == node.name);
        let (kind, span) = (kind.expect("the node was chosen by its name"), node.span);
        let mut entries = Entries::new(node, kind.declaration(), &self.variables);
        let stop = |node| {
            let mut entries = Entries::new(node, &STOP, &self.variables);
            let color = entries.color(&ALBEDO)?;
            let lack = entries.misuse("`stop` needs a colour".to_owned(), node.span);
            let [position] = entries.finish()?;
            Ok((position, color.ok_or(lack)?))
        };
        let stops = entries.children(&[STOP.name]);
        limits::STOPS.check(stops.len(), span)?;
        let stops = stops.into_iter().map(stop).collect::<Result<_, Diagnostic>>()?;
        let numbers = entries.numbers()?;
        entries.refuse_other_children()?;
        Ok(Pattern { kind, numbers, stops, span })
    }

    /// The material that a node names, if it does.
    pub(super) fn material(&self, entries: &mut Entries) -> Result<Option<u32>, Diagnostic> {
        let find = |(name, span): (&str, Span)| {
            self.material_names.get(name).copied().ok_or_else(|| {
                let known: Vec<_> = self.material_names.keys().copied().collect();
                let diagnostic = Diagnostic::unknown("material", name, span, &known);
                if known.is_empty() {
                    let example = Setting::Material.declaration().example;
                    diagnostic.with_hint(format!("declare it like `{example}`"))
                } else {
                    diagnostic
                }
            })
        };
        entries.text("material")?.map(find).transpose()
    }
}
