//! Who has the last word on the camera and the sliders: the person, the flags or the file.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nalgebra::vector;

use super::scene;
use crate::import::Changes;
use crate::math::{Size, Vec2, Vec3};
use crate::render::{CompiledScene, PickResult, PickedSurface, RenderSettings};
use crate::scene::Bindings;
use crate::scene::graph::Viewpoint;
use crate::viewer::command::{Command, Effect, Move, Source};
use crate::viewer::state::ViewerState;

const FILE: &str = "param size 1\ncamera { from 0 0 5; to 0 0 0 }\nsphere size";
const HOME: Vec3 = vector![0.0, 0.0, 5.0];
pub(super) const SIDE: Move = Move::LookFrom(vector![1.0, 0.0, 0.0]);

pub(super) struct User {
    pub state: ViewerState,
    pub now: Instant,
}

impl User {
    pub fn opens(kdl: &str) -> Self {
        Self::opens_with(kdl, Viewpoint::default())
    }

    fn opens_with(kdl: &str, flags: Viewpoint) -> Self {
        let state =
            ViewerState::new(Size::HD, RenderSettings::DEFAULT, None, Bindings::default(), flags);
        let mut user = Self { state, now: Instant::now() };
        user.saves(kdl);
        user
    }

    /// This and the next return where the camera then stands.
    pub fn saves(&mut self, kdl: &str) -> Vec3 {
        self.state.read(scene(kdl));
        self.looks()
    }

    pub fn gives(&mut self, command: impl Into<Command>) -> Vec3 {
        self.state.push(command.into());
        self.state.work(self.now);
        self.looks()
    }

    pub fn looks(&mut self) -> Vec3 {
        let request = self.state.request().unwrap();
        let compiled = CompiledScene::new(&request.scene, &request.bindings).unwrap();
        self.state.adopt(&request, Arc::new(compiled), self.now);
        self.state.camera().from
    }

    /// The device finds a surface there.
    fn meets(&mut self, position: Vec3) {
        let answer = PickResult {
            surface: Some(PickedSurface { position, ..PickedSurface::default() }),
            clearance: None,
        };
        self.state.receive(&self.state.query().unwrap(), &answer, self.now);
        self.state.work(self.now);
    }

    pub fn size(&self) -> Option<f64> {
        self.state.request().unwrap().bindings.param("size")
    }
}

#[test]
fn a_picker_that_is_being_compiled_holds_up_neither_the_camera_nor_quitting() {
    let mut user = User::opens(FILE);
    user.state.lacks_picker = true;
    assert!(user.gives(Move::Wheel { place: Vec2::zeros(), notches: 1.0 }) != HOME);
    user.gives(Command::Inspect(Vec2::zeros()));
    assert!(user.state.query().is_some());
    user.state.push(Effect::Quit.into());
    user.state.work(user.now);
    assert_eq!(user.state.leaving, Some(Effect::Quit));
}

#[test]
fn the_camera_stays_unless_the_files_has_changed() {
    let mut user = User::opens(FILE);
    let side = user.gives(SIDE);
    for kdl in [
        &FILE.replace("size 1", "size 2"),
        "spere",
        "sphere 1",
        FILE,
        &FILE.replace("0 0 5", "0 0 5.0"),
    ] {
        assert_eq!(user.saves(kdl), side, "{kdl}");
    }
    assert_eq!(user.saves(&FILE.replace('5', "7")), vector![0.0, 0.0, 7.0]);
    assert_eq!(user.gives(Move::Undo), side);
}

#[test]
fn a_camera_that_frames_the_shapes_does_not_follow_their_edits_until_it_is_reset() {
    let mut user = User::opens("sphere 1");
    let first = user.looks();
    assert_eq!(user.saves("sphere 2"), first);
    assert!((user.gives(Command::ResetCamera) - 2.0 * first).norm() < 1e-6);
}

