//! A scene at one moment, ready for a device.

use super::{Camera, Motion};
use crate::accel::Calibrator;
use crate::console::log;
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::cl;
use crate::math::{Aabb, Vec3};
use crate::scene::graph::{SceneGraph, SurfaceParams, Viewpoint, coincide};
use crate::scene::{Bindings, Scene};
use crate::sdf::{Generality, Instances, Moves, Revision, Sdf, cpu};

/// A target this far away may only give a direction, past shapes that are near the camera.
const DISTANT_TARGET: f64 = 1e3;
/// A smaller scene is built in a millisecond or two.
const MIN_REVISED_SHAPES: usize = 1000;

#[derive(Debug)]
pub(crate) struct CompiledScene {
    pub graph: SceneGraph,
    /// The SDF of all its shapes, as if they were opaque.
    pub sdf: Sdf,
    /// The opaque ones and the glass, if it has any.
    pub opaque_and_glass: Option<[Sdf; 2]>,
    /// There is none until [`Self::open_shutter`].
    pub motion: Motion,
}

impl CompiledScene {
    /// Compiles a scene with no device. That is enough to check it, or to trace it if it has no formula.
    pub fn new(scene: &Scene, bindings: &Bindings) -> Result<Self> {
        Self::calibrated(scene, bindings, &Calibrator::default())
    }

    /// Compiles a scene so that it is most precise where the camera looks.
    pub fn calibrated(scene: &Scene, bindings: &Bindings, calibrator: &Calibrator) -> Result<Self> {
        Self::with_generality(scene, bindings, Generality::Specialized, calibrator)
    }

    pub fn with_generality(
        scene: &Scene,
        bindings: &Bindings,
        generality: Generality,
        calibrator: &Calibrator,
    ) -> Result<Self> {
        let graph = calibrator.calibrated(scene.bind(bindings)?)?;
        let viewpoint = bindings.viewpoint.or(graph.viewpoint);
        let instances = Instances::of(&graph);
        Self::focused(graph, &instances, generality, |subject| focus_of(viewpoint, subject))
    }

    /// Gives a large scene other bindings, if they change only its lights, its camera and a few primitives. Returns
    /// what has changed in [`Self::sdf`], and in the opaque one. With `None`, it must be compiled anew.
    ///
    /// Hits then differ within the tolerance from those of a new build, so only a window's drafts come of this.
    pub fn revise(&mut self, scene: &Scene, bindings: &Bindings) -> Option<[Revision; 2]> {
        if self.sdf.unrolled_shapes < MIN_REVISED_SHAPES {
            return None;
        }
        let rebinding = scene.rebind(&self.graph, bindings)?;
        let moves = Moves::of(&self.graph, &self.sdf, &rebinding.subtrees)?;
        self.graph.apply(rebinding);
        self.sdf.reframe(&self.graph, &moves)?;
        let opaque = self.opaque_and_glass.as_mut().map(|[opaque, _]| opaque.revise(&moves));
        let revisions = [self.sdf.revise(&moves), opaque.unwrap_or_default()];
        let viewpoint = bindings.viewpoint.or(self.graph.viewpoint);
        let has_origin = self.sdf.suits(&self.graph, |subject| focus_of(viewpoint, subject));
        (has_origin && moves.are_all_in(&revisions[0])).then_some(revisions)
    }

    /// Compiles a scene so that it is most precise for the shapes in `region`, whatever the camera
    /// does. It has no instances, so its values are right away from their surfaces too.
    pub fn within(
        scene: &Scene,
        bindings: &Bindings,
        region: &Aabb,
        calibrator: &Calibrator,
    ) -> Result<Self> {
        let focus = |subject: Aabb| {
            Some(subject.overlap(region)).filter(|both| !both.is_empty()).unwrap_or(*region)
        };
        let graph = calibrator.calibrated(scene.bind(bindings)?)?;
        Self::focused(graph, &Instances::default(), Generality::Specialized, focus)
    }

    fn focused(
        graph: SceneGraph,
        instances: &Instances,
        generality: Generality,
        focus: impl FnOnce(Aabb) -> Aabb,
    ) -> Result<Self> {
        let sdf = Sdf::new(&graph, instances, generality, focus)?;
        Ok(Self {
            opaque_and_glass: Sdf::opaque_and_glass(&graph, instances, generality, sdf.origin)?,
            sdf,
            graph,
            motion: Motion::default(),
        })
    }

    pub fn is_general(&self) -> bool {
        self.sdf.shader_key.is_general
    }

    /// What a default camera shows, in the world.
    pub fn subject(&self) -> Aabb {
        self.sdf.subject.moved(self.sdf.origin)
    }

