//! A world's light on a device.

use std::sync::Arc;

use nalgebra::{Matrix3, Rotation3};

use super::atmosphere::Atmosphere;
use super::dome::Survey;
use super::{Look, World, facets};
use crate::field::Glow;
use crate::gpu::cl::{self, Argument, Buffer, Context, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4, kernel_arguments};
use crate::gpu::{ProgramKey, Switch};
use crate::math::Vec3;
use crate::scene::catalog::LightKind;
use crate::scene::model::{self, Dome, Environment};

/// The kernels' numbers for the kinds of light. Those of [`LightKind`] follow from `FIRST_DECLARED`.
const SUN_LIGHT: u32 = 0;
/// A shape whose material gives light, sampled by the sphere around it.
const EMITTER_LIGHT: u32 = 1;
const ENVIRONMENT_LIGHT: u32 = 2;
const FIRST_DECLARED: u32 = 3;

device_struct! {
    /// The environment, the fog, and how many lights there are.
    struct Lighting {
        /// The environment map's axes. North is its middle column.
        up: [f32; 4],
        north: [f32; 4],
        east: [f32; 4],
        /// The gradient's radiance, which `preview` also takes for a map's ambient light.
        nadir: [f32; 4],
        horizon: [f32; 4],
        zenith: [f32; 4],
        /// What the map is multiplied by.
        tint: [f32; 3],
        /// About the irradiance that the map gives, for choosing among lights.
        map_importance: f32,
        map_size: [u32; 2],
        /// The columns and rows of the map's CDF.
        cdf_size: [u32; 2],
        fog: f32,
        shafts: f32,
        /// `preview` takes radiance above this from suns that stand in for it.
        radiance_cap: f32,
        /// Whether the map is the atmosphere's, and not a picture.
        is_sky: u32,
        sun_count: u32,
        local_light_count: u32,
        unused: [u32; 2],
    }
}

device_struct! {
    struct SunLight {
        /// Towards the light.
        direction: [f32; 3],
        /// 1 minus the cosine of the disc's angular radius.
        versine: f32,
        irradiance: [f32; 4],
    }
}

impl From<&model::Sun> for SunLight {
    fn from(sun: &model::Sun) -> Self {
        let versine = 2.0 * (sun.angle.to_radians() / 4.0).sin().powi(2);
        Self {
            direction: float3(sun.direction),
            versine: versine.max(1e-9) as f32,
            irradiance: float4(sun.irradiance),
        }
    }
}

device_struct! {
    struct LocalLight {
        centre: [f32; 3],
        /// The radius of a point light, or of the sphere around an emitter.
        radius: f32,
        /// The intensity of a point light or an emitter, or the radiance of an area light.
        emission: [f32; 3],
        kind: u32,
        /// The sides of an area light.
        width: [f32; 4],
        height: [f32; 4],
    }
}

impl LocalLight {
    /// `origin` is that of render space.
    fn of(lamp: &model::Lamp, origin: Vec3) -> Self {
        let [width, height] = lamp.sides.map(float4);
        Self {
            centre: float3(lamp.at - origin),
            radius: lamp.radius as f32,
            emission: float3(lamp.emission),
            kind: FIRST_DECLARED + lamp.kind as u32,
            width,
            height,
        }
    }
}

impl From<&Glow> for LocalLight {
    fn from(glow: &Glow) -> Self {
        let (centre, emission) = (float3(glow.centre), float3(glow.intensity));
        Self {
            centre,
            radius: glow.radius as f32,
            emission,
            kind: EMITTER_LIGHT,
            ..Self::default()
        }
    }
}

kernel_arguments! {
    struct LightArguments as LIGHT {
        suns: "constant const SunLight*",
        local_lights: "constant const LocalLight*",
        /// The environment map.
        texels: "global const float4*",
        cdf: "global const float*",
        ggx_albedos: "global const float2*",
        lighting: "Lighting",
    }
}

#[derive(Debug)]
pub(super) struct Lights {
    lighting: Lighting,
    suns: Buffer<SunLight>,
    lamps: Buffer<LocalLight>,
    texels: Buffer<[f32; 4]>,
    cdf: Buffer<f32>,
    ggx_albedos: Buffer<[f32; 2]>,
    /// The map that the device holds and, for a sky, the haze and the sun that it was made for.
    survey: Option<(Survey, Option<(f64, Vec3)>)>,
}

