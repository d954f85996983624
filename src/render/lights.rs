//! A world's light on a device.

use std::sync::Arc;

use nalgebra::{Matrix3, Rotation3};

use super::atmosphere::Atmosphere;
use super::dome::Survey;
use super::{Look, World, facets};
use crate::cl::{self, Argument, Buffer, Context, Queue};
use crate::field::Glow;
use crate::layout::{DeviceStruct, defines, device_struct, float4};
use crate::scene::model::{self, Dome, Environment, Vec3};

const KINDS: [&str; 5] = ["SUN", "BALL", "PANEL", "GLOW", "DOME"];

#[derive(Clone, Copy)]
enum Kind {
    Ball = 1,
    Panel,
    Glow,
}

device_struct! {
    struct Sky {
        /// The picture's axes. North is its middle column.
        up: [f32; 4],
        north: [f32; 4],
        east: [f32; 4],
        nadir: [f32; 4],
        horizon: [f32; 4],
        zenith: [f32; 4],
        /// What the picture is multiplied by, then its importance as a light.
        tint: [f32; 4],
        picture_size: [u32; 2],
        cell_counts: [u32; 2],
        fog: f32,
        shafts: f32,
        /// See `below_cap`.
        cap: f32,
        /// Whether the picture is a sky's.
        is_air: u32,
        sun_count: u32,
        lamp_count: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    struct Sun {
        /// Towards the light, then 1 minus the cosine of the disc's angular radius.
        direction: [f32; 4],
        irradiance: [f32; 4],
    }
}

impl From<&model::Sun> for Sun {
    fn from(sun: &model::Sun) -> Self {
        let versine = 2.0 * (sun.angle.to_radians() / 4.0).sin().powi(2);
        Self {
            direction: float4(sun.direction, versine.max(1e-9)),
            irradiance: float4(sun.irradiance, 0.0),
        }
    }
}

device_struct! {
    struct Lamp {
        /// Then a ball's radius.
        centre: [f32; 4],
        /// A ball's intensity or a panel's radiance, then its kind.
        light: [f32; 4],
        /// A panel's sides.
        width: [f32; 4],
        height: [f32; 4],
    }
}

impl Lamp {
    fn new(kind: Kind, centre: Vec3, radius: f64, light: Vec3, sides: [Vec3; 2]) -> Self {
        let [width, height] = sides.map(|side| float4(side, 0.0));
        Self {
            centre: float4(centre, radius),
            light: float4(light, f64::from(kind as u8)),
            width,
            height,
        }
    }

    /// In the render space that has this origin.
    fn of(lamp: &model::Lamp, origin: Vec3) -> Self {
        match *lamp {
            model::Lamp::Point { at, radius, intensity } => {
                Self::new(Kind::Ball, at - origin, radius, intensity, Default::default())
            }
            model::Lamp::Area { at, sides, radiance } => {
                Self::new(Kind::Panel, at - origin, 0.0, radiance, sides)
            }
        }
    }
}

impl From<&Glow> for Lamp {
    fn from(glow: &Glow) -> Self {
        Self::new(Kind::Glow, glow.centre, glow.radius, glow.intensity, Default::default())
    }
}

#[derive(Debug)]
pub(super) struct Lights {
    sky: Sky,
    suns: Buffer<Sun>,
    lamps: Buffer<Lamp>,
    texels: Buffer<[f32; 4]>,
    shares: Buffer<f32>,
    reflectances: Buffer<[f32; 2]>,
    /// Of the picture that the device has, with the haze and the sun that it was made for.
    survey: Option<(Survey, Option<(f64, Vec3)>)>,
}

impl Lights {
    /// What the kernels need to know of the world's light before they are compiled.
    pub fn definitions(world: &World, look: Look) -> String {
        let model::Lighting { environment, suns, lamps } = &world.model.lighting;
        let has_picture = !matches!(environment.dome, Dome::Gradient);
        let has_panels_only = !lamps.is_empty()
            && lamps.iter().all(|lamp| matches!(lamp, model::Lamp::Area { .. }))
            && suns.is_empty()
            && !has_picture
            && !world.model.glows();
        let flags = [
            ("HAS_PANELS_ONLY", has_panels_only),
            ("HAS_LAMPS", !lamps.is_empty() || world.model.glows()),
            ("HAS_GLOW", world.model.glows()),
            ("HAS_PICTURE", has_picture),
            ("HAS_SHAFTS", environment.shafts > 0.0 && environment.fog > 0.0),
        ];
        let flags = flags.map(|(name, has)| (name, u32::from(has && look.is_lit())));
        let kinds: Vec<_> = KINDS.into_iter().zip(0..).collect();
        let constants = defines(&[&flags[..], &kinds, &[("FACET_STEPS", facets::STEPS)]].concat());
        [constants, Sky::typedef(), Sun::typedef(), Lamp::typedef()].concat()
    }

    /// No light yet.
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            sky: Sky::default(),
            suns: Buffer::new(context, 0)?,
            lamps: Buffer::new(context, 0)?,
            texels: Buffer::new(context, 0)?,
            shares: Buffer::new(context, 0)?,
            reflectances: Buffer::new(context, 0)?,
            survey: None,
        })
    }

    pub fn load(&mut self, queue: &Queue, world: &World, look: Look) -> cl::Result<()> {
        if !look.is_lit() {
            return Ok(());
        }
        let model::Lighting { environment, suns, lamps } = &world.model.lighting;
        let (mut suns, upright) = (suns.clone(), world.model.up.rotation());
        self.sky = Sky {
            up: float4(world.model.up.direction(), 0.0),
            nadir: float4(environment.nadir, 0.0),
            horizon: float4(environment.horizon, 0.0),
            zenith: float4(environment.zenith, 0.0),
            fog: environment.fog as f32,
            shafts: environment.shafts as f32,
            ..Sky::default()
        };
        self.load_dome(queue, environment, upright, &mut suns, look)?;

        let glows = world.field.glows.iter().map(Lamp::from);
        let lamps: Vec<_> =
            lamps.iter().map(|lamp| Lamp::of(lamp, world.field.origin)).chain(glows).collect();
        (self.sky.sun_count, self.sky.lamp_count) = (suns.len() as u32, lamps.len() as u32);
        self.suns.write(queue, &suns.iter().map(Sun::from).collect::<Vec<_>>())?;
        self.lamps.write(queue, &lamps)?;
        if look.is_path() && self.reflectances.capacity() == 1 {
            self.reflectances.write(queue, &facets::ALBEDOS)?;
        }
        Ok(())
    }

    /// A sky dims the first of `suns`, and for `preview` a picture adds to them.
    fn load_dome(
        &mut self,
        queue: &Queue,
        environment: &Environment,
        upright: Matrix3<f64>,
        suns: &mut Vec<model::Sun>,
        look: Look,
    ) -> cl::Result<()> {
        let (mut tint, mut to_world, known) = (environment.horizon, upright, self.survey.take());
        let (panorama, air) = match environment.dome {
            Dome::Gradient => return Ok(()),
            Dome::Picture(ref panorama, turn) => {
                to_world *= Rotation3::from_axis_angle(&Vec3::y_axis(), turn.to_radians()).matrix();
                (panorama.clone(), None)
            }
            Dome::Sky(haze) => {
                let air = (haze, upright.tr_mul(&suns[0].direction));
                let atmosphere = Atmosphere::new(air.0, air.1);
                tint.component_mul_assign(&suns[0].irradiance);
                suns[0].irradiance.component_mul_assign(&atmosphere.sunlight());
                let same = known.as_ref().filter(|(_, known)| *known == Some(air));
                (
                    same.map_or_else(
                        || Arc::new(atmosphere.panorama()),
                        |(it, _)| it.panorama.clone(),
                    ),
                    Some(air),
                )
            }
        };
        let survey = match known {
            Some((survey, _)) if Arc::ptr_eq(&survey.panorama, &panorama) => survey,
            _ => {
                let survey = Survey::of(panorama);
                self.texels.write(queue, &survey.panorama.pixels)?;
                self.shares.write(queue, &survey.shares)?;
                survey
            }
        };

        let [nadir, horizon, zenith] =
            survey.gradient.map(|mean| float4(mean.component_mul(&tint), 0.0));
        self.sky = Sky {
            north: float4(to_world * -Vec3::z(), 0.0),
            east: float4(to_world * Vec3::x(), 0.0),
            nadir,
            horizon,
            zenith,
            // About the irradiance that it gives.
            tint: float4(tint, std::f64::consts::PI * survey.brightness * tint.max()),
            picture_size: [survey.panorama.width, survey.panorama.height].map(|side| side as u32),
            cell_counts: survey.cell_counts.map(|count| count as u32),
            cap: (survey.cap * tint.max()) as f32,
            is_air: air.is_some().into(),
            ..self.sky
        };
        suns.extend(survey.suns.iter().filter(|_| !look.is_path()).map(|sun| model::Sun {
            direction: to_world * sun.direction,
            irradiance: sun.irradiance.component_mul(&tint),
            angle: sun.angle,
        }));
        self.survey = Some((survey, air));
        Ok(())
    }

    pub fn arguments(&self) -> [Argument<'_>; 6] {
        [
            self.suns.argument(),
            self.lamps.argument(),
            self.texels.argument(),
            self.shares.argument(),
            self.reflectances.argument(),
            Argument::value(&self.sky),
        ]
    }

    pub fn device_bytes(&self) -> usize {
        self.suns.bytes()
            + self.lamps.bytes()
            + self.texels.bytes()
            + self.shares.bytes()
            + self.reflectances.bytes()
    }
}
