//! The environment, suns and local lights at one moment.

use nalgebra::vector;

use super::Binder;
use crate::math::Vec3;
use crate::scene::edits::{Owner, Value};
use crate::scene::graph::{Environment, EnvironmentKind, Lighting, LocalLight, Sun, coincide};
use crate::scene::number::{Number, given};
use crate::scene::{Diagnostic, ast};

const WHITE: Vec3 = vector![1.0, 1.0, 1.0];

impl Binder<'_> {
    pub(super) fn lighting(&self) -> Result<Lighting, Diagnostic> {
        let ast::Ast { environment, suns, local_lights, up, .. } = self.ast;
        let environment = match environment {
            None if suns.is_empty() && local_lights.is_empty() => return Ok(Lighting::studio(*up)),
            None => Environment::default(),
            Some(environment) => self.of(Owner::Environment).environment(environment)?,
        };
        let suns = suns.iter().enumerate().map(|(index, sun)| self.of(Owner::Sun(index)).sun(sun));
        let mut suns: Vec<_> = suns.collect::<Result<_, _>>()?;
        if suns.is_empty() && matches!(environment.kind, EnvironmentKind::Sky(_)) {
            let direction = up.rotation() * vector![-0.6, 0.7, 0.6].normalize();
            suns.push(Sun { direction, irradiance: 3.0 * WHITE, angle: 1.0 });
        }
        let light = |(index, light)| self.of(Owner::LocalLight(index)).light(light);
        let local_lights = local_lights.iter().enumerate().map(light).collect::<Result<_, _>>()?;
        Ok(Lighting { environment, suns, local_lights, is_studio: false })
    }

    fn of(&self, owner: Owner) -> LightBinder<'_> {
        LightBinder { binder: self, edits: self.edits.of(|| Some(owner)) }
    }
}

/// Gives the viewer's values for one light in place of the file's.
struct LightBinder<'a> {
    binder: &'a Binder<'a>,
    edits: Vec<(&'static str, Value)>,
}

impl LightBinder<'_> {
    fn number(&self, number: &Number) -> Result<f64, Diagnostic> {
        match self.edits.iter().find(|(name, _)| *name == number.parameter.name) {
            Some(&(_, Value::Number(value))) => Ok(value),
            _ => self.binder.number(number),
        }
    }

    fn triple(&self, name: &str, triple: &Option<ast::Triple>) -> Result<Option<Vec3>, Diagnostic> {
        match self.edits.iter().find(|(own, _)| *own == name) {
            Some(&(_, Value::Color(value) | Value::Point(value))) => Ok(Some(value)),
            _ => self.binder.triple(triple),
        }
    }

    fn environment(&self, environment: &ast::Environment) -> Result<Environment, Diagnostic> {
        let intensity = self.number(&environment.intensity)?;
        let color = self.triple("color", &environment.color)?.unwrap_or(WHITE);
        Ok(Environment {
            kind: match &environment.kind {
                ast::EnvironmentKind::Gradient => EnvironmentKind::Gradient,
                ast::EnvironmentKind::Picture(picture, turn) => {
                    EnvironmentKind::Picture(picture.clone(), self.number(turn)?)
                }
                ast::EnvironmentKind::Sky(haze) => EnvironmentKind::Sky(self.number(haze)?),
            },
            nadir: intensity * self.triple("nadir", &environment.nadir)?.unwrap_or(color),
            horizon: intensity * color,
            zenith: intensity * self.triple("zenith", &environment.zenith)?.unwrap_or(color),
            fog: self.number(&environment.fog)?,
            fog_height: given(self.number(&environment.fog_height)?),
            shafts: self.number(&environment.shafts)?,
        })
    }

    fn sun(&self, sun: &ast::Sun) -> Result<Sun, Diagnostic> {
        let towards = self.triple("direction", &sun.direction)?.unwrap_or(Vec3::repeat(1.0));
        Ok(Sun {
            direction: towards.try_normalize(1e-30).ok_or_else(|| {
                let hint = "point towards the light, as in `direction 1 1 1`";
                Diagnostic::new("the sun's direction has no length", sun.span, hint)
            })?,
            irradiance: self.number(&sun.intensity)?
                * self.triple("color", &sun.color)?.unwrap_or(WHITE),
            angle: self.number(&sun.angle)?,
        })
    }

    fn light(&self, light: &ast::LocalLight) -> Result<LocalLight, Diagnostic> {
        let at = self.triple("at", &light.at)?.unwrap_or_default();
        let to = self.triple("to", &light.to)?.unwrap_or_default();
        let numbers = light.numbers.iter().map(|number| self.number(number));
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        let emission = numbers[0] * self.triple("color", &light.color)?.unwrap_or(WHITE);
        let [radius, width, height] = light.kind.dimensions(&numbers[1..]);
        let mut sides = [Vec3::zeros(); 2];
        if light.kind.is_aimed() {
            if coincide(at, to) {
                let hint = "`at` and `to` must be different points; each is 0 0 0 if left out";
                return Err(Diagnostic::new("the light stands on its target", light.span, hint));
            }
            let forward = (to - at).normalize();
            let level = self.binder.ast.up.direction().cross(&forward).try_normalize(1e-12);
            let level = level.unwrap_or(Vec3::x());
            sides = [width * level, height * forward.cross(&level)];
        }
        Ok(LocalLight { kind: light.kind, at, emission, radius, sides })
    }
}
