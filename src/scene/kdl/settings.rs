//! The top-level nodes that are not shapes.

use kdl::KdlNode;

use super::entries::{Entries, given_twice};
use super::{Reader, name_span};
use crate::scene::catalog::{self, CAMERA, ENVIRONMENT, MATERIAL, PARAM, SUN, VERSION};
use crate::scene::expression::is_name;
use crate::scene::problem::abridged;
use crate::scene::{Camera, Environment, Material, Param, Problem, Span, Sun};

const FORMAT_VERSION: f64 = 1.0;
/// Each sun costs a shadow ray.
const MAX_SUNS: usize = 8;

type Read = for<'a> fn(&mut Reader<'a>, &'a KdlNode) -> Result<(), Problem>;

/// In the order of reading: each may use those before it.
pub(super) const SETTINGS: [(&str, Read); 6] = [
    (VERSION.name, version),
    (PARAM.name, param),
    (MATERIAL.name, material),
    (CAMERA.name, camera),
    (ENVIRONMENT.name, environment),
    (SUN.name, sun),
];

pub(super) fn is_setting(name: &str) -> bool {
    SETTINGS.iter().any(|setting| setting.0 == name)
}

pub(super) fn check_variable_name(name: &str, span: Span) -> Result<(), Problem> {
    if is_name(name) {
        return Ok(());
    }
    let message = format!("an expression could not use the name `{}`", abridged(name));
    Err(Problem::new(message, span, "use letters, digits and `_`, and start with a letter"))
}

fn version(_: &mut Reader, node: &KdlNode) -> Result<(), Problem> {
    let [number] = Entries::new(node, &VERSION, &[]).finish()?;
    match number.evaluate(&[])? {
        FORMAT_VERSION => Ok(()),
        other => Err(Problem::new(
            format!("this isolume cannot read scenes of version {other}"),
            number.span,
            format!("it reads version {FORMAT_VERSION}; a newer isolume may read this one"),
        )),
    }
}

fn param<'a>(reader: &mut Reader<'a>, node: &'a KdlNode) -> Result<(), Problem> {
    let mut entries = Entries::new(node, &PARAM, &reader.variables);
    let (name, span) = entries.label()?;
    check_variable_name(name, span)?;
    if reader.content.params.iter().any(|param| param.name == name) {
        return Err(given_twice(name, span));
    }
    let [value, _min, _max, _step] = entries.finish()?;
    reader.content.params.push(Param { name: name.to_owned(), value });
    reader.variables.push(name);
    Ok(())
}

fn material<'a>(reader: &mut Reader<'a>, node: &'a KdlNode) -> Result<(), Problem> {
    let mut entries = Entries::new(node, &MATERIAL, &reader.variables);
    let (name, span) = entries.label()?;
    if reader.material_names.insert(name, reader.content.materials.len() as u32).is_some() {
        return Err(given_twice(name, span));
    }
    let color = entries.color(&catalog::ALBEDO)?;
    let [metallic, roughness, specular] = entries.finish()?;
    reader.content.materials.push(Material { color, metallic, roughness, specular });
    Ok(())
}

fn camera(reader: &mut Reader, node: &KdlNode) -> Result<(), Problem> {
    let mut entries = Entries::new(node, &CAMERA, &reader.variables);
    let (from, to) = (entries.triple(&catalog::FROM)?, entries.triple(&catalog::TO)?);
    let [fov] = entries.finish()?;
    set_once(&mut reader.content.camera, Camera { from, to, fov, span: name_span(node) }, node)
}

fn environment(reader: &mut Reader, node: &KdlNode) -> Result<(), Problem> {
    let mut entries = Entries::new(node, &ENVIRONMENT, &reader.variables);
    let color = entries.color(&catalog::LIGHT)?;
    let (zenith, nadir) = (entries.color(&catalog::ZENITH)?, entries.color(&catalog::NADIR)?);
    let [intensity, fog] = entries.finish()?;
    set_once(
        &mut reader.content.environment,
        Environment { color, zenith, nadir, intensity, fog },
        node,
    )
}

fn sun(reader: &mut Reader, node: &KdlNode) -> Result<(), Problem> {
    let span = name_span(node);
    if reader.content.suns.len() == MAX_SUNS {
        let message = format!("a scene can have at most {MAX_SUNS} suns");
        return Err(Problem::new(message, span, "use `environment` for light from all around"));
    }
    let mut entries = Entries::new(node, &SUN, &reader.variables);
    let (direction, color) =
        (entries.triple(&catalog::DIRECTION)?, entries.color(&catalog::LIGHT)?);
    let [intensity, angle] = entries.finish()?;
    reader.content.suns.push(Sun { direction, color, intensity, angle, span });
    Ok(())
}

fn set_once<T>(slot: &mut Option<T>, value: T, node: &KdlNode) -> Result<(), Problem> {
    match slot.replace(value) {
        Some(_) => Err(given_twice(node.name().value(), name_span(node))),
        None => Ok(()),
    }
}
