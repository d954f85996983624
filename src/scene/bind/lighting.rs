//! The environment, suns and lamps at one moment.

use nalgebra::vector;

use super::Binder;
use crate::math::Vec3;
use crate::scene::model::{Dome, Environment, Lamp, Lighting, Sun, coincide};
use crate::scene::{Problem, content};

const WHITE: Vec3 = vector![1.0, 1.0, 1.0];

impl Binder<'_> {
    pub(super) fn lighting(&self) -> Result<Lighting, Problem> {
        let content::Content { environment, suns, lamps, up, .. } = self.content;
        let environment = match environment {
            None if suns.is_empty() && lamps.is_empty() => return Ok(Lighting::studio(*up)),
            None => Environment::default(),
            Some(environment) => self.environment(environment)?,
        };
        let mut suns: Vec<_> = suns.iter().map(|sun| self.sun(sun)).collect::<Result<_, _>>()?;
        if suns.is_empty() && matches!(environment.dome, Dome::Sky(_)) {
            let direction = up.rotation() * vector![-0.6, 0.7, 0.6].normalize();
            suns.push(Sun { direction, irradiance: 3.0 * WHITE, angle: 1.0 });
        }
        let lamps = lamps.iter().map(|lamp| self.lamp(lamp)).collect::<Result<_, _>>()?;
        Ok(Lighting { environment, suns, lamps })
    }

    fn environment(&self, environment: &content::Environment) -> Result<Environment, Problem> {
        let intensity = self.number(&environment.intensity)?;
        let color = self.triple(&environment.color)?.unwrap_or(WHITE);
        Ok(Environment {
            dome: match &environment.dome {
                content::Dome::Gradient => Dome::Gradient,
                content::Dome::Picture(picture, turn) => {
                    Dome::Picture(picture.clone(), self.number(turn)?)
                }
                content::Dome::Sky(haze) => Dome::Sky(self.number(haze)?),
            },
            nadir: intensity * self.triple(&environment.nadir)?.unwrap_or(color),
            horizon: intensity * color,
            zenith: intensity * self.triple(&environment.zenith)?.unwrap_or(color),
            fog: self.number(&environment.fog)?,
            shafts: self.number(&environment.shafts)?,
        })
    }

    fn sun(&self, sun: &content::Sun) -> Result<Sun, Problem> {
        let towards = self.triple(&sun.direction)?.unwrap_or(Vec3::repeat(1.0));
        Ok(Sun {
            direction: towards.try_normalize(1e-30).ok_or_else(|| {
                let hint = "point towards the light, as in `direction 1 1 1`";
                Problem::new("the sun's direction has no length", sun.span, hint)
            })?,
            irradiance: self.number(&sun.intensity)? * self.triple(&sun.color)?.unwrap_or(WHITE),
            angle: self.number(&sun.angle)?,
        })
    }

    fn lamp(&self, lamp: &content::Lamp) -> Result<Lamp, Problem> {
        let at = self.triple(&lamp.at)?.unwrap_or_default();
        let (to, numbers) =
            (self.triple(&lamp.to)?.unwrap_or_default(), self.numbers(&lamp.numbers)?);
        let emission = numbers[0] * self.triple(&lamp.color)?.unwrap_or(WHITE);
        let [radius, width, height] = lamp.kind.dimensions(&numbers[1..]);
        let mut sides = [Vec3::zeros(); 2];
        if lamp.kind.is_aimed() {
            if coincide(at, to) {
                let hint = "`at` and `to` must be different points; each is 0 0 0 if left out";
                return Err(Problem::new("the light stands on its target", lamp.span, hint));
            }
            let forward = (to - at).normalize();
            let level = self.content.up.direction().cross(&forward).try_normalize(1e-12);
            let level = level.unwrap_or(Vec3::x());
            sides = [width * level, height * forward.cross(&level)];
        }
        Ok(Lamp { kind: lamp.kind, at, emission, radius, sides })
    }
}