impl Lights {
    pub fn declaration() -> String {
        let declared = |kind: &LightKind| {
            defines(&[(&kind.declaration().name.to_uppercase(), FIRST_DECLARED + *kind as u32)])
        };
        [
            defines(&[
                ("GGX_ALBEDO_STEPS", facets::STEPS),
                ("SUN_LIGHT", SUN_LIGHT),
                ("EMITTER_LIGHT", EMITTER_LIGHT),
                ("ENVIRONMENT_LIGHT", ENVIRONMENT_LIGHT),
            ]),
            LightKind::ALL.iter().map(declared).collect(),
            Lighting::typedef(),
            SunLight::typedef(),
            LocalLight::typedef(),
            LightArguments::declaration(),
        ]
        .concat()
    }

    /// Sets the switches that leave out the code for lights which the scene lacks.
    pub fn configure(key: &mut ProgramKey, world: &World) {
        let model::Lighting { environment, suns, lamps } = &world.model.lighting;
        let (has_map, has_emitters) =
            (!matches!(environment.dome, Dome::Gradient), world.model.glows());
        let has_area_lights_only = !lamps.is_empty()
            && lamps.iter().all(|lamp| lamp.kind == LightKind::Area)
            && suns.is_empty()
            && !has_map
            && !has_emitters;
        key.set(Switch::HasAreaLightsOnly, has_area_lights_only)
            .set(Switch::HasLocalLights, !lamps.is_empty() || has_emitters)
            .set(Switch::HasEmitters, has_emitters)
            .set(Switch::HasEnvironmentMap, has_map)
            .set(Switch::HasShafts, environment.shafts > 0.0 && environment.fog > 0.0);
    }

    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            lighting: Lighting::default(),
            suns: Buffer::new(context, 0)?,
            lamps: Buffer::new(context, 0)?,
            texels: Buffer::new(context, 0)?,
            cdf: Buffer::new(context, 0)?,
            ggx_albedos: Buffer::new(context, 0)?,
            survey: None,
        })
    }

    pub fn load(&mut self, queue: &Queue, world: &World, look: Look) -> cl::Result<()> {
        if !look.is_lit() {
            return Ok(());
        }
        let model::Lighting { environment, suns, lamps } = &world.model.lighting;
        let (mut suns, upright) = (suns.clone(), world.model.up.rotation());
        self.lighting = Lighting {
            up: float4(world.model.up.direction()),
            nadir: float4(environment.nadir),
            horizon: float4(environment.horizon),
            zenith: float4(environment.zenith),
            fog: environment.fog as f32,
            shafts: environment.shafts as f32,
            ..Lighting::default()
        };
        self.load_dome(queue, environment, upright, &mut suns, look)?;

        let glows = world.field.glows.iter().map(LocalLight::from);
        let lamps: Vec<_> = lamps
            .iter()
            .map(|lamp| LocalLight::of(lamp, world.field.origin))
            .chain(glows)
            .collect();
        (self.lighting.sun_count, self.lighting.local_light_count) =
            (suns.len() as u32, lamps.len() as u32);
        self.suns.write(queue, &suns.iter().map(SunLight::from).collect::<Vec<_>>())?;
        self.lamps.write(queue, &lamps)?;
        if look.is_path() && self.ggx_albedos.capacity() == 1 {
            self.ggx_albedos.write(queue, &facets::ALBEDOS)?;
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
                self.cdf.write(queue, &survey.shares)?;
                survey
            }
        };

        let [nadir, horizon, zenith] =
            survey.gradient.map(|mean| float4(mean.component_mul(&tint)));
        self.lighting = Lighting {
            north: float4(to_world * -Vec3::z()),
            east: float4(to_world * Vec3::x()),
            nadir,
            horizon,
            zenith,
            tint: float3(tint),
            map_importance: (std::f64::consts::PI * survey.brightness * tint.max()) as f32,
            map_size: [survey.panorama.width, survey.panorama.height].map(|side| side as u32),
            cdf_size: survey.cell_counts.map(|count| count as u32),
            radiance_cap: (survey.cap * tint.max()) as f32,
            is_sky: air.is_some().into(),
            ..self.lighting
        };
        suns.extend(survey.suns.iter().filter(|_| !look.is_path()).map(|sun| model::Sun {
            direction: to_world * sun.direction,
            irradiance: sun.irradiance.component_mul(&tint),
            angle: sun.angle,
        }));
        self.survey = Some((survey, air));
        Ok(())
    }

    pub fn arguments(&self) -> Vec<Argument<'_>> {
        LightArguments {
            suns: self.suns.argument(),
            local_lights: self.lamps.argument(),
            texels: self.texels.argument(),
            cdf: self.cdf.argument(),
            ggx_albedos: self.ggx_albedos.argument(),
            lighting: Argument::value(&self.lighting),
        }
        .to_vec()
    }

    pub fn device_bytes(&self) -> usize {
        self.suns.bytes()
            + self.lamps.bytes()
            + self.texels.bytes()
            + self.cdf.bytes()
            + self.ggx_albedos.bytes()
    }
}
