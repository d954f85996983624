//! Which fields a look traces, how, and the program that does it.

use super::inspector::{Feelers, Touch};
use super::lights::Lights;
use super::media::Media;
use super::uniforms::{Keeps, Launch, View};
use super::{Look, Shading, World};
use crate::cl;
use crate::evaluate::Method;
use crate::field::Field;
use crate::layout::{DeviceStruct, defines, kernel_file};
use crate::scene::model::Projection;

pub(super) struct Plan<'a> {
    /// The opaque field, then any glass, each with the way to load it.
    pub parts: Vec<(&'a Field, Method)>,
    /// The program's.
    method: Method,
    world: &'a World,
    look: Look,
}

impl<'a> Plan<'a> {
    /// With no `wanted` method, takes the fastest.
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

    /// The best of those tried on an H100 or H200. Fewer registers put more rays in flight, until the
    /// marcher's own variables are spilled.
    pub fn registers(&self) -> u32 {
        match (self.look.is_lit(), self.parts[0].0.vocabulary.has_slopes()) {
            (true, _) if self.look.is_path() => 128,
            (false, false) => 56,
            (true, true) if self.method == Method::Grid => 96,
            (true, _) if !self.world.model.lighting.lamps.is_empty() => 80,
            _ => cl::REGISTERS,
        }
    }

    /// The side of the squares of pixels that share out their random directions. That sets a group's
    /// pixels apart, and media alone gain more from reading the same voxels.
    pub fn strata(&self, look: Look) -> usize {
        let has_media_alone =
            self.world.field.origins.is_empty() && !self.world.model.media.is_empty();
        if look.is_lit() && !look.is_path() && !has_media_alone { 4 } else { 1 }
    }

    pub fn source(&self) -> String {
        let is_pinhole = self.world.model.lens.is_pinhole();
        let own = [
            kernel_file!("develop.cl"),
            &self.look.source(&Media::source(self.world)),
            kernel_file!("trace.cl"),
        ];
        self.prelude(self.look, is_pinhole) + &Launch::typedef() + &own.concat()
    }

    /// It is the same for every look that has these fields.
    pub fn inspector_source(&self) -> String {
        let unlit = Look { shading: Shading::Classic, ..Look::DEFAULT };
        self.prelude(unlit, false)
            + &Feelers::typedef()
            + &Touch::typedef()
            + &Media::source(self.world)
            + kernel_file!("inspect.cl")
    }

    /// All that it takes to cast a ray from the camera.
    fn prelude(&self, look: Look, is_pinhole: bool) -> String {
        let constants = defines(&[
            ("IS_PLAIN", (self.method == Method::Plain).into()),
            ("STRATA", self.strata(look) as u32),
            ("IS_PINHOLE", is_pinhole.into()),
            ("IS_GLASS_EVEN", (look.is_lit() && self.world.has_even_glass()).into()),
            ("ORTHOGRAPHIC", Projection::Orthographic as u32),
            ("PANORAMA", Projection::Panorama as u32),
            ("NO_SUMS", Keeps::NoSums as u32),
            ("COLORS", Keeps::Colors as u32),
        ]);
        [
            &self.method.source(self.parts[0].0, self.parts.get(1).map(|part| part.0)),
            &constants,
            &look.definitions(),
            &Lights::definitions(self.world, look),
            &Media::definitions(self.world),
            &View::typedef(),
            kernel_file!("march.cl"),
            kernel_file!("stage.cl"),
            kernel_file!("sight.cl"),
            kernel_file!("sampling.cl"),
            kernel_file!("camera.cl"),
        ]
        .concat()
    }
}
