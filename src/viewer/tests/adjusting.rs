//! Materials, lights and keys: what the picture shows of a change, its undoing, and what is saved.

use std::time::Duration;

use nalgebra::vector;

use super::editing::{SIDE, User};
use crate::scene::edits::{Field, Owner, Track, Value};
use crate::scene::graph::SceneGraph;
use crate::viewer::command::{Command, Move};

const FILE: &str = r##"param "size" 1 // wide
camera { from 0 0 5; to 0 0 0 }
sun intensity=2 // key light
point_light { color 1 1 1; at 1 2 3 }
material "m" roughness=0.5 metallic="size / 2" {
    noise { stop 0 color="red"; stop 1 }
}
sphere size material="m"
"##;

fn set(owner: Owner, name: &'static str, value: Value) -> Command {
    Command::SetValue(Field { owner, name }, Some(value))
}

fn roughness(value: f64) -> Command {
    set(Owner::Material("m".to_owned()), "roughness", Value::Number(value))
}

impl User {
    fn graph(&self) -> SceneGraph {
        let request = self.state.request().unwrap();
        request.scene.bind(&request.bindings).unwrap()
    }

    /// Saves, and reads the file again. The picture must stay as it is.
    fn writes(&mut self) -> String {
        let look = |graph: SceneGraph| {
            format!("{:.4?}", (graph.materials, graph.lighting, graph.viewpoint))
        };
        let (before, changes) = (look(self.graph()), self.state.changes_to_save());
        let text = self.state.scene().unwrap().rewritten(&changes).unwrap().files.remove(0).after;
        self.saves(&text);
        assert!(self.state.bindings.edits.is_empty());
        assert_eq!(look(self.graph()), before);
        text
    }

    fn keys_size(&mut self, time: f64, value: f64) {
        self.gives(Command::SetTime(time));
        self.gives(Command::SetParam("size".to_owned(), Some(value)));
        self.gives(Command::AddKey(size()));
    }
}

fn size() -> Track {
    Track::Param("size".to_owned())
}

#[test]
fn saving_materials_and_lights_changes_only_their_values() {
    let (mut user, green) = (User::opens(FILE), Value::Color(vector![0.0, 1.0, 0.0]));
    let material = Owner::Material("m".to_owned());
    let controls = user.state.scene().unwrap().controls(&material);
    assert!(controls.iter().all(|control| control.field.name != "metallic"));
    for command in [
        roughness(0.25),
        set(material.clone(), "coat", Value::Number(1.0)),
        set(material, "color", green),
        set(Owner::Stop("m".to_owned(), [0, 0]), "color", green),
        set(Owner::Sun(0), "direction", Value::Point(vector![0.0, 1.0, 0.5])),
        set(Owner::Sun(0), "intensity", Value::Number(7.0)),
        set(Owner::LocalLight(0), "color", green),
    ] {
        user.gives(command);
    }
    assert!(user.state.has_unsaved_changes() && user.graph().materials[0].params.roughness == 0.25);
    let expected = FILE
        .replace("\"m\" roughness=0.5", "\"m\" coat=1 color=\"#00ff00\" roughness=0.25")
        .replace("\"red\"", "\"#00ff00\"")
        .replace("intensity=2", "intensity=7 { direction 0 1 0.5 }")
        .replace("color 1 1 1", "color 0 1 0");
    assert_eq!(user.writes(), expected);
    assert!(!user.state.has_unsaved_changes());
}

#[test]
fn an_adjusted_value_stays_through_reloads_until_the_file_changes_it() {
    let mut user = User::opens(FILE);
    user.gives(roughness(0.25));
    for (from, to, expected) in [("wide", "narrow", 0.25), ("roughness=0.5", "roughness=0.9", 0.9)]
    {
        user.saves(&FILE.replace(from, to));
        assert_eq!(user.graph().materials[0].params.roughness, expected);
    }
}

