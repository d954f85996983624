//! Adds, moves and deletes the keys of the camera and of the params.

use super::ViewerState;
use crate::render::Camera;
use crate::scene::edits::{Key, Keyed, Track};
use crate::scene::graph::Viewpoint;
use crate::viewer::orbit::{round, rounded};

/// Keys stand at whole multiples of this many seconds.
pub(in crate::viewer) const KEY_STEP: f64 = 1e-3;

impl ViewerState {
    /// The camera's track, then each param's.
    pub fn tracks(&self) -> impl Iterator<Item = Track> {
        let params = self.sliders.params.iter().map(|slider| Track::Param(slider.name.clone()));
        [Track::Camera].into_iter().chain(params)
    }

    /// `None` if the track's keys cannot be edited.
    pub fn keys(&self, track: &Track) -> Option<Vec<Key>> {
        self.bindings.edits.keys.get(track).cloned().or_else(|| self.scene.as_ref()?.keys(track))
    }

    /// The place of the track's key at the present time.
    pub fn key_here(&self, track: &Track) -> Option<usize> {
        self.keys(track)?
            .iter()
            .position(|key| (key.time - self.bindings.time).abs() <= KEY_STEP / 2.0)
    }

    /// One key alone would hold for all times, so a first key after the start brings one at the
    /// start, of what the file has there.
    pub(super) fn add_key(&mut self, track: Track) -> Option<()> {
        self.pause();
        let (mut keys, time) = (self.keys(&track)?, self.bindings.time);
        let (own, keyed) = match &track {
            Track::Camera => {
                let keyed = |it: Camera| Keyed::Camera { from: it.from, to: it.to, fov: it.fov };
                let home = rounded(self.navigator.home());
                let now = keyed(rounded(self.camera()));
                self.overrides = Viewpoint::default();
                (keyed(home), now)
            }
            Track::Param(name) => {
                let own = self.sliders.params.iter().find(|slider| slider.name == *name)?.own;
                let value =
                    self.bindings.param(name).unwrap_or(round(own, 1e-6 * own.abs().max(1e-6)));
                self.bindings.params.retain(|(other, _)| other != name);
                (Keyed::Param(own), Keyed::Param(value))
            }
        };
        if keys.is_empty() && time > 0.0 {
            keys.push(Key { time: 0.0, index: None, keyed: Some(own) });
        }
        match self.key_here(&track) {
            Some(place) => keys[place].keyed = Some(keyed),
            None => keys.insert(
                keys.partition_point(|key| key.time < time),
                Key { time, index: None, keyed: Some(keyed) },
            ),
        }
        self.set_keys(track, keys);
        Some(())
    }

    /// The key stays between its neighbours, and the time goes with it.
    pub(super) fn move_key(&mut self, track: Track, place: usize, time: f64) -> Option<()> {
        let mut keys = self.keys(&track).filter(|keys| place < keys.len())?;
        let earliest = place.checked_sub(1).map_or(f64::MIN, |before| keys[before].time + KEY_STEP);
        let latest = keys.get(place + 1).map_or(f64::MAX, |after| after.time - KEY_STEP);
        let time = round((earliest <= latest).then(|| time.clamp(earliest, latest))?, KEY_STEP);
        keys[place].time = time;
        self.set_keys(track, keys);
        self.pause_at(time);
        Some(())
    }

    pub(super) fn delete_key(&mut self, track: Track, place: usize) -> Option<()> {
        let mut keys = self.keys(&track).filter(|keys| place < keys.len())?;
        keys.remove(place);
        (!keys.is_empty() || self.scene.as_ref()?.can_lack_keys(&track))
            .then(|| self.set_keys(track, keys))
    }

    fn set_keys(&mut self, track: Track, keys: Vec<Key>) {
        // The timeline would else end at whichever key is last.
        self.length = Some(self.length());
        if self.scene.as_ref().and_then(|scene| scene.keys(&track)).is_some_and(|own| own == keys) {
            self.bindings.edits.keys.remove(&track);
        } else {
            self.bindings.edits.keys.insert(track, keys);
        }
    }
}
