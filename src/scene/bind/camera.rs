//! The camera at one moment, between its keys.

use std::array;

use super::keys::curve;
use super::{Binder, Bindings, overhead};
use crate::math::Vec3;
use crate::scene::ast::Pose;
use crate::scene::edits::{Key, Keyed, Track};
use crate::scene::graph::{Lens, Viewpoint, coincide};
use crate::scene::number::given;
use crate::scene::{Diagnostic, Scene};

/// `from`, `to`, and a pose's numbers. Each is NaN where it is left out.
type Channels = [f64; 13];
const LEFT_OUT: Channels = [f64::NAN; 13];

impl Scene {
    /// The file's camera at this time. It is rolled so that it does not flip overhead, unless the
    /// bindings put it elsewhere.
    pub(super) fn camera(
        &self,
        bindings: &Bindings,
        time: f64,
    ) -> Result<(Viewpoint, Lens), Diagnostic> {
        let binder = self.binder(bindings, time).0;
        let ((mut viewpoint, lens), keys) = (binder.camera()?, binder.camera_keys()?);
        let points = self.ast.camera.iter().flat_map(|camera| [&camera.pose.from, &camera.pose.to]);
        let may_move = !keys.is_empty() || points.flatten().flatten().any(|own| !own.is_literal());
        let at = |time| Some(self.binder(bindings, time).0.camera().ok()?.0);
        let flags = bindings.viewpoint.unlike(at(bindings.time).unwrap_or_default());
        let mut roll = viewpoint.roll.unwrap_or(0.0);
        if may_move && flags.from.or(flags.to).is_none() {
            let forward = |time| at(time).and_then(|own| Some((own.to? - own.from?).normalize()));
            let placed = keys.iter().filter(|(_, key)| given(key[0]).or(given(key[3])).is_some());
            let keys: Vec<_> = placed.map(|(time, _)| *time).collect();
            roll += overhead::roll(forward, &keys, time, self.ast.up).unwrap_or(0.0);
        }
        viewpoint.roll = (roll != 0.0).then_some(roll);
        Ok((viewpoint, lens))
    }
}

impl Binder<'_> {
    pub(super) fn camera_keys(&self) -> Result<Vec<(f64, Channels)>, Diagnostic> {
        let own = self.ast.camera.as_ref().map_or(&[][..], |camera| &camera.keys);
        let bind = |key: Key| {
            let pose = key.index.and_then(|index| own.get(index));
            let mut channels = pose.map_or(Ok(LEFT_OUT), |(_, pose)| self.channels(pose))?;
            if let Some(Keyed::Camera { from, to, fov }) = key.keyed {
                channels[..7].copy_from_slice(&[from.x, from.y, from.z, to.x, to.y, to.z, fov]);
            }
            Ok((key.time, channels))
        };
        self.keys(|| Track::Camera, own.iter().map(|(time, _)| time))?
            .into_iter()
            .map(bind)
            .collect()
    }

    fn camera(&self) -> Result<(Viewpoint, Lens), Diagnostic> {
        let (camera, keys) = (self.ast.camera.as_ref(), self.camera_keys()?);
        let own = camera.map_or(Ok(LEFT_OUT), |camera| self.channels(&camera.pose))?;
        let now: Channels = array::from_fn(|channel| {
            let points = keys.iter().filter_map(|(time, key)| Some([*time, given(key[channel])?]));
            curve(&points.collect::<Vec<_>>(), self.time).unwrap_or(own[channel])
        });

        let [from, to] =
            [0, 3].map(|at| given(now[at]).map(|_| Vec3::from_row_slice(&now[at..at + 3])));
        if let Some(camera) = camera
            && from.zip(to).is_some_and(|(from, to)| coincide(from, to))
        {
            let hint = "`from` and `to` must be different points";
            return Err(Diagnostic::new("the camera stands on its target", camera.span, hint));
        }
        let [.., fov, aperture, focus, exposure, roll, bloom, shutter] = now.map(given);
        let lens = Lens {
            projection: camera.and_then(|camera| camera.projection),
            aperture,
            focus,
            exposure,
            bloom,
            shutter,
        };
        Ok((Viewpoint { from, to, fov, roll }, lens))
    }

    fn channels(&self, pose: &Pose) -> Result<Channels, Diagnostic> {
        let point = |triple| Ok(self.triple(triple)?.unwrap_or(Vec3::repeat(f64::NAN)));
        let (from, to, numbers) =
            (point(&pose.from)?, point(&pose.to)?, self.numbers(&pose.numbers)?);
        let mut all = from.iter().chain(&to).chain(&numbers);
        Ok(array::from_fn(|_| *all.next().expect("a pose has that many numbers")))
    }
}
