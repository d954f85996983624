//! A scene's lights on a device.

use std::sync::Arc;

use nalgebra::{Matrix3, Rotation3};

use super::ambient_probe::{self, AmbientProbe};
use super::atmosphere::Atmosphere;
use super::environment_map::EnvironmentDistribution;
use super::light_bvh::{self, EmitterNode};
use super::{CompiledScene, RenderSettings, ggx_albedo};
use crate::gpu::cl::{self, Argument, Buffer, Context, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4, kernel_arguments};
use crate::gpu::{ProgramKey, Switch};
use crate::math::Vec3;
use crate::scene::graph::{self, Environment, EnvironmentKind};
use crate::scene::schema::LightKind;
use crate::sdf::{Emitter, PANE_ROUGHNESS};

/// The kernels' numbers for the kinds of light. Those of [`LightKind`] follow from `FIRST_DECLARED`.
const SUN_LIGHT: u32 = 0;
/// Some shapes whose material gives light.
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
        /// Fog's density is over e to the power of a point's dot product with this, as (x, y, z, 1).
        fog_plane: [f32; 4],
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
        has_endless_emitters: u32,
        unused: u32,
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

impl From<&graph::Sun> for SunLight {
    fn from(sun: &graph::Sun) -> Self {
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
        width: [f32; 3],
        /// The root of an emitter's light BVH.
        first_node: u32,
        height: [f32; 4],
    }
}

impl LocalLight {
    /// `origin` is that of render space.
    fn of(light: &graph::LocalLight, origin: Vec3) -> Self {
        Self {
            centre: float3(light.at - origin),
            radius: light.radius as f32,
            emission: float3(light.emission),
            kind: FIRST_DECLARED + light.kind as u32,
            width: float3(light.sides[0]),
            first_node: 0,
            height: float4(light.sides[1]),
        }
    }

    fn of_emitter(emitter: &Emitter, first_node: u32) -> Self {
        let (centre, emission) = (float3(emitter.centre), float3(emitter.intensity));
        Self {
            centre,
            radius: emitter.radius as f32,
            emission,
            kind: EMITTER_LIGHT,
            first_node,
            ..Self::default()
        }
    }
}

kernel_arguments! {
    struct LightArguments as LIGHT {
        suns: "constant const SunLight*",
        local_lights: "constant const LocalLight*",
        emitter_nodes: "global const EmitterNode*",
        /// The environment map.
        texels: "global const float4*",
        cdf: "global const float*",
        ggx_albedos: "global const float2*",
        probe_samples: "global ProbeSample*",
        lighting: "Lighting",
    }
}

#[derive(Debug)]
pub(super) struct Lights {
    lighting: Lighting,
    suns: Buffer<SunLight>,
    local_lights: Buffer<LocalLight>,
    emitter_nodes: Buffer<EmitterNode>,
    texels: Buffer<[f32; 4]>,
    map_size: [u32; 2],
    cdf: Buffer<f32>,
    ggx_albedos: Buffer<[f32; 2]>,
    pub probe: AmbientProbe,
    /// The map that the device holds and, for a sky, the haze and the sun that it was made for.
    distribution: Option<(EnvironmentDistribution, Option<(f64, Vec3)>)>,
}

impl Lights {
    pub fn declaration() -> String {
        let declared = |kind: &LightKind| {
            defines(&[(&kind.declaration().name.to_uppercase(), FIRST_DECLARED + *kind as u32)])
        };
        [
            defines(&[
                ("GGX_ALBEDO_STEPS", ggx_albedo::STEPS),
                ("SUN_LIGHT", SUN_LIGHT),
                ("EMITTER_LIGHT", EMITTER_LIGHT),
                ("ENVIRONMENT_LIGHT", ENVIRONMENT_LIGHT),
            ]),
            LightKind::ALL.iter().map(declared).collect(),
            Lighting::typedef(),
            SunLight::typedef(),
            LocalLight::typedef(),
            EmitterNode::typedef(),
            ambient_probe::declaration(),
            format!("#define PANE_ROUGHNESS {PANE_ROUGHNESS:e}f\n"),
            LightArguments::declaration(),
        ]
        .concat()
    }