#[test]
fn flags_hold_until_the_files_camera_is_edited() {
    let from = vector![1.0, 2.0, 3.0];
    let mut user = User::opens_with(
        FILE,
        Viewpoint { from: Some(from), fov: Some(50.0), ..Viewpoint::default() },
    );
    assert_eq!(user.saves(&FILE.replace("size 1", "size 2")), from);
    assert_eq!(user.state.changes().viewpoint.from, Some(from));
    user.saves(&FILE.replace('5', "7"));
    assert_eq!(user.gives(Command::ResetCamera).z, 7.0);
    assert_eq!(user.state.camera().fov, 50.0);
    user.saves(&FILE.replace("camera", "camera fov=20"));
    assert_eq!(user.state.camera().fov, 20.0);
}

#[test]
fn reset_restores_the_files_lens_and_escape_ends_a_section() {
    let mut user = User::opens(FILE);
    for command in [
        Command::ToggleOrthographic,
        Command::ToggleSection,
        Command::ResetCamera,
        Command::Dismiss,
    ] {
        user.gives(command);
    }
    assert_eq!(user.state.bindings, Bindings::default());
}

#[test]
fn the_camera_follows_its_keys_until_it_is_moved_and_the_time_loops() {
    let mut user =
        User::opens("camera { to 0 0 0; key 0 { from 0 0 5 }; key 2 { from 0 0 9 } }\nsphere 1");
    assert_eq!(user.gives(Command::SetTime(2.0)).z, 9.0);
    user.gives(Command::TogglePlay);
    user.state.advance_time(user.now + Duration::from_secs(3));
    assert_eq!(user.looks().z, 7.0);
    let side = user.gives(SIDE);
    assert_eq!(user.gives(Command::SetTime(0.0)), side);
    assert!(!user.state.is_playing());
    assert_eq!(user.gives(Command::ResetCamera), HOME);
}

#[test]
fn a_slider_holds_until_its_param_is_edited() {
    let mut user = User::opens(FILE);
    user.gives(Command::SetParam("size".into(), Some(3.0)));
    user.saves("sphere 1");
    assert_eq!(user.size(), None);
    user.saves(&format!("{FILE}\nplane"));
    assert_eq!(user.size(), Some(3.0));
    user.saves(&FILE.replace("size 1", "size 2"));
    assert_eq!(user.size(), None);
}

#[test]
fn a_slider_that_breaks_another_param_stays_and_yields_to_an_edit() {
    let file = "param size 4\nparam gap \"1 / size\"\nsphere gap";
    let mut user = User::opens(file);
    user.state.push(Command::SetParam("size".into(), Some(0.0)));
    user.state.work(user.now);
    assert_eq!(user.state.sliders.params.len(), 2);
    assert_eq!(user.state.changes().params, [("size".into(), 0.0)]);
    user.saves(&file.replace('4', "2"));
    assert_eq!(user.size(), None);
}

#[test]
fn a_save_that_leaves_the_position_to_the_file_does_not_move_the_camera() {
    let file = FILE.replace('5', "\"5 + t\"");
    let mut user = User::opens(&file);
    user.gives(Move::SetFov(30.0));
    let side = user.gives(SIDE);
    let changes = user.state.changes_to_save();
    let saved = scene(&file).unwrap().rewritten(&changes).unwrap().files.remove(0).after;
    assert_eq!(saved, file.replace("camera", "camera fov=30"));
    assert_eq!(user.saves(&saved), side);
}

#[test]
fn what_has_been_saved_comes_back_as_no_edit_and_leaves_nothing_to_save() {
    let mut user = User::opens(FILE);
    assert_eq!(user.state.changes(), Changes::default());
    user.gives(Command::SetParam("size".into(), Some(3.0)));
    user.gives(Command::StepExposure(0.25));
    let turned = user.gives(Move::Turn(vector![0.1, 0.1]));
    let changes = user.state.changes_to_save();
    let saved = scene(FILE).unwrap().rewritten(&changes).unwrap().files.remove(0).after;
    assert_eq!(
        saved,
        "param size 3\ncamera exposure=0.25 { from -1.4695 1.5451 4.5225; to 0 0 0 }\nsphere size"
    );

    let further = user.gives(Move::Zoom(1.0));
    assert_eq!(user.saves(&saved), further);
    assert_eq!(user.gives(Move::Undo), turned);
    assert_eq!(user.state.changes(), Changes::default());
}

