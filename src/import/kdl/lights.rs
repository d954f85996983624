//! Reads the environment, suns and local lights.

use super::Reader;
use super::entries::{Entries, given_twice};
use super::settings::Placed;
use super::syntax::Element;
use crate::scene::Diagnostic;
use crate::scene::ast::{Environment, EnvironmentKind, LocalLight, Sun};
use crate::scene::diagnostic::abridged;
use crate::scene::schema::LightKind;
use crate::scene::schema::settings::{AT, DIRECTION, LIGHT, NADIR, SKY, Setting, TO, ZENITH};

impl<'a> Reader<'a, '_> {
    pub(super) fn environment(
        &mut self,
        (file, node): Placed<'a>,
    ) -> Result<Environment, Diagnostic> {
        let mut entries = Entries::new(node, Setting::Environment.declaration(), &self.names);
        let color = entries.color(&LIGHT)?;
        let (zenith, nadir) = (entries.color(&ZENITH)?, entries.color(&NADIR)?);
        let (picture, skies) = (entries.text("file")?, entries.children(&[SKY.name]));
        let [intensity, fog, shafts, rotate, fog_height] = entries.finish()?;

        let kinds = [zenith.is_some() || nadir.is_some(), picture.is_some(), !skies.is_empty()];
        if kinds.into_iter().filter(|&is_given| is_given).count() > 1 {
            let hint = "keep one of: `file`, `sky`, or `zenith` and `nadir`";
            return Err(Diagnostic::new("this is two environments at once", node.span, hint));
        }
        let kind = match (picture, &skies[..]) {
            (_, [_, second, ..]) => return Err(given_twice(SKY.name, second.span)),
            (_, [sky]) => {
                let [haze] = Entries::new(sky, &SKY, &self.names).finish()?;
                EnvironmentKind::Sky(haze)
            }
            (Some((name, span)), []) => {
                let panorama = self.loader.panorama(&self.files.beside(file, name), span)?;
                let panorama = panorama.map_err(|why| {
                    Diagnostic::new(format!("cannot use `{}` for light", abridged(name)), span, why)
                })?;
                EnvironmentKind::Picture(panorama, rotate)
            }
            (None, []) => EnvironmentKind::Gradient,
        };
        Ok(Environment {
            kind,
            color,
            zenith,
            nadir,
            intensity,
            fog,
            shafts,
            fog_height,
            span: node.span,
        })
    }

    pub(super) fn sun(&self, node: &'a Element) -> Result<Sun, Diagnostic> {
        let mut entries = Entries::new(node, Setting::Sun.declaration(), &self.names);
        let (direction, color) = (entries.triple(&DIRECTION)?, entries.color(&LIGHT)?);
        let [intensity, angle] = entries.finish()?;
        Ok(Sun { direction, color, intensity, angle, span: node.span })
    }

    pub(super) fn light(
        &self,
        kind: LightKind,
        node: &'a Element,
    ) -> Result<LocalLight, Diagnostic> {
        let mut entries = Entries::new(node, kind.declaration(), &self.names);
        let (at, color) = (entries.triple(&AT)?, entries.color(&LIGHT)?);
        let to = if kind.is_aimed() { entries.triple(&TO)? } else { None };
        let numbers = entries.numbers()?;
        entries.refuse_other_children()?;
        Ok(LocalLight { kind, at, to, color, numbers, span: node.span })
    }
}
