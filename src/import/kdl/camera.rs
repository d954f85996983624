//! Reads the camera and its keys.

use strum::VariantArray;

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::scene::ast::{Camera, Pose};
use crate::scene::graph::Projection;
use crate::scene::schema::settings::{FROM, KEY, Setting, TO};
use crate::scene::{Diagnostic, Span, limits};

impl<'a> Reader<'a, '_> {
    pub(super) fn camera(&self, node: &'a Element) -> Result<Camera, Diagnostic> {
        let mut entries = Entries::new(node, Setting::Camera.declaration(), &self.names);
        let projection = entries.text("projection")?.map(projection).transpose()?;
        let (from, to) = (entries.triple(&FROM)?, entries.triple(&TO)?);
        let key = |node: &'a Element| {
            let mut entries = Entries::new(node, &KEY, &self.names);
            let (from, to) = (entries.triple(&FROM)?, entries.triple(&TO)?);
            let [time, numbers @ ..] = entries.finish::<8>()?;
            Ok((time, Pose { from, to, numbers }))
        };
        let keys = entries.children(&[KEY.name]);
        limits::KEYS.check(keys.len(), node.span)?;
        let keys = keys.into_iter().map(key).collect::<Result<_, Diagnostic>>()?;
        let pose = Pose { from, to, numbers: entries.finish()? };
        Ok(Camera { projection, pose, keys, span: node.span })
    }
}

fn projection((name, span): (&str, Span)) -> Result<Projection, Diagnostic> {
    name.parse().map_err(|_| {
        let known: Vec<_> = Projection::VARIANTS.iter().map(<&str>::from).collect();
        Diagnostic::unknown("projection", name, span, &known)
    })
}
