//! Binds a [`Scene`] into a [`SceneGraph`]: evaluates and checks every number, and unrolls the
//! loops.

mod camera;
mod data;
mod fractal;
mod keys;
mod least_size;
mod lighting;
mod materials;
mod node_kinds;
mod nodes;
mod overhead;
mod parts;
mod rebind;
mod sliders;
mod sweep;
mod tube;

use std::sync::Arc;

use super::ast::{Ast, Triple};
use super::diagnostic::suggestion;
use super::edits::Edits;
use super::expression::{Scope, Value};
use super::graph::{
    Lens, Material, Node, Purpose, SceneGraph, Section, Site, SiteRequest, SurfaceParams, Values,
    Viewpoint,
};
use super::number::Number;
use super::{Diagnostic, Scene, Span};
use crate::error::{ErrorKind, Result};
use crate::math::Vec3;
use crate::parallel::Disposable;
pub(crate) use data::baked_mesh;
pub(crate) use nodes::{NodePath, Subtree};
pub(crate) use parts::{PartChoice, part_name};
pub(crate) use rebind::{Dependencies, Rebinding};
pub(crate) use sliders::{ParamSliders, Slider, slider_range};

/// Finds sites on the surface of these nodes, which are the children of the `over` at that span.
pub(crate) type SurfaceSampler =
    fn(Vec<Node>, &SiteRequest, Span) -> Result<Arc<Vec<Site>>, Diagnostic>;

/// What a scene's expressions may depend on from outside.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Bindings {
    pub time: f64,
    /// Values for params; the last one of a name counts.
    pub params: Vec<(String, f64)>,
    /// Lens settings that override the file's.
    pub lens: Lens,
    /// What flags say of the camera. It changes nothing in the scene graph, only what must be
    /// precise.
    pub viewpoint: Viewpoint,
    pub section: Option<Section>,
    /// The `level` of the volumes that have none.
    pub level: Option<f64>,
    pub part: Option<PartChoice>,
    pub purpose: Purpose,
    pub edits: Edits,
    /// Whether the curved faces of OpenSCAD designs are truly round.
    pub is_round: bool,
}

impl Bindings {
    pub fn param(&self, name: &str) -> Option<f64> {
        self.params.iter().rfind(|(own, _)| own == name).map(|(_, value)| *value)
    }
}

impl Scene {
    pub(crate) fn bind_with(
        &self,
        bindings: &Bindings,
        sample_surface: SurfaceSampler,
    ) -> Result<SceneGraph> {
        self.check_names(bindings)?;
        let graph = self
            .graph(bindings, sample_surface)
            .map_err(|diagnostic| diagnostic.report_build(&self.sources))?;
        let names: Vec<_> = graph.parts.iter().map(|name| &**name).collect();
        match &bindings.part {
            Some(PartChoice::Named(name)) if !names.contains(&name.as_str()) => {
                let hint = suggestion(name, &names);
                Err(ErrorKind::InvalidInput
                    .error(format!("{} has no part `{name}`; {hint}", self.name())))
            }
            _ => Ok(graph),
        }
    }

    pub(crate) fn has_param(&self, name: &str) -> bool {
        self.ast.params.iter().any(|param| param.name == name)
    }

    pub(crate) fn check_names(&self, bindings: &Bindings) -> Result<()> {
        let Some((name, _)) = bindings.params.iter().find(|(name, _)| !self.has_param(name)) else {
            return Ok(());
        };
        let declared: Vec<_> = self.ast.params.iter().map(|param| param.name.as_str()).collect();
        let hint = suggestion(name, &declared);
        Err(ErrorKind::InvalidInput.error(format!("{} has no param `{name}`; {hint}", self.name())))
    }

