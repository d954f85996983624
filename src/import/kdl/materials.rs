//! Materials and their patterns.

use std::sync::Arc;

use super::Reader;
use super::entries::{Entries, given_twice};
use super::settings::Placed;
use super::syntax::Element;
use crate::import::texture::Meaning;
use crate::scene::assets::Texture;
use crate::scene::ast::{Layer, LayerStop, Material, Pattern};
use crate::scene::expression::Names;
use crate::scene::schema::patterns::{BUMP, RANGE, STOP, STRETCH, WARP};
use crate::scene::schema::settings::{ALBEDO, Setting};
use crate::scene::schema::{Combiner, Declaration};
use crate::scene::{Diagnostic, Span, limits, schema};

/// The children of a node that are of one family, each with its kind.
fn children_among<'a, Kind: Copy>(
    entries: &mut Entries<'a, '_>,
    kinds: &[Kind],
    declaration: fn(Kind) -> &'static Declaration,
) -> Vec<(Kind, &'a Element)> {
    let names: Vec<_> = kinds.iter().map(|&kind| declaration(kind).name).collect();
    let kind_of = |child: &Element| names.iter().position(|name| *name == child.name);
    let children = entries.children(&names).into_iter();
    children.filter_map(|child| Some((kinds[kind_of(child)?], child))).collect()
}

fn patterns_in<'a>(entries: &mut Entries<'a, '_>) -> Vec<(schema::Pattern, &'a Element)> {
    children_among(entries, schema::Pattern::ALL, schema::Pattern::declaration)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn declare_material(&mut self, (file, node): Placed<'a>) -> Result<(), Diagnostic> {
        let names = std::mem::take(&mut self.names);
        let material = self.material_of(file, node, &names);
        self.names = names;
        let (name, material) = material?;
        self.material_names.insert(name, self.ast.materials.len() as u32);
        self.ast.materials.push(material);
        Ok(())
    }

    fn material_of(
        &mut self,
        file: usize,
        node: &'a Element,
        names: &Names,
    ) -> Result<(&'a str, Material), Diagnostic> {
        let mut entries = Entries::new(node, Setting::Material.declaration(), names);
        let (name, _) = entries.label("a name")?;
        let color = entries.color(&ALBEDO)?;
        let layers = patterns_in(&mut entries).into_iter();
        let layers = layers.map(|(kind, child)| self.layer(kind, (file, child), names));
        let layers = layers.collect::<Result<_, _>>()?;
        let numbers = Some(Box::new(entries.finish()?));
        Ok((
            name,
            Material { name: Some(name.to_owned()), color, numbers, layers, span: node.span },
        ))
    }

    fn layer(
        &mut self,
        kind: schema::Pattern,
        (file, node): Placed<'a>,
        names: &Names,
    ) -> Result<Layer, Diagnostic> {
        let mut entries = Entries::new(node, kind.declaration(), names);
        let (bump, stops) = (entries.extra(&BUMP)?, entries.children(&[STOP.name]));
        limits::STOPS.check(stops.len(), node.span)?;
        let combiners = children_among(&mut entries, Combiner::ALL, Combiner::declaration);
        let is_color = bump.is_none() && stops.is_empty() && combiners.is_empty();
        let mut terms = vec![(Combiner::Add, None, self.pattern(kind, entries, file, is_color)?)];
        for (combiner, child) in combiners {
            let mut entries = Entries::new(child, combiner.declaration(), names);
            let misuse = entries.misuse(format!("`{}` holds one pattern", child.name), child.span);
            let (held, [weight]) = (patterns_in(&mut entries), entries.finish()?);
            let [(kind, held)] = held[..] else { return Err(misuse) };
            let entries = Entries::new(held, kind.declaration(), names);
            terms.push((combiner, Some(weight), self.pattern(kind, entries, file, false)?));
        }
        let stops = stops.into_iter().map(|stop| self.stop(stop, names));
        Ok(Layer { terms, bump, stops: stops.collect::<Result<_, _>>()? })
    }

    /// With `is_color`, a picture gives its colours, unless it is given a range.
    fn pattern(
        &mut self,
        kind: schema::Pattern,
        mut entries: Entries<'a, '_>,
        file: usize,
        is_color: bool,
    ) -> Result<Pattern, Diagnostic> {
        let range = [entries.extra(&RANGE[0])?, entries.extra(&RANGE[1])?];
        let is_color = is_color && range.iter().all(Option::is_none);
        let picture = (kind == schema::Pattern::Image).then(|| entries.label("a file"));
        let picture = picture.transpose()?;
        let measure = match kind.measures() {
            [] => 0,
            measures => entries.choice("measure", measures)?,
        };
        let warp = match entries.children(&[WARP.name])[..] {
            [] => None,
            [warp] => Some(entries.of_child(warp, &WARP).finish()?),
            [_, second, ..] => return Err(given_twice(WARP.name, second.span)),
        };
        let (stretch, numbers) = (entries.triple(&STRETCH)?, entries.numbers()?);
        entries.refuse_other_children()?;
        let texture = picture.map(|picture| self.picture(file, picture, is_color)).transpose()?;
        Ok(Pattern { kind, numbers, measure, range, stretch, warp, texture, span: entries.span() })
    }

    fn picture(
        &mut self,
        file: usize,
        (name, span): (&str, Span),
        is_color: bool,
    ) -> Result<Arc<Texture>, Diagnostic> {
        let meaning = if is_color { Meaning::Color } else { Meaning::Numbers };
        self.loader.texture(&self.files.beside(file, name), span, meaning)
    }

    fn stop(&self, node: &'a Element, names: &Names) -> Result<LayerStop, Diagnostic> {
        let mut entries = Entries::new(node, &STOP, names);
        let color = entries.color(&ALBEDO)?;
        let material = self.material(&mut entries).map_err(|diagnostic| {
            diagnostic.with_hint("a stop takes a material that is declared above its own")
        })?;
        let mut numbers = Vec::new();
        for (place, parameter) in Setting::Material.declaration().parameters.iter().enumerate() {
            numbers.extend(entries.extra(parameter)?.map(|number| (place, number)));
        }
        let [position] = entries.finish()?;
        Ok(LayerStop { position, color, numbers, material, span: node.span })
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