    /// Whether the scene's programs take local lights.
    pub fn may_be_local(compiled: &CompiledScene) -> bool {
        !compiled.graph.lighting.local_lights.is_empty() || may_have_emitters(compiled)
    }

    /// Sets the switches that leave out the code for lights which the scene lacks.
    pub fn configure(key: &mut ProgramKey, compiled: &CompiledScene, is_path: bool) {
        let graph::Lighting { environment, suns, local_lights, .. } = &compiled.graph.lighting;
        let (has_map, has_emitters) =
            (!matches!(environment.kind, EnvironmentKind::Gradient), may_have_emitters(compiled));
        let has_shafts = environment.shafts > 0.0 && environment.fog > 0.0;
        let may_have_panes = compiled.is_general() || compiled.may_have_panes();
        let has_area_lights_only = !local_lights.is_empty()
            && local_lights.iter().all(|light| light.kind == LightKind::Area)
            && suns.is_empty()
            && !has_map
            && !has_emitters;
        key.set(Switch::HasAreaLightsOnly, has_area_lights_only)
            .set(Switch::HasLocalLights, Self::may_be_local(compiled))
            .set(Switch::HasEmitters, has_emitters)
            .set(Switch::HasEnvironmentMap, has_map)
            .set(Switch::HasFogHeight, environment.fog_height.is_some())
            .set(Switch::HasShafts, has_shafts)
            .set(Switch::HasPanes, may_have_panes && (is_path || has_shafts));
    }

    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            lighting: Lighting::default(),
            suns: Buffer::new(context, 0)?,
            local_lights: Buffer::new(context, 0)?,
            emitter_nodes: Buffer::new(context, 0)?,
            texels: Buffer::new(context, 0)?,
            map_size: [0; 2],
            cdf: Buffer::new(context, 0)?,
            ggx_albedos: Buffer::new(context, 0)?,
            probe: AmbientProbe::new(context)?,
            distribution: None,
        })
    }

    pub fn load(
        &mut self,
        queue: &Queue,
        compiled: &CompiledScene,
        settings: RenderSettings,
    ) -> cl::Result<()> {
        if !settings.is_lit() {
            return Ok(());
        }
        let graph::Lighting { environment, suns, local_lights, .. } = &compiled.graph.lighting;
        let (mut suns, upright) = (suns.clone(), compiled.graph.up.rotation());
        let thinning =
            compiled.graph.up.direction() / environment.fog_height.unwrap_or(f64::INFINITY);
        self.lighting = Lighting {
            fog_plane: thinning.push(thinning.dot(&compiled.sdf.origin)).cast().into(),
            up: float4(compiled.graph.up.direction()),
            nadir: float4(environment.nadir),
            horizon: float4(environment.horizon),
            zenith: float4(environment.zenith),
            fog: environment.fog as f32,
            shafts: environment.shafts as f32,
            has_endless_emitters: compiled.sdf.emitters.has_endless.into(),
            ..Lighting::default()
        };
        self.load_environment(queue, environment, upright, &mut suns, settings)?;

        let mut nodes = Vec::new();
        let emitters = compiled.sdf.emitters.finite.iter().map(|emitter| {
            let light = LocalLight::of_emitter(emitter, nodes.len() as u32);
            nodes.extend(light_bvh::nodes(emitter));
            light
        });
        let local_lights: Vec<_> = local_lights
            .iter()
            .map(|light| LocalLight::of(light, compiled.sdf.origin))
            .chain(emitters)
            .collect();
        (self.lighting.sun_count, self.lighting.local_light_count) =
            (suns.len() as u32, local_lights.len() as u32);
        self.suns.write(queue, &suns.iter().map(SunLight::from).collect::<Vec<_>>())?;
        self.local_lights.write(queue, &local_lights)?;
        self.emitter_nodes.write(queue, &nodes)?;
        if settings.is_path() && self.ggx_albedos.capacity() == 1 {
            self.ggx_albedos.write(queue, &ggx_albedo::ALBEDOS)?;
        }
        Ok(())
    }

    /// A sky dims the first of `suns`, and for `preview` a picture adds to them.
    fn load_environment(
        &mut self,
        queue: &Queue,
        environment: &Environment,
        upright: Matrix3<f64>,
        suns: &mut Vec<graph::Sun>,
        settings: RenderSettings,
    ) -> cl::Result<()> {
        let (mut tint, mut to_world, known) =
            (environment.horizon, upright, self.distribution.take());
        let (panorama, air) = match environment.kind {
            EnvironmentKind::Gradient => return Ok(()),
            EnvironmentKind::Picture(ref panorama, turn) => {
                to_world *= Rotation3::from_axis_angle(&Vec3::y_axis(), turn.to_radians()).matrix();
                (panorama.clone(), None)
            }
            EnvironmentKind::Sky(haze) => {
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
        let distribution = match known {
            Some((distribution, _)) if Arc::ptr_eq(&distribution.panorama, &panorama) => {
                distribution
            }
            _ => {
                let distribution = EnvironmentDistribution::of(panorama);
                let max_texels =
                    queue.context().device().max_buffer_bytes as usize / size_of::<[f32; 4]>();
                let shrunk = distribution.panorama.shrunk_to(max_texels);
                let map = shrunk.as_ref().unwrap_or(&distribution.panorama);
                self.texels.write(queue, &map.pixels)?;
                self.map_size = [map.width, map.height].map(|side| side as u32);
                self.cdf.write(queue, &distribution.cdf)?;
                distribution
            }
        };

        let [nadir, horizon, zenith] =
            distribution.gradient.map(|mean| float4(mean.component_mul(&tint)));
        self.lighting = Lighting {
            north: float4(to_world * -Vec3::z()),
            east: float4(to_world * Vec3::x()),
            nadir,
            horizon,
            zenith,
            tint: float3(tint),
            map_importance: (std::f64::consts::PI * distribution.brightness * tint.max()) as f32,
            map_size: self.map_size,
            cdf_size: distribution.cdf_size.map(|count| count as u32),
            radiance_cap: (distribution.cap * tint.max()) as f32,
            is_sky: air.is_some().into(),
            ..self.lighting
        };
        suns.extend(distribution.suns.iter().filter(|_| !settings.is_path()).map(|sun| {
            graph::Sun {
                direction: to_world * sun.direction,
                irradiance: sun.irradiance.component_mul(&tint),
                angle: sun.angle,
            }
        }));
        self.distribution = Some((distribution, air));
        Ok(())
    }

    pub fn arguments(&self) -> Vec<Argument<'_>> {
        LightArguments {
            suns: self.suns.argument(),
            local_lights: self.local_lights.argument(),
            emitter_nodes: self.emitter_nodes.argument(),
            texels: self.texels.argument(),
            cdf: self.cdf.argument(),
            ggx_albedos: self.ggx_albedos.argument(),
            probe_samples: self.probe.samples.argument(),
            lighting: Argument::value(&self.lighting),
        }
        .to_vec()
    }

    pub fn device_bytes(&self) -> usize {
        self.suns.bytes()
            + self.local_lights.bytes()
            + self.emitter_nodes.bytes()
            + self.texels.bytes()
            + self.cdf.bytes()
            + self.ggx_albedos.bytes()
    }
}

/// A general program takes any scene's lamps.
fn may_have_emitters(compiled: &CompiledScene) -> bool {
    compiled.graph.has_emitters() || compiled.is_general()
}