    /// The least step that a device can take from this point of the world.
    pub fn rounding_at(&self, point: Vec3) -> f64 {
        f64::from(f32::EPSILON) * (point - self.sdf.origin).amax().max(self.sdf.furthest_infinite)
    }

    /// The camera that `overrides` asks for, else the file, else one that frames the shapes.
    pub fn camera(&self, overrides: Viewpoint, aspect: f64) -> Result<Camera> {
        let mut viewpoint = overrides.or(self.graph.viewpoint);
        if viewpoint.from.or(viewpoint.to).is_none() {
            viewpoint = viewpoint.or(self.graph.first_view);
        }
        let (to, fov) = (viewpoint.to.unwrap_or(self.subject().centre()), viewpoint.fov());
        let (roll, up) = (viewpoint.roll.unwrap_or(0.0), self.graph.up);
        match viewpoint.from {
            None => Ok(Camera { roll, ..Camera::framing(&self.subject(), to, fov, up, aspect) }),
            Some(from) if coincide(from, to) => Err(ErrorKind::Scene.error(format!(
                "the camera for {} stands on its target, at {},{},{}; give `from` and `to` different points",
                self.name(),
                to.x,
                to.y,
                to.z
            ))),
            Some(from) => Ok(Camera { from, to, fov, roll, up }),
        }
    }

    /// Blurs pictures by the move of the camera that [`Self::camera`] gives for `overrides`, and then `framing`.
    /// `turns` has how far round a turntable has taken it, and how far it does in a second.
    pub fn open_shutter(
        &mut self,
        overrides: Viewpoint,
        framing: Viewpoint,
        turns: [f64; 2],
        aspect: f64,
    ) -> Result<()> {
        let Some(shutter) = self.graph.lens.shutter.filter(|&own| own > 0.0) else { return Ok(()) };
        // A picture's own command names the place that the file's camera is at.
        let overrides = overrides.unlike(self.graph.viewpoint);
        let end = |side: usize| {
            let camera =
                self.camera(overrides.or(self.graph.shutter_ends[side]).or(framing), aspect);
            camera.map(|own| own.turned(turns[0] + (side as f64 - 0.5) * shutter * turns[1]))
        };
        self.motion = Motion::between([end(0)?, end(1)?]);
        Ok(())
    }

    pub fn has_mixed_glass(&self) -> bool {
        self.opaque_and_glass.as_ref().is_some_and(|[_, glass]| glass.glass_nodes.is_some())
    }

    pub fn may_have_panes(&self) -> bool {
        self.opaque_and_glass.as_ref().is_some_and(|[_, glass]| glass.may_have_panes)
    }

    pub fn name(&self) -> &str {
        &self.graph.sources.main().name
    }

    /// Whether the camera is known to be in an opaque solid. Only a device can run a formula or bake a mesh.
    pub fn encloses(&self, camera: &Camera) -> bool {
        // The host goes through every shape, which for millions takes seconds.
        if self.sdf.plane_count == 0 && !self.sdf.bounds.holds(camera.from - self.sdf.origin) {
            return false;
        }
        let (value, params) = self.sample(camera.from);
        let is_kept = self.graph.section.is_none_or(|section| section.keeps(camera.from));
        is_kept
            && self.sdf.shader_key.formulas.is_empty()
            && !self.sdf.has_baked()
            && value < 0.0
            && params.transmission == 0.0
    }

    pub fn note_if_enclosed(&self, camera: &Camera) {
        if self.encloses(camera) {
            log!("note: the camera is inside a solid, so the picture shows its inner walls");
        }
    }

    /// The SDF's value at `p`, and the material that a surface there would have.
    pub fn sample(&self, p: Vec3) -> (f64, SurfaceParams) {
        cpu::sample(&self.graph, &self.sdf, p)
    }

    /// A device's error, placed in the user's file if a formula caused it.
    pub fn explain(&self, error: cl::Error) -> Error {
        match &error {
            cl::Error::Build { log }
                if let Some(errors) =
                    self.sdf.shader_key.formulas.errors(log, &self.graph.sources) =>
            {
                errors
            }
            _ => error.into(),
        }
    }
}

/// What must be precise for a camera, where a default one would show `subject`.
fn focus_of(Viewpoint { from, to, .. }: Viewpoint, subject: Aabb) -> Aabb {
    let at = |point| Aabb { min: point, max: point };
    let aim = match (from, to) {
        (Some(_), Some(to)) => at(to),
        _ => to.map_or(subject, |to| subject.hull(&at(to))),
    };
    match from {
        Some(from) if (aim.centre() - from).norm() > DISTANT_TARGET => at(from),
        _ => from.map_or(aim, |from| aim.hull(&at(from))),
    }
}
