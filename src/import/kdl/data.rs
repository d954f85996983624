//! The nodes that name a mesh, a volume, a heightmap or a drawing.

use std::path::PathBuf;
use std::sync::Arc;

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::import::data_format::DataFormat;
use crate::scene::ast::{AstKind, AstNode, AstVolume, AstVolumeStop};
use crate::scene::diagnostic::abridged;
use crate::scene::expression::Names;
use crate::scene::graph::Solid;
use crate::scene::schema::Construct;
use crate::scene::schema::settings::{ALBEDO, VOLUME_STOP};
use crate::scene::{Diagnostic, Span, limits};

impl<'a> Reader<'a, '_> {
    pub(super) fn mesh(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Mesh.declaration(), &self.names);
        let (name, place) = entries.label("a file")?;
        let material = self.material(&mut entries)?;
        let numbers = entries.finish::<1>()?.into();
        let path = self.data_path(name);
        let Some(DataFormat::Mesh(format)) = DataFormat::of(&path) else {
            return Err(wrong_ending(name, place, "mesh", ".stl, .obj or .ply"));
        };
        let kind = AstKind::Mesh(self.loader.mesh(format, &path, place)?);
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span: node.span })
    }

    pub(super) fn volume(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Volume.declaration(), &self.names);
        let (name, place) = entries.label("a file")?;
        let is_maximum = match entries.text("mode")? {
            None | Some(("blend", _)) => false,
            Some(("maximum", _)) => true,
            Some((mode, span)) => {
                return Err(Diagnostic::unknown("mode", mode, span, &["blend", "maximum"]));
            }
        };
        let stops = entries.children(&[VOLUME_STOP.name]);
        limits::STOPS.check(stops.len(), node.span)?;
        let stops = stops.into_iter().map(|stop| self.scan_stop(stop)).collect::<Result<_, _>>()?;
        let material = self.material(&mut entries)?;
        let numbers = entries.finish::<4>()?.into();
        refuse_idle_settings(node)?;

        let path = self.data_path(name);
        let Some(DataFormat::Volume(format)) = DataFormat::of(&path) else {
            return Err(wrong_ending(name, place, "volume", ".nrrd, .nhdr, .nii or .nii.gz"));
        };
        let volume_node =
            AstVolume { volume: self.loader.volume(format, &path, place)?, is_maximum, stops };
        let kind = AstKind::Volume(Box::new(volume_node));
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span: node.span })
    }

    pub(super) fn heightmap(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Heightmap.declaration(), &self.names);
        let (name, place) = entries.label("a file")?;
        let material = self.material(&mut entries)?;
        let numbers = entries.finish::<3>()?.into();
        let kind = AstKind::Heightmap(self.loader.heightmap(&self.data_path(name), place)?);
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span: node.span })
    }

    pub(super) fn svg(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Svg.declaration(), Names::NONE);
        let (name, place) = entries.label("a file")?;
        let material = self.material(&mut entries)?;
        let [center] = entries.finish()?;
        let region = self.loader.drawing(&self.data_path(name), place)?;
        self.edge_count += region.corners().count();
        limits::PARTS.check(self.edge_count, place)?;
        let shift = -center.evaluate(&Default::default())? * region.bounds().centre();
        let kind = AstKind::Ready(Arc::new(Solid::flat(&region).moved(shift)));
        Ok(AstNode { kind, numbers: Vec::new(), material, children: Vec::new(), span: node.span })
    }

    fn scan_stop(&self, node: &Element) -> Result<AstVolumeStop, Diagnostic> {
        let mut entries = Entries::new(node, &VOLUME_STOP, &self.names);
        let color = entries.color(&ALBEDO)?;
        let [value, opacity] = entries.finish()?;
        Ok(AstVolumeStop { value, color, opacity })
    }

    pub(super) fn data_path(&self, name: &str) -> PathBuf {
        match self.loader.sources.is_implied() {
            true => self.loader.sources.main().path.clone(),
            false => self.files.beside(self.file, name),
        }
    }
}

pub(super) fn wrong_ending(name: &str, span: Span, kind: &str, endings: &str) -> Diagnostic {
    let message = format!("`{}` is no {kind}'s file", abridged(name));
    Diagnostic::new(message, span, format!("its name must end with {endings}"))
}

/// A volume is either a surface or is seen through, and each has settings of its own.
fn refuse_idle_settings(node: &Element) -> Result<(), Diagnostic> {
    let properties =
        node.entries.iter().filter_map(|entry| Some((entry.key.as_deref()?, entry.span)));
    let mut settings = properties.chain(node.children().iter().map(|stop| ("stop", stop.span)));
    let (idle, hint) = match settings.clone().any(|(name, _)| name == "level") {
        true => (
            &["mode", "depth", "anisotropy", "stop"][..],
            "take out `level`, to see through the volume",
        ),
        false => (
            &["resolution", "material"][..],
            "give the volume a `level`, or colour it with `stop`s",
        ),
    };
    match settings.find(|(name, _)| idle.contains(name)) {
        Some((name, span)) => {
            Err(Diagnostic::new(format!("`{name}` does nothing here"), span, hint))
        }
        None => Ok(()),
    }
}
