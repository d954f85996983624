//! Chooses the SDFs to trace and their evaluators, and the program that traces them.

use std::sync::LazyLock;

use super::film::{self, DisplayTransform};
use super::lights::Lights;
use super::media::Media;
use super::picking::{PickArguments, PickHit, PickRays};
use super::pipeline::TraceArguments;
use super::view::View;
use super::{CompiledScene, RenderSettings};
use crate::accel::{self, EvalMethod};
use crate::gpu::cl::Device;
use crate::gpu::layout::DeviceStruct;
use crate::gpu::{ProgramKey, Switch, cl};
use crate::scene::graph::{Environment, EnvironmentKind};
use crate::sdf::Sdf;

static LAYOUT: LazyLock<String> = LazyLock::new(|| {
    [
        View::declaration(),
        Lights::declaration(),
        Media::declaration(),
        TraceArguments::declaration(),
        PickRays::typedef(),
        PickHit::typedef(),
        PickArguments::declaration(),
    ]
    .concat()
});

pub(super) struct KernelConfig<'a> {
    /// The opaque SDF, then any glass, each with the evaluator that it is loaded for.
    pub parts: Vec<(&'a Sdf, EvalMethod)>,
    pub compiled: &'a CompiledScene,
    pub settings: RenderSettings,
}

impl<'a> KernelConfig<'a> {
    /// With no `wanted` evaluator, it takes the fastest.
    pub fn new(
        compiled: &'a CompiledScene,
        settings: RenderSettings,
        wanted: Option<EvalMethod>,
    ) -> Self {
        let sdfs = match &compiled.opaque_and_glass {
            Some(parts) if settings.is_lit() => &parts[..],
            _ => std::slice::from_ref(&compiled.sdf),
        };
        let method_for = |sdf: &Sdf| match wanted {
            Some(EvalMethod::Grid) if sdf.detail.is_empty() => EvalMethod::Generated,
            wanted => wanted.unwrap_or_else(|| EvalMethod::fastest_for(sdf)),
        };
        Self { parts: sdfs.iter().map(|sdf| (sdf, method_for(sdf))).collect(), compiled, settings }
    }

    /// Whether the tracer takes the refilling schedule. That pays where paths are long and every lane
    /// runs the same generated code.
    pub fn refills(&self, device: &Device) -> bool {
        let (opaque, method) = self.parts[0];
        let has_long_paths = self.parts.len() > 1 || opaque.shader_key.has_estimates();
        device.counts_lanes
            && self.settings.is_path()
            && method != EvalMethod::Grid
            && !self.compiled.is_general()
            && has_long_paths
    }

    /// The limit on a work-item's registers that was fastest on an H100 or H200. Fewer registers put
    /// more rays in flight, until the marcher's own variables are spilled.
    pub fn registers(&self, device: &Device) -> u32 {
        let (opaque, method) = self.parts[0];
        let has_lipschitz = opaque.shader_key.has_lipschitz();
        let has_far_field = !opaque.far_field.instructions.is_empty();
        if self.compiled.is_general() || self.refills(device) {
            return 128;
        }
        match (self.settings.is_lit(), has_lipschitz) {
            (_, true) if self.settings.is_path() => 128,
            (_, false) if self.settings.is_path() => 96,
            (false, false) => 56,
            (false, true) if method == EvalMethod::Grid && !has_far_field => cl::REGISTERS,
            (false, true) => 72,
            (true, true) if method == EvalMethod::Grid => 96,
            (true, _) if self.has_media_alone() => cl::REGISTERS,
            (true, _) if !self.compiled.graph.media.is_empty() => 96,
            (true, _) if self.parts.len() > 1 => 80,
            (true, _) => 72,
        }
    }

    /// The side of the squares of pixels that share out their sample points. Strata set a work-group's
    /// pixels apart, so a scene of media alone has none: it gains more from reading the same voxels.
    pub fn strata(&self) -> u32 {
        if self.settings.is_preview() && !self.has_media_alone() { 4 } else { 1 }
    }

