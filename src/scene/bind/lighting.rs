//! The environment, suns and local lights at one moment.

use nalgebra::vector;

use super::Binder;
use crate::math::Vec3;
use crate::scene::graph::{Environment, EnvironmentKind, Lighting, LocalLight, Sun, coincide};
use crate::scene::{Diagnostic, ast};

const WHITE: Vec3 = vector![1.0, 1.0, 1.0];

impl Binder<'_> {
    pub(super) fn lighting(&self) -> Result<Lighting, Diagnostic> {
        let ast::Ast { environment, suns, local_lights, up, .. } = self.ast;
        let environment = match environment {
            None if suns.is_empty() && local_lights.is_empty() => return Ok(Lighting::studio(*up)),
            None => Environment::default(),
            Some(environment) => self.environment(environment)?,
        };
        let mut suns: Vec<_> = suns.iter().map(|sun| self.sun(sun)).collect::<Result<_, _>>()?;
        if suns.is_empty() && matches!(environment.kind, EnvironmentKind::Sky(_)) {
            let direction = up.rotation() * vector![-0.6, 0.7, 0.6].normalize();
            suns.push(Sun { direction, irradiance: 3.0 * WHITE, angle: 1.0 });
        }
        let local_lights =
            local_lights.iter().map(|light| self.light(light)).collect::<Result<_, _>>()?;
        Ok(Lighting { environment, suns, local_lights, is_studio: false })
    }

    fn environment(&self, environment: &ast::Environment) -> Result<Environment, Diagnostic> {
        let intensity = self.number(&environment.intensity)?;
        let color = self.triple(&environment.color)?.unwrap_or(WHITE);
        Ok(Environment {
            kind: match &environment.kind {
                ast::EnvironmentKind::Gradient => EnvironmentKind::Gradient,
                ast::EnvironmentKind::Picture(picture, turn) => {
                    EnvironmentKind::Picture(picture.clone(), self.number(turn)?)
                }
                ast::EnvironmentKind::Sky(haze) => EnvironmentKind::Sky(self.number(haze)?),
            },
            nadir: intensity * self.triple(&environment.nadir)?.unwrap_or(color),
            horizon: intensity * color,
            zenith: intensity * self.triple(&environment.zenith)?.unwrap_or(color),
            fog: self.number(&environment.fog)?,
            shafts: self.number(&environment.shafts)?,
        })
    }

    fn sun(&self, sun: &ast::Sun) -> Result<Sun, Diagnostic> {
        let towards = self.triple(&sun.direction)?.unwrap_or(Vec3::repeat(1.0));
        Ok(Sun {
            direction: towards.try_normalize(1e-30).ok_or_else(|| {
                let hint = "point towards the light, as in `direction 1 1 1`";
                Diagnostic::new("the sun's direction has no length", sun.span, hint)
            })?,
            irradiance: self.number(&sun.intensity)? * self.triple(&sun.color)?.unwrap_or(WHITE),
            angle: self.number(&sun.angle)?,
        })
    }

    fn light(&self, light: &ast::LocalLight) -> Result<LocalLight, Diagnostic> {
        let at = self.triple(&light.at)?.unwrap_or_default();
        let (to, numbers) =
            (self.triple(&light.to)?.unwrap_or_default(), self.numbers(&light.numbers)?);
        let emission = numbers[0] * self.triple(&light.color)?.unwrap_or(WHITE);
        let [radius, width, height] = light.kind.dimensions(&numbers[1..]);
        let mut sides = [Vec3::zeros(); 2];
        if light.kind.is_aimed() {
            if coincide(at, to) {
                let hint = "`at` and `to` must be different points; each is 0 0 0 if left out";
                return Err(Diagnostic::new("the light stands on its target", light.span, hint));
            }
            let forward = (to - at).normalize();
            let level = self.ast.up.direction().cross(&forward).try_normalize(1e-12);
            let level = level.unwrap_or(Vec3::x());
            sides = [width * level, height * forward.cross(&level)];
        }
        Ok(LocalLight { kind: light.kind, at, emission, radius, sides })
    }
}
