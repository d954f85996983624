//! Chooses the SDFs to trace and their evaluators, and the program that traces them.

use std::sync::LazyLock;

use super::film::{self, DisplayTransform};
use super::lights::Lights;
use super::media::Media;
use super::picking::{PickArguments, PickHit, PickRays};
use super::pipeline::TraceArguments;
use super::view::View;
use super::{Look, Pass, Shading, World};
use crate::evaluate::Method;
use crate::field::Field;
use crate::gpu::layout::DeviceStruct;
use crate::gpu::{ProgramKey, Switch, cl};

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
    pub parts: Vec<(&'a Field, Method)>,
    /// The evaluator that the program is compiled for.
    method: Method,
    pub world: &'a World,
    pub look: Look,
}

impl<'a> KernelConfig<'a> {
    /// With no `wanted` evaluator, it takes the fastest.
    pub fn new(world: &'a World, look: Look, wanted: Option<Method>) -> Self {
        let fields = match &world.parted {
            Some(parts) if look.is_lit() => &parts[..],
            _ => std::slice::from_ref(&world.field),
        };
        let method_for = |field: &Field| match wanted {
            Some(Method::Grid) if field.detail.is_empty() => Method::Generated,
            wanted => wanted.unwrap_or_else(|| Method::fastest_for(field)),
        };
        let parts: Vec<_> = fields.iter().map(|field| (field, method_for(field))).collect();
        let has_grid = parts.iter().any(|&(_, method)| method == Method::Grid);
        Self { method: if has_grid { Method::Grid } else { parts[0].1 }, parts, world, look }
    }

    /// The limit on a work-item's registers that was fastest on an H100 or H200. Fewer registers put
    /// more rays in flight, until the marcher's own variables are spilled.
    pub fn registers(&self) -> u32 {
        match (self.look.is_lit(), self.parts[0].0.vocabulary.has_slopes()) {
            (true, _) if self.look.is_path() => 128,
            (false, false) => 56,
            (true, true) if self.method == Method::Grid => 96,
            (true, _) if !self.world.model.lighting.lamps.is_empty() => 80,
            _ => cl::REGISTERS,
        }
    }

    /// The side of the squares of pixels that share out their sample points. Strata set a work-group's
    /// pixels apart, so a scene of media alone has none: it gains more from reading the same voxels.
    pub fn strata(&self) -> u32 {
        let has_media_alone =
            self.world.field.origins.is_empty() && !self.world.model.media.is_empty();
        if self.look.is_lit() && !self.look.is_path() && !has_media_alone { 4 } else { 1 }
    }

    pub fn trace_key(&self) -> ProgramKey {
        let (world, look) = (self.world, self.look);
        let mut key = self.ray_cast_key("integrators/trace.cl");
        key.set(Switch::IsLit, look.is_lit())
            .set(Switch::IsPreview, look.is_lit() && !look.is_path())
            .set(Switch::IsPath, look.is_path())
            .set(Switch::IsTransparent, look.is_transparent)
            .set(Switch::HasAovs, look.has_guides)
            .set(Switch::IsPinhole, world.model.lens.is_pinhole())
            .set(Switch::Strata, self.strata());
        film::declare(&mut key);
        if look.is_lit() {
            key.set(Switch::IsGlassUniform, world.has_even_glass());
            Lights::configure(&mut key, world);
        } else {
            let name =
                if look.pass == Pass::Color { Shading::Classic.name() } else { look.pass.into() };
            let transform = DisplayTransform::of(look) as u32;
            let text = format!(
                "#define UNLIT_INTEGRATOR li_{name}\n#define UNLIT_TRANSFORM {transform}u\n"
            );
            key.generate("generated/render_layout.h", text);
        }
        key
    }

    /// The picking program is the same for all settings that trace the same SDFs.
    pub fn pick_key(&self) -> ProgramKey {
        self.ray_cast_key("integrators/pick.cl")
    }

    /// What any kernel needs to cast a ray from the camera.
    fn ray_cast_key(&self, entry: &'static str) -> ProgramKey {
        let mut key = ProgramKey::new(entry);
        self.method.configure(&mut key, self.parts[0].0, self.parts.get(1).map(|part| part.0));
        key.set(Switch::IsPlain, self.method == Method::Plain)
            .set(Switch::Strata, 1u32)
            .set(Switch::MediumCount, self.world.model.media.len() as u32)
            .generate("generated/render_layout.h", LAYOUT.clone());
        key
    }
}
