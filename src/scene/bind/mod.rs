//! Binds a [`Scene`] into a [`SceneGraph`]: evaluates and checks every number, and unrolls the
//! loops.

mod camera;
mod data;
mod fractal;
mod lighting;
mod node_kinds;
mod nodes;
mod parts;
mod sliders;
mod tube;

use super::ast::{self, Ast, Triple};
use super::diagnostic::suggestion;
use super::graph::{
    self, Lens, Purpose, Ramp, SceneGraph, Section, SurfaceParams, Values, Viewpoint,
};
use super::number::Number;
use super::schema::Pattern;
use super::{Diagnostic, Scene};
use crate::error::{ErrorKind, Result};
use crate::math::Vec3;
pub(crate) use parts::{PartChoice, part_name};
pub(crate) use sliders::{ParamSliders, Slider};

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
}

impl Bindings {
    pub fn param(&self, name: &str) -> Option<f64> {
        self.params.iter().rfind(|(own, _)| own == name).map(|(_, value)| *value)
    }
}

impl Scene {
    pub(crate) fn bind(&self, bindings: &Bindings) -> Result<SceneGraph> {
        self.check_names(bindings)?;
        let graph = self.graph(bindings).map_err(|diagnostic| diagnostic.report(&self.sources))?;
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
    fn binder(&self, bindings: &Bindings) -> (Binder<'_>, Result<(), Diagnostic>) {
        let mut binder = Binder { ast: &self.ast, variables: vec![bindings.time] };
        let mut outcome = Ok(());
        for param in &self.ast.params {
            let value = bindings.param(&param.name).map_or_else(|| binder.number(&param.value), Ok);
            binder.variables.push(*value.as_ref().unwrap_or(&0.0));
            outcome = outcome.and(value.map(drop));
        }
        (binder, outcome)
    }

    fn graph(&self, bindings: &Bindings) -> Result<SceneGraph, Diagnostic> {
        let (binder, outcome) = self.binder(bindings);
        outcome?;
        let mut materials = binder.materials()?;
        materials.extend(bindings.section.map(|_| Section::material()));
        let (viewpoint, lens) = binder.camera()?;
        let lighting = binder.lighting()?;
        let nodes::Unrolled { nodes, mut media, named } = nodes::unroll(binder, bindings.level)?;
        let mut graph = SceneGraph {
            sources: self.sources.clone(),
            up: self.ast.up,
            viewpoint,
            first_view: Viewpoint::default(),
            lens: bindings.lens.or(lens),
            lighting,
            materials,
            section: bindings.section,
            nodes,
            media: Vec::new(),
            parts: Vec::new(),
            purpose: bindings.purpose,
        };
        let bodies = parts::bodies(&graph, named);
        if let Some(choice) = &bindings.part {
            let stays = parts::keep(&mut graph, &bodies, choice);
            media.retain(|&(_, parent)| stays[parent]);
        }
        let media = media.into_iter().map(|(medium, _)| medium).collect();
        Ok(SceneGraph { media, parts: parts::names(&bodies), ..graph })
    }
}

struct Binder<'a> {
    ast: &'a Ast,
    /// The time, the params, then the arguments of the define and the variables of its loops.
    variables: Vec<f64>,
}

impl Binder<'_> {
    fn number(&self, number: &Number) -> Result<f64, Diagnostic> {
        number.evaluate(&self.variables)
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

    /// The file's materials, then the default one.
    fn materials(&self) -> Result<Vec<graph::Material>, Diagnostic> {
        let bind = |material: &ast::Material| {
            let color = self.triple(&material.color)?.unwrap_or(SurfaceParams::DEFAULT.color);
            let mut numbers = SurfaceParams::DEFAULT.numbers();
            for (place, number) in
                numbers.iter_mut().zip(material.numbers.iter().flat_map(|all| all.iter()))
            {
                *place = self.number(number)?;
            }
            let ramp =
                material.pattern.as_ref().map(|pattern| self.ramp(pattern, color)).transpose()?;
            Ok(graph::Material {
                params: SurfaceParams::new(color, numbers),
                ramp: ramp.map(Box::new),
            })
        };
        self.ast.materials.iter().map(bind).chain([Ok(graph::Material::default())]).collect()
    }

    /// With no stops, a pattern runs from a dark shade of `color` to `color` itself.
    fn ramp(&self, pattern: &ast::Pattern, color: Vec3) -> Result<Ramp, Diagnostic> {
        let numbers = self.numbers(&pattern.numbers)?.to_vec();
        if pattern.kind == Pattern::Gradient && numbers == [0.0; 3] {
            let hint = "say which way it runs, as in `gradient y=1`";
            return Err(Diagnostic::new("the gradient has no direction", pattern.span, hint));
        }
        let mut stops = Vec::new();
        for (position, color) in &pattern.stops {
            stops.push((self.number(position)?, Vec3::from_column_slice(&self.numbers(color)?)));
        }
        if stops.is_empty() {
            stops = vec![(0.0, 0.2 * color), (1.0, color)];
        }
        stops.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(Ramp { pattern: pattern.kind, numbers, stops })
    }
}