    /// A binder with the params' values, and the first param's mistake, if any has one. Such a
    /// param counts as 0.
    fn binder<'a>(
        &'a self,
        bindings: &'a Bindings,
        time: f64,
    ) -> (Binder<'a>, Result<(), Diagnostic>) {
        let scope = Scope {
            variables: vec![Value::Number(time)],
            functions: &self.ast.functions,
            ..Scope::default()
        };
        let mut binder = Binder { ast: &self.ast, edits: &bindings.edits, time, scope };
        let mut outcome = Ok(());
        for param in &self.ast.params {
            let value = bindings.param(&param.name).map_or_else(|| binder.param(param), Ok);
            outcome = outcome.and(binder.push(value.map(Value::Number)));
        }
        for number in &self.ast.lets {
            outcome = outcome.and(binder.push(number.value(&binder.scope)));
        }
        binder.scope.global_count = binder.scope.variables.len();
        (binder, outcome)
    }

    /// The viewpoint, those as the shutter opens and closes, and the lens.
    fn view(&self, bindings: &Bindings) -> Result<(Viewpoint, [Viewpoint; 2], Lens), Diagnostic> {
        let (viewpoint, lens) = self.camera(bindings, bindings.time)?;
        let lens = bindings.lens.or(lens);
        let shutter_end = |side: f64| {
            let time = lens.shutter.filter(|&own| own > 0.0).map(|own| bindings.time + side * own);
            time.and_then(|time| self.camera(bindings, time).ok()).map_or(viewpoint, |own| own.0)
        };
        Ok((viewpoint, [-0.5, 0.5].map(shutter_end), lens))
    }

    fn graph(
        &self,
        bindings: &Bindings,
        sample_surface: SurfaceSampler,
    ) -> Result<SceneGraph, Diagnostic> {
        let (binder, outcome) = self.binder(bindings, bindings.time);
        outcome?;
        let mut materials = binder.materials()?;
        let (viewpoint, shutter_ends, lens) = self.view(bindings)?;
        // A rebinding makes the lights anew, so what they read is not noted.
        let lighting = binder.clone().lighting()?;
        let globals = binder.scope.variables.clone();
        binder.check_least_size()?;
        let nodes::Unrolled {
            nodes,
            mut media,
            mut clouds,
            named,
            tints,
            sites,
            reads,
            dependents,
        } = nodes::unroll(binder, bindings, sample_surface)?;
        for (index, color) in tints {
            let Material { params, layers, .. } = &materials[index as usize];
            materials.push(Material::new(SurfaceParams { color, ..*params }, layers.clone()));
        }
        materials.extend(bindings.section.map(|_| Section::material()));
        let mut graph = SceneGraph {
            sources: self.sources.clone(),
            up: self.ast.up,
            viewpoint,
            first_view: Viewpoint::default(),
            shutter_ends,
            lens,
            lighting,
            materials,
            section: bindings.section,
            nodes: Disposable(nodes),
            media: Vec::new(),
            clouds: Vec::new(),
            parts: Vec::new(),
            purpose: bindings.purpose,
            dependencies: Dependencies { bindings: bindings.clone(), globals, reads, dependents },
            sites,
        };
        let bodies = parts::bodies(&graph, named);
        if let Some(choice) = &bindings.part {
            let stays = parts::keep(&mut graph, &bodies, choice);
            media.retain(|&(_, parent)| stays[parent]);
            clouds.retain(|&(_, parent)| stays[parent]);
        }
        let media = media.into_iter().map(|(medium, _)| medium).collect();
        let clouds = clouds.into_iter().map(|(cloud, _)| cloud).collect();
        Ok(SceneGraph { media, clouds, parts: parts::names(&bodies), ..graph })
    }
}

#[derive(Clone)]
struct Binder<'a> {
    ast: &'a Ast,
    edits: &'a Edits,
    time: f64,
    /// The time, the params and the top-level variables, then the arguments of the define and the variables within that.
    scope: Scope<'a>,
}

impl Binder<'_> {
    /// Adds a variable, which is 0 if it has a mistake.
    fn push(&mut self, value: Result<Value, Diagnostic>) -> Result<(), Diagnostic> {
        self.scope.variables.push(value.as_ref().map_or(Value::Number(0.0), Value::clone));
        value.map(drop)
    }

    fn number(&self, number: &Number) -> Result<f64, Diagnostic> {
        number.evaluate(&self.scope)
    }

    fn numbers(&self, numbers: &[Number]) -> Result<Values, Diagnostic> {
        let mut values = Values::new();
        for number in numbers {
            values.push(self.number(number)?);
        }
        Ok(values)
    }

    fn triple(&self, triple: &Option<Triple>) -> Result<Option<Vec3>, Diagnostic> {
        let Some([x, y, z]) = triple else { return Ok(None) };
        Ok(Some(Vec3::new(self.number(x)?, self.number(y)?, self.number(z)?)))
    }
}