#[test]
fn a_drag_waits_for_its_pivot_and_is_undone_whole() {
    let mut user = User::opens(FILE);
    let half = Move::Orbit(vector![0.25, 0.0]);
    for movement in [Move::Grab(Vec2::zeros()), half, half] {
        assert_eq!(user.gives(movement), HOME);
    }
    user.meets(Vec3::z());
    let dragged = user.looks();
    assert_eq!(dragged, vector![-4.0, 0.0, 1.0]);

    user.gives(Move::Zoom(1.0));
    let zoomed = user.gives(Move::Zoom(1.0));
    user.now += Duration::from_secs(1);
    user.gives(Move::Zoom(1.0));
    for expected in [zoomed, dragged, HOME, HOME] {
        assert_eq!(user.gives(Move::Undo), expected);
    }
    assert_eq!(user.gives(Move::Redo), dragged);
}

#[test]
fn no_amount_of_zooming_loses_the_camera() {
    let mut user = User::opens(&FILE.replace("to 0 0 0", "to 1 0 0"));
    for notches in [10.0, -10.0, 1e6, -1e6] {
        for _ in 0..100 {
            user.gives(Move::Zoom(notches));
        }
        let camera = user.state.camera();
        assert!(camera.distance() > 0.0 && camera.from.amax() <= 1e10);
        assert_eq!(user.state.is_beyond_precision(), notches == 10.0);
    }
    assert!((2.0..9.0).contains(&user.gives(Move::FrameAll).norm()));
}

#[test]
fn two_clicks_measure_and_one_sets_the_focus() {
    let mut user = User::opens(FILE);
    let mut clicks = |command, points: &[Vec3]| {
        user.gives(command);
        for &point in points {
            user.gives(Command::Inspect(Vec2::zeros()));
            user.meets(point);
        }
        (user.state.inspection.measurement(), user.state.lens().focus)
    };
    let points = [HOME / 2.0, HOME / 3.0, vector![3.0, 0.0, 1.00001], vector![0.0, 4.0, 1.0]];
    assert_eq!(clicks(Command::ToggleRuler, &points), (Some((5.0, "3 4 0".into())), None));
    assert_eq!(clicks(Command::Dismiss, &points[3..]), (None, None));
    assert_eq!(clicks(Command::FocusOnPick, &[]), (None, Some(4.0)));
}

#[test]
fn an_errand_sees_the_commands_before_it_and_none_after() {
    let mut user = User::opens(FILE);
    for command in [SIDE.into(), Effect::Screenshot.into(), Command::ResetCamera] {
        user.state.push(command);
    }
    assert_eq!(user.state.work(user.now), Some(Effect::Screenshot));
    assert_eq!(user.looks(), vector![5.0, 0.0, 0.0]);
}

#[test]
fn leaving_with_unsaved_changes_waits_for_an_answer() {
    let open = Effect::Open(Source::File("other.kdl".into()));
    let mut user = User::opens_with(FILE, Viewpoint { fov: Some(20.0), ..Viewpoint::default() });
    let mut asks = |command: Command| {
        user.state.push(command);
        user.state.work(user.now)
    };
    // What the flags say is not lost.
    assert_eq!(asks(open.clone().into()), Some(open.clone()));
    for change in [Command::SetParam("size".to_owned(), Some(2.0)), SIDE.into()] {
        asks(change);
        assert_eq!([asks(open.clone().into()), asks(open.clone().into())], [None, None]);
        assert_eq!(asks(Command::Discard), Some(open.clone()));
        assert_eq!(
            [Effect::Quit.into(), Command::Dismiss, Command::Discard].map(&mut asks),
            [None, None, None]
        );
        assert_eq!(
            [asks(Effect::Quit.into()), asks(Effect::Quit.into())],
            [None, Some(Effect::Quit)]
        );
        asks(Command::Dismiss);
        asks(Command::SetParam("size".to_owned(), None));
    }
}