#[test]
fn undo_takes_sliders_materials_and_moves_back_in_turn_and_a_drag_at_once() {
    let mut user = User::opens(FILE);
    let look = |user: &User| {
        (user.size(), user.state.camera().from, user.graph().materials[0].params.roughness)
    };
    let mut looks = vec![look(&user)];
    let slider = |value| Command::SetParam("size".to_owned(), Some(value));
    for commands in [
        vec![slider(1.1), slider(1.2)],
        vec![SIDE.into()],
        vec![roughness(0.1)],
        vec![roughness(0.2)],
    ] {
        for command in commands {
            user.gives(command);
        }
        user.now += Duration::from_secs(1);
        looks.push(look(&user));
    }
    for (command, place) in [3, 2, 1, 0, 0]
        .map(|it| (Move::Undo, it))
        .into_iter()
        .chain([1, 2, 3, 4, 4].map(|it| (Move::Redo, it)))
    {
        user.gives(command);
        assert_eq!(look(&user), looks[place], "{command:?} to {place}");
    }
}

#[test]
fn a_params_keys_are_added_moved_and_deleted_in_its_file() {
    let mut user = User::opens(FILE);
    user.keys_size(2.0, 1.5);
    let keyed = |keys: &str| FILE.replace("1 // wide", &format!("1 {{\n{keys}}} // wide"));
    assert_eq!(user.writes(), keyed("    key 0 1\n    key 2 1.5\n"));

    user.keys_size(1.0, 0.5);
    user.keys_size(2.0, 1.75);
    user.gives(Command::MoveKey(size(), 2, 3.0));
    user.gives(Command::MoveKey(size(), 1, 9.0));
    user.gives(Command::DeleteKey(size(), 0));
    assert_eq!(user.writes(), keyed("    key 2.999 0.5\n    key 3 1.75\n"));
}

#[test]
fn the_cameras_keys_are_written_however_it_is_laid_out() {
    let side = "key 1 fov=40 { from 5 0 0; to 0 0 0 }";
    let front = "key 0 fov=40 { from 0 0 5; to 0 0 0 }";
    for (before, after) in [
        (
            "camera { from 0 0 5; to 0 0 0 }",
            format!("camera {{ {front}; {side}; from 0 0 5; to 0 0 0 }}"),
        ),
        (
            "camera { key 0 { from 0 0 5 }; to 0 0 0 }",
            format!("camera {{ key 0 {{ from 0 0 5 }}; {side}; to 0 0 0 }}"),
        ),
        (
            "camera {\r\n\tkey 0 { from 0 0 5 } // a\r\n\tto 0 0 0\r\n}",
            format!("camera {{\r\n\tkey 0 {{ from 0 0 5 }} // a\r\n\t{side}\r\n\tto 0 0 0\r\n}}"),
        ),
        (
            "camera { key 1 roll=0 { from 0 0 5 }; to 0 0 0 }",
            "camera { key 1 fov=40 roll=0 { to 0 0 0; from 5 0 0 }; to 0 0 0 }".to_owned(),
        ),
    ] {
        let mut user = User::opens(&format!("sphere 1\n{before}"));
        user.gives(Command::SetTime(1.0));
        let from = user.gives(SIDE);
        assert_eq!(user.gives(Command::AddKey(Track::Camera)), from);
        assert!(!user.state.navigator.is_away());
        assert_eq!(user.writes(), format!("sphere 1\n{after}"));
        assert_eq!(user.looks(), from);
    }
}

#[test]
fn a_file_with_no_camera_gains_one_for_its_keys_and_a_param_keeps_the_key_that_it_needs() {
    let mut user = User::opens("param size { key 0 1 }; sphere size");
    user.gives(Command::AddKey(Track::Camera));
    assert!(user.writes().contains("\ncamera {\n    key 0 fov=40 { from "));
    user.gives(Command::DeleteKeys);
    assert_eq!([Track::Camera, size()].map(|track| user.state.keys(&track).unwrap().len()), [0, 1]);
}