    fn has_media_alone(&self) -> bool {
        !self.compiled.is_general()
            && self.compiled.sdf.leaf_sources.is_empty()
            && !self.compiled.graph.media.is_empty()
    }

    /// The weights take the place of the coverage in a pixel's sums.
    fn has_bright_edges(&self) -> bool {
        let Environment { kind, nadir, horizon, zenith, .. } =
            &self.compiled.graph.lighting.environment;
        let is_sky_bright = !matches!(kind, EnvironmentKind::Gradient)
            || nadir.sup(horizon).sup(zenith).max() > 1.0;
        let may_be_bright =
            is_sky_bright || self.compiled.graph.has_emitters() || self.compiled.is_general();
        may_be_bright && !self.settings.is_transparent && !self.settings.has_aovs
    }

    /// A medium that shows its maximum is no matter that could scatter.
    fn scatters_in_media(&self) -> bool {
        let media = &self.compiled.graph.media;
        self.settings.is_path() && !media.is_empty() && media.iter().all(|own| !own.is_maximum)
    }

    pub fn trace_key(&self) -> ProgramKey {
        let (compiled, settings) = (self.compiled, self.settings);
        let is_general = compiled.is_general();
        let has_catcher = settings.is_lit() && compiled.graph.backdrop().is_some();
        let mut key = self.ray_cast_key("integrators/trace.cl");
        key.set(Switch::IsLit, settings.is_lit())
            .set(Switch::IsPreview, self.settings.is_preview())
            .set(Switch::IsPath, settings.is_path())
            .set(Switch::IsTransparent, settings.is_transparent || has_catcher)
            .set(Switch::HasShadowCatcher, has_catcher)
            .set(Switch::HasShutter, compiled.graph.lens.shutter > Some(0.0) && !settings.is_live)
            .set(Switch::HasAovs, settings.has_aovs)
            .set(Switch::HasGuides, settings.has_guides())
            .set(Switch::IsPinhole, compiled.graph.lens.is_pinhole() && !is_general)
            .set(Switch::HasMediaAlone, self.has_media_alone())
            .set(Switch::Strata, self.strata());
        film::declare(&mut key);
        if settings.is_lit() {
            key.set(Switch::HasMixedGlass, compiled.has_mixed_glass() || is_general)
                .set(Switch::HasBrightEdges, self.has_bright_edges() && !has_catcher)
                .set(Switch::ScattersInMedia, self.scatters_in_media())
                .set(
                    Switch::HasClouds,
                    !settings.is_path() && compiled.graph.media.iter().any(|own| own.is_cloud),
                )
                .set(Switch::HasCoat, compiled.graph.uses(|params| params.coat))
                .set(Switch::HasSubsurface, compiled.graph.uses(|params| params.subsurface));
            Lights::configure(&mut key, compiled, settings.is_path());
        } else if !is_general {
            key.set(Switch::UnlitPass, settings.pass as u32)
                .set(Switch::UnlitTransform, DisplayTransform::of(settings) as u32);
        }
        key
    }

    /// `None` where the ambient probe has no light paths.
    pub fn light_path_key(&self) -> Option<ProgramKey> {
        (self.settings.is_preview() && Lights::may_be_local(self.compiled)).then(|| {
            let mut key = self.ray_cast_key("integrators/light_path.cl");
            Lights::configure(&mut key, self.compiled, false);
            key
        })
    }

    /// The picking program is the same for all settings that trace the same SDFs.
    pub fn pick_key(&self) -> ProgramKey {
        self.ray_cast_key("integrators/pick.cl")
    }

    /// What any kernel needs to cast a ray from the camera.
    fn ray_cast_key(&self, entry: &'static str) -> ProgramKey {
        let mut key = ProgramKey::new(entry);
        accel::configure(&mut key, &self.parts);
        key.set(Switch::IsPlain, self.parts[0].1 == EvalMethod::Plain)
            .set(Switch::Strata, 1u32)
            .set(Switch::MediumCount, self.compiled.graph.media.len() as u32)
            .generate("generated/render_layout.h", LAYOUT.clone());
        key
    }
}
