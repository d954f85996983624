//! From a [`Scene`] to a [`Model`]: evaluates and checks every number, and unrolls the loops.

mod forms;
mod fractal;
mod solids;
mod tube;

use super::catalog::Pattern;
use super::content::{self, Content, Triple};
use super::model::{self, Finish, Lighting, Model, Ramp, Values, Vec3, Viewpoint, coincide};
use super::number::Number;
use super::problem::suggestion;
use super::{Problem, Scene};
use crate::error::{Error, Result};

/// What a scene's expressions may depend on from outside.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    pub time: f64,
    /// Values for params; the last one of a name counts.
    pub params: Vec<(String, f64)>,
}

impl Scene {
    pub(crate) fn bind(&self, bindings: &Bindings) -> Result<Model> {
        let declared: Vec<_> =
            self.content.params.iter().map(|param| param.name.as_str()).collect();
        if let Some((name, _)) =
            bindings.params.iter().find(|(name, _)| !declared.contains(&name.as_str()))
        {
            let hint = suggestion(name, &declared);
            return Err(Error::new(format!("{} has no param `{name}`; {hint}", self.name())));
        }
        self.model(bindings).map_err(|problem| problem.report(&self.sources))
    }

    fn model(&self, bindings: &Bindings) -> Result<Model, Problem> {
        let mut binder = Binder { content: &self.content, variables: vec![bindings.time] };
        for param in &self.content.params {
            let value = match bindings.params.iter().rfind(|(name, _)| *name == param.name) {
                Some((_, value)) => *value,
                None => binder.number(&param.value)?,
            };
            binder.variables.push(value);
        }
        Ok(Model {
            sources: self.sources.clone(),
            up: self.content.up,
            viewpoint: binder.viewpoint()?,
            lighting: binder.lighting()?,
            materials: binder.materials()?,
            solids: solids::unroll(binder)?,
        })
    }
}

struct Binder<'a> {
    content: &'a Content,
    /// The time, the params, then the arguments of the define and the variables of its loops.
    variables: Vec<f64>,
}

impl Binder<'_> {
    fn number(&self, number: &Number) -> Result<f64, Problem> {
        number.evaluate(&self.variables)
    }

    fn numbers(&self, numbers: &[Number]) -> Result<Values, Problem> {
        let mut values = Values::new();
        for number in numbers {
            values.push(self.number(number)?);
        }
        Ok(values)
    }

    fn triple(&self, triple: &Option<Triple>) -> Result<Option<Vec3>, Problem> {
        let Some([x, y, z]) = triple else { return Ok(None) };
        Ok(Some(Vec3::new(self.number(x)?, self.number(y)?, self.number(z)?)))
    }

    fn viewpoint(&self) -> Result<Viewpoint, Problem> {
        let Some(camera) = &self.content.camera else { return Ok(Viewpoint::default()) };
        let (from, to) = (self.triple(&camera.from)?, self.triple(&camera.to)?);
        if from.zip(to).is_some_and(|(from, to)| coincide(from, to)) {
            let hint = "`from` and `to` must be different points";
            return Err(Problem::new("the camera stands on its target", camera.span, hint));
        }
        Ok(Viewpoint { from, to, fov: Some(self.number(&camera.fov)?) })
    }

    fn lighting(&self) -> Result<Lighting, Problem> {
        let environment = match &self.content.environment {
            None if self.content.suns.is_empty() => return Ok(Lighting::studio(self.content.up)),
            None => model::Environment::default(),
            Some(environment) => self.environment(environment)?,
        };
        let suns = self.content.suns.iter().map(|sun| self.sun(sun)).collect::<Result<_, _>>()?;
        Ok(Lighting { environment, suns })
    }

    fn environment(
        &self,
        environment: &content::Environment,
    ) -> Result<model::Environment, Problem> {
        let intensity = self.number(&environment.intensity)?;
        let color = self.triple(&environment.color)?.unwrap_or(Vec3::repeat(1.0));
        Ok(model::Environment {
            nadir: intensity * self.triple(&environment.nadir)?.unwrap_or(color),
            horizon: intensity * color,
            zenith: intensity * self.triple(&environment.zenith)?.unwrap_or(color),
            fog: self.number(&environment.fog)?,
        })
    }

    fn sun(&self, sun: &content::Sun) -> Result<model::Sun, Problem> {
        let towards = self.triple(&sun.direction)?.unwrap_or(Vec3::repeat(1.0));
        let color = self.triple(&sun.color)?.unwrap_or(Vec3::repeat(1.0));
        Ok(model::Sun {
            direction: towards.try_normalize(1e-30).ok_or_else(|| {
                let hint = "point towards the light, as in `direction 1 1 1`";
                Problem::new("the sun's direction has no length", sun.span, hint)
            })?,
            irradiance: self.number(&sun.intensity)? * color,
            angle: self.number(&sun.angle)?,
        })
    }

    /// The file's materials, then the default one.
    fn materials(&self) -> Result<Vec<model::Material>, Problem> {
        let bind = |material: &content::Material| {
            let finish = Finish {
                color: self.triple(&material.color)?.unwrap_or(Finish::default().color),
                metallic: self.number(&material.metallic)?,
                roughness: self.number(&material.roughness)?,
                specular: self.number(&material.specular)?,
            };
            let ramp = material.pattern.as_ref().map(|pattern| self.ramp(pattern, finish.color));
            Ok(model::Material { finish, ramp: ramp.transpose()?.map(Box::new) })
        };
        self.content.materials.iter().map(bind).chain([Ok(model::Material::default())]).collect()
    }

    /// With no stops, a pattern runs from a dark shade of `color` to `color` itself.
    fn ramp(&self, pattern: &content::Pattern, color: Vec3) -> Result<Ramp, Problem> {
        let numbers = self.numbers(&pattern.numbers)?.to_vec();
        if pattern.kind == Pattern::Gradient && numbers == [0.0; 3] {
            let hint = "say which way it runs, as in `gradient y=1`";
            return Err(Problem::new("the gradient has no direction", pattern.span, hint));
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
