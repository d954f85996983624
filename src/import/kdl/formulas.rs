//! The `formula` node.

use std::path::Path;
use std::sync::Arc;

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::import::formula::{Output, Written, is_glsl};
use crate::import::texture::Meaning;
use crate::scene::ast::{AstFormula, AstKind, AstNode};
use crate::scene::expression::Expression;
use crate::scene::number::Number;
use crate::scene::schema::Construct;
use crate::scene::schema::settings::{ARGUMENT, BOUNDS, FORMULA_MATERIAL};
use crate::scene::{Code, Diagnostic, Language, Span, limits};

impl<'a> Reader<'a, '_> {
    pub(super) fn formula(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let (span, names) = (node.span, self.names.clone());
        let mut entries = Entries::new(node, Construct::Formula.declaration(), &names);
        let (bounds, material) = (entries.triple(&BOUNDS)?, self.material(&mut entries)?);
        let (ids, materials): (Vec<_>, Vec<_>) =
            self.picked_materials(&mut entries)?.into_iter().unzip();
        let mut written = self.written(&mut entries, span, &names.variables)?;
        written.has_materials = !materials.is_empty();
        let [slope] = entries.finish()?;
        let code = self.shared(written.translate()?, span)?;

        let mut numbers = vec![slope];
        for name in &code.variables {
            let expression = Expression::parse(name, &names, span)?;
            numbers.push(Number { expression, parameter: &ARGUMENT, span });
        }
        numbers.extend(ids.into_iter().chain(bounds.into_iter().flatten()));
        let kind = AstKind::Formula(Box::new(AstFormula { code, materials }));
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span })
    }

    fn picked_materials(&self, entries: &mut Entries) -> Result<Vec<(Number, u32)>, Diagnostic> {
        let read = |(index, child): (usize, &Element)| {
            limits::FORMULA_MATERIALS.check(index + 1, child.span)?;
            let mut entries = Entries::new(child, &FORMULA_MATERIAL, &self.names);
            let material = self.material(&mut entries)?;
            let lack = entries.misuse("`id` needs a `material`".to_owned(), child.span);
            let [id] = entries.finish()?;
            Ok((id, material.ok_or(lack)?))
        };
        entries.children(&[FORMULA_MATERIAL.name]).into_iter().enumerate().map(read).collect()
    }

    /// The code, with the properties that it is translated by.
    fn written<'v>(
        &mut self,
        entries: &mut Entries<'a, 'v>,
        node: Span,
        variables: &'v [&'v str],
    ) -> Result<Written<'v>, Diagnostic>
    where
        'a: 'v,
    {
        let (inline, file) = (entries.any_label(), entries.text("file")?);
        let mut written = match (inline, file) {
            (Some((text, place)), None) => {
                let (source, range) = self.loader.sources.find(place);
                let written = lines(&source.text[range], place.range().start);
                // A multi-line string starts on the line after its quotes.
                let written = written.get(1..).filter(|rest| !rest.is_empty()).unwrap_or(&written);
                let span_of = |line: usize| written[line.min(written.len() - 1)].1;
                let lines: Vec<_> =
                    text.lines().enumerate().map(|(index, line)| (line, span_of(index))).collect();
                Written::new(&lines, node, variables)
            }
            (None, Some((name, place))) => {
                let source = self.loader.text(&self.files.beside(self.file, name), place)?;
                Written::new(&lines(&source.text, source.base), node, variables)
            }
            _ => {
                return Err(
                    entries.misuse("`formula` needs either its code or a `file`".into(), node)
                );
            }
        };
        written.is_inline = inline.is_some();
        written.language = match entries.text("language")? {
            Some((name, _)) if name.eq_ignore_ascii_case("glsl") => Language::Glsl,
            Some((name, _)) if name.eq_ignore_ascii_case("opencl") => Language::OpenCl,
            Some((name, span)) => {
                return Err(Diagnostic::unknown("language", name, span, &["glsl", "opencl"]));
            }
            None if file.is_some_and(|(name, _)| is_glsl(Path::new(name))) => Language::Glsl,
            None => Language::OpenCl,
        };
        written.entry = entries.text("entry")?;
        for output in Output::ALL {
            written
                .outputs
                .extend(entries.text(output.name())?.map(|(text, span)| (output, text, span)));
        }
        for (picture, channel) in written.pictures.iter_mut().zip(Code::CHANNELS) {
            let Some((name, span)) = entries.text(channel)? else { continue };
            if written.language != Language::Glsl {
                let message = "only a formula in GLSL reads pictures";
                return Err(Diagnostic::new(
                    message,
                    span,
                    "if it is one, add `language=\"glsl\"`",
                ));
            }
            *picture = Some(self.loader.texture(
                &self.files.beside(self.file, name),
                span,
                Meaning::Numbers,
            )?);
        }
        Ok(written)
    }

    /// The same code is compiled once, however often a scene has it.
    fn shared(&mut self, code: Code, span: Span) -> Result<Arc<Code>, Diagnostic> {
        if let Some(same) = self.formulas.iter().find(|other| other.is_same_as(&code)) {
            return Ok(same.clone());
        }
        let warnings = code.warnings.iter().map(|it| it.report(self.loader.sources).to_string());
        self.loader.warnings.extend(warnings.collect::<Vec<_>>());
        let code = Arc::new(Code { id: self.formulas.len(), ..code });
        self.formulas.push(code.clone());
        limits::PROGRAMS.check(self.formulas.len(), span)?;
        Ok(code)
    }
}

/// Each line of `text`, which starts at `base`, with the span of all but its indent.
fn lines(text: &str, base: usize) -> Vec<(&str, Span)> {
    let placed = |line| {
        let words = str::trim(line);
        (line, Span::new(base + (words.as_ptr().addr() - text.as_ptr().addr()), words.len()))
    };
    text.lines().flat_map(|line| line.split('\r')).map(placed).collect()
}
